//! Watches the directories in which a header could appear, at one `stat` for each while none changes.
//!
//! They are the search directories, the directories of the files that were read, and those of their subdirectories that
//! are new or are named like a part of some header's path. The file has the hash of those names, and each
//! directory's path and stamp.

use std::path::PathBuf;
use std::{fs, io};

use opforge_base::{Disk, RealDisk, stored};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::disk::{self, Stamp, Time};
use crate::names::hash;
use crate::paths::{HOST, to_bytes, to_path};

const HEADER: &[u8] = b"opforge-directories 2\n";
/// Below a watched directory. Links can lead in a circle.
const DEEPEST: usize = 8;

pub(super) struct Directories {
    path: PathBuf,
    names: u64,
    stamps: FxHashMap<Vec<u8>, Stamp>,
    has_changed: bool,
}

/// A file that has come or changed since its directory was last listed.
pub(super) struct NewFile {
    pub path: Vec<u8>,
    pub stamp: Stamp,
    /// At the latest.
    pub time: Time,
}

struct Visit {
    directory: Vec<u8>,
    depth: usize,
    /// When a new directory above it came, or 0.
    came: Time,
}

impl Directories {
    /// What is missing or damaged is listed anew.
    pub(super) fn load(path: PathBuf) -> Self {
        let (names, stamps) = stored::decode(HEADER, &fs::read(&path).unwrap_or_default()).unwrap_or_default();
        Self { path, names, stamps, has_changed: false }
    }

    pub(super) fn save(&self) -> io::Result<()> {
        if !self.has_changed {
            return Ok(());
        }
        RealDisk.write(&self.path, &stored::encode(HEADER, &(self.names, &self.stamps)))
    }

    /// Lists the directories that have changed, for files with a name that `is_wanted`.
    pub(super) fn new_files(&mut self, roots: &FxHashSet<Vec<u8>>, is_wanted: impl Fn(&[u8]) -> bool) -> Vec<NewFile> {
        let names: FxHashSet<&[u8]> = roots.iter().flat_map(|root| root.split(|&byte| byte == b'/')).collect();
        let sum = names.iter().fold(0_u64, |sum, name| sum.wrapping_add(hash(name)));
        let has_new_names = std::mem::replace(&mut self.names, sum) != sum;
        let (before, now) = (std::mem::take(&mut self.stamps), disk::file_clock());
        let watched = roots.iter().chain(before.keys().filter(|directory| !roots.contains(*directory)));
        let mut left: Vec<_> =
            watched.map(|directory| Visit { directory: directory.clone(), depth: 0, came: 0 }).collect();
        let mut new_files = Vec::new();
        while let Some(Visit { directory, depth, came }) = left.pop() {
            let (mut stamp, old) = (disk::stat(&directory).unwrap_or_default(), before.get(&directory));
            let is_same = old.is_some_and(|old| old.modified == stamp.modified);
            self.has_changed |= !is_same || has_new_names;
            // Whatever is in a directory that was missing or another, however old, is new here.
            let is_other = !is_same && old.is_some_and(|old| old.inode != stamp.inode);
            let came = if is_other { stamp.changed } else { came };
            let since = old.filter(|_| !is_other).map_or(Time::MIN, |old| old.changed);
            let entries = (!is_same || has_new_names).then(|| fs::read_dir(to_path(&directory)).ok()).flatten();
            for entry in entries.into_iter().flatten().flatten() {
                let name = entry.file_name();
                let (name, is_file) = (to_bytes(&name), entry.file_type().is_ok_and(|kind| kind.is_file()));
                if name.starts_with(b".") || (is_file && (is_same || !is_wanted(name))) {
                    continue;
                }
                let path = HOST.join(&directory, name);
                let Ok(found @ Stamp { changed, .. }) = disk::stat(&path) else { continue };
                let is_recent = !is_same && changed >= since;
                if found.is_file() && is_recent && is_wanted(name) {
                    new_files.push(NewFile { path, stamp: found, time: changed.max(came) });
                } else if found.is_directory() && !before.contains_key(&path) && depth < DEEPEST {
                    let is_new = is_recent && (old.is_some() || came != 0);
                    if (is_new && is_wanted_directory(name)) || (names.contains(name) && !roots.contains(&path)) {
                        left.push(Visit {
                            directory: path,
                            depth: depth + 1,
                            came: if is_new { changed.max(came) } else { 0 },
                        });
                    }
                }
            }
            // It may change again within this tick of the clock.
            stamp.modified -= Time::from(stamp.exists() && !is_same && !stamp.is_reliable(now));
            if stamp.exists() || roots.contains(&directory) {
                self.stamps.insert(directory, stamp);
            }
        }
        new_files
    }
}

/// CMake and Meson keep their objects in directories such as `CMakeFiles` and `libname.so.p`.
fn is_wanted_directory(name: &[u8]) -> bool {
    name != b"CMakeFiles" && !name.ends_with(b".p")
}
