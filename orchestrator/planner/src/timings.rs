//! Where the time of a build went.

use std::cmp::Reverse;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use opforge_engine::Span;
use serde_json::json;

use crate::action_kind::ActionKind;

/// How many actions each list of the summary has.
const ROWS: usize = 5;

/// The actions that a build ran, from `Build::timings`. Its text is the summary that `--timings` prints.
#[derive(Clone, Debug)]
pub struct Timings {
    path: PathBuf,
    elapsed: Duration,
    actions: Vec<Timing>,
    critical_path: Vec<usize>,
}

/// One action that ran, bookkeeping included.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Timing {
    /// What it did.
    pub kind: ActionKind,
    /// The source that it compiled, or the library that it was for.
    pub subject: String,
    /// From the start of the build.
    pub start: Duration,
    /// By the wall clock.
    pub duration: Duration,
    /// The most bytes that its processes held together, or 0 if that is not known.
    pub peak_memory: u64,
}

impl Timings {
    #[doc(hidden)]
    pub fn new(path: PathBuf, began: Instant, spans: &[Span]) -> Self {
        let timing = |span: &Span| Timing {
            kind: ActionKind::named(&span.kind),
            subject: span.subject.clone(),
            start: span.start.saturating_duration_since(began),
            duration: span.duration,
            peak_memory: span.peak_memory,
        };
        let last = (0..spans.len()).max_by_key(|&index| spans[index].behind.length + spans[index].duration);
        let mut critical_path: Vec<usize> = std::iter::successors(last, |&index| spans[index].behind.last).collect();
        critical_path.reverse();
        Self { path, elapsed: began.elapsed(), actions: spans.iter().map(timing).collect(), critical_path }
    }

    /// The trace, in the JSON format that Perfetto and `chrome://tracing` open.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The whole build's time.
    pub fn elapsed(&self) -> Duration {
        self.elapsed
    }

    /// In the order in which they ended.
    pub fn actions(&self) -> &[Timing] {
        &self.actions
    }

    /// The longest chain of actions that had to wait for each other, which no number of cores would shorten.
    pub fn critical_path(&self) -> impl Iterator<Item = &Timing> {
        self.critical_path.iter().map(|&index| &self.actions[index])
    }

    /// Each action is on the first track that was free as it started.
    #[doc(hidden)]
    pub fn trace(&self) -> String {
        let mut order: Vec<usize> = (0..self.actions.len()).collect();
        order.sort_by_key(|&index| self.actions[index].start);
        let mut events =
            vec![json!({ "ph": "X", "name": "build", "pid": 1, "tid": 0, "ts": 0, "dur": micros(self.elapsed) })];
        let mut ends: Vec<Duration> = Vec::new();
        for index in order {
            let Timing { kind, subject, start, duration, peak_memory } = &self.actions[index];
            let track = ends.iter().position(|end| end <= start).unwrap_or(ends.len());
            ends.resize(ends.len().max(track + 1), Duration::ZERO);
            ends[track] = *start + *duration;
            events.push(json!({
                "ph": "X", "name": format!("{} {subject}", kind.name()), "cat": kind.name(),
                "pid": 1, "tid": track + 1, "ts": micros(*start), "dur": micros(*duration),
                "args": { "peak bytes": peak_memory, "critical": self.critical_path.contains(&index) },
            }));
        }
        json!({ "traceEvents": events }).to_string()
    }
}

impl fmt::Display for Timings {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut section = |title: &str, actions: Vec<&Timing>| match actions.is_empty() {
            true => Ok(()),
            false => write!(formatter, "{title}\n{}", String::from_iter(actions.into_iter().map(row))),
        };
        let path: f64 = self.critical_path().map(|action| action.duration.as_secs_f64()).sum();
        let work: f64 = self.actions.iter().map(|action| action.duration.as_secs_f64()).sum();
        let elapsed = self.elapsed.as_secs_f64();
        let title = format!("critical path: {path:.2} s of {elapsed:.2} s, with {:.1} actions at once", work / elapsed);
        section(&title, self.critical_path().filter(|action| is_shown(action)).collect())?;
        let mut actions: Vec<&Timing> = self.actions.iter().filter(|action| is_shown(action)).collect();
        actions.sort_by_key(|action| Reverse(action.duration));
        section("slowest:", actions.iter().copied().take(ROWS).collect())?;
        actions.sort_by_key(|action| Reverse(action.peak_memory));
        section("largest:", actions.into_iter().take(ROWS).filter(|action| action.peak_memory > 0).collect())?;
        writeln!(formatter, "trace for Perfetto: {}", self.path.display())
    }
}

fn is_shown(action: &Timing) -> bool {
    action.kind != ActionKind::Plan || action.duration >= Duration::from_millis(100)
}

fn row(Timing { kind, subject, duration, peak_memory, .. }: &Timing) -> String {
    let memory = if *peak_memory > 0 { format!("{} MiB", peak_memory.div_ceil(1 << 20)) } else { String::new() };
    format!("{:>8.2} s {memory:>9}  {} {subject}\n", duration.as_secs_f64(), kind.name())
}

fn micros(duration: Duration) -> u64 {
    duration.as_micros() as u64
}
