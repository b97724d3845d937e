//! The cache for a front end that starts its commands itself, and so has no actions.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::portable::mentions;
use super::{Cache, CacheEvent, CacheKey, Product, Scope, entry};
use crate::files::{FileState, Files};
use opforge_base::{Digest, Hasher};
use opforge_base::{Disk, RealDisk, StatCache};

/// Hashes each file once for all the commands that it serves.
pub struct CacheClient {
    cache: Cache,
    files: Files,
}

/// A command. Its paths are absolute.
pub struct CacheRequest {
    /// Covers all that decides the result, but for the contents of files.
    pub key: Digest,
    pub directory: PathBuf,
    pub inputs: Vec<PathBuf>,
    pub outputs: Vec<PathBuf>,
}

impl CacheClient {
    pub fn new(cache: Cache) -> Self {
        Self { cache, files: Files::default() }
    }

    /// Writes the outputs, and returns what the command printed.
    pub fn restore(&self, request: &CacheRequest) -> Option<Vec<u8>> {
        let mut stats = StatCache::new(&RealDisk);
        let mut look = |path: &Path| self.look(&mut stats, path).map(FileState::digest);
        let (_, product) = self.cache.find(&cache_key(request, &mut look)?, false, look)?;
        let restore = |(index, path): (usize, &PathBuf)| RealDisk.write(path, product.outputs.get(index)?).ok();
        request.outputs.iter().enumerate().try_for_each(restore)?;
        self.cache.count(CacheEvent::Hit);
        Some(product.messages)
    }

    /// Takes the result of a command that began at `start`, by [`Disk::now`], and looked at `places`, among
    /// which are the files that it `read`. It is left if one of them has changed or gone since.
    pub fn keep(
        &self,
        request: &CacheRequest,
        start: i64,
        scope: Scope,
        [read, places]: [&[PathBuf]; 2],
        messages: &[u8],
    ) {
        let mut stats = StatCache::new(&RealDisk);
        let mut look = |path: &Path| match self.look(&mut stats, path)? {
            FileState(Some((stamp, _))) if stamp.is_racy(start) => None,
            seen => Some(seen.digest()),
        };
        let mut keep = || {
            let cache_key = cache_key(request, &mut look).filter(|_| scope > Scope::Nowhere)?;
            let seen = places.iter().map(|path| Some((Arc::from(&**path), look(path)?))).collect::<Option<_>>()?;
            read.iter().all(|path| look(path).flatten().is_some()).then_some(())?;
            let outputs: Vec<_> = request.outputs.iter().map(|path| RealDisk.read(path).ok()).collect::<Option<_>>()?;
            let is_bound = outputs.iter().any(|bytes| mentions(bytes, &request.directory));
            let scope = if is_bound || mentions(messages, &request.directory) { Scope::Directory } else { scope };
            let product = Product { outputs, messages: messages.to_vec(), duration: Duration::ZERO, peak_memory: 0 };
            self.cache.keep(&cache_key, scope, seen, &product);
            Some(())
        };
        keep().unwrap_or_else(|| self.cache.count(CacheEvent::Uncacheable));
    }

    fn look(&self, stats: &mut StatCache<'_>, path: &Path) -> Option<FileState> {
        self.files.observe(stats, self.files.intern(path)).ok()
    }
}

fn cache_key<'a>(
    request: &'a CacheRequest,
    look: &mut impl FnMut(&Path) -> Option<Option<Digest>>,
) -> Option<CacheKey<'a>> {
    let mut hasher = Hasher::default();
    hasher.field(entry::FORMAT).field(request.key.0);
    for path in &request.inputs {
        hasher.list(look(path)?.map(|digest| digest.0));
    }
    Some(CacheKey { key: hasher.finish(), directory: &request.directory })
}
