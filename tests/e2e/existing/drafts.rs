//! A manifest that is drafted from a build builds the same programs.

use super::*;

#[test]
fn libraries_of_one_source_each_become_a_family() {
    let project = operators();
    project.configure("out", &[]);
    Run::of(&mut project.command(&["init", "--from", "out"]))
        .expect(0)
        .says(&["not carried over", "wrote opforge.toml"]);
    let manifest = project.read("opforge.toml");
    assert!(manifest.contains("[library.op]\neach = \"op-{stem}\"\nsources = [\"ops/*.cpp\"]\n"), "{manifest}");
    assert!(manifest.lines().count() <= 24, "{manifest}");
    assert_eq!(project.output_of("demo", &[]), "331\n");
    Run::of(&mut project.command(&["init", "--from", "out"])).expect(2).says(&["exists already"]);
}

#[test]
fn a_sycl_compilers_flags_become_keys() {
    let project = operators();
    let flags = "-DKERNEL_FLAGS=-fsycl;-fsycl-targets=spir64;-fsycl-host-compiler=g++;-fno-sycl-unnamed-lambda;-O2";
    project.configure("out", &["-DKERNEL_COMPILER=icpx", flags]);
    let manifest = Run::of(&mut project.command(&["init", "-n", "--from", "out"])).expect(0).stdout;
    let lines = [
        "language = \"sycl\"",
        "sycl.targets = [\"spir64\"]",
        "sycl.host-compiler = \"cxx\"",
        "sycl.flags = [\"-fno-sycl-unnamed-lambda\"]",
    ];
    lines.iter().for_each(|line| assert!(manifest.contains(line), "no {line} in:\n{manifest}"));
    project.write("opforge.toml", manifest);
    project.opforge(&["check"]).expect(0);
}
