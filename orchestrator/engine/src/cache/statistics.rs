//! A cache directory's size and counts, in a file that is also its lock.

use std::fs::{File, TryLockError};
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use opforge_base::naming;

use super::directory::private_file;

pub(super) const NAME: &str = "ledger";

/// A holder that was stopped, as by Ctrl-Z, must not stop every other build.
const LOCK_TIMEOUT: Duration = Duration::from_secs(2);

/// Nobody else can open it until it is dropped.
pub(super) struct StatisticsFile {
    file: File,
    /// At least the bytes that the entries take. `None` if the directory must be measured.
    pub size: Option<u64>,
    /// By [`CacheEvent`](super::CacheEvent).
    pub counts: [u64; 3],
}

impl StatisticsFile {
    pub(super) fn open(directory: &Path) -> io::Result<Self> {
        let path = directory.join(NAME);
        let open = || {
            let (mut file, start) = (private_file().create(true).open(&path)?, Instant::now());
            while let Err(error) = file.try_lock() {
                match error {
                    TryLockError::WouldBlock if start.elapsed() < LOCK_TIMEOUT => {
                        std::thread::sleep(Duration::from_micros(200));
                    }
                    error => return Err(error.into()),
                }
            }
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            let (size, counts) = decode(&bytes).unwrap_or_default();
            Ok(Self { file, size, counts })
        };
        open().map_err(|error| naming("lock", &path, &error))
    }

    /// Returns the size.
    pub(super) fn save(mut self) -> io::Result<u64> {
        self.file.rewind()?;
        self.file.write_all(&encode(&(self.size, self.counts)))?;
        Ok(self.size.unwrap_or(0))
    }
}

impl Drop for StatisticsFile {
    /// Closing would not be enough while a tool that is being started holds a copy of the descriptor.
    fn drop(&mut self) {
        let _ = self.file.unlock();
    }
}

/// `None` if the file is empty or damaged.
pub(super) fn decode(bytes: &[u8]) -> Option<(Option<u64>, [u64; 3])> {
    postcard::from_bytes(bytes).ok().filter(|fields| bytes.starts_with(&encode(fields)))
}

/// The fields and their CRC-32.
fn encode(fields: &(Option<u64>, [u64; 3])) -> Vec<u8> {
    let bytes = opforge_base::stored::to_bytes(fields);
    [&bytes[..], &crc32fast::hash(&bytes).to_le_bytes()].concat()
}
