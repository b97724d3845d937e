//! Keeps two builds out of one directory.

use std::fs::{File, OpenOptions, TryLockError};
use std::io;
use std::path::Path;
use std::time::Duration;

use opforge_base::naming;

use crate::Cancel;

/// A lock of the operating system, which, unlike a marker file, ends with its holder however that ends.
#[derive(Debug)]
pub struct Lock(#[cfg_attr(not(unix), expect(dead_code, reason = "it is only held"))] pub(crate) File);

impl Lock {
    /// Calls `waiting` once if another build holds the lock. `None` if the wait was cancelled.
    pub fn acquire(path: &Path, cancel: &Cancel, waiting: impl FnOnce()) -> io::Result<Option<Self>> {
        let mut waiting = Some(waiting);
        while !cancel.is_set() {
            if let Some(lock) = Self::try_acquire(path)? {
                return Ok(Some(lock));
            }
            if let Some(waiting) = waiting.take() {
                waiting();
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(None)
    }

    /// `None` if another build holds the lock.
    pub fn try_acquire(path: &Path) -> io::Result<Option<Self>> {
        let file = OpenOptions::new().create(true).append(true).read(true).open(path);
        let file = file.map_err(|error| naming("create", path, &error))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(naming("lock", path, &error)),
        }
    }
}
