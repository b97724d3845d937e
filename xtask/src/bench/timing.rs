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
    let mut samples = [Vec::new(), Vec::new()];
    for number in 0..rounds {
        round(number)?;
        for ((command, mark), samples) in commands.iter_mut().zip(marks).zip(&mut samples) {
            let sample = measure(command)?;
            if !sample.printed.contains(mark) {
                return Err(format!("{command:?} did not print `{mark}`:\n{}", sample.printed).into());
            }
            samples.push(sample);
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
