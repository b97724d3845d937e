//! What earlier builds did: for each action, its key and the contents of every file it saw or made.

mod log;

use std::borrow::Cow;
use std::io;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::disk::Disk;
use crate::files::{FileId, Files};
use crate::job::{Contents, Evidence};
use crate::observer::Outcome;
use log::Entry;

/// One content of one file. Records list these, so a header that a thousand compiles share is stored and compared once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct VersionId(u32);

impl VersionId {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    pub key: Digest,
    pub inputs: Vec<VersionId>,
    pub discovered: Vec<VersionId>,
    pub outputs: Vec<VersionId>,
    pub milliseconds: u64,
    pub peak_memory: u64,
}

impl Record {
    pub(crate) fn versions(&self) -> impl Iterator<Item = VersionId> {
        self.inputs.iter().chain(&self.discovered).chain(&self.outputs).copied()
    }
}

pub(crate) struct State {
    path: PathBuf,
    versions: IndexSet<(FileId, Option<Digest>), FxBuildHasher>,
    /// By first output.
    records: FxHashMap<FileId, Record>,
    /// How many files have an entry.
    logged_files: usize,
    /// Entries not yet on disk.
    pending: Vec<u8>,
    /// Whether the file on disk is exactly what precedes `pending`. If not, `pending` starts with the header.
    appendable: bool,
}

impl State {
    fn empty(path: &Path) -> Self {
        let (versions, records) = Default::default();
        Self {
            path: path.to_owned(),
            versions,
            records,
            logged_files: 0,
            pending: log::HEADER.to_vec(),
            appendable: false,
        }
    }

    /// Writes nothing. A file that is damaged or mostly history is replaced at the next write.
    pub(crate) fn load(disk: &dyn Disk, path: &Path) -> io::Result<(Self, Files)> {
        let bytes = if disk.stamp(path)?.is_some() { disk.read(path)? } else { Vec::new() };
        let (mut state, files) = (Self::empty(path), Files::default());
        let Some(mut rest) = bytes.strip_prefix(log::HEADER) else { return Ok((state, files)) };
        let mut history = 0;
        while let Some((entry, after)) = log::decode(rest) {
            history += usize::from(matches!(entry, Entry::Done(_) | Entry::Memo(..)));
            if state.replay(entry, &files).is_none() {
                break;
            }
            rest = after;
        }
        if !rest.is_empty() || history > 2 * (state.records.len() + files.len()) + 256 {
            return Ok(state.compacted(&files));
        }
        (state.logged_files, state.pending, state.appendable) = (files.len(), Vec::new(), true);
        Ok((state, files))
    }

    /// `None` if the entry does not fit those before it.
    fn replay(&mut self, entry: Entry<'_>, files: &Files) -> Option<()> {
        let count = files.len();
        let known = |file: FileId| (file.index() < count).then_some(file);
        match entry {
            Entry::File(path) => (files.intern(Path::new(log::decode_path(path)?)).index() == count).then_some(())?,
            Entry::Version(file, digest) => self.versions.insert((known(file)?, digest)).then_some(())?,
            Entry::Memo(file, stamp, digest) => files.restore_memo(known(file)?, (stamp, digest)),
            Entry::Done(record) => {
                record.versions().all(|version| version.index() < self.versions.len()).then_some(())?;
                self.records.insert(self.version(*record.outputs.first()?).0, record.into_owned());
            }
            Entry::Withdrawn(file) => drop(self.records.remove(&file)),
        }
        Some(())
    }

    /// The live records alone, with their files numbered anew.
    fn compacted(&self, old_files: &Files) -> (Self, Files) {
        let (mut state, files) = (Self::empty(&self.path), Files::default());
        let mut renumbered = vec![None; self.versions.len()];
        for record in self.records.values() {
            let mut record = record.clone();
            for version in record.inputs.iter_mut().chain(&mut record.discovered).chain(&mut record.outputs) {
                let (old, digest) = self.version(*version);
                *version = *renumbered[version.index()].get_or_insert_with(|| {
                    let file = files.intern(&old_files.path(old));
                    let version = state.intern_version(&files, file, digest);
                    if let Some((stamp, digest)) = old_files.memo(old) {
                        files.restore_memo(file, (stamp, digest));
                        log::encode(&Entry::Memo(file, stamp, digest), &mut state.pending);
                    }
                    version
                });
            }
            state.insert(record);
        }
        (state, files)
    }

