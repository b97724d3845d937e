//! Takes a command's shortcut, if its helpers still stand for the files as they are now.

use std::io;

use rustc_hash::FxHashMap;

use super::{Account, Contents, Ending, Job};
use crate::dispatch::Permit;
use crate::files::{FileId, Seen};
use crate::graph::{Action, Command, Discovered, Graph};
use opforge_base::Digest;

/// How far an action has come with its [`Shortcut`](crate::Shortcut).
#[derive(Clone, Default)]
pub(crate) enum Aid {
    #[default]
    Unasked,
    /// With all that its helpers read and made.
    Ready(Contents),
    Unavailable,
}

impl Job {
    /// The actions that are wanted before this one starts again.
    pub(super) fn helpers(&self) -> Vec<Action> {
        let command = self.action.command().filter(|_| matches!(self.aid, Aid::Unasked));
        let Some((command, Some(shortcut))) = command.map(|command| (command, &command.shortcut)) else {
            return Vec::new();
        };
        shortcut.helpers(&*self.disk, command, &Graph::new(self.files.clone()))
    }

    pub(super) fn borrowed(&self) -> &[(FileId, Option<Digest>)] {
        if let Aid::Ready(contents) = &self.aid { contents } else { &[] }
    }

    /// Whether the helpers' work is of the files as they stood `before` this attempt.
    pub(super) fn is_aided(&self, before: &FxHashMap<FileId, Seen>) -> bool {
        let stands = |(file, digest): &(FileId, _)| before.get(file).is_some_and(|seen| seen.digest() == *digest);
        matches!(self.aid, Aid::Ready(_)) && self.borrowed().iter().all(stands)
    }

    /// Records a helper's failure, so that it is tried again only once a file that it may have read has changed.
    pub(super) fn excuse(&self, command: &Command, ending: &mut Ending) -> io::Result<Account> {
        ending.outcome.output.clear();
        self.action.outputs.iter().try_for_each(|&file| self.disk.write(&self.files.path(file), b""))?;
        let consulted = self.foreseen(command).into_iter().map(|file| self.files.path(file).to_path_buf()).collect();
        Ok(Account { discovered: Discovered { consulted, ..Discovered::default() }, ..Account::default() })
    }

    /// False if the command itself must run. What a shortcut that failed has said is dropped.
    pub(super) fn cut_short(&self, permit: &Permit, command: &Command, ending: &mut Ending) -> bool {
        let mut run = |part: &Command| {
            let exit = self.is_wanted().then(|| permit.run(part).ok()).flatten()?;
            ending.outcome.peak_memory = ending.outcome.peak_memory.max(exit.peak_memory);
            exit.failure.is_none().then_some(exit.output)
        };
        let output = command.shortcut.as_ref().and_then(|shortcut| shortcut.take(&*self.disk, command, &mut run));
        output.map(|output| ending.outcome.output = output).is_some()
    }
}
