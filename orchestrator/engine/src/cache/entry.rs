//! What a store holds. An entry is a BLAKE3 hash of its key and its value, and then the value in postcard's encoding.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use opforge_base::{Digest, Hasher, is_listing, listing};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::{Scope, Store};

/// Part of every key. Raise it with any change to an entry, or to what a key must cover.
pub(super) const FORMAT: &str = "opforge-cache 1";

/// Where a run looked for files. Those under its directory are relative to it.
#[derive(Serialize, Deserialize)]
pub(super) struct PathSet {
    /// The result holds only in the directory where it was made.
    pub is_bound: bool,
    /// How many bytes each path shares with the one before, and the rest of it.
    paths: Vec<(usize, String)>,
}

/// What a run wrote and printed, and its time and memory.
#[derive(Serialize, Deserialize)]
pub(crate) struct ActionResult {
    pub outputs: Vec<ByteBuf>,
    #[serde(with = "serde_bytes")]
    pub messages: Vec<u8>,
    pub duration: Duration,
    pub peak_memory: u64,
}

/// `path` from `directory`, unless it lies outside. A directory's listing stays one.
pub(super) fn relative<'a>(path: &'a Path, directory: &Path) -> Cow<'a, Path> {
    match path.strip_prefix(directory) {
        Ok(rest) if is_listing(path) => listing(rest).into(),
        Ok(rest) => rest.into(),
        Err(_) => path.into(),
    }
}

impl PathSet {
    /// `None` if a path is not UTF-8.
    pub(super) fn new<'a>(directory: &Path, scope: Scope, paths: impl Iterator<Item = &'a Path>) -> Option<Self> {
        let mut last = String::new();
        let paths = paths.map(|path| {
            let text = relative(path, directory).to_str()?.to_owned();
            let pairs = text.chars().zip(last.chars());
            let shared = pairs.take_while(|(one, other)| one == other).map(|(one, _)| one.len_utf8()).sum();
            last = text;
            Some((shared, last[shared..].to_owned()))
        });
        Some(Self { is_bound: scope < Scope::Anywhere, paths: paths.collect::<Option<_>>()? })
    }

    pub(super) fn paths(&self, directory: &Path) -> Option<Vec<Arc<Path>>> {
        let mut text = String::new();
        let path = |(shared, rest): &(usize, String)| {
            text.truncate(text.is_char_boundary(*shared).then_some(*shared)?);
            text.push_str(rest);
            Some(directory.join(&text).into())
        };
        self.paths.iter().map(path).collect()
    }

    pub(super) fn name(&self) -> Digest {
        Hasher::default().field(FORMAT).field(opforge_base::stored::to_bytes(self)).finish()
    }
}

/// `None` if it is missing, damaged, or was made for another key.
pub(super) fn get<T: DeserializeOwned>(store: &dyn Store, key: Digest) -> Option<T> {
    postcard::from_bytes(verify(key, &store.get(key)?)?).ok()
}

pub(super) fn verify(key: Digest, bytes: &[u8]) -> Option<&[u8]> {
    let (found, value) = bytes.split_first_chunk()?;
    (*found == checksum(key, value)).then_some(value)
}

pub(super) fn put(store: &dyn Store, key: Digest, value: &impl Serialize) {
    let Ok(mut bytes) = postcard::to_extend(value, vec![0; blake3::OUT_LEN]) else { return };
    let (room, value) = bytes.split_at_mut(blake3::OUT_LEN);
    room.copy_from_slice(&checksum(key, value));
    store.put(key, &bytes);
}

fn checksum(key: Digest, value: &[u8]) -> [u8; blake3::OUT_LEN] {
    blake3::keyed_hash(&key.0, value).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Released;

    impl Store for Released {
        fn get(&self, _: Digest) -> Option<Vec<u8>> {
            Some(include_bytes!("released/entry-1").to_vec())
        }

        fn put(&self, _: Digest, _: &[u8]) {}
    }

    #[test]
    fn a_released_entry_is_read_whole() {
        let key = Hasher::default().field(FORMAT).finish();
        let (path_set, result): (PathSet, ActionResult) = get(&Released, key).unwrap();
        let paths = ["/q/src/a.h", "/q/src/b.h", "/usr/c.h"].map(|path| Arc::from(Path::new(path)));
        assert!(path_set.is_bound && path_set.paths(Path::new("/q")).unwrap() == paths);
        assert_eq!((result.outputs, result.messages), (vec![ByteBuf::from(b"object")], b"warning".to_vec()));
        assert_eq!((result.duration, result.peak_memory), (Duration::from_millis(1500), 7));
    }
}
