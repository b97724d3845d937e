//! The real nvcc.exe, with a stand-in for cl and for the one header of the toolkit that needs Microsoft's C++ library.

use crate::fixture::*;
use crate::support::repository;

const KERNEL: &str = r#"
    --- opforge.toml
    [library.kernels]
    sources = ["k 中.cu"]
    include = ["in c,x"]
    defines = ['PAIR=3,4', 'TEXT="a\\b\"c, %PATH% & d\\"']
    flags = ["/permissive-", "/DSHARED=5, 6"]
    cuda.archs = ["90-real"]
    [executable.app]
    sources = ["main.cpp"]
    deps = ["kernels"]
    --- in c,x/factor.h
    #define FACTOR 2
    --- k 中.cu
    #include <factor.h>
    #include <stdio.h>
    __global__ void scale(int* value) { *value *= FACTOR; }
    void launch(int* value) { scale<<<1, 1>>>(value); }
    void report() { printf("%d %d %d %d %d %s", FACTOR, PAIR, SHARED, TEXT); }
    --- main.cpp
    void report();
    int main() { report(); }
"#;

fn with_header(project: Project) -> Project {
    let directory = plain(&repository().join("tests/stand-ins/windows/cuda"));
    project.with("NVCC_PREPEND_FLAGS", format!("-I\"{}\"", directory.display()))
}

#[test]
fn a_kernel_is_compiled_linked_and_loaded() {
    let project = with_header(Project::in_directory("José b", KERNEL).on_windows());
    assert_eq!(project.run(&[]), r#"2 3 4 5 6 a\b"c, %PATH% & d\"#);
    assert!(holds(&project.built("bin/kernels.dll"), b"_Z5scalePi"), "the kernel is in the DLL");
    project.is_up_to_date();
    project.edit("in c,x/factor.h", "2", "3");
    assert!(project.human(&["build", "-n", "-v"]).expect(0).stdout.contains(r"in c,x\factor.h changed"));
}

#[test]
fn a_long_command_passes_through_an_options_file() {
    let project = with_header(project(&KERNEL.replace("in c,x", "in é")));
    let padding: String = (0..1500).map(|index| format!("'PADDING_{index}_THAT_FORCES_A_FILE', ")).collect();
    project.edit("opforge.toml", "defines = [", &format!("kind = 'static'\ndefines = [{padding}"));
    let run = project.build(&["kernels"]);
    assert!(run.command("compile", "k 中.cu").contains(&"--options-file".to_owned()));
    assert!(holds(&run.artifact("kernels"), br#"a\b"c, %PATH% & d\"#));
    project.edit("in é/factor.h", "2", "3");
    assert_eq!(project.build(&["-n", "kernels"]).subjects("compile"), ["k 中.cu"]);
}

#[test]
fn a_toolset_that_it_refuses_is_named_before_any_compile() {
    let run = with_header(project(KERNEL)).with("CXX", cl(OLD)).opforge(&["build", "-k0"]).expect(1);
    assert_eq!((run.findings(), run.actions()), (vec!["error toolchain".to_owned()], vec![]));
    let message = run.diagnostic("toolchain")["message"].as_str().unwrap().to_owned();
    assert!(message.contains(OLD) && message.contains("version of Microsoft Visual Studio"), "{message}");
}
