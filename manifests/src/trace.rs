//! All that loading a manifest looked at, by which a caller can tell when to load it again.

use std::collections::BTreeMap;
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
    pub directories: IndexSet<Utf8PathBuf>,
    /// Those of which it matters only whether they exist, and what they are.
    pub others: IndexSet<Utf8PathBuf>,
    /// Environment variables.
    pub variables: IndexSet<String>,
    /// By the directory that they start from, or the file that they are.
    patterns: BTreeMap<Utf8PathBuf, Vec<Pattern>>,
}

impl Trace {
    /// Whether the coming or going of this file or directory could change what any path or glob matches.
    pub fn could_match(&self, path: &Path) -> bool {
        let Some(path) = Utf8Path::from_path(path) else { return true };
        self.directories.contains(path)
            || self.patterns.range(path.to_owned()..).next().is_some_and(|(base, _)| base.starts_with(path))
            || path.ancestors().any(|base| {
                let could_match =
                    |pattern: &Pattern| path.strip_prefix(base).is_ok_and(|rest| pattern.could_match(rest, path));
                self.patterns.get(base).is_some_and(|patterns| patterns.iter().any(could_match))
            })
    }

    pub(crate) fn add(&mut self, base: Utf8PathBuf, pattern: &Pattern) {
        self.patterns.entry(base).or_default().push(pattern.clone());
    }
}
