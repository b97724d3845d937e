//! The base crate's stamps in the units of ninja's logs, hashes of contents, and file operations with ninja's errors.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use bytemuck::{Pod, Zeroable};
use opforge_base::{Directory, Disk, RealDisk, is_absence};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, show};
use crate::names::{hash, hash_numbers};
use crate::paths::to_path;

/// Nanoseconds since 1970 or, on Windows, tenths of a microsecond since about 2001.
pub(crate) type Time = i64;

pub(crate) const SECOND: Time = if cfg!(windows) { 10_000_000 } else { 1_000_000_000 };
/// The seconds from 1970 to the start of ninja's time.
const EPOCH: i64 = if cfg!(windows) { 12_622_770_400 - 11_644_473_600 } else { 0 };
const NANOSECONDS_IN_TICK: i64 = 1_000_000_000 / SECOND;
/// The size that marks a directory.
const DIRECTORY: u64 = u64::MAX;
/// Larger files are known by their size and date.
const HASHED_UP_TO: u64 = 64 << 20;

/// An [`opforge_base::Stamp`] as the flat tables hold it. All zero for a file that is not there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub(crate) struct Stamp {
    pub modified: Time,
    /// The ctime, which nobody can set.
    pub changed: Time,
    pub size: u64,
    pub inode: u64,
}

impl Stamp {
    pub(crate) fn exists(&self) -> bool {
        self.modified != 0
    }

    pub(crate) fn is_directory(&self) -> bool {
        self.size == DIRECTORY
    }

    pub(crate) fn is_file(&self) -> bool {
        self.exists() && !self.is_directory()
    }

    /// Whether it is not racy: a change after `now` is sure to give another stamp.
    pub(crate) fn is_reliable(&self, now: Time) -> bool {
        let stamp = opforge_base::Stamp { size: 0, modified: 0, changed: to_nanoseconds(self.changed), inode: 0 };
        !stamp.is_racy(to_nanoseconds(now))
    }

    fn new(stamp: opforge_base::Stamp, is_directory: bool) -> Self {
        // Flatpak dates every file at zero.
        let modified = if (0..1_000_000_000).contains(&stamp.modified) { 1 } else { from_nanoseconds(stamp.modified) };
        let size = if is_directory { DIRECTORY } else { stamp.size };
        Self { modified, changed: from_nanoseconds(stamp.changed), size, inode: stamp.inode }
    }
}

fn from_nanoseconds(since_1970: i64) -> Time {
    since_1970 / NANOSECONDS_IN_TICK - EPOCH * SECOND
}

fn to_nanoseconds(time: Time) -> i64 {
    time.saturating_add(EPOCH * SECOND).saturating_mul(NANOSECONDS_IN_TICK)
}

/// By this machine's clock, which may not be the one that dates the files.
pub(crate) fn now() -> Time {
    from_nanoseconds(std::time::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_nanos() as i64))
}

/// The earliest date that a file changed now could get. It runs up to a tick behind [`now`].
pub(crate) fn file_clock() -> Time {
    from_nanoseconds(RealDisk.now())
}

pub(crate) fn stat(path: &[u8]) -> Result<Stamp> {
    stat_path(&to_path(path)).map_err(|error| Error::of(format_args!("stat({})", show(path)), &error))
}

pub(crate) fn stat_path(path: &Path) -> io::Result<Stamp> {
    Ok(RealDisk.examine(path)?.map_or_else(Stamp::default, |(stamp, is_directory)| Stamp::new(stamp, is_directory)))
}

/// The stamp of a file in an open directory. Where there is none, [`stat`] tells why.
pub(crate) fn stat_in(directory: &Directory<'_>, name: &[u8]) -> Option<Stamp> {
    let stamp = directory.stamp(&to_path(name)).ok().filter(|_| !name.is_empty())??;
    Some(Stamp::new(stamp, false))
}

/// Empty if there is no such file.
pub(crate) fn read_or_empty(path: &Path) -> io::Result<Vec<u8>> {
    fs::read(path).or_else(|error| if is_absence(&error) { Ok(Vec::new()) } else { Err(error) })
}

/// The hash of what the file held when it had `stamp`, or 0 if that cannot be told.
pub(crate) fn content(path: &[u8], stamp: Stamp) -> u64 {
    match stamp.size {
        _ if !stamp.is_file() => 0,
        // Devices and pipes have no size either, and must not be read.
        0 => 1,
        1..=HASHED_UP_TO => hash_file(&to_path(path), stamp).unwrap_or(0),
        _ => hash_numbers(&[stamp.size, stamp.modified as u64]),
    }
}

fn hash_file(path: &Path, stamp: Stamp) -> Option<u64> {
    let mut file = File::open(path).ok()?;
    let (mut sum, mut block) = (0, vec![0; stamp.size.min(256 << 10) as usize]);
    for start in (0..stamp.size).step_by(block.len()) {
        block.truncate((stamp.size - start) as usize);
        file.read_exact(&mut block).ok()?;
        sum = hash_numbers(&[sum, hash(&block)]);
    }
    (stat_path(path).ok()? == stamp).then_some(sum)
}

pub(crate) fn create_directory_of(path: &[u8]) -> Result {
    let path = to_path(path);
    let Some(directory) = path.parent().filter(|directory| !directory.as_os_str().is_empty() && !directory.exists())
    else {
        return Ok(());
    };
    fs::create_dir_all(directory).map_err(|error| Error::of(format_args!("mkdir({})", directory.display()), &error))
}

/// Removes a file or an empty directory, and tells whether it was there.
pub(crate) fn remove(path: &[u8]) -> Result<bool> {
    let place = to_path(path);
    let is_directory = || fs::symlink_metadata(&place).is_ok_and(|metadata| metadata.is_dir());
    match fs::remove_file(&place).or_else(|error| if is_directory() { fs::remove_dir(&place) } else { Err(error) }) {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        Err(error) => Err(Error::of(format_args!("remove({})", show(path)), &error)),
    }
}
