//! Looks again and again at the directories for which the system gives no events.

use std::path::PathBuf;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use opforge_base::{Disk, RealDisk, Stamp, lock};
use rustc_hash::FxHashMap;

use crate::index::Index;
use crate::pending::{Kind, Shared};

/// The least time between two sweeps.
const INTERVAL: Duration = Duration::from_millis(250);
/// The next sweep waits this many times as long as the last one took.
const BACKOFF: u32 = 20;

pub(crate) struct Poller {
    shared: Arc<Shared>,
    view: Arc<Mutex<View>>,
    /// The thread ends when this is dropped.
    _alive: Sender<()>,
}

#[derive(Default)]
struct View {
    index: Arc<Index>,
    directories: Vec<PathBuf>,
    entries: FxHashMap<PathBuf, Entry>,
}

#[derive(PartialEq)]
enum Entry {
    File(Stamp),
    /// With where it leads, if it is a link.
    Directory(Option<PathBuf>),
}

impl Poller {
    pub(crate) fn new(shared: Arc<Shared>) -> Self {
        let (view, (alive, ended)) = (Arc::<Mutex<View>>::default(), channel());
        let (own_view, own_shared) = (view.clone(), shared.clone());
        std::thread::spawn(move || {
            let mut rest = INTERVAL;
            while ended.recv_timeout(rest) == Err(RecvTimeoutError::Timeout) {
                let start = Instant::now();
                lock(&own_view).sweep(&own_shared);
                rest = INTERVAL.max(start.elapsed() * BACKOFF);
            }
        });
        Self { shared, view, _alive: alive }
    }

    pub(crate) fn follow(&self, index: Arc<Index>, directories: Vec<PathBuf>) {
        let mut view = lock(&self.view);
        let mut new = View { index, directories, entries: FxHashMap::default() };
        // In this order, no change falls between the two views.
        new.entries = new.look();
        std::mem::replace(&mut *view, new).sweep(&self.shared);
    }
}

impl View {
    fn look(&self) -> FxHashMap<PathBuf, Entry> {
        let paths = self.directories.iter().flat_map(|directory| self.index.entries(directory));
        let present = paths.filter_map(|path| {
            let file = RealDisk.stamp(&path).ok().flatten().map(Entry::File);
            let entry = file.or_else(|| path.is_dir().then(|| Entry::Directory(path.read_link().ok())))?;
            Some((path, entry))
        });
        present.collect()
    }

    fn sweep(&mut self, shared: &Shared) {
        let now = self.look();
        let gone = self.entries.keys().filter(|path| !now.contains_key(*path));
        let others = now.iter().filter(|(path, entry)| self.entries.get(*path) != Some(entry)).map(|(path, _)| path);
        for path in gone.chain(others) {
            shared.note_change(path, Kind::Structure);
        }
        self.entries = now;
    }
}
