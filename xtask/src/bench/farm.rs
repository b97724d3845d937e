//! A simulation: the engine's scheduler on a build of 213 ops, with each command replaced by a shortened wait.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use opforge_base::{Disk, RealDisk};
use opforge_engine::{self as engine, Action, Engine, Executor, Exit, Jobs, Options, Task, Work};

use super::Bench;
use crate::Result;
use crate::bench_chain::Silent;

const OPS: usize = 213;
/// In seconds, as recorded for three kernels of torch-xpu-ops: QuantizedMaxPool2d, UnaryKernels and PowKernels. The ops
/// take them in turn.
const COMPILES: [f64; 3] = [17.0, 48.0, 76.0];
/// As recorded for a small op.
const DEVICE_LINK: f64 = 0.15;
const LINK: f64 = 0.1;
/// How many times faster the waits pass.
const SPEED: f64 = 50.0;

struct Waiting;

impl Executor for Waiting {
    fn run(&self, task: &Task<'_>) -> io::Result<Exit> {
        let [seconds, output] = [0, 1].map(|index| &task.command.argv[index]);
        std::thread::sleep(Duration::from_secs_f64(seconds.parse::<f64>().map_err(io::Error::other)? / SPEED));
        RealDisk.write(output.as_ref(), b"").map(|()| Exit::default())
    }

    fn stop(&self, _: bool) {}
}

pub(super) fn run(bench: &Bench<'_>) -> Result {
    let compiles = || COMPILES.into_iter().cycle().take(OPS);
    let total: f64 = compiles().map(|compile| compile + DEVICE_LINK + LINK).sum();
    let chain = compiles().fold(0.0, f64::max) + DEVICE_LINK + LINK;
    println!("  simulated: {total:.0} s of work, and a longest chain of {chain:.0} s");
    for workers in [16, 64, 256] {
        let root = bench.root.join(workers.to_string());
        let mut engine = Engine::open(Arc::new(RealDisk), &root.join("state"))?;
        let mut graph = engine.graph(Arc::new(opforge_engine::PlainCommands));
        let mut add = |name: String, seconds: f64, inputs| -> Result<_> {
            let (output, argv) =
                (graph.file(root.join(&name)), vec![seconds.to_string(), root.join(name).display().to_string()]);
            let action =
                Action::new(inputs, vec![output], Work::Command(engine::Command { argv, ..Default::default() }));
            // As in a first build, it does not know which are long.
            graph.add(Action { cost: Duration::from_secs(1), ..action }).map_err(|_| "two actions have one name")?;
            Ok(output)
        };
        let objects = compiles().enumerate().map(|(op, time)| add(format!("{op}.o"), time, Vec::new()));
        let objects = objects.collect::<Result<Vec<_>>>()?;
        let plan = add("plan".to_owned(), 0.0, objects.clone())?;
        for (op, object) in objects.into_iter().enumerate() {
            let device = add(format!("{op}.device.o"), DEVICE_LINK, vec![object])?;
            add(format!("{op}.so"), LINK, vec![object, device, plan])?;
        }
        let options = Options { jobs: Jobs::fixed(workers.try_into()?), ..Options::default() };
        let start = Instant::now();
        engine.run(&mut graph, &mut engine::Session::new(Arc::new(Waiting), &options), &mut Silent)?;
        let (seconds, bound) = (start.elapsed().as_secs_f64() * SPEED, chain.max(total / workers as f64));
        println!(
            "  {workers:3} workers: {seconds:4.0} s, {:5.1} times one worker; no schedule beats {bound:.0} s",
            total / seconds
        );
    }
    Ok(())
}
