//! What each binary holds, and where each of its uses is bound.

use std::collections::{BTreeMap, BTreeSet};

use opforge_base::{ByNode, NodeId, Set, reach};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::groups::Groups;
use crate::homes::Homes;
use crate::layout::{Kind, Layout, Node};
use crate::outside::Outside;
use crate::structure::{ByUnit, Part, Structure, UnitId};
use crate::symbols::{Definition, Reference, Symbols};

/// One object as a member of one binary. These sort in link order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Member {
    /// An index into the unit's parts.
    pub part: usize,
    pub object: usize,
}

/// A definition, with the binary and the object that have it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Site<'a> {
    pub unit: UnitId,
    pub member: Member,
    pub symbols: &'a Symbols,
    pub definition: &'a Definition,
}

/// A reference that its own binary does not satisfy.
#[derive(Clone, Debug)]
pub(crate) struct Use<'a> {
    pub unit: UnitId,
    /// `None` for the start-up code's use of `main`.
    pub symbols: Option<&'a Symbols>,
    pub reference: &'a Reference,
    pub binding: Bound<'a>,
}

#[derive(Clone, Debug)]
pub(crate) enum Bound<'a> {
    Declared(Site<'a>),
    Inferred(Site<'a>),
    /// Two libraries with an equal claim. The first is linked.
    Ambiguous(Vec<Site<'a>>),
    /// With the definitions that are out of reach.
    Missing(Vec<Site<'a>>),
}

#[derive(Default)]
pub(crate) struct Contents<'a> {
    pub members: BTreeSet<Member>,
    pub defined: FxHashMap<&'a str, Site<'a>>,
    /// Pairs of strong definitions.
    pub clashes: Vec<[Site<'a>; 2]>,
}

/// The outcome where several binaries of a group define one name, and some do so weakly.
#[derive(Default)]
pub(crate) struct Overrides<'a> {
    /// By the unit that gave up its own definition, and the name.
    pub winners: FxHashMap<(UnitId, &'a str), Site<'a>>,
    /// Definitions that an ELF program overrides, which the loader does once both export them.
    pub interposed: FxHashSet<(UnitId, &'a str)>,
    /// Each loser that cannot be made to import its winner, by its unit and name.
    pub stuck: BTreeMap<(UnitId, &'a str), [Site<'a>; 2]>,
}

pub(crate) struct Resolution<'a> {
    pub links: Links<'a>,
    pub layout: &'a Layout,
    pub structure: Structure,
    pub objects: &'a ByNode<Vec<Symbols>>,
    pub contents: ByUnit<Contents<'a>>,
    pub outside: ByUnit<Outside>,
    pub uses: Vec<Use<'a>>,
    pub groups: Groups,
    pub overrides: Overrides<'a>,
    /// By unit and name, the hidden definitions that the rest of their group can import under a second name.
    pub unhidden: FxHashSet<(UnitId, &'a str)>,
}

/// Whose links are resolved.
#[derive(Clone, Copy)]
pub(crate) enum Links<'a> {
    /// opforge's, which draw from archives whatever is wanted anywhere, and keep some members in one binary.
    Own(&'a Homes),
    /// An existing build's. A binary holds only what it needs, and the first library that has a symbol provides it.
    Existing,
}

impl<'a> Use<'a> {
    pub(crate) fn is_certain(&self) -> bool {
        self.reference.certain && self.provider().is_none_or(|site| site.definition.certain)
    }

    /// The definition that must be linked for its sake: its provider's or, for a module, a program's.
    pub(crate) fn to_draw(&self, resolution: &Resolution<'a>) -> Option<Site<'a>> {
        let Bound::Missing(elsewhere) = &self.binding else { return self.provider() };
        if !resolution.is_own() || resolution.node(self.unit).kind != Kind::Module || self.reference.weak {
            return None;
        }
        let in_programs = elsewhere.iter().filter(|site| {
            resolution.node(site.unit).kind == Kind::Executable && resolution.home_of(site.unit, site.member).is_none()
        });
        in_programs.min_by_key(|site| !resolution.holds(site)).copied()
    }

    pub(crate) fn provider(&self) -> Option<Site<'a>> {
        match &self.binding {
            Bound::Declared(site) | Bound::Inferred(site) => Some(*site),
            Bound::Ambiguous(sites) => sites.first().copied(),
            Bound::Missing(_) => None,
        }
    }
}

impl<'a> Resolution<'a> {
    pub(crate) fn units(&self) -> impl Iterator<Item = UnitId> + Clone + use<> {
        self.contents.keys()
    }

    /// False for a binary that planning has added, such as a front.
    pub(crate) fn is_unit(&self, binary: UnitId) -> bool {
        binary < self.contents.next_key()
    }

    /// The node that names a unit.
    pub(crate) fn owner(&self, unit: UnitId) -> NodeId {
        self.structure.units[unit].owners[0]
    }

    pub(crate) fn node(&self, unit: UnitId) -> &'a Node {
        &self.layout.nodes[self.owner(unit)]
    }

    pub(crate) fn name(&self, unit: UnitId) -> &'a str {
        &self.node(unit).name
    }

    pub(crate) fn part(&self, unit: UnitId, member: Member) -> Part {
        self.structure.units[unit].parts[member.part]
    }

    pub(crate) fn symbols(&self, unit: UnitId, member: Member) -> &'a Symbols {
        &self.objects[self.part(unit, member).node][member.object]
    }

    pub(crate) fn members(&self, unit: UnitId) -> impl Iterator<Item = &'a Symbols> {
        self.contents[unit].members.iter().map(move |&member| self.symbols(unit, member))
    }

    pub(crate) fn takes_address(&self, unit: UnitId, name: &String) -> bool {
        self.members(unit).any(|symbols| symbols.addressed.binary_search(name).is_ok())
    }

    pub(crate) fn is_own(&self) -> bool {
        matches!(self.links, Links::Own(_))
    }

    /// Where a member is instead, if its state must exist once and another binary has it.
    pub(crate) fn home_of(&self, unit: UnitId, member: Member) -> Option<(UnitId, Member)> {
        let Links::Own(homes) = self.links else { return None };
        let library = self.part(unit, member).node;
        let home = self.structure.unit_of[homes.of(self.owner(unit), library, member.object)?]?;
        let part = self.structure.units[home].parts.iter().position(|part| part.node == library)?;
        Some((home, Member { part, ..member }))
    }

    /// The units that would hold a definition's object too, if its state did not have to exist once.
    pub(crate) fn guests(&self, site: &Site<'_>) -> impl Iterator<Item = UnitId> {
        let (home, library) = (self.owner(site.unit), self.part(site.unit, site.member).node);
        let object = site.member.object;
        let homes = if let Links::Own(homes) = self.links { Some(homes) } else { None };
        let guests = homes.into_iter().flat_map(move |homes| homes.guests(home, library, object));
        guests.filter_map(|node| self.structure.unit_of[node])
    }

    pub(crate) fn is_shared(&self, site: &Site<'_>) -> bool {
        self.guests(site).next().is_some()
    }

    pub(crate) fn holds(&self, site: &Site<'_>) -> bool {
        self.contents[site.unit].members.contains(&site.member)
    }

    /// Each use that another binary provides for.
    pub(crate) fn imports(&self) -> impl Iterator<Item = (&Use<'a>, Site<'a>)> {
        self.uses.iter().filter(|found| !found.reference.device).filter_map(|found| Some((found, found.provider()?)))
    }
}

