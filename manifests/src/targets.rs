//! Expands declarations into targets, and resolves the names in `deps`.

use std::ops::Range;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use crate::family::{self, Member};
use crate::limits::Budget;
use crate::pattern::Pattern;
use crate::problem::{Problem, Problems, suggest};
use crate::project::{Dependency, Kind, Source, Target};
use crate::sections::{Declaration, Sections};
use crate::table::Table;
use crate::tree::Tree;
use crate::value::Text;
use crate::{settings, sources};

/// What a name in `deps` stands for.
struct Named {
    declaration: usize,
    targets: Range<usize>,
}

/// One resolved entry of `deps` or `public.deps`.
struct Edge<'a> {
    named: &'a Named,
    text: &'a Text,
    public: bool,
}

pub(crate) fn expand(sections: &Sections, tree: &mut Tree<'_>, problems: &mut Problems) -> Vec<Target> {
    let declarations = &sections.declarations;
    if declarations.is_empty() {
        problems.error(
            Problem::at(&(0..0), "the manifest has nothing to build")
                .help("add `[library.NAME]` or `[executable.NAME]`, with `sources = [\"src/*.cpp\"]` below it"),
        );
    }
    let own = declarations.iter().flat_map(|it| {
        let is_used = it.reached || it.kind != Some(Kind::Import);
        it.files.iter().map(|(_, table)| table).chain([&it.table]).map(move |table| (table, is_used))
    });
    for (table, is_used) in [(&sections.defaults, true), (&sections.languages, true)].into_iter().chain(own) {
        settings::check(table, problems);
        if is_used {
            settings::check_folders(table, tree, problems);
        }
    }

    let mut targets = Vec::new();
    let mut names = IndexMap::new();
    let mut ranges = Vec::new();
    let [mut all_targets, mut all_sources, mut all_edges, mut all_settings] =
        [Budget::targets(), Budget::sources(), Budget::edges(), Budget::settings()];
    for (index, declaration) in declarations.iter().enumerate() {
        let first = targets.len();
        let (members, family) = members_of(declaration, sections, tree, problems);
        for Member { name, sources } in members {
            let span = &declaration.name.span;
            if !all_targets.spend(1, span, problems) || !all_sources.spend(sources.len(), span, problems) {
                return Vec::new();
            }
            problems.take(check_name(&name, &names, &targets));
            names.insert(name.value.clone(), Named { declaration: index, targets: targets.len()..targets.len() + 1 });
            let (kind, span) = (declaration.kind(), declaration.name.span.clone());
            let (deps, settings) = Default::default();
            let headers = if kind == Kind::Import { sources::headers(declaration, tree, problems) } else { Vec::new() };
            targets.push(Target {
                name: name.value,
                kind,
                family: family.clone(),
                sources,
                headers,
                deps,
                settings,
                span,
            });
        }
        if let Some(family) = family {
            // A member may share its family's name, which then means the whole family.
            if names.get(&family).is_none_or(|named: &Named| named.declaration != index) {
                problems.take(check_name(&declaration.name, &names, &targets));
            }
            names.insert(family, Named { declaration: index, targets: first..targets.len() });
        }
        ranges.push(first..targets.len());
    }

    let (mut edges, mut all_picks) = (Vec::new(), Budget::picks());
    for (index, range) in ranges.iter().enumerate() {
        let own = edges_of(index, sections, &names, tree, problems);
        let count = range.len() * own.iter().map(|edge| edge.named.targets.len()).sum::<usize>();
        if !all_edges.spend(count, &declarations[index].name.span, problems) {
            return Vec::new();
        }
        edges.push(own);
    }
    for (index, range) in ranges.into_iter().enumerate() {
        let declaration = &declarations[index];
        let used: Vec<usize> = used_by(index, &edges).collect();
        let tables: Vec<&Table> = used.iter().map(|&used| &declarations[used].table).collect();
        let shared = [&sections.defaults, &sections.languages].map(|table| table.weight(""));
        let weight: usize = tables.iter().map(|table| size_of::<Text>() + table.weight("public.")).chain(shared).sum();
        if !all_settings.spend(weight, &declaration.name.span, problems) {
            return Vec::new();
        }
        let layer = |files: &[&Table]| Arc::new(settings::layer(sections, &declaration.table, &tables, files, tree));
        let mut deps: Vec<Dependency> = edges[index].iter().flat_map(Edge::dependencies).collect();
        // What sees an import's headers links it too, even through a shared library.
        let mut imports =
            used.iter().map(|&used| &declarations[used]).filter(|used| used.kind == Some(Kind::Import)).peekable();
        if declaration.kind != Some(Kind::Import) && imports.peek().is_some() {
            let named: IndexSet<usize> = deps.iter().map(|known| known.target).collect();
            let others =
                imports.map(|import| names[&import.name.value].targets.start).filter(|target| !named.contains(target));
            deps.extend(others.map(|target| Dependency { target, public: false, span: declaration.name.span.clone() }));
        }
        let count: usize = targets[range.clone()].iter().map(|target| target.sources.len()).sum();
        if !all_picks.spend(count * declaration.files.len(), &declaration.name.span, problems) {
            return Vec::new();
        }
        let (settings, deps) = (layer(&[]), Arc::<[Dependency]>::from(deps));
        for target in &mut targets[range.clone()] {
            (target.deps, target.settings) = (deps.clone(), settings.clone());
        }
        let sources = targets[range].iter_mut().flat_map(|target| &mut target.sources);
        for (files, sources) in picked(declaration, sources, tree, problems) {
            let own = files.iter().chain([&&declaration.table]).map(|table| table.weight("")).sum::<usize>();
            if !all_settings.spend(weight + own, &declaration.name.span, problems) {
                return Vec::new();
            }
            let (settings, language) =
                (layer(&files), files.iter().rev().find_map(|table| sources::language_of(table)));
            for source in sources {
                (source.settings, source.language) = (Some(settings.clone()), language.unwrap_or(source.language));
            }
        }
    }
    targets
}

