//! The live display: a bar, and under it the actions that have run longest.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressState, ProgressStyle};
use opforge::Action;
use opforge_base::lock;

const ROWS: usize = 8;

struct Running {
    output: PathBuf,
    kind: &'static str,
    subject: String,
    start: Instant,
}

pub(crate) struct Display {
    bar: ProgressBar,
    /// Oldest first. The bar's own thread reads it, so that the times move while nothing ends.
    running: Arc<Mutex<Vec<Running>>>,
}

impl Display {
    pub(crate) fn on_terminal() -> Option<Self> {
        let is_dumb = std::env::var_os("TERM").is_some_and(|term| term == "dumb");
        if is_dumb || ProgressDrawTarget::stderr().is_hidden() {
            return None;
        }
        let running = Arc::<Mutex<Vec<Running>>>::default();
        let shared = running.clone();
        let write_rows = move |_: &ProgressState, text: &mut dyn std::fmt::Write| {
            let _ = text.write_str(&rows(&lock(&shared)));
        };
        let style = ProgressStyle::with_template("{pos}/{len} {wide_bar:.cyan/dim} {elapsed:>3}\n{rows}").ok()?;
        let bar = ProgressBar::hidden().with_style(style.with_key("rows", write_rows).progress_chars("━━─"));
        Some(Self { bar, running })
    }

    pub(crate) fn start(&mut self, action: &Action) {
        let Action { output, kind, subject, .. } = action.clone();
        let running = Running { output, kind: kind.name(), subject, start: Instant::now() };
        lock(&self.running).push(running);
        // A build with nothing to do shows no bar.
        if self.bar.is_hidden() {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
            self.bar.enable_steady_tick(Duration::from_millis(100));
        }
        self.count(action);
    }

    pub(crate) fn finish(&mut self, action: &Action) {
        lock(&self.running).retain(|running| running.output != action.output);
        self.count(action);
    }

    fn count(&self, action: &Action) {
        self.bar.update(|state| {
            state.set_len(action.progress.total as u64);
            state.set_pos(action.progress.finished as u64);
        });
    }

    pub(crate) fn suspend<T>(&self, print: impl FnOnce() -> T) -> T {
        self.bar.suspend(print)
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

fn rows(running: &[Running]) -> String {
    let (height, width) = console::Term::stderr().size();
    let shown = ROWS.min(usize::from(height).saturating_sub(3));
    let row = |running: &Running| {
        let start = format!("{:>6.1} s  {} ", running.start.elapsed().as_secs_f64(), running.kind);
        let row = start.clone() + &keep_end(&running.subject, usize::from(width).saturating_sub(start.len() + 1));
        console::truncate_str(&row, usize::from(width).saturating_sub(1), "").into_owned()
    };
    let more = (running.len() > shown).then(|| format!("          and {} more", running.len() - shown));
    running.iter().take(shown).map(row).chain(more).collect::<Vec<_>>().join("\n")
}

/// The end of a path says more than its start.
pub(crate) fn keep_end(text: &str, width: usize) -> String {
    let fits = |start: &usize| console::measure_text_width(&text[*start..]) + usize::from(*start > 0) <= width;
    match text.char_indices().map(|(start, _)| start).find(fits) {
        Some(0) => text.to_owned(),
        start => format!("…{}", &text[start.unwrap_or(text.len())..]),
    }
}
