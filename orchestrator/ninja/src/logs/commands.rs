//! `.ninja_log`, version 7: a line for each output, with tabs between its start, end, date, path and command hash.

use std::io::{self, Read, Write};
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Journal;
use crate::disk::Time;
use crate::manifest::leading_number;
use crate::names::{hash, hash_numbers};

const HEADER: &[u8] = b"# ninja log v7\n";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Logged {
    /// In milliseconds after the build began, as is `end`.
    pub start: i32,
    pub end: i32,
    /// When the command started or, if it restats and changed its outputs, their date.
    pub date: Time,
    pub command_hash: u64,
}

impl Logged {
    /// Differs once any tool has run the command again.
    pub(crate) fn identity(entry: Option<&Self>) -> u64 {
        entry.map_or(0, |own| hash_numbers(&[own.start as u64, own.end as u64, own.date as u64, own.command_hash]))
    }

    pub(crate) fn milliseconds(&self) -> u32 {
        self.end.saturating_sub(self.start).max(0) as u32
    }
}

#[derive(Default)]
pub(crate) struct CommandLog {
    pub journal: Journal,
    /// Holds the paths.
    text: Vec<u8>,
    entries: Vec<(Range<usize>, Logged)>,
    /// By the hash of a path.
    places: FxHashMap<u64, u32>,
    lines: usize,
}

impl CommandLog {
    pub(super) fn new(journal: Journal) -> Self {
        Self { journal, ..Self::default() }
    }

    /// Returns a warning if there is one.
    pub(super) fn read(&mut self) -> io::Result<Option<&'static str>> {
        self.text = Vec::new();
        self.entries = Vec::new();
        self.places = FxHashMap::default();
        self.lines = 0;
        let Some((mut file, 1..)) = self.journal.open()? else { return Ok(None) };
        let mut text = Vec::new();
        file.read_to_end(&mut text)?;
        let version = text.strip_prefix(b"# ninja log v").map_or(0, leading_number);
        if version != 7 {
            self.journal.valid_length = Some(0);
            return Ok(Some(match version {
                ..7 => "build log version is too old; starting over",
                _ => "build log version is too new; starting over",
            }));
        }
        self.places.reserve(text.len() / 80);
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', &text) {
            if let Some((path, entry)) = parse(&text[start..end]) {
                self.insert(hash(&text[start..][path.clone()]), start + path.start..start + path.end, entry);
            }
            start = end + 1;
        }
        self.journal.valid_length = (start < text.len()).then_some(start as u64);
        self.text = text;
        Ok(None)
    }

    fn insert(&mut self, key: u64, path: Range<usize>, entry: Logged) {
        self.lines += 1;
        let place = *self.places.entry(key).or_insert(self.entries.len() as u32);
        match self.entries.get_mut(place as usize) {
            Some((_, earlier)) => *earlier = entry,
            None => self.entries.push((path, entry)),
        }
    }

    pub(crate) fn get(&self, key: u64) -> Option<&Logged> {
        self.places.get(&key).map(|&place| &self.entries[place as usize].1)
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &[u8]> {
        self.entries.iter().map(|(path, _)| &self.text[path.clone()])
    }

    pub(crate) fn append<'a>(&mut self, paths: impl Iterator<Item = &'a [u8]>, entry: Logged) -> io::Result<()> {
        let mut lines = Vec::new();
        for path in paths {
            write_line(&mut lines, path, &entry)?;
            self.insert(hash(path), self.text.len()..self.text.len() + path.len(), entry);
            self.text.extend(path);
        }
        self.journal.append(HEADER, &lines)
    }

    /// By ninja's measure.
    pub(super) fn is_bloated(&self) -> bool {
        self.lines > (self.entries.len() * 3).max(100)
    }

    /// Writes each entry once, as `keep` leaves it, unless that refuses it.
    pub(crate) fn rewrite(&mut self, mut keep: impl FnMut(&[u8], &mut Logged) -> io::Result<bool>) -> io::Result<()> {
        let mut lines = Vec::new();
        for (path, entry) in &mut self.entries {
            if keep(&self.text[path.clone()], entry)? {
                write_line(&mut lines, &self.text[path.clone()], entry)?;
            }
        }
        self.journal.replace(&[HEADER, &lines])?;
        self.read().map(drop)
    }
}

fn parse(line: &[u8]) -> Option<(Range<usize>, Logged)> {
    let mut tabs = memchr::memchr_iter(b'\t', line);
    let [first, second, third, last] = [tabs.next()?, tabs.next()?, tabs.next()?, tabs.next_back()?];
    let digits = line[last + 1..].iter().map_while(|&byte| char::from(byte).to_digit(16));
    let entry = Logged {
        start: leading_number(&line[..first]) as i32,
        end: leading_number(&line[first + 1..second]) as i32,
        date: leading_number(&line[second + 1..third]),
        command_hash: digits.fold(0, |hash, digit| hash << 4 | u64::from(digit)),
    };
    Some((third + 1..last, entry))
}

fn write_line(lines: &mut Vec<u8>, path: &[u8], entry: &Logged) -> io::Result<()> {
    write!(lines, "{}\t{}\t{}\t", entry.start, entry.end, entry.date)?;
    lines.extend(path);
    writeln!(lines, "\t{:x}", entry.command_hash)
}
