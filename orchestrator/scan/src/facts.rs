//! What a scan reports.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::interned::{path, text};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scan {
    /// One for each source, in the order given.
    pub sources: Vec<Facts>,
    /// Groups of strong definitions, in different sources, that are certainly one symbol.
    /// Whether they ever meet in one binary is the caller's question: every `main` is in one group.
    pub duplicates: Vec<Vec<DefinitionId>>,
    /// For each source, a hash of its own facts but for their lines. It does not depend on the other sources.
    pub fingerprints: Vec<u64>,
    /// How many sources were answered from the cache.
    pub cached: usize,
}

impl Scan {
    pub fn definition(&self, id: DefinitionId) -> &Definition {
        &self.sources[id.source].definitions[id.definition]
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Facts {
    /// Why the source was not scanned. Everything else is then empty.
    pub failure: Option<Failure>,
    /// Each absent header, at its first `#include`.
    pub missing_includes: Vec<MissingInclude>,
    /// The first thing that runs when the object is loaded.
    pub dynamic_initialiser: Option<Place>,
    pub definitions: Vec<Definition>,
    pub references: Vec<Reference>,
    pub singletons: Vec<Singleton>,
    pub kernels: Vec<Kernel>,
    pub inline_definitions: Vec<InlineDefinition>,
    /// The templates that it explicitly instantiates, by their qualified names without arguments.
    pub instantiations: Vec<Arc<str>>,
    /// What its pragmas tell Microsoft's linker to export, as they name it. Any source of the binary may define those.
    pub linker_exports: Vec<Arc<str>>,
}

impl Facts {
    /// Every place in them, for a caller that has scanned a copy of the files.
    pub fn places_mut(&mut self) -> Vec<&mut Place> {
        let mut places: Vec<&mut Place> = self.dynamic_initialiser.iter_mut().collect();
        places.extend(self.failure.iter_mut().map(|it| &mut it.place));
        places.extend(self.missing_includes.iter_mut().map(|it| &mut it.place));
        places.extend(self.definitions.iter_mut().flat_map(|it| [&mut it.place, &mut it.declaration]));
        for reference in &mut self.references {
            places.push(&mut reference.place);
            places.extend(reference.declaration.iter_mut().chain(reference.chain.iter_mut().map(|it| &mut it.place)));
        }
        places.extend(self.singletons.iter_mut().map(|it| &mut it.place));
        places.extend(self.kernels.iter_mut().flat_map(|it| [&mut it.place, &mut it.used_at, &mut it.origin]));
        places.extend(self.inline_definitions.iter_mut().map(|it| &mut it.place));
        places
    }
}

/// A class, inline function or template of a namespace, which all sources that define it must define alike.
/// Only those of the source file are listed, and of the headers that it includes directly, with quotes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct InlineDefinition {
    /// Qualified, without template arguments.
    #[serde(with = "text")]
    pub name: Arc<str>,
    /// Empty for a class.
    #[serde(with = "text")]
    pub signature: Arc<str>,
    pub place: Place,
    /// Of the spelling of its body's tokens, after preprocessing.
    pub digest: u64,
}

/// A line of a file. What a macro produces is placed where the macro was used.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    #[serde(with = "path")]
    pub file: Arc<Path>,
    /// From 1; 0 stands for the whole file.
    pub line: u32,
}

