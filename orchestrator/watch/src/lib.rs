//! Tells when the files that a build depends on change.
//!
//! Directories are watched, never files, because many editors save by renaming a new file over the old. Each has a
//! watch of its own, which leaves out build directories and is the only kind that works under Wine. What it reports is
//! a hint: the build that follows looks at every file itself.

mod index;
mod pending;
mod polling;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use notify::{Config, ErrorKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};
use opforge_base::{Disk, RealDisk};
use opforge_engine::Cancel;
use rustc_hash::FxHashSet;

use index::{Index, Was};
use pending::Shared;
use polling::Poller;

/// A burst of changes is over after this much silence.
const QUIET: Duration = Duration::from_millis(30);
/// The same while a file is still open or missing.
const QUIET_IF_UNFINISHED: Duration = Duration::from_millis(150);
/// A burst that never ends, or git's lock left by a crash, holds up a build for no longer than this.
const LONGEST_BURST: Duration = Duration::from_secs(10);
/// How often a wait looks for a cancellation, which a signal handler cannot announce in any other way.
const CANCELLATION: Duration = Duration::from_millis(200);

/// What to follow. All paths are absolute.
#[derive(Default)]
pub struct WatchSet {
    /// Each with whether it existed when the build looked.
    pub files: Vec<(Arc<Path>, bool)>,
    pub trees: Vec<Tree>,
    /// The build's own directory, in which nothing is followed.
    pub ignored: Option<PathBuf>,
}

/// The files under a directory that pass a test, present or to come. Hidden directories and caches are left out.
pub struct Tree {
    pub directory: PathBuf,
    /// 1 for the files in the directory itself.
    pub depth: usize,
    pub matches: Box<dyn Fn(&Path) -> bool + Send + Sync>,
    /// For files that a running tool might write itself, and so start the next build.
    pub only_while_idle: bool,
}

pub struct Watcher {
    root: PathBuf,
    shared: Arc<Shared>,
    /// The reason, if the system gives no events. It is empty if none were wanted.
    events: Result<RecommendedWatcher, String>,
    watched: FxHashSet<PathBuf>,
    poller: Option<Poller>,
    git_lock: Option<PathBuf>,
    /// When the build that is under way began to look at files.
    since: i64,
    /// When saves were given out early, for the build that has yet to begin.
    early_start: Option<i64>,
}

impl Watcher {
    /// `alarm` is set by a change, until [`Self::wait`] has returned it.
    pub fn new(root: &Path, poll: bool, alarm: Cancel) -> Self {
        let shared = Arc::new(Shared::new(alarm));
        let (handler, kinds) = (shared.clone(), EventKindMask::CORE | EventKindMask::ACCESS_CLOSE);
        let events = match poll {
            true => Err(String::new()),
            false => RecommendedWatcher::new(
                move |event| handler.handle_event(event),
                Config::default().with_event_kinds(kinds),
            )
            .map_err(|error| error.to_string()),
        };
        let (watched, git_lock) = (FxHashSet::default(), git_lock(root));
        Self {
            root: root.to_owned(),
            shared,
            events,
            watched,
            poller: None,
            git_lock,
            since: i64::MAX,
            early_start: None,
        }
    }

    /// Says that a build is about to look at the files.
    pub fn begin(&mut self) {
        self.since = self.early_start.take().unwrap_or_else(|| RealDisk.now());
        self.shared.pending().is_idle = false;
    }

