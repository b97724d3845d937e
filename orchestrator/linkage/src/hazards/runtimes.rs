//! `crt-mismatch` as objects show it, where a variable or a pragma has overruled the manifest.

use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::resolution::Resolution;
use crate::structure::UnitId;
use crate::symbols::Symbols;

const RUNTIMES: [(&str, &str); 4] = [("msvcrt", "/MD"), ("msvcrtd", "/MDd"), ("libcmt", "/MT"), ("libcmtd", "/MTd")];

pub(super) fn find(resolution: &Resolution<'_>) -> Vec<Diagnostic> {
    let check = |unit: UnitId| {
        let mut chosen =
            resolution.members(unit).flat_map(|symbols| runtimes(symbols).map(move |flag| (flag, symbols)));
        let (flag, first) = chosen.next()?;
        let (other_flag, other) = chosen.find(|(other, _)| *other != flag)?;
        let name = resolution.name(unit);
        let message = format!(
            "`{name}` mixes C runtimes: {} asks for {flag}, and {} for {other_flag}",
            first.source, other.source
        );
        let help = "choose the runtime with `crt` alone: not in `flags`, `CL`, `_CL_` or a `#pragma comment(lib)`";
        Some(Diagnostic::new(Code::CrtMismatch, Severity::Error, message, help).libraries([name]).at(other.place()))
    };
    resolution.units().filter_map(check).collect()
}

fn runtimes(symbols: &Symbols) -> impl Iterator<Item = &'static str> {
    symbols.default_libraries.iter().filter_map(|library| {
        let library = library.to_lowercase();
        RUNTIMES.iter().find(|(name, _)| *name == library.trim_end_matches(".lib")).map(|(_, flag)| *flag)
    })
}
