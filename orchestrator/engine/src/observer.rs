//! How a front end is told of a run's events, and adds actions to it.

use std::time::Duration;

use crate::action::Action;
use crate::graph::{ActionId, Graph};
use crate::reason::Reason;

pub trait Observer {
    /// Called on the thread that started the run.
    fn observe(&mut self, graph: &Graph, notice: Notice<'_>);
}

pub trait Planner {
    /// Adds the actions that could not be known before `action` was up to date, and returns false if it found an
    /// error instead. In a dry run the action's outputs may be `outdated` or absent.
    fn extend(&mut self, _graph: &mut Graph, _action: ActionId, _outdated: bool) -> bool {
        true
    }

    /// Whether it finds out by itself if a file was saved during the run, and so needs no
    /// [`Summary::inputs_changed`](crate::Summary::inputs_changed).
    fn checks_files_again(&self) -> bool {
        false
    }

    /// Asked of each action that is dirty. If it cannot run, it counts as failed, with no event.
    fn can_run(&mut self, _graph: &Graph, _action: &Action) -> bool {
        true
    }
}

pub struct Notice<'a> {
    /// It may be of a superseded run, and so in no graph.
    pub action: &'a Action,
    pub reason: &'a Reason,
    pub event: Event<'a>,
    pub progress: Progress,
}

#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    Started,
    /// It was ended for want of memory, and will run again with more room. It is not reported as started again.
    Postponed,
    /// It was given up, with no result. It may be started again.
    Abandoned,
    Finished(&'a Outcome),
    /// In a dry run, in place of the others.
    WouldRun,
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
    pub origin: Origin,
}

/// Where a result came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    #[default]
    Here,
    /// With the time that it once took to make.
    Cache(Duration),
    Remote,
}

impl Outcome {
    /// How long it would take to run.
    pub(crate) fn work(&self) -> Duration {
        if let Origin::Cache(duration) = self.origin { duration } else { self.duration }
    }
}

/// Counts actions that are not quiet. The total falls as actions prove up to date, and rises as the graph grows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    pub finished: usize,
    pub total: usize,
}
