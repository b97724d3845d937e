//! The engine's cache entries in a server's action cache.
//!
//! Each key becomes an action that is never run, whose one output is the entry. So it needs no executor, and a build on
//! any machine can fill it.

use opforge_engine::Store;
use tonic::transport::Channel;
use tonic::{Code, Status};

use crate::blobs::Blobs;
use crate::connection::{Connection, LARGEST_ANSWER};
use crate::protocol::api::action_cache_client::ActionCacheClient;
use crate::protocol::api::{
    Action, ActionResult, Command, Directory, GetActionResultRequest, OutputFile, UpdateActionResultRequest,
};
use crate::protocol::{Digest, SHA_256};
use crate::{Client, Service};

const OUTPUT: &str = "entry";

impl Store for Client {
    fn get(&self, key: opforge_base::Digest) -> Option<Vec<u8>> {
        self.call(Service::Reading, &|| true, async |connection| connection.get(key).await)?
    }

    fn put(&self, key: opforge_base::Digest, bytes: &[u8]) {
        self.call(Service::Writing, &|| self.settings.writes, async |connection| connection.put(key, bytes).await);
    }
}

impl Connection {
    fn action_cache(&self) -> ActionCacheClient<Channel> {
        ActionCacheClient::new(self.channel()).max_decoding_message_size(LARGEST_ANSWER)
    }

    async fn get(&self, key: opforge_base::Digest) -> Result<Option<Vec<u8>>, Status> {
        let request = GetActionResultRequest {
            instance_name: self.instance.clone(),
            action_digest: Some(action_for(key, &mut Blobs::default())),
            inline_output_files: vec![OUTPUT.to_owned()],
            digest_function: SHA_256,
            ..Default::default()
        };
        let ask = async || self.answer(self.action_cache().get_action_result(self.request(request.clone()))).await;
        let result = match self.call(ask).await {
            Err(status) if status.code() == Code::NotFound => return Ok(None),
            result => result?,
        };
        match result.output_files.into_iter().find(|file| file.path == OUTPUT) {
            Some(OutputFile { digest: Some(digest), contents, .. }) => self.download(&digest, contents).await,
            _ => Ok(None),
        }
    }

    /// The specification wants the action and its command stored before their result.
    async fn put(&self, key: opforge_base::Digest, bytes: &[u8]) -> Result<(), Status> {
        let mut blobs = Blobs::default();
        let file = OutputFile { path: OUTPUT.to_owned(), digest: Some(blobs.add(bytes)), ..Default::default() };
        let request = UpdateActionResultRequest {
            instance_name: self.instance.clone(),
            action_digest: Some(action_for(key, &mut blobs)),
            action_result: Some(ActionResult { output_files: vec![file], ..Default::default() }),
            digest_function: SHA_256,
            ..Default::default()
        };
        if self.upload(&blobs).await? {
            let update =
                async || self.answer(self.action_cache().update_action_result(self.request(request.clone()))).await;
            self.call(update).await?;
        }
        Ok(())
    }
}

fn action_for(key: opforge_base::Digest, blobs: &mut Blobs) -> Digest {
    let arguments = vec!["opforge-cache-entry".to_owned(), key.to_string()];
    let command = Command { arguments, output_paths: vec![OUTPUT.to_owned()], ..Default::default() };
    let command_digest = Some(blobs.add_message(&command));
    let input_root_digest = Some(blobs.add_message(&Directory::default()));
    blobs.add_message(&Action { command_digest, input_root_digest, ..Default::default() })
}
