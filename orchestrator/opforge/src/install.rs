//! Builds, and writes a tree for other build systems.

use std::path::{Path, PathBuf};

use opforge_planner::pipeline;
use opforge_planner::reporter::Reporter;

use crate::builder::Build;
use crate::{Error, ErrorKind, Event};

impl Build {
    /// Builds, and then puts executables, libraries, public headers, a CMake package and pkg-config files under
    /// `prefix`. No file names the prefix, so the tree can be moved. Returns the files, which a dry run only lists.
    pub fn install(&self, prefix: impl AsRef<Path>) -> Result<Vec<PathBuf>, Error> {
        self.install_with(prefix, |_| {})
    }

    /// As [`Self::install`], calling `on_event` during the build.
    pub fn install_with(
        &self,
        prefix: impl AsRef<Path>,
        mut on_event: impl FnMut(&Event),
    ) -> Result<Vec<PathBuf>, Error> {
        let mut reporter = Reporter::new(&mut on_event);
        let (workspace, outcome) = pipeline::run_loaded(&self.request, &mut reporter)?;
        let files = opforge_package::install(&workspace, &outcome, prefix.as_ref(), self.request.engine.dry_run);
        reporter.require(ErrorKind::Failed, files)
    }
}
