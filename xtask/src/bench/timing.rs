//! What a command takes.

use std::io::{Read, Seek};
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::Result;

pub(super) struct Sample {
    pub seconds: f64,
    /// Of its largest process.
    pub mebibytes: f64,
    pub printed: String,
}

/// It must succeed.
pub(super) fn measure(command: &mut Command) -> Result<Sample> {
    let (mut log, mut printed) = (tempfile::tempfile()?, String::new());
    command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?);
    let start = Instant::now();
    let process = command.spawn().map_err(|error| format!("cannot start {command:?}: {error}"))?.id() as i32;
    // SAFETY: `rusage` is plain numbers, for which zero is valid.
    let (mut status, mut usage): (_, libc::rusage) = (0, unsafe { std::mem::zeroed() });
    // SAFETY: both places are valid, and nothing else waits for this child.
    let has_failed = unsafe { libc::wait4(process, &mut status, 0, &mut usage) } < 0 || status != 0;
    let seconds = start.elapsed().as_secs_f64();
    log.rewind().and_then(|()| log.read_to_string(&mut printed))?;
    match has_failed {
        true => Err(format!("{command:?} failed:\n{printed}").into()),
        false => Ok(Sample { seconds, mebibytes: usage.ru_maxrss as f64 / 1024.0, printed }),
    }
}

fn measure_marked(command: &mut Command, mark: &str) -> Result<Sample> {
    let sample = measure(command)?;
    match sample.printed.contains(mark) {
        true => Ok(sample),
        false => Err(format!("{command:?} did not print `{mark}`:\n{}", sample.printed).into()),
    }
}

/// The seconds of two builds that are too long to take turns. A shared machine's speed drifts over minutes, so the
/// first is the mean of a run before the second and one after it. `wipe` undoes it in between.
pub(super) fn bracket(commands: [Command; 2], marks: [&str; 2], wipe: impl Fn() -> Result) -> Result<[f64; 2]> {
    let [mut ours, mut theirs] = commands;
    let [before, between] = [measure_marked(&mut ours, marks[0])?, measure_marked(&mut theirs, marks[1])?];
    wipe()?;
    Ok([before.seconds.midpoint(measure_marked(&mut ours, marks[0])?.seconds), between.seconds])
}

pub(super) fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The medians of two commands that take turns. `round` prepares each turn of the two, and every run must print its
/// side's `mark`.
pub(super) fn take_turns(
    mut commands: [Command; 2],
    marks: [&str; 2],
    rounds: usize,
    round: impl Fn(usize) -> Result,
) -> Result<[Sample; 2]> {
    // Writing out what the case's setup left would take a core during the first rounds.
    // SAFETY: it has no arguments.
    unsafe { libc::sync() };
    let mut samples = [Vec::new(), Vec::new()];
    for number in 0..rounds {
        round(number)?;
        for ((command, mark), samples) in commands.iter_mut().zip(marks).zip(&mut samples) {
            samples.push(measure_marked(command, mark)?);
        }
    }
    Ok(samples.map(|samples| Sample {
        seconds: median(samples.iter().map(|sample| sample.seconds)),
        mebibytes: median(samples.iter().map(|sample| sample.mebibytes)),
        printed: String::new(),
    }))
}

pub(super) fn seconds(samples: &[Sample; 2]) -> [f64; 2] {
    samples.each_ref().map(|sample| sample.seconds)
}

pub(super) fn milliseconds(samples: &[Sample; 2]) -> [f64; 2] {
    seconds(samples).map(|seconds| seconds * 1e3)
}
