//! A client of Bazel's Remote Execution API, version 2, behind the engine's [`Store`] and [`RemoteExecutor`].
//!
//! The engine's worker threads call in and wait. A failure that retries do not mend closes the client: every call then
//! returns at once, the build goes on by itself, and [`Client::conclude`] has the one warning.

mod blobs;
mod connection;
mod execution;
mod executor;
mod messages;
mod settings;
mod store;
mod tree;
mod workers;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use opforge_engine::{Cancel, Wanted};
#[cfg(doc)]
use opforge_engine::{RemoteExecutor, Store};
use tokio::runtime::Runtime;
use tonic::Status;
use tonic::transport::Endpoint;

use connection::Connection;
pub use settings::Settings;

/// How often a waiting thread asks whether it should go on.
const POLL: Duration = Duration::from_millis(20);
/// A watcher tries a closed client again in its first build after this long.
const REST: Duration = Duration::from_secs(60);

/// A message, and what to do about it.
pub type Complaint = (String, String);

pub struct Client {
    settings: Settings,
    address: settings::Address,
    endpoint: Endpoint,
    cancel: Cancel,
    /// Started by the first call, so that a build with nothing to do pays nothing.
    runtime: OnceLock<Option<Runtime>>,
    connection: tokio::sync::Mutex<Option<Arc<Connection>>>,
    closed_at: Mutex<Option<Instant>>,
    refuses_writes: AtomicBool,
    refuses_work: AtomicBool,
    complaint: Mutex<Option<Complaint>>,
    /// Of an action on a worker. It is the server's trouble only if the build succeeds.
    failure: Mutex<Option<(String, &'static str)>>,
    hashes: tree::Hashes,
    workers: workers::Workers,
}

impl Client {
    /// Checks the settings, and connects to nothing yet.
    pub fn new(settings: Settings, cancel: Cancel) -> Result<Self, Complaint> {
        let (address, endpoint) = settings.check()?;
        let (runtime, connection, closed_at, refuses_writes, refuses_work, complaint, failure, hashes, workers) =
            Default::default();
        Ok(Self {
            settings,
            address,
            endpoint,
            cancel,
            runtime,
            connection,
            closed_at,
            refuses_writes,
            refuses_work,
            complaint,
            failure,
            hashes,
            workers,
        })
    }

    /// Ends a build, and returns the first thing that went wrong in it.
    pub fn conclude(&self, succeeded: bool) -> Option<Complaint> {
        if let Some((message, help)) = lock(&self.failure).take().filter(|_| succeeded) {
            self.complain(&message, help);
        }
        if lock(&self.closed_at).take_if(|then| then.elapsed() > REST).is_some() {
            self.refuses_work.store(false, Ordering::Relaxed);
        }
        self.workers.forget();
        lock(&self.complaint).take()
    }

    fn is_closed(&self) -> bool {
        lock(&self.closed_at).is_some()
    }

    /// A server may quote a request in its error.
    fn complain(&self, message: &str, help: &str) {
        let secrets = self
            .settings
            .headers
            .iter()
            .flat_map(|(_, value)| [value.as_str(), value.rsplit(' ').next().unwrap_or("")]);
        let message = secrets
            .filter(|secret| !secret.is_empty())
            .fold(message.to_owned(), |text, secret| text.replace(secret, "…"));
        let message: String = message.chars().map(|c| if c.is_control() { ' ' } else { c }).take(600).collect();
        lock(&self.complaint).get_or_insert_with(|| (format!("{}: {message}", self.address.shown), help.to_owned()));
    }

    /// Runs `work` to its end, unless it is no longer wanted or the client closes. An error closes it.
    fn call<T>(&self, wanted: Wanted<'_>, work: impl AsyncFnOnce(&Connection) -> Result<T, Status>) -> Option<T> {
        let goes_on = || wanted() && !self.cancel.is_set() && !self.is_closed();
        goes_on().then_some(())?;
        let start = || tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build().ok();
        let result = self.runtime.get_or_init(start).as_ref()?.block_on(async {
            let mut work = std::pin::pin!(async { work(&*self.connect().await?).await });
            loop {
                match tokio::time::timeout(POLL, &mut work).await {
                    Ok(result) => return Some(result),
                    Err(_) => goes_on().then_some(())?,
                }
            }
        })?;
        result.inspect_err(|status| self.close(status)).ok()
    }

    async fn connect(&self) -> Result<Arc<Connection>, Status> {
        let mut slot = self.connection.lock().await;
        if let Some(connection) = &*slot {
            return Ok(connection.clone());
        }
        let connection = Connection::open(&self.endpoint, &self.address, &self.settings).await?;
        if self.settings.writes && !connection.may_write {
            self.refuse_writes("it takes no results from this client");
        }
        if self.settings.executes && !connection.may_execute {
            self.refuse_work("it runs no actions", "use the mode `read` or `write` with this server");
        }
        Ok(slot.insert(Arc::new(connection)).clone())
    }

    fn close(&self, status: &Status) {
        let help = match status.code() {
            tonic::Code::Unauthenticated | tonic::Code::PermissionDenied => {
                "check the credentials in OPFORGE_REMOTE_HEADERS"
            }
            tonic::Code::DeadlineExceeded => "if it is only slow, raise OPFORGE_REMOTE_TIMEOUT",
            _ => "check the server and its address, or build without it",
        };
        self.complain(&format!("{}; the build went on without it", describe(status)), help);
        lock(&self.closed_at).get_or_insert_with(Instant::now);
    }

    fn refuse_writes(&self, reason: &str) {
        self.complain(
            &format!("{reason}; its cache was only read"),
            "leave `write` out of the mode, or ask for that right",
        );
        self.refuses_writes.store(true, Ordering::Relaxed);
    }

    fn refuse_work(&self, reason: &str, help: &str) {
        self.complain(&format!("{reason}; the actions ran on this machine"), help);
        self.refuses_work.store(true, Ordering::Relaxed);
    }
}

/// Dropping a runtime would wait for a name that is still being resolved, and panics in a caller's own runtime.
impl Drop for Client {
    fn drop(&mut self) {
        self.runtime.take().flatten().into_iter().for_each(Runtime::shutdown_background);
    }
}

/// tonic says only "transport error" until the causes are followed.
fn describe(status: &Status) -> String {
    let cause = std::iter::successors(std::error::Error::source(status), |error| error.source()).last();
    let message = if status.message().is_empty() { status.code().description() } else { status.message() };
    cause.map_or_else(|| message.to_owned(), ToString::to_string)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
