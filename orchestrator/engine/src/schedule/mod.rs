//! Runs a graph: checks each action once its inputs are up to date, and starts those that need it.

mod queue;
mod walk;

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Sender, channel};
use std::thread::Scope;
use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::disk::Disk;
use crate::files::{FileId, Files};
use crate::freshness::Freshness;
use crate::graph::{Action, ActionId, Graph};
use crate::job::{Ending, Job};
use crate::observer::{Event, Observer, Outcome, Planner, Progress};
use crate::pool::{Pool, Slots};
use crate::process::Executor;
use crate::reason::Reason;
use crate::state::{State, Usage};
use crate::{Engine, Options, Summary};
use queue::{Demand, Queue, Running};
use walk::Walk;

/// How often a waiting run looks for a cancellation or a free slot in a shared pool.
const POLL: Duration = Duration::from_millis(10);
/// How long cancelled tools get to remove their temporaries.
const GRACE: Duration = Duration::from_secs(2);
/// The least time between two looks at memory, and how many times its own length a look must rest for.
const SAMPLING: (Duration, u32) = (Duration::from_millis(20), 25);

struct Run<'a, F> {
    graph: &'a mut Graph,
    frontend: &'a mut F,
    state: &'a mut State,
    files: &'a Files,
    disk: &'a dyn Disk,
    executor: &'a dyn Executor,
    options: &'a Options,
    pool: &'a Pool,
    freshness: Freshness<'a>,
    walk: Walk,
    queue: Queue,
    /// For those that must run and have not started.
    reasons: FxHashMap<ActionId, Reason>,
    /// Those that a dry run takes to have run.
    supposed: FxHashSet<ActionId>,
    /// For each action that added others, the longest chain among them.
    added: Vec<(ActionId, Duration)>,
    began: Instant,
    next_sample: Instant,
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
    let (walk, reasons, supposed, added, progress, summary, error) = Default::default();
    let (pool, began) = (&Pool::new(&options.jobs), Instant::now());
    files.begin_run();
    let mut run = Run {
        graph,
        frontend,
        state,
        files,
        disk,
        executor,
        options,
        pool,
        freshness: Freshness::new(files, disk),
        walk,
        queue: Queue::new(u64::MAX, options.memory.is_none(), options.jobs.likely_count()),
        reasons,
        supposed,
        added,
        began,
        next_sample: began,
        progress,
        summary,
        error,
    };
    run.take_in();
    std::thread::scope(|scope| run.drive(scope));
    run.conclude()
}

