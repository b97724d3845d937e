//! The tools that list parts of the graph: `commands`, `inputs`, `multi-inputs`, `query`, `rules` and `targets`.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::{Arguments, Loaded, Output};
use crate::error::{Error, Result, unknown};
use crate::graph::{Graph, Walk};
use crate::manifest::{NodeId, Role, Word, leading_number};
use crate::options::Options;
use crate::paths::HOST;

pub(super) fn commands(options: &Options) -> Result<i32> {
    const USAGE: &str = "usage: ninja -t commands [options] [targets]

options:
  -s     only print the final command to build [target], not the whole chain
";
    let loaded = Loaded::manifest(options)?;
    let Some(arguments) = Arguments::read(options, "hs", &[], USAGE) else { return Ok(1) };
    let (graph, targets) = (&loaded.graph, loaded.targets(&arguments.operands)?);
    let nodes = if arguments.has('s') { targets } else { Walk::inputs_first(graph, &targets) };
    let mut output = Output::default();
    for edge in graph.commands_of(&nodes) {
        graph.manifest.check_variables(edge)?;
        output.line(&[&graph.manifest.binding(edge, Word::COMMAND)]);
    }
    Ok(0)
}

/// The files that `targets` need, each after its own inputs.
fn inputs_of(graph: &Graph, targets: &[NodeId]) -> Vec<NodeId> {
    let direct: Vec<_> =
        targets.iter().filter_map(|&target| graph.producer(target)).flat_map(|edge| graph.inputs(edge)).collect();
    let mut inputs = Walk::inputs_first(graph, &direct);
    inputs.retain(|&input| graph.producer(input).is_none_or(|edge| !graph.manifest[edge].is_phony()));
    inputs
}

pub(super) fn inputs(options: &Options) -> Result<i32> {
    const USAGE: &str = r"Usage '-t inputs [options] [targets]

List all inputs used for a set of targets, sorted in dependency order.
Note that by default, results are shell escaped, and sorted alphabetically,
and never include validation target paths.

Options:
  -h, --help          Print this message.
  -0, --print0            Use \0, instead of \n as a line terminator.
  -E, --no-shell-escape   Do not shell escape the result.
  -d, --dependency-order  Sort results by dependency order.
";
    let loaded = Loaded::manifest(options)?;
    let long = [("help", 'h'), ("no-shell-escape", 'E'), ("print0", '0'), ("dependency-order", 'd')];
    let Some(arguments) = Arguments::read(options, "h0Ed", &long, USAGE) else { return Ok(1) };
    let spell = |input| {
        let (path, mut text) = (loaded.graph.written(input), Vec::new());
        if arguments.has('E') {
            text.extend(&*path)
        } else {
            HOST.quote(&path, &mut text)
        };
        text
    };
    let mut paths: Vec<_> =
        inputs_of(&loaded.graph, &loaded.targets(&arguments.operands)?).into_iter().map(spell).collect();
    if !arguments.has('d') {
        paths.sort_unstable();
    }
    let mut output = Output::default();
    for path in &paths {
        output.put(&[path, if arguments.has('0') { b"\0" } else { b"\n" }]);
    }
    Ok(0)
}

pub(super) fn multi_inputs(options: &Options) -> Result<i32> {
    const USAGE: &str = r"Usage '-t multi-inputs [options] [targets]

Print one or more sets of inputs required to build targets, sorted in dependency order.
The tool works like inputs tool but with addition of the target for each line.
The output will be a series of lines with the following elements:
<target> <delimiter> <input> <terminator>
Note that a given input may appear for several targets if it is used by more than one targets.
Options:
  -h, --help                   Print this message.
  -d  --delimiter=DELIM        Use DELIM instead of TAB for field delimiter.
  -0, --print0                 Use \0, instead of \n as a line terminator.
";
    let loaded = Loaded::manifest(options)?;
    let long = [("help", 'h'), ("delimiter=", 'd'), ("print0", '0')];
    let Some(arguments) = Arguments::read(options, "d:h0", &long, USAGE) else { return Ok(1) };
    let (between, after) = (arguments.value('d').unwrap_or(b"\t"), if arguments.has('0') { b"\0" } else { b"\n" });
    let (graph, mut output) = (&loaded.graph, Output::default());
    for target in loaded.targets(&arguments.operands)? {
        for input in inputs_of(graph, &[target]) {
            output.put(&[graph.path(target), between, &graph.written(input), after]);
        }
    }
    Ok(0)
}

