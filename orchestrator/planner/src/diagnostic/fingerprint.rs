//! What identifies a finding for as long as its cause stays: no file, no line, no wording, and not a symbol's users.

use std::collections::BTreeSet;

use super::Diagnostic;

/// What a diagnostic is about, as a baseline lists it. Only one about missing edges has several subjects.
pub(crate) fn subjects(Diagnostic { code, symbol, libraries, .. }: &Diagnostic) -> Vec<String> {
    match (code.as_str(), symbol, libraries.split_last()) {
        ("undeclared-use", _, Some((provider, users @ [_, ..]))) => {
            users.iter().map(|user| format!("{user} -> {provider}")).collect()
        }
        (
            "missing-export" | "unexported-api" | "data-import" | "thread-local-import",
            Some(symbol),
            Some((owner, _)),
        ) => {
            vec![format!("{owner}: {symbol}")]
        }
        ("dll-cycle" | "init-order", ..) | (_, None, _) => {
            let sorted: BTreeSet<&str> = libraries.iter().map(String::as_str).collect();
            vec![format!("[{}]", Vec::from_iter(sorted).join(", "))]
        }
        (_, Some(symbol), _) => vec![symbol.to_owned()],
    }
}

/// Sixteen hexadecimal digits.
pub(crate) fn fingerprint(code: &str, subject: &str) -> String {
    format!("{:016x}", hash([code, subject]))
}

/// FNV-1a, since the standard library's hash may change with the compiler.
pub(crate) fn hash<'a>(parts: impl IntoIterator<Item = &'a str>) -> u64 {
    let bytes = parts.into_iter().flat_map(|part| part.bytes().chain([0]));
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3))
}
