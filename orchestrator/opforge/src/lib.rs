//! Builds shared libraries that mix SYCL, CUDA and C++ from a short manifest, for Linux and Windows.
//!
//! ```
//! # let directory = tempfile::tempdir()?;
//! # std::env::set_current_dir(&directory)?;
//! # std::fs::write("opforge.toml", "options.layout.default = 'separate'\nlibrary.demo.sources = 'demo.c'")?;
//! # std::fs::write("demo.c", "int demo(void) { return 1; }")?;
//! let outcome = opforge::Build::new("opforge.toml").option("layout", "merged").build_dir("out").run()?;
//! println!("{}", outcome.artifact("demo").unwrap().path().display());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Describe a project with no TOML | [`Project`] and [`Build::of`] |
//! | Build from a `build.rs` | [`Build::run_for_cargo`] |
//! | Follow a build, or stop it | [`Build::run_with`] and [`Build::cancel_on`] |
//! | Find link hazards with no compiler | [`Build::check`] |
//! | Write a tree for other build systems | [`Build::install`] |
//!
//! The library never exits and changes nothing in its process, so builds can run on several threads at once. Only
//! [`Build::run_for_cargo`] prints. With `default-features = false` it leaves out the command line, and the features
//! `watch`, `remote` and `existing`.

#![warn(missing_docs)]

mod builder;
mod cargo;
mod compdb;
mod describe;
mod doctor;
mod draft;
#[cfg(feature = "cli")]
mod drop_in;
#[cfg(feature = "existing")]
mod existing;
mod install;
mod resources;
#[cfg(feature = "watch")]
mod watch;
#[cfg(feature = "cli")]
mod wheel;

pub use builder::Build;
pub use describe::{Executable, Language, Library, LibraryKind, Project, Value};
pub use doctor::Tool;
pub use draft::{draft_manifest, draft_pyproject};
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use drop_in::ninja_main;
#[cfg(feature = "existing")]
pub use existing::ExistingBuild;
#[cfg(feature = "existing")]
pub use opforge_existing::Draft;
pub use opforge_planner::baseline::Baseline;
#[cfg(feature = "remote")]
pub use opforge_planner::caching::Remote;
pub use opforge_planner::caching::{Cache, CacheStatistics};
pub use opforge_planner::diagnostic::{Diagnostic, Severity};
pub use opforge_planner::error::{Error, ErrorKind};
pub use opforge_planner::event::{Action, ActionKind, Completion, Event, Progress, Status};
pub use opforge_planner::outcome::{Artifact, Outcome, Test};
pub use opforge_planner::report::{Edge, Evidence, Report};
pub use opforge_planner::timings::{Timing, Timings};
pub use resources::Jobserver;
#[cfg(feature = "watch")]
pub use watch::Watch;

/// A JSON Schema of `opforge.toml`, for editors.
///
/// ```
/// assert!(opforge::manifest_schema().contains("c-exports"));
/// ```
pub fn manifest_schema() -> String {
    format!("{:#}", opforge_manifests::json_schema())
}
