//! Turns the messages of a failed tool into diagnostics.

mod known;

use std::path::Path;

use opforge_linkage::{self as linkage, Code, Severity, readable};
use opforge_toolchains::{undefined_device_symbols, unresolved_symbols};
use rustc_hash::FxHashSet;

use crate::diagnostic::Diagnostic;
use crate::event::{Action, ActionKind};
use crate::reporter::Reporter;

/// `inputs` are the files that the failed `action` was given.
pub(crate) fn explain(
    reporter: &mut Reporter<'_>,
    action: &Action,
    inputs: impl Iterator<Item = impl AsRef<Path>>,
    messages: &[u8],
) {
    let missing = missing_symbols(action, inputs, messages);
    let names_symbols = !missing.is_empty();
    for hazard in missing {
        reporter.diagnose(Diagnostic::of_unplaced_hazard(hazard));
    }

    let (verb, subject) = (action.kind.name(), &action.subject);
    for (known, mark) in known::failures(&String::from_utf8_lossy(messages)) {
        if known.code == Some(Code::UnresolvedSymbol) && names_symbols {
            continue;
        }
        let mark = if mark.contains(' ') { String::new() } else { format!(" ({mark})") };
        let message = format!("cannot {verb} `{subject}`: {}{mark}", known.cause);
        let code = known.code.map_or("toolchain", Code::name);
        let mut diagnostic = Diagnostic::error(code, message, Some(known.help.to_owned()));
        diagnostic.libraries.extend((action.kind != ActionKind::Compile).then(|| subject.clone()));
        reporter.diagnose(diagnostic);
    }
}

fn missing_symbols(
    action: &Action,
    inputs: impl Iterator<Item = impl AsRef<Path>>,
    messages: &[u8],
) -> Vec<linkage::Diagnostic> {
    let library = action.subject.as_str();
    let (code, symbols, clause, help) = match action.kind {
        ActionKind::Link => {
            let wanted = wanted_symbols(inputs);
            (
                Code::UnresolvedSymbol,
                unresolved_symbols(messages, |name| wanted.contains(name)),
                ", which the linker did not find",
                "define it, or name the library that has it in `deps` or `link-flags`",
            )
        }
        ActionKind::DeviceLink => (
            Code::DeviceSymbol,
            undefined_device_symbols(messages),
            " in device code, which cannot call into another shared library",
            "define it in a header, or in a static or object library that this one depends on",
        ),
        _ => return Vec::new(),
    };
    let diagnostic = |symbol: String| {
        let message = format!("`{library}` uses `{symbol}`{clause}");
        linkage::Diagnostic::new(code, Severity::Error, message, help).libraries([library]).symbol(&symbol)
    };
    symbols.iter().map(|symbol| readable(symbol)).map(diagnostic).collect()
}

/// What the MSVC-style objects among `inputs` use and do not define.
fn wanted_symbols(inputs: impl Iterator<Item = impl AsRef<Path>>) -> FxHashSet<String> {
    let objects = inputs.filter(|path| path.as_ref().extension().is_some_and(|extension| extension == "obj"));
    let (mut used, mut defined) = (FxHashSet::default(), FxHashSet::default());
    for symbols in objects.filter_map(|path| linkage::read::object(&std::fs::read(path).ok()?, false).ok()) {
        used.extend(symbols.references.into_iter().map(|reference| reference.name));
        defined.extend(symbols.definitions.into_iter().map(|definition| definition.name));
    }
    &used - &defined
}
