//! Each diagnostic: a fixture that has it, the failure that it stands for, and a mended twin that is clean.

use crate::support::*;

const PROGRAM: &str = "[executable.main]\nsources = 'main.cpp'\ndeps = 'ops'\n";
const FAMILY: &str = "[library.ops]\nsources = 'ops/*'\neach = '{stem}'\n";

/// Two ops, `a` and `b`, and a program that prints `a()`.
fn ops(target: &'static str, manifest: &str, a: &str, b: &str) -> Project {
    let project = Project::new("--- main.cpp\n#include <stdio.h>\nint a();\nint main() { printf(\"%d\\n\", a()); }");
    project.write("opforge.toml", format!("{PROGRAM}{FAMILY}{manifest}"));
    project.write("ops/a.cpp", a);
    project.write("ops/b.cpp", b);
    project.for_target(target)
}

/// `check` names it at `place` with no tool on PATH, and if it is an error, `build` stops with no compiler started.
#[track_caller]
fn is_found_in_sources(project: &Project, finding: &str, place: &str) -> serde_json::Value {
    let (severity, code) = finding.split_once(' ').unwrap();
    let arguments = ["check", "--target", project.target, "--message-format", "json"];
    let run = Run::of(project.command(&arguments).env("PATH", "")).expect(i32::from(severity == "error"));
    assert_eq!(run.findings(), [finding], "{}", run.stdout);
    let diagnostic = run.diagnostic(code);
    let (file, line) = place.split_once(':').unwrap();
    assert_eq!(
        (diagnostic["file"].as_str(), diagnostic["line"].to_string()),
        (project.root.join(file).to_str(), line.to_owned())
    );
    assert!(!diagnostic["help"].as_str().unwrap().is_empty() && diagnostic["libraries"].is_array(), "{diagnostic}");
    if severity == "error" {
        let run = project.opforge(&["build"]).expect(1);
        assert_eq!((run.findings(), run.actions()), (vec![finding.to_owned()], vec![]));
    }
    diagnostic
}

/// With a flag that the scan cannot follow, and so only guesses, the objects show it: once, and before any link.
#[track_caller]
fn is_found_in_objects(project: &Project, finding: &str) -> serde_json::Value {
    let flag = if project.target == MSVC { "/GS-" } else { "-fno-common" };
    let run = |command: &str| {
        Run::of(
            project.command(&[command, "--target", project.target, "--message-format", "json"]).env("CXXFLAGS", flag),
        )
    };
    let is_error = finding.starts_with("error");
    assert!(run("check").expect(0).findings().iter().all(|found| found.starts_with("warning")));
    let built = run("build").expect(i32::from(is_error));
    assert_eq!(built.findings(), [finding], "{}", built.stdout);
    assert!(!built.subjects("compile").is_empty() && built.subjects("link").contains(&"main".to_owned()) != is_error);
    assert!(!is_error || built.subjects("link").iter().all(|name| name == "other"), "only what is unrelated is linked");
    let diagnostic = built.diagnostic(finding.split_once(' ').unwrap().1);
    assert!(diagnostic["line"].is_number(), "{diagnostic}");
    assert_eq!(run("check").expect(i32::from(is_error)).findings(), [finding], "`check` now reads the objects");
    diagnostic
}

/// With the diagnostic allowed, the real linker fails.
#[track_caller]
fn fails_to_link(project: &Project, code: &str, message: &str) {
    project.human(&["build", "--allow", code]).expect(1).says(&["error: cannot link", message]);
}

#[track_caller]
fn is_clean(project: &Project, output: &str) {
    project.opforge(&["check", "--deny", "warnings"]).expect(0);
    assert_eq!(project.output_of("main", &["--deny", "warnings"]), output);
}

