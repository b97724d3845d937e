//! A page for each diagnostic. Its first line is `# CODE: summary`.

macro_rules! pages {
    ($($code:literal,)*) => { &[$(($code, include_str!(concat!("../pages/", $code, ".md"))),)*] };
}

const PAGES: &[(&str, &str)] = pages![
    "dll-cycle",
    "undeclared-use",
    "unresolved-symbol",
    "duplicate-symbol",
    "missing-export",
    "c-abi-mismatch",
    "data-import",
    "thread-local-import",
    "split-singleton",
    "split-section",
    "init-order",
    "duplicate-kernel",
    "device-symbol",
    "crt-mismatch",
    "name-collision",
    "export-limit",
    "size-limit",
    "path-too-long",
    "unexported-api",
];

/// Every code that has a page.
pub fn codes() -> impl Iterator<Item = &'static str> {
    PAGES.iter().map(|(code, _)| *code)
}

/// Markdown that also reads as plain text.
pub fn page(code: &str) -> Option<&'static str> {
    PAGES.iter().find(|(name, _)| *name == code).map(|(_, page)| *page)
}

/// One line, with no full stop.
pub fn summary(code: &str) -> Option<&'static str> {
    Some(page(code)?.lines().next()?.split_once(": ")?.1)
}
