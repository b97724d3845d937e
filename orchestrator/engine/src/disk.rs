//! The engine's only way to files and to the clock that dates them.

use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::path::Path;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::digest::Digest;

/// A file's identity. While it stays equal, the content is taken to be the same; it is never compared for age.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub size: u64,
    /// Nanoseconds since 1970, as is `changed`.
    pub modified: i64,
    /// The ctime, which `cp -p` and `touch -d` cannot set back.
    pub changed: i64,
    pub inode: u64,
}

/// Errors name the path.
pub trait Disk: Send + Sync {
    /// Follows links. `None` if there is no such file, or it is a folder.
    fn stamp(&self, path: &Path) -> io::Result<Option<Stamp>>;
    /// False only if it is certain that there is no such folder.
    fn may_have_folder(&self, path: &Path) -> bool;
    fn digest(&self, path: &Path) -> io::Result<Digest>;
    fn read(&self, path: &Path) -> io::Result<Vec<u8>>;
    /// Replaces the file at once, creating its folder.
    fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()>;
    fn append(&self, path: &Path, bytes: &[u8]) -> io::Result<()>;
    /// Succeeds if there is no such file.
    fn remove(&self, path: &Path) -> io::Result<()>;
    fn create_folder(&self, path: &Path) -> io::Result<()>;
    /// The time that a file changed now would get.
    fn now(&self) -> i64;
}

/// Looks at many files at about one time. Most places in which a header was sought lie in folders that do not exist,
/// and one look at the folder answers for them all.
pub struct Survey<'a> {
    pub(crate) disk: &'a dyn Disk,
    folders: FxHashMap<OsString, bool>,
}

impl<'a> Survey<'a> {
    pub fn new(disk: &'a dyn Disk) -> Self {
        Self { disk, folders: FxHashMap::default() }
    }

    /// As [`Disk::stamp`].
    pub fn stamp(&mut self, path: &Path) -> io::Result<Option<Stamp>> {
        let Some(folder) = path.parent() else { return self.disk.stamp(path) };
        let exists = match self.folders.get(folder.as_os_str()) {
            Some(&exists) => exists,
            None => *self.folders.entry(folder.into()).or_insert(self.disk.may_have_folder(folder)),
        };
        if exists { self.disk.stamp(path) } else { Ok(None) }
    }
}

pub struct RealDisk;

impl Disk for RealDisk {
    fn stamp(&self, path: &Path) -> io::Result<Option<Stamp>> {
        let look = || {
            let own = fs::symlink_metadata(path)?;
            if !own.is_symlink() {
                return Ok((!own.is_dir()).then(|| stamp_of(&own)));
            }
            // A link that was turned to an old file is as new as the turning.
            let target = fs::metadata(path)?;
            let changed = stamp_of(&own).changed.max(stamp_of(&target).changed);
            Ok((!target.is_dir()).then(|| Stamp { changed, ..stamp_of(&target) }))
        };
        look().or_else(|error| if is_absence(&error) { Ok(None) } else { Err(naming("examine", path, &error)) })
    }

    fn may_have_folder(&self, path: &Path) -> bool {
        fs::metadata(path).map_or_else(|error| !is_absence(&error), |metadata| metadata.is_dir())
    }

    fn digest(&self, path: &Path) -> io::Result<Digest> {
        let hash = || {
            // A device such as /dev/zero may have no end.
            let length = fs::metadata(path)?.len();
            let mut hasher = blake3::Hasher::new();
            if length > 0 {
                hasher.update_reader(fs::File::open(path)?)?;
            }
            Ok(Digest(hasher.finalize().into()))
        };
        hash().map_err(|error| naming("read", path, &error))
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        fs::read(path).map_err(|error| naming("read", path, &error))
    }

    fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        path.parent().map_or(Ok(()), |folder| self.create_folder(folder))?;
        let mut partial = path.as_os_str().to_owned();
        partial.push("~");
        fs::write(&partial, bytes).and_then(|()| fs::rename(&partial, path)).map_err(|error| {
            let _ = fs::remove_file(&partial);
            naming("write", path, &error)
        })
    }

    fn append(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let file = fs::OpenOptions::new().append(true).open(path);
        file.and_then(|mut file| file.write_all(bytes)).map_err(|error| naming("write", path, &error))
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        match fs::remove_file(path) {
            Err(error) if !is_absence(&error) => Err(naming("remove", path, &error)),
            _ => Ok(()),
        }
    }

    fn create_folder(&self, path: &Path) -> io::Result<()> {
        fs::create_dir_all(path).map_err(|error| naming("create", path, &error))
    }

    #[cfg(target_os = "linux")]
    fn now(&self) -> i64 {
        // Files are dated by the coarse clock, which runs up to a tick behind the usual one.
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: `time` is a valid place for the result, and the clock exists on every Linux.
        unsafe { libc::clock_gettime(libc::CLOCK_REALTIME_COARSE, &mut time) };
        std::time::Duration::new(time.tv_sec as u64, time.tv_nsec as u32).as_nanos() as i64
    }

    #[cfg(not(target_os = "linux"))]
    fn now(&self) -> i64 {
        // Windows dates files by a clock that ticks every 16 ms.
        nanoseconds(std::time::SystemTime::now()) - 16_000_000
    }
}

fn is_absence(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory | io::ErrorKind::InvalidFilename)
}

pub(crate) fn naming(verb: &str, path: &Path, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot {verb} {}: {error}", path.display()))
}

#[cfg(unix)]
fn stamp_of(metadata: &fs::Metadata) -> Stamp {
    use std::os::unix::fs::MetadataExt;
    let time = |seconds: i64, nanoseconds| seconds.wrapping_mul(1_000_000_000).wrapping_add(nanoseconds);
    Stamp {
        size: metadata.len(),
        modified: time(metadata.mtime(), metadata.mtime_nsec()),
        changed: time(metadata.ctime(), metadata.ctime_nsec()),
        inode: metadata.ino(),
    }
}

/// The standard library gives neither a change time nor a file id here; the creation time tells a replaced file.
#[cfg(not(unix))]
fn stamp_of(metadata: &fs::Metadata) -> Stamp {
    let modified = metadata.modified().map_or(0, nanoseconds);
    Stamp { size: metadata.len(), modified, changed: modified, inode: metadata.created().map_or(0, nanoseconds) as u64 }
}

#[cfg(not(target_os = "linux"))]
fn nanoseconds(time: std::time::SystemTime) -> i64 {
    time.duration_since(std::time::UNIX_EPOCH).map_or(0, |since| since.as_nanos() as i64)
}
