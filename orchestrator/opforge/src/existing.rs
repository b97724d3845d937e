//! Existing CMake and Meson builds: their hazards, the files that mend them, and a manifest in their place.

use std::path::{Path, PathBuf};

use opforge_existing::{Draft, Mode};
use opforge_planner::reporter::Reporter;

use crate::builder::Build;
use crate::{Error, ErrorKind, Event, Report};

/// A build directory that CMake or Meson has configured, built or not.
///
/// ```no_run
/// let report = opforge::ExistingBuild::new("build").check()?;
/// assert!(report.success());
/// # Ok::<(), opforge::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct ExistingBuild(opforge_existing::ExistingBuild);

impl ExistingBuild {
    /// `directory` holds a CMakeCache.txt or a build.ninja.
    pub fn new(directory: impl Into<PathBuf>) -> Self {
        let (directory, like) = (directory.into(), Build::new("").request);
        Self(opforge_existing::ExistingBuild { directory, like, fixes: None, is_itemised: false })
    }

    /// Takes the target, the profile, the names, `dry_run`, and what is denied and allowed, from `build`. With no
    /// target, a build for Windows is checked for its own and any other for MSVC. The profile chooses among the
    /// configurations of a directory that has several.
    pub fn like(mut self, build: &Build) -> Self {
        self.0.like = build.request.clone();
        self
    }

    /// Has the check write .def files and a CMake fragment with the missing edges into `directory`.
    pub fn write_fixes(mut self, directory: impl Into<PathBuf>) -> Self {
        self.0.fixes = Some((directory.into(), Mode::Write));
        self
    }

    /// Has the check report an error unless `directory` holds what [`Self::write_fixes`] would write.
    pub fn verify_fixes(mut self, directory: impl Into<PathBuf>) -> Self {
        self.0.fixes = Some((directory.into(), Mode::Verify));
        self
    }

    /// Has the check report each symbol by itself, as a [`Baseline`](crate::Baseline) needs, where it would list many in
    /// one diagnostic.
    pub fn itemised(mut self) -> Self {
        self.0.is_itemised = true;
        self
    }

    /// As [`Build::check`].
    pub fn check(&self) -> Result<Report, Error> {
        self.check_with(|_| {})
    }

    /// As [`Build::check_with`].
    pub fn check_with(&self, mut on_event: impl FnMut(&Event)) -> Result<Report, Error> {
        let mut reporter = Reporter::new(&mut on_event);
        let report = self.0.check(&mut reporter);
        reporter.require(ErrorKind::Usage, report)
    }

    /// A manifest for the same targets, to be saved in `directory`.
    pub fn draft_manifest(&self, directory: impl AsRef<Path>) -> Result<Draft, Error> {
        let draft = self.0.draft(directory.as_ref());
        Reporter::new(&mut |_| {}).require(ErrorKind::Usage, draft)
    }
}
