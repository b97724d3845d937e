//! As much of CMake's language as it takes to read the files that CMake writes, and the scripts that a build runs.

mod condition;
mod script;
mod syntax;
mod values;

use camino::Utf8Path;

pub(crate) use script::run_script;
pub(crate) use syntax::{Command, parse};
pub(crate) use values::{UNKNOWN, Variables};

/// The commands of a file; none if it cannot be read.
pub(crate) fn read(path: &Utf8Path) -> Vec<Command> {
    parse(&super::text_of(path).unwrap_or_default())
}

#[derive(Clone, Copy)]
pub(crate) struct CacheEntry<'a> {
    pub name: &'a str,
    /// Such as `BOOL`, or `INTERNAL` for what CMake found out.
    pub kind: &'a str,
    pub value: &'a str,
}

/// From the text of a CMakeCache.txt.
pub(crate) fn cache_entries(text: &str) -> impl Iterator<Item = CacheEntry<'_>> {
    text.lines().filter(|line| !line.starts_with(['#', '/'])).filter_map(|line| {
        let (key, value) = line.split_once('=')?;
        let (name, kind) = key.rsplit_once(':')?;
        Some(CacheEntry { name: name.trim_matches('"'), kind, value })
    })
}

pub(crate) fn cache(text: &str) -> Variables {
    cache_entries(text).map(|entry| (entry.name.to_owned(), entry.value.to_owned())).collect()
}
