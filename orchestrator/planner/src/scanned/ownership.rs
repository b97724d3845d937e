//! Tells the project's own files from a third party's, which the user cannot be asked to change.

use std::path::{Path, PathBuf};

use crate::workspace::Workspace;

/// The usual names of a directory with other people's code, in lower case and without `-` and `_`.
const THIRD_PARTY: &[&str] = &[
    "3rdparty",
    "contrib",
    "deps",
    "extern",
    "external",
    "externals",
    "sitepackages",
    "submodules",
    "subprojects",
    "thirdparty",
    "vcpkginstalled",
    "vendor",
    "vendored",
];

pub(super) struct Ownership {
    root: PathBuf,
    /// The headers of imports, and the directories that `-isystem` names.
    foreign: Vec<PathBuf>,
}

impl Ownership {
    pub(super) fn new(workspace: &Workspace) -> Self {
        let mut foreign = Vec::new();
        for target in &workspace.project.targets {
            foreign.extend(target.headers.iter().map(|path| path.as_str()));
        }
        for import in workspace.imports.values() {
            foreign.extend(import.found.include.iter().map(|directory| directory.as_str()));
        }
        for flags in workspace.options.iter().map(|options| &options.flags) {
            for (index, flag) in flags.iter().enumerate() {
                let options = ["-isystem", "/external:I", "-external:I", "/imsvc", "-imsvc"];
                match options.iter().find_map(|option| flag.strip_prefix(option)) {
                    Some("") => foreign.extend(flags.get(index + 1).map(String::as_str)),
                    directory => foreign.extend(directory),
                }
            }
        }
        foreign.sort_unstable();
        foreign.dedup();
        let root = real(workspace.paths.root.as_ref());
        let foreign = foreign.into_iter().map(|path| real(&root.join(path)));
        // An import whose prefix holds the whole project does not make it a third party's.
        Self { foreign: foreign.filter(|directory| !root.starts_with(directory)).collect(), root }
    }

    pub(super) fn is_own(&self, file: &Path) -> bool {
        let file = real(file);
        let Ok(inside) = file.strip_prefix(&self.root) else { return false };
        let mut names = inside.iter().map(|name| name.to_string_lossy().to_lowercase().replace(['-', '_'], ""));
        !names.any(|name| THIRD_PARTY.contains(&name.as_str())) && !self.foreign.iter().any(|it| file.starts_with(it))
    }
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
