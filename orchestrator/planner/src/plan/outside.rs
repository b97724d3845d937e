//! What a binary links from outside the project: the system's libraries, the toolkits', and those in `link-flags`.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::IndexSet;
use opforge_engine::{Discovered, Disk, Stamp};
use opforge_linkage::{Kind, Outside, read};
use opforge_toolchains::{Externals, Language, LinkInputs, Product, link_arguments};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Context;

/// Most binaries link the same few libraries, which are found and read once for all the plans of a build.
#[derive(Default)]
pub(super) struct Cache(Mutex<Known>);

#[derive(Default)]
struct Known {
    found: FxHashMap<(String, Vec<String>), Arc<Found>>,
    libraries: FxHashMap<Utf8PathBuf, (Option<Stamp>, Option<Library>)>,
}

type Library = (Arc<FxHashSet<String>>, Vec<String>);

pub(super) struct Found {
    pub inputs: LinkInputs,
    pub outside: Outside,
    /// How every file that was looked at stood then.
    stamps: Vec<Option<Stamp>>,
}

pub(super) fn product(kind: Kind) -> Product {
    match kind {
        Kind::Executable => Product::Executable,
        Kind::Module => Product::Module,
        _ => Product::Shared,
    }
}

impl Found {
    pub(super) fn files(&self) -> impl Iterator<Item = &Utf8PathBuf> {
        self.inputs.libraries.iter().chain(&self.inputs.others)
    }

    pub(super) fn report(&self, discovered: &mut Discovered) {
        discovered.read.extend(self.files().map(PathBuf::from));
        discovered.consulted.extend(self.inputs.absent.iter().map(PathBuf::from));
    }
}

fn stamps(disk: &dyn Disk, inputs: &LinkInputs) -> Vec<Option<Stamp>> {
    inputs.libraries.iter().chain(&inputs.others).chain(&inputs.absent).map(|path| stamp(disk, path)).collect()
}

fn stamp(disk: &dyn Disk, path: &Utf8Path) -> Option<Stamp> {
    disk.stamp(path.as_ref()).ok().flatten()
}

impl Context {
    /// What a binary made of `nodes` needs.
    pub(super) fn externals(&self, nodes: &[usize]) -> Externals {
        let workspace = &self.workspace;
        let mut externals = Externals::default();
        let mut flag_lists = IndexSet::from([workspace.project.link_flags.clone()]);
        let mut last = None;
        for &node in nodes {
            externals.debug_crt |= workspace.options[node].crt.debug;
            for (_, language, options) in workspace.compiles(node) {
                if last.replace((language, Arc::as_ptr(options))) == Some((language, Arc::as_ptr(options))) {
                    continue;
                }
                externals.cxx |= language != Language::C;
                externals.sycl |= language == Language::Sycl;
                externals.intel_host |= language == Language::Sycl && !options.sycl.foreign_host;
                externals.cuda |= language == Language::Cuda;
                externals.cuda_rdc |= language == Language::Cuda && options.cuda.rdc;
                externals.cuda_shared |= language == Language::Cuda && options.cuda.shared_runtime;
                let instrumentation = self.toolchain.instrumentation(language, options);
                if !externals.instrumentation.contains(&instrumentation) && !instrumentation.is_empty() {
                    externals.instrumentation.push(instrumentation);
                }
                externals.hip |= language == Language::Hip;
                flag_lists.insert(self.toolchain.flags_for_link(Some(language), options));
            }
            if workspace.sources(node).next().is_none() {
                flag_lists.insert(self.toolchain.flags_for_link(None, &workspace.options[node]));
            }
            if !workspace.imports.contains_key(&node) {
                flag_lists.insert(workspace.project.targets[node].settings.link_flags.clone());
            }
        }
        // A prebuilt library may serve the targets' flags, and need those of its own table.
        let imports = || nodes.iter().filter_map(|node| Some((*node, &workspace.imports.get(node)?.found)));
        let files: IndexSet<_> = imports().flat_map(|(_, found)| &found.files).collect();
        flag_lists.insert(link_arguments(workspace.target, files));
        externals.flags = flag_lists.into_iter().flatten().collect();
        for (node, found) in imports() {
            externals
                .flags
                .extend(found.link_flags.iter().chain(&workspace.project.targets[node].settings.link_flags).cloned());
        }
        externals
    }

    /// `default_libraries` is what the binary's objects ask for with `/DEFAULTLIB`.
    pub(super) fn find_outside(
        &self,
        disk: &dyn Disk,
        product: Product,
        externals: &Externals,
        default_libraries: Vec<String>,
    ) -> Result<Arc<Found>, String> {
        let query = self.toolchain.link_query(product, externals).map_err(|error| error.message)?;
        let mut known = self.outside.0.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (query.identity(), default_libraries);
        if let Some(found) = known.found.get(&key).filter(|found| found.stamps == stamps(disk, &found.inputs)) {
            return Ok(found.clone());
        }
        let mut inputs = self.toolchain.link_inputs(&query).map_err(|error| error.message)?;
        key.1.iter().for_each(|name| inputs.add_default_library(name));
        let mut libraries = Vec::new();
        let mut next = 0;
        // A library may ask for others in turn.
        while let Some(path) = inputs.libraries.get(next) {
            next += 1;
            match known.library(disk, path) {
                Some((names, more)) => {
                    libraries.push(names);
                    more.iter().for_each(|name| inputs.add_default_library(name));
                }
                None => inputs.opaque = true,
            }
        }
        let outside = Outside { libraries, complete: !inputs.opaque, ..Outside::default() };
        let found = Arc::new(Found { stamps: stamps(disk, &inputs), inputs, outside });
        known.found.insert(key, found.clone());
        Ok(found)
    }
}

impl Known {
    fn library(&mut self, disk: &dyn Disk, path: &Utf8Path) -> Option<Library> {
        let stamp = stamp(disk, path);
        if let Some((_, library)) = self.libraries.get(path).filter(|(then, _)| *then == stamp) {
            return library.clone();
        }
        let library = disk.read(path.as_ref()).ok().and_then(|bytes| read::library(&bytes).ok());
        let library = library.map(|library| (Arc::new(library.names), library.default_libraries));
        self.libraries.insert(path.to_owned(), (stamp, library.clone()));
        library
    }
}
