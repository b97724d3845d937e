//! Moves files to and from the server's content-addressed store: small ones in batches, and large ones as streams.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use prost::Message;
use tonic::transport::Channel;
use tonic::{Code, Status};

use crate::connection::{Connection, LARGEST_ANSWER, uuid};
use crate::protocol::api::batch_update_blobs_request::Request as Blob;
use crate::protocol::api::content_addressable_storage_client::ContentAddressableStorageClient;
use crate::protocol::api::{BatchReadBlobsRequest, BatchUpdateBlobsRequest, FindMissingBlobsRequest};
use crate::protocol::bytestream::byte_stream_client::ByteStreamClient;
use crate::protocol::bytestream::{ReadRequest, WriteRequest};
use crate::protocol::{Digest, SHA_256, check, digest_of};

const CHUNK: usize = 64 << 10;
/// More than a blob's digest and framing take in a message.
const OVERHEAD: usize = 128;
/// A result that claims to be larger is not fetched.
const LARGEST_FILE: i64 = 4 << 30;

/// What an action or a result refers to. A file is read only if the server lacks it.
#[derive(Default)]
pub(crate) struct Blobs(HashMap<Digest, Source>);

enum Source {
    Bytes(Arc<[u8]>),
    File(Arc<Path>),
}

impl Blobs {
    pub(crate) fn add(&mut self, bytes: &[u8]) -> Digest {
        let digest = digest_of(bytes);
        self.0.insert(digest.clone(), Source::Bytes(bytes.into()));
        digest
    }

    pub(crate) fn add_message(&mut self, message: &impl Message) -> Digest {
        self.add(&message.encode_to_vec())
    }

    pub(crate) fn add_file(&mut self, digest: Digest, path: Arc<Path>) {
        self.0.insert(digest, Source::File(path));
    }

    fn bytes(&self, digest: &Digest) -> Option<Arc<[u8]>> {
        match self.0.get(digest)? {
            Source::Bytes(bytes) => Some(bytes.clone()),
            Source::File(path) => std::fs::read(path).ok().filter(|bytes| digest_of(bytes) == *digest).map(Arc::from),
        }
    }
}

impl Connection {
    /// Sends those that the server lacks. False if one is too large for it, or has changed here meanwhile.
    pub(crate) async fn upload(&self, blobs: &Blobs) -> Result<bool, Status> {
        // Every server has the empty blob.
        let all: Vec<Digest> = blobs.0.keys().filter(|digest| digest.size_bytes > 0).cloned().collect();
        if all.iter().any(|digest| digest.size_bytes > self.blob_size) {
            return Ok(false);
        }
        let (mut batch, mut size) = (Vec::new(), 0);
        for digests in all.chunks((self.batch_size / OVERHEAD).max(1)) {
            for digest in self.find_missing(digests).await? {
                let Some(bytes) = blobs.bytes(&digest) else { return Ok(false) };
                if !self.fits_batch(&digest) {
                    self.call(async || self.write(&digest, bytes.clone()).await).await?;
                    continue;
                }
                if size + bytes.len() + OVERHEAD > self.batch_size {
                    self.update(std::mem::take(&mut batch)).await?;
                    size = 0;
                }
                size += bytes.len() + OVERHEAD;
                batch.push(Blob { digest: Some(digest), data: bytes.to_vec(), ..Default::default() });
            }
        }
        if !batch.is_empty() {
            self.update(batch).await?;
        }
        Ok(true)
    }

    fn fits_batch(&self, digest: &Digest) -> bool {
        digest.size_bytes as usize + OVERHEAD <= self.batch_size
    }

    fn storage(&self) -> ContentAddressableStorageClient<Channel> {
        ContentAddressableStorageClient::new(self.channel()).max_decoding_message_size(LARGEST_ANSWER)
    }

    async fn find_missing(&self, digests: &[Digest]) -> Result<Vec<Digest>, Status> {
        let request = FindMissingBlobsRequest {
            instance_name: self.instance.clone(),
            blob_digests: digests.to_vec(),
            digest_function: SHA_256,
        };
        let ask = async || self.answer(self.storage().find_missing_blobs(self.request(request.clone()))).await;
        Ok(self.call(ask).await?.missing_blob_digests)
    }

