//! Drives, case, slashes, stamps, encodings and the limits on length.

use std::fs::File;

use crate::fixture::*;

#[test]
fn every_spelling_of_the_directory_is_one_build() {
    let project = Project::in_directory("My Project ü中 &100%", PROGRAM).on_windows();
    assert_eq!(project.run(&[]), "1");
    let root = project.root.to_str().unwrap();
    for spelling in [root.to_lowercase(), root.replace('\\', "/"), format!(r"\\?\{root}"), format!(r"{root}\Src\..\")] {
        let run = project.build(&["-C", &spelling]);
        assert_eq!(run.actions(), [""; 0], "{spelling}");
        assert_eq!(run.artifact("app").to_str().unwrap(), format!(r"{root}\build\{MSVC}\release\bin\app.exe"));
    }
}

#[test]
fn a_header_counts_when_it_is_put_back_with_its_size_and_date_or_is_shadowed() {
    let project = project(PROGRAM);
    // Only a file that has been still for a while is trusted by its stamp.
    let header = project.root.join("Include/Value.h");
    let date = std::time::UNIX_EPOCH + std::time::Duration::from_secs(1 << 30);
    let backdate = || File::options().write(true).open(&header).unwrap().set_modified(date).unwrap();
    backdate();
    assert_eq!(project.run(&[]), "1");
    project.edit("Include/Value.h", "1", "2");
    backdate();
    let reasons = project.human(&["build", "-n", "-v"]).expect(0).stdout;
    assert!(reasons.to_lowercase().contains(r"(include\value.h changed)"), "{reasons}");
    assert_eq!(project.run(&[]), "2");
    project.write("First/VALUE.H", "#define VALUE 3");
    assert_eq!(project.run(&[]), "3");
    project.is_up_to_date();
}

/// The macro reaches cl in a header of opforge's own, which cl then reports in another case.
#[test]
fn a_long_command_builds_on_another_drive() {
    let project = project(PROGRAM);
    let padding: String = (0..2000).map(|index| format!(", 'PADDING_{index}_THAT_FORCES_A_FILE'")).collect();
    project.write(
        "opforge.toml",
        format!("{}defines = ['TWICE(x)=2*x'{padding}, 'LAST=21']", project.read("opforge.toml")),
    );
    project.edit("Include/Value.h", "1", "TWICE(LAST)");
    let elsewhere = tempfile::tempdir_in(plain(&std::fs::canonicalize(env!("CARGO_TARGET_TMPDIR")).unwrap())).unwrap();
    let options = ["--build-dir", elsewhere.path().to_str().unwrap()];
    assert_ne!(options[1][..2], project.root.to_str().unwrap()[..2]);
    let run = project.build(&options);
    assert!(run.command("compile", "Src/Main.cpp").join(" ").len() < 1000);
    assert_eq!(project.run(&options), "42");
    assert_eq!(project.build(&options).actions(), [""; 0]);
}

/// Wine has no such limit, so the lengths are counted.
#[test]
fn the_deepest_directory_that_is_accepted_keeps_every_path_under_260() {
    let project = project(PROGRAM);
    project.write(
        "opforge.toml",
        format!("{}deps = 'op'\n[library.op]\nsources = 'op.cpp'", project.read("opforge.toml")),
    );
    project.write("op.cpp", "int op() { return 1; }");
    let directory = |length| "d".repeat(length);
    let refused = project.opforge(&["build", "--build-dir", &directory(250)]).expect(1);
    assert_eq!(refused.actions(), [""; 0]);
    let help = refused.diagnostic("path-too-long")["help"].as_str().unwrap().to_owned();
    let excess: usize = help.split(' ').find_map(|word| word.parse().ok()).unwrap();
    project.opforge(&["check", "--build-dir", &directory(251 - excess)]).expect(1);

    let deepest = directory(250 - excess);
    let actions = project.build(&["--build-dir", &deepest]).events("action");
    let words =
        actions.iter().flat_map(|action| action["command"].as_array().unwrap()).map(|word| word.as_str().unwrap());
    let lengths = words.filter_map(|word| Some(project.root.join(&word[word.find(&deepest)?..]).as_os_str().len()));
    assert!((250..260).contains(&lengths.max().unwrap()));
}

#[test]
fn a_manifest_that_init_wrote_builds() {
    let project = project("--- src/Main.cpp\n#include <stdio.h>\n#include <a/b.h>\nint main() { printf(B); }");
    project.write("include/a/b.h", "#define B \"b\"");
    project.human(&["init"]).expect(0);
    assert!(!project.read("opforge.toml").contains('\\'));
    assert_eq!(project.run(&[]), "b");
}
