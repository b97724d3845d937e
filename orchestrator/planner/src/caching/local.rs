//! The user's own cache: where it is, how large it may grow, and its upkeep.

use std::io;
use std::path::{Path, PathBuf};

use opforge_engine::{Directory, Statistics, parse_size};

use super::{misuse, variable};
use crate::diagnostic::Diagnostic;
use crate::error::{Error, ErrorKind};

const DEFAULT_LIMIT: u64 = 10 << 30;

/// A directory that keeps the results of compiles and device links for every build of one user.
///
/// ```
/// # let directory = tempfile::tempdir()?;
/// # std::env::set_current_dir(&directory)?;
/// # std::fs::write("opforge.toml", "library.demo.sources = 'demo.c'")?;
/// # std::fs::write("demo.c", "int demo(void) { return 1; }")?;
/// let cache = opforge::Cache::new("cache").limit(1 << 30);
/// for build_dir in ["first", "second"] {
///     opforge::Build::new("opforge.toml").build_dir(build_dir).cache(cache.clone()).run()?;
/// }
/// assert_eq!(cache.statistics()?.hits, 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Cache {
    path: Option<PathBuf>,
    limit: u64,
}

/// What a [`Cache`] holds, and how it has served since it was last cleared.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheStatistics {
    /// `None` if the user has no home, and so no cache.
    pub path: Option<PathBuf>,
    /// The room that it takes on disk, in bytes.
    pub size: u64,
    /// The most that it may take.
    pub limit: u64,
    /// Actions that it spared.
    pub hits: u64,
    /// Actions that ran, and whose results it took.
    pub misses: u64,
    /// Actions that ran, and whose results may not be kept.
    pub uncacheable: u64,
}

impl Cache {
    /// The cache in this directory, relative to the current directory. It is created when first used.
    pub fn new(path: impl AsRef<Path>) -> Self {
        Self { path: std::path::absolute(path).ok(), limit: DEFAULT_LIMIT }
    }

    /// The one that `OPFORGE_CACHE_DIR` and `OPFORGE_CACHE_SIZE` describe, by default among the user's other caches.
    pub fn from_env() -> Result<Self, Error> {
        let path = variable("OPFORGE_CACHE_DIR").map(PathBuf::from).or_else(usual_place);
        let limit = variable("OPFORGE_CACHE_SIZE").map_or(Ok(DEFAULT_LIMIT), |text| {
            let text = text.to_string_lossy();
            parse_size(&text).map_err(|help| misuse(format!("OPFORGE_CACHE_SIZE is `{text}`, which is no size"), help))
        })?;
        Ok(path.map_or(Self { path: None, limit }, Self::new).limit(limit))
    }

    /// The bytes that it may take, 10 GiB by default. Beyond that, what was used longest ago goes.
    pub fn limit(self, bytes: u64) -> Self {
        Self { limit: bytes, ..self }
    }

    /// Measures it.
    pub fn statistics(&self) -> Result<CacheStatistics, Error> {
        self.with_directory(Directory::statistics)
    }

    /// Removes what was used longest ago until the rest is within the limit.
    pub fn prune(&self) -> Result<CacheStatistics, Error> {
        self.with_directory(|directory| directory.prune(self.limit))
    }

    /// Removes every result, and starts the counts anew. Builds may run meanwhile.
    pub fn clear(&self) -> Result<CacheStatistics, Error> {
        self.with_directory(Directory::clear)
    }

    #[doc(hidden)]
    pub fn directory(&self) -> Option<Directory> {
        self.path.as_ref().map(|path| Directory::new(path, self.limit))
    }

    fn with_directory(
        &self,
        operation: impl FnOnce(&Directory) -> io::Result<Statistics>,
    ) -> Result<CacheStatistics, Error> {
        let found = self.directory().as_ref().map(operation).transpose().map_err(|error| {
            let help = "set OPFORGE_CACHE_DIR to a directory of your own".to_owned();
            let diagnostics = vec![Diagnostic::error("io", error.to_string(), Some(help))];
            Error { kind: ErrorKind::Failed, diagnostics, failures: Vec::new() }
        })?;
        let Statistics { bytes: size, hits, misses, uncacheable } = found.unwrap_or_default();
        Ok(CacheStatistics { path: self.path.clone(), size, limit: self.limit, hits, misses, uncacheable })
    }
}

/// A home that does not exist, such as `/nonexistent`, is not ours to create.
fn usual_place() -> Option<PathBuf> {
    let directory = |name| variable(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let caches = match cfg!(windows) {
        true => directory("LOCALAPPDATA"),
        false => {
            directory("XDG_CACHE_HOME").or_else(|| Some(directory("HOME").filter(|home| home.is_dir())?.join(".cache")))
        }
    };
    caches.map(|caches| caches.join("opforge"))
}
