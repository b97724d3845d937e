//! From a layout and its symbols to a plan for every link.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use opforge_base::{ByNode, NodeId, Set, ti_vec};

use crate::diagnostic::Diagnostic;
use crate::exports::{self, left_to_loader};
use crate::groups::Groups;
use crate::homes::Homes;
use crate::layout::{Abi, Cycles, Kind, Layout};
use crate::link_order::{self, Placed};
use crate::odr::{self, Renames};
use crate::outside::{self, Outside};
use crate::patch::Patch;
use crate::plan::{Binary, Edge, Export, Need, Plan, Role};
use crate::resolution::{Bound, Links, Resolution, load_edges};
use crate::resolve::resolve;
use crate::structure::{ByUnit, Structure, UnitId};
use crate::symbols::Symbols;
use crate::{binding, dlls, graph, hazards, names, sharing, startup};

/// The cycles that the declarations alone show.
pub fn declared_cycles(layout: &Layout) -> Vec<Diagnostic> {
    let (objects, homes) = (ti_vec![Vec::new(); layout.nodes.len()], Homes::default());
    let structure = Structure::new(layout);
    let outside = ti_vec![Outside::default(); structure.units.len()];
    hazards::cycles::declared(&resolve(Links::Own(&homes), layout, structure, &objects, outside))
}

/// One edge for each dependency that is declared.
pub fn declared_edges(layout: &Layout) -> Vec<Edge> {
    let edges = layout.nodes.iter_enumerated().flat_map(|(index, node)| {
        let to: Set<NodeId> = layout.deps(index).collect();
        to.into_iter().map(|to| Edge {
            from: node.name.clone(),
            to: layout.nodes[to].name.clone(),
            symbols: Vec::new(),
        })
    });
    edges.collect()
}

/// `outside` is asked about each binary, with the nodes that go into it.
///
/// Symbols are resolved again whenever a resolution changes the binaries: by merging a cycle, or by moving the state of
/// a static library.
pub fn plan(layout: &Layout, objects: &ByNode<Vec<Symbols>>, outside: &mut dyn FnMut(&[NodeId]) -> Outside) -> Plan {
    let first_added = layout.nodes.next_key();
    let (mut layout, mut objects) = (Cow::Borrowed(layout), Cow::Borrowed(objects));
    let (mut merged, mut homes) = (Vec::new(), Homes::default());
    let mut as_declared = None;
    let (renames, clashes) = odr::find(&layout, &objects);
    for (&(node, object), suffixes) in &renames {
        odr::rename(&mut objects.to_mut()[node][object], suffixes);
    }
    loop {
        let structure = Structure::merged(&layout, &merged);
        let mut outsides = ByUnit::new();
        for unit in &structure.units {
            let nodes: Vec<NodeId> = unit.nodes().into_iter().filter(|&node| node < first_added).collect();
            outsides.push(outside(&nodes));
        }
        outside::note_extension_modules(&structure, &objects, &mut outsides);
        outside::spread(&Groups::new(&layout, &structure, &objects), &mut outsides);
        let all_objects = outside::with_stand_ins(&layout, &structure, &objects, &outsides);
        let resolution = resolve(Links::Own(&homes), &layout, structure, &all_objects, outsides);

        let is_first = as_declared.is_none();
        let plan = as_declared.get_or_insert_with(|| {
            let diagnostics = hazards::cycles::all(&resolution);
            let cycles = diagnostics.iter().map(|cycle| cycle.libraries.clone()).collect();
            Plan { edges: edges(&resolution), cycles, diagnostics, ..Plan::default() }
        });
        if is_first && layout.cycles == Cycles::Merge && !plan.cycles.is_empty() {
            merged = cycles_to_merge(&resolution);
            continue;
        }
        let (moves, diagnostics) = sharing::find(&resolution);
        if moves.is_empty() {
            plan.diagnostics.extend(diagnostics.into_iter().chain(clashes));
            add_binaries(plan, resolution, first_added);
            add_renames(&mut plan.binaries, &renames);
            return std::mem::take(plan);
        }
        drop(resolution);
        drop(all_objects);
        for next in moves {
            next.apply(layout.to_mut(), &mut homes);
        }
        if objects.len() < layout.nodes.len() {
            objects.to_mut().resize(layout.nodes.len(), Vec::new());
        }
    }
}

fn add_renames(binaries: &mut ByUnit<Binary>, renames: &Renames) {
    for binary in binaries {
        for (node, object) in binary.objects.clone() {
            for (name, suffix) in renames.get(&(node, object)).into_iter().flatten() {
                binary.patch(node, object, Patch::Separate { name: name.clone(), suffix: suffix.clone() });
            }
        }
    }
}

