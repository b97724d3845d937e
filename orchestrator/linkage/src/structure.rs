//! What the declarations alone say: which nodes go into each binary, and which binaries it may use.

use opforge_base::{ByNode, NodeId, Set, TiVec, reach, ti_vec};
use serde::{Deserialize, Serialize};

use crate::layout::{Kind, Layout};

opforge_base::id! {
    /// A binary. Those that planning adds, such as fronts, are numbered after the units of the structure.
    pub struct UnitId;
}

pub type ByUnit<T> = TiVec<UnitId, T>;

/// The binaries of a layout, numbered in the order of their first nodes.
#[derive(Clone, Debug)]
pub struct Structure {
    pub units: ByUnit<Unit>,
    /// For those that are linked.
    pub unit_of: ByNode<Option<UnitId>>,
}

/// One binary.
#[derive(Clone, Debug)]
pub struct Unit {
    /// The linked nodes that it stands for: one, unless a cycle was merged. The first gives the name.
    pub owners: Vec<NodeId>,
    /// The owners, then all that they absorb.
    pub parts: Vec<Part>,
    /// The shared libraries that its parts name. All of them are loaded with it.
    pub(crate) declared: Set<UnitId>,
    /// Those, and the ones that they pass on through `public.deps`.
    pub(crate) visible: Set<UnitId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    pub node: NodeId,
    /// The owner that absorbs it, and whose `exports` apply.
    pub owner: NodeId,
    /// In a static library, from which objects are taken only as they are needed.
    pub archived: bool,
    /// Passed on by a shared library, which has run its initialisers already.
    pub inherited: bool,
}

impl Structure {
    pub fn new(layout: &Layout) -> Self {
        Self::merged(layout, &[])
    }

    /// With each group of nodes as one binary.
    pub(crate) fn merged(layout: &Layout, groups: &[Vec<NodeId>]) -> Self {
        let nodes = &layout.nodes;
        let mut group_of = ti_vec![None; nodes.len()];
        for group in groups {
            for &node in group {
                group_of[node] = Some(group);
            }
        }
        let mut unit_of = ti_vec![None; nodes.len()];
        let mut owners = ByUnit::new();
        for node in nodes.keys().filter(|&node| nodes[node].kind.is_linked()) {
            if unit_of[node].is_none() {
                let group = group_of[node].cloned().unwrap_or_else(|| vec![node]);
                for &node in &group {
                    unit_of[node] = Some(owners.next_key());
                }
                owners.push(group);
            }
        }
        let units =
            owners.into_iter_enumerated().map(|(index, owners)| Unit::new(layout, &unit_of, index, owners)).collect();
        Self { units, unit_of }
    }
}

impl Unit {
    fn new(layout: &Layout, unit_of: &ByNode<Option<UnitId>>, index: UnitId, owners: Vec<NodeId>) -> Self {
        let nodes = &layout.nodes;
        let mut parts = Vec::new();
        let mut taken = Set::default();
        let mut absorb = |owner: NodeId, from: NodeId, kinds: &[Kind], archived: bool, inherited: bool| {
            let new = layout.through(from, kinds).into_iter().filter(|&node| taken.insert(node));
            new.map(|node| Part { node, owner, archived, inherited }).collect::<Vec<_>>()
        };
        let absorbed = [Kind::Object, Kind::Headers, Kind::Static];
        for &owner in &owners {
            parts.extend(absorb(owner, owner, &absorbed[..2], false, false));
            parts.extend(absorb(owner, owner, &absorbed, true, false));
        }
        let is_shared = |node: &NodeId| nodes[*node].kind == Kind::Shared;
        let named: Set<NodeId> = parts.iter().flat_map(|part| layout.deps(part.node)).filter(is_shared).collect();
        let public = |node: NodeId| {
            nodes[node].deps.iter().filter(|dependency| dependency.public).map(|dependency| dependency.node)
        };
        let passed_on = reach(named.iter().copied(), public);
        // Any other shared library exports what is wanted from its archives, so that there is one copy.
        let annotated = passed_on.iter().filter(|&&node| nodes[node].is_annotated());
        for archive in annotated.flat_map(|&node| public(node)).filter(|&node| nodes[node].kind == Kind::Static) {
            parts.extend(absorb(owners[0], archive, &absorbed, true, true));
        }
        let units = |nodes: &Set<NodeId>| {
            nodes
                .iter()
                .copied()
                .filter(is_shared)
                .filter_map(|node| unit_of[node])
                .filter(|&unit| unit != index)
                .collect()
        };
        Self { declared: units(&named), visible: units(&passed_on), owners, parts }
    }

    pub fn nodes(&self) -> Vec<NodeId> {
        self.parts.iter().map(|part| part.node).collect()
    }
}
