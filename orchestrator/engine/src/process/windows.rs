//! A job object for each command, which counts its processes' memory and ends them when this process goes away.

use std::io::{self, PipeReader, Read};
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::process::{Child, Command, ExitStatus};
use std::ptr::{null, null_mut};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;
use windows_sys::Win32::Foundation::{STATUS_COMMITMENT_LIMIT, STATUS_NO_MEMORY};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION as Limits, JobObjectExtendedLimitInformation as LIMITS,
    QueryInformationJobObject, SetInformationJobObject, TerminateJobObject,
};
use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};

use super::{Memory, TaskId};

use crate::lock::Lock;

pub(super) struct Group {
    running: Mutex<FxHashMap<TaskId, Job>>,
    /// Kept to the end, since one command may start a server that others use, as cl does with mspdbsrv.
    ended: Mutex<Vec<Job>>,
    /// Last, so that it outlasts the jobs.
    _lock: Option<Lock>,
}

impl Group {
    pub(super) fn new(lock: Option<Lock>) -> Self {
        Self { running: Mutex::default(), ended: Mutex::default(), _lock: lock }
    }

    fn running(&self) -> MutexGuard<'_, FxHashMap<TaskId, Job>> {
        self.running.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A process that the command starts before it has joined its job escapes it.
    pub(super) fn spawn(&self, task: TaskId, mut command: Command) -> io::Result<Child> {
        let job = Job::new()?;
        let child = command.spawn()?;
        // SAFETY: both handles are open. It fails only for a process that has ended already.
        unsafe { AssignProcessToJobObject(job.0.as_raw_handle(), child.as_raw_handle()) };
        self.running().insert(task, job);
        Ok(child)
    }

    /// The exit status and the peak memory, in bytes.
    pub(super) fn wait(
        &self,
        task: TaskId,
        mut child: Child,
        mut pipe: PipeReader,
        output: &mut Vec<u8>,
    ) -> io::Result<(ExitStatus, u64)> {
        let status = pipe.read_to_end(output).and(child.wait());
        let job = self.running().remove(&task);
        let peak = job.as_ref().map_or(0, Job::peak);
        self.ended.lock().unwrap_or_else(PoisonError::into_inner).extend(job);
        Ok((status?, peak))
    }

    /// A job tells only its peak so far, which stands for what it holds.
    pub(super) fn memory(&self) -> Memory {
        let mut status = MEMORYSTATUSEX { dwLength: size_of::<MEMORYSTATUSEX>() as u32, ..Default::default() };
        // SAFETY: the place is valid, and states its size.
        let known = unsafe { GlobalMemoryStatusEx(&mut status) } != 0;
        Memory {
            available: known.then_some(status.ullAvailPhys.min(status.ullAvailPageFile)),
            used: self.running().iter().map(|(&task, job)| (task, job.peak())).collect(),
        }
    }

    pub(super) fn evict(&self, task: TaskId) {
        self.running().get(&task).into_iter().for_each(Job::end);
    }

    /// Commands share this process's console, through which Ctrl-C has asked them already.
    pub(super) fn stop(&self, force: bool) {
        self.running().values().filter(|_| force).for_each(Job::end);
    }
}

pub(super) fn was_killed(status: ExitStatus) -> bool {
    matches!(status.code(), Some(STATUS_NO_MEMORY | STATUS_COMMITMENT_LIMIT))
}

struct Job(OwnedHandle);

impl Job {
    fn new() -> io::Result<Self> {
        // SAFETY: both arguments may be null.
        let handle = unsafe { CreateJobObjectW(null(), null()) };
        if handle.is_null() {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the handle is open, and owned by nothing else.
        let job = Self(unsafe { OwnedHandle::from_raw_handle(handle) });
        let mut limits = Limits::default();
        limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
        // SAFETY: the structure is of the class and size that are named.
        match unsafe { SetInformationJobObject(handle, LIMITS, (&raw const limits).cast(), size_of::<Limits>() as u32) }
        {
            0 => Err(io::Error::last_os_error()),
            _ => Ok(job),
        }
    }

    fn peak(&self) -> u64 {
        let mut limits = Limits::default();
        let (place, size) = ((&raw mut limits).cast(), size_of::<Limits>() as u32);
        // SAFETY: the structure is of the class and size that are named.
        unsafe { QueryInformationJobObject(self.0.as_raw_handle(), LIMITS, place, size, null_mut()) };
        limits.PeakJobMemoryUsed as u64
    }

    fn end(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.0.as_raw_handle(), 1) };
    }
}
