//! Walks over graphs of numbered nodes. None recurses, since the graphs are the user's.

use std::collections::VecDeque;

use indexmap::IndexSet;
use opforge_base::reach;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxBuildHasher, FxHashMap};

pub(crate) type Set = IndexSet<usize, FxBuildHasher>;

/// The groups of two or more nodes that all reach each other, each sorted.
pub(crate) fn cycles(edges: impl IntoIterator<Item = (usize, usize)>) -> Vec<Vec<usize>> {
    let graph = DiGraph::<(), ()>::from_edges(edges.into_iter().map(|(from, to)| (from as u32, to as u32)));
    let groups = kosaraju_scc(&graph).into_iter().filter(|group| group.len() > 1);
    let mut groups: Vec<Vec<usize>> = groups.map(|group| group.into_iter().map(NodeIndex::index).collect()).collect();
    for group in &mut groups {
        group.sort_unstable();
    }
    groups.sort();
    groups
}

/// The starts and all that they lead to, each after those that it leads to, as far as cycles allow.
pub(crate) fn dependencies_first(
    starts: impl IntoIterator<Item = usize>,
    next: impl Fn(usize) -> Vec<usize>,
) -> Vec<usize> {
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
pub fn reachable<I: IntoIterator<Item = usize>>(start: usize, end: usize, next: impl FnMut(usize) -> I) -> bool {
    reach([start], next).contains(&end)
}

/// The shortest way from `start` back to itself, with `start` at both ends.
pub(crate) fn shortest_loop<I: IntoIterator<Item = usize>>(
    start: usize,
    next: impl Fn(usize) -> I,
) -> Option<Vec<usize>> {
    let mut came_from = FxHashMap::default();
    let mut queue = VecDeque::from([start]);
    while let Some(node) = queue.pop_front() {
        for to in next(node) {
            if to == start {
                let back = std::iter::successors(Some(node), |node| came_from.get(node).copied());
                let mut path: Vec<usize> = [start].into_iter().chain(back).collect();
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
