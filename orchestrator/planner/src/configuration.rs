//! What a build is for and where it goes, none of which depends on what the manifest says.

use std::path::Path;

use camino::Utf8PathBuf;
use opforge_base::paths::normalise;
use opforge_manifests::{Document, Problem, ToolchainFile, Trace};
use opforge_toolchains::{Pins, Target, Toolchain};

use crate::diagnostic::{Failure, Fallible, usage};
use crate::paths::{PROBES, Paths};
use crate::request::Request;

pub struct Configuration {
    pub target: Target,
    pub paths: Paths,
    pub pins: Pins,
    /// From the toolchain file, as are `link_flags`.
    pub flags: Vec<String>,
    pub link_flags: Vec<String>,
}

impl Configuration {
    /// With the manifest's text.
    pub(crate) fn of(request: &Request, trace: &mut Trace) -> Fallible<(Document, Self)> {
        let (target, file) = toolchain_file(request, trace)?;
        let document = document(request)?;
        if request.description.is_none() {
            trace.files.insert(document.path().to_owned());
        }
        let root = document.directory();
        let default = || root.join("build").join(target.triple()).join(&request.profile).into();
        let mut paths = Paths::new(root, &normalise(&request.build_dir.clone().unwrap_or_else(default))?, target);
        if request.description.is_none() && document.path().file_name() != Some("opforge.toml") {
            paths.project = document.path().to_owned();
        }
        let ToolchainFile { programs, environment, flags, link_flags, .. } = file;
        Ok((document, Self { target, paths, pins: Pins { programs, environment, python: None }, flags, link_flags }))
    }
}

/// The manifest's text, the target and the build directory.
pub fn locate(request: &Request) -> Fallible<(Document, Target, Paths)> {
    Configuration::of(request, &mut Trace::default())
        .map(|(document, configuration)| (document, configuration.target, configuration.paths))
}

pub fn target_of(request: &Request) -> Fallible<Target> {
    pins_of(request).map(|(target, _)| target)
}

pub fn pins_of(request: &Request) -> Fallible<(Target, Pins)> {
    let (target, ToolchainFile { programs, environment, .. }) = toolchain_file(request, &mut Trace::default())?;
    Ok((target, Pins { programs, environment, python: None }))
}

/// With what the tools said of themselves in earlier builds.
pub(crate) fn toolchain(target: Target, paths: &Paths, pins: &Pins) -> Toolchain {
    let probes = std::fs::read(paths.private(PROBES)).unwrap_or_default();
    Toolchain::new(target, &paths.root, &probes).pinned(pins.clone())
}

fn or_host(asked: Option<Target>) -> Fallible<Target> {
    asked.map_or_else(Target::supported_host, Ok).map_err(|error| usage(error.message, error.help))
}

/// The target, and the file, which is empty if the build names none.
fn toolchain_file(request: &Request, trace: &mut Trace) -> Fallible<(Target, ToolchainFile)> {
    let asked = request.target.as_deref().map(Target::parse).transpose();
    let asked = asked.map_err(|error| usage(error.message, error.help))?;
    let Some(path) = &request.toolchain else {
        return Ok((or_host(asked)?, ToolchainFile::default()));
    };
    let path: Utf8PathBuf = normalise(path)?;
    trace.files.insert(path.clone());
    if !path.is_file() {
        let help =
            format!("{} takes a .toml file, relative to the current directory", request.syntax().flag("toolchain"));
        return Err(usage(format!("there is no toolchain file {path}"), help));
    }
    let document = Document::read(&path).map_err(|problem| Failure::of_problem(problem, None))?;
    let file = ToolchainFile::read(&document)
        .map_err(|mut problems| Failure::of_problem(problems.remove(0), Some(&document)))?;
    let Some(own) = &file.target else { return Ok((or_host(asked)?, file)) };
    let (message, help) = match (Target::parse(&own.value), asked) {
        (Ok(target), Some(other)) if other != target => (
            format!("this toolchain builds for {}, not {}", own.value, other.triple()),
            format!("leave out {}", request.syntax().flag("target")),
        ),
        (Ok(target), _) => return Ok((target, file)),
        (Err(error), _) => (error.message, error.help),
    };
    Err(Failure::of_problem(Problem::at(&own.span, message).help(help), Some(&document)))
}

/// The text of the manifest.
fn document(request: &Request) -> Fallible<Document> {
    let manifest = &request.manifest;
    if let Some(description) = &request.description {
        let root = normalise(&Path::new(".").join(manifest))?;
        let document = Document::described(&root, description.clone());
        if root.is_dir() {
            return Ok(document);
        }
        let problem = Problem::at(&document.origin(), format!("there is no directory {root}"));
        return Err(Failure::of_problem(problem.help("give the directory that holds the sources"), Some(&document)));
    }
    let path = if manifest.is_dir() { manifest.join("opforge.toml") } else { manifest.to_owned() };
    // A manifest that is a link belongs to the directory that the link is in.
    let directory =
        normalise(path.parent().filter(|directory| !directory.as_os_str().is_empty()).unwrap_or(Path::new(".")))?;
    let path = directory.join(path.file_name().unwrap_or_default().to_string_lossy().as_ref());
    Document::read(&path).map_err(|problem| Failure::of_problem(problem, None))
}
