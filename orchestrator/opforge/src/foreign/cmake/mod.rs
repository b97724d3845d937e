//! As much of CMake's language as it takes to read a build directory with no `cmake` to run.

mod condition;
mod script;
mod syntax;
mod values;

use camino::Utf8Path;

pub(super) use condition::holds;
pub(super) use script::run_script;
pub(super) use syntax::{Command, parse};
pub(super) use values::{UNKNOWN, Variables};

/// The commands of a file; none if it cannot be read.
pub(super) fn read(path: &Utf8Path) -> Vec<Command> {
    parse(&super::text_of(path).unwrap_or_default())
}

/// The entries of a CMakeCache.txt.
pub(super) fn cache(text: &str) -> Variables {
    let entries = text.lines().filter(|line| !line.starts_with(['#', '/'])).filter_map(|line| {
        let (key, value) = line.split_once('=')?;
        Some((key.rsplit_once(':')?.0.to_owned(), value.to_owned()))
    });
    Variables::from_iter(entries)
}
