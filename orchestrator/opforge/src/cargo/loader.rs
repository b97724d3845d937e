//! Keeps every shared library loaded in whatever links the crate.
//!
//! rustc drops a library from which nothing is imported, and the flag against that would not reach a dependent package.
//! A static library does reach it. Its constructor calls a shared library that depends on all the others, or on Windows,
//! where a DLL may export nothing to depend on, loads each by name.

use std::io;
use std::path::{Path, PathBuf};

use opforge_base::{Disk, RealDisk};
use opforge_planner::error::{Error, ErrorKind};
use opforge_planner::outcome::Outcome;
use opforge_planner::reporter::Reporter;
use opforge_planner::request::Request;
use opforge_planner::workspace::Workspace;

use super::Script;
use crate::builder::Build;
use crate::describe::{Library, LibraryKind, Project};

/// Its files lie beside the project's libraries, so that one directory has all that must be shipped.
pub(super) struct Loader {
    pub archive: PathBuf,
    pub shared: Option<PathBuf>,
    pub outcome: Outcome,
}

pub(super) fn build(script: &Script, workspace: &Workspace, libraries: &[PathBuf]) -> Result<Option<Loader>, Error> {
    if libraries.is_empty() {
        return Ok(None);
    }
    let failed = |error: io::Error| {
        Reporter::new(&mut |_| {}).require::<()>(ErrorKind::Failed, Err(error.into())).expect_err("it was given one")
    };
    let (directory, name) = (script.out_dir.join(format!("load-{}", script.id)), format!("opforge_{}", script.id));
    let project = describe(&directory, &name, workspace.target.is_windows(), libraries).map_err(failed)?;
    let Request { target, toolchain, engine, caching, .. } = script.build.request.clone();
    let mut build = Build::of(project).build_dir(directory.join("out"));
    build.request = Request { target, toolchain, engine, caching, ..build.request };
    let outcome = build.run()?;

    let lib = workspace.paths.absolute(&workspace.paths.lib());
    let copy = |name: &str| {
        outcome.artifact(name).map(|artifact| {
            let copy = lib.as_std_path().join(artifact.path().file_name().unwrap_or_default());
            RealDisk.read(artifact.path()).and_then(|bytes| RealDisk.write(&copy, &bytes)).map(|()| copy)
        })
    };
    let archive = copy(&format!("{name}_start")).transpose().map_err(failed)?.unwrap_or_default();
    let shared = copy(&name).transpose().map_err(failed)?;
    Ok(Some(Loader { archive, shared, outcome }))
}

fn describe(directory: &Path, name: &str, is_windows: bool, libraries: &[PathBuf]) -> io::Result<Project> {
    RealDisk.create_directory(directory)?;
    let write = |file: &str, text: String| RealDisk.write(&directory.join(file), text.as_bytes());
    let start = Library::new(format!("{name}_start")).kind(LibraryKind::Static).sources(["start.c"]);
    if is_windows {
        let loads = libraries.iter().filter_map(|library| library.file_name()?.to_str()).map(|file| {
            let units: String = file.encode_utf16().map(|unit| format!("\\x{unit:04x}")).collect();
            let bytes: String = file.bytes().map(|byte| format!("\\x{byte:02x}")).collect();
            format!("  LOAD(L\"{units}\", \"{bytes}\");\n")
        });
        let text = include_str!("start_windows.c").replace("  LOADS", &loads.collect::<String>());
        write("start.c", text.replace("NAME", name))?;
        // With /Zl the object asks for no C runtime, and so fits whichever the crate has.
        return Ok(Project::new(directory).library(start.when("msvc", |start| start.flags(["/Zl"]))));
    }
    write("all.c", format!("void {name}(void);\nvoid {name}(void) {{}}\n"))?;
    write(
        "start.c",
        format!("void {name}(void);\n__attribute__((constructor)) static void start(void) {{ {name}(); }}\n"),
    )?;
    let all = Library::new(name).sources(["all.c"]).link_flags(["-Wl,--push-state,--no-as-needed"]);
    let all = all.set("link-flags", libraries.to_vec()).link_flags(["-Wl,--pop-state"]);
    Ok(Project::new(directory).library(start).library(all))
}