    /// Replaces what is followed. What is new to it counts as changed if it was touched since [`Self::begin`].
    /// The first time that it must poll without having been asked to, it returns why.
    pub fn follow(&mut self, watch_set: WatchSet) -> Option<String> {
        let listed_at = RealDisk.now();
        let (index, present) = Index::new(&self.root, watch_set);
        let index = Arc::new(index);
        let (old, has_lost_directories) = self.shared.replace(index.clone());
        let was_watched = self.watched.clone();
        let (unwatched, reason) = self.watch(&index, has_lost_directories);
        let is_first = self.poller.is_none();
        if !unwatched.is_empty() || !is_first {
            self.poller.get_or_insert_with(|| Poller::new(self.shared.clone())).follow(index.clone(), unwatched);
        }
        let is_covered = |directory: &Path| was_watched.contains(directory) || !self.watched.contains(directory);
        let is_new = |path: &Path| has_lost_directories || !path.parent().is_some_and(is_covered) || !old.has(path);
        for (path, was) in present
            .into_iter()
            .filter(|(path, was)| (matches!(was, Was::Names) || is_new(path)) && self.since < i64::MAX)
        {
            let has_changed = match (was, RealDisk.stamp(&path).ok().flatten()) {
                (Was::Present, stamp) => stamp.is_none_or(|stamp| stamp.changed >= self.since),
                (Was::Absent, stamp) => stamp.is_some(),
                (Was::Names, _) => RealDisk.entry(&path).ok().flatten().is_none_or(|stamp| stamp.changed >= self.since),
                (Was::Listed, _) => !index.has_directory(&path) && !path.is_symlink(),
            };
            if has_changed {
                self.shared.note_change(&path, pending::Kind::Structure);
            }
        }
        // What came after a directory was listed and before it was watched is in neither the list nor the events.
        let fresh = self.watched.iter().filter(|directory| has_lost_directories || !was_watched.contains(*directory));
        for path in fresh.filter(|_| self.since < i64::MAX).flat_map(|directory| index.candidates(directory)) {
            if RealDisk.entry(&path).ok().flatten().is_some_and(|stamp| stamp.changed >= listed_at) {
                self.shared.note_change(&path, pending::Kind::Structure);
            }
        }
        self.shared.pending().is_idle = true;
        reason.filter(|reason| is_first && !reason.is_empty())
    }

    /// Returns the directories that could not be watched, and why.
    fn watch(&mut self, index: &Index, anew: bool) -> (Vec<PathBuf>, Option<String>) {
        let events = match &mut self.events {
            Ok(events) => events,
            Err(reason) => return (index.directories().map(Path::to_owned).collect(), Some(reason.clone())),
        };
        // A directory that was replaced has lost its watch, and may even have its old inode.
        for directory in self.watched.extract_if(|directory| anew || !index.has_directory(directory)) {
            let _ = events.unwatch(&directory);
        }
        let (mut unwatched, mut reason) = (Vec::new(), None);
        for directory in index.directories() {
            if self.watched.contains(directory) {
                continue;
            }
            match events.watch(directory, RecursiveMode::NonRecursive).map_err(|error| error.kind) {
                Ok(()) => drop(self.watched.insert(directory.to_owned())),
                Err(kind) => {
                    if matches!(kind, ErrorKind::MaxFilesWatch) {
                        reason = Some("the system's limit on watched directories is reached".to_owned());
                    }
                    unwatched.push(directory.to_owned());
                }
            }
        }
        (unwatched, reason)
    }

    pub fn has_changes(&self) -> bool {
        !self.shared.pending().is_empty()
    }

    /// Waits for a change, and then for the burst that it belongs to, such as a switch of branch, to end. Returns the
    /// paths, which may be none if events were lost, or `None` if cancelled.
    ///
    /// If it begins with plain saves of known files, they are given to `early` at once, and the next build counts as
    /// begun from then.
    pub fn wait(&mut self, cancel: &Cancel, early: impl FnOnce(&[PathBuf])) -> Option<Vec<PathBuf>> {
        let is_switching = || self.git_lock.as_ref().is_some_and(|lock| lock.exists());
        let (mut early, mut began) = (Some(early), None);
        let mut pending = self.shared.pending();
        while !cancel.is_set() {
            if pending.is_empty() {
                pending = self.shared.wait_for_change(pending, CANCELLATION);
            } else if let Some(saved) = pending.plain_saves().filter(|_| early.is_some() && !is_switching()) {
                drop(pending);
                self.early_start = Some(RealDisk.now());
                if let Some(early) = early.take() {
                    early(&saved);
                }
                pending = self.shared.pending();
            } else {
                let quiet = if pending.has_unfinished() { QUIET_IF_UNFINISHED } else { QUIET };
                let left = quiet.saturating_sub(pending.silence());
                if left.is_zero() && !is_switching() || began.get_or_insert_with(Instant::now).elapsed() > LONGEST_BURST
                {
                    return Some(self.shared.take(&mut pending));
                }
                pending = self.shared.wait_for_change(pending, if left.is_zero() { QUIET } else { left });
            }
        }
        None
    }
}

/// The file that exists while git changes the working tree.
fn git_lock(root: &Path) -> Option<PathBuf> {
    let git = root.ancestors().map(|directory| directory.join(".git")).find(|git| git.exists())?;
    // In a linked working tree or a submodule it is a file that names the directory.
    let named = std::fs::read_to_string(&git).ok();
    let named = named.and_then(|text| Some(git.with_file_name(text.strip_prefix("gitdir:")?.trim())));
    Some(named.unwrap_or(git).join("index.lock"))
}
