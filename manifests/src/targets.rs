//! Expands declarations into targets, and resolves the names in `deps`.

use std::ops::Range;
use std::sync::Arc;

use camino::Utf8Path;
use indexmap::{IndexMap, IndexSet};

use crate::family::{self, Member};
use crate::limits::Budget;
use crate::problem::{Problem, Problems, suggest};
use crate::project::{Dependency, Kind, Target};
use crate::sections::{Declaration, Sections};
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

pub(crate) fn expand(sections: &Sections, root: &Utf8Path, problems: &mut Problems) -> Vec<Target> {
    let declarations = &sections.declarations;
    if declarations.is_empty() {
        problems.error(
            Problem::at(&(0..0), "the manifest has nothing to build")
                .help("add `[library.NAME]` or `[executable.NAME]`, with `sources = [\"src/*.cpp\"]` below it"),
        );
    }
    let tables = [&sections.defaults, &sections.cuda, &sections.sycl];
    for table in tables.into_iter().chain(declarations.iter().map(|declaration| &declaration.table)) {
        settings::check(table, root, problems);
    }

    let mut targets = Vec::new();
    let mut names = IndexMap::new();
    let mut ranges = Vec::new();
    let [mut all_targets, mut all_sources, mut all_edges, mut all_settings] =
        [Budget::targets(), Budget::sources(), Budget::edges(), Budget::settings()];
    for (index, declaration) in declarations.iter().enumerate() {
        let first = targets.len();
        let (members, family) = members_of(declaration, sections, root, problems);
        for Member { name, sources } in members {
            let span = &declaration.name.span;
            if !all_targets.spend(1, span, problems) || !all_sources.spend(sources.len(), span, problems) {
                return Vec::new();
            }
            problems.take(check_name(&name, &names, &targets));
            names.insert(name.value.clone(), Named { declaration: index, targets: targets.len()..targets.len() + 1 });
            let (kind, span) = (kind_of(declaration), declaration.name.span.clone());
            let (deps, settings) = Default::default();
            let headers =
                if kind == Kind::Import { sources::headers(&declaration.table, root, problems) } else { Vec::new() };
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

    let mut edges = Vec::new();
    for (index, range) in ranges.iter().enumerate() {
        let own = edges_of(index, sections, &names, problems);
        let count = range.len() * own.iter().map(|edge| edge.named.targets.len()).sum::<usize>();
        if !all_edges.spend(count, &declarations[index].name.span, problems) {
            return Vec::new();
        }
        edges.push(own);
    }
    for (index, range) in ranges.into_iter().enumerate() {
        let used: Vec<_> = used_by(index, &edges).map(|used| &declarations[used].table).collect();
        let shared = [&sections.defaults, &sections.cuda, &sections.sycl].map(|table| table.weight(""));
        let inherited = used.iter().map(|table| size_of::<Text>() + table.weight("public."));
        if !all_settings.spend(inherited.chain(shared).sum(), &declarations[index].name.span, problems) {
            return Vec::new();
        }
        let settings = Arc::new(settings::layer(sections, &declarations[index].table, &used));
        let deps: Arc<[Dependency]> = edges[index].iter().flat_map(Edge::dependencies).collect();
        for target in &mut targets[range] {
            (target.deps, target.settings) = (deps.clone(), settings.clone());
        }
    }
    targets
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

fn kind_of(declaration: &Declaration) -> Kind {
    declaration.kind.unwrap_or(match declaration.table.text("kind").map(|text| text.value.as_str()) {
        Some("static") => Kind::Static,
        Some("object") => Kind::Object,
        Some("module") => Kind::Module,
        Some("headers") => Kind::Headers,
        _ => Kind::Shared,
    })
}

/// What a declaration builds, and its name if that is a family.
fn members_of(
    declaration: &Declaration,
    sections: &Sections,
    root: &Utf8Path,
    problems: &mut Problems,
) -> (Vec<Member>, Option<String>) {
    let Declaration { name, table, .. } = declaration;
    let kind = kind_of(declaration);
    let sources = sources::find(table, &sections.defaults, root, problems);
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
        && !matches!(kind, Kind::Headers | Kind::Object | Kind::Import)
        && problems.is_clean()
    {
        let headers = if kind == Kind::Executable { "" } else { ", or `kind = \"headers\"` if it has only headers" };
        problems.error(
            Problem::at(&name.span, format!("`{}` has no source to compile", name.value))
                .help(format!("add `sources = [\"src/*.cpp\"]`{headers}")),
        );
    }
    // Other kinds ignore `each` and `buckets`, so that one `when….kind = "object"` folds a family.
    if matches!(kind, Kind::Shared | Kind::Module)
        && let Some(members) = family::split(table, &sources, root, problems)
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
    problems: &mut Problems,
) -> Vec<Edge<'a>> {
    let own = &sections.declarations[index];
    let defaults = sections.defaults.list("deps");
    // What `[defaults]` depends on does not itself start from those dependencies.
    let is_exempt = own.kind == Some(Kind::Import) || defaults.iter().any(|text| text.value == own.name.value);
    let defaults = if is_exempt { &[] } else { defaults };
    let private = defaults.iter().chain(own.table.list("deps")).map(|text| (text, false));
    let public = own.table.list("public.deps").iter().map(|text| (text, true));
    let resolve = |text: &'a Text, public| {
        let Text { value, span } = text;
        let named = names.get(value).ok_or_else(|| {
            Problem::at(span, format!("there is no library `{value}`"))
                .help(suggest(value, names.keys().map(String::as_str).filter(|name| *name != own.name.value)))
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
    private.chain(public).map_while(resolved).flatten().collect()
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
