//! Which edges must still run, and which of them may start.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::time::Duration;

use crate::error::{Error, Result};
use crate::manifest::{EdgeId, NodeId};
use crate::scan::{Scan, Visit};
use crate::status::Progress;

/// In milliseconds, for a command that has never run.
const GUESSED_TIME: u32 = 1000;

#[derive(Default)]
pub(crate) struct Plan {
    /// By edge.
    steps: Vec<Step>,
    /// How many edges must still run, phony ones too.
    wanted: usize,
    /// The edges whose inputs may all be ready by now.
    free: Vec<EdgeId>,
    /// By pool: how many have been released, and those that wait for a place.
    pools: Vec<(u32, Waiting)>,
}

type Waiting = BTreeSet<(Reverse<u32>, EdgeId)>;

#[derive(Clone, Default)]
struct Step {
    want: Want,
    /// How many edges it still waits for: its count in the others' `waiters`.
    pending: u32,
    waiters: Vec<EdgeId>,
    /// In milliseconds: how long it took last, and how long it is from its start to the end of the build.
    time: Option<u32>,
    chain: u32,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Want {
    #[default]
    Nothing,
    /// It is up to date, but something that it depends on is not.
    Pass,
    Run,
    Released,
}

impl Plan {
    pub(crate) fn is_done(&self) -> bool {
        self.wanted == 0
    }

    /// How long it took last, in milliseconds.
    pub(super) fn last_time(&self, edge: EdgeId) -> Option<u32> {
        self.steps[edge.index()].time
    }

    /// The time that it is expected to take, and its chain.
    pub(super) fn times(&self, edge: EdgeId) -> [Duration; 2] {
        let step = &self.steps[edge.index()];
        [step.time.unwrap_or(GUESSED_TIME), step.chain].map(|time| Duration::from_millis(time.into()))
    }

    /// Scans `target`, and adds what it and its validations need.
    pub(crate) fn add_target(&mut self, scan: &mut Scan, progress: &mut Progress, target: NodeId) -> Result {
        let validations = scan.visit(target)?;
        self.add(scan, progress, target, None)?;
        self.add_validations(scan, progress, validations)
    }

    fn add_validations(&mut self, scan: &mut Scan, progress: &mut Progress, mut nodes: Vec<NodeId>) -> Result {
        nodes.retain(|&node| scan.graph.producer(node).is_some());
        nodes.into_iter().try_for_each(|node| self.add(scan, progress, node, None))
    }

    fn add(&mut self, scan: &mut Scan, progress: &mut Progress, target: NodeId, user: Option<NodeId>) -> Result {
        let mut left = vec![(target, user)];
        while let Some((node, user)) = left.pop() {
            let Some(edge) = scan.graph.producer(node) else {
                if !scan.nodes[node.index()].is_dirty {
                    continue;
                }
                let user = user.map(|user| format!(", needed by '{}',", scan.graph.name(user))).unwrap_or_default();
                return Err(Error::new(format!(
                    "'{}'{user} missing and no known rule to make it",
                    scan.graph.name(node)
                )));
            };
            let state = &mut scan.edges[edge.index()];
            if state.is_ready || std::mem::replace(&mut state.is_planned, true) {
                continue;
            }
            // A dyndep file may have given an input a producer since it was taken for a source.
            if !scan.graph.dynamic.is_empty() {
                for input in scan.graph.inputs(edge).filter(|&input| !scan.is_ready(input)).collect::<Vec<_>>() {
                    left.extend(scan.visit(input)?.into_iter().map(|validation| (validation, None)));
                }
            }
            self.steps.resize(scan.edges.len(), Step::default());
            let logged =
                scan.graph.outputs(edge).iter().find_map(|&output| scan.logs.commands.get(scan.graph.key(output)));
            self.steps[edge.index()].time = logged.map(|logged| logged.milliseconds());
            let behind =
                user.and_then(|user| scan.graph.producer(user)).map_or(0, |user| self.steps[user.index()].chain);
            self.steps[edge.index()].chain = behind.saturating_add(self.weight(scan, edge));
            self.set_want(scan, progress, edge);
            self.wait_for_inputs(scan, edge);
            let matters = |input: &NodeId| !scan.is_ready(*input) || scan.nodes[input.index()].is_dirty;
            let first = left.len();
            left.extend(scan.graph.inputs(edge).filter(matters).map(|input| (input, Some(node))));
            left[first..].reverse();
        }
        Ok(())
    }

