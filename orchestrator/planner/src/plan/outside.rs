//! What a binary links from outside the project: the system's libraries, the toolkits', and those in `link-flags`.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::IndexSet;
use opforge_base::{Disk, FileCache, NodeId, Stamp, lock};
use opforge_engine::Discovered;
use opforge_linkage::{Caller, ExportFile, Kind, Outside, Symbols, read};
use opforge_toolchains::{
    Abi, Externals, Language, LibraryFile, LinkInputs, Options, Product, is_openmp, is_optional_library,
    is_runtime_library, library_flags, link_arguments, needed_beside,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Context;

const HUGE_DEVICE_CODE: &str = "-flink-huge-device-code";

/// Most binaries link the same few libraries, which are found and read once for all the plans of a build.
#[derive(Default)]
pub(super) struct Cache {
    found: Mutex<FxHashMap<QueryKey, Arc<Found>>>,
    /// The language's runtime libraries, and the user's, which may call back into the project.
    runtimes: FileCache<Option<Library>>,
    prebuilt: FileCache<Option<Library>>,
    has_intel_openmp: OnceLock<bool>,
}

/// A query's identity, and the default libraries.
type QueryKey = (String, Vec<String>);

#[derive(Clone)]
struct Library {
    names: Arc<FxHashSet<String>>,
    default_libraries: Vec<String>,
    caller: Option<Arc<Caller>>,
}

pub(super) struct Found {
    pub inputs: LinkInputs,
    pub outside: Outside,
    /// The arguments that name what its prebuilt libraries need in turn.
    pub indirect: Vec<String>,
    /// What the optional system libraries define.
    optional: Vec<Arc<FxHashSet<String>>>,
    /// Of every file that was read or sought.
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
        files(&self.inputs)
    }

    /// Whether an object links with none of the optional system libraries. Link-time optimisation may add calls.
    pub(super) fn serves_with_runtime_alone(&self, object: &Symbols) -> bool {
        let is_optional = |name: &String| self.optional.iter().any(|library| library.contains(name));
        self.outside.complete
            && !object.is_lto
            && object.default_libraries.iter().all(|name| is_runtime_library(name))
            && !object.references.iter().any(|reference| is_optional(&reference.name))
    }

    pub(super) fn report(&self, discovered: &mut Discovered) {
        discovered.read.extend(self.files().map(PathBuf::from));
        discovered.consulted.extend(self.inputs.absent.iter().map(PathBuf::from));
    }
}

/// The flags that a source is compiled and device-linked with, but for those of CUDA and HIP.
fn flags_of(language: Language, options: &Options) -> impl Iterator<Item = &String> {
    let sycl = [&options.sycl.flags, &options.sycl.passes.host, &options.sycl.link_flags];
    options.flags.iter().chain(sycl.into_iter().flatten().filter(move |_| language == Language::Sycl))
}

fn files(inputs: &LinkInputs) -> impl Iterator<Item = &Utf8PathBuf> {
    inputs.libraries.iter().chain(&inputs.others).chain(&inputs.export_files)
}

fn stamps(disk: &dyn Disk, inputs: &LinkInputs) -> Vec<Option<Stamp>> {
    files(inputs).chain(&inputs.absent).map(|path| stamp(disk, path)).collect()
}

fn stamp(disk: &dyn Disk, path: &Utf8Path) -> Option<Stamp> {
    disk.stamp(path.as_ref()).ok().flatten()
}

