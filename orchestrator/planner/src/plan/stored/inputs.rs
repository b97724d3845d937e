//! The files and directories that configuring read. While none changes, it would make the same graph.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use camino::Utf8PathBuf;
use indexmap::IndexMap;
use opforge_base::{Digest, Disk, RealDisk, Stamp, listing, par_for_each};
use opforge_engine::Sources;
use opforge_manifests::Trace;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::paths::Paths;

const INPUTS_PER_THREAD: usize = 512;

#[derive(Serialize, Deserialize)]
pub(super) struct ConfigureInputs(Vec<Input>);

#[derive(Serialize, Deserialize)]
struct Input {
    path: PathBuf,
    /// Of whatever is there. While it stays, nothing more is looked at.
    stamp: Option<Stamp>,
    matters: Matters,
    /// Whether the caller is told of it, as one of the build's inputs.
    is_reported: bool,
}

#[derive(Serialize, Deserialize)]
enum Matters {
    Everything,
    /// The names in a directory. An editor that saves by renaming changes its stamp and not those.
    Names(Digest),
    /// Only that it is there, and whether as a directory.
    Presence(bool),
}

/// What configuring read, from each of the places that record it.
pub(crate) struct ConfigureReads<'a> {
    pub trace: &'a Trace,
    /// The places in which tools and libraries were sought.
    pub probed: BTreeSet<Utf8PathBuf>,
    /// What the generators read.
    pub generators: &'a [Sources],
    /// When configuring began, by [`Disk::now`].
    pub start: i64,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Use {
    Tested,
    Read,
    Reported,
}

impl ConfigureInputs {
    /// The `compiled` sources need not be listed, for one that is gone is noticed anyway. An error says why the
    /// inputs cannot be vouched for.
    pub(super) fn new(
        read: &ConfigureReads<'_>,
        paths: &Paths,
        compiled: &FxHashSet<Utf8PathBuf>,
    ) -> Result<Self, String> {
        let trace = read.trace;
        let mut uses = IndexMap::<PathBuf, Use>::new();
        // Each use counts for more than those before it.
        let mut add = |path: &Path, how: Use| uses.insert(path.to_owned(), how);
        for path in trace.others.iter().filter(|path| !compiled.contains(*path)) {
            add(path.as_ref(), Use::Tested);
        }
        for path in trace.directories.iter().chain(&read.probed) {
            add(&std::path::absolute(path).map_err(|error| format!("{path}: {error}"))?, Use::Read);
        }
        // A generator runs again if anything in its directory is changed.
        add(paths.generated().as_ref(), Use::Read);
        for entry in walkdir::WalkDir::new(paths.generated()).into_iter().flatten() {
            add(entry.path(), Use::Read);
        }
        for path in &trace.files {
            add(path.as_ref(), Use::Reported);
        }
        for (path, _) in read.generators.iter().flat_map(Sources::iter) {
            add(&path, Use::Reported);
        }

        let build_dir = paths.build_dir();
        // A directory that was swapped for an older one meanwhile shows it only in its own stamp.
        let above: FxHashSet<_> = trace.directories.iter().flat_map(|path| path.ancestors().skip(1)).collect();
        for directory in above.into_iter().filter(|path| path.starts_with(&paths.root) && *path != paths.root) {
            if !build_dir.starts_with(directory) && !directory.starts_with(&build_dir) {
                require_older(directory.as_ref(), read.start)?;
            }
        }
        let mut inputs = Vec::new();
        for (path, how) in uses {
            inputs.push(Input::new(path.components().collect(), how).map_err(|error| error.to_string())?);
            // This build holds the lock, so whatever changed in the build directory was its own doing.
            if !path.starts_with(&build_dir) {
                require_older(&path, read.start)?;
            }
        }
        Ok(Self(inputs))
    }

    /// An error names one that has changed.
    pub(super) fn check(&self) -> Result<(), String> {
        let changed = OnceLock::new();
        let compare = |chunks: &mut dyn Iterator<Item = &[Input]>| {
            if let Some(input) = chunks.flatten().find(|input| !input.is_unchanged()) {
                changed.get_or_init(|| input.path.clone());
            }
        };
        par_for_each(self.0.chunks(64), self.0.len() / INPUTS_PER_THREAD, compare, || ());
        changed.into_inner().map_or(Ok(()), |path| Err(format!("{} changed", path.display())))
    }

    /// Each with whether it is a file, or the listing of a directory.
    pub(super) fn reported(&self) -> Vec<(PathBuf, bool)> {
        let place = |input: &Input| match input.matters {
            Matters::Names(_) => (listing(&input.path), true),
            _ => (input.path.clone(), input.stamp.is_some() && matches!(input.matters, Matters::Everything)),
        };
        self.0.iter().filter(|input| input.is_reported).map(place).collect()
    }
}

impl Input {
    fn new(path: PathBuf, how: Use) -> std::io::Result<Self> {
        if path.to_str().is_none() {
            return Err(std::io::Error::other(format!("{} is not Unicode", path.display())));
        }
        let stamp = RealDisk.entry(&path)?;
        let matters = match (stamp, how) {
            (None, _) => Matters::Everything,
            (_, Use::Tested) => Matters::Presence(path.is_dir()),
            _ if path.is_dir() => RealDisk.digest(&listing(&path)).map_or(Matters::Everything, Matters::Names),
            _ => Matters::Everything,
        };
        Ok(Self { path, stamp, matters, is_reported: how == Use::Reported })
    }

    fn is_unchanged(&self) -> bool {
        if let (Matters::Names(_), Some(then)) = (&self.matters, self.stamp)
            && RealDisk.is_unchanged_directory(&self.path, then)
        {
            return true;
        }
        let Ok(stamp) = RealDisk.entry(&self.path) else { return false };
        if stamp == self.stamp {
            return true;
        }
        match self.matters {
            Matters::Everything => false,
            Matters::Names(names) => RealDisk.digest(&listing(&self.path)).is_ok_and(|now| now == names),
            Matters::Presence(is_directory) => stamp.is_some() && self.path.is_dir() == is_directory,
        }
    }
}

/// Fails unless `path` has been as it is since before `start`. What is absent may have gone just now, which would show
/// in the nearest directory that is there.
fn require_older(path: &Path, start: i64) -> Result<(), String> {
    match path.ancestors().find_map(|place| Some((place, RealDisk.entry(place).ok()??))) {
        Some((_, stamp)) if !stamp.is_racy(start) => Ok(()),
        newest => Err(format!("{} changed while configuring", newest.map_or(path, |(place, _)| place).display())),
    }
}
