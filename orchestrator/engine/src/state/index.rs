//! Says where each entry of a state file is, so that a build reads only the records that a change affects.
//!
//! ```text
//! HEADER, a frame with the state file's stamp, then a frame for each table of the `Index`
//! ```
//!
//! The tables hold plain little-endian numbers, which need no decoding. Files are found by a short hash of their paths.
//! Two paths with one hash cost a record that was not needed, and nothing else.

use std::fs::File;
use std::path::Path;

use opforge_base::paths::{self, fold};
use opforge_base::{Stamp, stored};

use super::log::{self, Entry};
use super::record::Record;

const HEADER: &[u8] = b"opforge-state-index 1\n";

/// Files, versions and words have the numbers that they have in the state file.
pub(super) struct Index {
    /// By file, a [`FileRow`].
    files: Table<5>,
    /// By version, its offset.
    versions: Table<1>,
    /// By word, its offset.
    words: Table<1>,
    /// Each hash of a path with its file, sorted.
    hashes: Table<2>,
    /// Each file with each of its versions, sorted.
    contents: Table<2>,
    /// Each version that a record lists by itself, with that record's name, sorted.
    listings: Table<2>,
    /// The start and the end of each longer run of versions that records list, and where their `names` end.
    runs: Table<3>,
    names: Table<1>,
}

/// The offsets of the last entries about a file. Zero stands for none.
#[derive(Clone, Copy, Default)]
pub(super) struct FileRow {
    pub path: u32,
    pub stamp: u32,
    pub usage: u32,
    pub record: u32,
    pub is_withdrawn: bool,
    pub is_executable: bool,
}

/// A frame whose payload is rows of so many numbers.
struct Table<const WIDTH: usize>(Vec<u8>);

impl<const WIDTH: usize> Table<WIDTH> {
    fn append(rows: &[[u32; WIDTH]], bytes: &mut Vec<u8>) {
        let numbers: Vec<_> = rows.as_flattened().iter().map(|number| number.to_le_bytes()).collect();
        stored::append_frame(numbers.as_flattened(), bytes);
    }

    fn read(file: &mut File) -> Option<Self> {
        let mut frame = Vec::new();
        stored::read_frame(file, &mut frame)?;
        stored::take_frame(&frame)?;
        Some(Self(frame))
    }

    fn raw(&self) -> &[[[u8; 4]; WIDTH]] {
        self.0[stored::FRAME_START..].as_chunks().0.as_chunks().0
    }

    fn row(&self, number: u32) -> Option<[u32; WIDTH]> {
        Some(self.raw().get(number as usize)?.map(u32::from_le_bytes))
    }
}

impl Table<2> {
    /// The second number of each row that starts with `key`.
    fn values(&self, key: u32) -> impl Iterator<Item = u32> {
        let rows = self.raw();
        let rest = rows[rows.partition_point(|row| u32::from_le_bytes(row[0]) < key)..].iter();
        rest.map(|row| row.map(u32::from_le_bytes)).take_while(move |row| row[0] == key).map(|row| row[1])
    }
}

