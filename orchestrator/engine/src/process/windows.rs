//! A job object for each command, which counts its processes' memory and ends them when this process goes away.

#[path = "windows/job.rs"]
mod job;
#[path = "windows/pipe.rs"]
mod pipe;

use std::io::{self, PipeReader};
use std::process::{Child, Command, ExitStatus};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};

use opforge_base::env::expanded;
use opforge_base::lock;
use rustc_hash::FxHashMap;
use windows_sys::Win32::Foundation::{STATUS_COMMITMENT_LIMIT, STATUS_NO_MEMORY};
use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};

use super::{Memory, TaskId};
use crate::lock::Lock;
pub use job::Job;

pub(super) struct Group {
    running: Mutex<FxHashMap<TaskId, Job>>,
    /// Kept to the end, since one command may start a server that others use, as cl does with mspdbsrv.
    ended: Mutex<Vec<Job>>,
    /// Names this build's own mspdbsrv. The one that all builds share would end with the job that happened to start it.
    pdb_endpoint: String,
    /// Last, so that it outlasts the jobs.
    _lock: Option<Lock>,
}

impl Group {
    pub(super) fn new(lock: Option<Lock>) -> Self {
        static GROUPS: AtomicU32 = AtomicU32::new(0);
        let pdb_endpoint = format!("opforge-{}-{}", std::process::id(), GROUPS.fetch_add(1, Ordering::Relaxed));
        Self { running: Mutex::default(), ended: Mutex::default(), pdb_endpoint, _lock: lock }
    }

    /// Lets what the commands left running go on.
    pub(super) fn release(&self) {
        for job in lock(&self.ended).drain(..) {
            drop(job.release());
        }
    }

    pub(super) fn spawn(&self, task: TaskId, mut command: Command) -> io::Result<Child> {
        let path = command.get_envs().find(|(name, _)| *name == "PATH").and_then(|(_, value)| value.map(expanded));
        command.envs(path.map(|path| ("PATH", path)));
        command.env("_MSPDBSRV_ENDPOINT_", &self.pdb_endpoint);
        self.spawn_line(task, command, false)
    }

    /// The servers that lines start are released at the end, so those may be shared with other builds.
    pub(super) fn spawn_line(&self, task: TaskId, mut command: Command, console: bool) -> io::Result<Child> {
        if !console {
            // Visual Studio sets it to have cl and link write to a pipe of the IDE's, in place of their output.
            command.env_remove("VS_UNICODE_OUTPUT");
        }
        let (job, child) = Job::spawn(&mut command)?;
        lock(&self.running).insert(task, job);
        Ok(child)
    }

    /// The exit status and the peak memory, in bytes.
    pub(super) fn wait(
        &self,
        task: TaskId,
        mut child: Child,
        pipe: PipeReader,
        output: &mut Vec<u8>,
    ) -> io::Result<(ExitStatus, u64)> {
        let status = pipe::read(&mut child, &pipe, output);
        let job = lock(&self.running).remove(&task);
        let peak = job.as_ref().map_or(0, Job::peak);
        // After a failure, what holds the pipe may be a compiler whose driver was killed, which must not write over the
        // work of the next run.
        let is_stray = !status.as_ref().is_ok_and(ExitStatus::success) && pipe::unread(&pipe).is_some();
        let servers = job.filter(|job| !is_stray && !job.is_empty());
        lock(&self.ended).extend(servers);
        Ok((status?, peak))
    }

    /// A job tells only its peak so far, which stands for what it holds.
    pub(super) fn memory(&self) -> Memory {
        let mut status = MEMORYSTATUSEX { dwLength: size_of::<MEMORYSTATUSEX>() as u32, ..Default::default() };
        // SAFETY: the place is valid, and states its size.
        let known = unsafe { GlobalMemoryStatusEx(&mut status) } != 0;
        Memory {
            available: known.then_some(status.ullAvailPhys.min(status.ullAvailPageFile)),
            used: lock(&self.running).iter().map(|(&task, job)| (task, job.peak())).collect(),
        }
    }

    pub(super) fn evict(&self, task: TaskId) {
        if let Some(job) = lock(&self.running).get(&task) {
            job.end();
        }
    }

    /// Commands share this process's console, through which Ctrl-C has asked them already.
    pub(super) fn stop(&self, force: bool) {
        if force {
            for job in lock(&self.running).values() {
                job.end();
            }
        }
    }
}

pub(super) fn was_killed(status: ExitStatus) -> bool {
    matches!(status.code(), Some(STATUS_NO_MEMORY | STATUS_COMMITMENT_LIMIT))
}
