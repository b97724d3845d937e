//! Builds shared libraries that mix SYCL, CUDA and C++ from a short manifest, for Linux and Windows.
//!
//! ```no_run
//! fn main() -> Result<(), opforge::Error> {
//!     let outcome = opforge::Build::new("opforge.toml").option("layout", "merged").build_dir("out").run()?;
//!     println!("{}", outcome.artifact("demo").unwrap().path().display());
//!     Ok(())
//! }
//! ```
//!
//! The library prints nothing, never exits and installs no signal handler: [`Build::run_with`] reports what happens
//! as [`Event`]s. With `default-features = false` it leaves out the command line.

#![warn(missing_docs)]

mod advice;
mod builder;
mod check;
mod clean;
mod component;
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
mod report;
mod reporter;
mod resources;
mod scanned;
mod site;
mod watch;
mod workspace;

pub use builder::Build;
pub use diagnostic::{Diagnostic, Severity};
pub use doctor::Tool;
pub use draft::draft_manifest;
pub use error::{Error, ErrorKind};
pub use event::{Action, ActionKind, Completion, Event, Progress, Status};
pub use outcome::{Artifact, Outcome, Test};
pub use report::{Edge, Evidence, Report};
pub use resources::Jobserver;

/// A JSON Schema of `opforge.toml`, for editors.
pub fn manifest_schema() -> String {
    format!("{:#}", opforge_manifests::json_schema())
}
