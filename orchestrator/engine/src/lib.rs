//! Runs a graph of actions, in parallel, skipping those whose inputs and outputs have the recorded contents.
//!
//! The engine knows nothing of C++, TOML or the terminal. Its seams are the [`Disk`], the [`Executor`] and the
//! [`Observer`]; a [`Planner`] may add to the graph while it runs.

mod action;
mod cache;
mod dirty_check;
mod dispatch;
mod files;
mod graph;
mod job;
mod lock;
pub mod observe;
mod observer;
mod pool;
mod process;
mod reason;
mod schedule;
mod sources;
mod state;
mod stored;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use opforge_base::{Disk, Stamp, StatCache};

pub use action::{Action, Command, Rule, Threads, Work};
pub use cache::*;
pub use dispatch::*;
pub use files::FileId;
use files::Files;
pub use graph::{ActionId, Discovered, FastPath, Graph, Interpreter, PlainCommands, Round, Step};
pub use lock::Lock;
pub use observer::{Event, Notice, Observer, Origin, Outcome, Planner, Progress};
pub use pool::Jobs;
pub use process::*;
pub use reason::{Change, Reason};
use schedule::Run;
pub use schedule::{Chain, Session, Span};
pub use sources::Sources;
use state::State;
pub use stored::{Snapshot, StoredGraph, Suspect, Update};

/// What earlier builds recorded, and the means to run more.
pub struct Engine {
    disk: Arc<dyn Disk>,
    files: Arc<Files>,
    state: State,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub jobs: Jobs,
    /// The bytes that running commands may hold together; by default, what the executor's machine has to spare.
    pub memory: Option<u64>,
    /// Start nothing more after this many failures; 0 means never stop.
    pub failures_allowed: usize,
    /// Report what would run, and change nothing.
    pub dry_run: bool,
    /// Keep the times of the actions, for [`Session::take_spans`].
    pub timeline: bool,
    pub cancel: Cancel,
    /// Makes a run return at once, and leave what is running to the next run of its [`Session`].
    pub supersede: Cancel,
    pub cache: Cache,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            jobs: Jobs::cores(),
            memory: None,
            failures_allowed: 1,
            dry_run: false,
            timeline: false,
            cancel: Cancel::default(),
            supersede: Cancel::default(),
            cache: Cache::default(),
        }
    }
}

/// Stops a run from another thread or a signal handler.
#[derive(Clone, Debug, Default)]
pub struct Cancel(pub Arc<AtomicBool>);

impl Cancel {
    pub fn is_set(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    pub ran: usize,
    pub failed: usize,
    pub cancelled: bool,
    /// A file changed after something had been checked against it, so another run is needed.
    pub inputs_changed: bool,
    pub superseded: bool,
}

impl Summary {
    pub fn succeeded(&self) -> bool {
        self.failed == 0 && !self.cancelled && !self.superseded
    }
}

impl Engine {
    /// Loads the state at `path`. What is missing or damaged is rebuilt, so only an unreadable disk is an error.
    pub fn open(disk: Arc<dyn Disk>, path: &Path) -> io::Result<Self> {
        let (state, files) = State::load(&*disk, path)?;
        Ok(Self { disk, files: Arc::new(files), state })
    }

    /// As [`Self::open`], for an [`Update`] from a snapshot. It reads a record only once that is needed, so it cannot
    /// tell which outputs are obsolete.
    pub fn open_partly(disk: Arc<dyn Disk>, path: &Path) -> io::Result<Self> {
        let mut loaded = State::load_partial(&*disk, path)?;
        if loaded.is_none() {
            Self::open(disk.clone(), path)?.write_index()?;
            loaded = State::load_partial(&*disk, path)?;
        }
        let (state, files) = loaded.map_or_else(|| State::load(&*disk, path), Ok)?;
        Ok(Self { disk, files: Arc::new(files), state })
    }

    pub fn is_partial(&self) -> bool {
        self.state.is_partial()
    }

    /// Prepares the state for [`Self::open_partly`]. The engine must not be partial itself.
    pub fn write_index(&mut self) -> io::Result<()> {
        self.state.write_index(&*self.disk)
    }

    /// The stamps of the state at `path`. While they stay, no record has changed.
    pub fn stamps(path: &Path) -> [Option<Stamp>; 2] {
        state::stamps(path)
    }

    /// An empty graph that shares this engine's file ids.
    pub fn graph(&self, interpreter: Arc<dyn Interpreter>) -> Graph {
        Graph::new(self.files.clone(), interpreter)
    }

    /// Brings every action of `graph` up to date. Failed actions are in the summary; an error means that the state
    /// could not be written or the graph cannot be ordered.
    pub fn run(
        &mut self,
        graph: &mut Graph,
        session: &mut Session,
        frontend: &mut (impl Planner + Observer),
    ) -> io::Result<Summary> {
        Run::new(self, graph, session, frontend).run_all()
    }

    /// Starts the first actions of an old `graph` that read one of the `changed` files, ends the running ones that
    /// do, and returns. It vouches for nothing: the run that follows looks at every file, and adopts what was started.
    pub fn start_speculatively(
        &mut self,
        graph: &mut Graph,
        session: &mut Session,
        frontend: &mut (impl Planner + Observer),
        changed: &[PathBuf],
    ) -> io::Result<()> {
        let changed: Vec<FileId> = changed.iter().filter_map(|path| self.files.find(path)).collect();
        Run::new(self, graph, session, frontend).start_speculatively(&changed)
    }

    /// Waits for the actions that no run has adopted, and records them.
    pub fn drain(&mut self, session: &mut Session, frontend: &mut (impl Planner + Observer)) -> io::Result<Summary> {
        let mut graph = self.graph(Arc::new(PlainCommands));
        Run::new(self, &mut graph, session, frontend).drain()
    }

    /// Whether opening the state anew would shed much of it.
    pub fn is_mostly_history(&self) -> bool {
        self.state.is_mostly_history()
    }

    /// What the run of `graph`, which must be the last, depended on.
    pub fn sources(&self, graph: &Graph) -> Sources {
        Sources { files: self.files.clone(), seen: self.files.sources(|file| graph.producer(file).is_some()) }
    }

    /// The files that earlier builds made.
    pub fn outputs(&self) -> impl Iterator<Item = Arc<Path>> {
        let outputs = self.state.outputs_where(|_| true).into_iter().flat_map(|(_, outputs)| outputs);
        outputs.map(|(file, _)| self.files.path(file))
    }

    /// Deletes what earlier builds made in a `wanted` place and `graph` no longer makes. A file that was changed
    /// since is somebody's work, and stays.
    pub fn remove_obsolete(&mut self, graph: &Graph, wanted: impl Fn(&Path) -> bool) -> io::Result<()> {
        let is_obsolete = |file| graph.producer(file).is_none() && wanted(&self.files.path(file));
        for (name, outputs) in self.state.outputs_where(is_obsolete) {
            for (file, digest) in outputs.into_iter().filter(|&(file, _)| graph.producer(file).is_none()) {
                // What seems absent may be a link to a file that has just been removed.
                let seen = self.files.observe(&mut StatCache::new(&*self.disk), file);
                if seen.is_ok_and(|seen| {
                    [digest, None].contains(&seen.digest()) && !self.disk.may_have_directory(&self.files.path(file))
                }) {
                    self.disk.remove(&self.files.path(file))?;
                }
            }
            self.state.forget(&*self.disk, name)?;
        }
        Ok(())
    }
}
