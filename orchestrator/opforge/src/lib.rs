//! Builds shared libraries that mix SYCL, CUDA and C++ from a short manifest, for Linux and Windows.
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! # std::env::set_current_dir(&folder)?;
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
//! `watch` and `remote`.

#![warn(missing_docs)]

mod advice;
mod builder;
mod caching;
mod cargo;
mod check;
mod clean;
mod component;
mod describe;
mod diagnostic;
mod doctor;
mod draft;
mod error;
mod event;
mod foreign;
mod generate;
mod imports;
mod install;
mod locate;
mod narrator;
mod outcome;
mod paths;
mod pipeline;
mod plan;
mod preflight;
#[cfg(unix)]
mod receipt;
mod report;
mod reporter;
mod resources;
mod scanned;
mod site;
mod timings;
#[cfg(feature = "watch")]
mod watch;
mod workspace;

pub use builder::Build;
#[cfg(feature = "remote")]
pub use caching::Remote;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use caching::ninja_main;
pub use caching::{Cache, CacheStatistics};
pub use describe::{Executable, Language, Library, LibraryKind, Project, Value};
pub use diagnostic::{Diagnostic, Severity};
pub use doctor::Tool;
pub use draft::draft_manifest;
pub use error::{Error, ErrorKind};
pub use event::{Action, ActionKind, Completion, Event, Progress, Status};
pub use foreign::{Draft, ExistingBuild};
pub use outcome::{Artifact, Outcome, Test};
pub use report::{Edge, Evidence, Report};
pub use resources::Jobserver;
pub use timings::{Timing, Timings};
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
