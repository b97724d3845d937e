//! A parallel loop, for many small calls to the file system, and two helpers for threads.

use std::num::NonZeroUsize;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The kernel's own locks leave little to gain from more.
const MOST_THREADS: usize = 8;

/// Runs `work` on up to `threads` threads, which take from the same `items`. This one does `meanwhile` before it joins in.
pub fn par_for_each<I: Iterator + Send, T>(
    items: I,
    threads: usize,
    work: impl Fn(&mut dyn Iterator<Item = I::Item>) + Sync,
    meanwhile: impl FnOnce() -> T,
) -> T {
    let threads = if threads > 1 { cores().get().min(MOST_THREADS).min(threads) } else { 1 };
    let items = Mutex::new(items);
    let drain = || work(&mut std::iter::from_fn(|| lock(&items).next()));
    std::thread::scope(|scope| {
        let (started, starts) = std::sync::mpsc::channel::<()>();
        // With no thread to be had, this one does it all.
        for _ in 1..threads {
            let started = started.clone();
            let _ = std::thread::Builder::new().spawn_scoped(scope, || {
                drop(started);
                drain();
            });
        }
        // Linux may leave a new thread waiting for this one's core for milliseconds. One that is woken gets an idle core.
        drop(started);
        let _ = starts.recv();
        let result = meanwhile();
        drain();
        result
    })
}

/// Ignores poisoning: the thread that panicked reports that itself, and the others go on.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn cores() -> NonZeroUsize {
    std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN)
}
