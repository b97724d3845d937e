//! `[profile.NAME]`: named sets of defaults, each built on another.

use indexmap::IndexMap;

use crate::condition::Scope;
use crate::entries::Entry;
use crate::problem::{Problem, Problems, suggest};
use crate::schema;
use crate::span::syntax_at;
use crate::table::{Table, group, under};

const BUILT_IN: [&str; 2] = ["debug", "release"];

pub(crate) fn names(entries: &[Entry<'_>]) -> Vec<String> {
    let declared =
        under(entries, "profile").into_iter().filter_map(|entry| entry.path.get(1)).map(|name| name.value.as_str());
    BUILT_IN.into_iter().chain(declared).collect::<indexmap::IndexSet<_>>().into_iter().map(str::to_owned).collect()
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
    for (name, entries) in group(&under(entries, "profile"), problems) {
        let table = Table::read(&entries, 2, schema::PROFILE, scope, problems);
        let problem = match (table.text("inherits"), BUILT_IN.contains(&name.value.as_str())) {
            _ if name.value.is_empty() || !name.value.chars().all(crate::condition::is_name_character) => Some(
                Problem::at(&name.span, format!("`{}` cannot name a profile", name.value))
                    .help("use letters, digits, `-` and `_`"),
            ),
            (Some(base), true) => Some(
                Problem::at(&base.span, format!("`{}` is built in, so it inherits nothing", name.value))
                    .help("remove `inherits`"),
            ),
            (None, false) => Some(
                Problem::at(&name.span, format!("profile `{}` needs a base", name.value))
                    .help(format!("add {} or `\"debug\"`", syntax_at(&name.span).key("inherits", "\"release\""))),
            ),
            (Some(base), false) if !known.contains(&base.value) => Some(
                Problem::at(&base.span, format!("there is no profile `{}`", base.value))
                    .help(suggest(&base.value, known.iter().map(String::as_str))),
            ),
            _ => None,
        };
        if let Some(problem) = problem {
            problems.error(problem);
        }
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
