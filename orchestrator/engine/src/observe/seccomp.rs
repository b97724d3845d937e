//! The kernel's side: a filter that stops a thread's descendants at chosen calls, and the listener that lets them go on.

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_K, BPF_LD, BPF_RET, BPF_W, seccomp_notif, sock_filter};

use super::calls::Filtered;

/// The kernel's `AUDIT_ARCH` for this program's own calls.
pub(super) const NATIVE: Option<u32> = if cfg!(all(target_arch = "x86_64", target_pointer_width = "64")) {
    Some(0xC000_003E)
} else if cfg!(all(target_arch = "aarch64", target_endian = "little")) {
    Some(0xC000_00B7)
} else {
    None
};

/// `brk` on both x86 and Arm. Every 32-bit program calls it as it starts, which is how one is noticed.
const BRK_32: u32 = 45;
/// The first in which a listener tells that its last process has ended.
const OLDEST_KERNEL: (u32, u32) = (5, 9);

const RECEIVE: u32 = 0xC050_2100;
const SEND: u32 = 0xC018_2101;
const SET_FLAGS: u32 = 0x4008_2104;
const SYNC_WAKE_UP: libc::c_ulong = 1;

pub(super) struct Listener(OwnedFd);

#[derive(PartialEq)]
pub(super) enum PollResult {
    Call,
    /// No process is left under the filter.
    NoProcesses,
    TimedOut,
}

pub(super) fn obstacle() -> Option<String> {
    if NATIVE.is_none() {
        return Some("that needs x86-64 or AArch64".to_owned());
    }
    if kernel_version().is_none_or(|version| version < OLDEST_KERNEL) {
        return Some(format!("that needs Linux {}.{} or later", OLDEST_KERNEL.0, OLDEST_KERNEL.1));
    }
    let scope = std::fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    if scope.trim() == "3" || scope.trim() == "2" && !rustix::process::geteuid().is_root() {
        return Some("kernel.yama.ptrace_scope forbids reading a child's memory".to_owned());
    }
    let own = std::process::id() as libc::pid_t;
    if std::fs::read_link("/proc/self").ok() != Some(own.to_string().into()) {
        return Some("/proc does not show this process".to_owned());
    }
    if super::calls::read_memory(own, (&raw const own) as u64, &mut [0]).is_err() {
        return Some("the system forbids process_vm_readv".to_owned());
    }
    match std::thread::Builder::new().spawn(|| Listener::install(&[]).map(drop)).map(|thread| thread.join()) {
        Ok(Ok(Ok(()))) => None,
        Ok(Ok(Err(error))) if error.raw_os_error() == Some(libc::EBUSY) => {
            Some("this process is itself observed, as by another opforge or a container runtime".to_owned())
        }
        Ok(Ok(Err(error))) | Err(error) => Some(format!("the system refuses a seccomp listener: {error}")),
        Ok(Err(panic)) => std::panic::resume_unwind(panic),
    }
}

fn kernel_version() -> Option<(u32, u32)> {
    let name = rustix::system::uname();
    let mut numbers = name.release().to_str().ok()?.split(['.', '-']).map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}

