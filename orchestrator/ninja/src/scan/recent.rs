//! Sources that are listed together mostly start with the same headers, whose age is then worked out once.

use super::{Age, NodeState};
use crate::manifest::NodeId;

/// So many headers are compared at a time.
const RUN: usize = 16;

/// The runs of up-to-date headers that the last list started with, each with the age of all up to its end. It is valid
/// for as long as no such node changes.
#[derive(Default)]
pub(super) struct Recent(Vec<([NodeId; RUN], Age)>);

impl Recent {
    /// The length and age of a beginning of `list` that is all up to date. It may not be the longest.
    pub(super) fn up_to_date_prefix(&mut self, list: &[NodeId], nodes: &[NodeState]) -> (usize, Age) {
        // A depfile starts with the source itself.
        let Some((first, headers)) = list.split_first().filter(|(first, _)| nodes[first.index()].is_up_to_date) else {
            return Default::default();
        };
        let runs = headers.as_chunks::<RUN>().0;
        let shared = self.0.iter().zip(runs).take_while(|((known, _), run)| known == *run).count();
        self.0.truncate(shared);
        let mut age = self.0.last().map_or_else(Age::default, |&(_, age)| age);
        for run in runs[shared..].iter().take_while(|run| run.iter().all(|node| nodes[node.index()].is_up_to_date)) {
            for node in run {
                age.include(&nodes[node.index()].age);
            }
            self.0.push((*run, age));
        }
        age.include(&nodes[first.index()].age);
        (1 + self.0.len() * RUN, age)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_start_has_the_age_of_its_own_nodes_whatever_came_before() {
        let mut random = fastrand::Rng::with_seed(1);
        let state = |index| {
            let [date, content_date, moment] = [(); 3].map(|()| random.i64(0..1 << 40));
            NodeState {
                age: Age { date, content_date, moment },
                is_up_to_date: index % 100 != 0,
                ..NodeState::default()
            }
        };
        let nodes: Vec<_> = (0..1000).map(state).collect();
        let (mut recent, mut list) = (Recent::default(), Vec::new());
        for _ in 0..2000 {
            list.truncate(random.usize(..8 * RUN));
            list.extend((0..random.usize(..4 * RUN)).map(|_| NodeId(random.u32(..1000))));
            if let Some(source) = list.first_mut() {
                *source = NodeId(random.u32(..1000));
            }
            let (count, age) = recent.up_to_date_prefix(&list, &nodes);
            let longest = list.iter().take_while(|node| nodes[node.index()].is_up_to_date).count();
            assert!(count <= longest && longest < count + RUN, "{count} of {longest}");
            let mut expected = Age::default();
            for node in &list[..count] {
                expected.include(&nodes[node.index()].age);
            }
            assert_eq!(age, expected);
        }
    }
}
