//! Makes a host's static initialisers run before its family's.
//!
//! A loader runs a library's initialisers after those of its dependencies, and within a cycle entered through the host
//! that puts the host last: its constructors then wipe what the family has registered. So such a host is split. Its
//! code becomes `NAME-body`, which the family depends on and which reaches the family lazily. `NAME` becomes a front
//! that loads the family and forwards the host's exports. The loader sees no cycle.

use opforge_base::{Set, reach};

use super::{init_order, initialises};
use crate::diagnostic::Diagnostic;
use crate::layout::{Abi, Kind};
use crate::names::readable;
use crate::plan::{Binary, Role};
use crate::resolution::Resolution;
use crate::structure::{ByUnit, UnitId};
use crate::symbols::{Class, Symbols};

/// The unit that gives a merged cycle its name, and whose initialisers run first.
pub(crate) fn leader(resolution: &Resolution<'_>, cycle: &[UnitId]) -> UnitId {
    let rank = |&&unit: &&UnitId| (!is_host(resolution, unit, cycle), resolution.node(unit).family.is_some());
    cycle.iter().min_by_key(rank).copied().unwrap_or_default()
}

fn family_of<'a>(resolution: &'a Resolution<'_>, host: UnitId) -> impl Iterator<Item = UnitId> + 'a {
    let own = &resolution.node(host).family;
    let declared = resolution.structure.units[host].declared.iter().copied();
    declared.filter(move |&unit| resolution.node(unit).family.is_some() && resolution.node(unit).family != *own)
}

pub(super) fn is_host(resolution: &Resolution<'_>, unit: UnitId, cycle: &[UnitId]) -> bool {
    family_of(resolution, unit).any(|member| cycle.binary_search(&member).is_ok())
}

/// Splits a host that has initialisers, or else says why its place is not safe.
///
/// Its files are the same whether or not a runner orders the initialisers, so that no edit to an op changes them.
pub(super) fn put_first(
    resolution: &Resolution<'_>,
    binaries: &mut ByUnit<Binary>,
    host: UnitId,
    cycle: &[UnitId],
    has_runner: bool,
) -> Option<Diagnostic> {
    if !initialises(resolution, host) || resolution.node(host).kind != Kind::Shared {
        return None;
    }
    let deferred = to_defer(resolution, binaries, host, cycle);
    let early: Vec<UnitId> =
        cycle.iter().copied().filter(|&unit| unit != host && initialises(resolution, unit)).collect();
    let starts = |unit: UnitId| resolution.members(unit).any(Symbols::starts);
    let has_race = starts(host)
        && reach(deferred.iter().copied(), |unit| binaries[unit].loaded())
            .iter()
            .any(|&unit| unit != host && resolution.is_unit(unit) && starts(unit));
    let Some((reason, help)) = obstacle(resolution, binaries, host, &deferred) else {
        // ELF has no lazy imports, only undefined ones, with which one op could not be opened alone.
        let mut needs = binaries[host].needs.iter().filter(|need| deferred.contains(&need.binary));
        let is_free = resolution.layout.abi != Abi::Linux || needs.all(|need| need.symbols.is_empty());
        split(binaries, host, &deferred, cycle, !has_runner && (is_free || has_race));
        return None;
    };
    let has_entry_point = resolution.contents[host].defined.contains_key("DllMain");
    let is_safe = has_runner || early.is_empty() || !has_race && !has_entry_point;
    (!is_safe).then(|| {
        let mut diagnostic = init_order::late_host(resolution, host, &early, help);
        diagnostic.notes.insert(0, reason);
        diagnostic
    })
}

/// An initialiser may call around the cycle into a library below it, which the loader may not have reached yet.
pub(super) fn load_foundations_first(resolution: &Resolution<'_>, binaries: &mut ByUnit<Binary>, cycle: &[UnitId]) {
    let is_foundation = |unit: &UnitId| {
        resolution.is_unit(*unit) && cycle.binary_search(unit).is_err() && resolution.node(*unit).family.is_none()
    };
    let below: Set<UnitId> = cycle.iter().flat_map(|&unit| binaries[unit].loaded()).filter(is_foundation).collect();
    let has_initialisers = |unit: &UnitId| {
        reach([*unit], |unit| binaries[unit].loaded()).iter().any(|&unit| initialises(resolution, unit))
    };
    let foundations: Vec<UnitId> = below.into_iter().filter(has_initialisers).collect();
    for &unit in cycle.iter().filter(|&&unit| initialises(resolution, unit)) {
        for &foundation in &foundations {
            binaries[unit].need(foundation);
        }
    }
}

/// The family, and whatever else the host loads that would load one of them.
pub(super) fn to_defer(
    resolution: &Resolution<'_>,
    binaries: &ByUnit<Binary>,
    host: UnitId,
    cycle: &[UnitId],
) -> Set<UnitId> {
    let mut deferred: Set<UnitId> = family_of(resolution, host).collect();
    let leads_to_family = |unit: &UnitId| {
        let reached = reach([*unit], |unit| binaries[unit].loaded().filter(|&next| next != host));
        reached.iter().any(|unit| deferred.contains(unit))
    };
    let others = binaries[host].loaded().filter(|unit| !deferred.contains(unit) && cycle.binary_search(unit).is_ok());
    let others: Vec<UnitId> = others.filter(leads_to_family).collect();
    deferred.extend(others);
    deferred
}

