//! A [`WatchSet`], sorted by the real directories in which its events will come.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::{Tree, WatchSet};

/// As many links as Linux follows in one path.
const LINKS: usize = 40;

#[derive(Default)]
pub(crate) struct Index {
    directories: FxHashMap<OsString, Directory>,
    trees: Vec<Tree>,
    ignored: Option<PathBuf>,
}

#[derive(Default)]
struct Directory {
    path: PathBuf,
    /// For a file, each way in which the build spells it. None for a directory or link on the way to a file.
    names: FxHashMap<OsString, Vec<Arc<Path>>>,
    /// A tree that it is in, how that spells it, and how many levels the tree has below it.
    trees: Vec<(usize, PathBuf, usize)>,
    /// A tool has listed it, so any name that comes or goes may matter.
    is_listed: bool,
}

/// What a path is to the build.
pub(crate) enum Role<'a> {
    File(&'a [Arc<Path>]),
    Directory,
    /// A tree takes it in.
    Candidate,
}

/// How a real path is taken to have stood when the build looked.
#[derive(Clone, Copy)]
pub(crate) enum Was {
    Present,
    Absent,
    /// A directory that a tree matches, which the build would have listed had it been there.
    Listed,
    /// A directory that a tool listed.
    Names,
}

impl Index {
    pub(crate) fn new(root: &Path, WatchSet { files, trees, ignored }: WatchSet) -> (Self, Vec<(PathBuf, Was)>) {
        let index = Self { ignored, ..Self::default() };
        let mut builder = Builder { root, index, entered: FxHashMap::default(), files: Vec::new() };
        for (file, existed) in files {
            builder.add_file(&file, existed);
        }
        for (number, tree) in trees.iter().enumerate() {
            builder.add_tree(number, tree);
        }
        (Self { trees, ..builder.index }, builder.files)
    }

    pub(crate) fn directories(&self) -> impl Iterator<Item = &Path> {
        self.directories.values().map(|directory| &*directory.path)
    }

    fn directory(&self, path: &Path) -> Option<&Directory> {
        self.directories.get(&*key(path.as_os_str()))
    }

    pub(crate) fn has_directory(&self, path: &Path) -> bool {
        self.directory(path).is_some()
    }

    pub(crate) fn has(&self, file: &Path) -> bool {
        self.role(file, false, false).is_some()
    }

    pub(crate) fn role(&self, path: &Path, may_be_directory: bool, is_idle: bool) -> Option<Role<'_>> {
        if self.has_directory(path) {
            return Some(Role::Directory);
        }
        let (directory, name) = (self.directory(path.parent()?)?, path.file_name()?);
        if let Some(spellings) = directory.names.get(&*key(name)) {
            return Some(if spellings.is_empty() { Role::Directory } else { Role::File(spellings) });
        }
        // While a build runs, it may be the tool itself that puts a file there.
        if directory.is_listed && may_be_directory && is_idle && !is_hidden(name) {
            return Some(Role::Candidate);
        }
        directory.trees.iter().filter(|_| !is_hidden(name)).find_map(|(tree, spelled, levels)| {
            let (tree, spelled) = (&self.trees[*tree], spelled.join(name));
            if may_be_directory && *levels > 0 && path.is_dir() {
                let leads_to_ignored = self.ignored.as_ref().is_some_and(|ignored| ignored.starts_with(path));
                return (!leads_to_ignored).then_some(Role::Directory);
            }
            ((is_idle || !tree.only_while_idle) && (tree.matches)(&spelled)).then_some(Role::Candidate)
        })
    }

    /// What a tree would take in from this directory, were it to come now.
    pub(crate) fn candidates(&self, path: &Path) -> Vec<PathBuf> {
        let Some(directory) = self.directory(path).filter(|directory| !directory.trees.is_empty()) else {
            return Vec::new();
        };
        let entries = path.read_dir().into_iter().flatten().flatten();
        let unnamed =
            entries.filter(|entry| !directory.names.contains_key(&*key(&entry.file_name()))).map(|entry| entry.path());
        unnamed.filter(|entry| !self.has_directory(entry) && self.role(entry, true, false).is_some()).collect()
    }

    /// The paths in a directory that have a role, whether or not they exist.
    pub(crate) fn entries(&self, path: &Path) -> Vec<PathBuf> {
        let Some(directory) = self.directory(path) else { return Vec::new() };
        let mut entries: Vec<PathBuf> = directory.names.keys().map(|name| path.join(name)).collect();
        if directory.is_listed || !directory.trees.is_empty() {
            let listed = path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
            entries.extend(listed.filter(|entry| self.role(entry, true, true).is_some()));
        }
        entries
    }
}

