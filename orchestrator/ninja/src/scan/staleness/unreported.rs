//! The files that a compiler or linker was seen to use, and that neither the manifest nor a depfile names: its own
//! programs and libraries, embedded files, what a wrapper reads, and the system's libraries.
//!
//! Most edges have the same ones. So each list is a file in `.opforge/ninja-inputs` that is named by its hash, and a
//! build looks at each list once. The build database has an edge's list, and a hash of what its files held.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use opforge_base::paths::lexical;
use opforge_base::{Disk, RealDisk, is_header, is_listing};
use opforge_engine::observe::{Observation, ObservedInput, Seen};
use rustc_hash::{FxHashMap, FxHashSet};

use super::programs::content;
use crate::command::entries;
use crate::disk;
use crate::logs::{InputsRecord, Record};
use crate::manifest::{EdgeId, NodeId};
use crate::names::{hash, hash_numbers};
use crate::paths::{own_directory, tidied, to_bytes, to_path};
use crate::scan::Scan;

/// By list, the hash of what its files hold. `None` if the list is lost.
#[derive(Default)]
pub(crate) struct UnreportedLists(FxHashMap<u64, Option<u64>>);

/// What was seen, without the `reported` files, which are relative to `directory` or absolute.
pub(crate) fn unreported<'a>(
    observation: &Observation,
    directory: &Path,
    reported: impl Iterator<Item = &'a [u8]>,
) -> Vec<ObservedInput> {
    let reported: FxHashSet<PathBuf> = reported.map(|path| lexical(&directory.join(to_path(path)))).collect();
    // Whoever passes `-MMD` wants the system's headers left out, and each source has others.
    let is_system_header = |input: &ObservedInput| {
        let path = input.path.strip_prefix(directory).unwrap_or(&input.path);
        input.is_spelled_absolute && path.iter().any(|part| part == "include")
    };
    let is_other = |input: &&ObservedInput| {
        !is_listing(&input.path) && !is_system_header(input) && !reported.contains(&lexical(&input.path))
    };
    let (absent, present): (Vec<_>, Vec<_>) =
        observation.inputs.iter().filter(is_other).partition(|input| input.seen == Seen::Absent);
    // A search for a header is the business of `shadows`. Of the others, those count that could find a tool or a library.
    let stems: FxHashSet<&OsStr> = present.iter().filter_map(|input| input.path.file_prefix()).collect();
    let could_count = |input: &&ObservedInput| match input.path.extension().and_then(OsStr::to_str) {
        Some("cfg") => true,
        Some("gch") => false,
        _ if is_header(&input.path) => false,
        _ => input.path.file_prefix().is_some_and(|stem| stem == "specs" || stems.contains(stem)),
    };
    present.iter().copied().chain(absent.into_iter().filter(could_count)).cloned().collect()
}

impl Scan {
    /// Keeps the `inputs` of the run of `record`, but for those on which the manifest has the last word.
    pub(crate) fn record_unreported(&mut self, edge: EdgeId, record: &Record, mut inputs: Vec<ObservedInput>) {
        let declared: FxHashSet<NodeId> = self.graph.causes(edge).collect();
        inputs.retain(|input| !self.is_in_manifest(&input.path, &declared));
        let key = self.graph.edge_key(edge);
        let is_steady = |input: &ObservedInput| input.seen.holds(&RealDisk, &input.path);
        // What changes during two runs in a row is another program's log, and must not keep the build from ending.
        if self.logs.database.inputs_record(key).is_some_and(|last| last.has_raced) {
            inputs.retain(is_steady);
        }
        let mut paths: Vec<&[u8]> = inputs.iter().map(|input| self.programs.local(to_bytes(&input.path))).collect();
        paths.sort_unstable();
        paths.dedup();
        let list = paths.join(&0);
        let (name, contents) = (hash(&list), self.hash_contents(&list));
        let has_raced = !inputs.iter().all(is_steady);
        let path = self.list_path(name);
        let is_stored = || std::fs::read(&path).is_ok_and(|stored| stored == list);
        // A nested build that stores the same list at the same time can make this write fail.
        if !is_stored()
            && let Err(error) = RealDisk.write(&path, &list)
            && !is_stored()
        {
            return tracing::debug!("{} is not written, so its files are not tracked: {error}", path.display());
        }
        self.unreported.0.insert(name, Some(contents));
        let inputs = InputsRecord { started: record.started, list: name, contents, has_raced };
        self.logs.database.set_inputs_record(key, inputs);
    }

    /// Whether one of the files that the run of `record` was seen to use has changed since.
    pub(crate) fn has_unreported_change(&mut self, edge: EdgeId, record: &Record) -> bool {
        let then = self.logs.database.inputs_record(self.graph.edge_key(edge));
        let Some(then) = then.filter(|then| then.started == record.started) else { return false };
        if !self.unreported.0.contains_key(&then.list) {
            let list = std::fs::read(self.list_path(then.list)).ok().filter(|list| hash(list) == then.list);
            let contents = list.map(|list| self.hash_contents(&list));
            self.unreported.0.insert(then.list, contents);
        }
        then.has_raced || self.unreported.0[&then.list] != Some(then.contents)
    }

    /// What the build makes is a dependency only if the manifest says so. Meson reaches its libraries through links.
    fn is_in_manifest(&self, path: &Path, declared: &FxHashSet<NodeId>) -> bool {
        let is_known = |path: &Path| {
            let path = tidied(to_bytes(path));
            let mut nodes = [self.programs.local(&path), &path].into_iter().filter_map(|path| self.graph.find(path));
            nodes.any(|node| declared.contains(&node) || self.graph.is_generated(node))
        };
        let spelled = to_path(self.programs.local(to_bytes(path))).into_owned();
        is_known(&spelled) || spelled.is_relative() && path.canonicalize().is_ok_and(|real| is_known(&real))
    }

    fn list_path(&self, name: u64) -> PathBuf {
        own_directory(self.graph.manifest.build_directory()).join("ninja-inputs").join(format!("{name:016x}"))
    }

    fn hash_contents(&mut self, list: &[u8]) -> u64 {
        let mut contents = Vec::new();
        for path in entries(list) {
            let stamp = disk::stat(path).unwrap_or_default();
            contents.push(if stamp.is_file() { content(&mut self.logs.database, path, stamp) } else { 0 });
        }
        hash_numbers(&contents)
    }
}
