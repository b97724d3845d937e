//! A header that appears where a compile had looked in vain, under every compiler and pass.

use crate::support::{MINGW, MSVC, Project};
use crate::support::{fixtures::program, requires};

/// A static library with a string that tells which `which.h` it saw, and whether it saw `maybe.h`.
fn marked(source: &str, settings: &str) -> Project {
    Project::new(&format!(
        r#"
        --- opforge.toml
        [library.a]
        kind = "static"
        sources = ["src/{source}"]
        include = ["first", "second", "third"]
        {settings}
        --- src/{source}
        #include "sub/outer.h"
        #if __has_include(<maybe.h>)
        #define MAYBE "with"
        #else
        #define MAYBE "without"
        #endif
        #if 0
        #include "unused.h"
        #endif
        const char *mark = "<" WHICH " " MAYBE ">";
        --- src/sub/outer.h
        #include "deep/which.h"
        --- first/keep
        --- second/deep/which.h
        #define WHICH "second"
        --- third/keep
        "#
    ))
}

#[track_caller]
fn shows(project: &Project, mark: &str) {
    let bytes = std::fs::read(project.build(&[]).artifact("a")).unwrap();
    assert!(bytes.windows(mark.len()).any(|window| window == mark.as_bytes()), "the library lacks {mark}");
    project.is_up_to_date();
}

fn place(project: &Project, directory: &str) {
    project.write(&format!("{directory}/deep/which.h"), format!("#define WHICH \"{directory}\"\n"));
}

fn follows_the_search(project: Project) {
    shows(&project, "<second without>");
    place(&project, "third");
    for decoy in ["first/unused.h", "first/which.h", "first/deep/other.h", "src/maybe.h"] {
        project.write(decoy, "?");
    }
    project.is_up_to_date();
    place(&project, "first");
    shows(&project, "<first without>");
    project.write("third/maybe.h", "");
    shows(&project, "<first with>");
    place(&project, "src/sub");
    shows(&project, "<src/sub with>");
    project.shell("rm third/maybe.h");
    shows(&project, "<src/sub without>");
}

#[test]
fn gcc() {
    follows_the_search(marked("a.c", ""));
}

#[requires(clang)]
#[test]
fn clang() {
    follows_the_search(marked("a.cpp", "").with("CXX", "clang++"));
}

#[requires(clang, mingw)]
#[test]
fn mingw() {
    follows_the_search(marked("a.c", "").for_target(MINGW));
}

#[requires(clang)]
#[test]
fn clang_cl() {
    follows_the_search(marked("a.cpp", "").for_target(MSVC));
}

#[requires(clang, python)]
#[test]
fn stand_in_for_cl() {
    follows_the_search(marked("a.cpp", "").with_stand_ins("en"));
}

#[requires(nvcc)]
#[test]
fn nvcc() {
    follows_the_search(marked("a.cu", ""));
}

#[requires(icpx)]
#[test]
fn icpx() {
    follows_the_search(marked("a.cpp", "language = 'sycl'"));
}

#[requires(icpx)]
#[test]
fn icpx_with_a_foreign_host() {
    follows_the_search(marked("a.cpp", "language = 'sycl'\n        [sycl]\n        host-compiler = 'cxx'"));
}

#[requires(clang, python)]
#[test]
fn msvc_style_looks_beside_every_includer() {
    for project in [marked("a.cpp", "").for_target(MSVC), marked("a.cpp", "").with_stand_ins("en")] {
        shows(&project, "<second without>");
        place(&project, "src");
        shows(&project, "<src without>");
    }
    let project = marked("a.c", "");
    project.build(&[]);
    place(&project, "src");
    project.is_up_to_date();
}

#[requires(icpx, nvcc)]
#[test]
fn a_header_of_the_device_pass_alone_is_shadowed() {
    for (source, settings, device) in
        [("a.cu", "", "__CUDA_ARCH__"), ("a.cpp", "language = 'sycl'", "__SYCL_DEVICE_ONLY__")]
    {
        let project = marked(source, settings);
        project.write(&format!("src/{source}"), format!("#ifdef {device}\n#include <deep/which.h>\n#endif\n"));
        project.build(&[]);
        project.write("first/deep/which.h", "#error shadowed\n");
        project.human(&["build"]).expect(1).says(&["shadowed"]);
    }
}

