//! The lines that tell Cargo when to run the script again.
//!
//! Cargo compares dates: of a file, or of everything under a directory. A path that does not exist counts as changed at
//! every build, as does anything that the script itself wrote.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use opforge_planner::diagnostic::Fallible;
use opforge_planner::outcome::Outcome;
use opforge_planner::workspace::Workspace;

use super::loader::Loader;
use super::{Script, say, warn};

pub(super) fn print(
    script: &Script,
    workspace: &Workspace,
    outcome: &Outcome,
    loader: Option<&Loader>,
) -> Fallible<()> {
    let build_dir = workspace.paths.build_dir();
    let is_written = |path: &Path| path.starts_with(&script.out_dir) || path.starts_with(&build_dir);
    let (mut watched, mut absent) = (BTreeSet::<PathBuf>::new(), BTreeSet::new());
    for (path, was_file) in outcome
        .places()
        .chain(loader.into_iter().flat_map(|loader| loader.outcome.places()))
        .filter(|(path, _)| !is_written(path))
    {
        if was_file && opforge_base::is_listing(&path) {
            // Cargo looks at everything below a directory, which for the system's and the project's own is too much.
            let root = workspace.paths.root.as_std_path();
            if path.starts_with(root)
                && path != root
                && !script.out_dir.starts_with(&path)
                && !build_dir.as_std_path().starts_with(&path)
            {
                watched.insert(path.components().collect());
            }
            continue;
        }
        // A file may have come or gone since. A directory in the place of a header hides nothing.
        if was_file || path.is_file() {
            watched.insert(path);
        } else {
            absent.extend(path.ancestors().take_while(|place| !place.exists()).last().map(Path::to_owned));
        }
    }
    for directory in outcome.trace.directories.iter().map(PathBuf::from).filter(|directory| !is_written(directory)) {
        if script.out_dir.starts_with(&directory) {
            warn(&format!(
                "a glob searches {}, which holds Cargo's own output, so Cargo will run this script at every build\n\
                 help: move the sources into a directory of their own, or name each one",
                directory.display()
            ));
        }
        if directory.exists() { &mut watched } else { &mut absent }.insert(directory);
    }
    watched.extend(proxies_for(script, workspace.paths.root.as_ref(), &absent)?);

    for path in &watched {
        let mut fit = path.ancestors().filter_map(Path::to_str);
        // Cargo reads lines of UTF-8, and trims them.
        if let Some(text) = fit.find(|text| !text.contains(['\n', '\r']) && text.trim() == *text) {
            say("rerun-if-changed", text);
        }
    }
    let variables = opforge_toolchains::variables(workspace.target).into_iter().chain(outcome.trace.variables.clone());
    let variables = variables.chain(["OPFORGE_OBSERVE".to_owned()]);
    for name in variables.collect::<BTreeSet<_>>() {
        say("rerun-if-env-changed", &name);
    }
    Ok(())
}

/// Existing paths that Cargo can watch in place of absent ones: a directory of links to them.
/// Cargo passes over a link that leads nowhere, and notices it once it does.
#[cfg(unix)]
fn proxies_for(script: &Script, _root: &Path, absent: &BTreeSet<PathBuf>) -> io::Result<Vec<PathBuf>> {
    let directory = script.out_dir.join(format!("absent-{}", script.id));
    if directory.exists() {
        std::fs::remove_dir_all(&directory)?;
    }
    std::fs::create_dir_all(&directory)?;
    for (number, place) in absent.iter().enumerate() {
        std::os::unix::fs::symlink(place, directory.join(number.to_string()))?;
    }
    std::fs::File::open(&directory)?.set_modified(std::time::UNIX_EPOCH)?;
    Ok(vec![directory])
}

/// Links need a privilege on Windows, so the project's own directories stand for the places in them.
#[cfg(not(unix))]
fn proxies_for(script: &Script, root: &Path, absent: &BTreeSet<PathBuf>) -> io::Result<Vec<PathBuf>> {
    let directories = absent.iter().filter_map(|place| place.parent());
    Ok(directories
        .filter(|directory| directory.starts_with(root) && !script.out_dir.starts_with(directory))
        .map(Into::into)
        .collect())
}
