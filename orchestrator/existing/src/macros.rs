//! Finds export macros by their text, for when no define that a build for Linux has would wake them.

use std::path::Path;

use opforge_scan::Place;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::evidence::Evidence;
use crate::names::Spelt;

/// How many macros may stand between one and its `__declspec`.
const DEEPEST: usize = 4;

pub(crate) struct ExportMacros<'a> {
    /// Those that some `#define` gives `dllexport` or `dllimport`, whatever its condition.
    names: FxHashSet<String>,
    /// By key: where what the sources use is declared.
    declarations: FxHashMap<String, Vec<(Spelt, &'a Place)>>,
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_ascii_alphanumeric() && character != '_').filter(|word| !word.is_empty())
}

fn text_of(file: &Path) -> String {
    file.to_str().and_then(|file| super::text_of(file.as_ref())).unwrap_or_default()
}

impl<'a> ExportMacros<'a> {
    pub(crate) fn find(evidence: &'a Evidence<'_>) -> Self {
        let files: FxHashSet<_> = evidence.included.iter().flatten().collect();
        let mut defines = Vec::new();
        for text in files.into_iter().map(|file| text_of(file)) {
            let directives = text.lines().filter_map(|line| line.trim_start().strip_prefix('#'));
            defines.extend(directives.filter_map(|line| line.trim_start().strip_prefix("define")).map(str::to_owned));
        }
        let mut names = FxHashSet::from_iter(["dllexport", "dllimport"].map(str::to_owned));
        for _ in 0..DEEPEST {
            let marking = defines.iter().filter(|define| words(define).skip(1).any(|word| names.contains(word)));
            names.extend(Vec::from_iter(marking.filter_map(|define| words(define).next()).map(str::to_owned)));
        }
        let mut declarations = FxHashMap::<_, Vec<(Spelt, _)>>::default();
        for found in evidence.native.scan.sources.iter().flat_map(|facts| &facts.references) {
            let spelt = Spelt::new(&found.name, &found.signature);
            let known = declarations.entry(spelt.key.clone()).or_default();
            let place = found.declaration.as_ref().filter(|place| known.iter().all(|(_, other)| other != place));
            known.extend(place.map(|place| (spelt, place)));
        }
        Self { names, declarations }
    }

    /// Whether one stands in a symbol's declaration, or before the name of its class.
    pub(crate) fn are_on(&self, spelt: &Spelt) -> bool {
        let (declarations, _) = spelt.among(self.declarations.get(&spelt.key).map_or(&[][..], Vec::as_slice));
        declarations.into_iter().any(|(_, place)| {
            let text = text_of(&place.file);
            let before: Vec<&str> = text.lines().take(place.line as usize).collect();
            let continues =
                |line: &&&str| !line.trim_start().starts_with(['#', '/']) && !line.contains([';', '{', '}']);
            let statement = before.last().into_iter().chain(before.iter().rev().skip(1).take(2).take_while(continues));
            let (all, class) =
                (Vec::from_iter(before.iter().flat_map(|line| words(line))), spelt.key.rsplit("::").nth(1));
            statement.flat_map(|line| words(line)).any(|word| self.names.contains(word))
                || all.windows(2).any(|pair| self.names.contains(pair[0]) && Some(pair[1]) == class)
        })
    }
}
