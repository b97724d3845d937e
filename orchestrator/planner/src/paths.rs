//! Where things go in a build directory.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use camino::{Utf8Path, Utf8PathBuf};
use opforge_base::{Digest, Disk, RealDisk, naming};
use opforge_linkage::Kind;
use opforge_toolchains::Target;

/// The private file that keeps what the tools said of themselves.
pub(crate) const PROBES: &str = "probes";
/// Where a build puts the files whose names a user could have chosen too.
pub(crate) const NAMED_DIRECTORIES: [&str; 3] = ["bin", "lib", "link"];

/// Unless it says otherwise, a path here is as a command sees it: relative to the manifest's directory, if it
/// lies there.
#[derive(Clone, Debug)]
pub struct Paths {
    pub root: Utf8PathBuf,
    /// The project that the build directory serves: the root, or a manifest in it that has another name than the usual.
    pub(crate) project: Utf8PathBuf,
    build: Utf8PathBuf,
    target: Target,
    /// By target, the base name of its files where that is not its own.
    outputs: BTreeMap<String, String>,
}

impl Paths {
    pub fn new(root: &Utf8Path, build_dir: &Utf8Path, target: Target) -> Self {
        let build = build_dir.strip_prefix(root).unwrap_or(build_dir);
        Self {
            root: root.to_owned(),
            project: root.to_owned(),
            build: build.to_owned(),
            target,
            outputs: BTreeMap::new(),
        }
    }

    pub fn with_outputs(self, outputs: BTreeMap<String, String>) -> Self {
        Self { outputs, ..self }
    }

    /// What the files of the target `name` are called, without prefix and extension.
    pub fn base_name<'a>(&'a self, name: &'a str) -> &'a str {
        self.outputs.get(name).map_or(name, String::as_str)
    }

    pub fn absolute(&self, path: &Utf8Path) -> Utf8PathBuf {
        let path = self.root.join(path);
        if cfg!(windows) { path.as_str().replace('/', "\\").into() } else { path }
    }

    pub fn build_dir(&self) -> Utf8PathBuf {
        self.absolute(&self.build)
    }

    pub fn bin(&self) -> Utf8PathBuf {
        self.build.join("bin")
    }

    pub fn lib(&self) -> Utf8PathBuf {
        self.build.join("lib")
    }

    /// The file that a target of this kind is built into.
    pub fn artifact(&self, name: &str, kind: Kind) -> Option<Utf8PathBuf> {
        let name = self.base_name(name);
        let loadable = if self.target.is_windows() { self.bin() } else { self.lib() };
        match kind {
            Kind::Executable => Some(self.bin().join(self.target.executable_file(name))),
            Kind::Shared => Some(loadable.join(self.target.shared_file(name))),
            Kind::Module => Some(loadable.join(self.target.module_file(name))),
            Kind::Static => Some(self.lib().join(self.target.archive_file(name))),
            Kind::Object | Kind::Headers | Kind::Import => None,
        }
    }

    /// What a shared library's users link against: its import library, or on ELF a stub.
    pub fn interface(&self, name: &str) -> Utf8PathBuf {
        if self.target.is_windows() {
            self.lib().join(self.target.import_library_file(self.base_name(name)))
        } else {
            self.side_file(name, ".stub.so")
        }
    }

    /// A file that only serves the link of `name`.
    pub fn side_file(&self, name: &str, suffix: &str) -> Utf8PathBuf {
        self.build.join("link").join(format!("{name}{suffix}"))
    }

    /// An object belongs to its command, whose hash names it; the start of `hint` only helps people to read messages.
    pub fn object(&self, hint: &str, command: Digest) -> Utf8PathBuf {
        let hint: String = hint.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '_').take(20).collect();
        self.build.join("obj").join(format!("{hint}_{command:.14}.{}", self.target.object_extension()))
    }

    /// Whether a file's name starts with that of an object.
    pub fn is_named_after_object(name: &str) -> bool {
        let hash = name.split_once(".o").and_then(|(stem, _)| stem.rsplit_once('_')).map_or("", |(_, hash)| hash);
        hash.len() == 14 && hash.bytes().all(|byte| byte.is_ascii_hexdigit())
    }

    pub fn compile_commands(&self) -> Utf8PathBuf {
        self.build.join("compile_commands.json")
    }

    /// The absolute path of one of opforge's own files.
    pub fn private(&self, name: &str) -> Utf8PathBuf {
        self.absolute(&self.in_private(name))
    }

    fn in_private(&self, name: &str) -> Utf8PathBuf {
        self.build.join(".opforge").join(name)
    }

    /// Where each generator has a directory. It is absolute, and among opforge's own files, since each run empties it.
    pub fn generated(&self) -> Utf8PathBuf {
        self.private("gen")
    }

    /// Holds a directory for each set of precompiled headers.
    pub fn precompiled(&self) -> Utf8PathBuf {
        self.in_private("precompiled")
    }

    /// Holds the files of icpx's stages, in a directory for each object.
    pub fn stages(&self) -> Utf8PathBuf {
        self.in_private("stages")
    }

    /// Whether `path` is in one of those two, of any build directory.
    pub fn serves_fast_path(path: &Path) -> bool {
        path.ancestors().any(|it| it.ends_with(".opforge/precompiled") || it.ends_with(".opforge/stages"))
    }

    /// One of opforge's own files, about the target `name`.
    pub fn record(&self, directory: &str, name: &str) -> Utf8PathBuf {
        self.in_private(directory).join(format!("{:.16}", Digest::of(name.as_bytes())))
    }

    /// Whether `path` is something that people use or that serves a link, and so should go when its target does.
    pub fn is_product(&self, path: &Path) -> bool {
        let directory = path.strip_prefix(self.build_dir()).ok().and_then(|rest| rest.iter().next());
        directory.is_some_and(|directory| NAMED_DIRECTORIES.iter().any(|own| directory == *own))
    }

    /// Creates the directory. One that is new is also hidden from git, backups and `**` globs.
    pub fn create(&self) -> io::Result<()> {
        let directory = self.build_dir();
        if !directory.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
            RealDisk.create_directory(directory.as_ref())?;
            std::fs::write(directory.join("CACHEDIR.TAG"), "Signature: 8a477f597d28d172789f06886806bc55\n")?;
            std::fs::write(directory.join(".gitignore"), "*\n")?;
        }
        self.sweep();
        RealDisk.create_directory(self.private("").as_ref())
    }

    /// Deletes the old programs and DLLs that were running when they were replaced.
    pub fn sweep(&self) {
        RealDisk.sweep(self.absolute(&self.bin()).as_ref());
    }
}

/// Deletes the files and directories in `directory` whose names are unwanted.
pub(crate) fn remove_in(directory: &Path, is_unwanted: impl Fn(&str) -> bool) -> io::Result<()> {
    for entry in directory.read_dir().into_iter().flatten() {
        let entry = entry?;
        if entry.file_name().to_str().is_some_and(&is_unwanted) {
            remove_all(&entry.path())?;
        }
    }
    Ok(())
}

/// Succeeds if nothing is there.
pub(crate) fn remove_all(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => std::fs::remove_dir_all(path).map_err(|error| naming("remove", path, &error)),
        _ => RealDisk.remove(path),
    }
}
