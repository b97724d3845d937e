//! Finds a target's source files and their languages.

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::IndexMap;

use crate::pattern::{Pattern, WILDCARDS};
use crate::problem::{Problem, Problems};
use crate::project::{Language, Source};
use crate::sections::Declaration;
use crate::table::Table;
use crate::tree::{Tree, is_header};
use crate::value::Text;

/// The table's `sources` less its `exclude`: in the order of the patterns, and sorted within one.
pub(crate) fn find(table: &Table, defaults: &Table, tree: &mut Tree<'_>, problems: &mut Problems) -> Vec<Source> {
    let chosen = language_of(table).or(language_of(defaults));
    let mut found = IndexMap::new();
    for text in table.list("sources") {
        if problems.is_full() {
            break;
        }
        found.extend(problems.take(matches_of(text, chosen, tree)).unwrap_or_default());
    }
    for text in table.list("exclude") {
        let Some(pattern) = problems.take(Pattern::new(text, tree)) else { continue };
        let before = found.len();
        found.retain(|path: &Utf8PathBuf, _| !path.ancestors().any(|path| pattern.matches(path)));
        if found.len() == before && !are_unmade(table, tree) && pattern.files(tree).is_ok_and(|files| files.is_empty())
        {
            let problem = Problem::at(&text.span, format!("`{}` excludes nothing", text.value));
            problems.warn(problem.help(pattern.no_match_help(tree)));
        }
    }
    found.into_iter().map(|(path, language)| Source { path, language, settings: None }).collect()
}

pub(crate) fn language_of(table: &Table) -> Option<Language> {
    table.text("language").map(|text| match text.value.as_str() {
        "c" => Language::C,
        "sycl" => Language::Sycl,
        "cuda" => Language::Cuda,
        "hip" => Language::Hip,
        _ => Language::Cxx,
    })
}

/// Whether a generator has yet to make some of the table's sources.
pub(crate) fn are_unmade(table: &Table, tree: &Tree<'_>) -> bool {
    table.list("sources").iter().any(|text| tree.unmade(text.value.as_ref()).is_some())
}

/// The files and folders that an import's `headers` name, or else its `include` folders.
pub(crate) fn headers(import: &Declaration, tree: &mut Tree<'_>, problems: &mut Problems) -> Vec<Utf8PathBuf> {
    let table = &import.table;
    if table.list("headers").is_empty() {
        return table.list("public.include").iter().map(|text| tree.path(&text.value)).collect();
    }
    let mut named = |text: &Text| match Pattern::new(text, tree)? {
        pattern if tree.noted(&pattern.path).is_dir() => Ok(vec![pattern.path]),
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
    let language = |path: &Utf8Path| match (by_extension(path), chosen) {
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

pub(crate) fn by_extension(path: &Utf8Path) -> Option<Language> {
    if [".dp.cpp", ".sycl.cpp"].iter().any(|suffix| path.as_str().ends_with(suffix)) {
        return Some(Language::Sycl);
    }
    match path.extension()? {
        "c" => Some(Language::C),
        other => match other.to_ascii_lowercase().as_str() {
            "c" | "cc" | "cpp" | "cxx" | "c++" => Some(Language::Cxx),
            "sycl" => Some(Language::Sycl),
            "cu" => Some(Language::Cuda),
            "hip" => Some(Language::Hip),
            _ => None,
        },
    }
}
