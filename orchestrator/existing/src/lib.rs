//! Existing CMake and Meson builds: their hazards, the files that mend them, and a manifest in their place.
//!
//! `read` turns a build directory into a `Project`. `windows` has CMake configure a copy of it for Windows.
//! Nothing here writes into the build directory, or among the sources.

mod api;
mod check;
mod cmake;
mod draft;
mod evidence;
mod exports;
mod files;
mod fixes;
mod gaps;
mod hazards;
mod imports;
mod macros;
mod mirror;
mod names;
mod objects;
mod project;
mod read;
mod windows;

use std::path::{Path, PathBuf};

use camino::Utf8Path;
use opforge_base::{Disk, RealDisk};
use opforge_planner::diagnostic::Fallible;
use opforge_planner::report::Report;
use opforge_planner::reporter::Reporter;
use opforge_planner::request::Request;
use opforge_planner::scanned::some;

pub use draft::Draft;
pub use fixes::Mode;

/// A build directory, and what is asked of it.
#[derive(Clone, Debug)]
pub struct ExistingBuild {
    pub directory: PathBuf,
    pub like: Request,
    pub fixes: Option<(PathBuf, Mode)>,
    /// Each symbol gets a diagnostic of its own, however many there are.
    pub is_itemised: bool,
}

impl ExistingBuild {
    pub fn check(&self, reporter: &mut Reporter<'_>) -> Fallible<Report> {
        check::run(self, reporter)
    }

    /// A manifest for the same targets, to be saved in `directory`.
    pub fn draft(&self, directory: &Path) -> Fallible<Draft> {
        let project = read::project(&self.directory, &self.like.profile)?;
        Ok(draft::draft(project, &opforge_base::paths::normalise(directory)?))
    }
}

fn text_of(path: impl AsRef<Path>) -> Option<String> {
    // Reading a pipe or a device might never end.
    if !path.as_ref().is_file() {
        return None;
    }
    let bytes = std::fs::read(path).ok()?;
    Some(opforge_base::text::decode(&bytes).into_owned())
}

fn modified(path: &Utf8Path) -> Option<i64> {
    Some(RealDisk.stamp(path.as_ref()).ok()??.modified)
}

fn meson_info<T: serde::de::DeserializeOwned>(directory: &Utf8Path, name: &str) -> Option<T> {
    serde_json::from_str(&text_of(directory.join(format!("meson-info/{name}.json")))?).ok()
}
