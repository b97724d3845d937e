//! `graph`, which draws targets for Graphviz.

use rustc_hash::FxHashSet;

use super::{Loaded, Output};
use crate::error::{Result, show};
use crate::graph::{Graph, Step, Walk};
use crate::manifest::{EdgeId, NodeId};
use crate::options::Options;

pub(super) fn graph(options: &Options) -> Result<i32> {
    let mut loaded = Loaded::manifest(options)?;
    let (mut walk, mut drawn, mut output) = (Walk::default(), FxHashSet::default(), Output::default());
    walk.push(&loaded.targets(&options.operands)?);
    output.line(&[b"digraph ninja {\nrankdir=\"LR\"\nnode [fontsize=10, shape=box, height=0.25]\nedge [fontsize=10]"]);
    while let Some(step) = walk.next() {
        let Step::Enter(node) = step else { continue };
        let label = loaded.graph.name(node).replace('\\', "/").replace('"', "\\\"");
        output.line(&[format!("{} [label=\"{label}\"]", name_of(node)).as_bytes()]);
        if let Some(edge) = loaded.graph.producer(node).filter(|&edge| drawn.insert(edge)) {
            loaded.load_dyndep_of(edge);
            output.put(&[draw(&loaded.graph, edge).as_bytes()]);
            walk.descend(&loaded.graph, edge);
        }
    }
    output.line(&[b"}"]);
    Ok(0)
}

/// Scripts expect what ninja prints, which is an address.
fn name_of(node: NodeId) -> String {
    format!("\"0x1{:08x}\"", node.0)
}

fn draw(graph: &Graph, edge: EdgeId) -> String {
    let rule = show(graph.manifest.rule_name(edge));
    let inputs: Vec<_> = graph.inputs(edge).collect();
    if let (&[input], &[output]) = (&inputs[..], graph.outputs(edge)) {
        return format!("{} -> {} [label=\" {rule}\"]\n", name_of(input), name_of(output));
    }
    let (own, causes) = (format!("\"0x2{:08x}\"", edge.0), graph.causes(edge).count());
    let mut text = format!("{own} [label=\"{rule}\", shape=ellipse]\n");
    text.extend(graph.outputs(edge).iter().map(|&output| format!("{own} -> {}\n", name_of(output))));
    for (index, &input) in inputs.iter().enumerate() {
        let style = if index < causes { "" } else { " style=dotted" };
        text += &format!("{} -> {own} [arrowhead=none{style}]\n", name_of(input));
    }
    text
}
