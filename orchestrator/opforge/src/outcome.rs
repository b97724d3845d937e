//! What a successful build made.

use std::path::{Path, PathBuf};

/// The result of a successful build.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub(crate) artifacts: Vec<Artifact>,
    pub(crate) program: Option<String>,
}

/// A library or an executable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Artifact {
    pub(crate) name: String,
    pub(crate) path: PathBuf,
}

impl Outcome {
    /// In the manifest's order.
    pub fn artifacts(&self) -> &[Artifact] {
        &self.artifacts
    }

    /// By its name in the manifest, or the name that `each` or a bucket gave it. Object and header libraries have none.
    pub fn artifact(&self, name: &str) -> Option<&Artifact> {
        self.artifacts.iter().find(|artifact| artifact.name == name)
    }

    /// The executable that [`Build::program`](crate::Build::program) asked for.
    pub fn program(&self) -> Option<&Artifact> {
        self.artifact(self.program.as_ref()?)
    }
}

impl Artifact {
    /// Its name in the manifest.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Absolute. The libraries of a merged cycle share one file.
    pub fn path(&self) -> &Path {
        &self.path
    }
}
