//! Reads environment variables, and remembers which were asked for. A stored graph holds while those keep their values.
//!
//! The names are kept for the whole process, since tools are also sought on workers' threads. A name too many can only
//! cost a configure.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::sync::Mutex;

use crate::parallel::lock;

static NAMES: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

pub fn var_os(name: &str) -> Option<OsString> {
    let mut names = lock(&NAMES);
    if !names.contains(name) {
        names.insert(name.to_owned());
    }
    std::env::var_os(name)
}

/// `None` if it is unset or not Unicode.
pub fn var(name: &str) -> Option<String> {
    var_os(name)?.into_string().ok()
}

/// Every name that has been asked for.
pub fn names_read() -> BTreeSet<String> {
    lock(&NAMES).clone()
}

/// What shells, terminals, IDEs and make say of themselves, which differs from one prompt or window to the next.
const INCIDENTAL: [&str; 25] = [
    "_",
    "PWD",
    "OLDPWD",
    "SHLVL",
    "PS1",
    "COLUMNS",
    "LINES",
    "WINDOWID",
    "TMUX_PANE",
    "TERM_SESSION_ID",
    "WT_SESSION",
    "XDG_SESSION_ID",
    "SSH_CLIENT",
    "SSH_CONNECTION",
    "SSH_TTY",
    "ATUIN_HISTORY_ID",
    "HYPERFINE_RANDOMIZED_ENVIRONMENT_OFFSET",
    "MAKEFLAGS",
    "MFLAGS",
    "MAKELEVEL",
    "MAKE_TERMOUT",
    "MAKE_TERMERR",
    "CARGO_MAKEFLAGS",
    "VS_UNICODE_OUTPUT",
    "OPFORGE_LOG",
];
/// Prefixes of more such names. cmd.exe keeps the last exit code and each drive's directory under names with `=`.
const INCIDENTAL_PREFIXES: [&str; 4] = ["=", "STARSHIP_", "OPFORGE_CACHE", "OPFORGE_REMOTE"];

/// Whether no result should depend on the variable.
pub fn is_incidental(name: &str) -> bool {
    INCIDENTAL.contains(&name) || INCIDENTAL_PREFIXES.iter().any(|start| name.starts_with(start))
}

/// Ends a command's `PATH`, and stands for the one that it would inherit. That stays out of the command's key, or each
/// new terminal and virtual environment would rebuild everything. Whoever starts the command fills it in.
pub const INHERITED_PATH: &str = "%PATH%";

/// The value that a command is to get for a variable.
pub fn expanded(value: &OsStr) -> OsString {
    let Some(start) = value.to_str().and_then(|text| text.strip_suffix(INHERITED_PATH)) else {
        return value.to_owned();
    };
    [start.into(), var_os("PATH").unwrap_or_default()].into_iter().collect()
}
