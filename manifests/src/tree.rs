//! The project's directory, as paths and globs see it, and which of its files are code.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use globset::{GlobBuilder, GlobMatcher};
use indexmap::IndexSet;

use crate::problem::nearest;
use crate::trace::Trace;

/// Whether a walk leaves this out. Editors keep lock and backup files under dotted names, and build directories hold
/// generated sources.
pub fn is_passed_over(entry: &walkdir::DirEntry) -> bool {
    let hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
    entry.depth() > 0 && (hidden || entry.file_type().is_dir() && entry.path().join("CACHEDIR.TAG").exists())
}

/// The directory of a generator that has not been brought up to date.
#[derive(Clone, Debug)]
pub struct Unmade {
    /// Absolute, as are `promised`.
    pub directory: Utf8PathBuf,
    /// Files that count as being there.
    pub promised: Vec<Utf8PathBuf>,
}

pub(crate) struct Tree<'a> {
    pub root: &'a Utf8Path,
    pub trace: &'a mut Trace,
    unmade: &'a [Unmade],
    probed_paths: RefCell<Vec<Utf8PathBuf>>,
    matchers: RefCell<HashMap<String, Arc<GlobMatcher>>>,
    directories: RefCell<Directories>,
}

/// The directories of sources.
#[derive(Default)]
struct Directories {
    /// With no link in their paths.
    real: IndexSet<Utf8PathBuf>,
    /// An index into `real`.
    by_spelling: HashMap<Utf8PathBuf, usize>,
}

impl Drop for Tree<'_> {
    fn drop(&mut self) {
        self.trace.others.extend(self.probed_paths.take());
    }
}

impl<'a> Tree<'a> {
    pub(crate) fn new(root: &'a Utf8Path, trace: &'a mut Trace, unmade: &'a [Unmade]) -> Self {
        Self {
            root,
            trace,
            unmade,
            probed_paths: RefCell::default(),
            matchers: RefCell::default(),
            directories: RefCell::default(),
        }
    }

    /// Most targets have the same few globs, and making a matcher takes longer than listing a directory.
    pub(crate) fn matcher(&self, glob: &str) -> Result<Arc<GlobMatcher>, globset::Error> {
        let mut matchers = self.matchers.borrow_mut();
        if !matchers.contains_key(glob) {
            let matcher = GlobBuilder::new(glob).literal_separator(true).build()?.compile_matcher();
            matchers.insert(glob.to_owned(), Arc::new(matcher));
        }
        Ok(matchers[glob].clone())
    }

    /// The absolute form of a path that is about to be tested.
    pub(crate) fn track(&self, path: &Utf8Path) -> Utf8PathBuf {
        self.probed_paths.borrow_mut().push(self.root.join(path));
        self.root.join(path)
    }

    /// One spelling for each file, relative to the root if it lies under it.
    pub(crate) fn path(&self, text: &str) -> Utf8PathBuf {
        let path = clean_path(text);
        if !path.is_absolute() && !text.contains("..") {
            return path;
        }
        let mut short = Utf8PathBuf::new();
        for part in path.components() {
            // After a link, `..` leads somewhere else.
            let goes_back = part == Utf8Component::ParentDir
                && short.file_name().is_some()
                && self.track(&short).symlink_metadata().is_ok_and(|found| found.is_dir());
            if goes_back { _ = short.pop() } else { short.push(part) }
        }
        clean_path(short.strip_prefix(self.root).unwrap_or(&short).as_str())
    }

    /// Equal for two paths of one file, as through a link to its directory. A link to the file itself counts as another
    /// source, since its quoted includes are sought beside the link.
    pub(crate) fn identity(&self, path: &Utf8Path) -> (usize, String) {
        let (directory, name) = (path.parent().unwrap_or(path), path.file_name().unwrap_or("").to_owned());
        let Directories { real, by_spelling } = &mut *self.directories.borrow_mut();
        if let Some(&index) = by_spelling.get(directory) {
            return (index, name);
        }
        let absolute = self.root.join(directory);
        let resolved = absolute.canonicalize_utf8().unwrap_or_else(|_| absolute.clone());
        if resolved != absolute {
            self.track(directory);
        }
        let index = real.insert_full(resolved).0;
        by_spelling.insert(directory.to_owned(), index);
        (index, name)
    }

    /// Whether [`Self::identity`] has seen one directory under two names.
    pub(crate) fn has_met_aliases(&self) -> bool {
        let directories = self.directories.borrow();
        directories.by_spelling.len() > directories.real.len()
    }

    /// The generator's directory that `path` lies in, if that may lack files.
    pub(crate) fn unmade(&self, path: &Utf8Path) -> Option<&'a Unmade> {
        self.unmade.iter().find(|unmade| self.root.join(path).starts_with(&unmade.directory))
    }

    /// Respells the first part of `path` that does not exist.
    pub(crate) fn missing_path_help(&self, path: &Utf8Path) -> String {
        let root = self.root;
        let respelled = || {
            let directory = path.ancestors().find(|directory| root.join(directory).is_dir())?;
            let mut rest = path.strip_prefix(directory).ok()?.components();
            let names = root.join(directory).read_dir_utf8().ok()?.flatten().map(|entry| entry.file_name().to_owned());
            let mut names: Vec<String> = names.collect();
            names.sort();
            let near = nearest(rest.next()?.as_str(), names.iter().map(String::as_str))?;
            Some(clean_path(directory.join(near).join(rest.as_path()).as_str()))
        };
        match respelled().filter(|other| other != path) {
            Some(path) => format!("did you mean `{path}`?"),
            None => format!("there is no {}", root.join(path)),
        }
    }
}

/// Takes either slash, and drops `.` parts.
pub(crate) fn clean_path(text: &str) -> Utf8PathBuf {
    let text = text.replace('\\', "/");
    let path: Utf8PathBuf = Utf8Path::new(&text).components().filter(|part| *part != Utf8Component::CurDir).collect();
    path.as_str().replace('\\', "/").into()
}
