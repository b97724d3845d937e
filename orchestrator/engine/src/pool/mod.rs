//! One pool of job slots, shared with the make that started this process and with the tools that it starts.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(not(unix), path = "windows.rs")]
mod server;

use std::io;
use std::num::NonZeroUsize;
use std::process::Command;
use std::sync::{Arc, OnceLock};

use opforge_base::cores;

use server::Server;

/// How many jobs may run at once.
#[derive(Clone, Debug)]
pub struct Jobs(Source);

#[derive(Clone, Debug)]
enum Source {
    Fixed(NonZeroUsize),
    /// The pool of the make, ninja or cargo that started this process, and the means to pass it on.
    Inherited(jobserver::Client, Option<Arc<Server>>),
}

impl Jobs {
    pub fn fixed(limit: NonZeroUsize) -> Self {
        Self(Source::Fixed(limit))
    }

    /// One job for each core that this process may use.
    pub fn cores() -> Self {
        Self::fixed(cores())
    }

    /// Shares the jobserver named in the environment, if there is one.
    ///
    /// # Safety
    /// The environment may name file descriptors, so this must be called before the process opens any.
    pub unsafe fn inherited() -> Option<Self> {
        // SAFETY: the caller has opened nothing that could be mistaken for the pool's descriptors.
        let found = unsafe { jobserver::Client::from_env_ext(true) };
        let client = found.client.ok()?;
        let server = found.var.and_then(|(_, flags)| Server::join(&client, flags.to_str()?));
        Some(Self(Source::Inherited(client, server.map(Arc::new))))
    }

    /// Shares the jobserver of the environment, if that is known by a name and not as descriptors.
    pub fn named() -> io::Result<Self> {
        // As the jobserver crate chooses.
        let flags = ["CARGO_MAKEFLAGS", "MAKEFLAGS", "MFLAGS"].into_iter().find_map(std::env::var_os);
        let flags = flags.unwrap_or_default();
        let is_fifo =
            flags.to_string_lossy().rsplit_once("--jobserver-auth=").is_some_and(|(_, auth)| auth.starts_with("fifo:"));
        if cfg!(unix) && !is_fifo {
            return Err(io::Error::other("the environment names no fifo"));
        }
        // SAFETY: a fifo or a semaphore is opened by its name, so no descriptor of this process is taken over.
        let client = unsafe { jobserver::Client::from_env_ext(true) }.client;
        client.map(|client| Self(Source::Inherited(client, None))).map_err(io::Error::other)
    }

    /// How many jobs this process has without asking. Of a shared pool, that is the one that it runs in.
    pub fn certain_count(&self) -> usize {
        if let Source::Fixed(limit) = self.0 { limit.get() } else { 1 }
    }

    /// A pool does not tell its size, so the cores stand for it.
    pub(crate) fn likely_count(&self) -> usize {
        if let Source::Fixed(limit) = self.0 { limit } else { cores() }.get()
    }
}

/// The tokens of one run.
pub(crate) struct Pool {
    source: Source,
    /// Made when first needed. Where that fails, slots are only counted and tools get none.
    own: OnceLock<Option<Server>>,
}

impl Pool {
    pub(crate) fn new(jobs: &Jobs) -> Self {
        Self { source: jobs.0.clone(), own: OnceLock::new() }
    }

    fn own(&self, limit: NonZeroUsize) -> Option<&Server> {
        // The smallest pipe holds a page.
        self.own.get_or_init(|| Server::new((limit.get() - 1).min(4096)).ok()).as_ref()
    }

    /// Lets a tool, and any make, ninja or cargo under it, draw on the pool.
    pub(crate) fn offer(&self, command: &mut Command) {
        let server = match &self.source {
            Source::Fixed(limit) => self.own(*limit),
            Source::Inherited(_, server) => server.as_deref(),
        };
        if let Some(server) = server {
            server.offer(command);
        }
    }
}

/// The slots that this process uses. The first is implicit; each other is a token, returned when dropped.
pub(crate) struct Slots {
    pool: Arc<Pool>,
    used: usize,
    inherited: Vec<jobserver::Acquired>,
}

impl Slots {
    pub(crate) fn new(pool: Arc<Pool>) -> Self {
        Self { pool, used: 0, inherited: Vec::new() }
    }

    /// Does not wait: the crate's helper thread for that would install a signal handler.
    pub(crate) fn try_take(&mut self) -> bool {
        let taken = match &self.pool.source {
            _ if self.used == 0 => true,
            Source::Fixed(limit) => self.used < limit.get() && self.pool.own(*limit).is_none_or(Server::try_take),
            Source::Inherited(client, _) => {
                let token = client.try_acquire().unwrap_or_else(|_| {
                    // A pipe that cannot be read without waiting is read only while it holds a token.
                    client.available().is_ok_and(|count| count > 0).then(|| client.acquire().ok()).flatten()
                });
                token.map(|token| self.inherited.push(token)).is_some()
            }
        };
        self.used += usize::from(taken);
        taken
    }

    pub(crate) fn give_back(&mut self, count: usize) {
        for _ in 0..count {
            self.used -= 1;
            self.inherited.pop();
            if let (Some(Some(own)), 1..) = (self.pool.own.get(), self.used) {
                own.give_back();
            }
        }
    }
}
