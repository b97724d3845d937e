//! Puts the values of options, `[variables]` and built-in names where the manifest writes `{{NAME}}`.
//!
//! Braces around anything else stay, since `{{1}}` is C++ too.

use indexmap::IndexMap;
use toml::de::DeValue;

use crate::condition::{Scope, Variable, is_name_character};
use crate::document::Document;
use crate::entries::{Entry, Value};
use crate::limits::Budget;
use crate::problem::{Problem, Problems, Span, nearest};
use crate::sections::{group, under};
use crate::table::Table;
use crate::tree::clean_path;
use crate::value::{Checked, Text};
use crate::{Selection, schema};

enum Meaning {
    Text(String),
    List(Vec<String>),
    /// The folder of the file that says it.
    Here,
}

pub(crate) struct Variables<'a> {
    known: IndexMap<String, Meaning>,
    document: &'a Document,
    budget: Budget,
}

pub(crate) fn substitute(
    entries: &mut [Entry<'_>],
    scope: &Scope,
    selection: &Selection,
    document: &Document,
    problems: &mut Problems,
) {
    let mut variables = Variables::new(document);
    let folder_of = |generator: &str| Meaning::Text(clean_path(selection.generated.join(generator).as_str()).into());
    variables.set("root", clean_path(document.directory().as_str()).as_str());
    variables.set("build", clean_path(selection.build_dir.as_str()).as_str());
    variables.set("target", &selection.target);
    if let Some(version) = Table::read(&under(entries, "project"), 1, schema::PROJECT, scope, problems).text("version")
    {
        variables.set("version", &version.value);
    }
    variables.known.extend(scope.iter().map(|(name, variable)| {
        let items = variable.text().split(';').filter(|item| !item.is_empty()).map(str::to_owned);
        let is_list = matches!(variable, Variable::List(_));
        (name.clone(), if is_list { Meaning::List(items.collect()) } else { Meaning::Text(variable.text().to_owned()) })
    }));

    let generators = group(&under(entries, "generate"), problems);
    let declared = group(&under(entries, "variables"), problems);
    let mut names = Budget::names();
    if !generators.iter().chain(&declared).all(|(name, _)| names.spend(1, &name.span, problems)) {
        return;
    }
    for (name, _) in &generators {
        problems.take(check_name(name, "a generator", scope.contains_key(&name.value).then_some("an option")));
        variables.known.insert(name.value.clone(), folder_of(&name.value));
    }
    for (index, (name, entries)) in declared.iter().enumerate() {
        let generator = generators.iter().any(|(other, _)| other.value == name.value).then_some("a generator");
        problems.take(check_name(
            name,
            "a variable",
            scope.contains_key(&name.value).then_some("an option").or(generator),
        ));
        let table = Table::read(entries, 2, schema::VARIABLE, scope, problems);
        for text in table.text("").into_iter().chain(table.list("")) {
            let later = |name: &&str| {
                !variables.known.contains_key(*name) && declared[index..].iter().any(|(later, _)| later.value == *name)
            };
            if let Some(later) = names_in(&text.value).find(later) {
                let problem = Problem::at(&text.span, format!("`{later}` is used before it has a value"));
                problems.error(problem.help("a variable can use only those that stand above it"));
            }
        }
        let meaning = match table.get("") {
            Some(Checked::Text(text)) => Meaning::Text(variables.text(&text.value, &text.span, problems)),
            None if !entries[0].value.get_ref().is_array() => Meaning::Text(String::new()),
            _ => Meaning::List(
                table.list("").iter().flat_map(|text| variables.items(&text.value, &text.span, problems)).collect(),
            ),
        };
        variables.known.insert(name.value.clone(), meaning);
    }

    for entry in entries {
        match (entry.path[0].value.as_str(), entry.path.get(1)) {
            ("variables" | "options", _) => {}
            ("generate", Some(name)) => {
                let shadowed = variables.known.insert("out".to_owned(), folder_of(&name.value));
                variables.fill(&mut entry.value, problems);
                variables.known.swap_remove("out");
                variables.known.extend(shadowed.map(|meaning| ("out".to_owned(), meaning)));
            }
            _ => variables.fill(&mut entry.value, problems),
        }
    }
}

fn check_name(Text { value, span }: &Text, what: &str, taken_by: Option<&str>) -> Result<(), Problem> {
    if value.is_empty() || !value.chars().all(is_name_character) {
        return Err(Problem::at(span, format!("`{value}` cannot name {what}")).help("use letters, digits, `-` and `_`"));
    }
    taken_by.map_or(Ok(()), |other| {
        Err(Problem::at(span, format!("`{value}` names both {other} and {what}")).help("rename one"))
    })
}

fn names_in(text: &str) -> impl Iterator<Item = &str> {
    text.split("{{").skip(1).filter_map(|piece| Some(piece.split_once("}}")?.0))
}

impl<'a> Variables<'a> {
    /// Knows only `here`.
    pub(crate) fn new(document: &'a Document) -> Self {
        Self { known: IndexMap::from([("here".to_owned(), Meaning::Here)]), document, budget: Budget::settings() }
    }

    fn set(&mut self, name: &str, value: &str) {
        self.known.insert(name.to_owned(), Meaning::Text(value.to_owned()));
    }

    /// The TOML parser bounds the nesting, and so this recursion.
    pub(crate) fn fill(&mut self, value: &mut Value<'_>, problems: &mut Problems) {
        let span = value.span();
        match value.get_mut() {
            DeValue::String(text) if text.contains("{{") && self.list(text).is_some() => {
                let items = self.items(text, &span, problems).into_iter();
                *value.get_mut() =
                    DeValue::Array(items.map(|item| Value::new(span.clone(), DeValue::String(item.into()))).collect());
            }
            DeValue::String(text) if text.contains("{{") => *text = self.text(text, &span, problems).into(),
            DeValue::Table(table) => table.iter_mut().for_each(|(_, value)| self.fill(value, problems)),
            DeValue::Array(items) => {
                let is_list = |item: &Value<'_>| item.get_ref().as_str().is_some_and(|text| self.list(text).is_some());
                let spliced: Vec<usize> = (0..items.len()).filter(|&index| is_list(&items[index])).collect();
                items.iter_mut().for_each(|item| self.fill(item, problems));
                if !spliced.is_empty() {
                    let flat = items.iter().enumerate().flat_map(|(index, item)| match item.get_ref() {
                        DeValue::Array(inner) if spliced.binary_search(&index).is_ok() => &inner[..],
                        _ => std::slice::from_ref(item),
                    });
                    *items = flat.cloned().collect();
                }
            }
            _ => {}
        }
    }

    /// The list that is all of `text`.
    fn list(&self, text: &str) -> Option<&[String]> {
        let meaning = self.known.get(text.strip_prefix("{{")?.strip_suffix("}}")?)?;
        if let Meaning::List(list) = meaning { Some(list) } else { None }
    }

    fn items(&mut self, text: &str, span: &Span, problems: &mut Problems) -> Vec<String> {
        let Some(list) = self.list(text) else { return vec![self.text(text, span, problems)] };
        let weight = list.iter().map(|item| item.len() + 2 * size_of::<Value<'_>>()).sum();
        let fits = self.budget.spend(weight, span, problems);
        self.list(text).filter(|_| fits).unwrap_or_default().to_vec()
    }

    fn text(&mut self, text: &str, span: &Span, problems: &mut Problems) -> String {
        let mut pieces = text.split("{{");
        let mut result = pieces.next().unwrap_or("").to_owned();
        for piece in pieces {
            let (name, rest) = piece.split_once("}}").unwrap_or(("", ""));
            let here;
            let value = match self.known.get(name) {
                Some(Meaning::Text(value)) => Some(value.as_str()),
                Some(Meaning::Here) => {
                    here = clean_path(self.document.folder_of(span).as_str());
                    Some(here.as_str())
                }
                Some(Meaning::List(_)) => {
                    let problem = Problem::at(span, format!("`{name}` is a list, so it cannot be part of a text"));
                    problems.error(problem.help(format!("make `\"{{{{{name}}}}}\"` an item of its own")));
                    None
                }
                None => {
                    self.doubt(name, span, problems);
                    None
                }
            };
            match value.filter(|value| self.budget.spend(value.len(), span, problems)) {
                Some(value) => result.extend([value, rest]),
                None => result.extend(["{{", piece]),
            }
        }
        result
    }

    fn doubt(&self, name: &str, span: &Span, problems: &mut Problems) {
        if name.len() > 2
            && name.chars().all(is_name_character)
            && problems.takes_warnings()
            && let Some(near) = nearest(name, self.known.keys().map(String::as_str))
        {
            let problem = Problem::at(span, format!("there is no variable `{name}`, so its braces stay"));
            problems.warn(problem.help(format!("did you mean `{{{{{near}}}}}`?")));
        }
    }
}
