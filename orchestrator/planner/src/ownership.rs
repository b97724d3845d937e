//! Which files of a build directory are opforge's to replace, and which project the directory serves.
//!
//! A build directory may hold a user's files too, as with `--build-dir .`. So a path is claimed before it is first
//! written, which fails if something is there already. The claims are kept apart from the state, since a tool that is
//! killed leaves its output with no record. All under `.opforge` is opforge's, and so is what is named after a hash.
//!
//! ```text
//! .opforge/claims   "opforge-claims 1\n", then frames: the owner, the claims, and a mark for the end
//! ```

use std::borrow::Cow;
use std::fs::OpenOptions;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};

use camino::{Utf8Path, Utf8PathBuf};
use opforge_base::paths::{fold, lexical};
use opforge_base::{Digest, Disk, RealDisk, Stamp, lock, naming, stored, text};
use opforge_engine::Engine;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::paths::{NAMED_DIRECTORIES, Paths};

const HEADER: &[u8] = b"opforge-claims 1\n";
/// The files beside [`NAMED_DIRECTORIES`] whose names a user could have chosen too.
const NAMED_FILES: [&str; 2] = ["compile_commands.json", "timings.json"];

#[derive(Serialize, Deserialize)]
enum Entry {
    /// The project, and where the build directory was when it took that.
    Owner { project: Utf8PathBuf, build_dir: Utf8PathBuf },
    /// Relative to the build directory.
    Claim(Utf8PathBuf),
    /// Without it, claims have been lost.
    End,
}

/// The disk, for a build: it refuses to replace or remove what is not opforge's. It must be opened under the lock.
pub(crate) struct Guard {
    project: Utf8PathBuf,
    build_dir: Utf8PathBuf,
    claims: Mutex<FxHashSet<Utf8PathBuf>>,
}

impl Guard {
    /// Fails if the directory serves another project. A dry run writes nothing.
    pub(crate) fn open(paths: &Paths, is_dry: bool) -> io::Result<Arc<Self>> {
        let guard = Self { project: paths.project.clone(), build_dir: paths.build_dir(), claims: Mutex::default() };
        let bytes = RealDisk.read(guard.file().as_ref()).ok();
        let mut rest = bytes.as_ref().and_then(|bytes| bytes.strip_prefix(HEADER)).unwrap_or_default();
        let (mut is_whole, mut is_owned) = (false, false);
        while let Some((entry, after)) = stored::take_value(rest) {
            match entry {
                Entry::Owner { project, build_dir } => is_owned = guard.check_owner(&project, &build_dir)?,
                Entry::Claim(path) => _ = guard.claims().insert(path),
                Entry::End => is_whole = after.is_empty(),
            }
            rest = after;
        }
        if !is_whole {
            guard.recover()?;
        }
        if !(is_dry || is_whole && is_owned) {
            guard.save(true)?;
        }
        Ok(Arc::new(guard))
    }

    /// Gives up the paths at which there is no file any more. No action may be running.
    pub(crate) fn release_absent(&self) -> io::Result<()> {
        let count = self.claims().len();
        self.claims().retain(|path| self.build_dir.join(path).symlink_metadata().is_ok());
        if self.claims().len() < count { self.save(true) } else { Ok(()) }
    }

    /// Called once the directory has been cleaned. What is left in it is not opforge's, and it serves no project.
    pub(crate) fn release_all(&self) -> io::Result<()> {
        self.claims().clear();
        // With no file at all, they would be taken for the products of a build whose claims were lost.
        if is_dedicated(&self.build_dir) && !self.named_files().is_empty() { self.save(false) } else { Ok(()) }
    }

    pub(crate) fn has_claimed(&self, path: &Path) -> bool {
        self.needs_claim(path).is_some_and(|relative| self.claims().contains(relative))
    }

    fn file(&self) -> Utf8PathBuf {
        self.build_dir.join(".opforge").join("claims")
    }

