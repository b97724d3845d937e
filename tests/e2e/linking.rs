//! What goes into each binary, what it exports, and what it loads.

use crate::support::*;

const API: &str = r#"
    --- opforge.toml
    [library.core]
    sources = ["core.cpp"]
    exports = ["api::*"]
    [executable.main]
    sources = ["main.cpp"]
    deps = ["core"]
    --- core.h
    #if defined(_WIN32) && !defined(CORE)
    #define VARIABLE __declspec(dllimport) extern
    #else
    #define VARIABLE extern
    #endif
    namespace api { int shown(); }
    int imported();
    VARIABLE int counter;
    VARIABLE const int limit;
    struct Shape { virtual int sides(); virtual ~Shape(); };
    template <class T> __attribute__((noinline)) T copied(T x) { return x + 1; }
    --- core.cpp
    #define CORE
    #include "core.h"
    int counter = 5;
    const int limit = 9;
    int internal() { return copied(counter); }
    int api::shown() { return internal(); }
    int imported() { return ++counter; }
    int Shape::sides() { return 3; }
    Shape::~Shape() {}
    --- main.cpp
    #include <stdio.h>
    #include "core.h"
    int main() { int first = imported(); Shape* shape = new Shape; printf("%d %d %d %d\n", first, counter, limit, shape->sides()); }
"#;

fn exports_any(run: &Run, library: &str, part: &str) -> bool {
    exports(&run.artifact(library)).iter().any(|name| name.contains(part))
}

#[requires(clang, mingw, wine)]
#[test]
fn only_what_is_public_or_imported_is_exported_and_data_is_marked() {
    for target in TARGETS {
        let project = Project::new(API).for_target(target);
        let run = project.build(&[]);
        assert_eq!(project.execute(&run.artifact("main"), &[]), "6 6 9 3\n", "{target}");
        for (part, is_exported) in
            [("shown", true), ("imported", true), ("limit", true), ("internal", false), ("copied", false)]
        {
            assert_eq!(exports_any(&run, "core", part), is_exported, "{part} on {target}");
        }
        if target != LINUX {
            let definitions = project.read(project.built("link/core.def"));
            let is_data = |name: &str| definitions.lines().find(|line| line.contains(name)).unwrap().ends_with(" DATA");
            assert!(
                definitions.starts_with("LIBRARY \"core.dll\"\n")
                    && is_data("counter")
                    && is_data("limit")
                    && !is_data("imported")
            );
        }

        project.edit("opforge.toml", "exports = [\"api::*\"]", "");
        let run = project.build(&[]);
        assert!(exports_any(&run, "core", "internal") && !exports_any(&run, "core", "copied"), "{target}");
        assert_eq!(run.actions(), ["link core"]);
    }
}

#[requires(clang, mingw, wine)]
#[test]
fn another_build_can_derive_from_an_exported_class() {
    for (target, compiler, library) in
        [(LINUX, "g++", "lib/libcore.so"), (MINGW, "x86_64-w64-mingw32-g++-posix", "lib/libcore.dll.a")]
    {
        let project = Project::new(
            r#"
            --- opforge.toml
            [library.core]
            sources = ["core.cpp"]
            exports = ["api::*"]
            --- core.h
            namespace api {
            struct Left { virtual int left(); };
            struct Right { virtual int right(); };
            struct Both : Left, Right { int right() override; };
            }
            --- core.cpp
            #include "core.h"
            int api::Left::left() { return 1; }
            int api::Right::right() { return 2; }
            int api::Both::right() { return 3; }
            --- user.cpp
            #include <stdio.h>
            #include "core.h"
            struct Mine : api::Both { int left() override { return 4; } };
            int main() { api::Right* right = new Mine; printf("%d %d\n", right->right(), dynamic_cast<api::Left*>(right)->left()); }
            "#,
        )
        .for_target(target);
        project.build(&[]);
        std::fs::create_dir_all(project.built("bin")).unwrap();
        let program = project.built(if target == LINUX { "bin/user" } else { "bin/user.exe" });
        Run::of(
            project
                .tool(compiler)
                .arg("user.cpp")
                .arg(project.built(library))
                .arg("-Wl,-rpath,$ORIGIN/../lib")
                .arg("-o")
                .arg(&program),
        )
        .expect(0);
        assert_eq!(project.execute(&program, &[]), "3 4\n");
    }
}

