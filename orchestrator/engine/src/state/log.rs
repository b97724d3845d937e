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

use opforge_base::{Digest, Stamp};
use serde::{Deserialize, Serialize};

use super::record::{Record, Usage};
use crate::files::FileId;

pub(super) const HEADER: &[u8] = b"opforge-state\n\x02\0\0\0";

#[derive(Serialize, Deserialize)]
pub(super) enum Entry<'a> {
    File(&'a [u8]),
    /// A file with this content, or absent.
    Version(FileId, Option<Digest>),
    /// While the file has this stamp, it has this content.
    FileRecord(FileId, Stamp, Digest),
    Done(std::borrow::Cow<'a, Record>),
    /// The action of this name is about to run again.
    Withdrawn(FileId),
    Forgotten(FileId),
    /// An argument, or a variable with a hash of its value.
    Word(&'a str),
    /// What the action of this name, or the last with this history key, took.
    Used(FileId, Usage),
    /// The action of this name, whose record comes just before, made a program.
    Executable(FileId),
}