    fn weight(&self, scan: &Scan, edge: EdgeId) -> u32 {
        if scan.graph.manifest[edge].is_phony() { 0 } else { self.last_time(edge).unwrap_or(GUESSED_TIME).max(1) }
    }

    /// Marks it to run if the scan found it dirty, and updates the counts.
    fn set_want(&mut self, scan: &Scan, progress: &mut Progress, edge: EdgeId) {
        let (step, must_run) = (&mut self.steps[edge.index()], scan.edges[edge.index()].is_dirty);
        let was_wanted = std::mem::replace(&mut step.want, if must_run { Want::Run } else { Want::Pass }) == Want::Run;
        if must_run != was_wanted {
            self.wanted = if must_run { self.wanted + 1 } else { self.wanted - 1 };
            if !scan.graph.manifest[edge].is_phony() {
                progress.count(step.time, if must_run { 1 } else { -1 });
            }
        }
    }

    /// Makes it wait for each input that is not ready.
    fn wait_for_inputs(&mut self, scan: &Scan, edge: EdgeId) {
        for producer in scan.graph.inputs(edge).filter_map(|input| scan.graph.producer(input)) {
            let waiters = &mut self.steps[producer.index()].waiters;
            if !scan.edges[producer.index()].is_ready && waiters.last() != Some(&edge) {
                waiters.push(edge);
                self.steps[edge.index()].pending += 1;
            }
        }
        if self.steps[edge.index()].pending == 0 {
            self.free.push(edge);
        }
    }

    /// Gives each edge the longest chain that waits for it.
    pub(super) fn compute_chains(&mut self, scan: &Scan) {
        let mut pending: Vec<u32> = self.steps.iter().map(|step| step.pending).collect();
        let (mut order, mut next) = (self.free.clone(), 0);
        while let Some(edge) = order.get(next) {
            for waiter in &self.steps[edge.index()].waiters {
                pending[waiter.index()] -= 1;
                order.extend((pending[waiter.index()] == 0).then_some(waiter));
            }
            next += 1;
        }
        for edge in order.into_iter().rev() {
            let behind = self.steps[edge.index()].waiters.iter().map(|waiter| self.steps[waiter.index()].chain).max();
            self.steps[edge.index()].chain = behind.unwrap_or(0).saturating_add(self.weight(scan, edge));
        }
        self.pools = vec![Default::default(); scan.graph.manifest.depths.len()];
    }

    /// The commands that may start now, with the longest chain first.
    pub(super) fn release(&mut self, scan: &mut Scan, progress: &mut Progress) -> Result<Vec<EdgeId>> {
        while let Some(edge) = self.free.pop() {
            if !scan.graph.dynamic.is_empty() && self.is_free(edge) {
                self.follow(scan, progress, edge)?;
            }
            let own = scan.graph.manifest[edge];
            match self.steps[edge.index()].want {
                _ if !self.is_free(edge) => {}
                Want::Run if !own.is_phony() => {
                    self.steps[edge.index()].want = Want::Released;
                    self.pools[own.pool as usize].1.insert((Reverse(self.steps[edge.index()].chain), edge));
                }
                _ => self.complete(scan, progress, edge)?,
            }
        }
        let mut released = Vec::new();
        for ((used, waiting), &depth) in self.pools.iter_mut().zip(&scan.graph.manifest.depths) {
            while (depth == 0 || *used < depth)
                && let Some(first) = waiting.pop_first()
            {
                *used += 1;
                released.push(first);
            }
        }
        released.sort_unstable();
        Ok(released.into_iter().map(|(_, edge)| edge).collect())
    }