#[test]
fn a_replaced_allocator_serves_every_elf_library() {
    let project = Project::new(
        r#"
        --- opforge.toml
        [library.host]
        sources = ["host.cpp"]
        deps = ["ops"]
        exports = []
        [library.ops]
        sources = ["op.cpp"]
        each = "{stem}"
        [executable.main]
        sources = ["main.cpp"]
        deps = ["host"]
        --- host.cpp
        #include <stdlib.h>
        static int count;
        void* operator new(size_t size) { ++count; return malloc(size); }
        int* op();
        int run() { const int before = count; op(); return count - before; }
        --- op.cpp
        int* op() { return new int; }
        --- main.cpp
        #include <stdio.h>
        int run();
        int main() { printf("%d\n", run()); }
        "#,
    );
    assert_eq!(project.output_of("main", &[]), "1\n");
}

#[test]
fn a_variable_that_grows_relinks_its_users() {
    let project = Project::new(API);
    project.edit("core.h", "VARIABLE int counter;", "VARIABLE int counter;\nextern int table[];");
    project.edit("core.cpp", "int counter = 5;", "int counter = 5; int table[2];");
    project.edit("main.cpp", "int first", "table[0] = 1; int first");
    project.build(&[]);
    project.edit("core.cpp", "table[2]", "table[200]");
    assert_eq!(project.build(&[]).subjects("link"), ["core", "main"]);
}

#[requires(clang)]
#[test]
fn inline_statics_are_one_across_elf_libraries_and_the_program() {
    let project = Project::new(
        r#"
        --- opforge.toml
        [library.host]
        sources = ["host.cpp"]
        deps = ["ops"]
        exports = []
        [library.ops]
        sources = ["a.cpp", "b.cpp"]
        each = "{stem}"
        [executable.main]
        sources = ["main.cpp"]
        deps = ["host"]
        --- count.h
        inline int& count() { static int value; return value; }
        template <class T> struct Error {};
        --- a.cpp
        #include "count.h"
        void a() { ++count(); }
        --- b.cpp
        #include "count.h"
        void b() { ++count(); throw Error<int>(); }
        --- host.cpp
        void a(); void b();
        void both() { a(); b(); }
        --- main.cpp
        #include <stdio.h>
        #include "count.h"
        void both();
        int main() { try { both(); } catch (Error<int>&) { printf("%d\n", count()); } }
        "#,
    );
    assert_eq!(project.output_of("main", &[]), "2\n");
    assert_eq!(project.with("CXX", "clang++").output_of("main", &[]), "2\n");
}

#[requires(clang, mingw, wine)]
#[test]
fn a_library_that_only_registers_itself_is_kept_whatever_its_kind() {
    for (target, kind) in
        TARGETS.into_iter().flat_map(|target| ["shared", "static", "object"].map(|kind| (target, kind)))
    {
        let project = Project::new("--- main.cpp\nint main() {}").for_target(target);
        project.write("plugin.cpp", "#include <stdio.h>\nstatic int registered = printf(\"registered\\n\");");
        project.write("opforge.toml", format!("[library.plugin]\nkind = '{kind}'\nsources = 'plugin.cpp'\n[executable.main]\nsources = 'main.cpp'\ndeps = 'plugin'"));
        assert_eq!(project.output_of("main", &[]), "registered\n", "{kind} for {target}");
    }
}

