//! The files of an installed tree, and where each comes from.

use std::io;

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::IndexMap;
use opforge_base::Kind;
use opforge_planner::diagnostic::Fallible;
use opforge_planner::outcome::Outcome;
use opforge_planner::plan::runtime_dlls;
use opforge_planner::workspace::Workspace;

use crate::package::Package;
use crate::{cmake, headers, imports, names, pkg_config};

pub(crate) enum Content {
    Copy(Utf8PathBuf),
    /// An executable or shared library of the project.
    Image(Utf8PathBuf),
    Text(String),
    /// To a file in the same directory.
    Link(String),
}

/// By path under the prefix.
pub(crate) type Files = IndexMap<Utf8PathBuf, Content>;

pub(crate) fn gather(workspace: &Workspace, outcome: &Outcome, dry_run: bool) -> Fallible<Files> {
    let (paths, package) = (&workspace.paths, Package::new(workspace, outcome)?);
    names::check(&package)?;
    let is_left_out =
        |name: &str| workspace.project.not_installed.iter().any(|&node| workspace.layout.nodes[node].name == name);
    let artifacts = outcome.artifacts().iter().filter(|artifact| !is_left_out(artifact.name()));
    let mut built: Vec<Utf8PathBuf> =
        artifacts.filter_map(|artifact| Utf8Path::from_path(artifact.path())).map(Into::into).collect();
    if workspace.target.is_windows() && !dry_run {
        let images: Vec<_> =
            built.iter().filter(|path| path.starts_with(paths.absolute(&paths.bin()))).cloned().collect();
        built.extend(runtime_dlls(&images, &paths.absolute(&paths.bin())).map_err(io::Error::other)?);
    }
    built.extend(
        package
            .libraries
            .iter()
            .filter_map(|library| library.import_library.as_ref())
            .map(|path| paths.build_dir().join(path)),
    );
    let under_prefix =
        |path: Utf8PathBuf| Some((path.strip_prefix(paths.build_dir()).ok()?.to_owned(), Content::Image(path)));
    let mut files: Files = built.into_iter().filter_map(under_prefix).collect();

    for library in &package.libraries {
        let plain = paths.artifact(library.name, library.kind).filter(|_| !workspace.target.is_windows());
        if let Some((file, plain)) = library.file.as_ref().zip(plain.as_ref().and_then(|plain| plain.file_name()))
            && let Some(versioned) = file.file_name().filter(|name| name.starts_with(plain) && *name != plain)
        {
            files.insert(file.with_file_name(plain), Content::Link(versioned.to_owned()));
        }
    }
    files.extend(headers::gather(workspace, &package)?.into_iter().map(|(place, file)| (place, Content::Copy(file))));
    for &node in &package.imports {
        // An archive is of use only to those who link a static library of the project's.
        let is_listed = package.libraries.iter().any(|library| library.node == node);
        for (from, to) in imports::files(workspace, node).filter_map(|(from, to)| Some((from, to?))) {
            if is_listed || to.as_str().contains(".so") {
                files.insert(to, Content::Copy(from.to_owned()));
            }
        }
    }
    let described = cmake::files(&package).into_iter().chain(pkg_config::files(&package));
    let has_libraries = package.libraries.iter().any(|library| library.kind != Kind::Module);
    files.extend(described.filter(|_| has_libraries).map(|(path, text)| (path.into(), Content::Text(text))));
    Ok(files)
}
