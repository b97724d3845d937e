//! `duplicate-kernel`: one SYCL kernel name for two kernels, of which the runtime runs whichever it finds first.

use super::group;
use crate::diagnostic::{Code, Diagnostic, Severity, list};
use crate::names::readable;
use crate::resolve::Resolution;

pub(super) fn find(resolution: &Resolution<'_>) -> Vec<Diagnostic> {
    let objects =
        (0..resolution.contents.len()).flat_map(|unit| resolution.members(unit).map(move |symbols| (unit, symbols)));
    let kernels =
        objects.flat_map(|(unit, symbols)| symbols.kernels.iter().map(move |kernel| (&kernel.name, (unit, symbols))));
    let describe = |(name, holders): (&String, Vec<(usize, &crate::Symbols)>)| {
        let (_, second) = holders.iter().find(|(_, symbols)| symbols.source != holders[0].1.source)?;
        let kernel = readable(name);
        let kernel = kernel.trim_start_matches("typeinfo name for ");
        // A header may launch one kernel from many sources, but an anonymous namespace is never shared.
        let is_anonymous = name.contains("_GLOBAL__N_");
        if !is_anonymous && kernel.contains(['<', '(']) {
            return None;
        }
        let sources = list(holders.iter().map(|(_, symbols)| &symbols.source));
        let message =
            format!("{sources} each define a SYCL kernel named `{kernel}`, and one of them would run for all");
        let help = "give each kernel a name of its own, or put it in a namespace that is named after its source";
        let libraries = holders.iter().map(|&(unit, _)| resolution.name(unit));
        Some(
            Diagnostic::new(Code::DuplicateKernel, Severity::error_if(is_anonymous), message, help)
                .libraries(libraries)
                .symbol(kernel)
                .at(second.place()),
        )
    };
    group(kernels).into_iter().filter_map(describe).collect()
}
