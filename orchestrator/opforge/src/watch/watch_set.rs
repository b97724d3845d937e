//! Which files and directories are worth following, from what the builds so far have looked at.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::IndexSet;
use opforge_base::paths::{lexical, normalise};
use opforge_base::{Disk, RealDisk, is_code, text};
use opforge_manifests::Trace;
use opforge_planner::configuration::{locate, target_of};
use opforge_planner::error::Error;
use opforge_planner::outcome::Outcome;
use opforge_planner::session::BuildSession;
use opforge_watch::{Tree, WatchSet};
use rustc_hash::FxHashMap;

use crate::builder::Build;

/// After this many echoes in a row, the build's own tools are taken to write code into the project.
const ECHOES: usize = 3;

pub(super) struct Dependencies {
    pub root: Utf8PathBuf,
    build_dir: Option<PathBuf>,
    manifest: PathBuf,
    /// What loading the manifest looked at.
    trace: Arc<Trace>,
    /// Each with whether it existed. A build that fails sees only a part, so it only adds to these.
    files: FxHashMap<Arc<Path>, bool>,
    includes: IndexSet<PathBuf>,
    /// When the last result was given, unless a build has begun since.
    pub idle_since: Option<i64>,
    /// Builds in a row whose only cause was files that no action is known to read, written during the build before.
    /// Once it reaches [`ECHOES`], it stays until a build succeeds.
    echoes: usize,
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
            idle_since: None,
            echoes: 0,
        })
    }

    /// Whether a save of it may change the graph.
    pub(super) fn shapes_graph(&self, path: &Path) -> bool {
        path == self.manifest || Utf8Path::from_path(path).is_some_and(|path| self.trace.files.contains(path))
    }

    /// Called with the changes that start a build.
    pub(super) fn count_echoes(&mut self, changed: &[PathBuf]) {
        let idle_since = self.idle_since.take();
        let is_saved = |path: &PathBuf| {
            let is_known = self.files.contains_key(path.as_path()) || self.shapes_graph(path);
            is_known || idle_since.is_some_and(|time| is_written_after(path, time))
        };
        if self.echoes < ECHOES {
            self.echoes = if changed.iter().any(is_saved) { 0 } else { self.echoes + 1 };
        }
    }

    pub(super) fn learn(&mut self, session: &mut BuildSession, result: &Result<Outcome, Error>) {
        self.trace = session.trace.clone();
        if let Ok(outcome) = result {
            self.echoes = 0;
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
    ///
    /// Tools such as `nvcc --keep` write such files too, and each build would start the next. Where that is seen to
    /// happen, only what is written between builds counts. The file's time decides, since events can come late.
    fn widen(&self, watch_set: &mut WatchSet, errors: Arc<str>) {
        let (tools_write_code, now) = (self.echoes == ECHOES, RealDisk.now());
        let is_saved = move |path: &Path| !tools_write_code || is_written_after(path, now);
        let may_be_written = |path: &Path| tools_write_code && lexical(path).starts_with(&self.root);
        let named = self.code_named_in(&errors).filter(|path| !may_be_written(path));
        watch_set.files.extend(named.map(|path| (path.into(), true)));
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
            let is_saved_code = move |path: &Path| is_code(path) && !is_assembly(path) && is_saved(path);
            watch_set.trees.push(tree(Box::new(is_saved_code), tools_write_code));
            watch_set.trees.push(tree(Box::new(move |path| is_named_in(&errors, path) && is_saved(path)), true));
        }
    }

    /// The sources and headers, wherever they are, in which a compiler found its errors.
    fn code_named_in(&self, errors: &str) -> impl Iterator<Item = PathBuf> {
        let plain = text::decode(&text::without_colour(errors.as_bytes())).into_owned();
        let places = plain.lines().filter_map(|line| {
            let is_line_number = |at: &usize| line[at + 1..].starts_with(|next: char| next.is_ascii_digit());
            let end = line.match_indices([':', '(']).map(|(at, _)| at).find(is_line_number)?;
            Some(line[..end].rsplit_once("from ").map_or(&line[..end], |(_, path)| path).trim())
        });
        let paths: IndexSet<PathBuf> = places.map(|path| self.root.as_std_path().join(path)).collect();
        paths.into_iter().filter(|path| is_code(path) && path.is_file())
    }
}

fn is_written_after(path: &Path, time: i64) -> bool {
    RealDisk.stamp(path).ok().flatten().is_some_and(|stamp| stamp.changed > time)
}

fn is_named_in(errors: &str, path: &Path) -> bool {
    let by_extension = path.extension().map(|extension| format!("*.{}", extension.display()));
    path.file_name().is_some_and(|name| errors.contains(&*name.to_string_lossy()))
        || by_extension.is_some_and(|glob| errors.contains(&glob))
}
