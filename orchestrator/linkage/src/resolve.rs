//! Binds every use to a definition, as a linker would if the whole project were one binary.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::binding;
use crate::exports::is_asked_for;
use crate::graph::{Set, reach};
use crate::groups::Groups;
use crate::layout::{Kind, Layout, Node};
use crate::outside::Outside;
use crate::overrides::{self, Overrides};
use crate::sharing::Homes;
use crate::structure::{Structure, Unit};
use crate::symbols::{Binding, Definition, Reference, Symbols};

const ENTRY_POINTS: [&str; 5] = ["main", "wmain", "WinMain", "wWinMain", "_start"];

/// One object as a member of one binary. These sort in link order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Member {
    /// An index into the unit's parts.
    pub part: usize,
    pub object: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Site<'a> {
    pub unit: usize,
    pub member: Member,
    pub symbols: &'a Symbols,
    pub definition: &'a Definition,
}

/// A reference that its own binary does not satisfy.
#[derive(Clone, Debug)]
pub(crate) struct Use<'a> {
    pub unit: usize,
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

pub(crate) struct Resolution<'a> {
    pub links: Links<'a>,
    pub layout: &'a Layout,
    pub structure: Structure,
    /// By node.
    pub objects: &'a [Vec<Symbols>],
    /// These two by unit.
    pub contents: Vec<Contents<'a>>,
    pub outside: Vec<Outside>,
    pub uses: Vec<Use<'a>>,
    pub groups: Groups,
    pub overrides: Overrides<'a>,
    /// By unit and name, the hidden definitions that the rest of their group can import under a second name.
    pub unhidden: FxHashSet<(usize, &'a str)>,
}

/// A definition by its node and object.
type Located<'a> = (usize, usize, &'a Definition);

/// Whose links are resolved.
#[derive(Clone, Copy)]
pub(crate) enum Links<'a> {
    /// opforge's, which draw from archives whatever is wanted anywhere, and keep some members in one binary.
    Own(&'a Homes),
    /// Another tool's. A binary holds only what it needs itself, and the first library that has a symbol provides it.
    Foreign,
}

struct Resolver<'a> {
    done: Resolution<'a>,
    index: FxHashMap<&'a str, Vec<Located<'a>>>,
    /// By node: the units that it is a part of, and which part.
    holders: Vec<Vec<(usize, usize)>>,
    /// By node.
    dependents: Vec<Vec<usize>>,
    /// The nodes below or around a set of nodes. A family's members all ask about the same set.
    closures: FxHashMap<(bool, Vec<usize>), Rc<Set>>,
}

