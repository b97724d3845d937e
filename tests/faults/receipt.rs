//! A build that answers from its receipt must notice all that a whole one would.

use crate::rig::until;
use crate::support::{Project, Run};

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

impl Project {
    /// The events of a build that took no lock, which only a receipt allows.
    fn await_receipt(&self) -> String {
        let mut events = String::new();
        until("a receipt", || {
            self.shell("rm -f build/*/*/.opforge/lock");
            events = self.build(&[]).stdout;
            !self.built(".opforge/lock").exists()
        });
        events
    }
}

#[test]
fn every_kind_of_change_voids_it() {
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
        project.await_receipt();
        project.shell(&change.replace("build/*/*/bin/app", project.built("bin/app").to_str().unwrap()));
        assert_eq!(project.output_of("app", &[]), expected, "{change}");
    }
}

#[test]
fn what_the_build_directory_has_lost_is_made_again() {
    let project = project();
    project.write("more.toml", "library.part.sources = 'parts/deep/none.c'\nlibrary.part.kind = 'module'");
    for folder in ["obj", "link", "lib"] {
        project.await_receipt();
        let file = std::fs::read_dir(project.built(folder)).unwrap().next().unwrap().unwrap().path();
        std::fs::remove_file(&file).unwrap();
        project.build(&[]);
        assert!(file.exists(), "{}", file.display());
    }
}

#[test]
fn it_is_for_one_question() {
    let project = project();
    project.await_receipt();
    assert_eq!(project.output_of("app", &["-D", "step=7"]), "7");
    project.await_receipt();
    project.opforge(&["build", "--deny", "nonsense"]).expect(2);
    assert_eq!(project.with("STEP", "8").output_of("app", &[]), "8");
}

#[test]
fn it_repeats_the_events_of_a_whole_build_and_may_be_damaged() {
    let project = project();
    let (events, path) = (project.await_receipt(), project.built(".opforge/receipt"));
    assert!(events.contains("there is no include folder `early`"), "{events}");
    let bytes = std::fs::read(&path).unwrap();
    for at in (0..bytes.len()).step_by(bytes.len() / 8) {
        let mut damaged = bytes.clone();
        damaged[at] ^= 1;
        std::fs::write(&path, if at % 2 == 0 { &damaged } else { &bytes[..at] }).unwrap();
        assert_eq!(project.build(&[]).stdout, events);
    }
    project.await_receipt();
    assert_eq!(Run::of(&mut project.command(&["run"])).expect(0).stdout, "1");
}
