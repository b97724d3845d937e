//! Manifests, and what they expand to or why they are refused.

mod kernels;
mod nothing_ignored;

use camino::Utf8Path;
use opforge_manifests::{Document, Exports, Fact, Kind, Language, Manifest, Project, Selection, Target, Trace};

const FILES: [&str; 9] = [
    "ops/Add.cpp",
    "ops/Mul.cpp",
    "ops/.#Add.cpp",
    "ops/README",
    "ops/deep/Add.cpp",
    "ops/k.cu",
    "ops/c.c",
    "include/a.h",
    "a[1].cpp",
];

/// CUDA is 12.8.93, the C++ compiler is gcc, and nothing else is there.
fn fact(name: &str) -> Fact {
    match name {
        "cuda.version" => Fact { value: "12.8.93".to_owned(), is_assumed: false },
        "cxx.family" => Fact { value: "gcc".to_owned(), is_assumed: false },
        _ => Fact::newer_than_any(),
    }
}

/// Errors come as `LINE: MESSAGE; HELP`.
fn try_bytes(bytes: &[u8], options: &[(&str, &str)]) -> Result<Project, String> {
    let directory = tempfile::tempdir().unwrap();
    let root = Utf8Path::from_path(directory.path()).unwrap();
    for file in FILES.map(|file| root.join(file)) {
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, "").unwrap();
    }
    #[cfg(unix)]
    std::os::unix::fs::symlink("ops", root.join(".alias")).unwrap();
    std::fs::write(root.join("opforge.toml"), bytes).unwrap();
    let mut document = Document::read(&root.join("opforge.toml")).map_err(|problem| problem.message)?;
    let options = options.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
    let selection = Selection {
        options,
        profile: "release".into(),
        platforms: vec!["windows", "msvc"],
        variable: Some(|name| (name == "ROOT").then(|| "ops".to_owned())),
        ..Selection::default()
    };
    let trace = &mut Trace::default();
    Manifest::read(&mut document, &selection, &mut fact, trace)
        .and_then(|manifest| manifest.expand(&document, &[], trace))
        .map_err(|problems| {
            let shown = problems.iter().map(|problem| {
                let line = problem.span.as_ref().map_or(0, |span| document.locate(span).line);
                format!("{line}: {}; {}", problem.message, problem.help.as_deref().unwrap())
            });
            shown.collect::<Vec<_>>().join("\n")
        })
}

fn project(text: &str, options: &[(&str, &str)]) -> Project {
    try_bytes(text.as_bytes(), options).unwrap()
}

/// The errors.
fn refusal(text: &str, options: &[(&str, &str)]) -> String {
    try_bytes(text.as_bytes(), options).err().unwrap_or_default()
}

fn sources(target: &Target) -> Vec<&str> {
    target.sources.iter().map(|source| source.path.as_str()).collect()
}

fn names(project: &Project) -> Vec<&str> {
    project.targets.iter().map(|target| target.name.as_str()).collect()
}

#[test]
fn conditions_append_lists_and_replace_values() {
    let text = r#"
        [options]
        mkl = { default = false }
        layout = { values = ["one", "two"], default = "one", when.windows.default = "two" }
        [library.a]
        when.mkl.defines = ["MKL"]
        sources = "ops/Add.cpp"
        defines = ["BASE"]
        std = "c++17"
        when.linux.defines = ["LINUX"]
        when.'layout == "two" && !(linux || profile != "release")'.std = "c++20"
        when.msvc.when.mkl.public.defines = "BOTH"
        [when.mkl.executable.tool]
        sources = "ops/Mul.cpp"
    "#;
    let plain = project(text, &[]);
    assert_eq!((names(&plain), &plain.targets.raw[0].settings.defines), (vec!["a"], &vec!["BASE".to_owned()]));
    assert_eq!(plain.targets.raw[0].settings.cxx_standard.as_deref(), Some("c++20"));
    for on in ["true", "ON", "1"] {
        let chosen = project(text, &[("mkl", on), ("layout", "one")]);
        assert_eq!(names(&chosen), ["a", "tool"]);
        assert_eq!(chosen.targets.raw[0].settings.defines, ["BOTH", "BASE", "MKL"]);
        assert_eq!(chosen.targets.raw[0].settings.cxx_standard.as_deref(), Some("c++17"));
    }
}

