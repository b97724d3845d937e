//! The libraries and executables as they were declared.

pub use opforge_base::{Abi, Cycles, Exports, Kind};
use opforge_base::{ByNode, NodeId, Set, Syntax, group, reach};

use crate::diagnostic::Place;

#[derive(Clone, Debug)]
pub struct Layout {
    pub nodes: ByNode<Node>,
    pub abi: Abi,
    pub cycles: Cycles,
    /// Whether a library may use another that it does not declare.
    pub infer: bool,
    /// Whether a host's initialisers are made to run before those of its family.
    pub host_first: bool,
    /// Whether a library can call another that it does not load at once.
    pub can_defer: bool,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub name: String,
    pub kind: Kind,
    pub family: Option<String>,
    pub deps: Vec<Dependency>,
    /// `None` is everything for a plain library, and nothing for a family's member or a library that is absorbed.
    pub exports: Option<Exports>,
    pub c_exports: Vec<(String, Place)>,
    pub place: Place,
}

#[derive(Clone, Copy, Debug)]
pub struct Dependency {
    pub node: NodeId,
    pub public: bool,
    /// In the file of its node's place.
    pub line: u32,
}

impl Layout {
    /// `node` and the object libraries whose objects count as its own.
    pub fn with_objects(&self, node: NodeId) -> Vec<NodeId> {
        self.through(node, &[Kind::Object, Kind::Headers]).into_iter().collect()
    }

    /// `nodes` and all that they depend on, directly or not.
    pub fn closure(&self, nodes: impl IntoIterator<Item = NodeId>) -> Vec<NodeId> {
        reach(nodes, |node| self.deps(node)).into_iter().collect()
    }

    /// The sets of nodes that no dependency or family joins, and which can therefore be planned apart.
    pub fn components(&self) -> Vec<Vec<NodeId>> {
        let mut sets = petgraph::unionfind::UnionFind::new(self.nodes.len());
        for (id, node) in self.nodes.iter_enumerated() {
            // A family's members are neighbours.
            let before = usize::from(id).checked_sub(1).map(NodeId::from);
            let sibling = before.filter(|&before| node.family.is_some() && self.nodes[before].family == node.family);
            for other in self.deps(id).chain(sibling) {
                sets.union(usize::from(id), other.into());
            }
        }
        group(self.nodes.keys().map(|node| (sets.find_mut(node.into()), node))).into_values().collect()
    }

    /// The layout of one component, whose nodes are numbered by their positions in `nodes`, which is sorted.
    pub fn subset(&self, nodes: &ByNode<NodeId>) -> Self {
        let renumbered = nodes.iter().map(|&node| {
            let mut node = self.nodes[node].clone();
            node.deps.retain_mut(|dependency| {
                nodes.binary_search(&dependency.node).map(|new| dependency.node = new).is_ok()
            });
            node
        });
        Self { nodes: renumbered.collect(), ..*self }
    }

    pub fn deps(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        self.nodes[node].deps.iter().map(|dependency| dependency.node)
    }

    /// `node`, and all that it depends on through nodes of these `kinds` alone.
    pub(crate) fn through(&self, node: NodeId, kinds: &[Kind]) -> Set<NodeId> {
        reach([node], |node| self.deps(node).filter(|&next| kinds.contains(&self.nodes[next].kind)))
    }
}

impl Node {
    pub(crate) fn is_annotated(&self) -> bool {
        self.exports == Some(Exports::Annotated)
    }

    pub(crate) fn exports_python_init(&self) -> bool {
        self.c_exports.iter().any(|(name, _)| name.starts_with("PyInit_"))
    }

    /// The language in which it is declared.
    pub fn syntax(&self) -> Syntax {
        Syntax::of_file(&self.place.file)
    }

    /// Help that adds `value` to one of its keys.
    pub fn advise(&self, key: &str, value: &str) -> String {
        format!("add {} to {}", self.syntax().key(key, &format!("[\"{value}\"]")), self.declaration())
    }

    /// The table in which the user would change it, in backticks.
    pub fn declaration(&self) -> String {
        let section = if self.kind == Kind::Executable { "executable" } else { "library" };
        self.syntax().table(&format!("{section}.{}", self.declared_name()))
    }

    pub fn declared_name(&self) -> &str {
        self.family.as_ref().unwrap_or(&self.name)
    }
}
