//! Keeps a debug install and an optimised one in one prefix.
//!
//! The top of the prefix is for the optimised one, and for a debug one that is alone. Since a tree can be moved, that
//! one makes way by being copied whole into a directory of its own.

use std::io;
use std::path::{Path, PathBuf};

use camino::Utf8PathBuf;

use crate::files::{Content, Files};
use crate::names::DEBUG_DIRECTORY;
use crate::write::{self, IsDropped};

const DEBUG: &str = "debug\n";

/// As [`write::tree`], in the place that fits the profile.
pub(crate) fn install(
    prefix: &Path,
    package: &str,
    is_debug: bool,
    mut files: Files,
    is_dropped: IsDropped<'_>,
    dry_run: bool,
) -> io::Result<Vec<PathBuf>> {
    let mark = Utf8PathBuf::from(format!("share/opforge/{package}.profile"));
    let installed = write::recorded(prefix, package)?;
    let has_debug_on_top = std::fs::read(prefix.join(&mark)).is_ok_and(|text| text == DEBUG.as_bytes());
    let inner = prefix.join(DEBUG_DIRECTORY);
    if is_debug && !has_debug_on_top && !installed.is_empty() {
        return write::tree(&inner, package, &files, is_dropped, dry_run);
    }
    if !is_debug && has_debug_on_top && !dry_run {
        write::tree(prefix, package, &files, is_dropped, true)?;
        let others = installed.into_iter().filter(|name| *name != mark);
        let copies = others.map(|name| Ok((name.clone(), copy_of(&prefix.join(name))?)));
        write::tree(&inner, package, &copies.collect::<io::Result<Files>>()?, is_dropped, false)?;
    }
    if is_debug || has_debug_on_top {
        // It comes first, so that an install that is cut short is never copied as a debug one.
        files.shift_insert(0, mark, Content::Text(if is_debug { DEBUG } else { "optimised\n" }.to_owned()));
    }
    write::tree(prefix, package, &files, is_dropped, dry_run)
}

fn copy_of(path: &Path) -> io::Result<Content> {
    Ok(match path.read_link() {
        Ok(file) => Content::Link(file.to_string_lossy().into_owned()),
        Err(_) => Content::Copy(Utf8PathBuf::try_from(path.to_owned()).map_err(io::Error::other)?),
    })
}
