//! Where the time of a build went.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use opforge_engine::Span;
use serde_json::json;

use crate::event::ActionKind;

/// The actions that a build ran, from `Build::timings`.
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
    pub(crate) fn new(path: PathBuf, began: Instant, spans: &[Span]) -> Self {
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
    pub(crate) fn trace(&self) -> String {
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

fn micros(duration: Duration) -> u64 {
    duration.as_micros() as u64
}
