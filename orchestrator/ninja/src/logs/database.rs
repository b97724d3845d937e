//! What ninja's logs leave out: what each file was when it was last seen, and when each command ran, with which tools.
//!
//! Changes and commands are ordered by *moments*, which follow the file system's clock but never repeat or go back.
//! So any difference in a file counts, whatever its date. The file is the header and then entries of one size; a later
//! entry replaces an earlier one with its key, and the file is read up to the first that is damaged.

use std::cell::OnceCell;
use std::io::{self, Read};

use bytemuck::{Pod, Zeroable, bytes_of, cast, cast_ref, cast_slice, cast_slice_mut};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Journal;
use crate::disk::{Stamp, Time};
use crate::graph::Graph;
use crate::names::{hash, hash_numbers};

const HEADER: &[u8; 16] = b"opforge-ledger1\n";

/// A file, as it was last seen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct FileRecord {
    pub stamp: Stamp,
    /// 0 if it is not known.
    pub content: u64,
    /// Its mtime or, if that lay in the future, when it was given that.
    pub date: Time,
    /// The moment of its last change of date, size or content; 0 if none was seen.
    pub touched: Time,
    /// The same two for its last change of content.
    pub content_date: Time,
    pub changed: Time,
}

/// An edge's last run, under the key of its first output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Record {
    /// The identity of its line in `.ninja_log`. With another line there, ninja has run it since, and this is void.
    pub logged: u64,
    /// Both are moments.
    pub started: Time,
    pub finished: Time,
    /// By the file system's clock; zero if ninja ran it.
    pub span: [Time; 2],
    /// Hashes of its programs and of the variables that they read.
    pub programs: u64,
    pub variables: u64,
    pub peak_memory: u64,
    pub state: u32,
    /// An input had changed during the run before this one too.
    pub raced: u32,
}

impl Record {
    pub(crate) const DONE: u32 = 0;
    pub(crate) const WITHDRAWN: u32 = 1;
    pub(crate) const SHADOWED: u32 = 2;
}

/// The unreported files of an edge's run. It is stored as the record of a file that exists, under a key of its own.
#[derive(Clone, Copy)]
pub(crate) struct InputsRecord {
    /// As in the run's [`Record`].
    pub started: Time,
    /// The hashes of their list, and of their contents.
    pub list: u64,
    pub contents: u64,
    /// One of them changed during the run.
    pub has_raced: bool,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Entry {
    key: u64,
    body: [u64; 9],
    is_record: u32,
    check: u32,
}

impl Entry {
    fn checksum(&self) -> u32 {
        hash(&bytes_of(self)[..size_of::<Self>() - 4]) as u32
    }

    fn record(&self) -> Option<&Record> {
        (self.is_record == 1).then(|| cast_ref(&self.body))
    }
}

#[derive(Default)]
pub(crate) struct Database {
    pub journal: Journal,
    entries: Vec<Entry>,
    /// How many of them are on disk.
    flushed: usize,
    /// By key. A record's key is the complement of its path's.
    places: FxHashMap<u64, u32>,
    latest: Time,
    /// When commands ran, sorted and apart.
    spans: OnceCell<Vec<[Time; 2]>>,
}

impl Database {
    pub(super) fn new(journal: Journal) -> Self {
        Self { journal, ..Self::default() }
    }

    /// What has not been written yet is kept.
    pub(super) fn read(&mut self) -> io::Result<()> {
        let pending = self.entries.split_off(self.flushed);
        self.entries = Vec::new();
        self.places = FxHashMap::default();
        self.spans = OnceCell::default();
        self.flushed = 0;
        if let Some((mut file, length @ 1..)) = self.journal.open()? {
            let mut header = [0; HEADER.len()];
            let is_ours = file.read_exact(&mut header).is_ok() && header == *HEADER;
            let count = if is_ours { length.saturating_sub(HEADER.len()) / size_of::<Entry>() } else { 0 };
            // The room to spare is not touched, and saves a copy at the first new entry.
            self.entries = bytemuck::zeroed_vec(count + count / 2);
            self.entries.truncate(count);
            file.read_exact(cast_slice_mut(&mut self.entries))?;
            self.flushed = self.entries.iter().take_while(|entry| entry.check == entry.checksum()).count();
            self.entries.truncate(self.flushed);
            let valid_length = if is_ours { HEADER.len() + self.flushed * size_of::<Entry>() } else { 0 };
            self.journal.valid_length = (valid_length < length).then_some(valid_length as u64);
        }
        self.entries.extend(pending);
        self.places.reserve(self.entries.len());
        for place in 0..self.entries.len() {
            self.index(place);
        }
        Ok(())
    }

    fn index(&mut self, place: usize) {
        let entry = &self.entries[place];
        let moment =
            entry.record().map_or(cast_ref::<_, FileRecord>(&entry.body).touched, |own| own.started.max(own.finished));
        self.latest = self.latest.max(moment);
        self.places.insert(entry.key, place as u32);
    }

