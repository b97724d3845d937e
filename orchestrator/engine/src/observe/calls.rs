//! The system calls that are observed, and how to read their arguments from the process that makes one.

use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::OsStringExt;

use libc::{c_long, pid_t};

use super::Detail;

/// Which arguments name a file.
#[derive(Clone, Copy)]
pub(super) struct Operand {
    /// The descriptor of the directory that a relative path starts from, if not the current one.
    pub directory: Option<usize>,
    pub path: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Call {
    /// The flags follow the path.
    Open(Operand),
    /// The address of the flags follows the path.
    OpenHow(Operand),
    Test(Operand),
    ReadLink(Operand),
    /// The addresses of the arguments and of the environment follow the path.
    Execute(Operand),
    /// It makes, replaces or removes these.
    Change(Operand, Option<Operand>),
    /// It reads the first, by giving it the second as another name.
    Link(Operand, Operand),
    List,
    Enter(Option<Operand>),
    /// It leaves the build's process group, and so may outlive the build.
    Detach,
    /// Its paths mean other files from now on.
    ChangeRoot,
}

const fn plain(path: usize) -> Operand {
    Operand { directory: None, path }
}

const fn at(directory: usize) -> Operand {
    Operand { directory: Some(directory), path: directory + 1 }
}

const CALLS: &[(c_long, Call)] = &[
    (libc::SYS_openat, Call::Open(at(0))),
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    (libc::SYS_newfstatat, Call::Test(at(0))),
    (libc::SYS_statx, Call::Test(at(0))),
    (libc::SYS_faccessat, Call::Test(at(0))),
    (libc::SYS_faccessat2, Call::Test(at(0))),
    (libc::SYS_openat2, Call::OpenHow(at(0))),
    (libc::SYS_readlinkat, Call::ReadLink(at(0))),
    (libc::SYS_execve, Call::Execute(plain(0))),
    (libc::SYS_execveat, Call::Execute(at(0))),
    (libc::SYS_mkdirat, Call::Change(at(0), None)),
    (libc::SYS_unlinkat, Call::Change(at(0), None)),
    (libc::SYS_symlinkat, Call::Change(at(1), None)),
    (libc::SYS_renameat2, Call::Change(at(0), Some(at(2)))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_renameat, Call::Change(at(0), Some(at(2)))),
    // libc has no name for `renameat` there.
    #[cfg(target_arch = "aarch64")]
    (38, Call::Change(at(0), Some(at(2)))),
    (libc::SYS_linkat, Call::Link(at(0), at(2))),
    (libc::SYS_getdents64, Call::List),
    (libc::SYS_chdir, Call::Enter(Some(plain(0)))),
    (libc::SYS_fchdir, Call::Enter(None)),
    (libc::SYS_setsid, Call::Detach),
    (libc::SYS_setpgid, Call::Detach),
    (libc::SYS_chroot, Call::ChangeRoot),
    (libc::SYS_pivot_root, Call::ChangeRoot),
    (libc::SYS_setns, Call::ChangeRoot),
];

/// Newer architectures have only the calls that take a directory.
#[cfg(target_arch = "x86_64")]
const OLD_CALLS: &[(c_long, Call)] = &[
    (libc::SYS_open, Call::Open(plain(0))),
    (libc::SYS_stat, Call::Test(plain(0))),
    (libc::SYS_lstat, Call::Test(plain(0))),
    (libc::SYS_access, Call::Test(plain(0))),
    (libc::SYS_readlink, Call::ReadLink(plain(0))),
    (libc::SYS_creat, Call::Change(plain(0), None)),
    (libc::SYS_mkdir, Call::Change(plain(0), None)),
    (libc::SYS_rmdir, Call::Change(plain(0), None)),
    (libc::SYS_unlink, Call::Change(plain(0), None)),
    (libc::SYS_symlink, Call::Change(plain(1), None)),
    (libc::SYS_rename, Call::Change(plain(0), Some(plain(1)))),
    (libc::SYS_link, Call::Link(plain(0), plain(1))),
    (libc::SYS_getdents, Call::List),
];
#[cfg(not(target_arch = "x86_64"))]
const OLD_CALLS: &[(c_long, Call)] = &[];

/// A call that the filter hands over.
pub(super) struct Filtered {
    pub number: c_long,
    /// The argument that says whether it is only an `fstat` of an open file, which is let through.
    pub flags: Option<usize>,
}

pub(super) fn filtered(detail: Detail) -> Vec<Filtered> {
    let is_wanted = |call: &Call| detail != Detail::Files || !matches!(call, Call::ReadLink(_));
    let flags = |number| match number {
        #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
        libc::SYS_newfstatat => Some(3),
        libc::SYS_statx => Some(2),
        _ => None,
    };
    let wanted = CALLS.iter().chain(OLD_CALLS).filter(|(_, call)| is_wanted(call));
    wanted.map(|&(number, _)| Filtered { number, flags: flags(number) }).collect()
}

pub(super) fn find(number: c_long) -> Option<Call> {
    CALLS.iter().chain(OLD_CALLS).find(|(own, _)| *own == number).map(|&(_, call)| call)
}

pub(super) fn read_memory(process: pid_t, address: u64, buffer: &mut [u8]) -> io::Result<usize> {
    let local = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
    let remote = libc::iovec { iov_base: address as *mut _, iov_len: buffer.len() };
    // SAFETY: only the buffer is written, and the kernel checks the other process's address.
    match unsafe { libc::process_vm_readv(process, &local, 1, &remote, 1, 0) } {
        ..=0 => Err(io::Error::last_os_error()),
        count => Ok(count as usize),
    }
}

pub(super) fn read_number(process: pid_t, address: u64) -> io::Result<u64> {
    let mut bytes = [0; 8];
    read_memory(process, address, &mut bytes)?;
    Ok(u64::from_ne_bytes(bytes))
}

/// The text at `address`, up to its zero.
pub(super) fn read_text(process: pid_t, address: u64) -> io::Result<OsString> {
    const PAGE: u64 = 4096;
    let (mut text, mut buffer) = (Vec::new(), [0; 512]);
    loop {
        // The next page may not be mapped.
        let next = address + text.len() as u64;
        let room = buffer.len().min((PAGE - next % PAGE) as usize);
        let count = read_memory(process, next, &mut buffer[..room])?;
        let end = memchr::memchr(0, &buffer[..count]);
        text.extend(&buffer[..end.unwrap_or(count)]);
        if end.is_some() {
            return Ok(OsString::from_vec(text));
        }
    }
}

/// The texts of an `argv` or `envp`.
pub(super) fn read_texts(process: pid_t, address: u64) -> io::Result<Vec<OsString>> {
    let mut texts = Vec::new();
    loop {
        match read_number(process, address + 8 * texts.len() as u64)? {
            0 => return Ok(texts),
            text => texts.push(read_text(process, text)?),
        }
    }
}
