//! Flattens the TOML tree into dotted keys, each with the conditions that guard it.
//!
//! `when` may stand at any depth, so lifting it out here lets every later step ignore it. Reading the tree by hand
//! keeps a span on each key and value, which serde's `flatten` would lose.

use toml::de::{DeTable, DeValue};

use crate::limits::{self, Budget};
use crate::problem::{Problem, Problems};
use crate::span::{Span, Spanned, syntax_at};

pub(crate) type Value<'a> = toml::Spanned<DeValue<'a>>;

pub(crate) struct Entry<'a> {
    /// The dotted key, without its `when.CONDITION` parts.
    pub path: Vec<Spanned<String>>,
    /// Anything but a table with keys.
    pub value: Value<'a>,
    pub conditions: Vec<Spanned<String>>,
    /// Its value was written with `{{NAME}}`.
    pub has_variables: bool,
}

/// Holds all the files of a manifest to one set of limits.
pub(crate) struct Parser {
    marks: usize,
    keys: Budget,
}

impl Default for Parser {
    fn default() -> Self {
        Self { marks: 0, keys: Budget::keys() }
    }
}

impl Parser {
    /// One file's entries, in the order they were written. Its spans begin at `start`.
    pub(crate) fn parse<'a>(
        &mut self,
        text: &'a str,
        start: usize,
        conditions: &[Spanned<String>],
        problems: &mut Problems,
    ) -> Vec<Entry<'a>> {
        let parsed = limits::check_text(text, &mut self.marks).and_then(|()| {
            DeTable::parse(text).map_err(|error| syntax_problem(text, error.message(), error.span().unwrap_or(0..0)))
        });
        let moved = |problem: Problem| Problem { span: problem.span.map(|span| shift(span, start)), ..problem };
        let Some(root) = problems.take(parsed.map_err(moved)).map(toml::Spanned::into_inner) else { return Vec::new() };
        self.entries(if start == 0 { root } else { shift_table(root, start) }, conditions, problems)
    }

    pub(crate) fn entries<'a>(
        &mut self,
        root: DeTable<'a>,
        conditions: &[Spanned<String>],
        problems: &mut Problems,
    ) -> Vec<Entry<'a>> {
        let mut entries = Vec::new();
        flatten(root, &[], conditions, &mut entries, &mut self.keys, problems);
        entries.sort_by_key(|entry| entry.value.span().start);
        entries
    }
}

fn shift(span: Span, by: usize) -> Span {
    span.start + by..span.end + by
}

fn shift_table(table: DeTable<'_>, by: usize) -> DeTable<'_> {
    let shifted = table
        .into_iter()
        .map(|(key, value)| (toml::Spanned::new(shift(key.span(), by), key.into_inner()), shift_value(value, by)));
    shifted.collect()
}

fn shift_value(value: Value<'_>, by: usize) -> Value<'_> {
    let span = shift(value.span(), by);
    let value = match value.into_inner() {
        DeValue::Array(items) => DeValue::Array(items.into_iter().map(|item| shift_value(item, by)).collect()),
        DeValue::Table(table) => DeValue::Table(shift_table(table, by)),
        other => other,
    };
    Value::new(span, value)
}

/// The texts in a value, at any depth.
pub(crate) fn strings<'a, 'b>(value: &'a mut Value<'b>) -> Vec<&'a mut Value<'b>> {
    if value.get_ref().is_str() {
        return vec![value];
    }
    match value.get_mut() {
        DeValue::Array(items) => items.iter_mut().flat_map(strings).collect(),
        DeValue::Table(table) => table.iter_mut().flat_map(|(_, value)| strings(value)).collect(),
        _ => Vec::new(),
    }
}

/// The TOML parser bounds the nesting, and so this recursion.
fn flatten<'a>(
    table: DeTable<'a>,
    path: &[Spanned<String>],
    conditions: &[Spanned<String>],
    entries: &mut Vec<Entry<'a>>,
    budget: &mut Budget,
    problems: &mut Problems,
) {
    for (key, value) in table {
        let key = Spanned { span: key.span(), value: key.into_inner().into_owned() };
        if problems.take(limits::check_nesting(path.len() + conditions.len() + 1, &key.span)).is_none()
            || !budget.spend(limits::weight(path.iter().chain(conditions).chain([&key])), &key.span, problems)
        {
            return;
        }
        if key.value != "when" {
            let path = [path, &[key]].concat();
            let span = value.span();
            match value.into_inner() {
                DeValue::Table(table) if !table.is_empty() => {
                    flatten(table, &path, conditions, entries, budget, problems)
                }
                value => {
                    let value = Value::new(span, value);
                    entries.push(Entry { path, value, conditions: conditions.to_vec(), has_variables: false })
                }
            }
            continue;
        }
        let malformed = |span: &Span| {
            Problem::at(span, "`when` needs a condition and then a key, and cannot be a name").help(
                syntax_at(span).choose(
                    "write `when.CONDITION.KEY = VALUE`, such as `when.windows.defines = [\"NOMINMAX\"]`",
                    "call `.when(CONDITION, …)`",
                ),
            )
        };
        let DeValue::Table(guarded) = value.into_inner() else {
            problems.error(malformed(&key.span));
            continue;
        };
        for (condition, value) in guarded {
            let condition = Spanned { span: condition.span(), value: condition.into_inner().into_owned() };
            if !budget.spend(limits::weight(conditions.iter().chain([&condition])), &condition.span, problems) {
                return;
            }
            match value.into_inner() {
                DeValue::Table(table) => {
                    flatten(table, path, &[conditions, &[condition]].concat(), entries, budget, problems)
                }
                _ => problems.error(malformed(&condition.span)),
            }
        }
    }
}

fn syntax_problem(text: &str, message: &str, span: Span) -> Problem {
    let before = text.get(..span.start).unwrap_or("");
    let line = text[before.rfind('\n').map_or(0, |newline| newline + 1)..].lines().next().unwrap_or("");
    let problem = Problem::at(&span, format!("this is not valid TOML: {}", message.trim_end()));
    if line.contains('\r') {
        problem.help("save the file with LF or CRLF line ends, not CR alone")
    } else if line.contains(|c: char| c.is_whitespace() && !c.is_ascii()) {
        problem.help("replace the no-break or other special space with a plain one")
    } else if line.contains(['\u{2018}', '\u{2019}', '\u{201C}', '\u{201D}']) {
        problem.help("replace the curly quotes with straight ones")
    } else if line.contains('\\') {
        problem
            .help("inside \"double quotes\" a backslash starts an escape: write `/` in paths, or use 'single quotes'")
    } else if line.contains("when.")
        && !line.contains("when.'")
        && (line.contains(['!', '&', '|']) || line.contains("=="))
    {
        problem.help("quote an expression as one key: `when.'layout == \"merged\"'.kind = \"object\"`")
    } else if message.contains("duplicate") {
        problem.help("a table or key may be given once: merge the two")
    } else {
        problem.help("a line is `[table]` or `key = value`; text goes in \"quotes\", and lists in [\"a\", \"b\"]")
    }
}
