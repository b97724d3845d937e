//! The paths that a command accessed, and which of them are its inputs.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use indexmap::IndexMap;
use opforge_base::paths::lexical;
use opforge_base::{Disk, RealDisk, listing};
use rustc_hash::{FxBuildHasher, FxHashSet};
use rustix::io::Errno;

use super::{Detail, ObservedInput, Seen};

/// What describes the machine, its users or their language. These change often and differ between machines that build
/// alike. The loader's cache only leads to libraries, which count themselves.
const SYSTEM: [&str; 22] = [
    "/proc/",
    "/sys/",
    "/dev/",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/locale",
    "/etc/passwd",
    "/etc/group",
    "/etc/nsswitch.conf",
    "/etc/host",
    "/etc/resolv.conf",
    "/etc/selinux/",
    "/etc/terminfo/",
    "/lib/terminfo/",
    "/usr/lib/locale/",
    "/usr/share/locale",
    "/usr/share/terminfo/",
    "/usr/share/zoneinfo/",
    "/var/lib/sss/",
    "/var/run/",
    "/run/systemd/",
    "/run/user/",
];
/// The same, as the name of a directory anywhere outside the command's own.
const SYSTEM_NAMES: [&str; 3] = ["gconv", ".terminfo", "LC_MESSAGES"];

#[derive(Clone)]
pub(super) struct Place {
    pub path: PathBuf,
    pub is_spelled_absolute: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    Test,
    ReadLink,
    Read,
    List,
    /// It is opened for reading and writing, as a database is that is only queried.
    Update,
    Change,
}

#[derive(Clone, Copy, PartialEq)]
enum Found {
    Nothing,
    File(Seen),
    /// With its names, once it has been listed.
    Directory(Option<Seen>),
    /// A device, a socket, or what this user may not look at.
    Other,
}

#[derive(Clone, Copy)]
struct Entry {
    /// What was there at first.
    found: Found,
    /// A bit for each kind of [`Access`].
    accesses: u8,
    /// It was tested for until it had come or gone.
    was_awaited: bool,
    is_spelled_absolute: bool,
}

impl Entry {
    fn had(&self, access: Access) -> bool {
        self.accesses & 1 << access as u8 != 0
    }

    fn is_only(&self, access: Access) -> bool {
        self.accesses == 1 << access as u8
    }
}

/// By the text of each path, which is faster to hash than its components.
#[derive(Default)]
pub(super) struct Log(IndexMap<OsString, Entry, FxBuildHasher>);

impl Log {
    /// Called before the access is made, by a command that runs in `directory`. Returns whether the place is a
    /// directory.
    pub(super) fn note(&mut self, place: Place, access: Access, directory: &Path) -> bool {
        if is_noise(&place.path, directory) {
            return false;
        }
        let slot = self.0.entry(place.path.into_os_string());
        let index = slot.index();
        slot.or_insert_with_key(|path| Entry {
            found: look(path.as_ref()),
            accesses: 0,
            was_awaited: false,
            is_spelled_absolute: false,
        });
        let Some((path, entry)) = self.0.get_index_mut(index) else { return false };
        if access == Access::Test && entry.is_only(Access::Test) {
            entry.was_awaited = match entry.found {
                Found::Nothing => Path::new(path).is_file(),
                Found::File(_) => !Path::new(path).exists(),
                _ => false,
            };
        }
        entry.accesses |= 1 << access as u8;
        entry.is_spelled_absolute |= place.is_spelled_absolute && matches!(access, Access::Read | Access::List);
        if access == Access::List && entry.found == Found::Directory(None) {
            let names = RealDisk.digest(&listing(path.as_ref()));
            entry.found = Found::Directory(Some(names.map_or(Seen::Unchecked, Seen::Content)));
        }
        matches!(entry.found, Found::Directory(_))
    }

    pub(super) fn merge(&mut self, other: Self) {
        for (path, entry) in other.0 {
            let own = self.0.entry(path).or_insert(entry);
            own.accesses |= entry.accesses;
            own.is_spelled_absolute |= entry.is_spelled_absolute;
            if own.found == Found::Directory(None) {
                own.found = entry.found;
            }
        }
    }

