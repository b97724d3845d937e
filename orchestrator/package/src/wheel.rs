//! The binaries of a wheel, in their places. The build backend adds the Python files and the metadata.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::IndexMap;
use opforge_base::{Disk, Kind, RealDisk};
use opforge_planner::diagnostic::Fallible;
use opforge_planner::outcome::Outcome;
use opforge_planner::plan::runtime_dlls;
use opforge_planner::workspace::{Wheel, Workspace};
use opforge_toolchains::Python;

use crate::imports;

/// What the build backend must know of a build.
#[derive(Debug)]
pub struct Staged {
    /// Such as `cp310-abi3-linux_x86_64`.
    pub tag: String,
    /// The file in the build directory, by the module's full name.
    pub modules: BTreeMap<String, Utf8PathBuf>,
}

/// With `directory`, the binaries are written under it.
pub fn stage(workspace: &Workspace, outcome: &Outcome, directory: Option<&Path>) -> Fallible<Staged> {
    if let Some((wheel, directory)) = workspace.wheel.as_ref().zip(directory) {
        for (place, file) in binaries(workspace, outcome, wheel).map_err(io::Error::other)? {
            let mut bytes = RealDisk.read(file.as_ref())?;
            // Flags such as conda's LDFLAGS add run paths of their own, and a prebuilt library may come with some.
            imports::trim_run_path(&mut bytes, |directory| !directory.starts_with('$'));
            RealDisk.write(&directory.join(&place), &bytes)?;
            std::fs::set_permissions(directory.join(&place), file.metadata()?.permissions())?;
        }
    }
    let mut modules = BTreeMap::new();
    for extension in &workspace.extensions {
        let artifact = outcome.artifact(&workspace.project.targets[extension.node].name);
        if let Some(file) = artifact.and_then(|artifact| Utf8Path::from_path(artifact.path())) {
            modules.insert(extension.full_name(), file.to_owned());
        }
    }
    let tag = format!("{}-{}", interpreter_tag(workspace, &modules), Python::platform_tag(workspace.target));
    Ok(Staged { tag, modules })
}

/// The Python and the ABI that all the binaries can be loaded by.
fn interpreter_tag(workspace: &Workspace, modules: &BTreeMap<String, Utf8PathBuf>) -> String {
    let built = workspace.extensions.iter().filter(|extension| modules.contains_key(&extension.full_name()));
    let stable: Option<Vec<u32>> = built.map(|extension| extension.stable_abi).collect();
    if let Some(oldest) = stable.and_then(|versions| versions.into_iter().max()) {
        return format!("cp3{oldest}-abi3");
    }
    // Any library that saw Python's headers may use them.
    let of_modules = workspace.extensions.iter().filter_map(|extension| extension.python.as_ref());
    match of_modules.chain(workspace.imports.values().filter_map(|import| import.found.python.as_ref())).next() {
        Some(Python { minor, abi_flags, .. }) => format!("cp3{minor}-cp3{minor}{abi_flags}"),
        None => "py3-none".to_owned(),
    }
}

/// By their places in the wheel.
fn binaries(
    workspace: &Workspace,
    outcome: &Outcome,
    wheel: &Wheel,
) -> Result<IndexMap<Utf8PathBuf, Utf8PathBuf>, String> {
    let is_loadable = |name: &str| {
        let node = workspace.layout.nodes.iter().find(|node| node.name == name);
        node.is_none_or(|node| matches!(node.kind, Kind::Shared | Kind::Module))
    };
    let mut built = Vec::new();
    for artifact in outcome.artifacts().iter().filter(|artifact| is_loadable(artifact.name())) {
        if let Some(file) = Utf8Path::from_path(artifact.path()) {
            built.push((wheel.directory_of(workspace, artifact.name()), file.to_owned()));
        }
    }
    let mut files = IndexMap::new();
    if workspace.target.is_windows() {
        built = with_dlls(workspace, built)?;
    } else {
        let prebuilt = workspace.imports.iter().filter(|(_, import)| import.found.torch.is_none());
        for (file, copy) in prebuilt.flat_map(|(&node, _)| imports::files(workspace, node)) {
            if let Some(name) = copy.as_deref().and_then(Utf8Path::file_name).filter(|name| name.contains(".so")) {
                files.insert(wheel.libraries.join(name), file.to_owned());
            }
        }
    }
    files.extend(built.into_iter().map(|(directory, file)| (directory.join(file.file_name().unwrap_or("")), file)));
    Ok(files)
}

/// Windows has no run path, and Python looks for a module's DLLs beside it. So each directory gets all that its modules
/// need. Two copies of a DLL are loaded as one, since they have one name.
fn with_dlls(
    workspace: &Workspace,
    built: Vec<(Utf8PathBuf, Utf8PathBuf)>,
) -> Result<Vec<(Utf8PathBuf, Utf8PathBuf)>, String> {
    let bin = workspace.paths.absolute(&workspace.paths.bin());
    let (modules, libraries): (Vec<_>, Vec<_>) =
        built.into_iter().partition(|(_, file)| file.extension() == Some("pyd"));
    let mut placed: Vec<(Utf8PathBuf, Utf8PathBuf)> = Vec::new();
    for (directory, file) in modules.into_iter().chain(libraries) {
        if placed.iter().any(|(_, other)| *other == file) {
            continue;
        }
        let mut needed = runtime_dlls(std::slice::from_ref(&file), &bin)?;
        // Python and PyTorch have loaded their own DLLs, and all that those need.
        let mut loaded: Vec<Utf8PathBuf> = needed.iter().filter(|dll| is_of_host(workspace, dll)).cloned().collect();
        loaded.extend(runtime_dlls(&loaded, &bin)?);
        needed.retain(|dll| !loaded.contains(dll) && dll.extension() != Some("pyd"));
        placed.extend(needed.into_iter().chain([file]).map(|file| (directory.clone(), file)));
    }
    Ok(placed)
}

/// Whether Python or PyTorch has an import library of this DLL's name.
fn is_of_host(workspace: &Workspace, dll: &Utf8Path) -> bool {
    let name = format!("{}.lib", dll.file_stem().unwrap_or(""));
    workspace.imports.values().any(|import| {
        let of_python = import.found.python.as_ref().and_then(|python| python.stable_library.as_ref()?.parent());
        let of_torch = import.found.torch.as_ref().map(|torch| torch.libraries.as_path());
        of_python.into_iter().chain(of_torch).any(|directory| directory.join(&name).is_file())
    })
}
