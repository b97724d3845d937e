//! A client of Bazel's Remote Execution API, version 2, behind the engine's [`Store`] and [`RemoteExecutor`].
//!
//! The engine's worker threads call in and wait. After a failure that retries do not mend, the client gives up that
//! service: its calls then return at once, the build goes on without it, and [`Client::conclude`] has the one warning.

mod abandoned;
mod blobs;
mod connection;
mod execution;
mod executor;
mod operations;
mod protocol;
mod settings;
mod store;
mod throttle;
mod tree;
mod window;
mod workers;

use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use opforge_base::lock;
use opforge_engine::{Cancel, Wanted};
#[cfg(doc)]
use opforge_engine::{RemoteExecutor, Store};
use tokio::runtime::Runtime;
use tonic::transport::Endpoint;
use tonic::{Code, Status};

use connection::Connection;
use operations::GRACE;
pub use settings::Settings;

/// How often a waiting thread asks whether it should go on.
const POLL: Duration = Duration::from_millis(20);
/// A watcher tries a service again in its first build after this long.
const RETRY_AFTER: Duration = Duration::from_secs(60);

const ASK_TO_WRITE: &str = "leave `write` out of the mode, or ask for that right";
const SAME_FILES: &str = "give the workers the same compilers and outside headers, at the same paths";

/// A message, and what to do about it.
pub type Warning = (String, String);

/// What a server is used for. It may fail at one and serve the others, but all need reading.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Service {
    Reading,
    Writing,
    Executing,
}

pub struct Client {
    settings: Settings,
    address: settings::Address,
    endpoint: Endpoint,
    cancel: Cancel,
    /// Started by the first call, so that a build with nothing to do pays nothing.
    runtime: OnceLock<Option<Runtime>>,
    connection: tokio::sync::Mutex<Option<Arc<Connection>>>,
    given_up: Mutex<Vec<(Service, Instant)>>,
    warning: Mutex<Option<Warning>>,
    /// Why the first action failed on a worker. It is the server's fault only if the build succeeds.
    failure: Mutex<Option<String>>,
    hashes: tree::Hashes,
    workers: workers::Workers,
}

impl Client {
    /// Checks the settings, and connects to nothing yet.
    pub fn new(settings: Settings, cancel: Cancel) -> Result<Self, Warning> {
        let (address, endpoint) = settings.check()?;
        Ok(Self {
            settings,
            address,
            endpoint,
            cancel,
            runtime: OnceLock::new(),
            connection: tokio::sync::Mutex::default(),
            given_up: Mutex::default(),
            warning: Mutex::default(),
            failure: Mutex::default(),
            hashes: tree::Hashes::default(),
            workers: workers::Workers::default(),
        })
    }

    /// Ends a build, and returns the first thing that went wrong in it.
    pub fn conclude(&self, succeeded: bool) -> Option<Warning> {
        if let Some(reason) = lock(&self.failure).take().filter(|_| succeeded) {
            self.warn(&format!("an action failed there, and ran on this machine: {reason}"), SAME_FILES);
        }
        lock(&self.given_up).retain(|(_, since)| since.elapsed() < RETRY_AFTER);
        self.workers.forget();
        lock(&self.warning).take()
    }

    fn uses(&self, service: Service) -> bool {
        !lock(&self.given_up).iter().any(|(other, _)| [service, Service::Reading].contains(other))
    }

    /// A server may quote a request in its error.
    fn warn(&self, message: &str, help: &str) {
        let secrets = self
            .settings
            .headers
            .iter()
            .flat_map(|(_, value)| [value.as_str(), value.rsplit(' ').next().unwrap_or("")]);
        let message = secrets
            .filter(|secret| !secret.is_empty())
            .fold(message.to_owned(), |text, secret| text.replace(secret, "…"));
        let message: String = message.chars().map(|c| if c.is_control() { ' ' } else { c }).take(600).collect();
        lock(&self.warning).get_or_insert_with(|| (format!("{}: {message}", self.address.shown), help.to_owned()));
    }

