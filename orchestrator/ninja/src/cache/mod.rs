//! Takes the results of compiles from the user's cache, with `--cache`.
//!
//! The key has the command with its response files read, and with tokens for the source and build directories, so that
//! another checkout has the same key. A result is shared only if it does not depend on those two paths: `checkout`
//! sees to that. Otherwise it is kept for this checkout alone.

mod checkout;
mod compile;
mod headers;
mod placeholders;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use opforge_base::{Digest, lock};
use opforge_engine::{Cache, CacheClient, Scope};

use checkout::Checkout;
pub(crate) use compile::Compile;
use headers::HeaderIndex;

pub struct Caching {
    pub cache: Cache,
    pub policy: Box<dyn CachePolicy>,
}

/// What keeps a result out of the cache. The rules are those of opforge's own builds.
pub trait CachePolicy: Send + Sync {
    /// `None` if a compile with these arguments may not be cached.
    fn of_arguments(&self, arguments: &[String]) -> Option<Cacheable>;
    /// Whether a result that was made from this file is valid in any checkout, only in this one, or nowhere.
    fn of_file(&self, directory: &Path, file: &Path) -> Scope;
}

pub struct Cacheable {
    pub has_debug_info: bool,
    /// What else decides the result, such as the kind of processor.
    pub salt: Option<Digest>,
}

pub(crate) struct CompileCache {
    client: CacheClient,
    policy: Box<dyn CachePolicy>,
    directory: PathBuf,
    checkout: Checkout,
    headers: HeaderIndex,
    /// How many compiles have missed, and how many of those were compiled twice.
    misses: Mutex<(usize, usize)>,
}

impl CompileCache {
    pub(crate) fn new(Caching { cache, policy }: Caching) -> Option<Arc<Self>> {
        let checkout = Checkout::of(std::env::current_dir().ok()?.to_str()?);
        let (client, directory) = (CacheClient::new(cache), checkout.build_directory().into());
        Some(Arc::new(Self {
            client,
            policy,
            directory,
            checkout,
            headers: HeaderIndex::default(),
            misses: Mutex::default(),
        }))
    }

    /// Counts a miss, and says whether it may be compiled twice, which `would_help` if other checkouts could then use
    /// the result. A few such misses would take most of another checkout's time, but many would double this one's.
    fn grants_second_compile(&self, would_help: bool) -> bool {
        const FIRST_FEW: usize = 4;
        const ONE_IN: usize = 20;
        let (all, twice) = &mut *lock(&self.misses);
        let is_granted = would_help && *twice < FIRST_FEW + *all / ONE_IN;
        (*all, *twice) = (*all + 1, *twice + usize::from(is_granted));
        is_granted
    }
}
