//! Runs build.ninja files on opforge's engine.
#![allow(dead_code, unused_imports, reason = "the build loop is not here yet")]

mod command;
mod depfile;
mod disk;
mod dyndep;
mod error;
mod graph;
mod logs;
mod manifest;
mod names;
mod paths;
mod show_includes;
mod targets;
mod view;

use std::ffi::OsString;
use std::process::ExitCode;

pub use error::Error;
pub use view::{BuildFile, Footprint, Statement};

/// Does what ninja does with these arguments, which follow the program's name.
pub fn main(_arguments: Vec<OsString>) -> ExitCode {
    ExitCode::FAILURE
}
