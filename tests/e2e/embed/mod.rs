//! opforge as a library.

mod build_script;
mod describe;
mod side_effects;
mod surface;

use std::ffi::OsString;

/// The command that runs one test of this program alone, in a process of its own, with its output let through.
fn alone(test: &str) -> Vec<OsString> {
    let arguments = ["--exact", test, "--nocapture", "--quiet"].map(OsString::from);
    [std::env::current_exe().unwrap().into()].into_iter().chain(arguments).collect()
}