    pub(crate) fn record(&self, name: FileId) -> Option<&Record> {
        self.records.get(&name)
    }

    pub(crate) fn version(&self, version: VersionId) -> (FileId, Option<Digest>) {
        self.versions[version.index()]
    }

    pub(crate) fn find_version(&self, file: FileId, digest: Option<Digest>) -> Option<VersionId> {
        self.versions.get_index_of(&(file, digest)).map(|index| VersionId(index as u32))
    }

    pub(crate) fn version_count(&self) -> usize {
        self.versions.len()
    }

    /// The name and outputs of each record whose name is `wanted`.
    pub(crate) fn outputs_where(&self, wanted: impl Fn(FileId) -> bool) -> Vec<(FileId, Contents)> {
        let outputs = |record: &Record| record.outputs.iter().map(|&version| self.version(version)).collect();
        self.records.iter().filter(|(name, _)| wanted(**name)).map(|(name, record)| (*name, outputs(record))).collect()
    }

    /// Called before an action starts, so that no record vouches for what it leaves half written.
    pub(crate) fn withdraw(&mut self, disk: &dyn Disk, name: FileId) -> io::Result<Option<Record>> {
        let Some(record) = self.records.remove(&name) else { return Ok(None) };
        log::encode(&Entry::Withdrawn(name), &mut self.pending);
        self.flush(disk).map(|()| Some(record))
    }

    pub(crate) fn commit(
        &mut self,
        disk: &dyn Disk,
        files: &Files,
        key: Digest,
        evidence: Evidence,
        outcome: &Outcome,
    ) -> io::Result<()> {
        let mut versions = |contents: Contents| -> Vec<VersionId> {
            contents.into_iter().map(|(file, digest)| self.intern_version(files, file, digest)).collect()
        };
        let record = Record {
            key,
            inputs: versions(evidence.inputs),
            discovered: versions(evidence.discovered),
            outputs: versions(evidence.outputs),
            milliseconds: outcome.duration.as_millis() as u64,
            peak_memory: outcome.peak_memory,
        };
        self.insert(record);
        self.flush(disk)
    }

    /// Stores the hashes that this run worked out. Losing them costs only time.
    pub(crate) fn save_memos(&mut self, disk: &dyn Disk, files: &Files) -> io::Result<()> {
        for (file, stamp, digest) in files.take_new_memos() {
            self.log_files_to(files, file);
            log::encode(&Entry::Memo(file, stamp, digest), &mut self.pending);
        }
        self.flush(disk)
    }

    fn insert(&mut self, record: Record) {
        log::encode(&Entry::Done(Cow::Borrowed(&record)), &mut self.pending);
        self.records.insert(self.version(record.outputs[0]).0, record);
    }

    fn intern_version(&mut self, files: &Files, file: FileId, digest: Option<Digest>) -> VersionId {
        let (index, is_new) = self.versions.insert_full((file, digest));
        if is_new {
            self.log_files_to(files, file);
            log::encode(&Entry::Version(file, digest), &mut self.pending);
        }
        VersionId(index as u32)
    }

    fn log_files_to(&mut self, files: &Files, last: FileId) {
        while self.logged_files <= last.index() {
            let path = files.path(FileId(self.logged_files as u32));
            log::encode(&Entry::File(path.as_os_str().as_encoded_bytes()), &mut self.pending);
            self.logged_files += 1;
        }
    }

    /// After a failure `pending` is kept, so later entries never take the numbers of lost ones.
    fn flush(&mut self, disk: &dyn Disk) -> io::Result<()> {
        match (self.pending.is_empty(), self.appendable) {
            (true, _) => {}
            (false, true) => disk.append(&self.path, &self.pending)?,
            (false, false) => disk.write(&self.path, &self.pending)?,
        }
        self.pending.clear();
        self.appendable = true;
        Ok(())
    }
}
