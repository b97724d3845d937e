//! `clean` and `cleandead`, which remove what was built.

use std::path::Path;

use rustc_hash::FxHashSet;

use super::{Arguments, Loaded};
use crate::disk;
use crate::error::{Error, Result, show};
use crate::flag::Flag;
use crate::graph::{Graph, Step, Walk};
use crate::manifest::{EdgeId, NodeId, Word};
use crate::options::Options;
use crate::paths::tidied;
use crate::status::{Verbosity, print, print_error};

pub(super) fn clean(options: &Options) -> Result<i32> {
    const USAGE: &str = "usage: ninja -t clean [options] [targets]

options:
  -g     also clean files marked as ninja generator output
  -r     interpret targets as a list of rules to clean instead
";
    let mut loaded = Loaded::manifest(options)?;
    let Some(arguments) = Arguments::read(options, "hgr", &[], USAGE) else { return Ok(1) };
    if arguments.has('r') && arguments.operands.is_empty() {
        return Err(Error::new("expected a rule to clean"));
    }
    let _lock = loaded.lock(options)?;
    let mut cleaner = Cleaner::new(options, &mut loaded.graph);
    let (graph, manifest, mut walk) = (&loaded.graph, &loaded.graph.manifest, Walk::default());
    for name in &arguments.operands {
        if arguments.has('r') {
            cleaner.rule(graph, name);
        } else {
            cleaner.target(graph, &mut walk, &tidied(name));
        }
    }
    for edge in manifest.edge_ids().filter(|_| arguments.operands.is_empty()) {
        if !manifest[edge].is_phony() && (arguments.has('g') || !manifest[edge].is(Flag::Generator)) {
            cleaner.edge(graph, edge, graph.outputs(edge));
        }
    }
    Ok(cleaner.conclude())
}

pub(super) fn dead(options: &Options) -> Result<i32> {
    let loaded = Loaded::manifest(options)?;
    let (_lock, Loaded { mut graph, logs }) = (loaded.lock(options)?, loaded.with_logs()?);
    let (mut cleaner, used) = (Cleaner::new(options, &mut graph), graph.used());
    let is_dead =
        |path: &&[u8]| graph.find(path).is_none_or(|node| graph.producer(node).is_none() && !used[node.index()]);
    for path in logs.commands.paths().filter(is_dead) {
        cleaner.remove(path);
    }
    Ok(cleaner.conclude())
}

struct Cleaner {
    dry_run: bool,
    is_verbose: bool,
    tried: FxHashSet<Vec<u8>>,
    count: usize,
    has_failed: bool,
}

impl Cleaner {
    /// Reads what dyndep files it can, before they are removed.
    fn new(options: &Options, graph: &mut Graph) -> Self {
        let is_verbose = options.dry_run || options.verbosity == Verbosity::Verbose;
        print(if is_verbose { "Cleaning...\n" } else { "Cleaning... " });
        for edge in graph.manifest.edge_ids() {
            graph.pending_dyndep(edge).map(|file| graph.load_dyndep(Path::new(""), file));
        }
        Self { dry_run: options.dry_run, is_verbose, tried: FxHashSet::default(), count: 0, has_failed: false }
    }

    fn tell(&self, what: &str, name: &[u8]) {
        if self.is_verbose {
            print([what.as_bytes(), b" ", name, b"\n"].concat());
        }
    }

    fn fail(&mut self, error: &Error) {
        print_error(error);
        self.has_failed = true;
    }

    fn remove(&mut self, path: &[u8]) {
        if path.is_empty() || !self.tried.insert(path.to_vec()) {
            return;
        }
        match if self.dry_run { disk::stat(path).map(|stamp| stamp.exists()) } else { disk::remove(path) } {
            Ok(false) => {}
            Ok(true) => {
                self.count += 1;
                self.tell("Remove", path);
            }
            Err(error) => self.fail(&error),
        }
    }

    fn edge(&mut self, graph: &Graph, edge: EdgeId, outputs: &[NodeId]) {
        for &output in outputs {
            self.remove(graph.path(output));
        }
        for name in [Word::DEPFILE, Word::RSPFILE] {
            self.remove(&graph.manifest.binding(edge, name));
        }
    }

    fn rule(&mut self, graph: &Graph, name: &[u8]) {
        let manifest = &graph.manifest;
        if !manifest.rules.iter().any(|rule| rule.scope == 0 && manifest.word(rule.name) == name) {
            return self.fail(&Error::new(format!("unknown rule '{}'", show(name))));
        }
        self.tell("Rule", name);
        // The outputs of phony edges may be sources.
        for edge in manifest.edge_ids().filter(|&edge| manifest.rule_name(edge) == name && !manifest[edge].is_phony()) {
            for output in graph.outputs(edge).chunks(1) {
                self.edge(graph, edge, output);
            }
        }
    }

    fn target(&mut self, graph: &Graph, walk: &mut Walk, path: &[u8]) {
        let target = match graph.find(path) {
            Some(target) => target,
            None if path.is_empty() => return self.fail(&Error::new("failed to canonicalize '': empty path")),
            None => return self.fail(&Error::new(format!("unknown target '{}'", show(path)))),
        };
        self.tell("Target", path);
        walk.push(&[target]);
        while let Some(step) = walk.next() {
            if let Step::Enter(node) = step
                && let Some(edge) = graph.producer(node)
            {
                if !graph.manifest[edge].is_phony() {
                    self.edge(graph, edge, &[node]);
                }
                walk.descend(graph, edge);
            }
        }
    }

    fn conclude(self) -> i32 {
        print(format!("{} files.\n", self.count));
        self.has_failed.into()
    }
}
