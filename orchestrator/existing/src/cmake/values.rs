//! Variables, and arguments with their references and escapes worked out.

use rustc_hash::FxHashMap;

use super::syntax::Argument;

/// Stands in a value for a part that only CMake could work out.
pub(crate) const UNKNOWN: char = '\0';
/// A value that doubles itself in a loop is given up on at this length.
const LONGEST: usize = 4 << 20;

#[derive(Clone, Debug, Default)]
pub(crate) struct Variables {
    values: FxHashMap<String, String>,
    /// Other code may have set any variable, so one that is not here is unknown and not empty.
    pub is_partial: bool,
}

impl Variables {
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str)
    }

    pub(crate) fn set(&mut self, name: &str, value: impl Into<String>) {
        let value = Some(value.into()).filter(|value| value.len() <= LONGEST);
        self.values.insert(name.to_owned(), value.unwrap_or_else(|| UNKNOWN.into()));
    }

    /// Notes that code which is not followed may have added to a variable.
    pub(super) fn append_unknown(&mut self, name: &str) {
        self.set(name, format!("{};{UNKNOWN}", self.get(name).unwrap_or_default()));
    }

    pub(crate) fn unset(&mut self, name: &str) {
        self.values.remove(name);
    }

    pub(super) fn list(&self, name: &str) -> Vec<String> {
        items(self.get(name).unwrap_or_default())
    }

    /// What a command receives.
    pub(crate) fn words(&self, arguments: &[Argument]) -> Vec<String> {
        self.words_and_quotes(arguments).into_iter().map(|(word, _)| word).collect()
    }

    /// Each word, and whether it was quoted.
    pub(super) fn words_and_quotes(&self, arguments: &[Argument]) -> Vec<(String, bool)> {
        let words = arguments.iter().flat_map(|argument| match argument {
            Argument::Plain(text) => items(&self.expand(text)).into_iter().map(|item| (item, false)).collect(),
            Argument::Quoted(text) => vec![(self.expand(text), true)],
            Argument::Bracket(text) => vec![(text.clone(), true)],
        });
        words.collect()
    }

    fn expand(&self, mut text: &str) -> String {
        // For each reference that is open: where its name starts in the result, and whether it is the environment's.
        let (mut result, mut open) = (String::new(), Vec::new());
        while let Some(character) = text.chars().next() {
            text = &text[character.len_utf8()..];
            if character == '$'
                && let Some(start) = ["{", "ENV{", "CACHE{"].into_iter().find(|start| text.starts_with(start))
            {
                open.push((result.len(), start == "ENV{"));
                text = &text[start.len()..];
            } else if character == '}'
                && let Some((start, is_environment)) = open.pop()
            {
                let name = result.split_off(start);
                match self.get(&name) {
                    Some(value) if !is_environment && result.len() <= LONGEST => result += value,
                    None if !is_environment && !self.is_partial && !name.contains(UNKNOWN) => {}
                    _ => result.push(UNKNOWN),
                }
            } else if character == '\\'
                && let Some(escaped) = text.chars().next()
            {
                text = &text[escaped.len_utf8()..];
                match escaped {
                    'n' => result.push('\n'),
                    't' => result.push('\t'),
                    'r' => result.push('\r'),
                    '\n' => {}
                    ';' => result += "\\;",
                    _ => result.push(escaped),
                }
            } else {
                result.push(character);
            }
        }
        result
    }
}

/// The items of a list, without the empty ones.
fn items(list: &str) -> Vec<String> {
    let mut is_escaped = false;
    let items = list.split(|character| !std::mem::replace(&mut is_escaped, character == '\\') && character == ';');
    items.filter(|item| !item.is_empty()).map(|item| item.replace("\\;", ";")).collect()
}
