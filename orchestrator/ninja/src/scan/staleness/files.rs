//! Compares a file with its file record, and gives each change its moment.

use std::fs;

use crate::disk::{self, Stamp, Time};
use crate::logs::{FileRecord, Record};
use crate::manifest::NodeId;
use crate::paths::to_path;
use crate::scan::Scan;

/// How a file came to be looked at.
#[derive(Clone, Copy)]
pub(crate) enum Observation<'a> {
    /// Before any command has used it.
    Found,
    /// After the command of this record read it. The flag says that the command may have written it too.
    Read(&'a Record, bool),
    /// After its command made it; with its content.
    Made(u64),
}

impl FileRecord {
    /// Whether it is up to date for a file that has this stamp now, and has the hash if that is needed.
    pub(crate) fn is_current(&self, stamp: Option<Stamp>, by_content: bool) -> bool {
        Some(self.stamp) == stamp && !(by_content && self.content == 0 && self.stamp.is_file())
    }
}

impl Scan {
    /// Brings its file record up to date.
    pub(crate) fn update_record(&mut self, node: NodeId, stamp: Stamp, observation: Observation<'_>) -> FileRecord {
        let key = self.graph.key(node);
        let known = self.logs.database.file_record(key).copied();
        match (known, observation) {
            (Some(file_record), Observation::Found | Observation::Read(..))
                if file_record.is_current(Some(stamp), self.by_content) =>
            {
                return file_record;
            }
            (None, Observation::Found) if !stamp.exists() && self.graph.is_declared(node) => {
                return FileRecord::default();
            }
            _ => {}
        }
        let old = known.unwrap_or_default();
        let may_be_same = old.content != 0 && old.stamp.size == stamp.size;
        let content = match observation {
            Observation::Made(content) => content,
            _ if may_be_same || self.by_content || stamp.size == 0 => disk::content(self.graph.path(node), stamp),
            _ => 0,
        };
        let has_moved = (old.stamp.modified, old.stamp.size) != (stamp.modified, stamp.size);
        let differs = match (old.content, content) {
            (0, _) | (_, 0) => has_moved,
            (then, now) => then != now,
        };
        let now = disk::now();
        let mut file_record = FileRecord { stamp, content, ..old };
        if has_moved {
            file_record.date =
                date_of(stamp, if let Observation::Read(record, _) = observation { record.span[0] } else { now });
        }
        // An empty file may be a stamp file, whose date is its only content.
        if differs || stamp.size == 0 {
            file_record.content_date = file_record.date;
        }
        // A directory's date moves with whatever is written into it, so there ninja's rules stand alone.
        let counts = (has_moved || differs || known.is_none()) && !stamp.is_directory();
        if counts && let Some(moment) = self.moment_of(node, stamp, known.is_some(), observation) {
            file_record.touched = file_record.touched.max(moment);
            file_record.changed = if differs { file_record.touched } else { file_record.changed };
        }
        // A racy stamp is stored off by one, so that the next build does not trust it. An output is always as new
        // as the tick, and its command has ended.
        let clock = if let Observation::Made(_) = observation { now } else { disk::file_clock() };
        let doubt = Time::from(stamp.exists() && !stamp.is_reliable(clock));
        let stored = Stamp { changed: stamp.changed - doubt, ..stamp };
        self.logs.database.set_file_record(key, FileRecord { stamp: stored, ..file_record });
        file_record
    }

    /// The moment of a change to the file. `None` if the change makes no earlier command dirty.
    fn moment_of(&mut self, node: NodeId, stamp: Stamp, is_known: bool, observation: Observation<'_>) -> Option<Time> {
        match observation {
            Observation::Made(_) => {}
            Observation::Found if !is_known && stamp.exists() => return None,
            Observation::Found if stamp.exists() && self.logs.database.was_building(stamp.changed) => {
                // A later step may change an output, as `strip` does. One may also write a source that it does not
                // declare, and those that started after that have read what is there now.
                if self.graph.is_generated(node) {
                    return None;
                } else if !self.is_link(node) {
                    return Some(stamp.changed);
                }
            }
            Observation::Found => {}
            Observation::Read(record, may_have_written) => {
                let has_raced = if stamp.exists() { stamp.changed > record.span[0] } else { is_known };
                if !has_raced || (may_have_written && !is_known) {
                    return is_known.then_some(record.started);
                }
            }
        }
        Some(self.logs.database.moment(0))
    }

    pub(crate) fn is_link(&self, node: NodeId) -> bool {
        fs::symlink_metadata(to_path(self.graph.path(node))).is_ok_and(|metadata| metadata.is_symlink())
    }

    /// Hashes a file that a command has read, so that a replacement with its size and date can be told from a copy.
    pub(crate) fn learn_content(&mut self, node: NodeId) {
        let key = self.graph.key(node);
        if let Some(&file_record) = self.logs.database.file_record(key).filter(|file_record| file_record.content == 0)
            && let Some(stamp) = self.stamp_if_known(node)
            && let content @ 1.. = disk::content(self.graph.path(node), stamp)
        {
            self.logs.database.set_file_record(key, FileRecord { content, ..file_record });
        }
    }
}

/// A date in the future would be newer than every output for ever, so it is taken for the time at which it was set,
/// and for no later than `limit`. Where the file server's clock is ahead, the ctime is as late as the date.
fn date_of(stamp: Stamp, limit: Time) -> Time {
    let is_future = stamp.modified > disk::now() && (cfg!(windows) || stamp.modified > stamp.changed);
    if is_future { stamp.changed.min(limit) } else { stamp.modified }
}
