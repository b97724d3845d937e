//! Makes the linkers and the loader bind each use as it was resolved, where they would not by themselves.
//!
//! ELF's loader takes the first definition of a name in the whole process, whichever library a use was linked against.
//! So a definition whose name is contested gets one that is unique.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::exports::{can_export, is_named, is_public_in, may_be_imported};
use crate::layout::{Abi, Kind};
use crate::names;
use crate::patch::Patch;
use crate::plan::{Binary, Export};
use crate::resolution::{Resolution, Site, processes};
use crate::structure::{ByUnit, UnitId};
use crate::symbols::{Binding, Class, Symbols};

/// A definition, by its unit and name.
type Key<'a> = (UnitId, &'a str);

pub(crate) fn make_exact(resolution: &Resolution<'_>, binaries: &mut ByUnit<Binary>) {
    let is_elf = resolution.layout.abi == Abi::Linux;
    let mut users = BTreeMap::<Key<'_>, (Site<'_>, BTreeSet<UnitId>)>::new();
    for (found, site) in resolution.imports().filter(|(_, site)| !site.symbols.scanned) {
        let name = site.definition.name.as_str();
        users.entry((site.unit, name)).or_insert((site, BTreeSet::new())).1.insert(found.unit);
        // No Windows linker looks in an import library for a weak reference.
        let is_bound_early = found.reference.hidden || found.reference.weak && !is_elf;
        if resolution.overrides.winners.contains_key(&(found.unit, name)) || is_bound_early {
            patch_mentions(resolution, binaries, found.unit, name, &Patch::Import(name.to_owned()));
        }
    }
    let forwarded = forward(resolution, binaries);
    if !is_elf {
        strengthen_exports(resolution, binaries);
        return tell_import_libraries_apart(resolution, binaries, &users);
    }

    for (site, users) in users.values().filter(|(site, _)| site.definition.hidden && may_be_imported(resolution, site))
    {
        // Its own library's code counts on its staying hidden.
        let alias = add_alias(resolution, binaries, site);
        redirect(resolution, binaries, site, users, &alias);
    }
    for site in contested(resolution, binaries, &users) {
        let name = &site.definition.name;
        if forwarded.contains(&(site.unit, name.as_str())) {
            continue;
        }
        let unique = unique_name(resolution, &site);
        let rename = Patch::Rename { name: name.clone(), new: unique.clone() };
        patch_mentions(resolution, binaries, site.unit, name, &rename);
        if binaries[site.unit].export(name).is_some_and(|export| export.public) {
            patch_definition(resolution, binaries, &site, Patch::Alias { name: name.clone(), alias: name.clone() });
        } else {
            binaries[site.unit].remove_export(name);
        }
        if let Some((_, users)) = users.get(&(site.unit, name.as_str())) {
            binaries[site.unit].add_export(Export {
                name: unique.clone(),
                linkable: true,
                ..Export::of(site.definition)
            });
            redirect(resolution, binaries, &site, users, &unique);
        }
    }
}

/// The hidden definitions that the rest of their group may import, as all of a merged library could use them.
pub(crate) fn unhidden<'a>(resolution: &Resolution<'a>) -> FxHashSet<Key<'a>> {
    let mut importable = FxHashMap::<Key<'a>, bool>::default();
    for (found, site) in resolution.imports().filter(|(_, site)| site.definition.hidden) {
        let name = &site.definition.name;
        // Code reaches what is declared hidden by a 32-bit offset, and only a call can be forwarded from there.
        let is_only_called = || site.definition.class == Class::Function && !resolution.takes_address(found.unit, name);
        let can_import = resolution.groups.are_together(found.unit, site.unit)
            && !site.definition.is_copy()
            && (!found.reference.hidden || is_only_called());
        *importable.entry((site.unit, name)).or_insert(true) &= can_import;
    }
    importable.into_iter().filter(|(_, can_import)| *can_import).map(|(key, _)| key).collect()
}

fn unique_name(resolution: &Resolution<'_>, site: &Site<'_>) -> String {
    let separator = names::suffix_separator(resolution.layout.abi);
    format!("{}{separator}{}", site.definition.name, names::identifier(resolution.name(site.unit)))
}

