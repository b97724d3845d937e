//! Stamps, clocks and replacement, where a file that is in use is like any other.

use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::time::{ClockId, clock_gettime};

use super::{Entry, Stamp};

pub(super) fn examine(path: &Path, follow: bool) -> io::Result<Entry> {
    let metadata = if follow { fs::metadata(path) } else { fs::symlink_metadata(path) }?;
    let stamp = Stamp {
        size: metadata.len(),
        modified: nanoseconds(metadata.mtime(), metadata.mtime_nsec()),
        changed: nanoseconds(metadata.ctime(), metadata.ctime_nsec()),
        inode: metadata.ino(),
    };
    Ok(Entry { stamp, is_directory: metadata.is_dir(), is_link: metadata.is_symlink() })
}

pub(super) fn nanoseconds(seconds: i64, nanoseconds: i64) -> i64 {
    seconds.wrapping_mul(1_000_000_000).wrapping_add(nanoseconds)
}

pub(super) fn now() -> i64 {
    // Linux dates files by the coarse clock, which runs up to a tick behind the usual one.
    #[cfg(target_os = "linux")]
    let time = clock_gettime(ClockId::RealtimeCoarse);
    #[cfg(not(target_os = "linux"))]
    let time = clock_gettime(ClockId::Realtime);
    nanoseconds(time.tv_sec, time.tv_nsec)
}

pub(super) fn displace(_path: &Path, change: impl Fn() -> io::Result<()>) -> io::Result<()> {
    change()
}

pub(super) fn sweep(_directory: &Path) {}
