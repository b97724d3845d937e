//! Takes the stamps of many files in one directory.

use std::io;
use std::path::Path;

use super::{Disk, RealDisk, Stamp};

/// On Unix it is held open, so that the system resolves its path once for all its files.
pub struct Directory<'a> {
    path: &'a Path,
    #[cfg(unix)]
    handle: rustix::io::Result<rustix::fd::OwnedFd>,
    #[cfg(not(unix))]
    may_exist: bool,
}

#[cfg(unix)]
impl<'a> Directory<'a> {
    pub fn open(path: &'a Path) -> Self {
        use rustix::fs::{Mode, OFlags};
        let flags = OFlags::DIRECTORY | OFlags::CLOEXEC;
        #[cfg(target_os = "linux")]
        let flags = flags | OFlags::PATH;
        Self { path, handle: rustix::fs::open(path, flags, Mode::empty()) }
    }

    /// As [`Disk::stamp`], for a path relative to the directory.
    #[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
    pub fn stamp(&self, name: &Path) -> io::Result<Option<Stamp>> {
        use rustix::fs::{AtFlags, FileType, statat};
        let found = self.handle.as_ref().map_err(|&error| error);
        match found.and_then(|handle| statat(handle, name, AtFlags::SYMLINK_NOFOLLOW)) {
            Ok(found) if FileType::from_raw_mode(found.st_mode) == FileType::RegularFile => Ok(Some(Stamp {
                size: found.st_size as u64,
                modified: super::system::nanoseconds(found.st_mtime as i64, found.st_mtime_nsec as i64),
                changed: super::system::nanoseconds(found.st_ctime as i64, found.st_ctime_nsec as i64),
                inode: found.st_ino as u64,
            })),
            Err(rustix::io::Errno::NOENT) => Ok(None),
            _ => RealDisk.stamp(&self.path.join(name)),
        }
    }
}

#[cfg(not(unix))]
impl<'a> Directory<'a> {
    pub fn open(path: &'a Path) -> Self {
        Self { path, may_exist: RealDisk.may_have_directory(path) }
    }

    /// As [`Disk::stamp`], for a path relative to the directory. Listing the directory would be quicker, but NTFS does
    /// not keep its entries up to date for a file with several names, or one that is still open.
    pub fn stamp(&self, name: &Path) -> io::Result<Option<Stamp>> {
        if self.may_exist { RealDisk.stamp(&self.path.join(name)) } else { Ok(None) }
    }
}
