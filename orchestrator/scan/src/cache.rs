//! Each source's facts from an earlier run, with every path that they depend on.
//!
//! It is one file: a table of inputs, then the entries. A run with nothing changed reads that file, takes one `stat` of
//! each input however many sources share it, and writes nothing.

use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use opforge_base::{Digest, Disk, RealDisk, Stamp, stored};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::facts::Facts;
use crate::pre::files::stamp_of;
use crate::source::Source;
use crate::{Shared, interned};

/// Another release may read the same source differently.
const HEADER: &[u8] = concat!("opforge scan 8 ", env!("CARGO_PKG_VERSION"), "\n").as_bytes();

/// The hash of a file that could not be read. No contents have it, so the file is tried again.
const UNREADABLE: Digest = Digest([0; 32]);

type Key = Digest;

pub(crate) struct Cache {
    file: PathBuf,
    started: i64,
    inputs: Vec<Input>,
    entries: FxHashMap<Key, Entry>,
    keys: Vec<Key>,
    changed: bool,
}

#[derive(Serialize, Deserialize)]
struct Input {
    #[serde(with = "interned::path")]
    path: Arc<Path>,
    /// `None` for a path at which a header was looked for and not found.
    stamp: Option<Stamp>,
    /// `None` if only its presence mattered.
    hash: Option<Digest>,
    racy: bool,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    key: Key,
    #[serde(with = "interned::path")]
    source: Arc<Path>,
    /// The differences between the ascending numbers of its inputs, which mostly fit in a byte.
    gaps: Vec<u32>,
    facts: Facts,
}

impl Entry {
    fn inputs(&self) -> impl Iterator<Item = usize> {
        self.gaps.iter().scan(0, |number, &gap| {
            *number += gap as usize;
            Some(*number)
        })
    }

    fn set_inputs(&mut self, mut numbers: Vec<u32>) {
        numbers.sort_unstable();
        numbers.dedup();
        self.gaps = numbers.iter().scan(0, |last, &number| Some(number - std::mem::replace(last, number))).collect();
    }
}

impl Cache {
    /// Keeps the entries that are still true. A file that is damaged, or of another version, gives none.
    pub(crate) fn open(directory: &Path, sources: &[Source]) -> Cache {
        let (file, started) = (directory.join("scan.bin"), RealDisk.now());
        let (mut inputs, entries) = read(&file).unwrap_or_default();
        let mut changed = false;
        let valid: Vec<bool> = inputs.iter_mut().map(|input| input.check(started, &mut changed)).collect();
        let entries = entries.into_iter().filter(|entry| entry.inputs().all(|input| valid.get(input) == Some(&true)));
        let entries = entries.map(|entry| (entry.key, entry)).collect();
        Cache { file, started, inputs, entries, keys: sources.iter().map(key).collect(), changed }
    }

    pub(crate) fn has(&self, index: usize) -> bool {
        self.entries.contains_key(&self.keys[index])
    }

    /// Adds the facts of freshly scanned sources, each with its index and the files that it depends on.
    pub(crate) fn add(&mut self, sources: &[Source], fresh: Vec<(usize, Facts, Vec<u32>)>, shared: &Shared) {
        let mut numbers: Vec<Option<u32>> = Vec::new();
        for (index, facts, files) in fresh {
            let number = |id| {
                *crate::store::slot(&mut numbers, id).get_or_insert_with(|| {
                    let file = shared.files.get(id);
                    let hash = file.text.get().map(|text| text.as_ref().map_or(UNREADABLE, |text| text.hash));
                    let racy = hash == Some(UNREADABLE) || file.stamp.is_some_and(|stamp| stamp.is_racy(self.started));
                    self.inputs.push(Input { path: file.probed.as_path().into(), stamp: file.stamp, hash, racy });
                    self.inputs.len() as u32 - 1
                })
            };
            let key = self.keys[index];
            let mut entry = Entry { key, source: sources[index].path.as_path().into(), gaps: Vec::new(), facts };
            entry.set_inputs(files.into_iter().map(number).collect());
            self.entries.insert(key, entry);
            self.changed = true;
        }
    }

