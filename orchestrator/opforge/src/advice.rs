//! Turns the messages of a failed link into diagnostics.

use opforge_linkage::{Code, Diagnostic, Severity, readable};
use opforge_toolchains::{undefined_device_symbols, unresolved_symbols};

use crate::event::{Action, ActionKind};

pub(crate) fn explain(action: &Action, messages: &[u8]) -> Vec<Diagnostic> {
    let library = action.subject.as_str();
    let (code, symbols, clause, help) = match action.kind {
        ActionKind::Link => (
            Code::UnresolvedSymbol,
            unresolved_symbols(messages),
            "which the linker did not find",
            "define it, or name the library that has it in `deps` or `link-flags`",
        ),
        ActionKind::DeviceLink => (
            Code::DeviceSymbol,
            undefined_device_symbols(messages),
            "in device code, which cannot call into another shared library",
            "define it in a header, or in a static or object library that this one depends on",
        ),
        _ => return Vec::new(),
    };
    let diagnostic = |symbol: String| {
        let comma = if code == Code::UnresolvedSymbol { "," } else { "" };
        let message = format!("`{library}` uses `{symbol}`{comma} {clause}");
        Diagnostic::new(code, Severity::Error, message, help).libraries([library]).symbol(&symbol)
    };
    symbols.iter().map(|symbol| readable(symbol)).map(diagnostic).collect()
}
