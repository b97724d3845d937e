//! The summary that `--timings` prints.

use std::cmp::Reverse;
use std::time::Duration;

use opforge::{ActionKind, Timing, Timings};

const ROWS: usize = 5;

pub(crate) fn summary(timings: &Timings) -> String {
    let total = |actions: &mut dyn Iterator<Item = &Timing>| actions.map(|action| action.duration).sum::<Duration>();
    let (path, work) = (total(&mut timings.critical_path()), total(&mut timings.actions().iter()));
    let mut actions: Vec<&Timing> = timings.actions().iter().filter(|action| is_shown(action)).collect();
    let mut text = String::new();
    let mut section = |title: String, actions: Vec<&Timing>| {
        text.extend((!actions.is_empty()).then(|| format!("{title}\n")));
        text.extend(actions.into_iter().map(row));
    };
    let [path, work, elapsed] = [path, work, timings.elapsed()].map(|time| time.as_secs_f64());
    let title = format!("critical path: {path:.2} s of {elapsed:.2} s, with {:.1} actions at once", work / elapsed);
    section(title, timings.critical_path().filter(|action| is_shown(action)).collect());
    actions.sort_by_key(|action| Reverse(action.duration));
    section("slowest:".to_owned(), actions.iter().copied().take(ROWS).collect());
    actions.sort_by_key(|action| Reverse(action.peak_memory));
    section("largest:".to_owned(), actions.into_iter().take(ROWS).filter(|action| action.peak_memory > 0).collect());
    text + &format!("trace for Perfetto: {}\n", timings.path().display())
}

fn is_shown(action: &Timing) -> bool {
    action.kind != ActionKind::Plan || action.duration >= Duration::from_millis(100)
}

fn row(Timing { kind, subject, duration, peak_memory, .. }: &Timing) -> String {
    let memory = if *peak_memory > 0 { format!("{} MiB", peak_memory.div_ceil(1 << 20)) } else { String::new() };
    format!("{:>8.2} s {memory:>9}  {} {subject}\n", duration.as_secs_f64(), kind.name())
}
