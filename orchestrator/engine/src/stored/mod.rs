//! Brings a stored graph up to date, reading and running only the actions that a change affects.
//!
//! A [`Snapshot`] is taken when every action's record agrees with the disk. Later, only a file whose stamp differs from
//! the snapshot can disagree with a record. So an [`Update`] hashes those suspects, finds the records that name another
//! content, and makes a graph of their actions and of all that depends on them. That graph runs like any other.

mod graph;
mod snapshot;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::Engine;
use crate::files::FileId;
use crate::graph::{Graph, Interpreter};
use crate::state::{Record, State, VersionId};
pub use graph::StoredGraph;
use snapshot::{Class, Entry};
pub use snapshot::{Snapshot, Suspect};

pub struct Update {
    graph: StoredGraph,
    /// Of the files that are not suspects.
    snapshot: Snapshot,
    /// Each with whether an action makes it.
    suspects: IndexMap<FileId, bool, FxBuildHasher>,
    /// The names of the actions in the last graph.
    affected: Vec<FileId>,
    /// The outputs that were found changed while that graph ran.
    found_meanwhile: Vec<Suspect>,
}

impl Update {
    /// `changed` is what [`Snapshot::take_changed`] took from `snapshot`. No record may have been written since that
    /// was taken.
    pub fn new(engine: &Engine, graph: StoredGraph, snapshot: Snapshot, changed: Vec<Suspect>) -> Self {
        let mut update =
            Self { graph, snapshot, suspects: IndexMap::default(), affected: Vec::new(), found_meanwhile: Vec::new() };
        update.suspect(engine, changed);
        update
    }

    /// With no snapshot, every file is a suspect. The engine must not be partial. `None` if an action has no record.
    pub fn of_all(engine: &Engine, graph: StoredGraph) -> Option<Self> {
        let record = |name: Option<&Path>| engine.state.record(engine.files.find(name?)?);
        let records: Vec<&Record> = graph.names().map(record).collect::<Option<_>>()?;
        let mut suspects: IndexMap<FileId, bool, FxBuildHasher> =
            files_of(&engine.state, records.iter().copied()).map(|file| (file, false)).collect();
        suspects.extend(outputs_of(&engine.state, records.into_iter()).map(|file| (file, true)));
        Some(Self { graph, snapshot: Snapshot::default(), suspects, affected: Vec::new(), found_meanwhile: Vec::new() })
    }

    /// The actions that may have to run: none once all are up to date. Call it again after each run that succeeds, for a
    /// file may have been saved meanwhile. `None` if the stored graph or the state is damaged.
    pub fn next_graph(&mut self, engine: &mut Engine, interpreter: Arc<dyn Interpreter>) -> Option<Graph> {
        if !self.affected.is_empty() {
            self.suspect_what_ran(engine);
        }
        let graph = self.affected_graph(engine, interpreter.clone())?;
        if !self.snapshot.has_unchecked_outputs || self.needs_no_other_output(engine, &graph)? {
            return Some(graph);
        }
        let outputs = self.snapshot.take_changed_outputs(usize::MAX);
        if outputs.is_empty() {
            return Some(graph);
        }
        self.suspect(engine, outputs);
        self.affected_graph(engine, interpreter)
    }

    /// Looks at the outputs that have been left, on this thread alone. It is for the time while a graph runs.
    pub fn check_outputs(&mut self) {
        self.found_meanwhile.extend(self.snapshot.take_changed_outputs(1));
    }

    /// Whether `graph` can run before the outputs have been looked at, since those that it reads are as they were.
    fn needs_no_other_output(&self, engine: &mut Engine, graph: &Graph) -> Option<bool> {
        const FEW_ACTIONS: usize = 32;
        if graph.is_empty() || graph.actions().len() > FEW_ACTIONS {
            return Some(false);
        }
        // An action that adds others never runs in a stored graph.
        let running = graph.actions().iter().filter(|action| !action.expands);
        let needed = running.flat_map(|action| action.inputs.iter().chain(&action.after).copied());
        let needed: Vec<FileId> = needed.filter(|&file| graph.producer(file).is_none()).collect();
        engine.state.fetch_stamps(&engine.files, needed.iter().copied())?;
        let is_intact = |&file: &FileId| {
            let now = engine.disk.stamp(&engine.files.path(file)).ok().flatten();
            self.suspects.contains_key(&file) || engine.files.known(file).is_some_and(|(then, _)| now == Some(then))
        };
        Some(needed.iter().all(is_intact))
    }

    fn affected_graph(&mut self, engine: &mut Engine, interpreter: Arc<dyn Interpreter>) -> Option<Graph> {
        let suspects: Vec<FileId> = self.suspects.keys().copied().collect();
        engine.state.fetch_stamps(&engine.files, suspects.iter().copied())?;
        engine.files.begin_run();
        engine.files.observe_all(&*engine.disk, &suspects);
        let affected = self.find_affected(engine)?;
        self.affected = affected.values().copied().collect();
        let mut graph = engine.graph(interpreter);
        for number in affected.into_keys() {
            let action = self.graph.action(number, &graph)?;
            graph.add(action).ok()?;
        }
        Some(graph)
    }

    /// The suspects whose content is not what some record says.
    pub fn changed_files(&self, engine: &Engine) -> Vec<Arc<Path>> {
        let differing: FxHashSet<usize> = self.differing_versions(engine).into_iter().collect();
        let versions = engine.state.versions_of(records(&engine.state, &self.affected));
        let versions = versions.filter(|version| differing.contains(&version.index()));
        versions.map(|version| engine.files.path(engine.state.version(version).0)).collect()
    }

