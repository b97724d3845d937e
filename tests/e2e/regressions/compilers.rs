//! Flags and versions on which two compilers must agree.

use crate::support::*;

#[requires(icpx)]
#[test]
fn one_librarys_own_sycl_targets_reach_its_compile_and_its_device_link() {
    let project = Project::new(
        r#"
        --- opforge.toml
        [sycl]
        targets = ["spir64"]
        [library.plain]
        sources = ["plain.sycl"]
        [library.own]
        sources = ["own.sycl"]
        sycl.targets = ["spir64_x86_64"]
        [library.flagged]
        sources = ["flagged.sycl"]
        flags = ["-fsycl-targets=spir64_gen"]
        --- plain.sycl
        --- own.sycl
        --- flagged.sycl
        "#,
    );
    let run = project.build(&["-n"]);
    for (name, target) in [("plain", "spir64"), ("own", "spir64_x86_64"), ("flagged", "spir64_gen")] {
        for command in [run.command("compile", &format!("{name}.sycl")), run.command("device-link", name)] {
            let last = command.iter().rev().find_map(|word| word.strip_prefix("-fsycl-targets="));
            assert!(last.is_some_and(|list| list.split(',').any(|own| own == target)), "{command:?}");
            assert_eq!(last.unwrap().contains("x86_64"), name == "own");
        }
    }
}

#[requires(nvcc)]
#[test]
fn a_shared_flag_with_a_comma_and_a_space_passes_through_nvcc() {
    let project = Project::new(
        r#"
        --- opforge.toml
        [library.k]
        kind = "static"
        sources = ["src/k.cu"]
        flags = ["-fmacro-prefix-map=src=a, b"]
        cuda.archs = ["80-virtual"]
        --- src/k.cu
        const char* file = __FILE__;
        "#,
    );
    assert!(holds(&project.build(&[]).artifact("k"), b"a, b/k.cu"));
}

#[requires(clang, nvcc)]
#[test]
fn a_header_with_an_accent_is_tracked_through_nvcc_and_clang() {
    let project = Project::new("--- k.cu\n#include \"é/k.h\"\n--- é/k.h").with("CXX", "clang++");
    project.write("opforge.toml", "[library.k]\nkind = 'static'\nsources = 'k.cu'\ncuda.archs = '80-virtual'");
    project.build(&[]);
    project.write("é/k.h", "int added;");
    assert_eq!(project.build(&["-n"]).subjects("compile"), ["k.cu"]);
}

#[requires(nvcc)]
#[test]
fn a_host_compiler_that_nvcc_refuses_is_named_once_before_any_compile() {
    let project = Project::new("--- opforge.toml\n[library.k]\nsources = '*.c*'\n--- a.cu\n--- b.cu\n--- c.cpp");
    let future = project.script("future-g++", r#"exec g++ -U__GNUC__ -D__GNUC__=99 "$@""#);
    let project = project.with("CXX", future);
    let run = project.opforge(&["build", "-k0"]).expect(1);
    assert_eq!((run.findings(), run.actions()), (vec!["error toolchain".to_owned()], vec![]));
    assert!(run.diagnostic("toolchain")["message"].as_str().unwrap().contains("unsupported GNU version"));

    project.edit("opforge.toml", "sources", "cuda.flags = '-allow-unsupported-compiler'\nsources");
    assert_eq!(project.build(&["-n"]).subjects("compile").len(), 3, "whoever overrules the toolkit may");
}