/// Without the line, so that [`Scan::fingerprints`] outlast an edit that only moves lines.
impl std::hash::Hash for Place {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.file.as_os_str().hash(state);
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => write!(f, "{}", self.file.display()),
            line => write!(f, "{}:{line}", self.file.display()),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Failure {
    pub kind: FailureKind,
    #[serde(with = "text")]
    pub message: Arc<str>,
    pub place: Place,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.place, self.message)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum FailureKind {
    Unreadable,
    IncludeLoop,
    MacroBomb,
    NestingLimit,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct MissingInclude {
    #[serde(with = "text")]
    pub name: Arc<str>,
    pub angled: bool,
    /// It is a well-known header of the language, the operating system or a GPU toolkit.
    pub system: bool,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Kind {
    Function,
    Variable,
    ThreadLocal,
    /// The virtual table and type information of the named class, which live with its key function.
    /// The MSVC ABI has no key functions, so it has none of these.
    Vtable,
}

/// Where a function can run, or a variable lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Side {
    /// Includes `__global__` functions, which the host launches through an ordinary symbol.
    Host,
    /// `__device__` or `__constant__` alone.
    Device,
    /// `__host__ __device__` or `SYCL_EXTERNAL`.
    Both,
}

/// An external definition that is neither inline nor an implicit instantiation.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Definition {
    /// Qualified, with inline namespaces. A name with C linkage has no qualifier.
    #[serde(with = "text")]
    pub name: Arc<str>,
    /// Parameters with aliases resolved, such as `(char const*, int) const`. Empty for data.
    /// A `?` stands for what the scan cannot see, and alone for a symbol that assembly names.
    #[serde(with = "text")]
    pub signature: Arc<str>,
    pub kind: Kind,
    pub place: Place,
    pub c_linkage: bool,
    /// Marked weak or `selectany`, explicitly instantiated, or a virtual table.
    pub weak: bool,
    /// `dllexport` or default visibility is on it, on an earlier declaration, or on its class.
    pub exported: bool,
    /// An earlier declaration or its class has `dllimport`, as when the macro that says "being built" is not defined.
    pub dllimport: bool,
    /// It is `exported` by `dllexport`, and not only by its visibility.
    pub dllexport: bool,
    /// `dllimport` is where a compiler refuses it: on the definition itself, or for MSVC on the class of a variable.
    pub defined_as_import: bool,
    /// Where it is first declared, which may be `place`.
    pub declaration: Place,
    /// It is a private member, or a member of a private class.
    pub private: bool,
    /// It is a variable that is `const` or `constexpr`.
    pub constant: bool,
    pub class_keys: ClassKeys,
    pub side: Side,
    /// False when a macro that the scan could not see may remove it or make it inline.
    pub certain: bool,
}

/// The classes in a symbol's type, as in `struct Blob;class ns::Pool`. Only Microsoft's names tell `struct` from
/// `class`, so it is empty for other platforms.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ClassKeys(#[serde(with = "text")] pub(crate) Arc<str>);

impl ClassKeys {
    /// The first class that the two declare differently, as each of them has it.
    pub fn conflict<'a>(&'a self, other: &'a Self) -> Option<(&'a str, &'a str)> {
        let name = |entry: &'a str| entry.split_once(' ').map(|(_, name)| name);
        self.0.split(';').find_map(|ours| {
            let theirs = other.0.split(';').find(|theirs| name(theirs) == name(ours))?;
            (ours != theirs).then_some((ours, theirs))
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct DefinitionId {
    pub source: usize,
    pub definition: usize,
}

/// An entity that a source reaches and does not define. One that both host and device code use is listed twice.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Reference {
    #[serde(with = "text")]
    pub name: Arc<str>,
    /// As in [`Definition`]; empty when there is no declaration.
    #[serde(with = "text")]
    pub signature: Arc<str>,
    pub kind: Kind,
    pub c_linkage: bool,
    /// Where the way to the entity leaves the source file.
    pub place: Place,
    /// The inline bodies between `place` and the entity, outermost first. Empty for a direct use.
    pub chain: Vec<Step>,
    /// `None` for a qualified call to something that only a missing header can have declared.
    pub declaration: Option<Place>,
    pub dllimport: bool,
    /// The declaration or its class asks for default visibility.
    pub visible: bool,
    pub class_keys: ClassKeys,
    /// The declaration is weak, so the link succeeds without a definition.
    pub weak: bool,
    pub from_device: bool,
    /// It is an instance of a template, and no specialisation is declared for it.
    pub instance: bool,
    /// The unoptimised object refers to this function or to another of its name, even if it is not `certain` which.
    pub certain_by_name: bool,
    /// The scanned definitions that it may mean, in source order.
    pub candidates: Vec<DefinitionId>,
    /// The unoptimised object refers to exactly this entity, and every candidate certainly defines it.
    pub certain: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Step {
    /// The qualified name of the body.
    #[serde(with = "text")]
    pub name: Arc<str>,
    /// Where that body uses the next step, or the entity.
    pub place: Place,
}

/// Mutable data of which every binary that reaches it gets a copy.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Singleton {
    /// `ns::counter`, `ns::Pool<int>::size` or `ns::registry()::instance`.
    #[serde(with = "text")]
    pub name: Arc<str>,
    pub place: Place,
    /// The source uses another binary's copy: it is `dllimport` on Windows, or marked with default visibility on ELF.
    /// `dllexport` does not count, since each DLL that exports it has its own.
    pub annotated: bool,
    /// It is a function's static that nothing changes after its initialiser, so it could as well be `const`.
    pub is_written_once: bool,
    /// The source certainly reaches it.
    pub certain: bool,
}

/// The name of a SYCL kernel.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Kernel {
    /// Equal names clash. A class first declared inside a function belongs to it: `ns::run(int)::Name`.
    #[serde(with = "text")]
    pub name: Arc<str>,
    /// Where the kernel is launched.
    pub place: Place,
    /// Where the launch is reached from in the source file.
    pub used_at: Place,
    /// Where its code is written: the functor's class, or the launch of a lambda. Sources that agree on this share
    /// one kernel.
    pub origin: Place,
    pub anonymous: bool,
    /// The launch is certainly compiled, and the name depends on no template argument.
    pub certain: bool,
}
