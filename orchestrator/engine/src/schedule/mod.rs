//! Runs a graph: checks each action once its inputs are up to date, and starts those that need it.

mod detour;
mod running;
mod session;
mod timeline;
mod walk;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use opforge_base::{Disk, StatCache};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::action::Action;
use crate::dirty_check::DirtyCheck;
use crate::dispatch::Demand;
use crate::files::{FileId, Files};
use crate::graph::{ActionId, Graph};
use crate::observer::{Event, Notice, Observer, Outcome, Planner, Progress};
use crate::process::TaskId;
use crate::reason::Reason;
use crate::state::{State, Usage};
use crate::{Engine, Summary};
use detour::{Blocked, Detour};
pub use session::Session;
pub use timeline::{Chain, Span};
use walk::Walk;

/// A speculative start looks no further than this many actions, which is enough to fill a machine.
const MOST_SPECULATIVE: usize = 256;

pub(crate) struct Run<'a, F> {
    graph: &'a mut Graph,
    frontend: &'a mut F,
    session: &'a mut Session,
    state: &'a mut State,
    files: &'a Arc<Files>,
    disk: &'a Arc<dyn Disk>,
    dirty_check: DirtyCheck<'a>,
    walk: Walk,
    /// Those that must run and have not started.
    queued: FxHashMap<TaskId, Queued>,
    detours: FxHashMap<ActionId, Detour>,
    blocked: Vec<Blocked>,
    /// The queued actions that are in no graph.
    speculative: FxHashMap<TaskId, (Arc<Action>, Reason)>,
    /// By name, what stages have printed, and how they failed. Each command that they serve reports that.
    stage_messages: FxHashMap<FileId, Vec<u8>>,
    failed_stages: FxHashMap<FileId, Outcome>,
    /// The actions that a dry run would have run.
    would_run: FxHashSet<ActionId>,
    /// For each action that added others, the longest chain among them.
    added: Vec<(ActionId, Duration)>,
    progress: Progress,
    summary: Summary,
    error: Option<io::Error>,
}

struct Queued {
    id: ActionId,
    reason: Reason,
    /// The observer has been told that it started.
    is_announced: bool,
}

impl<'a, F: Planner + Observer> Run<'a, F> {
    pub(crate) fn new(
        engine: &'a mut Engine,
        graph: &'a mut Graph,
        session: &'a mut Session,
        frontend: &'a mut F,
    ) -> Self {
        let Engine { files, disk, state } = engine;
        Self {
            graph,
            frontend,
            session,
            dirty_check: DirtyCheck::new(files, &**disk),
            state,
            files,
            disk,
            walk: Walk::default(),
            queued: FxHashMap::default(),
            detours: FxHashMap::default(),
            blocked: Vec::new(),
            speculative: FxHashMap::default(),
            stage_messages: FxHashMap::default(),
            failed_stages: FxHashMap::default(),
            would_run: FxHashSet::default(),
            added: Vec::new(),
            progress: Progress::default(),
            summary: Summary::default(),
            error: None,
        }
    }

    pub(crate) fn run_all(mut self) -> io::Result<Summary> {
        self.files.begin_run();
        self.graph.begin_run();
        self.register_new_actions(Chain::default());
        loop {
            while !self.is_stopping()
                && let Some(id) = self.walk.take_free()
            {
                self.check(id);
            }
            self.unblock();
            self.start_admitted();
            let has_work = !self.is_stopping() && !self.queued.is_empty();
            if self.is_superseded() || !has_work && !self.session.running.values().any(|running| running.is_awaited()) {
                break;
            }
            self.wait(false);
        }
        self.leave_running();
        self.conclude()
    }

    /// Starts what reads one of `changed` and waits for no other action, and returns at once.
    pub(crate) fn start_speculatively(mut self, changed: &[FileId]) -> io::Result<()> {
        let mut stats = StatCache::new(&**self.disk);
        for &file in changed {
            let _ = self.files.observe(&mut stats, file);
        }
        self.abandon_outdated(changed);
        for id in self.readers(changed) {
            let action = &self.graph[id];
            if self.session.conflicting_task(action).is_none()
                && let Some(reason) = self.dirty_check.check(action, self.graph, self.state)
            {
                self.progress.total += 1;
                self.enqueue(id, reason, self.time_of(action));
            }
        }
        self.start_admitted();
        self.leave_running();
        self.error.map_or(Ok(()), Err)
    }