pub(super) fn query(options: &Options) -> Result<i32> {
    let mut loaded = Loaded::manifest(options)?.with_logs()?;
    if options.operands.is_empty() {
        return Err(Error::new("expected a target to query"));
    }
    for name in options.operands.chunks(1) {
        let node = loaded.targets(name)?[0];
        let producer = loaded.graph.producer(node).inspect(|&edge| loaded.load_dyndep_of(edge));
        let (graph, manifest, mut output) = (&loaded.graph, &loaded.graph.manifest, Output::default());
        let mut section = |title: &[&[u8]], label: &[u8], nodes: &[NodeId]| {
            output.put(title);
            for &node in nodes {
                output.line(&[b"    ", label, graph.path(node)]);
            }
        };
        section(&[graph.path(node), b":\n"], b"", &[]);
        if let Some(edge) = producer {
            let [_, dynamic, _, order_only] = graph.input_groups(edge);
            section(
                &[b"  input: ", manifest.rule_name(edge), b"\n"],
                b"",
                manifest.nodes(edge, Role::Input, Role::Input),
            );
            section(&[], b"| ", &[manifest.nodes(edge, Role::ImplicitInput, Role::ImplicitInput), dynamic].concat());
            section(&[], b"|| ", order_only);
            if !graph.validations(edge).is_empty() {
                section(&[b"  validations:\n"], b"", graph.validations(edge));
            }
        }
        let made: Vec<_> = graph.consumers(node).flat_map(|edge| graph.outputs(edge)).copied().collect();
        section(&[b"  outputs:\n"], b"", &made);
        let validated = manifest.edge_ids().filter(|&edge| graph.validations(edge).contains(&node));
        let validated: Vec<_> = validated.flat_map(|edge| graph.outputs(edge)).copied().collect();
        if !validated.is_empty() {
            section(&[b"  validation for:\n"], b"", &validated);
        }
    }
    Ok(0)
}

pub(super) fn rules(options: &Options) -> Result<i32> {
    const USAGE: &str = "usage: ninja -t rules [options]

options:
  -d     also print the description of the rule
  -h     print this message
";
    let manifest = Loaded::manifest(options)?.graph.manifest;
    let Some(arguments) = Arguments::read(options, "hd", &[], USAGE) else { return Ok(1) };
    let (mut rules, mut output) =
        (manifest.rules.iter().filter(|rule| rule.scope == 0).collect::<Vec<_>>(), Output::default());
    rules.sort_by_key(|rule| manifest.word(rule.name));
    for rule in rules {
        match manifest.template_text(rule, Word::DESCRIPTION).filter(|_| arguments.has('d')) {
            Some(description) => output.line(&[manifest.word(rule.name), b": ", &description]),
            None => output.line(&[manifest.word(rule.name)]),
        }
    }
    Ok(0)
}

pub(super) fn targets(options: &Options) -> Result<i32> {
    let (graph, mut output) = (&Loaded::manifest(options)?.graph, Output::default());
    let (manifest, edges) = (&graph.manifest, graph.manifest.edge_ids());
    match options.operands.iter().map(Vec::as_slice).collect::<Vec<_>>()[..] {
        [b"rule"] | [b"rule", b"", ..] => {
            let sources = edges.flat_map(|edge| graph.inputs(edge)).filter(|&input| graph.producer(input).is_none());
            for source in sources {
                output.line(&[graph.path(source)]);
            }
        }
        [b"rule", rule, ..] => {
            let made = edges.filter(|&edge| manifest.rule_name(edge) == rule).flat_map(|edge| graph.outputs(edge));
            for path in &made.map(|&node| graph.path(node)).collect::<BTreeSet<_>>() {
                output.line(&[path]);
            }
        }
        [b"all", ..] => {
            for edge in edges {
                for &node in graph.outputs(edge) {
                    output.line(&[graph.path(node), b": ", manifest.rule_name(edge)]);
                }
            }
        }
        [] | [b"depth"] => tree(graph, 1, &mut output)?,
        [b"depth", depth, ..] => tree(graph, leading_number(depth), &mut output)?,
        [mode, ..] => {
            return Err(Error::new(unknown("target tool mode", mode, ["rule", "depth", "all"].map(str::as_bytes))));
        }
    }
    Ok(0)
}

/// With a `depth` of 0 or less it has no limit, and a cycle ends where it comes round.
fn tree(graph: &Graph, depth: i64, output: &mut Output) -> Result {
    let mut left: Vec<_> = graph.roots()?.into_iter().rev().map(|root| (root, 0)).collect();
    let (mut path, mut open) = (Vec::new(), FxHashSet::default());
    while let Some((node, level)) = left.pop() {
        for above in path.drain(level..) {
            open.remove(&above);
        }
        let indent = b"  ".repeat(level);
        let Some(edge) = graph.producer(node) else {
            output.line(&[&indent, graph.path(node)]);
            continue;
        };
        output.line(&[&indent, graph.path(node), b": ", graph.manifest.rule_name(edge)]);
        if level as i64 + 1 < depth || (depth <= 0 && open.insert(node)) {
            path.push(node);
            let inputs = graph.manifest.nodes(edge, Role::Input, Role::OrderOnly);
            left.extend(inputs.iter().rev().map(|&input| (input, level + 1)));
        }
    }
    Ok(())
}
