//! Finds a program on PATH, and spells the paths that differ between Windows and other systems.

use camino::{Utf8Path, Utf8PathBuf};

use crate::probed_paths::track_search;

/// Debian and Ubuntu put LLVM's tools on PATH only under a version.
const LLVM_VERSIONS: std::ops::RangeInclusive<u32> = 14..=30;

/// An absolute path. Links are not followed, since drivers choose their mode by the name that they are called by.
pub fn on_path(name: &str) -> Option<Utf8PathBuf> {
    let find = |name: &str| {
        let found =
            which::which(name).ok().and_then(|path| Utf8PathBuf::try_from(std::path::absolute(path).ok()?).ok());
        track_search(name, found.as_deref());
        found
    };
    let is_llvm = !cfg!(windows) && ["clang++", "clang-cl", "lld-link", "llvm-lib", "llvm-ar"].contains(&name);
    find(name)
        .or_else(|| LLVM_VERSIONS.rev().filter(|_| is_llvm).find_map(|version| find(&format!("{name}-{version}"))))
}

/// `path` with its links followed, if it exists. On Windows it stays as it is, since tools refuse a canonical path.
pub(crate) fn real_path(path: &Utf8Path) -> Utf8PathBuf {
    match path.canonicalize_utf8() {
        Ok(real) if !cfg!(windows) => real,
        _ => path.to_owned(),
    }
}

pub(crate) fn null_device() -> &'static str {
    if cfg!(windows) { "NUL" } else { "/dev/null" }
}
