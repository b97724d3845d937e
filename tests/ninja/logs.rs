//! The stored files: shared with ninja, and safe to lose.

use crate::fixture::*;
use crate::support::*;

const RULE: &str =
    "rule cc\n  command = echo $out: $in h > $out.d; cat $in h > $out $pad\n  depfile = $out.d\n  deps = gcc\n";

fn project(count: usize) -> Project {
    let project = Project::new("--- in\n1\n--- h\n2");
    let edge = |index| format!("build o{index}: cc in\n  pad = #{}\n", "x".repeat(index));
    project.write("build.ninja", RULE.to_owned() + &(0..count).map(edge).collect::<String>());
    project
}

#[requires(ninja)]
#[test]
fn each_tool_takes_over_from_the_other_with_no_work() {
    // The hash treats commands by their length, in steps of up to 96 bytes.
    let project = project(150);
    project
        .write("build.ninja", project.read("build.ninja") + "rule t\n  command = >$out\nbuild t: t\nbuild short: t\n");
    for (first, second) in [(OURS, NINJA), (NINJA, OURS), (OURS, NINJA)] {
        project.then("touch h");
        assert!(project.run(first, &[]).expect(0).stdout.contains("[150/15"));
        assert_eq!(project.run(second, &[]).expect(0).stdout, NO_WORK);
    }
}

#[requires(ninja)]
#[test]
fn a_log_cut_or_garbled_anywhere_costs_only_work() {
    let project = project(2);
    project.make(&[]);
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..90 {
        let name = [".ninja_log", ".ninja_deps", ".opforge/ninja-ledger"][round % 3];
        let mut bytes = std::fs::read(project.root.join(name)).unwrap();
        let at = random.usize(..bytes.len());
        if round % 2 == 0 {
            bytes.truncate(at)
        } else {
            bytes[at] ^= 0x80
        }
        project.write(name, bytes);
        project.then(&format!("echo {round} > in"));
        project.make(&[]);
        assert_eq!(project.read("o1"), format!("{round}\n2\n"));
        project.rests();
        assert_eq!(project.run(NINJA, &["-n"]).expect(0).stdout, NO_WORK);
    }
}

#[requires(ninja)]
#[test]
fn logs_that_are_mostly_history_are_written_anew() {
    let project = project(120);
    for _ in 0..10 {
        project.then("touch h");
        project.make(&[]);
    }
    assert!(project.read(".ninja_log").lines().count() <= 361);
    let size = |name| std::fs::metadata(project.root.join(name)).unwrap().len();
    assert!(size(".ninja_deps") < 8 << 10 && size(".opforge/ninja-ledger") < 160 << 10);
    project.rests();
    assert_eq!(project.run(NINJA, &[]).stdout, NO_WORK);
}

#[test]
fn a_large_manifest_is_kept_as_tables_that_never_outlive_its_text() {
    let project = Project::new("--- part.ninja\nvalue = 1");
    let rest = "include part.ninja\nrule r\n  command = echo $value > $out\nbuild a: r\n";
    project.write("build.ninja", format!("builddir = out\n{}{rest}", "# Padding\n".repeat(10_000)));
    let settle = |script: &str, value: &str| {
        project.then(script);
        tick();
        project.make(&[]);
        assert_eq!(project.read("a"), value);
        project.rests();
    };
    settle("", "1\n");
    assert_eq!(project.shell("ls -A; ls out/.opforge | grep -c graph"), "a\nbuild.ninja\nout\npart.ninja\n1\n");
    settle("cp -p part.ninja old; echo 'value = 2' > part.ninja; touch -r old part.ninja", "2\n");
    settle("sed -i 's/echo/exit/' out/.opforge/ninja-graph-*; rm a", "2\n");
    settle("truncate -s 500 out/.opforge/ninja-graph-*; rm a", "2\n");
}

#[requires(ninja)]
#[test]
fn a_dry_run_writes_nothing() {
    let project = project(1);
    project.run(NINJA, &[]).expect(0);
    let list = || project.shell("ls -lAR --full-time");
    let before = project.then("touch h").is_empty().then(list);
    assert!(project.make(&["-n"]).starts_with("[1/1]"));
    assert_eq!(before, Some(list()));
}
