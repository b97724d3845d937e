//! Which library uses which, and how opforge knows.

pub use opforge_base::Kind;
use serde::Serialize;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Graph {
    pub project: String,
    pub target: String,
    pub libraries: Vec<Library>,
    /// One pair of libraries may have an edge for each kind of evidence.
    pub edges: Vec<Edge>,
    /// Each is a set of libraries that all reach each other, in any order.
    pub cycles: Vec<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Library {
    pub name: String,
    pub kind: Kind,
    pub family: Option<String>,
}

/// `from` uses `to`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Edge {
    pub from: String,
    pub to: String,
    pub evidence: Evidence,
    pub symbols: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Evidence {
    Declared,
    Source,
    Object,
}

impl Graph {
    /// The graph's fields, after `"version": 1`.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(&self.versioned()).expect("a graph holds only text and lists") + "\n"
    }

    /// One interactive page, which loads nothing else.
    pub fn to_html(&self) -> String {
        crate::html::write(&serde_json::to_string(&self.versioned()).expect("a graph holds only text and lists"))
    }

    fn versioned(&self) -> Versioned<'_> {
        Versioned { version: 1, graph: self }
    }
}

#[derive(Serialize)]
struct Versioned<'a> {
    version: u32,
    #[serde(flatten)]
    graph: &'a Graph,
}
