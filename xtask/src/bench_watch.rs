//! The time from a save to the start of its compiler: under `opforge watch`, and with a fresh ninja.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::Result;
use crate::large_project::{LIBRARIES, LargeProject};
use crate::processes::output;

pub(crate) const USAGE: &str = "
    Times a save to the compiler's start among 10,000 sources, in watch mode and with a fresh ninja.";

const SAVES: usize = 15;

pub(crate) fn run(_: &[String]) -> Result {
    let project = LargeProject::prepare()?;
    let starts = project.root.join("tools/starts");
    let mut watch = project.opforge();
    watch.args(["watch", "--message-format", "json"]).env("STARTS", &starts).stdout(Stdio::piped());
    let mut watch = watch.spawn()?;
    let mut lines = BufReader::new(watch.stdout.take().ok_or("no output")?).lines().map_while(|line| line.ok());
    let mut await_build = || -> Result {
        let last = lines.find(|line| line.contains(r#""event":"finished""#));
        last.filter(|line| line.contains("true")).map(drop).ok_or_else(|| "the watch failed".into())
    };
    // Adds a line to a source, and returns the milliseconds from then to the first compile of `build`.
    let time = |round: usize, build: &mut dyn FnMut() -> Result| -> Result<f64> {
        let path = project.root.join(format!("src/l{}/s1.c", LIBRARIES - 1 - round * 31));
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
    let fresh = (0..SAVES).map(|round| time(round, &mut ninja)).collect::<Result<_>>()?;

    let median = |label: &str, mut times: Vec<f64>| {
        times.sort_by(f64::total_cmp);
        println!("{label:14} {:7.1} ms (from {:.1} to {:.1})", times[SAVES / 2], times[0], times[SAVES - 1]);
        times[SAVES / 2]
    };
    let ratio = median("opforge watch", watched?) / median("ninja", fresh);
    println!("ratio {ratio:.3}");
    if ratio <= 0.1 { Ok(()) } else { Err("the watch took over a tenth of ninja's time".into()) }
}
