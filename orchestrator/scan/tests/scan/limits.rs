use crate::mutate::{Random, mutate};
use crate::{Project, defined, defines, uses};
use opforge_scan::FailureKind::{self, IncludeLoop, MacroBomb, NestingLimit, Unreadable};

/// The source after the refused one must be scanned as if nothing had happened.
#[track_caller]
fn refused(files: &[(&str, &str)], kind: FailureKind, message: &str) -> u32 {
    let project = Project::new(files);
    project.write("fine.cpp", "#define A0 fine\nint A0;");
    let scan = project.scan(&["a.cpp", "fine.cpp"]);
    let failure = scan.sources[0].failure.as_ref().expect("it is refused");
    assert!(failure.kind == kind && failure.message.contains(message), "{failure}");
    assert_eq!(defined(&scan.sources[1]), "fine");
    failure.place.line
}

fn lines(count: usize, line: impl Fn(usize, usize) -> String) -> String {
    (1..=count).map(|n| line(n, n - 1) + "\n").collect()
}

#[test]
fn refuses_a_missing_source() {
    refused(&[], Unreadable, "no such file");
}

#[test]
fn refuses_include_loops() {
    assert_eq!(refused(&[("a.cpp", "#include \"b.h\""), ("b.h", "\n#include \"b.h\"")], IncludeLoop, "`b.h`"), 2);
    refused(&[("a.cpp", "namespace n {\n#include __FILE__\n}")], IncludeLoop, "guard");
    let headers: Vec<_> =
        (0..40).map(|n| (format!("{n}.h"), format!("#include \"{}.h\"\n", n + 1).repeat(2))).collect();
    let mut files: Vec<_> = headers.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect();
    files.push(("a.cpp", "#include \"0.h\""));
    refused(&files, IncludeLoop, "without end");
}

#[test]
fn refuses_macro_bombs() {
    let doubling =
        lines(60, |n, last| format!("#define A{n} A{last} A{last} A{last} A{last} A{last} A{last} A{last} A{last}"));
    assert_eq!(refused(&[("a.cpp", &format!("{doubling}A60"))], MacroBomb, "`A60`"), 61);
    let nested = |name: &str| format!("{}x{}", format!("{name}(").repeat(60), ")".repeat(60));
    refused(&[("a.cpp", &format!("#define D(x) x x x x x x x x\n{}", nested("D")))], MacroBomb, "`D`");
    refused(&[("a.cpp", &format!("#define C(x) x##x\n#define P(x) C(x)\n{}", nested("P")))], MacroBomb, "`P`");
}

#[test]
fn refuses_deep_nesting() {
    let body = |start: &str| format!("void f(int x) {{ {} x; }}", start.repeat(20_000));
    for text in [
        "namespace n {".repeat(20_000),
        body("("),
        body("!"),
        body("if (x) "),
        body("x = "),
        body("x ? x : "),
        "#if 1\n".repeat(20_000),
        format!("#if {}1\n#endif", "(".repeat(20_000)),
        format!("#define M(x) x\n{}{}", "M(".repeat(2000), ")".repeat(2000)),
    ] {
        refused(&[("a.cpp", &text)], NestingLimit, "deep");
    }
}

#[test]
fn long_code_is_not_deep() {
    let chain = "if (x == 1) {} else ".repeat(3000);
    assert_eq!(uses(&format!("void g(); int f(int x) {{ {chain} g(); return {} x; }}", "x + ".repeat(5000))), "g()");
    let calls = lines(3000, |n, last| format!("inline void f{n}() {{ f{last}(); }}"));
    assert_eq!(uses(&format!("void f0();\n{calls} void f() {{ f3000(); }}")), "f0()");
}

#[test]
fn types_that_never_end_are_unknown() {
    let doubling = lines(200, |n, last| format!("using T{n} = P<T{last}, T{last}>;"));
    for text in [
        &format!("template <class, class> struct P; using T0 = int; {doubling} void f(T200*) {{}}"),
        "struct A; struct B : A {}; struct A : B { A a; }; void f() { A a; a.m(); }",
        "template <class T> struct R : R<R<T>> { R<T*> r; }; template <class T> void g(T t) { g(&t); } void f() { R<int> r; g(r); }",
        "typedef A B; typedef B A; namespace x = y; namespace y = x; using namespace x; void f(A) { x::g(); }",
    ] {
        assert_eq!(defines(text), "f");
    }
}

#[test]
fn damaged_sources_never_disturb_their_neighbours() {
    // These files are mostly C++ in string literals.
    let corpus = [
        include_str!("references.rs"),
        include_str!("definitions.rs"),
        include_str!("devices.rs"),
        include_str!("preprocessor.rs"),
    ];
    let texts: Vec<String> = corpus
        .iter()
        .flat_map(|file| file.split('"').skip(1).step_by(2))
        .filter(|it| it.len() > 60)
        .map(|it| it.replace("\\n", "\n"))
        .collect();
    let (project, mut random) = (Project::new(&[("fine.cpp", "int fine;")]), Random(1));
    let names = ["a.cpp", "b.cpp", "c.cpp", "d.c", "e.cu", "f.sycl", "fine.cpp"];
    let mut references = 0;
    for _ in 0..300 {
        for name in &names[..6] {
            let [text, other] = [0; 2].map(|_| texts[random.below(texts.len())].as_bytes());
            project.write(name, mutate(text, other, &mut random));
        }
        let scan = project.scan(&names);
        assert_eq!(defined(&scan.sources[6]), "fine");
        references += scan.sources.iter().map(|facts| facts.references.len()).sum::<usize>();
    }
    assert!(references > 300, "the damage leaves too little to scan: {references}");
}
