//! Checks one TOML value against its key's type, and turns checked values into plain texts.

use indexmap::IndexSet;
use toml::de::DeValue;

use crate::condition::parse_switch;
use crate::entries::Value;
use crate::problem::{Problem, suggest};
use crate::project::Crt;
use crate::schema::Type;
use crate::span::{Span, Spanned, Text, syntax_at};
use crate::standard;

#[derive(Clone, Debug)]
pub(crate) enum Checked {
    Text(Text),
    Switch(bool),
    List(Vec<Text>),
    Buckets(Vec<Bucket>),
    Commands(Vec<Vec<Text>>),
}

#[derive(Clone, Debug)]
pub(crate) struct Bucket {
    pub name: Text,
    pub sources: Vec<Text>,
}

pub(crate) fn check(key: &str, kind: Type, value: &Value<'_>) -> Result<Checked, Problem> {
    let span = value.span();
    let not_one_of = |text: &Text, choices: &[&str]| {
        Problem::at(&span, format!("`{key}` cannot be `{}`", text.value))
            .help(suggest(&text.value, choices.iter().copied()))
    };
    match (kind, value.get_ref()) {
        (Type::Switch | Type::Default, DeValue::Boolean(value)) => Ok(Checked::Switch(*value)),
        (Type::Switch, _) => word(key, value)
            .ok()
            .and_then(|text| parse_switch(&text.value))
            .map(Checked::Switch)
            .ok_or_else(|| mistyped(key, value, "a switch").help("write `true` or `false`")),
        (Type::Variable | Type::Default, DeValue::Array(_)) => list(key, value, word).map(Checked::List),
        (Type::Version | Type::Variable | Type::Default, _) => word(key, value).map(Checked::Text),
        (Type::Text, _) => text(key, value).map(Checked::Text),
        (Type::Choice(choices), _) => match text(key, value)? {
            text if choices.contains(&text.value.as_str()) => Ok(Checked::Text(text)),
            text => Err(not_one_of(&text, choices)),
        },
        (Type::Standard, _) => {
            let standards = list(key, value, word)?;
            if let Some(text) = standards.iter().find(|text| standard::rank(&text.value).is_none()) {
                return Err(match standard::NAMES.contains(&format!("c++{}", text.value).as_str()) {
                    true => not_one_of(text, &[]).help(format!("did you mean `\"c++{}\"`?", text.value)),
                    false => not_one_of(text, standard::NAMES),
                });
            }
            match &values(&standards)[..] {
                [one, other] if one.contains("++") != other.contains("++") => Ok(format!("{one} {other}")),
                [one] => Ok(one.clone()),
                _ => Err(Problem::at(&span, "`std` takes one standard for C and one for C++")
                    .help("write `[\"c11\", \"c++17\"]`")),
            }
            .map(|value| Checked::Text(Spanned { value, span: span.clone() }))
        }
        (Type::Commands, DeValue::Array(items)) if items.first().is_some_and(|first| first.get_ref().is_array()) => {
            items.iter().map(command).collect::<Result<_, _>>().map(Checked::Commands)
        }
        (Type::Commands, _) => command(value).map(Checked::List),
        (Type::Files | Type::Matrix, DeValue::Table(_)) => Ok(Checked::List(Vec::new())),
        (Type::Matrix, _) => Err(mistyped(key, value, "a table of lists").help(matrix_help(&span))),
        (Type::Axis, _) => list(key, value, word_or_switch).map(Checked::List),
        (Type::Files, _) => Err(mistyped(key, value, "a glob and then a key").help(write(
            &span,
            "file.\"ops/Slow*.cpp\".flags",
            "[\"-O1\"]",
        ))),
        (Type::Crt, _) => match text(key, value)? {
            text if Crt::parse(&text.value).is_some() => Ok(Checked::Text(text)),
            text => Err(not_one_of(&text, &["dynamic", "static", "MD", "MDd", "MT", "MTd"])),
        },
        (Type::Exports, DeValue::String(_)) => match text(key, value)? {
            text if matches!(text.value.as_str(), "all" | "annotated") => Ok(Checked::Text(text)),
            text if text.value.contains(['*', ':']) => Ok(Checked::List(vec![text])),
            text => Err(not_one_of(&text, &[]).help(format!(
                "write \"all\", \"annotated\", or a list of names and patterns such as [\"{}\"]",
                text.value
            ))),
        },
        (Type::List | Type::Exports, _) => list(key, value, text).map(Checked::List),
        (Type::Words, _) => list(key, value, word).map(Checked::List),
        (Type::Buckets, DeValue::Array(items)) => {
            items.iter().map(bucket).collect::<Result<_, _>>().map(Checked::Buckets)
        }
        (Type::Buckets, _) => Err(mistyped(key, value, "a list of tables").help(bucket_help(value))),
    }
}

pub(crate) fn values<'a>(texts: impl IntoIterator<Item = &'a Text>) -> Vec<String> {
    texts.into_iter().map(|text| text.value.clone()).collect()
}

/// The first of each, in their order.
pub(crate) fn distinct(items: impl IntoIterator<Item = String>) -> Vec<String> {
    items.into_iter().collect::<IndexSet<_>>().into_iter().collect()
}