    /// Called once the command, which ran in `directory`, has ended.
    pub(super) fn inputs(&self, products: &FxHashSet<PathBuf>, directory: &Path, detail: Detail) -> Vec<ObservedInput> {
        let changed_directories: FxHashSet<&Path> = products.iter().filter_map(|path| path.parent()).collect();
        let product_texts: FxHashSet<&[u8]> = products.iter().map(|path| path.as_os_str().as_bytes()).collect();
        let temporaries = std::env::temp_dir();
        let mut inputs = Vec::new();
        let (mut links, mut tested_directories) = (Vec::new(), Vec::new());
        for (path, entry) in &self.0 {
            let (path, plain) = (Path::new(path), lexical(path.as_ref()));
            let was_read = [Access::Read, Access::Update, Access::List].into_iter().any(|access| entry.had(access));
            // Tools try names there until one is free, and look for what their earlier runs have left.
            let is_temporary = plain == temporaries
                || plain.parent() == Some(&temporaries) && !(was_read && entry.found != Found::Nothing);
            if is_temporary && temporaries != directory || is_product(&plain, &product_texts) {
                continue;
            }
            let is_spelled_absolute = entry.is_spelled_absolute;
            let mut add = |path, seen| inputs.push(ObservedInput { path, was_read, is_spelled_absolute, seen });
            let is_changed = matches!(entry.found, Found::Directory(_)) && changed_directories.contains(&*plain);
            match entry.found {
                // To resolve a path, a tool asks of each part whether it is a link.
                _ if entry.is_only(Access::ReadLink) && !path.is_symlink() => continue,
                // A wrapper that waited for a file, such as a lock, has not raced with it.
                _ if detail == Detail::Files && entry.is_only(Access::Test) && entry.was_awaited => {
                    add(path.to_owned(), Seen::Unchecked);
                }
                Found::Nothing => {
                    add(path.to_owned(), Seen::Absent);
                    if entry.had(Access::Test) {
                        add(listing(path), Seen::Absent);
                    }
                }
                Found::File(seen) if is_readable(path) && !is_own_log(seen, path) => add(path.to_owned(), seen),
                Found::Directory(Some(_)) if is_changed && detail == Detail::Links => {
                    add(listing(path), Seen::Unchecked)
                }
                // A compiler or its wrapper lists such a directory only to find its own and its peers' temporaries.
                Found::Directory(Some(_)) if is_changed => {}
                Found::Directory(Some(seen)) if is_readable(path) => add(listing(path), seen),
                // A compiler passes over a directory that has a header's name.
                Found::Directory(None) if entry.had(Access::Read) => add(path.to_owned(), Seen::Absent),
                Found::Directory(None) if detail != Detail::Files => tested_directories.push(path),
                _ => {}
            }
            if detail != Detail::Files && matches!(entry.found, Found::Directory(_)) && path.is_symlink() {
                links.push(path);
            }
        }
        add_spellings_through(&links, &mut inputs);

        // A file that is there vouches for the directories above it. Any other of the project's counts by its names.
        tested_directories.retain(|path| path.starts_with(directory) && *path != directory);
        if !tested_directories.is_empty() {
            let present = inputs.iter().filter(|input| input.seen != Seen::Absent).map(|input| &input.path);
            let vouched: FxHashSet<&Path> = present.chain(products).flat_map(|path| path.ancestors()).collect();
            tested_directories
                .retain(|path| !vouched.contains(path) && path.file_name().is_some() && is_readable(path));
        }
        for path in tested_directories {
            let seen = Seen::Unchecked;
            inputs.push(ObservedInput { path: listing(path), was_read: false, is_spelled_absolute: false, seen });
        }
        inputs
    }

    /// What the command made, changed or removed. An attempt that changed nothing, as by `mkdir -p`, is not among them.
    pub(super) fn products(&self) -> FxHashSet<PathBuf> {
        let is_changed = |path: &Path, entry: &Entry| match (entry.found, look(path)) {
            (Found::Nothing, _) => entry.had(Access::Change) || entry.had(Access::Update),
            (Found::Directory(_), Found::Directory(_)) | (Found::Other, _) => false,
            (Found::File(_), _) if entry.had(Access::Change) => true,
            (Found::File(Seen::Content(then)), Found::File(_)) => RealDisk.digest(path).ok() != Some(then),
            (then, now) => then != now,
        };
        let written = self.0.iter().filter(|(_, entry)| entry.had(Access::Change) || entry.had(Access::Update));
        written
            .filter(|(path, entry)| is_changed(path.as_ref(), entry))
            .map(|(path, _)| lexical(path.as_ref()))
            .collect()
    }
}

