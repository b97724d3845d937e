//! Walks a graph that is given by a function.

use std::hash::Hash;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

/// The starts and all that they lead to, nearest first.
pub fn reach<T: Copy + Eq + Hash, I: IntoIterator<Item = T>>(
    starts: impl IntoIterator<Item = T>,
    mut next: impl FnMut(T) -> I,
) -> IndexSet<T, FxBuildHasher> {
    let mut found: IndexSet<T, FxBuildHasher> = starts.into_iter().collect();
    let mut index = 0;
    while let Some(&node) = found.get_index(index) {
        found.extend(next(node));
        index += 1;
    }
    found
}