/// Splits each `NAME=VALUE`.
pub(crate) fn assignments(texts: &[Text]) -> Result<Vec<(String, String)>, Problem> {
    let split = |Text { value, span }: &Text| match value.split_once('=') {
        Some((name, value)) if !name.is_empty() => Ok((name.to_owned(), value.to_owned())),
        _ => Err(Problem::at(span, format!("`{value}` sets no variable")).help("write `NAME=VALUE`")),
    };
    texts.iter().map(split).collect()
}

pub(crate) fn is_macro_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '$'))
}

fn command(value: &Value<'_>) -> Result<Vec<Text>, Problem> {
    let words = list("command", value, word)?;
    let (problem, syntax) = (|message| Problem::at(&value.span(), message), syntax_at(&value.span()));
    if words.first().is_none_or(|program| program.value.is_empty()) {
        return Err(problem("a command needs a program").help("write `[\"PROGRAM\", \"ARGUMENT\"]`"));
    } else if value.get_ref().as_str().is_some_and(|line| line.contains(' ')) {
        let words: Vec<&str> = words[0].value.split_whitespace().collect();
        return Err(problem("a command is a list of words, since no shell reads it").help(format!("write `{words:?}`")));
    } else if words.iter().any(|word| [">", "&&"].contains(&word.value.as_str())) {
        return Err(problem("no shell reads a command, so `>` and `&&` would be arguments").help(format!(
            "use {}, or several commands: {}",
            syntax.key("stdout", "\"FILE\""),
            syntax.key("command", "[[…], […]]")
        )));
    }
    Ok(words)
}

pub(crate) fn matrix_help(span: &Span) -> &'static str {
    syntax_at(span)
        .choose("write `matrix = { HEAD = [64, 128], CAUSAL = [0, 1] }`", "write `.set(\"matrix.HEAD\", [64, 128])`")
}

fn bucket_help(value: &Value<'_>) -> &'static str {
    syntax_at(&value.span()).choose(
        "write `buckets = [{ name = \"unary\", sources = [\"ops/Unary*.cpp\"] }]`",
        "write `.bucket(\"unary\", [\"ops/Unary*.cpp\"])`",
    )
}

fn bucket(value: &Value<'_>) -> Result<Bucket, Problem> {
    let table =
        value.get_ref().as_table().ok_or_else(|| mistyped("buckets", value, "tables").help(bucket_help(value)))?;
    let (mut name, mut sources) = (None, None);
    for (key, value) in table {
        match key.get_ref().as_ref() {
            "name" => name = Some(text("name", value)?),
            "sources" => sources = Some(list("sources", value, text)?),
            other => {
                return Err(Problem::at(&key.span(), format!("a bucket has no key `{other}`"))
                    .help(suggest(other, ["name", "sources"])));
            }
        }
    }
    let missing = || Problem::at(&value.span(), "a bucket needs `name` and `sources`").help(bucket_help(value));
    Ok(Bucket { name: name.ok_or_else(missing)?, sources: sources.ok_or_else(missing)? })
}

/// One value stands for a list of one.
fn list(
    key: &str,
    value: &Value<'_>,
    item: fn(&str, &Value<'_>) -> Result<Text, Problem>,
) -> Result<Vec<Text>, Problem> {
    match value.get_ref() {
        DeValue::Array(items) => items.iter().map(|value| item(key, value)).collect(),
        _ => Ok(vec![item(key, value)?]),
    }
}

fn text(key: &str, value: &Value<'_>) -> Result<Text, Problem> {
    let span: Span = value.span();
    match value.get_ref() {
        DeValue::String(text) if text.chars().any(|c| c.is_control() && c != '\t') => {
            let problem = Problem::at(&span, format!("`{key}` holds a line break or another control character"));
            Err(problem.help(syntax_at(&span).choose(
                "inside \"double quotes\" `\\n` and `\\b` are escapes: write `/` in paths, or use 'single quotes'",
                "remove it",
            )))
        }
        DeValue::String(text) => Ok(Spanned { value: text.to_string(), span }),
        DeValue::Array(_) => Err(mistyped(key, value, "text").help("remove the brackets")),
        _ => Err(mistyped(key, value, "text")
            .help(syntax_at(&span).choose("write the value in \"quotes\"", "give a string"))),
    }
}

fn word(key: &str, value: &Value<'_>) -> Result<Text, Problem> {
    match value.get_ref() {
        DeValue::Integer(number) => Ok(Spanned { value: number.to_string(), span: value.span() }),
        _ => text(key, value),
    }
}

fn word_or_switch(key: &str, value: &Value<'_>) -> Result<Text, Problem> {
    match value.get_ref() {
        DeValue::Boolean(switch) => Ok(Spanned { value: switch.to_string(), span: value.span() }),
        _ => word(key, value),
    }
}

/// Help that shows how to write the key at `span`.
pub(crate) fn write(span: &Span, key: &str, value: &str) -> String {
    format!("write {}", syntax_at(span).key(key, value))
}

fn mistyped(key: &str, value: &Value<'_>, wanted: &str) -> Problem {
    let found = match value.get_ref() {
        DeValue::String(text) => return Problem::at(&value.span(), format!("`{key}` takes {wanted}, not `{text}`")),
        DeValue::Integer(_) | DeValue::Float(_) => "a number",
        DeValue::Boolean(_) => "a switch",
        DeValue::Datetime(_) => "a date",
        DeValue::Array(_) => "a list",
        DeValue::Table(_) => "a table",
    };
    Problem::at(&value.span(), format!("`{key}` takes {wanted}, not {found}"))
}
