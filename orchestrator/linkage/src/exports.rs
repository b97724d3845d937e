//! Chooses what each binary exports: what is public, and what the project's other binaries import.
//! Also finds what it leaves undefined, for the program that loads it to export.

use std::collections::BTreeMap;

use opforge_base::ti_vec;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::layout::{Abi, Exports, Kind, Layout, Node};
use crate::names;
use crate::plan::Export;
use crate::resolution::{Bound, Resolution, Site, Use};
use crate::structure::{ByUnit, Part, UnitId};
use crate::symbols::{Binding, Class, Definition, Symbols};

/// In order of name.
pub(crate) fn choose(resolution: &Resolution<'_>) -> ByUnit<Vec<Export>> {
    let abi = resolution.layout.abi;
    let imported: FxHashSet<(UnitId, &str)> =
        resolution.imports().map(|(_, site)| (site.unit, site.definition.name.as_str())).collect();
    let at_run_time = AtRunTime::new(resolution);
    let of_library = |site: &Site<'_>| {
        let public = is_public_in(resolution, site.unit, site);
        let public = public || abi == Abi::Mingw && belongs_to_public_class(resolution, site);
        let imported = imported.contains(&(site.unit, &site.definition.name)) && may_be_imported(resolution, site);
        let is_wanted = public || imported || abi == Abi::Linux && at_run_time.looks_up(site);
        is_wanted.then(|| Export { public, linkable: public || imported, ..Export::of(site.definition) })
    };
    let units = resolution.units();
    let is_executable = |unit: &UnitId| resolution.node(*unit).kind == Kind::Executable;
    let exportable =
        |unit: UnitId| resolution.contents[unit].defined.values().filter(move |site| can_export(abi, site.definition));
    let mut exports: ByUnit<Vec<Export>> = units
        .clone()
        .map(|unit| exportable(unit).filter(|_| !is_executable(&unit)).filter_map(of_library).collect())
        .collect();

    if abi == Abi::Linux {
        // A linker exports from an executable what its libraries define or use, but it sees only stubs of some.
        let replaceable: Vec<String> = exports.iter().flatten().map(|export| export.name.clone()).collect();
        let open = resolution
            .uses
            .iter()
            .filter(|found| matches!(found.binding, Bound::Missing(_)) && !is_executable(&found.unit));
        let wanted: FxHashSet<&str> =
            replaceable.iter().map(String::as_str).chain(open.map(|found| found.reference.name.as_str())).collect();
        for unit in units.filter(is_executable) {
            let sites = exportable(unit).filter(|site| wanted.contains(site.definition.name.as_str()));
            exports[unit] = sites.map(|site| Export::of(site.definition)).collect();
        }
    }
    for exports in &mut exports {
        exports.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    }
    exports
}

/// The definitions that nothing links to, but that ELF's loader looks up.
struct AtRunTime<'a, 'b> {
    resolution: &'b Resolution<'a>,
    /// By name, the units that take the address of an inline function or a template's instance.
    addressed: FxHashMap<&'a str, Vec<UnitId>>,
    /// What prebuilt shared libraries want from the units that link them.
    callbacks: FxHashSet<(UnitId, &'a str)>,
}

impl<'a, 'b> AtRunTime<'a, 'b> {
    fn new(resolution: &'b Resolution<'a>) -> Self {
        let mut addressed = FxHashMap::<&str, Vec<UnitId>>::default();
        let mut callbacks = FxHashSet::default();
        for unit in resolution.units() {
            for symbols in resolution.members(unit) {
                // A kernel is known by the address of its host function, in each binary's own runtime.
                let has_kernels = symbols.has_device_code() && symbols.kernels.is_empty();
                for name in &symbols.addressed {
                    if has_kernels && names::may_be_kernel(name) {
                        continue;
                    }
                    let units = addressed.entry(name).or_default();
                    if units.last() != Some(&unit) {
                        units.push(unit);
                    }
                }
                if symbols.is_outside {
                    let names = symbols.references.iter().map(|reference| reference.name.as_str());
                    let looked_up = names.filter(|name| resolution.outside[unit].looks_up(name));
                    callbacks.extend(looked_up.map(|name| (unit, name)));
                }
            }
        }
        Self { resolution, addressed, callbacks }
    }

