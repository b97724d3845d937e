//! The engine's cache entries in a server's action cache.
//!
//! Each key becomes an action that is never run, whose one output is the entry. So it needs no executor, and a build on
//! any machine can fill it.

use std::sync::atomic::Ordering;

use opforge_engine::{self as engine, Store};
use tonic::{Code, Status};

use crate::Client;
use crate::blobs::Blobs;
use crate::connection::Connection;
use crate::messages::{
    Action, ActionResult, Command, Digest, Directory, GetActionResult, OutputFile, UpdateActionResult,
};

const OUTPUT: &str = "entry";

impl Store for Client {
    fn get(&self, key: engine::Digest) -> Option<Vec<u8>> {
        self.call(&|| true, async |connection| connection.get(key).await)?
    }

    fn put(&self, key: engine::Digest, bytes: &[u8]) {
        let may_write = || self.settings.writes && !self.refuses_writes.load(Ordering::Relaxed);
        self.call(&may_write, async |connection| match may_write() {
            false => Ok(()),
            true => connection.put(key, bytes).await.or_else(|status| match status.code() {
                Code::PermissionDenied | Code::Unimplemented => {
                    self.refuse_writes(&crate::describe(&status));
                    Ok(())
                }
                _ => Err(status),
            }),
        });
    }
}

impl Connection {
    async fn get(&self, key: engine::Digest) -> Result<Option<Vec<u8>>, Status> {
        let (instance, action) = (self.instance.clone(), Some(action_for(key, &mut Blobs::default())));
        let cache_key = GetActionResult { instance, action, inline_output_files: vec![OUTPUT.to_owned()] };
        let result: ActionResult = match self.ask("ActionCache/GetActionResult", cache_key).await {
            Err(status) if status.code() == Code::NotFound => return Ok(None),
            result => result?,
        };
        match result.output_files.into_iter().find(|file| file.path == OUTPUT) {
            Some(OutputFile { digest: Some(digest), contents, .. }) => self.download(&digest, contents).await,
            _ => Ok(None),
        }
    }

    /// The specification wants the action and its command stored before their result.
    async fn put(&self, key: engine::Digest, bytes: &[u8]) -> Result<(), Status> {
        let mut blobs = Blobs::default();
        let action = Some(action_for(key, &mut blobs));
        let file = OutputFile { path: OUTPUT.to_owned(), digest: Some(blobs.add(bytes)), contents: Vec::new() };
        if self.upload(&blobs).await? {
            let result = Some(ActionResult { output_files: vec![file], ..ActionResult::default() });
            let cache_key = UpdateActionResult { instance: self.instance.clone(), action, result };
            self.ask::<_, ActionResult>("ActionCache/UpdateActionResult", cache_key).await?;
        }
        Ok(())
    }
}

fn action_for(key: engine::Digest, blobs: &mut Blobs) -> Digest {
    let arguments = vec!["opforge-cache-entry".to_owned(), key.to_string()];
    let command =
        blobs.add_message(&Command { arguments, output_paths: vec![OUTPUT.to_owned()], ..Command::default() });
    let input_root = blobs.add_message(&Directory::default());
    blobs.add_message(&Action { command: Some(command), input_root: Some(input_root), ..Action::default() })
}
