//! Which caches and servers a build uses, and which commands they may serve.

pub mod flags;
mod local;
#[cfg(feature = "remote")]
mod remote;
mod reuse;
mod texts;

use std::sync::Arc;

use opforge_engine as engine;

use crate::diagnostic::{Diagnostic, Severity};
use crate::error::{Error, ErrorKind};
use crate::reporter::Reporter;
pub use local::{Cache, CacheStatistics};
pub(crate) use reuse::{CommandPolicy, Headers, is_remapped, remap_directory};
pub use texts::Texts;

#[cfg(feature = "remote")]
pub use remote::Remote;

/// What the caller chose. The rest comes from the environment.
#[derive(Clone, Debug, Default)]
pub struct Choices {
    pub is_off: bool,
    pub local: Option<Cache>,
    #[cfg(feature = "remote")]
    pub remote: Option<Remote>,
}

/// Nothing is opened or connected until an action needs it.
#[derive(Default)]
pub(crate) struct Caches {
    pub engine: engine::Cache,
    #[cfg(feature = "remote")]
    client: Option<Arc<opforge_remote::Client>>,
}

impl Caches {
    pub(crate) fn new(choices: &Choices, cancel: &engine::Cancel, reporter: &mut Reporter<'_>) -> Result<Self, Error> {
        Self::of(choices, cancel).inspect_err(|error| {
            for diagnostic in &error.diagnostics {
                reporter.diagnose(diagnostic.clone());
            }
        })
    }

    #[cfg_attr(not(feature = "remote"), allow(unused_variables, reason = "only a server is waited for"))]
    fn of(choices: &Choices, cancel: &engine::Cancel) -> Result<Self, Error> {
        let mut caches = Self::default();
        if choices.is_off {
            return Ok(caches);
        }
        let local = choices.local.clone().map_or_else(Cache::from_env, Ok)?;
        caches.engine.local = local.directory().map(|directory| Arc::new(directory) as _);
        #[cfg(feature = "remote")]
        if let Some(remote) = choices.remote.clone().or_else(Remote::from_env) {
            caches.client = Some(remote.serve(&mut caches.engine, cancel.clone())?);
        }
        Ok(caches)
    }

    /// Called after each build. A server's trouble is no fault of the project, so `deny` does not apply.
    #[cfg_attr(not(feature = "remote"), allow(unused_variables, reason = "only a server has anything to tell"))]
    pub(crate) fn conclude(&self, succeeded: bool, reporter: &mut Reporter<'_>) {
        #[cfg(feature = "remote")]
        if let Some((message, help)) = self.client.as_ref().and_then(|client| client.conclude(succeeded)) {
            let warning = Diagnostic::new(Severity::Warning, "remote", message, help);
            reporter.emit(&crate::event::Event::Diagnostic(warning));
        }
    }
}

#[allow(clippy::disallowed_methods, reason = "the choice of cache decides no action")]
fn variable(name: &str) -> Option<std::ffi::OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

fn misuse(message: String, help: impl Into<String>) -> Error {
    let diagnostics = vec![Diagnostic::new(Severity::Error, "usage", message, help)];
    Error { kind: ErrorKind::Usage, diagnostics, failures: Vec::new() }
}
