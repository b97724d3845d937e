//! Reads environment variables, and remembers which were asked for. A stored graph holds while those keep their values.
//!
//! The names are kept for the whole process, since tools are also sought on workers' threads. A name too many can only
//! cost a configure.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::sync::{Mutex, PoisonError};

static NAMES: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

pub fn var_os(name: &str) -> Option<OsString> {
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    if !names.contains(name) {
        names.insert(name.to_owned());
    }
    std::env::var_os(name)
}

/// `None` if it is unset or not Unicode.
pub fn var(name: &str) -> Option<String> {
    var_os(name)?.into_string().ok()
}

/// Every name that has been asked for.
pub fn names_read() -> BTreeSet<String> {
    NAMES.lock().unwrap_or_else(PoisonError::into_inner).clone()
}
