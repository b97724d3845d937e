//! Expands declarations into targets.

use std::sync::Arc;

use indexmap::IndexSet;
use opforge_base::{ByNode, NodeId};

use crate::compiles::{self, Budgets};
use crate::declaration::Declaration;
use crate::dependencies::{self, Edge, Named, Names};
use crate::family::{self, Member};
use crate::limits::Budget;
use crate::problem::{Problem, Problems, suggest};
use crate::project::{Dependency, Kind, Target};
use crate::sections::Sections;
use crate::settings::{self, Inherited};
use crate::span::{Text, syntax_at};
use crate::tree::Tree;
use crate::{python, sources, unused};

const SOME_SOURCES: &str = "[\"src/*.cpp\"]";

/// `None` if a limit was passed, which is among the problems.
pub(crate) fn expand(sections: &Sections, tree: &mut Tree<'_>, problems: &mut Problems) -> Option<ByNode<Target>> {
    let declarations = &sections.declarations;
    check_tables(sections, tree, problems);

    let (mut all_targets, mut all_sources) = (Budget::targets(), Budget::sources());
    let mut members: Vec<Vec<Member>> = Vec::new();
    let mut names = Names::new();
    for (index, declaration) in declarations.iter().enumerate() {
        members.push(members_of(declaration, sections, tree, &mut all_sources, problems)?);
        if !all_targets.spend(members[index].len(), &declaration.name.span, problems) {
            return None;
        }
        add_names(index, declarations, &members, &mut names, problems);
    }

    let mut all_edges = Budget::edges();
    let mut edges = Vec::new();
    for (index, declaration) in declarations.iter().enumerate() {
        let own = dependencies::edges_of(index, sections, &names, tree, problems);
        let count = |edge: &Edge<'_>| edge.named.member.map_or(members[edge.named.declaration].len(), |_| 1);
        if !all_edges.spend(
            members[index].len() * own.iter().map(count).sum::<usize>(),
            &declaration.name.span,
            problems,
        ) {
            return None;
        }
        edges.push(own);
    }

    let mut budgets = Budgets { settings: Budget::settings(), picks: Budget::picks() };
    let mut resolved = Vec::new();
    for (index, declaration) in declarations.iter().enumerate() {
        let used: Vec<usize> = dependencies::used_by(index, &edges).collect();
        let inherited = Inherited::new(sections, used.iter().map(|&used| &declarations[used]).collect());
        if !budgets.settings.spend(inherited.weight(), &declaration.name.span, problems) {
            return None;
        }
        compiles::resolve(declaration, &inherited, &mut members[index], tree, &mut budgets, problems)?;
        resolved.push((Arc::new(inherited.under(&declaration.table, &[]).settings(tree)), used));
    }

    let numbers = number(declarations, &members);
    let mut targets = ByNode::new();
    for (index, (members, (settings, used))) in members.into_iter().zip(resolved).enumerate() {
        let declaration = &declarations[index];
        let deps: Arc<[Dependency]> = dependencies::resolve(index, declarations, &edges[index], &used, &numbers).into();
        for member in members.into_iter().filter(|member| is_built(declaration, member)) {
            let kind = kind_of(declaration, &member, problems);
            targets.push(Target {
                output: problems
                    .take(family::output(declaration, &member))
                    .flatten()
                    .filter(|_| sections.names_outputs),
                name: member.name.value,
                kind,
                family: declaration.is_family().then(|| declaration.name.value.clone()),
                python: python::module(&declaration.table).filter(|_| kind == Kind::Module),
                sources: member.sources,
                headers: if kind == Kind::Import { sources::headers(declaration, tree, problems) } else { Vec::new() },
                deps: deps.clone(),
                settings: settings.clone(),
                span: declaration.name.span.clone(),
            });
        }
    }
    sources::spell_alike(&mut targets.raw, tree);
    Some(targets)
}

fn check_tables(sections: &Sections, tree: &Tree<'_>, problems: &mut Problems) {
    if sections.declarations.is_empty() {
        let syntax = syntax_at(&sections.origin);
        let [library, executable] = ["library.NAME", "executable.NAME"].map(|name| syntax.table(name));
        let help = format!("add {library} or {executable}, with {}", syntax.key("sources", SOME_SOURCES));
        problems
            .error(Problem::at(&sections.origin, format!("the {} has nothing to build", syntax.whole())).help(help));
    }
    for table in [&sections.defaults, &sections.languages] {
        settings::check(table, problems);
        settings::check_directories(table, tree, problems);
    }
    for declaration in &sections.declarations {
        unused::check(declaration, problems);
        problems.take(python::check(&declaration.table));
        for table in declaration.tables() {
            settings::check(table, problems);
            if declaration.reached || declaration.kind != Some(Kind::Import) {
                settings::check_directories(table, tree, problems);
            }
        }
    }
}

/// A family has no member for the sources that `only-archs` left out.
fn is_built(declaration: &Declaration, member: &Member) -> bool {
    !(member.is_left_out && declaration.is_family())
}

