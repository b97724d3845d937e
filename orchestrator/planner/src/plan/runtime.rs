//! Puts the DLLs of compilers, toolkits and prebuilt libraries beside the images that import them.
//!
//! Windows has no run path, and a program that misses a DLL ends in silence.

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::IndexSet;
use opforge_engine::{Action, ActionId, Discovered, Graph, RealDisk};
use opforge_linkage::read::imported_dlls;
use opforge_toolchains::Toolchain;

use super::actions::decode;
use super::builtin::Builtin;
use super::link_plan::OutsideFiles;
use super::{Expansion, Planner};
use crate::diagnostic::Fallible;
use crate::event::ActionKind;

impl Planner<'_, '_> {
    /// Adds the step that lists the DLLs which `images` need, from `toolkits` and from around their import libraries.
    pub(super) fn add_runtime_search(
        &mut self,
        graph: &mut Graph,
        name: &str,
        images: Vec<Utf8PathBuf>,
        toolkits: Vec<Utf8PathBuf>,
        outsides: &[OutsideFiles],
    ) -> Fallible<()> {
        let paths = &self.context.workspace.paths;
        let homes = outsides.iter().flat_map(|outside| {
            outside
                .files
                .iter()
                .filter_map(|file| file.parent())
                .chain(outside.folders.iter().map(Utf8PathBuf::as_path))
        });
        let around = homes.flat_map(|folder| [folder.to_owned(), folder.join("../bin"), folder.join("../../bin")]);
        let own = paths.absolute(&paths.bin());
        let folders = toolkits
            .into_iter()
            .chain(around)
            .filter_map(|folder| opforge_base::paths::normalise(folder.as_ref()).ok());
        let folders: IndexSet<Utf8PathBuf> =
            folders.filter(|folder| *folder != own && opforge_toolchains::noted(folder).is_dir()).collect();

        let (inputs, output) = (self.context.files(graph, &images), paths.record("runtimes", name));
        let images: Vec<Utf8PathBuf> = images.iter().map(|image| paths.absolute(image)).collect();
        let builtin = Builtin::FindRuntimeDlls { images, folders: folders.into_iter().collect() };
        let action = self.context.runner.builtin(graph, &builtin, inputs, &output);
        let id = self.add(graph, ActionKind::Plan, name, Action { expands: true, ..action })?;
        self.expansions.insert(id, Expansion::Copies);
        Ok(())
    }

    pub(super) fn add_copies(&mut self, graph: &mut Graph, step: ActionId, outdated: bool) -> Fallible<()> {
        let dlls = decode::<Vec<Utf8PathBuf>>(&RealDisk, &graph.path(graph[step].outputs[0]));
        for dll in if outdated { dlls.unwrap_or_default() } else { dlls? } {
            let name = dll.file_name().unwrap_or("").to_owned();
            let copy = self.context.workspace.paths.bin().join(&name);
            if graph.producer(self.context.file(graph, &copy)).is_none() {
                let inputs = self.context.files(graph, [&dll]);
                let action = self.context.runner.builtin(graph, &Builtin::Copy(dll), inputs, &copy);
                self.add(graph, ActionKind::Copy, &name, action)?;
            }
        }
        Ok(())
    }
}

/// The other DLLs in `folder` that `images` need.
pub fn runtime_dlls(images: &[Utf8PathBuf], folder: &Utf8Path) -> Result<Vec<Utf8PathBuf>, String> {
    search(images, &[folder.to_owned()], &mut Discovered::default())
}

/// What is found in none of the folders is left to Windows.
pub(super) fn search(
    images: &[Utf8PathBuf],
    folders: &[Utf8PathBuf],
    discovered: &mut Discovered,
) -> Result<Vec<Utf8PathBuf>, String> {
    let mut files = images.to_vec();
    let mut known: IndexSet<String> =
        images.iter().filter_map(|image| image.file_name()).map(str::to_lowercase).collect();
    let mut next = 0;
    while let Some(file) = files.get(next) {
        next += 1;
        let image = std::fs::File::open(file).map_err(|error| error.to_string());
        let imported =
            image.and_then(imported_dlls).map_err(|reason| format!("cannot read the imports of {file}: {reason}"))?;
        for name in imported.into_iter().chain(loaded_by_name(file)).collect::<Vec<_>>() {
            if name.contains(['/', '\\']) || !known.insert(name.to_lowercase()) {
                continue;
            }
            for candidate in folders.iter().map(|folder| folder.join(&name)) {
                discovered.consulted.push(candidate.clone().into());
                if candidate.is_file() {
                    files.push(candidate);
                    break;
                }
            }
        }
    }
    Ok(files.split_off(images.len()))
}

fn loaded_by_name(dll: &Utf8Path) -> Vec<String> {
    let starts = Toolchain::loaded_with(dll.file_name().unwrap_or(""));
    let siblings = dll.parent().filter(|_| !starts.is_empty()).and_then(|folder| folder.read_dir_utf8().ok());
    let mut names: Vec<String> =
        siblings.into_iter().flatten().flatten().map(|entry| entry.file_name().to_owned()).collect();
    names.retain(|name| name.ends_with(".dll") && starts.iter().any(|start| name.starts_with(start)));
    names.sort_unstable();
    names
}