    fn looks_up(&self, site: &Site<'_>) -> bool {
        let (resolution, definition) = (self.resolution, site.definition);
        let key = (site.unit, definition.name.as_str());
        let node = resolution.node(site.unit);
        let has_script = resolution.outside[site.unit].export_file.is_some();
        match (definition.binding, definition.class) {
            // Hidden, each library would get a copy of its own, and a function would have several addresses.
            (Binding::Inline, Class::Function) => self.addressed.get(key.1).is_some_and(|units| {
                let exports_all =
                    !has_script && node.family.is_none() && matches!(node.exports, None | Some(Exports::All));
                units.contains(&site.unit) && (units.len() > 1 || exports_all)
            }),
            (Binding::Inline, _) if names::is_sycl_detail(key.1) => false,
            (Binding::Inline, _) if has_script || is_python_module(node) => {
                let mut others = resolution.contents.iter_enumerated().filter(|(unit, _)| *unit != site.unit);
                others.any(|(_, contents)| contents.defined.contains_key(key.1))
            }
            (Binding::Inline, _) => true,
            (Binding::Strong, _) if names::is_allocator(key.1) => true,
            _ => self.callbacks.contains(&key) || resolution.overrides.interposed.contains(&key),
        }
    }
}

/// Python loads one with `RTLD_LOCAL`, so only the project's own libraries could share anything with it.
fn is_python_module(node: &Node) -> bool {
    node.exports == Some(Exports::Patterns(Vec::new())) && node.exports_python_init()
}

/// Whether `unit` would offer it to users outside the project, if it held it.
pub(crate) fn is_public_in(resolution: &Resolution<'_>, unit: UnitId, site: &Site<'_>) -> bool {
    let (layout, definition) = (resolution.layout, site.definition);
    let mut part = resolution.part(site.unit, site.member);
    if unit != site.unit {
        part.owner = resolution.owner(unit);
    }
    let Some(file) = &resolution.outside[unit].export_file else { return is_public(layout, part, definition) };
    // The user's file takes the place of the default, and adds to what the manifest spells out.
    file.exports(&definition.name)
        || definition.marked && layout.abi != Abi::Linux
        || [part.owner, part.node].iter().any(|&node| is_named(&layout.nodes[node], definition))
}

/// A class's vtable and type information are emitted once, as if inline, beside its first virtual function.
fn belongs_to_public_class(resolution: &Resolution<'_>, site: &Site<'_>) -> bool {
    let Some(class) = names::class_of_table(&site.definition.name) else { return false };
    let is_member = |name: &str| {
        ["_ZNK", "_ZN"].iter().filter_map(|start| name.strip_prefix(start)).any(|rest| rest.starts_with(class))
    };
    let mut members = site.symbols.definitions.iter().filter(|other| !other.is_copy() && is_member(&other.name));
    members.any(|definition| is_public_in(resolution, site.unit, &Site { definition, ..*site }))
}

/// Whether its library will export it for the sake of a user.
pub(crate) fn may_be_imported(resolution: &Resolution<'_>, site: &Site<'_>) -> bool {
    let (layout, definition) = (resolution.layout, site.definition);
    let part = resolution.part(site.unit, site.member);
    let annotated = layout.nodes[part.owner].is_annotated() || layout.nodes[part.node].is_annotated();
    !definition.hidden && (!annotated || is_public(layout, part, definition))
        || !annotated && resolution.unhidden.contains(&(site.unit, definition.name.as_str()))
        || resolution.is_shared(site)
        || resolution.overrides.winners.values().any(|winner| std::ptr::eq(winner.definition, definition))
}

/// Whether an archived object defines something that its binary is told to export.
pub(crate) fn is_asked_for(layout: &Layout, part: Part, symbols: &Symbols) -> bool {
    let (owner, own) = (&layout.nodes[part.owner], &layout.nodes[part.node]);
    // Unless it is written out, "all" means all that is linked anyway, as with any linker.
    let is_told = [owner, own].iter().any(|node| node.exports.is_some() || !node.c_exports.is_empty());
    let wanted = |definition: &Definition| can_export(layout.abi, definition) && is_public(layout, part, definition);
    is_told
        && owner.kind != Kind::Executable
        && symbols.definitions.iter().any(|definition| !definition.is_copy() && wanted(definition))
}

pub(crate) fn can_export(abi: Abi, definition: &Definition) -> bool {
    // What GCC emulates for mingw is a plain variable, which works for those who allow it.
    let is_native = definition.class == Class::ThreadLocal && !definition.name.starts_with(names::EMULATED_TLS);
    let is_unreachable = abi != Abi::Linux && is_native;
    definition.marked && abi != Abi::Linux
        || !definition.hidden && !is_unreachable && !names::is_private(&definition.name)
}

fn is_public(layout: &Layout, part: Part, definition: &Definition) -> bool {
    let (owner, own) = (&layout.nodes[part.owner], &layout.nodes[part.node]);
    if names::is_device_stub(&definition.name) && !definition.marked {
        return false;
    }
    let exports = |node: &Node| {
        let exports_all = match node.exports {
            None => node.family.is_none() && node.kind.is_linked(),
            _ => node.exports == Some(Exports::All),
        };
        let is_ordinary =
            !definition.is_copy() && definition.name != "main" && !definition.name.starts_with(names::EMULATED_TLS);
        exports_all && is_ordinary || is_named(node, definition)
    };
    definition.marked || exports(owner) || exports(own)
}

/// Whether it is in `c-exports`, or a pattern of `exports` takes it. Only a pattern with `<` takes a passing copy.
pub(crate) fn is_named(node: &Node, definition: &Definition) -> bool {
    if node.c_exports.iter().any(|(name, _)| *name == definition.name) {
        return true;
    }
    let Some(Exports::Patterns(patterns)) = &node.exports else { return false };
    let mut patterns = patterns.iter().filter(|pattern| !definition.is_copy() || pattern.contains('<')).peekable();
    if patterns.peek().is_none() {
        return false;
    }
    let qualified = names::qualified(&names::behind_thunk(&definition.name));
    patterns.any(|pattern| names::matches(pattern, &definition.name, &qualified))
}

/// Whether a use with no provider is left for the loader to bind to the program.
pub(crate) fn is_left_to_loader(resolution: &Resolution<'_>, found: &Use<'_>) -> bool {
    let Bound::Missing(elsewhere) = &found.binding else { return false };
    let kind = resolution.node(resolution.groups.host_of(found.unit).unwrap_or(found.unit)).kind;
    if resolution.layout.abi != Abi::Linux || kind == Kind::Executable {
        return false;
    }
    let mut programs = elsewhere.iter().filter(|site| resolution.node(site.unit).kind == Kind::Executable);
    kind == Kind::Module && programs.any(|site| !site.definition.hidden)
        || resolution.outside[found.unit].may_stay_undefined(&found.reference.name)
}

/// All that each leaves to the loader, in order of name.
pub(crate) fn left_to_loader(resolution: &Resolution<'_>) -> ByUnit<Vec<Export>> {
    let mut left = ti_vec![BTreeMap::<&str, Export>::new(); resolution.outside.len()];
    for found in resolution.uses.iter().filter(|found| !found.reference.weak && is_left_to_loader(resolution, found)) {
        let name = &found.reference.name;
        let export = match &found.binding {
            Bound::Missing(elsewhere) if !elsewhere.is_empty() => Export::of(elsewhere[0].definition),
            _ => Export::function(name),
        };
        left[found.unit].insert(name, export);
    }
    for (unit, outside) in resolution.outside.iter_enumerated().filter(|_| resolution.layout.abi == Abi::Linux) {
        if resolution.node(unit).kind == Kind::Executable || !outside.uses_python && outside.undefined.is_empty() {
            continue;
        }
        let archives = outside.callers.iter().filter(|caller| !caller.is_shared);
        let open = archives.flat_map(|caller| &caller.undefined).filter(|name| outside.may_stay_undefined(name));
        for name in open.filter(|name| !outside.defines(name)) {
            left[unit].entry(name).or_insert_with(|| Export::function(name));
        }
    }
    left.into_iter().map(|exports| exports.into_values().collect()).collect()
}
