//! A store in memory that can be damaged, and a remote executor whose machines may be out of step with this one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use opforge_base::{Digest, Disk};
use opforge_engine::{
    CachePolicy, Command, InputBlob, KeyOptions, RemoteExecutor, RemoteRequest, RemoteResult, Scope, Store, Wanted,
};

use crate::disk::FakeDisk;
use crate::project::{Rule, report};

#[derive(Default)]
pub(crate) struct FakeStore(Mutex<BTreeMap<String, Vec<u8>>>);

impl FakeStore {
    /// Removes, cuts or garbles some entries, or gives them another's bytes.
    pub(crate) fn damage(&self, random: &mut Rng) {
        let mut entries = self.0.lock().unwrap();
        let all: Vec<Vec<u8>> = entries.values().cloned().collect();
        entries.retain(|_, bytes| {
            let at = random.usize(..bytes.len().max(1));
            match random.u8(..8) {
                0 => return false,
                1 => bytes.truncate(at),
                2 => {
                    if let Some(byte) = bytes.get_mut(at) {
                        *byte ^= 1;
                    }
                }
                3 => bytes.clone_from(random.choice(&all).unwrap()),
                _ => {}
            }
            true
        });
    }
}

impl Store for FakeStore {
    fn get(&self, key: Digest) -> Option<Vec<u8>> {
        self.0.lock().unwrap().get(&key.to_string()).cloned()
    }

    fn put(&self, key: Digest, bytes: &[u8]) {
        self.0.lock().unwrap().insert(key.to_string(), bytes.to_vec());
    }
}

impl CachePolicy for Rule {
    fn key_options(&self, _: &dyn Disk, _: &Command) -> Option<KeyOptions> {
        Some(KeyOptions { is_remotable: true, ..KeyOptions::default() })
    }

    fn scope(&self, _: &dyn Disk, _: &Command, _: &[PathBuf]) -> Scope {
        if self.is_bound() { Scope::Directory } else { Scope::Anywhere }
    }

    /// It misses header 0.
    fn predict_inputs(&self, _: &dyn Disk, _: &Command, system: bool) -> Vec<PathBuf> {
        self.headers.iter().filter(|&&header| system && header > 0).map(|header| header.to_string().into()).collect()
    }
}

pub(crate) struct FakeRemote {
    pub disk: Arc<FakeDisk>,
    pub rules: Vec<Rule>,
    /// What its machines have of their own. The outputs of other rules are read from the shared disk.
    pub resident: BTreeMap<PathBuf, Vec<u8>>,
    /// The rules that it ran.
    pub ran: Arc<Mutex<BTreeSet<usize>>>,
}

impl FakeRemote {
    fn read(&self, path: &Path) -> Option<Vec<u8>> {
        if path.starts_with("/out") { self.disk.read(path).ok() } else { self.resident.get(path).cloned() }
    }
}

impl RemoteExecutor for FakeRemote {
    fn is_open(&self) -> bool {
        true
    }

    fn run(&self, request: &RemoteRequest, _: Wanted<'_>) -> Option<RemoteResult> {
        let index = self.rules.iter().position(|rule| request.outputs[0] == Path::new(&rule.outputs[0]))?;
        let rule = &self.rules[index];
        let mut sent = BTreeMap::new();
        for (place, blob) in &request.files {
            let InputBlob::File(path, digest) = blob else { continue };
            let bytes = self.disk.read(path).ok().filter(|bytes| Digest::of(bytes) == *digest)?;
            sent.insert(rule.directory().join(place), bytes);
        }
        let read =
            |path: &Path| if path.starts_with(rule.directory()) { sent.get(path).cloned() } else { self.read(path) };
        let (bytes, reads) = rule.evaluate(read);
        self.ran.lock().unwrap().insert(index);
        let outputs = vec![Some(bytes); request.outputs.len()];
        Some(RemoteResult { outputs, messages: report(rule, &reads), was_cached: false })
    }

    fn has(&self, files: &[(Arc<Path>, Option<Digest>)], _: Wanted<'_>) -> bool {
        files.iter().all(|(path, digest)| self.read(path).map(|bytes| Digest::of(&bytes)) == *digest)
    }
}
