//! Sets an action aside while the prerequisites of its fast path are brought up to date.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Queued, Run, duration};
use crate::action::Action;
use crate::dispatch::Demand;
use crate::graph::{ActionId, Round, Step};
use crate::job::{Phase, Prerequisites};
use crate::observer::{Event, Observer, Outcome, Planner};
use crate::process::TaskId;
use crate::state::Usage;

/// An action with a fast path, from when it is found dirty until it ends.
pub(super) struct Detour {
    /// What the command needs without its fast path.
    demand: Demand,
    pub prerequisites: Arc<Prerequisites>,
    /// The time and the most memory that its stages take when all of them run.
    stages: (u32, u64),
    speculation: Option<TaskId>,
}

/// An action that waits for a round.
pub(super) struct Blocked {
    pub queued: Queued,
    needed: Vec<ActionId>,
    /// So many of those, from the first, are done.
    finished: usize,
    is_exact: bool,
}

impl Detour {
    pub(super) fn new(demand: Demand) -> Self {
        let prerequisites = Arc::new(Prerequisites { phase: Phase::Unasked, ..Prerequisites::default() });
        Self { demand, prerequisites, stages: (0, 0), speculation: None }
    }

    pub(super) fn demand(&self) -> Demand {
        match self.prerequisites.phase {
            Phase::Unasked => Demand { chain: self.demand.chain, remote: self.demand.remote, ..Demand::default() },
            Phase::Resumed => Demand { chain: duration(u32::MAX), ..Demand::default() },
            _ => Demand { remote: false, ..self.demand },
        }
    }

    /// `own` with the stages, so that the next build knows how much work waits behind the action.
    pub(super) fn usage(&self, own: Usage) -> Usage {
        if self.prerequisites.phase != Phase::Resumed {
            return own;
        }
        let (milliseconds, peak_memory) = self.stages;
        Usage { milliseconds: own.milliseconds.saturating_add(milliseconds), peak_memory, ..own }
    }
}

