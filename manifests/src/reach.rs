//! Which imports and generators a build needs. That must be known before the globs, and so before a family's members.

use camino::Utf8PathBuf;
use indexmap::{IndexMap, IndexSet};
use opforge_base::Set;

use crate::condition::is_name_character;
use crate::declaration::Declaration;
use crate::document::Document;
use crate::generators::{self, Generator};
use crate::imports::{self, Import};
use crate::problem::{Problem, Problems, suggest};
use crate::project::Kind;
use crate::sections::Sections;
use crate::span::{Spanned, syntax_at};
use crate::table::Table;
use crate::tree::{Tree, clean_path};

#[derive(Clone, Copy, Debug, Default)]
pub struct Goal<'a> {
    /// Targets and families; none stands for all.
    pub names: &'a [String],
    /// The generators that wait for this build. If there are any, the project is cut down to `names` and what they need.
    pub waiting: &'a [String],
}

#[derive(Clone, Debug, Default)]
pub struct Reached {
    /// All that have something to look for.
    pub imports: Vec<Import>,
    /// Each after those that it reads.
    pub generators: Vec<Generator>,
    /// The directories of the other generators.
    pub idle: Vec<Utf8PathBuf>,
}

impl Reached {
    /// Makes idle the generators that need a program of the project's, and those that read them. Returns a note on each
    /// that has never run.
    pub fn postpone_compiled_generators(&mut self) -> Vec<Problem> {
        let (mut names, mut notes) = (IndexSet::new(), Vec::new());
        for generator in std::mem::take(&mut self.generators) {
            if generator.tools.is_empty() && generator.after.iter().all(|name| !names.contains(name)) {
                self.generators.push(generator);
                continue;
            }
            let Spanned { value: name, span } = generator.name;
            if !generator.output_directory.is_dir() {
                let message = format!("generator `{name}` needs a program to be compiled, so what it makes is missing");
                notes
                    .push(Problem::at(&span, message).help(format!("run `opforge build {name}`, and then this again")));
            }
            self.idle.push(generator.output_directory);
            names.insert(name);
        }
        notes
    }
}

const SEARCH_KEYS: [&str; 9] =
    ["toolkit", "root", "libs", "pkg-config", "cmake", "targets", "components", "version", "bundle"];

pub(crate) fn follow(
    sections: &mut Sections,
    goal: Goal<'_>,
    document: &Document,
    tree: &mut Tree<'_>,
    problems: &mut Problems,
) -> Reached {
    let is_import = |declaration: &Declaration| declaration.kind == Some(Kind::Import);
    if sections.generators.is_empty() && !sections.declarations.iter().any(is_import) {
        return Reached::default();
    }
    let reached = declarations(sections, goal);
    for (index, declaration) in sections.declarations.iter_mut().enumerate() {
        declaration.reached = reached.contains(&index);
    }
    let order = problems.take(generators_in_order(sections, goal)).unwrap_or_default();
    let name = |index: usize| sections.generators[index].0.value.clone();
    let idle = (0..sections.generators.len()).filter(|index| !order.contains_key(index));
    let idle = idle.map(|index| sections.generated.join(name(index))).collect();
    let generators = order.into_iter().filter_map(|(index, after)| {
        problems.take(generators::read(index, after.into_iter().map(name).collect(), sections, document, tree))
    });
    let generators = generators.collect();
    if !goal.waiting.is_empty() {
        sections.declarations.retain(|declaration| declaration.reached);
        sections.tests.clear();
        sections.install = Table::default();
        sections.names_outputs = false;
    }
    let searched = sections.declarations.iter().enumerate().filter(|(_, declaration)| {
        is_import(declaration) && SEARCH_KEYS.iter().any(|key| declaration.table.get(key).is_some())
    });
    let imports = searched.filter_map(|(index, it)| problems.take(imports::read(index, it, tree))).collect();
    Reached { imports, generators, idle }
}

