//! A snapshot of many files' stamps, for finding quickly which may have changed.
//!
//! Files are grouped by directory, so that the system resolves each directory once. A group keeps one hash of its
//! stamps, and if that differs all its files are suspects.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use indexmap::IndexMap;
use opforge_base::{Digest, Directory, Disk, RealDisk, Stamp, lock, par_for_each, paths};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

/// Small enough to share the work evenly, and to leave few suspects.
const GROUP: usize = 128;
/// Fewer files than this are reached from the directory above, which is quicker than opening their own.
const WORTH_OPENING: usize = 16;
/// So many absent names are quicker to check by their directory.
const WORTH_A_STAMP: usize = 3;
const GROUPS_PER_THREAD: usize = 16;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Snapshot {
    groups: Vec<Group>,
    /// [`Self::take_changed`] has left the outputs for later.
    #[serde(skip)]
    pub(super) has_unchecked_outputs: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum Class {
    Source,
    /// A place at which a file was sought in vain.
    Absent,
    Output,
}

pub(super) struct Entry {
    pub path: Arc<Path>,
    pub class: Class,
    /// `None` for a file that is absent, or whose stamp is racy.
    pub stamp: Option<Stamp>,
}

/// A file that may have changed since the snapshot.
pub struct Suspect {
    pub(super) path: PathBuf,
    pub(super) is_output: bool,
}

#[derive(Clone, Serialize, Deserialize)]
struct Group {
    /// With its last separator.
    #[serde(with = "serde_bytes")]
    directory: Vec<u8>,
    /// Each with a zero after it.
    #[serde(with = "serde_bytes")]
    names: Vec<u8>,
    class: Class,
    /// `None` if a stamp is racy, so that the group is always suspect.
    stamps: Option<Digest>,
    /// While the directory has this stamp, it has none of the names.
    lacking: Option<Stamp>,
}

impl Snapshot {
    pub(super) fn add(&mut self, entries: &[Entry]) {
        let mut counts = FxHashMap::<&[u8], usize>::default();
        for entry in entries.iter().filter(|entry| entry.class != Class::Absent) {
            *counts.entry(directory_of(bytes_of(&entry.path))).or_default() += 1;
        }
        let mut by_directory = IndexMap::<_, Vec<&Entry>, FxBuildHasher>::default();
        for entry in entries {
            let own = directory_of(bytes_of(&entry.path));
            // A directory answers for all its absent names at once.
            let is_small = entry.class != Class::Absent && counts[own] < WORTH_OPENING;
            let directory =
                if is_small && !directory_of(own).is_empty() && cfg!(unix) { directory_of(own) } else { own };
            by_directory.entry((directory, entry.class)).or_default().push(entry);
        }
        for ((directory, class), entries) in by_directory {
            let opened = paths::from_bytes(directory).map(Directory::open);
            let comparable = |entry: &&Entry| Some(opened.as_ref()?.comparable(entry.stamp?));
            for entries in entries.chunks(GROUP) {
                let mut names = Vec::new();
                for entry in entries {
                    names.extend(&bytes_of(&entry.path)[directory.len()..]);
                    names.push(0);
                }
                let is_racy = class != Class::Absent && entries.iter().any(|entry| entry.stamp.is_none());
                let stamps = (!is_racy).then(|| hash(entries.iter().map(comparable)));
                let lacking = (class == Class::Absent).then(|| stamp_while_lacking(directory, entries)).flatten();
                self.groups.push(Group { directory: directory.to_vec(), names, class, stamps, lacking });
            }
        }
    }

    /// Takes out the groups in which a file has changed, and returns all their files. If a source has changed, the
    /// outputs are left for the [`Update`](super::Update), which can look at them while a compiler runs.
    pub fn take_changed(&mut self) -> Vec<Suspect> {
        let suspects = self.take_changed_among(&[Class::Source, Class::Absent, Class::Output], usize::MAX);
        self.has_unchecked_outputs = suspects.iter().any(|suspect| !suspect.is_output);
        suspects
    }

    pub(super) fn take_changed_sources(&mut self) -> Vec<Suspect> {
        self.take_changed_among(&[Class::Source, Class::Absent], usize::MAX)
    }

    /// Only the first call looks at them, for nothing but this build writes outputs while it holds the lock.
    pub(super) fn take_changed_outputs(&mut self, most_threads: usize) -> Vec<Suspect> {
        match std::mem::take(&mut self.has_unchecked_outputs) {
            true => self.take_changed_among(&[Class::Output], most_threads),
            false => Vec::new(),
        }
    }

    /// Goes through the `classes` in their order, and ends at the outputs if another file has changed.
    fn take_changed_among(&mut self, classes: &[Class], most_threads: usize) -> Vec<Suspect> {
        let groups = &self.groups;
        let of_class = |&class: &Class| groups.iter().enumerate().filter(move |(_, group)| group.class == class);
        let wanted: Vec<_> = classes.iter().flat_map(of_class).collect();
        let (changed, has_changed_source) = (Mutex::new(Vec::new()), AtomicBool::new(false));
        let compare = |groups: &mut dyn Iterator<Item = (usize, &Group)>| {
            for (index, group) in groups {
                let is_output = group.class == Class::Output;
                if is_output && has_changed_source.load(Ordering::Relaxed) {
                    break;
                }
                if !group.is_unchanged() {
                    has_changed_source.fetch_or(!is_output, Ordering::Relaxed);
                    lock(&changed).push(index);
                }
            }
        };
        let threads = most_threads.min(wanted.len() / GROUPS_PER_THREAD);
        par_for_each(wanted.into_iter(), threads, compare, || ());
        self.take(changed.into_inner().unwrap_or_else(PoisonError::into_inner))
    }

    /// `files` says of each path whether it was just written. Takes out the groups that hold such a one, and returns
    /// their files, with those of `files` that the snapshot lacks.
    pub(super) fn take_written_and_new(&mut self, files: &[(Arc<Path>, bool)]) -> Vec<Suspect> {
        let mut unseen: FxHashMap<&[u8], bool> =
            files.iter().map(|(path, written)| (bytes_of(path), *written)).collect();
        let directories = unseen.keys().map(|path| directory_of(path));
        let directories: FxHashSet<&[u8]> = directories.flat_map(|own| [own, directory_of(own)]).collect();
        let (mut written, mut path) = (Vec::new(), Vec::new());
        for (index, group) in
            self.groups.iter().enumerate().filter(|(_, group)| directories.contains(&group.directory[..]))
        {
            path.clone_from(&group.directory);
            for name in group.names() {
                path.truncate(group.directory.len());
                path.extend(name);
                if unseen.remove(&path[..]) == Some(true) {
                    written.push(index);
                }
            }
        }
        let mut suspects = self.take(written);
        for (path, is_output) in unseen {
            suspects.extend(paths::from_bytes(path).map(|path| Suspect { path: path.to_owned(), is_output }));
        }
        suspects
    }

    fn take(&mut self, mut indices: Vec<usize>) -> Vec<Suspect> {
        indices.sort_unstable();
        indices.dedup();
        let mut suspects = Vec::new();
        for index in indices.into_iter().rev() {
            let group = self.groups.swap_remove(index);
            suspects.extend(group.paths().map(|path| Suspect { path, is_output: group.class == Class::Output }));
        }
        suspects
    }

    /// The files that no action makes, each with whether it exists.
    pub fn sources(&self) -> impl Iterator<Item = (PathBuf, bool)> {
        let groups = self.groups.iter().filter(|group| group.class != Class::Output);
        groups.flat_map(|group| group.paths().map(|path| (path, group.class == Class::Source)))
    }
}

impl std::fmt::Debug for Snapshot {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} groups of files", self.groups.len())
    }
}

