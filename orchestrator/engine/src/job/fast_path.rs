//! Asks a command's fast path what comes next, and takes it if its prerequisites are still up to date.

use std::io;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{CommandReport, Contents, Ending, Job};
use crate::action::Command;
use crate::dispatch::Permit;
use crate::files::{FileId, FileState};
use crate::graph::{Discovered, Graph, Step};
use crate::observe::Observation;

/// How far an action has come with its [`FastPath`](crate::FastPath).
#[derive(Clone, Default)]
pub(crate) struct Prerequisites {
    pub phase: Phase,
    /// The names of those that are up to date.
    pub done: FxHashSet<FileId>,
    /// All that they read and made.
    pub contents: Contents,
    /// What the stages among them printed.
    pub printed: Vec<u8>,
    pub has_stages: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Phase {
    /// It has no fast path.
    #[default]
    Plain,
    Unasked,
    /// A round has ended.
    Resumed,
    /// The fast path will run a compiler.
    Taking,
    Declined,
}

impl Phase {
    /// Whether the job only asks what comes next, or gathers what stages made. It then needs next to no memory.
    pub(crate) fn is_planning(self) -> bool {
        matches!(self, Self::Unasked | Self::Resumed)
    }

    pub(super) fn is_first(self) -> bool {
        matches!(self, Self::Plain | Self::Unasked)
    }
}

impl Job {
    /// What the scheduler must see to before this job starts again. `None` if it can go on.
    pub(super) fn next_step(&self) -> Option<Step> {
        let command = self.action.command()?;
        let graph = Graph::new(self.files.clone(), self.interpreter.clone());
        let is_done = |name| self.prerequisites.done.contains(&name);
        match self.interpreter.fast_path(command).map(|path| path.next(&*self.disk, command, &graph, &is_done)) {
            Some(Step::Take) if self.prerequisites.has_stages => None,
            step => Some(step.unwrap_or(Step::Decline)),
        }
    }

    /// Whether the prerequisites were built from the files as they were `before` this attempt.
    pub(super) fn has_prerequisites(&self, before: &FxHashMap<FileId, FileState>) -> bool {
        let stands = |(file, digest): &(FileId, _)| before.get(file).is_some_and(|seen| seen.digest() == *digest);
        matches!(self.prerequisites.phase, Phase::Resumed | Phase::Taking)
            && self.prerequisites.contents.iter().all(stands)
    }

    /// Records a prerequisite's failure, so that it is tried again only once a file that it may have read has changed.
    pub(super) fn record_failed_prerequisite(
        &self,
        command: &Command,
        ending: &mut Ending,
    ) -> io::Result<CommandReport> {
        let printed = std::mem::take(&mut ending.outcome.output);
        tracing::debug!("{} failed: {}", command.argv[0], String::from_utf8_lossy(&printed));
        for &file in &self.action.outputs {
            self.disk.write(&self.files.path(file), b"")?;
        }
        let consulted =
            self.predicted_inputs(command).into_iter().map(|file| self.files.path(file).to_path_buf()).collect();
        Ok(CommandReport { discovered: Discovered { consulted, ..Discovered::default() }, ..CommandReport::default() })
    }

    /// False if the command itself must run. What a fast path that failed has said is dropped.
    pub(super) fn take_fast_path(
        &self,
        permit: &Permit,
        command: &Command,
        ending: &mut Ending,
        observations: &mut Vec<Option<Observation>>,
    ) -> bool {
        let Some(fast_path) = self.interpreter.fast_path(command) else { return false };
        let mut run = |part: &Command| {
            if !self.is_wanted() {
                return None;
            }
            let exit = permit.run(part, command.observe).ok()?;
            observations.push(exit.observation);
            ending.outcome.peak_memory = ending.outcome.peak_memory.max(exit.peak_memory);
            exit.failure.is_none().then_some(exit.output)
        };
        let Some(output) = fast_path.take(&*self.disk, command, &self.prerequisites.printed, &mut run) else {
            return false;
        };
        ending.outcome.output = output;
        true
    }
}
