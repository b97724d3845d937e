//! Takes the initialisers of several libraries away from the loader, and runs them in one order.
//!
//! The libraries all need each other, so they are loaded together however they are entered. Each reports to the runner
//! as its last initialiser. At the last report every C runtime is set up and all that they depend on is initialised,
//! and the runner calls the real initialisers. Their destructors are registered in one list, so that they run in
//! reverse, and before any of the libraries is finalised.

use std::hash::BuildHasher;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::layout::Abi;
use crate::link_order::Placed;
use crate::names::{EXIT_FUNCTIONS, identifier};
use crate::patch::Patch;
use crate::plan::{Binary, Runner, import};
use crate::read::hooks::NO_PRIORITY;
use crate::resolution::Resolution;
use crate::structure::{ByUnit, UnitId};
use crate::symbols::Hook;

/// The first of `units` gets the runner. `order` has the objects of them all.
pub(super) fn add(resolution: &Resolution<'_>, binaries: &mut ByUnit<Binary>, units: &[UnitId], order: &[Placed<'_>]) {
    let (holder, is_elf) = (units[0], resolution.layout.abi == Abi::Linux);
    let name = identifier(&binaries[holder].name);
    for &unit in units {
        binaries[unit].reports_to = Some(name.clone());
        import(binaries, unit, holder, &Runner::function(&name, "loaded"));
        if is_elf {
            import(binaries, unit, holder, &Runner::function(&name, "unloading"));
        }
        if unit != holder {
            binaries[holder].need(unit);
        }
    }

    let mut hooks = Vec::new();
    for object in order {
        let (startup, index) = (&object.symbols.startup, object.member.object);
        if !startup.hooks.is_empty() {
            let names: Vec<String> = (0..startup.hooks.len()).map(|hook| hook_name(binaries, object, hook)).collect();
            for name in &names {
                import(binaries, holder, object.unit, name);
            }
            hooks.extend(startup.hooks.iter().zip(names.clone()));
            binaries[object.unit].patch(object.node, index, Patch::Hooks(names));
        }
        let exit_functions = EXIT_FUNCTIONS.into_iter().filter(|&function| is_elf || function == "atexit");
        for function in exit_functions.filter(|function| startup.exits && object.symbols.refers_to(function)) {
            let new = Runner::function(&name, function);
            import(binaries, object.unit, holder, &new);
            binaries[object.unit].patch(object.node, index, Patch::Rename { name: function.to_owned(), new });
        }
    }

    hooks.sort_by_key(|(hook, _)| hook.priority);
    let names_of = |accepts: fn(&Hook) -> bool| {
        let names: IndexSet<&String> = hooks.iter().filter(|(hook, _)| accepts(hook)).map(|(_, name)| name).collect();
        names.into_iter().cloned()
    };
    binaries[holder].runner = Some(Runner {
        name,
        libraries: units.len(),
        initialisers: names_of(|hook| !hook.is_finaliser).collect(),
        finalisers: names_of(|hook| hook.is_finaliser && hook.priority == NO_PRIORITY).rev().collect(),
        last_finalisers: names_of(|hook| hook.is_finaliser && hook.priority != NO_PRIORITY).rev().collect(),
    });
}

/// Copies of an inline variable's initialiser get one name, since the linker keeps only one of them.
fn hook_name(binaries: &ByUnit<Binary>, object: &Placed<'_>, index: usize) -> String {
    let hooks = &object.symbols.startup.hooks;
    let file = object.symbols.object.rsplit(['/', '\\']).next().unwrap_or("");
    let owner = hooks[index].key.as_deref().unwrap_or(file);
    let number = hooks[..index].iter().filter(|hook| hook.key == hooks[index].key).count();
    format!("opforge_hook_{}_{:x}_{number}", identifier(&binaries[object.unit].name), FxBuildHasher.hash_one(owner))
}
