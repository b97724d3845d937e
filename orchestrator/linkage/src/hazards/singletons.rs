//! `split-singleton`: a mutable variable that the sources define once, and of which each library gets its own.

use opforge_base::{Set, group};

use crate::diagnostic::{Code, Diagnostic, Severity, list};
use crate::layout::Abi;
use crate::names::{is_device_stub, is_mangled, is_private, readable};
use crate::resolution::{Resolution, Site, processes};
use crate::structure::UnitId;
use crate::symbols::{Binding, Class};

pub(super) fn find(resolution: &Resolution<'_>) -> Vec<Diagnostic> {
    let is_elf = resolution.layout.abi == Abi::Linux;
    let sites = resolution.contents.iter().flat_map(|contents| contents.defined.values());
    let mutable = sites.filter(|site| matches!(site.definition.class, Class::Variable | Class::ThreadLocal));
    // Any other variable is split only where several binaries have absorbed the object that defines it.
    let is_stuck = |site: &Site<'_>| {
        let mut pairs =
            resolution.overrides.stuck.values().filter(|[_, winner]| winner.definition.binding != Binding::Strong);
        site.definition.binding != Binding::Strong && pairs.any(|[it, _]| it.definition.name == site.definition.name)
    };
    let is_from_header = |site: &Site<'_>| site.definition.binding == Binding::Inline || is_stuck(site);
    let identity = |site: &Site<'_>| (!is_from_header(site)).then(|| site.symbols.object.clone());
    let is_unexported = |site: &Site<'_>| !is_elf || resolution.groups.of(site.unit).is_some();
    let mutable = mutable.filter(|site| is_from_header(site) || is_unexported(site) && !site.symbols.scanned);
    let mut copies = group(mutable.map(|site| ((&site.definition.name, identity(site)), site)));
    // ELF's loader makes the copies one, unless they are hidden from it.
    copies.retain(|(_, object), sites| {
        sites.len() > 1 && (!is_elf || object.is_some() || sites.iter().any(|site| site.definition.hidden))
    });
    copies.retain(|(name, _), _| is_user_defined(name));
    copies.sort_keys();
    let processes = if copies.is_empty() { Vec::new() } else { processes(resolution) };
    let describe = |sites: Vec<&Site<'_>>| {
        let together = |process: &Set<UnitId>| {
            sites.iter().copied().filter(|site| process.contains(&site.unit)).collect::<Vec<_>>()
        };
        let sites = processes.iter().map(together).max_by_key(Vec::len).filter(|sites| sites.len() > 1)?;
        let (symbol, names) =
            (readable(&sites[0].definition.name), sites.iter().map(|site| resolution.name(site.unit)));
        let reason = match sites.iter().any(|site| site.definition.hidden) {
            true => "since it has hidden visibility",
            false if is_elf => "since each links its source",
            false => "since DLLs do not share variables",
        };
        let sources = format!("it is defined by {}", list(sites.iter().map(|site| &site.symbols.source)));
        let message = format!("{} would each have their own `{symbol}`, {reason}", list(names.clone()));
        let help = match sites[0].definition.binding {
            Binding::Inline => "define it, or the function that holds it, in one source and without `inline`",
            Binding::Strong => "make its library a shared one, or reach the variable only through functions",
            _ => "define it in one source, without `weak`, and reach it through a function",
        };
        Some(
            Diagnostic::new(Code::SplitSingleton, Severity::Warning, message, help)
                .libraries(names)
                .symbol(&sites[0].definition.name)
                .guess_unless(sites.iter().filter(|site| site.definition.certain).count() > 1)
                .notes([sources])
                .at(sites[0].symbols.place()),
        )
    };
    copies.into_values().filter_map(describe).collect()
}

/// Not a guard, type information, or a static of the C, C++ or SYCL library, which is made to live with copies.
fn is_user_defined(name: &str) -> bool {
    const GENERATED: &[&str] = &["_ZG", "_ZT", "??_", "?$TSS", "?$S", "__emutls_v._ZG"];
    let is_library = || {
        let readable = readable(name);
        let owner = readable.split('<').next().unwrap_or(&readable);
        ["std::", "sycl::", "__gnu_cxx::", "__local_stdio_"].iter().any(|part| {
            owner.starts_with(part) || owner.contains(&format!(" {part}")) || owner.contains(&format!("`{part}"))
        })
    };
    (is_mangled(name.trim_start_matches(crate::names::EMULATED_TLS)) || !name.starts_with(['_', '.']))
        && !GENERATED.iter().any(|start| name.starts_with(start))
        && !is_private(name)
        && !is_device_stub(name)
        && !is_library()
}
