//! Actions connected by their files, with the interpreter that carries out their rules.

mod fast_path;
mod interpreter;

use std::ops::{Index, Range};
use std::path::Path;
use std::sync::Arc;

use crate::action::Action;
use crate::files::{FileId, Files};
pub use fast_path::{FastPath, Round, Step};
pub use interpreter::{Discovered, Interpreter, PlainCommands};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ActionId(pub(crate) u32);

impl ActionId {
    /// Ids count up from 0, so that callers can keep their own facts in a vector.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

pub struct Graph {
    files: Arc<Files>,
    interpreter: Arc<dyn Interpreter>,
    actions: Vec<Arc<Action>>,
    /// By file; shorter than the file table where the rest are sources.
    producers: Vec<Option<ActionId>>,
    /// How many actions it had when its run began.
    initial_count: usize,
    /// Each run of actions that an action which `expands` added, in order.
    expansions: Vec<(Range<usize>, ActionId)>,
}

impl Graph {
    pub(crate) fn new(files: Arc<Files>, interpreter: Arc<dyn Interpreter>) -> Self {
        Self {
            files,
            interpreter,
            actions: Vec::new(),
            producers: Vec::new(),
            initial_count: 0,
            expansions: Vec::new(),
        }
    }

    pub(crate) fn interpreter(&self) -> &Arc<dyn Interpreter> {
        &self.interpreter
    }

    /// The id of an absolute path. Paths are told apart by their spelling.
    pub fn file(&self, path: impl AsRef<Path>) -> FileId {
        self.files.intern(path.as_ref())
    }

    pub fn path(&self, file: FileId) -> Arc<Path> {
        self.files.path(file)
    }

    pub fn producer(&self, file: FileId) -> Option<ActionId> {
        self.producers.get(file.index()).copied().flatten()
    }

    /// Adds an action. What makes its inputs must be added before the engine next looks at the graph.
    ///
    /// # Errors
    /// An output that another action already makes.
    ///
    /// # Panics
    /// If the action has no output.
    pub fn add(&mut self, action: Action) -> Result<ActionId, FileId> {
        assert!(!action.outputs.is_empty(), "an action needs an output");
        if let Some(&taken) = action.outputs.iter().find(|&&file| self.producer(file).is_some()) {
            return Err(taken);
        }
        let id = ActionId(self.actions.len() as u32);
        self.producers.resize(self.files.len(), None);
        for output in &action.outputs {
            self.producers[output.index()] = Some(id);
        }
        self.actions.push(Arc::new(action));
        Ok(id)
    }

    pub(crate) fn begin_run(&mut self) {
        self.initial_count = self.actions.len();
    }

    pub(crate) fn is_late(&self, id: ActionId) -> bool {
        id.index() >= self.initial_count
    }

    /// Notes that `origin` added the actions from the index `start` on.
    pub(crate) fn note_expansion(&mut self, origin: ActionId, start: usize) {
        self.expansions.push((start..self.actions.len(), origin));
    }

    pub(crate) fn added_by(&self, id: ActionId) -> Option<ActionId> {
        let (range, origin) =
            self.expansions.get(self.expansions.partition_point(|(range, _)| range.end <= id.index()))?;
        range.contains(&id.index()).then_some(*origin)
    }

    pub fn iter(&self) -> impl Iterator<Item = (ActionId, &Action)> {
        (0..).map(ActionId).zip(self.actions.iter().map(|action| &**action))
    }

    pub fn is_empty(&self) -> bool {
        self.actions.is_empty()
    }

    pub(crate) fn actions(&self) -> &[Arc<Action>] {
        &self.actions
    }
}

impl Index<ActionId> for Graph {
    type Output = Action;

    fn index(&self, id: ActionId) -> &Action {
        &self.actions[id.index()]
    }
}
