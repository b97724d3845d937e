//! The spellings of paths.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::io;
use std::path::{Component, Path, PathBuf, Prefix};

use camino::Utf8PathBuf;

/// Resolves `..` by the text alone, which is right in a tree that has no links.
pub fn lexical(path: &Path) -> PathBuf {
    let mut place = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir if place.file_name().is_some() => _ = place.pop(),
            Component::ParentDir if place.has_root() => {}
            part => place.push(part),
        }
    }
    place
}

/// One spelling for a path, whether or not it exists yet.
pub fn normalise(path: &Path) -> io::Result<Utf8PathBuf> {
    let mut normal = PathBuf::new();
    for part in std::path::absolute(plain(path))?.components() {
        match part {
            Component::ParentDir => _ = normal.pop(),
            Component::Prefix(drive) if matches!(drive.kind(), Prefix::Disk(_)) => {
                normal.push(drive.as_os_str().to_ascii_uppercase())
            }
            Component::Prefix(_) | Component::RootDir => normal.push(part),
            _ => {
                normal.push(part);
                match normal.canonicalize() {
                    // Only the case is taken: a drive from `subst` keeps paths short, and cmd.exe cannot work in the
                    // network path behind a mapped one.
                    Ok(real) if cfg!(windows) => {
                        let same = |name: &&OsStr| fold(name.as_ref()) == fold(part.as_ref());
                        if let Some(name) = real.file_name().filter(same) {
                            normal.set_file_name(name);
                        }
                    }
                    Ok(real) => normal = real,
                    Err(_) => {}
                }
            }
        }
    }
    Utf8PathBuf::try_from(normal)
        .map_err(|error| io::Error::other(format!("{:?} is not UTF-8, so it must be renamed", error.as_path())))
}

/// Without the `\\?\` that Windows puts before a canonical path, and that tools refuse.
fn plain(path: &Path) -> PathBuf {
    match path.to_str().and_then(|text| text.strip_prefix(r"\\?\")).filter(|_| cfg!(windows)) {
        Some(rest) => rest.strip_prefix(r"UNC\").map_or_else(|| rest.into(), |share| format!(r"\\{share}").into()),
        None => path.to_owned(),
    }
}

/// The path that gave these bytes with `as_encoded_bytes`. On Windows only Unicode is read back.
pub fn from_bytes(bytes: &[u8]) -> Option<&Path> {
    #[cfg(unix)]
    return Some(Path::new(<OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes)));
    #[cfg(not(unix))]
    str::from_utf8(bytes).ok().map(Path::new)
}

/// The path that stands for the names in `directory`: its own, with a separator at the end. Its stamp is the
/// directory's, and its digest changes only if an entry comes, goes or changes its type.
pub fn listing(directory: &Path) -> PathBuf {
    directory.join("")
}

pub fn is_listing(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().last().is_some_and(|&byte| std::path::is_separator(byte.into()))
}

/// One text for all the spellings of a path that the system takes for the same, links aside. cl reports headers in lower
/// case, and Windows takes either slash and resolves `..` by the text alone.
pub fn fold(path: &Path) -> Cow<'_, Path> {
    let Some(text) = path.to_str().filter(|_| cfg!(windows)) else { return path.into() };
    let folded = lexical(Path::new(&text.to_lowercase().replace('/', "\\")));
    if is_listing(path) { listing(&folded) } else { folded }.into()
}

#[cfg(all(test, windows))]
mod tests {
    #[test]
    fn all_spellings_of_a_path_fold_to_one() {
        assert_eq!(super::fold(r"C:/Proj\.\src/..//Ü.H".as_ref()).as_os_str(), r"c:\proj\ü.h");
    }
}
