//! Binds every use to a definition, as a linker would if the whole project were one binary.

use std::rc::Rc;
use std::sync::LazyLock;

use opforge_base::{ByNode, NodeId, Set, reach, ti_vec};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::exports::is_asked_for;
use crate::groups::Groups;
use crate::layout::{Kind, Layout};
use crate::outside::Outside;
use crate::resolution::{Bound, Contents, Links, Member, Overrides, Resolution, Site, Use};
use crate::structure::{ByUnit, Structure, Unit, UnitId};
use crate::symbols::{Binding, Definition, Reference, Symbols};
use crate::{binding, overrides};

const ENTRY_POINTS: [&str; 5] = ["main", "wmain", "WinMain", "wWinMain", "_start"];

/// The start-up code's use of `main`.
static MAIN: LazyLock<Reference> = LazyLock::new(|| Reference::new("main"));

/// A definition by its node and object.
type Located<'a> = (NodeId, usize, &'a Definition);

struct Resolver<'a> {
    done: Resolution<'a>,
    index: FxHashMap<&'a str, Vec<Located<'a>>>,
    /// The units that each is a part of, and which part.
    holders: ByNode<Vec<(UnitId, usize)>>,
    dependents: ByNode<Vec<NodeId>>,
    /// The nodes below or around a set of nodes. A family's members all ask about the same set.
    closures: FxHashMap<(bool, Vec<NodeId>), Rc<Set<NodeId>>>,
}

pub(crate) fn resolve<'a>(
    links: Links<'a>,
    layout: &'a Layout,
    structure: Structure,
    objects: &'a ByNode<Vec<Symbols>>,
    outside: ByUnit<Outside>,
) -> Resolution<'a> {
    let mut index = FxHashMap::<_, Vec<_>>::default();
    let mut dependents = ti_vec![Vec::new(); layout.nodes.len()];
    for (node, objects) in objects.iter_enumerated() {
        for (object, symbols) in objects.iter().enumerate() {
            for definition in &symbols.definitions {
                index.entry(definition.name.as_str()).or_default().push((node, object, definition));
            }
        }
        for dependency in layout.deps(node) {
            dependents[dependency].push(node);
        }
    }
    let mut holders = ti_vec![Vec::new(); layout.nodes.len()];
    for (unit, Unit { parts, .. }) in structure.units.iter_enumerated() {
        for (index, part) in parts.iter().enumerate() {
            holders[part.node].push((unit, index));
        }
    }
    let groups = match links {
        Links::Own(_) => Groups::new(layout, &structure, objects),
        Links::Existing => Groups::default(),
    };
    let contents = structure.units.iter().map(|_| Contents::default()).collect();
    let done = Resolution {
        links,
        layout,
        structure,
        objects,
        contents,
        outside,
        uses: Vec::new(),
        groups,
        overrides: Overrides::default(),
        unhidden: FxHashSet::default(),
    };
    let mut resolver = Resolver { done, index, holders, dependents, closures: FxHashMap::default() };

    let units = resolver.done.units();
    for unit in units.clone() {
        resolver.fill(unit);
    }
    // A use may draw an object out of another binary's archive, and that object has uses of its own.
    loop {
        overrides::resolve(&mut resolver.done);
        let uses: Vec<Use<'a>> = units.clone().flat_map(|unit| resolver.uses_of(unit)).collect();
        let wanted =
            uses.iter().filter(|found| !found.reference.device).filter_map(|found| found.to_draw(&resolver.done));
        let new: Vec<Site<'a>> = wanted.filter(|site| !resolver.done.holds(site)).collect();
        if new.is_empty() {
            let done = Resolution { uses, ..resolver.done };
            return Resolution { unhidden: binding::unhidden(&done), ..done };
        }
        for site in new {
            resolver.draw(site.unit, vec![site.member]);
        }
    }
}

