//! A linked cycle behaves like the merged library: the host's initialisers run first, however it is entered.

use crate::support::*;

const REGISTRY: &str = r#"
    --- opforge.toml
    [options]
    layout = { values = ["separate", "buckets", "merged"], default = "separate" }
    cycles = { values = ["link", "merge"], default = "link" }
    host-first = { default = true }
    [library.host]
    sources = ["host.cpp"]
    deps = ["ops"]
    exports = ["report", "api::*"]
    [library.ops]
    sources = ["ops/*.cpp"]
    when.'layout == "separate"'.each = "op-{stem}"
    when.'layout == "buckets"'.buckets = [{ name = "some", sources = ["add.cpp"] }, { name = "rest", sources = ["**"] }]
    when.'layout == "merged"'.kind = "object"
    [executable.main]
    sources = ["main.cpp"]
    deps = ["host"]
    [executable.loader]
    sources = ["loader.cpp"]
    [link]
    when.'cycles == "merge"'.cycles = "merge"
    when.'!host-first'.host-first = false
    --- api.h
    #include <stdio.h>
    #if defined(_WIN32) && defined(USER)
    #define VARIABLE __declspec(dllimport) extern
    #else
    #define VARIABLE extern
    #endif
    namespace api { VARIABLE int version; int unused(); }
    extern "C" void report();
    int enrol();
    double add(double, float, double, double, double);
    double mul(double);
    --- host.cpp
    #include "api.h"
    static volatile int unknown;
    struct Registry { int count; Registry() { count = unknown; } };
    static Registry registry;
    static int limit = unknown + 1024;
    static int seen = 0;
    int api::version = 7;
    int api::unused() { return 0; }
    int enrol() { seen += limit; return ++registry.count; }
    void report() { printf("%d ops saw %d, %g\n", registry.count, seen, add(1, 2, 3, 4, 5) + mul(2)); }
    --- ops/add.cpp
    #include "../api.h"
    static int place = enrol();
    double add(double a, float b, double c, double d, double e) { return a + 10 * b + 100 * c + 1000 * d + 10000 * e; }
    --- ops/mul.cpp
    #include "../api.h"
    static int place = enrol();
    double mul(double x) { return x * add(0.25, 0, 0, 0, 0); }
    --- ops/quiet.cpp
    #include "../api.h"
    static int place = enrol();
    --- main.cpp
    #define USER
    #include "api.h"
    int main() { report(); return api::version - 7; }
    --- loader.cpp
    #ifdef _WIN32
    #include <windows.h>
    int main(int, char** words) { ((void (*)())GetProcAddress(LoadLibraryA(words[1]), "report"))(); }
    #else
    #include <dlfcn.h>
    int main(int, char** words) { ((void (*)())dlsym(dlopen(words[1], RTLD_NOW), "report"))(); }
    #endif
"#;

const RIGHT: &str = "3 ops saw 3072, 54321.5\n";

fn host_runs_first(project: Project) {
    for options in ["layout=separate", "layout=buckets", "layout=merged", "cycles=merge"] {
        let run = project.build(&["-D", options, "--deny", "warnings"]);
        let host = run.artifact("host");
        assert_eq!(project.execute(&run.artifact("main"), &[]), RIGHT, "{options}");
        assert_eq!(
            project.execute(&run.artifact("loader"), &[host.file_name().unwrap().to_str().unwrap()]),
            RIGHT,
            "{options}"
        );
        assert!(
            ["report", "unused", "version"].iter().all(|part| exports(&host).iter().any(|name| name.contains(part)))
        );
        let directory = listing(host.parent().unwrap());
        assert_eq!(
            directory.iter().any(|name| name.contains("host-body")),
            !options.contains("merge"),
            "{directory:?}"
        );
        assert_eq!(directory.iter().any(|name| name.contains("op-")), options == "layout=separate", "{directory:?}");
    }
}

#[test]
fn the_host_runs_first_with_gcc() {
    host_runs_first(Project::new(REGISTRY));
}

#[requires(clang)]
#[test]
fn the_host_runs_first_with_clang_and_lld() {
    host_runs_first(Project::new(REGISTRY).with("CXX", "clang++").with("LDFLAGS", "-fuse-ld=lld"));
}

#[requires(clang, wine)]
#[test]
fn the_host_runs_first_with_clang_cl() {
    host_runs_first(Project::new(REGISTRY).for_target(MSVC));
}

#[requires(clang, mingw, wine)]
#[test]
fn the_host_runs_first_with_mingw() {
    host_runs_first(Project::new(REGISTRY).for_target(MINGW));
}

#[requires(clang, python, wine)]
#[test]
fn the_host_runs_first_with_the_cl_stand_in() {
    host_runs_first(Project::new(REGISTRY).with_stand_ins("en"));
}

