//! Takes the stamps of many files in one directory.

use std::io;
use std::path::Path;

use super::{Disk, RealDisk, Stamp};

/// On Unix it is held open, so that the system resolves its path once for all its files.
pub struct Directory<'a> {
    path: &'a Path,
    #[cfg(unix)]
    handle: rustix::io::Result<rustix::fd::OwnedFd>,
    /// The kernel's name for it with a separator at the end, and its id. `None` if there is no such directory.
    #[cfg(not(unix))]
    found: Option<(Option<Vec<u16>>, u64)>,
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

    /// What [`Self::comparable_stamp`] gives for a file that has this stamp.
    pub fn comparable(&self, stamp: Stamp) -> Stamp {
        stamp
    }

    /// As [`Self::stamp`], in a form that may be quicker to get.
    pub fn comparable_stamp(&self, name: &Path) -> io::Result<Option<Stamp>> {
        self.stamp(name)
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
        let found = match RealDisk.examine(path) {
            Ok(found) => found.map(|(stamp, _)| (super::system::kernel_name(&crate::listing(path)), stamp.inode)),
            Err(_) => Some((None, 0)),
        };
        Self { path, found }
    }

    /// What [`Self::comparable_stamp`] gives for a file that has this stamp. Renaming a file sets its change time, so
    /// only the directory needs an id, for the case that it is swapped with another.
    pub fn comparable(&self, stamp: Stamp) -> Stamp {
        Stamp { inode: self.found.as_ref().map_or(0, |(_, id)| *id), ..stamp }
    }

    /// As [`Disk::stamp`], for a path relative to the directory. Listing the directory would be quicker, but NTFS does
    /// not keep its entries up to date for a file with several names, or one that is still open.
    pub fn stamp(&self, name: &Path) -> io::Result<Option<Stamp>> {
        if self.found.is_some() { RealDisk.stamp(&self.path.join(name)) } else { Ok(None) }
    }

    /// As [`Self::stamp`], in a form that may be quicker to get.
    pub fn comparable_stamp(&self, name: &Path) -> io::Result<Option<Stamp>> {
        let Some((directory, _)) = &self.found else { return Ok(None) };
        // The kernel takes a name as it is, where other programs resolve slashes and drop a last dot or space.
        let plain = name.to_str().filter(|name| !name.contains(['/', '\\']) && !name.ends_with(['.', ' ']));
        let whole =
            |(directory, name): (&Vec<u16>, &str)| directory.iter().copied().chain(name.encode_utf16()).collect();
        let whole: Option<Vec<u16>> = directory.as_ref().zip(plain).map(whole);
        let stamp = match whole.map(|whole| super::system::examine_by_name(&whole)) {
            Some(Ok(entry)) if !entry.is_directory && !entry.is_link => Some(entry.stamp),
            Some(Err(error)) if error.kind() == io::ErrorKind::NotFound => None,
            _ => self.stamp(name)?,
        };
        Ok(stamp.map(|stamp| self.comparable(stamp)))
    }
}
