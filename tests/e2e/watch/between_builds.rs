//! What it does between builds.

use super::*;

#[test]
fn it_never_triggers_itself_and_sleeps_while_idle() {
    let project = Project::new(OPS);
    // The compiler and the command both write into the project, in a build that succeeds and in one that fails.
    project.edit("opforge.toml", "[defaults]", "[defaults]\nflags = ['-save-temps=cwd']");
    let command = "echo ran >>runs.txt; touch ops/a.c; mkdir -p ops/litter; echo >made.h";
    let watch = Watching::ready(&project, &["--", "sh", "-c", command]);
    let rests = || {
        eventually("it slept", || {
            let before = watch.status("voluntary_ctxt_switches");
            std::thread::sleep(Duration::from_secs(1));
            // It wakes five times a second, to see whether it was interrupted.
            watch.status("voluntary_ctxt_switches") <= before + 10
        });
        assert_eq!(watch.lines.try_recv().ok(), None);
    };
    eventually("the command ran", || project.root.join("made.h").exists());
    rests();
    project.write("ops/b.c", "broken");
    watch.next().expect(1);
    rests();
    assert_eq!(project.read("runs.txt"), "ran\n");
}

#[test]
fn the_lock_is_free_between_builds_and_another_build_is_taken_in() {
    let project = Project::new(OPS);
    let watch = Watching::ready(&project, &[]);
    for (value, other) in [(2, &["build", "--deny", "warnings"][..]), (3, &["clean"]), (4, &["build"])] {
        assert!(project.opforge(other).expect(0).events("waiting").is_empty());
        project.write("ops/a.c", op(value));
        let all = ["demo.c", "host.c", "ops/a.c", "ops/b.c"];
        watch.rebuilds(if other == ["clean"] { &all } else { &["ops/a.c"] }, 20 + value);
    }
    shell(&project, "rm -r build");
    project.write("ops/a.c", op(5));
    watch.rebuilds(&["demo.c", "host.c", "ops/a.c", "ops/b.c"], 25);
    assert!(project.build(&[]).actions().is_empty());
}

#[test]
fn the_tests_run_after_each_good_build() {
    let project = Project::new(OPS);
    project.write("opforge.toml", project.read("opforge.toml") + "[test.demo]\nprints = ['21']");
    let watch = Watching::start(&project, &["--test"]);
    assert_eq!(watch.next().expect(0).events("test")[0]["success"], true);
    project.write("ops/a.c", "broken");
    assert!(watch.next().expect(1).events("test").is_empty());
    project.write("ops/a.c", op(2));
    assert_eq!(watch.next().expect(1).events("test")[0]["success"], false);
    project.edit("opforge.toml", "'21'", "'22'");
    assert_eq!(watch.next().expect(0).events("test")[0]["success"], true);
}

#[test]
fn a_program_of_the_project_runs_until_the_next_build() {
    let project = Project::new(OPS);
    let serve = r#"FILE *f = fopen("../served", "a"); fprintf(f, "%d %d\n", total(), getpid()); fclose(f); pause();"#;
    project.write(
        "demo.c",
        format!("#include <stdio.h>\n#include <unistd.h>\nint total(void);\nint main(void) {{ {serve} }}"),
    );
    project.write("../served", "");
    let mut watch = Watching::ready(&project, &["--", "demo"]);
    let served = |total: &str| {
        let find =
            || project.read("../served").lines().find_map(|line| Some(format!("/proc/{}", line.strip_prefix(total)?)));
        eventually("it ran", || find().is_some());
        std::path::PathBuf::from(find().unwrap())
    };
    let first = served("21 ");
    project.write("ops/a.c", op(2));
    let second = served("22 ");
    assert!(!first.exists() && second.exists());
    watch.signal("-TERM");
    assert_eq!(watch.child.wait().unwrap().code(), Some(130));
    assert!(!second.exists());
}

#[test]
fn with_nothing_to_watch_it_says_so_and_ends() {
    Project::new("").human(&["watch"]).expect(2).says(&["there is no manifest"]);
    Run::of(&mut Project::new(OPS).command(&["watch", "--target", "z80"])).expect(2).says(&["z80"]);
}

#[test]
fn it_rests_beside_a_failing_compiler_that_writes_code_into_the_project() {
    for mode in [&[][..], &["--poll"]] {
        let project = Project::new(OPS);
        // As `nvcc --keep` does, whose host compiler may report an error in such a file.
        let body = r#"case "$*" in *ops/a.c*) ;; *) exec cc "$@" ;; esac
            echo >kept.c; echo >"kept-$$.h"
            cc "$@" && exit
            echo 'kept.c:1: error' >&2; exit 1"#;
        let compiler = project.script("../keeping-cc", body);
        let project = project.with("CC", compiler);
        project.write("ops/a.c", format!("#include <new.h>\n{}", op("NEW")));
        let watch = Watching::start(&project, mode);
        eventually("it rested after a failure", || {
            let lines = std::iter::from_fn(|| watch.lines.recv_timeout(Duration::from_secs(3)).ok());
            let lines: Vec<String> = lines.take(100).collect();
            lines.len() < 100 && lines.last().is_some_and(|line| line.contains(r#""success":false"#))
        });

        project.write("include/new.h", "#define NEW 2");
        assert_eq!(project.execute(&watch.next().expect(0).artifact("demo"), &[]), "22");
    }
}
