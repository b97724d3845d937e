//! The fields of the API's messages that this client uses, by their numbers in the specification.
//!
//! The crate with the whole of it would also bring in a web server's framework.

use prost::Message;

pub(crate) const SHA_256: i32 = 1;
pub(crate) const QUEUED: i32 = 2;

#[derive(Clone, PartialEq, Eq, Hash, Message)]
pub(crate) struct Digest {
    #[prost(string, tag = "1")]
    pub hash: String,
    #[prost(int64, tag = "2")]
    pub size: i64,
}

/// Also `EnvironmentVariable` and `ToolDetails`.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Property {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, tag = "2")]
    pub value: String,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Platform {
    #[prost(message, repeated, tag = "1")]
    pub properties: Vec<Property>,
}

/// `google.protobuf.Duration`.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Seconds {
    #[prost(int64, tag = "1")]
    pub seconds: i64,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Action {
    #[prost(message, optional, tag = "1")]
    pub command: Option<Digest>,
    #[prost(message, optional, tag = "2")]
    pub input_root: Option<Digest>,
    #[prost(message, optional, tag = "6")]
    pub timeout: Option<Seconds>,
    #[prost(bool, tag = "7")]
    pub do_not_cache: bool,
    #[prost(bytes, tag = "9")]
    pub salt: Vec<u8>,
    #[prost(message, optional, tag = "10")]
    pub platform: Option<Platform>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Command {
    #[prost(string, repeated, tag = "1")]
    pub arguments: Vec<String>,
    #[prost(message, repeated, tag = "2")]
    pub environment: Vec<Property>,
    #[prost(string, repeated, tag = "3")]
    pub output_files: Vec<String>,
    #[prost(message, optional, tag = "5")]
    pub platform: Option<Platform>,
    #[prost(string, tag = "6")]
    pub working_directory: String,
    #[prost(string, repeated, tag = "7")]
    pub output_paths: Vec<String>,
}

/// `FileNode` and `DirectoryNode`.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Node {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(message, optional, tag = "2")]
    pub digest: Option<Digest>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Directory {
    #[prost(message, repeated, tag = "1")]
    pub files: Vec<Node>,
    #[prost(message, repeated, tag = "2")]
    pub directories: Vec<Node>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct OutputFile {
    #[prost(string, tag = "1")]
    pub path: String,
    #[prost(message, optional, tag = "2")]
    pub digest: Option<Digest>,
    #[prost(bytes, tag = "5")]
    pub contents: Vec<u8>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct ActionResult {
    #[prost(message, repeated, tag = "2")]
    pub output_files: Vec<OutputFile>,
    #[prost(int32, tag = "4")]
    pub exit_code: i32,
    #[prost(bytes, tag = "5")]
    pub stdout_raw: Vec<u8>,
    #[prost(message, optional, tag = "6")]
    pub stdout: Option<Digest>,
    #[prost(bytes, tag = "7")]
    pub stderr_raw: Vec<u8>,
    #[prost(message, optional, tag = "8")]
    pub stderr: Option<Digest>,
}

/// `google.rpc.Status`.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct RpcStatus {
    #[prost(int32, tag = "1")]
    pub code: i32,
    #[prost(string, tag = "2")]
    pub message: String,
}

/// `GetCapabilitiesRequest`.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Instance {
    #[prost(string, tag = "1")]
    pub instance: String,
}

/// `ActionCacheUpdateCapabilities`.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Switch {
    #[prost(bool, tag = "1")]
    pub is_on: bool,
}

