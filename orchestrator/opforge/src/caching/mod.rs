//! Which caches and servers a build uses, and which commands they may serve.

#[cfg(feature = "cli")]
mod drop_in;
mod flags;
mod local;
#[cfg(feature = "remote")]
mod remote;
mod reuse;
mod texts;

use std::sync::Arc;

use opforge_engine as engine;

use crate::builder::Build;
use crate::diagnostic::Diagnostic;
use crate::error::{Error, ErrorKind};
use crate::reporter::Reporter;
#[cfg(feature = "cli")]
pub use drop_in::ninja_main;
pub use local::{Cache, CacheStatistics};
#[cfg(feature = "remote")]
pub use remote::Remote;
pub(crate) use reuse::{Headers, allow_reuse, is_remapped};
pub(crate) use texts::Texts;

/// What the caller chose. The rest comes from the environment.
#[derive(Clone, Debug, Default)]
pub(crate) struct Choices {
    is_off: bool,
    local: Option<Cache>,
    #[cfg(feature = "remote")]
    remote: Option<Remote>,
}

/// Nothing is opened or connected until an action needs it.
#[derive(Default)]
pub(crate) struct Caches {
    pub engine: engine::Cache,
    #[cfg(feature = "remote")]
    client: Option<Arc<opforge_remote::Client>>,
}

impl Build {
    /// Keeps results here, in place of [`Cache::from_env`].
    pub fn cache(mut self, cache: Cache) -> Self {
        self.caching.local = Some(cache);
        self
    }

    /// Runs every action on this machine, and neither reads nor writes a cache. Changing this rebuilds nothing.
    pub fn no_cache(mut self) -> Self {
        self.caching.is_off = true;
        self
    }
}

impl Caches {
    pub(crate) fn new(build: &Build, reporter: &mut Reporter<'_>) -> Result<Self, Error> {
        Self::of(build).inspect_err(|error| error.diagnostics.iter().for_each(|own| reporter.diagnose(own.clone())))
    }

    fn of(build: &Build) -> Result<Self, Error> {
        let (mut caches, choices) = (Self::default(), &build.caching);
        if choices.is_off {
            return Ok(caches);
        }
        let local = choices.local.clone().map_or_else(Cache::from_env, Ok)?;
        caches.engine.local = local.folder().map(|folder| Arc::new(folder) as _);
        #[cfg(feature = "remote")]
        if let Some(remote) = choices.remote.clone().or_else(Remote::from_env) {
            caches.client = Some(remote.serve(&mut caches.engine, build.engine.cancel.clone())?);
        }
        Ok(caches)
    }

    /// Called after each build. A server's trouble is no fault of the project, so `deny` does not apply.
    #[cfg_attr(not(feature = "remote"), allow(unused_variables, reason = "only a server has anything to tell"))]
    pub(crate) fn conclude(&self, succeeded: bool, reporter: &mut Reporter<'_>) {
        #[cfg(feature = "remote")]
        if let Some((message, help)) = self.client.as_ref().and_then(|client| client.conclude(succeeded)) {
            let mut warning = Diagnostic::error("remote", message, Some(help));
            warning.severity = crate::Severity::Warning;
            reporter.emit(&crate::Event::Diagnostic(warning));
        }
    }
}

fn variable(name: &str) -> Option<std::ffi::OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

fn misuse(message: String, help: impl Into<String>) -> Error {
    let diagnostics = vec![Diagnostic::error("usage", message, Some(help.into()))];
    Error { kind: ErrorKind::Usage, diagnostics, failures: Vec::new() }
}
