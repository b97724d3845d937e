//! Chooses what each binary exports: what is public, and what the project's other binaries import.

use rustc_hash::FxHashSet;
use wildmatch::WildMatch;

use crate::layout::{Exports, Format, Kind, Layout, Node};
use crate::names;
use crate::planning::Export;
use crate::resolve::{Bound, Resolution, Site};
use crate::structure::Part;
use crate::symbols::{Binding, Class, Definition, Symbols};

/// By unit, in order of name.
pub(crate) fn choose(resolution: &Resolution<'_>) -> Vec<Vec<Export>> {
    let imported: FxHashSet<(usize, &str)> =
        resolution.imports().map(|(_, site)| (site.unit, site.definition.name.as_str())).collect();
    let is_elf = resolution.layout.format == Format::Elf;
    let of_library = |site: &Site<'_>| {
        let definition = site.definition;
        let public =
            is_public(resolution.layout, resolution.structure.units[site.unit].parts[site.member.part], definition);
        let public = public || resolution.layout.format == Format::Mingw && belongs_to_public_class(resolution, site);
        let imported = imported.contains(&(site.unit, &definition.name)) && may_be_imported(resolution, site);
        // Hidden, each library would get a copy of its own, and the program's singletons would split.
        let shared = is_elf && definition.binding == Binding::Inline && definition.class != Class::Function;
        let shared = shared && !names::is_sycl_detail(&definition.name)
            || is_elf && names::is_allocator(&definition.name) && definition.binding == Binding::Strong;
        (public || imported || shared).then(|| Export {
            public,
            linkable: public || imported,
            ..Export::of(definition)
        })
    };
    let units = 0..resolution.contents.len();
    let is_executable = |unit: &usize| resolution.node(*unit).kind == Kind::Executable;
    let exportable = |unit: usize| {
        resolution.contents[unit].defined.values().filter(|site| can_export(resolution.layout.format, site.definition))
    };
    let mut exports: Vec<Vec<Export>> = units
        .clone()
        .map(|unit| exportable(unit).filter(|_| !is_executable(&unit)).filter_map(of_library).collect())
        .collect();

    if is_elf {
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
    exports.iter_mut().for_each(|exports| exports.sort_unstable_by(|a, b| a.name.cmp(&b.name)));
    exports
}

/// A class's vtable and type information are emitted once, as if inline, beside its first virtual function.
fn belongs_to_public_class(resolution: &Resolution<'_>, site: &Site<'_>) -> bool {
    let Some(class) = names::class_of_table(&site.definition.name) else { return false };
    let part = resolution.structure.units[site.unit].parts[site.member.part];
    let is_member = |name: &str| {
        ["_ZNK", "_ZN"].iter().filter_map(|start| name.strip_prefix(start)).any(|rest| rest.starts_with(class))
    };
    let mut members =
        site.symbols.definitions.iter().filter(|other| other.binding == Binding::Strong && is_member(&other.name));
    members.any(|member| is_public(resolution.layout, part, member))
}

/// Whether its library will export it for the sake of a user.
pub(crate) fn may_be_imported(resolution: &Resolution<'_>, site: &Site<'_>) -> bool {
    let (layout, definition) = (resolution.layout, site.definition);
    let part = resolution.structure.units[site.unit].parts[site.member.part];
    let annotated = layout.nodes[part.owner].is_annotated() || layout.nodes[part.node].is_annotated();
    !definition.hidden && (!annotated || is_public(layout, part, definition))
}

/// Whether an archived object defines something that its binary is told to export.
pub(crate) fn is_asked_for(layout: &Layout, part: Part, symbols: &Symbols) -> bool {
    let (owner, own) = (&layout.nodes[part.owner], &layout.nodes[part.node]);
    // Unless it is written out, "all" means all that is linked anyway, as with any linker.
    let is_told = [owner, own].iter().any(|node| node.exports.is_some() || !node.c_exports.is_empty());
    let wanted = |definition: &Definition| can_export(layout.format, definition) && is_public(layout, part, definition);
    is_told
        && owner.kind != Kind::Executable
        && symbols.definitions.iter().any(|definition| definition.binding != Binding::Inline && wanted(definition))
}

fn can_export(format: Format, definition: &Definition) -> bool {
    // What GCC emulates for mingw is a plain variable, which works for those who allow it.
    let is_native = definition.class == Class::ThreadLocal && !definition.name.starts_with(names::EMULATED_TLS);
    let is_unreachable = format != Format::Elf && is_native;
    definition.marked && format != Format::Elf
        || !definition.hidden && !is_unreachable && !names::is_private(&definition.name)
}

fn is_public(layout: &Layout, part: Part, definition: &Definition) -> bool {
    let (owner, own) = (&layout.nodes[part.owner], &layout.nodes[part.node]);
    if names::is_device_stub(&definition.name) && !definition.marked {
        return false;
    }
    let is_copy = definition.binding == Binding::Inline;
    let exports = |node: &Node| {
        let by_rule = match &node.exports {
            None if node.family.is_some() || !node.kind.is_linked() => false,
            None | Some(Exports::All) => {
                !is_copy && definition.name != "main" && !definition.name.starts_with(names::EMULATED_TLS)
            }
            Some(Exports::Annotated) => false,
            Some(Exports::Patterns(patterns)) => matches(patterns, definition),
        };
        by_rule || node.c_exports.iter().any(|(name, _)| *name == definition.name)
    };
    definition.marked || exports(owner) || exports(own)
}

/// An object does not tell an explicit instantiation from a passing copy, so only a pattern with `<` takes either.
fn matches(patterns: &[String], definition: &Definition) -> bool {
    let mut patterns =
        patterns.iter().filter(|pattern| definition.binding != Binding::Inline || pattern.contains('<')).peekable();
    if patterns.peek().is_none() {
        return false;
    }
    let qualified = names::qualified(&names::behind_thunk(&definition.name));
    patterns.any(|pattern| *pattern == definition.name || WildMatch::new(pattern).matches(&qualified))
}
