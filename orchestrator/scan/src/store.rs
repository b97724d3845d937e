//! Collections that only grow, so that threads can hold plain references into them.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

/// Items by index. Bucket `n` holds `2^n` of them, so none ever moves.
pub(crate) struct Arena<T> {
    buckets: [OnceLock<Box<[OnceLock<T>]>>; 32],
    len: AtomicU32,
}

impl<T> Default for Arena<T> {
    fn default() -> Self {
        Self { buckets: std::array::from_fn(|_| OnceLock::new()), len: AtomicU32::new(0) }
    }
}

impl<T> Arena<T> {
    pub(crate) fn push(&self, make: impl FnOnce(u32) -> T) -> u32 {
        let index = self.len.fetch_add(1, Ordering::Relaxed);
        self.slot(index).get_or_init(|| make(index));
        index
    }

    pub(crate) fn get(&self, index: u32) -> &T {
        self.slot(index).get().expect("an index comes from `push`")
    }

    fn slot(&self, index: u32) -> &OnceLock<T> {
        let bucket = (index + 1).ilog2();
        let slots = self.buckets[bucket as usize].get_or_init(|| (0..1 << bucket).map(|_| OnceLock::new()).collect());
        &slots[(index + 1 - (1 << bucket)) as usize]
    }
}

/// A short list that is read without a lock.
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
