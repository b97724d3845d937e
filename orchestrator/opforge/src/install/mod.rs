//! Copies a build into a tree that can be moved, with the files through which other build systems find it.

mod cmake;
mod package;
mod pkg_config;

use std::io;
use std::path::{Path, PathBuf};

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::IndexMap;
use opforge_engine::{Disk, RealDisk};
use opforge_linkage::Kind;

use crate::builder::Build;
use crate::diagnostic::Fallible;
use crate::error::{Error, ErrorKind};
use crate::event::Event;
use crate::outcome::Outcome;
use crate::plan::runtime_dlls;
use crate::reporter::Reporter;
use crate::workspace::Workspace;
use package::Package;

const HEADERS: [&str; 11] = ["", "h", "hh", "hpp", "hxx", "h++", "cuh", "inc", "inl", "ipp", "tcc"];

enum Content {
    Copy(Utf8PathBuf),
    Text(String),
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
            for (path, content) in files.iter().filter(|_| !self.engine.dry_run) {
                put(&prefix.as_ref().join(path), content)?;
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
        |path: Utf8PathBuf| Some((path.strip_prefix(paths.build_dir()).ok()?.to_owned(), Content::Copy(path)));
    let mut files: Files = built.into_iter().filter_map(under_prefix).collect();

    for library in &package.libraries {
        for folder in &workspace.project.targets[library.node].settings.public_include {
            add_headers(&mut files, &paths.absolute(folder))?;
        }
    }
    let described = cmake::files(&package).into_iter().chain(pkg_config::files(&package));
    let has_libraries = package.libraries.iter().any(|library| library.kind != Kind::Module);
    files.extend(described.filter(|_| has_libraries).map(|(path, text)| (path.into(), Content::Text(text))));
    Ok(files)
}

fn add_headers(files: &mut Files, top: &Utf8Path) -> io::Result<()> {
    let wanted = |entry: &walkdir::DirEntry| {
        entry.depth() == 0
            || !(entry.file_name().as_encoded_bytes().starts_with(b".") || entry.path().join("CACHEDIR.TAG").exists())
    };
    for entry in
        walkdir::WalkDir::new(top).follow_links(true).sort_by_file_name().into_iter().filter_entry(wanted).flatten()
    {
        let Some(path) = Utf8Path::from_path(entry.path()).filter(|_| entry.file_type().is_file()) else { continue };
        let Some(name) = path.strip_prefix(top).ok().filter(|_| HEADERS.contains(&path.extension().unwrap_or("")))
        else {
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
fn put(path: &Path, content: &Content) -> io::Result<()> {
    let bytes = match content {
        Content::Copy(from) => RealDisk.read(from.as_ref())?,
        Content::Text(text) => text.clone().into_bytes(),
    };
    if !RealDisk.read(path).is_ok_and(|old| old == bytes) {
        RealDisk.write(path, &bytes)?;
    }
    match content {
        Content::Copy(from) if cfg!(unix) => std::fs::set_permissions(path, from.metadata()?.permissions()),
        _ => Ok(()),
    }
}
