//! `compdb` and `compdb-targets`, which print a compilation database.

use super::{Arguments, Loaded, Output};
use crate::error::{Error, Result};
use crate::graph::{Graph, Walk};
use crate::manifest::{EdgeId, Word};
use crate::options::Options;
use crate::paths::to_bytes;
use crate::status::{print, print_error};

pub(super) fn by_rule(options: &Options) -> Result<i32> {
    const USAGE: &str = "usage: ninja -t compdb [options] [rules]

options:
  -x     expand @rspfile style response file invocations
";
    let graph = Loaded::manifest(options)?.graph;
    let Some(arguments) = Arguments::read(options, "hx", &[], USAGE) else { return Ok(1) };
    let copies = |edge| match arguments.operands.len() {
        0 => 1,
        _ => arguments.operands.iter().filter(|rule| *rule == graph.manifest.rule_name(edge)).count(),
    };
    let edges = graph.manifest.edge_ids().flat_map(|edge| std::iter::repeat_n(edge, copies(edge)));
    write(&graph, edges, arguments.has('x'))
}

pub(super) fn by_target(options: &Options) -> Result<i32> {
    const USAGE: &str = "usage: ninja -t compdb [-hx] target [targets]

options:
  -h     display this help message
  -x     expand @rspfile style response file invocations
";
    let loaded = Loaded::manifest(options)?;
    let Some(arguments) = Arguments::read(options, "hx", &[], USAGE) else { return Ok(1) };
    if arguments.operands.is_empty() {
        print_error(&Error::new("compdb-targets expects the name of at least one target"));
        print(USAGE);
        return Ok(1);
    }
    let (graph, targets) = (&loaded.graph, loaded.targets(&arguments.operands));
    let targets = targets.map_err(|error| Error::fatal(error.to_string()))?;
    if let Some(&source) = targets.iter().find(|&&target| graph.producer(target).is_none()) {
        let name = graph.name(source);
        return Err(Error::fatal(format!(
            "'{name}' is not a target (i.e. it is not an output of any `build` statement)"
        )));
    }
    write(graph, graph.commands_of(&Walk::inputs_first(graph, &targets)), arguments.has('x'))
}

fn write(graph: &Graph, edges: impl Iterator<Item = EdgeId>, expands: bool) -> Result<i32> {
    let directory = std::env::current_dir().map_err(|error| Error::of("cannot determine working directory", &error))?;
    let (mut output, mut separator) = (Output::default(), "");
    output.put(&[b"["]);
    for edge in edges {
        let Some(input) = graph.inputs(edge).next() else { continue };
        graph.manifest.check_variables(edge)?;
        let command = graph.manifest.binding(edge, Word::COMMAND);
        let command = expands.then(|| with_response_file(graph, edge, &command)).flatten().unwrap_or(command);
        output.put(&[std::mem::replace(&mut separator, ",").as_bytes(), b"\n  {\n"]);
        output.line(&[b"    \"directory\": \"", &escape(to_bytes(&directory)), b"\","]);
        output.line(&[b"    \"command\": \"", &escape(&command), b"\","]);
        output.line(&[b"    \"file\": \"", &escape(graph.path(input)), b"\","]);
        output.put(&[b"    \"output\": \"", &escape(graph.path(graph.outputs(edge)[0])), b"\"\n  }"]);
    }
    output.put(&[b"\n]\n"]);
    Ok(0)
}

/// The command with the content of its response file in place of the option that names it.
fn with_response_file(graph: &Graph, edge: EdgeId, command: &[u8]) -> Option<Vec<u8>> {
    let name = Some(graph.manifest.binding(edge, Word::RSPFILE)).filter(|name| !name.is_empty())?;
    let at = memchr::memmem::find(command, &name)?;
    let before =
        ["@", "-f ", "--option-file="].iter().find_map(|option| command[..at].strip_suffix(option.as_bytes()))?;
    let mut content = graph.manifest.binding(edge, Word::RSPFILE_CONTENT);
    for byte in content.iter_mut().filter(|byte| **byte == b'\n') {
        *byte = b' ';
    }
    Some([before, &content, &command[at + name.len()..]].concat())
}

/// For a JSON string. Bytes that are not UTF-8 stay as they are, so that they still name their file.
fn escape(text: &[u8]) -> Vec<u8> {
    let mut escaped = Vec::with_capacity(text.len());
    for &byte in text {
        match b"\"\\\x08\x0c\n\r\t".iter().position(|&special| special == byte) {
            Some(index) => escaped.extend([b'\\', b"\"\\bfnrt"[index]]),
            None if byte < b' ' => escaped.extend(format!("\\u{byte:04x}").bytes()),
            None => escaped.push(byte),
        }
    }
    escaped
}
