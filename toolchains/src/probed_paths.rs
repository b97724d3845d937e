//! Tracks the paths that decide which tools and libraries are found, so that a caller can tell when to look again.
//!
//! The searches are spread over small functions that share no state, so each thread keeps its own set.

use std::cell::RefCell;
use std::collections::BTreeSet;

use camino::{Utf8DirEntry, Utf8Path, Utf8PathBuf};
use opforge_base::{RealDisk, Stamp};
use serde::{Deserialize, Serialize};

/// The extensions of the programs that Windows starts.
const EXTENSIONS: [&str; 3] = ["exe", "bat", "cmd"];

thread_local!(static PATHS: RefCell<Option<BTreeSet<Utf8PathBuf>>> = const { RefCell::new(None) });

/// What `work` returns, and the paths that it had this crate look at on this thread, some of them relative to the
/// current directory. `None` if an answer depended on more than files and variables.
pub fn with_tracking<T>(work: impl FnOnce() -> T) -> (T, Option<BTreeSet<Utf8PathBuf>>) {
    let outer = PATHS.replace(Some(BTreeSet::new()));
    (work(), PATHS.replace(outer))
}

/// For an answer that comes from a program, and is not remembered.
pub fn mark_untrackable() {
    PATHS.set(None);
}

/// Records a path that is about to be tested, listed or read, and returns it.
pub fn track<P: AsRef<Utf8Path>>(path: P) -> P {
    PATHS.with_borrow_mut(|paths| paths.as_mut().map(|paths| paths.insert(path.as_ref().to_owned())));
    path
}

/// The entries of a directory, which is tracked. One that cannot be read has none.
pub(crate) fn list(directory: &Utf8Path) -> impl Iterator<Item = Utf8DirEntry> + use<> {
    track(directory).read_dir_utf8().into_iter().flatten().flatten()
}

/// The places in which a program is sought, up to the one where it was `found`.
pub(crate) fn track_search(name: &str, found: Option<&Utf8Path>) {
    if name.contains(std::path::is_separator) {
        track_program(name.into());
        return;
    }
    for directory in std::env::split_paths(&opforge_base::env::var_os("PATH").unwrap_or_default()) {
        let Ok(directory) = Utf8PathBuf::try_from(directory) else { return mark_untrackable() };
        track_program(&directory.join(name));
        if found.and_then(Utf8Path::parent) == Some(&directory) {
            break;
        }
    }
}

/// Windows adds an extension to a program's name.
fn track_program(path: &Utf8Path) {
    let has_extension = path.extension().is_some_and(|own| EXTENSIONS.iter().any(|it| own.eq_ignore_ascii_case(it)));
    if !cfg!(windows) || has_extension {
        track(path);
        return;
    }
    for extension in EXTENSIONS {
        track(format!("{path}.{extension}"));
    }
}

/// The files and directories that decided a remembered answer, as they were then. All are tracked.
#[derive(Serialize, Deserialize)]
pub(crate) struct Stamps(Vec<(Utf8PathBuf, Option<Stamp>)>);

impl Stamps {
    /// `None` if a path may have changed since `start`, when the question was asked.
    pub(crate) fn take(paths: impl IntoIterator<Item = Utf8PathBuf>, start: i64) -> Option<Self> {
        let stamps: Vec<_> = paths.into_iter().map(|path| (path.clone(), stamp(&path))).collect();
        if let Some((path, _)) = stamps.iter().find(|(_, stamp)| stamp.is_some_and(|stamp| stamp.is_racy(start))) {
            tracing::debug!("an answer is not remembered, since {path} has only just changed");
            return None;
        }
        Some(Self(stamps))
    }

    pub(crate) fn are_unchanged(&self) -> bool {
        self.0.iter().all(|(path, then)| stamp(path) == *then)
    }
}

fn stamp(path: &Utf8Path) -> Option<Stamp> {
    RealDisk.entry(track(path).as_ref()).ok().flatten()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_is_remembered_only_if_its_files_were_at_rest_and_only_until_they_change() {
        let directory = tempfile::tempdir().unwrap();
        let [tool, absent] = ["cc", "cc.cfg"].map(|name| Utf8PathBuf::try_from(directory.path().join(name)).unwrap());
        std::fs::write(&tool, "old").unwrap();
        let take = |start| Stamps::take([tool.clone(), absent.clone()], start);
        assert!(take(stamp(&tool).unwrap().changed).is_none());

        for changed in [&tool, &absent] {
            let stamps = take(i64::MAX).unwrap();
            assert!(stamps.are_unchanged());
            std::fs::write(changed, "newer").unwrap();
            assert!(!stamps.are_unchanged(), "{changed}");
        }
    }
}