/// The sources that `file` tables pick, grouped by those tables.
fn picked<'a, 'b>(
    declaration: &'a Declaration,
    sources: impl Iterator<Item = &'b mut Source>,
    tree: &Tree<'_>,
    problems: &mut Problems,
) -> Vec<(Vec<&'a Table>, Vec<&'b mut Source>)> {
    let files = &declaration.files;
    let patterns: Vec<_> = files.iter().map(|(text, _)| problems.take(Pattern::new(text, tree))).collect();
    let mut groups = IndexMap::<Vec<usize>, Vec<&mut Source>>::new();
    let mut names = Vec::new();
    for source in sources.take_while(|_| !files.is_empty()) {
        let picks = |index: &usize| patterns[*index].as_ref().is_some_and(|pattern| pattern.picks(&source.path));
        let tables: Vec<usize> = (0..files.len()).filter(picks).collect();
        names.push(source.path.clone());
        if !tables.is_empty() {
            groups.entry(tables).or_default().push(source);
        }
    }
    let used: IndexSet<usize> = groups.keys().flatten().copied().collect();
    for (_, (Text { value, span }, _)) in files.iter().enumerate().filter(|(index, _)| !used.contains(index)) {
        if problems.takes_warnings() && !sources::are_unmade(&declaration.table, tree) {
            let names = names
                .iter()
                .map(|path| if value.contains('/') { path.as_str() } else { path.file_name().unwrap_or("") });
            let problem = Problem::at(span, format!("`{value}` is not a source of `{}`", declaration.name.value));
            problems.warn(problem.help(suggest(value, names)));
        }
    }
    let tables = |indices: Vec<usize>| indices.into_iter().map(|index| &files[index].1).collect();
    groups.into_iter().map(|(indices, sources)| (tables(indices), sources)).collect()
}

impl Edge<'_> {
    fn dependencies(&self) -> impl Iterator<Item = Dependency> {
        self.named.targets.clone().map(|target| Dependency {
            target,
            public: self.public,
            span: self.text.span.clone(),
        })
    }
}

/// The targets that a name stands for.
pub(crate) fn named(Text { value, span }: &Text, targets: &[Target]) -> Result<Vec<usize>, Problem> {
    let is_named = |target: &Target| target.name == *value || target.family.as_ref() == Some(value);
    let found: Vec<usize> = (0..targets.len()).filter(|&index| is_named(&targets[index])).collect();
    if found.is_empty() {
        let names = targets.iter().map(|target| target.family.as_ref().unwrap_or(&target.name).as_str());
        return Err(Problem::at(span, format!("there is no target `{value}`"))
            .help(suggest(value, names.collect::<IndexSet<_>>())));
    }
    Ok(found)
}

