//! How very many files stood at one time, in a form that is quick to hold against the disk.
//!
//! Paths are grouped by folder, so that the system resolves each folder once, and a group's stamps are kept as one hash.

use std::ffi::OsStr;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};

use opforge_base::Digest;
use opforge_base::par_for_each;
use opforge_base::{Disk, RealDisk, Stamp};

/// Small enough to share the work evenly.
const GROUP: usize = 256;
/// Fewer files than this are reached from the folder above, which is quicker than opening their own.
const WORTH_OPENING: usize = 16;
const GROUPS_PER_THREAD: usize = 8;

/// What is to be known of one path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// As [`Disk::stamp`] has it, to which a folder is no file.
    File(Option<Stamp>),
    /// Whatever is there. A folder's stamp changes with its list of names.
    Entry(Option<Stamp>),
}

#[derive(Serialize, Deserialize)]
pub struct Census<'a>(#[serde(borrow)] Vec<Group<'a>>);

#[derive(Serialize, Deserialize)]
struct Group<'a> {
    #[serde(with = "bytes", borrow)]
    folder: &'a [u8],
    /// Each with a zero after it.
    #[serde(with = "bytes", borrow)]
    names: &'a [u8],
    sees_folders: bool,
    stamps: Digest,
}

/// serde would write a slice a byte at a time.
mod bytes {
    pub(super) fn serialize<S: serde::Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(bytes)
    }

    pub(super) fn deserialize<'a, D: serde::Deserializer<'a>>(deserializer: D) -> Result<&'a [u8], D::Error> {
        serde::Deserialize::deserialize(deserializer)
    }
}

impl Standing {
    fn stamp(self) -> Option<Stamp> {
        let (Self::File(stamp) | Self::Entry(stamp)) = self;
        stamp
    }

    /// How `path` stands now. `None` unless it has been so since before `time`, by [`Disk::now`].
    pub fn since(path: &Path, time: i64) -> Option<Self> {
        let stamp = RealDisk.entry(path).ok()?;
        // What is absent may have gone just now, which would show in the nearest folder that is there.
        let witness = stamp.or_else(|| path.ancestors().skip(1).find_map(|folder| RealDisk.entry(folder).ok()?))?;
        (!witness.is_racy(time)).then_some(Self::Entry(stamp))
    }
}

impl<'a> Census<'a> {
    /// The bytes of the census of these absolute paths.
    pub fn encode(standings: impl Iterator<Item = (&'a Path, Standing)>) -> Vec<u8> {
        let standings: Vec<_> = standings.map(|(path, standing)| (path.as_os_str().as_bytes(), standing)).collect();
        let mut counts = FxHashMap::<&[u8], usize>::default();
        for (path, standing) in &standings {
            // A folder that may not be there answers for all its names at once.
            *counts.entry(folder_of(path)).or_default() += if standing.stamp().is_some() { 1 } else { WORTH_OPENING };
        }
        let mut folders = IndexMap::<_, Vec<_>, FxBuildHasher>::default();
        for (path, standing) in standings {
            let own = folder_of(path);
            let folder =
                if counts[own] < WORTH_OPENING && own.len() > 1 { folder_of(&own[..own.len() - 1]) } else { own };
            let name = Some(&path[folder.len()..]).filter(|name| !name.is_empty()).unwrap_or(b".");
            folders.entry((folder, matches!(standing, Standing::Entry(_)))).or_default().push((name, standing.stamp()));
        }
        let chunks = folders.iter().flat_map(|(&key, files)| files.chunks(GROUP).map(move |files| (key, files)));
        let names =
            |files: &[(&[u8], _)]| files.iter().flat_map(|(name, _)| [*name, b"\0"]).collect::<Vec<_>>().concat();
        let chunks: Vec<_> = chunks.map(|(key, files)| (key, names(files), files)).collect();
        let groups = chunks.iter().map(|&((folder, sees_folders), ref names, files)| Group {
            folder,
            names,
            sees_folders,
            stamps: sum(files.iter().map(|(_, stamp)| *stamp)),
        });
        postcard::to_stdvec(&Census(groups.collect())).unwrap_or_default()
    }

    pub fn decode(bytes: &'a [u8]) -> Option<Self> {
        postcard::from_bytes(bytes).ok()
    }

    /// Whether every path stands as it did.
    pub fn holds(&self) -> bool {
        let holds = AtomicBool::new(true);
        let check = |groups: &mut dyn Iterator<Item = &Group<'_>>| {
            if !groups.take_while(|_| holds.load(Ordering::Relaxed)).all(Group::holds) {
                holds.store(false, Ordering::Relaxed);
            }
        };
        par_for_each(self.0.iter(), self.0.len() / GROUPS_PER_THREAD, check, || ());
        holds.into_inner()
    }
}

