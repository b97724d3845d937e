//! The tools behind `-t`.

mod browse;
mod clean;
mod compdb;
mod dot;
mod listings;
mod logs;
mod missing_deps;
#[cfg(windows)]
mod windows;

use std::path::Path;

use opforge_engine::Lock;

use crate::error::{Error, Result, unknown};
use crate::getopt::{Getopt, REFUSED};
use crate::graph::Graph;
use crate::logs::Logs;
use crate::manifest::{EdgeId, NodeId};
use crate::options::Options;
use crate::paths::{own_directory, to_path};
use crate::status::{print, warn};
use crate::{lock, targets};

pub(crate) struct Tool {
    pub name: &'static str,
    summary: &'static str,
    /// Returns the exit code.
    pub run: fn(&Options) -> Result<i32>,
}

const fn tool(name: &'static str, summary: &'static str, run: fn(&Options) -> Result<i32>) -> Tool {
    Tool { name, summary, run }
}

const TOOLS: &[Tool] = &[
    tool("browse", "browse dependency graph in a web browser", browse::browse),
    #[cfg(windows)]
    tool("msvc", "build helper for MSVC cl.exe (DEPRECATED)", windows::msvc),
    tool("clean", "clean built files", clean::clean),
    tool("commands", "list all commands required to rebuild given targets", listings::commands),
    tool("inputs", "list all inputs required to rebuild given targets", listings::inputs),
    tool("multi-inputs", "print one or more sets of inputs required to build targets", listings::multi_inputs),
    tool("deps", "show dependencies stored in the deps log", logs::deps),
    tool("missingdeps", "check deps log dependencies on generated files", missing_deps::missing_deps),
    tool("graph", "output graphviz dot file for targets", dot::graph),
    tool("query", "show inputs/outputs for a path", listings::query),
    tool("targets", "list targets by their rule or depth in the DAG", listings::targets),
    tool("compdb", "dump JSON compilation database to stdout", compdb::by_rule),
    tool("compdb-targets", "dump JSON compilation database for a given list of targets to stdout", compdb::by_target),
    tool("recompact", "recompacts ninja-internal data structures", logs::recompact),
    tool("restat", "restats all outputs in the build log", logs::restat),
    tool("rules", "list all rules", listings::rules),
    tool("cleandead", "clean built files that are no longer produced by the manifest", clean::dead),
    #[cfg(windows)]
    tool("wincodepage", "print the Windows code page used by ninja", windows::code_page),
];

pub(crate) fn list() -> String {
    TOOLS
        .iter()
        .fold("ninja subtools:\n".to_owned(), |list, tool| list + &format!("{:>11}  {}\n", tool.name, tool.summary))
}

pub(crate) fn find(name: &[u8]) -> Result<&'static Tool> {
    let tool = TOOLS.iter().find(|tool| tool.name.as_bytes() == name);
    tool.ok_or_else(|| Error::fatal(unknown("tool", name, TOOLS.iter().map(|tool| tool.name.as_bytes()))))
}

/// A manifest, and its logs once they are read.
struct Loaded {
    graph: Graph,
    logs: Logs,
}

impl Loaded {
    fn manifest(options: &Options) -> Result<Self> {
        let graph = Graph::new(options.load_manifest(false)?);
        Ok(Self { logs: Logs::new(&to_path(graph.manifest.build_directory())), graph })
    }

    fn with_logs(mut self) -> Result<Self> {
        self.logs.read(&mut self.graph)?;
        self.logs.warnings.drain(..).for_each(warn);
        Ok(self)
    }

    fn targets(&self, names: &[Vec<u8>]) -> Result<Vec<NodeId>> {
        targets::find_all(&self.graph, &self.logs.deps, names)
    }

    /// For a tool that writes: waits for a build in the directory to end.
    fn lock(&self, options: &Options) -> Result<Option<Lock>> {
        let directory = own_directory(self.graph.manifest.build_directory());
        if options.dry_run { Ok(None) } else { lock::acquire(&directory, &Default::default()) }
    }

    /// What cannot be read is a warning.
    fn load_dyndep_of(&mut self, edge: EdgeId) {
        if let Some(file) = self.graph.pending_dyndep(edge)
            && let Err(error) = self.graph.load_dyndep(Path::new(""), file)
        {
            warn(format_args!("{error}\n"));
        }
    }
}

/// A tool's own options, and what follows them.
struct Arguments {
    given: Vec<(char, Vec<u8>)>,
    operands: Vec<Vec<u8>>,
}

impl Arguments {
    /// As [`Getopt::new`]. `None` if `usage` was asked for or needed, and has been printed.
    fn read(options: &Options, short: &str, long: &[(&str, char)], usage: &str) -> Option<Self> {
        let mut getopt = Getopt::new(options.tool?, short, long, &options.operands);
        let given = getopt.by_ref().map(|option| (!['h', REFUSED].contains(&option.0)).then_some(option)).collect();
        let Some(given) = given else {
            print(usage);
            return None;
        };
        Some(Self { given, operands: getopt.operands })
    }

    fn value(&self, letter: char) -> Option<&[u8]> {
        self.given.iter().rev().find(|(own, _)| *own == letter).map(|(_, value)| &value[..])
    }

    fn has(&self, letter: char) -> bool {
        self.value(letter).is_some()
    }
}

/// Standard output, written in large pieces and when it is dropped.
#[derive(Default)]
struct Output(Vec<u8>);

impl Output {
    fn put(&mut self, parts: &[&[u8]]) {
        for part in parts {
            self.0.extend(*part);
        }
        if self.0.len() > 64 << 10 {
            print(std::mem::take(&mut self.0));
        }
    }

    fn line(&mut self, parts: &[&[u8]]) {
        self.put(parts);
        self.0.push(b'\n');
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        print(&self.0);
    }
}
