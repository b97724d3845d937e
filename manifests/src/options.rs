//! Gives each option its value, from `-D` or its default.

use indexmap::IndexMap;

use crate::condition::{Scope, Variable, is_name_character, parse_switch};
use crate::entries::Entry;
use crate::problem::{Problem, Problems, nearest, suggest};
use crate::sections::group;
use crate::table::Table;
use crate::value::{Checked, Text};
use crate::{PLATFORMS, Selection, schema};

const PROFILES: [&str; 2] = ["debug", "release"];

/// The platforms, the profile and the options.
pub(crate) fn resolve(entries: &[Entry<'_>], selection: &Selection, problems: &mut Problems) -> Scope {
    let profile = &selection.profile;
    if !PROFILES.contains(&profile.as_str()) {
        problems.error(Problem::new(format!("there is no profile `{profile}`")).help(suggest(profile, PROFILES)));
    }
    let mut built_in: Scope = PLATFORMS
        .iter()
        .map(|&name| (name.to_owned(), Variable::Switch(selection.platforms.contains(&name))))
        .collect();
    let choices = PROFILES.map(str::to_owned).to_vec();
    built_in.insert("profile".to_owned(), Variable::Text { value: profile.clone(), choices });

    let declared: Vec<&Entry<'_>> = entries.iter().filter(|entry| entry.path[0].value == "options").collect();
    let mut options = IndexMap::new();
    for (name, entries) in group(&declared, problems) {
        if let Some(variable) = problems.take(check_name(name, &entries, &built_in)).and_then(|()| {
            let table = Table::read(&entries, 2, schema::OPTION, &built_in, problems);
            problems.take(default_of(name, &table))
        }) {
            options.insert(name.value.clone(), variable);
        }
    }
    if problems.is_clean() {
        for (name, value) in &selection.options {
            problems.take(set(&mut options, name, value));
        }
    }
    options.extend(built_in);
    options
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
    if value.is_empty() || !value.chars().all(is_name_character) {
        return Err(
            Problem::at(span, format!("`{value}` cannot name an option")).help("use letters, digits, `-` and `_`")
        );
    }
    match entries.iter().find(|entry| entry.path.len() == 2 && !entry.value.get_ref().is_table()) {
        Some(entry) => Err(Problem::at(&entry.value.span(), format!("option `{value}` must be a table"))
            .help(format!("write `{value} = {{ default = … }}`"))),
        None => Ok(()),
    }
}

fn default_of(name: &Text, table: &Table) -> Result<Variable, Problem> {
    let choices: Vec<String> = table.list("values").iter().map(|choice| choice.value.clone()).collect();
    match (table.get("default"), table.span("values")) {
        (Some(Checked::Switch(_)), Some(span)) => {
            Err(Problem::at(span, format!("switch `{}` cannot have `values`", name.value))
                .help("remove `values`, or make the default one of them"))
        }
        (Some(Checked::Switch(value)), None) => Ok(Variable::Switch(*value)),
        (Some(Checked::Text(default)), _) if choices.is_empty() || choices.contains(&default.value) => {
            Ok(Variable::Text { value: default.value.clone(), choices })
        }
        (Some(Checked::Text(default)), _) => {
            Err(Problem::at(&default.span, format!("the default of `{}` is not among its values", name.value))
                .help(suggest(&default.value, choices.iter().map(String::as_str))))
        }
        _ => Err(Problem::at(&name.span, format!("option `{}` has no default", name.value)).help(
            match choices.first() {
                Some(first) => format!("add `default = \"{first}\"`"),
                None => "add `default = false`".to_owned(),
            },
        )),
    }
}

fn set(options: &mut Scope, name: &str, new: &str) -> Result<(), Problem> {
    let refused = || Problem::new(format!("option `{name}` cannot be `{new}`"));
    match options.get_mut(name) {
        Some(Variable::Switch(value)) => {
            *value = parse_switch(new).ok_or_else(|| refused().help("a switch takes true, false, on, off, 1 or 0"))?;
        }
        Some(Variable::Text { value, choices }) => {
            if !choices.is_empty() && !choices.iter().any(|choice| choice == new) {
                let all = choices.join(", ");
                let near = nearest(new, choices.iter().map(String::as_str));
                let near = near.map_or(String::new(), |near| format!("did you mean `{near}`? "));
                return Err(refused().help(format!("{near}`{name}` takes one of: {all}")));
            }
            new.clone_into(value);
        }
        None => {
            return Err(Problem::new(format!("the manifest has no option `{name}`")).help(match name {
                "profile" => format!("write `--profile {new}`"),
                _ if options.is_empty() => {
                    "`-D` sets an option declared under `[options]`; macros go in `defines`".to_owned()
                }
                _ => suggest(name, options.keys().map(String::as_str)),
            }));
        }
    }
    Ok(())
}