    fn claims(&self) -> MutexGuard<'_, FxHashSet<Utf8PathBuf>> {
        lock(&self.claims)
    }

    /// A directory that was moved or copied, or whose project is gone, passes to this project.
    fn check_owner(&self, project: &Utf8Path, build_dir: &Utf8Path) -> io::Result<bool> {
        let is_same =
            |one: &Utf8Path, other: &Utf8Path| RealDisk.entry(one.as_ref()).ok() == RealDisk.entry(other.as_ref()).ok();
        if build_dir != self.build_dir || !project.exists() {
            return Ok(false);
        }
        if project == self.project || is_same(project, &self.project) {
            return Ok(true);
        }
        let clean = match project.is_dir() {
            true => format!("run `opforge clean -C {project} --build-dir {build_dir}`"),
            false => "call `clean` for that project".to_owned(),
        };
        Err(io::Error::other(format!(
            "{build_dir} is the build directory of the project {project}, whose outputs would be lost; give this project \
             another `--build-dir`, or {clean} first"
        )))
    }

    fn named_files(&self) -> Vec<Utf8PathBuf> {
        let directories = NAMED_DIRECTORIES.iter().map(|name| walkdir::WalkDir::new(self.build_dir.join(name)));
        let entries = directories.flatten().flatten().filter(|entry| !entry.file_type().is_dir());
        let mut files: Vec<Utf8PathBuf> = entries.filter_map(|entry| entry.into_path().try_into().ok()).collect();
        files.extend(NAMED_FILES.iter().map(|name| self.build_dir.join(name)).filter(|path| path.is_file()));
        files
    }

    /// With the claims lost, the other records say what is opforge's: the tag of a directory that it made, or else the
    /// state. Response files have no place in that, and are known by their targets' names.
    fn recover(&self) -> io::Result<()> {
        let state = self.file().with_file_name("state");
        let mut files = self.named_files();
        if !is_dedicated(&self.build_dir) {
            let outputs: FxHashSet<Arc<Path>> = Engine::open(Arc::new(RealDisk), state.as_ref())?.outputs().collect();
            let stem = |path: &Path| Some(path.file_name()?.to_str()?.split('.').next()?.to_owned());
            let stems: FxHashSet<String> = outputs.iter().filter_map(|path| stem(path)).collect();
            let is_response_file = |path: &Utf8Path| {
                let is_built = |name: String| stems.contains(&name) || stems.contains(&format!("lib{name}"));
                path.extension() == Some("rsp")
                    && path.starts_with(self.build_dir.join("link"))
                    && stem(path.as_ref()).is_some_and(is_built)
            };
            let is_timings = |path: &Utf8Path| {
                path == self.build_dir.join("timings.json")
                    && std::fs::read_to_string(path).is_ok_and(|text| text.contains("\"traceEvents\""))
                    && !outputs.is_empty()
            };
            files.retain(|path| outputs.contains(path.as_std_path()) || is_response_file(path) || is_timings(path));
        }
        self.claims().extend(files.iter().filter_map(|path| Some(self.needs_claim(path.as_ref())?.to_owned())));
        Ok(())
    }

    fn save(&self, with_owner: bool) -> io::Result<()> {
        let claims = self.claims();
        let owner =
            with_owner.then(|| Entry::Owner { project: self.project.clone(), build_dir: self.build_dir.clone() });
        let entries = owner.into_iter().chain(claims.iter().cloned().map(Entry::Claim)).chain([Entry::End]);
        RealDisk.write(self.file().as_ref(), &[HEADER, &frames(entries)].concat())
    }

    /// The path under the build directory, unless it is opforge's by its name alone.
    fn needs_claim<'a>(&self, path: &'a Path) -> Option<&'a Utf8Path> {
        let relative = Utf8Path::from_path(path)?.strip_prefix(&self.build_dir).ok()?;
        (!is_own_by_name(relative)).then_some(relative)
    }

    fn claim(&self, path: &Path) -> io::Result<()> {
        let Some(relative) = self.needs_claim(path) else { return Ok(()) };
        let mut claims = self.claims();
        if claims.contains(relative) {
            return Ok(());
        }
        // A target whose name changes its case meets its old file, where the system ignores case.
        let is_respelled = || claims.iter().any(|own| fold(own.as_ref()) == fold(relative.as_ref()));
        // `opforge compdb` writes that with no claim.
        let is_of_compdb = || relative == "compile_commands.json" && may_replace_compile_commands(path);
        if path.symlink_metadata().is_ok() && !is_respelled() && !is_of_compdb() {
            return Err(io::Error::other(format!(
                "{} was not made by opforge, and is left alone; move it away, or choose another `--build-dir`",
                path.display()
            )));
        }
        let append = || {
            let mut file = OpenOptions::new().write(true).open(self.file())?;
            file.seek(SeekFrom::End(-(frames([Entry::End]).len() as i64)))?;
            file.write_all(&frames([Entry::Claim(relative.to_owned()), Entry::End]))
        };
        append().map_err(|error| naming("write", self.file().as_ref(), &error))?;
        claims.insert(relative.to_owned());
        Ok(())
    }
}