impl<F: Planner + Observer> Run<'_, F> {
    pub(super) fn follow(&mut self, queued: Queued, step: Step) {
        match step {
            Step::Wait(round) => self.block(queued, *round),
            Step::Take => self.resume(queued, Phase::Taking),
            Step::Decline => self.resume(queued, Phase::Declined),
        }
    }

    fn resume(&mut self, queued: Queued, phase: Phase) {
        if phase == Phase::Declined {
            self.end_speculation(queued.id);
        }
        let Some(detour) = self.detours.get_mut(&queued.id) else { return };
        let prerequisites = Arc::make_mut(&mut detour.prerequisites);
        prerequisites.phase = phase;
        if phase == Phase::Declined {
            prerequisites.contents.clear();
        }
        let task = TaskId(self.graph[queued.id].name().0);
        self.session.dispatcher.push(task, detour.demand());
        self.queued.insert(task, queued);
    }

    fn block(&mut self, mut queued: Queued, round: Round) {
        let (id, Round { needed, early, speculative, is_exact, is_last }) = (queued.id, round);
        let Some(&Detour { demand, speculation, .. }) = self.detours.get(&id) else { return };
        if let Some(task) = speculation {
            self.withdraw_speculation(task);
        }
        let has_idle_cores = self.queued.is_empty();
        let needed: Option<Vec<ActionId>> = needed.into_iter().map(|action| self.add_prerequisite(action)).collect();
        let early: Vec<ActionId> = early.into_iter().filter_map(|action| self.add_prerequisite(action)).collect();
        self.register_new_actions(self.walk.behind(id));
        let Some(needed) = needed else {
            tracing::debug!("{} needs a prerequisite whose output another makes", self.graph[id].subject);
            return self.resume(queued, Phase::Declined);
        };

        let after = demand.chain.saturating_sub(demand.time);
        for &prerequisite in &needed {
            self.walk.lengthen(prerequisite, if is_last { after } else { demand.chain });
        }
        for prerequisite in early {
            self.walk.lengthen(prerequisite, after);
        }
        if let Some(action) = speculative {
            self.state.fetch(self.files, [action.name()].into_iter());
            let chain = if has_idle_cores { after + self.time_of(&action) } else { Duration::ZERO };
            self.speculate(id, Action { is_prerequisite: true, ..action }, chain);
        }
        // It will be a while, so it stops counting as started.
        if std::mem::take(&mut queued.is_announced) {
            self.tell(&self.graph.actions()[id.index()].clone(), &queued.reason, Event::Abandoned);
        }
        self.blocked.push(Blocked { queued, needed, finished: 0, is_exact });
    }

    /// One that another action has asked for already is shared. `None` if that one is not the same.
    fn add_prerequisite(&mut self, action: Action) -> Option<ActionId> {
        match self.graph.producer(action.name()) {
            Some(known) => self.graph[known].is_same_work(&action).then_some(known),
            None => self.graph.add(Action { is_prerequisite: true, ..action }).ok(),
        }
    }

    /// It runs outside the graph, as if an earlier run had left it. So the real action adopts it or ends it.
    fn speculate(&mut self, owner: ActionId, action: Action, chain: Duration) {
        let task = TaskId(action.name().0);
        if self.graph.producer(action.name()).is_some() || self.session.running.contains_key(&task) {
            return;
        }
        let Some(reason) = self.dirty_check.check(&action, self.graph, self.state) else { return };
        self.session.dispatcher.push(task, Demand { remote: false, ..self.demand_of(&action, chain) });
        self.speculative.insert(task, (Arc::new(action), reason));
        self.detours.entry(owner).and_modify(|detour| detour.speculation = Some(task));
    }

    /// Removes the task from the queue, unless it has started.
    fn withdraw_speculation(&mut self, task: TaskId) {
        if self.speculative.remove(&task).is_some() {
            self.session.dispatcher.remove(task);
        }
    }

    pub(super) fn end_speculation(&mut self, owner: ActionId) {
        let Some(task) = self.detours.get_mut(&owner).and_then(|detour| detour.speculation.take()) else { return };
        self.withdraw_speculation(task);
        if self.session.running.get(&task).is_some_and(|running| !running.is_awaited()) {
            self.session.abandon(task);
        }
    }

    /// Queues the actions whose rounds have ended.
    pub(super) fn unblock(&mut self) {
        for mut blocked in std::mem::take(&mut self.blocked) {
            let rest = &blocked.needed[blocked.finished..];
            blocked.finished += rest.iter().take_while(|&&id| self.walk.is_done(id)).count();
            let failure = |id: &ActionId| self.failed_stages.get(&self.graph[*id].name());
            let failure = if self.failed_stages.is_empty() { None } else { blocked.needed.iter().find_map(failure) };
            match failure.cloned() {
                Some(outcome) if blocked.is_exact => self.fail(blocked.queued, outcome),
                Some(_) => {
                    let subject = &self.graph[blocked.queued.id].subject;
                    tracing::info!("{subject}: the driver runs, since a stage failed that differs from its own");
                    self.resume(blocked.queued, Phase::Declined)
                }
                None if blocked.finished < blocked.needed.len() => self.blocked.push(blocked),
                None => {
                    let has_results = self.gather(blocked.queued.id, &blocked.needed).is_some();
                    if !has_results {
                        let subject = &self.graph[blocked.queued.id].subject;
                        tracing::info!(
                            "{subject}: the driver runs, since a probe or a precompiled header has no result"
                        );
                    }
                    self.resume(blocked.queued, if has_results { Phase::Resumed } else { Phase::Declined });
                }
            }
        }
    }

    /// Notes what the `needed` actions did for `owner`. `None` if one of them has no result.
    fn gather(&mut self, owner: ActionId, needed: &[ActionId]) -> Option<()> {
        let detour = self.detours.get_mut(&owner)?;
        let (prerequisites, mut records) = (Arc::make_mut(&mut detour.prerequisites), Vec::new());
        for &id in needed.iter().filter(|&&id| prerequisites.done.insert(self.graph[id].name())) {
            let action = &self.graph[id];
            records.push(self.state.record(action.name()).filter(|record| !record.withdrawn)?);
            self.walk.place_behind(owner, id);
            if action.is_stage {
                prerequisites.has_stages = true;
                prerequisites.printed.extend(self.stage_messages.get(&action.name()).into_iter().flatten());
                let usage = self.state.usage(action.name()).map_or((0, 0), |it| (it.milliseconds, it.peak_memory));
                detour.stages = (detour.stages.0.saturating_add(usage.0), detour.stages.1.max(usage.1));
            }
        }
        let versions = self.state.versions_of(records.into_iter());
        prerequisites.contents.extend(versions.map(|version| self.state.version(version)));
        Some(())
    }

    /// Reports a stage's failure as that of the action which it is a part of.
    fn fail(&mut self, Queued { id, reason, .. }: Queued, outcome: Outcome) {
        self.end_speculation(id);
        let action = self.graph.actions()[id.index()].clone();
        for &output in &action.outputs {
            let _ = self.disk.remove(&self.files.path(output));
        }
        let earlier = self.detours.remove(&id).map(|detour| detour.prerequisites.printed.clone());
        let output = [earlier.unwrap_or_default(), outcome.output].concat();
        self.summary.failed += 1;
        self.tell(&action, &reason, Event::Started);
        self.finish(
            &action,
            &reason,
            Instant::now(),
            &Outcome { output, failure: outcome.failure, ..Outcome::default() },
        );
    }

    /// Lets what waits for a prerequisite that has no result go on.
    pub(super) fn give_up(&mut self, id: ActionId, outcome: &Outcome) {
        let action = &self.graph[id];
        if action.is_stage {
            self.failed_stages.insert(action.name(), outcome.clone());
        }
        self.progress.total -= usize::from(!action.quiet);
        self.complete(id);
    }

    /// The failure of a stage that makes one of the inputs of `id`.
    pub(super) fn failure_before(&self, id: ActionId) -> Option<Outcome> {
        if self.failed_stages.is_empty() {
            return None;
        }
        let mut producers = self.graph[id].inputs.iter().filter_map(|&file| self.graph.producer(file));
        producers.find_map(|producer| self.failed_stages.get(&self.graph[producer].name())).cloned()
    }
}
