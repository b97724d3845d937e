//! Makes a host's static initialisers run before its family's.
//!
//! A loader runs a library's initialisers after those of its dependencies, and within a cycle entered through the host
//! that puts the host last: its constructors then wipe what the family has registered. So such a host is split. Its
//! code becomes `NAME-body`, which the family depends on and which reaches the family lazily. `NAME` becomes a front
//! that loads the family and forwards the host's exports. The loader sees no cycle.

use crate::diagnostic::{Code, Diagnostic, Severity, list};
use crate::graph::{self, Set, reach};
use crate::layout::{Format, Kind};
use crate::names::readable;
use crate::planning::{Binary, Need, Role};
use crate::resolve::Resolution;
use crate::symbols::Class;

/// The unit that gives a merged cycle its name, and whose initialisers run first.
pub(crate) fn leader(resolution: &Resolution<'_>, cycle: &[usize]) -> usize {
    let rank = |&&unit: &&usize| (!is_host(resolution, unit, cycle), resolution.node(unit).family.is_some());
    cycle.iter().min_by_key(rank).copied().unwrap_or(0)
}

fn family_of<'a>(resolution: &'a Resolution<'_>, host: usize) -> impl Iterator<Item = usize> + 'a {
    let own = &resolution.node(host).family;
    let declared = resolution.structure.units[host].declared.iter().copied();
    declared.filter(move |&unit| resolution.node(unit).family.is_some() && resolution.node(unit).family != *own)
}

fn is_host(resolution: &Resolution<'_>, unit: usize, cycle: &[usize]) -> bool {
    family_of(resolution, unit).any(|member| cycle.binary_search(&member).is_ok())
}

fn initialises(resolution: &Resolution<'_>, unit: usize) -> bool {
    let has_entry_point =
        || resolution.layout.format != Format::Elf && resolution.contents[unit].defined.contains_key("DllMain");
    unit < resolution.contents.len()
        && (has_entry_point() || resolution.members(unit).any(|symbols| symbols.initialisers))
}

fn loaded(binary: &Binary) -> impl Iterator<Item = usize> {
    binary.needs.iter().filter(|need| !need.deferred).map(|need| need.binary)
}

fn cycles(binaries: &[Binary], skip: impl Fn(usize, usize) -> bool) -> Vec<Vec<usize>> {
    let edges = binaries.iter().enumerate().flat_map(|(from, binary)| loaded(binary).map(move |to| (from, to)));
    graph::cycles(edges.filter(|&(from, to)| !skip(from, to)))
}

/// Splits the hosts that need it, adding fronts after the units' binaries, and warns of what is left.
pub(crate) fn arrange(resolution: &Resolution<'_>, binaries: &mut Vec<Binary>) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    let mut hosts = Set::default();
    for cycle in cycles(binaries, |_, _| false) {
        load_foundations_first(resolution, binaries, &cycle);
        for &host in cycle.iter().filter(|&&unit| is_host(resolution, unit, &cycle)) {
            hosts.insert(host);
            if !initialises(resolution, host) {
                continue;
            }
            let deferred = to_defer(resolution, binaries, host, &cycle);
            match obstacle(resolution, binaries, host, &deferred) {
                None => split(binaries, host, &deferred, &cycle),
                Some((reason, help)) => {
                    let early: Vec<usize> =
                        cycle.iter().copied().filter(|&unit| unit != host && initialises(resolution, unit)).collect();
                    let message = format!(
                        "the static initialisers of `{}` may run after those of {}, and undo what they register",
                        resolution.name(host),
                        list(early.iter().map(|&unit| resolution.name(unit)))
                    );
                    let warning = warning(resolution, &[&[host], &early[..]].concat(), message, help).notes([reason]);
                    diagnostics.extend((!early.is_empty()).then_some(warning));
                }
            }
        }
    }
    // A host that was not split has no initialisers, or has had its warning.
    let is_to_family =
        |from, to| hosts.contains(&from) && to < resolution.contents.len() && resolution.node(to).family.is_some();
    for cycle in cycles(binaries, is_to_family) {
        let units: Vec<usize> = cycle.into_iter().filter(|&unit| initialises(resolution, unit)).collect();
        if units.len() > 1 {
            let names = list(units.iter().map(|&unit| resolution.name(unit)));
            let message = format!("{names} use each other, so their static initialisers run in no fixed order");
            let help = "keep shared state in function-local statics, or set `cycles = \"merge\"` under `[link]`";
            diagnostics.push(warning(resolution, &units, message, help.to_owned()));
        }
    }
    diagnostics
}

