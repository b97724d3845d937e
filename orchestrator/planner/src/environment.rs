//! Decides whether a stored graph still holds in this process's environment.

use opforge_base::{Digest, Hasher, env};
use serde::{Deserialize, Serialize};

/// The variables that configuring read. Their values may be secrets, so only a hash is kept.
#[derive(Serialize, Deserialize)]
pub(crate) struct StoredEnvironment {
    names: Vec<String>,
    values: Digest,
}

impl StoredEnvironment {
    pub(crate) fn new() -> Self {
        let names: Vec<String> = env::names_read().into_iter().collect();
        Self { values: hash_values(&names), names }
    }

    /// An error says why the project must be configured again.
    pub(crate) fn check(&self) -> Result<(), String> {
        if hash_values(&self.names) != self.values {
            return Err("a variable that it read has another value".to_owned());
        }
        Ok(())
    }
}

fn hash_values(names: &[String]) -> Digest {
    let mut hasher = Hasher::default();
    for name in names {
        hasher.list(env::var_os(name).map(std::ffi::OsString::into_encoded_bytes));
    }
    hasher.finish()
}
