//! The builder of a project that is described in Rust. It sets the keys of a manifest, so the two cannot drift apart.

mod targets;
mod value;

use std::path::PathBuf;

use opforge_manifests::Keys;
pub use targets::{Executable, Language, Library, LibraryKind};
pub use value::Value;

/// What an `opforge.toml` says, in Rust. [`Build::of`](crate::Build::of) builds it.
///
/// Nothing is checked until then, and a mistake is reported at the line of Rust that made it.
///
/// ```
/// use opforge::{Build, Executable, Library, Project};
/// # let directory = tempfile::tempdir()?;
/// # let root = directory.path();
/// # std::fs::create_dir(root.join("ops"))?;
/// # std::fs::write(root.join("ops/twice.c"), "int twice(int x) { return FACTOR * x; }")?;
/// # std::fs::write(root.join("main.c"), "int twice(int); int main(void) { return twice(21); }")?;
///
/// let project = Project::new(root)
///     .library(Library::new("ops").sources(["ops/*.c"]).each("op-{stem}").defines(["FACTOR=2"]))
///     .executable(Executable::new("demo").sources(["main.c"]).deps(["ops"]));
/// let outcome = Build::of(project).run()?;
///
/// assert!(outcome.artifact("op-twice").is_some());
/// let status = std::process::Command::new(outcome.artifact("demo").unwrap().path()).status()?;
/// assert_eq!(status.code(), Some(42));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Project {
    pub(crate) root: PathBuf,
    pub(crate) keys: Keys,
}

impl Project {
    /// An empty project. Its paths and globs are relative to the directory `root`, which is relative to the current
    /// one.
    #[track_caller]
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into(), keys: Keys::empty() }
    }

    /// Adds a library, or a family of them. One with the name of an earlier one adds to it.
    pub fn library(mut self, library: Library) -> Self {
        self.keys.adopt("library", library.name, library.keys);
        self
    }

    /// Adds an executable. One with the name of an earlier one adds to it.
    pub fn executable(mut self, executable: Executable) -> Self {
        self.keys.adopt("executable", executable.name, executable.keys);
        self
    }

    /// Sets any key of a manifest, by its dotted name. A part with a dot or a space in it goes in quotes.
    ///
    /// A list adds to what the key holds, as does anything that is given to a key that holds a list. Otherwise the
    /// last value wins.
    ///
    /// ```
    /// # use opforge::{Build, Library, Project};
    /// # let directory = tempfile::tempdir()?;
    /// # let root = directory.path();
    /// # std::fs::write(root.join("scale.cu"), "")?;
    /// let project = Project::new(root)
    ///     .set("defaults.std", "c++17")
    ///     .set("cuda.archs", [80, 90])
    ///     .set("link.infer", false)
    ///     .library(Library::new("kernels").sources(["*.cu"]));
    /// assert!(Build::of(project.clone()).check()?.success());
    ///
    /// let error = Build::of(project.set("cuda.rcd", true)).check().unwrap_err();
    /// assert_eq!(error.diagnostics()[0].help.as_deref(), Some("did you mean `rdc`?"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[track_caller]
    pub fn set(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.keys.set(key, value.into().0);
        self
    }

    /// Applies what `then` adds only where `condition` holds, as [`Library::when`] does.
    #[track_caller]
    pub fn when(mut self, condition: &str, then: impl FnOnce(Self) -> Self) -> Self {
        self.keys.guard(condition, then(Self::new(&self.root)).keys);
        self
    }
}