fn declarations(sections: &Sections, goal: Goal<'_>) -> Set<usize> {
    let all = &sections.declarations;
    let by_name: IndexMap<&str, usize> =
        all.iter().enumerate().map(|(index, it)| (it.name.value.as_str(), index)).collect();
    let families: Vec<usize> = (0..all.len()).filter(|&index| all[index].is_family()).collect();
    let named = |name: &str| match by_name.get(name) {
        Some(&index) => vec![index],
        None => families.iter().copied().filter(|&family| all[family].may_have_member(name)).collect(),
    };
    let edges: Vec<Vec<usize>> =
        all.iter().map(|it| sections.deps_of(it).flat_map(|(text, _)| named(&text.value)).collect()).collect();
    if goal.names.is_empty() {
        return closure((0..all.len()).filter(|&index| all[index].kind != Some(Kind::Import)).collect(), &edges);
    }
    let needed = closure(goal.names.iter().flat_map(|name| named(name)).collect(), &edges);
    if !goal.waiting.is_empty() {
        return needed;
    }
    // Any shared library may provide for another that it is connected with, so links are planned with all of them.
    // What has no code of the project's in it or below it, such as an import, connects nothing.
    let mut users = vec![Vec::new(); all.len()];
    for (from, used) in edges.iter().enumerate() {
        for &to in used {
            users[to].push(from);
        }
    }
    let has_code = |index: &usize| !matches!(all[*index].kind(), Kind::Import | Kind::Headers);
    let connects = closure((0..all.len()).filter(has_code).collect(), &users);
    let neighbours =
        |index: usize| edges[index].iter().chain(&users[index]).copied().filter(|it| connects.contains(it));
    let both_ways: Vec<Vec<usize>> = (0..all.len()).map(|index| neighbours(index).collect()).collect();
    let is_linked = |index: &usize| all[*index].kind().is_linked();
    let connected = closure(needed.iter().copied().filter(is_linked).collect(), &both_ways);
    let shared = connected.into_iter().filter(|&index| all[index].kind() == Kind::Shared);
    closure(needed.into_iter().chain(shared).collect(), &edges)
}

fn closure(starts: Vec<usize>, edges: &[Vec<usize>]) -> Set<usize> {
    opforge_base::reach(starts, |from| edges[from].iter().copied())
}

/// The generators that are reached, each with those that it reads.
fn generators_in_order(sections: &Sections, goal: Goal<'_>) -> Result<IndexMap<usize, Vec<usize>>, Problem> {
    let all = &sections.generators;
    let by_name: IndexMap<&str, usize> =
        all.iter().enumerate().map(|(index, it)| (it.0.value.as_str(), index)).collect();
    let start = format!("{}/", clean_path(sections.generated.as_str()));
    let mentioned = |table: &Table| -> Vec<usize> {
        let rests = table.items().flat_map(|text| text.value.split(&start).skip(1));
        rests.filter_map(|rest| by_name.get(rest.split(|c| !is_name_character(c)).next()?)).copied().collect()
    };
    let mut edges = Vec::new();
    for (index, (_, table)) in all.iter().enumerate() {
        let listed = table.list("deps").iter().map(|text| {
            by_name.get(text.value.as_str()).copied().ok_or_else(|| {
                Problem::at(&text.span, format!("there is no generator `{}`", text.value))
                    .help(suggest(&text.value, by_name.keys().copied()))
            })
        });
        let mut after = listed.collect::<Result<Set<usize>, _>>()?;
        after.extend(mentioned(table).into_iter().filter(|&other| other != index));
        edges.push(after.into_iter().collect());
    }
    let is_waiting = |index: &usize| goal.waiting.contains(&all[*index].0.value);
    let reached = sections.declarations.iter().filter(|declaration| declaration.reached);
    let own = reached.flat_map(Declaration::tables);
    // What `[defaults]` names is not meant for the program that makes it.
    let shared = [&sections.defaults, &sections.languages].into_iter().flat_map(mentioned).filter(|it| !is_waiting(it));
    let named = goal.names.iter().filter(|_| goal.waiting.is_empty()).filter_map(|name| by_name.get(name.as_str()));
    let mut left = closure(own.flat_map(mentioned).chain(shared).chain(named.copied()).collect(), &edges);
    if let Some((name, _)) = left.iter().copied().find(is_waiting).map(|index| &all[index]) {
        return Err(Problem::at(
            &name.span,
            format!("generator `{}` runs a program that needs its outputs", name.value),
        )
        .help("move the sources that both need into a library that uses nothing generated"));
    }
    let mut order = IndexMap::new();
    while let Some(&first) = left.first() {
        let count = left.len();
        left.retain(|&index| {
            let is_ready = edges[index].iter().all(|other| order.contains_key(other));
            order.extend(is_ready.then(|| (index, edges[index].clone())));
            !is_ready
        });
        if left.len() == count {
            let names: Vec<String> = left.iter().map(|&index| format!("`{}`", all[index].0.value)).collect();
            return Err(Problem::at(
                &all[first].0.span,
                format!("generators wait for each other: {}", names.join(", ")),
            )
            .help(format!(
                "give one generator several commands: {}",
                syntax_at(&all[first].0.span).key("command", "[[…], […]]")
            )));
        }
    }
    Ok(order)
}
