//! Admission by memory, with compiles that hold a known amount.

use crate::support::Project;
use crate::support::fixtures::library;

/// Each compile notes how many run beside it.
const COUNTED: &str = r#"mkdir -p running; touch running/$source; ls running | wc -l >> counts"#;
/// A process that holds 40 MiB from the moment that it writes its first byte, until the file `$1` appears.
const HOLD: &str =
    r#"hold() { dd if=/dev/zero bs=40M count=1 2>&- | { head -c1 >/dev/null; touch "$2"; await "$1"; }; }"#;

fn most_at_once(project: &Project) -> usize {
    project.shell("sort -n counts | tail -1; rm counts").trim().parse().unwrap()
}

#[test]
fn recorded_peaks_include_children_and_outlast_a_change_of_flags() {
    // The pause is for the sampling, which looks at least four times a second.
    let project = library(3).with_compiler(&format!(
        r#"{HOLD}; {COUNTED}; for i in 1 2 3; do hold $$.done $$.$i & done
        for i in 1 2 3; do await $$.$i; done; sleep 1; touch $$.done; wait; rm running/$source; exec gcc "$@""#
    ));
    project.build(&["-j3", "--memory", "4G"]);
    most_at_once(&project);
    // Three of the largest process would fit, as would two of the guess, if that were below the record.
    let run = project.with("CFLAGS", "-DOTHER");
    let stderr = run.human(&["build", "-j3", "--memory", "200M"]).expect(0).stderr;
    assert_eq!(most_at_once(&run), 1);
    assert!(!stderr.contains("short of memory"), "{stderr}");
}

#[test]
fn a_guess_is_cautious_and_a_record_replaces_it() {
    let project = library(3).with_compiler(&format!(
        r#"{COUNTED}; [ ! -e together ] || for i in 0 1 2; do await running/s$i.c; done
        gcc "$@"; [ -e together ] || rm running/$source"#
    ));
    project.write("opforge.toml", project.read("opforge.toml") + "\nlanguage = 'c++'");
    let wrapper = project.root.join("wrapper").display().to_string();
    let project = project.with("CXX", wrapper);
    project.build(&["-j3", "--memory", "1G"]);
    assert_eq!(most_at_once(&project), 1);
    project.write("together", "");
    let project = project.with("CXXFLAGS", "-DOTHER");
    assert_eq!(project.start("log", &["-j3", "--memory", "1G"]).code(), Some(0));
    assert_eq!(most_at_once(&project), 3);
}

#[test]
fn compiles_that_outgrow_the_budget_together_are_parted() {
    // Once both have started they grow, and go on only when one of them has been ended.
    let project = library(2).with_compiler(&format!(
        r#"{HOLD}; [ -e grow ] && mkdir $source.once 2>&- || exec gcc "$@"
        for i in 0 1; do await s$i.c.once; done
        for i in 1 2 3; do hold go $$.$i & done; wait; exec gcc "$@""#
    ));
    project.build(&[]);
    project.write("grow", "");
    let project = project.with("CFLAGS", "-DOTHER");
    let mut build = project.start("log", &["-j2", "--memory", "200M"]);
    crate::support::fixtures::until("an eviction", || project.read("log").contains("short of memory"));
    project.write("go", "");
    assert_eq!(build.code(), Some(0));
    assert_eq!(project.read("log").matches("short of memory").count(), 1);
    project.is_up_to_date();
}

#[test]
fn a_compile_that_is_killed_runs_again_alone() {
    // The kernel's choice is the compiler proper, whose driver then exits 1.
    let under_driver = r#"exec gcc -wrapper sh,-c,'kill -9 $$' "$@""#;
    for death in ["kill -9 $$", under_driver] {
        let project = library(5).with_compiler(&format!(
            r#"if [ $source = s0.c ] && mkdir killed 2>&-; then await counts; {death}; fi
            {COUNTED}; await killed; sleep 0.1; [ $source != s0.c ] || ls running > beside
            gcc "$@"; rm running/$source"#
        ));
        project.human(&["build", "-j3"]).expect(0).says(&["short of memory: will compile s0.c again"]);
        assert_eq!(project.read("beside"), "s0.c\n");
    }
}

#[test]
fn one_that_is_killed_even_alone_fails_and_says_why() {
    let project = library(1).with_compiler("echo >> runs; kill -9 $$");
    project.human(&["build"]).expect(1).says(&["want of memory, even with nothing else running"]);
    assert_eq!(project.read("runs"), "\n\n");
}

#[test]
fn the_compile_that_took_longest_starts_first() {
    let project = library(4).with_compiler(r#"echo $source >> order; [ $source != s2.c ] || sleep 3; exec gcc "$@""#);
    project.build(&["-j1"]);
    project.shell("rm order; sed -i s/int/long/ s*.c");
    project.build(&["-j1"]);
    assert!(project.read("order").starts_with("s2.c\n"), "{}", project.read("order"));
}
