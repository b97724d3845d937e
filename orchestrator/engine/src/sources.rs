//! The files that runs depended on and did not make.

use std::path::Path;
use std::sync::Arc;

use crate::digest::Digest;
use crate::disk::Disk;
use crate::files::{FileId, Files};

/// Sources, headers and tools, and the places in which a file was sought in vain, each as it stood then.
#[derive(Clone)]
pub struct Sources {
    pub(crate) files: Arc<Files>,
    pub(crate) disk: Arc<dyn Disk>,
    pub(crate) seen: Vec<(FileId, Option<Digest>)>,
}

impl Sources {
    /// Each path, and whether there was a file.
    pub fn iter(&self) -> impl Iterator<Item = (Arc<Path>, bool)> {
        self.seen.iter().map(|&(file, digest)| (self.files.path(file), digest.is_some()))
    }

    /// Looks at them all again, and returns those with other contents now.
    pub fn changed(&self) -> Vec<Arc<Path>> {
        self.files.observe_all(&*self.disk, &self.seen.iter().map(|&(file, _)| file).collect::<Vec<_>>());
        let changed = self.seen.iter().filter(|&&(file, then)| self.files.current(&*self.disk, file) != Some(then));
        changed.map(|&(file, _)| self.files.path(file)).collect()
    }
}

impl std::fmt::Debug for Sources {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} sources", self.seen.len())
    }
}