/// Whether `path`, or a directory above it, is among the `products`.
fn is_product(path: &Path, products: &FxHashSet<&[u8]>) -> bool {
    let text = path.as_os_str().as_bytes();
    memchr::memchr_iter(b'/', text).chain([text.len()]).any(|end| products.contains(&text[..end]))
}

/// A tool that resolves a link to a directory, and then reads there, depends on where the link leads.
fn add_spellings_through(links: &[&Path], inputs: &mut Vec<ObservedInput>) {
    let count = inputs.len();
    for link in links {
        let Ok(target) = link.canonicalize() else { continue };
        for index in 0..count {
            let input = &inputs[index];
            if let Some(rest) = input.path.as_os_str().as_bytes().strip_prefix(listing(&target).as_os_str().as_bytes())
            {
                let path = link.join(std::ffi::OsStr::from_bytes(rest));
                // The link's own time is part of a stamp.
                let seen = if input.seen == Seen::Absent { Seen::Absent } else { Seen::Unchecked };
                inputs.push(ObservedInput { path, seen, ..*input });
            }
        }
    }
}

/// A build's output may be sent to a file in the project, where a generator that reads them all comes upon it.
fn is_own_log(seen: Seen, path: &Path) -> bool {
    static LOGS: LazyLock<Vec<(u64, u64)>> = LazyLock::new(|| {
        ["/proc/self/fd/1", "/proc/self/fd/2"].iter().filter_map(|path| identity(path.as_ref())).collect()
    });
    let may_be = match seen {
        Seen::Stamp(stamp) => LOGS.iter().any(|&(_, inode)| inode == stamp.inode),
        _ => true,
    };
    may_be && identity(path).is_some_and(|own| LOGS.contains(&own))
}

fn identity(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().map(|metadata| (metadata.dev(), metadata.ino()))
}

fn is_noise(path: &Path, directory: &Path) -> bool {
    let text = path.as_os_str().as_bytes();
    let has_part =
        |names: &[&str]| text.split(|&byte| byte == b'/').any(|part| names.iter().any(|name| part == name.as_bytes()));
    let is_system = SYSTEM.iter().any(|start| text.starts_with(start.as_bytes())) && !text.starts_with(b"/dev/shm/")
        || has_part(&SYSTEM_NAMES);
    // Python also tests for the source of what it takes from its cache.
    has_part(&["__pycache__"]) || is_system && !(path.starts_with(directory) && directory.parent().is_some())
}

fn look(path: &Path) -> Found {
    match RealDisk.examine(path) {
        Ok(None) => Found::Nothing,
        Ok(Some((_, true))) => Found::Directory(None),
        // Devices, pipes and sockets have no size.
        Ok(Some((stamp, _))) if stamp.size == 0 && !path.is_file() => Found::Other,
        Ok(Some((stamp, _))) if !stamp.is_racy(RealDisk.now()) => Found::File(Seen::Stamp(stamp)),
        Ok(Some(_)) => RealDisk.digest(path).map_or(Found::Other, |digest| Found::File(Seen::Content(digest))),
        Err(_) => Found::Other,
    }
}

/// What has gone since counts as readable, so that the engine sees that it has gone.
fn is_readable(path: &Path) -> bool {
    !matches!(rustix::fs::access(path, rustix::fs::Access::READ_OK), Err(Errno::ACCESS | Errno::PERM))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_read_by_an_absolute_path_counts_though_it_was_in_another_session() {
        let directory = tempfile::tempdir().unwrap();
        let (directory, path) = (directory.path(), directory.path().join("a.h"));
        std::fs::write(&path, "").unwrap();
        let (mut own, mut detached) = (Log::default(), Log::default());
        own.note(Place { path: path.clone(), is_spelled_absolute: false }, Access::Read, directory);
        detached.note(Place { path, is_spelled_absolute: true }, Access::Read, directory);
        own.merge(detached);
        let inputs = own.inputs(&FxHashSet::default(), directory, Detail::Files);
        assert!(matches!(inputs[..], [ObservedInput { is_spelled_absolute: true, .. }]), "{inputs:?}");
    }
}