    /// Waits for the actions of superseded runs.
    pub(crate) fn drain(mut self) -> io::Result<Summary> {
        self.progress.total = self.session.running.values().filter(|running| !running.action.quiet).count();
        while !self.session.running.is_empty() && !self.is_superseded() {
            self.wait(true);
        }
        self.leave_running();
        self.error.map_or(Ok(self.summary), Err)
    }

    fn readers(&self, changed: &[FileId]) -> Vec<ActionId> {
        let is_first = |action: &Action| {
            let mut needs = action.inputs.iter().chain(&action.after);
            action.command().is_some() && needs.all(|&file| self.graph.producer(file).is_none())
        };
        let matching = |reads: &dyn Fn(&Action) -> bool| -> Vec<ActionId> {
            let readers = self.graph.iter().filter(|(_, action)| reads(action) && is_first(action));
            readers.map(|(id, _)| id).take(MOST_SPECULATIVE).collect()
        };
        let declaring = matching(&|action| changed.iter().any(|file| action.inputs.contains(file)));
        if !declaring.is_empty() {
            return declaring;
        }
        let versions = self.state.versions_of_files(changed);
        matching(&|action| {
            let mut ranges = self.state.record(action.name()).into_iter().flat_map(|record| record.discovered.ranges());
            ranges.any(|range| versions.iter().any(|version| range.contains(&version.index())))
        })
    }

    fn is_superseded(&mut self) -> bool {
        let options = &self.session.options;
        self.summary.superseded |= options.supersede.is_set() && !options.cancel.is_set();
        self.summary.superseded
    }

    fn is_stopping(&self) -> bool {
        let (options, allowed) = (&self.session.options, self.session.options.failures_allowed);
        options.cancel.is_set() || self.error.is_some() || (allowed > 0 && self.summary.failed >= allowed)
    }

    fn time_of(&self, action: &Action) -> Duration {
        // Within the range of recorded times, whose sums cannot overflow.
        duration(self.state.usage_of(action).map_or(milliseconds(action.cost), |usage| usage.milliseconds))
    }

    /// Takes in the actions that were added since the last call, and returns the longest chain among them.
    fn register_new_actions(&mut self, behind: Chain) -> Duration {
        let new = &self.graph.actions()[self.walk.len()..];
        self.state
            .fetch(self.files, new.iter().flat_map(|action| action.history_key.into_iter().chain([action.name()])));
        let indices = self.walk.extend(self.graph, behind, |action| {
            let recorded = |usage: Usage| duration(usage.milliseconds) + duration(usage.added_milliseconds);
            self.state.usage_of(action).map_or(duration(milliseconds(action.cost)), recorded)
        });
        self.progress.total += new.iter().filter(|action| !action.quiet).count();
        let records = new.iter().filter_map(|action| self.state.record(action.name()));
        let recorded = self.state.versions_of(records).map(|version| self.state.version(version).0);
        let declared = new.iter().flat_map(|action| action.inputs.iter().copied());
        let sources = declared.filter(|&file| self.graph.producer(file).is_none());
        self.files.observe_all(&**self.disk, &self.files.unseen(recorded.chain(sources)));
        indices.map(|index| self.walk.chain(ActionId(index as u32))).max().unwrap_or_default()
    }

    fn check(&mut self, id: ActionId) {
        if let Some(outcome) = self.failure_before(id) {
            return self.give_up(id, &outcome);
        }
        let (action, dry_run) = (&self.graph[id], self.session.options.dry_run);
        if let Some(task) = self.session.conflicting_task(action) {
            return self.inherit(task, id);
        }
        let would_be_built =
            |file: &FileId| self.graph.producer(*file).is_some_and(|producer| self.would_run.contains(&producer));
        let outdated = || action.inputs.iter().copied().find(would_be_built).map(Reason::InputOutdated);
        let reason = self.dirty_check.check(action, self.graph, self.state);
        match reason.or_else(|| dry_run.then(outdated).flatten()) {
            None => {
                self.progress.total -= usize::from(!action.quiet);
                self.complete(id);
            }
            Some(reason) if dry_run => {
                self.summary.ran += 1;
                self.progress.finished += usize::from(!action.quiet);
                let notice = Notice { action, reason: &reason, event: Event::WouldRun, progress: self.progress };
                self.frontend.observe(self.graph, notice);
                self.would_run.insert(id);
                self.complete(id);
            }
            Some(_) if !self.frontend.can_run(self.graph, action) => self.summary.failed += 1,
            Some(reason) => self.enqueue(id, reason, self.walk.chain(id)),
        }
    }