fn patch_mentions(resolution: &Resolution<'_>, binaries: &mut ByUnit<Binary>, unit: UnitId, name: &str, patch: &Patch) {
    let mentions = |symbols: &Symbols| !symbols.is_outside && (symbols.refers_to(name) || symbols.defines(name));
    for &member in resolution.contents[unit].members.iter().filter(|&&it| mentions(resolution.symbols(unit, it))) {
        let node = resolution.part(unit, member).node;
        binaries[unit].patch(node, member.object, patch.clone());
    }
}

fn patch_definition(resolution: &Resolution<'_>, binaries: &mut ByUnit<Binary>, site: &Site<'_>, patch: Patch) {
    let node = resolution.part(site.unit, site.member).node;
    binaries[site.unit].patch(node, site.member.object, patch);
}

/// Exports a definition under a second name, which is returned.
fn add_alias(resolution: &Resolution<'_>, binaries: &mut ByUnit<Binary>, site: &Site<'_>) -> String {
    let alias = unique_name(resolution, site);
    let patch = Patch::Alias { name: site.definition.name.clone(), alias: alias.clone() };
    patch_definition(resolution, binaries, site, patch);
    binaries[site.unit].add_export(Export { name: alias.clone(), linkable: true, ..Export::of(site.definition) });
    alias
}

/// Has `users` import a definition under the name `new`.
fn redirect(
    resolution: &Resolution<'_>,
    binaries: &mut ByUnit<Binary>,
    site: &Site<'_>,
    users: &BTreeSet<UnitId>,
    new: &str,
) {
    let name = &site.definition.name;
    for &user in users {
        patch_mentions(resolution, binaries, user, name, &Patch::Rename { name: name.clone(), new: new.to_owned() });
        let symbols = &mut binaries[user].need(site.unit).symbols;
        symbols.remove(name);
        symbols.insert(new.to_owned());
    }
}

/// A Windows linker takes a name from the first import library that has it.
fn tell_import_libraries_apart<'a>(
    resolution: &Resolution<'a>,
    binaries: &mut ByUnit<Binary>,
    users: &BTreeMap<Key<'a>, (Site<'a>, BTreeSet<UnitId>)>,
) {
    let mut exporters = FxHashMap::<String, Vec<UnitId>>::default();
    for (unit, binary) in binaries.iter_enumerated() {
        for export in &binary.exports {
            exporters.entry(export.name.clone()).or_default().push(unit);
        }
    }
    for (site, users) in users.values().filter(|(site, _)| site.definition.binding != Binding::Inline) {
        let name = site.definition.name.as_str();
        let Some(exporters) = exporters.get(name).filter(|units| units.len() > 1 && units.contains(&site.unit)) else {
            continue;
        };
        // A library that only forwards the name is no rival.
        let is_rival = |unit: &UnitId| *unit != site.unit && resolution.contents[*unit].defined.contains_key(name);
        let sees_rival = |user: &UnitId| {
            binaries[*user].needs.iter().any(|need| exporters.contains(&need.binary) && is_rival(&need.binary))
        };
        let misled: BTreeSet<UnitId> = users.iter().copied().filter(sees_rival).collect();
        if !misled.is_empty() {
            let alias = add_alias(resolution, binaries, site);
            redirect(resolution, binaries, site, &misled, &alias);
        }
    }
}

fn strengthen_exports(resolution: &Resolution<'_>, binaries: &mut ByUnit<Binary>) {
    for site in resolution.contents.iter().flat_map(|contents| contents.defined.values()) {
        let name = &site.definition.name;
        let is_weak = site.definition.binding == Binding::Weak && !site.symbols.scanned && !site.symbols.is_outside;
        if is_weak && binaries[site.unit].export(name).is_some() {
            patch_definition(resolution, binaries, site, Patch::Strengthen(name.clone()));
        }
    }
}

