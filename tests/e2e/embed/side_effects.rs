//! How the library behaves in somebody else's process.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use opforge::{Build, ErrorKind, Event};

use super::alone;
use crate::support::*;

/// Its library `slow` cannot be compiled until the file `open` exists. `warned` draws a warning.
fn gated() -> Project {
    let project = Project::new(
        r#"
        --- opforge.toml
        options.broken.default = false
        library.slow = { sources = "slow.c", flags = ["-wrapper", "./wait"] }
        library.warned = { sources = "warned.c", when.broken.defines = "BROKEN" }
        --- slow.c
        int slow(void) { return 1; }
        --- warned.c
        #warning this is shown to nobody
        #ifdef BROKEN
        #error nor is this
        #endif
        int warned(void) { return 2; }
        "#,
    );
    let wait = "while [ ! -e open ]; do touch waiting; sleep 0.05; done";
    project.script("wait", &format!("case \"$*\" in *slow.c*) {wait};; esac\nexec \"$@\""));
    project
}

fn wait_for(path: &Path) {
    let start = Instant::now();
    while !path.exists() {
        assert!(start.elapsed() < Duration::from_secs(300), "{} never appeared", path.display());
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Cancels a build from another thread once its compiler is running.
fn cancel(project: &Project) -> opforge::Error {
    let flag = Arc::new(AtomicBool::new(false));
    let build = Build::new(&project.root).only("slow").cancel_on(flag.clone());
    std::thread::scope(|scope| {
        scope.spawn(|| {
            wait_for(&project.root.join("waiting"));
            flag.store(true, Ordering::Relaxed);
        });
        build.run().unwrap_err()
    })
}

#[test]
fn a_cancelled_build_stops_its_own_tools_and_no_others() {
    let (cancelled, other) = (gated(), gated());
    std::thread::scope(|scope| {
        let running = scope.spawn(|| Build::new(&other.root).only("slow").run());
        wait_for(&other.root.join("waiting"));
        // Both are now inside a compile at once.
        let error = cancel(&cancelled);
        let was_running = !running.is_finished();
        other.write("open", "");
        assert_eq!(error.kind(), ErrorKind::Cancelled);
        assert!(was_running && running.join().unwrap().unwrap().artifact("slow").unwrap().path().is_file());
    });
    assert!(!cancelled.built("lib/libslow.so").exists());
    cancelled.write("open", "");
    assert!(Build::new(&cancelled.root).run().unwrap().artifact("slow").unwrap().path().is_file());
}

#[test]
fn two_threads_take_turns_in_one_build_directory() {
    let project = gated();
    let build = Build::new(&project.root);
    let mut events = Vec::new();
    std::thread::scope(|scope| {
        let first = scope.spawn(|| build.run());
        wait_for(&project.root.join("waiting"));
        let second = build.run_with(|event| {
            project.write("open", "");
            events.push(event.clone());
        });
        assert_eq!(first.join().unwrap().unwrap().artifacts(), second.unwrap().artifacts());
    });
    assert!(matches!(events[..], [Event::Waiting(_), Event::Artifact(_), Event::Artifact(_)]), "{events:?}");
}

/// All that Linux tells of the settings of this process, with its descriptors and children.
fn process_state() -> Vec<String> {
    let read = |name: &str| std::fs::read_to_string(format!("/proc/{name}")).unwrap();
    let status = read("thread-self/status");
    let settings = ["Umask", "SigBlk", "SigIgn", "SigCgt", "Cpus_allowed:", "NSpgid", "NoNewPrivs"];
    let mut state: Vec<String> =
        status.lines().filter(|line| settings.iter().any(|name| line.starts_with(name))).map(Into::into).collect();
    state.extend(["self/limits", "self/oom_score_adj"].map(read));
    state.extend(std::env::vars_os().map(|variable| format!("{variable:?}")));
    state.push(format!("{:?}", std::env::current_dir()));
    let entries = |directory: &str| std::fs::read_dir(directory).unwrap().flatten().map(|entry| entry.path());
    state.extend(entries("/proc/self/fd").map(|link| format!("{link:?} {:?}", link.read_link().ok())));
    let parent = format!("PPid:\t{}\n", std::process::id());
    let statuses = entries("/proc").filter_map(|directory| std::fs::read_to_string(directory.join("status")).ok());
    state.extend(statuses.filter(|status| status.contains(&parent)));
    state
}

fn use_everything(project: &Project) {
    let build = Build::new(&project.root).jobs(2);
    assert_eq!(cancel(project).kind(), ErrorKind::Cancelled);
    project.write("open", "");
    assert!(build.check().unwrap().success());
    assert_eq!(build.run().unwrap().artifacts().len(), 2);
    assert!(!build.install(project.root.join("prefix")).unwrap().is_empty());
    assert!(build.clone().option("broken", "on").run().unwrap_err().to_string().contains("nor is this"));
    assert_eq!(build.clone().option("unknown", "on").run().unwrap_err().kind(), ErrorKind::Usage);
    assert_eq!(Build::new(project.root.join("none")).run().unwrap_err().kind(), ErrorKind::Usage);
    // The cc crate, which prints for Cargo unless it is told not to, names the cross compilers.
    assert!(!build.clone().target("aarch64-unknown-linux-gnu").tools().unwrap().is_empty());
    assert!(opforge::draft_manifest(&project.root).unwrap().contains("sources"));
    build.clean().unwrap();
}

#[test]
#[allow(clippy::print_stdout, reason = "the marks show that nothing came between them")]
fn it_prints_nothing_never_exits_and_leaves_the_process_as_it_was() {
    const INSIDE: &str = "OPFORGE_TEST_INSIDE";
    if std::env::var_os(INSIDE).is_some() {
        // glibc sets up signals of its own with the first thread.
        std::thread::spawn(|| {}).join().unwrap();
        let (project, before) = (gated(), process_state());
        println!("<begin>");
        use_everything(&project);
        println!("<end>");
        assert_eq!(process_state(), before);
        return;
    }
    let command = alone("embed::side_effects::it_prints_nothing_never_exits_and_leaves_the_process_as_it_was");
    let run =
        Run::of(Project::new("").tool(&command[0]).args(&command[1..]).env(INSIDE, "1").current_dir("/")).expect(0);
    assert!(run.stdout.contains("<begin>\n<end>\n"), "{}", run.stdout);
    assert_eq!(run.stderr, "");
}
