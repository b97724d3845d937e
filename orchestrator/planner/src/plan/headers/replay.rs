//! Repeats the searches of one pass, in the order in which the preprocessor made them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use opforge_base::includes::{Directives, Name, Search};
use opforge_base::{Stamp, StatCache};
use opforge_toolchains::SearchPath;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

/// Compilers respell the paths that they report, so files are told apart by what they are.
pub(super) type Identity = (u64, u64, i64);

pub(super) fn identity(stamp: Stamp) -> Identity {
    (stamp.inode, stamp.size, stamp.modified)
}

pub(super) struct Read {
    pub path: PathBuf,
    pub directives: Arc<Directives>,
}

/// What a compile read.
pub(super) struct Unit<'a> {
    pub root: &'a Path,
    pub source: PathBuf,
    /// The source first.
    pub read: IndexMap<Identity, Read, FxBuildHasher>,
    pub macros: FxHashMap<String, Vec<Name>>,
}

/// The places that were tried, up to and with each that held the file.
pub(super) fn places(unit: &Unit<'_>, path: &SearchPath, stats: &mut StatCache<'_>) -> Vec<PathBuf> {
    let absolute =
        |directories: &[camino::Utf8PathBuf]| directories.iter().map(|directory| unit.root.join(directory)).collect();
    let mut replay = Replay {
        unit,
        path,
        directories: absolute(&path.directories),
        missing: absolute(&path.missing),
        stats,
        open: Vec::new(),
        entered: vec![false; unit.read.len()],
        repeated: FxHashSet::default(),
        unknown_includers: vec![unit.root.to_owned(), directory_of(&unit.source)],
        places: Vec::new(),
    };
    for file in 0..unit.read.len() {
        replay.explain(file);
    }
    replay.places
}

struct Replay<'a, 'd> {
    unit: &'a Unit<'a>,
    path: &'a SearchPath,
    directories: Vec<PathBuf>,
    missing: Vec<PathBuf>,
    stats: &'a mut StatCache<'d>,
    /// The chain of inclusions, outermost first.
    open: Vec<Open<'a>>,
    /// By file.
    entered: Vec<bool>,
    /// Searches that do not depend on who makes them: the name, where it starts, and whether it is a test.
    repeated: FxHashSet<(&'a str, usize, bool)>,
    /// Where a search that no scan shows may have started, as for `-include` or a name that macros put together.
    unknown_includers: Vec<PathBuf>,
    places: Vec<PathBuf>,
}

struct Open<'a> {
    directory: PathBuf,
    /// Its place in the search path, if it was found through that.
    found_in: Option<usize>,
    searches: std::slice::Iter<'a, Search>,
}

/// What ends a search.
#[derive(Clone, Copy, PartialEq)]
enum Goal {
    /// Any file. The search was made even if there is none.
    Any,
    /// A file that was read. If there is none, the search was never made.
    Read,
    File(usize),
}

impl<'a> Replay<'a, '_> {
    /// Accounts for a file that nothing so far has led to, and for all that it leads to.
    fn explain(&mut self, file: usize) {
        if self.entered[file] {
            return;
        }
        let path = &self.unit.read[file].path;
        if *path != self.unit.source {
            let homes = self.unknown_includers.iter().chain(&self.directories);
            let names: Vec<PathBuf> = homes.filter_map(|home| super::under(path, home)).collect();
            for name in names {
                self.seek(&name, self.unknown_includers.clone(), 0, Goal::File(file));
            }
        }
        self.enter(file, path, None);
        while let Some(open) = self.open.last_mut() {
            match open.searches.next() {
                Some(search) => self.follow(search),
                None => drop(self.open.pop()),
            }
        }
    }

    fn enter(&mut self, file: usize, path: &Path, found_in: Option<usize>) {
        if !std::mem::replace(&mut self.entered[file], true) {
            let searches = self.unit.read[file].directives.searches.iter();
            self.open.push(Open { directory: directory_of(path), found_in, searches });
        }
    }

    fn follow(&mut self, search: &'a Search) {
        let depth = self.open.len();
        let names = match &search.name {
            Name::Macro(name) => {
                let directory = &self.open[depth - 1].directory;
                if !search.is_test && !self.unknown_includers.contains(directory) {
                    self.unknown_includers.insert(0, directory.clone());
                }
                self.unit.macros.get(name).map_or(&[][..], Vec::as_slice)
            }
            name => std::slice::from_ref(name),
        };
        for name in names {
            let (Name::Quoted(text) | Name::Angled(text)) = name else { continue };
            let (near, start) = match (self.open[depth - 1].found_in.filter(|_| search.is_next), name) {
                (Some(index), _) => (0, index + 1),
                (None, Name::Quoted(_)) if search.is_next => (0, 0),
                (None, Name::Quoted(_)) => (if self.path.through_includers { depth } else { 1 }, 0),
                (None, _) => (0, self.path.angled_start),
            };
            if near == 0 && !self.repeated.insert((text, start, search.is_test)) {
                continue;
            }
            let near = self.open[..depth].iter().rev().take(near).map(|open| open.directory.clone()).collect();
            let goal = if search.is_test { Goal::Any } else { Goal::Read };
            if let Some((file, path, found_in)) = self.seek(text.as_ref(), near, start, goal) {
                self.enter(file, &path, found_in);
            }
        }
    }

    /// Tries the directories `near`, then the search path from `start`. Returns the file that was read, where it was
    /// found, and that place's index in the search path.
    fn seek(
        &mut self,
        name: &Path,
        near: Vec<PathBuf>,
        start: usize,
        goal: Goal,
    ) -> Option<(usize, PathBuf, Option<usize>)> {
        let mut tried = Vec::new();
        let listed = self.directories.iter().enumerate().skip(start).map(|(index, directory)| (Some(index), directory));
        let found = near.iter().map(|directory| (None, directory)).chain(listed).find_map(|(index, directory)| {
            let place = directory.join(name);
            tried.push(place.clone());
            let stamp = self.stats.stamp(&place).ok()??;
            // A file that is there but was not read has come since, so the search goes on and the engine sees it.
            match (self.unit.read.get_index_of(&identity(stamp)), goal) {
                (_, Goal::Any) => Some(None),
                (Some(file), _) if goal == Goal::Read || goal == Goal::File(file) => Some(Some((file, place, index))),
                _ => None,
            }
        });
        if found.is_some() || goal == Goal::Any {
            if tried.len() > near.len() || found.is_none() {
                self.places.extend(self.missing.iter().map(|directory| directory.join(name)));
            }
            self.places.extend(tried);
        }
        found.flatten()
    }
}

fn directory_of(path: &Path) -> PathBuf {
    path.parent().unwrap_or(path).to_owned()
}
