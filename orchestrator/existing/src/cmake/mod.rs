//! As much of CMake's language as it takes to read a build directory with no `cmake` to run.

mod condition;
mod script;
mod syntax;
mod values;

use camino::Utf8Path;

pub(crate) use condition::holds;
pub(crate) use script::run_script;
pub(crate) use syntax::{Command, parse};
pub(crate) use values::{UNKNOWN, Variables};

/// The commands of a file; none if it cannot be read.
pub(crate) fn read(path: &Utf8Path) -> Vec<Command> {
    parse(&super::text_of(path).unwrap_or_default())
}

/// The entries of a CMakeCache.txt.
pub(crate) fn cache(text: &str) -> Variables {
    let entries = text.lines().filter(|line| !line.starts_with(['#', '/'])).filter_map(|line| {
        let (key, value) = line.split_once('=')?;
        Some((key.rsplit_once(':')?.0.to_owned(), value.to_owned()))
    });
    Variables::from_iter(entries)
}
