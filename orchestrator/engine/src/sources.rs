//! The files that runs depended on and did not make.

use std::path::Path;
use std::sync::Arc;

use opforge_base::Digest;

use crate::files::{FileId, Files};

/// Sources, headers and tools, and the paths at which a file was sought in vain, each as the run saw it.
#[derive(Clone)]
pub struct Sources {
    pub(crate) files: Arc<Files>,
    pub(crate) seen: Vec<(FileId, Option<Digest>)>,
}

impl Sources {
    /// Each path, and whether there was a file.
    pub fn iter(&self) -> impl Iterator<Item = (Arc<Path>, bool)> {
        self.seen.iter().map(|&(file, digest)| (self.files.path(file), digest.is_some()))
    }
}

impl std::fmt::Debug for Sources {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} sources", self.seen.len())
    }
}