#[requires(clang)]
#[test]
fn an_exception_passes_through_a_host_that_was_opened_by_name() {
    for linker in ["bfd", "gold", "lld"] {
        let project = Project::new(REGISTRY).with("LDFLAGS", format!("-fuse-ld={linker}"));
        project.edit("ops/mul.cpp", "return x * add", "if (x < 0) throw 1; return x * add");
        project.edit("host.cpp", "void report() {", "void report() { try { mul(-1); return; } catch (int) {}");
        assert_eq!(project.execute(&project.build(&[]).artifact("loader"), &["libhost.so"]), RIGHT, "{linker}");
    }
}

#[requires(clang, mingw, wine)]
#[test]
fn ops_find_their_own_module_beside_another_of_its_name() {
    for target in TARGETS {
        let project = Project::new(REGISTRY).for_target(target);
        project.edit("opforge.toml", "exports = [", "kind = 'module'\nexports = [");
        project.add("--- other/opforge.toml\n[library.host]\nkind = 'module'\nsources = 'other.c'\n--- other/other.c\nint other;");
        let other = project.build(&["-C", "other"]).artifact("host");
        project.edit("loader.cpp", "{ ((void (*)())GetProc", "{ LoadLibraryA(words[2]); ((void (*)())GetProc");
        project.edit("loader.cpp", "{ ((void (*)())dlsym", "{ dlopen(words[2], RTLD_NOW); ((void (*)())dlsym");
        let run = project.build(&["host", "loader"]);
        let paths = [run.artifact("host"), other].map(|path| match target {
            LINUX => path.display().to_string(),
            _ => format!("Z:{}", path.display()).replace('/', "\\"),
        });
        assert_eq!(project.execute(&run.artifact("loader"), &[&paths[0], &paths[1]]), RIGHT, "{target}");
    }
}

#[requires(clang, mingw, wine)]
#[test]
fn the_plain_cycle_loses_its_registrations_and_is_refused() {
    for target in TARGETS {
        let project = Project::new(REGISTRY).for_target(target);
        assert_eq!(project.opforge(&["check", "-D", "host-first=off"]).expect(0).findings(), ["warning init-order"]);
        assert_eq!(project.opforge(&["build", "-D", "host-first=off"]).expect(1).findings(), ["error init-order"]);
        let run = project.build(&["-D", "host-first=off", "--allow", "init-order"]);
        let output = project.execute(&run.artifact("main"), &[]);
        assert!(output.ends_with(", 54321.5\n") && !output.starts_with("3 ops"), "{output}");
    }
}

#[requires(clang, mingw, wine)]
#[test]
fn a_host_that_reads_an_ops_variable_is_first_too() {
    for target in TARGETS {
        let project = Project::new(REGISTRY).for_target(target);
        project.edit("ops/mul.cpp", "static int place", "int factor = 2;\nstatic int place");
        let import = if target == LINUX { "" } else { "__declspec(dllimport)" };
        project.edit("host.cpp", "void report() {", &format!("{import} extern int factor;\nvoid report() {{"));
        project.edit("host.cpp", "mul(2)", "mul(factor)");
        let run = project.build(&[]);
        assert_eq!((project.execute(&run.artifact("main"), &[]).as_str(), run.findings().len()), (RIGHT, 0));
    }
}

#[requires(clang, mingw)]
#[test]
fn a_body_edit_in_a_split_host_links_the_body_alone() {
    for target in TARGETS {
        let project = Project::new(REGISTRY).for_target(target);
        project.build(&[]);
        project.edit("host.cpp", "ops saw", "ops had");
        assert_eq!(project.build(&[]).actions(), ["compile host.cpp", "link host-body"]);
    }
}

#[test]
fn a_split_host_with_a_missing_symbol_fails_even_where_only_the_linker_can_tell() {
    for flags in ["", "-Wl,--gc-sections"] {
        let project = Project::new(REGISTRY).with("LDFLAGS", flags);
        assert_eq!(project.output_of("main", &[]), RIGHT);
        project.edit(
            "host.cpp",
            "int api::unused() { return 0; }",
            "int absent();\nint api::unused() { return absent(); }",
        );
        assert_eq!(project.opforge(&["build"]).expect(1).diagnostic("unresolved-symbol")["symbol"], "absent()");
    }
}

#[requires(clang, mingw, wine)]
#[test]
fn another_build_can_link_against_the_front() {
    for (target, compiler, library) in
        [(LINUX, "g++", "lib/libhost.so"), (MINGW, "x86_64-w64-mingw32-g++-posix", "lib/libhost.dll.a")]
    {
        let project = Project::new(REGISTRY).for_target(target);
        project.build(&[]);
        let program = project.built(if target == LINUX { "bin/outside" } else { "bin/outside.exe" });
        Run::of(
            project
                .tool(compiler)
                .arg("main.cpp")
                .arg(project.built(library))
                .arg("-Wl,-rpath,$ORIGIN/../lib")
                .arg("-o")
                .arg(&program),
        )
        .expect(0);
        assert_eq!(project.execute(&program, &[]), RIGHT);
    }
}

