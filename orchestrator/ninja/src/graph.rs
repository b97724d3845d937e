//! A manifest, with what a run learns besides: headers, and the inputs and outputs that dyndep files add.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use opforge_base::{Groups, group};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::{Error, Result, show};
use crate::flag::Flag;
use crate::manifest::{EdgeId, Manifest, NONE, NodeId, Role};
use crate::names::{Names, hash};
use crate::paths::as_written;

pub(crate) struct Graph {
    pub manifest: Arc<Manifest>,
    /// The paths that the manifest does not name. Their nodes follow its own.
    others: Names,
    /// By node.
    producers: Vec<u32>,
    /// Every list of headers, end to end. It only grows, so a range stays true when a log is read again.
    pub headers: Vec<NodeId>,
    /// By edge.
    headers_of: Vec<Range<u32>>,
    pub dynamic: FxHashMap<EdgeId, Dynamic>,
    /// The dyndep files that have been read.
    pub loaded: FxHashSet<NodeId>,
    /// By dyndep file: the edges that name it.
    dyndep_users: OnceCell<Groups<NodeId, EdgeId>>,
}

/// What its dyndep file says of an edge.
#[derive(Default)]
pub(crate) struct Dynamic {
    pub inputs: Vec<NodeId>,
    /// With those of the manifest first.
    pub outputs: Vec<NodeId>,
    pub restat: bool,
}

impl Graph {
    pub(crate) fn new(manifest: Arc<Manifest>) -> Self {
        let (producers, headers_of) = (manifest.producers.clone(), vec![0..0; manifest.edges.len()]);
        Self {
            manifest,
            others: Names::default(),
            producers,
            headers: Vec::new(),
            headers_of,
            dynamic: FxHashMap::default(),
            loaded: FxHashSet::default(),
            dyndep_users: OnceCell::default(),
        }
    }

    pub(crate) fn node_count(&self) -> usize {
        self.producers.len()
    }

    pub(crate) fn nodes(&self) -> impl Iterator<Item = NodeId> + Clone + use<> {
        (0..self.node_count() as u32).map(NodeId)
    }

    /// Whether the manifest names it.
    pub(crate) fn is_declared(&self, node: NodeId) -> bool {
        node.index() < self.manifest.paths.len()
    }

    fn table(&self, node: NodeId) -> (&Names, u32) {
        let declared = &self.manifest.paths;
        node.0.checked_sub(declared.len() as u32).map_or((declared, node.0), |number| (&self.others, number))
    }

    pub(crate) fn path(&self, node: NodeId) -> &[u8] {
        let (names, number) = self.table(node);
        names.get(number)
    }