/// By declaration and member, the index of its target.
fn number(declarations: &[Declaration], members: &[Vec<Member>]) -> Vec<Vec<Option<NodeId>>> {
    let mut indices = (0..).map(NodeId::from);
    let mut numbers = Vec::new();
    for (declaration, members) in declarations.iter().zip(members) {
        let index = |member| if is_built(declaration, member) { indices.next() } else { None };
        numbers.push(members.iter().map(index).collect());
    }
    numbers
}

/// A library that has lost all its sources to `only-archs`, and takes none from others, only passes on its `public` keys.
fn kind_of(declaration: &Declaration, member: &Member, problems: &mut Problems) -> Kind {
    let (kind, name) = (declaration.kind(), &declaration.name);
    if !member.is_left_out || kind == Kind::Object || has_deps(declaration) {
        return kind;
    }
    let problem =
        Problem::at(&name.span, format!("`only-archs` leaves `{}` no source, so it is not built", name.value));
    let problem = problem.help("choose one of its architectures, or put the target under a condition");
    if kind == Kind::Executable {
        problems.error(problem)
    } else {
        problems.note(problem)
    }
    Kind::Headers
}

fn has_deps(declaration: &Declaration) -> bool {
    ["deps", "public.deps"].iter().any(|key| !declaration.table.list(key).is_empty())
}

/// The targets that a name stands for.
pub(crate) fn named(Text { value, span }: &Text, targets: &ByNode<Target>) -> Result<Vec<NodeId>, Problem> {
    let is_named = |target: &Target| target.name == *value || target.family.as_ref() == Some(value);
    let found: Vec<NodeId> = targets.keys().filter(|&index| is_named(&targets[index])).collect();
    if found.is_empty() {
        let names = targets.iter().map(|target| target.family.as_ref().unwrap_or(&target.name).as_str());
        return Err(Problem::at(span, format!("there is no target `{value}`"))
            .help(suggest(value, names.collect::<IndexSet<_>>())));
    }
    Ok(found)
}

/// What a declaration builds.
fn members_of(
    declaration: &Declaration,
    sections: &Sections,
    tree: &mut Tree<'_>,
    budget: &mut Budget,
    problems: &mut Problems,
) -> Option<Vec<Member>> {
    let (name, kind) = (&declaration.name, declaration.kind());
    let mut sources = sources::of(declaration, &sections.defaults, tree, budget, problems)?;
    if let (Kind::Headers, [source, ..]) = (kind, &sources[..]) {
        problems.error(
            Problem::at(
                &name.span,
                format!("`{}` is of kind \"headers\", so it cannot compile `{}`", name.value, source.path),
            )
            .help("remove `sources`, or change `kind`"),
        );
    }
    sources.retain(|source| sections.is_for_windows || !source.language.is_only_for_windows());
    if sources.is_empty()
        && !has_deps(declaration)
        && !sources::are_unmade(declaration, tree)
        && !matches!(kind, Kind::Headers | Kind::Object | Kind::Import)
        && problems.is_clean()
    {
        let syntax = syntax_at(&name.span);
        let mut help = format!("add {}", syntax.key("sources", SOME_SOURCES));
        if kind != Kind::Executable {
            help += &format!(", or {} if it has only headers", syntax.key("kind", "\"headers\""));
        }
        problems.error(Problem::at(&name.span, format!("`{}` has no source to compile", name.value)).help(help));
    }
    if declaration.is_family() {
        return Some(family::split(declaration, sources, tree, problems));
    }
    Some(vec![Member::new(name.clone(), sources)])
}

fn add_names(
    index: usize,
    declarations: &[Declaration],
    members: &[Vec<Member>],
    names: &mut Names,
    problems: &mut Problems,
) {
    let check = |name: &Text, names: &Names| {
        family::check_name(name)?;
        let Some(other) = names.get(&name.value) else { return Ok(()) };
        let problem = Problem::at(&name.span, format!("two targets are named `{}`", name.value));
        let member = members[other.declaration].get(other.member.unwrap_or(0));
        Err(match member.filter(|_| declarations[other.declaration].is_family()) {
            Some(member) => problem.help(format!(
                "the other is built from `{}`: rename one, or add `{{dir}}` or `{{ext}}` to `each`",
                member.sources.first().map_or("", |source| source.path.as_str())
            )),
            None => problem.help("rename one: libraries and executables share one set of names"),
        })
    };
    for (member, Member { name, .. }) in members[index].iter().enumerate() {
        problems.take(check(name, names));
        names.insert(name.value.clone(), Named { declaration: index, member: Some(member) });
    }
    let name = &declarations[index].name;
    if declarations[index].is_family() {
        // A member may share its family's name, which then means the whole family.
        if names.get(&name.value).is_none_or(|named| named.declaration != index) {
            problems.take(check(name, names));
        }
        names.insert(name.value.clone(), Named { declaration: index, member: None });
    }
}
