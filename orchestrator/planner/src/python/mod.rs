//! What extension modules and PyTorch ask of the targets around them. It is known only once the imports have been
//! found, and so is laid over the project after the manifest's own settings.

mod editable;
mod wheel;

use std::sync::Arc;

use opforge_base::{NodeId, Set, reach};
use opforge_manifests::{Crt, Exports, Kind, Language, Problem, Project, Settings, Spanned, Target, is_cuda_arch};
use opforge_toolchains::{self as toolchains, Abi, LibraryFile, Prebuilt, Python};
use rustc_hash::FxHashMap;

use crate::imports::Imported;
use crate::request::WheelRequest;
use crate::workspace::{Extension, Workspace};
pub use editable::Editable;

const LIMITED_API: &str = "Py_LIMITED_API";

type Imports = FxHashMap<NodeId, Imported>;

/// What one target gets beside its own settings.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Additions {
    defines: Vec<String>,
    link_flags: Vec<String>,
    init_function: Option<String>,
    has_release_crt: bool,
}

/// Reads the project's extension modules, and gives each target what they and PyTorch need of it.
pub(crate) fn apply(
    project: &mut Project,
    imports: &mut Imports,
    target: toolchains::Target,
    wheel: Option<&WheelRequest>,
) -> Result<Vec<Extension>, Problem> {
    let mut extensions = Vec::new();
    for node in project.targets.keys() {
        extensions.extend(read_extension(project, imports, node)?);
    }
    if let Some(wheel) = wheel {
        wheel.check(&extensions)?;
    }
    if extensions.is_empty() && imports.values().all(|it| it.found.python.is_none() && it.found.torch.is_none()) {
        return Ok(extensions);
    }

    let modules = project.targets.keys().filter(|&node| project.targets[node].kind == Kind::Module);
    let in_modules = closure(project, modules);
    // The members of a family share their settings, and should go on doing so. The key keeps the old ones alive.
    let mut changed = FxHashMap::default();
    for node in project.targets.keys() {
        let own = &project.targets[node];
        let mut additions = additions(own, node, imports, &extensions, in_modules.contains(&node));
        // Python and PyTorch use the release runtime, and Python's headers would ask for a debug build of Python.
        additions.has_release_crt = target.abi == Abi::Msvc && (!extensions.is_empty() || has_torch(imports));
        if additions == Additions::default() || own.kind == Kind::Import {
            continue;
        }
        let own = &mut project.targets[node];
        let of_files = own.sources.iter_mut().filter_map(|source| source.settings.as_mut());
        for settings in of_files.chain([&mut own.settings]) {
            let entry = changed.entry((Arc::as_ptr(settings), additions.clone()));
            let (_, new) = entry.or_insert_with(|| (settings.clone(), Arc::new(additions.over(settings, &own.span))));
            *settings = new.clone();
        }
    }
    link_stable_library(project, imports);
    Ok(extensions)
}

/// What the binary `name` is linked with if Python imports it. auditwheel learns a module's C library from those that
/// it needs, and fails on one that calls nothing there.
pub(crate) fn module_link_flags(workspace: &Workspace, name: &str) -> Vec<String> {
    if workspace.target.abi != Abi::Linux || workspace.extension(name).is_none() {
        return Vec::new();
    }
    ["-Wl,--push-state,--no-as-needed", "-lc", "-Wl,--pop-state"].map(str::to_owned).to_vec()
}

impl Workspace {
    /// The module that the binary `name` is, if it is one.
    fn extension(&self, name: &str) -> Option<&Extension> {
        self.extensions.iter().find(|extension| self.project.targets[extension.node].name == name)
    }
}

/// Why a CUDA source that is to be built cannot be compiled against PyTorch, if one cannot.
pub(crate) fn torch_problem(workspace: &Workspace) -> Option<Problem> {
    if !has_torch(&workspace.imports) {
        return None;
    }
    let needed = workspace.needed();
    let mut with_cuda = needed.keys().filter(|&node| needed[node] && workspace.has(node, Language::Cuda));
    with_cuda.find_map(|node| {
        let own = &workspace.project.targets[node];
        let error = imports_of(own, &workspace.imports).find_map(|import| cuda_problem(&import.found))?;
        let message = format!("cannot compile the CUDA sources of `{}`: {}", own.name, error.message);
        Some(Problem::at(&own.span, message).help(error.help))
    })
}

fn cuda_problem(found: &Prebuilt) -> Option<toolchains::Error> {
    let torch = found.torch.as_ref()?;
    let mut archs = found.defaults.iter().filter(|(key, _)| *key == "cuda.archs").flat_map(|(_, archs)| archs);
    let Some(wrong) = archs.find(|arch| !is_cuda_arch(arch)) else { return torch.cuda_problem.clone() };
    Some(toolchains::Error {
        message: format!("TORCH_CUDA_ARCH_LIST holds `{wrong}`, which is not a CUDA architecture"),
        help: "write it as in TORCH_CUDA_ARCH_LIST=\"8.0;9.0a;12.0+PTX\"".to_owned(),
    })
}

