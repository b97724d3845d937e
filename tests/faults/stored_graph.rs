//! A build from the stored graph must notice all that one from the manifest would, and configure no more than it must.

use crate::support::{Project, Run, TARGETS};
use crate::support::{fixtures::until, requires};

fn project() -> Project {
    let project = Project::new(
        r#"
        --- opforge.toml
        include = "more.toml"
        options.step = { default = "1", env = "STEP" }
        [executable.app]
        sources = ["main.c", "parts/**/*.c"]
        include = ["early", "late"]
        defines = "STEP={{step}}"
        --- more.toml
        --- main.c
        #include <value.h>
        int printf(const char *, ...), total;
        int main(void) { printf("%d", total + VALUE * STEP); }
        --- late/value.h
        #ifndef VALUE
        #define VALUE 1
        #endif
        --- parts/deep/none.c
        extern int total;
        --- parts/tagged/CACHEDIR.TAG
        --- parts/tagged/add.c
        extern int total;
        __attribute__((constructor)) static void add(void) { total += 100; }
        --- tools/README
        "#,
    );
    let path = format!("{}:{}", project.root.join("tools").display(), std::env::var("PATH").unwrap());
    project.with("PATH", path)
}

#[easy_ext::ext(StoredGraphProject)]
impl Project {
    /// A build that must succeed, and why it configured, if it did.
    #[track_caller]
    fn logged_build(&self) -> (Run, Option<String>) {
        let mut command = self.command(&["build", "--message-format", "json", "--target", self.target]);
        let run = Run::of(command.env("OPFORGE_LOG", "debug")).expect(0);
        let reason = run.stderr.lines().find_map(|line| Some(line.split_once("configuring: ")?.1.to_owned()));
        (run, reason)
    }

    /// The events of a no-op that neither configured nor took the lock. What was written just before a build is too
    /// new to vouch for, so that may take a few builds.
    fn await_stored(&self) -> String {
        let mut events = String::new();
        until("a stored graph", || {
            self.shell("rm -f build/*/*/.opforge/lock");
            events = self.logged_build().0.stdout;
            !self.built(".opforge/lock").exists()
        });
        events
    }

    #[track_caller]
    fn builds_without_configuring(&self, actions: &[&str]) {
        let (run, reason) = self.logged_build();
        assert_eq!((reason, run.actions()), (None, actions.iter().map(ToString::to_string).collect()));
    }
}

#[test]
fn every_kind_of_change_is_noticed() {
    let changes = [
        ("sed -i 's/VALUE 1/VALUE 2/' late/value.h", "2"),
        ("mkdir early; echo '#define VALUE 3' > early/value.h", "3"),
        ("cp parts/tagged/add.c parts/deep/new.c", "101"),
        ("rm parts/tagged/CACHEDIR.TAG", "101"),
        ("cp parts/tagged/add.c target.c", "101"),
        ("echo 'defaults.defines = \"VALUE=4\"' > more.toml", "4"),
        ("sed -i 's/default = \"1\"/default = \"5\"/' opforge.toml", "5"),
        ("chmod +x tools/cc", "6"),
        (": > build/*/*/bin/app", "1"),
    ];
    for (change, expected) in changes {
        let project = project();
        project.shell("ln -s ../target.c parts/link.c; printf '#!/bin/sh\\nexec gcc -DVALUE=6 \"$@\"' > tools/cc");
        project.await_stored();
        project.shell(&change.replace("build/*/*/bin/app", project.built("bin/app").to_str().unwrap()));
        assert_eq!(project.output_of("app", &[]), expected, "{change}");
    }
}

#[test]
fn what_the_build_directory_has_lost_is_made_again() {
    let project = project();
    project.write("more.toml", "library.part.sources = 'parts/deep/none.c'\nlibrary.part.kind = 'module'");
    for directory in ["obj", "link", "lib"] {
        project.await_stored();
        let file = std::fs::read_dir(project.built(directory)).unwrap().next().unwrap().unwrap().path();
        std::fs::remove_file(&file).unwrap();
        project.build(&[]);
        assert!(file.exists(), "{}", file.display());
    }
}

#[test]
fn it_is_for_one_set_of_options_and_variables() {
    let project = project();
    project.await_stored();
    assert_eq!(project.output_of("app", &["-D", "step=7"]), "7");
    project.await_stored();
    project.opforge(&["build", "--deny", "nonsense"]).expect(2);
    assert_eq!(project.with("STEP", "8").output_of("app", &[]), "8");
}

