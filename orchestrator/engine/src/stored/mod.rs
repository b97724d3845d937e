//! Brings a stored graph up to date, reading and running only the actions that a change affects.
//!
//! A [`Snapshot`] is taken when every action's record agrees with the disk. Later, only a file whose stamp differs from
//! the snapshot can disagree with a record. So an [`Update`] hashes those suspects, finds the records that name another
//! content, and makes a graph of their actions and of all that depends on them. That graph runs like any other.

mod graph;
mod snapshot;

use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::Engine;
use crate::files::FileId;
use crate::graph::Graph;
use crate::interpreter::Interpreter;
use crate::state::{Record, State, VersionId};
pub use graph::StoredGraph;
pub use snapshot::Snapshot;
use snapshot::{Class, Entry};

pub struct Update {
    graph: StoredGraph,
    /// The first output of each stored action.
    names: Vec<FileId>,
    /// Of the files that are not suspects.
    snapshot: Snapshot,
    suspects: IndexSet<FileId, FxBuildHasher>,
    /// The numbers of the actions in the last graph.
    affected: Vec<usize>,
}

impl Update {
    /// `changed` is what [`Snapshot::take_changed`] gave. There is no `snapshot` if any record has been written since
    /// it was taken, and then every file is a suspect. `None` if an action has no record.
    pub fn new(engine: &Engine, graph: StoredGraph, snapshot: Option<Snapshot>, changed: &[PathBuf]) -> Option<Self> {
        let recorded = |name| engine.files.find(name).filter(|&name| engine.state.record(name).is_some());
        let names: Vec<FileId> = graph.names().map(|name| recorded(name?)).collect::<Option<_>>()?;
        let suspects = match snapshot {
            Some(_) => changed.iter().map(|path| engine.files.intern(path)).collect(),
            None => files_of(&engine.state, records(&engine.state, &names)).collect(),
        };
        Some(Self { graph, names, snapshot: snapshot.unwrap_or_default(), suspects, affected: Vec::new() })
    }

    /// The actions that may have to run: none once all are up to date. Call it again after each run that succeeds, for a
    /// file may have been saved meanwhile. `None` if the stored graph is damaged.
    pub fn next_graph(&mut self, engine: &Engine, interpreter: Arc<dyn Interpreter>) -> Option<Graph> {
        if !self.affected.is_empty() {
            self.suspect_what_ran(engine);
        }
        engine.files.begin_run();
        engine.files.observe_all(&*engine.disk, &self.suspects.iter().copied().collect::<Vec<_>>());
        self.affected = self.find_affected(engine);
        let mut graph = engine.graph(interpreter);
        for &number in &self.affected {
            let action = self.graph.action(number, &graph)?;
            graph.add(action).ok()?;
        }
        Some(graph)
    }

    /// The suspects whose content is not what some record says.
    pub fn changed_files(&self, engine: &Engine) -> Vec<Arc<std::path::Path>> {
        let differing: FxHashSet<usize> = self.differing_versions(engine).into_iter().collect();
        let affected = self.affected.iter().filter_map(|&number| engine.state.record(self.names[number]));
        let versions = engine.state.versions_of(affected).filter(|version| differing.contains(&version.index()));
        versions.map(|version| engine.files.path(engine.state.version(version).0)).collect()
    }

    /// The new snapshot, once [`Self::next_graph`] has found nothing to do.
    pub fn finish(mut self, engine: &mut Engine) -> Snapshot {
        engine.state.save_file_records(&*engine.disk, &engine.files);
        let outputs = records(&engine.state, &self.names).flat_map(|record| &record.outputs);
        let outputs = outputs.map(|&version| engine.state.version(version).0);
        let outputs: FxHashSet<FileId> = outputs.filter(|file| self.suspects.contains(file)).collect();
        let entries: Vec<Entry> =
            self.suspects.iter().map(|&file| entry(engine, file, outputs.contains(&file))).collect();
        self.snapshot.add(&entries);
        self.snapshot
    }

    fn suspect_what_ran(&mut self, engine: &Engine) {
        let (files, state) = (&engine.files, &engine.state);
        let ran = || self.affected.iter().filter_map(|&number| state.record(self.names[number]));
        let written: FxHashSet<FileId> =
            ran().flat_map(|record| &record.outputs).map(|&version| state.version(version).0).collect();
        let named: Vec<_> = files_of(state, ran()).map(|file| (files.path(file), written.contains(&file))).collect();
        let mut paths = self.snapshot.take_written_and_new(&named);
        // Nothing but this build writes outputs while it holds the lock.
        paths.extend(self.snapshot.take_changed_among(|class| class != Class::Output));
        self.suspects.extend(paths.iter().map(|path| files.intern(path)));
    }

    /// In ascending order.
    fn differing_versions(&self, engine: &Engine) -> Vec<usize> {
        let mut is_suspect = vec![false; engine.files.len()];
        for file in &self.suspects {
            is_suspect[file.index()] = true;
        }
        let differs = |&index: &usize| {
            let (file, recorded) = engine.state.version(VersionId::at(index));
            is_suspect[file.index()] && engine.files.current(&*engine.disk, file) != Some(recorded)
        };
        (0..engine.state.version_count()).filter(differs).collect()
    }

    fn find_affected(&self, engine: &Engine) -> Vec<usize> {
        let (state, differing) = (&engine.state, self.differing_versions(engine));
        let is_dirty = |record: &Record| {
            let first_from = |start| differing.get(differing.partition_point(|&index| index < start));
            let name = state.version(record.outputs[0]).0;
            record.withdrawn
                || self.suspects.contains(&name) && record.has_lost_mode(&*engine.disk, &engine.files.path(name))
                || record.ranges().any(|range| first_from(range.start).is_some_and(|it| range.contains(it)))
        };
        let (mut added, mut others): (Vec<_>, Vec<_>) =
            records(state, &self.names).enumerate().partition(|(_, record)| is_dirty(record));
        let (mut affected, mut may_change) = (Vec::new(), vec![false; engine.files.len()]);
        let file_index = |&version: &VersionId| state.version(version).0.index();
        while !added.is_empty() {
            for (number, record) in added {
                affected.push(number);
                for output in &record.outputs {
                    may_change[file_index(output)] = true;
                }
            }
            let reads_one = |record: &Record| record.inputs.iter().any(|input| may_change[file_index(input)]);
            added = others.extract_if(.., |(_, record)| reads_one(record)).collect();
        }
        affected.sort_unstable();
        affected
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

/// The file as this run last saw it.
fn entry(engine: &Engine, file: FileId, is_output: bool) -> Entry {
    let (path, current) = (engine.files.path(file), engine.files.last_seen(file));
    if current == Some(None) {
        return Entry { path, class: Class::Absent, stamp: None };
    }
    let known = engine.files.known(file).filter(|&(_, digest)| current == Some(Some(digest)));
    Entry { path, class: if is_output { Class::Output } else { Class::Source }, stamp: known.map(|(stamp, _)| stamp) }
}
