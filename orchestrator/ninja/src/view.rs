//! Reads a build directory for other tools. Nothing here writes a file, takes a lock or changes the current directory.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::error::{Result, show};
use crate::graph::{Graph, Step, Walk};
use crate::logs::Logs;
use crate::manifest::{EdgeId, NodeId, Role, Word, parse};
use crate::paths::{tidied, to_bytes, to_path};
use crate::targets;

/// A build.ninja with its logs. Paths are as it spells them, so most are relative to its directory.
pub struct BuildFile {
    directory: PathBuf,
    graph: Graph,
    logs: Logs,
}

/// One `build` statement.
#[derive(Clone, Copy)]
pub struct Statement<'a> {
    file: &'a BuildFile,
    edge: EdgeId,
}

/// The files behind some targets, each joined to the build's directory.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Footprint {
    /// What no command makes: sources, headers, the build files and what they are generated from. Some may not exist.
    pub sources: Vec<PathBuf>,
    pub generated: Vec<PathBuf>,
}

impl BuildFile {
    /// Reads `file` as ninja would if it were started in `directory`.
    pub fn load(directory: &Path, file: &Path) -> Result<Self> {
        let mut graph = Graph::new(Arc::new(parse(directory, to_bytes(file), false)?));
        let mut logs = Logs::new(&directory.join(to_path(graph.manifest.build_directory())));
        logs.read(&mut graph)?;
        Ok(Self { directory: directory.to_owned(), graph, logs })
    }

    pub fn statements(&self) -> impl Iterator<Item = Statement<'_>> {
        self.graph.manifest.edge_ids().map(|edge| Statement { file: self, edge })
    }

    /// The statement that makes `path`.
    pub fn producer(&self, path: &str) -> Option<Statement<'_>> {
        let edge = self.graph.producer(self.graph.find(&tidied(path.as_bytes()))?)?;
        Some(Statement { file: self, edge })
    }

    /// By [`Statement::index`], whether a build with no targets needs it.
    pub fn reached_by_default(&self) -> Vec<bool> {
        let mut is_reached = vec![false; self.graph.manifest.edges.len()];
        let defaults = targets::find_all(&self.graph, &self.logs.deps, &[]).unwrap_or_default();
        for edge in Walk::inputs_first(&self.graph, &defaults).into_iter().filter_map(|node| self.graph.producer(node))
        {
            is_reached[edge.index()] = true;
        }
        is_reached
    }

    /// What `targets` and the build file's own regeneration read and make. With no targets, the defaults.
    pub fn footprint(mut self, targets: &[OsString]) -> Result<Footprint> {
        let names: Vec<_> = targets.iter().map(|target| to_bytes(target).to_vec()).collect();
        let (manifest, graph) = (self.graph.manifest.clone(), &mut self.graph);
        let (mut walk, mut footprint) = (Walk::default(), Footprint::default());
        walk.push(&targets::find_all(graph, &self.logs.deps, &names)?);
        let files = manifest.files.iter().map(|source| graph.intern(&tidied(manifest.word(source.name))));
        walk.push(&files.collect::<Vec<_>>());
        let mut is_entered = vec![false; manifest.edges.len()];
        let mut reached = Vec::new();
        while let Some(step) = walk.next() {
            let Step::Enter(node) = step else { continue };
            reached.push(node);
            let Some(edge) = graph.producer(node) else { continue };
            if std::mem::replace(&mut is_entered[edge.index()], true) {
                continue;
            }
            // A dyndep file or a depfile that cannot be read yet will be made by the build.
            graph.pending_dyndep(edge).map(|file| graph.load_dyndep(&self.directory, file));
            let output = graph.outputs(edge)[0];
            let list = self.logs.deps.last_headers(graph, &self.directory, output);
            graph.set_headers(edge, list);
            walk.descend(graph, edge);
            walk.push(graph.outputs(edge));
            walk.push(graph.validations(edge));
        }
        for node in reached {
            let path = self.directory.join(to_path(graph.path(node)));
            match graph.producer(node) {
                Some(edge) if !manifest[edge].is_phony() => footprint.generated.push(path),
                // CMake names the files that it read as phony edges with no inputs.
                Some(edge) if graph.inputs(edge).next().is_some() => {}
                _ => footprint.sources.push(path),
            }
        }
        Ok(footprint)
    }
}

impl Statement<'_> {
    /// Its place among the file's statements.
    pub fn index(&self) -> usize {
        self.edge.index()
    }

    pub fn rule(&self) -> String {
        show(self.file.graph.manifest.rule_name(self.edge)).into_owned()
    }

    pub fn is_phony(&self) -> bool {
        self.file.graph.manifest[self.edge].is_phony()
    }

    fn names(&self, nodes: &[NodeId]) -> Vec<String> {
        nodes.iter().map(|&node| self.file.graph.name(node).into_owned()).collect()
    }

    fn paths(&self, first: Role, last: Role) -> Vec<String> {
        self.names(self.file.graph.manifest.nodes(self.edge, first, last))
    }

    /// The explicit ones, then the implicit.
    pub fn outputs(&self) -> Vec<String> {
        self.paths(Role::Output, Role::ImplicitOutput)
    }

    pub fn explicit_inputs(&self) -> Vec<String> {
        self.paths(Role::Input, Role::Input)
    }

    pub fn implicit_inputs(&self) -> Vec<String> {
        self.paths(Role::ImplicitInput, Role::ImplicitInput)
    }

    /// Any variable as its command would see it, such as `command`, `rspfile` or `rspfile_content`. Empty if unset.
    pub fn binding(&self, name: &str) -> String {
        let manifest = &self.file.graph.manifest;
        let value = manifest.words.find(name.as_bytes()).map(|name| manifest.binding(self.edge, Word(name)));
        show(&value.unwrap_or_default()).into_owned()
    }

    /// What `.ninja_deps` has for it.
    pub fn headers(&self) -> Option<Vec<String>> {
        let BuildFile { graph, logs, .. } = self.file;
        Some(self.names(graph.header_list(&logs.deps.get(graph.outputs(self.edge)[0])?.list)))
    }

    /// Whether `.ninja_log` has its present command; `None` if it has none.
    pub fn ran_this_command(&self) -> Option<bool> {
        let BuildFile { graph, logs, .. } = self.file;
        let logged = logs.commands.get(graph.key(graph.outputs(self.edge)[0]))?;
        Some(logged.command_hash == graph.manifest[self.edge].command_hash)
    }
}
