//! Sources that each define their own class or inline function of one name, and templates that are an API.

use crate::support::*;

const OPS: &str = r#"
    --- opforge.toml
    [options]
    merged = { default = false }
    [library.ops]
    sources = ["ops/*.cpp"]
    when.'!merged'.each = "{stem}"
    when.merged.kind = "object"
    [executable.main]
    sources = ["main.cpp"]
    deps = ["ops"]
    --- ops/op.h
    struct Op { virtual int run(int) = 0; };
    int a(), b(), c();
    template <class T> __attribute__((noinline)) int through() { T own; Op *volatile op = &own; return op->run(10); }
    --- main.cpp
    #include <stdio.h>
    #include "ops/op.h"
    int main() { int x = a(), y = b(), z = c(); printf("%d %d %d\n", x, y, z); }
"#;

/// Each op has the class and the function, written with its own number.
fn project(numbers: [u32; 3]) -> Project {
    let project = Project::new(OPS);
    for (name, number) in ["a", "b", "c"].into_iter().zip(numbers) {
        project.write(
            &format!("ops/{name}.cpp"),
            format!(
                "#include \"op.h\"\n\
                 struct Impl : Op {{ int step; Impl() : step({number}) {{}} int run(int x) {{ return x * step + {number}; }} }};\n\
                 inline int scale(int x) {{ return x * {number}; }}\n\
                 int {name}() {{ return through<Impl>() + scale(100); }}"
            ),
        );
    }
    project
}

#[requires(clang, mingw, wine)]
#[test]
fn each_source_keeps_its_own_in_every_layout() {
    let projects = TARGETS.map(|target| project([1, 2, 2]).for_target(target));
    for project in
        projects.into_iter().chain([project([1, 2, 2]).with("CXX", "clang++").with("LDFLAGS", "-fuse-ld=lld")])
    {
        for options in [
            ["--profile=debug", "-Dmerged=on"],
            ["--profile=release", "-Dmerged=on"],
            ["--profile=debug", "-Dmerged=off"],
        ] {
            assert_eq!(project.output_of("main", &options), "111 222 222\n", "{options:?} for {}", project.target);
        }
    }
}

#[test]
fn definitions_are_one_until_an_edit_makes_them_differ() {
    let project = project([1, 1, 1]);
    for name in ["a", "b", "c"] {
        project.edit(&format!("ops/{name}.cpp"), "return x * 1;", "static int calls; return x * ++calls;");
    }
    // Other flags give other machine code for one definition.
    project.edit("opforge.toml", "when.merged", "file.'ops/c.cpp'.flags = '-O0'\nwhen.merged");
    assert_eq!(project.output_of("main", &[]), "111 211 311\n");
    project.edit("ops/b.cpp", "x * ++calls", "x * ++calls + 5");
    assert_eq!(project.output_of("main", &[]), "111 116 211\n");
}

#[requires(clang, wine)]
#[test]
fn two_exported_classes_of_one_name_are_refused() {
    let project = project([1, 2, 1]).for_target(MSVC);
    for name in ["a", "b", "c"] {
        project.edit(&format!("ops/{name}.cpp"), "struct Impl", "struct __declspec(dllexport) Impl");
    }
    assert_eq!(project.output_of("main", &[]), "111 222 111\n");
    let run = project.opforge(&["build", "-Dmerged=on"]).expect(1);
    let message = run.diagnostic("duplicate-symbol")["message"].to_string();
    assert!(["ops/a.cpp:2", "ops/b.cpp:2", "`Impl`"].iter().all(|part| message.contains(part)), "{message}");
}

#[requires(clang, mingw)]
#[test]
fn explicit_instantiations_are_exported_and_implicit_ones_are_not() {
    for target in TARGETS {
        let project = Project::new(
            r#"
            --- opforge.toml
            [library.grid]
            sources = ["grid.cpp"]
            --- grid.cpp
            namespace ns {
            template <class T> __attribute__((noinline)) T passing(T x) { return x + 1; }
            template <class T> struct Grid { T total(T cell) const { return passing(cell); } static T cells; };
            template <class T> T Grid<T>::cells;
            template <int N> int kernel() { return N; }
            template struct Grid<int>;
            }
            template int ns::kernel<64>();
            "#,
        )
        .for_target(target);
        let names = exports(&project.build(&[]).artifact("grid")).concat();
        let are_exported = ["total", "cells", "kernel", "passing"].map(|part| names.contains(part));
        assert_eq!(are_exported, [true, true, true, false], "{names}");
    }
}
