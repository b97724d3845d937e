//! The project's sources as the scanner reads them.

mod for_links;
mod imports;
pub mod libc;
mod locate;
mod ownership;
mod symbols;

use std::path::Path;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::{IndexMap, IndexSet};
use opforge_base::{ByNode, NodeId, ti_vec};
use opforge_linkage::list;
use opforge_scan::{self as scan, DefinitionId, Facts, Scan};
use opforge_toolchains::{Language, Options, Preprocessing, Target};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::diagnostic::{Diagnostic, Severity};
use crate::paths::Paths;
use crate::workspace::Workspace;
pub(crate) use for_links::SourceFacts;
pub(crate) use imports::{Offered, is_plain};
pub use symbols::Reading;

pub struct Scanned {
    pub scan: Scan,
    /// The project's directory. What is declared under it is expected to be defined by the project.
    root: Utf8PathBuf,
    /// For each of a node's sources, an index into the scan. Empty for a node that was left out.
    indices: ByNode<Vec<usize>>,
    /// By that index: its flags do something that the scan cannot follow, so all its facts are guesses.
    doubted: Vec<bool>,
    duplicates: FxHashSet<DefinitionId>,
    imports: FxHashMap<Arc<Path>, NodeId>,
    /// By source, as the manifest names it: a node that has it, and its index.
    by_path: FxHashMap<String, (NodeId, usize)>,
}

impl Scanned {
    /// Scans the sources of `nodes`. With `keep`, the results are cached in the build directory.
    pub fn new(workspace: &Workspace, nodes: impl IntoIterator<Item = NodeId>, keep: bool) -> Self {
        let mut settings = FxHashMap::default();
        let mut sources = IndexMap::new();
        let mut indices = ti_vec![Vec::new(); workspace.layout.nodes.len()];
        let mut by_path = FxHashMap::default();
        for node in nodes {
            let index_of = |(path, language, options): (_, _, &Arc<_>)| {
                let (template, doubted) = settings.entry((Arc::as_ptr(options), language)).or_insert_with(|| {
                    let preprocessing = Preprocessing::of(workspace.target, language, options);
                    (
                        template(&workspace.paths.root, workspace.target, language, &preprocessing),
                        preprocessing.incomplete,
                    )
                });
                let source = scan::Source { path: workspace.paths.absolute(path).into(), ..template.clone() };
                sources.insert_full(source, *doubted).0
            };
            indices[node] = workspace.compiles(node).map(index_of).collect();
            by_path.extend(
                workspace
                    .sources(node)
                    .zip(&indices[node])
                    .map(|((path, _), &index)| (path.to_string(), (node, index))),
            );
        }
        let paths = &workspace.paths;
        let cache_dir = (keep && paths.create().is_ok()).then(|| paths.private("scan").into());
        let (sources, doubted): (Vec<_>, _) = sources.into_iter().unzip();
        let scan = scan::scan(&sources, &scan::Options { cache_dir, threads: 0 });
        let imports = imports::by_header(workspace, &scan);
        Self { indices, imports, by_path, ..Self::of(&paths.root, scan, doubted) }
    }

    /// A scan of sources that no manifest names.
    pub fn of(root: &Utf8Path, scan: Scan, doubted: Vec<bool>) -> Self {
        let duplicates = scan.duplicates.iter().flatten().copied().collect();
        Self {
            scan,
            root: root.to_owned(),
            indices: ByNode::new(),
            doubted,
            duplicates,
            imports: FxHashMap::default(),
            by_path: FxHashMap::default(),
        }
    }

    /// A place as a diagnostic shows it.
    fn shown(&self, place: &scan::Place) -> opforge_linkage::Place {
        let file: &Path = place.file.strip_prefix(&self.root).unwrap_or(&place.file);
        opforge_linkage::Place { file: file.display().to_string(), line: Some(place.line).filter(|&line| line > 0) }
    }

