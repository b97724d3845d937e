//! Existing CMake and Meson builds: their hazards, the files that mend them, and a manifest in their place.
//!
//! `read` turns a build directory into a `Project`. Nothing here starts a process or writes into that directory.

mod check;
mod cmake;
mod draft;
mod evidence;
mod exports;
mod files;
mod fixes;
mod hazards;
mod macros;
mod names;
mod objects;
mod project;
mod read;

use std::path::{Path, PathBuf};

use camino::Utf8Path;
use opforge_engine::{Disk, RealDisk};

use crate::builder::Build;
use crate::error::{Error, ErrorKind};
use crate::event::Event;
use crate::report::Report;
use crate::reporter::Reporter;
use crate::scanned::some;

pub use draft::Draft;

/// A build directory that CMake or Meson has configured, built or not.
///
/// ```no_run
/// let report = opforge::ExistingBuild::new("build").check()?;
/// assert!(report.success());
/// # Ok::<(), opforge::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct ExistingBuild {
    directory: PathBuf,
    like: Build,
    fixes: Option<(PathBuf, fixes::Mode)>,
}

impl ExistingBuild {
    /// `directory` holds a CMakeCache.txt or a build.ninja.
    pub fn new(directory: impl Into<PathBuf>) -> Self {
        Self { directory: directory.into(), like: Build::new(""), fixes: None }
    }

    /// Takes the target, the profile, the names, `dry_run`, and what is denied and allowed, from `build`. With no
    /// target, a build for Windows is checked for its own and any other for MSVC. The profile chooses among the
    /// configurations of a directory that has several.
    pub fn like(self, build: &Build) -> Self {
        Self { like: build.clone(), ..self }
    }

    /// Has the check write .def files and a CMake fragment with the missing edges into `folder`.
    pub fn write_fixes(self, folder: impl Into<PathBuf>) -> Self {
        Self { fixes: Some((folder.into(), fixes::Mode::Write)), ..self }
    }

    /// Has the check report an error unless `folder` holds what [`Self::write_fixes`] would write.
    pub fn verify_fixes(self, folder: impl Into<PathBuf>) -> Self {
        Self { fixes: Some((folder.into(), fixes::Mode::Verify)), ..self }
    }

    /// As [`Build::check`].
    pub fn check(&self) -> Result<Report, Error> {
        self.check_with(|_| {})
    }

    /// As [`Build::check_with`].
    pub fn check_with(&self, mut on_event: impl FnMut(&Event)) -> Result<Report, Error> {
        let mut reporter = Reporter::new(&mut on_event);
        let report = check::run(self, &mut reporter);
        reporter.require(ErrorKind::Usage, report)
    }

    /// A manifest for the same targets, to be saved in `folder`.
    pub fn draft_manifest(&self, folder: impl AsRef<Path>) -> Result<Draft, Error> {
        let project = read::project(&self.directory, &self.like.profile);
        let draft = project.and_then(|project| Ok(draft::draft(&project, &crate::paths::normalise(folder.as_ref())?)));
        Reporter::new(&mut |_| {}).require(ErrorKind::Usage, draft)
    }
}

fn text_of(path: &Utf8Path) -> Option<String> {
    let bytes = std::fs::read(Some(path).filter(|path| path.is_file())?).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

fn modified(path: &Utf8Path) -> Option<i64> {
    Some(RealDisk.stamp(path.as_ref()).ok()??.modified)
}

fn meson_info<T: serde::de::DeserializeOwned>(directory: &Utf8Path, name: &str) -> Option<T> {
    serde_json::from_str(&text_of(&directory.join(format!("meson-info/{name}.json")))?).ok()
}
