//! Puts the values of options, `[variables]` and built-in names where the manifest writes `{{NAME}}`.
//!
//! Braces around anything else stay, since `{{1}}` is C++ too.

use indexmap::{IndexMap, IndexSet};
use toml::de::DeValue;

use crate::condition::{self, Scope, Variable, is_name_character};
use crate::document::Document;
use crate::entries::{Entry, Value, strings};
use crate::limits::Budget;
use crate::problem::{Problem, Problems, nearest, suggest};
use crate::span::{Span, Text, syntax_at};
use crate::table::{Table, group, under};
use crate::tree::clean_path;
use crate::value::Checked;
use crate::{Selection, schema};

enum Meaning {
    Text(String),
    List(Vec<String>),
    /// The directory of the file that says it.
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
    let mut variables = Variables::built_in(selection, document);
    let directory_of = |generator: &str| Meaning::Text(clean_path(selection.generated.join(generator).as_str()).into());
    for (name, variable) in scope {
        let meaning = match variable {
            Variable::Fact(_) => continue,
            Variable::List { value, .. } => {
                Meaning::List(value.split(';').filter(|item| !item.is_empty()).map(str::to_owned).collect())
            }
            _ => Meaning::Text(variable.text().to_owned()),
        };
        variables.known.insert(name.clone(), meaning);
    }
    // The version may be made of variables, and variables of the version.
    let project = Table::read(&under(entries, "project"), 1, schema::PROJECT, scope, problems);
    let mut version = project.text("version").filter(|_| !scope.contains_key("version"));
    let mut set_version = |variables: &mut Variables<'_>, is_last: bool, problems: &mut Problems| {
        let is_ready =
            |text: &mut &Text| is_last || names_in(&text.value).all(|name| variables.known.contains_key(name));
        if let Some(text) = version.take_if(is_ready) {
            let value = variables.text(&text.value, &text.span, problems);
            variables.known.entry("version".to_owned()).or_insert(Meaning::Text(value));
        }
    };
    set_version(&mut variables, false, problems);

    let generators = group(entries, "generate", problems);
    let declared = group(entries, "variables", problems);
    let mut names = Budget::names();
    if !generators.iter().chain(&declared).all(|(name, _)| names.spend(1, &name.span, problems)) {
        return;
    }
    for (name, _) in &generators {
        problems.take(check_name(name, "a generator", scope.contains_key(&name.value).then_some("an option")));
        variables.known.insert(name.value.clone(), directory_of(&name.value));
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
        set_version(&mut variables, false, problems);
    }
    set_version(&mut variables, true, problems);

    let mut written = IndexMap::new();
    for entry in entries {
        variables.fill_keys(entry, &mut written, problems);
        entry.has_variables = strings(&mut entry.value).iter().any(|text| variables.is_in(text));
        match (entry.path[0].value.as_str(), entry.path.get(1)) {
            ("variables" | "options", _) => {}
            ("generate", Some(name)) => {
                let shadowed = variables.known.insert("out".to_owned(), directory_of(&name.value));
                variables.fill(&mut entry.value, problems);
                variables.known.swap_remove("out");
                variables.known.extend(shadowed.map(|meaning| ("out".to_owned(), meaning)));
            }
            ("import", _) if variables.empties_root(entry) => *entry.value.get_mut() = DeValue::String("".into()),
            _ => variables.fill(&mut entry.value, problems),
        }
    }
}

