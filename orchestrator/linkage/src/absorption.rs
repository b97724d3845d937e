//! The order of a binary's objects, which is the order of their initialisers.
//!
//! Its own come first. Among the libraries that it absorbs, each follows those that it uses, as it would if they were
//! shared libraries.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use crate::resolve::{Member, Resolution};
use crate::symbols::Binding;

pub(crate) fn link_order(resolution: &Resolution<'_>, unit: usize) -> Vec<Member> {
    let count = resolution.structure.units[unit].parts.len();
    let mut members: Vec<Member> = resolution.contents[unit].members.iter().copied().collect();
    if count > 2 {
        let ranks = ranks(count, &uses(resolution, unit));
        members.sort_by_key(|member| ranks[member.part]);
    }
    members
}

/// From each absorbed part to those that it needs.
fn uses(resolution: &Resolution<'_>, unit: usize) -> Vec<(usize, usize)> {
    let (parts, contents) = (&resolution.structure.units[unit].parts, &resolution.contents[unit]);
    // Whether it is declared, and the symbols that it takes.
    let mut edges = BTreeMap::<(usize, usize), (bool, FxHashSet<&str>)>::new();
    let part_of: BTreeMap<usize, usize> = parts.iter().enumerate().map(|(index, part)| (part.node, index)).collect();
    for (from, part) in parts.iter().enumerate() {
        for &to in resolution.layout.deps(part.node).filter_map(|node| part_of.get(&node)) {
            edges.entry((from, to)).or_default().0 = true;
        }
    }
    for &member in &contents.members {
        let sites = resolution
            .symbols(unit, member)
            .references
            .iter()
            .filter_map(|reference| contents.defined.get(reference.name.as_str()));
        for site in sites.filter(|site| site.definition.binding != Binding::Inline) {
            edges.entry((member.part, site.member.part)).or_default().1.insert(&site.definition.name);
        }
    }
    // Of two that need each other, the host is the one that declares the other or, failing that, takes more from it.
    let weight = |from: usize, to: usize| edges.get(&(from, to)).map(|(declared, symbols)| (*declared, symbols.len()));
    let counts =
        |&(from, to): &(usize, usize)| from != to && weight(to, from).is_none_or(|back| weight(from, to) < Some(back));
    edges.keys().copied().filter(counts).collect()
}

/// Each part's place when every part follows those that it leads to, and otherwise they keep their order.
fn ranks(count: usize, edges: &[(usize, usize)]) -> Vec<usize> {
    let next = |from: usize| {
        edges[edges.partition_point(|edge| edge.0 < from)..].iter().take_while(move |edge| edge.0 == from)
    };
    let (mut ranks, mut seen, mut rank) = (vec![0; count], vec![false; count], 0);
    seen[0] = true;
    for start in 1..count {
        let mut stack = Vec::new();
        stack.extend((!std::mem::replace(&mut seen[start], true)).then(|| (start, next(start))));
        while let Some((part, rest)) = stack.last_mut() {
            match rest.find(|(_, to)| !std::mem::replace(&mut seen[*to], true)) {
                Some(&(_, to)) => stack.push((to, next(to))),
                None => {
                    rank += 1;
                    ranks[*part] = rank;
                    stack.pop();
                }
            }
        }
    }
    ranks
}
