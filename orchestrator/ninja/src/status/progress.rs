//! Counts commands, guesses when the build will end, and words both as `NINJA_STATUS` asks.

use std::collections::VecDeque;

use crate::error::{Error, Result};
use crate::paths::to_bytes;

/// Times are in milliseconds.
#[derive(Clone, Default)]
pub(crate) struct Progress {
    format: Vec<u8>,
    total: i64,
    started: i64,
    finished: i64,
    pub(super) running: i64,
    now: i32,
    /// The sum over the commands that have finished.
    spent: i64,
    /// Of the commands that have run before, all and those that are left: how many, and how long they took then.
    known: [i64; 2],
    known_left: [i64; 2],
    /// When the last commands finished, as many as run at once.
    recent: VecDeque<i32>,
    jobs: usize,
}

impl Progress {
    pub(super) fn new(jobs: usize) -> Self {
        let format = std::env::var_os("NINJA_STATUS").unwrap_or_else(|| "[%f/%t] ".into());
        Self { format: to_bytes(&format).to_vec(), jobs, ..Self::default() }
    }

    /// A command has joined the plan, or with -1 has left it.
    pub(crate) fn count(&mut self, last_time: Option<u32>, change: i64) {
        self.total += change;
        for sums in [&mut self.known, &mut self.known_left] {
            add(sums, last_time, change);
        }
    }

    /// The total goes on from the build that made the manifest, as ninja's does.
    pub(crate) fn begin(&mut self) {
        (self.started, self.finished, self.running) = (0, 0, 0);
    }

    pub(super) fn start(&mut self, now: i32) {
        (self.started, self.running, self.now) = (self.started + 1, self.running + 1, now);
    }

    pub(crate) fn finish(&mut self, last_time: Option<u32>, start: i32, now: i32) {
        (self.finished, self.spent, self.now) = (self.finished + 1, self.spent + i64::from(now - start), now);
        add(&mut self.known_left, last_time, -1);
        self.recent.push_back(now);
        if self.recent.len() > self.jobs {
            self.recent.pop_front();
        }
    }

    /// How much of the work is done, by time.
    fn fraction(&self) -> f64 {
        let (finished, spent, total) = (self.finished as f64, self.spent as f64, self.total as f64);
        // A compiler cache can make the last build's times worthless.
        let ratio = (spent / finished) / (self.known[1] as f64 / self.known[0] as f64);
        let has_evidence = self.now >= 15_000 && finished >= total / 20.0;
        let is_trusted = self.known_left[1] != 0 && (!has_evidence || (0.1..10.0).contains(&ratio));
        let [count, time] = if is_trusted { self.known_left.map(|sum| sum as f64) } else { [0.0; 2] };
        let whole = (spent + time) / (finished + count) * total;
        if whole > 0.0 { spent / whole } else { 0.0 }
    }

    pub(super) fn format(&self) -> Result<Vec<u8>> {
        let (mut line, mut rest) = (Vec::new(), self.format.iter());
        while let Some(&byte) = rest.next() {
            match byte {
                b'%' => line.extend(self.field(char::from(*rest.next().unwrap_or(&0)))?.bytes()),
                _ => line.push(byte),
            }
        }
        Ok(line)
    }

    fn field(&self, letter: char) -> Result<String> {
        let (elapsed, fraction) = (f64::from(self.now) / 1e3, self.fraction());
        let left = (fraction > 0.0).then(|| elapsed / fraction - elapsed);
        let clock = |seconds: f64| match (seconds as i64, elapsed.max(left.unwrap_or(0.0)) >= 3600.0) {
            (whole, true) => format!("{}:{:02}:{:02}", whole / 3600, whole % 3600 / 60, whole % 60),
            (whole, false) => format!("{:02}:{:02}", whole / 60, whole % 60),
        };
        let text = match letter {
            '%' => Some("%".to_owned()),
            's' => Some(self.started.to_string()),
            't' => Some(self.total.to_string()),
            'r' => Some(self.running.to_string()),
            'u' => Some((self.total - self.started).to_string()),
            'f' => Some(self.finished.to_string()),
            'p' => Some(format!("{:3}%", 100 * self.finished / self.total.max(1))),
            'P' => Some(format!("{:3}%", (100.0 * fraction) as i32)),
            'o' => Some(format!("{:.1}", self.finished as f64 / elapsed.max(1e-3))),
            'c' => self
                .recent
                .front()
                .zip(self.recent.back())
                .filter(|(first, last)| first != last)
                .map(|(first, last)| format!("{:.1}", self.recent.len() as f64 * 1e3 / f64::from(last - first))),
            'e' => Some(format!("{elapsed:.3}")),
            'w' => Some(clock(elapsed)),
            'E' => left.map(|left| format!("{left:.3}")),
            'W' => left.map(clock),
            _ => return Err(Error::fatal(format!("unknown placeholder '%{letter}' in $NINJA_STATUS"))),
        };
        Ok(text.unwrap_or_else(|| "?".to_owned()))
    }
}

fn add([count, sum]: &mut [i64; 2], time: Option<u32>, change: i64) {
    if let Some(time) = time {
        (*count, *sum) = (*count + change, *sum + change * i64::from(time));
    }
}
