//! What is known of a generator's last run beyond its files: the variables that it had, and how much of it was seen.

use std::io;

use camino::{Utf8Path, Utf8PathBuf};
use opforge_base::{Digest, Disk, RealDisk, stored};
use opforge_engine::observe;
use opforge_manifests::Generator;
use serde::{Deserialize, Serialize};

use crate::environment::Inherited;

const HEADER: &[u8] = b"opforge-generator 1\n";

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Observed {
    Wholly,
    Partly,
    NotAtAll,
}

#[derive(Serialize, Deserialize)]
pub(super) struct LastRun {
    pub inherited: Inherited,
    pub observed: Observed,
    /// Of the listing of what it made.
    pub results: Digest,
}

impl LastRun {
    pub(super) fn read(generator: &Generator) -> Option<Self> {
        stored::decode(HEADER, &std::fs::read(path(&generator.output_directory)).ok()?)
    }

    pub(super) fn write(&self, generator: &Generator) -> io::Result<()> {
        RealDisk.write(path(&generator.output_directory).as_ref(), &stored::encode(HEADER, self))
    }

    /// Whether nothing tells what it reads, so that it runs in each build.
    pub(super) fn is_untracked(&self, generator: &Generator) -> bool {
        self.observed != Observed::Wholly && !generator.declares_inputs && generator.depfile.is_none()
    }

    /// Why the generator must run although no file that it is known to read has changed.
    pub(super) fn reason(generator: &Generator) -> Option<String> {
        let Some(last) = Self::read(generator) else {
            return Some("the record of its last run is missing".to_owned());
        };
        if let Some(name) = last.inherited.changed_variable() {
            return Some(format!("it may read the variable {name}, which has another value"));
        }
        if last.observed == Observed::NotAtAll && observe::obstacle().is_none() {
            return Some("its last run was not observed".to_owned());
        }
        let untracked = "what it reads cannot be observed, and it has neither `inputs` nor a `depfile`";
        last.is_untracked(generator).then(|| untracked.to_owned())
    }
}

fn path(directory: &Utf8Path) -> Utf8PathBuf {
    directory.with_extension("run")
}
