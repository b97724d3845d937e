//! The API's types, as generated from its definitions, and two things that the definitions give only in words.

pub(crate) use bazel_remote_apis::build::bazel::remote::execution::v2 as api;
pub(crate) use bazel_remote_apis::google::{bytestream, longrunning, rpc};

pub(crate) use api::Digest;

/// Every request names it, since a server may have another default.
pub(crate) const SHA_256: i32 = api::digest_function::Value::Sha256 as i32;

pub(crate) fn digest_of(bytes: &[u8]) -> Digest {
    let hash = ring::digest::digest(&ring::digest::SHA256, bytes);
    Digest { hash: hash.as_ref().iter().map(|byte| format!("{byte:02x}")).collect(), size_bytes: bytes.len() as i64 }
}

/// A status that is left out means success.
pub(crate) fn check(status: Option<rpc::Status>) -> Result<(), tonic::Status> {
    match status {
        Some(status) if status.code != tonic::Code::Ok as i32 => {
            Err(tonic::Status::new(status.code.into(), status.message))
        }
        _ => Ok(()),
    }
}