    fn put(&mut self, key: u64, body: [u64; 9], is_record: bool) {
        let entry = Entry { key, body, is_record: is_record.into(), check: 0 };
        self.entries.push(Entry { check: entry.checksum(), ..entry });
        self.index(self.entries.len() - 1);
    }

    pub(crate) fn file_record(&self, key: u64) -> Option<&FileRecord> {
        self.places.get(&key).map(|&place| cast_ref(&self.entries[place as usize].body))
    }

    pub(crate) fn record(&self, key: u64) -> Option<&Record> {
        self.entries[*self.places.get(&!key)? as usize].record()
    }

    pub(crate) fn set_file_record(&mut self, key: u64, file_record: FileRecord) {
        self.put(key, cast(file_record), false);
    }

    pub(crate) fn inputs_record(&self, key: u64) -> Option<InputsRecord> {
        let FileRecord { stamp, content, touched, .. } = *self.file_record(hash_numbers(&[key, key]))?;
        Some(InputsRecord { started: touched, list: stamp.inode, contents: content, has_raced: stamp.size != 0 })
    }

    pub(crate) fn set_inputs_record(&mut self, key: u64, inputs: InputsRecord) {
        let stamp = Stamp { modified: 1, changed: 0, size: inputs.has_raced.into(), inode: inputs.list };
        let stored = FileRecord { stamp, content: inputs.contents, touched: inputs.started, ..FileRecord::default() };
        self.set_file_record(hash_numbers(&[key, key]), stored);
    }

    pub(crate) fn set_record(&mut self, key: u64, record: Record) {
        if record.span[1] != 0 {
            self.spans.take();
        }
        self.put(!key, cast(record), true);
    }

    /// A moment after all others, and no earlier than `clock`.
    pub(crate) fn moment(&mut self, clock: Time) -> Time {
        self.latest = self.latest.saturating_add(1).max(clock);
        self.latest
    }

    /// Whether a command that succeeded was running at `time`.
    pub(crate) fn was_building(&self, time: Time) -> bool {
        let spans = self.spans.get_or_init(|| {
            let mut spans: Vec<_> = self.entries.iter().filter_map(Entry::record).map(|record| record.span).collect();
            spans.retain(|&[start, end]| start <= end && end != 0);
            spans.sort_unstable();
            spans.dedup_by(|next, kept| (next[0] <= kept[1]).then(|| kept[1] = kept[1].max(next[1])).is_some());
            spans
        });
        spans.get(spans.partition_point(|span| span[1] < time)).is_some_and(|span| span[0] <= time)
    }

    pub(crate) fn has_unflushed(&self) -> bool {
        self.flushed < self.entries.len()
    }

    pub(super) fn flush(&mut self) -> io::Result<()> {
        if self.has_unflushed() {
            self.journal.append(HEADER, cast_slice(&self.entries[self.flushed..]))?;
            self.flushed = self.entries.len();
        }
        Ok(())
    }

    pub(super) fn is_bloated(&self) -> bool {
        self.entries.len() > self.places.len() + self.places.len() / 4 + 1000
    }

    /// Files that the graph does not know may be those of another configuration, and stay unless they are gone.
    pub(super) fn compact(&mut self, graph: &Graph) -> io::Result<()> {
        let known: FxHashSet<u64> = graph.nodes().map(|node| graph.key(node)).collect();
        let mut places: Vec<u32> = self.places.drain().map(|(_, place)| place).collect();
        places.sort_unstable();
        let is_kept = |entry: &Entry| {
            entry.record().is_some()
                || cast_ref::<_, FileRecord>(&entry.body).stamp.exists()
                || known.contains(&entry.key)
        };
        self.entries = places.into_iter().map(|place| self.entries[place as usize]).filter(is_kept).collect();
        self.flushed = self.entries.len();
        for place in 0..self.flushed {
            self.index(place);
        }
        self.journal.replace(&[HEADER, cast_slice(&self.entries)])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_released_ledger_is_read_whole() {
        let stamp = Stamp { modified: 1, changed: 2, size: 3, inode: 4 };
        let file_record = FileRecord { stamp, content: 5, date: 6, touched: 7, content_date: 8, changed: 9 };
        let (logged, started, finished, span, programs, variables) = (1, 2, 3, [4, 5], 6, 7);
        let record =
            Record { logged, started, finished, span, programs, variables, peak_memory: 8, state: 2, raced: 1 };
        let (key, path) = (hash(b"out/a.o"), concat!(env!("CARGO_MANIFEST_DIR"), "/src/logs/released/ledger-1"));
        let mut database = Database::new(Journal::new(path.into()));
        database.read().unwrap();
        assert_eq!(
            (database.file_record(key), database.record(key), database.journal.valid_length),
            (Some(&file_record), Some(&record), None)
        );
    }
}
