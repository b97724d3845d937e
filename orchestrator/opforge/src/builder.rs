//! The choices that make up one build.

use std::path::PathBuf;
use std::sync::Arc;

use opforge_manifests::Description;
use opforge_planner::pipeline;
use opforge_planner::reporter::Reporter;
use opforge_planner::request::Request;
use opforge_planner::session::BuildSession;

use crate::describe::Project;
use crate::{Error, Event, Outcome, Report};

/// A build of one project. The defaults are those of the command line.
///
/// It holds only choices, so it can be cloned and run again, and each run reads the project anew.
///
/// ```
/// # let directory = tempfile::tempdir()?;
/// # std::env::set_current_dir(&directory)?;
/// # std::fs::write("opforge.toml", "library.demo.sources = 'demo.c'")?;
/// # std::fs::write("demo.c", "int demo(void) { return 1; }")?;
/// let build = opforge::Build::new("opforge.toml").profile("debug").deny("warnings");
/// let outcome = build.run()?;
/// assert!(outcome.artifact("demo").unwrap().path().is_file());
///
/// build.clean()?;
/// assert!(!outcome.artifact("demo").unwrap().path().exists());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Build {
    pub(crate) request: Request,
    /// Whether the caller has set these, which a build script otherwise takes from Cargo.
    pub(crate) profile_chosen: bool,
    pub(crate) jobs_chosen: bool,
}

impl Build {
    /// `manifest` is the path of an `opforge.toml`, or of its directory.
    pub fn new(manifest: impl Into<PathBuf>) -> Self {
        Self { request: Request::new(manifest.into()), profile_chosen: false, jobs_chosen: false }
    }

    /// A build of a project that is described in Rust. Its directory stands for that of the manifest.
    pub fn of(project: Project) -> Self {
        let mut build = Self::new(project.root);
        build.request.description = Some(Arc::new(Description::new(project.keys)));
        build
    }

    /// Sets one of the manifest's `[options]`.
    pub fn option(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.request.options.push((name.into(), value.into()));
        self
    }

    /// `release`, `debug`, or one of the manifest's own.
    pub fn profile(mut self, name: impl Into<String>) -> Self {
        self.request.profile = name.into();
        Self { profile_chosen: true, ..self }
    }

    /// The platform to build for, such as `x86_64-pc-windows-msvc`.
    pub fn target(mut self, triple: impl Into<String>) -> Self {
        self.request.target = Some(triple.into());
        self
    }

    /// A toolchain file, which pins the compilers or describes cross compilers, relative to the current directory.
    pub fn toolchain(mut self, path: impl Into<PathBuf>) -> Self {
        self.request.toolchain = Some(path.into());
        self
    }

    /// Where everything is written, relative to the current directory. By default it is `build/TARGET/PROFILE` beside
    /// the manifest.
    pub fn build_dir(mut self, path: impl Into<PathBuf>) -> Self {
        self.request.build_dir = Some(path.into());
        self
    }

    /// Builds this library, family or executable and what it needs, in place of everything. Calls add up.
    pub fn only(mut self, name: impl Into<String>) -> Self {
        self.request.names.push(name.into());
        self
    }

    /// Builds one executable for [`Outcome::program`]: the one named with [`Self::only`], or else the manifest's only
    /// one.
    pub fn program(mut self) -> Self {
        self.request.program = true;
        self
    }

    /// Reports what would run, and writes nothing.
    pub fn dry_run(mut self, dry_run: bool) -> Self {
        self.request.engine.dry_run = dry_run;
        self
    }

    /// Makes a diagnostic an error. `warnings` stands for all warnings.
    pub fn deny(mut self, code: impl Into<String>) -> Self {
        self.request.deny.push(code.into());
        self
    }

    /// Silences a diagnostic. `warnings` stands for all warnings.
    pub fn allow(mut self, code: impl Into<String>) -> Self {
        self.request.allow.push(code.into());
        self
    }

    /// Asks compilers for coloured messages. Changing this rebuilds nothing.
    pub fn color(mut self, color: bool) -> Self {
        self.request.color = color;
        self
    }

    /// For a program that has changed its directory: the one from which its user follows the paths in messages.
    #[doc(hidden)]
    pub fn started_in(mut self, directory: impl Into<PathBuf>) -> Self {
        self.request.started_in = Some(directory.into());
        self
    }

    /// Brings the outputs up to date.
    pub fn run(&self) -> Result<Outcome, Error> {
        self.run_with(|_| {})
    }

    /// As [`Self::run`], calling `on_event` on this thread. All that an error holds is also reported as events.
    ///
    /// ```
    /// # let directory = tempfile::tempdir()?;
    /// # std::env::set_current_dir(&directory)?;
    /// # std::fs::write("opforge.toml", "library.demo.sources = 'demo.c'")?;
    /// # std::fs::write("demo.c", "int demo(void) { return 1; }")?;
    /// use opforge::{ActionKind, Build, Event};
    ///
    /// let mut compiled = Vec::new();
    /// Build::new("opforge.toml").run_with(|event| match event {
    ///     Event::Finished(action, _) if action.kind == ActionKind::Compile => compiled.push(action.subject.clone()),
    ///     Event::Diagnostic(diagnostic) => eprintln!("{diagnostic}"),
    ///     _ => {}
    /// })?;
    /// assert_eq!(compiled, ["demo.c"]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn run_with(&self, mut on_event: impl FnMut(&Event)) -> Result<Outcome, Error> {
        pipeline::run(&self.request, &mut BuildSession::new(&self.request.engine), &mut Reporter::new(&mut on_event))
    }

    /// Finds the hazards without building: from the sources, and from the objects that are up to date. It starts no
    /// process and needs no toolchain. Hazards are in the report, even those that are errors.
    ///
    /// ```
    /// # let directory = tempfile::tempdir()?;
    /// # std::env::set_current_dir(&directory)?;
    /// # std::fs::write("opforge.toml", "library.demo.sources = 'demo.c'")?;
    /// # std::fs::write("demo.c", "int demo(void) { return 1; }")?;
    /// let report = opforge::Build::new("opforge.toml").target("x86_64-pc-windows-msvc").check()?;
    /// assert!(report.success());
    /// std::fs::write("graph.html", report.to_html())?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn check(&self) -> Result<Report, Error> {
        self.check_with(|_| {})
    }

    /// As [`Self::check`], calling `on_event` with each diagnostic and edge.
    pub fn check_with(&self, mut on_event: impl FnMut(&Event)) -> Result<Report, Error> {
        pipeline::check(&self.request, &mut Reporter::new(&mut on_event))
    }

    /// Deletes what builds for this target and profile have made. Other files in the build directory stay, as do
    /// outputs that were changed by hand. It works even if the manifest has errors.
    pub fn clean(&self) -> Result<(), Error> {
        opforge_planner::clean::run(&self.request)
    }
}
