//! Decides whether an action must run, and says why.

use crate::disk::Disk;
use crate::files::{FileId, Files};
use crate::graph::Action;
use crate::state::{State, VersionId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    NeverBuilt,
    /// Its arguments, environment or lists of files differ.
    CommandChanged,
    InputChanged(FileId),
    OutputChanged(FileId),
}

/// Compares records with the disk. Many actions share a header, so each version of a file is compared once.
#[derive(Default)]
pub(crate) struct Freshness {
    /// By version. Only a match is kept, since a file that differs may yet be built back into one.
    matches: Vec<bool>,
}

impl Freshness {
    /// Everything that `action` depends on must be up to date already.
    pub(crate) fn check(&mut self, action: &Action, state: &State, files: &Files, disk: &dyn Disk) -> Option<Reason> {
        let Some(record) = state.record(action.name()) else { return Some(Reason::NeverBuilt) };
        let lists = |versions: &[VersionId], declared: &[FileId]| {
            versions.iter().map(|&version| state.version(version).0).eq(declared.iter().copied())
        };
        if record.key != action.key()
            || !lists(&record.inputs, &action.inputs)
            || !lists(&record.outputs, &action.outputs)
        {
            return Some(Reason::CommandChanged);
        }
        self.matches.resize(state.version_count(), false);
        let mut changed = |versions: &[VersionId]| {
            versions.iter().find_map(|&version| {
                let matches = &mut self.matches[version.index()];
                if *matches {
                    return None;
                }
                let (file, digest) = state.version(version);
                *matches = files.current(disk, file) == Some(digest);
                (!*matches).then_some(file)
            })
        };
        let input = changed(&record.inputs).or_else(|| changed(&record.discovered));
        input.map(Reason::InputChanged).or_else(|| changed(&record.outputs).map(Reason::OutputChanged))
    }

    /// Forgets that `version` matched, because its file is about to be built again.
    pub(crate) fn forget(&mut self, version: VersionId) {
        if let Some(matches) = self.matches.get_mut(version.index()) {
            *matches = false;
        }
    }
}
