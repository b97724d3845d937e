//! Writes the files of an installed tree, and replaces only those that an earlier install of the package put there.
//!
//! The record of them lies in the tree, since the next install may come from another build directory.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use opforge_base::{Disk, RealDisk, link_to, naming, text};

use crate::files::{Content, Files};
use crate::imports;

const HEADER: &str = "# The files that `opforge install` may replace, format 1";

/// Says which directories of a run path are not to be installed.
pub(crate) type IsDropped<'a> = &'a dyn Fn(&str) -> bool;

/// Writes nothing if any file is in the way. Returns the files, with their record.
pub(crate) fn tree(
    prefix: &Path,
    package: &str,
    files: &Files,
    is_dropped: IsDropped<'_>,
    dry_run: bool,
) -> io::Result<Vec<PathBuf>> {
    let record = record_of(prefix, package);
    let mut installed = read_record(&record)?;
    for (name, content) in files {
        let path = prefix.join(name);
        if is_its_source(&path, content) {
            return Err(refusal(&path, "is the very file that would be installed there"));
        }
        let is_free = installed.contains(&line(name)) || path.symlink_metadata().is_err();
        // A dry run has built nothing to compare with.
        let is_unknown = dry_run && matches!(content, Content::Image(_));
        if !(is_free || is_unknown || is_same(&path, content, &bytes(content, is_dropped)?)) {
            return Err(refusal(&path, &format!("was not installed by opforge for `{package}`")));
        }
    }
    if !dry_run {
        // It comes first, so that an install that is cut short can be run again.
        installed.retain(|name| prefix.join(name).symlink_metadata().is_ok());
        installed.extend(files.keys().map(|name| line(name)));
        let lines = [HEADER].into_iter().chain(installed.iter().map(String::as_str));
        put(&record, &Content::Text(lines.flat_map(|line| [line, "\n"]).collect()), is_dropped)?;
        for (name, content) in files {
            put(&prefix.join(name), content, is_dropped)?;
        }
    }
    Ok(files.keys().map(|name| prefix.join(name)).chain([record]).collect())
}

/// The files that earlier installs of the package put under `prefix`, and that are still there.
pub(crate) fn recorded(prefix: &Path, package: &str) -> io::Result<Vec<Utf8PathBuf>> {
    let names = read_record(&record_of(prefix, package))?.into_iter().map(Utf8PathBuf::from);
    let is_below = |name: &Utf8PathBuf| name.components().all(|part| matches!(part, Utf8Component::Normal(_)));
    Ok(names.filter(|name| is_below(name) && prefix.join(name).symlink_metadata().is_ok()).collect())
}

fn record_of(prefix: &Path, package: &str) -> PathBuf {
    prefix.join("share").join("opforge").join(format!("{package}.files"))
}

fn refusal(path: &Path, why: &str) -> io::Error {
    let fix = "nothing was installed; choose another `--prefix`, or move the file away";
    io::Error::other(format!("{} {why}, so {fix}", path.display()))
}

fn line(name: &Utf8Path) -> String {
    name.iter().collect::<Vec<_>>().join("/").replace(['\n', '\r'], "?")
}

fn read_record(record: &Path) -> io::Result<BTreeSet<String>> {
    if record.symlink_metadata().is_err() {
        return Ok(BTreeSet::new());
    }
    let bytes = RealDisk.read(record)?;
    let text = text::decode(&bytes);
    let mut lines = text.lines();
    if lines.next() != Some(HEADER) {
        return Err(refusal(record, "is no record of this opforge's"));
    }
    Ok(lines.map(str::to_owned).collect())
}

fn is_its_source(path: &Path, content: &Content) -> bool {
    let (Content::Copy(from) | Content::Image(from)) = content else { return false };
    let real = |path: &Path| Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    // The source may be a link, and neither the link nor what it leads to may be replaced.
    let sources = [real(from.as_ref()), from.canonicalize().ok()];
    real(path).is_some_and(|path| sources.contains(&Some(path)))
}

fn bytes(content: &Content, is_dropped: IsDropped<'_>) -> io::Result<Vec<u8>> {
    match content {
        Content::Copy(from) => RealDisk.read(from.as_ref()),
        Content::Image(from) => {
            let mut bytes = RealDisk.read(from.as_ref())?;
            imports::trim_run_path(&mut bytes, is_dropped);
            Ok(bytes)
        }
        Content::Text(text) => Ok(text.clone().into_bytes()),
        Content::Link(_) => Ok(Vec::new()),
    }
}

fn is_same(path: &Path, content: &Content, bytes: &[u8]) -> bool {
    match content {
        Content::Link(file) => path.read_link().is_ok_and(|old| old == Path::new(file)),
        _ => !path.is_symlink() && RealDisk.read(path).is_ok_and(|old| old == bytes),
    }
}

/// A file that is already right keeps its date. Any other is replaced at once, which a running program survives.
fn put(path: &Path, content: &Content, is_dropped: IsDropped<'_>) -> io::Result<()> {
    let bytes = bytes(content, is_dropped)?;
    if !is_same(path, content, &bytes) {
        match content {
            Content::Link(file) => RealDisk.remove(path).and_then(|()| link_to(file, path))?,
            _ => RealDisk.write(path, &bytes)?,
        }
    }
    match content {
        Content::Copy(from) | Content::Image(from) if cfg!(unix) => {
            let copy_mode = || std::fs::set_permissions(path, from.metadata()?.permissions());
            copy_mode().map_err(|error| naming("set the mode of", path, &error))
        }
        _ => Ok(()),
    }
}
