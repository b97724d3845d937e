//! What a check found, and the formats in which it can be written.

mod sarif;
mod uri;

use std::path::PathBuf;

use opforge_report as formats;
pub use opforge_report::Evidence;

use crate::diagnostic::{Diagnostic, Severity};

/// The result of `Build::check`.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use = "a check succeeds even if it finds errors"]
pub struct Report {
    /// One for each pair of libraries and kind of evidence.
    pub edges: Vec<Edge>,
    /// In the order in which they were reported.
    pub diagnostics: Vec<Diagnostic>,
    /// Those that a baseline has taken out of `diagnostics`.
    pub known: Vec<Diagnostic>,
    /// How many sources were looked at.
    pub sources: usize,
    /// How many of those could not be scanned.
    pub unscanned: usize,
    /// How many had an object that was up to date.
    pub objects: usize,
    /// Without its edges.
    #[doc(hidden)]
    pub graph: formats::Graph,
    pub(crate) manifest: PathBuf,
}

/// One library that uses or declares another.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Edge {
    /// The user.
    pub from: String,
    /// The provider.
    pub to: String,
    /// How it is known.
    pub evidence: Evidence,
    /// Demangled; none for a declaration.
    pub symbols: Vec<String>,
}

impl Edge {
    #[doc(hidden)]
    pub fn of(edge: opforge_linkage::Edge, evidence: Evidence) -> Self {
        Self { from: edge.from, to: edge.to, evidence, symbols: edge.symbols }
    }
}

impl Report {
    /// With nothing found yet. `manifest` is the file that describes the project.
    #[doc(hidden)]
    pub fn of_graph(graph: formats::Graph, manifest: PathBuf) -> Self {
        Self {
            edges: Vec::new(),
            diagnostics: Vec::new(),
            known: Vec::new(),
            sources: 0,
            unscanned: 0,
            objects: 0,
            graph,
            manifest,
        }
    }

    /// The platform that was checked for, as a triple.
    pub fn target(&self) -> &str {
        &self.graph.target
    }

    /// Whether no diagnostic is an error.
    pub fn success(&self) -> bool {
        self.diagnostics.iter().all(|diagnostic| diagnostic.severity != Severity::Error)
    }

    /// The library graph for Graphviz.
    pub fn to_dot(&self) -> String {
        self.graph().to_dot()
    }

    /// The library graph as JSON.
    pub fn to_json(&self) -> String {
        self.graph().to_json()
    }

    /// The library graph as one page that needs nothing else.
    pub fn to_html(&self) -> String {
        self.graph().to_html()
    }

    /// The diagnostics as a SARIF 2.1.0 log. Paths are relative to the top of the git checkout, as code scanning wants
    /// them, or else to the manifest.
    pub fn to_sarif(&self) -> String {
        let directory = self.manifest.parent().unwrap_or(&self.manifest);
        let root = directory.ancestors().find(|directory| directory.join(".git").exists()).unwrap_or(directory);
        sarif::write(root, &self.manifest, &self.diagnostics, &self.known)
    }

    fn graph(&self) -> formats::Graph {
        let edges = self.edges.iter().cloned();
        let edges = edges.map(|Edge { from, to, evidence, symbols }| formats::Edge { from, to, evidence, symbols });
        formats::Graph { edges: edges.collect(), ..self.graph.clone() }
    }
}
