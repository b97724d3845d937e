//! Runs build.ninja files on opforge's engine.

use std::ffi::OsString;
use std::process::ExitCode;

/// Does what ninja does with these arguments, which follow the program's name.
pub fn main(_arguments: Vec<OsString>) -> ExitCode {
    ExitCode::FAILURE
}
