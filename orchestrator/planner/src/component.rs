//! The parts of a project whose links do not bear on each other.

use std::collections::BTreeSet;

use opforge_base::{ByNode, NodeId, Set, reach, ti_vec};
use opforge_linkage::{Abi, Kind, Layout, Plan, Role, Severity, UnitId};

use crate::workspace::Workspace;

/// Targets that dependencies or families join, and on ELF all modules with all programs. Their links are planned together.
pub(crate) struct Component {
    /// In order. The plan numbers nodes by their places here.
    pub nodes: ByNode<NodeId>,
    pub layout: Layout,
    /// Those that the plan must see.
    pub compiled: BTreeSet<NodeId>,
    /// The other shared libraries, any of which might turn out to provide for those.
    spare: Vec<NodeId>,
}

/// The components in which something `needed` is linked. Of their other shared libraries, those are compiled that are
/// among the `providers`.
pub(crate) fn components(workspace: &Workspace, needed: &ByNode<bool>, providers: &ByNode<bool>) -> Vec<Component> {
    let layout = &workspace.layout;
    let has = |nodes: &[NodeId], kind: Kind| nodes.iter().any(|&node| layout.nodes[node].kind == kind);
    let is_built = |nodes: &[NodeId]| nodes.iter().any(|&node| needed[node] && layout.nodes[node].kind.is_linked());
    let component = |sets: Vec<Vec<NodeId>>| {
        let built = sets.iter().filter(|nodes| is_built(nodes)).flatten().copied();
        let shared = built.clone().filter(|&node| layout.nodes[node].kind == Kind::Shared);
        let roots = built.filter(|&node| needed[node]).chain(shared.clone().filter(|&node| providers[node]));
        let mut compiled: BTreeSet<NodeId> = layout.closure(roots).into_iter().collect();
        let mut spare: Vec<NodeId> = shared.filter(|node| !compiled.contains(node)).collect();
        add_families(layout, &mut compiled, &mut spare);
        let mut nodes = ByNode::from(sets.concat());
        nodes.sort_unstable();
        (!compiled.is_empty()).then(|| Component { compiled, spare, layout: layout.subset(&nodes), nodes })
    };

    // A module may use what any program defines, with no dependency either way.
    let sets = layout.components();
    let are_joined = layout.abi == Abi::Linux
        && [Kind::Module, Kind::Executable].iter().all(|&kind| sets.iter().any(|nodes| has(nodes, kind)));
    let is_joined = |nodes: &Vec<NodeId>| are_joined && (has(nodes, Kind::Module) || has(nodes, Kind::Executable));
    let (joined, apart): (Vec<_>, Vec<_>) = sets.into_iter().partition(is_joined);
    apart.into_iter().map(|nodes| vec![nodes]).chain([joined]).filter_map(component).collect()
}

/// A family and its hosts behave as one merged library, so none of them can be planned without the others.
fn add_families(layout: &Layout, compiled: &mut BTreeSet<NodeId>, spare: &mut Vec<NodeId>) {
    while !spare.is_empty() {
        let families: BTreeSet<&String> =
            compiled.iter().filter_map(|&node| layout.nodes[node].family.as_ref()).collect();
        let is_member = |node: NodeId| layout.nodes[node].family.as_ref().is_some_and(|name| families.contains(name));
        let belongs = |&node: &NodeId| is_member(node) || layout.nodes[node].deps.iter().any(|to| is_member(to.node));
        let added = layout.closure(spare.iter().copied().filter(belongs));
        if added.is_empty() {
            break;
        }
        compiled.extend(added);
        spare.retain(|node| !compiled.contains(node));
    }
}

impl Component {
    /// The node that names it.
    pub(crate) fn first(&self) -> NodeId {
        self.nodes.raw[0]
    }

    /// The whole project as one, in which a missing dependency can be told from a missing definition.
    pub(crate) fn whole(workspace: &Workspace) -> Self {
        let needed = workspace.needed();
        let nodes: ByNode<NodeId> = needed.keys().collect();
        let planned = components(workspace, &needed, &ti_vec![true; needed.len()])
            .into_iter()
            .flat_map(|component| component.compiled);
        let compiled = nodes.iter().copied().filter(|&node| needed[node]).chain(planned).collect();
        Self { nodes, layout: workspace.layout.clone(), compiled, spare: Vec::new() }
    }

    /// The binaries of `plan` that are `needed`, and those that they load.
    pub(crate) fn wanted(&self, plan: &Plan, needed: &ByNode<bool>) -> Set<UnitId> {
        let binaries = &plan.binaries;
        let is_needed = |&index: &UnitId| binaries[index].owners.iter().any(|&node| needed[self.nodes[node]]);
        let loaded = |index: UnitId| {
            let body = if let Role::Front(body) = binaries[index].role { Some(body) } else { None };
            binaries[index].needs.iter().map(|need| need.binary).chain(body)
        };
        reach(binaries.keys().filter(is_needed), loaded)
    }

    pub(crate) fn has_spare_libraries(&self) -> bool {
        !self.spare.is_empty()
    }

    /// The spare libraries that must be compiled before `plan` can be trusted. Those that it has drawn on are known from
    /// an earlier build. If it lacks a symbol or has an error, any may be the one that mends it.
    pub(crate) fn missing_providers(&self, plan: &Plan, needed: &ByNode<bool>) -> Vec<NodeId> {
        let owners = self.wanted(plan, needed).into_iter().flat_map(|index| self.global(&plan.binaries[index].owners));
        let used: Vec<NodeId> = owners.filter(|node| self.spare.contains(node)).collect();
        let is_in_doubt = plan.has_unbound || plan.diagnostics.iter().any(|found| found.severity == Severity::Error);
        if used.is_empty() && is_in_doubt { self.spare.clone() } else { used }
    }

    /// The workspace's numbers for nodes of the plan.
    pub(crate) fn global(&self, nodes: &[NodeId]) -> Vec<NodeId> {
        nodes.iter().map(|&node| self.nodes[node]).collect()
    }
}
