//! Where a compile looks for headers, as far as its command, its response files and its variables show.

use std::env;

use opforge_toolchains::command_line::{Rank, expand_response_files};

use crate::command::{Recipe, entries};
use crate::disk;
use crate::error::show;
use crate::flag::Flag;
use crate::manifest::{Edge, Manifest};
use crate::paths::{HOST, tidied, to_bytes, to_path};

const LARGEST_SOURCE: u64 = 16 << 20;

/// The [`Rank`] of an include directory, and its path.
pub(crate) type Place = (u8, Vec<u8>);

/// The edge's include directories, followed by those in its response files.
pub(crate) fn search_of(manifest: &Manifest, edge: &Edge) -> Vec<u8> {
    let files = entries(manifest.word(edge.programs)).filter(|entry| entry.starts_with(b"@"));
    let words = expand(&files.map(|file| show(file).into_owned()).collect::<Vec<_>>(), |_, _| {});
    [manifest.word(edge.search), &Recipe::of_arguments(&words, edge.is(Flag::Msvc)).search].concat()
}

/// The directories that compilers search without being told on the command line, as far as that is known here.
pub(crate) fn given_places() -> Vec<Place> {
    let mut places = Vec::new();
    for name in ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "INCLUDE"] {
        let rank = if name == "CPATH" { Rank::Variable } else { Rank::System } as u8;
        let directories = env::var_os(name).map(|list| env::split_paths(&list).collect::<Vec<_>>()).unwrap_or_default();
        places.extend(directories.iter().map(|directory| (rank, HOST.join(b".", to_bytes(directory)))));
    }
    let system = ["/usr/local/include", "/usr/include"].into_iter().filter(|_| cfg!(unix));
    places.extend(system.map(|directory| (Rank::System as u8, directory.into())));
    places
}

/// In the order in which they are searched.
pub(crate) fn places(search: &[u8], given: &[Place]) -> Vec<Place> {
    let own = entries(search).filter(|entry| entry.len() > 1).map(|entry| (entry[0], tidied(&entry[1..])));
    let mut places: Vec<_> = own.chain(given.iter().cloned()).collect();
    places.sort_by_key(|&(rank, _)| rank);
    places
}

/// The words, with each response file replaced by its own. `on_file` gets the path and the bytes of each.
pub(crate) fn expand(words: &[String], mut on_file: impl FnMut(&[u8], &[u8])) -> Vec<String> {
    expand_response_files(words, &mut |name| {
        disk::stat(name.as_bytes()).ok().filter(|stamp| stamp.is_file() && stamp.size < LARGEST_SOURCE)?;
        let text = text_of(name.as_bytes());
        on_file(name.as_bytes(), &text);
        Some(opforge_base::text::decode(&text).into_owned())
    })
}

/// A source's bytes. Empty for what is too large to be a source, or is a device.
pub(crate) fn text_of(path: &[u8]) -> Vec<u8> {
    let is_source = disk::stat(path).is_ok_and(|stamp| (1..LARGEST_SOURCE).contains(&stamp.size));
    if is_source { std::fs::read(to_path(path)).unwrap_or_default() } else { Vec::new() }
}
