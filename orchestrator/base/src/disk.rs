//! Files, their stamps, and the clock that dates them.

mod directory;
#[cfg_attr(unix, path = "disk/unix.rs")]
#[cfg_attr(not(unix), path = "disk/windows.rs")]
mod system;

use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::digest::{Digest, Hasher};
use crate::paths::is_listing;
pub use directory::Directory;

/// A file's identity. While it stays equal, the content is taken to be the same; it is never compared for age.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub size: u64,
    /// Nanoseconds since 1970, as is `changed`.
    pub modified: i64,
    /// The ctime, or on Windows the change time, which `cp -p` and `touch -d` cannot set back.
    pub changed: i64,
    pub inode: u64,
}

impl Stamp {
    /// Whether the file could still change and keep this stamp, at the time `now` by [`Disk::now`]. A file that is
    /// written twice within one tick of its file system's clock keeps its stamp, so a stamp vouches for the content only
    /// once that tick is over. FAT and some network mounts count in seconds.
    pub fn is_racy(self, now: i64) -> bool {
        let tick = if self.changed % 1_000_000_000 == 0 { 2_000_000_000 } else { 0 };
        self.changed.saturating_add(tick) >= now
    }
}

/// Errors name the path. A path from [`listing`](crate::listing) stands for a file that holds a directory's names.
pub trait Disk: Send + Sync {
    /// Follows links. `None` if there is no such file, or it is a directory.
    fn stamp(&self, path: &Path) -> io::Result<Option<Stamp>>;
    /// False only if it is certain that there is no such directory.
    fn may_have_directory(&self, path: &Path) -> bool;
    /// Whether the file's mode lets its owner run it. Windows has no such mode.
    fn is_executable(&self, _path: &Path) -> bool {
        false
    }
    fn digest(&self, path: &Path) -> io::Result<Digest>;
    fn read(&self, path: &Path) -> io::Result<Vec<u8>>;
    /// Replaces the file at once, creating its directory.
    fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()>;
    fn append(&self, path: &Path, bytes: &[u8]) -> io::Result<()>;
    /// Succeeds if there is no such file.
    fn remove(&self, path: &Path) -> io::Result<()>;
    fn create_directory(&self, path: &Path) -> io::Result<()>;
    /// The time that a file changed now would get.
    fn now(&self) -> i64;
}

/// Looks at many files at about one time. Most places in which a header was sought lie in directories that do not
/// exist, and one look at the directory answers for them all.
pub struct StatCache<'a> {
    pub disk: &'a dyn Disk,
    directories: FxHashMap<OsString, bool>,
}

impl<'a> StatCache<'a> {
    pub fn new(disk: &'a dyn Disk) -> Self {
        Self { disk, directories: FxHashMap::default() }
    }

    /// As [`Disk::stamp`].
    pub fn stamp(&mut self, path: &Path) -> io::Result<Option<Stamp>> {
        let Some(directory) = path.parent() else { return self.disk.stamp(path) };
        let exists = match self.directories.get(directory.as_os_str()) {
            Some(&exists) => exists,
            None => *self.directories.entry(directory.into()).or_insert(self.disk.may_have_directory(directory)),
        };
        if exists { self.disk.stamp(path) } else { Ok(None) }
    }
}

pub struct RealDisk;

/// What is at a path.
struct Entry {
    stamp: Stamp,
    is_directory: bool,
    is_link: bool,
}

impl RealDisk {
    /// Deletes the files of `directory` that were moved aside because they were in use, and no longer are.
    pub fn sweep(&self, directory: &Path) {
        system::sweep(directory);
    }

    /// As [`Disk::stamp`], for a directory too.
    pub fn entry(&self, path: &Path) -> io::Result<Option<Stamp>> {
        Ok(follow(path)?.map(|entry| entry.stamp))
    }

    /// Whether [`Self::entry`] would give this stamp for a directory. On Windows its id is not compared, which would take
    /// a handle. Renaming it sets its change time.
    pub fn is_unchanged_directory(&self, path: &Path, stamp: Stamp) -> bool {
        #[cfg(windows)]
        if let Some(Ok(now)) = system::kernel_name(path).map(|name| system::examine_by_name(&name))
            && now.is_directory
            && !now.is_link
        {
            return Stamp { inode: stamp.inode, ..now.stamp } == stamp;
        }
        self.entry(path).is_ok_and(|now| now == Some(stamp))
    }

    /// As [`Self::entry`], with whether it is a directory, and with the system's own error.
    pub fn examine(&self, path: &Path) -> io::Result<Option<(Stamp, bool)>> {
        Ok(resolve(path)?.map(|entry| (entry.stamp, entry.is_directory)))
    }

    /// As [`Disk::write`] in a directory that exists, and with the system's own error.
    ///
    /// The temporary's name is always the same, so that what a killed build left is used up by the next. Writers that
    /// hold no lock can therefore tear each other's file, and its readers must check a checksum.
    pub fn replace(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        // Not `~`, which is how editors name their backups.
        let partial = path.with_added_extension("opforge~");
        let rename = |()| system::displace(path, || fs::rename(&partial, path));
        fs::write(&partial, bytes).and_then(rename).inspect_err(|_| _ = fs::remove_file(&partial))
    }
}

fn follow(path: &Path) -> io::Result<Option<Entry>> {
    resolve(path).map_err(|error| naming("examine", path, &error))
}

