use crate::{Project, defined};
use opforge_scan::{Macro, Options, Scan, Source, scan};
use std::fs;

fn project() -> Project {
    Project::new(&[
        ("a.cpp", "#include <h.h>\n#include <vector>\ninline int n; void g(); void NAME() { g(); ++n; }"),
        ("b.cpp", "void g() {}"),
        ("second/h.h", "#define NAME one"),
    ])
}

/// Also checks the answer against a scan with no cache.
fn cached(project: &Project, sources: &[Source]) -> (usize, String) {
    let with = scan(sources, &Options { cache_dir: Some(project.path("cache")), threads: 2 });
    assert_eq!(Scan { cached: 0, ..with.clone() }, scan(sources, &Options::default()));
    (with.cached, defined(&with.sources[0]))
}

#[test]
fn rescans_only_what_a_change_touches() {
    let project = project();
    let sources = [project.source("a.cpp"), project.source("b.cpp")];
    assert_eq!(cached(&project, &sources), (0, "one".into()));
    assert_eq!(cached(&project, &sources), (2, "one".into()));

    project.write("second/h.h", "#define NAME one");
    assert_eq!(cached(&project, &sources), (2, "one".into()), "the same bytes");
    let modified = fs::metadata(project.path("second/h.h")).unwrap().modified().unwrap();
    project.write("second/h.h", "#define NAME two");
    fs::File::options().write(true).open(project.path("second/h.h")).unwrap().set_modified(modified).unwrap();
    assert_eq!(cached(&project, &sources), (1, "two".into()), "the same size and time");
    project.write("first/h.h", "#define NAME shadow");
    assert_eq!(cached(&project, &sources), (1, "shadow".into()));
    fs::remove_file(project.path("first/h.h")).unwrap();
    assert_eq!(cached(&project, &sources), (1, "two".into()));
    fs::remove_file(project.path("second/h.h")).unwrap();
    assert_eq!(cached(&project, &sources), (1, "NAME".into()));
    let changed = Source { macros: vec![Macro::Define("NAME=given".into())], ..sources[0].clone() };
    assert_eq!(cached(&project, &[changed, sources[1].clone()]), (1, "given".into()));
}

#[test]
fn candidates_follow_the_other_sources() {
    let project = project();
    let sources = [project.source("a.cpp"), project.source("b.cpp"), project.source("b.cpp")];
    assert_eq!(cached(&project, &sources).0, 0);
    project.write("b.cpp", "void other() {}");
    assert_eq!(cached(&project, &sources).0, 1);
}

#[test]
fn keeps_sources_that_a_run_leaves_out() {
    let project = project();
    cached(&project, &[project.source("a.cpp")]);
    cached(&project, &[project.source("b.cpp")]);
    assert_eq!(cached(&project, &[project.source("a.cpp"), project.source("b.cpp")]).0, 2);
}

#[test]
fn a_source_that_appears_is_scanned() {
    let project = project();
    assert_eq!(cached(&project, &[project.source("late.cpp")]), (0, String::new()));
    project.write("late.cpp", "int late;");
    assert_eq!(cached(&project, &[project.source("late.cpp")]), (0, "late".into()));
}

#[test]
fn damage_is_a_miss() {
    let project = project();
    let sources = [project.source("a.cpp")];
    cached(&project, &sources);
    let whole = fs::read(project.path("cache/scan.bin")).unwrap();
    for at in (0..whole.len()).step_by(23) {
        let mut flipped = whole.clone();
        flipped[at] ^= 1;
        for damaged in [&whole[..at], &flipped] {
            project.write("cache/scan.bin", damaged);
            assert_eq!(cached(&project, &sources), (0, "one".into()));
        }
    }
    fs::remove_dir_all(project.path("cache")).unwrap();
    project.write("cache", "a file where the directory should be");
    assert_eq!(cached(&project, &sources), (0, "one".into()));
}

#[cfg(target_os = "linux")]
#[test]
fn a_path_that_is_not_unicode_and_a_device_with_no_end_are_kept() {
    use std::os::unix::ffi::OsStrExt;
    let project = Project::new(&[]);
    let mut source = project.source("a.cpp");
    source.path.set_file_name(std::ffi::OsStr::from_bytes(b"caf\xE9.cpp"));
    fs::write(&source.path, "#include \"/dev/zero\"\nint one;").unwrap();
    let sources = [source];
    assert_eq!([(); 2].map(|()| cached(&project, &sources)), [(0, "one".into()), (1, "one".into())]);
}
