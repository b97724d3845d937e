//! Several builds in one directory, interruptions, job slots and memory.

use crate::fixture::*;
use crate::support::fixtures::until;
use crate::support::*;

const AWAIT_GO: &str = "touch started; until [ -e go ]; do sleep 0.01; done";

fn project(statements: &str) -> Project {
    let project = Project::new("--- h");
    let rules = "rule run\n  command = $line\nrule cc\n  command = $line; echo $out: $header > $out.d; touch $out
  depfile = $out.d\n  deps = gcc\n";
    project.write("build.ninja", format!("{rules}{statements}\n"));
    project
}

#[test]
fn a_second_build_waits_and_finds_the_work_done() {
    let project = project(&format!("build a: cc\n  header = h\n  line = echo >> runs; {AWAIT_GO}"));
    let mut first = project.launch("first", &[]);
    project.await_file("started");
    let mut second = project.launch("second", &[]);
    until("the second build", || project.read("second").contains("waiting for another build"));
    assert!(project.make(&["-t", "targets"]).contains("a: cc"), "a tool that only reads does not wait");
    project.write("go", "");
    assert!(first.0.wait().unwrap().success() && second.0.wait().unwrap().success());
    assert!(project.read("second").ends_with(NO_WORK));
    assert_eq!(project.read("runs"), "\n");
}

#[requires(ninja)]
#[test]
fn a_build_inside_a_build_does_not_wait_and_both_keep_their_records() {
    for inner in [OURS.to_owned(), format!("env -i PATH=$$PATH {OURS}"), format!("setsid -fw {OURS}"), NINJA.to_owned()]
    {
        let project = project(&format!(
            "build before: cc\n  header = h1\n  line = true
build inner: cc\n  header = h2\n  line = true
build outer: cc before\n  header = h3\n  line = {inner} inner && {inner} -t recompact && {inner} -t restat before
build after: cc outer\n  header = h4 h2\n  line = true"
        ));
        project.shell("touch h1 h2 h3 h4");
        assert!(!project.make(&["after"]).contains("waiting"));
        project.rests();
        let ninja = project.run(NINJA, &[]).expect(0);
        assert_eq!((&*ninja.stdout, &*ninja.stderr), (NO_WORK, ""));
        project.then("touch h2");
        assert_eq!(project.make(&["-n"]).lines().count(), 2);
    }
}

#[test]
fn an_interrupted_build_ends_its_commands_and_removes_what_they_wrote() {
    for signal in ["INT", "TERM", "HUP"] {
        let project = project(&format!("build a: run\n  line = echo $$$$ > a; cp a id; {AWAIT_GO}"));
        let mut build = project.launch("log", &[]);
        project.await_file("started");
        project.shell(&format!("kill -s {signal} {}", build.0.id()));
        assert_eq!(build.0.wait().unwrap().code(), Some(130));
        assert_eq!(project.read("log"), "ninja: build stopped: interrupted by user.\n");
        assert!(!project.root.join("a").exists());
        project.await_end_of("id");
    }
}

#[test]
fn a_killed_build_leaves_no_command_and_no_lock() {
    let project = project(&format!("build a: run\n  line = echo $$$$ > id; {AWAIT_GO}; touch a"));
    let build = project.launch("log", &[]);
    project.await_file("started");
    drop(build);
    project.await_end_of("id");
    project.write("go", "");
    project.make(&[]);
}

#[test]
fn a_server_that_a_command_starts_outlives_the_build() {
    let project = project(&format!("build a: run\n  line = ({AWAIT_GO}; touch alive) > /dev/null 2>&1 & touch a"));
    project.make(&[]);
    project.rests();
    project.write("go", "");
    project.await_file("alive");
}

/// Four commands that each wait until `together` have started, and note how many run.
fn crowd(bindings: &str, together: usize) -> Project {
    let line = format!(
        "touch $out.on $out.seen; until [ $$(ls *.seen | wc -l) -ge {together} ]; do sleep 0.01; done; sleep 0.05; \
         ls *.on | wc -l >> counts; rm $out.on"
    );
    let edges: String = (0..4).map(|index| format!("build o{index}: crowd\n")).collect();
    project(&format!("pool two\n  depth = 2\nrule crowd\n  command = {line}\n{bindings}{edges}"))
}

#[track_caller]
fn most_at_once(project: &Project) -> usize {
    project.read("counts").lines().map(|count| count.parse().unwrap()).max().unwrap()
}

#[test]
fn jobs_pools_and_the_load_limit_what_runs_at_once() {
    let cases = [
        ("", "-j4", 4),
        ("", "-j1", 1),
        ("  pool = two\n", "-j4", 2),
        ("  pool = console\n", "-j4", 1),
        ("", "-l0.01", 1),
    ];
    for (bindings, option, most) in cases {
        let project = crowd(bindings, most);
        project.make(&[option]);
        assert_eq!(most_at_once(&project), most, "{bindings} {option}");
    }
}

#[test]
fn it_draws_on_a_jobserver_unless_it_is_given_a_count() {
    for (option, tokens, most) in [("", "+++", 4), ("", "", 1), ("-j2", "+++", 2)] {
        let project = crowd("", most);
        let left = project.shell(&format!(
            "mkfifo pool; exec 3<> pool; printf '{tokens}' >&3
             MAKEFLAGS=\"-j --jobserver-auth=fifo:$PWD/pool\" {OURS} {option} > log; echo >&3; head -1 <&3"
        ));
        assert_eq!((most_at_once(&project), left.trim()), (most, tokens));
        assert_eq!(project.read("log").contains("Jobserver mode detected"), option.is_empty());
    }
}

#[requires(python)]
#[test]
fn commands_that_would_not_fit_together_run_apart() {
    let project = project(
        "rule heavy\n  command = mkdir alone || touch met; python3 -c 'import time; x = b\"x\" * (200 << 20); time.sleep(0.3)'; rm -rf alone\nbuild a: heavy\nbuild b: heavy",
    );
    project.make(&["-j1"]);
    project.make(&["-j2", "--memory", "300M"]);
    assert!(!project.root.join("met").exists());
}

#[test]
fn the_longest_chain_by_recorded_time_starts_first() {
    let project =
        project("build a: run\n  line = true a\nbuild b: run\n  line = true b\nbuild c: run\n  line = true c");
    project.write(".ninja_log", "# ninja log v7\n0\t10\t1\ta\t0\n0\t9000\t1\tb\t0\n0\t500\t1\tc\t0\n");
    assert_eq!(project.make(&["-j1"]), "[1/3] true b\n[2/3] true c\n[3/3] true a\n");
}

#[test]
fn only_a_compile_is_repeated_after_the_kernel_has_killed_it() {
    let line = "echo >> runs; test -e once || { touch once; kill -9 $$$$; }";
    for (rule, code, runs) in [("cc", 0, "\n\n"), ("run", 137, "\n")] {
        let project = project(&format!("build a: {rule}\n  line = {line}"));
        project.run(OURS, &[]).expect(code);
        assert_eq!(project.read("runs"), runs);
    }
}
