use crate::{Project, defined, defines, facts_of, scan_one, uses};
use opforge_scan::{Abi, Arch, Macro, Options, Source, Target, scan};

#[test]
fn pastes_tokens_and_empty_arguments() {
    let text = "#define CAT(a, b) a##b\n#define XCAT(a, b) CAT(a, b)\n#define N 1\n#define THREE(a, b, c) a##b##c\n\
                int CAT(v, N), XCAT(v, N), CAT(, left), CAT(right, ), THREE(x, , z), XCAT(line, __LINE__);";
    assert_eq!(defines(text), "vN v1 left right xz line5");
}

#[test]
fn stringifies_a_header_name() {
    let text = "#define STR(x) #x\n#define HEADER(n) STR(n.h)\n#include HEADER(one)\n#define TWO <two.h>\n#include TWO";
    let project = Project::new(&[("a.cpp", text), ("one.h", "int one;"), ("first/two.h", "int two;")]);
    assert_eq!(defined(&project.scan(&["a.cpp"]).sources[0]), "one two");
}

#[test]
fn expands_variadic_macros() {
    let text = "#define OPT(a, ...) int a __VA_OPT__(, __VA_ARGS__);\n#define GNU(a, rest...) int a, ## rest;\n\
                #define NOTHING\nOPT(a) OPT(b, c, d) OPT(e, NOTHING) GNU(f) GNU(g, h)";
    assert_eq!(defines(text), "a b c d e f g h");
}

#[test]
fn a_macro_does_not_expand_inside_itself() {
    assert_eq!(defines("#define a b\n#define b a\n#define f(x) x\nint a, f(b), f;"), "a b f");
    assert_eq!(defines("#define ID(x) x\n#define LATER ID\nint LATER(late), ID(ID(nested));"), "late nested");
}

#[test]
fn evaluates_conditions() {
    for (condition, truth) in [
        ("1 + 2 * 3 == 7 && (8 >> 1) == 4", true),
        ("-1 < 0u", false),
        ("0x10 == 020 && 0b11 == 3 && 1'000 == 1000 && 'a' == 97", true),
        ("1 || 1 / 0", true),
        ("0 ? 1 : 0", false),
        ("defined __cplusplus and not defined(ABSENT) && ABSENT == 0", true),
        ("__has_include(<vector>) && !__has_include(\"absent.h\") && __has_include(\"a.cpp\")", true),
    ] {
        let text = format!("#if 0\n#if 1\nit's\n#endif\n#elif {condition}\nint yes;\n#else\nint no;\n#endif");
        assert_eq!(defines(&text), if truth { "yes" } else { "no" }, "{condition}");
    }
}

#[test]
fn honours_guards_once_and_include_next() {
    let project = Project::new(&[
        (
            "a.cpp",
            "#include <x.h>\n#include <x.h>\n#include \"once.h\"\n#include \"first/../once.h\"\n#include \"op.h\"\n#include \"op.h\"",
        ),
        ("first/x.h", "#ifndef X\n#define X\nint outer;\n#include_next <x.h>\n#endif"),
        ("second/x.h", "int inner;"),
        ("once.h", "#pragma once\nvoid once() {}"),
        ("op.h", "_Pragma(\"once\") __pragma(warning(disable : 1)) void op() {}"),
    ]);
    assert_eq!(defined(&project.scan(&["a.cpp"]).sources[0]), "outer inner once op");
}

#[test]
fn pushes_and_pops_macros() {
    let text = "#define A one\n#pragma push_macro(\"A\")\n#undef A\nint A;\n#pragma pop_macro(\"A\")\nint A;";
    assert_eq!(defines(text), "A one");
}

#[test]
fn splices_headers_into_declarations() {
    let project = Project::new(&[
        (
            "a.cpp",
            "namespace n {\n#define X(v) int v;\n#include \"list.h\"\n}\n#include \"open.h\"\nint c;\n#include \"close.h\"\nint d;",
        ),
        ("list.h", "X(a) X(b)"),
        ("open.h", "namespace m {"),
        ("close.h", "}"),
    ]);
    assert_eq!(defined(&project.scan(&["a.cpp"]).sources[0]), "n::a n::b m::c d");
}

