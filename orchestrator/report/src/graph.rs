//! Which library uses which, and how opforge knows.

pub use opforge_base::Kind;
use serde::{Serialize, Serializer};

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
    #[serde(serialize_with = "serialize_evidence")]
    pub evidence: Evidence,
    pub symbols: Vec<String>,
}

/// How an edge is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Evidence {
    /// From `deps` in the manifest.
    Declared,
    /// From scanning the sources, guesses included.
    Source,
    /// From the symbols of up-to-date objects.
    Object,
}

impl Evidence {
    /// As in JSON events.
    pub fn name(self) -> &'static str {
        match self {
            Self::Declared => "declared",
            Self::Source => "source",
            Self::Object => "object",
        }
    }
}

/// [`Evidence`] is public, and serde's traits would become part of the API.
fn serialize_evidence<S: Serializer>(evidence: &Evidence, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(evidence.name())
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