const BACKENDS: &str = r#"
    options.backend = { values = ["cpu", "cuda", "xpu"], default = "cpu", announce = true }
    options.root = { default = "nowhere", env = "ROOT" }
    alias.NOCUPTI = { option = "backend", off = "cuda" }
    alias.USE_XPU = { option = "backend", on = "xpu" }
    alias.DEVICE = { option = "backend" }
    library.a = { sources = "{{root}}/Add.cpp", defines = ["BACKEND={{backend}}", "PAIR={{1}}"] }
"#;

#[test]
fn a_backend_is_chosen_once_and_never_in_silence() {
    let outcome = |options: &[(&str, &str)]| {
        let project = project(BACKENDS, options);
        assert_eq!(
            (sources(&project.targets.raw[0]), &project.targets.raw[0].settings.defines[1]),
            (vec!["ops/Add.cpp"], &"PAIR={{1}}".to_owned())
        );
        let remarks = project.notes.iter().chain(&project.warnings).map(|remark| remark.message.as_str());
        [project.targets.raw[0].settings.defines[0].as_str()].into_iter().chain(remarks).collect::<Vec<_>>().join("; ")
    };
    assert_eq!(outcome(&[]), "BACKEND=cpu; `backend` was not set, so it is `cpu`");
    assert_eq!(outcome(&[("backend", "xpu"), ("backend", "xpu")]), "BACKEND=xpu");
    assert_eq!(outcome(&[("NOCUPTI", "OFF")]), "BACKEND=cuda; `NOCUPTI` is an old name for a choice of `backend`");
    assert!(outcome(&[("DEVICE", "xpu")]).starts_with("BACKEND=xpu; `DEVICE` is an old name"));
    assert!(outcome(&[("NOCUPTI", "ON")]).starts_with("BACKEND=cpu; `backend` was not set"));
    assert_eq!(
        outcome(&[("NOCUPTI", "0"), ("backend", "xpu")]),
        "BACKEND=xpu; `-D NOCUPTI=0` means `backend=cuda`, and is ignored because of `-D backend=xpu`"
    );
    let refusal = |options: &[(&str, &str)]| refusal(BACKENDS, options);
    assert!(refusal(&[("backend", "cpu"), ("backend", "xpu")]).contains("set twice"));
    assert!(refusal(&[("NOCUPTI", "off"), ("USE_XPU", "on")]).contains("by `-D NOCUPTI=off` and by `-D USE_XPU=on`"));
    assert!(refusal(&[("backend", "cuda,xpu")]).ends_with("; `backend` takes one of: cpu, cuda, xpu"));
    assert!(
        refusal(&[("root", "elsewhere")]).contains("`elsewhere/Add.cpp` matches no file"),
        "`-D` comes before the variable"
    );
}

#[test]
fn globs_are_sorted_and_pass_over_what_is_no_source() {
    let found = |keys: &str| sources(&project(&format!("[library.a]\n{keys}"), &[]).targets.raw[0]).join(" ");
    assert_eq!(found("sources = 'ops/*'"), "ops/Add.cpp ops/Mul.cpp ops/c.c ops/k.cu");
    assert_eq!(
        found("sources = ['ops/Mul.cpp', '**/A*.cpp', 'ops/{Add,Mul}.cpp']"),
        "ops/Mul.cpp ops/Add.cpp ops/deep/Add.cpp"
    );
    assert_eq!(found("sources = '**/*.cpp'\nexclude = ['ops/deep', '**/M*']"), "a[1].cpp ops/Add.cpp");
    assert_eq!(found("sources = ['.\\ops\\Add.cpp', 'a[1].cpp', 'include/a.h']"), "ops/Add.cpp a[1].cpp");
}

#[test]
fn a_gpu_language_leaves_c_and_cuda_files_alone() {
    let languages = |language: &str| {
        let project = project(
            &format!("[library.a]\nsources = ['ops/Add.cpp', 'ops/c.c', 'ops/k.cu']\nlanguage = '{language}'"),
            &[],
        );
        project.targets.raw[0].sources.iter().map(|source| source.language).collect::<Vec<_>>()
    };
    assert_eq!(languages("sycl"), [Language::Sycl, Language::C, Language::Cuda]);
    assert_eq!(languages("c++"), [Language::Cxx; 3]);
}

