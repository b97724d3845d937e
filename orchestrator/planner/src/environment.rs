//! What the environment means for a build.
//!
//! Nobody can see which variables a program reads. So when any has changed, the tools are probed again and the
//! generators run again, and equal results stop the rebuild there.

mod fingerprints;
mod variables;

use opforge_base::{Digest, Hasher, env};
use serde::{Deserialize, Serialize};

use crate::paths::Paths;
pub(crate) use fingerprints::Fingerprints;
use fingerprints::Probe;
pub(crate) use variables::Inherited;

/// Decides whether a stored graph still holds in this process's environment. Values may be secrets, so it has hashes.
#[derive(Serialize, Deserialize)]
pub(crate) struct StoredEnvironment {
    /// The variables that configuring read.
    names: Vec<String>,
    values: Digest,
    probes: Vec<(Probe, Digest)>,
    generators: Vec<Inherited>,
}

impl StoredEnvironment {
    pub(crate) fn new(fingerprints: &Fingerprints, generators: &[Inherited]) -> Self {
        let names: Vec<String> = env::names_read().into_iter().collect();
        Self { values: hash_values(&names), names, probes: fingerprints.used(), generators: generators.to_vec() }
    }

    /// An error says why the project must be configured again.
    pub(crate) fn check(&self, paths: &Paths, jobs: usize) -> Result<(), String> {
        if hash_values(&self.names) != self.values {
            return Err("a variable that it read has another value".to_owned());
        }
        if let Some(name) = self.generators.iter().find_map(Inherited::changed_variable) {
            return Err(format!("a generator may read the variable {name}, which has another value"));
        }
        let fingerprints = Fingerprints::new(paths, false);
        let changed = fingerprints.find_changed(&self.probes, jobs);
        fingerprints.save();
        changed.map_or(Ok(()), |probe| Err(format!("{} answers a probe differently", probe.program())))
    }
}

fn hash_values(names: &[String]) -> Digest {
    let mut hasher = Hasher::default();
    for name in names {
        hasher.list(env::var_os(name).map(std::ffi::OsString::into_encoded_bytes));
    }
    hasher.finish()
}
