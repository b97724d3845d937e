//! Decides whether an action must run, and says why.

use opforge_base::Disk;
use rustc_hash::FxHashSet;

use crate::action::Action;
use crate::files::{FileId, Files};
use crate::graph::Graph;
use crate::reason::{Change, Reason};
use crate::state::{Record, State, VersionId};

/// Compares records with the disk. Many actions share a header, so each version of a file is compared once.
pub(crate) struct DirtyCheck<'a> {
    files: &'a Files,
    disk: &'a dyn Disk,
    /// By version. Only a match is kept, since a file that differs may yet be built back into one.
    matches: Vec<bool>,
}

impl<'a> DirtyCheck<'a> {
    pub(crate) fn new(files: &'a Files, disk: &'a dyn Disk) -> Self {
        Self { files, disk, matches: Vec::new() }
    }

    /// Everything that `action` depends on must be up to date already.
    pub(crate) fn check(&mut self, action: &Action, graph: &Graph, state: &State) -> Option<Reason> {
        let Some(record) = state.record(action.name()) else {
            let last = action.history_key.and_then(|history_key| state.usage(history_key)).map(|usage| usage.name);
            let replaced = last.filter(|&name| graph.producer(name).is_none()).and_then(|name| state.record(name));
            return Some(replaced.map_or(Reason::NeverBuilt, |old| Reason::NeverBuiltSo(change(action, old, state))));
        };
        let lists = |versions: &[VersionId], declared: &[FileId]| {
            versions.iter().map(|&version| state.version(version).0).eq(declared.iter().copied())
        };
        if record.key != action.key()
            || !lists(&record.inputs, &action.inputs)
            || !lists(&record.outputs, &action.outputs)
        {
            return Some(Reason::CommandChanged(change(action, record, state)));
        }
        let lost_mode = || {
            let is_lost = record.has_lost_mode(self.disk, &self.files.path(action.name()));
            is_lost.then(|| Reason::OutputChanged(action.name()))
        };
        let stated = || graph.interpreter().outdated(action).map(Reason::Stated);
        self.compare(record, state).or_else(lost_mode).or_else(stated)
    }

    /// Whether the files are still as `record` has them.
    pub(crate) fn compare(&mut self, record: &Record, state: &State) -> Option<Reason> {
        self.matches.resize(state.version_count(), false);
        let input = record.inputs.iter().find_map(|&version| self.differs(version, state)).or_else(|| {
            record.discovered.ranges().find_map(|range| match self.matches[range.clone()].contains(&false) {
                true => range.map(VersionId::at).find_map(|version| self.differs(version, state)),
                false => None,
            })
        });
        match input {
            Some((file, Difference::Appeared)) => return Some(Reason::InputAppeared(file)),
            Some((file, Difference::Vanished)) => return Some(Reason::InputVanished(file)),
            Some((file, Difference::Content)) => return Some(Reason::InputChanged(file)),
            None if record.withdrawn => return Some(Reason::Unfinished),
            None => {}
        }
        record.outputs.iter().find_map(|&version| self.differs(version, state)).map(|output| match output {
            (file, Difference::Vanished) => Reason::OutputMissing(file),
            (file, _) => Reason::OutputChanged(file),
        })
    }

    fn differs(&mut self, version: VersionId, state: &State) -> Option<(FileId, Difference)> {
        if self.matches[version.index()] {
            return None;
        }
        let (file, recorded) = state.version(version);
        let difference = match (recorded, self.files.current(self.disk, file)) {
            (_, Some(current)) if current == recorded => None,
            (None, Some(_)) => Some(Difference::Appeared),
            (_, Some(None)) => Some(Difference::Vanished),
            _ => Some(Difference::Content),
        };
        self.matches[version.index()] = difference.is_none();
        difference.map(|difference| (file, difference))
    }

    /// Forgets what is known of `file`, which is about to be built again.
    pub(crate) fn forget(&mut self, file: FileId, state: &State) {
        let version = self.files.current(self.disk, file).and_then(|digest| state.find_version(file, digest));
        if let Some(matches) = version.and_then(|version| self.matches.get_mut(version.index())) {
            *matches = false;
        }
    }
}

enum Difference {
    Appeared,
    Vanished,
    Content,
}

fn change(action: &Action, record: &Record, state: &State) -> Change {
    let in_command = action.command().and_then(|command| {
        Change::of_arguments(&state.words(&record.arguments), &command.argv)
            .or_else(|| Change::of_variables(&state.words(&record.variables), &command.variables().collect::<Vec<_>>()))
    });
    let in_inputs = || {
        let old: Vec<FileId> = record.inputs.iter().map(|&version| state.version(version).0).collect();
        let only_in = |these: &[FileId], those: &[FileId]| {
            let those: FxHashSet<&FileId> = those.iter().collect();
            these.iter().copied().find(|file| !those.contains(file))
        };
        let added = only_in(&action.inputs, &old).map(Change::InputAdded);
        added.or_else(|| only_in(&old, &action.inputs).map(Change::InputRemoved))
    };
    in_command.or_else(in_inputs).unwrap_or(Change::Other)
}
