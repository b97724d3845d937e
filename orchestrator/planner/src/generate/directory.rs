//! A generator's directory, whose files are not known beforehand. A listing of their contents stands for them in the
//! graph.

use std::io;
use std::path::{Path, PathBuf};

use camino::{Utf8Path, Utf8PathBuf};
use opforge_base::{Disk, RealDisk};

use crate::paths::{remove_all, remove_in};

const HEADER: &str = "opforge listing 1\n";

/// A generator's name holds no dot, so this is no other's directory.
pub(super) fn listing(directory: &Utf8Path) -> Utf8PathBuf {
    directory.with_extension("files")
}

/// The same with each file's stamp, which spares reading them but changes with every run.
fn stamps(directory: &Utf8Path) -> Utf8PathBuf {
    directory.with_extension("stamps")
}

/// Leaves the directory with nothing but the `inner` directories.
pub(super) fn empty<'a>(directory: &'a Utf8Path, inner: impl Iterator<Item = &'a Utf8Path>) -> io::Result<()> {
    remove_all(directory.as_ref())?;
    [directory].into_iter().chain(inner).try_for_each(|directory| RealDisk.create_directory(directory.as_ref()))
}

/// Records what the directory holds.
pub(super) fn write_listing(directory: &Utf8Path) -> io::Result<()> {
    RealDisk.write(stamps(directory).as_ref(), &describe(directory, by_stamp)?)?;
    RealDisk.write(listing(directory).as_ref(), &describe(directory, by_content)?)
}

/// False if a file was added, changed or removed since its listing was written.
pub(super) fn is_intact(directory: &Utf8Path) -> bool {
    let holds = |record: Utf8PathBuf, by: fn(&Path) -> io::Result<String>| {
        std::fs::read(record).is_ok_and(|then| describe(directory, by).is_ok_and(|now| now == then))
    };
    !listing(directory).exists() || holds(stamps(directory), by_stamp) || holds(listing(directory), by_content)
}

/// Deletes what belonged to generators that the manifest no longer has.
pub(super) fn remove_others<'a>(home: &Utf8Path, directories: impl Iterator<Item = &'a Utf8PathBuf>) -> io::Result<()> {
    let kept: Vec<&Utf8PathBuf> = directories.collect();
    remove_in(home.as_ref(), |name| !kept.contains(&&home.join(name).with_extension("")))
}

fn by_stamp(path: &Path) -> io::Result<String> {
    RealDisk.stamp(path).map(|stamp| format!("{stamp:?}"))
}

fn by_content(path: &Path) -> io::Result<String> {
    RealDisk.digest(path).map(|digest| digest.to_string())
}

fn describe(directory: &Utf8Path, by: fn(&Path) -> io::Result<String>) -> io::Result<Vec<u8>> {
    // Python leaves these beside a generated module that a later generator imports.
    let entries = walkdir::WalkDir::new(directory)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| entry.file_name() != "__pycache__");
    let mut text = HEADER.to_owned();
    for entry in entries {
        let path: PathBuf = entry?.into_path();
        if path.is_file() {
            text += &format!("{} {:?}\n", by(&path)?, path.strip_prefix(directory).unwrap_or(&path));
        }
    }
    Ok(text.into_bytes())
}
