//! An outcome as a stored graph keeps it. The public types have no serde traits, which would become part of the API.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use opforge_engine::Snapshot;
use serde::{Deserialize, Serialize};

use super::{Artifact, Outcome, Test};

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredOutcome {
    artifacts: Vec<(String, PathBuf)>,
    program: Option<String>,
    tests: Vec<StoredTest>,
}

#[derive(Serialize, Deserialize)]
struct StoredTest(#[serde(with = "Fields")] Test);

#[derive(Serialize, Deserialize)]
#[serde(remote = "Test")]
struct Fields {
    name: String,
    program: PathBuf,
    is_built: bool,
    arguments: Vec<String>,
    environment: Vec<(String, String)>,
    directory: PathBuf,
    expected: Vec<String>,
    timeout: Duration,
}

impl Outcome {
    pub(crate) fn stored(&self) -> StoredOutcome {
        StoredOutcome {
            artifacts: self.artifacts.iter().cloned().map(|Artifact { name, path }| (name, path)).collect(),
            program: self.program.clone(),
            tests: self.tests.iter().cloned().map(StoredTest).collect(),
        }
    }
}

impl StoredOutcome {
    pub(crate) fn restore(self, configure_inputs: Vec<(PathBuf, bool)>, files: Snapshot) -> Outcome {
        let artifacts = self.artifacts.into_iter().map(|(name, path)| Artifact { name, path }).collect();
        let tests = self.tests.into_iter().map(|test| test.0).collect();
        Outcome {
            stored_inputs: Arc::new((configure_inputs, files)),
            ..Outcome::new(artifacts, self.program, tests, Vec::new())
        }
    }
}
