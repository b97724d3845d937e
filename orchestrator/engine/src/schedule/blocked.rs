//! Sets an action aside while the prerequisites of its fast path are brought up to date.

use super::{Queued, Run};
use crate::dispatch::Demand;
use crate::graph::{Action, ActionId};
use crate::job::{Contents, Prerequisites};
use crate::observer::{Event, Observer, Planner};
use crate::process::TaskId;

pub(super) struct Blocked {
    task: TaskId,
    pub queued: Queued,
    demand: Demand,
    prerequisite_actions: Vec<ActionId>,
}

impl<F: Planner + Observer> Run<'_, F> {
    /// A prerequisite that another action has asked for already is shared.
    pub(super) fn block(&mut self, task: TaskId, queued: Queued, demand: Demand, prerequisite_actions: Vec<Action>) {
        let mut add = |prerequisite: Action| {
            let known = self.graph.producer(prerequisite.name());
            known.or_else(|| self.graph.add(Action { is_prerequisite: true, ..prerequisite }).ok())
        };
        let prerequisite_actions = prerequisite_actions.into_iter().filter_map(&mut add).collect();
        self.register_new_actions(self.walk.behind(queued.id));
        self.blocked.push(Blocked { task, queued, demand, prerequisite_actions });
    }

    /// Puts back in line those whose prerequisites are done. The others will be a while, and so stop counting as started.
    pub(super) fn unblock(&mut self) {
        for mut blocked in std::mem::take(&mut self.blocked) {
            if blocked.prerequisite_actions.iter().all(|&prerequisite| self.walk.is_done(prerequisite)) {
                let prerequisites = self
                    .contents_of(&blocked.prerequisite_actions)
                    .map_or(Prerequisites::Unavailable, Prerequisites::Ready);
                self.session.dispatcher.push(blocked.task, blocked.demand);
                self.queued.insert(blocked.task, Queued { prerequisites, ..blocked.queued });
                continue;
            }
            if std::mem::take(&mut blocked.queued.was_postponed) {
                let action = self.graph.actions()[blocked.queued.id.index()].clone();
                self.tell(&action, &blocked.queued.reason, Event::Abandoned);
            }
            self.blocked.push(blocked);
        }
    }

    /// `None` if one of them has no result.
    fn contents_of(&self, prerequisite_actions: &[ActionId]) -> Option<Contents> {
        let record = |&id: &ActionId| self.state.record(self.graph[id].name()).filter(|record| !record.withdrawn);
        let records: Vec<_> = prerequisite_actions.iter().map(record).collect::<Option<_>>()?;
        Some(self.state.versions_of(records.into_iter()).map(|version| self.state.version(version)).collect())
    }
}
