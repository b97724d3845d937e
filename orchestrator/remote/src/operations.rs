//! Submits an action, follows its operation to the end, and cancels one that is abandoned.

use std::time::{Duration, Instant};

use opforge_base::lock;
use prost::Message;
use tonic::{Code, Status};

use crate::POLL;
use crate::abandoned::Abandoned;
use crate::connection::{Connection, LARGEST_ANSWER};
use crate::protocol::api::execution_client::ExecutionClient;
use crate::protocol::api::execution_stage::Value as Stage;
use crate::protocol::api::{ExecuteOperationMetadata, ExecuteRequest, ExecuteResponse, WaitExecutionRequest};
use crate::protocol::check;
use crate::protocol::longrunning::operations_client::OperationsClient;
use crate::protocol::longrunning::{CancelOperationRequest, operation};
use crate::throttle::Permit;
use crate::window::Place;

/// How long the client waits for a worker to end an action. The server is sent no limit, since it must refuse one
/// that is above its own.
const LONGEST_ACTION: Duration = Duration::from_secs(30 * 60);
/// For how many time limits an action may wait in the server's queue while none of this client's ends.
const QUEUE_TIMEOUTS: u32 = 6;
/// Even with a free worker, an action may take this long to be named and to start.
const DISPATCH: Duration = Duration::from_secs(1);
/// The longest that each step of cancelling may hold up the end of a build.
pub(crate) const GRACE: Duration = Duration::from_secs(1);

/// An action that was submitted. Dropped before its end, it is abandoned.
struct Pending<'a> {
    abandoned: &'a Abandoned,
    /// `None` before the server has named it, and after its end.
    name: Option<String>,
    submitted: Instant,
    is_queued: bool,
    place: Place<'a>,
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        lock(&self.abandoned.names).extend(self.name.take());
    }
}

impl Connection {
    pub(crate) async fn submit(&self, request: &ExecuteRequest, place: Place<'_>) -> Result<ExecuteResponse, Status> {
        let mut pending =
            Pending { abandoned: &self.abandoned, name: None, submitted: Instant::now(), is_queued: false, place };
        loop {
            if let Some(response) = self.retried(async || self.follow(request, &mut pending).await).await? {
                *lock(&self.last_end) = Instant::now();
                return Ok(response);
            }
        }
    }

    /// A server keeps an action in its queue when the client hangs up. One that cannot cancel has nothing to report.
    pub(crate) async fn cancel_abandoned(&self) {
        let next = || lock(&self.abandoned.names).pop();
        while let Some(name) = next() {
            let cancel = self.retried(async || {
                let request = self.request(CancelOperationRequest { name: name.clone() });
                OperationsClient::new(self.channel()).cancel_operation(request).await
            });
            let is_cancelled = matches!(tokio::time::timeout(GRACE, cancel).await, Ok(Ok(_)));
            tracing::debug!(name, is_cancelled, "abandoned an action on the server");
        }
    }

    /// Submits the action, or goes on waiting for it. `None` if the call was given up to make room on a busy server.
    async fn follow(
        &self,
        request: &ExecuteRequest,
        pending: &mut Pending<'_>,
    ) -> Result<Option<ExecuteResponse>, Status> {
        let was_named = pending.name.is_some();
        match self.listen(request, pending).await {
            Err(status) if was_named && [Code::NotFound, Code::Unimplemented].contains(&status.code()) => {
                pending.name = None;
                Err(Status::unavailable("it forgot an action"))
            }
            result => result,
        }
    }

