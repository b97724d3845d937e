//! A path or a glob.

use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use globset::GlobMatcher;

pub(crate) const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

#[derive(Clone, Debug)]
pub(crate) struct Pattern {
    pub path: Utf8PathBuf,
    /// The leading directories that are meant as they are written.
    pub base: Utf8PathBuf,
    /// What lies under `base`; `None` for a plain path.
    pub glob: Option<Arc<GlobMatcher>>,
}

impl Pattern {
    pub(crate) fn is_glob(&self) -> bool {
        self.glob.is_some()
    }

    pub(crate) fn matches(&self, path: &Utf8Path) -> bool {
        match &self.glob {
            Some(glob) => path.strip_prefix(&self.base).is_ok_and(|rest| glob.is_match(rest)),
            None => path == self.path,
        }
    }

    /// Whether it matches the path, or the file's name alone.
    pub(crate) fn picks(&self, path: &Utf8Path) -> bool {
        self.matches(path) || self.matches(path.file_name().unwrap_or("").into())
    }

    /// Whether `path`, which is `rest` under the base, is a match or a directory that may hold one.
    pub(crate) fn could_match(&self, rest: &Utf8Path, path: &Utf8Path) -> bool {
        let Some(glob) = self.glob.as_ref().filter(|_| rest != "") else { return rest == "" };
        !rest.iter().any(|part| part.starts_with('.'))
            && (glob.is_match(rest) || rest.iter().count() < depth(glob) && path.is_dir())
    }
}

/// How many directories deep a match may lie.
pub(crate) fn depth(glob: &GlobMatcher) -> usize {
    let text = glob.glob().glob();
    if text.contains("**") { usize::MAX } else { text.matches('/').count() + 1 }
}
