//! What earlier builds did: for each action, its key and the contents of every file it saw or made.

#[cfg(test)]
mod fuzz;
mod index;
mod log;
mod partial;
mod record;

use std::borrow::Cow;
use std::io;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use opforge_base::{Digest, Disk, stored};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::action::{Action, concealed};
use crate::files::{FileId, Files};
use crate::job::{Contents, Evidence};
use log::Entry;
pub(crate) use partial::stamps;
use record::WordId;
pub(crate) use record::{Record, Usage, VersionId};

#[derive(Default)]
pub(crate) struct State {
    path: PathBuf,
    versions: IndexSet<(FileId, Option<Digest>), FxBuildHasher>,
    words: IndexSet<Box<str>, FxBuildHasher>,
    /// By first output.
    records: FxHashMap<FileId, Record>,
    /// By first output, and by history key.
    usages: FxHashMap<FileId, Usage>,
    /// How many records have been written, those since replaced too.
    written: usize,
    /// How many files have an entry.
    logged_files: usize,
    /// Entries not yet on disk.
    pending: Vec<u8>,
    /// Whether the file on disk is exactly what precedes `pending`. If not, `pending` starts with the header.
    appendable: bool,
    /// Where the other records are, if it is [`partial`].
    base: Option<Box<partial::Base>>,
    /// It has taken in the records of a partial state, whose file must go before any newer record is written.
    has_recent: bool,
}

impl State {
    fn empty(path: &Path) -> Self {
        Self { path: path.to_owned(), pending: log::HEADER.to_vec(), ..Self::default() }
    }

    /// Writes nothing. A file that is damaged or mostly history is replaced at the next write.
    pub(crate) fn load(disk: &dyn Disk, path: &Path) -> io::Result<(Self, Files)> {
        let (mut state, files) = Self::read(disk, path)?;
        let recent = partial::recent_path(path);
        if disk.stamp(&recent)?.is_some() {
            let (recent, recent_files) = Self::read(disk, &recent)?;
            state.absorb(&files, &recent, &recent_files);
            state.has_recent = true;
        }
        Ok((state, files))
    }

    fn read(disk: &dyn Disk, path: &Path) -> io::Result<(Self, Files)> {
        let bytes = if disk.stamp(path)?.is_some() { disk.read(path)? } else { Vec::new() };
        Ok(Self::parse(&bytes, path))
    }

    fn parse(bytes: &[u8], path: &Path) -> (Self, Files) {
        let (mut state, files) = (Self::empty(path), Files::default());
        let Some(mut rest) = bytes.strip_prefix(log::HEADER) else { return (state, files) };
        let mut file_records = 0;
        while let Some((entry, after)) = stored::take_value(rest) {
            state.written += usize::from(matches!(entry, Entry::Done(_)));
            file_records += usize::from(matches!(entry, Entry::FileRecord(..)));
            if state.replay(entry, &files).is_none() {
                break;
            }
            rest = after;
        }
        if !rest.is_empty()
            || state.is_mostly_history()
            || state.has_plain_values()
            || file_records > 3 * files.len() + 256
        {
            return state.compacted(&files);
        }
        (state.logged_files, state.pending, state.appendable) = (files.len(), Vec::new(), true);
        (state, files)
    }

    /// Whether it has variables as `NAME=VALUE`, as a state of this version may. A value may be a secret, and must
    /// not stay on the disk.
    fn has_plain_values(&self) -> bool {
        self.records.values().flat_map(|record| &record.variables).any(|word| self.words[word.0 as usize].contains('='))
    }

    pub(crate) fn is_mostly_history(&self) -> bool {
        self.written > 3 * self.records.len() + 256
    }

    /// `None` if the entry does not fit those before it.
    fn replay(&mut self, entry: Entry<'_>, files: &Files) -> Option<()> {
        let count = files.len();
        let known = |file: FileId| (file.index() < count).then_some(file);
        match entry {
            Entry::File(path) => {
                if files.intern(opforge_base::paths::from_bytes(path)?).index() != count {
                    return None;
                }
            }
            Entry::Word(word) => {
                if !self.words.insert(word.into()) {
                    return None;
                }
            }
            Entry::Version(file, digest) => {
                if !self.versions.insert((known(file)?, digest)) {
                    return None;
                }
            }
            Entry::FileRecord(file, stamp, digest) => files.restore_known(known(file)?, (stamp, digest)),
            Entry::Done(record) => {
                let mut words = record.arguments.iter().chain(&record.variables);
                let fits = record.discovered.is_ordered()
                    && record.ranges().all(|range| range.end <= self.versions.len())
                    && words.all(|word| (word.0 as usize) < self.words.len());
                let name = *record.outputs.first().filter(|_| fits)?;
                self.records.insert(self.version(name).0, record.into_owned());
            }
            Entry::Withdrawn(name) => self.records.get_mut(&name)?.withdrawn = true,
            Entry::Executable(name) => self.records.get_mut(&name)?.is_executable = true,
            Entry::Forgotten(name) => drop(self.records.remove(&name)),
            Entry::Used(file, usage) => drop(self.usages.insert(known(usage.name).and(known(file))?, usage)),
        }
        Some(())
    }

