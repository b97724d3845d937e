//! The format of the files that opforge keeps for itself.
//!
//! ```text
//! file   a header that names the file and its version, then frames
//! frame  length (u32), CRC-32 of the payload (u32), payload (a value in postcard's encoding)
//! ```
//!
//! A log appends frames, and is read up to the first that is cut or garbled. Other files hold one frame.

use std::io::Read;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const ENCODABLE: &str = "what opforge stores has no value that cannot be encoded";
/// How many bytes of a frame come before its payload.
pub const FRAME_START: usize = 8;

/// The value in postcard's encoding.
pub fn to_bytes(value: &(impl Serialize + ?Sized)) -> Vec<u8> {
    postcard::to_stdvec(value).expect(ENCODABLE)
}

fn frame_start(payload: &[u8]) -> [[u8; 4]; 2] {
    [payload.len() as u32, crc32fast::hash(payload)].map(u32::to_le_bytes)
}

pub fn append_frame(payload: &[u8], bytes: &mut Vec<u8>) {
    bytes.extend(frame_start(payload).as_flattened());
    bytes.extend(payload);
}

/// The next frame's payload, and the bytes after it.
pub fn take_frame(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, rest) = bytes.split_first_chunk()?;
    let (checksum, rest) = rest.split_first_chunk()?;
    let (payload, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
    (crc32fast::hash(payload) == u32::from_le_bytes(*checksum)).then_some((payload, rest))
}

/// The next frame's value, and the bytes after it.
pub fn take_value<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Option<(T, &'a [u8])> {
    let (payload, rest) = take_frame(bytes)?;
    Some((postcard::from_bytes(payload).ok()?, rest))
}

/// A whole file that holds one value.
pub fn encode(header: &[u8], value: &impl Serialize) -> Vec<u8> {
    let mut bytes = header.to_vec();
    append_value(value, &mut bytes);
    bytes
}

/// As [`append_frame`] with the value's encoding, which is not copied.
pub fn append_value(value: &impl Serialize, bytes: &mut Vec<u8>) {
    let start = bytes.len();
    bytes.resize(start + FRAME_START, 0);
    postcard::to_io(value, &mut *bytes).expect(ENCODABLE);
    let (head, payload) = bytes[start..].split_at_mut(FRAME_START);
    head.copy_from_slice(frame_start(payload).as_flattened());
}

/// `None` if the file is of another version, cut or garbled.
pub fn decode<'a, T: Deserialize<'a>>(header: &[u8], bytes: &'a [u8]) -> Option<T> {
    let value = match bytes.strip_prefix(header).and_then(take_value) {
        Some((value, [])) => Some(value),
        _ => None,
    };
    if value.is_none() && !bytes.is_empty() {
        let format = String::from_utf8_lossy(header);
        tracing::debug!("passing over a file that is damaged, or not of the format {:?}", format.trim_end());
    }
    value
}

/// For the result of storing what only saves time later, so that a failure stops nothing.
pub fn log_failure<T>(what: &str, result: std::io::Result<T>) {
    if let Err(error) = result {
        tracing::debug!("{what} is not stored: {error}");
    }
}

/// As [`decode`], for the first frame of a file whose rest is not wanted yet.
pub fn read<T: DeserializeOwned>(header: &[u8], file: &mut impl Read) -> Option<T> {
    let mut bytes = vec![0; header.len()];
    file.read_exact(&mut bytes).ok()?;
    if bytes != header {
        return None;
    }
    read_frame(file, &mut bytes)?;
    decode(&[], &bytes)
}

/// Replaces `bytes` with the next frame of a file, which is not checked yet.
pub fn read_frame(file: &mut impl Read, bytes: &mut Vec<u8>) -> Option<()> {
    bytes.resize(FRAME_START, 0);
    file.read_exact(bytes).ok()?;
    let length = u32::from_le_bytes(*bytes.first_chunk()?);
    bytes.try_reserve_exact(length as usize).ok()?;
    file.take(length.into()).read_to_end(bytes).ok().map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_is_cut_or_garbled_anywhere_is_refused() {
        let bytes = encode(b"test 1\n", &("text", 7_u32));
        assert_eq!(decode(b"test 1\n", &bytes), Some(("text", 7_u32)));
        for at in 0..bytes.len() {
            let mut garbled = bytes.clone();
            garbled[at] ^= 1;
            assert_eq!(decode::<(&str, u32)>(b"test 1\n", &garbled), None);
            assert_eq!(decode::<(&str, u32)>(b"test 1\n", &bytes[..at]), None);
        }
    }
}