#[test]
fn damage_to_it_costs_one_configure() {
    let project = project();
    let events = project.await_stored();
    assert!(events.contains("there is no include directory `early`"), "{events}");
    for name in ["snapshot", "graph"] {
        for eighth in 0..8 {
            let path = project.built(".opforge").join(name);
            let mut bytes = std::fs::read(&path).unwrap();
            let at = bytes.len() * eighth / 8;
            bytes[at] ^= 1;
            std::fs::write(&path, if eighth % 2 == 0 { &bytes } else { &bytes[..at] }).unwrap();
            let (run, reason) = project.logged_build();
            assert_eq!((&run.stdout, reason.is_some()), (&events, true), "{name} at {at}");
            project.builds_without_configuring(&[]);
        }
    }
    assert_eq!(Run::of(&mut project.command(&["run"])).expect(0).stdout, "1");
}

fn libraries() -> Project {
    Project::new(
        r#"
        --- opforge.toml
        library.one = { sources = "one/*.c", include = "include" }
        library.two = { sources = "two/*.c", include = "include" }
        executable.app = { sources = "app/*.c", deps = ["one", "two"] }
        --- include/step.h
        #define STEP 1
        --- one/one.c
        #include <step.h>
        int one(void) { return STEP; }
        int after(void) { return 0; }
        --- two/two.c
        int two(void) { return 20; }
        --- app/main.c
        int one(void), two(void), printf(const char *, ...);
        int main(void) { printf("%d", one() + two()); }
        "#,
    )
}

#[requires(clang, mingw)]
#[test]
fn an_edit_that_changes_no_symbol_does_not_configure() {
    for target in TARGETS {
        let project = libraries().for_target(target);
        project.await_stored();
        project.edit("one/one.c", "return STEP;", "\n\nreturn 2 * STEP;");
        project.builds_without_configuring(&["compile one/one.c", "link one"]);
        project.edit("include/step.h", "1", "3");
        project.builds_without_configuring(&["compile one/one.c", "link one"]);
        // As an editor saves, which changes the directory's stamp too.
        project.shell("sed -i s/20/40/ two/two.c; touch app/main.c");
        project.builds_without_configuring(&["compile two/two.c", "link two"]);
        project.builds_without_configuring(&[]);
        assert_eq!(project.output_of("app", &[]), "46");
    }
}

#[test]
fn a_header_that_an_edit_brings_in_is_tracked() {
    let project = libraries();
    project.write("include/more.h", "#define MORE 30");
    project.await_stored();
    project.write("two/two.c", "#include <more.h>\nint two(void) { return MORE; }");
    project.builds_without_configuring(&["compile two/two.c", "link two"]);
    project.edit("include/more.h", "30", "50");
    project.builds_without_configuring(&["compile two/two.c", "link two"]);
    assert_eq!(project.output_of("app", &[]), "51");
}

/// An update keeps its records in a file of their own, until a build reads them all.
#[test]
fn the_records_of_updates_outlast_a_configure_and_damage_costs_only_work() {
    let project = libraries();
    project.write("include/more.h", "#define MORE 30");
    project.await_stored();
    project.write("two/two.c", "#include <more.h>\nint two(void) { return MORE; }");
    project.builds_without_configuring(&["compile two/two.c", "link two"]);
    assert!(project.built(".opforge/state.recent").exists());
    project.write("opforge.toml", project.read("opforge.toml") + "# A comment.\n");
    assert_eq!(project.build(&["--no-cache"]).actions(), [""; 0]);
    assert!(!project.built(".opforge/state.recent").exists());

    let mut more = 30;
    for name in ["state.index", "state.recent", "state"] {
        for damage in ["truncate -s 100", "truncate -s -1", "rm"] {
            let mut edit = || {
                project.edit("include/more.h", &more.to_string(), &(more + 1).to_string());
                more += 1;
                assert_eq!(project.output_of("app", &[]), (more + 1).to_string(), "{damage} {name}");
            };
            project.await_stored();
            edit();
            project.shell(&format!("{damage} '{}'", project.built(".opforge").join(name).display()));
            edit();
        }
    }
}

/// The first release wrote the same state and a receipt, and none of the other files.
#[test]
fn a_build_directory_of_the_first_release_is_taken_over() {
    let project = libraries();
    project.write("opforge.toml", project.read("opforge.toml") + "library.old.sources = 'old.c'\n");
    project.write("old.c", "int old(void) { return 0; }");
    project.await_stored();
    let private = project.built(".opforge");
    let as_released = "rm claims snapshot graph fingerprints state.*; echo > receipt; mv probes probes.json";
    project.shell(&format!("cd '{}'; {as_released}", private.display()));
    project.edit("opforge.toml", "library.old.sources = 'old.c'", "");
    assert!(project.built("lib/libold.so").exists());
    assert_eq!(project.output_of("app", &[]), "21");
    project.build(&[]);
    assert!(!project.built("lib/libold.so").exists());
    assert!(!private.join("receipt").exists() && !private.join("probes.json").exists());
}