    /// Saves if there is anything new, and gives every source's facts.
    pub(crate) fn close(mut self, sources: &[Source]) -> Vec<Facts> {
        if self.changed {
            stored::log_failure("the scan", self.save(sources));
        }
        let mut first: FxHashMap<Key, usize> = FxHashMap::default();
        let mut all: Vec<Facts> = Vec::with_capacity(self.keys.len());
        for (index, key) in self.keys.iter().enumerate() {
            let earlier = *first.entry(*key).or_insert(index);
            all.push(self.entries.remove(key).map_or_else(|| all[earlier].clone(), |entry| entry.facts));
        }
        all
    }

    fn save(&mut self, sources: &[Source]) -> std::io::Result<()> {
        // An entry for a source that this run did not ask about stays; one for an older command line goes.
        let paths: FxHashSet<&Path> = sources.iter().map(|source| source.path.as_path()).collect();
        let keys: FxHashSet<&Key> = self.keys.iter().collect();
        self.entries.retain(|key, entry| keys.contains(key) || !paths.contains(&*entry.source));
        let mut kept: Vec<&Input> = Vec::new();
        let mut by_content = FxHashMap::default();
        let mut numbers = vec![None; self.inputs.len()];
        for entry in self.entries.values_mut() {
            let renumber = |old: usize| {
                *numbers[old].get_or_insert_with(|| {
                    let input = &self.inputs[old];
                    *by_content.entry((input.path.as_os_str(), input.hash, input.stamp.is_some())).or_insert_with(
                        || {
                            kept.push(input);
                            kept.len() as u32 - 1
                        },
                    )
                })
            };
            entry.set_inputs(entry.inputs().map(renumber).collect());
        }
        let entries: Vec<&Entry> = self.entries.values().collect();
        RealDisk.write(&self.file, &interned::with_tables(|| stored::encode(HEADER, &(kept, entries))))
    }
}

impl Input {
    /// Whether the file is as it was. One that only has a new stamp gets that, and sets `changed`.
    fn check(&mut self, now: i64, changed: &mut bool) -> bool {
        let stamp = stamp_of(&self.path);
        let (Some(stamp), Some(hash)) = (stamp, self.hash) else { return stamp.is_some() == self.stamp.is_some() };
        if Some(stamp) == self.stamp && !self.racy {
            return true;
        }
        let same = self.stamp.is_some_and(|old| old.size == stamp.size)
            && RealDisk.digest(&self.path).is_ok_and(|digest| digest == hash);
        if same {
            let before = (self.stamp, self.racy);
            (self.stamp, self.racy) = (Some(stamp), stamp.is_racy(now));
            *changed |= before != (self.stamp, self.racy);
        }
        same
    }
}

fn read(file: &Path) -> Option<(Vec<Input>, Vec<Entry>)> {
    let bytes = RealDisk.read(file).ok()?;
    interned::with_tables(|| stored::decode(HEADER, &bytes))
}

fn key(source: &Source) -> Key {
    struct Bytes(Vec<u8>);
    impl Hasher for Bytes {
        fn write(&mut self, bytes: &[u8]) {
            self.0.extend(bytes);
        }

        fn finish(&self) -> u64 {
            self.0.len() as u64
        }
    }
    let Source { path, language, standard, include, forced_includes, macros, target } = source;
    let mut bytes = Bytes(Vec::with_capacity(512));
    (language, standard, macros, target, include.len()).hash(&mut bytes);
    // A `Path` hashes without its separators.
    for path in [path].into_iter().chain(include).chain(forced_includes) {
        path.as_os_str().hash(&mut bytes);
    }
    Digest::of(&bytes.0)
}
