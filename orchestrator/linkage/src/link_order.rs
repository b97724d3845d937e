//! The order of the objects in a merged library, which is the order of their initialisers in every layout.
//!
//! The host's own come first. Each library that it absorbs follows those that it uses, and so does each object within
//! a library. Objects that this leaves unordered go by name. Nothing here depends on which binary an object is in.

use std::collections::BTreeMap;

use opforge_base::{NodeId, Set};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::graph::{self, dependencies_first};
use crate::layout::Kind;
use crate::resolution::{Member, Resolution};
use crate::structure::UnitId;
use crate::symbols::{Class, Definition, Symbols};

/// An object in one of the binaries that are ordered together.
#[derive(Clone, Copy)]
pub(crate) struct Placed<'a> {
    pub unit: UnitId,
    pub member: Member,
    pub node: NodeId,
    pub symbols: &'a Symbols,
}

/// By name, the definition that a linker would take, with the index of its object.
pub(crate) struct Definers<'a>(FxHashMap<&'a str, (usize, &'a Definition)>);

impl<'a> Definers<'a> {
    pub(crate) fn new(objects: &[Placed<'a>]) -> Self {
        let mut definers = FxHashMap::<&str, (usize, &Definition)>::default();
        for (index, object) in objects.iter().enumerate() {
            for definition in &object.symbols.definitions {
                let best = definers.entry(&definition.name).or_insert((index, definition));
                if definition.binding < best.1.binding {
                    *best = (index, definition);
                }
            }
        }
        Self(definers)
    }

    /// The objects that `symbols` takes something from. A weak or inline definition of its own is no use, though
    /// clang-cl refers to each inline variable with an `/INCLUDE`.
    fn used_by(&self, symbols: &'a Symbols) -> impl Iterator<Item = (usize, &'a Definition)> {
        let own: FxHashSet<&str> = symbols.definitions.iter().map(|definition| definition.name.as_str()).collect();
        let names = symbols.references.iter().map(|reference| reference.name.as_str());
        names.filter(move |name| !own.contains(name)).filter_map(|name| self.0.get(name).copied())
    }

    /// The objects whose initialisers fill something that those of `symbols` reach.
    pub(crate) fn needed_by(&self, objects: &[Placed<'a>], symbols: &Symbols) -> Vec<(usize, &'a Definition)> {
        let needed = |(name, is_called): &(String, bool)| {
            let (index, definition) = *self.0.get(name.as_str())?;
            let is_built = objects[index].symbols.startup.builds.binary_search(name).is_ok();
            (is_built && (*is_called || definition.class != Class::Function)).then_some((index, definition))
        };
        symbols.startup.uses.iter().filter_map(needed).collect()
    }
}

pub(crate) fn objects_of<'a>(resolution: &Resolution<'a>, units: &[UnitId]) -> Vec<Placed<'a>> {
    let mut objects = Vec::new();
    for &unit in units {
        for &member in &resolution.contents[unit].members {
            let node = resolution.part(unit, member).node;
            objects.push(Placed { unit, member, node, symbols: resolution.symbols(unit, member) });
        }
    }
    objects.retain(|object| !object.symbols.is_outside);
    objects
}

/// The objects of `units`, in the order that they would have in `absorber`.
pub(crate) fn merged<'a>(resolution: &Resolution<'a>, absorber: UnitId, units: &[UnitId]) -> Vec<Placed<'a>> {
    let nodes = &resolution.layout.nodes;
    let own = resolution.owner(absorber);
    let mut objects = objects_of(resolution, units);
    if objects.iter().all(|object| object.node == own) {
        return objects;
    }

    // A family counts as one library, as it is once merged. The absorber's is the first.
    let mut reached = resolution.layout.closure(resolution.structure.units[absorber].owners.iter().copied());
    reached.extend(objects.iter().map(|object| object.node));
    reached.sort_by_key(|&node| nodes[node].kind == Kind::Static && node != own);
    let libraries: Set<&str> = reached.into_iter().map(|node| nodes[node].declared_name()).collect();
    let library_of = |node: NodeId| libraries.get_index_of(nodes[node].declared_name());
    let library = |object: &Placed<'_>| library_of(object.node).unwrap_or(0);
    objects.sort_by_cached_key(|object| {
        let keeps_its_order = object.node == own || nodes[object.node].kind == Kind::Static;
        let source = object.symbols.source.as_str();
        let name = if keeps_its_order { "" } else { source.rsplit_once('.').map_or(source, |(stem, _)| stem) };
        (library(object), name, object.node, object.member.object)
    });

    let definers = Definers::new(&objects);
    let mut between = Uses::default();
    let mut within = vec![Vec::new(); objects.len()];
    for (from, object) in objects.iter().enumerate() {
        let user = library(object);
        for declared in resolution.layout.deps(object.node).filter_map(library_of) {
            between.0.entry((user, declared)).or_default().0 = true;
        }
        for (to, definition) in definers.used_by(object.symbols) {
            match library(&objects[to]) {
                same if same == user && object.node != own => within[from].push(to),
                other => _ = between.0.entry((user, other)).or_default().1.insert(&definition.name),
            }
        }
    }
    let needs: Vec<Vec<usize>> = objects
        .iter()
        .map(|object| definers.needed_by(&objects, object.symbols).into_iter().map(|(to, _)| to).collect())
        .collect();

    // What none of its ops use is no host. If its initialisers need theirs, it comes last, as any user would.
    let is_used = between.0.iter().any(|(&(from, to), (_, names))| from != 0 && to == 0 && !names.is_empty());
    let is_op = |&index: &usize| objects[index].node != own && nodes[objects[index].node].kind != Kind::Static;
    let needs_an_op = objects.iter().zip(&needs).any(|(object, needs)| object.node == own && needs.iter().any(is_op));
    let mut ranks = between.ranks(libraries.len());
    if needs_an_op && !is_used {
        ranks[0] = usize::MAX;
    }

    let mut order = after_their_uses(&within, &needs);
    order.sort_by_key(|&index| ranks[library(&objects[index])]);
    order.into_iter().map(|index| objects[index]).collect()
}

