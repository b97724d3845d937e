//! Walks a graph that is given by a function, and groups items by key.

use std::hash::Hash;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

/// In the order in which its items were added.
pub type Set<T> = IndexSet<T, FxBuildHasher>;

/// In the order in which the keys first came.
pub type Groups<K, T> = IndexMap<K, Vec<T>, FxBuildHasher>;

/// The starts and all that they lead to, nearest first.
pub fn reach<T: Copy + Eq + Hash, I: IntoIterator<Item = T>>(
    starts: impl IntoIterator<Item = T>,
    mut next: impl FnMut(T) -> I,
) -> Set<T> {
    let mut found: Set<T> = starts.into_iter().collect();
    let mut index = 0;
    while let Some(&node) = found.get_index(index) {
        found.extend(next(node));
        index += 1;
    }
    found
}

pub fn group<K: Eq + Hash, T>(items: impl IntoIterator<Item = (K, T)>) -> Groups<K, T> {
    let mut groups = Groups::default();
    for (key, item) in items {
        groups.entry(key).or_default().push(item);
    }
    groups
}