/// Options come before all other names, so their defaults can use only the built-in ones.
pub(crate) fn fill_defaults(
    entries: &mut [Entry<'_>],
    selection: &Selection,
    document: &Document,
    problems: &mut Problems,
) {
    let mut variables = Variables::built_in(selection, document);
    variables.set("profile", &selection.profile);
    let declared = entries.iter().filter(|entry| ["options", "variables"].contains(&entry.path[0].value.as_str()));
    let declared: IndexSet<String> = declared.filter_map(|entry| Some(entry.path.get(1)?.value.clone())).collect();
    for entry in entries.iter_mut().filter(|entry| entry.path[0].value == "options") {
        if entry.path.get(2).is_none_or(|key| key.value != "default") {
            continue;
        }
        variables.fill(&mut entry.value, problems);
        for text in strings(&mut entry.value) {
            if let Some(name) = names_in(text.get_ref().as_str().unwrap_or("")).find(|name| declared.contains(*name)) {
                let problem = Problem::at(&text.span(), format!("an option's default cannot use `{name}`"));
                problems.error(
                    problem.help(format!("put the two together under {}", syntax_at(&text.span()).table("variables"))),
                );
            }
        }
    }
}

fn check_name(name: &Text, what: &str, taken_by: Option<&str>) -> Result<(), Problem> {
    condition::check_name(name, what)?;
    let Some(other) = taken_by else { return Ok(()) };
    Err(Problem::at(&name.span, format!("`{}` names both {other} and {what}", name.value)).help("rename one"))
}

fn names_in(text: &str) -> impl Iterator<Item = &str> {
    text.split("{{").skip(1).filter_map(|piece| Some(piece.split_once("}}")?.0))
}

impl<'a> Variables<'a> {
    /// Knows only `here`.
    pub(crate) fn new(document: &'a Document) -> Self {
        Self { known: IndexMap::from([("here".to_owned(), Meaning::Here)]), document, budget: Budget::settings() }
    }

    fn built_in(selection: &Selection, document: &'a Document) -> Self {
        let mut variables = Self::new(document);
        variables.set("root", clean_path(document.directory().as_str()).as_str());
        variables.set("build", clean_path(selection.build_dir.as_str()).as_str());
        variables.set("target", &selection.target);
        variables
    }

    fn is_in(&self, text: &Value<'_>) -> bool {
        names_in(text.get_ref().as_str().unwrap_or("")).any(|name| self.known.contains_key(name))
    }

    /// Whether the entry is a `root` that starts with an empty variable. `{{sdk}}/cuda` would become `/cuda`.
    fn empties_root(&self, entry: &Entry<'_>) -> bool {
        let text = entry.value.get_ref().as_str().filter(|_| entry.path.len() == 3 && entry.path[2].value == "root");
        let Some((name, rest)) = text.and_then(|text| text.strip_prefix("{{")?.split_once("}}")) else { return false };
        rest.starts_with(['/', '\\']) && matches!(self.known.get(name), Some(Meaning::Text(value)) if value.is_empty())
    }

    /// Fills in the name of a target or test, and the glob of a `file` table. `written` has each name that was seen
    /// so far, with how it was written.
    fn fill_keys(
        &mut self,
        entry: &mut Entry<'_>,
        written: &mut IndexMap<(String, String), String>,
        problems: &mut Problems,
    ) {
        let [section, name, rest @ ..] = &mut entry.path[..] else { return };
        if !["library", "executable", "import", "test"].contains(&section.value.as_str()) {
            return;
        }
        if let [key, glob, ..] = rest
            && key.value == "file"
        {
            glob.value = self.text(&glob.value, &glob.span, problems);
        }
        let filled = self.text(&name.value, &name.span, problems);
        if let Some(unknown) = names_in(&filled).next() {
            let problem = Problem::at(&name.span, format!("there is no variable `{unknown}`"));
            problems.error(problem.help(suggest(unknown, self.known.keys().map(String::as_str))));
        }
        let first = written.entry((section.value.clone(), filled.clone())).or_insert_with(|| name.value.clone());
        if *first != name.value {
            let problem = Problem::at(&name.span, format!("`{first}` and `{}` both come to `{filled}`", name.value));
            problems.error(problem.help("rename one"));
        }
        name.value = filled;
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
            DeValue::Table(table) => {
                for (_, value) in table.iter_mut() {
                    self.fill(value, problems);
                }
            }
            DeValue::Array(items) => {
                let is_list = |item: &Value<'_>| item.get_ref().as_str().is_some_and(|text| self.list(text).is_some());
                let spliced: Vec<usize> = (0..items.len()).filter(|&index| is_list(&items[index])).collect();
                for item in items.iter_mut() {
                    self.fill(item, problems);
                }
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
                    here = clean_path(self.document.directory_of(span).as_str());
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
