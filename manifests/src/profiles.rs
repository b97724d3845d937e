//! `[profile.NAME]`: named sets of defaults, each built on another.

use indexmap::IndexMap;

use crate::condition::{Scope, check_name};
use crate::entries::Entry;
use crate::problem::{Problem, Problems, suggest};
use crate::schema;
use crate::span::{Text, syntax_at};
use crate::table::{Table, group, under};
use crate::value::distinct;

const BUILT_IN: [&str; 2] = ["debug", "release"];

pub(crate) fn names(entries: &[Entry<'_>]) -> Vec<String> {
    let declared =
        under(entries, "profile").into_iter().filter_map(|entry| entry.path.get(1)).map(|name| name.value.as_str());
    distinct(BUILT_IN.into_iter().chain(declared).map(str::to_owned))
}

/// Adds the `chosen` profile and those under it to `defaults`. Returns whether they rest on `debug`.
pub(crate) fn apply(
    entries: &[Entry<'_>],
    chosen: &str,
    scope: &Scope,
    defaults: &mut Table,
    problems: &mut Problems,
) -> bool {
    let known = names(entries);
    let mut tables = IndexMap::new();
    for (name, entries) in group(entries, "profile", problems) {
        let table = Table::read(&entries, 2, schema::PROFILE, scope, problems);
        problems.take(check(name, &table, &known));
        tables.insert(name.value.as_str(), table);
    }

    let (mut chain, mut name) = (Vec::new(), chosen.to_owned());
    while let Some(table) = tables.swap_remove(name.as_str()) {
        let base = table.text("inherits").cloned();
        chain.push((name.clone(), table));
        let Some(base) = base else { break };
        if chain.iter().any(|(earlier, _)| *earlier == base.value) {
            problems.error(
                Problem::at(&base.span, format!("profile `{}` inherits from itself", base.value))
                    .help("end the chain with `release` or `debug`"),
            );
        }
        name = base.value;
    }
    for (_, table) in chain.into_iter().rev() {
        defaults.overlay(table);
    }
    name == "debug"
}

fn check(name: &Text, table: &Table, known: &[String]) -> Result<(), Problem> {
    check_name(name, "a profile")?;
    match (table.text("inherits"), BUILT_IN.contains(&name.value.as_str())) {
        (Some(base), true) => {
            let problem = Problem::at(&base.span, format!("`{}` is built in, so it inherits nothing", name.value));
            Err(problem.help("remove `inherits`"))
        }
        (None, false) => {
            let problem = Problem::at(&name.span, format!("profile `{}` needs a base", name.value));
            Err(problem.help(format!("add {} or `\"debug\"`", syntax_at(&name.span).key("inherits", "\"release\""))))
        }
        (Some(base), false) if !known.contains(&base.value) => {
            let problem = Problem::at(&base.span, format!("there is no profile `{}`", base.value));
            Err(problem.help(suggest(&base.value, known.iter().map(String::as_str))))
        }
        _ => Ok(()),
    }
}
