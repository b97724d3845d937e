//! Gives each source its settings: those of its combination, of the `file` tables that pick it, and of `only-archs`.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use crate::declaration::{Declaration, Keys};
use crate::family::Member;
use crate::limits::Budget;
use crate::pattern::Pattern;
use crate::problem::{Problem, Problems, suggest};
use crate::project::{Language, Settings, Source};
use crate::settings::{Inherited, Layers};
use crate::span::{Text, syntax_at};
use crate::table::Table;
use crate::tree::Tree;
use crate::{archs, sources};

pub(crate) struct Budgets {
    pub settings: Budget,
    pub picks: Budget,
}

/// Sources that are compiled alike: the number of their combination, and those of their `file` tables.
type Group = (usize, Vec<usize>);

/// Takes out the sources that are left with no architecture. `None` if a budget has run out.
pub(crate) fn resolve(
    declaration: &Declaration,
    inherited: &Inherited<'_>,
    members: &mut [Member],
    tree: &Tree<'_>,
    budgets: &mut Budgets,
    problems: &mut Problems,
) -> Option<()> {
    let (keys, span) = (declaration.keys().collect::<Vec<_>>(), &declaration.name.span);
    let most_files = keys.iter().map(|keys| keys.files.len()).max().unwrap_or(0);
    let count: usize = members.iter().map(|member| member.sources.len()).sum();
    if !budgets.picks.spend(count * most_files, span, problems) {
        return None;
    }
    let is_narrowed =
        |layers: &Layers<'_>| ["cuda.only-archs", "hip.only-archs"].iter().any(|key| layers.span(key).is_some());
    if declaration.variants.is_empty() && most_files == 0 && !is_narrowed(&inherited.under(&declaration.table, &[])) {
        return Some(());
    }

    let mut left_out = IndexSet::new();
    for ((combination, files), places) in group(declaration, &keys, members, tree, problems) {
        let keys = keys[combination];
        let files: Vec<&Table> = files.into_iter().map(|index| &keys.files[index].1).collect();
        let layers = inherited.under(keys.table, &files);
        if keys.combination.is_none() && files.is_empty() && !is_narrowed(&layers) {
            continue;
        }
        let weight = files.iter().chain([&keys.table]).map(|table| table.weight("")).sum::<usize>();
        if !budgets.settings.spend(inherited.weight() + weight, span, problems) {
            return None;
        }
        let language = files.iter().rev().find_map(|table| sources::language_of(table));
        let language_of =
            |source: &Source| language.filter(|_| source.language.is_c_family()).unwrap_or(source.language);
        let mut settings = layers.settings(tree);
        let mut excluded = Vec::new();
        for gpu in [Language::Cuda, Language::Hip] {
            let is_used = places.iter().any(|&(member, index)| language_of(&members[member].sources[index]) == gpu);
            if is_used && problems.take(narrow(&mut settings, gpu, &layers)) == Some(false) {
                excluded.push(gpu);
            }
        }
        let settings = Arc::new(settings);
        for (member, index) in places {
            let source = &mut members[member].sources[index];
            source.language = language_of(source);
            source.settings = Some(settings.clone());
            if excluded.contains(&source.language) {
                left_out.insert((member, index));
            }
        }
    }
    for (number, member) in members.iter_mut().enumerate().filter(|_| !left_out.is_empty()) {
        let had_sources = !member.sources.is_empty();
        let mut indices = 0..;
        member.sources.retain(|_| indices.next().is_some_and(|index| !left_out.contains(&(number, index))));
        member.is_left_out = had_sources && member.sources.is_empty();
    }
    Some(())
}

/// Applies `only-archs`, and says whether any architecture is left.
fn narrow(settings: &mut Settings, language: Language, layers: &Layers<'_>) -> Result<bool, Problem> {
    let (table, example) = if language == Language::Cuda { ("cuda", "\"80\", \"90\"") } else { ("hip", "\"gfx90a\"") };
    let key = format!("{table}.only-archs");
    let Some(span) = layers.span(&key) else { return Ok(true) };
    let only = layers.nearest(&key);
    let (left, chosen) = match language {
        Language::Cuda => (archs::narrow_cuda(&settings.cuda.archs, only), &mut settings.cuda.archs),
        _ => (archs::narrow_hip(&settings.hip.archs, only), &mut settings.hip.archs),
    };
    *chosen = left.ok_or_else(|| {
        Problem::at(
            span,
            format!("`{key}` picks among the chosen architectures, and `{table}.archs` does not list them"),
        )
        .help(format!("name each, as with {}", syntax_at(span).key_under(table, "archs", &format!("[{example}]"))))
    })?;
    Ok(!chosen.is_empty())
}

/// Each source as its member's number and its own.
fn group(
    declaration: &Declaration,
    keys: &[Keys<'_>],
    members: &[Member],
    tree: &Tree<'_>,
    problems: &mut Problems,
) -> IndexMap<Group, Vec<(usize, usize)>> {
    // Each glob, and whether it has picked a source.
    let mut globs = IndexMap::new();
    for (glob, _) in keys.iter().flat_map(|keys| keys.files) {
        globs.entry(glob.value.as_str()).or_insert_with(|| (glob, problems.take(Pattern::new(glob, tree)), false));
    }
    let mut groups = IndexMap::<Group, Vec<_>>::new();
    for (member, Member { sources, .. }) in members.iter().enumerate() {
        for (index, source) in sources.iter().enumerate() {
            let combination = source.combination.as_ref().map_or(0, |combination| combination.index);
            let mut picked = IndexSet::new();
            for (text, (_, pattern, is_used)) in &mut globs {
                if pattern.as_ref().is_some_and(|pattern| pattern.picks(&source.path)) {
                    *is_used = true;
                    picked.insert(*text);
                }
            }
            let files = keys[combination].files;
            let files = (0..files.len()).filter(|&file| picked.contains(files[file].0.value.as_str())).collect();
            groups.entry((combination, files)).or_default().push((member, index));
        }
    }
    for (Text { value, span }, ..) in globs.values().filter(|(.., is_used)| !is_used) {
        if problems.takes_warnings() && !sources::are_unmade(declaration, tree) {
            let paths = members.iter().flat_map(|member| &member.sources).map(|source| &source.path);
            let names =
                paths.map(|path| if value.contains('/') { path.as_str() } else { path.file_name().unwrap_or("") });
            let problem = Problem::at(span, format!("`{value}` is not a source of `{}`", declaration.name.value));
            problems.warn(problem.help(suggest(value, names.collect::<IndexSet<_>>())));
        }
    }
    groups
}
