//! What an installed tree passes on to a real CMake and a real pkg-config, after it has been moved.

use super::shell;
use crate::support::*;

/// Installs each of `profiles` in turn, moves the tree to `../moved`, and deletes all else that could serve.
fn install(project: &Project, profiles: &[&str]) {
    for profile in profiles {
        project.opforge(&["install", "--profile", profile, "--prefix", "../prefix"]).expect(0);
    }
    shell(project, "mv ../prefix ../moved && rm -rf build include");
}

/// Writes a CMake project in one language, whose program `use` links `targets`.
fn write_user(project: &Project, language: &str, source: &str, targets: &str) {
    let start = format!("cmake_minimum_required(VERSION 3.20)\nproject(use {language})\nfind_package(kit REQUIRED)");
    let program = format!("add_executable(use {source})\ntarget_link_libraries(use {targets})");
    project.write("use/CMakeLists.txt", format!("{start}\n{program}"));
}

fn by_cmake(project: &Project) -> String {
    shell(project, "cmake -GNinja -Suse -Bout -DCMAKE_PREFIX_PATH=$PWD/../moved >&2 && ninja -C out >&2 && out/use")
}

/// `command` lacks the flags, which are quoted for a shell.
fn by_pkg_config(project: &Project, tree: &str, command: &str, packages: &str) -> String {
    let flags = format!("$(PKG_CONFIG_PATH={tree}/lib/pkgconfig pkg-config --cflags --libs {packages})");
    shell(project, &format!("eval \"{command} {flags} -o by-hand\" && LD_LIBRARY_PATH={tree}/lib ./by-hand"))
}

#[requires(cmake, make, ninja)]
#[test]
fn a_user_gets_all_that_the_headers_include_the_standard_and_each_name() {
    let project = Project::new(
        r#"
        --- opforge.toml
        project.name = "kit"
        defaults.include = ["vendor"]
        library.base = { kind = "headers", public.std = "c++17" }
        [library.ops]
        sources = ["ops/*.cpp"]
        each = "op-{stem}"
        exports = "all"
        public = { include = ["include"], std = "c++20", deps = ["base"] }
        --- include/kit/kit.hpp
        #include "kit.tpp"
        #include <tiny.h>
        #define TABLE "../ops.def"
        #include TABLE
        --- include/kit/kit.tpp
        template <class T> concept Sized = sizeof(T) > 0;
        #include "../../src/detail.x"
        --- include/ops.def
        int add(), multiply();
        --- include/notes.txt
        not included
        --- src/detail.x
        enum { DETAIL = 3 };
        --- vendor/tiny.h
        enum { TINY = 4 };
        --- vendor/private.h
        --- ops/加法.cpp
        int add() { return 1; }
        --- ops/乘法.cpp
        int multiply() { return 2; }
        --- use/main.cpp
        #include <stdio.h>
        #include <kit/kit.hpp>
        int main() { printf("%d %d %d %d\n", add(), multiply(), DETAIL, TINY); }
        "#,
    );
    install(&project, &["release"]);
    assert_eq!(listing(&project.root.join("../moved/include")), ["kit", "ops.def", "tiny.h"]);
    write_user(&project, "CXX", "main.cpp", "kit::op-u52A0u6CD5 kit::op-u4E58u6CD5");
    assert_eq!(by_cmake(&project), "1 2 3 4\n");
    assert_eq!(by_pkg_config(&project, "../moved", "g++ use/main.cpp", "op-加法 op-乘法"), "1 2 3 4\n");
}

#[test]
fn what_cannot_be_told_apart_or_put_in_the_tree_is_refused() {
    let project = Project::new("--- opforge.toml\nlibrary.'a b'.kind = 'headers'\nlibrary.a_b.kind = 'headers'");
    project.human(&["install", "--prefix", "out"]).expect(1).says(&["`a b` and `a_b` would both be `a_b`"]);
    project.add("--- opforge.toml\nlibrary.a = { kind = 'headers', public.include = 'x/y' }\n--- far.h");
    project.write("x/y/a.h", "#include \"../../far.h\"");
    project.human(&["install", "--prefix", "out"]).expect(1).says(&["would be installed outside the prefix"]);
    assert!(!project.root.join("out").exists());
}

#[requires(cmake, ninja, nvcc)]
#[test]
fn a_c_program_links_a_static_cuda_library() {
    let project = Project::new(
        r#"
        --- opforge.toml
        project.name = "kit"
        library.k = { kind = "static", sources = ["k.cu"], cuda.archs = ["80"] }
        --- k.cu
        __global__ void fill(int* all) { *all = 1; }
        extern "C" int launch(int really) { if (really) fill<<<1, 1>>>(new int); return 7; }
        --- use/main.c
        #include <stdio.h>
        int launch(int);
        int main(void) { printf("%d\n", launch(0)); }
        "#,
    );
    install(&project, &["release"]);
    write_user(&project, "C", "main.c", "kit::k");
    assert_eq!(by_cmake(&project), "7\n");
    assert_eq!(by_pkg_config(&project, "../moved", "gcc use/main.c", "k"), "7\n");
}

#[requires(cmake, make, ninja)]
#[test]
fn debug_and_release_share_a_prefix_in_either_order() {
    for profiles in [["release", "debug", "release"], ["debug", "release", "debug"], ["debug", "debug", "release"]] {
        let project = Project::new(
            r#"
            --- opforge.toml
            project.name = "kit"
            [library.k]
            sources = ["k.c"]
            soversion = 1
            public.defines = ['PROFILE="{{profile}}, 2 > 1"']
            --- k.c
            const char *built(void) { return PROFILE; }
            --- use/main.c
            #include <stdio.h>
            const char *built(void);
            int main(void) { printf("%.7s|%s\n", built(), PROFILE); }
            "#,
        );
        install(&project, &profiles);
        let (release, debug) = ("release|release, 2 > 1\n", "debug, |debug, 2 > 1\n");
        write_user(&project, "C", "main.c", "kit::k");
        shell(&project, "cmake '-GNinja Multi-Config' -Suse -Bout -DCMAKE_PREFIX_PATH=$PWD/../moved");
        for (config, expected) in [("Release", release), ("Debug", debug), ("RelWithDebInfo", release)] {
            let text = shell(&project, &format!("cmake --build out --config {config} >&2 && out/{config}/use"));
            assert_eq!(text, expected, "{config} after {profiles:?}");
        }
        assert_eq!(by_pkg_config(&project, "../moved", "gcc use/main.c", "k"), release);
        assert_eq!(by_pkg_config(&project, "../moved/debug", "gcc use/main.c", "k"), debug);
    }
}
