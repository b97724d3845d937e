//! The conditions of `if`, with a third answer for those that cannot be told.

use regex_lite::Regex;

use super::syntax::Argument;
use super::values::{UNKNOWN, Variables};

/// A word, and whether it was quoted.
type Word = (String, bool);

const DEEPEST: usize = 64;

pub(crate) fn holds(arguments: &[Argument], variables: &Variables) -> Option<bool> {
    evaluate(&variables.words_and_quotes(arguments), variables, 0)
}

fn is(word: &Word, keyword: &str) -> bool {
    !word.1 && word.0 == keyword
}

fn evaluate(words: &[Word], variables: &Variables, depth: usize) -> Option<bool> {
    if depth > DEEPEST {
        return None;
    }
    let part = |words| evaluate(words, variables, depth + 1);
    // AND and OR bind equally, from the left, so the last one outside parentheses is the outermost.
    let mut level = 0i32;
    let joint = words.iter().rposition(|word| {
        level += i32::from(is(word, ")")) - i32::from(is(word, "("));
        level == 0 && (is(word, "AND") || is(word, "OR"))
    });
    if let Some(joint) = joint {
        let (decisive, sides) = (is(&words[joint], "OR"), [part(&words[..joint]), part(&words[joint + 1..])]);
        return if sides.contains(&Some(decisive)) { Some(decisive) } else { sides[0].and(sides[1]) };
    }
    let value = |word: &Word| {
        let value = if word.1 { None } else { variables.get(&word.0) };
        let is_unseen = value.is_none() && !word.1 && variables.is_partial;
        Some(value.unwrap_or(&word.0).to_owned()).filter(|value| !is_unseen && !value.contains(UNKNOWN))
    };
    match words {
        [] => Some(false),
        [not, rest @ ..] if is(not, "NOT") => part(rest).map(|holds| !holds),
        [open, inside @ .., close] if is(open, "(") && is(close, ")") => part(inside),
        [word] => constant(&word.0).or_else(|| {
            let is_set = !word.1 && variables.get(&word.0).is_some();
            value(word).map(|value| is_set && constant(&value).unwrap_or(true))
        }),
        [defined, name] if is(defined, "DEFINED") => value(name).map(|_| variables.get(&name.0).is_some()),
        [exists, path] if is(exists, "EXISTS") => Some(std::path::Path::new(&value(&(path.0.clone(), true))?).exists()),
        [left, operator, right] => {
            let (left, literal) = (value(left)?, || value(right).or_else(|| value(&(right.0.clone(), true))));
            let order = || left.parse::<f64>().ok()?.partial_cmp(&value(right)?.parse().ok()?);
            match operator.0.as_str() {
                "STREQUAL" => Some(left == literal()?),
                "MATCHES" => Some(Regex::new(&right.0).ok()?.is_match(&left)),
                "IN_LIST" => value(right).map(|_| variables.list(&right.0).contains(&left)),
                "EQUAL" => order().map(|order| order.is_eq()),
                "LESS" => order().map(|order| order.is_lt()),
                "GREATER" => order().map(|order| order.is_gt()),
                _ => None,
            }
        }
        _ => None,
    }
}

fn constant(text: &str) -> Option<bool> {
    match text.to_ascii_uppercase().as_str() {
        "ON" | "YES" | "TRUE" | "Y" => Some(true),
        "" | "OFF" | "NO" | "FALSE" | "N" | "IGNORE" | "NOTFOUND" => Some(false),
        upper if upper.ends_with("-NOTFOUND") => Some(false),
        _ => text.parse::<i64>().ok().map(|number| number != 0),
    }
}