#[requires(clang, wine)]
#[test]
fn dll_cycle() {
    let (a, b) =
        ("int b();\nint one() { return 1; }\nint a() { return b(); }", "int one();\nint b() { return one() + 1; }");
    let project = ops(MSVC, "[link]\ncycles = 'error'", a, b);
    let diagnostic = is_found_in_sources(&project, "error dll-cycle", "ops/b.cpp:2");
    assert!(diagnostic["message"].as_str().unwrap().ends_with("a → b → a"));
    assert_eq!(diagnostic["notes"][0], "to break it, remove the use of `a` by `b`: `one`");
    is_found_in_objects(&project, "error dll-cycle");
    // Neither DLL can be the first to be linked in the usual way.
    for (name, missing) in [("a", "b(void)"), ("b", "one(void)")] {
        let source = format!("ops/{name}.cpp");
        Run::of(project.tool("clang-cl").args(["/LD", "/MD", "-fuse-ld=lld", &source]))
            .expect(1)
            .says(&["undefined symbol", missing]);
    }
    project.edit("ops/b.cpp", "one() + 1", "2");
    is_clean(&project, "2\n");
}

#[test]
fn a_declared_cycle_needs_no_source() {
    let project = Project::new("--- a.c\n--- b.c\n--- s.c");
    let manifest = "[library.a]\nsources = 'a.c'\ndeps = 's'\n[library.s]\nkind = 'static'\nsources = 's.c'\ndeps = 'b'\n[library.b]\nsources = 'b.c'\ndeps = 'a'";
    project.write("opforge.toml", format!("{manifest}\n[link]\ncycles = 'error'"));
    let diagnostic = is_found_in_sources(&project, "error dll-cycle", "opforge.toml:10");
    assert_eq!(diagnostic["notes"][0], "to break it, remove `a` from the dependencies of `b`");
    project.edit("opforge.toml", "'error'", "'link'");
    let run = project.build(&[]);
    assert_eq!((run.events("diagnostic").len(), run.subjects("link").len()), (1, 2));
    assert!(run.stdout.starts_with(r#"{"code":"dll-cycle""#), "it comes before any action");
    project.opforge(&["build", "--deny", "dll-cycle"]).expect(1);
}

#[requires(clang)]
#[test]
fn undeclared_use() {
    let project =
        ops(MSVC, "deps = []\n[library.host]\nsources = 'host.cpp'\ndeps = 'ops'\n[link]\ninfer = false", "", "");
    project.add(
        r#"
        --- host.h
        int device_limit();
        inline int work_group() { return device_limit() / 2; }
        template <class T> T groups(T n) { return n / work_group(); }
        --- host.cpp
        int device_limit() { return 8; }
        --- ops/a.cpp
        #include "../host.h"
        int a() {
          return groups(12);
        }
        --- ops/b.cpp
        #include "../host.h"
        int b() { return work_group(); }
        "#,
    );
    let diagnostic = is_found_in_sources(&project, "error undeclared-use", "ops/a.cpp:3");
    assert_eq!(diagnostic["notes"][0], "reached through a.cpp → groups → work_group → device_limit, at host.h:2");
    assert_eq!(
        diagnostic["libraries"],
        serde_json::json!(["a", "b", "host"]),
        "two ops with one cause are one finding"
    );
    assert_eq!(diagnostic["help"], "add `deps = [\"host\"]` to `[library.ops]`");
    is_found_in_objects(&project, "error undeclared-use");
    Run::of(project.tool("clang-cl").args(["/LD", "/MD", "-fuse-ld=lld", "ops/a.cpp"]))
        .expect(1)
        .says(&["undefined symbol", "device_limit"]);
    project.edit("opforge.toml", "deps = []", "deps = ['host']");
    is_clean(&project, "3\n");
}

#[requires(clang, mingw, wine)]
#[test]
fn unresolved_symbol_with_a_definition_out_of_reach() {
    for target in TARGETS {
        let other = "deps = []\n[library.other]\nsources = 'other.cpp'";
        let project = ops(target, other, "namespace ns { int far(int); }\nint a() { return ns::far(1); }", "");
        project.write("other.cpp", "namespace ns { int far(int x) { return x + 1; } }");
        let diagnostic = is_found_in_sources(&project, "error unresolved-symbol", "ops/a.cpp:2");
        assert_eq!((&diagnostic["symbol"], &diagnostic["libraries"][0]), (&"ns::far(int)".into(), &"a".into()));
        assert_eq!(diagnostic["help"], "add `deps = [\"other\"]` to `[library.ops]`");
        assert_eq!(is_found_in_objects(&project, "error unresolved-symbol")["help"], diagnostic["help"]);
        fails_to_link(&project, "unresolved-symbol", "ns::far");
        project.edit("opforge.toml", "deps = []", "deps = ['other']");
        is_clean(&project, "2\n");
    }
}

#[test]
fn unresolved_symbol_with_no_definition() {
    let project = ops(LINUX, "", "int b(int);\nint a() { return b(1); }", "int b(long x) { return x; }");
    is_found_in_sources(&project, "warning unresolved-symbol", "ops/a.cpp:2");
    let run = project.opforge(&["build"]).expect(1);
    assert_eq!((run.findings(), run.subjects("link").len()), (vec!["error unresolved-symbol".to_owned()], 0));
    assert_eq!(
        run.diagnostic("unresolved-symbol")["help"],
        "ops/b.cpp defines `b(long)`: make the declaration agree with it"
    );

    // With a flag that might define it, only the linker can tell.
    project.edit("opforge.toml", "each =", "link-flags = '-Wl,--defsym=other=0'\neach =");
    let run = project.opforge(&["build", "-k0"]).expect(1);
    let diagnostic = run.diagnostic("unresolved-symbol");
    assert_eq!((&diagnostic["symbol"], &diagnostic["libraries"][0]), (&"b(int)".into(), &"a".into()));
    project.edit("ops/b.cpp", "long", "int");
    is_clean(&project, "1\n");
}

#[requires(clang, wine)]
#[test]
fn duplicate_symbol() {
    let project = ops(MSVC, "", "int twice();\nint a() { return twice(); }", "int twice() { return 1; }");
    project.write("ops/c.cpp", "int twice() { return 2; }");
    let diagnostic = is_found_in_sources(&project, "error duplicate-symbol", "ops/a.cpp:2");
    assert_eq!(diagnostic["libraries"], serde_json::json!(["a", "b", "c"]));
    is_found_in_objects(&project, "error duplicate-symbol");

    std::fs::remove_dir_all(project.root.join("build")).unwrap();
    project.edit("opforge.toml", "each = '{stem}'", "");
    is_found_in_sources(&project, "error duplicate-symbol", "ops/c.cpp:1");
    is_found_in_objects(&project, "error duplicate-symbol");
    fails_to_link(&project, "duplicate-symbol", "duplicate symbol");
    project.edit("ops/c.cpp", "int twice", "static inline int twice");
    is_clean(&project, "1\n");
}

#[requires(clang, mingw, wine)]
#[test]
fn missing_export() {
    for target in TARGETS {
        let project = ops(
            target,
            "exports = 'annotated'",
            "#include \"../api.h\"\nint b();\nAPI int a() { return b(); }",
            "#include \"../api.h\"\nint b() { return 4; }\nAPI int c() { return 0; }",
        );
        project.write("api.h", "#ifdef _WIN32\n#define API __declspec(dllexport)\n#else\n#define API __attribute__((visibility(\"default\")))\n#endif");
        is_found_in_sources(&project, "error missing-export", "ops/a.cpp:3");
        is_found_in_objects(&project, "error missing-export");
        fails_to_link(&project, "missing-export", "b(");
        project.edit("ops/b.cpp", "int b()", "int hidden() { return 0; }\nAPI int b()");
        is_clean(&project, "4\n");
        assert!(!exports(&project.build(&[]).artifact("b")).iter().any(|name| name.contains("hidden")));
    }
}

#[requires(clang, mingw, wine)]
#[test]
fn c_abi_mismatch() {
    for target in TARGETS {
        let project = ops(
            target,
            "c-exports = ['allocate']",
            "int a() { return 1; }",
            "#ifndef LINKAGE\n#define LINKAGE\n#endif\nLINKAGE int allocate() { return 0; }",
        );
        is_found_in_sources(&project, "error c-abi-mismatch", "ops/b.cpp:4");
        is_found_in_objects(&project, "error c-abi-mismatch");
        let is_exported =
            |arguments: &[&str]| exports(&project.build(arguments).artifact("b")).contains(&"allocate".to_owned());
        assert!(!is_exported(&["--allow", "c-abi-mismatch"]));
        project.edit("opforge.toml", "c-exports", "defines = 'LINKAGE=extern \"C\"'\nc-exports");
        is_clean(&project, "1\n");
        assert!(is_exported(&[]));
    }
}

#[requires(clang, mingw, wine)]
#[test]
fn data_import() {
    let (a, b) = ("extern int counter;\nint a() { return counter; }", "int counter = 42;");
    let project = ops(MSVC, "", a, b);
    is_found_in_sources(&project, "error data-import", "ops/a.cpp:2");
    is_found_in_objects(&project, "error data-import");
    fails_to_link(&project, "data-import", "counter");
    project.edit("ops/a.cpp", "extern", "__declspec(dllimport) extern");
    is_clean(&project, "42\n");

    let mingw = ops(MINGW, "", a, b);
    assert_eq!(mingw.opforge(&["check"]).expect(0).diagnostic("data-import")["severity"], "note");
    is_clean(&mingw, "42\n");
    assert!(!ops(LINUX, "", a, b).opforge(&["check"]).expect(0).stdout.contains("data-import"));
}

#[requires(clang, mingw, wine)]
#[test]
fn thread_local_import() {
    let (a, b) = ("extern thread_local int depth;\nint a() { return depth; }", "thread_local int depth = 3;");
    for target in [MSVC, MINGW] {
        let project = ops(target, "", a, b);
        is_found_in_sources(&project, "error thread-local-import", "ops/a.cpp:2");
        is_found_in_objects(&project, "error thread-local-import");
        match target {
            MSVC => fails_to_link(&project, "thread-local-import", "depth"),
            _ => assert_eq!(project.output_of("main", &["--allow", "thread-local-import"]), "3\n", "GCC emulates it"),
        }
        project.write("ops/a.cpp", "int& get();\nint a() { return get(); }");
        project.write("ops/b.cpp", format!("{b}\nint& get() {{ return depth; }}"));
        is_clean(&project, "3\n");
    }
    is_clean(&ops(LINUX, "", a, b), "3\n");
}

#[requires(clang, mingw, wine)]
#[test]
fn split_singleton() {
    for (target, count) in [(MSVC, "1\n"), (MINGW, "1\n"), (LINUX, "2\n")] {
        let project = ops(
            target,
            "",
            "#include \"../count.h\"\nvoid b();\nint a() { b(); return ++count(); }",
            "#include \"../count.h\"\nvoid b() { ++count(); }",
        );
        project.write("count.h", "inline int& count() {\n  static int value;\n  return value;\n}");
        if target != LINUX {
            is_found_in_sources(&project, "error split-singleton", "count.h:2");
            is_found_in_objects(&project, "error split-singleton");
        }
        assert_eq!(project.output_of("main", &["--allow", "split-singleton"]), count);
        project.write("ops/count.cpp", project.read("count.h").replace("inline ", ""));
        project.write("count.h", "int& count();");
        is_clean(&project, "2\n");
    }
}

#[requires(clang, wine)]
#[test]
fn split_singleton_by_hidden_visibility_or_a_static_library() {
    let mark = "__attribute__((visibility(\"default\")))";
    let a = format!("#include \"../count.h\"\n{mark} void b();\n{mark} int a() {{ b(); return ++count; }}");
    let b = format!("#include \"../count.h\"\n{mark} void b() {{ ++count; }}");
    let project = ops(LINUX, "std = 'c++17'\nexports = 'annotated'", &a, &b);
    project.write("count.h", "inline int count;");
    is_found_in_sources(&project, "error split-singleton", "count.h:1");
    is_found_in_objects(&project, "error split-singleton");
    assert_eq!(project.output_of("main", &["--allow", "split-singleton"]), "1\n");
    project.write("count.h", format!("{mark} inline int count;"));
    is_clean(&project, "2\n");

    let project = ops(
        MSVC,
        "deps = 'state'\n[library.state]\nkind = 'static'\nsources = 'state.cpp'",
        &a.replace(mark, ""),
        &b.replace(mark, ""),
    );
    project.add("--- count.h\nextern int count;\n--- state.cpp\nint count;");
    assert_eq!(project.opforge(&["build"]).expect(1).findings(), ["error split-singleton"]);
    assert_eq!(project.output_of("main", &["--allow", "split-singleton"]), "1\n");
    project.add("--- count.h\nint& counter();\n#define count counter()");
    project.add("--- state.cpp\nstatic int count;\nint& counter() { return count; }");
    is_clean(&project, "2\n");
}

#[requires(clang, mingw, wine)]
#[test]
fn split_singleton_spares_constants_and_third_parties() {
    for target in [MSVC, MINGW] {
        let includes = "#include \"../own.h\"\n#include \"../third_party/log.h\"\n#include <sdk.h>\n";
        let project = ops(
            target,
            "deps = 'sdk'\n[import.sdk]\ninclude = 'kit'",
            &format!("{includes}int b();\nint a() {{ warn(); hint(); return limit() + b(); }}"),
            &format!("{includes}int b() {{ warn(); hint(); return limit(); }}"),
        );
        project.add(
            r#"
            --- own.h
            inline int limit() { volatile int seed = 2; static const int once = seed; return once; }
            --- third_party/log.h
            inline void warn() { static bool once; once = !once; }
            --- kit/sdk.h
            inline void hint() { static int calls; ++calls; }
            "#,
        );
        assert_eq!(project.output_of("main", &[]), "4\n");
    }
}

#[test]
fn split_section() {
    let entry = "static int entry __attribute__((used, section(\"entries\"))) = 1;\n";
    let walk = "extern int __start_entries[], __stop_entries[];\nint a() { return __stop_entries - __start_entries; }";
    let project = ops(LINUX, "", &format!("{entry}{walk}"), entry);
    let diagnostic = project.opforge(&["build"]).expect(1).diagnostic("split-section");
    assert!(diagnostic["message"].as_str().unwrap().ends_with("would miss the entries of `ops/b.cpp`"), "{diagnostic}");
    assert_eq!(project.output_of("main", &["--allow", "split-section"]), "1\n");
    project.edit("opforge.toml", "each = '{stem}'", "kind = 'object'");
    is_clean(&project, "2\n");
}

#[requires(clang, mingw, wine)]
#[test]
fn init_order() {
    for target in TARGETS {
        let start = "static volatile int unknown;\nint a(), b();\n";
        let a = format!("{start}static int value = unknown + b() + 1;\nint a() {{ return value; }}");
        let b =
            format!("{start}static int value = unknown + 10;\nint b() {{ return value; }}\nint c() {{ return a(); }}");
        let project = ops(target, "", &a, &b);
        is_clean(&project, "11\n");

        // Now each needs the other to have run.
        project.edit("ops/b.cpp", "unknown + 10", "unknown + a()");
        let run = project.opforge(&["build"]);
        let message = run.diagnostic("init-order")["message"].to_string();
        assert!(message.contains("ops/a.cpp") && message.contains("ops/b.cpp"), "{message}");
        assert_eq!(run.expect(1).findings(), ["error init-order"]);
    }
}

#[requires(icpx)]
#[test]
fn duplicate_kernel() {
    let op = |name: &str, value: u32| {
        let kernel =
            format!("namespace {{\nstruct Fill {{ int* out; void operator()() const {{ *out = {value}; }} }};\n}}");
        let run =
            "sycl::queue queue; int* out = sycl::malloc_shared<int>(1, queue);\nqueue.single_task(Fill{out}).wait();";
        format!("#include <sycl/sycl.hpp>\n{kernel}\nint {name}() {{ {run} return *out; }}\n")
    };
    let project = ops(
        LINUX,
        "language = 'sycl'",
        &(op("first", 1) + "int b();\nint a() { return 10 * first() + b(); }"),
        &op("b", 2),
    );
    is_found_in_sources(&project, "error duplicate-kernel", "ops/b.cpp:6");
    assert_ne!(project.output_of("main", &["--allow", "duplicate-kernel"]), "12\n", "one kernel runs for both");
    let run = project.opforge(&["check"]).expect(1);
    assert_eq!(
        (run.findings(), &run.events("scan")[0]["objects"]),
        (vec!["error duplicate-kernel".to_owned()], &3.into())
    );
    project.edit("ops/b.cpp", "Fill", "FillTwo");
    is_clean(&project, "12\n");
}

#[requires(nvcc)]
#[test]
fn device_symbol() {
    let project = ops(
        LINUX,
        "language = 'cuda'\n[cuda]\narchs = 80\nrdc = true",
        "__device__ int twice(int);\n__global__ void kernel(int* x) { *x = twice(*x); }\nint a() { return 1; }",
        "__device__ int twice(int x) { return 2 * x; }",
    );
    is_found_in_sources(&project, "error device-symbol", "ops/a.cpp:2");
    project
        .human(&["build", "-k0", "--allow", "device-symbol"])
        .expect(1)
        .says(&["cannot device-link a", "Undefined reference"]);
    assert_eq!(project.opforge(&["check"]).expect(1).findings(), ["error device-symbol"], "objects do not hide it");
    project.edit("opforge.toml", "each = '{stem}'", "");
    is_clean(&project, "1\n");
}

#[requires(clang, wine)]
#[test]
fn crt_mismatch() {
    let (a, b) = ("int a() { return 1; }", "");
    is_found_in_sources(&ops(MSVC, "crt = 'static'", a, b), "error crt-mismatch", "opforge.toml:7");
    is_found_in_sources(&ops(MSVC, "crt = 'MDd'", a, b), "error crt-mismatch", "opforge.toml:7");
    is_found_in_sources(&ops(MSVC, "\nflags = ['/W3', '/MT']", a, b), "error crt-mismatch", "opforge.toml:8");
    is_found_in_sources(
        &ops(MSVC, "language = 'sycl'\n[defaults]\ncrt = 'MT'", a, b),
        "error crt-mismatch",
        "opforge.toml:9",
    );
    is_clean(&ops(MSVC, "[defaults]\ncrt = 'static'", a, b), "1\n");
    is_clean(&ops(LINUX, "crt = 'static'", a, b), "1\n");

    // Microsoft's headers carry this pragma, and the stand-in SDK's do not.
    let mark = "#ifdef _DLL\n#pragma detect_mismatch(\"RuntimeLibrary\", \"MD\")\n#else\n#pragma detect_mismatch(\"RuntimeLibrary\", \"MT\")\n#endif\n";
    let project = ops(MSVC, "kind = 'static'\ncrt = 'static'", &format!("{mark}{a}"), b);
    project.write("main.cpp", format!("{mark}int a();\nint main() {{ return a(); }}"));
    fails_to_link(&project, "crt-mismatch", "mismatch detected for 'RuntimeLibrary'");

    let project = ops(MSVC, "", "#pragma comment(lib, \"libcmt\")\nint a() { return 1; }", b);
    assert_eq!(project.opforge(&["build"]).expect(1).findings(), ["error crt-mismatch"]);
}

#[requires(clang, mingw, wine)]
#[test]
fn name_collision() {
    let project = ops(MSVC, "", "int other();\nint a() { return other(); }", "");
    project.write("ops/A.cpp", "int other() { return 5; }");
    is_found_in_sources(&project, "error name-collision", "opforge.toml:4");
    let run = project.build(&["--allow", "name-collision"]);
    assert_ne!(
        Run::of(project.tool("wine").arg(run.artifact("main"))).stdout.trim(),
        "5",
        "the loader takes them for one DLL"
    );
    let project = project.for_target(LINUX);
    is_clean(&project, "5\n");

    let project = project.for_target(MINGW);
    std::fs::rename(project.root.join("ops/A.cpp"), project.root.join("ops/aux.cpp")).unwrap();
    is_found_in_sources(&project, "error name-collision", "opforge.toml:4");
    project.edit("opforge.toml", "'{stem}'", "'op-{stem}'");
    is_clean(&project, "5\n");
}

#[requires(clang)]
#[test]
fn export_limit() {
    let many: String = (0..65_535).map(|index| format!("int v{index} = 1;\n")).collect();
    let project = ops(MSVC, "exports = 'all'", &(many + "int a() { return v7; }"), "");
    is_found_in_sources(&project, "error export-limit", "opforge.toml:4");
    fails_to_link(&project, "export-limit", "too many exported symbols");
    project.edit("ops/a.cpp", "int v0 =", "static int v0 =");
    is_clean(&project, "1\n");
}

#[requires(clang)]
#[test]
fn size_limit() {
    let project = ops(MSVC, "", "char big[1200u << 20];\nint a() { return big[1]; }", "char bigger[1300u << 20];");
    project.edit("opforge.toml", "each = '{stem}'", "");
    let run = project.opforge(&["build"]).expect(1);
    assert_eq!((run.findings(), run.subjects("link").len()), (vec!["error size-limit".to_owned()], 0));
    assert_eq!(run.diagnostic("size-limit")["notes"][0], "ops/b.cpp adds 1300 MiB");
    assert_eq!(project.opforge(&["check"]).expect(1).findings(), ["error size-limit"]);
    project.edit("ops/b.cpp", "1300u", "1u");
    is_clean(&project, "0\n");
}

#[requires(clang, python, wine)]
#[test]
fn path_too_long() {
    let project = ops(MSVC, "", "int a() { return 1; }", "").with_stand_ins("en");
    let name = "Long".repeat(55);
    project.write(&format!("ops/{name}.cpp"), "");
    is_found_in_sources(&project, "error path-too-long", "opforge.toml:4");
    project.opforge(&["build", "--allow", "path-too-long"]).expect(1);

    // However long a source's name is, its object's is not.
    std::fs::rename(
        project.root.join(format!("ops/{name}.cpp")),
        project.root.join(format!("ops/{}.cpp", &name[..150])),
    )
    .unwrap();
    let run = project.build(&["--deny", "warnings"]);
    let compiles = run.events("action").into_iter().filter(|action| action["kind"] == "compile");
    assert!(
        compiles.map(|action| action["output"].as_str().unwrap().len()).max().unwrap()
            < project.root.as_os_str().len() + 90
    );
    is_clean(&project, "1\n");
}

#[test]
fn every_code_has_a_page_and_a_test_here() {
    let (project, this_file) =
        (Project::new(""), concat!(include_str!("hazards.rs"), include_str!("existing/baselines.rs")));
    assert_eq!(opforge::Diagnostic::codes().count(), 19);
    for code in opforge::Diagnostic::codes() {
        assert!(Run::of(&mut project.command(&["explain", code])).expect(0).stdout.starts_with(&format!("# {code}: ")));
        assert!(this_file.contains(&format!("fn {}", code.replace('-', "_"))), "{code}");
    }
}
