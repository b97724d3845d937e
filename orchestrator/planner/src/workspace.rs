//! A manifest, loaded for one target and profile, and restated in the terms of the other crates.

mod extension;
pub(crate) mod layout;
pub(crate) mod options;

use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use opforge_base::{ByNode, NodeId, ti_vec};
use opforge_linkage::{self as linkage, Kind, Layout, Place, Structure};
use opforge_manifests::{Document, Project, Span};
use opforge_toolchains::{Language, Options, Pins, Target, Toolchain};
use rustc_hash::FxHashMap;

use crate::configuration::toolchain;
use crate::diagnostic::Diagnostic;
use crate::imports::Imported;
use crate::paths::Paths;
use crate::reporter::Reporter;
pub use extension::{Extension, Wheel};

pub struct Workspace {
    pub document: Document,
    pub project: Project,
    pub target: Target,
    pub pins: Pins,

    pub paths: Paths,
    pub layout: Layout,
    pub structure: Structure,
    /// Shared among the members of a family.
    pub options: ByNode<Arc<Options>>,
    /// By node and source, where a file or its language has flags of its own.
    pub(crate) source_options: FxHashMap<(NodeId, usize), Arc<Options>>,
    /// The imports that were looked for.
    pub imports: FxHashMap<NodeId, Imported>,
    pub(crate) file_names: FxHashMap<String, String>,
    pub extensions: Vec<Extension>,
    /// If the binaries are linked for one.
    pub wheel: Option<Wheel>,
    /// A generator has yet to run, so some sources may be missing or old. Never so in a real build.
    pub lacks_sources: bool,
    /// The targets that were asked for.
    pub wanted: Vec<NodeId>,
}

impl Workspace {
    /// Whether each was asked for, or something that was depends on it.
    pub fn needed(&self) -> ByNode<bool> {
        let mut needed = ti_vec![false; self.layout.nodes.len()];
        for node in self.layout.closure(self.wanted.iter().copied()) {
            needed[node] = true;
        }
        needed
    }

    pub fn toolchain(&self) -> Toolchain {
        toolchain(self.target, &self.paths, &self.pins)
    }

    pub fn place(&self, span: &Span) -> Place {
        layout::place(&self.document, span)
    }

    /// The file that the binary `name` is built into.
    pub fn artifact(&self, name: &str, kind: Kind) -> Option<Utf8PathBuf> {
        let usual = self.paths.artifact(name, kind)?;
        Some(self.file_names.get(name).map(|file| usual.with_file_name(file)).unwrap_or(usual))
    }

    /// A target's sources with their languages.
    pub fn sources(&self, node: NodeId) -> impl Iterator<Item = (&Utf8Path, Language)> {
        self.project.targets[node].sources.iter().map(|source| (source.path.as_path(), source.language))
    }

    /// The same, each with how it is compiled.
    pub fn compiles(&self, node: NodeId) -> impl Iterator<Item = (&Utf8Path, Language, &Arc<Options>)> {
        self.sources(node).enumerate().map(move |(index, (path, language))| {
            (path, language, self.source_options.get(&(node, index)).unwrap_or(&self.options[node]))
        })
    }

    pub fn has(&self, node: NodeId, language: Language) -> bool {
        self.sources(node).any(|(_, own)| own == language)
    }

    pub fn report(&self, reporter: &mut Reporter<'_>, hazards: impl IntoIterator<Item = linkage::Diagnostic>) {
        for hazard in hazards {
            reporter.diagnose(Diagnostic::of_hazard(hazard, &self.document));
        }
    }
}