    /// What is still in force, numbered anew.
    fn compacted(&self, old_files: &Files) -> (Self, Files) {
        let (mut state, files) = (Self::empty(&self.path), Files::default());
        state.absorb(&files, self, old_files);
        (state, files)
    }

    /// Takes in the records of `other`. Its versions keep their order, which keeps runs of them together.
    fn absorb(&mut self, files: &Files, other: &Self, other_files: &Files) {
        let renumber = |file| files.intern(&other_files.path(file));
        let mut renumbered = vec![VersionId::at(0); other.versions.len()];
        for version in other.versions_of(other.records.values()) {
            let (old, digest) = other.version(version);
            let file = renumber(old);
            renumbered[version.index()] = self.intern_version(files, file, digest);
            if let Some((stamp, digest)) = other_files.known(old).filter(|&known| files.known(file) != Some(known)) {
                files.restore_known(file, (stamp, digest));
                stored::append_value(&Entry::FileRecord(file, stamp, digest), &mut self.pending);
            }
        }
        let versions = |old: &[VersionId]| old.iter().map(|version| renumbered[version.index()]).collect();
        let conceal = |word: &str| {
            word.split_once('=').map_or_else(|| word.to_owned(), |(name, value)| concealed(name, value.as_bytes()))
        };
        for record in other.records.values() {
            let record = Record {
                arguments: self.intern_words(other.words(&record.arguments)),
                variables: self.intern_words(other.words(&record.variables).into_iter().map(conceal)),
                inputs: versions(&record.inputs),
                discovered: record.discovered.iter().map(|version| renumbered[version.index()]).collect(),
                outputs: versions(&record.outputs),
                ..*record
            };
            self.insert(record);
        }
        for (&file, usage) in &other.usages {
            self.note_usage(files, renumber(file), Usage { name: renumber(usage.name), ..*usage });
        }
    }

    /// Each with its name.
    pub(crate) fn records(&self) -> impl Iterator<Item = (FileId, &Record)> {
        self.records.iter().map(|(&name, record)| (name, record))
    }

    pub(crate) fn record(&self, name: FileId) -> Option<&Record> {
        self.records.get(&name)
    }

    pub(crate) fn usage(&self, name: FileId) -> Option<Usage> {
        self.usages.get(&name).copied()
    }

    /// Its own, or else that of the last with its history key.
    pub(crate) fn usage_of(&self, action: &Action) -> Option<Usage> {
        self.usage(action.name()).or_else(|| self.usage(action.history_key?))
    }

    pub(crate) fn words(&self, words: &[WordId]) -> Vec<&str> {
        words.iter().map(|word| &*self.words[word.0 as usize]).collect()
    }

    pub(crate) fn version(&self, version: VersionId) -> (FileId, Option<Digest>) {
        self.versions[version.index()]
    }

    pub(crate) fn find_version(&self, file: FileId, digest: Option<Digest>) -> Option<VersionId> {
        self.versions.get_index_of(&(file, digest)).map(VersionId::at)
    }

    pub(crate) fn versions_of_files(&self, files: &[FileId]) -> Vec<VersionId> {
        let versions = self.versions.iter().enumerate();
        versions.filter(|(_, (file, _))| files.contains(file)).map(|(index, _)| VersionId::at(index)).collect()
    }

    pub(crate) fn version_count(&self) -> usize {
        self.versions.len()
    }

