//! Walks over graphs of numbered nodes. None recurses, since the graphs are the user's.

use std::collections::VecDeque;
use std::hash::Hash;

use opforge_base::{Set, reach};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use rustc_hash::FxHashMap;

pub(crate) trait Id: Copy + Ord + Hash + From<usize> + Into<usize> {}

impl<N: Copy + Ord + Hash + From<usize> + Into<usize>> Id for N {}

/// The groups of two or more nodes that all reach each other, each sorted.
pub(crate) fn cycles<N: Id>(edges: impl IntoIterator<Item = (N, N)>) -> Vec<Vec<N>> {
    let graph = DiGraph::<(), (), usize>::from_edges(edges.into_iter().map(|(from, to)| (from.into(), to.into())));
    let groups = kosaraju_scc(&graph).into_iter().filter(|group| group.len() > 1);
    let mut groups: Vec<Vec<N>> =
        groups.map(|group| group.into_iter().map(|node| node.index().into()).collect()).collect();
    for group in &mut groups {
        group.sort_unstable();
    }
    groups.sort();
    groups
}

/// The starts and all that they lead to, each after those that it leads to, as far as cycles allow.
pub(crate) fn dependencies_first<N: Id>(starts: impl IntoIterator<Item = N>, next: impl Fn(N) -> Vec<N>) -> Vec<N> {
    let mut seen = Set::default();
    let mut order = Vec::new();
    for start in starts {
        let mut stack = Vec::new();
        if seen.insert(start) {
            stack.push((start, next(start).into_iter()));
        }
        while let Some((node, rest)) = stack.last_mut() {
            if let Some(to) = rest.find(|&to| seen.insert(to)) {
                stack.push((to, next(to).into_iter()));
            } else {
                order.push(*node);
                stack.pop();
            }
        }
    }
    order
}

/// Whether a path leads from `start` to `end`.
pub fn reachable<N: Copy + Eq + Hash, I: IntoIterator<Item = N>>(start: N, end: N, next: impl FnMut(N) -> I) -> bool {
    reach([start], next).contains(&end)
}

/// The shortest way from `start` back to itself, with `start` at both ends.
pub(crate) fn shortest_loop<N: Id, I: IntoIterator<Item = N>>(start: N, next: impl Fn(N) -> I) -> Option<Vec<N>> {
    let mut came_from = FxHashMap::default();
    let mut queue = VecDeque::from([start]);
    while let Some(node) = queue.pop_front() {
        for to in next(node) {
            if to == start {
                let back = std::iter::successors(Some(node), |node| came_from.get(node).copied());
                let mut path: Vec<N> = [start].into_iter().chain(back).collect();
                path.reverse();
                return Some(path);
            }
            came_from.entry(to).or_insert_with(|| {
                queue.push_back(to);
                node
            });
        }
    }
    None
}