/// The nodes of each cycle, starting with the one that gives it its name.
fn cycles_to_merge(resolution: &Resolution<'_>) -> Vec<Vec<NodeId>> {
    let nodes_of = |cycle: Vec<UnitId>| {
        let leader = startup::leader(resolution, &cycle);
        let units = [leader].into_iter().chain(cycle.into_iter().filter(|&unit| unit != leader));
        units.map(|unit| resolution.owner(unit)).collect()
    };
    // A module cannot take in the libraries that use it, since other binaries may use them too.
    let is_shared = |unit: UnitId| resolution.node(unit).kind == Kind::Shared;
    let edges = load_edges(resolution).into_keys().filter(|&(_, to)| is_shared(to));
    graph::cycles(edges).into_iter().map(nodes_of).collect()
}

fn add_binaries(plan: &mut Plan, mut resolution: Resolution<'_>, first_added: NodeId) {
    let groups = resolution.groups.all.iter();
    let orders: Vec<Vec<Placed<'_>>> =
        groups.map(|group| link_order::merged(&resolution, group.absorbers[0], &group.units())).collect();
    let binaries = &mut plan.binaries;
    for (unit, exports) in exports::choose(&resolution).into_iter_enumerated() {
        let order = match resolution.groups.index_of(unit) {
            Some(group) => orders[group].iter().copied().filter(|object| object.unit == unit).collect(),
            None => link_order::merged(&resolution, unit, &[unit]),
        };
        if resolution.groups.of(unit).is_none() {
            plan.diagnostics.extend(startup::in_one_order(&resolution, unit, &order));
        }
        let mut new = binary(&resolution, unit, &order, exports);
        if new.owners[0] >= first_added {
            new.role = Role::State;
            new.owners.clear();
            new.parts.remove(0);
        }
        binaries.push(new);
    }
    for ((from, to), symbols) in load_edges(&resolution) {
        let symbols =
            symbols.into_iter().filter(|name| binaries[to].export(name).is_some()).map(str::to_owned).collect();
        binaries[from].needs.push(Need { binary: to, symbols, ..Need::default() });
    }
    for (binary, undefined) in binaries.iter_mut().zip(left_to_loader(&resolution)) {
        binary.undefined = undefined;
    }
    binding::make_exact(&resolution, binaries);

    plan.has_unbound = hazards::has_unbound(&resolution);
    resolution.uses.retain(|found| {
        let is_from_outside = found.symbols.is_some_and(|symbols| symbols.is_outside);
        let is_left_to_linker = is_from_outside && matches!(found.binding, Bound::Missing(_));
        !resolution.outside[found.unit].bystander && !is_left_to_linker
    });
    plan.diagnostics.extend(hazards::find(&resolution, binaries));
    plan.diagnostics.extend(startup::arrange(&resolution, binaries, &orders));
    if resolution.layout.abi != Abi::Linux {
        dlls::import_by_safe_names(binaries);
        dlls::anchor(binaries);
    }
    add_export_files(&resolution, binaries);
}

pub(crate) fn edges(resolution: &Resolution<'_>) -> Vec<Edge> {
    let used = load_edges(resolution).into_iter().filter(|(_, symbols)| !symbols.is_empty());
    let edge = |((from, to), symbols): ((UnitId, UnitId), BTreeSet<&str>)| Edge {
        from: resolution.name(from).to_owned(),
        to: resolution.name(to).to_owned(),
        symbols: symbols.into_iter().map(names::readable).collect::<BTreeSet<_>>().into_iter().collect(),
    };
    used.map(edge).collect()
}

pub(crate) fn binary(resolution: &Resolution<'_>, unit: UnitId, order: &[Placed<'_>], exports: Vec<Export>) -> Binary {
    let (node, own) = (resolution.node(unit), &resolution.structure.units[unit]);
    Binary {
        owners: own.owners.clone(),
        parts: own.nodes(),
        objects: order.iter().map(|object| (object.node, object.member.object)).collect(),
        exports,
        wrapped: resolution.outside[unit].wrapped.clone(),
        ..Binary::new(node.name.clone(), node.kind, Role::Plain)
    }
}

/// A front has its body's, so that its users see the same versions and ordinals.
fn add_export_files(resolution: &Resolution<'_>, binaries: &mut ByUnit<Binary>) {
    for (index, binary) in binaries.iter_mut_enumerated() {
        let unit = if let Role::Front(body) = binary.role { body } else { index };
        let outside = &resolution.outside[unit];
        let Some(mut file) = outside.export_file.as_deref().cloned() else { continue };
        let is_defined = |name: &str| {
            let in_body = || resolution.contents[unit].defined.contains_key(name) || outside.defines(name);
            let is_older = || resolution.members(unit).any(|it| it.versions.iter().any(|(own, _)| own == name));
            binary.export(name).is_some() || unit == index && (in_body() || is_older())
        };
        file.adapt(binary.exports.iter().map(|export| export.name.as_str()), is_defined);
        let given = resolution.members(unit).flat_map(|symbols| &symbols.versions);
        let given: BTreeMap<&str, &str> = given.filter_map(|(name, it)| Some((&**name, it.as_deref()?))).collect();
        for Export { name, .. } in &binary.exports {
            if let Some(version) = given.get(name.as_str()).copied().or_else(|| file.version_of(name)) {
                binary.versions.insert(name.clone(), version.to_owned());
            }
        }
        binary.export_file = Some(file);
    }
}
