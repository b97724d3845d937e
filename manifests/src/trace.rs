//! All that loading a manifest looked at, by which a caller can tell when to load it again.

use std::path::Path;

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::IndexSet;

use crate::pattern::Pattern;

/// Its paths are absolute. It is filled in even if loading fails.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// Those whose contents matter, or would if they existed: manifests, the toolchain file, generators' inputs, and
    /// what imports were found by.
    pub files: IndexSet<Utf8PathBuf>,
    /// Those that globs listed, or would have if they existed.
    pub folders: IndexSet<Utf8PathBuf>,
    /// Environment variables.
    pub variables: IndexSet<String>,
    /// Each with the folder that it starts from, or the file that it is.
    patterns: Vec<(Utf8PathBuf, Pattern)>,
}

impl Trace {
    /// Whether the coming or going of this file or folder could change what any path or glob matches.
    pub fn could_match(&self, path: &Path) -> bool {
        let Some(path) = Utf8Path::from_path(path) else { return true };
        self.folders.contains(path)
            || self.patterns.iter().any(|(base, pattern)| match path.strip_prefix(base) {
                Ok(rest) => pattern.could_match(rest, path),
                Err(_) => base.starts_with(path),
            })
    }

    pub(crate) fn add(&mut self, base: Utf8PathBuf, pattern: &Pattern) {
        self.patterns.push((base, pattern.clone()));
    }
}
