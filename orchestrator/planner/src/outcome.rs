//! What a successful build made.

mod stored;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use opforge_engine::{Snapshot, Sources};
use opforge_manifests::Trace;

pub(crate) use stored::StoredOutcome;

/// The result of a successful build.
///
/// ```
/// # let directory = tempfile::tempdir()?;
/// # std::env::set_current_dir(&directory)?;
/// # std::fs::write("opforge.toml", "library.demo.sources = 'demo.c'")?;
/// # std::fs::write("demo.c", "int demo(void) { return 1; }")?;
/// let outcome = opforge::Build::new("opforge.toml").run()?;
/// for artifact in outcome.artifacts() {
///     println!("{} is {}", artifact.name(), artifact.path().display());
/// }
/// assert!(outcome.inputs().iter().any(|file| file.ends_with("demo.c")));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Outcome {
    artifacts: Vec<Artifact>,
    program: Option<String>,
    tests: Vec<Test>,
    /// The files that the build's actions read or looked for.
    #[doc(hidden)]
    pub inputs: Vec<Sources>,
    /// What loading the manifest looked at.
    #[doc(hidden)]
    pub trace: Arc<Trace>,
    /// In place of those two, from a stored graph: what configuring read, and the files of the actions.
    stored_inputs: Arc<(Vec<(PathBuf, bool)>, Snapshot)>,
}

/// One of the manifest's `[test.NAME]` tables, ready to be run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Test {
    /// From its table.
    pub name: String,
    /// What to run.
    pub program: PathBuf,
    /// Whether that is one of the project's executables, and so is for the target rather than this machine.
    pub is_built: bool,
    /// For the program.
    pub arguments: Vec<String>,
    /// Variables to set, `OPFORGE_BUILD_DIR` among them.
    pub environment: Vec<(String, String)>,
    /// Where to run it: the directory of the manifest that declares it.
    pub directory: PathBuf,
    /// Texts that it must print, beside exiting with 0.
    pub expected: Vec<String>,
    /// How long it may take.
    pub timeout: Duration,
}

/// A library or an executable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Artifact {
    pub(crate) name: String,
    pub(crate) path: PathBuf,
}

impl Outcome {
    pub(crate) fn new(
        artifacts: Vec<Artifact>,
        program: Option<String>,
        tests: Vec<Test>,
        inputs: Vec<Sources>,
    ) -> Self {
        Self { artifacts, program, tests, inputs, trace: Arc::default(), stored_inputs: Arc::default() }
    }

    /// The manifest's tests, less those whose executable was not built.
    pub fn tests(&self) -> &[Test] {
        &self.tests
    }

    /// The files that the build read and did not make, sorted: manifests, sources, headers, tools and prebuilt libraries.
    pub fn inputs(&self) -> Vec<PathBuf> {
        let files: BTreeSet<PathBuf> = self.places().filter_map(|(path, was_file)| was_file.then_some(path)).collect();
        files.into_iter().filter(|path| !opforge_base::is_listing(path)).collect()
    }

    /// Each path that the build read or looked at in vain, and whether it was a file or a directory's listing.
    #[doc(hidden)]
    pub fn places(&self) -> impl Iterator<Item = (PathBuf, bool)> {
        let loaded = self.trace.files.iter();
        let used = self.inputs.iter().flat_map(Sources::iter).map(|(path, was_file)| (path.to_path_buf(), was_file));
        let (configured, snapshot) = &*self.stored_inputs;
        let stored = configured.iter().cloned().chain(snapshot.sources());
        loaded.map(|path| (path.into(), path.is_file())).chain(used).chain(stored)
    }

    /// In the manifest's order.
    pub fn artifacts(&self) -> &[Artifact] {
        &self.artifacts
    }

    /// By its name in the manifest, or the name that `each` or a bucket gave it. Object and header libraries have none.
    pub fn artifact(&self, name: &str) -> Option<&Artifact> {
        self.artifacts.iter().find(|artifact| artifact.name == name)
    }

    /// The executable that `Build::program` asked for.
    pub fn program(&self) -> Option<&Artifact> {
        self.artifact(self.program.as_ref()?)
    }
}

impl Artifact {
    /// Its name in the manifest.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Absolute. The libraries of a merged cycle share one file.
    pub fn path(&self) -> &Path {
        &self.path
    }
}