impl Group {
    fn names(&self) -> impl Iterator<Item = &[u8]> {
        let mut start = 0;
        memchr::memchr_iter(0, &self.names).map(move |end| &self.names[std::mem::replace(&mut start, end + 1)..end])
    }

    fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.names().filter_map(|name| Some(paths::from_bytes(&[&self.directory, name].concat())?.to_owned()))
    }

    fn is_unchanged(&self) -> bool {
        let Some(directory) = paths::from_bytes(&self.directory) else { return false };
        if self.lacking.is_some() && RealDisk.entry(directory).ok() == Some(self.lacking) {
            return true;
        }
        let directory = Directory::open(directory);
        let mut stamps = Vec::with_capacity(GROUP);
        for name in self.names() {
            match paths::from_bytes(name).map(|name| directory.comparable_stamp(name)) {
                Some(Ok(stamp)) => stamps.push(stamp),
                _ => return false,
            }
        }
        self.stamps == Some(hash(stamps.into_iter()))
    }
}

/// The directory's stamp, if none of these can come to be without changing it. A link that leads nowhere yet could. On
/// FAT a directory's dates never change, so Windows looks at each name.
fn stamp_while_lacking(directory: &[u8], entries: &[&Entry]) -> Option<Stamp> {
    if !cfg!(unix) || entries.len() < WORTH_A_STAMP {
        return None;
    }
    let now = RealDisk.now();
    let stamp = RealDisk.entry(paths::from_bytes(directory)?).ok()?.filter(|stamp| !stamp.is_racy(now))?;
    let is_lacking = |entry: &&Entry| {
        let found = entry.path.components().as_path().symlink_metadata();
        found.is_err_and(|error| error.kind() == std::io::ErrorKind::NotFound)
    };
    entries.iter().all(is_lacking).then_some(stamp)
}

