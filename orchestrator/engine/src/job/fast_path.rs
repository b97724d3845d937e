//! Takes a command's fast path, if its prerequisites still stand for the files as they are now.

use std::io;

use rustc_hash::FxHashMap;

use super::{CommandReport, Contents, Ending, Job};
use crate::dispatch::Permit;
use crate::files::{FileId, FileState};
use crate::graph::{Action, Command, Graph};
use crate::interpreter::Discovered;
use crate::observe::Observation;
use opforge_base::Digest;

/// How far an action has come with its [`FastPath`](crate::FastPath).
#[derive(Clone, Default)]
pub(crate) enum Prerequisites {
    #[default]
    Unasked,
    /// With all that its prerequisites read and made.
    Ready(Contents),
    Unavailable,
}

impl Job {
    /// The actions that are wanted before this one starts again.
    pub(super) fn prerequisite_actions(&self) -> Vec<Action> {
        let command = self.action.command().filter(|_| matches!(self.prerequisites, Prerequisites::Unasked));
        let Some((command, fast_path)) =
            command.and_then(|command| Some((command, self.interpreter.fast_path(command)?)))
        else {
            return Vec::new();
        };
        fast_path.prerequisite_actions(&*self.disk, command, &Graph::new(self.files.clone(), self.interpreter.clone()))
    }

    pub(super) fn borrowed(&self) -> &[(FileId, Option<Digest>)] {
        if let Prerequisites::Ready(contents) = &self.prerequisites { contents } else { &[] }
    }

    /// Whether the prerequisites' work is of the files as they stood `before` this attempt.
    pub(super) fn has_prerequisites(&self, before: &FxHashMap<FileId, FileState>) -> bool {
        let stands = |(file, digest): &(FileId, _)| before.get(file).is_some_and(|seen| seen.digest() == *digest);
        matches!(self.prerequisites, Prerequisites::Ready(_)) && self.borrowed().iter().all(stands)
    }

    /// Records a prerequisite's failure, so that it is tried again only once a file that it may have read has changed.
    pub(super) fn record_failed_prerequisite(
        &self,
        command: &Command,
        ending: &mut Ending,
    ) -> io::Result<CommandReport> {
        ending.outcome.output.clear();
        self.action.outputs.iter().try_for_each(|&file| self.disk.write(&self.files.path(file), b""))?;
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
        let mut run = |part: &Command| {
            let exit = self.is_wanted().then(|| permit.run_observed(part, command.observe).ok()).flatten()?;
            observations.push(exit.observation);
            ending.outcome.peak_memory = ending.outcome.peak_memory.max(exit.peak_memory);
            exit.failure.is_none().then_some(exit.output)
        };
        let output =
            self.interpreter.fast_path(command).and_then(|fast_path| fast_path.take(&*self.disk, command, &mut run));
        output.map(|output| ending.outcome.output = output).is_some()
    }
}