/// From one library to another: whether it declares it, and the symbols that it takes from there.
#[derive(Default)]
struct Uses<'a>(BTreeMap<(usize, usize), (bool, FxHashSet<&'a str>)>);

impl Uses<'_> {
    /// Each library's place. The first stays first.
    fn ranks(&self, count: usize) -> Vec<usize> {
        // Of two that need each other, the host is the one that declares the other or, failing that, takes more from it.
        let weight = |from: usize, to: usize| self.0.get(&(from, to)).map(|(declared, names)| (*declared, names.len()));
        let mut follows = vec![Vec::new(); count];
        for &(from, to) in self.0.keys().filter(|&&(from, to)| from != 0 && from != to) {
            if weight(to, from).is_none_or(|back| weight(from, to) < Some(back)) {
                follows[from].push(to);
            }
        }
        let mut ranks = vec![0; count];
        for (rank, library) in dependencies_first(0..count, |library| follows[library].clone()).into_iter().enumerate()
        {
            ranks[library] = rank;
        }
        ranks
    }
}

/// The indices of `uses`, each after those that it lists. In a cycle only the `needs` of initialisers count.
fn after_their_uses(uses: &[Vec<usize>], needs: &[Vec<usize>]) -> Vec<usize> {
    let edges = uses.iter().enumerate().flat_map(|(from, uses)| uses.iter().map(move |&to| (from, to)));
    let mut leader: Vec<usize> = (0..uses.len()).collect();
    let mut members: Vec<Vec<usize>> = leader.iter().map(|&index| vec![index]).collect();
    for cycle in graph::cycles(edges) {
        for &index in &cycle {
            leader[index] = cycle[0];
        }
        let inside = |index: usize| needs[index].iter().copied().filter(|to| cycle.contains(to)).collect();
        members[cycle[0]] = dependencies_first(cycle.iter().copied(), inside);
    }
    let used = |first: usize| {
        let mut used: Vec<usize> =
            members[first].iter().flat_map(|&index| &uses[index]).map(|&to| leader[to]).collect();
        used.sort_unstable();
        used
    };
    let leaders = dependencies_first(leader.iter().copied(), used);
    leaders.into_iter().flat_map(|first| members[first].iter().copied()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_user_follows_what_it_uses_and_a_cycle_goes_by_its_initialisers() {
        let none = vec![Vec::new(); 4];
        assert_eq!(after_their_uses(&[vec![2], vec![], vec![], vec![1]], &none), [2, 0, 1, 3]);
        let cycle = [vec![1], vec![2], vec![1, 3], vec![]];
        assert_eq!(after_their_uses(&cycle, &none), [3, 1, 2, 0]);
        assert_eq!(after_their_uses(&cycle, &[vec![], vec![2], vec![], vec![]]), [3, 2, 1, 0]);
    }
}