    /// That of a node's source, by its index there.
    pub(crate) fn fingerprint(&self, node: NodeId, source: usize) -> Option<u64> {
        Some(self.scan.fingerprints[*self.indices[node].get(source)?])
    }

    pub fn source_count(&self) -> usize {
        self.scan.sources.len()
    }

    pub fn unscanned_count(&self) -> usize {
        self.scan.sources.iter().filter(|facts| facts.failure.is_some()).count()
    }

    fn facts(&self, node: NodeId) -> impl Iterator<Item = &Facts> {
        self.indices[node].iter().map(|&index| &self.scan.sources[index])
    }

    /// What could not be scanned, and the headers whose absence turns facts into guesses.
    pub fn gaps(&self) -> Vec<Diagnostic> {
        let mut failures = IndexMap::<_, usize>::new();
        for failure in self.scan.sources.iter().filter_map(|facts| facts.failure.as_ref()) {
            *failures.entry((&failure.place, &failure.message)).or_default() += 1;
        }
        let failures = failures.into_iter().map(|((place, reason), count)| {
            let message = format!("{} could not be scanned: {reason}", some(count, "source"));
            at(Severity::Warning, place, message, "their hazards are found only by a build, from their objects")
        });
        failures.chain(self.missing_headers("add their directories to `include`, or generate them first")).collect()
    }

    pub fn missing_headers(&self, help: &str) -> Option<Diagnostic> {
        let absent = |facts: &'_ Facts| facts.missing_includes.iter().any(|header| !header.system);
        let headers =
            || self.scan.sources.iter().flat_map(|facts| &facts.missing_includes).filter(|header| !header.system);
        headers().next().map(|first| {
            let names: IndexSet<&str> = headers().map(|header| &*header.name).collect();
            let count = some(self.scan.sources.iter().filter(|facts| absent(facts)).count(), "source");
            let message =
                format!("headers were not found for {count}, which leaves more to guesswork: {}", list(names));
            at(Severity::Note, &first.place, message, help)
        })
    }
}

/// Scans these sources alone, for their [`Scan::fingerprints`].
pub(crate) fn fingerprints<'a>(
    paths: &Paths,
    target: Target,
    compiles: impl Iterator<Item = (&'a Utf8Path, Language, &'a Arc<Options>)>,
) -> Vec<u64> {
    let source = |(path, language, options): (&Utf8Path, Language, &Arc<Options>)| {
        let template = template(&paths.root, target, language, &Preprocessing::of(target, language, options));
        scan::Source { path: paths.absolute(path).into(), ..template }
    };
    scan::scan(&compiles.map(source).collect::<Vec<_>>(), &scan::Options::default()).fingerprints
}

fn at(severity: Severity, place: &scan::Place, message: String, help: &str) -> Diagnostic {
    let (file, line) = (Some(place.file.to_path_buf()), Some(place.line).filter(|&line| line > 0));
    Diagnostic { file, line, ..Diagnostic::new(severity, "scan", message, help) }
}

/// "1 source", or "2 sources".
pub fn some(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A source with everything but its path, for a compiler that runs in `directory`.
pub fn template(
    directory: &Utf8Path,
    target: Target,
    language: Language,
    preprocessing: &Preprocessing,
) -> scan::Source {
    let absolute = |path: &Utf8PathBuf| directory.join(path).into_std_path_buf();
    let include: Vec<_> = preprocessing.include.iter().map(absolute).collect();
    // A forced include is looked for where the compiler runs, and then along the include path.
    let forced = preprocessing.forced_includes.iter().map(|name| {
        let mut places = [absolute(name)].into_iter().chain(include.iter().map(|parent| parent.join(name)));
        places.find(|path| path.is_file()).unwrap_or_else(|| absolute(name))
    });
    scan::Source {
        path: Default::default(),
        language,
        standard: preprocessing.standard.clone(),
        forced_includes: forced.collect(),
        include,
        macros: preprocessing.macros.clone(),
        target,
    }
}
