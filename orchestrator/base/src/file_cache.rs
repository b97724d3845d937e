//! Keeps in memory what was worked out from a file, for as long as its stamp vouches for it.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use rustc_hash::FxHashMap;

use crate::disk::{Disk, Stamp};
use crate::parallel::lock;

pub struct FileCache<T>(Mutex<FxHashMap<PathBuf, (Stamp, T)>>);

impl<T> Default for FileCache<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> FileCache<T> {
    /// `stamp` is the file's, taken just now. What `read` gives is not kept if that is racy.
    pub fn get(&self, disk: &dyn Disk, path: &Path, stamp: Stamp, read: impl FnOnce() -> T) -> T {
        if let Some((_, value)) = lock(&self.0).get(path).filter(|(then, _)| *then == stamp) {
            return value.clone();
        }
        let is_racy = stamp.is_racy(disk.now());
        let value = read();
        if !is_racy {
            lock(&self.0).insert(path.to_owned(), (stamp, value.clone()));
        }
        value
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::RealDisk;

    #[test]
    fn a_value_is_kept_while_a_stamp_that_is_not_racy_stays() {
        let cache = FileCache::default();
        let get = |changed, value| {
            cache.get(&RealDisk, "a.h".as_ref(), Stamp { size: 1, modified: 1, changed, inode: 1 }, || value)
        };
        assert_eq!([get(1, "first"), get(1, "second"), get(2, "third")], ["first", "first", "third"]);
        assert_eq!([get(i64::MAX, "fourth"), get(i64::MAX, "fifth")], ["fourth", "fifth"]);
    }
}