/// Which unit loads which, and the symbols that it imports from there.
pub(crate) type LoadEdges<'a> = BTreeMap<(UnitId, UnitId), BTreeSet<&'a str>>;

pub(crate) fn load_edges<'a>(resolution: &Resolution<'a>) -> LoadEdges<'a> {
    let units = resolution.structure.units.iter_enumerated();
    let declared = units.flat_map(|(from, unit)| unit.declared.iter().map(move |&to| ((from, to), BTreeSet::new())));
    let mut edges: BTreeMap<_, _> = declared.collect();
    for (found, site) in resolution.imports() {
        edges.entry((found.unit, site.unit)).or_default().insert(site.definition.name.as_str());
    }
    edges
}

/// The units that `from` loads directly.
pub(crate) fn loaded_by(edges: &LoadEdges<'_>, from: UnitId) -> impl Iterator<Item = UnitId> {
    edges_from(edges, from).map(|(&(_, to), _)| to)
}

pub(crate) fn edges_from<T>(
    edges: &BTreeMap<(UnitId, UnitId), T>,
    from: UnitId,
) -> impl Iterator<Item = (&(UnitId, UnitId), &T)> {
    edges.range((from, UnitId::default())..).take_while(move |((own, _), _)| *own == from)
}

/// The sets of units that get loaded together.
pub(crate) fn processes(resolution: &Resolution<'_>) -> Vec<Set<UnitId>> {
    let edges = load_edges(resolution);
    let needed: Set<UnitId> = edges.keys().map(|&(_, to)| to).collect();
    let mut units: Vec<UnitId> = resolution.units().collect();
    units.sort_by_key(|unit| needed.contains(unit));
    let mut processes: Vec<Set<UnitId>> = Vec::new();
    for unit in units {
        if processes.iter().any(|process| process.contains(&unit)) {
            continue;
        }
        // A family of shared libraries is made to be loaded side by side.
        let node = resolution.node(unit);
        let is_sibling = |other: UnitId| {
            node.kind == Kind::Shared && node.family.is_some() && resolution.node(other).family == node.family
        };
        let siblings = resolution.units().filter(|&other| other == unit || is_sibling(other));
        processes.push(reach(siblings, |from| loaded_by(&edges, from)));
    }
    processes
}
