//! Applies `-D`, old names for options, and the variables that stand in for defaults.

use indexmap::IndexMap;
use opforge_base::Syntax;

use crate::Selection;
use crate::condition::{Scope, Variable, parse_switch};
use crate::problem::{Problem, Problems, nearest, suggest};
use crate::span::{Text, syntax_at};
use crate::table::Table;

/// `[options]` or `[alias.NAME]` tables, by name.
pub(crate) type Declared<'a> = IndexMap<&'a str, (&'a Text, Table)>;

/// `options` holds the defaults, and gets the values.
pub(crate) fn apply(
    options: &mut Scope,
    declared: &Declared<'_>,
    aliases: &Declared<'_>,
    selection: &Selection,
    problems: &mut Problems,
) {
    let syntax = problems.syntax;
    let (old, new): (Vec<_>, Vec<_>) =
        selection.options.iter().partition(|(name, _)| aliases.contains_key(name.as_str()));
    let mut chosen = IndexMap::<&str, (String, String)>::new();
    for (name, value) in new {
        problems.take(choose(options, &mut chosen, (name, value), syntax.option(name, value), syntax));
    }
    let direct = chosen.len();
    for (old_name, given) in old {
        let (table, said) = (&aliases[old_name.as_str()].1, syntax.option(old_name, given));
        let Some(name) = table.text("option").map(|text| text.value.as_str()) else { continue };
        let Some(value) = problems.take(meaning(table, old_name, given)) else { continue };
        let outdated = Problem::new(format!("`{old_name}` is an old name for a choice of `{name}`"));
        let winner = chosen.get_full(name).filter(|(index, ..)| *index < direct).map(|(.., winner)| winner.clone());
        let warning = match (value, winner) {
            (None, _) => outdated.help(format!("{said} chooses nothing, so leave it out")),
            (Some(value), Some((winning, how))) if winning != canonical(&options[name], value) => {
                Problem::new(format!("{said} means `{name}={value}`, and is ignored because of {how}"))
                    .help(format!("leave out {said}"))
            }
            (Some(value), _) => {
                problems.take(choose(options, &mut chosen, (name, value), said, syntax));
                outdated.help(format!("write {}", syntax.option(name, value)))
            }
        };
        problems.warn(warning);
    }
    for (name, (text, table)) in declared.iter().filter(|(name, _)| !chosen.contains_key(*name)) {
        let variable = table.text("env").and_then(|variable| Some((variable, (selection.variable?)(&variable.value)?)));
        if let Some((variable, value)) = variable.filter(|(_, value)| !value.is_empty()) {
            let blame = |problem: Problem| Problem {
                span: Some(variable.span.clone()),
                message: format!("{}, which is what {} holds", problem.message, variable.value),
                ..problem
            };
            problems.take(set(options, name, &value, syntax).map_err(blame));
        } else if table.switch("announce") == Some(true) {
            let choices = table.list("values").iter().map(|choice| choice.value.as_str()).collect::<Vec<_>>().join("|");
            let note = Problem::at(&text.span, format!("`{name}` was not set, so it is `{}`", options[*name].text()));
            problems.note(note.help(format!(
                "choose with {}",
                syntax.option(name, if choices.is_empty() { "VALUE" } else { &choices })
            )));
        }
    }
}

/// Every alias must lead to an option, and to values that it can have.
pub(crate) fn check_alias(name: &Text, table: &Table, options: &Scope) -> Result<(), Problem> {
    if options.contains_key(&name.value) {
        return Err(
            Problem::at(&name.span, format!("`{}` is both an option and an alias", name.value)).help("rename one")
        );
    }
    let syntax = syntax_at(&name.span);
    let help = format!("add {}", syntax.key("option", "\"NAME\""));
    let missing = || Problem::at(&name.span, format!("alias `{}` needs an option", name.value)).help(help);
    let option = table.text("option").ok_or_else(missing)?;
    let place = |text: &Text, problem| Problem { span: Some(text.span.clone()), ..problem };
    let mut trial: Scope = options
        .get_key_value(&option.value)
        .map(|(name, variable)| (name.clone(), variable.clone()))
        .into_iter()
        .collect();
    if trial.is_empty() {
        return Err(place(option, unknown(options, &option.value, "", syntax)));
    }
    ["on", "off"].into_iter().filter_map(|key| table.text(key)).try_for_each(|value| {
        set(&mut trial, &option.value, &value.value, syntax).map_err(|problem| place(value, problem))
    })
}

/// What the old flag sets its option to. One with neither `on` nor `off` was only renamed.
fn meaning<'a>(alias: &'a Table, name: &str, given: &'a str) -> Result<Option<&'a str>, Problem> {
    if alias.text("on").or(alias.text("off")).is_none() {
        return Ok(Some(given));
    }
    let is_on =
        parse_switch(given).ok_or_else(|| Problem::new(format!("`{name}` cannot be `{given}`")).help(SWITCH_HELP))?;
    Ok(alias.text(if is_on { "on" } else { "off" }).map(|text| text.value.as_str()))
}

/// Two values for one option are an error, since a script that meant one of them may have got the other.
fn choose<'a>(
    options: &mut Scope,
    chosen: &mut IndexMap<&'a str, (String, String)>,
    (name, value): (&'a str, &str),
    how: String,
    syntax: Syntax,
) -> Result<(), Problem> {
    set(options, name, value, syntax)?;
    let value = canonical(&options[name], value);
    match chosen.entry(name).or_insert_with(|| (value.clone(), how.clone())) {
        (first, first_how) if *first != value => {
            Err(Problem::new(format!("option `{name}` is set twice: by {first_how} and by {how}"))
                .help("give it one value"))
        }
        _ => Ok(()),
    }
}

fn canonical(variable: &Variable, value: &str) -> String {
    let switch = parse_switch(value).filter(|_| matches!(variable, Variable::Switch(_)));
    switch.map_or_else(|| value.to_owned(), |switch| switch.to_string())
}

const SWITCH_HELP: &str = "a switch takes true, false, on, off, 1 or 0";

fn set(options: &mut Scope, name: &str, new: &str, syntax: Syntax) -> Result<(), Problem> {
    let refused = || Problem::new(format!("option `{name}` cannot be `{new}`"));
    match options.get_mut(name) {
        Some(Variable::Switch(value)) => *value = parse_switch(new).ok_or_else(|| refused().help(SWITCH_HELP))?,
        Some(Variable::Text { choices, .. }) if !choices.is_empty() && !choices.iter().any(|choice| choice == new) => {
            let near = nearest(new, choices.iter().map(String::as_str)).filter(|_| !new.contains([',', ';']));
            let near = near.map_or(String::new(), |near| format!("did you mean `{near}`? "));
            return Err(refused().help(format!("{near}`{name}` takes one of: {}", choices.join(", "))));
        }
        Some(Variable::Text { value, .. } | Variable::List { value, .. }) => new.clone_into(value),
        Some(Variable::Fact(_)) | None => return Err(unknown(options, name, new, syntax)),
    }
    Ok(())
}

fn unknown(options: &Scope, name: &str, value: &str, syntax: Syntax) -> Problem {
    Problem::new(format!("the {} has no option `{name}`", syntax.whole())).help(match name {
        "profile" => syntax.choose(format!("write `--profile {value}`"), format!("write `.profile({value:?})`")),
        _ if options.is_empty() => format!(
            "`{}` sets an option declared under {}; macros go in `defines`",
            syntax.option_setter(),
            syntax.table("options")
        ),
        _ => suggest(name, options.keys().map(String::as_str)),
    })
}
