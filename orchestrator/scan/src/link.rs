//! Matches each source's references with the definitions of the others.

use std::borrow::Cow;

use opforge_base::symbols::without_arguments;
use rustc_hash::FxHashMap;

use crate::facts::{Definition, DefinitionId, Facts, Kind, Reference};
use crate::source::{Abi, Source};

/// Of a symbol that only assembly or a pragma defines, which may be a function or data.
pub(crate) const ANY_SIGNATURE: &str = "?";

/// Fills in the candidates, and gives the duplicates.
pub(crate) fn link(sources: &[Source], facts: &mut [Facts]) -> Vec<Vec<DefinitionId>> {
    let mut references: Vec<_> = facts.iter_mut().map(|facts| std::mem::take(&mut facts.references)).collect();
    let mut by_name: FxHashMap<Cow<str>, Vec<(DefinitionId, &Definition)>> = FxHashMap::default();
    for (source, facts) in facts.iter().enumerate() {
        for (index, definition) in facts.definitions.iter().enumerate() {
            let id = DefinitionId { source, definition: index };
            by_name.entry(without_arguments(&definition.name)).or_default().push((id, definition));
        }
    }
    for (index, references) in references.iter_mut().enumerate() {
        for reference in references {
            if let Some(namesakes) = by_name.get(&*without_arguments(&reference.name)) {
                resolve(reference, index, namesakes, sources[index].target.abi);
            }
            // Any source that sees a template's definition may make the instance, and the facts do not list those.
            reference.certain &= !reference.candidates.is_empty() || !reference.instance;
        }
    }
    let mut duplicates: Vec<_> =
        by_name.values().filter(|it| it.len() > 1).flat_map(|it| duplicates(it, sources)).collect();
    duplicates.sort();
    for (facts, references) in facts.iter_mut().zip(references) {
        facts.references = references;
    }
    duplicates
}

fn is_data(kind: Kind) -> bool {
    matches!(kind, Kind::Variable | Kind::ThreadLocal)
}

/// Whether the symbol is the bare name. Only MSVC mangles a variable of the global namespace.
fn is_plain(c_linkage: bool, kind: Kind, name: &str, abi: Abi) -> bool {
    c_linkage || (is_data(kind) && abi != Abi::Msvc && !name.contains("::"))
}

fn resolve(reference: &mut Reference, source: usize, namesakes: &[(DefinitionId, &Definition)], abi: Abi) {
    let plain = is_plain(reference.c_linkage, reference.kind, &reference.name, abi);
    let possible = namesakes.iter().filter(|(id, it)| {
        id.source != source
            && (it.kind == reference.kind
                || &*it.signature == ANY_SIGNATURE
                || (is_data(it.kind) && is_data(reference.kind)))
            && (is_plain(it.c_linkage, it.kind, &it.name, abi) == plain || reference.declaration.is_none())
    });
    let exact =
        possible.clone().filter(|(_, it)| it.name == reference.name && (plain || it.signature == reference.signature));
    reference.candidates = exact.clone().map(|it| it.0).collect();
    if reference.candidates.is_empty() {
        reference.candidates = possible.filter(|(_, it)| may_match(reference, it)).map(|it| it.0).collect();
        reference.certain &= reference.candidates.is_empty();
    } else {
        reference.certain &= exact.into_iter().all(|it| it.1.certain)
            && (plain || !reference.signature.contains('?'))
            && !reference.name.contains('?');
    }
}

/// Whether two spellings may be one symbol, given what the scan could not resolve.
fn may_match(reference: &Reference, definition: &Definition) -> bool {
    let same_instance = reference.name == definition.name
        || reference.name.contains('?')
        || definition.name.contains('?')
        || !definition.name.contains('<');
    reference.declaration.is_none()
        || &*definition.signature == ANY_SIGNATURE
        || (same_instance && may_be_one_signature(&reference.signature, &definition.signature))
}

/// Whether two lists of parameters agree in all that does not depend on the headers that could be seen.
pub fn may_be_one_signature(ours: &str, theirs: &str) -> bool {
    let (ours, theirs) = (outline(ours), outline(theirs));
    let same = |(a, b): (&String, &String)| a == b || a.contains('?') || b.contains('?');
    ours.len() == theirs.len() && ours.iter().zip(&theirs).all(same)
}

/// Each parameter without template arguments and qualifiers, which depend on the headers that a source could see.
fn outline(signature: &str) -> Vec<String> {
    // Before C++17, `noexcept` is no part of a type.
    let signature = without_arguments(signature).replace(" noexcept", "");
    signature.split(", ").map(|it| it.rsplit("::").next().unwrap_or(it).trim_start_matches('(').to_owned()).collect()
}

fn duplicates(namesakes: &[(DefinitionId, &Definition)], sources: &[Source]) -> Vec<Vec<DefinitionId>> {
    let mut groups: FxHashMap<_, Vec<DefinitionId>> = FxHashMap::default();
    for &(id, it) in namesakes.iter().filter(|(_, it)| it.certain && !it.weak && !it.name.contains('?')) {
        let target = sources[id.source].target;
        let signature = (!is_plain(it.c_linkage, it.kind, &it.name, target.abi)).then_some(&*it.signature);
        if !signature.is_some_and(|signature| signature.contains('?')) {
            // A specialisation's symbol spells out its template, which is only known to be the same for the same text.
            let is_specialisation = it.name.ends_with('>') && without_arguments(&it.name) != *it.name;
            let group =
                groups.entry((&*it.name, signature, target, is_specialisation.then_some(&it.place))).or_default();
            if group.last().is_none_or(|last| last.source != id.source) {
                group.push(id);
            }
        }
    }
    groups.into_values().filter(|group| group.len() > 1).collect()
}
