//! Finds a program on PATH.

use camino::Utf8PathBuf;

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

pub(crate) fn null_device() -> &'static str {
    if cfg!(windows) { "NUL" } else { "/dev/null" }
}