fn resolve(path: &Path) -> io::Result<Option<Entry>> {
    let look = || {
        let own = system::examine(path, false)?;
        if !own.is_link {
            return Ok(Some(own));
        }
        // A link that was retargeted to an old file counts as changed when the link did.
        let target = system::examine(path, true)?;
        let changed = own.stamp.changed.max(target.stamp.changed);
        Ok(Some(Entry { stamp: Stamp { changed, ..target.stamp }, ..target }))
    };
    look().or_else(|error| if is_absence(&error) { Ok(None) } else { Err(error) })
}

impl Disk for RealDisk {
    fn stamp(&self, path: &Path) -> io::Result<Option<Stamp>> {
        let wants_directory = is_listing(path);
        let path = if wants_directory { path.components().as_path() } else { path };
        Ok(follow(path)?.filter(|entry| entry.is_directory == wants_directory).map(|entry| entry.stamp))
    }

    fn may_have_directory(&self, path: &Path) -> bool {
        fs::metadata(path).map_or_else(|error| !is_absence(&error), |metadata| metadata.is_dir())
    }

    #[cfg(unix)]
    fn is_executable(&self, path: &Path) -> bool {
        fs::metadata(path).is_ok_and(|metadata| std::os::unix::fs::MetadataExt::mode(&metadata) & 0o100 != 0)
    }

    fn digest(&self, path: &Path) -> io::Result<Digest> {
        let hash = || {
            if is_listing(path) {
                return hash_names(path);
            }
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
        path.parent().map_or(Ok(()), |directory| self.create_directory(directory))?;
        self.replace(path, bytes).map_err(|error| naming("write", path, &error))
    }

    fn append(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let file = fs::OpenOptions::new().append(true).open(path);
        file.and_then(|mut file| file.write_all(bytes)).map_err(|error| naming("write", path, &error))
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        match system::displace(path, || fs::remove_file(path)) {
            Err(error) if !is_absence(&error) => Err(naming("remove", path, &error)),
            _ => Ok(()),
        }
    }

    fn create_directory(&self, path: &Path) -> io::Result<()> {
        fs::create_dir_all(path).map_err(|error| naming("create", path, &error))
    }

    fn now(&self) -> i64 {
        system::now()
    }
}

/// Makes `link` stand for `file`, which is in the same directory. Windows lets few users make links.
pub fn link_to(file: &str, link: &Path) -> io::Result<()> {
    #[cfg(unix)]
    let result = std::os::unix::fs::symlink(file, link);
    #[cfg(not(unix))]
    let result = std::fs::copy(link.with_file_name(file), link).map(drop);
    result.map_err(|error| naming("create", link, &error))
}

fn hash_names(directory: &Path) -> io::Result<Digest> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        // Python makes it beside any module that it imports.
        if entry.file_name() == "__pycache__" {
            continue;
        }
        let kind = entry.file_type()?;
        // What a link leads to can change while the directory does not, so a link counts by its own text.
        let target = if kind.is_symlink() { fs::read_link(entry.path())? } else { PathBuf::new() };
        entries.push((entry.file_name(), kind.is_dir(), target));
    }
    entries.sort_unstable();
    let mut hasher = Hasher::default();
    for (name, is_directory, target) in entries {
        hasher.field(name.as_encoded_bytes()).field([u8::from(is_directory)]);
        hasher.field(target.as_os_str().as_encoded_bytes());
    }
    Ok(hasher.finish())
}

pub fn is_absence(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory | io::ErrorKind::InvalidFilename)
}

/// The same error, saying what was being done to which path.
pub fn naming(verb: &str, path: &Path, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot {verb} {}: {error}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::listing;

    #[test]
    fn a_file_that_is_put_back_with_its_size_and_date_has_another_stamp() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("a.h");
        let stamps = [b"1", b"2"].map(|text| {
            let mut file = fs::File::create(&path).unwrap();
            file.write_all(text).unwrap();
            file.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(1 << 30)).unwrap();
            drop(file);
            let stamp = RealDisk.stamp(&path).unwrap().unwrap();
            while RealDisk.now() <= stamp.changed {
                std::thread::yield_now();
            }
            stamp
        });
        assert_eq!(stamps[0], Stamp { changed: stamps[0].changed, ..stamps[1] });
        assert_eq!(stamps[0].modified, (1 << 30) * 1_000_000_000);
        assert_ne!(stamps[0], stamps[1]);
    }

    #[test]
    fn a_listing_changes_with_the_names_and_not_with_the_contents() {
        let directory = tempfile::tempdir().unwrap();
        let digest = || RealDisk.digest(&listing(directory.path())).unwrap();
        let empty = digest();
        RealDisk.write(&directory.path().join("a.c"), b"1").unwrap();
        let one = digest();
        RealDisk.write(&directory.path().join("a.c"), b"2").unwrap();
        assert!(empty != one && one == digest());
        assert!(RealDisk.stamp(&listing(directory.path())).unwrap().is_some());
    }

    #[test]
    fn a_directory_or_an_impossible_name_is_no_file() {
        let directory = tempfile::tempdir().unwrap();
        fs::write(directory.path().join("file"), "").unwrap();
        for name in [".", "absent", "file/", "file/below", "a*b?.h"] {
            assert_eq!(RealDisk.stamp(&directory.path().join(name)).unwrap(), None, "{name}");
        }
    }
}