/// What a declaration builds, and its name if that is a family.
fn members_of(
    declaration: &Declaration,
    sections: &Sections,
    tree: &mut Tree<'_>,
    problems: &mut Problems,
) -> (Vec<Member>, Option<String>) {
    let Declaration { name, table, .. } = declaration;
    let kind = declaration.kind();
    let sources = sources::find(table, &sections.defaults, tree, problems);
    let has_deps = ["deps", "public.deps"].iter().any(|key| !table.list(key).is_empty());
    if let (Kind::Headers, [source, ..]) = (kind, &sources[..]) {
        problems.error(
            Problem::at(
                &name.span,
                format!("`{}` is of kind \"headers\", so it cannot compile `{}`", name.value, source.path),
            )
            .help("remove `sources`, or change `kind`"),
        );
    } else if sources.is_empty()
        && !has_deps
        && !sources::are_unmade(table, tree)
        && !matches!(kind, Kind::Headers | Kind::Object | Kind::Import)
        && problems.is_clean()
    {
        let headers = if kind == Kind::Executable { "" } else { ", or `kind = \"headers\"` if it has only headers" };
        problems.error(
            Problem::at(&name.span, format!("`{}` has no source to compile", name.value))
                .help(format!("add `sources = [\"src/*.cpp\"]`{headers}")),
        );
    }
    if declaration.is_family()
        && let Some(members) = family::split(table, &sources, tree, problems)
    {
        return (members, Some(name.value.clone()));
    }
    (vec![Member { name: name.clone(), sources }], None)
}

fn check_name(name: &Text, names: &IndexMap<String, Named>, targets: &[Target]) -> Result<(), Problem> {
    let Text { value, span } = name;
    if value.is_empty()
        || value.starts_with(['-', '.', '@'])
        || value.contains(|c: char| c.is_control() || "/\\<>:\"|?*".contains(c))
    {
        return Err(Problem::at(span, format!("`{value}` cannot name a target, since it becomes a file name"))
            .help("leave out `/ \\ < > : \" | ? *`, and start with neither `-`, `.` nor `@`"));
    }
    let Some(named) = names.get(value) else { return Ok(()) };
    let problem = Problem::at(span, format!("two targets are named `{value}`"));
    Err(match targets.get(named.targets.start).filter(|other| other.family.is_some()) {
        Some(other) => problem.help(format!(
            "the other is built from `{}`: rename one, or add `{{dir}}` or `{{ext}}` to `each`",
            other.sources.first().map_or("", |source| source.path.as_str())
        )),
        None => problem.help("rename one: libraries and executables share one set of names"),
    })
}

fn edges_of<'a>(
    index: usize,
    sections: &'a Sections,
    names: &'a IndexMap<String, Named>,
    tree: &Tree<'_>,
    problems: &mut Problems,
) -> Vec<Edge<'a>> {
    let own = &sections.declarations[index];
    let is_unmade = |name: &str| {
        let mut families = sections.declarations.iter().filter(|it| it.is_family() && it.may_have_member(name));
        !names.contains_key(name) && families.any(|family| sources::are_unmade(&family.table, tree))
    };
    let generators = || sections.generators.iter().map(|(name, _)| &name.value);
    let resolve = |text: &'a Text, public| {
        let Text { value, span } = text;
        let named = names.get(value).ok_or_else(|| {
            Problem::at(span, format!("there is no library `{value}`")).help(suggest(
                value,
                names.keys().chain(generators()).map(String::as_str).filter(|name| *name != own.name.value),
            ))
        })?;
        if *value == own.name.value {
            return Err(Problem::at(span, format!("`{value}` depends on itself"))
                .help("remove it; uses between a family's members are inferred"));
        }
        if sections.declarations[named.declaration].kind == Some(Kind::Executable) {
            return Err(Problem::at(span, format!("`{value}` is an executable, which nothing can depend on"))
                .help("move the code that they share into a library"));
        }
        Ok(Edge { named, text, public })
    };
    let resolved = |(text, public)| (!problems.is_full()).then(|| problems.take(resolve(text, public)));
    sections.deps_of(own).filter(|(text, _)| !is_unmade(&text.value)).map_while(resolved).flatten().collect()
}

/// The declarations whose `public` keys reach `index`, nearest first.
fn used_by(index: usize, edges: &[Vec<Edge<'_>>]) -> impl Iterator<Item = usize> {
    let mut used: IndexSet<usize> = edges[index].iter().map(|edge| edge.named.declaration).collect();
    let mut next = 0;
    while let Some(&from) = used.get_index(next) {
        used.extend(edges[from].iter().filter(|edge| edge.public).map(|edge| edge.named.declaration));
        next += 1;
    }
    used.into_iter().filter(move |&used| used != index)
}
