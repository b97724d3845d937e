//! `unexported-api`: what an installed header declares, and its library defines and does not export.

use camino::Utf8Path;
use indexmap::IndexMap;
use opforge_linkage::{Class, Code, Diagnostic, Kind, Place, Provider, Severity, list, readable};
use opforge_scan as scan;
use rustc_hash::FxHashSet;

use crate::exports::ExportStatus;
use crate::hazards::{Context, bounded};
use crate::names::{SymbolName, key};
use crate::text_of;

/// A header with more than this many is one diagnostic.
const MOST_APART: usize = 8;
/// A namespace, directory or file with one of these words in its name is not for users.
const INTERNAL: [&str; 7] = ["detail", "details", "internal", "internals", "impl", "private", "priv"];
const INTERNAL_REMARKS: [&str; 5] = ["@internal", "\\internal", "used internally", "internal use", "internal only"];

pub(crate) fn find(context: &Context<'_>) -> Vec<Diagnostic> {
    let (evidence, project) = (context.evidence, context.evidence.project);
    // The project's own use of a symbol is a `missing-export`.
    let mut skipped: FxHashSet<String> = context.imports().map(|(_, it)| readable(&it.definition.name)).collect();
    let mut by_header = IndexMap::<_, IndexMap<String, &scan::Definition>>::new();
    for (node, target) in project.targets.iter_enumerated().filter(|(_, it)| it.kind == Kind::Shared && !it.is_optional)
    {
        for &compile in &target.compiles {
            let Some(facts) = evidence.facts(compile) else { continue };
            let symbols = evidence.scanned_symbols(compile);
            // Both lists start with the same definitions, in the same order.
            for (found, definition) in facts.definitions.iter().zip(&symbols.definitions) {
                let Some(header) = Utf8Path::from_path(&found.declaration.file) else { continue };
                let is_public = project.installed.get(header).is_some_and(|name| !is_internal(name.as_str()));
                if !is_public || !is_for_users(found) || definition.class == Class::ThreadLocal {
                    continue;
                }
                let provider = Provider { node, declared: true, symbols: &symbols, definition };
                match context.exports.status(&provider) {
                    ExportStatus::Unmarked => {
                        _ = by_header.entry((node, header)).or_default().insert(definition.name.clone(), found)
                    }
                    // Another library has it for the header's users.
                    _ => _ = skipped.insert(readable(&definition.name)),
                }
            }
        }
    }
    let skipped: FxHashSet<String> = skipped.iter().map(|name| outline(name)).collect();
    // Several libraries may be built from the same sources.
    let mut reported = FxHashSet::default();

    let mut diagnostics = Vec::new();
    for ((node, header), mut symbols) in by_header {
        let text = text_of(header).unwrap_or_default();
        symbols.retain(|name, found| {
            !skipped.contains(&outline(&readable(name)))
                && !is_said_to_be_internal(&text, found.declaration.line)
                && reported.insert(name.clone())
        });
        let symbols: Vec<_> = symbols.into_iter().collect();
        let (library, header) = (context.name(node), project.shown(header));
        let size = if context.is_itemised || symbols.len() <= MOST_APART { 1 } else { symbols.len() };
        for group in symbols.chunks(size) {
            let names = match group {
                [(name, _)] => list([readable(name)]),
                _ => list(group.iter().map(|(name, _)| SymbolName::of(name).key)),
            };
            let message =
                format!("an installed header declares {names}, which `{library}` defines and does not export");
            let help = "give the declaration an export macro, or move it to a header that is not installed";
            let lines = group.iter().filter(|_| size > 1).map(|(name, _)| format!("`{}`", readable(name)));
            let diagnostic = Diagnostic::new(Code::UnexportedApi, Severity::Warning, message, help)
                .libraries([library])
                .symbol(&group[0].0)
                .at(Place { file: header.to_owned(), line: Some(group[0].1.declaration.line) })
                .notes(bounded(lines.collect()));
            diagnostics.push(diagnostic);
        }
    }
    diagnostics
}

/// The name and the number of parameters, which objects and scans spell alike.
fn outline(readable: &str) -> String {
    let plain = key(readable);
    format!("{}/{}", plain.split('(').next().unwrap_or_default(), plain.matches(',').count())
}

fn is_for_users(found: &scan::Definition) -> bool {
    let name = key(&found.name);
    let scopes = name.rsplit_once("::").map_or("", |(scopes, _)| scopes);
    // What the header itself defines is compiled by each of its users.
    let is_in_header = found.place.file == found.declaration.file;
    found.certain && !found.private && found.kind != scan::Kind::Vtable && !is_in_header && !is_internal(scopes)
}

/// By the comment that ends just above a line.
fn is_said_to_be_internal(text: &str, line: u32) -> bool {
    let above: Vec<&str> = text.lines().take((line as usize).saturating_sub(1)).map(str::trim).collect();
    let mut comment = above.iter().rev().take_while(|line| line.starts_with(['/', '*'])).map(|it| it.to_lowercase());
    comment.any(|line| INTERNAL_REMARKS.iter().any(|remark| line.contains(remark)))
}

fn is_internal(path: &str) -> bool {
    let mut words = path.split(|character: char| !character.is_ascii_alphanumeric());
    words.any(|word| INTERNAL.iter().any(|internal| word.eq_ignore_ascii_case(internal)))
}
