//! The actions that are running, which may outlast the graph that they came from.
//!
//! When a save supersedes a run, the next run has a new graph. It adopts each running action that it would start in the
//! same way, and abandons those that the save outdates.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use rustc_hash::FxHashMap;

use super::timeline::{Span, Timeline};
use crate::Options;
use crate::action::Action;
use crate::dispatch::{Dispatcher, Ended};
use crate::graph::{ActionId, Graph};
use crate::job::{Ending, InputSnapshot};
use crate::process::{Executor, TaskId};
use crate::reason::Reason;

/// The processes and job slots of one or more runs. Dropping it ends what still runs.
pub struct Session {
    pub(super) dispatcher: Dispatcher<Ending>,
    pub(super) options: Options,
    pub(super) running: FxHashMap<TaskId, RunningAction>,
    pub(super) timeline: Timeline,
}

/// An action that has started, and whose end has not been reported.
pub(super) struct RunningAction {
    pub action: Arc<Action>,
    pub reason: Reason,
    pub snapshot: Arc<InputSnapshot>,
    pub start: Instant,
    pub claim: Claim,
    /// It was added while its graph ran, so a new graph may yet come to have it.
    pub is_late: bool,
    /// The observer has been told that it started.
    pub is_announced: bool,
    /// See [`Session::retry_failures`].
    pub retries_on_failure: bool,
    /// Its result, kept until a run claims it.
    pub ended: Option<Ended<Ending>>,
}

pub(super) enum Claim {
    /// The present run started it.
    Own(ActionId),
    /// An earlier run did. These actions are checked once it has ended.
    Inherited(Vec<ActionId>),
}

impl Session {
    pub fn new(executor: Arc<dyn Executor>, options: &Options) -> Self {
        Self {
            dispatcher: Dispatcher::new(executor, options),
            options: options.clone(),
            running: FxHashMap::default(),
            timeline: Timeline::default(),
        }
    }

    /// The actions that have ended since the last call, if [`Options::timeline`] asks for them.
    pub fn take_spans(&mut self) -> Vec<Span> {
        std::mem::take(&mut self.timeline).spans
    }

    /// Ends the actions of superseded runs that `graph` does not have. One that was added while its graph ran is kept
    /// until `graph` `is_complete`, when every action that still runs is ended.
    pub fn cancel_obsolete(&mut self, graph: &Graph, is_complete: bool) {
        let is_unwanted = |running: &RunningAction| {
            is_complete || !running.is_late && graph.producer(running.action.name()).is_none()
        };
        let unwanted: Vec<TaskId> =
            self.running.iter().filter(|(_, running)| is_unwanted(running)).map(|(&task, _)| task).collect();
        for task in unwanted {
            self.abandon(task);
        }
    }

    /// Says that files have changed since the present actions began. One that fails does not tell what it read, so it
    /// may have been mended already, and the run that adopts it starts it again.
    pub fn retry_failures(&mut self) {
        for running in self.running.values_mut() {
            running.retries_on_failure = true;
        }
    }

    pub(super) fn abandon(&mut self, task: TaskId) {
        self.running[&task].snapshot.abandoned.store(true, Ordering::Relaxed);
        self.dispatcher.interrupt(task);
    }

    /// An earlier run's action that writes one of the same files.
    pub(super) fn conflicting_task(&self, action: &Action) -> Option<TaskId> {
        let overlaps =
            |running: &RunningAction| running.action.outputs.iter().any(|output| action.outputs.contains(output));
        let mut inherited = self.running.iter().filter(|(_, running)| matches!(running.claim, Claim::Inherited(_)));
        inherited.find(|(_, running)| overlaps(running)).map(|(&task, _)| task)
    }

    /// Called as a run returns.
    pub(super) fn disown(&mut self) {
        self.dispatcher.clear();
        for running in self.running.values_mut() {
            running.claim = Claim::Inherited(Vec::new());
        }
    }
}

impl RunningAction {
    pub(super) fn is_awaited(&self) -> bool {
        !matches!(&self.claim, Claim::Inherited(waiting) if waiting.is_empty())
    }

    pub(super) fn is_abandoned(&self) -> bool {
        self.snapshot.abandoned.load(Ordering::Relaxed)
    }
}