fn warning(resolution: &Resolution<'_>, units: &[usize], message: String, help: String) -> Diagnostic {
    let place = resolution.members(units[0]).find(|symbols| symbols.initialisers).map(|symbols| symbols.place());
    let diagnostic = Diagnostic::new(Code::InitOrder, Severity::Warning, message, help);
    // A compiler may work out at compile time what a scan takes for an initialiser.
    let certain = !resolution.members(units[0]).any(|symbols| symbols.scanned);
    Diagnostic { place, ..diagnostic.libraries(units.iter().map(|&unit| resolution.name(unit))).guess_unless(certain) }
}

/// An initialiser may call around the cycle into a library below it, which the loader may not have reached yet.
fn load_foundations_first(resolution: &Resolution<'_>, binaries: &mut [Binary], cycle: &[usize]) {
    let is_foundation = |unit: &usize| {
        *unit < resolution.contents.len()
            && cycle.binary_search(unit).is_err()
            && resolution.node(*unit).family.is_none()
    };
    let below: Set = cycle.iter().flat_map(|&unit| loaded(&binaries[unit])).filter(is_foundation).collect();
    let has_initialisers =
        |unit: &usize| reach([*unit], |unit| loaded(&binaries[unit])).iter().any(|&unit| initialises(resolution, unit));
    let foundations: Vec<usize> = below.into_iter().filter(has_initialisers).collect();
    for &unit in cycle.iter().filter(|&&unit| initialises(resolution, unit)) {
        foundations.iter().for_each(|&foundation| add_need(&mut binaries[unit], foundation));
    }
}

/// The family, and whatever else the host loads that would load one of them.
fn to_defer(resolution: &Resolution<'_>, binaries: &[Binary], host: usize, cycle: &[usize]) -> Set {
    let mut deferred: Set = family_of(resolution, host).collect();
    let leads_to_family = |unit: &usize| {
        let reached = reach([*unit], |unit| loaded(&binaries[unit]).filter(|&next| next != host));
        reached.iter().any(|unit| deferred.contains(unit))
    };
    let others = loaded(&binaries[host]).filter(|unit| !deferred.contains(unit) && cycle.binary_search(unit).is_ok());
    let others: Vec<usize> = others.filter(leads_to_family).collect();
    deferred.extend(others);
    deferred
}

/// Why the host cannot be split, and what to do about it.
fn obstacle(resolution: &Resolution<'_>, binaries: &[Binary], host: usize, deferred: &Set) -> Option<(String, String)> {
    let layout = resolution.layout;
    let merge = "or set `cycles = \"merge\"` under `[link]`";
    let body = format!("{}-body", binaries[host].name);
    if !layout.host_first {
        return Some(("`host-first` is off".to_owned(), format!("remove `host-first = false`, {merge}")));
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
    let needs =
        binaries[host].needs.iter().filter(|need| deferred.contains(&need.binary) && layout.format != Format::Elf);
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

fn split(binaries: &mut Vec<Binary>, host: usize, deferred: &Set, cycle: &[usize]) {
    let front = binaries.len();
    let behind = reach(deferred.iter().chain(cycle).copied(), |unit| loaded(&binaries[unit]));
    let mut forwarded = Vec::new();
    for (index, binary) in binaries.iter_mut().enumerate() {
        if deferred.contains(&index) {
            add_need(binary, host);
        } else if !behind.contains(&index) && binary.role != Role::Front(host) {
            for need in binary.needs.iter_mut().filter(|need| need.binary == host) {
                need.binary = front;
                forwarded.extend(need.symbols.iter().cloned());
            }
        }
    }
    // A program that reaches the body through one member still needs the rest, which the body calls.
    for index in 0..front {
        let is_top = matches!(binaries[index].kind, Kind::Executable | Kind::Module);
        if is_top && reach([index], |unit| binaries.get(unit).into_iter().flat_map(loaded)).contains(&host) {
            add_need(&mut binaries[index], front);
        }
    }

    let body = &mut binaries[host];
    body.needs.iter_mut().for_each(|need| need.deferred |= deferred.contains(&need.binary));
    let exports =
        body.exports.iter().filter(|export| export.public || forwarded.contains(&export.name)).cloned().collect();
    let needs = deferred.iter().map(|&binary| Need { binary, ..Need::default() }).collect();
    let name = std::mem::take(&mut body.name);
    (body.name, body.role) = (format!("{name}-body"), Role::Body);
    let owners = std::mem::take(&mut body.owners);
    let (parts, objects) = Default::default();
    binaries.push(Binary { name, kind: Kind::Shared, role: Role::Front(host), owners, parts, objects, exports, needs });
}

fn add_need(binary: &mut Binary, needed: usize) {
    if !binary.needs.iter().any(|need| need.binary == needed) {
        binary.needs.push(Need { binary: needed, ..Need::default() });
    }
}
