//! Where a compile looks for headers, as far as its command and its variables show.

use std::env;
use std::path::{Path, PathBuf};

use opforge_engine::{RealDisk, StatCache};
use rustc_hash::FxHashSet;

use super::directives;
use crate::command::{Rank, entries};
use crate::disk;
use crate::paths::{HOST, tidied, to_bytes, to_path};

/// A folder, after its [`Rank`].
pub(super) type Place = (u8, Vec<u8>);

pub(crate) struct Search(Vec<Place>);

impl Search {
    pub(crate) fn of(search: &[u8]) -> Self {
        Self(places(search, &given_places()))
    }
}

/// The files that were `read`, and every path that a directive in them could mean. A header that was
/// not read is followed too, since icpx lists those of only one pass.
pub(crate) fn places_meant(directory: &Path, read: &[PathBuf], search: &Search) -> Vec<PathBuf> {
    let (mut found, mut open) = (FxHashSet::from_iter(read.iter().cloned()), read.to_vec());
    let (mut stats, mut sought, mut entered) = (StatCache::new(&RealDisk), FxHashSet::default(), FxHashSet::default());
    let folders: Vec<PathBuf> = search.0.iter().map(|(_, folder)| directory.join(to_path(folder))).collect();
    while let Some(path) = open.pop() {
        // By identity, since `../a/b.h` in `a/b.h` has no end of spellings.
        if !stats.stamp(&path).ok().flatten().is_some_and(|stamp| entered.insert((stamp.inode, stamp.modified))) {
            continue;
        }
        for directive in directives::scan(&text_of(to_bytes(&path)), |name| !name.is_empty() && !name.contains(&0)) {
            let near = path.parent().filter(|_| directive.is_quoted);
            let along = if sought.insert(directive.name.clone()) { &folders[..] } else { &[] };
            for folder in near.into_iter().chain(along.iter().map(PathBuf::as_path)) {
                let place = folder.join(to_path(&directive.name));
                open.extend(found.insert(place.clone()).then_some(place));
            }
        }
    }
    found.into_iter().collect()
}

/// Empty for what is too large to be a source, or is a device.
pub(super) fn text_of(path: &[u8]) -> Vec<u8> {
    let is_source = disk::stat(path).is_ok_and(|stamp| (1..16 << 20).contains(&stamp.size));
    if is_source { std::fs::read(to_path(path)).unwrap_or_default() } else { Vec::new() }
}

/// The folders that compilers search without being told on the command line, as far as that is known here.
pub(super) fn given_places() -> Vec<Place> {
    let mut places = Vec::new();
    for name in ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "INCLUDE"] {
        let rank = if name == "CPATH" { Rank::VARIABLE } else { Rank::SYSTEM };
        let folders = env::var_os(name).map(|list| env::split_paths(&list).collect::<Vec<_>>()).unwrap_or_default();
        places.extend(folders.iter().map(|folder| (rank, HOST.join(b".", to_bytes(folder)))));
    }
    let system = ["/usr/local/include", "/usr/include"].into_iter().filter(|_| cfg!(unix));
    places.extend(system.map(|folder| (Rank::SYSTEM, folder.into())));
    places
}

/// In the order in which they are searched.
pub(super) fn places(search: &[u8], given: &[Place]) -> Vec<Place> {
    let own = entries(search).filter(|entry| entry.len() > 1).map(|entry| (entry[0], tidied(&entry[1..])));
    let mut places: Vec<_> = own.chain(given.iter().cloned()).collect();
    places.sort_by_key(|&(rank, _)| rank);
    places
}
