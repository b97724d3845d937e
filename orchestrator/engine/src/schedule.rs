//! Walks the graph: checks each action once its inputs are up to date, and runs those that need it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Sender, channel};
use std::thread::Scope;
use std::time::{Duration, Instant};

use crate::disk::Disk;
use crate::files::{FileId, Files};
use crate::freshness::{Freshness, Reason};
use crate::graph::{ActionId, Graph};
use crate::job::{Evidence, Job};
use crate::observer::{Event, Observer, Outcome, Planner, Progress};
use crate::process::Executor;
use crate::slots::Slots;
use crate::state::State;
use crate::{Engine, Options, Summary};

/// How often a waiting run looks for a cancellation or a free slot in a shared pool.
const POLL: Duration = Duration::from_millis(10);
/// How long cancelled tools get to remove their temporaries.
const GRACE: Duration = Duration::from_secs(2);

type Finished = (ActionId, Outcome, Option<Evidence>);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    /// For this many inputs. One behind a failed action waits for ever.
    Waiting(usize),
    Outdated(Reason),
    Done,
    /// Done, as far as a dry run goes.
    Supposed,
}

struct Node {
    phase: Phase,
    dependents: Vec<ActionId>,
}

struct Run<'a, F> {
    graph: &'a mut Graph,
    frontend: &'a mut F,
    state: &'a mut State,
    files: &'a Files,
    disk: &'a dyn Disk,
    executor: &'a dyn Executor,
    options: &'a Options,
    freshness: Freshness,
    nodes: Vec<Node>,
    unchecked: Vec<ActionId>,
    /// The longest first, so that none is left to run alone at the end.
    ready: BinaryHeap<(Duration, Reverse<ActionId>)>,
    progress: Progress,
    summary: Summary,
    error: Option<io::Error>,
}

pub(crate) fn run(
    engine: &mut Engine,
    graph: &mut Graph,
    executor: &dyn Executor,
    frontend: &mut (impl Planner + Observer),
    options: &Options,
) -> io::Result<Summary> {
    let (files, disk, state) = (&*engine.files, &*engine.disk, &mut engine.state);
    let (freshness, nodes, unchecked, ready, progress, summary, error) = Default::default();
    files.begin_run();
    let mut run = Run {
        graph,
        frontend,
        state,
        files,
        disk,
        executor,
        options,
        freshness,
        nodes,
        unchecked,
        ready,
        progress,
        summary,
        error,
    };
    run.admit();
    std::thread::scope(|scope| run.drive(scope));
    run.conclude()
}

