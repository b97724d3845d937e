//! `duplicate-kernel`: one SYCL kernel name for two kernels, of which the runtime runs whichever it finds first.

use opforge_base::group;

use crate::diagnostic::{Code, Diagnostic, Severity, list};
use crate::names::readable;
use crate::resolution::Resolution;
use crate::structure::UnitId;
use crate::symbols::{Kernel, Symbols};

type Holder<'a> = (UnitId, &'a Symbols, &'a Kernel);

pub(super) fn find(resolution: &Resolution<'_>) -> Vec<Diagnostic> {
    let objects = resolution.units().flat_map(|unit| resolution.members(unit).map(move |symbols| (unit, symbols)));
    let kernels = objects
        .flat_map(|(unit, symbols)| symbols.kernels.iter().map(move |kernel| (&kernel.name, (unit, symbols, kernel))));
    group(kernels).into_iter().filter_map(|(name, holders)| describe(resolution, name, &holders)).collect()
}

fn describe(resolution: &Resolution<'_>, name: &str, holders: &[Holder<'_>]) -> Option<Diagnostic> {
    let shown = readable(name);
    let shown = shown.trim_start_matches("typeinfo name for ");
    let (_, first, kernel) = holders[0];
    // A header may hold one kernel for many sources. An object does not say where its kernel was written, but an
    // anonymous namespace is never shared, and a template or a lambda nearly always is.
    let is_anonymous = name.contains("_GLOBAL__N_");
    let differs = |(_, symbols, other): &&Holder<'_>| match kernel.origin {
        _ if symbols.source == first.source => false,
        Some(_) => other.origin != kernel.origin,
        None => is_anonymous || !shown.contains(['<', '(']),
    };
    let (_, second, other) = holders.iter().find(differs)?;
    let sources = list(holders.iter().map(|(_, symbols, _)| &symbols.source));
    let message = format!("{sources} each define a SYCL kernel named `{shown}`, and one of them would run for all");
    let help = "give each kernel a name of its own, or put it in a namespace that is named after its source";
    let libraries = holders.iter().map(|&(unit, ..)| resolution.name(unit));
    let diagnostic = Diagnostic::new(Code::DuplicateKernel, Severity::Error, message, help).libraries(libraries);
    let certain = kernel.certain && other.certain && (is_anonymous || kernel.origin.is_some());
    Some(diagnostic.symbol(shown).at(second.place()).guess_unless(certain))
}
