//! Commands share this process's console, through which Ctrl-C reaches them.

use std::io;
use std::process::{Child, Command, ExitStatus};

use crate::lock::Lock;

pub(super) struct Group {
    _lock: Option<Lock>,
}

impl Group {
    pub(super) fn new(lock: Option<Lock>) -> Self {
        Self { _lock: lock }
    }

    pub(super) fn spawn(&self, mut command: Command) -> io::Result<Child> {
        command.spawn()
    }

    /// The exit status, and 0 for a peak memory that is not measured.
    pub(super) fn wait(&self, mut child: Child) -> io::Result<(ExitStatus, u64)> {
        Ok((child.wait()?, 0))
    }

    /// The running commands are left to finish.
    pub(super) fn stop(&self, _force: bool) {}
}
