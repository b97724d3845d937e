//! Gives each path an id, and remembers which content goes with which stamp so that files are hashed once.

use std::ffi::OsStr;
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex};

use indexmap::IndexSet;
use opforge_base::paths::fold;
use opforge_base::{Digest, Disk, Stamp, StatCache, lock, par_for_each};
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FileId(pub(crate) u32);

impl FileId {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// A file's stamp and content at one moment; `None` if it was absent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FileState(pub Option<(Stamp, Digest)>);

impl FileState {
    pub(crate) fn digest(self) -> Option<Digest> {
        self.0.map(|(_, digest)| digest)
    }
}

/// Shared by the scheduler and its workers. The lock is never held across a call to the disk.
#[derive(Default)]
pub(crate) struct Files(Mutex<Table>);

#[derive(Default)]
struct Table {
    paths: IndexSet<Interned, FxBuildHasher>,
    info: Vec<FileInfo>,
}

#[derive(Clone, Copy, Default)]
struct FileInfo {
    /// A pair that may be trusted for as long as the stamp stays.
    known: Option<(Stamp, Digest)>,
    is_stored: bool,
    /// The content as last seen in this run.
    current: Option<Option<Digest>>,
}

/// A path as it was first spelled, and folded. The second is compared as text, which is several times faster than by
/// components.
#[derive(Clone)]
struct Interned(Arc<Path>, Arc<Path>);

impl PartialEq for Interned {
    fn eq(&self, other: &Self) -> bool {
        self.1.as_os_str() == other.1.as_os_str()
    }
}

impl Eq for Interned {}

impl std::hash::Hash for Interned {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.1.as_os_str().hash(state);
    }
}

impl std::borrow::Borrow<OsStr> for Interned {
    fn borrow(&self) -> &OsStr {
        self.1.as_os_str()
    }
}

impl Files {
    pub(crate) fn len(&self) -> usize {
        lock(&self.0).paths.len()
    }

    pub(crate) fn intern(&self, path: &Path) -> FileId {
        let (folded, mut table) = (fold(path), lock(&self.0));
        let index = table.paths.get_index_of(folded.as_os_str()).unwrap_or_else(|| {
            table.info.push(FileInfo::default());
            let path = Arc::<Path>::from(path);
            table.paths.insert_full(Interned(path.clone(), if cfg!(windows) { folded.into() } else { path })).0
        });
        FileId(index as u32)
    }

    pub(crate) fn find(&self, path: &Path) -> Option<FileId> {
        lock(&self.0).paths.get_index_of(fold(path).as_os_str()).map(|index| FileId(index as u32))
    }

    pub(crate) fn path(&self, file: FileId) -> Arc<Path> {
        lock(&self.0).paths[file.index()].0.clone()
    }

    /// Looks at the file now.
    pub(crate) fn observe(&self, stats: &mut StatCache<'_>, file: FileId) -> io::Result<FileState> {
        self.look(stats, file, false)
    }

    /// Looks at a file that an action has just finished, and that nothing else is about to write.
    pub(crate) fn observe_output(&self, stats: &mut StatCache<'_>, file: FileId) -> io::Result<FileState> {
        self.look(stats, file, true)
    }

    fn look(&self, stats: &mut StatCache<'_>, file: FileId, is_output: bool) -> io::Result<FileState> {
        let (path, known) = {
            let table = lock(&self.0);
            (table.paths[file.index()].0.clone(), table.info[file.index()].known.filter(|_| !is_output))
        };
        let result = stats.stamp(&path).and_then(|stamp| match (stamp, known) {
            (Some(stamp), Some(known)) if stamp == known.0 => Ok((FileState(Some(known)), false)),
            (stamp, _) => {
                let now = stamp.map(|_| stats.disk.now());
                let seen = hash(stats.disk, &path, stamp)?;
                Ok((seen, seen.0.zip(now).is_some_and(|((stamp, _), now)| is_output || !stamp.is_racy(now))))
            }
        });
        let info = &mut lock(&self.0).info[file.index()];
        info.current = result.as_ref().ok().map(|(seen, _)| seen.digest());
        let (seen, is_new) = result?;
        if is_new {
            (info.known, info.is_stored) = (seen.0, false);
        }
        Ok(seen)
    }

