//! C++ names as a scan and a demangler write them.

use std::borrow::Cow;

/// A name or a signature without its template arguments.
pub fn without_arguments(name: &str) -> Cow<'_, str> {
    if !name.contains('<') {
        return name.into();
    }
    let (mut kept, mut depth) = (String::new(), 0);
    for character in name.chars() {
        match character {
            '<' if depth > 0 || !ends_with_operator(kept.strip_suffix('<').unwrap_or(&kept)) => depth += 1,
            '>' if depth > 0 => depth -= 1,
            _ if depth == 0 => kept.push(character),
            _ => {}
        }
    }
    kept.into()
}

/// The keyword, and not a name such as `add_operator`.
fn ends_with_operator(text: &str) -> bool {
    text.strip_suffix("operator").is_some_and(|before| !before.ends_with(|it: char| it.is_alphanumeric() || it == '_'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_brackets_of_an_operator_are_no_arguments() {
        for (name, plain) in [
            ("Grid<Pair<int, long>>::total", "Grid::total"),
            ("A<int>::operator<<", "A::operator<<"),
            ("A<int>::operator<=>", "A::operator<=>"),
            ("A<int>::operator()<float>", "A::operator()"),
            ("add_operator<int>::run", "add_operator::run"),
            ("(std::map<int, int>, char)", "(std::map, char)"),
        ] {
            assert_eq!(without_arguments(name), plain);
        }
    }
}