#[test]
fn a_family_stands_for_all_its_members() {
    let with = |split: &str| {
        project(&format!("[library.host]\ndeps = 'ops'\n[library.ops]\nsources = 'ops/**/*.cpp'\n{split}"), &[])
    };
    let each = with("each = '{dir}-{stem}'");
    assert_eq!(names(&each), ["host", "ops-Add", "ops-Mul", "deep-Add"]);
    assert_eq!(
        each.targets.raw[0].deps.iter().map(|dependency| usize::from(dependency.target)).collect::<Vec<_>>(),
        [1, 2, 3]
    );

    let buckets = with(
        "buckets = [{ name = 'add', sources = 'Add.*' }, { name = 'none', sources = 'Add.cpp' }, { name = 'rest', sources = '**' }]",
    );
    assert_eq!(names(&buckets), ["host", "add", "rest"]);
    assert_eq!(sources(&buckets.targets.raw[1]), ["ops/Add.cpp", "ops/deep/Add.cpp"]);
    assert!(buckets.warnings[0].message.contains("`none` gets no source"));

    let folded = with("each = '{stem}'\nkind = 'object'");
    assert_eq!((names(&folded), folded.targets.raw[1].kind), (vec!["host", "ops"], Kind::Object));
}

#[test]
fn a_target_overrides_the_defaults_and_its_dependencies() {
    let text = r#"
        defaults = { defines = ["A=1", "B=1"], std = "c++17" }
        cuda = { archs = [80], flags = ["-G"] }
        library.base = { kind = "headers", public = { defines = ["B=2", "C=2"], include = ["include"] } }
        library.a = { sources = "ops/k.cu", deps = "base", defines = ["C=3"], std = "c11", exports = "a::*", cuda = { archs = "90a", flags = "-lineinfo" } }
    "#;
    let settings = project(text, &[]).targets.raw[1].settings.clone();
    assert_eq!(settings.defines, ["A=1", "B=2", "C=3"]);
    assert_eq!(settings.include, ["include"]);
    assert_eq!((settings.c_standard.as_deref(), settings.cxx_standard.as_deref()), (Some("c11"), Some("c++17")));
    assert_eq!(
        (&settings.cuda.archs, &settings.cuda.flags),
        (&vec!["90a".to_owned()], &vec!["-G".to_owned(), "-lineinfo".to_owned()])
    );
    assert_eq!(settings.exports, Some(Exports::Patterns(vec!["a::*".to_owned()])));
}

#[test]
fn every_way_of_saving_reads_the_same() {
    let text = "[library.'é漢']\r\nsources = 'ops/Add.cpp'\r\n";
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<u8>>();
    let marked = format!("\u{FEFF}{text}");
    for bytes in
        [text.into(), marked.clone().into(), utf16(&marked, u16::to_le_bytes), utf16(&marked, u16::to_be_bytes)]
    {
        assert_eq!(names(&try_bytes(&bytes, &[]).unwrap()), ["é漢"]);
    }
    assert!(
        try_bytes(&utf16(text, u16::to_le_bytes), &[]).unwrap_err().ends_with("is not UTF-8"),
        "nothing is guessed"
    );
    assert!(try_bytes(b"[project]\nname = 'caf\xE9'", &[]).unwrap_err().starts_with("line 2 of"));
}

