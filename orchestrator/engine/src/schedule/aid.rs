//! Sets an action aside while the helpers of its shortcut are brought up to date.

use super::{Queued, Run};
use crate::dispatch::Demand;
use crate::graph::{Action, ActionId};
use crate::job::{Aid, Contents};
use crate::observer::{Event, Observer, Planner};
use crate::process::TaskId;

pub(super) struct Parked {
    task: TaskId,
    pub queued: Queued,
    demand: Demand,
    helpers: Vec<ActionId>,
}

impl<F: Planner + Observer> Run<'_, F> {
    /// A helper that another action has asked for already is shared.
    pub(super) fn park(&mut self, task: TaskId, queued: Queued, demand: Demand, helpers: Vec<Action>) {
        let mut add = |helper: Action| {
            let known = self.graph.producer(helper.name());
            known.or_else(|| self.graph.add(Action { is_helper: true, ..helper }).ok())
        };
        let helpers = helpers.into_iter().filter_map(&mut add).collect();
        self.take_in(self.walk.behind(queued.id));
        self.parked.push(Parked { task, queued, demand, helpers });
    }

    /// Puts back in line those whose helpers are done. The others will be a while, and so stop counting as started.
    pub(super) fn unpark(&mut self) {
        for mut parked in std::mem::take(&mut self.parked) {
            if parked.helpers.iter().all(|&helper| self.walk.is_done(helper)) {
                let aid = self.contents_of(&parked.helpers).map_or(Aid::Unavailable, Aid::Ready);
                self.session.dispatcher.push(parked.task, parked.demand);
                self.queued.insert(parked.task, Queued { aid, ..parked.queued });
                continue;
            }
            if std::mem::take(&mut parked.queued.was_postponed) {
                let action = self.graph.actions()[parked.queued.id.index()].clone();
                self.tell(&action, &parked.queued.reason, Event::Abandoned);
            }
            self.parked.push(parked);
        }
    }

    /// `None` if one of them has no result.
    fn contents_of(&self, helpers: &[ActionId]) -> Option<Contents> {
        let record = |&id: &ActionId| self.state.record(self.graph[id].name()).filter(|record| !record.withdrawn);
        let records: Vec<_> = helpers.iter().map(record).collect::<Option<_>>()?;
        Some(self.state.versions_of(records.into_iter()).map(|version| self.state.version(version)).collect())
    }
}
