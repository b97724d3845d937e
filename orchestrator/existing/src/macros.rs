//! Finds export macros by their text, for when the scan may have seen them empty or not at all.

use std::path::Path;
use std::sync::Arc;

use opforge_scan::Definition;
use rustc_hash::FxHashSet;

use crate::names::key;
use crate::text_of;

/// How many macros may stand between one and its `__declspec`.
const DEEPEST: usize = 4;

/// Those that some `#define` in these files gives `dllexport` or `dllimport`, whatever its condition.
pub(crate) fn export_macros(included: &[Vec<Arc<Path>>]) -> FxHashSet<String> {
    let files: FxHashSet<_> = included.iter().flatten().collect();
    let mut defines = Vec::new();
    for text in files.into_iter().filter_map(text_of) {
        let directives = text.lines().filter_map(|line| line.trim_start().strip_prefix('#'));
        defines.extend(directives.filter_map(|line| line.trim_start().strip_prefix("define")).map(str::to_owned));
    }
    let mut names = FxHashSet::from_iter(["dllexport", "dllimport"].map(str::to_owned));
    for _ in 0..DEEPEST {
        let marking = defines.iter().filter(|define| words(define).skip(1).any(|word| names.contains(word)));
        names.extend(Vec::from_iter(marking.filter_map(|define| words(define).next()).map(str::to_owned)));
    }
    names
}

pub(crate) fn is_spelt_like_a_macro(word: &str) -> bool {
    word.len() > 2 && word.starts_with(char::is_uppercase) && !word.contains(char::is_lowercase)
}

/// Whether such a word stands in a symbol's first declaration, or before the name of its class.
pub(crate) fn is_on(definition: &Definition, is_macro: impl Fn(&str) -> bool) -> bool {
    let (text, key) = (text_of(&definition.declaration.file).unwrap_or_default(), key(&definition.name));
    let before: Vec<&str> = text.lines().take(definition.declaration.line as usize).collect();
    let continues = |line: &&&str| !line.trim_start().starts_with(['#', '/', '*']) && !line.contains([';', '{', '}']);
    let statement = before.last().into_iter().chain(before.iter().rev().skip(1).take(2).take_while(continues));
    let (all, class) = (Vec::from_iter(before.iter().flat_map(|line| words(line))), key.rsplit("::").nth(1));
    statement.flat_map(|line| words(line)).any(&is_macro)
        || all.windows(2).any(|pair| is_macro(pair[0]) && Some(pair[1]) == class)
}

pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_ascii_alphanumeric() && character != '_').filter(|word| !word.is_empty())
}
