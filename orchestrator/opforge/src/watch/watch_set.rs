//! Which files and directories are worth following, from what the builds so far have looked at.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::IndexSet;
use opforge_base::paths::normalise;
use opforge_manifests::{Trace, is_code};
use opforge_planner::configuration::{locate, target_of};
use opforge_planner::error::Error;
use opforge_planner::outcome::Outcome;
use opforge_planner::session::BuildSession;
use opforge_watch::{Tree, WatchSet};
use rustc_hash::FxHashMap;

use crate::builder::Build;

pub(super) struct Dependencies {
    pub root: Utf8PathBuf,
    build_dir: Option<PathBuf>,
    manifest: PathBuf,
    /// What loading the manifest looked at.
    trace: Arc<Trace>,
    /// Each with whether it existed. A build that fails sees only a part, so it only adds to these.
    files: FxHashMap<Arc<Path>, bool>,
    includes: IndexSet<PathBuf>,
}

impl Dependencies {
    /// `None` if no save could mend what is wrong with the build's choices.
    pub(super) fn new(build: &Build) -> Option<Self> {
        let (manifest, build_dir) = match locate(&build.request) {
            Ok((document, _, paths)) => (document.path().to_owned(), Some(paths.build_dir().into())),
            // One that is there but is not text can still be saved again.
            Err(_) => {
                let places = [build.request.manifest.join("opforge.toml"), build.request.manifest.clone()];
                let manifest = places.into_iter().find(|path| path.is_file() && target_of(&build.request).is_ok())?;
                (normalise(&manifest).ok()?, None)
            }
        };
        Some(Self {
            root: manifest.parent()?.to_owned(),
            build_dir,
            manifest: manifest.into(),
            trace: Arc::default(),
            files: Default::default(),
            includes: Default::default(),
        })
    }

    /// Whether a save of it may change the graph.
    pub(super) fn shapes_graph(&self, path: &Path) -> bool {
        path == self.manifest || Utf8Path::from_path(path).is_some_and(|path| self.trace.files.contains(path))
    }

    pub(super) fn learn(&mut self, session: &mut BuildSession, result: &Result<Outcome, Error>) {
        self.trace = session.trace.clone();
        if let Ok(outcome) = result {
            self.files.clear();
            self.files.extend(outcome.places().map(|(path, was_file)| (path.into(), was_file)));
        }
        self.files.extend(session.take_sources().iter().flat_map(|sources| sources.iter()));
        if let Some(workspace) = &session.workspace {
            self.build_dir = Some(workspace.paths.build_dir().into());
            let directories = workspace.options.iter().flat_map(|options| &options.include);
            self.includes = directories.map(|directory| workspace.paths.absolute(directory).into()).collect();
        }
    }

    /// `result` is `None` before the first build.
    pub(super) fn watch_set(&self, result: Option<&Result<Outcome, Error>>) -> WatchSet {
        let loaded = self.trace.files.iter().map(|path| path.as_std_path()).chain([&*self.manifest]);
        let read = self.files.iter().map(|(path, &existed)| (path.clone(), existed));
        let files = read
            .chain(loaded.map(|path| (path.into(), path.is_file() || opforge_base::is_listing(path) && path.is_dir())))
            .collect();
        let globbed = self.trace.directories.iter().map(|directory| {
            let trace = self.trace.clone();
            let matches = Box::new(move |path: &Path| trace.could_match(path));
            Tree { directory: directory.into(), depth: 1, matches, only_while_idle: false }
        });
        let mut watch_set = WatchSet { files, trees: globbed.collect(), ignored: self.build_dir.clone() };
        match result {
            None => self.widen(&mut watch_set, "".into()),
            Some(Err(error)) => self.widen(&mut watch_set, error.to_string().into()),
            Some(Ok(_)) => {}
        }
        watch_set
    }

    /// A compile that fails lists no headers, so until one succeeds any source or header may be the one to mend.
    fn widen(&self, watch_set: &mut WatchSet, errors: Arc<str>) {
        watch_set.files.extend(self.code_named_in(&errors).map(|path| (path.into(), true)));
        let includes = self
            .includes
            .iter()
            .filter(|directory| normalise(directory).is_ok_and(|real| !real.starts_with(&self.root)));
        for directory in [self.root.clone().into()].into_iter().chain(includes.cloned()) {
            let tree = |matches, only_while_idle| Tree {
                directory: directory.clone(),
                depth: usize::MAX,
                matches,
                only_while_idle,
            };
            let errors = errors.clone();
            // `-save-temps` writes assembly in each build, which must not start the next.
            let is_assembly = |path: &Path| path.extension().is_some_and(|extension| extension == "s");
            watch_set.trees.push(tree(Box::new(move |path| is_code(path) && !is_assembly(path)), false));
            watch_set.trees.push(tree(Box::new(move |path| is_named_in(&errors, path)), true));
        }
    }

    /// The sources and headers, wherever they are, in which a compiler found its errors.
    fn code_named_in(&self, errors: &str) -> impl Iterator<Item = PathBuf> {
        let plain = without_colours(errors);
        let places = plain.lines().filter_map(|line| {
            let is_line_number = |at: &usize| line[at + 1..].starts_with(|next: char| next.is_ascii_digit());
            let end = line.match_indices([':', '(']).map(|(at, _)| at).find(is_line_number)?;
            Some(line[..end].rsplit_once("from ").map_or(&line[..end], |(_, path)| path).trim())
        });
        let paths: IndexSet<PathBuf> = places.map(|path| self.root.as_std_path().join(path)).collect();
        paths.into_iter().filter(|path| is_code(path) && path.is_file())
    }
}

fn is_named_in(errors: &str, path: &Path) -> bool {
    let by_extension = path.extension().map(|extension| format!("*.{}", extension.display()));
    path.file_name().is_some_and(|name| errors.contains(&*name.to_string_lossy()))
        || by_extension.is_some_and(|glob| errors.contains(&glob))
}

fn without_colours(text: &str) -> String {
    let mut parts = text.split('\x1b');
    let first = parts.next();
    first.into_iter().chain(parts.filter_map(|part| Some(part.split_once(char::is_alphabetic)?.1))).collect()
}