impl<'a, F: Planner + Observer> Run<'a, F> {
    fn drive<'scope>(&mut self, scope: &'scope Scope<'scope, 'a>) {
        let (sender, receiver) = channel();
        let mut slots = Slots::new(&self.options.jobs);
        let mut cancelled_at = None;
        loop {
            while !self.is_stopping()
                && let Some(id) = self.unchecked.pop()
            {
                self.check(id);
            }
            while !self.is_stopping() && !self.ready.is_empty() && slots.try_take() {
                if let Some((_, Reverse(id))) = self.ready.pop()
                    && let Err(error) = self.start(id, scope, sender.clone())
                {
                    slots.give_back();
                    self.error = Some(error);
                }
            }
            if slots.used() == 0 {
                return;
            }
            if self.options.cancel.is_set() {
                self.executor.stop(cancelled_at.get_or_insert_with(Instant::now).elapsed() > GRACE);
            }
            if let Ok(finished) = receiver.recv_timeout(POLL) {
                slots.give_back();
                self.finish(finished);
            }
        }
    }

    fn is_stopping(&self) -> bool {
        let allowed = self.options.failures_allowed;
        self.options.cancel.is_set() || self.error.is_some() || (allowed > 0 && self.summary.failed >= allowed)
    }

    /// Takes in the actions that were added since the last call.
    fn admit(&mut self) {
        let first = self.nodes.len();
        let new = &self.graph.actions()[first..];
        self.nodes.extend(new.iter().map(|_| Node { phase: Phase::Waiting(0), dependents: Vec::new() }));
        for (index, action) in new.iter().enumerate().rev() {
            let id = ActionId((first + index) as u32);
            let mut waiting = 0;
            for producer in action.inputs.iter().chain(&action.after).filter_map(|&file| self.graph.producer(file)) {
                let node = &mut self.nodes[producer.index()];
                if !matches!(node.phase, Phase::Done | Phase::Supposed) {
                    node.dependents.push(id);
                    waiting += 1;
                }
            }
            self.nodes[id.index()].phase = Phase::Waiting(waiting);
            self.unchecked.extend((waiting == 0).then_some(id));
            self.progress.total += usize::from(!action.quiet);
        }
        let records = new.iter().filter_map(|action| self.state.record(action.name()));
        let recorded = records.flat_map(|record| record.versions()).map(|version| self.state.version(version).0);
        let declared = new.iter().flat_map(|action| action.inputs.iter().copied());
        let sources = declared.filter(|&file| self.graph.producer(file).is_none());
        self.files.observe_all(self.disk, &self.files.unseen(recorded.chain(sources)));
    }

    fn check(&mut self, id: ActionId) {
        let action = &self.graph[id];
        let is_supposed = |file: &FileId| {
            self.graph.producer(*file).is_some_and(|producer| self.nodes[producer.index()].phase == Phase::Supposed)
        };
        let reason = self.freshness.check(action, self.state, self.files, self.disk);
        let supposed = || action.inputs.iter().copied().find(is_supposed).map(Reason::InputChanged);
        match reason.or_else(|| self.options.dry_run.then(supposed).flatten()) {
            None => {
                self.progress.total -= usize::from(!action.quiet);
                self.complete(id, Phase::Done);
            }
            Some(reason) if self.options.dry_run => {
                self.summary.ran += 1;
                self.progress.finished += usize::from(!action.quiet);
                self.frontend.observe(self.graph, Event::WouldRun(id, reason), self.progress);
                self.complete(id, Phase::Supposed);
            }
            Some(reason) => {
                let recorded =
                    self.state.record(action.name()).map(|record| Duration::from_millis(record.milliseconds));
                self.nodes[id.index()].phase = Phase::Outdated(reason);
                self.ready.push((recorded.unwrap_or(action.cost), Reverse(id)));
            }
        }
    }

    fn start<'scope>(
        &mut self,
        id: ActionId,
        scope: &'scope Scope<'scope, 'a>,
        sender: Sender<Finished>,
    ) -> io::Result<()> {
        let action = self.graph.actions()[id.index()].clone();
        let mut expected = Vec::new();
        if let Some(record) = self.state.withdraw(self.disk, action.name())? {
            expected.extend(record.discovered.iter().map(|&version| self.state.version(version).0));
        }
        for &output in &action.outputs {
            let current = self.files.current(self.disk, output);
            if let Some(version) = current.and_then(|digest| self.state.find_version(output, digest)) {
                self.freshness.forget(version);
            }
        }
        let (files, disk, executor, cancel) = (self.files, self.disk, self.executor, &self.options.cancel);
        std::thread::Builder::new().spawn_scoped(scope, move || {
            let job = Job { action: &action, expected, files, disk, executor, cancel };
            let (outcome, evidence) = catch_unwind(AssertUnwindSafe(|| job.run())).unwrap_or_else(|_| {
                (Outcome { failure: Some("a bug in opforge stopped it".to_owned()), ..Outcome::default() }, None)
            });
            let _ = sender.send((id, outcome, evidence));
        })?;
        if let Phase::Outdated(reason) = self.nodes[id.index()].phase {
            self.frontend.observe(self.graph, Event::Started(id, reason), self.progress);
        }
        Ok(())
    }

    fn finish(&mut self, (id, outcome, evidence): Finished) {
        if evidence.is_none() && self.options.cancel.is_set() {
            return;
        }
        let action = &self.graph[id];
        self.progress.finished += usize::from(!action.quiet);
        let committed =
            evidence.map(|evidence| self.state.commit(self.disk, self.files, action.key(), evidence, &outcome));
        self.frontend.observe(self.graph, Event::Finished(id, &outcome), self.progress);
        match committed {
            None => self.summary.failed += 1,
            Some(Err(error)) => self.error = Some(error),
            Some(Ok(())) => {
                self.summary.ran += 1;
                self.complete(id, Phase::Done);
            }
        }
    }

    fn complete(&mut self, id: ActionId, phase: Phase) {
        self.nodes[id.index()].phase = phase;
        for dependent in std::mem::take(&mut self.nodes[id.index()].dependents) {
            if let Phase::Waiting(count) = &mut self.nodes[dependent.index()].phase {
                *count -= 1;
                self.unchecked.extend((*count == 0).then_some(dependent));
            }
        }
        if self.graph[id].expands && !self.is_stopping() {
            let extended = self.frontend.extend(self.graph, id, phase == Phase::Supposed);
            self.summary.failed += usize::from(!extended);
            self.admit();
        }
    }

    fn conclude(mut self) -> io::Result<Summary> {
        self.summary.cancelled = self.options.cancel.is_set();
        if let Some(error) = self.error {
            return Err(error);
        }
        let succeeded = self.summary.failed == 0 && !self.summary.cancelled;
        if succeeded && let Some(stuck) = self.nodes.iter().position(|node| matches!(node.phase, Phase::Waiting(_))) {
            let path = self.files.path(self.graph.actions()[stuck].name());
            return Err(io::Error::other(format!("{} waits for a cycle of actions", path.display())));
        }
        if self.options.dry_run {
            return Ok(self.summary);
        }
        if succeeded && self.summary.ran > 0 {
            let mut sources = self.files.seen();
            sources.retain(|&file| self.graph.producer(file).is_none());
            self.files.observe_all(self.disk, &sources);
            self.summary.disturbed = self.files.is_disturbed();
        }
        self.state.save_memos(self.disk, self.files)?;
        Ok(self.summary)
    }
}
