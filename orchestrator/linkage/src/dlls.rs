//! What Windows's loader needs of a plan, beyond its imports.

use std::collections::BTreeSet;

use crate::layout::Kind;
use crate::names;
use crate::plan::{Binary, Export, Role};
use crate::structure::{ByUnit, UnitId};

/// Gives a DLL that the project imports a name by which it is found everywhere. A front takes over its own name and its
/// public exports.
///
/// An import table is read in the system's code page, so the name must be ASCII. And it means the first DLL of that name
/// that was loaded, while modules often share one: PyTorch has a `_C`, and so have most of its extensions.
pub(crate) fn import_by_safe_names(binaries: &mut ByUnit<Binary>) {
    let imported: BTreeSet<UnitId> = binaries.iter().flat_map(|binary| &binary.needs).map(|need| need.binary).collect();
    for index in imported {
        let binary = &binaries[index];
        let mut safe = match binary.kind {
            Kind::Module if binary.name.is_ascii() => format!("{}-body", binary.name),
            _ if binary.name.is_ascii() => continue,
            _ => format!("{}-dll", names::identifier(&binary.name)),
        };
        while binaries.iter().any(|other| other.name.eq_ignore_ascii_case(&safe)) {
            safe.push_str("-dll");
        }
        let binary = &mut binaries[index];
        let name = std::mem::replace(&mut binary.name, safe);
        let role = match binary.role {
            Role::Body | Role::State => continue,
            Role::Front(_) => binary.role,
            Role::Plain => {
                binary.role = Role::Body;
                Role::Front(index)
            }
        };
        let mut front = Binary::new(name, std::mem::replace(&mut binary.kind, Kind::Shared), role);
        front.owners = std::mem::take(&mut binary.owners);
        front.exports = binary.exports.iter().filter(|export| export.public).cloned().collect();
        front.need(index);
        binaries.push(front);
    }
}

/// Windows loads only the DLLs that something is imported from, and its linkers drop imports that are never called.
pub(crate) fn anchor(binaries: &mut ByUnit<Binary>) {
    let name_of = |binary: &Binary| format!("opforge_anchor_{}", names::identifier(&binary.name));
    let names: ByUnit<String> = binaries.iter().map(name_of).collect();
    let mut anchored = BTreeSet::new();
    for need in binaries.iter_mut().flat_map(|binary| &mut binary.needs).filter(|need| !need.deferred) {
        if need.symbols.is_empty() {
            need.symbols.insert(names[need.binary].clone());
            anchored.insert(need.binary);
        }
        need.keep = need.symbols.get("main").or(need.symbols.first()).cloned();
    }
    for index in anchored {
        let anchor = Export { anchor: true, ..Export::function(&names[index]) };
        // A front has no code, so its anchor is forwarded like its other exports.
        if let Role::Front(body) = binaries[index].role {
            binaries[body].add_export(anchor.clone());
        }
        binaries[index].add_export(anchor);
    }
}
