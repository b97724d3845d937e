//! Places in a manifest's files, or among the calls that describe a project in Rust.

use camino::Utf8Path;
use opforge_base::Syntax;

/// A range of bytes in the manifest's text, or from `FIRST_SPAN` on, the number of a call.
pub type Span = std::ops::Range<usize>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spanned<T> {
    pub value: T,
    pub span: Span,
}

pub(crate) type Text = Spanned<String>;

/// Where the spans of a Rust description's calls start. Those of a manifest's files end far below it.
pub(crate) const FIRST_SPAN: usize = 1 << 30;

/// The language in which the key at `span` was written.
pub(crate) fn syntax_at(span: &Span) -> Syntax {
    if span.start >= FIRST_SPAN { Syntax::Rust } else { Syntax::Toml }
}

/// A span as people count it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location<'a> {
    pub path: &'a Utf8Path,
    /// Starts at 1.
    pub line: u32,
    pub text: &'a str,
    /// The bytes of `text` that the span covers.
    pub columns: Span,
}