/// `SemVer`.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Version {
    #[prost(int32, tag = "1")]
    pub major: i32,
    #[prost(int32, tag = "2")]
    pub minor: i32,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct CacheCapabilities {
    #[prost(int32, repeated, tag = "1")]
    pub digest_functions: Vec<i32>,
    #[prost(message, optional, tag = "2")]
    pub update: Option<Switch>,
    #[prost(int64, tag = "4")]
    pub max_batch_size: i64,
    #[prost(int64, tag = "8")]
    pub max_blob_size: i64,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct ExecutionCapabilities {
    #[prost(int32, tag = "1")]
    pub digest_function: i32,
    #[prost(bool, tag = "2")]
    pub is_enabled: bool,
    #[prost(int32, repeated, tag = "5")]
    pub digest_functions: Vec<i32>,
}

/// `ServerCapabilities`.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Capabilities {
    #[prost(message, optional, tag = "1")]
    pub cache: Option<CacheCapabilities>,
    #[prost(message, optional, tag = "2")]
    pub execution: Option<ExecutionCapabilities>,
    #[prost(message, optional, tag = "3")]
    pub deprecated_version: Option<Version>,
    #[prost(message, optional, tag = "4")]
    pub low_version: Option<Version>,
    #[prost(message, optional, tag = "5")]
    pub high_version: Option<Version>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct GetActionResult {
    #[prost(string, tag = "1")]
    pub instance: String,
    #[prost(message, optional, tag = "2")]
    pub action: Option<Digest>,
    #[prost(string, repeated, tag = "5")]
    pub inline_output_files: Vec<String>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct UpdateActionResult {
    #[prost(string, tag = "1")]
    pub instance: String,
    #[prost(message, optional, tag = "2")]
    pub action: Option<Digest>,
    #[prost(message, optional, tag = "3")]
    pub result: Option<ActionResult>,
}

/// `FindMissingBlobsRequest`, its response, and `BatchReadBlobsRequest`.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Digests {
    #[prost(string, tag = "1")]
    pub instance: String,
    #[prost(message, repeated, tag = "2")]
    pub digests: Vec<Digest>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Blob {
    #[prost(message, optional, tag = "1")]
    pub digest: Option<Digest>,
    #[prost(bytes, tag = "2")]
    pub data: Vec<u8>,
}

/// `BatchUpdateBlobsRequest`.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct BatchUpdate {
    #[prost(string, tag = "1")]
    pub instance: String,
    #[prost(message, repeated, tag = "2")]
    pub blobs: Vec<Blob>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Updated {
    #[prost(message, optional, tag = "1")]
    pub digest: Option<Digest>,
    #[prost(message, optional, tag = "2")]
    pub status: Option<RpcStatus>,
}

/// `BatchUpdateBlobsResponse`.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct BatchUpdated {
    #[prost(message, repeated, tag = "1")]
    pub blobs: Vec<Updated>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct ReadBlob {
    #[prost(message, optional, tag = "1")]
    pub digest: Option<Digest>,
    #[prost(bytes, tag = "2")]
    pub data: Vec<u8>,
    #[prost(message, optional, tag = "3")]
    pub status: Option<RpcStatus>,
}

/// `BatchReadBlobsResponse`.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct BatchRead {
    #[prost(message, repeated, tag = "1")]
    pub blobs: Vec<ReadBlob>,
}

/// `WaitExecutionRequest`, and ByteStream's `ReadRequest`.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Named {
    #[prost(string, tag = "1")]
    pub name: String,
}

/// ByteStream's `ReadResponse`.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Chunk {
    #[prost(bytes, tag = "10")]
    pub data: Vec<u8>,
}

/// ByteStream's `WriteRequest`.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Write {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(int64, tag = "2")]
    pub offset: i64,
    #[prost(bool, tag = "3")]
    pub finishes: bool,
    #[prost(bytes, tag = "10")]
    pub data: Vec<u8>,
}

/// ByteStream's `WriteResponse`.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Written {
    #[prost(int64, tag = "1")]
    pub size: i64,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Execute {
    #[prost(string, tag = "1")]
    pub instance: String,
    #[prost(bool, tag = "3")]
    pub skip_cache_lookup: bool,
    #[prost(message, optional, tag = "6")]
    pub action: Option<Digest>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Any {
    #[prost(bytes, tag = "2")]
    pub value: Vec<u8>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Operation {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(message, optional, tag = "2")]
    pub metadata: Option<Any>,
    #[prost(bool, tag = "3")]
    pub done: bool,
    #[prost(message, optional, tag = "4")]
    pub error: Option<RpcStatus>,
    #[prost(message, optional, tag = "5")]
    pub response: Option<Any>,
}

/// `ExecuteOperationMetadata`.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Progress {
    #[prost(int32, tag = "1")]
    pub stage: i32,
}

/// `ExecuteResponse`.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Executed {
    #[prost(message, optional, tag = "1")]
    pub result: Option<ActionResult>,
    #[prost(bool, tag = "2")]
    pub was_cached: bool,
    #[prost(message, optional, tag = "3")]
    pub status: Option<RpcStatus>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct RequestMetadata {
    #[prost(message, optional, tag = "1")]
    pub tool: Option<Property>,
    #[prost(string, tag = "3")]
    pub invocation: String,
}

impl Digest {
    pub(crate) fn of(bytes: &[u8]) -> Self {
        let hash = ring::digest::digest(&ring::digest::SHA256, bytes);
        Self { hash: hash.as_ref().iter().map(|byte| format!("{byte:02x}")).collect(), size: bytes.len() as i64 }
    }
}

impl RpcStatus {
    /// One that is left out means success.
    pub(crate) fn check(status: Option<Self>) -> Result<(), tonic::Status> {
        let failure = status.filter(|status| status.code != 0);
        failure.map_or(Ok(()), |status| Err(tonic::Status::new(status.code.into(), status.message)))
    }
}