#[requires(clang, mingw, wine)]
#[test]
fn an_archive_gives_only_the_members_that_are_needed() {
    for target in TARGETS {
        let project = Project::new(
            r#"
            --- opforge.toml
            [library.first]
            kind = "static"
            sources = ["one.c", "three.c", "broken.c", "entry.c"]
            deps = ["second"]
            [library.second]
            kind = "static"
            sources = ["two.c"]
            deps = ["first"]
            [executable.main]
            sources = ["body.c"]
            deps = ["first"]
            --- one.c
            int two(void); int one(void) { return two() + 1; }
            --- two.c
            int three(void); int two(void) { return three() + 1; }
            --- three.c
            int three(void) { return 1; }
            --- broken.c
            int nowhere(void); int broken(void) { return nowhere(); }
            --- entry.c
            void body(void); int main(void) { body(); return 0; }
            --- body.c
            #include <stdio.h>
            int one(void); void body(void) { printf("%d\n", one()); }
            "#,
        )
        .for_target(target);
        let run = project.build(&[]);
        assert_eq!(project.execute(&run.artifact("main"), &[]), "3\n");
        let members = Run::of(project.tool("llvm-ar").arg("t").arg(run.artifact("first"))).expect(0).stdout;
        assert_eq!(members.lines().count(), 4);
        project.edit("broken.c", "nowhere();", "nowhere() + 1;");
        assert_eq!(project.build(&[]).actions(), ["archive first", "compile broken.c"]);
    }
}

#[requires(clang, mingw, wine)]
#[test]
fn ops_reach_a_static_library_inside_their_host() {
    for target in TARGETS {
        let project = Project::new(
            r#"
            --- opforge.toml
            [library.torch]
            sources = ["torch.c"]
            deps = ["dispatch"]
            exports = ["run"]
            [library.dispatch]
            kind = "static"
            sources = ["dispatch.c", "for_ops.c"]
            deps = ["torch", "ops"]
            [library.ops]
            sources = ["op.c"]
            each = "{stem}"
            [executable.main]
            sources = ["main.c"]
            deps = ["torch"]
            --- torch.c
            int dispatch(void); int base(void) { return 40; } int run(void) { return dispatch(); }
            --- dispatch.c
            int op(void); int dispatch(void) { return op(); }
            --- for_ops.c
            int base(void); int for_ops(void) { return base() + 1; }
            --- op.c
            int for_ops(void); int op(void) { return for_ops() + 1; }
            --- main.c
            #include <stdio.h>
            int run(void); int main(void) { printf("%d\n", run()); }
            "#,
        )
        .for_target(target);
        let run = project.build(&[]);
        assert_eq!(project.execute(&run.artifact("main"), &[]), "42\n");
        let first = &run.events("diagnostic")[0];
        assert!(first["message"].as_str().unwrap().ends_with("torch → dispatch → torch"), "{first}");
    }
}

#[test]
fn usage_requirements_pass_through_public_deps_only() {
    let project = Project::new(
        r#"
        --- opforge.toml
        [library.base]
        sources = ["base.cpp"]
        defines = ["PRIVATE"]
        public = { include = ["base"], defines = ["LEVEL=2"] }
        [library.middle]
        sources = ["middle.cpp"]
        public.deps = ["base"]
        [executable.main]
        sources = ["main.cpp"]
        deps = ["middle"]
        --- base/base.h
        int base();
        --- base.cpp
        #include <base.h>
        int base() { return LEVEL * PRIVATE; }
        --- middle.cpp
        --- main.cpp
        #include <base.h>
        #include <stdio.h>
        #ifdef PRIVATE
        #error leaked
        #endif
        int main() { printf("%d\n", base() + LEVEL); }
        "#,
    );
    assert_eq!(project.output_of("main", &[]), "4\n");
    project.edit("opforge.toml", "public.deps", "deps");
    project.opforge(&["build"]).expect(1).says(&["base.h"]);
}

#[test]
fn a_sibling_comes_before_a_system_library() {
    let project = Project::new(
        r#"
        --- opforge.toml
        [library.ops]
        sources = ["own.c", "user.c"]
        each = "{stem}"
        flags = ["-fno-builtin"]
        [executable.main]
        sources = ["main.c"]
        deps = ["ops"]
        --- own.c
        double cbrt(double x) { return -1; }
        --- user.c
        double cbrt(double); double user(double x) { return cbrt(x); }
        --- main.c
        #include <stdio.h>
        double user(double); int main(void) { printf("%g\n", user(27)); }
        "#,
    );
    assert_eq!(project.output_of("main", &[]), "-1\n");
}

