//! Stores each distinct text and path once, for `#[serde(with = …)]`. Sources share most of their names, so the cache's
//! file is several times smaller, and reading it allocates less.
//!
//! serde passes no state to a field, so the tables belong to the thread, for the length of [`with_tables`].

use std::cell::RefCell;
use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Default)]
struct Tables {
    text_numbers: FxHashMap<Arc<str>, usize>,
    path_numbers: FxHashMap<OsString, usize>,
    texts: Vec<Arc<str>>,
    paths: Vec<Arc<Path>>,
}

thread_local! {
    static TABLES: RefCell<Tables> = RefCell::default();
}

/// A value, or its number if it has come before.
#[derive(Serialize, Deserialize)]
enum Stored<T> {
    First(T),
    Again(usize),
}

/// Encodes or decodes one whole file.
pub(crate) fn with_tables<T>(work: impl FnOnce() -> T) -> T {
    let result = work();
    TABLES.take();
    result
}

fn resolve<T: ?Sized, E: Error>(table: &mut Vec<Arc<T>>, stored: Stored<impl Into<Arc<T>>>) -> Result<Arc<T>, E> {
    let number = match stored {
        Stored::Again(number) => number,
        Stored::First(value) => {
            table.push(value.into());
            table.len() - 1
        }
    };
    table.get(number).cloned().ok_or_else(|| E::custom("it refers to a value that has not come"))
}

pub(crate) mod text {
    use super::*;

    pub(crate) fn serialize<S: Serializer>(text: &Arc<str>, serializer: S) -> Result<S::Ok, S::Error> {
        let stored = TABLES.with_borrow_mut(|Tables { text_numbers: numbers, .. }| match numbers.get(text) {
            Some(&number) => Stored::Again(number),
            None => {
                numbers.insert(text.clone(), numbers.len());
                Stored::First(&**text)
            }
        });
        stored.serialize(serializer)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Arc<str>, D::Error> {
        let stored = Stored::<&str>::deserialize(deserializer)?;
        TABLES.with_borrow_mut(|tables| resolve(&mut tables.texts, stored))
    }
}

/// As an `OsStr`, since serde refuses a `Path` that is not Unicode.
pub(crate) mod path {
    use super::*;

    pub(crate) fn serialize<S: Serializer>(path: &Arc<Path>, serializer: S) -> Result<S::Ok, S::Error> {
        let path = path.as_os_str();
        let stored = TABLES.with_borrow_mut(|Tables { path_numbers: numbers, .. }| match numbers.get(path) {
            Some(&number) => Stored::Again(number),
            None => {
                numbers.insert(path.to_owned(), numbers.len());
                Stored::First(path)
            }
        });
        stored.serialize(serializer)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Arc<Path>, D::Error> {
        let stored = match Stored::<OsString>::deserialize(deserializer)? {
            Stored::First(path) => Stored::First(std::path::PathBuf::from(path)),
            Stored::Again(number) => Stored::Again(number),
        };
        TABLES.with_borrow_mut(|tables| resolve(&mut tables.paths, stored))
    }
}
