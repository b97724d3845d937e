//! A copy of the sources in a scratch directory, so that whatever configuring writes among them is not the user's.

use std::{fs, io};

use camino::{Utf8Path, Utf8PathBuf};
use opforge_base::paths::normalise;
use tempfile::TempDir;
use walkdir::WalkDir;

/// A larger file is data that no configure step writes, and is linked.
const LARGEST_COPY: u64 = 1 << 20;
/// How many directories above the project its relative paths may reach.
const LEVELS_UP: usize = 3;

/// Each file has its whole path again below `tree`, so relative paths mean the same there. It is deleted when dropped.
pub(crate) struct Mirror {
    /// For what is not a copy.
    pub scratch: Utf8PathBuf,
    tree: Utf8PathBuf,
    _owner: TempDir,
}

impl Mirror {
    /// Copies the project at `root`, and the directories beside it that hold a `used` file. The build directory is
    /// empty there.
    pub(crate) fn new(root: &Utf8Path, build_directory: &Utf8Path, used: &[&Utf8PathBuf]) -> io::Result<Self> {
        let owner = tempfile::Builder::new().prefix("opforge-").tempdir()?;
        let scratch = normalise(owner.path())?;
        let mirror = Self { tree: scratch.join("tree"), scratch, _owner: owner };
        fs::create_dir_all(mirror.inside(build_directory))?;
        mirror.copy(root)?;

        for above in root.ancestors().skip(1).take(LEVELS_UP).filter(|above| above.parent().is_some()) {
            for entry in above.read_dir_utf8().into_iter().flatten().flatten() {
                let path = entry.path();
                if mirror.inside(path).exists() || mirror.scratch.starts_with(path) {
                    continue;
                } else if used.iter().any(|file| file.starts_with(path)) {
                    mirror.copy(path)?;
                } else {
                    link(path, &mirror.inside(path))?;
                }
            }
        }
        Ok(mirror)
    }

    pub(crate) fn inside(&self, path: &Utf8Path) -> Utf8PathBuf {
        self.tree.join(path.as_str().trim_start_matches('/'))
    }

    /// The user's own path for one in the mirror. Any other stays as it is.
    pub(crate) fn original(&self, path: &Utf8Path) -> Utf8PathBuf {
        path.strip_prefix(&self.tree).map_or_else(|_| path.to_owned(), |rest| Utf8Path::new("/").join(rest))
    }

    /// A message of CMake's, with the user's own paths.
    pub(crate) fn without_tree(&self, text: &str) -> String {
        text.replace(self.tree.as_str(), "")
    }

    pub(crate) fn copy(&self, top: &Utf8Path) -> io::Result<()> {
        fs::create_dir_all(self.inside(top.parent().unwrap_or(top)))?;
        let mut entries = WalkDir::new(top).into_iter();
        while let Some(entry) = entries.next() {
            // What cannot be read here could not be read by the build either.
            let Ok(entry) = entry else { continue };
            let Some(path) = Utf8Path::from_path(entry.path()) else { continue };
            let (copy, name, kind) = (self.inside(path), path.file_name().unwrap_or_default(), entry.file_type());
            // With `.git`, a configure step could change the user's repository. The others belong to a build for Linux.
            let is_left_out = [".git", "CMakeFiles", "CMakeCache.txt"].contains(&name) || path == self.scratch;
            if kind.is_dir() && entry.depth() > 0 && (is_left_out || holds_no_sources(path)) {
                entries.skip_current_dir();
                if !is_left_out && !copy.exists() {
                    link(path, &copy)?;
                }
            } else if kind.is_dir() {
                fs::create_dir_all(&copy)?;
            } else if kind.is_symlink() {
                let target = path.read_link_utf8()?;
                let is_inside = target.is_absolute() && target.starts_with(top);
                link(&if is_inside { self.inside(&target) } else { target }, &copy)?;
            } else if kind.is_file() && !is_left_out {
                let is_small = entry.metadata().is_ok_and(|metadata| metadata.len() <= LARGEST_COPY);
                if !is_small || fs::copy(path, &copy).is_err() {
                    link(path, &copy)?;
                }
            }
        }
        Ok(())
    }
}

/// Build directories, caches and installed packages, which may be far larger than the sources.
fn holds_no_sources(directory: &Utf8Path) -> bool {
    let marks = ["CMakeCache.txt", "CACHEDIR.TAG", "pyvenv.cfg", "conda-meta"];
    directory.ends_with("node_modules") || marks.iter().any(|mark| directory.join(mark).exists())
}

#[cfg(unix)]
fn link(target: &Utf8Path, path: &Utf8Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, path)
}

#[cfg(not(unix))]
fn link(_: &Utf8Path, _: &Utf8Path) -> io::Result<()> {
    Err(io::Error::other("only a build directory on Unix can be configured again for another platform"))
}