impl<'a> Resolver<'a> {
    /// Takes in the unit's objects, and what it wants for itself from its archives.
    fn fill(&mut self, unit: UnitId) {
        let done = &self.done;
        // Without its own objects, all that its archives need from them would seem to be missing.
        if done.outside[unit].bystander && done.objects[done.owner(unit)].is_empty() {
            return;
        }
        let members = done.structure.units[unit].parts.iter().enumerate().flat_map(|(index, part)| {
            (0..done.objects[part.node].len()).map(move |object| (Member { part: index, object }, *part))
        });
        let (archived, own): (Vec<_>, Vec<_>) = members.partition(|(_, part)| part.archived);
        self.draw(unit, own.into_iter().map(|(member, _)| member).collect());
        for (member, part) in if self.done.is_own() { archived } else { Vec::new() } {
            let symbols = self.done.symbols(unit, member);
            let is_taken = |definition: &Definition| {
                let taken = self.done.contents[unit].defined.get(definition.name.as_str());
                definition.binding == Binding::Strong
                    && taken.is_some_and(|site| site.definition.binding == Binding::Strong)
            };
            // Nothing names an object that only registers itself. One that the unit has replaced stays out.
            let is_replaced =
                |it: &Definition| is_taken(it) || it.binding == Binding::Strong && self.is_in_group(unit, &it.name);
            let registers = symbols.initialisers && !symbols.definitions.iter().any(is_replaced);
            if !part.inherited && (symbols.device_linked || registers || is_asked_for(self.done.layout, part, symbols))
            {
                self.draw(unit, vec![member]);
            }
        }
        if self.lacks_entry_point(unit) {
            self.draw(unit, self.in_archive(unit, &MAIN.name).into_iter().collect());
        }
    }

    /// Adds `members`, and then whatever they need from the unit's archives.
    fn draw(&mut self, unit: UnitId, members: Vec<Member>) {
        let mut added = Vec::new();
        for member in members {
            match self.done.home_of(unit, member) {
                Some((home, member)) => self.draw(home, vec![member]),
                None if self.add(unit, member) => added.push(member),
                None => {}
            }
        }
        if !self.done.structure.units[unit].parts.iter().any(|part| part.archived) {
            return;
        }
        while let Some(member) = added.pop() {
            for reference in self.done.symbols(unit, member).references.iter().filter(|reference| !reference.weak) {
                let name = reference.name.as_str();
                if self.done.contents[unit].defined.contains_key(name) || self.is_in_group(unit, name) {
                    continue;
                }
                let found = self.in_archive(unit, name).filter(|&member| self.done.home_of(unit, member).is_none());
                added.extend(found.filter(|&member| self.add(unit, member)));
            }
        }
    }

    /// Whether a merged library would have it among its own objects, and so look in no archive.
    fn is_in_group(&self, unit: UnitId, name: &str) -> bool {
        let done = &self.done;
        let Some(located) = self.index.get(name).filter(|_| done.groups.of(unit).is_some()) else { return false };
        let definers = located.iter().filter(|(.., definition)| definition.binding != Binding::Inline);
        let mut holders = definers.flat_map(|(node, ..)| &self.holders[*node]);
        holders.any(|&(holder, part)| {
            !done.structure.units[holder].parts[part].archived && done.groups.are_together(unit, holder)
        })
    }

    fn add(&mut self, unit: UnitId, member: Member) -> bool {
        let symbols = self.done.symbols(unit, member);
        let contents = &mut self.done.contents[unit];
        if !contents.members.insert(member) {
            return false;
        }
        for definition in &symbols.definitions {
            let site = Site { unit, member, symbols, definition };
            let held = contents.defined.entry(&definition.name).or_insert(site);
            // A source that two parts list, with the same options, is one object.
            let is_other = held.member != member && held.symbols.object != symbols.object;
            if is_other && held.definition.binding == Binding::Strong && definition.binding == Binding::Strong {
                contents.clashes.push([*held, site]);
            } else if definition.binding < held.definition.binding
                || definition.binding == held.definition.binding && definition.instantiated
                || [definition, held.definition].iter().all(|it| it.binding == Binding::Common)
                    && definition.size > held.definition.size
            {
                *held = site;
            }
        }
        true
    }