    fn is_free(&self, edge: EdgeId) -> bool {
        matches!(self.steps[edge.index()], Step { want: Want::Pass | Want::Run, pending: 0, .. })
    }

    /// Adds the inputs that dyndep files have given it, or have given a producer.
    fn follow(&mut self, scan: &mut Scan, progress: &mut Progress, edge: EdgeId) -> Result {
        let (user, mut inputs) = (scan.graph.outputs(edge)[0], scan.graph.inputs(edge).collect::<Vec<_>>());
        inputs.retain(|&input| !scan.is_ready(input) || scan.nodes[input.index()].is_dirty);
        for &input in &inputs {
            let validations = scan.visit(input)?;
            self.add(scan, progress, input, Some(user))?;
            self.add_validations(scan, progress, validations)?;
        }
        if inputs.iter().any(|&input| !scan.is_ready(input)) {
            self.wait_for_inputs(scan, edge);
        }
        Ok(())
    }

    /// A command has succeeded or failed, and gives up its place in its pool.
    pub(super) fn free_pool_slot(&mut self, scan: &Scan, edge: EdgeId) {
        self.pools[scan.graph.manifest[edge].pool as usize].0 -= 1;
    }

    /// Some outputs of `edge` have come out the same. Drops from the plan what was to run for their sake alone.
    pub(super) fn prune(&mut self, scan: &mut Scan, progress: &mut Progress, edge: EdgeId) {
        let mut left = self.steps[edge.index()].waiters.clone();
        while let Some(waiter) = left.pop() {
            if self.steps[waiter.index()].want == Want::Run && scan.recheck_after_restat(waiter) {
                self.set_want(scan, progress, waiter);
                left.extend(&self.steps[waiter.index()].waiters);
            }
        }
    }

    /// Its outputs are ready.
    pub(super) fn complete(&mut self, scan: &mut Scan, progress: &mut Progress, edge: EdgeId) -> Result {
        let want = std::mem::take(&mut self.steps[edge.index()].want);
        self.wanted -= usize::from(want != Want::Pass);
        scan.edges[edge.index()].is_ready = true;
        for file in scan.graph.outputs(edge).to_vec() {
            if !scan.graph.dyndep_users(file).is_empty() && !scan.graph.loaded.contains(&file) {
                scan.load_dyndep(file)?;
                self.replan(scan, progress, file)?;
            }
        }
        for waiter in std::mem::take(&mut self.steps[edge.index()].waiters) {
            self.steps[waiter.index()].pending -= 1;
            self.free.extend((self.steps[waiter.index()].pending == 0).then_some(waiter));
        }
        Ok(())
    }

    /// Scans again the edges that a dyndep file names, and all that wait for them.
    fn replan(&mut self, scan: &mut Scan, progress: &mut Progress, file: NodeId) -> Result {
        let waits = |edge: &EdgeId| matches!(self.steps[edge.index()].want, Want::Pass | Want::Run);
        let users: Vec<EdgeId> = scan.graph.dyndep_users(file).iter().copied().filter(waits).collect();
        let (mut left, mut affected) = (users.clone(), Vec::new());
        while let Some(edge) = left.pop() {
            if std::mem::take(&mut scan.edges[edge.index()].visit) == Visit::Done {
                affected.push(edge);
                left.extend(&self.steps[edge.index()].waiters);
            }
        }
        let mut validations = Vec::new();
        for &edge in &affected {
            validations.extend(scan.visit(scan.graph.outputs(edge)[0])?);
            self.set_want(scan, progress, edge);
        }
        users.into_iter().try_for_each(|edge| self.follow(scan, progress, edge))?;
        self.add_validations(scan, progress, validations)
    }
}
