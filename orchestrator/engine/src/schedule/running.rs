//! An action from its start to its record.

use std::io;
use std::sync::Arc;
use std::time::Instant;

use opforge_base::StatCache;

use super::session::{Claim, RunningAction};
use super::{Queued, Run, milliseconds};
use crate::action::Action;
use crate::dispatch::{Demand, Permit};
use crate::files::FileId;
use crate::graph::ActionId;
use crate::job::{Ending, Evidence, InputSnapshot, Job};
use crate::observer::{Event, Notice, Observer, Outcome, Planner};
use crate::process::TaskId;
use crate::reason::Reason;
use crate::state::Usage;

impl<F: Planner + Observer> Run<'_, F> {
    pub(super) fn start_admitted(&mut self) {
        if self.is_stopping() {
            return;
        }
        for permit in self.session.dispatcher.admit_up_to(usize::MAX) {
            if let Err(error) = self.start(permit) {
                self.error = Some(error);
            }
        }
    }

    fn start(&mut self, permit: Permit) -> io::Result<()> {
        let task = permit.id;
        let (action, reason, claim, was_announced) = match self.queued.remove(&task) {
            Some(Queued { id, reason, is_announced }) => {
                (self.graph.actions()[id.index()].clone(), reason, Claim::Own(id), is_announced)
            }
            None => {
                let (action, reason) = self.speculative.remove(&task).expect("only the queued are admitted");
                (action, reason, Claim::Inherited(Vec::new()), false)
            }
        };
        let (prerequisites, is_late) = match claim {
            Claim::Own(id) => (self.detours.get(&id).map(|it| it.prerequisites.clone()), self.graph.is_late(id)),
            Claim::Inherited(_) => (None, true),
        };
        let prerequisites = prerequisites.unwrap_or_default();
        // While it only plans, its stages stand for it.
        let is_announced = was_announced || permit.is_remote || !prerequisites.phase.is_planning();
        if let Err(error) = self.state.withdraw(&**self.disk, action.name()) {
            self.session.dispatcher.decline(permit);
            return Err(error);
        }
        let discovered = self.state.record(action.name()).into_iter().flat_map(|record| record.discovered.iter());
        for &output in &action.outputs {
            self.dirty_check.forget(output, self.state);
        }
        let (snapshot, start) = (Arc::<InputSnapshot>::default(), Instant::now());
        let job = Job {
            action: action.clone(),
            interpreter: self.graph.interpreter().clone(),
            expected: discovered.map(|version| self.state.version(version).0).collect(),
            files: self.files.clone(),
            disk: self.disk.clone(),
            cancel: self.session.options.cancel.clone(),
            cache: self.session.options.cache.clone(),
            snapshot: snapshot.clone(),
            prerequisites,
        };
        self.session.dispatcher.start(permit, move |permit| {
            let ending = job.run(permit);
            let peak = ending.outcome.peak_memory;
            (ending, peak)
        })?;
        if is_announced && !was_announced {
            self.tell(&action, &reason, Event::Started);
        }
        let running = RunningAction {
            action,
            reason,
            snapshot,
            start,
            claim,
            is_late,
            is_announced,
            retries_on_failure: false,
            ended: None,
        };
        self.session.running.insert(task, running);
        Ok(())
    }

    /// Lets `id` wait for an earlier run's action, which goes on only if it is still the right thing to run.
    pub(super) fn inherit(&mut self, task: TaskId, id: ActionId) {
        let Some(running) = self.session.running.get_mut(&task) else { return };
        if let Claim::Inherited(waiting) = &mut running.claim {
            waiting.push(id);
        }
        let (is_same, has_ended) = (running.action.is_same_work(&self.graph[id]), running.ended.is_some());
        if !is_same || running.snapshot.touched(self.files, &**self.disk, |_| true).is_some() {
            self.session.abandon(task);
        }
        if has_ended {
            self.finish_running(task);
        }
    }

    pub(super) fn abandon_outdated(&mut self, changed: &[FileId]) {
        let is_outdated = |running: &RunningAction| {
            running.snapshot.touched(self.files, &**self.disk, |file| changed.contains(&file)).is_some()
        };
        let running = self.session.running.iter();
        let outdated: Vec<TaskId> =
            running.filter(|(_, running)| is_outdated(running)).map(|(&task, _)| task).collect();
        for task in outdated {
            self.session.abandon(task);
        }
    }

    /// Waits briefly, and finishes the actions that have ended and that this run waits for, or `all` that have ended.
    pub(super) fn wait(&mut self, all: bool) {
        for ended in self.session.dispatcher.wait() {
            if let Some(running) = self.session.running.get_mut(&ended.running.id) {
                running.ended = Some(ended);
            }
        }
        let is_due = |running: &RunningAction| {
            running.ended.is_some() && (all || running.is_awaited() || running.is_abandoned())
        };
        let due: Vec<TaskId> =
            self.session.running.iter().filter(|(_, running)| is_due(running)).map(|(&task, _)| task).collect();
        for task in due {
            self.finish_running(task);
        }
    }

    fn finish_running(&mut self, task: TaskId) {
        let Some(running) = self.session.running.remove(&task) else { return };
        let is_outdated = running.is_abandoned() || running.retries_on_failure;
        let RunningAction { action, reason, start, claim, is_announced, ended: Some(mut ended), .. } = running else {
            return;
        };
        let Ending { mut outcome, evidence, starved, declined, step } = ended.result.take().unwrap_or_else(|| {
            let failure = Some("a bug in opforge stopped it".to_owned());
            Ending { outcome: Outcome { failure, ..Outcome::default() }, ..Ending::default() }
        });
        let Some(evidence) = evidence else {
            let again = |id, reason| Queued { id, reason, is_announced };
            let is_undecided = is_outdated || declined || starved || ended.running.evicted || step.is_some();
            match (claim, step) {
                _ if self.session.options.cancel.is_set() => {}
                (Claim::Own(id), Some(step)) => self.follow(again(id, reason), step),
                (Claim::Own(id), _) if declined => {
                    self.session.dispatcher.push(task, Demand { remote: false, ..ended.running.demand });
                    self.queued.insert(task, again(id, reason));
                }
                (Claim::Own(id), _) if self.session.dispatcher.postpone(&ended, starved) => {
                    self.tell(&action, &reason, Event::Postponed);
                    self.queued.insert(task, again(id, reason));
                }
                (Claim::Own(id), _) if action.is_prerequisite => {
                    self.tell(&action, &reason, Event::Abandoned);
                    self.give_up(id, &explained(outcome, starved));
                }
                (Claim::Inherited(waiting), _) if action.is_stage && !is_undecided => {
                    self.tell(&action, &reason, Event::Abandoned);
                    for id in waiting {
                        self.give_up(id, &outcome);
                    }
                }
                (Claim::Inherited(waiting), _) if is_undecided || action.is_prerequisite => {
                    if is_announced {
                        self.tell(&action, &reason, Event::Abandoned);
                    }
                    self.check_again(&action, waiting);
                }
                (claim, _) => {
                    if !is_announced {
                        self.tell(&action, &reason, Event::Started);
                    }
                    self.summary.failed += 1;
                    self.finish(&action, &reason, start, &explained(outcome, starved));
                    if let Claim::Own(id) = claim {
                        self.session.timeline.extend(self.walk.behind(id), &action);
                    }
                }
            }
            return;
        };
        if !is_announced {
            self.tell(&action, &reason, Event::Started);
        }
        if action.is_stage {
            self.stage_messages.insert(action.name(), std::mem::take(&mut outcome.output));
        }
        let committed = self.commit(&action, &outcome, ended.running.threads, evidence);
        self.finish(&action, &reason, start, &outcome);
        self.summary.ran += 1;
        match (committed, claim) {
            (Err(error), _) => self.error = Some(error),
            (Ok(()), Claim::Own(id)) => self.complete(id),
            (Ok(()), Claim::Inherited(waiting)) => {
                // It counts as finished, and then once more as proving up to date.
                self.progress.total += usize::from(!action.quiet && !waiting.is_empty());
                self.check_again(&action, waiting);
            }
        }
    }

    pub(super) fn finish(&mut self, action: &Action, reason: &Reason, start: Instant, outcome: &Outcome) {
        self.progress.finished += usize::from(!action.quiet);
        self.progress.total = self.progress.total.max(self.progress.finished);
        if self.session.options.timeline {
            self.session.timeline.add(action, start, outcome);
        }
        self.tell(action, reason, Event::Finished(outcome));
    }

    /// This run may have looked at the outputs while they were being written.
    fn check_again(&mut self, ended: &Action, waiting: Vec<ActionId>) {
        let mut stats = StatCache::new(&**self.disk);
        for &output in &ended.outputs {
            let _ = self.files.observe(&mut stats, output);
        }
        for id in waiting {
            self.walk.put_back(id);
        }
    }

    fn commit(&mut self, action: &Action, outcome: &Outcome, threads: usize, evidence: Evidence) -> io::Result<()> {
        let own = Usage {
            name: action.name(),
            milliseconds: milliseconds(outcome.work()),
            added_milliseconds: self.state.usage(action.name()).map_or(0, |usage| usage.added_milliseconds),
            peak_memory: outcome.peak_memory,
            threads: threads as u32,
        };
        let detour = self.graph.producer(action.name()).and_then(|id| self.detours.remove(&id));
        let usage = detour.map_or(own, |detour| detour.usage(own));
        for file in action.history_key.into_iter().chain([usage.name]) {
            self.state.note_usage(self.files, file, usage);
        }
        self.state.commit(&**self.disk, self.files, action, evidence)
    }

    /// Leaves what runs to the next run, and gives up what waits.
    pub(super) fn leave_running(&mut self) {
        if !self.summary.superseded {
            for owner in self.detours.keys().copied().collect::<Vec<_>>() {
                self.end_speculation(owner);
            }
        }
        self.session.disown();
        let blocked = std::mem::take(&mut self.blocked).into_iter().map(|blocked| blocked.queued);
        for Queued { id, reason, is_announced } in std::mem::take(&mut self.queued).into_values().chain(blocked) {
            if is_announced {
                self.tell(&self.graph.actions()[id.index()].clone(), &reason, Event::Abandoned);
            }
        }
    }

    pub(super) fn tell(&mut self, action: &Action, reason: &Reason, event: Event<'_>) {
        self.frontend.observe(self.graph, Notice { action, reason, event, progress: self.progress });
    }
}

fn explained(mut outcome: Outcome, starved: bool) -> Outcome {
    if let (Some(failure), true) = (&mut outcome.failure, starved) {
        failure.push_str(", seemingly for want of memory, even with nothing else running");
    }
    outcome
}
