//! A named semaphore of tokens.

use std::io;
use std::process::Command;

#[derive(Debug)]
pub(super) struct Server(jobserver::Client);

impl Server {
    pub(super) fn new(tokens: usize) -> io::Result<Self> {
        jobserver::Client::new(tokens).map(Self)
    }

    pub(super) fn join(client: &jobserver::Client, _flags: &str) -> Option<Self> {
        Some(Self(client.clone()))
    }

    pub(super) fn try_take(&self) -> bool {
        self.0.try_acquire().ok().flatten().map(jobserver::Acquired::drop_without_releasing).is_some()
    }

    pub(super) fn give_back(&self) {
        // The semaphore held this token before, so it has room.
        let _ = self.0.release_raw();
    }

    /// Only in `CARGO_MAKEFLAGS`: nmake reads `MAKEFLAGS` too, and stops at `-j`.
    pub(super) fn offer(&self, command: &mut Command) {
        self.0.configure(command);
    }
}