    async fn update(&self, requests: Vec<Blob>) -> Result<(), Status> {
        let request =
            BatchUpdateBlobsRequest { instance_name: self.instance.clone(), requests, digest_function: SHA_256 };
        // Each blob has a status of its own, which may pass too.
        self.call(async || {
            let answer = self.answer(self.storage().batch_update_blobs(self.request(request.clone()))).await?;
            answer.responses.into_iter().try_for_each(|blob| check(blob.status))
        })
        .await
    }

    async fn write(&self, digest: &Digest, bytes: Arc<[u8]>) -> Result<(), Status> {
        let mut name = self.resource(&format!("uploads/{}/blobs", uuid()), digest);
        let taken = Arc::new(AtomicUsize::new(0));
        let progress = taken.clone();
        let parts = (0..bytes.len()).step_by(CHUNK).map(move |start| {
            let end = bytes.len().min(start + CHUNK);
            progress.store(end, Ordering::Relaxed);
            WriteRequest {
                resource_name: std::mem::take(&mut name),
                write_offset: start as i64,
                finish_write: end == bytes.len(),
                data: bytes[start..end].to_vec(),
            }
        });
        let mut client = ByteStreamClient::new(self.channel());
        let mut call = std::pin::pin!(client.write(self.request(tokio_stream::iter(parts))));
        loop {
            let before = taken.load(Ordering::Relaxed);
            return match tokio::time::timeout(self.timeout, &mut call).await {
                Err(_) if taken.load(Ordering::Relaxed) > before => continue,
                Err(_) => Err(self.silence()),
                // A server that has the blob from another client ends the call early, with its whole size.
                Ok(Ok(written)) if written.get_ref().committed_size != digest.size_bytes => {
                    Err(Status::aborted("it kept only a part of a file"))
                }
                Ok(Err(status)) if status.code() != Code::AlreadyExists => Err(status),
                Ok(_) => Ok(()),
            };
        }
    }

    /// `inline` is what came with the digest, if anything. `None` if the server has lost the blob.
    pub(crate) async fn download(&self, digest: &Digest, inline: Vec<u8>) -> Result<Option<Vec<u8>>, Status> {
        let bytes = match digest.size_bytes {
            ..0 | LARGEST_FILE.. => return Err(Status::data_loss("it gave a file an impossible size")),
            size if size == 0 || !inline.is_empty() => Ok(inline),
            _ if self.fits_batch(digest) => self.call(async || self.read_small(digest).await).await,
            _ => self.call(async || self.read(digest).await).await,
        };
        match bytes {
            Err(status) if status.code() == Code::NotFound => Ok(None),
            Ok(bytes) if digest_of(&bytes) != *digest => {
                Err(Status::data_loss("it sent a file that does not match its digest"))
            }
            bytes => bytes.map(Some),
        }
    }

    async fn read_small(&self, digest: &Digest) -> Result<Vec<u8>, Status> {
        let request = self.request(BatchReadBlobsRequest {
            instance_name: self.instance.clone(),
            digests: vec![digest.clone()],
            digest_function: SHA_256,
            ..Default::default()
        });
        let mut answer = self.answer(self.storage().batch_read_blobs(request)).await?;
        let blob = answer.responses.pop().ok_or_else(|| Status::not_found(""))?;
        check(blob.status).map(|()| blob.data)
    }

    async fn read(&self, digest: &Digest) -> Result<Vec<u8>, Status> {
        let request = self.request(ReadRequest { resource_name: self.resource("blobs", digest), ..Default::default() });
        let mut client = ByteStreamClient::new(self.channel()).max_decoding_message_size(LARGEST_ANSWER);
        let mut chunks = self.answer(client.read(request)).await?;
        let mut bytes = Vec::new();
        while bytes.len() as i64 <= digest.size_bytes
            && let Some(chunk) = self.in_time(chunks.message()).await?
        {
            bytes.extend(chunk.data);
        }
        Ok(bytes)
    }

    fn resource(&self, kind: &str, digest: &Digest) -> String {
        format!("{}/{kind}/{}/{}", self.instance, digest.hash, digest.size_bytes).trim_start_matches('/').to_owned()
    }
}
