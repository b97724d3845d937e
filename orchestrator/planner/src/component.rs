//! The parts of a project whose links do not bear on each other.

use std::collections::BTreeSet;

use opforge_linkage::{Format, Kind, Layout};

use crate::workspace::Workspace;

/// Targets that dependencies or families join, and on ELF all modules with all programs. Their links are planned together.
pub(crate) struct Component {
    /// In order. The plan numbers nodes by their places here.
    pub nodes: Vec<usize>,
    pub layout: Layout,
    /// Those that the plan must see. A shared library may provide for any that it is joined to, so those are here.
    pub compiled: BTreeSet<usize>,
}

/// The components in which something `needed` is linked.
pub(crate) fn components(workspace: &Workspace, needed: &[bool]) -> Vec<Component> {
    let layout = &workspace.layout;
    let has = |nodes: &[usize], kind: Kind| nodes.iter().any(|&node| layout.nodes[node].kind == kind);
    let is_built = |nodes: &[usize]| nodes.iter().any(|&node| needed[node] && layout.nodes[node].kind.is_linked());
    let component = |sets: Vec<Vec<usize>>| {
        let built = sets.iter().filter(|nodes| is_built(nodes)).flatten().copied();
        let roots = built.filter(|&node| needed[node] || layout.nodes[node].kind == Kind::Shared);
        let compiled: BTreeSet<usize> = layout.closure(roots).into_iter().collect();
        let mut nodes = sets.concat();
        nodes.sort_unstable();
        (!compiled.is_empty()).then(|| Component { compiled, layout: layout.subset(&nodes), nodes })
    };

    // A module may use what any program defines, with no dependency either way.
    let sets = layout.components();
    let are_joined = layout.format == Format::Elf
        && [Kind::Module, Kind::Executable].iter().all(|&kind| sets.iter().any(|nodes| has(nodes, kind)));
    let is_joined = |nodes: &Vec<usize>| are_joined && (has(nodes, Kind::Module) || has(nodes, Kind::Executable));
    let (joined, apart): (Vec<_>, Vec<_>) = sets.into_iter().partition(is_joined);
    apart.into_iter().map(|nodes| vec![nodes]).chain([joined]).filter_map(component).collect()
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