fn read_extension(project: &Project, imports: &Imports, node: NodeId) -> Result<Option<Extension>, Problem> {
    let own = &project.targets[node];
    let Some(declared) = &own.python else { return Ok(None) };
    let name = own.output.clone().unwrap_or_else(|| own.name.clone());
    if name.starts_with(|c: char| c.is_ascii_digit()) || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        let help = "name it with letters, digits and `_`, and give its package in `package`";
        return Err(Problem::at(&own.span, format!("Python cannot import a module named `{name}`")).help(help));
    }

    let python = imports_of(own, imports).find(|import| import.found.torch.is_none() && import.found.python.is_some());
    let python = python.and_then(|import| import.found.python.clone());
    // A Python without the GIL has no stable ABI.
    let asked = declared.abi3.as_ref().filter(|_| !python.as_ref().is_some_and(|it| it.abi_flags.contains('t')));
    let stable_abi = asked.and_then(|version| version.value.strip_prefix("3.")?.parse::<u32>().ok());
    if let (Some(asked), Some(Python { minor, .. })) = (asked, &python)
        && stable_abi.is_none_or(|stable| stable > *minor)
    {
        let message = format!("the stable ABI of Python {} cannot be built with Python 3.{minor}", asked.value);
        let help = format!("write `abi3 = \"3.{minor}\"`, or build with a newer Python");
        return Err(Problem::at(&asked.span, message).help(help));
    }
    let loads = closure(project, [node]);
    Ok(Some(Extension { node, name, package: declared.package.clone(), stable_abi, python, loads }))
}

fn additions(own: &Target, node: NodeId, imports: &Imports, extensions: &[Extension], is_in_module: bool) -> Additions {
    let mut additions = Additions::default();
    let itself = extensions.iter().find(|extension| extension.node == node);
    let loaders: Vec<&Extension> = match itself {
        Some(itself) => vec![itself],
        None => extensions.iter().filter(|extension| extension.loads.contains(&node)).collect(),
    };
    additions.init_function = itself.map(|extension| format!("PyInit_{}", extension.name));

    let python = imports_of(own, imports).find_map(|import| import.found.python.as_ref());
    let stable_abi = loaders.iter().filter_map(|extension| extension.stable_abi).min();
    if let Some(minor) = stable_abi.filter(|_| python.is_some()) {
        additions.defines.push(format!("{LIMITED_API}=0x03{minor:02X}0000"));
    }
    let is_limited = stable_abi.is_some() || defines(&own.settings, LIMITED_API);
    if is_limited {
        // It comes before the library of one version, which other targets may need.
        additions.link_flags.extend(python.and_then(|it| it.stable_library.as_ref()).map(ToString::to_string));
    }

    if let Some(torch) = imports_of(own, imports).find_map(|import| import.found.torch.as_ref()) {
        if let [only] = loaders[..] {
            additions.defines.push(format!("TORCH_EXTENSION_NAME={}", only.name));
        }
        if is_in_module && !is_limited {
            additions.link_flags.extend(torch.bindings.iter().cloned());
        }
    }
    additions
}

impl Additions {
    /// What the manifest says itself is kept.
    fn over(&self, old: &Settings, span: &opforge_manifests::Span) -> Settings {
        let mut new = old.clone();
        let is_new = |define: &&String| !defines(old, define.split('=').next().unwrap_or(define));
        new.defines.extend(self.defines.iter().filter(is_new).cloned());
        new.link_flags.extend(self.link_flags.iter().cloned());
        if self.has_release_crt {
            let crt = new.crt.get_or_insert(Spanned { value: Crt { dynamic: true, debug: None }, span: span.clone() });
            crt.value.debug.get_or_insert(false);
        }
        if let Some(name) = &self.init_function {
            new.exports.get_or_insert(Exports::Patterns(Vec::new()));
            if new.c_exports.iter().all(|export| export.value != *name) {
                new.c_exports.push(Spanned { value: name.clone(), span: span.clone() });
            }
        }
        new
    }
}

/// On Windows, an import whose users all keep to the stable ABI links python3.lib and not the library of one version.
fn link_stable_library(project: &Project, imports: &mut Imports) {
    for (node, import) in imports.iter_mut() {
        let Some(Python { minor, stable_library: Some(stable), .. }) = &import.found.python else { continue };
        let users = project.targets.iter().filter(|own| own.deps.iter().any(|to| to.target == *node));
        if users.filter(|own| !own.sources.is_empty()).all(|own| defines(&own.settings, LIMITED_API)) {
            let versioned = format!("python3{minor}");
            for file in import.found.files.iter_mut().filter(|file| file.path.file_stem() == Some(&versioned)) {
                *file = LibraryFile { path: stable.clone(), ..file.clone() };
            }
        }
    }
}

fn defines(settings: &Settings, name: &str) -> bool {
    let from_flags = settings.flags.iter().filter_map(|flag| flag.value.get(1..)?.strip_prefix('D'));
    let mut all = settings.defines.iter().map(String::as_str).chain(from_flags);
    all.any(|define| define.split('=').next() == Some(name))
}

fn has_torch(imports: &Imports) -> bool {
    imports.values().any(|import| import.found.torch.is_some())
}

/// Those whose headers it sees.
fn imports_of<'a>(own: &'a Target, imports: &'a Imports) -> impl Iterator<Item = &'a Imported> {
    own.deps.iter().filter_map(|to| imports.get(&to.target))
}

fn closure(project: &Project, start: impl IntoIterator<Item = NodeId>) -> Set<NodeId> {
    reach(start, |node| project.targets[node].deps.iter().map(|to| to.target))
}
