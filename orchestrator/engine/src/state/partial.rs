//! A state that holds only the records which a build has asked for.
//!
//! | File | Holds |
//! |---|---|
//! | `state` | All the records, as the last build that read them all left them |
//! | `state.index` | Where they are in it |
//! | `state.recent` | A state file of its own, with the records that builds have copied from there or written since |
//!
//! A partial state is the third file's. The next build that reads all the records moves these back into the first.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use opforge_base::{Digest, Disk, RealDisk, Stamp, paths, stored};
use rustc_hash::{FxHashMap, FxHashSet};

use super::index::Index;
use super::log::Entry;
use super::{Record, State, Usage, VersionId, WordId};
use crate::files::{FileId, Files};

/// The recent records are moved back once they take more bytes than this, and more than a sixteenth of the others.
const MOST_RECENT: u64 = 256 << 10;

/// The file `state`, from which records are copied. Its numbers for files and versions are its own.
pub(super) struct Base {
    file: File,
    index: Index,
    frame: Vec<u8>,
    /// The file and the content of each version that has been read.
    versions: FxHashMap<u32, (u32, Option<Digest>)>,
    copied_versions: FxHashMap<u32, VersionId>,
    /// The names of the records that have been copied, or of which the partial state has its own.
    copied_records: FxHashSet<u32>,
}

pub(super) fn recent_path(state: &Path) -> PathBuf {
    state.with_added_extension("recent")
}

fn index_path(state: &Path) -> PathBuf {
    state.with_added_extension("index")
}

/// While these stay, no record has changed.
pub(crate) fn stamps(state: &Path) -> [Option<Stamp>; 2] {
    [state, &recent_path(state)].map(|path| RealDisk.stamp(path).ok().flatten())
}

impl State {
    /// `None` if there is no index for the file as it is, or the recent records have grown too many.
    pub(crate) fn load_partial(disk: &dyn Disk, path: &Path) -> io::Result<Option<(Self, Files)>> {
        let [Some(stamp), recent] = stamps(path) else { return Ok(None) };
        if recent.is_some_and(|recent| recent.size > MOST_RECENT.max(stamp.size / 16)) {
            return Ok(None);
        }
        let Some(index) = Index::open(&index_path(path), stamp) else { return Ok(None) };
        let (mut state, files) = Self::read(disk, &recent_path(path))?;
        state.base = Some(Box::new(Base {
            file: File::open(path)?,
            index,
            frame: Vec::new(),
            versions: FxHashMap::default(),
            copied_versions: FxHashMap::default(),
            copied_records: FxHashSet::default(),
        }));
        Ok(Some((state, files)))
    }

    pub(crate) fn is_partial(&self) -> bool {
        self.base.is_some()
    }

    /// It must not be partial.
    pub(crate) fn write_index(&mut self, disk: &dyn Disk) -> io::Result<()> {
        self.flush(disk)?;
        let bytes = disk.read(&self.path)?;
        match disk.stamp(&self.path)?.and_then(|stamp| Index::encode(&bytes, stamp)) {
            Some(index) => disk.write(&index_path(&self.path), &index),
            None => disk.remove(&index_path(&self.path)),
        }
    }

    /// Copies the records of these names, and what they took. What cannot be read, is built again.
    pub(crate) fn fetch(&mut self, files: &Files, names: impl Iterator<Item = FileId>) {
        self.with_base(|state, base| {
            for (number, name) in base.find(files, names) {
                base.copy_record(state, files, number)?;
                if !state.usages.contains_key(&name) {
                    base.copy_usage(state, files, number)?;
                }
            }
            Some(())
        });
    }

    /// Copies the stamps of these files, so that the unchanged ones need not be hashed.
    pub(crate) fn fetch_stamps(&mut self, files: &Files, wanted: impl Iterator<Item = FileId>) -> Option<()> {
        self.with_base(|_, base| {
            for (number, file) in base.find(files, wanted.filter(|&file| files.known(file).is_none())) {
                if let Some(known) = base.known(number)? {
                    files.restore_known(file, known);
                }
            }
            Some(())
        })
    }

    /// Copies each record that lists one of `suspects` with a content that is `outdated`, or that made one of them as
    /// a program which can no longer be run. `None` if a record cannot be read.
    pub(crate) fn fetch_dependents(
        &mut self,
        disk: &dyn Disk,
        files: &Files,
        suspects: impl Iterator<Item = FileId>,
        outdated: impl Fn(FileId, Option<Digest>) -> bool,
    ) -> Option<()> {
        self.with_base(|state, base| {
            let (mut versions, mut names) = (Vec::new(), Vec::new());
            for (number, file) in base.find(files, suspects) {
                for version in Vec::from_iter(base.index.versions_of(number)) {
                    if outdated(file, base.version(version)?.1) {
                        versions.push(version);
                    }
                }
                if base.index.file(number)?.is_executable && !disk.is_executable(&files.path(file)) {
                    names.push(number);
                }
            }
            versions.sort_unstable();
            names.extend(base.index.records_with(&versions)?);
            names.into_iter().try_for_each(|name| base.copy_record(state, files, name))
        })
    }

