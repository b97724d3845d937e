//! The time from a save to the start of its compiler: under `opforge watch`, and with a fresh ninja.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::Bench;
use super::large_project::{LIBRARIES, LargeProject, STAND_IN};
use super::timing::median;
use crate::Result;
use crate::processes::output;

const SAVES: usize = 15;

pub(super) fn run(bench: &Bench<'_>) -> Result {
    let project = LargeProject::build(bench, "large", LIBRARIES, STAND_IN)?;
    let starts = bench.root.join("starts");
    let mut watch = project.opforge("watch --message-format json");
    watch.env("STARTS", &starts).stdout(Stdio::piped());
    let mut watch = watch.spawn()?;
    let mut lines = BufReader::new(watch.stdout.take().ok_or("no output")?).lines().map_while(|line| line.ok());
    let mut await_build = || -> Result {
        let last = lines.find(|line| line.contains(r#""event":"finished""#));
        last.filter(|line| line.contains("true")).map(drop).ok_or_else(|| "the watch failed".into())
    };
    // Adds a line to a source, and returns the milliseconds from then to the first compile of `build`.
    let time = |round: usize, build: &mut dyn FnMut() -> Result| -> Result<f64> {
        let path = bench.root.join(format!("large/src/l{:05}/s1.c", LIBRARIES - 1 - round * 31));
        let text = fs::read_to_string(&path)? + "\n";
        fs::write(&starts, "")?;
        std::thread::sleep(Duration::from_millis(300));
        let saved = SystemTime::now().duration_since(UNIX_EPOCH)?.as_nanos();
        fs::write(path, text)?;
        build()?;
        let started: u128 = fs::read_to_string(&starts)?.lines().next().ok_or("no compiler started")?.parse()?;
        Ok(started.saturating_sub(saved) as f64 / 1e6)
    };
    let watched = await_build().and_then(|()| (0..SAVES).map(|round| time(round, &mut await_build)).collect());
    watch.kill().and_then(|()| watch.wait())?;
    let mut ninja = || output(project.ninja().env("STARTS", &starts)).map(drop);
    ninja()?;
    let fresh: Vec<f64> = (0..SAVES).map(|round| time(round, &mut ninja)).collect::<Result<_>>()?;
    bench.judge("from a save to its compiler's start", "ms", [watched?, fresh].map(median), 10.0);
    Ok(())
}
