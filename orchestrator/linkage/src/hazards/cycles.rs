//! `dll-cycle`: shared libraries that import each other.

use std::collections::{BTreeMap, BTreeSet};

use opforge_base::NodeId;

use super::Users;
use crate::diagnostic::{Code, Diagnostic, Place, Severity, list};
use crate::graph::{self, shortest_loop};
use crate::layout::{Cycles, Kind};
use crate::names::qualified;
use crate::resolution::{LoadEdges, Resolution, edges_from, load_edges, loaded_by};
use crate::startup;
use crate::structure::UnitId;

/// How many cuts are worth naming.
const CUTS: usize = 6;

/// The cycles, and also those that vanish when a library absorbs what depends on it, which other build tools refuse.
pub(crate) fn declared(resolution: &Resolution<'_>) -> Vec<Diagnostic> {
    let layout = resolution.layout;
    let absorbed = resolution.structure.units.iter().filter_map(|unit| {
        let owner = unit.owners[0];
        let inside =
            |node: NodeId| layout.deps(node).filter(move |&next| next == owner || !layout.nodes[next].kind.is_linked());
        let path = shortest_loop(owner, inside).filter(|_| layout.nodes[owner].kind == Kind::Shared)?;
        let names: Vec<&str> = path.iter().map(|&node| layout.nodes[node].name.as_str()).collect();
        let message = format!("`{}` depends on itself through what it absorbs: {}", names[0], names.join(" → "));
        let help = "nothing need change: all of these are linked into one library";
        Some(
            Diagnostic::new(Code::DllCycle, Severity::Note, message, help)
                .libraries(names)
                .at(layout.nodes[owner].place.clone()),
        )
    });
    absorbed.chain(all(resolution)).collect()
}

pub(crate) fn all(resolution: &Resolution<'_>) -> Vec<Diagnostic> {
    let edges = load_edges(resolution);
    graph::cycles(edges.keys().copied()).into_iter().map(|cycle| describe(resolution, &edges, &cycle)).collect()
}

fn describe(resolution: &Resolution<'_>, edges: &LoadEdges<'_>, cycle: &[UnitId]) -> Diagnostic {
    let edges = within(edges, cycle);
    let leader = startup::leader(resolution, cycle);
    let path = shortest_loop(leader, |from| loaded_by(&edges, from)).unwrap_or_default();
    let shown = path.iter().map(|&unit| resolution.name(unit)).collect::<Vec<_>>().join(" → ");
    let message = match cycle.len() {
        count if count + 1 == path.len() => format!("{count} shared libraries import each other: {shown}"),
        count => format!("{count} shared libraries import each other, such as {shown}"),
    };
    let (severity, help) = match resolution.layout.cycles {
        Cycles::Link => (
            Severity::Note,
            "nothing need change: their import libraries are made first, so the cycle links".to_owned(),
        ),
        Cycles::Merge => {
            (Severity::Note, format!("nothing need change: they are merged into `{}`", resolution.name(leader)))
        }
        Cycles::Error => {
            let link = resolution.node(leader).syntax().key_under("link", "cycles", "\"link\"");
            (Severity::Error, format!("break the cycle, or set {link}; `\"merge\"` makes its libraries one"))
        }
    };
    let (notes, place, symbol) = cuts(resolution, edges.clone());
    let libraries = cycle.iter().map(|&unit| resolution.name(unit));
    let mut diagnostic = Diagnostic { place, ..Diagnostic::new(Code::DllCycle, severity, message, help) };
    if let Some(symbol) = symbol {
        diagnostic = diagnostic.symbol(symbol);
    }
    let sure: BTreeSet<_> = resolution
        .imports()
        .filter(|(found, _)| found.is_certain())
        .map(|(found, site)| (found.unit, site.unit))
        .collect();
    let is_sure = |&(from, to): &(UnitId, UnitId)| {
        sure.contains(&(from, to)) || resolution.structure.units[from].declared.contains(&to)
    };
    let certain = !graph::cycles(edges.keys().copied().filter(is_sure)).is_empty();
    diagnostic.libraries(libraries).notes(notes).guess_unless(certain)
}

fn within<'a>(edges: &LoadEdges<'a>, units: &[UnitId]) -> LoadEdges<'a> {
    let from_inside = units.iter().flat_map(|&from| edges_from(edges, from));
    from_inside
        .filter(|((_, to), _)| units.binary_search(to).is_ok())
        .map(|(edge, symbols)| (*edge, symbols.clone()))
        .collect()
}

/// The few uses whose removal would break the cycle, with the place and symbol of the first.
///
/// Each cut frees one library from all its users in the cycle. It prefers uses that nobody declared, and then the
/// fewest symbols for each user that it frees: one accessor that 169 ops call is one thing to move.
fn cuts<'a>(resolution: &Resolution<'a>, mut edges: LoadEdges<'_>) -> (Vec<String>, Option<Place>, Option<&'a str>) {
    let is_declared = |from: UnitId, to: UnitId| resolution.structure.units[from].declared.contains(&to);
    let (mut notes, mut place, mut symbol) = (Vec::new(), None, None);
    while !edges.is_empty() {
        if notes.len() == CUTS {
            notes.push("more uses than these would have to go".to_owned());
            break;
        }
        let mut users = BTreeMap::<UnitId, (Vec<UnitId>, BTreeSet<&str>)>::new();
        for (&(from, to), symbols) in &edges {
            let entry = users.entry(to).or_default();
            entry.0.push(from);
            entry.1.extend(symbols);
        }
        let cost = |(to, (from, symbols)): &(UnitId, (Vec<UnitId>, BTreeSet<&str>))| {
            (from.iter().any(|&from| is_declared(from, *to)), 1000 * symbols.len().max(1) / from.len())
        };
        let Some((to, (from, symbols))) = users.into_iter().min_by_key(cost) else { break };
        let (name, names) = (resolution.name(to), list(from.iter().map(|&unit| resolution.name(unit))));
        let verb = if notes.is_empty() { "to break it, remove" } else { "and" };
        notes.push(match symbols.is_empty() {
            true => format!("{verb} `{name}` from the dependencies of {names}"),
            false => {
                format!("{verb} the use of `{name}` by {names}: {}", list(symbols.iter().map(|name| qualified(name))))
            }
        });
        if place.is_none() {
            let uses = resolution.imports().filter(|(found, site)| site.unit == to && from.contains(&found.unit));
            let users = Users { resolution, uses: uses.map(|(found, _)| found).collect() };
            let is_used = !users.uses.is_empty();
            symbol = is_used.then(|| users.first().reference.name.as_str());
            place = Some(if is_used { users.place() } else { declaration(resolution, from[0], to) });
        }
        edges.retain(|(_, target), _| *target != to);
        edges = graph::cycles(edges.keys().copied()).iter().flat_map(|cycle| within(&edges, cycle)).collect();
    }
    (notes, place, symbol)
}

/// The line on which a part of `from` names `to`.
fn declaration(resolution: &Resolution<'_>, from: UnitId, to: UnitId) -> Place {
    let parts = resolution.structure.units[from].parts.iter();
    let mut dependencies = parts.flat_map(|part| &resolution.layout.nodes[part.node].deps);
    let line = dependencies
        .find(|dependency| resolution.structure.unit_of[dependency.node] == Some(to))
        .map(|dependency| dependency.line);
    let place = &resolution.node(from).place;
    Place { file: place.file.clone(), line: line.or(place.line) }
}
