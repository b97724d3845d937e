//! Puts the DLLs of compilers, toolkits and prebuilt libraries beside the images that import them.
//!
//! Windows has no run path, and a program that misses a DLL ends in silence.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::IndexSet;
use opforge_base::RealDisk;
use opforge_engine::{Action, ActionId, Discovered, Graph};
use opforge_linkage::read::imported_dlls;
use opforge_toolchains::loaded_by_name;

use super::actions::{add_action, decode};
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
                .chain(outside.directories.iter().map(Utf8PathBuf::as_path))
        });
        let around =
            homes.flat_map(|directory| [directory.to_owned(), directory.join("../bin"), directory.join("../../bin")]);
        let own = paths.absolute(&paths.bin());
        let directories = toolkits
            .into_iter()
            .chain(around)
            .filter_map(|directory| opforge_base::paths::normalise(directory.as_ref()).ok());
        let directories: IndexSet<Utf8PathBuf> = directories
            .filter(|directory| *directory != own && opforge_toolchains::track(directory).exists())
            .collect();

        let (inputs, output) = (self.context.files(graph, &images), paths.record("runtimes", name));
        let images: Vec<Utf8PathBuf> = images.iter().map(|image| paths.absolute(image)).collect();
        let builtin = Builtin::FindRuntimeDlls { images, directories: directories.into_iter().collect() };
        let action = self.context.runner.builtin(graph, &builtin, inputs, &output);
        let id = add_action(graph, ActionKind::Plan, name, Action { expands: true, ..action })?;
        self.expansions.insert(id, Expansion::Copies);
        Ok(())
    }

    pub(super) fn add_copies(&self, graph: &mut Graph, step: ActionId, outdated: bool) -> Fallible<()> {
        let dlls = decode::<Vec<Utf8PathBuf>>(&RealDisk, &graph.path(graph[step].outputs[0]));
        for dll in if outdated { dlls.unwrap_or_default() } else { dlls? } {
            let name = dll.file_name().unwrap_or("").to_owned();
            let copy = self.context.workspace.paths.bin().join(&name);
            if graph.producer(self.context.file(graph, &copy)).is_none() {
                let inputs = self.context.files(graph, [&dll]);
                let action = self.context.runner.builtin(graph, &Builtin::Copy(dll), inputs, &copy);
                add_action(graph, ActionKind::Copy, &name, action)?;
            }
        }
        Ok(())
    }
}

/// The other DLLs in `directory` that `images` need.
pub fn runtime_dlls(images: &[Utf8PathBuf], directory: &Utf8Path) -> Result<Vec<Utf8PathBuf>, String> {
    search(images, &[directory.to_owned()], &mut Discovered::default())
}

/// What is found in none of the `places` is left to Windows. A place is a directory, or a single DLL.
pub(super) fn search(
    images: &[Utf8PathBuf],
    places: &[Utf8PathBuf],
    discovered: &mut Discovered,
) -> Result<Vec<Utf8PathBuf>, String> {
    let listings: Vec<_> = places.iter().map(|place| files_by_name(place)).collect();
    let mut files = images.to_vec();
    let mut known: IndexSet<String> =
        images.iter().filter_map(|image| image.file_name()).map(str::to_lowercase).collect();
    let mut next = 0;
    while let Some(file) = files.get(next) {
        next += 1;
        let mut names = imports_of(file)?;
        let patterns = loaded_by_name(file.file_name().unwrap_or(""));
        if !patterns.is_empty() {
            let directories = places.iter().filter(|place| place.is_dir());
            discovered.consulted.extend(directories.map(|directory| opforge_base::listing(directory.as_ref())));
        }
        for (start, end) in patterns {
            let all = listings.iter().flat_map(BTreeMap::keys);
            names.extend(all.filter(|name| name.starts_with(start) && name.ends_with(end)).cloned());
        }
        for name in names {
            let key = name.to_lowercase();
            if name.contains(['/', '\\']) || !known.insert(key.clone()) {
                continue;
            }
            for (place, listing) in places.iter().zip(&listings) {
                let found = listing.get(&key);
                discovered.consulted.push(found.cloned().unwrap_or_else(|| place.join(&name)).into());
                if let Some(path) = found {
                    files.push(path.clone());
                    break;
                }
            }
        }
    }
    Ok(files.split_off(images.len()))
}

/// By their names in lower case, since an import table need not spell a DLL as its package does.
fn files_by_name(place: &Utf8Path) -> BTreeMap<String, Utf8PathBuf> {
    let paths: Vec<Utf8PathBuf> = match place.read_dir_utf8() {
        Ok(entries) => entries.flatten().map(|entry| entry.into_path()).collect(),
        Err(_) => vec![place.to_owned()],
    };
    let mut files = BTreeMap::new();
    for path in paths {
        let name = path.file_name().unwrap_or("").to_lowercase();
        if name.contains('.') && path.is_file() {
            files.insert(name, path);
        }
    }
    files
}

fn imports_of(file: &Utf8Path) -> Result<Vec<String>, String> {
    if file.extension() == Some("spv") {
        return Ok(Vec::new());
    }
    let image = std::fs::File::open(file).map_err(|error| error.to_string());
    image.and_then(imported_dlls).map_err(|reason| format!("cannot read the imports of {file}: {reason}"))
}
