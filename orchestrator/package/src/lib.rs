//! Copies a build into a tree that can be moved, with the files through which other build systems find it.

mod cmake;
mod files;
mod headers;
mod imports;
mod names;
mod package;
mod pkg_config;
mod profiles;
pub mod wheel;
mod write;

use std::path::{Path, PathBuf};

use camino::Utf8PathBuf;
use opforge_planner::diagnostic::Fallible;
use opforge_planner::outcome::Outcome;
use opforge_planner::workspace::Workspace;

/// Returns the files, which a dry run only lists.
pub fn install(workspace: &Workspace, outcome: &Outcome, prefix: &Path, dry_run: bool) -> Fallible<Vec<PathBuf>> {
    let files = files::gather(workspace, outcome, dry_run)?;
    let bundled = bundled_directories(workspace);
    let is_dropped = |directory: &str| {
        directory.starts_with('/')
            && (workspace.project.run_paths.is_some() || bundled.iter().any(|own| own == directory))
    };
    Ok(profiles::install(prefix, &workspace.project.name, workspace.project.debug, files, &is_dropped, dry_run)?)
}

/// The directories of bundled libraries, which installed binaries find beside themselves.
fn bundled_directories(workspace: &Workspace) -> Vec<Utf8PathBuf> {
    let files = workspace.imports.keys().flat_map(|&node| imports::files(workspace, node));
    let (bundled, others): (Vec<_>, Vec<_>) = files.partition(|(_, copy)| copy.is_some());
    let bundled = bundled.iter().filter_map(|(file, _)| file.parent());
    let alone = bundled.filter(|directory| others.iter().all(|(other, _)| other.parent() != Some(directory)));
    alone.filter_map(|directory| directory.canonicalize_utf8().ok()).collect()
}