#[requires(clang, mingw, wine)]
#[test]
fn a_prebuilt_library_is_found_at_run_time_and_tracked() {
    for (target, kind, flags) in [
        (LINUX, "shared", "'-Lvendor/lib', '-lvendor'"),
        (LINUX, "static", "'vendor/lib/libvendor.a'"),
        (MINGW, "shared", "'-Lvendor/lib', '-lvendor'"),
        (MSVC, "shared", "'vendor/lib/vendor.lib'"),
        (MSVC, "static", "'/LIBPATH:vendor/lib', 'vendor.lib'"),
    ] {
        let project =
            Project::new("--- wrap.c\nint answer(void); int wrap(void) { return answer(); }").for_target(target);
        project.write("main.c", "#include <stdio.h>\nint wrap(void); int main(void) { printf(\"%d\\n\", wrap()); }");
        project.write("third/opforge.toml", format!("[library.vendor]\nkind = '{kind}'\nsources = 'vendor.c'"));
        let library = format!("[library.wrap]\nkind = 'static'\nsources = 'wrap.c'\nlink-flags = [{flags}]");
        project.write("opforge.toml", format!("{library}\n[executable.main]\nsources = 'main.c'\ndeps = 'wrap'"));
        for answer in [1, 2] {
            project.write("third/vendor.c", format!("int answer(void) {{ return {answer}; }}"));
            project.build(&["-C", "third", "--build-dir", "../vendor"]);
            assert_eq!(project.output_of("main", &[]), format!("{answer}\n"), "{kind} for {target}");
        }
    }
}

#[test]
fn a_module_may_leave_symbols_to_its_program() {
    let project = Project::new(
        r#"
        --- opforge.toml
        [library.plugin]
        kind = "module"
        sources = ["plugin.c"]
        [executable.main]
        sources = ["main.c"]
        deps = ["plugin"]
        --- plugin.c
        int from_program(void); int entry(void) { return from_program() + 1; }
        --- main.c
        #include <dlfcn.h>
        #include <stdio.h>
        int from_program(void) { return 6; }
        int main(void) { printf("%d\n", ((int (*)(void))dlsym(dlopen("plugin.so", RTLD_NOW), "entry"))()); }
        "#,
    );
    let run = project.build(&[]);
    assert_eq!(project.execute(&run.artifact("main"), &[]), "7\n");
    assert!(!loads(&run.artifact("main")).iter().any(|name| name.contains("plugin")));
}

#[requires(clang)]
#[test]
fn a_bigobj_with_70000_functions_exports_the_few_that_are_used() {
    let project = Project::new(
        "--- opforge.toml\n[library.big]\nsources = 'big.c'\nexports = []\nflags = '/Gy'\n[executable.main]\nsources = 'main.c'\ndeps = 'big'",
    );
    let project = project.for_target(MSVC);
    project.write(
        "big.c",
        (0..70_000).map(|index| format!("int f{index}(void) {{ return {index}; }}\n")).collect::<String>(),
    );
    project.write("main.c", "#include <stdio.h>\nint f69999(void); int main(void) { printf(\"%d\\n\", f69999()); }");
    let debug = ["--profile", "debug"];
    let run = project.build(&debug);
    let compile = run.events("action").into_iter().find(|action| action["subject"] == "big.c").unwrap();
    assert!(
        std::fs::read(compile["output"].as_str().unwrap()).unwrap().starts_with(b"\0\0\xFF\xFF"),
        "the object is a bigobj"
    );
    assert_eq!(exports(&run.artifact("big")), ["f69999"]);
    assert_eq!(project.execute(&run.artifact("main"), &[]), "69999\n");

    project.edit("opforge.toml", "exports = []", "");
    let run = project.opforge(&[&["build"], &debug[..]].concat()).expect(1);
    assert_eq!((run.findings(), run.subjects("link").len()), (vec!["error export-limit".to_owned()], 0));
}

#[test]
fn an_object_with_no_symbol_table_is_refused_with_a_way_out() {
    let project = Project::new(
        "--- opforge.toml\n[executable.main]\nsources = 'main.c'\nflags = '@flags'\n--- flags\n-flto\n--- main.c\nint main(void) { return 0; }",
    );
    project.human(&["build"]).expect(1).says(&["cannot read the object of main.c", "-ffat-lto-objects"]);
    project.edit("flags", "-flto", "-flto -ffat-lto-objects");
    assert_eq!(project.output_of("main", &[]), "");
}