    fn with_base(&mut self, work: impl FnOnce(&mut Self, &mut Base) -> Option<()>) -> Option<()> {
        let Some(mut base) = self.base.take() else { return Some(()) };
        let result = work(self, &mut base);
        self.base = Some(base);
        result
    }
}

impl Base {
    /// The number that each of the files has here, and perhaps those of others with the same hash.
    fn find(&self, files: &Files, wanted: impl Iterator<Item = FileId>) -> Vec<(u32, FileId)> {
        wanted.flat_map(|file| self.index.find(&files.path(file)).map(move |number| (number, file))).collect()
    }

    fn entry(&mut self, offset: u32) -> Option<Entry<'_>> {
        self.file.seek(SeekFrom::Start(offset.into())).ok()?;
        stored::read_frame(&mut self.file, &mut self.frame)?;
        Some(stored::take_value(&self.frame)?.0)
    }

    fn version(&mut self, number: u32) -> Option<(u32, Option<Digest>)> {
        if let Some(&known) = self.versions.get(&number) {
            return Some(known);
        }
        let Entry::Version(file, digest) = self.entry(self.index.version_offset(number)?)? else { return None };
        Some(*self.versions.entry(number).or_insert((file.0, digest)))
    }

    fn known(&mut self, file: u32) -> Option<Option<(Stamp, Digest)>> {
        let offset = self.index.file(file)?.stamp;
        if offset == 0 {
            return Some(None);
        }
        let Entry::FileRecord(_, stamp, digest) = self.entry(offset)? else { return None };
        Some(Some((stamp, digest)))
    }

    fn intern(&mut self, files: &Files, file: u32) -> Option<FileId> {
        let Entry::File(path) = self.entry(self.index.file(file)?.path)? else { return None };
        Some(files.intern(paths::from_bytes(path)?))
    }

    fn copy_version(&mut self, state: &mut State, files: &Files, version: VersionId) -> Option<VersionId> {
        let number = version.index() as u32;
        if let Some(&copy) = self.copied_versions.get(&number) {
            return Some(copy);
        }
        let (own, digest) = self.version(number)?;
        let file = self.intern(files, own)?;
        let is_new = state.find_version(file, digest).is_none();
        let copy = state.intern_version(files, file, digest);
        if is_new
            && let Some((stamp, digest)) = files.known(file).map_or_else(|| self.known(own), |it| Some(Some(it)))?
        {
            files.restore_known(file, (stamp, digest));
            stored::append_value(&Entry::FileRecord(file, stamp, digest), &mut state.pending);
        }
        self.copied_versions.insert(number, copy);
        Some(copy)
    }

    fn copy_words(&mut self, state: &mut State, words: &[WordId]) -> Option<Vec<WordId>> {
        let mut copies = Vec::new();
        for word in words {
            let Entry::Word(text) = self.entry(self.index.word_offset(word.0)?)? else { return None };
            copies.extend(state.intern_words([text]));
        }
        Some(copies)
    }

    fn copy_record(&mut self, state: &mut State, files: &Files, name: u32) -> Option<()> {
        let row = self.index.file(name)?;
        if row.record == 0 || !self.copied_records.insert(name) || state.record(self.intern(files, name)?).is_some() {
            return Some(());
        }
        let Entry::Done(Cow::Owned(old)) = self.entry(row.record)? else { return None };
        let (arguments, variables) = (self.copy_words(state, &old.arguments)?, self.copy_words(state, &old.variables)?);
        let mut copy = |version| self.copy_version(state, files, version);
        let record = Record {
            key: old.key,
            arguments,
            variables,
            inputs: old.inputs.iter().copied().map(&mut copy).collect::<Option<_>>()?,
            discovered: old.discovered.iter().map(&mut copy).collect::<Option<_>>()?,
            outputs: old.outputs.iter().copied().map(&mut copy).collect::<Option<_>>()?,
            withdrawn: old.withdrawn || row.is_withdrawn,
            is_executable: row.is_executable,
        };
        state.insert(record);
        Some(())
    }

    fn copy_usage(&mut self, state: &mut State, files: &Files, file: u32) -> Option<()> {
        let offset = self.index.file(file)?.usage;
        if offset != 0 {
            let Entry::Used(_, usage) = self.entry(offset)? else { return None };
            let (file, name) = (self.intern(files, file)?, self.intern(files, usage.name.0)?);
            state.usages.entry(file).or_insert(Usage { name, ..usage });
        }
        Some(())
    }
}
