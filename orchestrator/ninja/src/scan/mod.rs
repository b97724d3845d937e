//! Walks the graph from the targets, and finds which edges must run.

mod dirty;
mod prefetch;
mod recent;
pub(crate) mod staleness;

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::disk::{self, Stamp, Time};
use crate::error::{Error, Result};
use crate::flag::Flag;
use crate::graph::Graph;
use crate::logs::{FileRecord, Logs};
use crate::manifest::{EdgeId, Manifest, NodeId, Role};
use crate::paths::to_path;
use recent::Recent;
use staleness::{Observation, Programs, UnreportedLists};

pub(crate) struct Scan {
    pub graph: Graph,
    pub logs: Logs,
    pub programs: Programs,
    unreported: UnreportedLists,
    /// A file whose content is the same has not changed, whatever its date.
    pub by_content: bool,
    /// For `-d explain`: by output, why it is made.
    pub reasons: Option<FxHashMap<NodeId, Vec<String>>>,
    /// By node, as is `nodes`.
    stamps: Vec<Option<Stamp>>,
    pub nodes: Vec<NodeState>,
    pub edges: Vec<EdgeState>,
}

/// How new a file is, or the newest of several.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Age {
    date: Time,
    content_date: Time,
    /// Of its last change.
    moment: Time,
}

impl Age {
    fn include(&mut self, other: &Self) {
        self.date = self.date.max(other.date);
        self.content_date = self.content_date.max(other.content_date);
        self.moment = self.moment.max(other.moment);
    }
}

/// The date of a header that is gone. It makes an edge run, unless it was gone when that edge last ran.
const VANISHED: Time = Time::MAX;

#[derive(Clone, Copy, Default)]
pub(crate) struct NodeState {
    age: Age,
    pub is_observed: bool,
    /// It is missing, or is made in this build.
    pub is_dirty: bool,
    /// It is up to date, and so is all that it depends on.
    is_up_to_date: bool,
    pub is_hashed: bool,
}