    fn enqueue(&mut self, id: ActionId, reason: Reason, chain: Duration) {
        let action = &self.graph[id];
        let (task, mut demand) = (TaskId(action.name().0), self.demand_of(action, chain));
        if action.command().is_some_and(|command| self.graph.interpreter().fast_path(command).is_some()) {
            let detour = Detour::new(demand);
            demand = detour.demand();
            self.detours.insert(id, detour);
        }
        self.queued.insert(task, Queued { id, reason, is_announced: false });
        self.session.dispatcher.push(task, demand);
    }

    fn demand_of(&self, action: &Action, chain: Duration) -> Demand {
        let is_urgent = action.quiet || action.is_prerequisite && !action.is_stage;
        let usage = self.state.usage_of(action).filter(|usage| usage.peak_memory > 0);
        let threads = action.command().and_then(|command| command.threads.as_ref());
        Demand {
            time: self.time_of(action),
            // Bookkeeping is short, and others wait for it or want it even from a build that fails.
            chain: if is_urgent { duration(u32::MAX) } else { chain },
            guess: action.memory,
            measured: usage.map(|usage| (usage.peak_memory, usage.threads as usize)),
            most_threads: threads.map_or(1, |threads| threads.most),
            remote: self.session.options.cache.is_remote()
                && action.command().is_some_and(|command| self.graph.interpreter().cache_policy(command).is_some()),
            ..Demand::default()
        }
    }

    fn complete(&mut self, id: ActionId) {
        let behind = self.session.timeline.extend(self.walk.behind(id), &self.graph[id]);
        self.walk.complete(id, behind);
        if self.graph[id].expands && !self.is_stopping() {
            let start = self.graph.actions().len();
            let extended = self.frontend.extend(self.graph, id, self.would_run.contains(&id));
            self.graph.note_expansion(id, start);
            self.summary.failed += usize::from(!extended);
            let chain = self.register_new_actions(behind);
            self.added.push((id, chain));
        }
    }

    fn conclude(mut self) -> io::Result<Summary> {
        self.summary.cancelled = self.session.options.cancel.is_set();
        if let Some(error) = self.error {
            return Err(error);
        }
        let succeeded = self.summary.succeeded();
        if succeeded && let Some(stuck) = self.walk.unfinished() {
            let path = self.files.path(self.graph[stuck].name());
            return Err(io::Error::other(format!("{} waits for a cycle of actions", path.display())));
        }
        if self.session.options.dry_run {
            return Ok(self.summary);
        }
        if succeeded && self.summary.ran > 0 {
            self.summary.inputs_changed = !self.frontend.checks_files_again() && !self.is_still_fresh();
            for &(id, chain) in &self.added {
                if let Some(usage) = self.state.usage(self.graph[id].name()) {
                    let usage = Usage { added_milliseconds: milliseconds(chain), ..usage };
                    self.state.note_usage(self.files, usage.name, usage);
                }
            }
        }
        self.state.save_file_records(&**self.disk, self.files);
        Ok(self.summary)
    }

    /// Whether another run would do nothing, with the sources as they are now.
    fn is_still_fresh(&self) -> bool {
        let sources: Vec<FileId> =
            self.files.sources(|file| self.graph.producer(file).is_some()).into_iter().map(|(file, _)| file).collect();
        self.files.observe_all(&**self.disk, &sources);
        let mut dirty_check = DirtyCheck::new(self.files, &**self.disk);
        let needed = self.graph.actions().iter().filter(|action| !action.is_prerequisite);
        let mut records = needed.filter_map(|action| self.state.record(action.name()));
        records.all(|record| dirty_check.compare(record, self.state).is_none())
    }
}

fn duration(milliseconds: u32) -> Duration {
    Duration::from_millis(milliseconds.into())
}

fn milliseconds(duration: Duration) -> u32 {
    duration.as_millis().try_into().unwrap_or(u32::MAX)
}
