//! The real disk, processes and pool, with this program as the tool, so that it runs on Windows too.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use opforge_base::RealDisk;
use opforge_engine::{
    Action, Command, Engine, Event, Graph, Jobs, LocalExecutor, Notice, Observer, Options, Planner, Session, Summary,
    Work,
};

fn main() {
    match std::env::args().nth(1).as_deref() {
        Some("count-tokens") => {
            // SAFETY: nothing has been opened yet.
            let pool = unsafe { jobserver::Client::from_env() }.unwrap();
            let tokens: Vec<_> = std::iter::from_fn(|| pool.try_acquire().unwrap()).collect();
            std::fs::write("out", tokens.len().to_string()).unwrap();
        }
        Some("hang") => {
            std::fs::write("out", "half").unwrap();
            std::thread::sleep(Duration::MAX);
        }
        Some("leave-a-server") => {
            let server = std::process::Command::new(std::env::current_exe().unwrap()).arg("serve").spawn();
            while !Path::new("serving").exists() {
                std::thread::sleep(Duration::from_millis(5));
            }
            std::fs::write("out", server.unwrap().id().to_string()).unwrap();
        }
        Some("serve") => {
            let lock = File::create("lock").unwrap();
            lock.lock().and_then(|()| File::create("serving")).unwrap();
            std::thread::sleep(Duration::MAX);
        }
        // A runner that asks for a list of tests gets none.
        Some("--list") => {}
        _ => {
            a_tool_gets_the_slots_that_are_left();
            a_cancelled_run_ends_its_tool_and_removes_its_output();
            a_server_that_holds_a_tools_output_open_ends_with_the_run();
            a_early_start_that_missed_its_input_does_not_fail_the_run_that_has_it();
        }
    }
}

fn a_tool_gets_the_slots_that_are_left() {
    let directory = tempfile::tempdir().unwrap();
    let options = Options { jobs: Jobs::fixed(5.try_into().unwrap()), ..Options::default() };
    assert_eq!([(); 2].map(|()| run(directory.path(), "count-tokens", &options).ran), [1, 0]);
    assert_eq!(std::fs::read_to_string(directory.path().join("out")).unwrap(), "4");
}

fn a_cancelled_run_ends_its_tool_and_removes_its_output() {
    let (directory, options) = (tempfile::tempdir().unwrap(), Options::default());
    let (out, cancel) = (directory.path().join("out"), options.cancel.clone());
    std::thread::spawn(move || {
        while !out.exists() {
            std::thread::sleep(Duration::from_millis(5));
        }
        cancel.0.store(true, Ordering::Relaxed);
    });
    assert!(run(directory.path(), "hang", &options).cancelled);
    assert!(!directory.path().join("out").exists());
}

fn a_server_that_holds_a_tools_output_open_ends_with_the_run() {
    let directory = tempfile::tempdir().unwrap();
    assert_eq!(run(directory.path(), "leave-a-server", &Options::default()).ran, 1);
    let (lock, start) = (File::open(directory.path().join("lock")).unwrap(), Instant::now());
    while lock.try_lock().is_err() {
        assert!(start.elapsed() < Duration::from_secs(120), "the server is still running");
        std::thread::sleep(Duration::from_millis(5));
    }
}

fn a_early_start_that_missed_its_input_does_not_fail_the_run_that_has_it() {
    let directory = tempfile::tempdir().unwrap();
    let input = [directory.path().join("in")];
    let (mut engine, mut graph, mut session) = prepare(directory.path(), "count-tokens", &input, &Options::default());
    engine.start_speculatively(&mut graph, &mut session, &mut Frontend, &input).unwrap();
    // Time for it to fail. On a slower machine the test is only weaker.
    std::thread::sleep(Duration::from_millis(300));
    std::fs::write(&input[0], "").unwrap();
    assert_eq!(engine.run(&mut graph, &mut session, &mut Frontend).unwrap().ran, 1);
}

fn run(directory: &Path, task: &str, options: &Options) -> Summary {
    let (mut engine, mut graph, mut session) = prepare(directory, task, &[], options);
    engine.run(&mut graph, &mut session, &mut Frontend).unwrap()
}

fn prepare(root: &Path, task: &str, inputs: &[PathBuf], options: &Options) -> (Engine, Graph, Session) {
    let engine = Engine::open(Arc::new(RealDisk), &root.join("state")).unwrap();
    let mut graph = engine.graph(Arc::new(opforge_engine::PlainCommands));
    let argv = vec![std::env::current_exe().unwrap().display().to_string(), task.to_owned()];
    let work = Work::Command(Command { argv, directory: root.to_owned(), ..Command::default() });
    let inputs = inputs.iter().map(|input| graph.file(input)).collect();
    graph.add(Action::new(inputs, vec![graph.file(root.join("out"))], work)).unwrap();
    (engine, graph, Session::new(Arc::new(LocalExecutor::new(None)), options))
}

struct Frontend;

impl Observer for Frontend {
    fn observe(&mut self, _: &Graph, notice: Notice<'_>) {
        if let Event::Finished(outcome) = notice.event {
            assert_eq!(outcome.failure, None, "{}", String::from_utf8_lossy(&outcome.output));
        }
    }
}

impl Planner for Frontend {}