struct Builder<'a> {
    root: &'a Path,
    index: Index,
    /// The real path of each directory, by its spelling.
    entered: FxHashMap<OsString, Option<Arc<Path>>>,
    files: Vec<(PathBuf, Was)>,
}

impl Builder<'_> {
    fn is_ignored(&self, path: &Path) -> bool {
        self.index.ignored.as_ref().is_some_and(|ignored| path.starts_with(ignored))
    }

    fn directory(&mut self, path: &Path) -> &mut Directory {
        let new = || Directory { path: path.to_owned(), ..Directory::default() };
        self.index.directories.entry(key(path.as_os_str()).into_owned()).or_insert_with(new)
    }

    fn name(&mut self, directory: &Path, name: &OsStr) -> &mut Vec<Arc<Path>> {
        self.directory(directory).names.entry(key(name).into_owned()).or_default()
    }

    /// A link and what it leads to are both followed.
    fn add_file(&mut self, spelled: &Arc<Path>, existed: bool) {
        if opforge_base::is_listing(spelled) {
            if let Some(real) = self.enter(spelled.components().as_path(), LINKS) {
                self.directory(&real).is_listed = true;
                self.files.push((real.to_path_buf(), Was::Names));
            }
            return;
        }
        let mut path = spelled.to_path_buf();
        for _ in 0..LINKS {
            let Some((directory, name)) = path.parent().zip(path.file_name()) else { return };
            let Some(directory) = self.enter(directory, LINKS) else { return };
            self.name(&directory, name).push(spelled.clone());
            let real = directory.join(name);
            let target = existed.then(|| fs::read_link(&real).ok()).flatten();
            self.files.push((real, if existed { Was::Present } else { Was::Absent }));
            let Some(target) = target else { return };
            path = directory.join(target);
        }
    }

    /// The real path of a directory, if it exists. The names on the way are followed, up to the first that is missing.
    fn enter(&mut self, spelled: &Path, links: usize) -> Option<Arc<Path>> {
        if let Some(real) = self.entered.get(spelled.as_os_str()) {
            return real.clone();
        }
        let real = if self.is_ignored(spelled) { None } else { self.resolve(spelled, links) };
        self.entered.insert(spelled.into(), real.clone());
        real
    }

    fn resolve(&mut self, spelled: &Path, links: usize) -> Option<Arc<Path>> {
        let Some(parent) = spelled.parent() else { return Some(spelled.into()) };
        let parent = self.enter(parent, links)?;
        let Some(Component::Normal(name)) = spelled.components().next_back() else {
            return Some(parent.parent().unwrap_or(&parent).into());
        };
        let path = parent.join(name);
        let is_directory = path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir());
        // The directories above a project, such as a home or /tmp, are busy with other things.
        if !is_directory || !self.root.parent().is_some_and(|above| above.starts_with(&parent)) {
            self.name(&parent, name);
        }
        match is_directory {
            true => Some(path.into()),
            false => self.enter(&parent.join(fs::read_link(&path).ok()?), links.checked_sub(1)?),
        }
    }

    fn add_tree(&mut self, number: usize, tree: &Tree) {
        let mut left = vec![(tree.directory.clone(), tree.depth.saturating_sub(1))];
        while let Some((spelled, levels)) = left.pop() {
            let Some(real) = self.enter(&spelled, LINKS) else { continue };
            let trees = &mut self.directory(&real).trees;
            // A link may lead back up.
            if trees.iter().any(|&(known, ..)| known == number) {
                continue;
            }
            trees.push((number, spelled.clone(), levels));
            for entry in real.read_dir().into_iter().flatten().flatten().filter(|entry| !is_hidden(&entry.file_name()))
            {
                let path = spelled.join(entry.file_name());
                let is_directory =
                    entry.file_type().is_ok_and(|kind| kind.is_dir() || kind.is_symlink() && path.is_dir());
                if is_directory && path.join("CACHEDIR.TAG").exists() {
                    continue;
                }
                if is_directory && levels > 0 {
                    left.push((path, levels - 1));
                } else if !tree.only_while_idle && (tree.matches)(&path) {
                    self.files.push((entry.path(), if is_directory { Was::Listed } else { Was::Present }));
                }
            }
        }
    }
}

/// Editors keep their lock and swap files under such names.
fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

/// The same for each spelling that the system takes as one.
fn key(text: &OsStr) -> std::borrow::Cow<'_, OsStr> {
    match cfg!(windows) {
        true => OsString::from(text.to_string_lossy().to_lowercase().replace('/', "\\")).into(),
        false => text.into(),
    }
}