fn program(calls: &[Filtered]) -> Vec<sock_filter> {
    let step = |code: u32, jt, jf, k| sock_filter { code: code as u16, jt, jf, k };
    let load = |offset: usize| step(BPF_LD | BPF_W | BPF_ABS, 0, 0, offset as u32);
    let answer = |action| step(BPF_RET | BPF_K, 0, 0, action);
    let on = |call, action| [step(BPF_JMP | BPF_JEQ | BPF_K, 0, 1, call), answer(action)];
    let number = std::mem::offset_of!(libc::seccomp_data, nr);

    let mut foreign = vec![load(number)];
    foreign.extend(on(BRK_32, libc::SECCOMP_RET_USER_NOTIF));
    foreign.push(answer(libc::SECCOMP_RET_ALLOW));

    let mut program = vec![
        load(std::mem::offset_of!(libc::seccomp_data, arch)),
        step(BPF_JMP | BPF_JEQ | BPF_K, foreign.len() as u8, 0, NATIVE.unwrap_or(0)),
    ];
    program.extend(foreign);
    program.push(load(number));
    for &Filtered { number, flags } in calls {
        let Some(flags) = flags else {
            program.extend(on(number as u32, libc::SECCOMP_RET_USER_NOTIF));
            continue;
        };
        let argument = |index: usize| load(std::mem::offset_of!(libc::seccomp_data, args) + 8 * index);
        let unless_on_descriptor = [
            argument(0),
            step(BPF_JMP | BPF_JEQ | BPF_K, 3, 0, libc::AT_FDCWD as u32),
            argument(flags),
            step(BPF_JMP | BPF_JSET | BPF_K, 0, 1, libc::AT_EMPTY_PATH as u32),
            answer(libc::SECCOMP_RET_ALLOW),
            answer(libc::SECCOMP_RET_USER_NOTIF),
        ];
        program.push(step(BPF_JMP | BPF_JEQ | BPF_K, 0, unless_on_descriptor.len() as u8, number as u32));
        program.extend(unless_on_descriptor);
    }
    // A ring opens files with no call. Its users fall back on the usual calls, as they must in Docker.
    program.extend(on(libc::SYS_io_uring_setup as u32, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32));
    program.push(answer(libc::SECCOMP_RET_ALLOW));
    program
}

impl Listener {
    /// Puts the calling thread, and what it starts from now on, under the filter for good. Other threads stay free, so
    /// a command needs no `fork`.
    pub(super) fn install(calls: &[Filtered]) -> io::Result<Self> {
        let mut steps = program(calls);
        let program = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
        // Only root may install a filter without this. For anyone else its failure shows below.
        let _ = rustix::thread::set_no_new_privs(true);
        // Before Linux 5.16 a filter turns on costly defences against speculation, unless it is told not to.
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        // From 5.19 on, a signal does not interrupt a call that has been received.
        for flags in [flags | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, flags] {
            // SAFETY: the program outlives the call, and the descriptor that it returns is owned by nothing else.
            unsafe {
                let listener = libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program);
                if listener >= 0 {
                    // From 6.6 on, each side wakes the other on its own processor, which is several times faster.
                    libc::ioctl(listener as RawFd, SET_FLAGS as _, SYNC_WAKE_UP);
                    return Ok(Self(OwnedFd::from_raw_fd(listener as RawFd)));
                }
            }
            if io::Error::last_os_error().raw_os_error() != Some(libc::EINVAL) {
                break;
            }
        }
        Err(io::Error::last_os_error())
    }

    /// A time limit of -1 is none.
    pub(super) fn wait(&self, milliseconds: i32) -> PollResult {
        let mut watched = libc::pollfd { fd: self.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        // SAFETY: the entry is valid. It fails only if it is interrupted or memory is short.
        while unsafe { libc::poll(&mut watched, 1, milliseconds) } < 0 {}
        match watched.revents {
            0 => PollResult::TimedOut,
            events if events & (libc::POLLHUP | libc::POLLNVAL) != 0 => PollResult::NoProcesses,
            _ => PollResult::Call,
        }
    }

    /// Waits for a call. `None` if the caller was killed or interrupted meanwhile.
    pub(super) fn receive(&self) -> Option<seccomp_notif> {
        // SAFETY: `seccomp_notif` is plain numbers, and the kernel wants them zero.
        let mut call: seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: the place is valid, and of the size that the request names.
        (unsafe { libc::ioctl(self.as_raw_fd(), RECEIVE as _, &mut call) } == 0).then_some(call)
    }

    pub(super) fn resume(&self, call: &seccomp_notif) {
        let flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32;
        let reply = libc::seccomp_notif_resp { id: call.id, val: 0, error: 0, flags };
        // SAFETY: the place is valid, and of the size that the request names.
        while unsafe { libc::ioctl(self.as_raw_fd(), SEND as _, &reply) } < 0
            && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted
        {}
    }
}

impl AsRawFd for Listener {
    fn as_raw_fd(&self) -> RawFd {
        self.0.as_raw_fd()
    }
}