    /// Each version that any of `records` lists, once and in order.
    pub(crate) fn versions_of<'a>(&self, records: impl Iterator<Item = &'a Record>) -> impl Iterator<Item = VersionId> {
        let mut ranges: Vec<_> = records.flat_map(Record::ranges).collect();
        ranges.sort_unstable_by_key(|range| range.start);
        let mut next = 0;
        let new_parts = ranges.into_iter().flat_map(move |range| {
            let start = range.start.max(next);
            next = range.end.max(next);
            start..next
        });
        new_parts.map(VersionId::at)
    }

    /// The name and outputs of each record whose name is `wanted`.
    pub(crate) fn outputs_where(&self, wanted: impl Fn(FileId) -> bool) -> Vec<(FileId, Contents)> {
        let outputs = |record: &Record| record.outputs.iter().map(|&version| self.version(version)).collect();
        self.records.iter().filter(|(name, _)| wanted(**name)).map(|(name, record)| (*name, outputs(record))).collect()
    }

    /// Called before an action starts, so that no record vouches for what it leaves half written.
    pub(crate) fn withdraw(&mut self, disk: &dyn Disk, name: FileId) -> io::Result<()> {
        let Some(record) = self.records.get_mut(&name).filter(|record| !record.withdrawn) else { return Ok(()) };
        record.withdrawn = true;
        stored::append_value(&Entry::Withdrawn(name), &mut self.pending);
        self.flush(disk)
    }

    pub(crate) fn forget(&mut self, disk: &dyn Disk, name: FileId) -> io::Result<()> {
        self.records.remove(&name);
        stored::append_value(&Entry::Forgotten(name), &mut self.pending);
        self.flush(disk)
    }

    pub(crate) fn commit(
        &mut self,
        disk: &dyn Disk,
        files: &Files,
        action: &Action,
        evidence: Evidence,
    ) -> io::Result<()> {
        let arguments = self.intern_words(action.command().into_iter().flat_map(|command| &command.argv));
        let variables = self.intern_words(action.command().into_iter().flat_map(|command| command.variables()));
        let mut versions = |contents: Contents| -> Vec<VersionId> {
            contents.into_iter().map(|(file, digest)| self.intern_version(files, file, digest)).collect()
        };
        let record = Record {
            key: action.key(),
            arguments,
            variables,
            inputs: versions(evidence.inputs),
            discovered: versions(evidence.discovered).into_iter().collect(),
            outputs: versions(evidence.outputs),
            withdrawn: false,
            is_executable: disk.is_executable(&files.path(action.name())),
        };
        self.insert(record);
        self.flush(disk)
    }

    /// It reaches the disk with the next write.
    pub(crate) fn note_usage(&mut self, files: &Files, file: FileId, usage: Usage) {
        self.log_files_to(files, file.max(usage.name));
        stored::append_value(&Entry::Used(file, usage), &mut self.pending);
        self.usages.insert(file, usage);
    }

    /// Stores the hashes that this run worked out. Losing them costs only time, so a full disk is no error here.
    pub(crate) fn save_file_records(&mut self, disk: &dyn Disk, files: &Files) {
        for (file, stamp, digest) in files.take_new_file_records() {
            self.log_files_to(files, file);
            stored::append_value(&Entry::FileRecord(file, stamp, digest), &mut self.pending);
        }
        let _ = self.flush(disk);
    }

    fn insert(&mut self, record: Record) {
        self.written += 1;
        stored::append_value(&Entry::Done(Cow::Borrowed(&record)), &mut self.pending);
        let name = self.version(record.outputs[0]).0;
        if record.is_executable {
            stored::append_value(&Entry::Executable(name), &mut self.pending);
        }
        self.records.insert(name, record);
    }

    fn intern_words(&mut self, words: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<WordId> {
        let mut intern = |word: &str| {
            self.words.get_index_of(word).unwrap_or_else(|| {
                stored::append_value(&Entry::Word(word), &mut self.pending);
                self.words.insert_full(word.into()).0
            })
        };
        words.into_iter().map(|word| WordId(intern(word.as_ref()) as u32)).collect()
    }

    fn intern_version(&mut self, files: &Files, file: FileId, digest: Option<Digest>) -> VersionId {
        let (index, is_new) = self.versions.insert_full((file, digest));
        if is_new {
            self.log_files_to(files, file);
            stored::append_value(&Entry::Version(file, digest), &mut self.pending);
        }
        VersionId::at(index)
    }

    fn log_files_to(&mut self, files: &Files, last: FileId) {
        while self.logged_files <= last.index() {
            let path = files.path(FileId(self.logged_files as u32));
            stored::append_value(&Entry::File(path.as_os_str().as_encoded_bytes()), &mut self.pending);
            self.logged_files += 1;
        }
    }

    /// After a failure `pending` is kept, so later entries never take the numbers of lost ones.
    fn flush(&mut self, disk: &dyn Disk) -> io::Result<()> {
        if self.has_recent {
            disk.remove(&partial::recent_path(&self.path))?;
            self.has_recent = false;
        }
        match (self.pending.is_empty(), self.appendable) {
            (true, _) => {}
            (false, true) => self.append(disk)?,
            (false, false) => disk.write(&self.path, &self.pending)?,
        }
        self.pending.clear();
        self.appendable = true;
        Ok(())
    }

    /// A full disk may take a part, which must not be written twice.
    fn append(&mut self, disk: &dyn Disk) -> io::Result<()> {
        let size = || disk.stamp(&self.path).ok().flatten().map(|stamp| stamp.size);
        let before = size();
        disk.append(&self.path, &self.pending).inspect_err(|_| {
            let written = before.zip(size()).map_or(0, |(before, after)| after.saturating_sub(before));
            self.pending.drain(..self.pending.len().min(written as usize));
        })
    }
}