impl Context {
    /// What a binary made of `nodes` needs.
    pub(super) fn externals(&self, nodes: &[NodeId]) -> Externals {
        let workspace = &self.workspace;
        let mut externals = Externals::default();
        let mut flag_lists = IndexSet::from([workspace.project.link_flags.clone()]);
        let (mut last, mut has_openmp) = (None, false);
        for &node in nodes {
            externals.debug_crt |= workspace.options[node].crt.debug;
            externals.static_crt |= !workspace.options[node].crt.dynamic;
            for (_, language, options) in workspace.compiles(node) {
                if last.replace((language, Arc::as_ptr(options))) == Some((language, Arc::as_ptr(options))) {
                    continue;
                }
                externals.cxx |= language.is_cxx();
                externals.sycl |= language == Language::Sycl;
                externals.intel_host |= language == Language::Sycl && !options.sycl.foreign_host;
                externals.cuda |= language == Language::Cuda;
                externals.cuda_rdc |= language == Language::Cuda && options.cuda.rdc;
                externals.cuda_shared |= language == Language::Cuda && options.cuda.shared_runtime;
                let instrumentation = self.toolchain.instrumentation(language, options);
                if !externals.instrumentation.contains(&instrumentation) && !instrumentation.is_empty() {
                    externals.instrumentation.push(instrumentation);
                }
                has_openmp |= flags_of(language, options).any(|flag| is_openmp(flag));
                externals.huge_device_code |= flags_of(language, options).any(|flag| flag == HUGE_DEVICE_CODE);
                externals.hip |= language == Language::Hip;
                flag_lists.insert(self.toolchain.flags_for_link(Some(language), options));
            }
            if workspace.sources(node).next().is_none() {
                flag_lists.insert(self.toolchain.flags_for_link(None, &workspace.options[node]));
            }
            // Assembly and resources do not ask for the C runtime, which has the entry point.
            let is_plain = |(_, language): (_, Language)| !language.is_c_family();
            if workspace.target.abi == Abi::Msvc
                && workspace.sources(node).any(is_plain)
                && workspace.sources(node).all(is_plain)
            {
                flag_lists.insert(vec![format!("/DEFAULTLIB:{}", workspace.options[node].crt.library())]);
            }
            if !workspace.imports.contains_key(&node) {
                flag_lists.insert(workspace.project.targets[node].settings.link_flags.clone());
            }
        }
        // The shared library that holds a static one's state lacks the libraries that its users would have linked.
        if let Some(&first) =
            nodes.first().filter(|&&it| matches!(workspace.layout.nodes[it].kind, Kind::Static | Kind::Object))
        {
            let users =
                workspace.structure.units.iter().map(|unit| unit.nodes()).filter(|nodes| nodes.contains(&first));
            for node in users.flatten().filter(|node| !nodes.contains(node) && !workspace.imports.contains_key(node)) {
                flag_lists.insert(library_flags(&workspace.project.targets[node].settings.link_flags));
            }
        }
        // A prebuilt library may serve the targets' flags, and need those of its own table.
        let imports = || nodes.iter().filter_map(|node| Some((*node, &workspace.imports.get(node)?.found)));
        let files: IndexSet<_> = imports().flat_map(|(_, found)| &found.files).collect();
        flag_lists.insert(link_arguments(workspace.target, files));
        externals.flags = flag_lists.into_iter().flatten().collect();
        // Two imports of one package must not bring a whole archive twice.
        let own_flags = |node: NodeId| &workspace.project.targets[node].settings.link_flags;
        let lists: Vec<_> = imports().flat_map(|(node, found)| [&found.link_flags, own_flags(node)]).collect();
        let last_of_each: IndexSet<_> = lists.into_iter().rev().collect();
        externals.flags.extend(last_of_each.into_iter().rev().flatten().cloned());
        externals.huge_device_code |= externals.flags.iter().any(|flag| flag == HUGE_DEVICE_CODE);
        externals.flags.retain(|flag| flag != HUGE_DEVICE_CODE);
        has_openmp |= externals.flags.iter().any(|flag| is_openmp(flag));
        externals.intel_openmp = has_openmp && self.has_intel_openmp();
        externals
    }