impl NodeState {
    fn observed(self, file_record: &FileRecord, by_content: bool) -> Self {
        let by_content = by_content && file_record.stamp.size > 0;
        let age = Age {
            date: file_record.date,
            content_date: if by_content { file_record.content_date } else { file_record.date },
            moment: if by_content { file_record.changed } else { file_record.touched },
        };
        Self { age, is_observed: true, is_hashed: file_record.content != 0, ..self }
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct EdgeState {
    pub visit: Visit,
    has_headers: bool,
    /// Its headers are not known, so nothing but running can make it clean.
    pub lacks_headers: bool,
    pub is_dirty: bool,
    /// Its outputs may be used.
    pub is_ready: bool,
    /// The plan has it, and alone can make it ready.
    pub is_planned: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Visit {
    #[default]
    Unvisited,
    Open,
    Done,
}

/// An edge whose inputs are being visited.
struct Frame {
    /// The output by which it was reached.
    node: NodeId,
    edge: EdgeId,
    /// Its dyndep file has been dealt with, and its outputs and headers are known.
    is_prepared: bool,
    /// The next input, as in [`Graph::input_groups`].
    group: usize,
    index: usize,
    age: Age,
    is_dirty: bool,
    waits: bool,
}

impl Scan {
    /// Reads the logs, and meanwhile takes the stamps of the files that `targets` need.
    pub(crate) fn open(manifest: Arc<Manifest>, targets: &[NodeId], by_content: bool, explains: bool) -> Result<Self> {
        let mut logs = Logs::new(&to_path(manifest.build_directory()));
        let mut graph = Graph::new(manifest.clone());
        let (mut stamps, read) = prefetch::needed_by(&manifest, targets, || logs.read(&mut graph));
        read?;
        // The walk would observe all these files, and wait for memory at each file record. One loop overlaps those waits.
        let unchanged = |(node, stamp): (NodeId, &Option<Stamp>)| {
            let file_record = logs
                .database
                .file_record(graph.key(node))
                .filter(|file_record| file_record.is_current(*stamp, by_content));
            file_record
                .map_or_else(NodeState::default, |file_record| NodeState::default().observed(file_record, by_content))
        };
        let mut nodes = Vec::with_capacity(graph.node_count());
        prefetch::headers(&graph, &mut stamps, |known| nodes.extend(graph.nodes().zip(known).map(unchanged)));
        let (programs, reasons) = (Programs::new(), explains.then(FxHashMap::default));
        let edges = vec![EdgeState::default(); manifest.edges.len()];
        let mut scan = Self {
            graph,
            logs,
            unreported: UnreportedLists::default(),
            programs,
            by_content,
            reasons,
            stamps,
            nodes,
            edges,
        };
        scan.grow();
        Ok(scan)
    }

    /// Forgets which edges are dirty, and keeps the stamps.
    pub(crate) fn reset(&mut self) {
        self.nodes.clear();
        self.edges = vec![EdgeState::default(); self.graph.manifest.edges.len()];
        self.reasons.iter_mut().for_each(FxHashMap::clear);
        self.grow();
    }

    /// Makes room for the nodes that the graph has gained.
    pub(crate) fn grow(&mut self) {
        self.nodes.resize(self.graph.node_count(), NodeState::default());
        self.stamps.resize(self.graph.node_count(), None);
    }

    /// Writes what the build database has learned.
    pub(crate) fn save(&mut self) -> Result {
        if self.logs.database.has_unflushed() || self.logs.is_damaged() {
            self.logs.write(&mut self.graph, |_, _| Ok(()))?;
            self.grow();
        }
        Ok(())
    }

    pub(crate) fn stamp_if_known(&self, node: NodeId) -> Option<Stamp> {
        self.stamps[node.index()]
    }

    fn observe(&mut self, node: NodeId) -> Result<Stamp> {
        let stamp = self.stamps[node.index()].map_or_else(|| disk::stat(self.graph.path(node)), Ok)?;
        if !self.nodes[node.index()].is_observed {
            self.set_stamp(node, stamp, Observation::Found);
        }
        Ok(stamp)
    }

    pub(crate) fn set_stamp(&mut self, node: NodeId, stamp: Stamp, observation: Observation<'_>) {
        let file_record = self.update_record(node, stamp, observation);
        self.stamps[node.index()] = Some(stamp);
        self.nodes[node.index()] = self.nodes[node.index()].observed(&file_record, self.by_content);
    }

    fn explain(&mut self, node: NodeId, reason: impl FnOnce(&Self) -> String) {
        if let Some(mut reasons) = self.reasons.take() {
            let (known, reason) = (reasons.entry(node).or_default(), reason(self));
            if known.last() != Some(&reason) {
                known.push(reason);
            }
            self.reasons = Some(reasons);
        }
    }

    /// Checks all that `target` needs. Returns the validations that were met on the way, which are checked too.
    pub(crate) fn visit(&mut self, target: NodeId) -> Result<Vec<NodeId>> {
        let (mut left, mut validations, mut stack) = (VecDeque::from([target]), Vec::new(), Vec::new());
        let mut recent = Recent::default();
        while let Some(root) = left.pop_front() {
            self.enter(root, &mut stack)?;
            while let Some(mut frame) = stack.pop() {
                match self.advance(&mut frame, &mut recent)? {
                    Some(input) => {
                        stack.push(frame);
                        self.enter(input, &mut stack)?;
                    }
                    None => {
                        left.extend(self.graph.validations(frame.edge));
                        validations.extend(self.graph.validations(frame.edge));
                        self.leave(&frame);
                    }
                }
            }
        }
        Ok(validations)
    }

    fn is_visited(&self, node: NodeId) -> bool {
        let state = &self.nodes[node.index()];
        let is_done = |edge: EdgeId| self.edges[edge.index()].visit == Visit::Done;
        self.graph.producer(node).map_or(state.is_up_to_date || state.is_dirty, is_done)
    }

    fn enter(&mut self, node: NodeId, stack: &mut Vec<Frame>) -> Result {
        let Some(edge) = self.graph.producer(node) else {
            let (exists, is_declared) = (self.observe(node)?.exists(), self.graph.is_declared(node));
            let state = &mut self.nodes[node.index()];
            (state.is_dirty, state.is_up_to_date) = (!exists && is_declared, exists || !is_declared);
            state.age.date = if exists { state.age.date } else { VANISHED };
            return Ok(());
        };
        match self.edges[edge.index()].visit {
            Visit::Done => {}
            Visit::Open => return Err(self.cycle(node, edge, stack)),
            Visit::Unvisited => {
                self.graph.manifest.check_variables(edge)?;
                self.edges[edge.index()].visit = Visit::Open;
                stack.push(Frame {
                    node,
                    edge,
                    is_prepared: false,
                    group: 0,
                    index: 0,
                    age: Age::default(),
                    is_dirty: false,
                    waits: false,
                });
            }
        }
        Ok(())
    }

    fn cycle(&self, node: NodeId, edge: EdgeId, stack: &[Frame]) -> Error {
        let between: Vec<_> =
            stack.iter().skip_while(|frame| frame.edge != edge).skip(1).map(|frame| frame.node).collect();
        let names: Vec<_> = [node].iter().chain(&between).chain([&node]).map(|&node| self.graph.name(node)).collect();
        let manifest = &self.graph.manifest;
        let has = |role| !manifest.nodes(edge, role, role).is_empty();
        let is_plain = self.graph.outputs(edge).len() == 1 && !has(Role::ImplicitOutput) && !has(Role::ImplicitInput);
        let hint =
            if between.is_empty() && manifest[edge].is_phony() && is_plain { " [-w phonycycle=err]" } else { "" };
        Error::new(format!("dependency cycle: {}{hint}", names.join(" -> ")))
    }

    /// Goes through the inputs up to one that must be visited first, and returns that.
    fn advance(&mut self, frame: &mut Frame, recent: &mut Recent) -> Result<Option<NodeId>> {
        if !frame.is_prepared {
            if let Some(file) = self.graph.pending_dyndep(frame.edge) {
                if !self.is_visited(file) {
                    return Ok(Some(file));
                } else if self.is_ready(file) {
                    self.load_dyndep(file)?;
                    *recent = Recent::default();
                }
            }
            self.prepare(frame.edge)?;
            frame.is_prepared = true;
        }
        while let Some(group) = self.graph.input_groups(frame.edge).get(frame.group) {
            let mut age = Age::default();
            if (frame.group, frame.index) == (2, 0) {
                (frame.index, age) = recent.up_to_date_prefix(group, &self.nodes);
            }
            let states = group[frame.index..].iter().map(|node| &self.nodes[node.index()]);
            frame.index +=
                states.take_while(|state| state.is_up_to_date).inspect(|state| age.include(&state.age)).count();
            let is_cause = frame.group < 3;
            if is_cause {
                frame.age.include(&age);
            }
            let Some(&input) = group.get(frame.index) else {
                (frame.group, frame.index) = (frame.group + 1, 0);
                continue;
            };
            if !self.is_visited(input) {
                return Ok(Some(input));
            }
            frame.index += 1;
            frame.waits |= !self.is_ready(input);
            match self.nodes[input.index()] {
                _ if !is_cause => {}
                NodeState { is_dirty: false, age, .. } => frame.age.include(&age),
                _ => {
                    self.explain(frame.node, |scan| format!("{} is dirty", scan.graph.name(input)));
                    frame.is_dirty = true;
                }
            }
        }
        Ok(None)
    }

    pub(crate) fn is_ready(&self, node: NodeId) -> bool {
        self.graph.producer(node).is_none_or(|edge| self.edges[edge.index()].is_ready)
    }

    pub(crate) fn load_dyndep(&mut self, file: NodeId) -> Result {
        self.explain(file, |scan| format!("loading dyndep file '{}'", scan.graph.name(file)));
        self.graph.load_dyndep(Path::new(""), file)?;
        self.grow();
        // Some of their outputs may have been taken for sources.
        let outputs = self.graph.dyndep_users(file).iter().flat_map(|&edge| self.graph.outputs(edge));
        for output in outputs {
            self.nodes[output.index()].is_up_to_date = false;
        }
        Ok(())
    }

    fn prepare(&mut self, edge: EdgeId) -> Result {
        for index in 0..self.graph.outputs(edge).len() {
            let output = self.graph.outputs(edge)[index];
            if !self.observe(output)?.exists() {
                self.nodes[output.index()].age.date = 0;
            }
        }
        if std::mem::replace(&mut self.edges[edge.index()].has_headers, true) {
            return Ok(());
        }
        let output = self.graph.outputs(edge)[0];
        let list = if self.graph.manifest[edge].is(Flag::Deps) {
            let (date, name) = (self.observe(output)?.modified, || self.graph.name(output));
            match self.logs.deps.get(output) {
                None => Err(format!("deps for '{}' are missing", name())),
                Some(deps) if date > deps.date => {
                    Err(format!("stored deps info out of date for '{}' ({} vs {date})", name(), deps.date))
                }
                Some(deps) => Ok(deps.list.clone()),
            }
        } else if self.graph.manifest[edge].is(Flag::Depfile) {
            let list = self.graph.read_depfile(Path::new(""), edge)?;
            self.grow();
            list
        } else {
            return Ok(());
        };
        match list {
            Ok(list) => self.graph.set_headers(edge, list),
            Err(reason) => {
                self.explain(output, |_| reason);
                self.edges[edge.index()].lacks_headers = true;
            }
        }
        Ok(())
    }

    fn leave(&mut self, frame: &Frame) {
        let (edge, before) = (frame.edge, self.edges[frame.edge.index()]);
        let is_dirty = frame.is_dirty || before.is_dirty || before.lacks_headers || self.is_outdated(edge, frame.age);
        // A phony edge with no inputs has nothing to wait for.
        let has_work = is_dirty && !(self.graph.manifest[edge].is_phony() && self.graph.inputs(edge).next().is_none());
        let is_ready = !has_work && !frame.waits && !before.is_planned;
        self.edges[edge.index()] = EdgeState { visit: Visit::Done, is_dirty, is_ready, ..before };
        for output in self.graph.outputs(edge) {
            let state = &mut self.nodes[output.index()];
            (state.is_dirty, state.is_up_to_date) = (is_dirty, is_ready && !is_dirty);
        }
    }
}
