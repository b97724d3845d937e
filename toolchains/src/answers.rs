//! What programs answered while a manifest was read, each kept until a file or directory that decided it changes.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use opforge_base::{Digest, Disk, RealDisk, stored};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::probed_paths::{Stamps, mark_untrackable};

const HEADER: &[u8] = b"opforge-answers 1\n";

#[derive(Default)]
pub struct Answers {
    /// By subject, so that a new answer replaces the old.
    known: BTreeMap<String, Answer>,
    /// No process may start.
    passive: bool,
    has_changed: bool,
}

#[derive(Serialize, Deserialize)]
struct Answer {
    /// A hash of all that decided it but files, since a variable may hold a secret.
    question: Digest,
    paths: Stamps,
    json: String,
}

impl Answers {
    /// `bytes` is what [`Self::changed_bytes`] last gave, or empty.
    pub fn new(bytes: &[u8], passive: bool) -> Self {
        Self { known: stored::decode(HEADER, bytes).unwrap_or_default(), passive, has_changed: false }
    }

    pub fn changed_bytes(&self) -> Option<Vec<u8>> {
        self.has_changed.then(|| stored::encode(HEADER, &self.known))
    }

    /// `ask` gives the answer, and the files and directories that decided it or would have if they existed.
    pub(crate) fn get<T: Serialize + DeserializeOwned>(
        &mut self,
        subject: &str,
        question: &str,
        ask: impl FnOnce() -> Result<(T, Vec<Utf8PathBuf>), Error>,
    ) -> Result<T, Error> {
        let question = Digest::of(question.as_bytes());
        if let Some(answer) = self.known.get(subject)
            && answer.question == question
            && answer.paths.are_unchanged()
            && let Ok(value) = serde_json::from_str(&answer.json)
        {
            return Ok(value);
        }
        if self.passive {
            return Err(Error::new(format!("{subject} is asked only by a build"), "build first"));
        }
        tracing::debug!("asking {subject}, since no answer holds");
        let start = RealDisk.now();
        let (value, paths) = ask()?;
        match (Stamps::take(paths, start), serde_json::to_string(&value)) {
            (Some(paths), Ok(json)) => {
                self.known.insert(subject.to_owned(), Answer { question, paths, json });
                self.has_changed = true;
            }
            _ => mark_untrackable(),
        }
        Ok(value)
    }
}