/// `outside` is by unit.
pub(crate) fn resolve<'a>(
    links: Links<'a>,
    layout: &'a Layout,
    structure: Structure,
    objects: &'a [Vec<Symbols>],
    outside: Vec<Outside>,
) -> Resolution<'a> {
    static MAIN: LazyLock<Reference> = LazyLock::new(|| Reference::new("main"));
    let main = &*MAIN;
    let mut index = FxHashMap::<_, Vec<_>>::default();
    let mut dependents = vec![Vec::new(); layout.nodes.len()];
    for (node, objects) in objects.iter().enumerate() {
        for (object, symbols) in objects.iter().enumerate() {
            for definition in &symbols.definitions {
                index.entry(definition.name.as_str()).or_default().push((node, object, definition));
            }
        }
        for dependency in layout.deps(node) {
            dependents[dependency].push(node);
        }
    }
    let mut holders = vec![Vec::new(); layout.nodes.len()];
    for (unit, Unit { parts, .. }) in structure.units.iter().enumerate() {
        for (index, part) in parts.iter().enumerate() {
            holders[part.node].push((unit, index));
        }
    }
    let groups = match links {
        Links::Own(_) => Groups::new(layout, &structure, objects),
        Links::Foreign => Groups::default(),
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

    let units = 0..resolver.done.contents.len();
    for unit in units.clone() {
        resolver.fill(unit, main);
    }
    // A use may draw an object out of another binary's archive, and that object has uses of its own.
    loop {
        overrides::resolve(&mut resolver.done);
        let uses: Vec<Use<'a>> = units.clone().flat_map(|unit| resolver.uses_of(unit, main)).collect();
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
    fn fill(&mut self, unit: usize, main: &Reference) {
        let done = &self.done;
        // Without its own objects, all that its archives need from them would seem to be missing.
        if done.outside[unit].bystander && done.objects[done.structure.units[unit].owners[0]].is_empty() {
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
            self.draw(unit, self.in_archive(unit, &main.name).into_iter().collect());
        }
    }

    /// Adds `members`, and then whatever they need from the unit's archives.
    fn draw(&mut self, unit: usize, members: Vec<Member>) {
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
    fn is_in_group(&self, unit: usize, name: &str) -> bool {
        let done = &self.done;
        let Some(located) = self.index.get(name).filter(|_| done.groups.of(unit).is_some()) else { return false };
        let definers = located.iter().filter(|(.., definition)| definition.binding != Binding::Inline);
        let mut holders = definers.flat_map(|(node, ..)| &self.holders[*node]);
        holders.any(|&(holder, part)| {
            !done.structure.units[holder].parts[part].archived && done.groups.are_together(unit, holder)
        })
    }

    fn add(&mut self, unit: usize, member: Member) -> bool {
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

    fn in_archive(&self, unit: usize, name: &str) -> Option<Member> {
        let parts = &self.done.structure.units[unit].parts;
        let located = self.index.get(name)?.iter().filter_map(|&(node, object, definition)| {
            Some((definition.binding, Member { part: parts.iter().position(|part| part.node == node)?, object }))
        });
        located.min().map(|(_, member)| member)
    }

    fn lacks_entry_point(&self, unit: usize) -> bool {
        let defined = &self.done.contents[unit].defined;
        self.done.node(unit).kind == Kind::Executable && !ENTRY_POINTS.iter().any(|name| defined.contains_key(name))
    }

    fn uses_of(&mut self, unit: usize, main: &'a Reference) -> Vec<Use<'a>> {
        let objects = self.done.contents[unit].members.iter().map(|&member| self.done.symbols(unit, member));
        let references =
            objects.flat_map(|symbols| symbols.references.iter().map(move |reference| (Some(symbols), reference)));
        let references = references.chain(self.lacks_entry_point(unit).then_some((None, main)));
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
    fn bind(&mut self, unit: usize, reference: &Reference) -> Option<Bound<'a>> {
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
            return Some(done.first_provider(unit, sites));
        }
        let winner = |unit: usize| done.overrides.winners.get(&(unit, reference.name.as_str())).copied();
        if let Some(site) = winner(unit) {
            return Some(Bound::Declared(site));
        }
        let is_peer = |provider: usize| done.groups.are_together(unit, provider);
        let can_provide = |site: &Site<'a>| {
            let inherited = done.structure.units[site.unit].parts[site.member.part].inherited;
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
        let among = |accepts: &dyn Fn(usize) -> bool, single: fn(Site<'a>) -> Bound<'a>| {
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
        let owned = |provider: usize, test: &dyn Fn(usize) -> bool| {
            done.structure.units[provider].owners.iter().any(|&node| test(node))
        };
        let family = |node: usize| done.layout.nodes[node].family.as_ref();
        let is_sibling =
            |node: usize| family(node).is_some() && owners.iter().any(|&owner| family(owner) == family(node));
        let nearest = among(&|provider| owned(provider, &|node| below.contains(&node)), Bound::Inferred);
        let is_around = |provider: usize| {
            done.groups.are_together(unit, provider)
                || owned(provider, &|node| is_sibling(node) || around.contains(&node))
        };
        let any = || among(&is_around, Bound::Inferred);
        Some(nearest.or_else(any).unwrap_or(Bound::Missing(sites)))
    }

    /// What `nodes` depend on or, for `around`, what everything that depends on them does.
    fn closure(&mut self, nodes: &[usize], around: bool) -> Rc<Set> {
        let (layout, dependents) = (self.done.layout, &self.dependents);
        let next = |&node: &usize| if around { dependents[node].clone() } else { layout.deps(node).collect() };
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

impl<'a> Use<'a> {
    pub(crate) fn is_certain(&self) -> bool {
        self.reference.certain && self.provider().is_none_or(|site| site.definition.certain)
    }

    /// The definition that must be linked for its sake: its provider's or, for a module, a program's.
    fn to_draw(&self, resolution: &Resolution<'a>) -> Option<Site<'a>> {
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
    /// The node that names a unit.
    pub(crate) fn node(&self, unit: usize) -> &'a Node {
        &self.layout.nodes[self.structure.units[unit].owners[0]]
    }

    pub(crate) fn name(&self, unit: usize) -> &'a str {
        &self.node(unit).name
    }

    pub(crate) fn symbols(&self, unit: usize, member: Member) -> &'a Symbols {
        &self.objects[self.structure.units[unit].parts[member.part].node][member.object]
    }

    pub(crate) fn members(&self, unit: usize) -> impl Iterator<Item = &'a Symbols> {
        self.contents[unit].members.iter().map(move |&member| self.symbols(unit, member))
    }

    pub(crate) fn is_own(&self) -> bool {
        matches!(self.links, Links::Own(_))
    }

    /// Where a member is instead, if its state must exist once and another binary has it.
    fn home_of(&self, unit: usize, member: Member) -> Option<(usize, Member)> {
        let Links::Own(homes) = self.links else { return None };
        let units = &self.structure.units;
        let library = units[unit].parts[member.part].node;
        let home = self.structure.unit_of[homes.of(units[unit].owners[0], library, member.object)?]?;
        let part = units[home].parts.iter().position(|part| part.node == library)?;
        Some((home, Member { part, ..member }))
    }

    /// The units that would hold a definition's object too, if its state did not have to exist once.
    pub(crate) fn guests(&self, site: &Site<'_>) -> impl Iterator<Item = usize> {
        let unit = &self.structure.units[site.unit];
        let (home, library, object) = (unit.owners[0], unit.parts[site.member.part].node, site.member.object);
        let homes = if let Links::Own(homes) = self.links { Some(homes) } else { None };
        let guests = homes.into_iter().flat_map(move |homes| homes.guests(home, library, object));
        guests.filter_map(|node| self.structure.unit_of[node])
    }

    pub(crate) fn is_shared(&self, site: &Site<'_>) -> bool {
        self.guests(site).next().is_some()
    }

    fn holds(&self, site: &Site<'_>) -> bool {
        self.contents[site.unit].members.contains(&site.member)
    }

    /// The first on the link line or, if it has none, any other shared library.
    fn first_provider(&self, unit: usize, sites: Vec<Site<'a>>) -> Bound<'a> {
        let position = |site: &Site<'_>| self.structure.units[unit].declared.get_index_of(&site.unit);
        let usable = sites.iter().filter(|site| self.node(site.unit).kind == Kind::Shared && self.holds(site));
        let rank = |site: &&Site<'_>| {
            (position(site).is_none(), site.definition.hidden, site.definition.binding, position(site))
        };
        match usable.min_by_key(rank) {
            Some(site) if position(site).is_some() => Bound::Declared(*site),
            Some(site) => Bound::Inferred(*site),
            None => Bound::Missing(sites),
        }
    }

    /// Each use that another binary provides for.
    pub(crate) fn imports(&self) -> impl Iterator<Item = (&Use<'a>, Site<'a>)> {
        self.uses.iter().filter(|found| !found.reference.device).filter_map(|found| Some((found, found.provider()?)))
    }
}
