//! Collections that only grow: a list that threads share, and tables that are indexed by number.

use std::sync::OnceLock;

/// A short list that is read without a lock. Every probed path has one, so it is much smaller than a `boxcar::Vec`.
pub(crate) struct Chain<T>(OnceLock<Box<(T, Chain<T>)>>);

impl<T> Default for Chain<T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<T> Chain<T> {
    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        std::iter::successors(self.0.get(), |node| node.1.0.get()).map(|node| &node.0)
    }

    pub(crate) fn push(&self, item: T) -> &T {
        let mut new = Some(Box::new((item, Chain::default())));
        let mut link = self;
        loop {
            let node = link.0.get_or_init(|| new.take().expect("the loop ends once it is taken"));
            if new.is_none() {
                return &node.0;
            }
            link = &node.1;
        }
    }
}

/// The slot of a dense table, which grows to hold it.
pub(crate) fn slot<T: Clone + Default>(table: &mut Vec<T>, index: u32) -> &mut T {
    let index = index as usize;
    if index >= table.len() {
        table.resize(index + 1024, T::default());
    }
    &mut table[index]
}
