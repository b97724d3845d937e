//! Finds a target's source files and their languages.

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::{IndexMap, IndexSet};
use opforge_base::is_header;

use crate::declaration::Declaration;
use crate::limits::Budget;
use crate::pattern::{Pattern, WILDCARDS};
use crate::problem::{Problem, Problems};
use crate::project::{Language, Source, Target};
use crate::span::Text;
use crate::table::Table;
use crate::tree::Tree;
use crate::value::values;

/// Each source once for each combination that has it. `None` if that is more than the budget allows.
pub(crate) fn of(
    declaration: &Declaration,
    defaults: &Table,
    tree: &mut Tree<'_>,
    budget: &mut Budget,
    problems: &mut Problems,
) -> Option<Vec<Source>> {
    let mut sources = Vec::new();
    // Most combinations of a matrix ask for the same files.
    let mut known = IndexMap::new();
    for keys in declaration.keys() {
        let chosen = language_of(keys.table).or(language_of(defaults));
        let asked = (values(keys.table.list("sources")), values(keys.table.list("exclude")), chosen);
        let found: &Vec<_> = known.entry(asked).or_insert_with(|| find(keys.table, chosen, tree, problems));
        if !budget.spend(found.len(), &declaration.name.span, problems) {
            return None;
        }
        for (path, language) in found.iter().cloned() {
            sources.push(Source { path, language, settings: None, combination: keys.combination.cloned() });
        }
    }
    Some(sources)
}

/// The table's `sources` less its `exclude`: in the order of the patterns, and sorted within one.
fn find(
    table: &Table,
    chosen: Option<Language>,
    tree: &mut Tree<'_>,
    problems: &mut Problems,
) -> Vec<(Utf8PathBuf, Language)> {
    let mut found = IndexMap::new();
    for text in table.list("sources") {
        if problems.is_full() {
            break;
        }
        found.extend(problems.take(matches_of(text, chosen, tree)).unwrap_or_default());
    }
    let mut taken = IndexSet::new();
    for text in table.list("exclude") {
        let Some(pattern) = problems.take(Pattern::new(text, tree)) else { continue };
        let is_matched = |path: &&Utf8PathBuf| path.ancestors().any(|path| pattern.matches(path));
        let mut excluded: Vec<Utf8PathBuf> = found.keys().filter(is_matched).cloned().collect();
        if excluded.is_empty() && !lacks_files(table, tree) {
            let Ok(files) = pattern.files(tree) else { continue };
            if files.is_empty() {
                let problem = Problem::at(&text.span, format!("`{}` excludes nothing", text.value));
                problems.warn(problem.help(pattern.no_match_help(tree)));
            }
            excluded = files;
        }
        taken.extend(excluded.iter().map(|path| tree.identity(path)));
    }
    found.into_iter().filter(|(path, _)| taken.insert(tree.identity(path))).collect()
}

/// Gives each file the first of its spellings, so that two targets that compile it alike share one object.
pub(crate) fn spell_alike(targets: &mut [Target], tree: &Tree<'_>) {
    if !tree.has_met_aliases() {
        return;
    }
    let mut first = IndexMap::new();
    for source in targets.iter_mut().flat_map(|target| &mut target.sources) {
        source.path = first.entry(tree.identity(&source.path)).or_insert_with(|| source.path.clone()).clone();
    }
}

pub(crate) fn language_of(table: &Table) -> Option<Language> {
    table.text("language").and_then(|text| Language::named(&text.value))
}

/// Whether a generator has yet to make some of its sources.
pub(crate) fn are_unmade(declaration: &Declaration, tree: &Tree<'_>) -> bool {
    declaration.keys().any(|keys| lacks_files(keys.table, tree))
}

fn lacks_files(table: &Table, tree: &Tree<'_>) -> bool {
    table.list("sources").iter().any(|text| tree.unmade(text.value.as_ref()).is_some())
}

/// The files and directories that an import's `headers` name, or else its `include` directories.
pub(crate) fn headers(import: &Declaration, tree: &mut Tree<'_>, problems: &mut Problems) -> Vec<Utf8PathBuf> {
    let table = &import.table;
    if table.list("headers").is_empty() {
        return table.list("public.include").iter().map(|text| tree.path(&text.value)).collect();
    }
    let mut named = |text: &Text| match Pattern::new(text, tree)? {
        pattern if tree.track(&pattern.path).is_dir() => Ok(vec![pattern.path]),
        pattern if import.reached => pattern.some_files(text, tree),
        pattern => Ok(pattern.files(tree).unwrap_or_default()),
    };
    table.list("headers").iter().filter_map(|text| problems.take(named(text))).flatten().collect()
}

fn matches_of(
    text: &Text,
    chosen: Option<Language>,
    tree: &mut Tree<'_>,
) -> Result<Vec<(Utf8PathBuf, Language)>, Problem> {
    let pattern = Pattern::new(text, tree)?;
    let files = pattern.some_files(text, tree)?;
    // `src/*` should pass over a README, while `k.x` and `*.x` ask for their extension by name.
    let named = pattern.path.extension().is_some_and(|extension| !extension.contains(WILDCARDS));
    if named && is_header(&pattern.path) {
        return Ok(Vec::new());
    }
    // Assembly is for one processor, and compilers leave `.s` files behind, so `src/*` passes over those too.
    let lists_extensions = pattern.path.extension().is_some_and(|extension| !extension.contains(['*', '?']));
    let language = |path: &Utf8Path| match (Language::of_file(path), chosen) {
        (Some(own), _) if !own.is_c_family() => lists_extensions.then_some(own),
        (None, _) if !named => None,
        (Some(Language::C), Some(Language::Sycl | Language::Cuda | Language::Hip)) => Some(Language::C),
        (Some(own @ (Language::Sycl | Language::Cuda | Language::Hip)), Some(Language::Sycl | Language::Cuda)) => {
            Some(own)
        }
        (own, chosen) => chosen.or(own),
    };
    let sources: Vec<_> =
        files.into_iter().filter_map(|path| language(&path).map(|language| (path, language))).collect();
    if sources.is_empty() && tree.unmade(&pattern.path).is_none() {
        return Err(Problem::at(&text.span, format!("`{}` matches no file in a known language", pattern.path))
            .help("name the extension and set `language` to \"c\", \"c++\", \"sycl\", \"cuda\" or \"hip\""));
    }
    Ok(sources)
}
