//! The flags of MSVC-style compilers, with the real clang-cl and the stand-in for cl.

use crate::support::*;

#[requires(clang, wine)]
#[test]
fn the_clock_and_c23_reach_a_program_whose_objects_hold_no_date() {
    let project = || Project::copy_of("tests/windows/real-tools");
    for project in [project().for_target(MSVC), project().with_stand_ins("en")] {
        let run = project.build(&[]);
        let printed = ["clock", "c23"].map(|name| project.execute(&run.artifact(name), &[]));
        assert_eq!(printed, ["12 9 25\n", "newer than C17\n"]);
        let object = run.command("compile", "c23.c").iter().find_map(|word| word.strip_prefix("/Fo").map(String::from));
        assert_eq!(std::fs::read(project.root.join(object.unwrap())).unwrap()[4..8], [0; 4]);

        project.write("c23.c", project.read("c23.c") + "// Edited.\n");
        assert_eq!(project.build(&[]).actions(), ["compile c23.c"]);
    }
}

#[requires(clang, wine)]
#[test]
fn clang_cl_compiles_the_standard_that_is_named() {
    let project = Project::new("--- main.cpp\n#include <stdio.h>\nint main() { printf(\"%ld\", __cplusplus); }");
    let project = project.for_target(MSVC);
    for (flags, expected) in [("[]", "202302"), ("['/std:c++20']", "202002")] {
        project
            .write("opforge.toml", format!("[executable.app]\nsources = 'main.cpp'\nstd = 'c++23'\nflags = {flags}"));
        assert_eq!(project.output_of("app", &[]), expected);
    }
}

/// The lab has no AddressSanitizer for Windows, so a library that only counts its start takes the place of each part.
#[requires(clang, wine)]
#[test]
fn a_sanitizers_runtime_reaches_the_link_of_clang_cl() {
    let project = Project::new(
        r#"
        --- opforge.toml
        [executable.app]
        sources = "main.c"
        flags = "-fsanitize=address"
        --- main.c
        int main(void) { return 0; }
        --- runtime.c
        #include <stdio.h>
        void __asan_init(void) { printf("started"); }
        void __asan_version_mismatch_check_v8(void) {}
        void __asan_seh_interceptor(void) {}
        --- make.sh
        directory=resources/lib/x86_64-pc-windows-msvc
        mkdir -p $directory
        ln -s "$(clang -print-resource-dir)/include" resources/include
        clang-cl /nologo /c /MD runtime.c
        llvm-lib runtime.obj /out:$directory/clang_rt.asan_dynamic.lib
        printf '!<arch>\n' > $directory/clang_rt.asan_dynamic_runtime_thunk.lib
        "#,
    );
    Run::of(project.tool("sh").args(["-e", "make.sh"])).expect(0);
    let compiler = format!("clang-cl -resource-dir={}", project.root.join("resources").display());
    assert_eq!(project.for_target(MSVC).with("CXX", compiler).output_of("app", &[]), "started");
}

#[requires(clang, nvcc, python)]
#[test]
fn cl_gets_the_conforming_preprocessor_under_nvcc_unless_a_flag_says_otherwise() {
    let project = Project::new("--- k.cu").with_stand_ins("en");
    for (flags, expected) in [("[]", "/Zc:preprocessor"), ("['/Zc:preprocessor-']", "/Zc:preprocessor-")] {
        project.write("opforge.toml", format!("[library.k]\nsources = 'k.cu'\nflags = {flags}"));
        let command = project.build(&["-n"]).command("compile", "k.cu");
        assert_eq!(command.iter().rfind(|word| word.starts_with("/Zc:preprocessor")).unwrap(), expected);
    }
}
