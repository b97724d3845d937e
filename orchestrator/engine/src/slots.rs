//! How many actions may run at once.

use std::num::NonZeroUsize;

#[derive(Clone, Debug)]
pub struct Jobs {
    limit: usize,
    /// The pool of the make, ninja or cargo that started this process.
    pool: Option<jobserver::Client>,
}

impl Jobs {
    pub fn fixed(limit: NonZeroUsize) -> Self {
        Self { limit: limit.get(), pool: None }
    }

    /// One job for each core that this process may use.
    pub fn cores() -> Self {
        Self::fixed(std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN))
    }

    /// Shares the jobserver named in the environment, if there is one.
    ///
    /// # Safety
    /// The environment may name file descriptors, so this must be called before the process opens any.
    pub unsafe fn inherited() -> Option<Self> {
        // SAFETY: the caller has opened nothing that could be mistaken for the pool's descriptors.
        let pool = unsafe { jobserver::Client::from_env_ext(true) }.client.ok()?;
        Some(Self { limit: usize::MAX, pool: Some(pool) })
    }
}

/// The slots in use. The first is implicit in a pool; each other is a token, returned when dropped.
pub(crate) struct Slots<'a> {
    jobs: &'a Jobs,
    used: usize,
    tokens: Vec<jobserver::Acquired>,
}

impl<'a> Slots<'a> {
    pub(crate) fn new(jobs: &'a Jobs) -> Self {
        Self { jobs, used: 0, tokens: Vec::new() }
    }

    pub(crate) fn used(&self) -> usize {
        self.used
    }

    /// Does not wait: the crate's helper thread for that would install a signal handler.
    pub(crate) fn try_take(&mut self) -> bool {
        if self.used == self.jobs.limit {
            return false;
        }
        if let (Some(pool), 1..) = (&self.jobs.pool, self.used) {
            let token = pool.try_acquire().unwrap_or_else(|_| {
                // A pipe that cannot be read without waiting is read only while it holds a token.
                pool.available().is_ok_and(|count| count > 0).then(|| pool.acquire().ok()).flatten()
            });
            let Some(token) = token else { return false };
            self.tokens.push(token);
        }
        self.used += 1;
        true
    }

    pub(crate) fn give_back(&mut self) {
        self.used -= 1;
        self.tokens.pop();
    }
}