fn frames(entries: impl IntoIterator<Item = Entry>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for entry in entries {
        stored::append_value(&entry, &mut bytes);
    }
    bytes
}

fn is_own_by_name(relative: &Utf8Path) -> bool {
    let mut parts = relative.iter();
    match parts.next() {
        Some("obj") => parts.next().is_some_and(Paths::is_named_after_object),
        first => first == Some(".opforge"),
    }
}

/// Whether nothing is at `path`, or a file of opforge's. clangd allows no key that could say so, and several build
/// directories may write the one file. So it is known by its objects, which only opforge names after a hash.
pub(crate) fn may_replace_compile_commands(path: &Path) -> bool {
    #[derive(Deserialize)]
    struct Compile<'a> {
        #[serde(borrow)]
        output: Cow<'a, str>,
    }
    if path.symlink_metadata().is_err() {
        return true;
    }
    let Ok(bytes) = RealDisk.read(path) else { return false };
    let is_own = |entry: &Compile<'_>| {
        let object = Utf8Path::new(&entry.output);
        object.parent().is_some_and(|directory| directory.ends_with("obj"))
            && object.file_name().is_some_and(Paths::is_named_after_object)
    };
    serde_json::from_str::<Vec<Compile<'_>>>(&text::decode(&bytes)).is_ok_and(|entries| entries.iter().all(is_own))
}

/// Whether opforge made the directory, as [`Paths::create`] marks one.
fn is_dedicated(build_dir: &Utf8Path) -> bool {
    build_dir.join("CACHEDIR.TAG").is_file()
        && std::fs::read(build_dir.join(".gitignore")).is_ok_and(|text| text == b"*\n")
}

/// The places that builds write to, in which nothing that a tool comes upon is an input by itself.
pub(crate) struct MadeByBuilds {
    build_dir: Utf8PathBuf,
    is_dedicated: bool,
}

impl MadeByBuilds {
    pub(crate) fn new(paths: &Paths) -> Self {
        Self { build_dir: paths.build_dir(), is_dedicated: is_dedicated(&paths.build_dir()) }
    }

    pub(crate) fn contains(&self, path: &Path) -> bool {
        if !path.starts_with(&self.build_dir) {
            return false;
        }
        let path = lexical(path);
        let Some(relative) = path.strip_prefix(&self.build_dir).ok().and_then(Utf8Path::from_path) else {
            return false;
        };
        let is_own = |first: &str| first == "obj" || NAMED_DIRECTORIES.contains(&first) || NAMED_FILES.contains(&first);
        is_own_by_name(relative) || self.is_dedicated && relative.iter().next().is_none_or(is_own)
    }
}

/// Each output is removed before its action runs, so this also covers what tools write.
impl Disk for Guard {
    fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        self.claim(path)?;
        RealDisk.write(path, bytes)
    }

    fn append(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        self.claim(path)?;
        RealDisk.append(path, bytes)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.claim(path)?;
        RealDisk.remove(path)
    }

    fn stamp(&self, path: &Path) -> io::Result<Option<Stamp>> {
        RealDisk.stamp(path)
    }

    fn may_have_directory(&self, path: &Path) -> bool {
        RealDisk.may_have_directory(path)
    }

    fn is_executable(&self, path: &Path) -> bool {
        RealDisk.is_executable(path)
    }

    fn digest(&self, path: &Path) -> io::Result<Digest> {
        RealDisk.digest(path)
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        RealDisk.read(path)
    }

    fn create_directory(&self, path: &Path) -> io::Result<()> {
        RealDisk.create_directory(path)
    }

    fn now(&self) -> i64 {
        RealDisk.now()
    }
}
