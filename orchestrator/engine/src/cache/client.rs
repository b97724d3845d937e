//! The cache for a front end that starts its commands itself, and so has no actions.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use opforge_base::{Digest, Hasher, RealDisk, StatCache};
use serde_bytes::ByteBuf;

use super::{ActionResult, Cache, CacheEvent, CacheKey, Scope, entry};
use crate::files::{FileState, Files};

/// Hashes each file once for all the commands that it serves.
pub struct CacheClient {
    cache: Cache,
    files: Files,
}

/// A command. Its paths are absolute.
pub struct CacheRequest {
    /// Covers all that decides the result, but for the contents of files.
    pub key: Digest,
    /// The directories that another checkout has elsewhere. [`Scope::Directory`] ties a result to all of them.
    pub roots: Vec<PathBuf>,
    pub inputs: Vec<PathBuf>,
}

pub struct CachedResult {
    pub outputs: Vec<Vec<u8>>,
    pub messages: Vec<u8>,
}

impl CacheClient {
    pub fn new(cache: Cache) -> Self {
        Self { cache, files: Files::default() }
    }

    /// Hands a stored result to `write`. It counts as a hit if that succeeds.
    pub fn restore<T>(&self, request: &CacheRequest, write: impl FnOnce(CachedResult) -> Option<T>) -> Option<T> {
        let (mut stats, roots) = (StatCache::new(&RealDisk), Roots::of(request));
        let mut look = |path: &Path| self.look(&mut stats, path).map(FileState::digest);
        let key = CacheKey { key: key_of(request, &mut look)?, directory: &roots.parent };
        let (_, ActionResult { outputs, messages, .. }) =
            self.cache.find(&key, false, |path| look(&roots.real(path)?))?;
        let outputs = outputs.into_iter().map(ByteBuf::into_vec).collect();
        write(CachedResult { outputs, messages }).inspect(|_| self.cache.count(CacheEvent::Hit))
    }

    /// Takes the result of a command that began at `start`, by `Disk::now`, and looked at `places`, among which are the
    /// files that it `read`. It is not kept if one of them has changed or gone since.
    pub fn keep(
        &self,
        request: &CacheRequest,
        start: i64,
        scope: Scope,
        [read, places]: [&[PathBuf]; 2],
        CachedResult { outputs, messages }: CachedResult,
    ) {
        let (mut stats, roots) = (StatCache::new(&RealDisk), Roots::of(request));
        let mut look = |path: &Path| match self.look(&mut stats, path)? {
            FileState(Some((stamp, _))) if stamp.is_racy(start) => None,
            seen => Some(seen.digest()),
        };
        let is_sound = scope > Scope::Nowhere && read.iter().all(|path| look(path).flatten().is_some());
        let seen = places.iter().map(|path| Some((roots.stored(path), look(path)?))).collect::<Option<_>>();
        let (true, Some(seen), Some(key)) = (is_sound, seen, key_of(request, &mut look)) else {
            return self.cache.count(CacheEvent::Uncacheable);
        };
        let outputs = outputs.into_iter().map(ByteBuf::from).collect();
        let result = ActionResult { outputs, messages, duration: Duration::ZERO, peak_memory: 0 };
        self.cache.keep(&CacheKey { key, directory: &roots.parent }, scope, seen, &result);
    }

    fn look(&self, stats: &mut StatCache<'_>, path: &Path) -> Option<FileState> {
        self.files.observe(stats, self.files.intern(path)).ok()
    }
}

/// The cache stores paths relative to one directory. So the roots count as the numbered children of a made-up one,
/// whose name has all their paths.
struct Roots<'a> {
    paths: &'a [PathBuf],
    parent: PathBuf,
}

impl<'a> Roots<'a> {
    fn of(request: &'a CacheRequest) -> Self {
        let mut parent = OsString::new();
        for root in &request.roots {
            parent.extend([root.as_os_str(), "\0".as_ref()]);
        }
        Self { paths: &request.roots, parent: parent.into() }
    }

    fn stored(&self, path: &Path) -> Arc<Path> {
        let inside =
            self.paths.iter().enumerate().filter_map(|(index, root)| Some((index, path.strip_prefix(root).ok()?)));
        match inside.min_by_key(|(_, rest)| rest.as_os_str().len()) {
            Some((index, rest)) => self.parent.join(index.to_string()).join(rest).into(),
            None => path.into(),
        }
    }

    fn real(&self, path: &Path) -> Option<PathBuf> {
        let Ok(inside) = path.strip_prefix(&self.parent) else { return Some(path.to_owned()) };
        let mut parts = inside.iter();
        let index: usize = parts.next()?.to_str()?.parse().ok()?;
        Some(self.paths.get(index)?.join(parts.as_path()))
    }
}

fn key_of(request: &CacheRequest, look: &mut impl FnMut(&Path) -> Option<Option<Digest>>) -> Option<Digest> {
    let mut hasher = Hasher::default();
    hasher.field(entry::FORMAT).field(request.key.0);
    for path in &request.inputs {
        hasher.list(look(path)?.map(|digest| digest.0));
    }
    Some(hasher.finish())
}
