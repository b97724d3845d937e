//! How a front end hears of a run and adds to it.

use std::time::Duration;

use crate::graph::{ActionId, Graph};
use crate::reason::Reason;

pub trait Observer {
    /// Called on the thread that started the run.
    fn observe(&mut self, graph: &Graph, event: Event<'_>, progress: Progress);
}

pub trait Planner {
    /// Adds the actions that could not be known before `action` was up to date, and returns false if it found an
    /// error instead. In a dry run the action's outputs may be `outdated` or absent.
    fn extend(&mut self, graph: &mut Graph, action: ActionId, outdated: bool) -> bool;
}

#[derive(Debug)]
pub enum Event<'a> {
    Started(ActionId, Reason),
    /// It was ended for want of memory, and will run again with more room. It is not reported as started again.
    Postponed(ActionId),
    Finished(ActionId, &'a Outcome),
    /// In a dry run, in place of the others.
    WouldRun(ActionId, Reason),
}

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// Why it failed, if it did.
    pub failure: Option<String>,
    /// Standard output and error, as they were interleaved.
    pub output: Vec<u8>,
    pub duration: Duration,
    /// In bytes, for all its processes together; 0 if unknown.
    pub peak_memory: u64,
}

/// Counts actions that are not quiet. The total falls as actions prove up to date, and rises as the graph grows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    pub finished: usize,
    pub total: usize,
}
