//! Reads a build directory: first the generator's steps, then the tools that they run, then the targets.

mod calls;
mod compile;
mod installed;
mod link;
pub(crate) mod lists;
mod make;
mod meson;
mod ninja;
mod targets;

use std::path::Path;

use camino::{Utf8Path, Utf8PathBuf};
use opforge_base::ByNode;
use opforge_base::paths::normalise;
use opforge_linkage::Kind;
use opforge_planner::diagnostic::{Fallible, usage};

use crate::project::{CrossConfiguration, Generator, Project};
use crate::{cmake, modified};
pub(crate) use calls::inside_cmd;
pub(crate) use compile::is_source;
pub(crate) use link::stem;

struct Steps {
    steps: Vec<Step>,
    /// What the generator read.
    configured_from: Vec<Utf8PathBuf>,
    /// A file that it writes each time.
    configured: Utf8PathBuf,
}

/// One rule of the build, with absolute paths. Its lines run in the build directory.
#[derive(Default)]
struct Step {
    outputs: Vec<Utf8PathBuf>,
    /// With the headers that the build has recorded.
    inputs: Vec<Utf8PathBuf>,
    lines: Vec<String>,
    /// Its name and text.
    response_file: Option<(String, String)>,
    /// The target that it links, if the generator says.
    target: Option<(String, Kind)>,
    /// Its last run had another command, or did not finish.
    is_stale: bool,
    /// A build with no arguments does not run it.
    is_optional: bool,
}

/// `profile` chooses among the configurations of a directory that has several.
pub(crate) fn project(directory: &Path, profile: &str) -> Fallible<Project> {
    let directory = normalise(directory)?;
    let cache = cmake::Cache::read(&directory);
    let setting = |name: &str| cache.as_ref()?.get(name).filter(|value| !value.is_empty());
    let meson = meson::Meson::read(&directory);
    let uses_make = setting("CMAKE_GENERATOR").is_some_and(|generator| generator.ends_with("Makefiles"));
    let (found, configuration) = match directory.join("build.ninja").is_file() && !uses_make {
        true => ninja::steps(&directory, setting("CMAKE_CONFIGURATION_TYPES"), profile)?,
        false => (make::steps(&directory).ok_or_else(|| not_a_build(&directory, setting("CMAKE_GENERATOR")))?, None),
    };
    let Steps { mut steps, mut configured_from, configured } = found;

    let (generator, root, name, version) = match (&meson, setting("CMAKE_HOME_DIRECTORY")) {
        (Some(meson), _) => {
            (Generator::Meson, meson.root.as_str(), Some(meson.name.as_str()), meson.version.as_deref())
        }
        (None, Some(root)) => (Generator::CMake, root, setting("CMAKE_PROJECT_NAME"), setting("CMAKE_PROJECT_VERSION")),
        (None, None) => (Generator::Other, directory.as_str(), None, None),
    };
    let root = normalise(root.as_ref())?;
    let original = setting("CMAKE_CACHEFILE_DIR").or(meson.as_ref().map(|meson| meson.directory.as_str()));
    if let Some(original) = original.filter(|path| normalise(path.as_ref()).is_ok_and(|path| path != directory)) {
        return Err(usage(
            format!("{directory} was configured as {original}, and its commands still name the files there"),
            "move it back, or configure a new build directory".to_owned(),
        ));
    }
    let mut resolver = targets::PathResolver::default();
    for path in &mut configured_from {
        *path = resolver.file(path);
    }
    let generators_own = setting("CMAKE_ROOT").map(|root| resolver.file(root.as_ref()));
    configured_from.retain(|path| generators_own.as_ref().is_none_or(|root| !path.starts_with(root)));
    let is_newer = |path: &&Utf8PathBuf| !path.starts_with(&directory) && modified(path) > modified(&configured);

    let mut project = Project {
        generator,
        name: name.or(root.file_name()).unwrap_or("project").to_owned(),
        version: version.map(str::to_owned),
        reconfigure_for: configured_from.iter().find(is_newer).cloned(),
        platform: opforge_toolchains::Target::host(),
        compiles: Vec::new(),
        targets: ByNode::new(),
        generated: Default::default(),
        custom_commands: Vec::new(),
        installed: installed::headers(&directory),
        cross_configuration: CrossConfiguration::None,
        only_on_linux: Vec::new(),
        root,
        directory,
        configuration,
        configured_from,
    };
    if let Some(meson) = &meson {
        meson.name_targets(&mut steps);
    }
    targets::gather(&mut project, &steps, resolver);
    if project.compiles.is_empty() {
        let message = format!("the build in {} compiles nothing that opforge can see", project.directory);
        return Err(usage(message, "if it drives other builds, name one of their directories".to_owned()));
    }
    match (meson, cache) {
        (Some(meson), _) => meson.describe_targets(&mut project),
        (None, Some(_)) => lists::place_targets(&mut project),
        (None, None) => {}
    }
    Ok(project)
}

fn not_a_build(directory: &Utf8Path, generator: Option<&str>) -> Box<opforge_planner::diagnostic::Failure> {
    let configure = "`cmake -S SOURCES -B BUILD_DIR` or `meson setup BUILD_DIR SOURCES`";
    let (message, help) = match generator {
        Some(generator) if generator.contains("Ninja") || generator.ends_with("Makefiles") => (
            format!("CMake has not finished configuring {directory}"),
            "run it again, and mend what it reports".to_owned(),
        ),
        Some(generator) => (
            format!("{directory} is for CMake's generator \"{generator}\", whose files opforge cannot read"),
            "configure another directory with `-G Ninja`; it need not be built".to_owned(),
        ),
        None if !directory.is_dir() => {
            (format!("there is no directory {directory}"), format!("make it with {configure}"))
        }
        None => (
            format!("{directory} is not a build directory: it has no CMakeCache.txt and no build.ninja"),
            format!("name the BUILD_DIR of {configure}"),
        ),
    };
    usage(message, help)
}

/// The target in whose own directory CMake keeps `path`.
pub(crate) fn target_in(path: &str) -> Option<String> {
    let (_, inside) = path.rsplit_once("CMakeFiles")?;
    Some(inside.split(['/', '\\']).nth(1)?.strip_suffix(".dir")?.to_owned())
}
