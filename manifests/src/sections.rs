//! Sorts entries into the manifest's top-level tables.

use camino::Utf8PathBuf;
use indexmap::IndexMap;
use opforge_base::Syntax;

use crate::condition::Scope;
use crate::declaration::Declaration;
use crate::description::syntax_at;
use crate::entries::Entry;
use crate::limits::Budget;
use crate::problem::{Problem, Problems, Span, suggest};
use crate::project::Kind;
use crate::table::{self, Table};
use crate::value::Text;
use crate::{Selection, generators, profiles, python, schema};

pub(crate) struct Sections {
    /// The place of what concerns them all.
    pub origin: Span,
    pub project: Table,
    /// With the chosen profile laid over them.
    pub defaults: Table,
    /// Whether that profile rests on `debug`.
    pub debug: bool,
    pub is_for_windows: bool,
    /// Whether `output` applies. A generator knows its program by the target's name.
    pub names_outputs: bool,
    pub install: Table,
    pub tests: Vec<(Text, Table)>,
    pub generators: Vec<(Text, Table)>,
    /// Where each generator has its directory.
    pub generated: Utf8PathBuf,
    /// `[sycl]` and its like, each key under its table's name.
    pub languages: Table,
    pub link: Table,
    pub diagnostics: Table,
    /// In the order they were written.
    pub declarations: Vec<Declaration>,
}

impl Sections {
    /// The names that a declaration depends on, each with whether it does so publicly.
    pub(crate) fn deps_of<'a>(&'a self, own: &'a Declaration) -> impl Iterator<Item = (&'a Text, bool)> {
        let defaults = self.defaults.list("deps");
        // What `[defaults]` depends on does not itself start from those dependencies.
        let is_exempt = own.kind == Some(Kind::Import) || defaults.iter().any(|text| text.value == own.name.value);
        let defaults = if is_exempt { &[] } else { defaults };
        let private = defaults.iter().chain(own.table.list("deps")).map(|text| (text, false));
        private.chain(own.table.list("public.deps").iter().map(|text| (text, true)))
    }

    /// A generator in `deps` stands for its directory in `include`. A target of the same name comes first.
    fn include_generators(&mut self) {
        let is_target = |name: &Text| self.declarations.iter().any(|it| it.name.value == name.value);
        let names = self.generators.iter().map(|(name, _)| (name.value.clone(), is_target(name)));
        let names: IndexMap<String, bool> = names.collect();
        if names.is_empty() {
            return;
        }
        let include = |own: &str, table: &mut Table| {
            for (from, to) in [("deps", "include"), ("public.deps", "public.include")] {
                let mut directories = table.extract(from, |text| {
                    names.get(&text.value).is_some_and(|is_target| !is_target || text.value == own)
                });
                for text in &mut directories {
                    text.value = crate::tree::clean_path(self.generated.join(&text.value).as_str()).into();
                }
                table.append(to, directories);
            }
        };
        include("", &mut self.defaults);
        for Declaration { name, table, variants, .. } in &mut self.declarations {
            include(&name.value, table);
            for variant in variants {
                include(&name.value, &mut variant.table);
            }
        }
    }
}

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
        for (name, entries) in group(&under(section), problems) {
            declarations.extend(Declaration::read(name, (kind, schema), entries, scope, &mut copies, problems));
        }
    }
    declarations.sort_by_key(|declaration| declaration.name.span.start);
    let mut named = |section, schema| -> Vec<(Text, Table)> {
        let groups = group(&under(section), problems).into_iter();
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
            [name] if is_table || matches!(section.value.as_str(), "options" | "variables") => {
                groups.entry(&name.value).or_insert((name, Vec::new())).1.push(entry);
            }
            [] | [_] => problems.error(
                Problem::at(&section.span, format!("`{}` needs a name", section.value))
                    .help(table::help(&format!("{}.NAME", section.value), &section.span)),
            ),
            [name, ..] => groups.entry(&name.value).or_insert((name, Vec::new())).1.push(entry),
        }
    }
    groups.into_values().collect()
}
