//! One process group for all commands, led by a sentinel that ends the group when this process goes away.
//!
//! The sentinel waits on a pipe that only this process can write to, so even `kill -9` wakes it. It holds the build
//! lock, so no later build starts while an orphan could still write. Unlike a parent-death signal, this reaches
//! a compiler's own children and needs no `fork`.

use std::fs::File;
use std::io::{self, PipeReader, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock};

use opforge_base::lock;
use rustc_hash::FxHashMap;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use super::machine::Machine;
use super::tree::{self, ProcessTree};
use super::{Memory, TaskId};
use crate::lock::Lock;

/// How long a pipe may be silent before it is asked whether the command has ended.
const SILENCE: Timespec = Timespec { tv_sec: 0, tv_nsec: 200_000_000 };

pub(super) struct Group {
    lock: Option<Lock>,
    /// Started with the first command, so that a build with nothing to do starts no process.
    sentinel: Mutex<Option<Child>>,
    /// A command leaves before it is waited for, so no id here can have passed to another process.
    running: Mutex<FxHashMap<TaskId, Running>>,
    machine: OnceLock<Machine>,
    /// The commands have been asked to end. Asking again would end whatever they run to tidy up.
    is_stopping: AtomicBool,
}

struct Running {
    process: i32,
    peak: u64,
    /// It lasts until the last process that prints for it has ended.
    is_line: bool,
}

impl Group {
    pub(super) fn new(lock: Option<Lock>) -> Self {
        Self {
            lock,
            sentinel: Mutex::default(),
            running: Mutex::default(),
            machine: OnceLock::new(),
            is_stopping: AtomicBool::new(false),
        }
    }

    pub(super) fn leader(&self) -> io::Result<i32> {
        let mut sentinel = lock(&self.sentinel);
        if let Some(sentinel) = &*sentinel {
            return Ok(sentinel.id() as i32);
        }
        let build_lock = self.lock.as_ref().map(|lock| lock.0.try_clone()).transpose()?;
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", "trap '' HUP INT TERM; read line; kill -9 0"]).process_group(0);
        shell.stdin(Stdio::piped()).stdout(build_lock.map_or_else(Stdio::null, Stdio::from)).stderr(Stdio::null());
        Ok(sentinel.insert(shell.spawn()?).id() as i32)
    }

    pub(super) fn spawn(&self, task: TaskId, mut command: Command) -> io::Result<Child> {
        self.start(task, command.process_group(self.leader()?), false)
    }

    pub(super) fn spawn_line(&self, task: TaskId, mut command: Command, console: bool) -> io::Result<Child> {
        // Only this process's own group may read its terminal, which sends that group Ctrl-C too.
        if !console || File::open("/dev/tty").is_err() {
            command.process_group(self.leader()?);
        }
        self.start(task, &mut command, true)
    }

    fn start(&self, task: TaskId, command: &mut Command, is_line: bool) -> io::Result<Child> {
        let child = command.spawn()?;
        lock(&self.running).insert(task, Running { process: child.id() as i32, peak: 0, is_line });
        self.is_stopping.store(false, Ordering::Relaxed);
        Ok(child)
    }

    /// Lets what the commands left running live on.
    pub(super) fn release(&self) {
        if let Some(mut sentinel) = lock(&self.sentinel).take() {
            let _ = sentinel.kill().and_then(|()| sentinel.wait());
        }
    }

    /// The exit status and the peak memory, in bytes.
    pub(super) fn wait(
        &self,
        task: TaskId,
        child: Child,
        pipe: PipeReader,
        output: &mut Vec<u8>,
    ) -> io::Result<(ExitStatus, u64)> {
        let process = Pid::from_child(&child);
        let is_line = lock(&self.running).get(&task).is_some_and(|running| running.is_line);
        let read = self.read(process, is_line, pipe, output).and_then(|()| peek(process, WaitIdOptions::empty()));
        let sampled = lock(&self.running).remove(&task).map_or(0, |running| running.peak);
        let (status, usage) = reap(process)?;
        read?;
        // SAFETY: `rusage` is plain numbers, for which zero is valid, and the place that is filled is valid.
        let own = unsafe {
            let mut own: libc::rusage = std::mem::zeroed();
            libc::getrusage(libc::RUSAGE_SELF, &mut own);
            own
        };
        // The kernel's figure misses no spike, but is for the largest process alone, and starts at this one's size.
        let largest = if usage.ru_maxrss > own.ru_maxrss || sampled == 0 { usage.ru_maxrss as u64 } else { 0 };
        let unit = if cfg!(target_os = "macos") { 1 } else { 1024 };
        Ok((status, sampled.max(largest * unit)))
    }

