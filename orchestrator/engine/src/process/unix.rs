//! One process group for all commands, led by a sentinel that ends the group when this process goes away.
//!
//! The sentinel waits on a pipe that only this process can write to, so even `kill -9` wakes it. It holds the build
//! lock, so no later build starts while an orphan could still write. Unlike a parent-death signal, this reaches
//! a compiler's own children and needs no `fork`.

use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::lock::Lock;

pub(super) struct Group {
    lock: Option<Lock>,
    /// Started with the first command, so that a build with nothing to do starts no process.
    sentinel: Mutex<Option<Child>>,
}

impl Group {
    pub(super) fn new(lock: Option<Lock>) -> Self {
        Self { lock, sentinel: Mutex::new(None) }
    }

    fn sentinel(&self) -> MutexGuard<'_, Option<Child>> {
        self.sentinel.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn leader(&self) -> io::Result<i32> {
        let mut sentinel = self.sentinel();
        if let Some(sentinel) = &*sentinel {
            return Ok(sentinel.id() as i32);
        }
        let lock = self.lock.as_ref().map(|lock| lock.0.try_clone()).transpose()?;
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", "trap '' HUP INT TERM; read line; kill -9 0"]).process_group(0);
        shell.stdin(Stdio::piped()).stdout(lock.map_or_else(Stdio::null, Stdio::from)).stderr(Stdio::null());
        Ok(sentinel.insert(shell.spawn()?).id() as i32)
    }

    pub(super) fn spawn(&self, mut command: Command) -> io::Result<Child> {
        command.process_group(self.leader()?).spawn()
    }

    /// The exit status and the peak memory, in bytes.
    pub(super) fn wait(&self, child: Child) -> io::Result<(ExitStatus, u64)> {
        let mut status = 0;
        // SAFETY: `rusage` is plain numbers, for which zero is valid.
        let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
        // SAFETY: both places are valid, and nothing else waits for this child.
        while unsafe { libc::wait4(child.id() as i32, &mut status, 0, &mut usage) } < 0 {
            let error = io::Error::last_os_error();
            if error.kind() != io::ErrorKind::Interrupted {
                return Err(error);
            }
        }
        let unit = if cfg!(target_os = "macos") { 1 } else { 1024 };
        Ok((ExitStatus::from_raw(status), usage.ru_maxrss as u64 * unit))
    }

    pub(super) fn stop(&self, force: bool) {
        if let Some(sentinel) = &*self.sentinel() {
            // SAFETY: the sentinel has not been waited for, so its id still names our group.
            unsafe { libc::killpg(sentinel.id() as i32, if force { libc::SIGKILL } else { libc::SIGTERM }) };
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.stop(true);
        if let Some(mut sentinel) = self.sentinel().take() {
            let _ = sentinel.wait();
        }
    }
}