#[test]
fn every_kind_of_directory_takes_its_turn() {
    let flags = "flags = ['-idirafter', 'after', '-isystem', 'system', '@more.rsp', '-iquote', 'quote']";
    let project = marked("a.c", flags).with("CPATH", "cpath").with("C_INCLUDE_PATH", "variable");
    project.write("more.rsp", "-Ilisted");
    project.shell("rm -r second/deep");
    for directory in ["after", "variable", "system", "cpath", "listed", "first", "quote"] {
        place(&project, directory);
        shows(&project, &format!("<{directory} without>"));
    }
}

#[requires(clang, python)]
#[test]
fn the_include_variable_is_searched_in_order() {
    for project in [marked("a.cpp", "").for_target(MSVC), marked("a.cpp", "").with_stand_ins("en")] {
        let root = project.root.display().to_string();
        let project = project.with("INCLUDE", format!("{root}/one;{root}/two"));
        project.shell("rm -r second/deep");
        for directory in ["two", "one"] {
            place(&project, directory);
            shows(&project, &format!("<{directory} without>"));
        }
    }
}

#[test]
fn a_system_header_is_shadowed_from_inside_another() {
    let project = program("include = ['inc']");
    project.add("--- inc/keep\n--- value.h\n#include <stdio.h>\n#ifndef VALUE\n#define VALUE 1\n#endif");
    project.converges_on("1");
    project.write("inc/bits/stdio_lim.h", "#include_next <bits/stdio_lim.h>\n#define VALUE 2\n");
    assert!(project.reasons().contains("inc/bits/stdio_lim.h appeared"));
    project.converges_on("2");
}

#[test]
fn the_compilers_own_directories_shadow_each_other() {
    let project = Project::new("");
    project.add("--- opforge.toml\n[library.a]\nkind = 'static'\nsources = ['a.c']\nflags = ['--sysroot=root']");
    project.write("a.c", "#include <deep/which.h>\nconst char *mark = WHICH;");
    for directory in ["root/usr/include", "root/usr/local/include"] {
        place(&project, directory);
        shows(&project, directory);
    }
}

#[test]
fn names_that_come_from_macros_and_flags_are_followed() {
    let computed = "#define QUOTE(x) #x\n#define NAME(x) QUOTE(x.h)\n#include NAME(v)";
    let wrapped =
        "#define HAS(x) __has_include(x)\n#if 1 && \\\n HAS(<w.h>)\n#define VALUE 2\n#else\n#include <v.h>\n#endif";
    let named = "#if __has_include(NAME)\n#define VALUE 2\n#else\n#include <v.h>\n#endif";
    for (flags, text, new) in [
        ("", computed, "a/v.h"),
        ("", computed, "v.h"),
        ("", wrapped, "b/w.h"),
        ("'-DNAME=\"w.h\"'", named, "w.h"),
        ("'-include', 'v.h'", "", "a/v.h"),
        ("", "#include <next.h>", "b/next.h"),
    ] {
        let project = program(&format!("include = ['a', 'b', 'c']\n        flags = [{flags}]"));
        project.add("--- a/next.h\n#include_next <next.h>\n--- b/v.h\n#define VALUE 1\n--- c/next.h\n#define VALUE 1");
        project.write("value.h", text);
        project.converges_on("1");
        project.write(new, "#define VALUE 2\n");
        project.converges_on("2");
    }
}

#[test]
fn a_system_directory_that_is_a_link_may_be_turned() {
    let project = program("");
    let flags = format!("-isystem {}/the-current-sdk", project.root.display());
    let project = project.with("CFLAGS", flags);
    project.add("--- value.h\n#include <v.h>\n--- 1/v.h\n#define VALUE 1\n--- 2/v.h\n#define VALUE 2");
    for version in ["1", "2"] {
        project.shell(&format!("ln -sfn {version} the-current-sdk"));
        project.converges_on(version);
    }
}

#[test]
fn a_header_that_appears_during_the_compile_is_used() {
    let project = program("include = ['a', 'b']")
        .with_compiler(r#"gcc "$@" && { [ -e a/v.h ] || echo '#define VALUE 2' > a/v.h; }"#);
    project.add("--- value.h\n#include <v.h>\n--- a/keep\n--- b/v.h\n#define VALUE 1");
    project.converges_on("2");
}
