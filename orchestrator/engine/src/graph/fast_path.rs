//! Another way to a command's result: by a precompiled header, or by running a driver's stages as actions.
//!
//! A fast path is in no key, so it must not change the result. It is asked only once the command has to run on this
//! machine. It answers with rounds of prerequisites, which join the graph then, once for all who ask. Each is an
//! ordinary action with its own record and cache entry, so one whose inputs are unchanged does not run.

use opforge_base::Disk;

use crate::action::{Action, Command};
use crate::files::FileId;
use crate::graph::Graph;

/// Its methods are called on workers' threads.
pub trait FastPath: Send + Sync {
    /// `is_done` knows, by their first outputs, the actions that earlier rounds needed.
    fn next(&self, disk: &dyn Disk, command: &Command, graph: &Graph, is_done: &dyn Fn(FileId) -> bool) -> Step;

    /// Leaves the files that `command` would, and returns what it would print. The stages have `printed` that much.
    /// `run` gives what a part printed, or `None` if that failed. After `None`, the command itself runs.
    fn take(
        &self,
        disk: &dyn Disk,
        command: &Command,
        printed: &[u8],
        run: &mut dyn FnMut(&Command) -> Option<Vec<u8>>,
    ) -> Option<Vec<u8>>;
}

pub enum Step {
    Wait(Box<Round>),
    Take,
    /// The command itself must run.
    Decline,
}

#[derive(Default)]
pub struct Round {
    /// The fast path is asked again once these are up to date. They may depend on each other.
    pub needed: Vec<Action>,
    /// A later round will need these, and they can start now.
    pub early: Vec<Action>,
    /// A guess at an action of the next round, for a core that would be idle. It is kept if the guess was right.
    pub speculative: Option<Action>,
    /// Whether a stage that fails shows that the command would. If not, the command runs to tell.
    pub is_exact: bool,
    /// Earlier rounds go first, since more waits for them.
    pub is_last: bool,
}
