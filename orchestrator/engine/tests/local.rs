//! The real disk, processes and pool, with this program as the tool, so that it runs on Windows too.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use opforge_engine::{
    Action, Command, Engine, Event, Graph, Jobs, LocalExecutor, Notice, Observer, Options, Planner, RealDisk, Session,
    Summary, Work,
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
        }
    }
}

fn a_tool_gets_the_slots_that_are_left() {
    let folder = tempfile::tempdir().unwrap();
    let options = Options { jobs: Jobs::fixed(5.try_into().unwrap()), ..Options::default() };
    assert_eq!([(); 2].map(|()| run(folder.path(), "count-tokens", &options).ran), [1, 0]);
    assert_eq!(std::fs::read_to_string(folder.path().join("out")).unwrap(), "4");
}

fn a_cancelled_run_ends_its_tool_and_removes_its_output() {
    let (folder, options) = (tempfile::tempdir().unwrap(), Options::default());
    let (out, cancel) = (folder.path().join("out"), options.cancel.clone());
    std::thread::spawn(move || {
        while !out.exists() {
            std::thread::sleep(Duration::from_millis(5));
        }
        cancel.0.store(true, Ordering::Relaxed);
    });
    assert!(run(folder.path(), "hang", &options).cancelled);
    assert!(!folder.path().join("out").exists());
}

fn a_server_that_holds_a_tools_output_open_ends_with_the_run() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(run(folder.path(), "leave-a-server", &Options::default()).ran, 1);
    let (lock, start) = (File::open(folder.path().join("lock")).unwrap(), Instant::now());
    while lock.try_lock().is_err() {
        assert!(start.elapsed() < Duration::from_secs(120), "the server is still running");
        std::thread::sleep(Duration::from_millis(5));
    }
}

fn run(folder: &Path, task: &str, options: &Options) -> Summary {
    let mut engine = Engine::open(Arc::new(RealDisk), &folder.join("state")).unwrap();
    let mut graph = engine.graph();
    let argv = vec![std::env::current_exe().unwrap().display().to_string(), task.to_owned()];
    let work = Work::Command(Command { argv, directory: folder.to_owned(), ..Command::default() });
    graph.add(Action::new(Vec::new(), vec![graph.file(folder.join("out"))], work)).unwrap();
    engine.run(&mut graph, &mut Session::new(Arc::new(LocalExecutor::new(None)), options), &mut Frontend).unwrap()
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
