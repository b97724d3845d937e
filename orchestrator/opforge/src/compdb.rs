//! Writes `compile_commands.json`, and builds nothing.

use std::path::{Path, PathBuf};

use opforge_planner::pipeline;
use opforge_planner::reporter::Reporter;

use crate::builder::Build;
use crate::{Error, Event};

impl Build {
    /// Writes a compilation database that clangd reads, and returns its path. With no `path` that is
    /// `build/compile_commands.json` beside the manifest. A file that opforge did not write is never replaced.
    ///
    /// Nothing is compiled. The generators run, but for those that need a program of the project's.
    pub fn compdb(&self, path: Option<&Path>) -> Result<PathBuf, Error> {
        self.compdb_with(path, |_| {})
    }

    /// As [`Self::compdb`], calling `on_event` with each diagnostic and for each generator.
    pub fn compdb_with(&self, path: Option<&Path>, mut on_event: impl FnMut(&Event)) -> Result<PathBuf, Error> {
        pipeline::compdb(&self.request, path, &mut Reporter::new(&mut on_event))
    }
}