    /// Reads until the pipe ends, or is held only by what the command left behind.
    fn read(&self, process: Pid, is_line: bool, mut pipe: PipeReader, output: &mut Vec<u8>) -> io::Result<()> {
        let mut buffer = [0; 16 << 10];
        loop {
            let ended = peek(process, WaitIdOptions::NOHANG)?;
            if retry_on_intr(|| poll(&mut [PollFd::new(&pipe, PollFlags::IN)], Some(&SILENCE)))? > 0 {
                match pipe.read(&mut buffer)? {
                    0 => return Ok(()),
                    count => output.extend(&buffer[..count]),
                }
            } else if let Some(succeeded) = ended {
                if succeeded && is_line && !self.is_stopping.load(Ordering::Relaxed) {
                    continue;
                }
                // After a success that is a server, such as a compiler cache's. After a failure it may be a compiler
                // whose driver was killed, which must not write over the work of the next run.
                if succeeded || tree::kill_writers(self.leader()?, &pipe) == Some(0) {
                    return Ok(());
                }
            }
        }
    }

    pub(super) fn memory(&self) -> Memory {
        let processes = ProcessTree::now();
        let mut running = lock(&self.running);
        let used = running.iter_mut().map(|(&task, running)| {
            let bytes = processes.resident(running.process);
            running.peak = running.peak.max(bytes);
            (task, bytes)
        });
        Memory { used: used.collect(), available: self.machine.get_or_init(Machine::this).available() }
    }

    pub(super) fn evict(&self, task: TaskId) {
        if let Some(running) = lock(&self.running).get(&task) {
            tree::kill(running.process);
        }
    }

    pub(super) fn interrupt(&self, task: TaskId) {
        if let Some(running) = lock(&self.running).get(&task) {
            tree::terminate(running.process);
        }
    }

    pub(super) fn stop(&self, force: bool) {
        let must_signal = !self.is_stopping.swap(true, Ordering::Relaxed) || force;
        if must_signal && let Some(sentinel) = &*lock(&self.sentinel) {
            // The sentinel has not been waited for, so its id still names our group.
            let _ = kill_process_group(Pid::from_child(sentinel), if force { Signal::KILL } else { Signal::TERM });
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.stop(true);
        if let Some(mut sentinel) = lock(&self.sentinel).take() {
            let _ = sentinel.wait();
        }
    }
}

/// As the kernel ends a process for want of memory, or as a shell reports that.
pub(super) fn was_killed(status: ExitStatus) -> bool {
    let signal = Signal::KILL.as_raw();
    status.signal() == Some(signal) || status.code() == Some(128 + signal)
}

/// Whether the child succeeded, if it has ended. It is left to be waited for.
fn peek(process: Pid, options: WaitIdOptions) -> io::Result<Option<bool>> {
    let options = options | WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
    let status = retry_on_intr(|| waitid(WaitId::Pid(process), options))?;
    Ok(status.map(|status| status.exit_status() == Some(0)))
}

/// Waits for a child, and returns its status and what it used.
fn reap(process: Pid) -> io::Result<(ExitStatus, libc::rusage)> {
    let mut status = 0;
    // SAFETY: `rusage` is plain numbers, for which zero is valid.
    let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
    // SAFETY: both places are valid, and nothing else waits for this child.
    while unsafe { libc::wait4(process.as_raw_pid(), &mut status, 0, &mut usage) } < 0 {
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
    Ok((ExitStatus::from_raw(status), usage))
}