/// Why the host cannot be split, and what to do about it.
pub(super) fn obstacle(
    resolution: &Resolution<'_>,
    binaries: &ByUnit<Binary>,
    host: UnitId,
    deferred: &Set<UnitId>,
) -> Option<(String, String)> {
    let layout = resolution.layout;
    let syntax = resolution.node(host).syntax();
    let merge = format!("or set {}", syntax.key_under("link", "cycles", "\"merge\""));
    let body = format!("{}-body", binaries[host].name);
    if !layout.host_first {
        return Some((
            "`host-first` is off".to_owned(),
            format!("remove {}, {merge}", syntax.key_under("link", "host-first", "false")),
        ));
    }
    if !layout.can_defer {
        return Some((
            "this target cannot load a DLL lazily".to_owned(),
            format!("keep the host's state in function-local statics, {merge}"),
        ));
    }
    if layout.nodes.iter().any(|node| node.name.eq_ignore_ascii_case(&body)) {
        return Some((
            format!("putting it first takes a library named `{body}`, and there is one"),
            format!("rename `{body}`, {merge}"),
        ));
    }
    let needs = binaries[host].needs.iter().filter(|need| deferred.contains(&need.binary) && layout.abi != Abi::Linux);
    let mut imports = needs.flat_map(|need| {
        need.symbols.iter().filter_map(|name| Some((need.binary, binaries[need.binary].export(name)?)))
    });
    let (owner, variable) = imports.find(|(_, export)| export.class != Class::Function)?;
    let (variable, owner) = (readable(&variable.name), &binaries[owner].name);
    Some((
        format!("it reads `{variable}` from `{owner}`, and Windows cannot load a DLL lazily for a variable"),
        format!("reach `{variable}` through a function, {merge}"),
    ))
}

/// Splits each extension module of Python that its ops import from.
///
/// A library is imported by its file's name, of which a process loads only one, and many packages have a module `_C`.
/// Python decides the module's name, so the ops import from a body instead, whose name can be the package's own.
pub(super) fn separate_python_modules(resolution: &Resolution<'_>, binaries: &mut ByUnit<Binary>) {
    for host in resolution.units() {
        let node = resolution.node(host);
        let is_python_module = node.kind == Kind::Module && node.exports_python_init();
        if !is_python_module || !binaries.iter().flat_map(Binary::loaded).any(|needed| needed == host) {
            continue;
        }
        binaries[host].kind = Kind::Shared;
        let mut front = Binary { kind: Kind::Module, ..into_body(&mut binaries[host], host, &[]) };
        front.need(host);
        binaries.push(front);
    }
}

/// With `defers`, the front loads the family in place of the body.
fn split(binaries: &mut ByUnit<Binary>, host: UnitId, deferred: &Set<UnitId>, cycle: &[UnitId], defers: bool) {
    let front = binaries.next_key();
    let behind = reach(deferred.iter().chain(cycle).copied(), |unit| binaries[unit].loaded());
    let mut forwarded = Vec::new();
    for (index, binary) in binaries.iter_mut_enumerated() {
        if deferred.contains(&index) {
            binary.need(host);
        } else if !behind.contains(&index) && binary.role != Role::Front(host) {
            for need in binary.needs.iter_mut().filter(|need| need.binary == host) {
                need.binary = front;
                forwarded.extend(need.symbols.iter().cloned());
            }
        }
    }
    // A program that reaches the body through one member still needs the rest, which the body calls.
    for index in binaries.keys() {
        let is_top = matches!(binaries[index].kind, Kind::Executable | Kind::Module);
        let loaded = |unit: UnitId| binaries.get(unit).into_iter().flat_map(Binary::loaded);
        if is_top && reach([index], loaded).contains(&host) {
            binaries[index].need(front);
        }
    }

    let body = &mut binaries[host];
    let mut front = into_body(body, host, &forwarded);
    if defers {
        for need in body.needs.iter_mut().filter(|need| deferred.contains(&need.binary)) {
            need.deferred = true;
            front.need(need.binary);
        }
    } else {
        front.need(host);
    }
    binaries.push(front);
}

/// Makes a body of the binary `index`, and returns its front, which loads nothing yet.
fn into_body(body: &mut Binary, index: UnitId, forwarded: &[String]) -> Binary {
    let mut front = Binary::new(body.name.clone(), Kind::Shared, Role::Front(index));
    front.owners = std::mem::take(&mut body.owners);
    front.exports = body.exports.iter().filter(|it| it.public || forwarded.contains(&it.name)).cloned().collect();
    body.name.push_str("-body");
    body.role = Role::Body;
    front
}
