//! Sorts entries into the manifest's top-level tables.

use indexmap::IndexMap;

use crate::condition::Scope;
use crate::entries::Entry;
use crate::problem::{Problem, Problems, suggest};
use crate::project::Kind;
use crate::table::Table;
use crate::value::Text;
use crate::{profiles, schema};

pub(crate) struct Sections {
    pub project: Table,
    /// With the chosen profile laid over them.
    pub defaults: Table,
    /// Whether that profile rests on `debug`.
    pub debug: bool,
    pub install: Table,
    pub tests: Vec<(Text, Table)>,
    pub sycl: Table,
    pub cuda: Table,
    pub link: Table,
    pub diagnostics: Table,
    /// In the order they were written.
    pub declarations: Vec<Declaration>,
}

/// One `[library.NAME]`, `[executable.NAME]` or `[import.NAME]`.
pub(crate) struct Declaration {
    pub name: Text,
    /// `None` for a library, whose table says.
    pub kind: Option<Kind>,
    pub table: Table,
}

pub(crate) fn read(entries: &[Entry<'_>], profile: &str, scope: &Scope, problems: &mut Problems) -> Sections {
    let known = || schema::TABLES.iter().map(|(name, ..)| *name);
    for Entry { path, .. } in entries {
        let Text { value, span } = &path[0];
        if !known().any(|name| name == value) {
            let help = match value.as_str() {
                "lib" | "libraries" => "did you mean `library`?".to_owned(),
                "bin" | "binary" | "program" => "did you mean `executable`?".to_owned(),
                "package" | "name" | "version" => "a name and version go under `[project]`".to_owned(),
                _ => suggest(value, known()),
            };
            problems.error(Problem::at(span, format!("a manifest has no table `{value}`")).help(help));
        }
    }
    let under = |name| under(entries, name);
    let mut declarations = Vec::new();
    let sections = [
        ("library", schema::LIBRARY, None),
        ("executable", schema::EXECUTABLE, Some(Kind::Executable)),
        ("import", schema::IMPORT, Some(Kind::Import)),
    ];
    for (section, schema, kind) in sections {
        for (name, entries) in group(&under(section), problems) {
            let mut table = Table::read(&entries, 2, schema, scope, problems);
            if kind == Some(Kind::Import) {
                table.make_public(&["include", "defines"]);
            }
            if table.exists {
                declarations.push(Declaration { name: name.clone(), kind, table });
            }
        }
    }
    declarations.sort_by_key(|declaration| declaration.name.span.start);
    let tests = group(&under("test"), problems).into_iter();
    let tests = tests.map(|(name, entries)| (name.clone(), Table::read(&entries, 2, schema::TEST, scope, problems)));
    let tests = tests.filter(|(_, table)| table.exists).collect();
    let mut defaults = Table::read(&under("defaults"), 1, schema::DEFAULTS, scope, problems);
    let debug = profiles::apply(entries, profile, scope, &mut defaults, problems);
    let mut table = |name, schema| Table::read(&under(name), 1, schema, scope, problems);
    Sections {
        project: table("project", schema::PROJECT),
        defaults,
        debug,
        tests,
        install: table("install", schema::INSTALL),
        sycl: table("sycl", schema::SYCL),
        cuda: table("cuda", schema::CUDA),
        link: table("link", schema::LINK),
        diagnostics: table("diagnostics", schema::DIAGNOSTICS),
        declarations,
    }
}

pub(crate) fn under<'a, 'b>(entries: &'a [Entry<'b>], section: &str) -> Vec<&'a Entry<'b>> {
    entries.iter().filter(|entry| entry.path[0].value == section).collect()
}

/// Groups the entries of `[SECTION.NAME]` tables by name.
pub(crate) fn group<'a, 'b>(entries: &[&'a Entry<'b>], problems: &mut Problems) -> Vec<(&'a Text, Vec<&'a Entry<'b>>)> {
    let mut groups: IndexMap<&str, (&Text, Vec<&Entry<'_>>)> = IndexMap::new();
    for &entry in entries {
        let section = &entry.path[0];
        let is_table = entry.value.get_ref().is_table();
        match &entry.path[1..] {
            [] if is_table => {}
            [name] if is_table || section.value == "options" => {
                groups.entry(&name.value).or_insert((name, Vec::new())).1.push(entry);
            }
            [] | [_] => problems.error(
                Problem::at(&section.span, format!("`{}` needs a name", section.value))
                    .help(format!("write `[{}.NAME]`, with its keys on the lines below", section.value)),
            ),
            [name, ..] => groups.entry(&name.value).or_insert((name, Vec::new())).1.push(entry),
        }
    }
    groups.into_values().collect()
}
