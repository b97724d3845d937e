//! Keeps the results of commands under all that decided them, for any build directory to use.
//!
//! What a command reads is known only once it has run, so a result is found in three steps. The command and its
//! declared inputs lead to a list of [`PathSet`]s, where earlier runs looked. What those files hold now then leads
//! to the [`ActionResult`]. Every entry is a true statement by itself, so any of them may be lost at any time.

mod client;
mod directory;
mod entry;
mod portable;
mod remote_executor;
mod size;
mod statistics;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use opforge_base::{Digest, Disk, Hasher};

use crate::action::Command;
pub use client::{CacheClient, CacheRequest, CachedResult};
pub use directory::{Directory, Statistics};
pub(crate) use entry::ActionResult;
use entry::PathSet;
pub(crate) use portable::Portable;
pub use portable::mentions;
pub use remote_executor::{InputBlob, RemoteExecutor, RemoteRequest, RemoteResult, Wanted};
pub use size::parse_size;

/// How many path sets are kept for one command and source.
const MOST_PATH_SETS: usize = 8;

/// The stores and servers that a build may use. With none, which is the default, every command runs here.
#[derive(Clone, Default)]
pub struct Cache {
    pub local: Option<Arc<dyn Store>>,
    /// One that is slow to ask, and so is not asked in a job slot.
    pub shared: Option<Arc<dyn Store>>,
    pub executor: Option<Arc<dyn RemoteExecutor>>,
    /// How many actions may wait for those two at once.
    pub remote_jobs: usize,
}

/// Bytes by key. It need not be reliable: what it returns is checked, and it may forget anything.
pub trait Store: Send + Sync {
    fn get(&self, key: Digest) -> Option<Vec<u8>>;
    fn put(&self, key: Digest, bytes: &[u8]);
    fn count(&self, _event: CacheEvent) {}
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CacheEvent {
    Hit,
    Miss,
    /// A command ran whose result may not be kept.
    Uncacheable,
}

/// What a front end knows of a command whose result may serve again.
pub trait CachePolicy: Send + Sync {
    /// Asked before it runs. `None` if it must run here, and its result is not to be kept.
    fn key_options(&self, disk: &dyn Disk, command: &Command) -> Option<KeyOptions>;
    /// Whether it would make the same with only its listed variables, which are all that another machine gets.
    fn is_self_contained(&self, _command: &Command) -> bool {
        true
    }
    /// Whether a result is valid in any checkout, or only in this one, given the undeclared files that it read.
    fn scope(&self, disk: &dyn Disk, command: &Command, read: &[PathBuf]) -> Scope;
    /// The files that it may read beside the declared ones, or more. Without `system`, the project's are enough.
    fn predict_inputs(&self, disk: &dyn Disk, command: &Command, system: bool) -> Vec<PathBuf>;
}

#[derive(Clone, Debug, Default)]
pub struct KeyOptions {
    /// Inputs and outputs whose directory does not decide the result, as the command spells them. Each must be so
    /// unusual a text that it is never anything else.
    pub movable: Vec<String>,
    /// What decides the result and is the same for the life of a build directory, such as the kind of processor.
    pub salt: Option<Digest>,
    /// It would make the same on any machine that has the same files.
    pub is_remotable: bool,
}

/// From the narrowest to the widest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    #[default]
    Nowhere,
    /// Only for a command in the same directory.
    Directory,
    Anywhere,
}

/// Each path that a command looked at, and what was there.
pub(crate) type ObservedFiles = Vec<(Arc<Path>, Option<Digest>)>;

/// A command with the contents of its declared inputs.
pub(crate) struct CacheKey<'a> {
    pub key: Digest,
    pub directory: &'a Path,
}

impl Cache {
    pub(crate) fn is_on(&self) -> bool {
        self.local.is_some() || self.is_remote()
    }

    pub(crate) fn is_remote(&self) -> bool {
        self.shared.is_some() || self.executor.is_some()
    }

