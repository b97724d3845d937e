//! A graph in a file, from which only the actions that a change affects are read.
//!
//! ```text
//! HEADER, a frame with the `Index`, then a frame for each action
//! ```

use std::ffi::OsString;
use std::fs::File;
use std::io::{Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexSet;
use opforge_base::paths::{self, fold};
use opforge_base::{env, stored};
use rustc_hash::FxBuildHasher;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::action::{Action, Command, Rule, Work};
use crate::graph::{ActionId, Graph};

/// A front end must not use a graph that another build of opforge stored, so this guards only against a mix-up.
const HEADER: &[u8] = b"opforge-graph 1\n";

type Environment = Arc<[(String, Option<OsString>)]>;

pub struct StoredGraph {
    file: File,
    /// Where the first action's frame starts.
    start: u64,
    index: Index,
    environments: Vec<Environment>,
}

#[derive(Serialize, Deserialize)]
struct Index {
    /// The front end's own.
    context: Rule,
    environments: Vec<Vec<(String, Variable)>>,
    /// The first output of each action, folded. The actions are in the order of these.
    #[serde(with = "serde_bytes")]
    names: Vec<u8>,
    /// Where each action's name starts and ends, and where its frame ends.
    places: Vec<(u32, u32, u64)>,
}

#[derive(Serialize, Deserialize)]
enum Variable {
    /// As this process has it. The value may be a secret, so it is not stored.
    Inherited,
    Given(Option<OsString>),
}

impl StoredGraph {
    /// The file for a graph that has run to its end. It holds only while the variables of [`env::names_read`] keep
    /// their values. `None` if a path is not Unicode.
    pub fn encode(graph: &Graph, context: &impl Serialize) -> Option<Vec<u8>> {
        let (mut names, mut places, mut frames) = (Vec::new(), Vec::new(), Vec::new());
        let mut environments = IndexSet::<Environment, FxBuildHasher>::default();
        let named = |(id, action): (ActionId, &Action)| (key(&graph.path(action.name())), id);
        let mut sorted: Vec<_> = graph.iter().filter(|(_, action)| !action.is_prerequisite).map(named).collect();
        sorted.sort_unstable();
        for (name, id) in sorted {
            let mut action = graph[id].clone();
            // It was planned from that action's output, so it may run only once that is known to be the same.
            action.after.extend(graph.added_by(id).map(|origin| graph[origin].name()));
            let environment = action.command().map(|command| environments.insert_full(command.environment.clone()).0);
            let action = action.map_files(|file| graph.path(file));
            let start = u32::try_from(names.len()).ok()?;
            names.extend(name);
            stored::append_frame(&postcard::to_stdvec(&(action, environment)).ok()?, &mut frames);
            places.push((start, u32::try_from(names.len()).ok()?, frames.len() as u64));
        }
        let variable = |(name, value): &(String, Option<OsString>)| {
            (
                name.clone(),
                if env::var_os(name) == *value { Variable::Inherited } else { Variable::Given(value.clone()) },
            )
        };
        let environments = environments.iter().map(|environment| environment.iter().map(variable).collect()).collect();
        let mut bytes = stored::encode(HEADER, &Index { context: Rule::new(context), environments, names, places });
        bytes.append(&mut frames);
        Some(bytes)
    }

    /// `None` if it is missing, of another version, cut or garbled.
    pub fn open(path: &Path) -> Option<Self> {
        let mut file = File::open(path).ok()?;
        let index: Index = stored::read(HEADER, &mut file)?;
        let variable = |(name, variable): &(String, Variable)| match variable {
            Variable::Inherited => (name.clone(), env::var_os(name)),
            Variable::Given(value) => (name.clone(), value.clone()),
        };
        let environments =
            index.environments.iter().map(|variables| variables.iter().map(variable).collect()).collect();
        Some(Self { start: file.stream_position().ok()?, file, index, environments })
    }

    /// What was given to [`Self::encode`].
    pub fn context<T: DeserializeOwned>(&self) -> T {
        self.index.context.value()
    }

    /// The first output of each action.
    pub(super) fn names(&self) -> impl Iterator<Item = Option<&Path>> {
        self.index.places.iter().map(|place| paths::from_bytes(self.name_at(place)))
    }

    /// The number of the action with this first output.
    pub(super) fn find(&self, name: &Path) -> Option<usize> {
        let key = key(name);
        self.index.places.binary_search_by(|place| self.name_at(place).cmp(&key)).ok()
    }

    fn name_at(&self, &(start, end, _): &(u32, u32, u64)) -> &[u8] {
        &self.index.names[start as usize..end as usize]
    }

    /// `None` if its frame is damaged.
    pub(super) fn action(&mut self, number: usize, graph: &Graph) -> Option<Action> {
        let (start, mut frame) = (number.checked_sub(1).map_or(0, |last| self.index.places[last].2), Vec::new());
        self.file.seek(SeekFrom::Start(self.start + start)).ok()?;
        stored::read_frame(&mut self.file, &mut frame)?;
        let ((mut action, environment), _): ((Action<PathBuf>, Option<usize>), _) = stored::take_value(&frame)?;
        if let Work::Command(command) = &mut action.work {
            set_environment(command, self.environments.get(environment?)?);
        }
        Some(action.map_files(|path| graph.file(path)))
    }
}

fn key(name: &Path) -> Vec<u8> {
    fold(name).as_os_str().as_encoded_bytes().to_vec()
}

fn set_environment(command: &mut Command, environment: &Environment) {
    command.environment = environment.clone();
    for part in &mut command.earlier {
        set_environment(part, environment);
    }
}
