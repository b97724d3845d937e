//! Resolves the names in `deps`.

use indexmap::{IndexMap, IndexSet};
use opforge_base::{NodeId, reach};

use crate::declaration::Declaration;
use crate::problem::{Problem, Problems, suggest};
use crate::project::{Dependency, Kind};
use crate::sections::Sections;
use crate::sources;
use crate::span::Text;
use crate::tree::Tree;

pub(crate) type Names = IndexMap<String, Named>;

/// What a name in `deps` stands for.
#[derive(Clone, Copy)]
pub(crate) struct Named {
    pub declaration: usize,
    /// `None` for all of a family.
    pub member: Option<usize>,
}

/// One resolved entry of `deps` or `public.deps`.
pub(crate) struct Edge<'a> {
    pub named: Named,
    text: &'a Text,
    public: bool,
}

pub(crate) fn edges_of<'a>(
    index: usize,
    sections: &'a Sections,
    names: &Names,
    tree: &Tree<'_>,
    problems: &mut Problems,
) -> Vec<Edge<'a>> {
    let own = &sections.declarations[index];
    let is_unmade = |name: &str| {
        let mut families = sections.declarations.iter().filter(|it| it.is_family() && it.may_have_member(name));
        !names.contains_key(name) && families.any(|family| sources::are_unmade(family, tree))
    };
    let generators = || sections.generators.iter().map(|(name, _)| &name.value);
    let resolve = |text: &'a Text, public| {
        let Text { value, span } = text;
        let &named = names.get(value).ok_or_else(|| {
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
    let mut edges = Vec::new();
    for (text, public) in sections.deps_of(own).filter(|(text, _)| !is_unmade(&text.value)) {
        if problems.is_full() {
            break;
        }
        edges.extend(problems.take(resolve(text, public)));
    }
    edges
}

/// The declarations whose `public` keys reach `index`, nearest first.
pub(crate) fn used_by(index: usize, edges: &[Vec<Edge<'_>>]) -> impl Iterator<Item = usize> {
    let public = |from: usize| edges[from].iter().filter(|edge| edge.public).map(|edge| edge.named.declaration);
    let used = reach(edges[index].iter().map(|edge| edge.named.declaration), public);
    used.into_iter().filter(move |&used| used != index)
}

/// `numbers` has the index of each member's target, by declaration.
pub(crate) fn resolve(
    index: usize,
    declarations: &[Declaration],
    edges: &[Edge<'_>],
    used: &[usize],
    numbers: &[Vec<Option<NodeId>>],
) -> Vec<Dependency> {
    let mut deps = Vec::new();
    for Edge { named, text, public } in edges {
        let members = &numbers[named.declaration][..];
        let members = named.member.map_or(members, |member| &members[member..=member]);
        deps.extend(members.iter().flatten().map(|&target| Dependency {
            target,
            public: *public,
            span: text.span.clone(),
        }));
    }
    // What sees an import's headers links it too, even through a shared library.
    let is_import = |declaration: &&usize| declarations[**declaration].kind == Some(Kind::Import);
    let mut imports = used.iter().filter(is_import).filter_map(|&import| numbers[import][0]).peekable();
    if !is_import(&&index) && imports.peek().is_some() {
        let named: IndexSet<NodeId> = deps.iter().map(|known| known.target).collect();
        let span = &declarations[index].name.span;
        let others = imports.filter(|target| !named.contains(target));
        deps.extend(others.map(|target| Dependency { target, public: false, span: span.clone() }));
    }
    deps
}