    /// The file's content, looked at no more than once a run. `None` if it cannot be read.
    pub(crate) fn current(&self, disk: &dyn Disk, file: FileId) -> Option<Option<Digest>> {
        let known = lock(&self.0).info[file.index()].current;
        known.or_else(|| self.observe(&mut StatCache::new(disk), file).ok().map(FileState::digest))
    }

    /// Looks at many files in parallel. Errors are met again by whatever needs the file.
    pub(crate) fn observe_all(&self, disk: &dyn Disk, files: &[FileId]) {
        const FILES_PER_THREAD: usize = 256;
        let observe = |files: &mut dyn Iterator<Item = &FileId>| {
            let mut stats = StatCache::new(disk);
            for &file in files {
                let _ = self.observe(&mut stats, file);
            }
        };
        par_for_each(files.iter(), files.len() / FILES_PER_THREAD + 1, observe, || ());
    }

    /// Of `files`, those not yet looked at in this run, each once.
    pub(crate) fn unseen(&self, files: impl Iterator<Item = FileId>) -> Vec<FileId> {
        let table = lock(&self.0);
        let mut taken = vec![false; table.info.len()];
        files
            .filter(|file| {
                table.info[file.index()].current.is_none() && !std::mem::replace(&mut taken[file.index()], true)
            })
            .collect()
    }

    /// The files that were looked at in this run and that no action makes, with their contents.
    pub(crate) fn sources(&self, is_made: impl Fn(FileId) -> bool) -> Vec<(FileId, Option<Digest>)> {
        let table = lock(&self.0);
        let seen = (0..).map(FileId).zip(&table.info).filter_map(|(file, info)| Some((file, info.current?)));
        seen.filter(|&(file, _)| !is_made(file)).collect()
    }

    /// The file's content, if this run has looked at it.
    pub(crate) fn last_seen(&self, file: FileId) -> Option<Option<Digest>> {
        lock(&self.0).info[file.index()].current
    }

    pub(crate) fn begin_run(&self) {
        for info in &mut lock(&self.0).info {
            info.current = None;
        }
    }

    pub(crate) fn known(&self, file: FileId) -> Option<(Stamp, Digest)> {
        lock(&self.0).info[file.index()].known
    }

    pub(crate) fn restore_known(&self, file: FileId, known: (Stamp, Digest)) {
        let info = &mut lock(&self.0).info[file.index()];
        (info.known, info.is_stored) = (Some(known), true);
    }

    pub(crate) fn take_new_file_records(&self) -> Vec<(FileId, Stamp, Digest)> {
        let mut table = lock(&self.0);
        let new = (0..).map(FileId).zip(&mut table.info).filter_map(|(file, info)| {
            let (stamp, digest) = info.known.filter(|_| !std::mem::replace(&mut info.is_stored, true))?;
            Some((file, stamp, digest))
        });
        new.collect()
    }
}

/// The content that goes with a stamp. A file saved between the two looks would pair its old stamp with new content.
fn hash(disk: &dyn Disk, path: &Path, mut stamp: Option<Stamp>) -> io::Result<FileState> {
    const ATTEMPTS: usize = 64;
    for _ in 0..ATTEMPTS {
        let Some(before) = stamp else { return Ok(FileState(None)) };
        let digest = disk.digest(path);
        stamp = disk.stamp(path)?;
        if stamp == Some(before) {
            return Ok(FileState(Some((before, digest?))));
        }
    }
    Err(keeps_changing(path))
}

pub(crate) fn keeps_changing(path: &Path) -> io::Error {
    io::Error::other(format!("{} keeps changing while it is read", path.display()))
}
