//! Lets one build at a time into a directory, along with the builds that it starts there itself.

use std::path::Path;
use std::{env, fs};

use opforge_engine::{Cancel, Lock};

use crate::error::{Error, Result};
use crate::status::print_stderr;

/// The ids of the builds above this one. It reaches descendants that /proc does not show as such.
const HOLDERS: &str = "OPFORGE_NINJA_HOLDERS";

/// `None` if an ancestor holds it, or if there is none to be had, as in a directory that cannot be written.
pub(crate) fn acquire(own_directory: &Path, cancel: &Cancel) -> Result<Option<Lock>> {
    let (path, holder) = (own_directory.join("ninja-lock"), own_directory.join("ninja-holder"));
    let lock = match Lock::try_acquire(&path) {
        Ok(Some(lock)) => lock,
        Err(_) => return Ok(None),
        Ok(None) if fs::read_to_string(&holder).is_ok_and(|id| is_ancestor(&id)) => return Ok(None),
        Ok(None) => {
            let waiting = || print_stderr("ninja: waiting for another build in this directory to finish\n");
            let lock = Lock::acquire(&path, cancel, waiting).map_err(|error| Error::new(error.to_string()))?;
            lock.ok_or_else(|| Error::new("interrupted by user"))?
        }
    };
    // Windows lets nobody read a locked file, so the id has one of its own.
    let id = std::process::id().to_string();
    let _ = fs::write(&holder, &id).or_else(|_| fs::remove_file(&holder).and_then(|()| fs::write(&holder, &id)));
    Ok(Some(lock))
}

/// Tells every process that this one starts that it is a descendant.
///
/// # Safety
/// No other thread may be running.
pub(crate) unsafe fn mark_descendants() {
    let holders = format!("{} {}", env::var(HOLDERS).unwrap_or_default(), std::process::id());
    // SAFETY: no other thread reads the environment.
    unsafe { env::set_var(HOLDERS, holders.trim_start()) };
}

fn is_ancestor(id: &str) -> bool {
    let parent = |id: &String| {
        let status = fs::read_to_string(format!("/proc/{id}/status")).ok()?;
        Some(status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().to_owned())
    };
    let holders = env::var(HOLDERS).unwrap_or_default();
    // The last is this process, whose id a holder in another container may have too.
    holders.split(' ').rev().skip(1).any(|holder| holder == id)
        || std::iter::successors(Some("self".to_owned()), parent).take(1000).any(|ancestor| ancestor == id)
}
