//! Sees which files a command and its descendants read, run, list or seek in vain.
//!
//! On Linux a seccomp filter hands each call that takes a path to this process, which notes the path and lets the call
//! go on. That needs no privilege and no preloaded library, and it sees static programs and the dynamic loader. It is
//! no sandbox: nothing is forbidden, and a tool that means to hide a read can.

#[cfg(target_os = "linux")]
mod calls;
#[cfg(target_os = "linux")]
mod keeper;
#[cfg(target_os = "linux")]
mod log;
#[cfg(target_os = "linux")]
mod seccomp;
#[cfg(target_os = "linux")]
mod supervisor;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use opforge_base::{Digest, Disk, Stamp};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

/// How closely a command is observed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Detail {
    #[default]
    Off,
    /// For compilers and linkers. gcc resolves the links in each system header's path, which would take five times
    /// the calls of all the rest.
    Files,
    /// Also the links that it resolves and the directories that it tests for.
    Links,
    /// Also how each program was started.
    Programs,
}

/// What one command depended on. Files that it wrote, temporaries and the kernel's own files are left out.
#[derive(Clone, Debug, Default)]
pub struct Observation {
    pub inputs: Vec<ObservedInput>,
    /// What it made, changed or removed.
    pub products: FxHashSet<PathBuf>,
    /// In the order of their starts, with [`Detail::Programs`].
    pub programs: Vec<StartedProgram>,
    /// False if some of its work could not be followed, such as that of a 32-bit program or in another root.
    pub is_complete: bool,
    /// It ran a set-user-ID program, which gains no privilege while it is observed.
    pub wanted_privilege: bool,
}

#[derive(Clone, Debug)]
pub struct ObservedInput {
    /// Absolute, and through the same links as the command went. For a directory, its [`opforge_base::listing`].
    pub path: PathBuf,
    /// It was opened, run or listed, and not just tested for.
    pub was_read: bool,
    /// The command spelled it from the root, and so would reach the same file from any directory.
    pub is_spelled_absolute: bool,
    pub seen: Seen,
}

/// The state of a path when the command first accessed it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Seen {
    Absent,
    Stamp(Stamp),
    /// For a directory, and for a file that was too new for its stamp to vouch for it.
    Content(Digest),
    /// A directory that the command itself changed, or only tested for.
    Unchecked,
}

impl Seen {
    /// Whether `path` is still in this state.
    pub fn holds(self, disk: &dyn Disk, path: &Path) -> bool {
        match self {
            Self::Absent => matches!(disk.stamp(path), Ok(None)),
            Self::Stamp(then) => disk.stamp(path).is_ok_and(|now| now == Some(then)),
            Self::Content(then) => disk.digest(path).is_ok_and(|now| now == then),
            Self::Unchecked => true,
        }
    }
}

#[derive(Clone, Debug)]
pub struct StartedProgram {
    pub argv: Vec<OsString>,
    /// Each as `NAME=VALUE`. They may hold secrets, so only a hash may be kept.
    pub environment: Vec<OsString>,
}

/// Why commands cannot be observed here, if they cannot. It starts no process.
pub fn obstacle() -> Option<&'static str> {
    static OBSTACLE: OnceLock<Option<String>> = OnceLock::new();
    let find = || {
        if std::env::var_os("OPFORGE_OBSERVE").is_some_and(|value| value == "0") {
            return Some("OPFORGE_OBSERVE is 0".to_owned());
        }
        #[cfg(target_os = "linux")]
        return seccomp::obstacle();
        #[cfg(not(target_os = "linux"))]
        Some("that needs Linux".to_owned())
    };
    let found = OBSTACLE.get_or_init(|| find().inspect(|reason| tracing::debug!("no tool is observed: {reason}")));
    found.as_deref()
}

/// Observes the processes that `work` starts in `directory`. It must wait for them, and may run on another thread.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables, reason = "there is nothing to observe with"))]
pub fn run<T: Send>(detail: Detail, directory: &Path, work: impl FnOnce() -> T + Send) -> (T, Option<Observation>) {
    #[cfg(target_os = "linux")]
    if detail != Detail::Off && obstacle().is_none() {
        return supervisor::run(detail, directory, work);
    }
    (work(), None)
}
