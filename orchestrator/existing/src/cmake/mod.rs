//! As much of CMake's language as it takes to read the files that CMake writes, and the scripts that a build runs.

mod condition;
mod script;
mod syntax;
mod values;

use camino::Utf8Path;

use crate::text_of;

pub(crate) use script::run_script;
pub(crate) use syntax::Command;
pub(crate) use values::{UNKNOWN, Variables};

/// The commands of a file; none if it cannot be read.
pub(crate) fn read(path: &Utf8Path) -> Vec<Command> {
    syntax::parse(&text_of(path).unwrap_or_default())
}

/// Each command's name and words, for a generated file, whose variables do not matter.
pub(crate) fn read_words(path: &Utf8Path) -> Vec<(String, Vec<String>)> {
    let variables = Variables::default();
    read(path).into_iter().map(|command| (command.name, variables.words(&command.arguments))).collect()
}

pub(crate) struct CacheEntry<'a> {
    pub name: &'a str,
    /// Such as `BOOL`, or `INTERNAL` for what CMake found out.
    pub kind: &'a str,
    pub value: &'a str,
}

/// The text of a CMakeCache.txt.
#[derive(Default)]
pub(crate) struct Cache(String);

impl Cache {
    pub(crate) fn read(build_directory: &Utf8Path) -> Option<Self> {
        text_of(build_directory.join("CMakeCache.txt")).map(Self)
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = CacheEntry<'_>> {
        self.0.lines().filter(|line| !line.starts_with(['#', '/'])).filter_map(|line| {
            let (key, value) = line.split_once('=')?;
            let (name, kind) = key.rsplit_once(':')?;
            Some(CacheEntry { name: name.trim_matches('"'), kind, value })
        })
    }

    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.entries().find(|entry| entry.name == name).map(|entry| entry.value)
    }
}
