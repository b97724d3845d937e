//! Uses of prebuilt libraries, which are known by their binaries, or else by the headers that declare them.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use opforge_base::NodeId;
use opforge_linkage::{Code, Diagnostic, Edge, Kind, Place, Severity, list, list_users, qualified, readable};
use opforge_scan::{Reference, Scan};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Scanned;
use super::symbols::name_of;
use crate::workspace::Workspace;

/// By header, the import whose declarations it holds. Of two, that is the one which names it more closely.
pub(super) fn by_header(workspace: &Workspace, scan: &Scan) -> FxHashMap<Arc<Path>, NodeId> {
    let targets = workspace.project.targets.iter_enumerated();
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
            .rev()
            .filter(|(claim, _)| real.starts_with(claim))
            .max_by_key(|(claim, _)| claim.as_os_str().len())?;
        Some((header.clone(), *node))
    };
    headers.into_iter().filter_map(owner).collect()
}

/// By import whose binaries could be read, the names that they define among those that the sources use.
pub(crate) type Offered = FxHashMap<NodeId, Arc<FxHashSet<String>>>;

impl Scanned {
    pub(crate) fn offered(&self, workspace: &Workspace) -> Offered {
        let uses =
            || self.scan.sources.iter().filter(|_| !workspace.imports.is_empty()).flat_map(|facts| &facts.references);
        let wanted = uses().map(|found| &*found.name).collect();
        let offered = workspace.imports.iter().filter_map(|(&node, import)| {
            let names = import.offers(&wanted)?;
            let defined = uses().filter(|found| names.contains(&*found.name));
            Some((
                node,
                Arc::new(
                    defined.map(|found| name_of(&found.name, &found.signature, found.kind, found.c_linkage)).collect(),
                ),
            ))
        });
        offered.collect()
    }

    /// The import that declares what no scanned source defines.
    pub(super) fn import_of(&self, found: &Reference) -> Option<NodeId> {
        self.imports.get(&found.declaration.as_ref().filter(|_| found.candidates.is_empty())?.file).copied()
    }

    /// The edges into imports, and a warning for each import that is used by binaries that do not link it.
    pub(crate) fn import_uses(&self, workspace: &Workspace, offered: &Offered) -> (Vec<Edge>, Vec<Diagnostic>) {
        let nodes = &workspace.layout.nodes;
        let mut edges = IndexMap::<(NodeId, NodeId), BTreeSet<String>>::new();
        let mut unlinked = IndexMap::<NodeId, Vec<(NodeId, Place, String)>>::new();
        let mut undefined = IndexMap::new();
        let is_toolkit =
            |node: NodeId| workspace.imports.get(&node).is_some_and(|import| import.asked.toolkit.is_some());
        let has_files = |node: NodeId| {
            !is_toolkit(node) && workspace.imports.get(&node).is_some_and(|import| !import.found.files.is_empty())
        };
        for unit in workspace.structure.units.iter().filter(|_| !self.imports.is_empty() || !offered.is_empty()) {
            let (user, parts) = (unit.owners[0], unit.nodes());
            let sees_all = nodes[user].kind != Kind::Module && is_plain(workspace, &parts, offered);
            let sources = parts.iter().flat_map(|&node| workspace.sources(node).zip(self.facts(node)));
            for (source, found) in
                sources.flat_map(|((source, _), facts)| facts.references.iter().map(move |found| (source, found)))
            {
                if found.from_device || !found.candidates.is_empty() {
                    continue;
                }
                let name = name_of(&found.name, &found.signature, found.kind, found.c_linkage);
                let definers = offered.iter().filter(|(_, names)| names.contains(&name)).map(|(&import, _)| import);
                let definer = definers.min_by_key(|import| (!parts.contains(import), *import));
                // CUDA's, SYCL's and HIP's own runtimes come with their sources, and the C library with all.
                let comes_anyway = |import: &NodeId| {
                    !parts.contains(import)
                        && (found.c_linkage && super::libc::defines(&found.name)
                            || is_toolkit(*import)
                                && parts.iter().any(|&node| {
                                    workspace.sources(node).any(|(_, language)| language.has_device_code())
                                }))
                };
                // Of imports that share their headers, one that is linked is the likelier.
                let headers = |node: NodeId| &workspace.project.targets[node].headers;
                let linked = |one: NodeId| {
                    parts.iter().copied().find(|&other| headers(other).iter().any(|path| headers(one).contains(path)))
                };
                let declarer = || {
                    self.import_of(found).map(|one| if parts.contains(&one) { one } else { linked(one).unwrap_or(one) })
                };
                let Some(import) = definer.or_else(declarer).filter(|import| !comes_anyway(import)) else { continue };
                if definer.is_none()
                    && found.certain
                    && !found.weak
                    && sees_all
                    && parts.contains(&import)
                    && has_files(import)
                {
                    undefined
                        .entry((import, name.clone()))
                        .or_insert((user, Place { file: source.to_string(), line: None }));
                }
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
        let undefined = undefined.into_iter().map(|((import, name), (user, place))| {
            let (user, import) = (nodes[user].name.as_str(), nodes[import].name.as_str());
            let message = format!(
                "`{user}` uses `{}`, which `{import}` declares and its libraries do not define",
                readable(&name)
            );
            let help = "add the library that has it to `libs`, or use headers and libraries of one release";
            Diagnostic::new(Code::UnresolvedSymbol, Severity::Error, message, help)
                .libraries([user, import])
                .symbol(&name)
                .at(place)
                .guess_unless(false)
        });
        let unlinked = unlinked.into_iter().map(|(import, uses)| describe(workspace, import, &uses));
        (edges.collect(), unlinked.chain(undefined).collect())
    }
}

/// Whether a binary made of `nodes` links nothing but what has been scanned or read.
pub(crate) fn is_plain(workspace: &Workspace, nodes: &[NodeId], offered: &Offered) -> bool {
    let is_known = |node: &NodeId| {
        let is_read = workspace
            .imports
            .get(node)
            .is_none_or(|import| offered.contains_key(node) && import.found.link_flags.is_empty());
        is_read && workspace.project.targets[*node].settings.link_flags.is_empty()
    };
    !workspace.lacks_sources
        && workspace.project.link_flags.is_empty()
        && nodes.iter().all(is_known)
        && opforge_base::env::var("LDFLAGS").is_none_or(|flags| flags.trim().is_empty())
}

/// Only the linker knows whether the library really defines it, so this is a guess.
fn describe(workspace: &Workspace, import: NodeId, uses: &[(NodeId, Place, String)]) -> Diagnostic {
    let nodes = &workspace.layout.nodes;
    let mut counts = IndexMap::<&String, (usize, usize)>::new();
    for (index, (.., name)) in uses.iter().enumerate() {
        counts.entry(name).or_insert((0, index)).0 += 1;
    }
    counts.sort_by(|_, a, _, b| b.0.cmp(&a.0));
    let (user, place, name) = &uses[counts[0].1];
    let (users, import) = (uses.iter().map(|(user, ..)| nodes[*user].name.as_str()), &nodes[import].name);

    let symbols = list(counts.keys().map(|name| qualified(name)));
    let message = format!("{} {symbols} from `{import}`, without linking it", list_users(users.clone()));
    let help = nodes[*user].advise("deps", import);
    let diagnostic = Diagnostic::new(Code::UnresolvedSymbol, Severity::Error, message, help);
    diagnostic.libraries(users.chain([import.as_str()])).symbol(name).at(place.clone()).guess_unless(false)
}
