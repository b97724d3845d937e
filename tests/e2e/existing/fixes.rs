//! The .def files and the fragment make a real link for Windows pass, and drift from them is caught.

use super::*;

const WRITE: [&str; 2] = ["--write-fixes", "windows"];
const VERIFY: [&str; 2] = ["--verify-fixes", "windows"];

#[track_caller]
fn runs_under_wine(project: &Project, directory: &str, arguments: &[&str]) {
    project.configure(directory, arguments);
    project.compile(directory);
    assert_eq!(project.execute(&project.root.join(directory).join("bin/demo.exe"), &[]), "331\n");
}

fn commands(project: &Project) -> Vec<String> {
    project
        .read("windows/opforge.cmake")
        .lines()
        .filter(|line| line.starts_with("opforge_"))
        .map(str::to_owned)
        .collect()
}

/// What check names is what the linker misses.
fn a_failed_build_is_mended_from_its_objects(platform: &[&str], exported: &str) -> Project {
    let project = operators();
    project.configure("out", platform);
    let failed = Run::of(project.tool("ninja").args(["-C", "out", "-k", "0"])).stdout;
    assert!(failed.contains("sqrt_kernel") && failed.contains("device_properties"), "{failed}");
    let run = project.check_from("out", &WRITE).expect(1);
    assert_eq!((errors(&run), counts(&run)), (OPERATORS_ERRORS.map(String::from).to_vec(), [7, 0, 7]));
    let expected = ["opforge_link(op-Pow op-Unary)", "opforge_import(op-Pool backend)", "opforge_export(op-Fft)"];
    assert_eq!(commands(&project), expected);
    assert!(project.read("windows/op-Fft.def").contains(exported));
    runs_under_wine(&project, "out", platform);
    assert_eq!(project.check_from("out", &VERIFY).expect(0).findings(), [""; 0]);
    project
}

#[requires(clang, cmake, ninja, wine)]
#[test]
fn the_fixes_from_a_failed_msvc_build_make_it_link_and_are_guarded_from_linux() {
    let project = a_failed_build_is_mended_from_its_objects(&FOR_MSVC, "  ?fft_kernel@ops@@YAHHH@Z\n");
    project.configure("linux", &[]);
    project.check_from("linux", &VERIFY).expect(0);
    project.compile("linux");
    project.check_from("linux", &VERIFY).expect(0);
    for file in &["include/operators.h", "ops/Fft.cpp"] {
        project.edit(file, "int stride", "short stride");
    }
    project.compile("linux");
    assert!(errors(&project.check_from("linux", &VERIFY).expect(1)).contains(&"drift".to_owned()));
}

#[requires(cmake, make, mingw, ninja, wine)]
#[test]
fn the_fixes_from_a_failed_mingw_build_make_it_link() {
    let with_make = [&FOR_MINGW[..], &["-G", "Unix Makefiles"]].concat();
    let project = a_failed_build_is_mended_from_its_objects(&FOR_MINGW, "  _ZN3ops10fft_kernelEii\n");
    runs_under_wine(&project, "make", &with_make);
    assert_eq!(counts(&project.check_from("make", &VERIFY).expect(0)), [7, 0, 7]);
}

#[requires(clang, cmake, ninja)]
#[test]
fn the_fixes_from_a_linux_build_make_an_msvc_build_link() {
    let project = operators();
    project.configure("out", &[]);
    project.compile("out");
    assert_eq!(project.execute(&project.root.join("out/bin/demo"), &[]), "331\n");
    assert_eq!(project.check_from("out", &VERIFY).diagnostic("drift")["message"], "opforge.cmake is missing");
    project.check_from("out", &[&WRITE[..], &["-n"]].concat());
    assert!(!project.root.join("windows").exists());
    project.check_from("out", &WRITE).expect(1);
    runs_under_wine(&project, "msvc", &FOR_MSVC);

    project.configure("out", &[]);
    project.compile("out");
    assert_eq!(project.check_from("out", &VERIFY).expect(0).findings(), [""; 0]);
    project.edit("ops/Pool.cpp", "elements / work_group()", "sqrt_kernel(elements)");
    let run = project.check_from("out", &VERIFY).expect(1);
    let notes = run.diagnostic("drift")["notes"].clone();
    assert_eq!(
        notes,
        serde_json::json!(["add: opforge_link(op-Pool op-Unary)", "remove: opforge_import(op-Pool backend ALL)"])
    );

    project.write("windows/mine.def", "EXPORTS\n");
    project.check_from("out", &WRITE);
    assert!(project.root.join("windows/mine.def").exists() && !project.root.join("windows/backend.def").exists());
    project.compile("out");
    project.check_from("out", &VERIFY).expect(0);
    let newer = project.read("windows/opforge.cmake").replacen("(format 1)", "(format 2)", 1);
    project.write("windows/opforge.cmake", &newer);
    assert!(project.check_from("out", &WRITE).expect(2).stdout.contains("was written by a newer opforge"));
    assert_eq!(project.read("windows/opforge.cmake"), newer);
    project.write("windows/op-Fft.def", "EXPORTS\n");
    assert!(project.check_from("out", &WRITE).expect(2).stdout.contains("was not written by opforge"));
    assert_eq!(project.read("windows/op-Fft.def"), "EXPORTS\n");
}