#[test]
fn applies_the_target_and_the_command_line() {
    let text = "#ifdef _MSC_VER\nint msvc;\n#elif defined __MINGW32__\nint mingw;\n#elif __linux__\nint elf;\n#endif\n\
                #if defined __aarch64__ || defined _M_ARM64\nint arm;\n#endif\n#if __cplusplus >= 202002L\nint recent;\n#endif";
    let project = Project::new(&[
        ("a.cpp", text),
        ("b.cpp", "EXTERN int NAME(x), GONE, FORCED;"),
        ("pre.h", "#define FORCED forced"),
    ]);
    let on = |abi, arch| defined(&scan_one(Source { target: Target { abi, arch }, ..project.source("a.cpp") }));
    assert_eq!(on(Abi::Msvc, Arch::Aarch64), "msvc arm");
    assert_eq!(on(Abi::Mingw, Arch::X86_64), "mingw");
    assert_eq!(
        defined(&scan_one(Source { standard: Some("gnu++20".into()), ..project.source("a.cpp") })),
        "elf recent"
    );

    let mut macros = ["EXTERN=", "NAME(v)=v##1", "GONE=here"].map(|it| Macro::Define(it.into())).to_vec();
    macros.push(Macro::Undefine("GONE".into()));
    let source = Source { macros, forced_includes: vec![project.path("pre.h")], ..project.source("b.cpp") };
    assert_eq!(defined(&scan_one(source)), "x1 GONE forced");
}

#[test]
fn records_missing_headers() {
    let facts = facts_of("a.cpp", "#include <vector>\n\n#include \"gone.h\"\n#include <vector>\nint x;");
    let missing: Vec<_> =
        facts.missing_includes.iter().map(|it| (&*it.name, it.angled, it.system, it.place.line)).collect();
    assert_eq!(missing, [("vector", true, true, 1), ("gone.h", false, false, 3)]);
    assert_eq!(defined(&facts), "x");
}

#[test]
fn ignores_comments_and_literals() {
    let text = "void a(), b(), c(); void f() { // a(); \\\n a();\n /* a(); */ \"a()\"; R\"x(\")a();\n)x\"; '\"'; b(); c\\\n(); }";
    assert_eq!(uses(text), "b() c()");
    assert_eq!(facts_of("a.cpp", text).references[0].place.line, 4);
}

#[test]
fn every_encoding_scans_alike() {
    let text = "// caf\u{e9}\n#define CALL(f) \\\n  f()\nvoid g();\nvoid f() { CALL(g); \"\u{e9}\"; }\n";
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<u8>>();
    let project = Project::new(&[("a.cpp", text)]);
    let clean = project.scan(&["a.cpp"]);
    assert_eq!(clean.sources[0].references[0].place.line, 5);
    for bytes in [
        text.chars().map(|it| it as u8).collect(),
        format!("\u{feff}{text}").into_bytes(),
        text.replace('\n', "\r\n").into_bytes(),
        utf16(&format!("\u{feff}{}", text.replace('\n', "\r\n")), u16::to_le_bytes),
        utf16(&format!("\u{feff}{text}"), u16::to_be_bytes),
    ] {
        project.write("a.cpp", bytes);
        assert_eq!(project.scan(&["a.cpp"]), clean);
    }
}

#[test]
fn a_shared_header_follows_each_sources_macros_and_directories() {
    let project = Project::new(&[
        ("h.h", "#if __has_include(<extra.h>)\nint extra;\n#endif\n#include \"inner.h\"\nint NAME;"),
        ("inner.h", "#ifdef FLAG\n#define NAME flagged\n#endif"),
        ("other/extra.h", ""),
        ("a.cpp", "#include \"h.h\""),
        ("b.cpp", "#define FLAG\n#include \"h.h\""),
    ]);
    let with_extra = Source { include: vec![project.path("other")], ..project.source("a.cpp") };
    let sources = [project.source("a.cpp"), project.source("b.cpp"), with_extra, project.source("a.cpp")];
    let together = scan(&sources, &Options { cache_dir: None, threads: 1 });
    assert_eq!(together.sources.iter().map(defined).collect::<Vec<_>>(), ["NAME", "flagged", "extra NAME", "NAME"]);
    assert_eq!(together, scan(&sources, &Options { cache_dir: None, threads: 4 }));
}