impl<'a, F: Planner + Observer> Run<'a, F> {
    fn drive<'scope>(&mut self, scope: &'scope Scope<'scope, 'a>) {
        let (sender, receiver) = channel();
        let mut slots = Slots::new(self.pool);
        let mut cancelled_at = None;
        loop {
            while !self.is_stopping()
                && let Some(id) = self.walk.take_free()
            {
                self.check(id);
            }
            if !self.is_stopping() {
                for (id, threads) in self.queue.admit(self.began.elapsed(), || slots.try_take()) {
                    if let Err(error) = self.start(id, threads, scope, sender.clone()) {
                        self.queue.finish(id, 0);
                        slots.give_back(threads);
                        self.error = Some(error);
                    }
                }
            }
            if self.queue.is_idle() {
                return;
            }
            if self.options.cancel.is_set() {
                self.executor.stop(cancelled_at.get_or_insert_with(Instant::now).elapsed() > GRACE);
            }
            for (id, ending) in receiver.recv_timeout(POLL).into_iter().chain(receiver.try_iter()) {
                if let Some(running) = self.queue.finish(id, ending.outcome.peak_memory) {
                    slots.give_back(running.threads);
                    self.finish(&running, ending);
                }
            }
            self.sample();
        }
    }

    fn is_stopping(&self) -> bool {
        let allowed = self.options.failures_allowed;
        self.options.cancel.is_set() || self.error.is_some() || (allowed > 0 && self.summary.failed >= allowed)
    }

    /// Takes in the actions that were added since the last call, and returns the longest chain among them.
    fn take_in(&mut self) -> Duration {
        let indices = self.walk.extend(self.graph, |action| {
            let recorded = |usage: Usage| duration(usage.milliseconds) + duration(usage.added_milliseconds);
            self.state.usage_of(action).map_or(guessed_time(action), recorded)
        });
        let new = &self.graph.actions()[indices.clone()];
        self.progress.total += new.iter().filter(|action| !action.quiet).count();
        let records = new.iter().filter_map(|action| self.state.record(action.name()));
        let recorded = self.state.versions_of(records).map(|version| self.state.version(version).0);
        let declared = new.iter().flat_map(|action| action.inputs.iter().copied());
        let sources = declared.filter(|&file| self.graph.producer(file).is_none());
        self.files.observe_all(self.disk, &self.files.unseen(recorded.chain(sources)));
        indices.map(|index| self.walk.chain(ActionId(index as u32))).max().unwrap_or_default()
    }

    /// Sets the budget from what the machine has now, and ends actions that have outgrown it.
    fn sample(&mut self) {
        let start = Instant::now();
        if start < self.next_sample {
            return;
        }
        let memory = self.executor.memory();
        let ours: u64 = memory.used.iter().map(|(_, bytes)| bytes).sum();
        // A tenth is left for the growth between two looks, and for everybody else.
        let spare = memory.available.map(|available| available.saturating_add(ours) / 10 * 9);
        self.queue.budget = self.options.memory.or(spare).unwrap_or(u64::MAX);
        self.queue.measure(&memory.used).into_iter().for_each(|id| self.executor.evict(id));
        self.next_sample = start + (start.elapsed() * SAMPLING.1).clamp(SAMPLING.0, Duration::from_millis(250));
    }

    fn check(&mut self, id: ActionId) {
        let action = &self.graph[id];
        let is_supposed =
            |file: &FileId| self.graph.producer(*file).is_some_and(|producer| self.supposed.contains(&producer));
        let outdated = || action.inputs.iter().copied().find(is_supposed).map(Reason::InputOutdated);
        let reason = self.freshness.check(action, self.graph, self.state);
        match reason.or_else(|| self.options.dry_run.then(outdated).flatten()) {
            None => {
                self.progress.total -= usize::from(!action.quiet);
                self.complete(id);
            }
            Some(reason) if self.options.dry_run => {
                self.summary.ran += 1;
                self.progress.finished += usize::from(!action.quiet);
                self.frontend.observe(self.graph, Event::WouldRun(id, reason), self.progress);
                self.supposed.insert(id);
                self.complete(id);
            }
            Some(reason) => {
                let usage = self.state.usage_of(action);
                let threads = action.command().and_then(|command| command.threads.as_ref());
                let demand = Demand {
                    time: usage.map_or(guessed_time(action), |usage| duration(usage.milliseconds)),
                    // Bookkeeping is short, and others wait for it or want it even from a build that fails.
                    chain: if action.quiet { duration(u32::MAX) } else { self.walk.chain(id) },
                    guess: action.memory,
                    measured: usage
                        .filter(|usage| usage.peak_memory > 0)
                        .map(|usage| (usage.peak_memory, usage.threads as usize)),
                    most_threads: threads.map_or(1, |threads| threads.most),
                    alone: false,
                };
                self.sample();
                self.reasons.insert(id, reason);
                self.queue.push(id, demand);
            }
        }
    }

    fn start<'scope>(
        &mut self,
        id: ActionId,
        threads: usize,
        scope: &'scope Scope<'scope, 'a>,
        sender: Sender<(ActionId, Ending)>,
    ) -> io::Result<()> {
        let action = self.graph.actions()[id.index()].clone();
        self.state.withdraw(self.disk, action.name())?;
        let discovered = self.state.record(action.name()).into_iter().flat_map(|record| record.discovered.iter());
        let expected = discovered.map(|version| self.state.version(version).0).collect();
        action.outputs.iter().for_each(|&output| self.freshness.forget(output, self.state));
        let Self { files, disk, executor, pool, options: Options { cancel, .. }, .. } = *self;
        std::thread::Builder::new().spawn_scoped(scope, move || {
            let job = Job { id, action: &action, threads, pool, expected, files, disk, executor, cancel };
            let ending = catch_unwind(AssertUnwindSafe(|| job.run())).unwrap_or_else(|_| {
                let failure = Some("a bug in opforge stopped it".to_owned());
                Ending { outcome: Outcome { failure, ..Outcome::default() }, ..Ending::default() }
            });
            let _ = sender.send((id, ending));
        })?;
        if let Some(reason) = self.reasons.remove(&id) {
            self.frontend.observe(self.graph, Event::Started(id, reason), self.progress);
        }
        Ok(())
    }

    fn finish(&mut self, running: &Running, Ending { mut outcome, evidence, starved }: Ending) {
        let (id, action) = (running.id, &self.graph[running.id]);
        if evidence.is_none() {
            if self.options.cancel.is_set() {
                return;
            }
            if running.evicted || starved && !running.demand.alone {
                self.queue.postpone(running, outcome.peak_memory);
                return self.frontend.observe(self.graph, Event::Postponed(id), self.progress);
            }
            if let (Some(failure), true) = (&mut outcome.failure, starved) {
                failure.push_str(", seemingly for want of memory, even with nothing else running");
            }
        }
        self.progress.finished += usize::from(!action.quiet);
        let committed = evidence.map(|evidence| {
            let usage = Usage {
                name: action.name(),
                milliseconds: milliseconds(outcome.duration),
                added_milliseconds: self.state.usage(action.name()).map_or(0, |usage| usage.added_milliseconds),
                peak_memory: outcome.peak_memory,
                threads: running.threads as u32,
            };
            action.kin.into_iter().chain([usage.name]).for_each(|file| self.state.note_usage(self.files, file, usage));
            self.state.commit(self.disk, self.files, action, evidence)
        });
        self.frontend.observe(self.graph, Event::Finished(id, &outcome), self.progress);
        match committed {
            None => self.summary.failed += 1,
            Some(Err(error)) => self.error = Some(error),
            Some(Ok(())) => {
                self.summary.ran += 1;
                self.complete(id);
            }
        }
    }

    fn complete(&mut self, id: ActionId) {
        self.walk.complete(id);
        if self.graph[id].expands && !self.is_stopping() {
            let extended = self.frontend.extend(self.graph, id, self.supposed.contains(&id));
            self.summary.failed += usize::from(!extended);
            let chain = self.take_in();
            self.added.push((id, chain));
        }
    }

    fn conclude(mut self) -> io::Result<Summary> {
        self.summary.cancelled = self.options.cancel.is_set();
        if let Some(error) = self.error {
            return Err(error);
        }
        let succeeded = self.summary.failed == 0 && !self.summary.cancelled;
        if succeeded && let Some(stuck) = self.walk.unfinished() {
            let path = self.files.path(self.graph[stuck].name());
            return Err(io::Error::other(format!("{} waits for a cycle of actions", path.display())));
        }
        if self.options.dry_run {
            return Ok(self.summary);
        }
        if succeeded && self.summary.ran > 0 {
            self.summary.disturbed = !self.is_still_fresh();
            for &(id, chain) in &self.added {
                if let Some(usage) = self.state.usage(self.graph[id].name()) {
                    let usage = Usage { added_milliseconds: milliseconds(chain), ..usage };
                    self.state.note_usage(self.files, usage.name, usage);
                }
            }
        }
        self.state.save_memos(self.disk, self.files);
        Ok(self.summary)
    }

    /// Whether another run would do nothing, with the sources as they are now.
    fn is_still_fresh(&self) -> bool {
        let mut sources = self.files.seen();
        sources.retain(|&file| self.graph.producer(file).is_none());
        self.files.observe_all(self.disk, &sources);
        let mut freshness = Freshness::new(self.files, self.disk);
        let mut records = self.graph.actions().iter().filter_map(|action| self.state.record(action.name()));
        records.all(|record| freshness.compare(record, self.state).is_none())
    }
}

/// Within the range of recorded times, whose sums cannot overflow.
fn guessed_time(action: &Action) -> Duration {
    duration(milliseconds(action.cost))
}

fn duration(milliseconds: u32) -> Duration {
    Duration::from_millis(milliseconds.into())
}

fn milliseconds(duration: Duration) -> u32 {
    duration.as_millis().try_into().unwrap_or(u32::MAX)
}
