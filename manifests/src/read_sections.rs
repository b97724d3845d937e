//! Sorts a manifest's entries into its sections, and checks each by its schema.

use opforge_base::Syntax;

use crate::condition::Scope;
use crate::declaration::Declaration;
use crate::entries::Entry;
use crate::limits::Budget;
use crate::problem::{Problem, Problems, suggest};
use crate::project::Kind;
use crate::sections::Sections;
use crate::span::{Span, Text, syntax_at};
use crate::table::{Table, group, under};
use crate::{Selection, generators, profiles, python, schema};

pub(crate) fn read(
    entries: &[Entry<'_>],
    origin: Span,
    selection: &Selection,
    scope: &Scope,
    problems: &mut Problems,
) -> Sections {
    let known = || schema::TABLES.iter().map(|(name, ..)| *name);
    for Entry { path, .. } in entries {
        let Text { value, span } = &path[0];
        let syntax = syntax_at(span);
        if !known().any(|name| name == value) {
            let help = match value.as_str() {
                "lib" | "libraries" => "did you mean `library`?".to_owned(),
                "bin" | "binary" | "program" => "did you mean `executable`?".to_owned(),
                "generator" | "generators" => "did you mean `generate`?".to_owned(),
                "c++" | "cpp" => "did you mean `cxx`?".to_owned(),
                "include" if syntax == Syntax::Toml => {
                    "write `include = [\"FILE.toml\"]`, above the first table".to_owned()
                }
                "package" | "name" | "version" => format!("a name and version go under {}", syntax.table("project")),
                _ => suggest(value, known()),
            };
            problems.error(Problem::at(span, format!("a {} has no table `{value}`", syntax.whole())).help(help));
        }
    }
    let under = |name| under(entries, name);
    let mut declarations = Vec::new();
    let sections = [
        ("library", schema::LIBRARY, None),
        ("executable", schema::EXECUTABLE, Some(Kind::Executable)),
        ("import", schema::IMPORT, Some(Kind::Import)),
    ];
    let mut copies = Budget::combinations();
    for (section, schema, kind) in sections {
        for (name, entries) in group(entries, section, problems) {
            declarations.extend(Declaration::read(name, (kind, schema), entries, scope, &mut copies, problems));
        }
    }
    declarations.sort_by_key(|declaration| declaration.name.span.start);
    let mut named = |section, schema| -> Vec<(Text, Table)> {
        let groups = group(entries, section, problems).into_iter();
        let tables = groups.map(|(name, entries)| (name.clone(), Table::read(&entries, 2, schema, scope, problems)));
        tables.filter(|(_, table)| table.exists).collect()
    };
    let (tests, generators) = (named("test", schema::TEST), named("generate", schema::GENERATE));
    let is_clean = problems.is_clean();
    for (name, table) in generators.iter().filter(|_| is_clean) {
        problems.take(generators::check(name, table));
    }
    let mut defaults = Table::read(&under("defaults"), 1, schema::DEFAULTS, scope, problems);
    let debug = profiles::apply(entries, &selection.profile, scope, &mut defaults, problems);
    let mut table = |name, schema| Table::read(&under(name), 1, schema, scope, problems);
    let mut languages = Table::default();
    for (name, schema) in schema::LANGUAGES {
        languages.overlay(table(name, schema).prefixed(name));
    }
    let mut sections = Sections {
        origin,
        project: table("project", schema::PROJECT),
        defaults,
        debug,
        is_for_windows: selection.platforms.contains(&"windows"),
        names_outputs: true,
        tests,
        install: table("install", schema::INSTALL),
        generators,
        generated: selection.generated.clone(),
        languages,
        link: table("link", schema::LINK),
        diagnostics: table("diagnostics", schema::DIAGNOSTICS),
        declarations,
    };
    sections.include_generators();
    python::add_imports(&mut sections);
    sections
}
