//! When each action of a session ran, and which it had to wait for.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use crate::action::Action;
use crate::files::FileId;
use crate::observer::Outcome;

/// One run of an action.
#[derive(Clone, Debug)]
pub struct Span {
    pub kind: Cow<'static, str>,
    pub subject: String,
    pub start: Instant,
    pub duration: Duration,
    pub peak_memory: u64,
    /// The longest chain of spans that it waited for.
    pub behind: Chain,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Chain {
    pub length: Duration,
    /// The index of its last span.
    pub last: Option<usize>,
}

#[derive(Default)]
pub(super) struct Timeline {
    pub spans: Vec<Span>,
    /// By name, those that have no place in a chain yet.
    loose: FxHashMap<FileId, usize>,
}

impl Timeline {
    pub(super) fn add(&mut self, action: &Action, start: Instant, outcome: &Outcome) {
        let (kind, subject, behind) = (action.kind.clone(), action.subject.clone(), Chain::default());
        self.loose.insert(action.name(), self.spans.len());
        self.spans.push(Span {
            kind,
            subject,
            start,
            duration: outcome.duration,
            peak_memory: outcome.peak_memory,
            behind,
        });
    }

    /// The chain that ends with `action`, which is the one `behind` it if it did not run.
    pub(super) fn extend(&mut self, behind: Chain, action: &Action) -> Chain {
        let Some(last) = self.loose.remove(&action.name()) else { return behind };
        self.spans[last].behind = behind;
        Chain { length: behind.length + self.spans[last].duration, last: Some(last) }
    }
}
