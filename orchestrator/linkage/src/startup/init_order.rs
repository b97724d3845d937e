//! `init-order`: initialisers that may run before what they use is built.

use opforge_base::Set;

use crate::diagnostic::{Code, Diagnostic, Severity, list};
use crate::link_order::{self, Definers, Placed};
use crate::names::readable;
use crate::read::hooks::NO_PRIORITY;
use crate::resolution::Resolution;
use crate::structure::UnitId;
use crate::symbols::Class;

/// Finds an initialiser that comes before one that it needs in the merged order itself, and so in every layout.
pub(crate) fn in_one_order(resolution: &Resolution<'_>, absorber: UnitId, order: &[Placed<'_>]) -> Option<Diagnostic> {
    let own = resolution.owner(absorber);
    if order.iter().all(|object| object.node == own) {
        return None;
    }
    let definers = Definers::new(order);
    let (user, provider, definition) = order.iter().enumerate().find_map(|(place, user)| {
        let is_too_late = |index: usize| {
            let has_priority = order[index].symbols.startup.hooks.iter().any(|hook| hook.priority != NO_PRIORITY);
            index > place && order[index].node != own && !has_priority
        };
        let (index, definition) = definers.needed_by(order, user.symbols).into_iter().find(|it| is_too_late(it.0))?;
        Some((user, &order[index], definition))
    })?;
    let message = format!(
        "an initialiser of {} uses `{}` before the initialisers of {} have run",
        user.symbols.source,
        readable(&definition.name),
        provider.symbols.source
    );
    let help = format!("keep that state of {} in a function-local static", provider.symbols.source);
    // Of an object, the address may be all that is wanted. A number is read, and so is what a function is called for.
    // COFF gives no sizes, so there a destructor is the sign of an object.
    let is_object = if definition.size == 0 { provider.symbols.startup.exits } else { definition.size > 8 };
    let severity = if definition.class != Class::Function && is_object { Severity::Warning } else { Severity::Error };
    let diagnostic = Diagnostic::new(Code::InitOrder, severity, message, help);
    let libraries = [user.unit, provider.unit].map(|unit| resolution.name(unit));
    Some(diagnostic.libraries(libraries).symbol(&definition.name).at(user.symbols.place()))
}

/// Ops with initialisers, of which some program loads only a part.
pub(super) fn taken_apart(resolution: &Resolution<'_>, units: &Set<UnitId>) -> Diagnostic {
    let units: Vec<UnitId> = units.iter().copied().collect();
    let names = list(units.iter().map(|&unit| resolution.name(unit)));
    let message = format!("a program loads only some of {names}, so their initialisers run in the loader's order");
    let help = "depend on the whole family or its host, or move the ops that are used alone out of the family";
    about(resolution, &units, message, help.to_owned())
}

pub(super) fn in_cycle(resolution: &Resolution<'_>, units: &[UnitId]) -> Diagnostic {
    let names = list(units.iter().map(|&unit| resolution.name(unit)));
    let message = format!("{names} use each other, so their static initialisers run in no fixed order");
    let merge = resolution.node(units[0]).syntax().key_under("link", "cycles", "\"merge\"");
    let help = format!("keep shared state in function-local statics, or set {merge}");
    with_evidence(resolution, units, about(resolution, units, message, help))
}

/// A host that cannot be put before `early`, the other libraries of its cycle that have initialisers.
pub(super) fn late_host(resolution: &Resolution<'_>, host: UnitId, early: &[UnitId], help: String) -> Diagnostic {
    let message = format!(
        "the static initialisers of `{}` may run after those of {}, and undo what they register",
        resolution.name(host),
        list(early.iter().map(|&unit| resolution.name(unit)))
    );
    let units = [&[host], early].concat();
    with_evidence(resolution, &units, about(resolution, &units, message, help))
}

fn about(resolution: &Resolution<'_>, units: &[UnitId], message: String, help: String) -> Diagnostic {
    let place = resolution.members(units[0]).find(|symbols| symbols.initialisers).map(|symbols| symbols.place());
    let diagnostic = Diagnostic::new(Code::InitOrder, Severity::Warning, message, help);
    // A compiler may work out at compile time what a scan takes for an initialiser.
    let certain = !resolution.members(units[0]).any(|symbols| symbols.scanned);
    Diagnostic { place, ..diagnostic.libraries(units.iter().map(|&unit| resolution.name(unit))).guess_unless(certain) }
}

/// An error, if the objects show an initialiser of one of `units` that needs another's.
fn with_evidence(resolution: &Resolution<'_>, units: &[UnitId], warning: Diagnostic) -> Diagnostic {
    let objects = if resolution.is_own() { link_order::objects_of(resolution, units) } else { Vec::new() };
    let definers = Definers::new(&objects);
    for user in &objects {
        let mut needed = definers.needed_by(&objects, user.symbols).into_iter();
        if let Some((index, definition)) = needed.find(|(index, _)| objects[*index].unit != user.unit) {
            let note = format!(
                "an initialiser of {} uses `{}`, whose state an initialiser of {} builds",
                user.symbols.source,
                readable(&definition.name),
                objects[index].symbols.source
            );
            return Diagnostic { severity: Severity::Error, ..warning.symbol(&definition.name).notes([note]) };
        }
    }
    warning
}
