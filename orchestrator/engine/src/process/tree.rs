//! The processes under a command, as /proc shows them. Without /proc, a command is its one process, of unknown size.

use std::fs;
use std::io::PipeReader;
use std::os::fd::AsRawFd;
use std::path::Path;

use rustix::process::{Pid, Signal, kill_process};

/// Who is whose child.
pub(super) enum ProcessTree {
    /// The kernel lists each thread's children.
    Listed,
    /// Where it does not: every process, with its parent.
    Gathered(Vec<(i32, i32)>),
}

impl ProcessTree {
    pub(super) fn now() -> Self {
        match Path::new("/proc/thread-self/children").exists() {
            true => Self::Listed,
            false => Self::gather(),
        }
    }

    fn gather() -> Self {
        Self::Gathered(processes().map(|(process, parent, _)| (process, parent)).collect())
    }

    /// The bytes that `root` and all under it hold in memory.
    pub(super) fn resident(&self, root: i32) -> u64 {
        let mut pages = 0;
        self.walk(root, |process| {
            let sizes = fs::read_to_string(format!("/proc/{process}/statm")).unwrap_or_default();
            pages += sizes.split(' ').nth(1).and_then(|count| count.parse().ok()).unwrap_or(0);
        });
        pages * rustix::param::page_size() as u64
    }

    /// Visits each process before it looks for its children.
    fn walk(&self, root: i32, mut visit: impl FnMut(i32)) {
        let mut left = vec![root];
        while let Some(process) = left.pop() {
            visit(process);
            match self {
                Self::Gathered(all) => left.extend(all.iter().filter(|(_, of)| *of == process).map(|(child, _)| child)),
                Self::Listed => {
                    for thread in fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten() {
                        let children = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
                        left.extend(children.split(' ').filter_map(|child| child.parse::<i32>().ok()));
                    }
                }
            }
        }
    }
}

/// Ends a child that has not been waited for, and all under it.
pub(super) fn kill(root: i32) {
    for process in freeze(root) {
        signal(process, Signal::KILL);
    }
}

/// Asks them to end, so that compilers remove their temporaries.
pub(super) fn terminate(root: i32) {
    for process in freeze(root) {
        signal(process, Signal::TERM);
        signal(process, Signal::CONT);
    }
}

/// Stops them all, and lists children before their parents.
fn freeze(root: i32) -> impl Iterator<Item = i32> {
    // A stopped process starts no more children, and cannot free the ids of those that it has.
    let mut stopped = Vec::new();
    ProcessTree::now().walk(root, |process| {
        signal(process, Signal::STOP);
        stopped.push(process);
    });
    stopped.into_iter().rev()
}

/// Ends the members of `group` that print to `pipe`, and counts them. `None` if they cannot be told.
pub(super) fn kill_writers(group: i32, pipe: &PipeReader) -> Option<usize> {
    let pipe = fs::read_link(format!("/proc/self/fd/{}", pipe.as_raw_fd())).ok()?;
    let writes = |process: &i32| {
        [1, 2].iter().any(|stream| fs::read_link(format!("/proc/{process}/fd/{stream}")).is_ok_and(|to| to == pipe))
    };
    let members = processes().filter(|&(_, _, own)| own == group).map(|(process, ..)| process);
    let writers: Vec<i32> = members.filter(writes).collect();
    for &process in &writers {
        signal(process, Signal::KILL);
    }
    Some(writers.len())
}

/// A process that has ended meanwhile needs none.
fn signal(process: i32, signal: Signal) {
    if let Some(process) = Pid::from_raw(process) {
        let _ = kill_process(process, signal);
    }
}

/// Each process, with its parent and its group.
fn processes() -> impl Iterator<Item = (i32, i32, i32)> {
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(|entry| {
        let process = entry.file_name().to_str()?.parse().ok()?;
        let status = fs::read(entry.path().join("stat")).ok()?;
        // The name comes first, in brackets, and may hold anything.
        let after_name = str::from_utf8(status.rsplit(|&byte| byte == b')').next()?).ok()?;
        let mut fields = after_name.split_whitespace().skip(1);
        Some((process, fields.next()?.parse().ok()?, fields.next()?.parse().ok()?))
    })
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::io::Read;
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn both_ways_find_grandchildren_and_a_kill_reaches_them() {
        let mut shell = Command::new("sh");
        shell.args(["-c", "sh -c 'sleep 600 & echo; wait' & wait"]).stdout(Stdio::piped());
        let mut child = shell.spawn().unwrap();
        let mut pipe = child.stdout.take().unwrap();
        pipe.read_exact(&mut [0]).unwrap();
        let counts = [ProcessTree::now(), ProcessTree::gather()].map(|processes| {
            let mut count = 0;
            processes.walk(child.id() as i32, |_| count += 1);
            count
        });
        kill(child.id() as i32);
        assert_eq!(pipe.read(&mut [0]).unwrap(), 0, "all three held the pipe");
        child.wait().unwrap();
        assert_eq!(counts, [3, 3]);
    }
}
