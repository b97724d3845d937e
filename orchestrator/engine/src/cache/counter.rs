//! The cache for a front end that starts its commands itself, and so has no actions.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::portable::mentions;
use super::{Cache, Product, Question, Scope, Tally, entry};
use crate::files::{Files, Seen};
use opforge_base::{Digest, Hasher};
use opforge_base::{Disk, RealDisk, StatCache};

/// Hashes each file once for all the commands that it serves.
pub struct Counter {
    cache: Cache,
    files: Files,
}

/// A command. Its paths are absolute.
pub struct Claim {
    /// Covers all that decides the result, but for the contents of files.
    pub key: Digest,
    pub directory: PathBuf,
    pub inputs: Vec<PathBuf>,
    pub outputs: Vec<PathBuf>,
}

impl Counter {
    pub fn new(cache: Cache) -> Self {
        Self { cache, files: Files::default() }
    }

    /// Writes the outputs, and returns what the command printed.
    pub fn restore(&self, claim: &Claim) -> Option<Vec<u8>> {
        let mut stats = StatCache::new(&RealDisk);
        let mut look = |path: &Path| self.look(&mut stats, path).map(Seen::digest);
        let (_, product) = self.cache.find(&question(claim, &mut look)?, false, look)?;
        let restore = |(index, path): (usize, &PathBuf)| RealDisk.write(path, product.outputs.get(index)?).ok();
        claim.outputs.iter().enumerate().try_for_each(restore)?;
        self.cache.count(Tally::Hit);
        Some(product.messages)
    }

    /// Takes the result of a command that began at `start`, by [`Disk::now`], and looked at `places`, among
    /// which are the files that it `read`. It is left if one of them has changed or gone since.
    pub fn keep(&self, claim: &Claim, start: i64, scope: Scope, [read, places]: [&[PathBuf]; 2], messages: &[u8]) {
        let mut stats = StatCache::new(&RealDisk);
        let mut look = |path: &Path| match self.look(&mut stats, path)? {
            Seen(Some((stamp, _))) if stamp.is_racy(start) => None,
            seen => Some(seen.digest()),
        };
        let mut keep = || {
            let question = question(claim, &mut look).filter(|_| scope > Scope::Nowhere)?;
            let seen = places.iter().map(|path| Some((Arc::from(&**path), look(path)?))).collect::<Option<_>>()?;
            read.iter().all(|path| look(path).flatten().is_some()).then_some(())?;
            let outputs: Vec<_> = claim.outputs.iter().map(|path| RealDisk.read(path).ok()).collect::<Option<_>>()?;
            let is_bound = outputs.iter().any(|bytes| mentions(bytes, &claim.directory));
            let scope = if is_bound || mentions(messages, &claim.directory) { Scope::Directory } else { scope };
            let product = Product { outputs, messages: messages.to_vec(), duration: Duration::ZERO, peak_memory: 0 };
            self.cache.keep(&question, scope, seen, &product);
            Some(())
        };
        keep().unwrap_or_else(|| self.cache.count(Tally::Unfit));
    }

    fn look(&self, stats: &mut StatCache<'_>, path: &Path) -> Option<Seen> {
        self.files.observe(stats, self.files.intern(path)).ok()
    }
}

fn question<'a>(claim: &'a Claim, look: &mut impl FnMut(&Path) -> Option<Option<Digest>>) -> Option<Question<'a>> {
    let mut hasher = Hasher::default();
    hasher.field(entry::FORMAT).field(claim.key.0);
    for path in &claim.inputs {
        hasher.list(look(path)?.map(|digest| digest.0));
    }
    Some(Question { key: hasher.finish(), directory: &claim.directory })
}
