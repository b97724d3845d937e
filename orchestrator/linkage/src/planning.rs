//! From a layout and its symbols to a plan for every link.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::diagnostic::Diagnostic;
use crate::layout::{Cycles, Format, Kind, Layout};
use crate::resolve::{Links, Resolution, resolve};
use crate::structure::Structure;
use crate::symbols::{Class, Definition, Reference, Symbols};
use crate::{absorption, exports, graph, hazards, names, order};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Plan {
    pub binaries: Vec<Binary>,
    /// Between libraries as they were declared, before any cycle was merged.
    pub edges: Vec<Edge>,
    /// The libraries of each cycle among those edges.
    pub cycles: Vec<Vec<String>>,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Binary {
    pub name: String,
    pub kind: Kind,
    pub role: Role,
    /// The nodes whose artifact this is.
    pub owners: Vec<usize>,
    /// The nodes whose link flags and toolkits it needs.
    pub parts: Vec<usize>,
    /// Each as a node and an index, in the order in which their initialisers should run.
    pub objects: Vec<(usize, usize)>,
    /// In order of name.
    pub exports: Vec<Export>,
    pub needs: Vec<Need>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Plain,
    /// A host's code, which is loaded before its family.
    Body,
    /// Has the host's name and no code. It loads the family, and forwards its exports to this binary.
    Front(usize),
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
    pub binary: usize,
    pub symbols: BTreeSet<String>,
    /// On Windows, an import that must survive for the DLL to be loaded.
    pub keep: Option<String>,
    /// It is loaded by the front instead.
    pub deferred: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edge {
    pub from: String,
    pub to: String,
    /// None for an edge that is only declared.
    pub symbols: Vec<String>,
}

/// The libraries from outside the project that a binary is linked with.
#[derive(Clone, Debug, Default)]
pub struct Outside {
    pub libraries: Vec<Arc<FxHashSet<String>>>,
    /// Whether those are all, so that what they lack is certainly missing.
    pub complete: bool,
    /// Whether the user's flags add neither a library nor an excuse, so that a scan may trust the project alone.
    pub plain: bool,
    /// The binary is not being built. What it used when it last was is still exported, and nothing is said of it.
    pub bystander: bool,
}

impl Outside {
    pub(crate) fn defines(&self, name: &str) -> bool {
        self.libraries.iter().any(|library| library.contains(name))
    }
}

impl Export {
    pub(crate) fn of(definition: &Definition) -> Self {
        let Definition { name, class, size, .. } = definition.clone();
        Self { name, class, size, public: false, linkable: false, anchor: false }
    }
}

impl Binary {
    pub fn export(&self, name: &str) -> Option<&Export> {
        self.exports.binary_search_by(|export| export.name.as_str().cmp(name)).ok().map(|index| &self.exports[index])
    }
}

/// The cycles that the declarations alone show.
pub fn declared_cycles(layout: &Layout) -> Vec<Diagnostic> {
    let (objects, main) = (vec![Vec::new(); layout.nodes.len()], Reference::new("main"));
    let resolution = resolve(Links::Own, layout, Structure::new(layout), &objects, &main, &mut |_| Outside::default());
    hazards::cycles::declared(&resolution)
}

/// One edge for each dependency that is declared.
pub fn declared_edges(layout: &Layout) -> Vec<Edge> {
    let edges = layout.nodes.iter().enumerate().flat_map(|(index, node)| {
        let to: graph::Set = layout.deps(index).collect();
        to.into_iter().map(|to| Edge {
            from: node.name.clone(),
            to: layout.nodes[to].name.clone(),
            symbols: Vec::new(),
        })
    });
    edges.collect()
}

/// `objects` is by node. `outside` is asked once for each binary, with the nodes that go into it.
pub fn plan(layout: &Layout, objects: &[Vec<Symbols>], outside: &mut dyn FnMut(&[usize]) -> Outside) -> Plan {
    let main = Reference::new("main");
    let mut resolution = resolve(Links::Own, layout, Structure::new(layout), objects, &main, outside);
    let mut diagnostics = hazards::cycles::all(&resolution);
    let edges = edges(&resolution);
    let cycles = diagnostics.iter().map(|cycle| cycle.libraries.clone()).collect();
    if layout.cycles == Cycles::Merge {
        let groups = graph::cycles(load_edges(&resolution).into_keys()).into_iter().map(|cycle| {
            let leader = order::leader(&resolution, &cycle);
            let units = [leader].into_iter().chain(cycle.into_iter().filter(|&unit| unit != leader));
            units.map(|unit| resolution.structure.units[unit].owners[0]).collect()
        });
        let groups: Vec<Vec<usize>> = groups.collect();
        if !groups.is_empty() {
            resolution = resolve(Links::Own, layout, Structure::merged(layout, &groups), objects, &main, outside);
        }
    }

    let exports = exports::choose(&resolution);
    let mut binaries: Vec<Binary> =
        exports.into_iter().enumerate().map(|(unit, exports)| binary(&resolution, unit, exports)).collect();
    for ((from, to), symbols) in load_edges(&resolution) {
        let symbols =
            symbols.into_iter().filter(|name| binaries[to].export(name).is_some()).map(str::to_owned).collect();
        binaries[from].needs.push(Need { binary: to, symbols, ..Need::default() });
    }
    resolution.uses.retain(|found| !resolution.outside[found.unit].bystander);
    diagnostics.extend(hazards::find(&resolution, &binaries));
    diagnostics.extend(order::arrange(&resolution, &mut binaries));
    if layout.format != Format::Elf {
        anchor(&mut binaries);
    }
    Plan { binaries, edges, cycles, diagnostics }
}

/// Which unit loads which, and the symbols that it imports from there.
pub(crate) fn load_edges<'a>(resolution: &Resolution<'a>) -> BTreeMap<(usize, usize), BTreeSet<&'a str>> {
    let units = resolution.structure.units.iter().enumerate();
    let declared = units.flat_map(|(from, unit)| unit.declared.iter().map(move |&to| ((from, to), BTreeSet::new())));
    let mut edges: BTreeMap<_, _> = declared.collect();
    for (found, site) in resolution.imports() {
        edges.entry((found.unit, site.unit)).or_default().insert(site.definition.name.as_str());
    }
    edges
}

