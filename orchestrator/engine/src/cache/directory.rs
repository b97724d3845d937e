//! A store in a directory of this machine, which several builds may use at once.
//!
//! ```text
//! v1/ledger     the size and the counts
//! v1/3f/3f09…   an entry, dated by its last use
//! ```
//!
//! An entry gets its name by a rename, so it is whole or absent. Nothing is synced, since a torn one is only a miss.
//! Only files that are named as entries are ever removed, and a `v1` that is somebody else's is not touched at all.

use std::fs::{self, DirEntry, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use opforge_base::stored::log_failure;
use opforge_base::{Digest, naming};

use super::statistics::{self, StatisticsFile};
use super::{CacheEvent, Store, entry};

/// Files take whole blocks, and most entries are small.
const BLOCK: u64 = 4096;

pub struct Directory {
    root: PathBuf,
    limit: u64,
    is_usable: OnceLock<bool>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    pub bytes: u64,
    pub hits: u64,
    pub misses: u64,
    pub uncacheable: u64,
}

impl Directory {
    /// Touches nothing until it is used. `limit` is in bytes.
    pub fn new(path: &Path, limit: u64) -> Self {
        Self { root: path.join("v1"), limit, is_usable: OnceLock::new() }
    }

    pub fn statistics(&self) -> io::Result<Statistics> {
        self.prune(u64::MAX)
    }

    /// Removes what was used longest ago until the rest fits in `bytes`, and tells what is left.
    pub fn prune(&self, bytes: u64) -> io::Result<Statistics> {
        if !self.root.exists() {
            return Ok(Statistics::default());
        }
        self.create()?;
        let mut file = StatisticsFile::open(&self.root)?;
        self.shrink(&mut file, bytes);
        let [hits, misses, uncacheable] = file.counts;
        file.save().map(|bytes| Statistics { bytes, hits, misses, uncacheable })
    }

    /// Removes every entry, and starts the counts anew.
    pub fn clear(&self) -> io::Result<Statistics> {
        if self.prune(0)? != Statistics::default() {
            let mut file = StatisticsFile::open(&self.root)?;
            file.counts = [0; 3];
            file.save()?;
        }
        self.statistics()
    }

    fn is_usable(&self) -> bool {
        let create = || self.create().inspect_err(|error| tracing::debug!("the local cache is not used: {error}"));
        *self.is_usable.get_or_init(|| create().is_ok())
    }

    /// Whoever can write here decides what gets linked, and whoever can read sees the code.
    fn create(&self) -> io::Result<()> {
        create_private(&self.root).map_err(|error| naming("create", &self.root, &error))?;
        if !self.is_a_cache() {
            return Err(io::Error::other(format!(
                "{} was not made by opforge, and is left alone",
                self.root.display()
            )));
        }
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, PermissionsExt};
            let metadata = fs::symlink_metadata(&self.root)?;
            if metadata.uid() != rustix::process::geteuid().as_raw() || !metadata.is_dir() {
                return Err(io::Error::other(format!("{} is not a directory of this user's", self.root.display())));
            }
            if metadata.mode() & 0o077 != 0 {
                fs::set_permissions(&self.root, fs::Permissions::from_mode(0o700))?;
            }
        }
        Ok(())
    }

    /// An intact file of statistics shows that it is. Otherwise it must hold nothing but what a cache would, whole or damaged.
    fn is_a_cache(&self) -> bool {
        let recorded = fs::read(self.root.join(statistics::NAME)).ok();
        if recorded.as_deref().and_then(statistics::decode).is_some() {
            return true;
        }
        let mut has_shards = false;
        for shard in list(&self.root).filter(|entry| entry.file_name() != statistics::NAME) {
            if !is_shard(&shard) || !list(&shard.path()).all(|file| is_entry(&shard, &file)) {
                return false;
            }
            has_shards = true;
        }
        // Another build may have made that file since it was looked for.
        let has_statistics = self.root.join(statistics::NAME).exists();
        match (has_shards, has_statistics) {
            (false, _) => recorded.is_none_or(|bytes| bytes.is_empty()),
            (true, true) => true,
            // Other programs name files after hashes too, but only an entry of ours holds its own checksum.
            (true, false) => self.entries().next().is_none() || self.entries().any(|file| has_valid_checksum(&file)),
        }
    }

    fn entries(&self) -> impl Iterator<Item = DirEntry> {
        list(&self.root)
            .filter(is_shard)
            .flat_map(|shard| list(&shard.path()).filter(move |file| is_entry(&shard, file)))
    }

    fn path(&self, key: Digest) -> PathBuf {
        self.root.join(format!("{key:.2}")).join(key.to_string())
    }

    /// Measures the directory anew. What killed builds left ages like the rest.
    fn shrink(&self, file: &mut StatisticsFile, bytes: u64) {
        let files = self.entries().filter_map(|file| {
            let metadata = file.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len().next_multiple_of(BLOCK).max(BLOCK), file.path()))
        });
        let mut files: Vec<(SystemTime, u64, PathBuf)> = files.collect();
        files.sort_unstable();
        let mut size: u64 = files.iter().map(|(_, size, _)| size).sum();
        for (_, own, path) in files {
            size -= if size > bytes && fs::remove_file(path).is_ok() { own } else { 0 };
        }
        file.size = Some(size);
    }

    /// The size is recorded before the entry is written, so that a kill leaves it too high and never too low.
    fn make_room(&self, bytes: u64) -> io::Result<()> {
        let mut file = StatisticsFile::open(&self.root)?;
        if file.size.is_none_or(|size| size.saturating_add(bytes) > self.limit) {
            // With a tenth to spare, the next entries need no walk over the directory.
            self.shrink(&mut file, (self.limit - bytes).min(self.limit / 10 * 9));
        }
        file.size = file.size.map(|size| size + bytes);
        file.save().map(drop)
    }

    fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        static WRITES: AtomicU64 = AtomicU64::new(0);
        self.make_room((bytes.len() as u64).next_multiple_of(BLOCK))?;
        create_private(path.parent().unwrap_or(path))?;
        let partial = path.with_extension(format!("{}-{}", std::process::id(), WRITES.fetch_add(1, Ordering::Relaxed)));
        let written = private_file().create_new(true).open(&partial)?.write_all(bytes);
        written.and_then(|()| fs::rename(&partial, path)).inspect_err(|_| _ = fs::remove_file(&partial))
    }
}

