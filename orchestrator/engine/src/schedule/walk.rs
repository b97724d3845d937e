//! Which actions wait for which, and how long a chain starts at each.

use std::ops::Range;
use std::time::Duration;

use super::Chain;
use crate::action::Action;
use crate::graph::{ActionId, Graph};

#[derive(Default)]
pub(super) struct Walk {
    nodes: Vec<Node>,
    /// Those that wait for nothing more, and have not been taken.
    free: Vec<ActionId>,
}

#[derive(Default)]
struct Node {
    /// For this many inputs. One behind a failed action waits for ever.
    waiting: usize,
    done: bool,
    dependents: Vec<ActionId>,
    /// From its start to the end of the longest chain of actions that wait for it.
    chain: Duration,
    /// The longest chain of actions that ran, and that it has waited for.
    behind: Chain,
    /// That chain with its own run, once it is done.
    through: Chain,
    /// The longest chain of a command whose prerequisite it is.
    served: Duration,
}

impl Walk {
    /// Takes in the actions that were added since the last call, and returns their indices.
    pub(super) fn extend(&mut self, graph: &Graph, behind: Chain, time: impl Fn(&Action) -> Duration) -> Range<usize> {
        let new = self.nodes.len()..graph.actions().len();
        self.nodes.resize_with(new.end, || Node { behind, ..Node::default() });
        for index in new.clone().rev() {
            let id = ActionId(index as u32);
            for producer in producers(graph, id) {
                if !self.nodes[producer.index()].done {
                    self.nodes[producer.index()].dependents.push(id);
                    self.nodes[index].waiting += 1;
                }
            }
            self.free.extend((self.nodes[index].waiting == 0).then_some(id));
        }

        // From the last actions back to the first. Older ones have their chains from the times of earlier builds.
        let mut unmeasured: Vec<usize> = self.nodes[new.clone()].iter().map(|node| node.dependents.len()).collect();
        let mut next: Vec<usize> = new.clone().filter(|index| unmeasured[index - new.start] == 0).collect();
        while let Some(index) = next.pop() {
            let id = ActionId(index as u32);
            let longest = self.nodes[index].dependents.iter().map(|&dependent| self.chain(dependent)).max();
            self.nodes[index].chain = time(&graph[id]) + longest.unwrap_or_default();
            for producer in producers(graph, id).map(ActionId::index).filter(|producer| new.contains(producer)) {
                unmeasured[producer - new.start] -= 1;
                next.extend((unmeasured[producer - new.start] == 0).then_some(producer));
            }
        }
        new
    }

    /// How many actions it has taken in.
    pub(super) fn len(&self) -> usize {
        self.nodes.len()
    }

    pub(super) fn chain(&self, id: ActionId) -> Duration {
        let node = &self.nodes[id.index()];
        node.chain + node.served
    }

    /// Notes that a chain of `length` waits for the prerequisite `id`.
    pub(super) fn lengthen(&mut self, id: ActionId, length: Duration) {
        let served = &mut self.nodes[id.index()].served;
        *served = length.max(*served);
    }

    /// Notes that `id` has waited for `prerequisite`.
    pub(super) fn place_behind(&mut self, id: ActionId, prerequisite: ActionId) {
        self.nodes[id.index()].behind = self.behind(id).max(self.nodes[prerequisite.index()].through);
    }

    pub(super) fn take_free(&mut self) -> Option<ActionId> {
        self.free.pop()
    }

    pub(super) fn put_back(&mut self, id: ActionId) {
        self.free.push(id);
    }

    pub(super) fn behind(&self, id: ActionId) -> Chain {
        self.nodes[id.index()].behind
    }

    pub(super) fn complete(&mut self, id: ActionId, chain: Chain) {
        self.nodes[id.index()].done = true;
        self.nodes[id.index()].through = chain;
        for dependent in std::mem::take(&mut self.nodes[id.index()].dependents) {
            let Node { waiting, behind, .. } = &mut self.nodes[dependent.index()];
            *behind = chain.max(*behind);
            *waiting -= 1;
            self.free.extend((*waiting == 0).then_some(dependent));
        }
    }

    pub(super) fn is_done(&self, id: ActionId) -> bool {
        self.nodes[id.index()].done
    }

    pub(super) fn unfinished(&self) -> Option<ActionId> {
        self.nodes.iter().position(|node| !node.done).map(|index| ActionId(index as u32))
    }
}

fn producers(graph: &Graph, id: ActionId) -> impl Iterator<Item = ActionId> {
    graph[id].inputs.iter().chain(&graph[id].after).filter_map(|&file| graph.producer(file))
}
