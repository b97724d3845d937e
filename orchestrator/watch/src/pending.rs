//! The changes that have been reported and not yet acted on.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use notify::event::{AccessKind, AccessMode, CreateKind, EventKind, ModifyKind, RenameMode};
use opforge_base::lock;
use opforge_engine::Cancel;

use crate::index::{Index, Role};

/// More files than this at once are a tool's doing, which may not have finished.
const MOST_PLAIN_SAVES: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// It was closed after writing.
    Saved,
    /// It was renamed into place, and may be a directory.
    Arrived,
    /// It is being written.
    Writing,
    /// It has just been made or removed, which may be the first half of a save.
    Unfinished,
    /// Anything else that is over.
    Structure,
}

/// Between the thread that receives events and the one that builds.
pub(crate) struct Shared {
    pending: Mutex<PendingChanges>,
    arrival: Condvar,
    alarm: Cancel,
}

#[derive(Default)]
pub(crate) struct PendingChanges {
    index: Arc<Index>,
    changes: BTreeMap<PathBuf, Kind>,
    last: Option<Instant>,
    /// Events were dropped, so anything may have changed.
    overflowed: bool,
    has_lost_directories: bool,
    pub is_idle: bool,
}

impl Shared {
    pub(crate) fn new(alarm: Cancel) -> Self {
        Self { pending: Mutex::default(), arrival: Condvar::new(), alarm }
    }

    pub(crate) fn pending(&self) -> MutexGuard<'_, PendingChanges> {
        lock(&self.pending)
    }

    pub(crate) fn wait_for_change<'a>(
        &self,
        pending: MutexGuard<'a, PendingChanges>,
        longest: Duration,
    ) -> MutexGuard<'a, PendingChanges> {
        self.arrival.wait_timeout(pending, longest).unwrap_or_else(PoisonError::into_inner).0
    }

    /// Returns the old index, and whether a watched directory has gone since the last call.
    pub(crate) fn replace(&self, index: Arc<Index>) -> (Arc<Index>, bool) {
        let mut pending = self.pending();
        (std::mem::replace(&mut pending.index, index), std::mem::take(&mut pending.has_lost_directories))
    }

    pub(crate) fn handle_event(&self, event: notify::Result<notify::Event>) {
        let Some(event) = event.ok().filter(|event| !event.need_rescan()) else {
            let mut pending = self.pending();
            (pending.overflowed, pending.has_lost_directories) = (true, true);
            return self.announce(pending);
        };
        let kind = match event.kind {
            EventKind::Access(AccessKind::Close(AccessMode::Write)) => Kind::Saved,
            // Both halves of a rename have come by themselves.
            EventKind::Access(_) | EventKind::Modify(ModifyKind::Name(RenameMode::Both)) => return,
            EventKind::Modify(ModifyKind::Name(RenameMode::To)) => Kind::Arrived,
            EventKind::Create(CreateKind::Folder) => Kind::Structure,
            EventKind::Modify(ModifyKind::Name(_)) | EventKind::Create(_) | EventKind::Remove(_) => Kind::Unfinished,
            // Only Linux tells when a file is closed.
            EventKind::Modify(ModifyKind::Data(_)) if cfg!(target_os = "linux") => Kind::Writing,
            _ => Kind::Saved,
        };
        for path in &event.paths {
            self.note_change(path, kind);
        }
    }

    pub(crate) fn note_change(&self, path: &Path, kind: Kind) {
        let mut pending = self.pending();
        let (index, is_content) = (pending.index.clone(), matches!(kind, Kind::Saved | Kind::Writing));
        match index.role(path, !is_content, pending.is_idle) {
            Some(Role::File(spellings)) => {
                pending.changes.extend(spellings.iter().map(|file| (file.to_path_buf(), kind)))
            }
            Some(Role::Candidate) => {
                let is_over = matches!(kind, Kind::Saved | Kind::Arrived);
                pending.changes.insert(path.to_owned(), if is_over { Kind::Structure } else { kind });
            }
            Some(Role::Directory) if !is_content => {
                pending.has_lost_directories |= index.has_directory(path) || kind == Kind::Unfinished;
                pending.changes.insert(path.to_owned(), Kind::Unfinished);
            }
            _ => return,
        }
        self.announce(pending);
    }

    fn announce(&self, mut pending: MutexGuard<'_, PendingChanges>) {
        pending.last = Some(Instant::now());
        self.alarm.0.store(true, Ordering::Relaxed);
        drop(pending);
        self.arrival.notify_all();
    }

    pub(crate) fn take(&self, pending: &mut PendingChanges) -> Vec<PathBuf> {
        self.alarm.0.store(false, Ordering::Relaxed);
        pending.overflowed = false;
        std::mem::take(&mut pending.changes).into_keys().collect()
    }
}

impl PendingChanges {
    pub(crate) fn is_empty(&self) -> bool {
        self.changes.is_empty() && !self.overflowed
    }

    pub(crate) fn silence(&self) -> Duration {
        self.last.map_or(Duration::MAX, |last| last.elapsed())
    }

    pub(crate) fn has_unfinished(&self) -> bool {
        self.overflowed || self.changes.values().any(|kind| matches!(kind, Kind::Writing | Kind::Unfinished))
    }

    /// The files, if all that has happened is that a few known ones were saved.
    pub(crate) fn plain_saves(&self) -> Option<Vec<PathBuf>> {
        let are_saves = self.changes.values().all(|kind| matches!(kind, Kind::Saved | Kind::Arrived));
        (are_saves && !self.overflowed && self.changes.len() <= MOST_PLAIN_SAVES)
            .then(|| self.changes.keys().cloned().collect())
    }
}
