//! What a store holds. An entry is a BLAKE3 hash of its key and its value, and then the value in postcard's encoding.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Scope, Store};
use opforge_base::{Digest, Hasher, is_listing, listing};

/// Part of every key. Raise it with any change to an entry, or to what a key must cover.
pub(super) const FORMAT: &str = "opforge-cache 1";

/// Where a run looked for files. Those under its directory are relative to it.
#[derive(Serialize, Deserialize)]
pub(super) struct Places {
    /// The result holds only in the directory where it was made.
    pub is_bound: bool,
    /// How many bytes each path shares with the one before, and the rest of it.
    paths: Vec<(usize, String)>,
}

/// What a run made and said, and what it took.
pub(crate) struct Product {
    pub outputs: Vec<Vec<u8>>,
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

impl Places {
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

/// serde would take the outputs a byte at a time.
struct Bytes<'a>(&'a [u8]);

impl Serialize for Bytes<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.0)
    }
}

impl Serialize for Product {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let outputs: Vec<Bytes<'_>> = self.outputs.iter().map(|bytes| Bytes(bytes)).collect();
        (outputs, Bytes(&self.messages), self.duration, self.peak_memory).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Product {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (outputs, messages, duration, peak_memory) = <(Vec<&[u8]>, &[u8], _, _)>::deserialize(deserializer)?;
        let outputs = outputs.into_iter().map(<[u8]>::to_vec).collect();
        Ok(Self { outputs, messages: messages.to_vec(), duration, peak_memory })
    }
}

/// `None` if it is missing, damaged, or was made for another key.
pub(super) fn get<T: DeserializeOwned>(store: &dyn Store, key: Digest) -> Option<T> {
    postcard::from_bytes(unseal(key, &store.get(key)?)?).ok()
}

pub(super) fn unseal(key: Digest, bytes: &[u8]) -> Option<&[u8]> {
    let (found, value) = bytes.split_first_chunk()?;
    (*found == seal(key, value)).then_some(value)
}

pub(super) fn put(store: &dyn Store, key: Digest, value: &impl Serialize) {
    let Ok(mut bytes) = postcard::to_extend(value, vec![0; blake3::OUT_LEN]) else { return };
    let (room, value) = bytes.split_at_mut(blake3::OUT_LEN);
    room.copy_from_slice(&seal(key, value));
    store.put(key, &bytes);
}

fn seal(key: Digest, value: &[u8]) -> [u8; blake3::OUT_LEN] {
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
        let (places, product): (Places, Product) = get(&Released, key).unwrap();
        let paths = ["/q/src/a.h", "/q/src/b.h", "/usr/c.h"].map(|path| Arc::from(Path::new(path)));
        assert!(places.is_bound && places.paths(Path::new("/q")).unwrap() == paths);
        assert_eq!((product.outputs, product.messages), (vec![b"object".to_vec()], b"warning".to_vec()));
        assert_eq!((product.duration, product.peak_memory), (Duration::from_millis(1500), 7));
    }
}