    pub(crate) fn name(&self, node: NodeId) -> Cow<'_, str> {
        show(self.path(node))
    }

    /// With the slashes that the manifest gave it.
    pub(crate) fn written(&self, node: NodeId) -> Cow<'_, [u8]> {
        as_written(self.path(node), self.manifest.backslashes(node))
    }

    /// The hash of its path, by which the logs know it.
    pub(crate) fn key(&self, node: NodeId) -> u64 {
        let (names, number) = self.table(node);
        names.hashes[number as usize]
    }

    /// That of its first output, under which the logs keep its last run.
    pub(crate) fn edge_key(&self, edge: EdgeId) -> u64 {
        self.key(self.outputs(edge)[0])
    }

    /// `path` must be tidy, here and in [`Self::intern`].
    pub(crate) fn find(&self, path: &[u8]) -> Option<NodeId> {
        let (declared, hash) = (&self.manifest.paths, hash(path));
        let other = || Some(self.others.find_hashed(path, hash)? + declared.len() as u32);
        declared.find_hashed(path, hash).or_else(other).map(NodeId)
    }

    pub(crate) fn intern(&mut self, path: &[u8]) -> NodeId {
        let (declared, hash) = (&self.manifest.paths, hash(path));
        let other = || self.others.intern_hashed(path, hash) + declared.len() as u32;
        let node = NodeId(declared.find_hashed(path, hash).unwrap_or_else(other));
        if node.index() == self.producers.len() {
            self.producers.push(NONE);
        }
        node
    }

    pub(crate) fn producer(&self, node: NodeId) -> Option<EdgeId> {
        Some(EdgeId(self.producers[node.index()])).filter(|edge| edge.0 != NONE)
    }

    /// Whether a command makes it.
    pub(crate) fn is_generated(&self, node: NodeId) -> bool {
        self.producer(node).is_some_and(|edge| !self.manifest[edge].is_phony())
    }

    pub(crate) fn set_producer(&mut self, node: NodeId, edge: EdgeId) -> Result {
        if self.producer(node).is_some() {
            return Err(Error::new(format!("multiple rules generate {}", self.name(node))));
        }
        self.producers[node.index()] = edge.0;
        Ok(())
    }

    fn dynamic(&self, edge: EdgeId) -> Option<&Dynamic> {
        self.manifest[edge].dyndep().and_then(|_| self.dynamic.get(&edge))
    }

    pub(crate) fn outputs(&self, edge: EdgeId) -> &[NodeId] {
        let declared = || self.manifest.nodes(edge, Role::Output, Role::ImplicitOutput);
        self.dynamic(edge).map_or_else(declared, |dynamic| &dynamic.outputs)
    }

    /// The declared inputs, those from its dyndep file, its headers, and its order-only inputs.
    pub(crate) fn input_groups(&self, edge: EdgeId) -> [&[NodeId]; 4] {
        [
            self.manifest.nodes(edge, Role::Input, Role::ImplicitInput),
            self.dynamic(edge).map_or(&[], |dynamic| &dynamic.inputs),
            self.header_list(&self.headers_of[edge.index()]),
            self.manifest.nodes(edge, Role::OrderOnly, Role::OrderOnly),
        ]
    }

    pub(crate) fn inputs(&self, edge: EdgeId) -> impl Iterator<Item = NodeId> {
        self.input_groups(edge).into_iter().flatten().copied()
    }

    /// The inputs whose change makes it run: all but the order-only ones.
    pub(crate) fn causes(&self, edge: EdgeId) -> impl Iterator<Item = NodeId> {
        self.input_groups(edge).into_iter().take(3).flatten().copied()
    }

    pub(crate) fn validations(&self, edge: EdgeId) -> &[NodeId] {
        self.manifest.nodes(edge, Role::Validation, Role::Validation)
    }

    pub(crate) fn restats(&self, edge: EdgeId) -> bool {
        self.manifest[edge].is(Flag::Restat) || self.dynamic(edge).is_some_and(|dynamic| dynamic.restat)
    }

    pub(crate) fn header_list(&self, range: &Range<u32>) -> &[NodeId] {
        &self.headers[range.start as usize..range.end as usize]
    }

    pub(crate) fn add_header_list(&mut self, paths: &[Vec<u8>]) -> Range<u32> {
        let start = self.headers.len() as u32;
        for path in paths {
            let node = self.intern(path);
            self.headers.push(node);
        }
        start..self.headers.len() as u32
    }

    pub(crate) fn set_headers(&mut self, edge: EdgeId, list: Range<u32>) {
        self.headers_of[edge.index()] = list;
    }

    /// Its dyndep file, if that has not been read.
    pub(crate) fn pending_dyndep(&self, edge: EdgeId) -> Option<NodeId> {
        self.manifest[edge].dyndep().filter(|file| !self.loaded.contains(file))
    }

    pub(crate) fn dyndep_users(&self, file: NodeId) -> &[EdgeId] {
        let gather = || group(self.manifest.edge_ids().filter_map(|edge| Some((self.manifest[edge].dyndep()?, edge))));
        self.dyndep_users.get_or_init(gather).get(&file).map_or(&[], Vec::as_slice)
    }

    /// By node: whether it is an input of some edge.
    pub(crate) fn used(&self) -> Vec<bool> {
        let mut used = vec![false; self.node_count()];
        for node in self.manifest.edge_ids().flat_map(|edge| self.inputs(edge)) {
            used[node.index()] = true;
        }
        used
    }

    /// The edges that have `node` as an input, each as often as it does.
    pub(crate) fn consumers(&self, node: NodeId) -> impl Iterator<Item = EdgeId> {
        let uses = move |edge| self.inputs(edge).filter(move |&input| input == node).map(move |_| edge);
        self.manifest.edge_ids().flat_map(uses)
    }

    /// The edges with a command that make `nodes`, each once.
    pub(crate) fn commands_of(&self, nodes: &[NodeId]) -> impl Iterator<Item = EdgeId> {
        let (edges, mut seen) = (nodes.iter().filter_map(|&node| self.producer(node)), FxHashSet::default());
        edges.filter(move |&edge| !self.manifest[edge].is_phony() && seen.insert(edge))
    }

    /// The outputs that are no edge's input.
    pub(crate) fn roots(&self) -> Result<Vec<NodeId>> {
        let manifest = &self.manifest;
        let mut used = vec![false; manifest.paths.len()];
        let inputs = manifest.edge_ids().flat_map(|edge| manifest.nodes(edge, Role::Input, Role::OrderOnly));
        for node in inputs {
            used[node.index()] = true;
        }
        let outputs = manifest.edge_ids().flat_map(|edge| manifest.nodes(edge, Role::Output, Role::ImplicitOutput));
        let roots: Vec<_> = outputs.copied().filter(|node| !used[node.index()]).collect();
        if roots.is_empty() && !manifest.edges.is_empty() {
            return Err(Error::new("could not determine root nodes of build graph"));
        }
        Ok(roots)
    }
}

/// Walks from targets to their inputs, depth first, and meets each node once.
#[derive(Default)]
pub(crate) struct Walk {
    /// By node.
    seen: Vec<bool>,
    /// With whether its inputs are done.
    left: Vec<(NodeId, bool)>,
}

pub(crate) enum Step {
    Enter(NodeId),
    Leave(NodeId),
}

impl Walk {
    pub(crate) fn push(&mut self, targets: &[NodeId]) {
        self.left.extend(targets.iter().rev().map(|&target| (target, false)));
    }

    /// After [`Step::Enter`], the caller goes on to that node's inputs with [`Self::descend`], or does not.
    pub(crate) fn next(&mut self) -> Option<Step> {
        loop {
            let (node, is_done) = self.left.pop()?;
            if is_done {
                return Some(Step::Leave(node));
            }
            self.seen.resize(self.seen.len().max(node.index() + 1), false);
            if !std::mem::replace(&mut self.seen[node.index()], true) {
                self.left.push((node, true));
                return Some(Step::Enter(node));
            }
        }
    }

    pub(crate) fn descend(&mut self, graph: &Graph, edge: EdgeId) {
        for group in graph.input_groups(edge).into_iter().rev() {
            self.push(group);
        }
    }

    /// All that `targets` need, and themselves, with each node after its inputs.
    pub(crate) fn inputs_first(graph: &Graph, targets: &[NodeId]) -> Vec<NodeId> {
        let (mut walk, mut order) = (Self::default(), Vec::new());
        walk.push(targets);
        while let Some(step) = walk.next() {
            match step {
                Step::Enter(node) => {
                    if let Some(edge) = graph.producer(node) {
                        walk.descend(graph, edge);
                    }
                }
                Step::Leave(node) => order.push(node),
            }
        }
        order
    }
}