    /// Whether Intel's compiler compiles any source with OpenMP. All the project's binaries then share its runtime.
    fn has_intel_openmp(&self) -> bool {
        *self.outside.has_intel_openmp.get_or_init(|| {
            self.all_compiles().any(|it| {
                let is_intel = it.language == Language::Sycl && !it.options.sycl.foreign_host;
                is_intel && flags_of(it.language, it.options).any(|flag| is_openmp(flag))
            })
        })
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
        let mut known = lock(&self.outside.found);
        let key = (query.identity(), default_libraries);
        if let Some(found) = known.get(&key).filter(|found| found.stamps == stamps(disk, &found.inputs)) {
            return Ok(found.clone());
        }
        let mut inputs = self.toolchain.link_inputs(&query).map_err(|error| error.message)?;
        // What a link has without any flag is the language's runtime, which never calls back.
        let runtime = match externals.flags.is_empty() {
            true => inputs.libraries.clone(),
            false => {
                let query = self.toolchain.link_query(product, &Externals { flags: Vec::new(), ..externals.clone() });
                query.and_then(|query| self.toolchain.link_inputs(&query)).map_err(|error| error.message)?.libraries
            }
        };
        let mut prebuilt: Vec<Utf8PathBuf> =
            inputs.libraries.iter().filter(|it| !runtime.contains(it)).cloned().collect();
        let indirect = needed_beside(&prebuilt, false);
        let files: Vec<LibraryFile> = indirect.iter().cloned().map(LibraryFile::at).collect();
        let arguments = link_arguments(self.workspace.target, &files);
        prebuilt.extend_from_slice(&indirect);
        inputs.libraries.extend(indirect);
        for name in &key.1 {
            inputs.add_default_library(name);
        }

        let mut outside = Outside {
            required: inputs.named.required.clone(),
            wrapped: inputs.named.wrapped.clone(),
            export_file: export_file(disk, &inputs, self.workspace.layout.abi)?.map(Arc::new),
            ..Outside::default()
        };
        let (mut next, mut optional) = (0, Vec::new());
        // A library may ask for others in turn.
        while let Some(path) = inputs.libraries.get(next) {
            next += 1;
            let Some(library) = self.outside.library(disk, path, prebuilt.contains(path)) else {
                inputs.opaque = true;
                continue;
            };
            optional.extend(is_optional_library(path).then(|| library.names.clone()));
            outside.libraries.push(library.names);
            outside.callers.extend(library.caller);
            for name in &library.default_libraries {
                inputs.add_default_library(name);
            }
        }
        outside.complete = !inputs.opaque;
        let found = Arc::new(Found { stamps: stamps(disk, &inputs), inputs, outside, indirect: arguments, optional });
        known.insert(key, found.clone());
        Ok(found)
    }
}

fn export_file(disk: &dyn Disk, inputs: &LinkInputs, abi: Abi) -> Result<Option<ExportFile>, String> {
    let (what, parse): (_, fn(&str) -> _) = match abi {
        Abi::Linux => ("version script", ExportFile::version_script),
        _ => (".def file", ExportFile::definitions),
    };
    let mut files = Vec::new();
    for path in &inputs.export_files {
        let bytes = disk.read(path.as_ref()).map_err(|error| error.to_string());
        let file = bytes.and_then(|bytes| parse(&opforge_base::text::decode(&bytes)));
        files.push(file.map_err(|reason| format!("cannot use the {what} {path}, which `link-flags` name: {reason}"))?);
    }
    Ok(files.into_iter().reduce(ExportFile::followed_by))
}

impl Cache {
    fn library(&self, disk: &dyn Disk, path: &Utf8Path, is_prebuilt: bool) -> Option<Library> {
        let cache = if is_prebuilt { &self.prebuilt } else { &self.runtimes };
        cache.get(disk, path.as_ref(), stamp(disk, path)?, || {
            let read = if is_prebuilt { read::library_with_needs } else { read::library };
            let read::Library { names, undefined, optional, is_shared, default_libraries } =
                read(&disk.read(path.as_ref()).ok()?).ok()?;
            let calls = is_prebuilt && !(undefined.is_empty() && optional.is_empty());
            let caller = calls.then(|| Arc::new(Caller { file: path.to_string(), undefined, optional, is_shared }));
            Some(Library { names: Arc::new(names), default_libraries, caller })
        })
    }
}
