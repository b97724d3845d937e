//! A server that a team shares. Only the caller and the environment can name one, and never a manifest.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use opforge_engine as engine;
use opforge_remote::{Client, Settings};

use super::{misuse, variable};
use crate::error::Error;

const DEFAULT_JOBS: usize = 64;

/// A server that speaks Bazel's Remote Execution API. A mistake in it is reported when the build runs.
///
/// ```no_run
/// let remote = opforge::Remote::new("grpcs://build.example.com/main")
///     .mode("write,execute")
///     .platform("container-image", "docker://example.com/sycl:2025.3")
///     .header("authorization", format!("Bearer {}", std::env::var("TOKEN")?));
/// opforge::Build::new("opforge.toml").remote(remote).run()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Remote {
    settings: Settings,
    mode: String,
    jobs: usize,
    /// A variable that could not be read, and the form that it should have.
    malformed: Option<(&'static str, &'static str)>,
}

impl Remote {
    /// `url` is `grpcs://HOST[:PORT][/INSTANCE]`, or the same with `grpc` for no TLS.
    pub fn new(url: impl Into<String>) -> Self {
        Self { settings: Settings::new(url.into()), mode: "read".to_owned(), jobs: DEFAULT_JOBS, malformed: None }
    }

    /// Takes the settings and credentials that the `OPFORGE_REMOTE_*` variables hold.
    pub fn with_env(mut self) -> Self {
        let text = |name| variable(name).map(|value| value.to_string_lossy().into_owned());
        self = text("OPFORGE_REMOTE_MODE").into_iter().fold(self, Self::mode);
        self = variable("OPFORGE_REMOTE_CA").into_iter().fold(self, Self::authority);
        self = variable("OPFORGE_REMOTE_IDENTITY").into_iter().fold(self, Self::identity);
        type Setter = fn(Remote, &str) -> Option<Remote>;
        let lists: [(_, _, Setter); 4] = [
            ("OPFORGE_REMOTE_PLATFORM", "NAME=VALUE, one on each line", |remote, line| {
                line.split_once('=').map(|(name, value)| remote.platform(name, value))
            }),
            ("OPFORGE_REMOTE_HEADERS", "NAME: VALUE, one on each line", |remote, line| {
                line.split_once([':', '=']).map(|(name, value)| remote.header(name.trim(), value.trim()))
            }),
            ("OPFORGE_REMOTE_JOBS", "a whole number", |remote, line| line.parse().ok().map(|count| remote.jobs(count))),
            ("OPFORGE_REMOTE_TIMEOUT", "a number of seconds", |remote, line| {
                Duration::try_from_secs_f64(line.parse().ok()?).ok().map(|time| remote.timeout(time))
            }),
        ];
        for (name, form, set) in lists {
            for line in text(name).unwrap_or_default().lines().map(str::trim).filter(|line| !line.is_empty()) {
                self = set(self.clone(), line).unwrap_or(Self { malformed: Some((name, form)), ..self });
            }
        }
        self
    }

    /// What it is used for beside reading its cache: `read` for nothing more, which is the default, `write`,
    /// `execute`, or `write,execute`.
    pub fn mode(self, mode: impl Into<String>) -> Self {
        Self { mode: mode.into(), ..self }
    }

    /// A property that its workers must have.
    pub fn platform(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.settings.platform.insert(name.into(), value.into());
        self
    }

    /// Sent with every call, and to no other place. It needs TLS, unless the server is on this machine.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.settings.headers.push((name.into(), value.into()));
        self
    }

    /// A PEM file of the authorities that may vouch for the server, in place of the system's.
    pub fn authority(mut self, path: impl Into<PathBuf>) -> Self {
        self.settings.authority = Some(path.into());
        self
    }

    /// A PEM file with this client's certificate and private key.
    pub fn identity(mut self, path: impl Into<PathBuf>) -> Self {
        self.settings.identity = Some(path.into());
        self
    }

    /// How many actions may wait for it at once; 64 by default. They take none of this machine's jobs.
    pub fn jobs(self, count: usize) -> Self {
        Self { jobs: count, ..self }
    }

    /// How long it may leave a call unanswered before the build goes on without it; 10 seconds by default.
    pub fn timeout(mut self, time: Duration) -> Self {
        self.settings.timeout = time;
        self
    }

    pub(super) fn from_env() -> Option<Self> {
        variable("OPFORGE_REMOTE").map(|url| Self::new(url.to_string_lossy()).with_env())
    }

    pub(super) fn serve(mut self, cache: &mut engine::Cache, cancel: engine::Cancel) -> Result<Arc<Client>, Error> {
        if let Some((name, form)) = self.malformed {
            return Err(misuse(format!("cannot read {name}"), format!("write {form}")));
        }
        for word in self.mode.split(',').map(str::trim) {
            match word {
                "read" => {}
                "write" => self.settings.writes = true,
                "execute" => self.settings.executes = true,
                _ => {
                    return Err(misuse(
                        format!("`{word}` is no remote mode"),
                        "use read, write, execute or write,execute",
                    ));
                }
            }
        }
        let executes = self.settings.executes;
        let client = Arc::new(Client::new(self.settings, cancel).map_err(|(message, help)| misuse(message, help))?);
        (cache.shared, cache.remote_jobs) = (Some(client.clone() as _), self.jobs);
        cache.executor = executes.then(|| client.clone() as _);
        Ok(client)
    }
}

/// Shows no credentials.
impl fmt::Debug for Remote {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Remote").field("mode", &self.mode).finish_non_exhaustive()
    }
}
