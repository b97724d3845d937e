//! Keeps alive the daemons that a command leaves behind, such as sccache's server and wineserver.
//!
//! A process never gets out from under a filter, and with no listener each of its calls would fail. So a small process
//! of ours holds the listener, lets every call go on, and ends with the last daemon.

use std::io::{self, PipeWriter};
use std::os::fd::{AsRawFd, RawFd};

use super::seccomp::{Listener, PollResult};

/// The keeper takes over once this is dropped, or this process is killed.
pub(super) struct Keeper(#[expect(dead_code, reason = "it is only held")] PipeWriter);

impl Keeper {
    pub(super) fn start(listener: &Listener) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        // opforge may be a library in any program, so there is nothing to execute. The second fork leaves no zombie.
        // SAFETY: the children make only system calls, and never return.
        unsafe {
            match fork() {
                ..0 => return Err(io::Error::last_os_error()),
                0 if libc::setsid() >= 0 && fork() == 0 => keep(listener, reader.as_raw_fd()),
                0 => libc::_exit(0),
                child => {
                    while libc::waitpid(child, std::ptr::null_mut(), 0) < 0
                        && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted
                    {}
                }
            }
        }
        Ok(Self(writer))
    }
}

/// libc's `fork` takes the allocator's locks, one of which a thread that waits for this listener may hold.
unsafe fn fork() -> libc::pid_t {
    // SAFETY: with no flag but the signal, `clone` is `fork`.
    unsafe { libc::syscall(libc::SYS_clone, libc::SIGCHLD as usize, 0_usize, 0_usize, 0_usize, 0_usize) as libc::pid_t }
}

unsafe fn keep(listener: &Listener, pipe: RawFd) -> ! {
    let (low, high) = (pipe.min(listener.as_raw_fd()) as u32, pipe.max(listener.as_raw_fd()) as u32);
    // SAFETY: these are system calls on valid places, and nothing here uses a descriptor that is closed.
    unsafe {
        // It must not hold the build's lock, the pipe of whoever reads the build's output, or its directory.
        for (first, end) in [(0, low), (low + 1, high), (high + 1, u32::MAX)] {
            if first < end && libc::syscall(libc::SYS_close_range, first, end - 1, 0) < 0 {
                for descriptor in first..end.min(1 << 16) {
                    libc::close(descriptor as RawFd);
                }
            }
        }
        libc::chdir(c"/".as_ptr());
        libc::prctl(libc::PR_SET_NAME, c"daemon-keeper".as_ptr());
        libc::signal(libc::SIGTERM, libc::SIG_IGN);
        libc::signal(libc::SIGINT, libc::SIG_IGN);
        while libc::read(pipe, [0_u8].as_mut_ptr().cast(), 1) < 0 {}
    }
    while listener.wait(-1) == PollResult::Call {
        if let Some(call) = listener.receive() {
            listener.resume(&call);
        }
    }
    // SAFETY: it runs none of the parent's destructors.
    unsafe { libc::_exit(0) }
}
