//! Builds that are killed, interrupted, doubled or out of disk.

use crate::support::fixtures::{library, program, until};
use crate::support::{Project, Run};

/// Once armed, the compile leaves half an object, starts a child, and hangs deaf to all but `kill -9`.
fn hanging() -> Project {
    let project = program("").with_compiler(
        r#"gcc "$@" || exit; rm armed 2>&- || exit 0
        truncate -s 100 build/*/release/obj/*.o
        trap '' INT TERM HUP; sleep 600 & echo $$ $! > ids; touch hanging; wait"#,
    );
    project.converges_on("1");
    project.shell("sed -i s/1/2/ value.h; touch armed");
    project
}

#[test]
fn a_signal_ends_the_build_and_all_its_tools() {
    for (signal, code) in [("KILL", None), ("INT", Some(130)), ("TERM", Some(130)), ("HUP", None)] {
        let project = hanging();
        let mut build = project.start("log", &[]);
        project.await_file("hanging");
        build.signal(signal);
        assert_eq!(build.code(), code, "{signal}");
        project.await_end_of("ids");
        // With the old source back, only the record's withdrawal or the object's hash shows the damage.
        project.edit("value.h", "2", "1");
        assert!(project.reasons().contains("cut short"));
        project.converges_on("1");
    }
}

#[test]
fn a_killed_driver_is_run_again_once_its_children_are_gone() {
    let project = hanging();
    let mut build = project.start("log", &[]);
    project.await_file("hanging");
    project.shell("read driver child < ids; kill -9 $driver");
    assert_eq!(build.code(), Some(0));
    project.await_end_of("ids");
    project.is_up_to_date();
    project.converges_on("2");
}

#[test]
fn what_a_tool_leaves_running_ends_with_the_build() {
    let project = program("").with_compiler(r#"sleep 600 & echo $! > ids; exec gcc "$@""#);
    assert_eq!(project.start("log", &[]).code(), Some(0));
    project.await_end_of("ids");
}

#[test]
fn a_killed_probe_is_not_remembered() {
    let project = program("");
    let wrapper = project.script("wrapper", r#"if rm armed 2>&-; then kill -9 $$; fi; exec gcc "$@""#);
    let project = project.with("CC", wrapper);
    project.write("armed", "");
    project.human(&["build"]).expect(1).says(&["was stopped"]);
    project.converges_on("1");
}

#[test]
fn a_second_build_says_that_it_waits_and_then_has_nothing_to_do() {
    let project = program("").with_compiler(r#"echo >> compiles; await go; exec gcc "$@""#);
    let mut first = project.start("first", &[]);
    project.await_file("compiles");
    let [mut second, mut third] = ["second", "third"].map(|log| {
        let build = project.start(log, &[]);
        until("the message", || project.read(log).contains("waiting for another build"));
        build
    });
    third.signal("INT");
    assert_eq!(third.code(), Some(130));
    project.write("go", "");
    assert_eq!([first.code(), second.code()], [Some(0); 2]);
    assert!(project.read("second").contains("nothing to do"));
    assert_eq!(project.read("compiles"), "\n");
}

#[test]
fn damage_to_any_of_opforges_own_files_is_mended() {
    let project = program("");
    project.converges_on("1");
    let files = project.shell("find build/*/release/.opforge -type f -size +0");
    assert!(files.contains("/state\n"));
    let mut value = 1;
    for (path, garble) in files.lines().flat_map(|path| [(path, false), (path, true)]) {
        for eighths in if path.ends_with("/state") { 0..8 } else { 4..5 } {
            let mut bytes = std::fs::read(project.root.join(path)).unwrap();
            let at = bytes.len() * eighths / 8;
            if garble {
                bytes[at] ^= 1
            } else {
                bytes.truncate(at)
            }
            project.write(path, bytes);
            value += 1;
            project.write("value.h", format!("#define VALUE {value}\n"));
            project.converges_on(&value.to_string());
        }
    }
}

/// A limit on the size of files stands in for a full disk, which would take a mount. Writes are cut short alike.
#[test]
fn writes_that_fail_at_any_size_fail_the_build_and_harm_no_later_one() {
    let project = library(3);
    let clean = std::fs::read(project.build(&[]).artifact("a")).unwrap();
    let mut failures = 0;
    for blocks in 0.. {
        project.shell("rm -r build");
        let script = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" build >&- 2>&-");
        let limited = Run::of(project.tool("sh").args(["-c", &script, crate::support::OPFORGE]));
        let next = project.build(&[]);
        assert!(std::fs::read(next.artifact("a")).unwrap() == clean, "after {blocks} blocks");
        project.is_up_to_date();
        if limited.code == Some(0) {
            assert_eq!(next.actions(), [""; 0]);
            break;
        }
        limited.expect(1);
        failures += 1;
    }
    assert!(failures > 3);
}

/// A child that had inherited its own listener would wait on it for ever if the build were killed before its `execve`,
/// and would hold the lock.
#[test]
fn no_child_can_inherit_the_listener_that_it_waits_for() {
    let project = program("").with_compiler(r#"ls -l /proc/$PPID/fd >> ../descriptors; exec gcc "$@""#);
    project.build(&["-j1"]);
    let descriptors = project.read("../descriptors");
    assert!(descriptors.contains("lock") && !descriptors.contains("seccomp"), "{descriptors}");
}
