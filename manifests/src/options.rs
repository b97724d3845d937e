//! Reads `[options]`, and gathers the names that conditions can test.

use crate::choices::{self, Declared};
use crate::condition::{self, Scope, Variable};
use crate::entries::Entry;
use crate::facts::{Fact, NAMES};
use crate::problem::{Problem, Problems, suggest};
use crate::span::{Text, syntax_at};
use crate::table::{Table, group};
use crate::trace::Trace;
use crate::value::{Checked, values};
use crate::{PLATFORMS, Selection, profiles, schema};

/// The platforms, the profile, the facts that `ask` gives, and the options.
pub(crate) fn resolve(
    entries: &[Entry<'_>],
    selection: &Selection,
    ask: &mut dyn FnMut(&str) -> Fact,
    trace: &mut Trace,
    problems: &mut Problems,
) -> Scope {
    let (profile, profiles) = (&selection.profile, profiles::names(entries));
    if !profiles.contains(profile) {
        problems.error(
            Problem::new(format!("there is no profile `{profile}`"))
                .help(suggest(profile, profiles.iter().map(String::as_str))),
        );
    }
    let mut built_in: Scope = PLATFORMS
        .iter()
        .map(|&name| (name.to_owned(), Variable::Switch(selection.platforms.contains(&name))))
        .collect();
    built_in.insert("profile".to_owned(), Variable::Text { value: profile.clone(), choices: profiles });
    built_in.extend(gather_facts(entries, ask));

    let (mut options, mut declared, mut aliases) = (Scope::new(), Declared::new(), Declared::new());
    for (name, entries) in group(entries, "options", problems) {
        if problems.take(check_name(name, &entries, &built_in)).is_some() {
            let table = Table::read(&entries, 2, schema::OPTION, &built_in, problems);
            options.extend(problems.take(default_of(name, &table)).map(|variable| (name.value.clone(), variable)));
            trace.variables.extend(table.text("env").map(|name| name.value.clone()));
            declared.insert(&name.value, (name, table));
        }
    }
    for (name, entries) in group(entries, "alias", problems) {
        let table = Table::read(&entries, 2, schema::ALIAS, &built_in, problems);
        problems.take(choices::check_alias(name, &table, &options));
        aliases.insert(&name.value, (name, table));
    }
    mark_lists_of_archs(entries, &mut options);
    if problems.is_clean() {
        choices::apply(&mut options, &declared, &aliases, selection, problems);
    }
    options.extend(built_in);
    options
}

/// The facts that any condition names.
fn gather_facts(entries: &[Entry<'_>], ask: &mut dyn FnMut(&str) -> Fact) -> Scope {
    let mut facts = Scope::new();
    let conditions = entries.iter().flat_map(|entry| &entry.conditions);
    for word in conditions.flat_map(|condition| condition::words(&condition.value)) {
        if NAMES.contains(&word) && !facts.contains_key(word) {
            facts.insert(word.to_owned(), Variable::Fact(ask(word)));
        }
    }
    facts
}

fn mark_lists_of_archs(entries: &[Entry<'_>], options: &mut Scope) {
    for Entry { path, value, .. } in entries {
        if !matches!(&path[..], [.., group, key] if group.value == "cuda" && key.value == "archs") {
            continue;
        }
        let items = value.get_ref().as_array().map_or(std::slice::from_ref(value), |items| &items[..]);
        for text in items.iter().filter_map(|item| item.get_ref().as_str()) {
            let name = text.trim_start_matches("{{").trim_end_matches("}}");
            if let Some(Variable::List { holds_archs, .. }) = options.get_mut(name) {
                *holds_archs = true;
            }
        }
    }
}

fn check_name(name: &Text, entries: &[&Entry<'_>], built_in: &Scope) -> Result<(), Problem> {
    let Text { value, span } = name;
    if built_in.contains_key(value) {
        return Err(Problem::at(
            span,
            format!("`{value}` already has a meaning in conditions, so it cannot name an option"),
        )
        .help(format!("rename it, such as `with-{value}`")));
    }
    condition::check_name(name, "an option")?;
    match entries.iter().find(|entry| entry.path.len() == 2 && !entry.value.get_ref().is_table()) {
        Some(entry) => Err(Problem::at(&entry.value.span(), format!("option `{value}` must be a table")).help(
            syntax_at(&entry.value.span())
                .choose(format!("write `{value} = {{ default = … }}`"), format!("set `options.{value}.default`")),
        )),
        None => Ok(()),
    }
}

fn default_of(name: &Text, table: &Table) -> Result<Variable, Problem> {
    let choices = values(table.list("values"));
    match (table.get("default"), table.span("values")) {
        (Some(Checked::Switch(_)), Some(span)) => {
            Err(Problem::at(span, format!("switch `{}` cannot have `values`", name.value))
                .help("remove `values`, or make the default one of them"))
        }
        (Some(Checked::Switch(value)), None) => Ok(Variable::Switch(*value)),
        (Some(Checked::List(_)), Some(span)) => {
            Err(Problem::at(span, format!("list `{}` cannot have `values`", name.value)).help("remove `values`"))
        }
        (Some(Checked::List(items)), None) => Ok(Variable::List { value: values(items).join(";"), holds_archs: false }),
        (Some(Checked::Text(default)), _) if choices.is_empty() || choices.contains(&default.value) => {
            Ok(Variable::Text { value: default.value.clone(), choices })
        }
        (Some(Checked::Text(default)), _) => {
            Err(Problem::at(&default.span, format!("the default of `{}` is not among its values", name.value))
                .help(suggest(&default.value, choices.iter().map(String::as_str))))
        }
        _ => {
            let value = choices.first().map_or("false".to_owned(), |first| format!("\"{first}\""));
            let help = format!("add {}", syntax_at(&name.span).key("default", &value));
            Err(Problem::at(&name.span, format!("option `{}` has no default", name.value)).help(help))
        }
    }
}
