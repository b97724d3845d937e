//! What an ELF library may leave undefined, because the program that loads it will have it.

use opforge_base::NodeId;
use opforge_linkage::{Abi, Kind, Outside, qualified};

use crate::component::Component;
use crate::scanned::Scanned;
use crate::workspace::Workspace;

#[derive(Debug)]
pub(crate) struct LeftToLoader {
    patterns: Vec<String>,
    python: bool,
}

impl LeftToLoader {
    /// For the binary that is made of `nodes`.
    pub(crate) fn of(workspace: &Workspace, nodes: &[NodeId]) -> Self {
        let is_python = |node: &NodeId| {
            workspace.imports.get(node).is_some_and(|import| {
                matches!(import.asked.toolkit.as_deref(), Some("python" | "torch"))
                    || import.asked.packages.iter().any(|name| name.starts_with("python"))
            })
        };
        let has_python = workspace.imports.keys().any(is_python);
        let python = has_python && workspace.layout.closure(nodes.iter().copied()).iter().any(is_python);
        let patterns = nodes.iter().flat_map(|&node| &workspace.project.targets[node].settings.undefined);
        Self { patterns: patterns.cloned().collect(), python }
    }

    pub(crate) fn added_to(self, outside: Outside) -> Outside {
        Outside { undefined: self.patterns, uses_python: self.python, ..outside }
    }
}

/// The names that the sources of the component's programs define, for those that are not being built.
pub(crate) fn defined_by_unbuilt_programs(workspace: &Workspace, component: &Component) -> Vec<String> {
    let layout = &workspace.layout;
    if layout.abi != Abi::Linux || component.compiled.iter().all(|&node| layout.nodes[node].kind != Kind::Module) {
        return Vec::new();
    }
    let is_unbuilt = |node: &NodeId| layout.nodes[*node].kind == Kind::Executable && !component.compiled.contains(node);
    let units = component.nodes.iter().copied().filter(is_unbuilt).filter_map(|node| workspace.structure.unit_of[node]);
    let nodes: Vec<NodeId> = units.flat_map(|unit| workspace.structure.units[unit].nodes()).collect();
    let scanned = Scanned::new(workspace, nodes.iter().copied(), false);
    let sources = nodes.iter().flat_map(|&node| scanned.symbols(workspace, node, false));
    sources.flat_map(|symbols| symbols.definitions).map(|definition| qualified(&definition.name)).collect()
}
