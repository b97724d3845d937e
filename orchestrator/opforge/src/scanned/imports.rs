//! Uses of prebuilt libraries, which are known by the headers that declare them.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use opforge_linkage::{Code, Diagnostic, Edge, Kind, Place, Severity, list, readable};
use opforge_scan::Reference;

use super::Scanned;
use super::symbols::name_of;
use crate::workspace::Workspace;

/// The import that declares what no scanned source defines. Of two, the one that names the header more closely.
pub(super) fn provider(workspace: &Workspace, found: &Reference) -> Option<usize> {
    let file = &found.declaration.as_ref().filter(|_| found.candidates.is_empty())?.file;
    let claims = workspace.import_headers.iter().filter(|(header, _)| file.starts_with(header));
    claims.max_by_key(|(header, _)| header.as_str().len()).map(|(_, import)| *import)
}

impl Scanned {
    /// The edges into imports, and a warning for each import that is used by binaries that do not link it.
    pub(crate) fn import_uses(&self, workspace: &Workspace) -> (Vec<Edge>, Vec<Diagnostic>) {
        let nodes = &workspace.layout.nodes;
        let mut edges = IndexMap::<(usize, usize), BTreeSet<String>>::new();
        let mut unlinked = IndexMap::<usize, Vec<(usize, Place, String)>>::new();
        for unit in workspace.structure.units.iter().filter(|_| !workspace.import_headers.is_empty()) {
            let (user, parts) = (unit.owners[0], unit.nodes());
            let sources = parts.iter().flat_map(|&node| workspace.sources(node).zip(self.facts(node)));
            for (source, found) in
                sources.flat_map(|((source, _), facts)| facts.references.iter().map(move |found| (source, found)))
            {
                let Some(import) = provider(workspace, found).filter(|_| !found.from_device) else { continue };
                let name = name_of(&found.name, &found.signature, found.kind, found.c_linkage);
                edges.entry((user, import)).or_default().insert(readable(&name));
                if !parts.contains(&import) && nodes[user].kind != Kind::Module {
                    unlinked.entry(import).or_default().push((
                        user,
                        Place { file: source.to_string(), line: None },
                        name,
                    ));
                }
            }
        }
        let edges = edges.into_iter().map(|((from, to), symbols)| Edge {
            from: nodes[from].name.clone(),
            to: nodes[to].name.clone(),
            symbols: symbols.into_iter().collect(),
        });
        (edges.collect(), unlinked.into_iter().map(|(import, uses)| describe(workspace, import, &uses)).collect())
    }
}

/// Only the linker knows whether the library really defines it, so this is a guess.
fn describe(workspace: &Workspace, import: usize, uses: &[(usize, Place, String)]) -> Diagnostic {
    let nodes = &workspace.layout.nodes;
    let mut counts = IndexMap::<&String, (usize, usize)>::new();
    uses.iter().enumerate().for_each(|(index, (.., name))| counts.entry(name).or_insert((0, index)).0 += 1);
    counts.sort_by(|_, a, _, b| b.0.cmp(&a.0));
    let (user, place, name) = &uses[counts[0].1];
    let (users, import) = (uses.iter().map(|(user, ..)| nodes[*user].name.as_str()), &nodes[import].name);
    let verb = if uses.iter().all(|(other, ..)| other == user) { "uses" } else { "use" };
    let symbols = list(counts.keys().map(|name| readable(name)));
    let message = format!("{} {verb} {symbols} from `{import}`, without linking it", list(users.clone()));
    let help = format!("add `deps = [\"{import}\"]` to `{}`", nodes[*user].table());
    let diagnostic = Diagnostic::new(Code::UnresolvedSymbol, Severity::Error, message, help);
    diagnostic.libraries(users.chain([import.as_str()])).symbol(name).at(place.clone()).guess_unless(false)
}