pub(crate) fn edges(resolution: &Resolution<'_>) -> Vec<Edge> {
    let used = load_edges(resolution).into_iter().filter(|(_, symbols)| !symbols.is_empty());
    let edge = |((from, to), symbols): ((usize, usize), BTreeSet<&str>)| Edge {
        from: resolution.name(from).to_owned(),
        to: resolution.name(to).to_owned(),
        symbols: symbols.into_iter().map(names::readable).collect::<BTreeSet<_>>().into_iter().collect(),
    };
    used.map(edge).collect()
}

pub(crate) fn binary(resolution: &Resolution<'_>, unit: usize, exports: Vec<Export>) -> Binary {
    let (node, own) = (resolution.node(unit), &resolution.structure.units[unit]);
    let members = absorption::link_order(resolution, unit).into_iter();
    Binary {
        name: node.name.clone(),
        kind: node.kind,
        role: Role::Plain,
        owners: own.owners.clone(),
        parts: own.nodes(),
        objects: members.map(|member| (own.parts[member.part].node, member.object)).collect(),
        exports,
        needs: Vec::new(),
    }
}

/// Windows loads only the DLLs that something is imported from, and its linkers drop imports that are never called.
fn anchor(binaries: &mut [Binary]) {
    const ANCHOR: &str = "opforge_anchor_";
    let name_of = |binary: &Binary| {
        let plain =
            |byte: u8| if byte.is_ascii_alphanumeric() { char::from(byte).to_string() } else { format!("_{byte:02x}") };
        ANCHOR.to_owned() + &binary.name.bytes().map(plain).collect::<String>()
    };
    let names: Vec<String> = binaries.iter().map(name_of).collect();
    let mut anchored = BTreeSet::new();
    for need in binaries.iter_mut().flat_map(|binary| &mut binary.needs).filter(|need| !need.deferred) {
        if need.symbols.is_empty() {
            need.symbols.insert(names[need.binary].clone());
            anchored.insert(need.binary);
        }
        need.keep = need.symbols.get("main").or(need.symbols.first()).cloned();
    }
    for index in anchored {
        // A front has no code, so its anchor is forwarded like its other exports.
        let body = if let Role::Front(body) = binaries[index].role { Some(body) } else { None };
        for exports in [Some(index), body].into_iter().flatten() {
            let exports = &mut binaries[exports].exports;
            let name = names[index].clone();
            let place = exports.partition_point(|export| export.name < name);
            exports.insert(
                place,
                Export { name, class: Class::Function, size: 0, public: false, linkable: true, anchor: true },
            );
        }
    }
}
