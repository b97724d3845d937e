//! Copies a build into a tree that can be moved, with the files through which other build systems find it.

mod cmake;
mod imports;
mod package;
mod pkg_config;

use std::io;
use std::path::{Path, PathBuf};

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::IndexMap;
use opforge_engine::{Disk, RealDisk};
use opforge_linkage::Kind;
use opforge_manifests::{is_header, is_passed_over};

use crate::builder::Build;
use crate::diagnostic::Fallible;
use crate::error::{Error, ErrorKind};
use crate::event::Event;
use crate::outcome::Outcome;
use crate::plan::runtime_dlls;
use crate::reporter::Reporter;
use crate::workspace::Workspace;
use package::Package;

enum Content {
    Copy(Utf8PathBuf),
    /// An executable or shared library of the project.
    Image(Utf8PathBuf),
    Text(String),
    /// To a file in the same folder.
    Link(String),
}

/// By path under the prefix.
type Files = IndexMap<Utf8PathBuf, Content>;

impl Build {
    /// Builds, and then puts executables, libraries, public headers, a CMake package and pkg-config files under
    /// `prefix`. No file names the prefix, so the tree can be moved. Returns the files, which a dry run only lists.
    pub fn install(&self, prefix: impl AsRef<Path>) -> Result<Vec<PathBuf>, Error> {
        self.install_with(prefix, |_| {})
    }

    /// As [`Self::install`], calling `on_event` during the build.
    pub fn install_with(
        &self,
        prefix: impl AsRef<Path>,
        mut on_event: impl FnMut(&Event),
    ) -> Result<Vec<PathBuf>, Error> {
        let mut reporter = Reporter::new(&mut on_event);
        let (workspace, outcome) = self.build(&mut reporter)?;
        let install = || -> Fallible<Vec<PathBuf>> {
            let files = gather(&workspace, &outcome, self.engine.dry_run)?;
            let outgrown = outgrown_folders(&workspace);
            let is_dropped = |folder: &str| {
                folder.starts_with('/')
                    && (workspace.project.run_paths.is_some() || outgrown.iter().any(|own| own == folder))
            };
            for (path, content) in files.iter().filter(|_| !self.engine.dry_run) {
                put(&prefix.as_ref().join(path), content, &is_dropped)?;
            }
            Ok(files.keys().map(|path| prefix.as_ref().join(path)).collect())
        };
        reporter.require(ErrorKind::Failed, install())
    }
}

fn gather(workspace: &Workspace, outcome: &Outcome, dry_run: bool) -> Fallible<Files> {
    let (paths, package) = (&workspace.paths, Package::new(workspace, outcome));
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
        for folder in library.headers {
            add_headers(&mut files, &paths.absolute(folder))?;
        }
    }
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

/// The folders of bundled libraries, which installed binaries find beside themselves.
fn outgrown_folders(workspace: &Workspace) -> Vec<Utf8PathBuf> {
    let files = workspace.imports.keys().flat_map(|&node| imports::files(workspace, node));
    let (bundled, others): (Vec<_>, Vec<_>) = files.partition(|(_, copy)| copy.is_some());
    let bundled = bundled.iter().filter_map(|(file, _)| file.parent());
    let alone = bundled.filter(|folder| others.iter().all(|(other, _)| other.parent() != Some(folder)));
    alone.filter_map(|folder| folder.canonicalize_utf8().ok()).collect()
}

fn add_headers(files: &mut Files, top: &Utf8Path) -> io::Result<()> {
    let entries = walkdir::WalkDir::new(top).follow_links(true).sort_by_file_name().into_iter();
    for entry in entries.filter_entry(|entry| !is_passed_over(entry)).flatten() {
        let Some(path) = Utf8Path::from_path(entry.path()).filter(|_| entry.file_type().is_file()) else { continue };
        let Some(name) = path.strip_prefix(top).ok().filter(|_| is_header(path) || path.extension().is_none()) else {
            continue;
        };
        // Headers such as Eigen's have no extension, but neither has a Makefile or a licence.
        if path.extension().is_none() && !looks_like_header(path) {
            continue;
        }
        if let Some(Content::Copy(other)) =
            files.insert(Utf8Path::new("include").join(name), Content::Copy(path.to_owned()))
            && RealDisk.digest(other.as_ref())? != RealDisk.digest(path.as_ref())?
        {
            return Err(io::Error::other(format!(
                "{other} and {path} would both be installed as include/{name}, so one must be renamed"
            )));
        }
    }
    Ok(())
}

fn looks_like_header(path: &Utf8Path) -> bool {
    let is_directive =
        |line: &str| ["#include", "#pragma", "#ifndef", "#define"].iter().any(|start| line.starts_with(start));
    std::fs::read_to_string(path).is_ok_and(|text| text.lines().any(is_directive))
}

/// A file that is already right keeps its date. Any other is replaced at once, which a running program survives.
fn put(path: &Path, content: &Content, is_dropped: &dyn Fn(&str) -> bool) -> io::Result<()> {
    let bytes = match content {
        Content::Copy(from) => RealDisk.read(from.as_ref())?,
        Content::Image(from) => {
            let mut bytes = RealDisk.read(from.as_ref())?;
            imports::trim_run_path(&mut bytes, is_dropped);
            bytes
        }
        Content::Text(text) => text.clone().into_bytes(),
        Content::Link(file) if path.read_link().is_ok_and(|old| old == Path::new(file)) => return Ok(()),
        Content::Link(file) => return RealDisk.remove(path).and_then(|()| link_to(file, path)),
    };
    if path.is_symlink() || !RealDisk.read(path).is_ok_and(|old| old == bytes) {
        RealDisk.write(path, &bytes)?;
    }
    match content {
        Content::Copy(from) | Content::Image(from) if cfg!(unix) => {
            std::fs::set_permissions(path, from.metadata()?.permissions())
        }
        _ => Ok(()),
    }
}

/// Makes `link` stand for `file`, which is in the same folder. Windows lets few users make links.
pub(crate) fn link_to(file: &str, link: &Path) -> io::Result<()> {
    #[cfg(unix)]
    let result = std::os::unix::fs::symlink(file, link);
    #[cfg(not(unix))]
    let result = std::fs::copy(link.with_file_name(file), link).map(drop);
    result.map_err(|error| io::Error::new(error.kind(), format!("cannot create {}: {error}", link.display())))
}
