//! The parts of a project whose links do not bear on each other.

use std::collections::BTreeSet;

use opforge_linkage::{Kind, Layout};

use crate::workspace::Workspace;

/// Targets that dependencies or families join. Their links are planned together.
pub(crate) struct Component {
    /// In order. The plan numbers nodes by their places here.
    pub nodes: Vec<usize>,
    pub layout: Layout,
    /// Those that the plan must see. Any shared library may provide for another, so all of them are among these.
    pub compiled: BTreeSet<usize>,
}

/// The components in which something `needed` is linked.
pub(crate) fn components(workspace: &Workspace, needed: &[bool]) -> Vec<Component> {
    let layout = &workspace.layout;
    let is_built = |nodes: &Vec<usize>| nodes.iter().any(|&node| needed[node] && layout.nodes[node].kind.is_linked());
    let component = |nodes: Vec<usize>| {
        let roots = nodes.iter().copied().filter(|&node| needed[node] || layout.nodes[node].kind == Kind::Shared);
        Component { compiled: layout.closure(roots).into_iter().collect(), layout: layout.subset(&nodes), nodes }
    };
    layout.components().into_iter().filter(is_built).map(component).collect()
}

impl Component {
    /// The whole project as one, in which a missing dependency can be told from a missing definition.
    pub(crate) fn whole(workspace: &Workspace) -> Self {
        let needed = workspace.needed();
        let nodes: Vec<usize> = (0..needed.len()).collect();
        let planned = components(workspace, &needed).into_iter().flat_map(|component| component.compiled);
        let compiled = nodes.iter().copied().filter(|&node| needed[node]).chain(planned).collect();
        Self { nodes, layout: workspace.layout.clone(), compiled }
    }

    /// The workspace's numbers for nodes of the plan.
    pub(crate) fn global(&self, nodes: &[usize]) -> Vec<usize> {
        nodes.iter().map(|&node| self.nodes[node]).collect()
    }
}
