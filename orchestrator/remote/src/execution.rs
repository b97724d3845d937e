//! Runs one command on the server, and fetches what it made.

use std::time::{Duration, Instant};

use opforge_engine::RemoteResult;
use prost::Message;
use tonic::{Code, Status};

use crate::connection::{Connection, retried};
use crate::lock;
use crate::messages::{
    Action, ActionResult, Command, Execute, Executed, Named, Operation, Progress, Property, QUEUED, RpcStatus, Seconds,
};
use crate::tree::Tree;

/// How long a worker may take over one action.
const LONGEST_ACTION: Duration = Duration::from_secs(30 * 60);
/// For how many time limits an action may wait in the server's queue while none of this client's ends.
const QUEUE_PATIENCE: u32 = 6;

pub(crate) struct Task {
    pub argv: Vec<String>,
    pub environment: Vec<(String, String)>,
    pub tree: Tree,
    pub outputs: Vec<String>,
    /// What else decides the result; `None` if the server is not to keep it.
    pub salt: Option<Vec<u8>>,
}

pub(crate) enum Verdict {
    Done(RemoteResult),
    /// It failed there, and said this.
    Failed(String),
    /// A file was too large, or changed meanwhile.
    NotSent,
}

/// What is known of an action that was submitted.
struct Pending {
    /// Empty until the server has named it.
    name: String,
    submitted: Instant,
    is_queued: bool,
}

impl Connection {
    pub(crate) async fn execute(&self, task: Task) -> Result<Verdict, Status> {
        let Task { argv: arguments, mut environment, tree: Tree { root, working_directory, mut blobs }, outputs, salt } =
            task;
        environment.sort();
        let environment = environment.into_iter().map(|(name, value)| Property { name, value }).collect();
        let mut sorted = outputs.clone();
        sorted.sort();
        sorted.dedup();
        let (output_files, output_paths) = if self.is_old { (sorted, Vec::new()) } else { (Vec::new(), sorted) };
        // The platform moved from the command to the action in version 2.2, and clients are to set both.
        let platform = self.platform.clone();
        let command = Command { arguments, environment, output_files, platform, working_directory, output_paths };
        let action = Action {
            command: Some(blobs.add_message(&command)),
            input_root: Some(root),
            timeout: Some(Seconds { seconds: LONGEST_ACTION.as_secs() as i64 }),
            do_not_cache: salt.is_none(),
            salt: salt.unwrap_or_default(),
            platform: command.platform,
        };
        let (instance, skip_cache_lookup) = (self.instance.clone(), action.do_not_cache);
        let mut request = Execute { instance, skip_cache_lookup, action: Some(blobs.add_message(&action)) };

        // A server may drop an input before the action starts, or an output of the result that it kept.
        for is_last in [false, false, true] {
            if !self.upload(&blobs).await? {
                return Ok(Verdict::NotSent);
            }
            let mut pending = Pending { name: String::new(), submitted: Instant::now(), is_queued: false };
            let executed = match retried(async || self.follow(&request, &mut pending).await).await {
                Err(status) if status.code() == Code::FailedPrecondition && !is_last => continue,
                executed => executed?,
            };
            *lock(&self.last_end) = Instant::now();
            match self.collect(executed.result.unwrap_or_default(), &outputs, executed.was_cached).await? {
                Some(verdict) => return Ok(verdict),
                None => request.skip_cache_lookup = true,
            }
        }
        Err(Status::data_loss("it keeps losing the outputs of an action"))
    }

    /// Submits the action, or after a broken stream goes on waiting for it.
    async fn follow(&self, request: &Execute, pending: &mut Pending) -> Result<Executed, Status> {
        let is_known = !pending.name.is_empty();
        let result = self.attend(request, pending).await;
        match result {
            Err(status) if is_known && [Code::NotFound, Code::Unimplemented].contains(&status.code()) => {
                pending.name.clear();
                Err(Status::unavailable("it forgot an action"))
            }
            result => result,
        }
    }

    async fn attend(&self, request: &Execute, pending: &mut Pending) -> Result<Executed, Status> {
        let start = async {
            match pending.name.clone() {
                name if name.is_empty() => self.listen("Execution/Execute", request.clone()).await,
                name => self.listen("Execution/WaitExecution", Named { name }).await,
            }
        };
        let mut operations = self.patiently(pending, start).await?;
        while let Some(Operation { name, metadata, done, error, response }) =
            self.patiently(pending, operations.message()).await?
        {
            let progress = metadata.and_then(|any| Progress::decode(&any.value[..]).ok());
            (pending.name, pending.is_queued) = (name, progress.is_some_and(|progress| progress.stage == QUEUED));
            if done {
                // If it ended badly, the next try starts anew.
                pending.name.clear();
                RpcStatus::check(error)?;
                let executed = response.and_then(|any| Executed::decode(&any.value[..]).ok()).unwrap_or_default();
                RpcStatus::check(executed.status.clone())?;
                return executed
                    .result
                    .is_some()
                    .then_some(executed)
                    .ok_or_else(|| Status::internal("it gave no result"));
            }
            self.is_overdue(pending)?;
        }
        Err(Status::unavailable("it hung up on an action"))
    }

    /// A compile may be silent for minutes, so after each silence another call shows whether the server lives.
    async fn patiently<T>(
        &self,
        pending: &Pending,
        work: impl Future<Output = Result<T, Status>>,
    ) -> Result<T, Status> {
        let mut work = std::pin::pin!(work);
        loop {
            if let Ok(result) = tokio::time::timeout(self.timeout, &mut work).await {
                return result;
            }
            self.capabilities().await?;
            self.is_overdue(pending)?;
        }
    }

    fn is_overdue(&self, pending: &Pending) -> Result<(), Status> {
        let waited = pending.submitted.max(*lock(&self.last_end)).elapsed();
        let limit = if pending.is_queued { self.timeout.saturating_mul(QUEUE_PATIENCE) } else { LONGEST_ACTION };
        match waited > limit {
            true => Err(Status::deadline_exceeded(format!("no worker finished an action in {} s", waited.as_secs()))),
            false => Ok(()),
        }
    }

    /// Takes only the files that were asked for. `None` if the server has lost one.
    async fn collect(
        &self,
        mut result: ActionResult,
        outputs: &[String],
        was_cached: bool,
    ) -> Result<Option<Verdict>, Status> {
        let mut messages = Vec::new();
        for (digest, raw) in [(result.stdout, result.stdout_raw), (result.stderr, result.stderr_raw)] {
            let bytes = if let Some(digest) = digest { self.download(&digest, raw).await? } else { Some(raw) };
            let Some(bytes) = bytes else { return Ok(None) };
            messages.extend(bytes);
        }
        if result.exit_code != 0 {
            let text = String::from_utf8_lossy(&messages);
            let line = text.lines().find(|line| line.contains("error")).or(text.lines().next());
            return Ok(Some(Verdict::Failed(
                line.map_or_else(|| format!("status {}", result.exit_code), str::to_owned),
            )));
        }
        let mut files = Vec::new();
        for path in outputs {
            let file = result.output_files.iter_mut().find(|file| file.path == *path);
            files.push(match file.and_then(|file| Some((file.digest.clone()?, std::mem::take(&mut file.contents)))) {
                Some((digest, inline)) => match self.download(&digest, inline).await? {
                    None => return Ok(None),
                    bytes => bytes,
                },
                None => None,
            });
        }
        Ok(Some(Verdict::Done(RemoteResult { outputs: files, messages, was_cached })))
    }
}
