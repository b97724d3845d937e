//! The runs of `#include` lines that can be read ahead of a source with no change to its meaning.
//!
//! Those are the ones that it starts with, in their order, or that its first header starts with. The source then
//! includes them again, so each must be guarded, or be one of the compiler's own.

use std::rc::Rc;

use camino::{Utf8Path, Utf8PathBuf};
use opforge_engine::{Disk, Stamp, StatCache};
use rustc_hash::{FxHashMap, FxHashSet};

use super::opening::Opening;
use crate::plan::Context;
use crate::plan::headers::Name;

const MOST_INCLUDES: usize = 64;
const MOST_ENTERED: usize = 4;
/// What one of the compiler's own headers is taken to weigh, in bytes of text.
const SYCL_WEIGHT: u64 = 8 << 20;
const SYSTEM_WEIGHT: u64 = 32 << 10;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Prefix {
    pub includes: Vec<Name>,
    /// The source's folder, if one of them is found there.
    pub folder: Option<Utf8PathBuf>,
}

/// All that a prefix may lead to, under any condition.
#[derive(Default)]
pub(super) struct Reach {
    pub weight: u64,
    files: FxHashSet<u64>,
    /// A header names a file that is not beside it, and the source's folder has another of that name. Only one of
    /// the compile and its precompiled header may look there.
    is_ambiguous: bool,
}

/// For sources with the same options.
pub(super) struct Reader<'a> {
    context: &'a Context,
    disk: &'a dyn Disk,
    stats: StatCache<'a>,
    /// Those that the options name.
    folders: Vec<Utf8PathBuf>,
    openings: FxHashMap<Utf8PathBuf, Rc<Opening>>,
}

impl Prefix {
    pub(super) fn text(&self) -> String {
        self.includes.iter().map(|name| format!("#include {name}\n")).collect()
    }
}

impl<'a> Reader<'a> {
    pub(super) fn new(context: &'a Context, disk: &'a dyn Disk, folders: Vec<Utf8PathBuf>) -> Self {
        Self { context, disk, stats: StatCache::new(disk), folders, openings: FxHashMap::default() }
    }

    /// From the one that covers least. Each comes with the files in whose middle it ends.
    pub(super) fn prefixes(&mut self, source: &Utf8Path) -> Vec<(Prefix, Vec<Utf8PathBuf>)> {
        let mut found = Vec::new();
        self.add_prefixes(&[source.to_owned()], &mut found);
        found
    }

    fn add_prefixes(&mut self, entered: &[Utf8PathBuf], found: &mut Vec<(Prefix, Vec<Utf8PathBuf>)>) {
        let (home, file, mut prefix) = (folder_of(&entered[0]), &entered[entered.len() - 1], Prefix::default());
        for name in self.opening(file).includes.iter().take(MOST_INCLUDES) {
            let header = self.find(name, Some(folder_of(file)));
            if header != self.find(name, Some(home)) {
                return;
            }
            if let Some((path, _)) = &header {
                if !self.opening(path).is_guarded {
                    return;
                }
                if prefix.includes.is_empty() && entered.len() < MOST_ENTERED {
                    self.add_prefixes(&[entered, std::slice::from_ref(path)].concat(), found);
                }
            }
            if header != self.find(name, None) {
                prefix.folder = Some(home.to_owned());
            }
            prefix.includes.push(name.clone());
            found.push((prefix.clone(), entered.to_vec()));
        }
    }

    /// Whether `source`, as it is now, means the same after `prefix`.
    pub(super) fn admits(&mut self, source: &Utf8Path, prefix: &Prefix) -> bool {
        let Some((_, entered)) = self.prefixes(source).into_iter().rfind(|(own, _)| own == prefix) else {
            return false;
        };
        let reach = self.reach(prefix, folder_of(source));
        let is_apart = |path: &Utf8PathBuf| self.stamp(path).is_some_and(|stamp| !reach.files.contains(&stamp.inode));
        !reach.is_ambiguous && entered.iter().all(is_apart)
    }

    pub(super) fn reach(&mut self, prefix: &Prefix, home: &Utf8Path) -> Reach {
        let mut open: Vec<(Name, Rc<Utf8Path>)> =
            prefix.includes.iter().map(|name| (name.clone(), home.into())).collect();
        let (mut reach, mut sought) = (Reach::default(), FxHashSet::default());
        while let Some((name, folder)) = open.pop() {
            let (Name::Quoted(text) | Name::Angled(text)) = &name else { continue };
            let is_quoted = matches!(name, Name::Quoted(_));
            let near = is_quoted.then(|| self.find_in(&folder, text)).flatten();
            if near.is_none() && !sought.insert(name.clone()) {
                continue;
            }
            let is_far = is_quoted && near.is_none();
            let header = near.or_else(|| self.find(&name, None));
            let inode = |header: &Option<(Utf8PathBuf, Stamp)>| header.as_ref().map(|(_, stamp)| stamp.inode);
            reach.is_ambiguous |= is_far && inode(&header) != inode(&self.find(&name, Some(home)));
            match header {
                None => reach.weight += if text.ends_with("sycl.hpp") { SYCL_WEIGHT } else { SYSTEM_WEIGHT },
                Some((path, stamp)) if reach.files.insert(stamp.inode) => {
                    reach.weight += stamp.size;
                    let absolute = self.context.workspace.paths.absolute(&path);
                    let directives = self.context.directives.get(self.disk, absolute.as_ref(), stamp);
                    let folder: Rc<Utf8Path> = folder_of(&path).into();
                    open.extend(directives.searches.iter().map(|search| (search.name.clone(), folder.clone())));
                }
                Some(_) => {}
            }
        }
        reach
    }

    fn opening(&mut self, path: &Utf8Path) -> Rc<Opening> {
        // A device has no size or end.
        let has_text = self.stamp(path).is_some_and(|stamp| stamp.size > 0);
        let read = || self.disk.read(self.context.workspace.paths.absolute(path).as_ref()).ok();
        let opening = || Rc::new(Opening::of(&has_text.then(read).flatten().unwrap_or_default()));
        self.openings.entry(path.to_owned()).or_insert_with(opening).clone()
    }

    /// `None` for what is left to the compiler's own folders.
    fn find(&mut self, name: &Name, near: Option<&Utf8Path>) -> Option<(Utf8PathBuf, Stamp)> {
        let (Name::Quoted(text) | Name::Angled(text)) = name else { return None };
        let near = near.filter(|_| matches!(name, Name::Quoted(_))).and_then(|folder| self.find_in(folder, text));
        near.or_else(|| self.folders.clone().iter().find_map(|folder| self.find_in(folder, text)))
    }

    fn find_in(&mut self, folder: &Utf8Path, name: &str) -> Option<(Utf8PathBuf, Stamp)> {
        let path = folder.join(name);
        self.stamp(&path).map(|stamp| (path, stamp))
    }

    fn stamp(&mut self, path: &Utf8Path) -> Option<Stamp> {
        self.stats.stamp(self.context.workspace.paths.absolute(path).as_ref()).ok()?
    }
}

pub(super) fn folder_of(path: &Utf8Path) -> &Utf8Path {
    path.parent().unwrap_or(path)
}