#[requires(clang, mingw, wine)]
#[test]
fn a_program_that_names_one_op_gets_a_whole_host() {
    for target in TARGETS {
        let project = Project::new(REGISTRY).for_target(target);
        project.edit("opforge.toml", "deps = [\"host\"]", "deps = [\"op-quiet\"]");
        project.edit("ops/quiet.cpp", "static int place", "void through_op() { report(); }\nstatic int place");
        project.write("main.cpp", "void through_op();\nint main() { through_op(); }");
        assert_eq!(project.output_of("main", &[]), RIGHT, "{target}");
    }
}

#[requires(clang, mingw, wine)]
#[test]
fn a_library_under_the_host_runs_before_the_ops_that_reach_it() {
    for target in TARGETS {
        let project = Project::new(REGISTRY).for_target(target);
        project.edit("opforge.toml", "deps = [\"ops\"]", "deps = [\"ops\", \"store\"]");
        project.edit("opforge.toml", "[executable.main]", "[library.store]\nsources = 'store.cpp'\n[executable.main]");
        project
            .write("store.cpp", "static volatile int zero;\nstatic int count = zero;\nint& stored() { return count; }");
        project.write("host.cpp", "#include \"api.h\"\nint& stored();\nint api::version = 7;\nint enrol() { return ++stored(); }\nvoid report() { printf(\"%d\\n\", stored()); }");
        let run = project.build(&[]);
        assert_eq!(project.execute(&run.artifact("main"), &[]), "3\n", "{target}");
        assert!(!run.stdout.contains("host-body"), "a host with no initialisers is not split");
    }
}

#[requires(clang, mingw, wine)]
#[test]
fn absorbed_libraries_run_after_those_that_they_use() {
    let cases = [("object", "static", ""), ("static", "object", "deps = 'store'"), ("shared", "static", "")];
    for (target, (ops, store, more)) in TARGETS.into_iter().flat_map(|target| cases.map(|case| (target, case))) {
        let project = Project::new("--- host.cpp\nint stored();\nint run() { return stored(); }").for_target(target);
        project.write("store.cpp", "static volatile int zero;\nstatic int count = zero;\nint enrol() { return ++count; }\nint stored() { return count; }");
        project.write("op.cpp", "int enrol();\nstatic int place = enrol();");
        project.write("main.cpp", "#include <stdio.h>\nint run();\nint main() { printf(\"%d\\n\", run()); }");
        let libraries = format!(
            "[library.ops]\nkind = '{ops}'\nsources = 'op.cpp'\neach = '{{stem}}'\n{more}\n[library.store]\nkind = '{store}'\nsources = 'store.cpp'"
        );
        let rest = "[library.host]\nsources = 'host.cpp'\ndeps = ['ops', 'store']\n[executable.main]\nsources = 'main.cpp'\ndeps = 'host'";
        project.write("opforge.toml", format!("{libraries}\n{rest}"));
        assert_eq!(project.output_of("main", &[]), "1\n", "{ops} ops and a {store} store for {target}");
    }
}

#[requires(clang, mingw, wine)]
#[test]
fn a_host_that_starts_in_dll_main_is_first_too() {
    for target in [MSVC, MINGW] {
        let project = Project::new(REGISTRY).for_target(target);
        let entry = "extern \"C\" int DllMain(void*, unsigned long why, void*) { if (why == 1) count = 0; return 1; }";
        let rest =
            "int api::version = 7;\nint enrol() { return ++count; }\nvoid report() { printf(\"%d\\n\", count); }";
        project.write("host.cpp", format!("#include \"api.h\"\nstatic int count;\n{entry}\n{rest}"));
        assert_eq!(project.output_of("main", &[]), "3\n");
    }
}

#[requires(clang, wine)]
#[test]
fn sixty_dlls_in_one_cycle_link_and_run() {
    let project =
        Project::new("--- main.c\n#include <stdio.h>\nint f0(int);\nint main(void) { printf(\"%d\\n\", f0(150)); }")
            .for_target(MSVC);
    project.write(
        "opforge.toml",
        "[library.ops]\nsources = 'ops/*.c'\neach = '{stem}'\n[executable.main]\nsources = 'main.c'\ndeps = 'ops'",
    );
    for (index, next) in (0..60).map(|index| (index, (index + 1) % 60)) {
        project.write(
            &format!("ops/op{index}.c"),
            format!("int f{next}(int);\nint f{index}(int n) {{ return n ? f{next}(n - 1) : {index}; }}"),
        );
    }
    assert_eq!(project.output_of("main", &[]), "30\n");
}
