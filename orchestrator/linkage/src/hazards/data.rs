//! `data-import` and `thread-local-import`: variables that cross between DLLs.

use super::{Users, by_definition};
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::layout::Abi;
use crate::resolution::{Resolution, Site};
use crate::symbols::Class;

pub(super) fn find(resolution: &Resolution<'_>) -> Vec<Diagnostic> {
    let abi = resolution.layout.abi;
    let crossing = resolution.imports().filter(|(found, site)| match site.definition.class {
        _ if abi == Abi::Linux => false,
        Class::Function => false,
        Class::ThreadLocal => true,
        // mingw imports vtables and type information by itself, and nobody could mark them.
        Class::Variable | Class::Constant => !found.reference.imported && !site.definition.name.starts_with("_ZT"),
    });
    let describe = |(users, site): (Users<'_, '_>, Site<'_>)| {
        let (subject, symbol, provider) = (users.subject(), users.symbol(), resolution.name(site.unit));
        let through_function = format!("have `{provider}` hand out a reference to it from a function");
        let (code, severity, message, help) = match site.definition.class {
            Class::ThreadLocal => (
                Code::ThreadLocalImport,
                Severity::Error,
                format!("{subject} the thread_local `{symbol}` from `{provider}`, and a DLL cannot export one"),
                through_function,
            ),
            _ => (
                Code::DataImport,
                if abi == Abi::Mingw { Severity::Note } else { Severity::Error },
                format!(
                    "{subject} the variable `{symbol}` from `{provider}` without `dllimport`, which only mingw can link"
                ),
                format!("declare it `__declspec(dllimport)` outside `{provider}`, or {through_function}"),
            ),
        };
        users
            .diagnostic(code, severity, message, help, &[site.unit])
            .notes([format!("it is defined in {}", site.symbols.place())])
    };
    by_definition(resolution, crossing).map(describe).collect()
}
