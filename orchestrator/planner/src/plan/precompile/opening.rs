//! The `#include` lines that a file starts with, and whether it may be included twice.

use crate::plan::headers::Name;

#[derive(Debug, Default, PartialEq)]
pub(super) struct Opening {
    /// Those with nothing before them but comments, a guard, and each other.
    pub includes: Vec<Name>,
    /// A second inclusion does nothing.
    pub is_guarded: bool,
}

impl Opening {
    pub(super) fn of(bytes: &[u8]) -> Self {
        let text = without_comments(&String::from_utf8_lossy(bytes));
        let lines: Vec<(&str, &str)> = text.lines().map(str::trim).filter(|line| !line.is_empty()).map(split).collect();
        let guard = match lines[..] {
            [("pragma", "once"), ..] => 1,
            [("ifndef", name), ("define", same), ..] if name == same && is_one_block(&lines) => 2,
            _ => 0,
        };
        let include = |&(word, rest): &(&str, &str)| {
            let name = Name::at(rest).filter(|_| word == "include")?;
            matches!(&name, Name::Quoted(text) | Name::Angled(text) if text.len() + 2 == rest.len()).then_some(name)
        };
        Self { includes: lines[guard..].iter().map_while(include).collect(), is_guarded: guard > 0 }
    }
}

/// A directive's word and the rest. Code has no word.
fn split(line: &str) -> (&str, &str) {
    let Some(directive) = line.strip_prefix('#').map(str::trim_start) else { return ("", line) };
    let (word, rest) = directive.split_at(directive.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(0));
    if word.is_empty() { (directive, "") } else { (word, rest.trim_start()) }
}

/// Whether the first line's condition has no other branch, and ends with the last line.
fn is_one_block(lines: &[(&str, &str)]) -> bool {
    let mut depth = 0;
    let end = lines.iter().position(|(word, _)| {
        depth += i32::from(word.starts_with("if")) - i32::from(*word == "endif");
        depth == 0 || depth == 1 && word.starts_with("el")
    });
    end == Some(lines.len() - 1) && depth == 0
}

fn without_comments(text: &str) -> String {
    let text = text.trim_start_matches('\u{FEFF}').replace("\\\r\n", "").replace("\\\n", "");
    let (mut rest, mut code) = (text.as_str(), String::new());
    while let Some(start) = rest.find(['/', '"']) {
        code += &rest[..start];
        rest = &rest[start..];
        let (length, kept) = match rest.as_bytes() {
            [b'/', b'/', ..] => (rest.find('\n').unwrap_or(rest.len()), " "),
            [b'/', b'*', ..] => (rest[2..].find("*/").map_or(rest.len(), |end| end + 4), " "),
            [b'/', ..] => (1, "/"),
            _ => rest[1..].find(['"', '\n']).map_or((1, "\""), |end| (end + 2, &rest[..end + 2])),
        };
        code += kept;
        rest = &rest[length..];
    }
    code + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(text: &str) -> (usize, bool) {
        let opening = Opening::of(text.as_bytes());
        (opening.includes.len(), opening.is_guarded)
    }

    #[test]
    fn the_opening_ends_at_anything_but_a_comment() {
        assert_eq!(
            of("\u{FEFF}/* a\n#include <no> */\n#include <a> // b\r\n # include\"b\"\n#define X\n#include <c>"),
            (2, false)
        );
        assert_eq!(of("// goes on \\\n#include <a>\nint x;\n#include <b>"), (0, false));
        assert_eq!(of("#include NAME\n#include <a>"), (0, false));
        assert_eq!(of("#include_next <a>"), (0, false));
    }

    #[test]
    fn a_guard_covers_the_whole_file() {
        assert_eq!(of("#pragma once\n#include <a>"), (1, true));
        assert_eq!(of("#ifndef A\n#define A\n#include <a>\n#if 1\n#else\n#endif\n#endif // A\n"), (1, true));
        for rest in ["#endif\nint x;", "#else\n#endif", "#endif\n#if 1\n#endif", ""] {
            assert_eq!(of(&format!("#ifndef A\n#define A\n#include <a>\n{rest}")), (0, false), "{rest}");
        }
    }
}