    fn in_archive(&self, unit: UnitId, name: &str) -> Option<Member> {
        let parts = &self.done.structure.units[unit].parts;
        let located = self.index.get(name)?.iter().filter_map(|&(node, object, definition)| {
            Some((definition.binding, Member { part: parts.iter().position(|part| part.node == node)?, object }))
        });
        located.min().map(|(_, member)| member)
    }

    fn lacks_entry_point(&self, unit: UnitId) -> bool {
        let defined = &self.done.contents[unit].defined;
        self.done.node(unit).kind == Kind::Executable && !ENTRY_POINTS.iter().any(|name| defined.contains_key(name))
    }

    fn uses_of(&mut self, unit: UnitId) -> Vec<Use<'a>> {
        let objects = self.done.contents[unit].members.iter().map(|&member| self.done.symbols(unit, member));
        let references =
            objects.flat_map(|symbols| symbols.references.iter().map(move |reference| (Some(symbols), reference)));
        let references = references.chain(self.lacks_entry_point(unit).then_some((None, &*MAIN)));
        let mut seen = FxHashSet::default();
        let open: Vec<_> = references
            .filter(|(_, reference)| !self.done.contents[unit].defined.contains_key(reference.name.as_str()))
            .filter(|(_, reference)| seen.insert(*reference))
            .collect();
        let bound = open
            .into_iter()
            .map(|(symbols, reference)| Some(Use { unit, symbols, reference, binding: self.bind(unit, reference)? }));
        bound.flatten().collect()
    }

    /// `None` if something outside the project provides it.
    fn bind(&mut self, unit: UnitId, reference: &Reference) -> Option<Bound<'a>> {
        let mut sites = Vec::new();
        for &(node, object, definition) in self.index.get(reference.name.as_str()).into_iter().flatten() {
            let symbols = &self.done.objects[node][object];
            let holders = self.holders[node].iter().filter(|(holder, _)| *holder != unit);
            sites.extend(holders.map(|&(unit, part)| Site {
                unit,
                member: Member { part, object },
                symbols,
                definition,
            }));
        }
        let done = &self.done;
        if !done.is_own() {
            return Some(self.first_provider(unit, sites));
        }
        let winner = |unit: UnitId| done.overrides.winners.get(&(unit, reference.name.as_str())).copied();
        if let Some(site) = winner(unit) {
            return Some(Bound::Declared(site));
        }
        let is_peer = |provider: UnitId| done.groups.are_together(unit, provider);
        let can_provide = |site: &Site<'a>| {
            let inherited = done.part(site.unit, site.member).inherited;
            let is_elsewhere = done.home_of(site.unit, site.member).is_some() || winner(site.unit).is_some();
            (done.node(site.unit).kind == Kind::Shared || is_peer(site.unit))
                && !inherited
                && !is_elsewhere
                && (done.holds(site) || !reference.weak)
        };
        let mut usable: Vec<Site<'a>> = sites.iter().copied().filter(can_provide).collect();
        usable.sort_by_key(|site| (site.definition.hidden, site.definition.binding, !done.holds(site), site.unit));

        // A merged library's own definition would come before any other. A passing copy is no reason for an edge.
        let is_visible =
            |site: &Site<'a>| done.structure.units[unit].visible.contains(&site.unit) || done.is_shared(site);
        let in_group = usable.iter().filter(|site| is_peer(site.unit) && !site.definition.is_copy());
        let best = in_group.clone().next().map(|site| site.definition.binding);
        let declared = in_group.clone().filter(|site| is_visible(site) && Some(site.definition.binding) == best);
        if let Some(bound) = choose(declared, Bound::Declared).or_else(|| choose(in_group, Bound::Inferred)) {
            return Some(bound);
        }
        let among = |accepts: &dyn Fn(UnitId) -> bool, single: fn(Site<'a>) -> Bound<'a>| {
            choose(usable.iter().filter(|site| accepts(site.unit)), single)
        };
        if let Some(bound) = among(&|provider| done.structure.units[unit].visible.contains(&provider), Bound::Declared)
        {
            return Some(bound);
        }
        if done.outside[unit].defines(&reference.name) {
            return None;
        }
        if usable.is_empty() {
            return Some(Bound::Missing(sites));
        }
        let owners = done.structure.units[unit].owners.clone();
        let (below, around) = (self.closure(&owners, false), self.closure(&owners, true));
        let done = &self.done;
        let owned = |provider: UnitId, test: &dyn Fn(NodeId) -> bool| {
            done.structure.units[provider].owners.iter().any(|&node| test(node))
        };
        let family = |node: NodeId| done.layout.nodes[node].family.as_ref();
        let is_sibling =
            |node: NodeId| family(node).is_some() && owners.iter().any(|&owner| family(owner) == family(node));
        let nearest = among(&|provider| owned(provider, &|node| below.contains(&node)), Bound::Inferred);
        let is_around = |provider: UnitId| {
            done.groups.are_together(unit, provider)
                || owned(provider, &|node| is_sibling(node) || around.contains(&node))
        };
        let any = || among(&is_around, Bound::Inferred);
        Some(nearest.or_else(any).unwrap_or(Bound::Missing(sites)))
    }

    /// As an existing build binds a use: to the first library on the link line that has it, or else to any other.
    fn first_provider(&self, unit: UnitId, sites: Vec<Site<'a>>) -> Bound<'a> {
        let done = &self.done;
        let position = |site: &Site<'_>| done.structure.units[unit].declared.get_index_of(&site.unit);
        let usable = sites.iter().filter(|site| done.node(site.unit).kind == Kind::Shared && done.holds(site));
        let rank = |site: &&Site<'_>| {
            (position(site).is_none(), site.definition.hidden, site.definition.binding, position(site))
        };
        match usable.min_by_key(rank) {
            Some(site) if position(site).is_some() => Bound::Declared(*site),
            Some(site) => Bound::Inferred(*site),
            None => Bound::Missing(sites),
        }
    }

    /// What `nodes` depend on or, for `around`, what everything that depends on them does.
    fn closure(&mut self, nodes: &[NodeId], around: bool) -> Rc<Set<NodeId>> {
        let (layout, dependents) = (self.done.layout, &self.dependents);
        let next = |&node: &NodeId| if around { dependents[node].clone() } else { layout.deps(node).collect() };
        let closure =
            self.closures.entry((around, nodes.iter().flat_map(next).collect())).or_insert_with_key(|(_, first)| {
                let above = reach(first.iter().copied(), |node| dependents[node].iter().copied().filter(|_| around));
                Rc::new(reach(above, |node| layout.deps(node)))
            });
        closure.clone()
    }
}

/// The best of `sites`, which come best first. Copies of one source, absorbed in several places, do not compete.
fn choose<'a, 'b>(mut sites: impl Iterator<Item = &'b Site<'a>>, single: fn(Site<'a>) -> Bound<'a>) -> Option<Bound<'a>>
where
    'a: 'b,
{
    let best = *sites.next()?;
    let competes = |site: &&Site<'a>| {
        let is_other = site.unit != best.unit && !std::ptr::eq(site.symbols, best.symbols);
        is_other && site.definition.binding == Binding::Strong && !site.definition.hidden
    };
    let rivals: Vec<Site<'a>> = sites.filter(competes).copied().collect();
    Some(if rivals.is_empty() { single(best) } else { Bound::Ambiguous([vec![best], rivals].concat()) })
}
