//! Tracks the paths that decide which tools and libraries are found, so that a caller can tell when to look again.
//!
//! The searches are spread over small functions that share no state, so each thread keeps its own set.

use std::cell::RefCell;
use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};
use opforge_base::{RealDisk, Stamp};

/// Of the programs that Windows starts.
const EXTENSIONS: [&str; 3] = ["exe", "bat", "cmd"];

thread_local!(static PATHS: RefCell<Option<BTreeSet<Utf8PathBuf>>> = const { RefCell::new(None) });

/// What `work` returns, and the paths that it had this crate look at on this thread, some of them relative to the
/// current directory. `None` if an answer depended on more than files and variables.
pub fn with_tracking<T>(work: impl FnOnce() -> T) -> (T, Option<BTreeSet<Utf8PathBuf>>) {
    let outer = PATHS.replace(Some(BTreeSet::new()));
    (work(), PATHS.replace(outer))
}

/// Goes around a path that is about to be tested, listed or read.
pub fn track<P: AsRef<Utf8Path>>(path: P) -> P {
    PATHS.with_borrow_mut(|paths| paths.as_mut().map(|paths| paths.insert(path.as_ref().to_owned())));
    path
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

/// For an answer that comes from a program, and is not remembered.
pub fn mark_untrackable() {
    PATHS.set(None);
}

/// Of a file or a directory, which is tracked.
pub(crate) fn stamp(path: &Utf8Path) -> Option<Stamp> {
    RealDisk.entry(track(path).as_ref()).ok().flatten()
}