/// Keeps a library's public names in its exports when the layout puts their definitions elsewhere: in one of its ops,
/// or in the home of a static library's state. Returns those definitions.
fn forward<'a>(resolution: &Resolution<'a>, binaries: &mut ByUnit<Binary>) -> FxHashSet<Key<'a>> {
    let abi = resolution.layout.abi;
    let mut promised = BTreeMap::<(UnitId, &str), Site<'a>>::new();
    for site in resolution.contents.iter().flat_map(|contents| contents.defined.values()) {
        let definition = site.definition;
        if definition.is_copy() || site.symbols.scanned || site.symbols.is_outside || !can_export(abi, definition) {
            continue;
        }
        let host = resolution.groups.host_of(site.unit).filter(|&host| {
            let file = resolution.outside[host].export_file.as_ref();
            is_named(resolution.node(host), definition) || file.is_some_and(|file| file.promises(&definition.name))
        });
        let is_library = |unit: &UnitId| resolution.node(*unit).kind != Kind::Executable;
        let guests = resolution.guests(site).filter(is_library).filter(|&guest| is_public_in(resolution, guest, site));
        for unit in host.into_iter().chain(guests) {
            if !resolution.contents[unit].defined.contains_key(definition.name.as_str()) {
                promised.entry((unit, &definition.name)).or_insert(*site);
            }
        }
    }

    let mut forwarded = FxHashSet::default();
    for ((unit, name), site) in promised {
        let export = Export { public: true, linkable: true, ..Export::of(site.definition) };
        binaries[site.unit].add_export(export.clone());
        forwarded.insert((site.unit, name));
        // A variable stays where it is. `dlsym` looks there too.
        if site.definition.class != Class::Function {
            continue;
        }
        binaries[unit].add_export(export);
        if abi == Abi::Linux {
            let alias = add_alias(resolution, binaries, &site);
            let symbols = &mut binaries[unit].need(site.unit).symbols;
            symbols.remove(name);
            symbols.insert(alias.clone());
            binaries[unit].forwarded.insert(name.to_owned(), alias);
        } else {
            binaries[unit].need(site.unit).symbols.insert(name.to_owned());
        }
    }
    forwarded
}

/// The exported definitions for which the loader might take another of the same name.
fn contested<'a>(
    resolution: &Resolution<'a>,
    binaries: &ByUnit<Binary>,
    users: &BTreeMap<Key<'a>, (Site<'a>, BTreeSet<UnitId>)>,
) -> Vec<Site<'a>> {
    let libraries = resolution.outside.iter().flat_map(|outside| &outside.libraries);
    let libraries: FxHashMap<_, _> = libraries.map(|names| (Arc::as_ptr(names), names)).collect();
    let mut by_name = IndexMap::<&str, Vec<(Site<'a>, bool)>>::new();
    for (unit, binary) in binaries.iter_enumerated() {
        for export in &binary.exports {
            let site = resolution.contents[unit].defined.get(export.name.as_str());
            if let Some(site) = site.filter(|it| it.definition.binding != Binding::Inline && !it.symbols.scanned) {
                by_name.entry(&site.definition.name).or_default().push((*site, export.public));
            }
        }
    }
    // What prebuilt code or the linker's flags refer to must keep its name.
    let stand_ins = resolution.objects.iter().flatten().filter(|symbols| symbols.is_outside);
    let mut fixed: FxHashSet<&str> = stand_ins.flat_map(|it| &it.references).map(|it| it.name.as_str()).collect();
    fixed.extend(resolution.outside.iter().flat_map(|outside| &outside.wrapped).map(String::as_str));
    let has_rivals = by_name.values().any(|sites| sites.len() > 1);
    let processes = if has_rivals { processes(resolution) } else { Vec::new() };

    let mut contested = Vec::new();
    for (&name, sites) in by_name.iter().filter(|(name, _)| !fixed.contains(*name) && !names::is_allocator(name)) {
        let is_program = |site: &Site<'_>| resolution.node(site.unit).kind == Kind::Executable;
        for &(site, is_public) in sites.iter().filter(|(site, _)| !is_program(site)) {
            let key = (site.unit, name);
            let is_rival = |(other, other_is_public): &(Site<'a>, bool)| {
                // Between public names, a program's definition or a weak one is there to be interposed.
                let is_weak = [site, *other].iter().any(|it| it.definition.binding != Binding::Strong);
                let is_meant = is_public && (is_program(other) || *other_is_public && is_weak);
                other.symbols.object != site.symbols.object
                    && !is_meant
                    && processes.iter().any(|process| process.contains(&site.unit) && process.contains(&other.unit))
            };
            let is_also_prebuilt = users.contains_key(&key)
                && (!is_public || site.definition.class == Class::Function)
                && libraries.values().any(|names| names.contains(name));
            let is_versioned = site.symbols.versions.iter().any(|(own, _)| own == name);
            if !is_versioned
                && !resolution.overrides.interposed.contains(&key)
                && (is_also_prebuilt || sites.iter().any(is_rival))
            {
                contested.push(site);
            }
        }
    }
    contested
}