#[test]
fn each_mistake_gets_its_line_and_a_fix() {
    let start =
        "[options]\nmkl = { default = false }\nlayout = { values = ['one', 'merged'], default = 'one' }\n[library.a]\n";
    let cases = [
        ("source = 'x'", "5: `[library.a]` has no key `source`; did you mean `sources`?"),
        ("srcs = 'x'", "did you mean `sources`?"),
        ("public.includes = 'x'", "did you mean `public.include`?"),
        ("when.linux.flgas = 'x'", "5: `[library.a]` has no key `flgas`; did you mean `flags`?"),
        ("windows.flags = 'x'", "write `when.windows.flags`"),
        ("kind = 'statik'", "did you mean `static`?"),
        ("std = 17", "did you mean `\"c++17\"`?"),
        ("sources = [1]", "5: `sources` takes text, not a number"),
        ("sources = 'op/*.cpp'", "5: `op/*.cpp` matches no file; did you mean `ops/*.cpp`?"),
        ("sources = 'ops/*.cxx'", "did you mean `ops/*.cpp`?"),
        ("sources = 'ops/add.cpp'", "did you mean `ops/Add.cpp`?"),
        ("sources = 'ops/[a'", "is not a valid glob"),
        ("sources = \"ops\\Add.cpp\"", "use 'single quotes'"),
        ("sources = \"ops\\new.cpp\"", "control character"),
        ("kind\u{A0}= 'static'", "no-break"),
        ("kind = 'static'\rsources = 'x'", "not CR alone"),
        ("when.layout == 'one'.kind = 'static'", "quote an expression as one key"),
        ("", "4: `a` has no source to compile"),
        ("deps = 'corr'\n[library.core]\nkind = 'headers'", "5: there is no library `corr`; did you mean `core`?"),
        ("deps = 'a'", "depends on itself"),
        ("deps = 'e'\n[executable.e]\nsources = 'ops/c.c'", "`e` is an executable"),
        ("deps = 'b'\ndefines = '-DX'", "leave out the flag: `X`"),
        ("deps = 'b'\ncuda.archs = 'sm_80'", "did you mean `\"80\"`?"),
        ("when.windoze.flags = 'x'", "did you mean `windows`?"),
        ("when.merged.flags = 'x'", "write `when.'layout == \"merged\"'`"),
        ("when.layout.flags = 'x'", "is not a switch"),
        ("when.'linux && layout == \"marged\"'.flags = 'x'", "`layout` can never be `marged`; did you mean `merged`?"),
        ("when.'mkl &&'.flags = 'x'", "needs an option or a platform at the end"),
        ("when.mkl = true", "`when` needs a condition and then a key"),
        (
            "when.windows.kind = 'static'\nwhen.msvc.kind = 'object'",
            "6: `windows` and `msvc` are both true, and set `kind` differently",
        ),
        (
            "sources = '**/Add.cpp'\neach = '{stem}'",
            "6: two targets are named `Add`; the other is built from `ops/Add.cpp`",
        ),
        ("sources = 'ops/*.cpp'\neach = '{name}'", "no placeholder `{name}`"),
        ("sources = 'ops/*.cpp'\nbuckets = [{ name = 'x', sources = 'ops/A*' }]", "6: no bucket takes `ops/Mul.cpp`"),
        ("sources = 'ops/c.c'\n[library.'../up']\nsources = 'ops/c.c'", "6: `../up` cannot name a target"),
        ("[libary.b]", "5: a manifest has no table `libary`; did you mean `library`?"),
        ("[executable]\nsources = 'x'", "`executable` needs a name"),
        ("[executable.e]\neach = 'x'", "belongs in a `[library.NAME]` table"),
        ("[options.windows]\ndefault = true", "cannot name an option"),
        ("[options.x]\nvalues = ['a']", "option `x` has no default"),
        ("[alias.OLD]\noption = 'layout'\non = 'marged'", "7: option `layout` cannot be `marged`"),
        ("[alias.OLD]\noption = 'layuot'", "6: the manifest has no option `layuot`; did you mean `layout`?"),
        ("[profile.fast]", "profile `fast` needs a base"),
        ("[profile.fast]\ninherits = 'relase'", "did you mean `release`?"),
        ("sources = 'ops/c.c'\n[test.a]", "there is no executable `a` for this test"),
        ("sources = 'ops/c.c'\n[test.t]\ncommand = 'true'\ntimeout = '1m'", "whole number of seconds"),
        ("sources = 'ops/c.c'\n[install]\nexclude = 'b'", "7: there is no target `b`"),
        ("[link]\ninfer = 'maybe'", "takes a switch"),
    ];
    for (keys, expected) in cases {
        let error = try_bytes(format!("{start}{keys}").as_bytes(), &[]).err().unwrap_or_default();
        assert!(error.contains(expected), "{keys}\ngave {error}");
    }
    let deep = format!("{start}when.'{}mkl'.flags = 'x'", "!(".repeat(100_000));
    assert!(try_bytes(deep.as_bytes(), &[]).unwrap_err().contains("nests more than"));
    assert!(try_bytes(b"", &[]).unwrap_err().contains("nothing to build"));
}

#[test]
fn all_the_mistakes_of_one_step_are_reported() {
    let error = try_bytes(b"[library.a]\nsorces = 'x'\nknd = 'x'\n[link]\ncycle = 'x'", &[]).unwrap_err();
    assert_eq!(error.lines().map(|line| &line[..2]).collect::<Vec<_>>(), ["2:", "3:", "5:"]);
}

#[test]
fn a_newer_format_is_named_before_the_keys_that_it_may_have_added() {
    let with = |format| try_bytes(format!("project.format = {format}\nlibrary.a.sources = 'ops/c.c'").as_bytes(), &[]);
    assert_eq!(with("1").unwrap().targets.len(), 1);
    assert_eq!(
        with("2\nnovel.key = true").unwrap_err(),
        "1: this manifest has format 2, and this opforge reads format 1; install a newer opforge"
    );
    for wrong in ["0", "-1", "'1'", "[1]", "1.5"] {
        assert!(with(wrong).unwrap_err().contains("write `format = 1`"), "{wrong}");
    }
}
