//! The `#include` scanner: finds the lines of a source that name other files. Conditions are not evaluated.
//!
//! No compiler says where it looked for a header in vain, so both engines repeat its searches from these.

use std::fmt;

#[derive(Debug, Default, PartialEq)]
pub struct Directives {
    pub searches: Vec<Search>,
    /// The macros whose value could be a file's name.
    pub macros: Vec<(String, Name)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Search {
    pub name: Name,
    /// It only asks whether the file exists.
    pub is_test: bool,
    /// It goes on from the directory in which this file was found.
    pub is_next: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Name {
    Quoted(String),
    Angled(String),
    Macro(String),
}

impl Name {
    /// The one that `text` starts with.
    pub fn at(text: &str) -> Option<Self> {
        let text = skip_blanks(text);
        let until = |end: char| {
            Some(text[1..].split_once(end)?.0.to_owned()).filter(|name| !name.is_empty() && !name.contains('\0'))
        };
        match text.chars().next()? {
            '"' => until('"').map(Self::Quoted),
            '<' => until('>').map(Self::Angled),
            first if first.is_ascii_digit() => None,
            _ => Some(word(text).0).filter(|word| !word.is_empty()).map(|word| Self::Macro(word.to_owned())),
        }
    }

    /// What stands between the quotes or brackets. `None` for a macro.
    pub fn path(&self) -> Option<&str> {
        match self {
            Self::Quoted(path) | Self::Angled(path) => Some(path),
            Self::Macro(_) => None,
        }
    }

    pub fn is_quoted(&self) -> bool {
        matches!(self, Self::Quoted(_))
    }
}

impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Quoted(text) => write!(formatter, "\"{text}\""),
            Self::Angled(text) => write!(formatter, "<{text}>"),
            Self::Macro(name) => formatter.write_str(name),
        }
    }
}

impl Directives {
    pub fn scan(bytes: &[u8]) -> Self {
        let text = crate::text::decode(bytes);
        let mut directives = Self::default();
        let mut lines = text.lines();
        while let Some(line) = lines.next() {
            let Some(line) = skip_blanks(line).strip_prefix('#') else { continue };
            let mut line = line.to_owned();
            while line.ends_with('\\') {
                line.pop();
                line.extend(lines.next());
            }
            directives.add(&line);
        }
        directives
    }

    /// The searches that spell their file out. One in a macro counts as included where it is defined.
    pub fn into_literal(self) -> Vec<Search> {
        let defined = self.macros.into_iter().map(|(_, name)| Search { name, is_test: false, is_next: false });
        self.searches.into_iter().filter(|search| search.name.path().is_some()).chain(defined).collect()
    }

    fn add(&mut self, line: &str) {
        match word(skip_blanks(line)) {
            (kind @ ("include" | "include_next" | "import" | "embed"), rest) => {
                let search = |name| Search { name, is_test: false, is_next: kind == "include_next" };
                self.searches.extend(Name::at(rest).map(search));
            }
            ("if" | "elif", rest) => self.add_tests(rest, true),
            ("define", rest) => {
                let (name, body) = word(rest.trim_start());
                let value = Name::at(body).filter(|value| !matches!(value, Name::Macro(_)));
                self.macros.extend(value.map(|value| (name.to_owned(), value)));
                self.add_tests(body, false);
            }
            _ => {}
        }
    }

    /// Libraries wrap `__has_include` in macros of their own, so in a condition any call on a file's name is a test.
    fn add_tests(&mut self, text: &str, is_condition: bool) {
        for (at, _) in text.match_indices('(') {
            let called = text[..at].trim_end().rsplit(|c| !is_word(c)).next().unwrap_or("");
            let is_known = ["has_include", "HAS_INCLUDE", "__has_embed"].iter().any(|known| called.contains(known));
            if !is_known && (!is_condition || called.is_empty() || called.starts_with("__has_")) {
                continue;
            }
            let name = Name::at(&text[at + 1..]).filter(|name| is_known || !matches!(name, Name::Macro(_)));
            let is_next = called.ends_with("_next") || called.ends_with("_NEXT");
            self.searches.extend(name.map(|name| Search { name, is_test: true, is_next }));
        }
    }
}

fn is_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// The word at the start, and the rest.
fn word(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c| !is_word(c)).unwrap_or(text.len()))
}

/// Skips white space, and the comments that end on the same line.
fn skip_blanks(mut text: &str) -> &str {
    while let Some((_, rest)) = text.trim_start().strip_prefix("/*").and_then(|comment| comment.split_once("*/")) {
        text = rest;
    }
    text.trim_start()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn literal(bytes: &[u8]) -> String {
        let show = |Search { name, is_test, is_next }| {
            format!("{name}{}{}", if is_test { "?" } else { "" }, if is_next { "+" } else { "" })
        };
        Vec::from_iter(Directives::scan(bytes).into_literal().into_iter().map(show)).join(" ")
    }

    #[test]
    fn every_way_to_name_a_header_is_found() {
        let text = "#include \"a.h\"\r\n /* x */ # /* y */ include /* z */ <b.h>\n#include_next \\\n <c.h>\n\
                    #if N < 2 && __has_include(<d.h>) && M > 1\n#define E \"e.h\"\n#include E\nint f = g < h > i;";
        assert_eq!(literal(text.as_bytes()), r#""a.h" <b.h> <c.h>+ <d.h>? "e.h""#);
    }

    #[test]
    fn a_byte_order_mark_is_honoured() {
        let wide: Vec<u8> = "\u{FEFF}#include <a.h>".encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(literal(&wide), "<a.h>");
        assert_eq!(literal(b"\xEF\xBB\xBF#include <a.h>"), "<a.h>");
    }
}
