//! What the engine asks of a front end about the actions that it runs.
//!
//! Actions are plain data. What only the front end understands, such as how to read a depfile, is in an action's
//! [`Rule`], and one [`Interpreter`] for the whole graph carries the rules out.

use std::path::{Path, PathBuf};

use opforge_base::Disk;

use super::fast_path::FastPath;
use crate::action::{Action, Command, Rule};
use crate::cache::CachePolicy;
use crate::observe::Observation;

/// Its methods are called on workers' threads. An error fails the action.
pub trait Interpreter: Send + Sync {
    /// Does a [`Work::Builtin`](crate::Work::Builtin), whose first output is `output`.
    fn run(&self, _disk: &dyn Disk, _rule: &Rule, _output: &Path) -> Result<Discovered, String> {
        Err("this graph has no built-in actions".to_owned())
    }

    /// Called before a command, each time that it runs. What it depends on must be in the command's `salt`.
    fn prepare(&self, _disk: &dyn Disk, _command: &Command) -> Result<(), String> {
        Ok(())
    }

    /// Why an action must run although its record holds, if the front end knows of a reason. It is asked on the
    /// scheduler's thread.
    fn outdated(&self, _action: &Action) -> Option<String> {
        None
    }

    /// Takes out of what a command was seen to read what is no input of it. It is called before [`Self::discover`].
    fn review(&self, _command: &Command, _observation: &mut Observation) {}

    /// Reads what a command that exited 0 says it used, given what it printed.
    fn discover(&self, _disk: &dyn Disk, _command: &Command, _printed: &[u8]) -> Result<Discovered, String> {
        Ok(Discovered::default())
    }

    /// With one, the result may come from the cache or from another machine.
    fn cache_policy(&self, _command: &Command) -> Option<Box<dyn CachePolicy + '_>> {
        None
    }

    fn fast_path(&self, _command: &Command) -> Option<Box<dyn FastPath + '_>> {
        None
    }
}

/// For a graph of commands that read only their declared inputs.
pub struct PlainCommands;

impl Interpreter for PlainCommands {}

/// Inputs that were learned by running.
#[derive(Clone, Debug, Default)]
pub struct Discovered {
    pub read: Vec<PathBuf>,
    /// Files that may be absent, and whose coming or going matters.
    pub consulted: Vec<PathBuf>,
}
