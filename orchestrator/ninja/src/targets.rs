//! Finds the nodes that a command line names.

use crate::error::{Error, Result, show, unknown};
use crate::graph::Graph;
use crate::logs::DepsLog;
use crate::manifest::NodeId;
use crate::paths::{HOST, as_written};

/// With no names, the defaults.
pub(crate) fn find_all(graph: &Graph, deps: &DepsLog, names: &[Vec<u8>]) -> Result<Vec<NodeId>> {
    match (names, &graph.manifest.defaults[..]) {
        ([], []) => graph.roots(),
        ([], defaults) => Ok(defaults.to_vec()),
        _ => names.iter().map(|name| find(graph, deps, name)).collect(),
    }
}

/// A name that ends in `^` stands for the first output that is made from it.
pub(crate) fn find(graph: &Graph, deps: &DepsLog, name: &[u8]) -> Result<NodeId> {
    if name.is_empty() {
        return Err(Error::new("empty path"));
    }
    let mut path = name.to_vec();
    let backslashes = HOST.tidy(&mut path);
    let wants_output = path.pop_if(|last| *last == b'^').is_some();
    let Some(node) = graph.find(&path) else {
        return Err(Error::new(match &path[..] {
            b"clean" => "unknown target 'clean', did you mean 'ninja -t clean'?".to_owned(),
            b"help" => "unknown target 'help', did you mean 'ninja -h'?".to_owned(),
            _ => unknown("target", &as_written(&path, backslashes), graph.nodes().map(|node| graph.path(node))),
        }));
    };
    if !wants_output {
        return Ok(node);
    }
    let includes =
        |&output: &NodeId| deps.get(output).is_some_and(|deps| graph.header_list(&deps.list).contains(&node));
    let declared = graph.consumers(node).next().map(|edge| graph.outputs(edge)[0]);
    let output = declared.or_else(|| deps.nodes().iter().copied().find(includes));
    output.ok_or_else(|| Error::new(format!("'{}' has no out edge", show(&path))))
}