impl Group<'_> {
    /// Each with its zero.
    fn names(&self) -> impl Iterator<Item = &[u8]> {
        let mut start = 0;
        memchr::memchr_iter(0, self.names).map(move |end| &self.names[std::mem::replace(&mut start, end + 1)..=end])
    }

    fn path(&self, name: &[u8]) -> PathBuf {
        Path::new(OsStr::from_bytes(self.folder)).join(OsStr::from_bytes(&name[..name.len() - 1]))
    }

    fn holds(&self) -> bool {
        #[cfg(target_os = "linux")]
        let flags = libc::O_DIRECTORY | libc::O_PATH;
        #[cfg(not(target_os = "linux"))]
        let flags = libc::O_DIRECTORY;
        let folder = File::options().read(true).custom_flags(flags).open(OsStr::from_bytes(self.folder));
        let mut is_known = true;
        let stamps = self.names().map(|name| {
            let quick = match &folder {
                Ok(folder) => self.look(folder, name),
                Err(error) => (error.kind() == std::io::ErrorKind::NotFound).then_some(None),
            };
            let careful = if self.sees_folders { RealDisk::entry } else { <RealDisk as Disk>::stamp };
            quick.or_else(|| careful(&RealDisk, &self.path(name)).inspect_err(|_| is_known = false).ok()).flatten()
        });
        sum(stamps) == self.stamps && is_known
    }

    /// `None` for a link or an unusual error.
    #[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
    fn look(&self, folder: &File, name: &[u8]) -> Option<Option<Stamp>> {
        // SAFETY: `stat` is plain numbers, for which zero is valid.
        let mut found: libc::stat = unsafe { std::mem::zeroed() };
        // SAFETY: the name ends with a zero, and the descriptor and the place are valid.
        if unsafe { libc::fstatat(folder.as_raw_fd(), name.as_ptr().cast(), &mut found, libc::AT_SYMLINK_NOFOLLOW) } < 0
        {
            return (std::io::Error::last_os_error().kind() == std::io::ErrorKind::NotFound).then_some(None);
        }
        let time = |seconds: i64, nanoseconds| seconds.wrapping_mul(1_000_000_000).wrapping_add(nanoseconds);
        let stamp = Stamp {
            size: found.st_size as u64,
            modified: time(found.st_mtime as i64, found.st_mtime_nsec as i64),
            changed: time(found.st_ctime as i64, found.st_ctime_nsec as i64),
            inode: found.st_ino as u64,
        };
        match found.st_mode & libc::S_IFMT {
            libc::S_IFLNK => None,
            libc::S_IFDIR if !self.sees_folders => Some(None),
            _ => Some(Some(stamp)),
        }
    }
}

/// With its last slash.
fn folder_of(path: &[u8]) -> &[u8] {
    &path[..memchr::memrchr(b'/', path).map_or(0, |slash| slash + 1)]
}

fn sum(stamps: impl Iterator<Item = Option<Stamp>>) -> Digest {
    let fields = |stamp: Stamp| [stamp.size, stamp.modified as u64, stamp.changed as u64, stamp.inode];
    let numbers = stamps.flat_map(|stamp| stamp.map_or([u64::MAX; 4], fields));
    Digest::of(numbers.map(u64::to_le_bytes).collect::<Vec<_>>().as_flattened())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The folders are large and small, so that files are reached both from their own and from the one above.
    #[test]
    fn a_change_to_any_one_path_is_seen() {
        let root = tempfile::tempdir().unwrap();
        let mut paths = vec![root.path().join("absent/a.h"), root.path().join("few/absent.h")];
        for (folder, count) in [("one", 1), ("few", 3), ("many", WORTH_OPENING + 1), ("many/below", 2)] {
            for index in 0..count {
                paths.push(root.path().join(format!("{folder}/{index}.c")));
                RealDisk.write(&paths[paths.len() - 1], b"").unwrap();
            }
        }
        for changed in &paths {
            let standings = paths.iter().map(|path| (&**path, Standing::File(RealDisk.stamp(path).unwrap())));
            let bytes = Census::encode(standings);
            assert!(Census::decode(&bytes).unwrap().holds());
            RealDisk.write(changed, b"new").unwrap();
            assert!(!Census::decode(&bytes).unwrap().holds(), "{}", changed.display());
        }
    }
}
