//! One copy of a static library's state, however many binaries absorb it.
//!
//! A member that has state or initialisers goes into one of those binaries, its home, and the others import from
//! there. Where none of them can be the home, a shared library is made for the purpose. Members with neither are
//! still copied, since no program can tell.

use std::collections::{BTreeMap, BTreeSet};

use opforge_base::{NodeId, reach};
use rustc_hash::FxHashMap;

use crate::diagnostic::{Code, Diagnostic, Severity, list};
use crate::homes::Homes;
use crate::layout::{Abi, Dependency, Exports, Kind, Layout, Node};
use crate::names::readable;
use crate::resolution::{Member, Resolution, load_edges, loaded_by, processes};
use crate::structure::UnitId;
use crate::symbols::{Binding, Class, Definition, Symbols};

/// Members of a library that several binaries of one process hold.
pub(crate) struct Move {
    library: NodeId,
    objects: Vec<usize>,
    holders: Vec<NodeId>,
    /// `None` for a new library.
    home: Option<NodeId>,
    /// What a new library links, since a static one often leaves its imports to those who absorb it.
    imports: BTreeSet<NodeId>,
}

impl Move {
    /// Records the members' home, and makes their other holders depend on it.
    pub(crate) fn apply(self, layout: &mut Layout, homes: &mut Homes) {
        let home = self.home.unwrap_or_else(|| add_library(layout, self.library, self.imports));
        for guest in homes.assign(self.library, &self.objects, &self.holders, home) {
            let line = layout.nodes[guest].place.line.unwrap_or(0);
            layout.nodes[guest].deps.push(Dependency { node: home, public: false, line });
        }
    }
}

fn add_library(layout: &mut Layout, library: NodeId, imports: BTreeSet<NodeId>) -> NodeId {
    let mut name = format!("{}-shared", layout.nodes[library].name);
    while layout.nodes.iter().any(|node| node.name.eq_ignore_ascii_case(&name)) {
        name.push_str("-state");
    }
    let place = layout.nodes[library].place.clone();
    let dependency = |node| Dependency { node, public: false, line: place.line.unwrap_or(0) };
    let deps = [library].into_iter().chain(imports).map(dependency).collect();
    let exports = Some(Exports::Patterns(Vec::new()));
    layout.nodes.push_and_get_key(Node {
        name,
        kind: Kind::Shared,
        family: None,
        deps,
        exports,
        c_exports: Vec::new(),
        place,
    })
}

/// The next moves to make. Once there are none, the diagnostics are about state that cannot be moved.
pub(crate) fn find(resolution: &Resolution<'_>) -> (Vec<Move>, Vec<Diagnostic>) {
    let mut holders = BTreeMap::<NodeId, BTreeMap<usize, Vec<UnitId>>>::new();
    for (unit, contents) in resolution.contents.iter_enumerated() {
        for &member in &contents.members {
            let part = resolution.part(unit, member);
            if part.node != part.owner {
                holders.entry(part.node).or_default().entry(member.object).or_default().push(unit);
            }
        }
    }
    for (&library, objects) in &mut holders {
        objects.retain(|&object, units| {
            units.len() > 1 && must_be_single(resolution, &resolution.objects[library][object], units)
        });
    }
    holders.retain(|_, objects| !objects.is_empty());
    let (mut moves, mut diagnostics) = (Vec::new(), Vec::new());
    if holders.is_empty() {
        return (moves, diagnostics);
    }

    let processes = processes(resolution);
    for (&library, objects) in &holders {
        // Binaries that are never loaded together may each have a copy.
        let mut sets = petgraph::unionfind::UnionFind::new(resolution.contents.len());
        for (process, units) in processes.iter().flat_map(|it| objects.values().map(move |units| (it, units))) {
            let together: Vec<UnitId> = units.iter().copied().filter(|unit| process.contains(unit)).collect();
            for pair in together.windows(2) {
                sets.union(usize::from(pair[0]), pair[1].into());
            }
        }
        let mut rivals = BTreeMap::<usize, (BTreeSet<UnitId>, BTreeSet<usize>)>::new();
        for (&object, units) in objects {
            for &unit in units {
                let (units, objects) = rivals.entry(sets.find_mut(unit.into())).or_default();
                units.insert(unit);
                objects.insert(object);
            }
        }
        for (units, objects) in rivals.into_values().filter(|(units, _)| units.len() > 1) {
            let split = Split { resolution, library, units: units.into_iter().collect() };
            moves.extend(split.to_move(objects, &mut diagnostics));
        }
    }
    // Moving a library changes who holds those below it, so they wait for the next round.
    let below = |library: NodeId| resolution.layout.closure([library]);
    let libraries: Vec<(NodeId, Vec<NodeId>)> = moves.iter().map(|it| (it.library, below(it.library))).collect();
    let is_above =
        |upper: &(NodeId, Vec<NodeId>), lower: NodeId| upper.1.contains(&lower) && !below(lower).contains(&upper.0);
    moves.retain(|it| !libraries.iter().any(|upper| is_above(upper, it.library)));
    (moves, diagnostics)
}

fn must_be_single(resolution: &Resolution<'_>, symbols: &Symbols, units: &[UnitId]) -> bool {
    if symbols.scanned || symbols.has_device_code() {
        return false;
    }
    if symbols.has_state || symbols.starts() || symbols.finishes() {
        return true;
    }
    // A function has one address in a merged library.
    let is_compared = |definition: &Definition| {
        let takes_address = |&&unit: &&UnitId| resolution.takes_address(unit, &definition.name);
        definition.binding == Binding::Strong && units.iter().filter(takes_address).nth(1).is_some()
    };
    let host = resolution.groups.host_of(units[0]);
    host.is_some()
        && units.iter().all(|&unit| resolution.groups.host_of(unit) == host)
        && symbols.definitions.iter().any(is_compared)
}