    async fn listen(
        &self,
        request: &ExecuteRequest,
        pending: &mut Pending<'_>,
    ) -> Result<Option<ExecuteResponse>, Status> {
        let mut permit = self.throttle.acquire().await;
        let mut unnamed = pending.name.is_none().then(|| self.abandoned.await_name());
        let mut client = ExecutionClient::new(self.channel()).max_decoding_message_size(LARGEST_ANSWER);
        let name = pending.name.clone();
        let start = async {
            match name {
                None => client.execute(self.request(request.clone())).await,
                Some(name) => client.wait_execution(self.request(WaitExecutionRequest { name })).await,
            }
        };
        let Some(updates) = self.with_keepalive(pending, &mut permit, start).await? else { return Ok(None) };
        let mut updates = updates.into_inner();
        loop {
            let Some(update) = self.with_keepalive(pending, &mut permit, updates.message()).await? else {
                return Ok(None);
            };
            let update = update.ok_or_else(|| Status::unavailable("it hung up on an action"))?;
            // If it ended badly, the next try starts anew.
            pending.name = Some(update.name).filter(|name| !update.done && !name.is_empty());
            drop(unnamed.take());
            if update.done {
                return response_of(update.result).map(Some);
            }
            let progress = update.metadata.and_then(|any| ExecuteOperationMetadata::decode(&any.value[..]).ok());
            pending.is_queued = progress.is_some_and(|it| matches!(it.stage(), Stage::CacheCheck | Stage::Queued));
            self.pace(pending);
            self.check_deadline(pending)?;
        }
    }

    /// A compile may be silent for minutes, so after each silence another call shows whether the server lives.
    /// `None` if the `permit` was given up.
    async fn with_keepalive<T>(
        &self,
        pending: &mut Pending<'_>,
        permit: &mut Permit<'_>,
        work: impl Future<Output = Result<T, Status>>,
    ) -> Result<Option<T>, Status> {
        let mut work = std::pin::pin!(work);
        let mut last_heard = Instant::now();
        loop {
            if let Ok(result) = tokio::time::timeout(POLL, &mut work).await {
                return result.map(Some);
            }
            self.pace(pending);
            if pending.name.is_some() && permit.release_if_over_limit(Instant::now()) {
                return Ok(None);
            }
            if last_heard.elapsed() < self.timeout {
                continue;
            }
            match self.capabilities().await {
                Err(status) if status.code() == Code::ResourceExhausted => self.throttle.back_off(Instant::now()),
                Err(status) => return Err(status),
                Ok(_) => {}
            }
            last_heard = Instant::now();
            self.check_deadline(pending)?;
        }
    }

    /// Lets more actions follow one that has started. So does one that is long in the queue, since a shared server gives
    /// more turns to a client that has more actions there.
    fn pace(&self, pending: &mut Pending<'_>) {
        let waited = pending.submitted.elapsed();
        if pending.is_queued && waited > DISPATCH {
            self.throttle.hold(Instant::now());
        }
        let makes_room = match pending.is_queued {
            true => waited > self.timeout,
            false => pending.name.is_some() || waited > DISPATCH,
        };
        if makes_room {
            pending.place.mark_started();
        }
    }

    fn check_deadline(&self, pending: &Pending<'_>) -> Result<(), Status> {
        let waited = pending.submitted.max(*lock(&self.last_end)).elapsed();
        let limit = if pending.is_queued { self.timeout.saturating_mul(QUEUE_TIMEOUTS) } else { LONGEST_ACTION };
        if waited > limit {
            return Err(Status::deadline_exceeded(format!("no worker finished an action in {} s", waited.as_secs())));
        }
        Ok(())
    }
}

/// The response to an action that has ended. Its status is an error, unless a worker ran out of time for this action.
fn response_of(result: Option<operation::Result>) -> Result<ExecuteResponse, Status> {
    let response = match result {
        Some(operation::Result::Response(any)) => ExecuteResponse::decode(&any.value[..]).unwrap_or_default(),
        Some(operation::Result::Error(status)) => check(Some(status)).map(|()| ExecuteResponse::default())?,
        None => ExecuteResponse::default(),
    };
    match check(response.status.clone()) {
        Err(status) if status.code() != Code::DeadlineExceeded => Err(status),
        Ok(()) if response.result.is_none() => Err(Status::internal("it gave no result")),
        _ => Ok(response),
    }
}