impl Index {
    /// The index of a state file with this stamp. `None` unless `state` is a whole one, of less than 4 GiB.
    pub(super) fn encode(state: &[u8], stamp: Stamp) -> Option<Vec<u8>> {
        let (mut hashes, mut contents, mut versions, mut words) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let mut files: Vec<(FileRow, Option<Record>)> = Vec::new();
        let mut rest = state.strip_prefix(log::HEADER)?;
        while !rest.is_empty() {
            let offset = u32::try_from(state.len() - rest.len()).ok()?;
            let (entry, after) = stored::take_value(rest)?;
            match entry {
                Entry::File(path) => {
                    hashes.push([hash(paths::from_bytes(path)?), files.len() as u32]);
                    files.push((FileRow { path: offset, ..FileRow::default() }, None));
                }
                Entry::Version(file, _) => {
                    contents.push([file.0, versions.len() as u32]);
                    versions.push([offset]);
                }
                Entry::Word(_) => words.push([offset]),
                Entry::FileRecord(file, ..) => files.get_mut(file.index())?.0.stamp = offset,
                Entry::Used(file, _) => files.get_mut(file.index())?.0.usage = offset,
                Entry::Done(record) => {
                    let [name, _] = *contents.get(record.outputs.first()?.index())?;
                    let (row, last) = files.get_mut(name as usize)?;
                    *row = FileRow { record: offset, is_withdrawn: false, is_executable: false, ..*row };
                    *last = Some(record.into_owned());
                }
                Entry::Withdrawn(name) => files.get_mut(name.index())?.0.is_withdrawn = true,
                Entry::Executable(name) => files.get_mut(name.index())?.0.is_executable = true,
                Entry::Forgotten(name) => {
                    let (row, last) = files.get_mut(name.index())?;
                    (row.record, *last) = (0, None);
                }
            }
            rest = after;
        }

        let (mut rows, mut listings, mut longer) = (Vec::new(), Vec::new(), Vec::new());
        for (name, (row, record)) in (0..).zip(files) {
            let flags = u32::from(row.is_withdrawn) | u32::from(row.is_executable) << 1;
            rows.push([row.path, row.stamp, row.usage, row.record, flags]);
            for range in record.iter().flat_map(Record::ranges) {
                match range.len() {
                    1 => listings.push([range.start as u32, name]),
                    _ => longer.push([range.start as u32, range.end as u32, name]),
                }
            }
        }
        longer.sort_unstable();
        let (mut runs, mut names) = (Vec::new(), Vec::new());
        for same in longer.chunk_by(|one, other| one[..2] == other[..2]) {
            names.extend(same.iter().map(|&[.., name]| [name]));
            runs.push([same[0][0], same[0][1], names.len() as u32]);
        }

        let mut bytes = stored::encode(HEADER, &stamp);
        Table::append(&rows, &mut bytes);
        Table::append(&versions, &mut bytes);
        Table::append(&words, &mut bytes);
        for mut pairs in [hashes, contents, listings] {
            pairs.sort_unstable();
            Table::append(&pairs, &mut bytes);
        }
        Table::append(&runs, &mut bytes);
        Table::append(&names, &mut bytes);
        Some(bytes)
    }

    /// `None` if it is missing, damaged, or not of the state file with this stamp.
    pub(super) fn open(path: &Path, stamp: Stamp) -> Option<Self> {
        let file = &mut File::open(path).ok()?;
        if stored::read::<Stamp>(HEADER, file)? != stamp {
            return None;
        }
        Some(Self {
            files: Table::read(file)?,
            versions: Table::read(file)?,
            words: Table::read(file)?,
            hashes: Table::read(file)?,
            contents: Table::read(file)?,
            listings: Table::read(file)?,
            runs: Table::read(file)?,
            names: Table::read(file)?,
        })
    }

    /// The file with this path, and any other with the same hash.
    pub(super) fn find(&self, path: &Path) -> impl Iterator<Item = u32> + use<'_> {
        self.hashes.values(hash(path))
    }

    pub(super) fn file(&self, number: u32) -> Option<FileRow> {
        let [path, stamp, usage, record, flags] = self.files.row(number)?;
        Some(FileRow { path, stamp, usage, record, is_withdrawn: flags & 1 != 0, is_executable: flags & 2 != 0 })
    }

    pub(super) fn version_offset(&self, version: u32) -> Option<u32> {
        Some(self.versions.row(version)?[0])
    }

    pub(super) fn word_offset(&self, word: u32) -> Option<u32> {
        Some(self.words.row(word)?[0])
    }

    pub(super) fn versions_of(&self, file: u32) -> impl Iterator<Item = u32> {
        self.contents.values(file)
    }

    /// The names of the records that list one of `versions`, which are in order.
    pub(super) fn records_with(&self, versions: &[u32]) -> Option<Vec<u32>> {
        let mut names: Vec<u32> = versions.iter().flat_map(|&version| self.listings.values(version)).collect();
        let (mut later, mut first_name) = (versions, 0);
        for [start, end, names_end] in self.runs.raw().iter().map(|run| run.map(u32::from_le_bytes)) {
            later = &later[later.iter().take_while(|&&version| version < start).count()..];
            if later.first().is_some_and(|&version| version < end) {
                let own = self.names.raw().get(first_name as usize..names_end as usize)?;
                names.extend(own.iter().map(|&[name]| u32::from_le_bytes(name)));
            }
            first_name = names_end;
        }
        Some(names)
    }
}

fn hash(path: &Path) -> u32 {
    crc32fast::hash(fold(path).as_os_str().as_encoded_bytes())
}
