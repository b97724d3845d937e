//! Looks at files, and dates them as ninja's logs do.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::Path;

use bytemuck::{Pod, Zeroable};

use crate::error::{Error, Result, show};
use crate::names::{hash, hash_numbers};
use crate::paths::to_path;

/// Nanoseconds since 1970 or, on Windows, tenths of a microsecond since about 2001.
pub(crate) type Time = i64;

pub(crate) const SECOND: Time = if cfg!(windows) { 10_000_000 } else { 1_000_000_000 };
/// The size that marks a folder.
const FOLDER: u64 = u64::MAX;
/// Larger files are known by their size and date.
const HASHED_UP_TO: u64 = 64 << 20;

/// All zero for a file that is not there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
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

    pub(crate) fn is_folder(&self) -> bool {
        self.size == FOLDER
    }

    pub(crate) fn is_file(&self) -> bool {
        self.exists() && !self.is_folder()
    }

    /// Whether a change after `now` is sure to give another stamp. Some file systems count in steps of two seconds.
    pub(crate) fn is_settled(&self, now: Time) -> bool {
        self.changed.saturating_add(if self.changed % SECOND == 0 { 2 * SECOND } else { 0 }) < now
    }

    #[cfg(unix)]
    pub(crate) fn of(metadata: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        let times = [[metadata.mtime(), metadata.mtime_nsec()], [metadata.ctime(), metadata.ctime_nsec()]];
        Self::new(times, (!metadata.is_dir()).then_some(metadata.len()), metadata.ino())
    }

    /// Each time is seconds and nanoseconds. A folder has no `size`.
    #[cfg(unix)]
    fn new([modified, changed]: [[i64; 2]; 2], size: Option<u64>, inode: u64) -> Self {
        let time = |[seconds, nanoseconds]: [i64; 2]| seconds.wrapping_mul(SECOND).wrapping_add(nanoseconds);
        // Flatpak dates every file at zero.
        let modified = if modified[0] == 0 { 1 } else { time(modified) };
        Self { modified, changed: time(changed), size: size.unwrap_or(FOLDER), inode }
    }

    /// The standard library gives neither a change time nor a file id here; the creation time tells a replaced file.
    #[cfg(windows)]
    pub(crate) fn of(metadata: &Metadata) -> Self {
        use std::os::windows::fs::MetadataExt;
        let time = |ticks: u64| (ticks as i64).wrapping_sub(NINJA_EPOCH * SECOND);
        Self {
            modified: time(metadata.last_write_time()),
            changed: time(metadata.last_write_time().max(metadata.creation_time())),
            size: if metadata.is_dir() { FOLDER } else { metadata.len() },
            inode: metadata.creation_time(),
        }
    }
}

/// In seconds after 1601.
const NINJA_EPOCH: i64 = 12_622_770_400;

/// By this machine's clock, which may not be the one that dates the files.
pub(crate) fn now() -> Time {
    let since_1970 = std::time::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_nanos() as i64);
    if cfg!(windows) { since_1970 / 100 + (11_644_473_600 - NINJA_EPOCH) * SECOND } else { since_1970 }
}

pub(crate) fn stat(path: &[u8]) -> Result<Stamp> {
    look(&to_path(path)).map_err(|error| Error::of(format_args!("stat({})", show(path)), &error))
}

pub(crate) fn look(path: &Path) -> io::Result<Stamp> {
    match fs::metadata(path) {
        Ok(metadata) => Ok(Stamp::of(&metadata)),
        Err(error) if is_absence(&error) => Ok(Stamp::default()),
        Err(error) => Err(error),
    }
}

/// Looks at files by name, so that the system resolves the way to their folder only once. Where that gives no stamp,
/// [`stat`] must tell why.
#[cfg(target_os = "linux")]
#[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
pub(crate) fn within(folder: &[u8]) -> Option<impl Fn(&[u8]) -> Option<Stamp> + use<>> {
    use rustix::fs::{AtFlags, FileType, Mode, OFlags, open, statat};
    let folder = open(folder, OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty()).ok()?;
    Some(move |name: &[u8]| {
        let found = statat(&folder, name, AtFlags::empty()).ok()?;
        let modified = [found.st_mtime as i64, found.st_mtime_nsec as i64];
        let changed = [found.st_ctime as i64, found.st_ctime_nsec as i64];
        let size = (!FileType::from_raw_mode(found.st_mode).is_dir()).then_some(found.st_size as u64);
        Some(Stamp::new([modified, changed], size, found.st_ino as u64))
    })
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn within(_folder: &[u8]) -> Option<impl Fn(&[u8]) -> Option<Stamp> + use<>> {
    None::<fn(&[u8]) -> Option<Stamp>>
}

pub(crate) fn is_absence(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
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
    (Stamp::of(&file.metadata().ok()?) == stamp).then_some(sum)
}

/// Gives the file new content at once.
pub(crate) fn replace(path: &Path, parts: &[&[u8]]) -> io::Result<()> {
    use io::Write;
    let mut partial = path.as_os_str().to_owned();
    partial.push(format!(".{}.tmp", std::process::id()));
    let write = |mut file: File| parts.iter().try_for_each(|part| file.write_all(part));
    File::create(&partial).and_then(write).and_then(|()| fs::rename(&partial, path)).inspect_err(|_| {
        let _ = fs::remove_file(&partial);
    })
}

pub(crate) fn create_folder_of(path: &[u8]) -> Result {
    let path = to_path(path);
    let Some(folder) = path.parent().filter(|folder| !folder.as_os_str().is_empty() && !folder.exists()) else {
        return Ok(());
    };
    fs::create_dir_all(folder).map_err(|error| Error::of(format_args!("mkdir({})", folder.display()), &error))
}

/// Removes a file or an empty folder, and tells whether it was there.
pub(crate) fn remove(path: &[u8]) -> Result<bool> {
    let place = to_path(path);
    let is_folder = || fs::symlink_metadata(&place).is_ok_and(|metadata| metadata.is_dir());
    match fs::remove_file(&place).or_else(|error| if is_folder() { fs::remove_dir(&place) } else { Err(error) }) {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        Err(error) => Err(Error::of(format_args!("remove({})", show(path)), &error)),
    }
}
