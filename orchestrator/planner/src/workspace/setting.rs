//! What a build is for and where it goes, none of which depends on what the manifest says.

use camino::Utf8PathBuf;
use opforge_manifests::{Document, Problem, ToolchainFile, Trace};
use opforge_toolchains::{Pins, Target};

use super::usage;
use crate::diagnostic::{Diagnostic, Failure, Fallible};
use crate::paths::Paths;
use crate::request::Request;
use opforge_base::paths::normalise;

pub struct Setting {
    pub target: Target,
    pub paths: Paths,
    pub pins: Pins,
    /// From the toolchain file, as are `link_flags`.
    pub flags: Vec<String>,
    pub link_flags: Vec<String>,
}

impl Setting {
    /// With the manifest's text.
    pub(super) fn of(request: &Request, trace: &mut Trace) -> Fallible<(Document, Self)> {
        let (target, file) = toolchain_file(request, trace)?;
        let document = crate::locate::document(request)?;
        trace.files.insert(document.path().to_owned());
        let root = document.directory();
        let default = || root.join("build").join(target.triple()).join(&request.profile).into();
        let paths = Paths::new(root, &normalise(&request.build_dir.clone().unwrap_or_else(default))?, target);
        let ToolchainFile { programs, environment, flags, link_flags, .. } = file;
        Ok((document, Self { target, paths, pins: Pins { programs, environment }, flags, link_flags }))
    }
}

/// The manifest's text, the target and the build directory.
pub fn locate(request: &Request) -> Fallible<(Document, Target, Paths)> {
    Setting::of(request, &mut Trace::default()).map(|(document, setting)| (document, setting.target, setting.paths))
}

pub fn target_of(request: &Request) -> Fallible<Target> {
    pins_of(request).map(|(target, _)| target)
}

pub fn pins_of(request: &Request) -> Fallible<(Target, Pins)> {
    let (target, ToolchainFile { programs, environment, .. }) = toolchain_file(request, &mut Trace::default())?;
    Ok((target, Pins { programs, environment }))
}

/// The target, and the file, which is empty if the build names none.
fn toolchain_file(request: &Request, trace: &mut Trace) -> Fallible<(Target, ToolchainFile)> {
    let asked = request.target.as_deref().map(Target::parse).transpose();
    let asked = asked.map_err(|error| usage(error.message, error.help))?;
    let Some(path) = &request.toolchain else {
        return Ok((asked.unwrap_or_else(Target::host), ToolchainFile::default()));
    };
    let path: Utf8PathBuf = normalise(path)?;
    trace.files.insert(path.clone());
    if !path.is_file() {
        let help = "`--toolchain` takes a .toml file, relative to the current directory";
        return Err(usage(format!("there is no toolchain file {path}"), help.to_owned()));
    }
    let failure = |problem, document| Box::new(Failure(Diagnostic::of_problem(problem, document)));
    let document = Document::read(&path).map_err(|problem| failure(problem, None))?;
    let file = ToolchainFile::read(&document).map_err(|mut problems| failure(problems.remove(0), Some(&document)))?;
    let Some(own) = &file.target else { return Ok((asked.unwrap_or_else(Target::host), file)) };
    let (message, help) = match (Target::parse(&own.value), asked) {
        (Ok(target), Some(other)) if other != target => (
            format!("this toolchain builds for {}, not {}", own.value, other.triple()),
            "leave out `--target`".to_owned(),
        ),
        (Ok(target), _) => return Ok((target, file)),
        (Err(error), _) => (error.message, error.help),
    };
    Err(failure(Problem { message, span: Some(own.span.clone()), help: Some(help) }, Some(&document)))
}