impl Store for Directory {
    fn get(&self, key: Digest) -> Option<Vec<u8>> {
        let path = self.is_usable().then(|| self.path(key))?;
        // Windows changes a date only through a handle that may write.
        let mut file = private_file().open(&path).or_else(|_| File::open(&path)).ok()?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        let _ = file.set_modified(SystemTime::now());
        Some(bytes)
    }

    fn put(&self, key: Digest, bytes: &[u8]) {
        let fits = (bytes.len() as u64).next_multiple_of(BLOCK) <= self.limit;
        if fits && self.is_usable() && self.get(key).is_none_or(|old| old != bytes) {
            log_failure("a cache entry", self.write(&self.path(key), bytes));
        }
    }

    fn count(&self, event: CacheEvent) {
        if let Some(mut file) = self.is_usable().then(|| StatisticsFile::open(&self.root).ok()).flatten() {
            file.counts[event as usize] = file.counts[event as usize].saturating_add(1);
            log_failure("the count of a cache event", file.save());
        }
    }
}

fn list(directory: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    fs::read_dir(directory).into_iter().flatten().flatten()
}

fn is_hexadecimal(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

fn is_shard(entry: &DirEntry) -> bool {
    is_hexadecimal(&entry.file_name().to_string_lossy(), 2) && entry.file_type().is_ok_and(|kind| kind.is_dir())
}

/// Whether the file is named as an entry of that shard, or as one that a killed build left half written.
fn is_entry(shard: &DirEntry, file: &DirEntry) -> bool {
    let name = file.file_name();
    let name = name.to_string_lossy();
    let (key, writer) = name.split_once('.').unwrap_or((&name, ""));
    is_hexadecimal(key, 64)
        && shard.file_name() == key[..2]
        && writer.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-')
}

fn has_valid_checksum(file: &DirEntry) -> bool {
    let Ok(key) = blake3::Hash::from_hex(file.file_name().as_encoded_bytes()) else { return false };
    fs::read(file.path()).is_ok_and(|bytes| entry::verify(Digest(key.into()), &bytes).is_some())
}

fn create_private(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

pub(super) fn private_file() -> fs::OpenOptions {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).write(true);
    options
}
