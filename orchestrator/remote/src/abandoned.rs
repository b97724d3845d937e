//! The operations that nobody waits for any more, and that are still to be cancelled.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

#[derive(Default)]
pub(crate) struct Abandoned {
    pub names: Mutex<Vec<String>>,
    /// How many submissions the server has yet to name. They cannot be cancelled until then.
    unnamed: AtomicUsize,
}

pub(crate) struct Unnamed<'a>(&'a Abandoned);

impl Abandoned {
    pub(crate) fn awaits_names(&self) -> bool {
        self.unnamed.load(Ordering::Relaxed) > 0
    }

    pub(crate) fn await_name(&self) -> Unnamed<'_> {
        self.unnamed.fetch_add(1, Ordering::Relaxed);
        Unnamed(self)
    }
}

impl Drop for Unnamed<'_> {
    fn drop(&mut self) {
        self.0.unnamed.fetch_sub(1, Ordering::Relaxed);
    }
}
