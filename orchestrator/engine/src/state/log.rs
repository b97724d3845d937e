//! The state file: a header, then frames that are only ever appended.
//!
//! ```text
//! header  "opforge-state\n", then the format version as a little-endian u32
//! frame   length (u32), CRC-32 of the payload (u32), payload (an `Entry` in postcard's encoding)
//! ```
//!
//! Files, words and versions are numbered in the order of their entries. Reading stops at the first frame that is cut or
//! garbled. Losing the rest is safe, since a record holds the contents of its outputs as well as its inputs: an older
//! one that comes back into force is still true.

use std::ffi::OsStr;

use serde::{Deserialize, Serialize};

use super::record::{Record, Usage};
use crate::digest::Digest;
use crate::disk::Stamp;
use crate::files::FileId;

pub(super) const HEADER: &[u8] = b"opforge-state\n\x02\0\0\0";

#[derive(Serialize, Deserialize)]
pub(super) enum Entry<'a> {
    File(&'a [u8]),
    /// A file with this content, or absent.
    Version(FileId, Option<Digest>),
    /// While the file has this stamp, it has this content.
    Memo(FileId, Stamp, Digest),
    Done(std::borrow::Cow<'a, Record>),
    /// The action of this name is about to run again.
    Withdrawn(FileId),
    Forgotten(FileId),
    /// An argument or a variable.
    Word(&'a str),
    /// What the action of this name, or the last of this kin, took.
    Used(FileId, Usage),
}

pub(super) fn encode(entry: &Entry<'_>, bytes: &mut Vec<u8>) {
    frame(&postcard::to_stdvec(entry).expect("an entry has no value that cannot be encoded"), bytes);
}

pub(super) fn frame(payload: &[u8], bytes: &mut Vec<u8>) {
    bytes.extend((payload.len() as u32).to_le_bytes());
    bytes.extend(crc32fast::hash(payload).to_le_bytes());
    bytes.extend(payload);
}

/// The next entry and the bytes after it.
pub(super) fn decode(bytes: &[u8]) -> Option<(Entry<'_>, &[u8])> {
    let (length, rest) = bytes.split_first_chunk()?;
    let (checksum, rest) = rest.split_first_chunk()?;
    let (payload, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
    let intact = crc32fast::hash(payload) == u32::from_le_bytes(*checksum);
    Some((intact.then(|| postcard::from_bytes(payload).ok())??, rest))
}

#[cfg(unix)]
pub(super) fn decode_path(bytes: &[u8]) -> Option<&OsStr> {
    Some(std::os::unix::ffi::OsStrExt::from_bytes(bytes))
}

#[cfg(not(unix))]
pub(super) fn decode_path(bytes: &[u8]) -> Option<&OsStr> {
    str::from_utf8(bytes).ok().map(OsStr::new)
}