    /// `look` gives a file's content, or `None` if it cannot be read. What the shared store had is kept here too.
    pub(crate) fn find(
        &self,
        cache_key: &CacheKey<'_>,
        ask_shared: bool,
        mut look: impl FnMut(&Path) -> Option<Option<Digest>>,
    ) -> Option<(ObservedFiles, ActionResult)> {
        let local = self.local.as_deref();
        if let Some((_, seen, result)) = local.and_then(|store| cache_key.find(store, None, &mut look)) {
            return Some((seen, result));
        }
        let (path_set, seen, result) =
            cache_key.find(self.shared.as_deref().filter(|_| ask_shared)?, local, &mut look)?;
        local.inspect(|&store| cache_key.keep(store, &path_set, &seen, &result));
        Some((seen, result))
    }

    pub(crate) fn keep(&self, cache_key: &CacheKey<'_>, scope: Scope, mut seen: ObservedFiles, result: &ActionResult) {
        // Sorted, they are the same for every source of a directory that includes the same headers.
        seen.sort_unstable_by(|(one, _), (other, _)| one.as_os_str().cmp(other.as_os_str()));
        let path_set = PathSet::new(cache_key.directory, scope, seen.iter().map(|(path, _)| &**path));
        let Some(path_set) = path_set else { return self.count(CacheEvent::Uncacheable) };
        for store in self.local.iter().chain(&self.shared) {
            cache_key.keep(&**store, &path_set, &seen, result);
        }
        self.count(CacheEvent::Miss);
    }

    pub(crate) fn count(&self, event: CacheEvent) {
        if let Some(store) = &self.local {
            store.count(event);
        }
    }
}

impl CacheKey<'_> {
    /// Path sets are named by their content, so a `nearer` store may give them.
    fn find(
        &self,
        store: &dyn Store,
        nearer: Option<&dyn Store>,
        look: &mut impl FnMut(&Path) -> Option<Option<Digest>>,
    ) -> Option<(PathSet, ObservedFiles, ActionResult)> {
        let mut reason = "no result has this command and these inputs";
        for name in entry::get::<Vec<Digest>>(store, self.key).into_iter().flatten().take(MOST_PATH_SETS) {
            let path_set = nearer.into_iter().chain([store]).find_map(|store| entry::get::<PathSet>(store, name));
            let Some(path_set) = path_set else { continue };
            let Some(paths) = path_set.paths(self.directory) else { continue };
            reason = "a file that the command read differs, or the result is valid only in another checkout";
            let seen = paths.into_iter().map(|path| look(&path).map(|digest| (path, digest)));
            if let Some(seen) = seen.collect::<Option<ObservedFiles>>()
                && let Some(result) = entry::get(store, self.result_key(name, &path_set, &seen))
            {
                return Some((path_set, seen, result));
            }
        }
        tracing::debug!("cache miss: {reason}");
        None
    }

    /// Two builds that add to one list at once may lose a line of it, which costs a miss.
    fn keep(&self, store: &dyn Store, path_set: &PathSet, seen: &ObservedFiles, result: &ActionResult) {
        let name = path_set.name();
        entry::put(store, self.result_key(name, path_set, seen), result);
        entry::put(store, name, path_set);
        let mut names: Vec<Digest> = entry::get(store, self.key).unwrap_or_default();
        if names.first() != Some(&name) {
            names.retain(|&other| other != name);
            names.insert(0, name);
            names.truncate(MOST_PATH_SETS);
            entry::put(store, self.key, &names);
        }
    }

    fn result_key(&self, name: Digest, path_set: &PathSet, seen: &ObservedFiles) -> Digest {
        let mut hasher = Hasher::default();
        hasher.field(self.key.0).field(name.0);
        hasher.list(path_set.is_bound.then_some(self.directory.as_os_str().as_encoded_bytes()));
        hasher.list(seen.iter().map(|(_, digest)| digest.as_ref().map_or(&[][..], |digest| &digest.0))).finish()
    }
}

impl fmt::Debug for Cache {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(if self.is_on() { "a cache" } else { "no cache" })
    }
}
