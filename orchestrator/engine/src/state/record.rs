//! What is kept of one action.

use std::ops::Range;

use opforge_base::Digest;
use serde::{Deserialize, Serialize};

use crate::files::FileId;

/// One content of one file. Records list these, so a header that a thousand compiles share is stored and compared once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct VersionId(u32);

impl VersionId {
    pub(crate) fn at(index: usize) -> Self {
        Self(index as u32)
    }

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct WordId(pub(super) u32);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    pub key: Digest,
    /// These and the variables only serve to say what changed. The key decides.
    pub arguments: Vec<WordId>,
    pub variables: Vec<WordId>,
    pub inputs: Vec<VersionId>,
    pub discovered: Runs,
    pub outputs: Vec<VersionId>,
    /// The action has started since, so this vouches for nothing.
    pub withdrawn: bool,
    /// Its first output was a program, whose mode counts as well as its content. It has an entry of its own.
    #[serde(skip)]
    pub is_executable: bool,
}

impl Record {
    /// Whether its first output, at `path`, was a program and can no longer be run.
    pub(crate) fn has_lost_mode(&self, disk: &dyn opforge_base::Disk, path: &std::path::Path) -> bool {
        self.is_executable && !disk.is_executable(path)
    }

    /// Every version that it lists.
    pub(crate) fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        let declared = self.inputs.iter().chain(&self.outputs);
        declared.map(|version| version.index()..version.index() + 1).chain(self.discovered.ranges())
    }
}

/// A set of versions, as runs of consecutive ids. Ids are given in the order of discovery, so the thousands of headers
/// and empty places that a compile shares with an earlier one make a few runs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Runs(Vec<(u32, u32)>);

impl Runs {
    pub(crate) fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        self.0.iter().map(|&(start, end)| start as usize..end as usize)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = VersionId> {
        self.ranges().flatten().map(VersionId::at)
    }

    pub(super) fn is_ordered(&self) -> bool {
        self.0.iter().flat_map(|&(start, end)| [start, end]).is_sorted_by(|a, b| a < b)
    }
}

impl FromIterator<VersionId> for Runs {
    fn from_iter<I: IntoIterator<Item = VersionId>>(versions: I) -> Self {
        let mut versions: Vec<u32> = versions.into_iter().map(|version| version.0).collect();
        versions.sort_unstable();
        Self(versions.chunk_by(|a, b| b - a <= 1).map(|run| (run[0], run[run.len() - 1] + 1)).collect())
    }
}

/// What an action took when it last ran. It guides the schedule and never decides a result.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Usage {
    pub name: FileId,
    pub milliseconds: u32,
    /// The longest chain among the actions that it added to the graph.
    pub added_milliseconds: u32,
    pub peak_memory: u64,
    pub threads: u32,
}
