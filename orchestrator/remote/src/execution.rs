//! Runs one command on the server, and fetches what it made.

use opforge_engine::RemoteResult;
use tonic::{Code, Status};

use crate::connection::Connection;
use crate::protocol::api::command::EnvironmentVariable;
use crate::protocol::api::{Action, ActionResult, Command, ExecuteRequest};
use crate::protocol::{SHA_256, check};
use crate::tree::Tree;

pub(crate) struct Task {
    pub argv: Vec<String>,
    pub environment: Vec<(String, String)>,
    pub tree: Tree,
    pub outputs: Vec<String>,
    /// What else decides the result; `None` if the server is not to keep it.
    pub salt: Option<Vec<u8>>,
}

pub(crate) enum Outcome {
    Done(RemoteResult),
    /// It failed there, and said this.
    Failed(String),
    /// A file was too large, or changed meanwhile.
    NotSent,
}

impl Connection {
    pub(crate) async fn execute(&self, task: Task) -> Result<Outcome, Status> {
        let command = self.command(&task);
        let Task { tree: Tree { root, mut blobs, .. }, outputs, salt, .. } = task;
        let action = Action {
            command_digest: Some(blobs.add_message(&command)),
            input_root_digest: Some(root),
            timeout: None,
            do_not_cache: salt.is_none(),
            salt: salt.unwrap_or_default(),
            platform: self.platform.clone(),
        };
        let mut request = ExecuteRequest {
            instance_name: self.instance.clone(),
            skip_cache_lookup: action.do_not_cache,
            action_digest: Some(blobs.add_message(&action)),
            digest_function: SHA_256,
            ..Default::default()
        };

        // A server may drop an input before the action starts, or an output of the result that it kept.
        for is_last in [false, false, true] {
            let place = self.window.enter().await;
            if !self.upload(&blobs).await? {
                return Ok(Outcome::NotSent);
            }
            let response = match self.submit(&request, place).await {
                Err(status) if status.code() == Code::FailedPrecondition && !is_last => continue,
                response => response?,
            };
            if let Err(status) = check(response.status) {
                return Ok(Outcome::Failed(crate::describe(&status)));
            }
            match self.collect(response.result.unwrap_or_default(), &outputs, response.cached_result).await? {
                Some(outcome) => return Ok(outcome),
                None => request.skip_cache_lookup = true,
            }
        }
        Err(Status::data_loss("it keeps losing the outputs of an action"))
    }

    #[allow(deprecated, reason = "servers before 2.1 know only `output_files`, and before 2.2 only this `platform`")]
    fn command(&self, task: &Task) -> Command {
        let mut variables = task.environment.clone();
        variables.sort();
        let mut outputs = task.outputs.clone();
        outputs.sort();
        outputs.dedup();
        let (output_files, output_paths) = if self.is_old { (outputs, Vec::new()) } else { (Vec::new(), outputs) };
        let variables = variables.into_iter().map(|(name, value)| EnvironmentVariable { name, value });
        Command {
            arguments: task.argv.clone(),
            environment_variables: variables.collect(),
            output_files,
            output_paths,
            platform: self.platform.clone(),
            working_directory: task.tree.working_directory.clone(),
            ..Default::default()
        }
    }

    /// Takes only the files that were asked for. `None` if the server has lost one.
    async fn collect(
        &self,
        mut result: ActionResult,
        outputs: &[String],
        was_cached: bool,
    ) -> Result<Option<Outcome>, Status> {
        let mut messages = Vec::new();
        for (digest, raw) in [(result.stdout_digest, result.stdout_raw), (result.stderr_digest, result.stderr_raw)] {
            let bytes = if let Some(digest) = digest { self.download(&digest, raw).await? } else { Some(raw) };
            let Some(bytes) = bytes else { return Ok(None) };
            messages.extend(bytes);
        }
        if result.exit_code != 0 {
            let text = String::from_utf8_lossy(&messages);
            let line = text.lines().find(|line| line.contains("error")).or(text.lines().next());
            return Ok(Some(Outcome::Failed(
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
        Ok(Some(Outcome::Done(RemoteResult { outputs: files, messages, was_cached })))
    }
}
