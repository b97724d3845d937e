//! A job object: processes and all that they start, which end when its handle closes, however its holder ends.

use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::process::{Child, Command};
use std::ptr::{null, null_mut};

use windows_sys::Win32::Foundation::{HANDLE, NTSTATUS};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_BREAKAWAY_OK, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION as Counts, JOBOBJECT_EXTENDED_LIMIT_INFORMATION as Limits,
    JOBOBJECTINFOCLASS, JobObjectBasicAccountingInformation as COUNTS, JobObjectExtendedLimitInformation as LIMITS,
    QueryInformationJobObject, SetInformationJobObject, TerminateJobObject,
};
use windows_sys::Win32::System::Threading::CREATE_SUSPENDED;

// ResumeThread needs the first thread's handle, which the standard library keeps to itself.
#[link(name = "ntdll")]
unsafe extern "system" {
    fn NtResumeProcess(process: HANDLE) -> NTSTATUS;
}

/// A command's processes, which do not outlive this value or this process.
#[derive(Debug)]
pub struct Job(OwnedHandle);

impl Job {
    /// The process runs none of its code until it is in the job, so nothing that it starts can escape.
    pub fn spawn(command: &mut Command) -> io::Result<(Self, Child)> {
        // SAFETY: both arguments may be null.
        let handle = unsafe { CreateJobObjectW(null(), null()) };
        if handle.is_null() {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the handle is open, and owned by nothing else.
        let job = Self(unsafe { OwnedHandle::from_raw_handle(handle) });
        // A server that asks to leave, as sccache's does, would otherwise fail to start.
        job.limit(JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_BREAKAWAY_OK)?;
        let mut child = command.creation_flags(CREATE_SUSPENDED).spawn()?;
        let process = child.as_raw_handle();
        // SAFETY: both handles are open.
        if unsafe { AssignProcessToJobObject(handle, process) == 0 || NtResumeProcess(process) < 0 } {
            let error = io::Error::last_os_error();
            return child.kill().and(child.wait()).and(Err(error));
        }
        Ok((job, child))
    }

    /// Lets what is still running go on.
    pub fn release(self) -> io::Result<()> {
        self.limit(JOB_OBJECT_LIMIT_BREAKAWAY_OK)
    }

    fn limit(&self, flags: u32) -> io::Result<()> {
        let mut limits = Limits::default();
        limits.BasicLimitInformation.LimitFlags = flags;
        let (place, size) = ((&raw const limits).cast(), size_of::<Limits>() as u32);
        // SAFETY: the structure is of the class and size that are named.
        match unsafe { SetInformationJobObject(self.0.as_raw_handle(), LIMITS, place, size) } {
            0 => Err(io::Error::last_os_error()),
            _ => Ok(()),
        }
    }

    /// # Safety
    /// `T` is the structure of that `class`.
    unsafe fn query<T: Default>(&self, class: JOBOBJECTINFOCLASS) -> T {
        let mut facts = T::default();
        let (place, size) = ((&raw mut facts).cast(), size_of::<T>() as u32);
        // SAFETY: the handle is open, and the place is of the size that is named.
        unsafe { QueryInformationJobObject(self.0.as_raw_handle(), class, place, size, null_mut()) };
        facts
    }

    pub(super) fn peak(&self) -> u64 {
        // SAFETY: the class and the structure belong together.
        unsafe { self.query::<Limits>(LIMITS) }.PeakJobMemoryUsed as u64
    }

    pub(super) fn is_empty(&self) -> bool {
        // SAFETY: the class and the structure belong together.
        unsafe { self.query::<Counts>(COUNTS) }.ActiveProcesses == 0
    }

    pub(super) fn end(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.0.as_raw_handle(), 1) };
    }
}
