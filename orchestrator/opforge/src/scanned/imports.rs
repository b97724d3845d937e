//! Uses of prebuilt libraries, which are known by the headers that declare them.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use opforge_linkage::{Code, Diagnostic, Edge, Kind, Place, Severity, list, qualified, readable};
use opforge_scan::{Reference, Scan};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Scanned;
use super::symbols::name_of;
use crate::workspace::Workspace;

/// By header, the import whose declarations it holds. Of two, that is the one which names it more closely.
pub(super) fn by_header(workspace: &Workspace, scan: &Scan) -> FxHashMap<Arc<Path>, usize> {
    let targets = workspace.project.targets.iter().enumerate();
    let claims = targets.flat_map(|(node, target)| target.headers.iter().map(move |path| (path, node)));
    let claims: Vec<_> =
        claims.filter_map(|(path, node)| Some((workspace.paths.absolute(path).canonicalize().ok()?, node))).collect();
    let references = scan.sources.iter().filter(|_| !claims.is_empty()).flat_map(|facts| &facts.references);
    let headers: FxHashSet<&Arc<Path>> =
        references.filter_map(|found| Some(&found.declaration.as_ref()?.file)).collect();
    let owner = |header: &Arc<Path>| {
        let real = header.canonicalize().ok()?;
        let (_, node) = claims
            .iter()
            .filter(|(claim, _)| real.starts_with(claim))
            .max_by_key(|(claim, _)| claim.as_os_str().len())?;
        Some((header.clone(), *node))
    };
    headers.into_iter().filter_map(owner).collect()
}

impl Scanned {
    /// The import that declares what no scanned source defines.
    pub(super) fn import_of(&self, found: &Reference) -> Option<usize> {
        self.imports.get(&found.declaration.as_ref().filter(|_| found.candidates.is_empty())?.file).copied()
    }

    /// The edges into imports, and a warning for each import that is used by binaries that do not link it.
    pub(crate) fn import_uses(&self, workspace: &Workspace) -> (Vec<Edge>, Vec<Diagnostic>) {
        let nodes = &workspace.layout.nodes;
        let mut edges = IndexMap::<(usize, usize), BTreeSet<String>>::new();
        let mut unlinked = IndexMap::<usize, Vec<(usize, Place, String)>>::new();
        for unit in workspace.structure.units.iter().filter(|_| !self.imports.is_empty()) {
            let (user, parts) = (unit.owners[0], unit.nodes());
            let sources = parts.iter().flat_map(|&node| workspace.sources(node).zip(self.facts(node)));
            for (source, found) in
                sources.flat_map(|((source, _), facts)| facts.references.iter().map(move |found| (source, found)))
            {
                let Some(import) = self.import_of(found).filter(|_| !found.from_device) else { continue };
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
    let symbols = list(counts.keys().map(|name| qualified(name)));
    let message = format!("{} {verb} {symbols} from `{import}`, without linking it", list(users.clone()));
    let help = format!("add `deps = [\"{import}\"]` to `{}`", nodes[*user].table());
    let diagnostic = Diagnostic::new(Code::UnresolvedSymbol, Severity::Error, message, help);
    diagnostic.libraries(users.chain([import.as_str()])).symbol(name).at(place.clone()).guess_unless(false)
}