    /// The new snapshot, once [`Self::next_graph`] has found nothing to do.
    pub fn finish(mut self, engine: &mut Engine) -> Snapshot {
        engine.state.save_file_records(&*engine.disk, &engine.files);
        let entries: Vec<Entry> =
            self.suspects.iter().map(|(&file, &is_output)| entry(engine, file, is_output)).collect();
        self.snapshot.add(&entries);
        self.snapshot
    }

    fn suspect(&mut self, engine: &Engine, suspects: Vec<Suspect>) {
        for Suspect { path, is_output } in suspects {
            *self.suspects.entry(engine.files.intern(&path)).or_default() |= is_output;
        }
    }

    fn suspect_what_ran(&mut self, engine: &Engine) {
        let (files, state) = (&engine.files, &engine.state);
        let written: FxHashSet<FileId> = outputs_of(state, records(state, &self.affected)).collect();
        let named = files_of(state, records(state, &self.affected));
        let named: Vec<_> = named.map(|file| (files.path(file), written.contains(&file))).collect();
        let mut suspects = std::mem::take(&mut self.found_meanwhile);
        suspects.extend(self.snapshot.take_written_and_new(&named));
        suspects.extend(self.snapshot.take_changed_sources());
        self.suspect(engine, suspects);
    }

    /// In ascending order.
    fn differing_versions(&self, engine: &Engine) -> Vec<usize> {
        let differs = |&index: &usize| {
            let (file, recorded) = engine.state.version(VersionId::at(index));
            self.suspects.contains_key(&file) && engine.files.current(&*engine.disk, file) != Some(recorded)
        };
        (0..engine.state.version_count()).filter(differs).collect()
    }

    /// The names of the dirty actions and of all that depend on them, by their numbers.
    fn find_affected(&self, engine: &mut Engine) -> Option<BTreeMap<usize, FileId>> {
        let (disk, files) = (engine.disk.clone(), engine.files.clone());
        let differs = |file, recorded| files.current(&*disk, file) != Some(recorded);
        engine.state.fetch_dependents(&*disk, &files, self.suspects.keys().copied(), differs)?;
        let (differing, state) = (self.differing_versions(engine), &mut engine.state);
        let is_dirty = |&(name, record): &(FileId, &Record)| {
            let first_from = |start| differing.get(differing.partition_point(|&index| index < start));
            record.withdrawn
                || self.suspects.contains_key(&name) && record.has_lost_mode(&*disk, &files.path(name))
                || record.ranges().any(|range| first_from(range.start).is_some_and(|it| range.contains(it)))
        };
        let mut added: Vec<FileId> = state.records().filter(is_dirty).map(|(name, _)| name).collect();
        let mut affected = BTreeMap::new();
        loop {
            let is_new = |&name: &FileId| {
                self.graph.find(&files.path(name)).is_some_and(|number| affected.insert(number, name).is_none())
            };
            added.retain(is_new);
            if added.is_empty() {
                return Some(affected);
            }
            let may_change: FxHashSet<FileId> = outputs_of(state, records(state, &added)).collect();
            state.fetch_dependents(&*disk, &files, may_change.iter().copied(), |_, _| true)?;
            let may_change = |&input: &VersionId| may_change.contains(&state.version(input).0);
            let readers = state.records().filter(|(_, record)| record.inputs.iter().any(may_change));
            added = readers.map(|(name, _)| name).collect();
        }
    }
}

impl Engine {
    /// Of every file that the records of `graph` name. Its run must be the last, and must have succeeded.
    pub fn snapshot(&self, graph: &Graph) -> Snapshot {
        let needed = graph.iter().filter(|(_, action)| !action.is_prerequisite);
        let names: Vec<FileId> = needed.map(|(_, action)| action.name()).collect();
        let files: IndexSet<FileId, FxBuildHasher> = files_of(&self.state, records(&self.state, &names)).collect();
        let entries: Vec<Entry> =
            files.into_iter().map(|file| entry(self, file, graph.producer(file).is_some())).collect();
        let mut snapshot = Snapshot::default();
        snapshot.add(&entries);
        snapshot
    }
}

fn records<'a>(state: &'a State, names: &'a [FileId]) -> impl Iterator<Item = &'a Record> {
    names.iter().filter_map(|&name| state.record(name))
}

fn files_of<'a>(state: &'a State, records: impl Iterator<Item = &'a Record>) -> impl Iterator<Item = FileId> {
    state.versions_of(records).map(|version| state.version(version).0)
}

fn outputs_of<'a>(state: &'a State, records: impl Iterator<Item = &'a Record>) -> impl Iterator<Item = FileId> {
    records.flat_map(|record| &record.outputs).map(|&version| state.version(version).0)
}

/// The file as this run last saw it.
fn entry(engine: &Engine, file: FileId, is_output: bool) -> Entry {
    let (path, current) = (engine.files.path(file), engine.files.last_seen(file));
    if current == Some(None) {
        return Entry { path, class: Class::Absent, stamp: None };
    }
    let known = engine.files.known(file).filter(|&(_, digest)| current == Some(Some(digest)));
    Entry { path, class: if is_output { Class::Output } else { Class::Source }, stamp: known.map(|(stamp, _)| stamp) }
}
