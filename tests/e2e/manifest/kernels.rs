//! Matrices, versions in conditions and `output`, with real compilers.

use super::NOTHING;
use crate::support::*;

const MATRIX: &str = r#"
    --- opforge.toml
    [options]
    heads = { default = [64, 128] }
    [library.kernels]
    sources = ["kernel.cpp"]
    matrix = { HEAD = "{{heads}}", CAUSAL = [0, 1] }
    each = "kernel-{HEAD}"
    output = "attention{HEAD}"
    when.'HEAD == 128 && CAUSAL'.exclude = ["kernel.cpp"]
    [executable.app]
    sources = ["main.cpp"]
    deps = ["kernels"]
    --- kernel.h
    template <int Head, int Causal> int kernel();
    --- kernel.cpp
    #include "kernel.h"
    template <> int kernel<HEAD, CAUSAL>() { return HEAD + CAUSAL; }
    --- main.cpp
    #include <stdio.h>
    #include "kernel.h"
    int main() { printf("%d %d %d\n", kernel<64, 0>(), kernel<64, 1>(), kernel<128, 0>()); }
"#;

#[test]
fn each_combination_is_a_compile_of_its_own_for_the_check_and_the_cache() {
    let project = Project::new(MATRIX);
    assert_eq!(project.opforge(&["check"]).expect(0).findings(), NOTHING);
    assert_eq!(project.output_of("app", &[]), "64 65 128\n");
    assert_eq!(listing(&project.built("lib")), ["libattention128.so", "libattention64.so"]);
    let added = project.build(&["-D", "heads=64;128;256"]).subjects("compile");
    assert_eq!(added, ["kernel.cpp [HEAD=256 CAUSAL=0]", "kernel.cpp [HEAD=256 CAUSAL=1]"]);
    let elsewhere = project.build(&["--build-dir", "other"]).origins();
    assert!(elsewhere.len() == 4 && elsewhere.iter().all(|origin| origin.starts_with("cached")), "{elsewhere:?}");

    project.write("kernel.cpp", project.read("kernel.cpp") + "int the_same_in_each() { return 0; }\n");
    assert!(project.opforge(&["check"]).expect(1).findings().iter().any(|it| it.starts_with("error duplicate")));
}

#[requires(clang)]
#[test]
fn a_condition_follows_the_compiler_and_check_says_what_it_assumed() {
    let files = r#"
        --- opforge.toml
        [executable.app]
        sources = ["main.c"]
        defines = ["NEW=0"]
        when.'c.version >= "15"'.defines = ["NEW=1"]
        --- main.c
        #include <stdio.h>
        int main(void) { printf("%d\n", NEW); }
    "#;
    let project = Project::new(files);
    Run::of(project.command(&["check", "-v"]).env("PATH", "")).expect(0).says(&["`c.version` is assumed"]);
    assert_eq!(project.output_of("app", &[]), "0\n");
    assert_eq!(project.with("CC", "clang").output_of("app", &[]), "1\n");
}

#[requires(nvcc)]
#[test]
fn a_level_in_flags_beats_the_profile_for_cudas_host_code() {
    let project = Project::new(
        r#"
        --- opforge.toml
        executable.app = { sources = "main.cu", flags = "-O0", when.'cuda.version >= "12"'.defines = "RECENT" }
        --- main.cu
        #if defined(__OPTIMIZE__) || !defined(RECENT)
        #error
        #endif
        int main() { puts("plain"); }
        "#,
    );
    project.write("main.cu", format!("#include <stdio.h>\n{}", project.read("main.cu")));
    assert_eq!(project.output_of("app", &[]), "plain\n");
}