/// The outputs are looked at only while the edited source compiles.
#[test]
fn a_damaged_output_is_mended_in_the_build_of_an_edit() {
    let project = libraries();
    for (round, damage) in
        ["echo junk > obj/one_*", "rm obj/main_*", "rm link/one.stub.so", "rm lib/libtwo.so"].iter().enumerate()
    {
        project.write("one/other.c", "int other(void) { return 0; }");
        project.await_stored();
        project.write("one/other.c", format!("int other(void) {{ return {}; }}", round + 1));
        project.shell(&format!("cd '{}'; bash -c '{damage}'", project.built("").display()));
        let run = project.build(&[]);
        assert_eq!(project.execute(&run.artifact("app"), &[]), "21", "{damage}");
        assert_eq!(project.build(&[]).actions(), [""; 0], "{damage}");
    }
}

#[test]
fn a_program_that_lost_its_mode_is_linked_again() {
    let project = libraries();
    project.await_stored();
    project.shell(&format!("chmod -x '{}'", project.built("bin/app").display()));
    project.builds_without_configuring(&["link app"]);
}

#[test]
fn what_a_failed_build_left_undone_is_done_by_the_next() {
    let project = libraries();
    project.write("include/more.h", "#define MORE 30");
    project.await_stored();
    project.write("two/two.c", "#include <more.h>\nint two(void) { return MORE; }");
    project.edit("one/one.c", "return STEP;", "return STEP");
    project.opforge(&["build", "-j2"]).expect(1);
    project.edit("one/one.c", "return STEP", "return STEP;");
    project.edit("include/more.h", "30", "50");
    let (run, reason) = project.logged_build();
    assert_eq!((reason, project.execute(&run.artifact("app"), &[])), (None, "51".to_owned()));
}

#[test]
fn a_new_hazard_is_named_before_any_compiler_starts() {
    let project = libraries();
    project.write("one/other.c", "int other(void) { return 0; }");
    project.await_stored();
    project.edit("one/other.c", "other", "after");
    let run = project.opforge(&["build"]).expect(1);
    assert_eq!((run.findings(), run.actions()), (vec!["error duplicate-symbol".to_owned()], vec![]));
}

#[test]
fn a_symbol_that_only_the_object_shows_plans_the_links_again() {
    let project = libraries();
    project.write("two/two.c", "int one(void);\nint two(void) { int is_on = 0; return is_on ? 7 * one() : 20; }");
    project.await_stored();
    project.edit("two/two.c", "is_on = 0", "is_on = 1");
    let (run, reason) = project.logged_build();
    assert!(reason.as_deref().is_some_and(|reason| reason.ends_with("must be made again")), "{reason:?}");
    assert_eq!(project.execute(&run.artifact("app"), &[]), "8");
}

#[test]
fn a_variable_that_nothing_reads_does_not_configure() {
    let project = libraries();
    project.await_stored();
    let project = project.with("UNRELATED", "1");
    project.builds_without_configuring(&[]);
    assert_eq!(project.with("CFLAGS", "-DNEW").build(&[]).subjects("compile").len(), 3);
}

#[test]
fn a_generator_keeps_the_no_op_and_still_runs_when_it_must() {
    let project = libraries();
    let generator = "[generate.step]\ntemplates = 'step.h.in'\n";
    let manifest = project.read("opforge.toml").replace("include = \"include\"", "deps = \"step\"");
    project.write("opforge.toml", manifest + generator);
    project.write("step.h.in", "#define STEP 5\n");
    project.await_stored();
    project.edit("step.h.in", "5", "6");
    assert_eq!(project.output_of("app", &[]), "26");
    project.await_stored();
    project.shell(
        "echo '#define STEP 7' > build/*/*/.opforge/gen/step/step.h"
            .replace("build/*/*", project.built("").to_str().unwrap())
            .as_str(),
    );
    assert_eq!(project.output_of("app", &[]), "26");
}

#[test]
fn the_log_says_why_work_is_done_again() {
    let project = project();
    project.await_stored();
    project.shell("for name in graph snapshot probes scan.bin; do echo cut > $(find build -name $name -type f); done");
    let log = project.logged_build().0.stderr;
    for part in ["configuring: ", "the format \"opforge-probes", "the format \"opforge scan", "since no answer holds"] {
        assert!(log.contains(part), "no {part} in:\n{log}");
    }
}
