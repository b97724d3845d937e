//! The lines of a source that name other files, under whatever condition they stand.

use std::fmt;

#[derive(Debug, Default, PartialEq)]
pub(in crate::plan) struct Directives {
    pub searches: Vec<Search>,
    /// Those that could stand for a file.
    pub macros: Vec<(String, Name)>,
}

#[derive(Debug, PartialEq)]
pub(in crate::plan) struct Search {
    pub name: Name,
    /// It only asks whether the file exists.
    pub is_test: bool,
    /// It goes on from the folder in which this file was found.
    pub is_next: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(in crate::plan) enum Name {
    Quoted(String),
    Angled(String),
    Macro(String),
}

impl Name {
    /// The one that `text` starts with.
    pub(in crate::plan) fn at(text: &str) -> Option<Self> {
        let text = text.trim_start();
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
    pub(super) fn scan(bytes: &[u8]) -> Self {
        let text = String::from_utf8_lossy(bytes);
        let mut directives = Self::default();
        let mut lines = text.trim_start_matches('\u{FEFF}').lines();
        while let Some(line) = lines.next() {
            let Some(line) = line.trim_start().strip_prefix('#') else { continue };
            let mut line = line.to_owned();
            while line.ends_with('\\') {
                line.pop();
                line.extend(lines.next());
            }
            directives.add(&line);
        }
        directives
    }

    fn add(&mut self, line: &str) {
        match word(line.trim_start()) {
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
