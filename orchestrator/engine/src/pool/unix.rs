//! A pipe of tokens, which tools can reach both as descriptors and by name.
//!
//! make before 4.4 knows only descriptors and stops at `fifo:`, while ninja knows only `fifo:`. One `MAKEFLAGS` serves
//! both: make takes what follows `--` for a variable, and ninja takes the last `--jobserver-auth` wherever it stands.
//! On Linux the name is the pipe's entry in /proc, so a killed build leaves no file behind.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::process::Command;

use rustix::fs::{Mode, OFlags};
use rustix::io::{FdFlags, fcntl_dupfd_cloexec, fcntl_setfd, ioctl_fionbio};

#[derive(Debug)]
pub(super) struct Server {
    /// Never blocks.
    reader: File,
    writer: File,
    /// The two ends that tools inherit.
    shared: [OwnedFd; 2],
    name: Option<String>,
}

impl Server {
    pub(super) fn new(tokens: usize) -> io::Result<Self> {
        let (reader, mut writer) = io::pipe()?;
        writer.write_all(&vec![b'+'; tokens])?;
        Self::of(reader.into(), writer.into())
    }

    /// The pool that `flags` names, to be passed on in both forms. With `None`, tools get the flags as they are.
    pub(super) fn join(_: &jobserver::Client, flags: &str) -> Option<Self> {
        let after = |option| flags.rsplit_once(option).and_then(|(_, rest)| rest.split(' ').next());
        let auth = after("--jobserver-auth=").or_else(|| after("--jobserver-fds="))?;
        let path = match auth.strip_prefix("fifo:") {
            Some(path) => path.to_owned(),
            None => format!("/proc/self/fd/{}", auth.split_once(',')?.0),
        };
        let open = || OpenOptions::new().read(true).write(true).open(&path).ok();
        Self::of(open()?.into(), open()?.into()).ok()
    }

    fn of(reader: OwnedFd, writer: OwnedFd) -> io::Result<Self> {
        let shared = [inheritable(&reader)?, inheritable(&writer)?];
        let name = format!("/proc/{}/fd/{}", std::process::id(), shared[0].as_raw_fd());
        // Opened anew, it can be made not to block without doing the same to the tools' end.
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let (reader, name) = match rustix::fs::open(&name, flags, Mode::empty()) {
            Ok(own) => (own, Some(name)),
            Err(_) => {
                ioctl_fionbio(&reader, true)?;
                (reader, None)
            }
        };
        Ok(Self { reader: reader.into(), writer: writer.into(), shared, name })
    }

    pub(super) fn try_take(&self) -> bool {
        matches!((&self.reader).read(&mut [0]), Ok(1))
    }

    pub(super) fn give_back(&self) {
        // The pipe held this token before, so it has room.
        let _ = (&self.writer).write_all(b"+");
    }

    pub(super) fn offer(&self, command: &mut Command) {
        let mut flags = format!("-j --jobserver-auth={},{}", self.shared[0].as_raw_fd(), self.shared[1].as_raw_fd());
        flags.extend(self.name.iter().map(|name| format!(" -- --jobserver-auth=fifo:{name}")));
        command.env("MAKEFLAGS", &flags).env("CARGO_MAKEFLAGS", &flags).env_remove("MFLAGS");
    }
}

/// A copy that every child inherits. Clearing the flag for one child would need `fork`, which is slow in a big process.
fn inheritable(descriptor: &OwnedFd) -> io::Result<OwnedFd> {
    // Scripts redirect descriptors below 10 as they please.
    let copy = fcntl_dupfd_cloexec(descriptor, 10)?;
    fcntl_setfd(&copy, FdFlags::empty())?;
    Ok(copy)
}
