//! Finds the names of headers in a source. Conditions are not evaluated.

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Directive {
    pub name: Vec<u8>,
    pub is_quoted: bool,
    /// A `__has_include`, which counts even if no such file was read.
    pub is_test: bool,
    /// An `#include_next`, whose search goes on past files that were read.
    pub is_next: bool,
}

/// A name in a `#define` counts as included there, since that is where `#include MACRO` gets it from.
pub(super) fn scan(text: &[u8], is_wanted: impl Fn(&[u8]) -> bool) -> Vec<Directive> {
    let (mut found, mut is_continued) = (Vec::new(), false);
    for line in text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii) {
        let is_directive = is_continued || line.starts_with(b"#") || line.starts_with(b"\xEF\xBB\xBF#");
        is_continued = is_directive && line.ends_with(b"\\");
        let mut rest = if is_directive { line } else { b"" };
        while let Some(open) = memchr::memchr2(b'"', b'<', rest) {
            let (before, is_quoted) = (rest[..open].trim_ascii_end(), rest[open] == b'"');
            rest = &rest[open + 1..];
            // Any other `<` is a comparison.
            let Some(close) = memchr::memchr2(if is_quoted { b'"' } else { b'>' }, b'<', rest) else { continue };
            if rest[close] != b'<' && is_wanted(&rest[..close]) {
                let word = before.strip_suffix(b"(").map(<[u8]>::trim_ascii_end);
                let is_next = word.unwrap_or(before).ends_with(b"_next");
                found.push(Directive { name: rest[..close].to_vec(), is_quoted, is_test: word.is_some(), is_next });
            }
            rest = &rest[close + usize::from(rest[close] != b'<')..];
        }
    }
    found
}
