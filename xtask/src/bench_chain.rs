//! One long chain among many short jobs, against the ideal schedule and ninja.
//!
//! A manifest cannot state such a chain, so this drives the engine itself. Every job sleeps. The jobs beside the chain
//! are longer than its links, come first, and just fill the other slots, so only the right order is near the ideal.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use opforge_base::RealDisk;
use opforge_engine::{self as engine, Action, Engine, Graph, Jobs, LocalExecutor, Options, Work};

use crate::Result;
use crate::processes::{command, output};

pub(crate) const USAGE: &str = "
    Times a graph with one long chain, against the ideal schedule and ninja.";

const SLOTS: usize = 4;

struct Job {
    name: String,
    after: Option<String>,
    seconds: f64,
}

impl Job {
    fn script(&self) -> String {
        format!("sleep {}; : > out/{}", self.seconds, self.name)
    }
}

pub(crate) fn run(_: &[String]) -> Result {
    let side = (0..36).map(|index| Job { name: format!("side{index}"), after: None, seconds: 1.0 });
    let chain = (0..24).map(|index| Job {
        name: format!("chain{index}"),
        after: (index > 0).then(|| format!("chain{}", index - 1)),
        seconds: 0.5,
    });
    let jobs: Vec<Job> = side.chain(chain.clone()).collect();
    let total: f64 = jobs.iter().map(|job| job.seconds).sum();
    let ideal = chain.map(|job| job.seconds).sum::<f64>().max(total / SLOTS as f64);

    let scratch = tempfile::tempdir()?;
    let root = scratch.path();
    let statement = |job: &Job| {
        let after = job.after.as_ref().map_or(String::new(), |after| format!(" out/{after}"));
        format!("build out/{}: run{after}\n script = {}\n", job.name, job.script())
    };
    let statements: String = jobs.iter().map(statement).collect();
    fs::write(root.join("build.ninja"), format!("rule run\n command = $script\n{statements}"))?;
    let time = |label: &str, build: &dyn Fn() -> Result| -> Result<f64> {
        let _ = fs::remove_dir_all(root.join("out"));
        let start = Instant::now();
        build()?;
        let seconds = start.elapsed().as_secs_f64();
        println!("{label:22} {seconds:6.2} s, {:.3}x the ideal {ideal} s", seconds / ideal);
        Ok(seconds / ideal)
    };
    time("ninja", &|| output(command("ninja", root).arg(format!("-j{SLOTS}"))).map(drop))?;
    time("engine, first build", &|| build(root, &jobs))?;
    match time("engine, with records", &|| build(root, &jobs))? {
        ..=1.05 => Ok(()),
        _ => Err("with records, the engine took over 1.05 times the ideal".into()),
    }
}

fn build(root: &Path, jobs: &[Job]) -> Result {
    let mut engine = Engine::open(Arc::new(RealDisk), &root.join("state"))?;
    let mut graph = engine.graph(Arc::new(opforge_engine::PlainCommands));
    for job in jobs {
        let file = |name: &String| graph.file(root.join("out").join(name));
        let argv = vec!["sh".to_owned(), "-c".to_owned(), job.script()];
        let work = Work::Command(engine::Command { argv, directory: root.to_owned(), ..Default::default() });
        let action = Action::new(job.after.iter().map(file).collect(), vec![file(&job.name)], work);
        graph
            .add(Action { cost: std::time::Duration::from_secs(1), ..action })
            .map_err(|_| "two jobs have one name")?;
    }
    let options = Options { jobs: Jobs::fixed(SLOTS.try_into()?), ..Options::default() };
    let mut session = engine::Session::new(Arc::new(LocalExecutor::new(None)), &options);
    let summary = engine.run(&mut graph, &mut session, &mut Silent)?;
    if summary.ran == jobs.len() { Ok(()) } else { Err(format!("not every job ran: {summary:?}").into()) }
}

pub(crate) struct Silent;

impl engine::Observer for Silent {
    fn observe(&mut self, _: &Graph, _: engine::Notice<'_>) {}
}

impl engine::Planner for Silent {}