/// A library, and the units of one process that each hold some of its state.
struct Split<'a, 'b> {
    resolution: &'b Resolution<'a>,
    library: NodeId,
    units: Vec<UnitId>,
}

impl Split<'_, '_> {
    fn to_move(&self, mut objects: BTreeSet<usize>, diagnostics: &mut Vec<Diagnostic>) -> Option<Move> {
        let resolution = self.resolution;
        let symbols = |object: usize| &resolution.objects[self.library][object];
        if objects.iter().any(|&object| self.is_made_for_each(symbols(object))) {
            return None;
        }
        let home = self.home();
        while let Some((object, user, variable)) = self.bound_by_data(&objects, home) {
            objects.remove(&object);
            // A mutable variable gets its finding from the check for singletons.
            if variable.class == Class::Constant && symbols(object).has_state {
                diagnostics.push(self.describe(symbols(object), user, variable));
            }
        }
        let is_held_twice = |&object: &usize| {
            let holds = |&&unit: &&UnitId| resolution.members(unit).any(|it| std::ptr::eq(it, symbols(object)));
            self.units.iter().filter(holds).nth(1).is_some()
        };
        if !objects.iter().any(is_held_twice) {
            return None;
        }
        let parts = resolution.structure.units[self.units[0]].nodes().into_iter();
        Some(Move {
            library: self.library,
            objects: objects.into_iter().collect(),
            holders: self.units.iter().map(|&unit| resolution.owner(unit)).collect(),
            home: home.map(|unit| resolution.owner(unit)),
            imports: parts.filter(|&node| resolution.layout.nodes[node].kind == Kind::Headers).collect(),
        })
    }

    /// It calls back into code that its holders each define for themselves, so each copy is a different thing.
    fn is_made_for_each(&self, symbols: &Symbols) -> bool {
        symbols.references.iter().any(|reference| {
            let site_in = |&unit: &UnitId| self.resolution.contents[unit].defined.get(reference.name.as_str());
            let mut sites = self.units.iter().filter_map(site_in).filter(|it| it.definition.binding == Binding::Strong);
            sites.next().is_some_and(|first| sites.any(|other| other.symbols.object != first.symbols.object))
        })
    }

    /// A library that absorbs it and is loaded with each of the others anyway. A host is preferred to its ops.
    fn home(&self) -> Option<UnitId> {
        let resolution = self.resolution;
        let (units, groups) = (&resolution.structure.units, &resolution.groups);
        let edges = load_edges(resolution);
        let reached = |unit: UnitId| reach([unit], |from| loaded_by(&edges, from));
        let loaded: FxHashMap<UnitId, _> = self.units.iter().map(|&unit| (unit, reached(unit))).collect();
        let can_be_home = |&home: &UnitId| {
            let absorbs = units[home].parts.iter().any(|part| part.node == self.library && !part.inherited);
            let can_import = |&unit: &UnitId| {
                let shares_host = groups.are_together(unit, home) && groups.host_of(home).is_some();
                shares_host || resolution.node(home).kind == Kind::Shared && loaded[&unit].contains(&home)
            };
            absorbs && self.units.iter().all(can_import)
        };
        let hosts = self.units.iter().filter_map(|&unit| groups.host_of(unit));
        hosts.chain(self.units.iter().copied()).find(can_be_home)
    }

    /// One of `objects` that has a variable which another DLL could not import, with the source that uses it.
    fn bound_by_data(&self, objects: &BTreeSet<usize>, home: Option<UnitId>) -> Option<(usize, &Symbols, &Definition)> {
        let resolution = self.resolution;
        let cannot_cross = |class: Class| match resolution.layout.abi {
            Abi::Linux => false,
            Abi::Mingw => class == Class::ThreadLocal,
            Abi::Msvc => class != Class::Function,
        };
        for &unit in self.units.iter().filter(|&&unit| Some(unit) != home) {
            let contents = &resolution.contents[unit];
            let moves =
                |member: Member| resolution.part(unit, member).node == self.library && objects.contains(&member.object);
            for &member in contents.members.iter().filter(|&&member| !moves(member)) {
                let user = resolution.symbols(unit, member);
                let sites = user.references.iter().filter_map(|it| contents.defined.get(it.name.as_str()));
                let mut bound = sites.filter(|site| moves(site.member) && cannot_cross(site.definition.class));
                if let Some(site) = bound.next() {
                    return Some((site.member.object, user, site.definition));
                }
            }
        }
        None
    }

    fn describe(&self, symbols: &Symbols, user: &Symbols, constant: &Definition) -> Diagnostic {
        let names = self.units.iter().map(|&unit| self.resolution.name(unit));
        let (source, name) = (&symbols.source, readable(&constant.name));
        let message = format!(
            "{} would each have their own copy of the variables of {source}, since {} reads `{name}` from there",
            list(names.clone()),
            user.source
        );
        let help = format!("move `{name}` into a source that has no variables, or reach it through a function");
        let diagnostic = Diagnostic::new(Code::SplitSingleton, Severity::Error, message, help);
        diagnostic.libraries(names).symbol(&constant.name).at(symbols.place())
    }
}