fn bytes_of(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}

/// The start of `path`, up to and with the last separator that is not its end.
fn directory_of(path: &[u8]) -> &[u8] {
    let separator = path[..path.len().saturating_sub(1)].iter().rposition(|&byte| std::path::is_separator(byte.into()));
    &path[..separator.map_or(0, |index| index + 1)]
}

fn hash(stamps: impl Iterator<Item = Option<Stamp>>) -> Digest {
    let fields = |stamp: Stamp| [stamp.size, stamp.modified as u64, stamp.changed as u64, stamp.inode];
    let numbers: Vec<_> = stamps.map(|stamp| stamp.map_or([u64::MAX; 4], fields).map(u64::to_le_bytes)).collect();
    Digest::of(numbers.as_flattened().as_flattened())
}

#[cfg(test)]
mod tests {
    use opforge_base::listing;

    use super::*;

    fn snapshot_of(paths: &[PathBuf]) -> Snapshot {
        let entry = |path: &PathBuf| {
            let stamp = RealDisk.stamp(path).unwrap();
            Entry {
                path: path.as_path().into(),
                class: if stamp.is_some() { Class::Source } else { Class::Absent },
                stamp,
            }
        };
        let mut snapshot = Snapshot::default();
        snapshot.add(&paths.iter().map(entry).collect::<Vec<_>>());
        snapshot
    }

    fn suspects_of(snapshot: &mut Snapshot) -> Vec<PathBuf> {
        snapshot.take_changed().into_iter().map(|suspect| suspect.path).collect()
    }

    /// The directories are large and small, so that files are reached both from their own and from the one above.
    #[test]
    fn a_change_to_any_one_path_makes_it_a_suspect_and_spares_other_groups() {
        let root = tempfile::tempdir().unwrap();
        let mut paths = vec![root.path().join("absent/a.h"), root.path().join("few/absent.h")];
        for (directory, count) in [("one", 1), ("few", 3), ("many", WORTH_OPENING + 1), ("many/below", 2)] {
            for index in 0..count {
                paths.push(root.path().join(directory).join(format!("{index}.c")));
                RealDisk.write(&paths[paths.len() - 1], b"").unwrap();
            }
        }
        for changed in &paths {
            let mut snapshot = snapshot_of(&paths);
            assert_eq!(suspects_of(&mut snapshot), [] as [PathBuf; 0]);
            RealDisk.write(changed, b"new").unwrap();
            let suspects = suspects_of(&mut snapshot);
            assert!(suspects.contains(changed) && suspects.len() < paths.len(), "{}", changed.display());
            assert_eq!(suspects.len() + snapshot.sources().count(), paths.len());
        }
    }

    #[cfg(unix)]
    #[test]
    fn an_absent_name_is_a_suspect_once_it_appears_or_its_link_leads_somewhere() {
        let root = tempfile::tempdir().unwrap();
        let names = |directory: &str| ["a.h", "b.h", "c.h"].map(|name| root.path().join(directory).join(name));
        let (plain, linked, target) = (names("plain"), names("linked"), root.path().join("target.h"));
        for paths in [&plain, &linked] {
            RealDisk.create_directory(paths[0].parent().unwrap()).unwrap();
        }
        std::os::unix::fs::symlink(&target, &linked[1]).unwrap();
        std::thread::sleep(std::time::Duration::from_millis(30));
        for (paths, written) in [(&plain, &plain[1]), (&linked, &target)] {
            let mut snapshot = snapshot_of(paths);
            assert_eq!(snapshot.groups[0].lacking.is_some(), paths == &plain);
            RealDisk.write(written, b"").unwrap();
            assert!(suspects_of(&mut snapshot).contains(&paths[1]));
        }
    }

    #[test]
    fn a_listing_is_a_suspect_once_its_directory_is_gone() {
        let root = tempfile::tempdir().unwrap();
        let names = listing(&root.path().join("listed"));
        RealDisk.create_directory(&names).unwrap();
        let mut snapshot = snapshot_of(std::slice::from_ref(&names));
        assert!(snapshot.take_changed().is_empty());
        std::fs::remove_dir(&names).unwrap();
        assert_eq!(suspects_of(&mut snapshot)[0].as_os_str(), names.as_os_str());
    }
}
