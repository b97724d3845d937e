//! A disk in memory, with a coarse clock, that can fill up or lose its user at any write.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use opforge_base::{Digest, Disk, Stamp};

#[derive(Default)]
pub(crate) struct FakeDisk(Mutex<Volume>);

#[derive(Default)]
pub(crate) struct Volume {
    pub files: BTreeMap<PathBuf, (Stamp, Vec<u8>)>,
    clock: i64,
    /// What happens after this many more writes.
    pub fault: Option<(Fault, usize)>,
    /// A user who saves this file just before or after it is next read.
    pub saver: Option<(PathBuf, Vec<u8>, Moment)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fault {
    /// One write is torn, and none follows, not even a removal.
    Crash,
    Full,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Moment {
    BeforeHash,
    AfterRead,
}

impl FakeDisk {
    pub(crate) fn volume(&self) -> MutexGuard<'_, Volume> {
        self.0.lock().unwrap()
    }

    /// As a tool writes: in place, so that a fault leaves a part.
    pub(crate) fn overwrite(&self, path: &Path, kept: &[u8], more: &[u8]) -> io::Result<()> {
        let mut volume = self.volume();
        let allowed = volume.allow();
        let length = match allowed {
            Ok(()) => more.len(),
            Err(true) => more.len() / 2,
            Err(false) => return Err(io::ErrorKind::StorageFull.into()),
        };
        volume.save(path, [kept, &more[..length]].concat());
        allowed.map_err(|_| io::ErrorKind::StorageFull.into())
    }
}

impl Volume {
    pub(crate) fn tick(&mut self) {
        self.clock += 1;
    }

    /// A time that is never a whole second, which would mark a far coarser clock.
    fn now(&self) -> i64 {
        2 * self.clock + 1
    }

    pub(crate) fn save(&mut self, path: &Path, bytes: Vec<u8>) {
        let stamp = Stamp { size: bytes.len() as u64, modified: self.now(), changed: self.now(), inode: 1 };
        self.files.insert(path.to_owned(), (stamp, bytes));
    }

    /// The error says whether this is the write at which the fault strikes.
    fn allow(&mut self) -> Result<(), bool> {
        let Some((_, left)) = &mut self.fault else { return Ok(()) };
        let before = std::mem::replace(left, left.saturating_sub(1));
        if before > 1 { Ok(()) } else { Err(before == 1) }
    }

    fn interfere(&mut self, path: &Path, now: Moment) {
        if let Some((path, bytes, _)) = self.saver.take_if(|(own, _, moment)| own == path && *moment == now) {
            self.save(&path, bytes);
        }
    }

    fn content(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.files.get(path).map(|(_, bytes)| bytes.clone()).ok_or(io::ErrorKind::NotFound.into())
    }
}

impl Disk for FakeDisk {
    fn stamp(&self, path: &Path) -> io::Result<Option<Stamp>> {
        Ok(self.volume().files.get(path).map(|(stamp, _)| *stamp))
    }

    fn may_have_directory(&self, path: &Path) -> bool {
        let directory = path.as_os_str().as_encoded_bytes();
        self.volume().files.keys().any(|file| file.as_os_str().as_encoded_bytes().starts_with(directory))
    }

    fn digest(&self, path: &Path) -> io::Result<Digest> {
        let mut volume = self.volume();
        volume.interfere(path, Moment::BeforeHash);
        volume.content(path).map(|bytes| Digest::of(&bytes))
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let mut volume = self.volume();
        let content = volume.content(path);
        volume.interfere(path, Moment::AfterRead);
        content
    }

    fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let mut volume = self.volume();
        volume.allow().map(|()| volume.save(path, bytes.to_vec())).map_err(|_| io::ErrorKind::StorageFull.into())
    }

    fn append(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let kept = self.volume().content(path)?;
        self.overwrite(path, &kept, bytes)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        let mut volume = self.volume();
        if volume.fault == Some((Fault::Crash, 0)) {
            return Err(io::ErrorKind::Interrupted.into());
        }
        volume.files.remove(path);
        Ok(())
    }

    fn create_directory(&self, _: &Path) -> io::Result<()> {
        Ok(())
    }

    fn now(&self) -> i64 {
        self.volume().now()
    }
}
