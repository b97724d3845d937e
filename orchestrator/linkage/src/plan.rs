//! What each link must do, as plain data.

use std::collections::{BTreeMap, BTreeSet};

use opforge_base::NodeId;
use serde::{Deserialize, Serialize};

use crate::diagnostic::Diagnostic;
use crate::export_file::ExportFile;
use crate::layout::Kind;
use crate::patch::Patch;
use crate::structure::{ByUnit, UnitId};
use crate::symbols::{Class, Definition};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Plan {
    pub binaries: ByUnit<Binary>,
    /// Between libraries as they were declared, before any cycle was merged.
    pub edges: Vec<Edge>,
    /// The libraries of each cycle among those edges.
    pub cycles: Vec<Vec<String>>,
    pub diagnostics: Vec<Diagnostic>,
    /// A binary that is being built uses something that nothing in the plan defines.
    pub has_unbound: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Binary {
    pub name: String,
    pub kind: Kind,
    pub role: Role,
    /// The nodes whose artifact this is.
    pub owners: Vec<NodeId>,
    /// The nodes whose link flags and toolkits it needs.
    pub parts: Vec<NodeId>,
    /// Each as a node and an index, in the order in which their initialisers should run.
    pub objects: Vec<(NodeId, usize)>,
    /// For those of `objects` that are linked as patched copies.
    pub patches: BTreeMap<(NodeId, usize), BTreeSet<Patch>>,
    /// In order of name.
    pub exports: Vec<Export>,
    /// The user's version script or .def file.
    pub export_file: Option<ExportFile>,
    /// By export, the symbol version of those that have one.
    pub versions: BTreeMap<String, String>,
    /// On ELF, the exports that jump to a function of another library, each with that function's name.
    pub forwarded: BTreeMap<String, String>,
    pub needs: Vec<Need>,
    /// What the program that loads it will give.
    pub undefined: Vec<Export>,
    /// What `--wrap` names for any library of its group.
    pub wrapped: Vec<String>,
    /// The runner that it holds.
    pub runner: Option<Runner>,
    /// The name of the runner that it tells when it has been loaded.
    pub reports_to: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Plain,
    /// A host's code, which is loaded before its family.
    Body,
    /// Has the host's name and no code. It loads the family, and forwards its exports to this binary.
    Front(UnitId),
    /// Holds the state of a static library, the first of its parts, for the binaries that absorb that.
    State,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Export {
    pub name: String,
    pub class: Class,
    pub size: u64,
    /// Whether it is there for users outside the project.
    pub public: bool,
    /// Whether anything may link to it, rather than only share it at run time.
    pub linkable: bool,
    /// It has no definition, and exists so that something can be imported.
    pub anchor: bool,
}

/// A library that is loaded with another.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Need {
    pub binary: UnitId,
    pub symbols: BTreeSet<String>,
    /// On Windows, an import that must survive for the DLL to be loaded.
    pub keep: Option<String>,
    /// It is loaded by the front instead.
    pub deferred: bool,
}

/// Generated code that runs the initialisers and finalisers of several libraries, in the order of one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Runner {
    /// The end of the names of its functions.
    pub name: String,
    /// How many libraries report to it, its own included.
    pub libraries: usize,
    /// These three in the order in which they run. Destructors run between the last two.
    pub initialisers: Vec<String>,
    pub finalisers: Vec<String>,
    pub last_finalisers: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edge {
    pub from: String,
    pub to: String,
    /// None for an edge that is only declared.
    pub symbols: Vec<String>,
}

impl Export {
    pub(crate) fn of(definition: &Definition) -> Self {
        Self { class: definition.class, size: definition.size, linkable: false, ..Self::function(&definition.name) }
    }

    /// For the project's other binaries to import.
    pub fn function(name: &str) -> Self {
        Self { name: name.to_owned(), class: Class::Function, size: 0, public: false, linkable: true, anchor: false }
    }
}

impl Runner {
    /// The name of its function for `event`.
    pub(crate) fn function(runner: &str, event: &str) -> String {
        format!("opforge_{}_{runner}", event.trim_start_matches('_'))
    }
}

impl Binary {
    pub(crate) fn new(name: String, kind: Kind, role: Role) -> Self {
        Self {
            name,
            kind,
            role,
            owners: Vec::new(),
            parts: Vec::new(),
            objects: Vec::new(),
            patches: BTreeMap::new(),
            exports: Vec::new(),
            export_file: None,
            versions: BTreeMap::new(),
            forwarded: BTreeMap::new(),
            needs: Vec::new(),
            undefined: Vec::new(),
            wrapped: Vec::new(),
            runner: None,
            reports_to: None,
        }
    }

    pub fn export(&self, name: &str) -> Option<&Export> {
        self.place_of(name).ok().map(|index| &self.exports[index])
    }

    /// The symbol version or the ordinal by which its users import `name`, if they do.
    pub fn binding_of(&self, name: &str) -> (Option<&String>, Option<u16>) {
        let entry = self.export_file.as_ref().and_then(|file| file.entry(name));
        (self.versions.get(name), entry.and_then(|entry| entry.ordinal))
    }

    /// Takes the place of any that has its name.
    pub(crate) fn add_export(&mut self, export: Export) {
        match self.place_of(&export.name) {
            Ok(index) => self.exports[index] = export,
            Err(index) => self.exports.insert(index, export),
        }
    }

    pub(crate) fn remove_export(&mut self, name: &str) {
        if let Ok(index) = self.place_of(name) {
            self.exports.remove(index);
        }
    }

    fn place_of(&self, name: &str) -> Result<usize, usize> {
        self.exports.binary_search_by(|export| export.name.as_str().cmp(name))
    }

    /// Its need of another binary, which is added if it has none.
    pub(crate) fn need(&mut self, binary: UnitId) -> &mut Need {
        let index = self.needs.iter().position(|need| need.binary == binary).unwrap_or_else(|| {
            self.needs.push(Need { binary, ..Need::default() });
            self.needs.len() - 1
        });
        &mut self.needs[index]
    }

    /// The binaries that are loaded with it, and before it unless they need it too.
    pub(crate) fn loaded(&self) -> impl Iterator<Item = UnitId> {
        self.needs.iter().filter(|need| !need.deferred).map(|need| need.binary)
    }

    pub(crate) fn patch(&mut self, node: NodeId, object: usize, patch: Patch) {
        self.patches.entry((node, object)).or_default().insert(patch);
    }
}

/// Has `user` import the function `name` from `provider`, unless they are the same.
pub(crate) fn import(binaries: &mut ByUnit<Binary>, user: UnitId, provider: UnitId, name: &str) {
    if user == provider {
        return;
    }
    if binaries[provider].export(name).is_none_or(|export| !export.linkable) {
        binaries[provider].add_export(Export::function(name));
    }
    binaries[user].need(provider).symbols.insert(name.to_owned());
}