    /// Runs `work` to its end, unless it is no longer wanted or the `service` is given up. An error gives it up.
    fn call<T>(
        &self,
        service: Service,
        wanted: Wanted<'_>,
        work: impl AsyncFnOnce(&Connection) -> Result<T, Status>,
    ) -> Option<T> {
        let goes_on = || wanted() && !self.cancel.is_set() && self.uses(service);
        if !goes_on() {
            return None;
        }
        let start = || tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build().ok();
        self.runtime.get_or_init(start).as_ref()?.block_on(async {
            let connection = self.or_give_up(Service::Reading, as_long_as(goes_on, self.connect()).await?)?;
            if !self.offers(&connection, service) {
                return None;
            }
            let mut stopped = None;
            let goes_on_or_awaits_names = || {
                goes_on()
                    || connection.abandoned.awaits_names() && stopped.get_or_insert_with(Instant::now).elapsed() < GRACE
            };
            let result = as_long_as(goes_on_or_awaits_names, work(&connection)).await;
            let result = result.and_then(|result| self.or_give_up(service, result));
            connection.cancel_abandoned().await;
            result
        })
    }

    async fn connect(&self) -> Result<Arc<Connection>, Status> {
        let mut slot = self.connection.lock().await;
        if let Some(connection) = &*slot {
            return Ok(connection.clone());
        }
        let connection = Connection::open(&self.endpoint, &self.address, &self.settings).await?;
        Ok(slot.insert(Arc::new(connection)).clone())
    }

    /// Whether the server says that it has the `service`.
    fn offers(&self, connection: &Connection, service: Service) -> bool {
        let (reason, help) = match service {
            Service::Writing if !connection.may_write => ("it takes no results from this client", ASK_TO_WRITE),
            Service::Executing if !connection.may_execute => {
                ("it runs no actions", "use the mode `read` or `write` with this server")
            }
            _ => return true,
        };
        self.give_up(service, reason, help);
        false
    }

    fn or_give_up<T>(&self, service: Service, result: Result<T, Status>) -> Option<T> {
        let status = match result {
            Ok(value) => return Some(value),
            Err(status) => status,
        };
        let help = match (status.code(), service) {
            (Code::Unauthenticated | Code::PermissionDenied | Code::Unimplemented, Service::Writing) => ASK_TO_WRITE,
            (Code::Unauthenticated | Code::PermissionDenied, _) => "check the credentials in OPFORGE_REMOTE_HEADERS",
            (Code::DeadlineExceeded | Code::ResourceExhausted, _) => "if it is only slow, raise OPFORGE_REMOTE_TIMEOUT",
            (Code::FailedPrecondition | Code::InvalidArgument, Service::Executing) => {
                "check that it has workers with the properties of `--remote-platform`"
            }
            _ => "check the server and its address, or build without it",
        };
        self.give_up(service, &describe(&status), help);
        None
    }

    fn give_up(&self, service: Service, reason: &str, help: &str) {
        if !self.uses(service) {
            return;
        }
        lock(&self.given_up).push((service, Instant::now()));
        let consequence = match service {
            Service::Reading => {
                // This says more than any earlier trouble.
                lock(&self.warning).take();
                "the build went on without it"
            }
            Service::Writing => "its cache was only read",
            Service::Executing => "the actions ran on this machine",
        };
        self.warn(&format!("{reason}; {consequence}"), help);
    }
}

/// The result of `work`, which is dropped as soon as it should not go on.
async fn as_long_as<T>(mut goes_on: impl FnMut() -> bool, work: impl Future<Output = T>) -> Option<T> {
    let mut work = std::pin::pin!(work);
    loop {
        match tokio::time::timeout(POLL, &mut work).await {
            Ok(result) => return Some(result),
            Err(_) if goes_on() => {}
            Err(_) => return None,
        }
    }
}

/// Dropping a runtime would wait for a name that is still being resolved, and panics in a caller's own runtime.
impl Drop for Client {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take().flatten() {
            runtime.shutdown_background();
        }
    }
}

/// tonic says only "transport error" until the causes are followed.
fn describe(status: &Status) -> String {
    let cause = std::iter::successors(std::error::Error::source(status), |error| error.source()).last();
    let message = if status.message().is_empty() { status.code().description() } else { status.message() };
    cause.map_or_else(|| message.to_owned(), ToString::to_string)
}
