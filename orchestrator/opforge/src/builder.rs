//! The choices that make up one build.

use std::path::PathBuf;
use std::sync::Arc;

use opforge_engine::Options;

use crate::describe::{Description, Project};
use crate::error::Error;
use crate::event::Event;
use crate::outcome::Outcome;
use crate::report::Report;
use crate::reporter::Reporter;
use crate::site::Site;
use crate::workspace::Workspace;
use crate::{check, pipeline, preflight};

/// A build of one project. The defaults are those of the command line.
///
/// It holds only choices, so it can be cloned and run again, and each run reads the project anew.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # std::env::set_current_dir(&folder)?;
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
    /// With a description, its folder.
    pub(crate) manifest: PathBuf,
    pub(crate) description: Option<Arc<Description>>,
    pub(crate) options: Vec<(String, String)>,
    pub(crate) profile: String,
    pub(crate) target: Option<String>,
    pub(crate) toolchain: Option<PathBuf>,
    pub(crate) build_dir: Option<PathBuf>,
    pub(crate) names: Vec<String>,
    pub(crate) program: bool,
    pub(crate) deny: Vec<String>,
    pub(crate) allow: Vec<String>,
    pub(crate) color: bool,
    pub(crate) engine: Options,
    pub(crate) caching: crate::caching::Choices,
    /// Whether the caller has set these, which a build script otherwise takes from Cargo.
    pub(crate) profile_chosen: bool,
    pub(crate) jobs_chosen: bool,
}

impl Build {
    /// `manifest` is the path of an `opforge.toml`, or of its folder.
    pub fn new(manifest: impl Into<PathBuf>) -> Self {
        Self {
            manifest: manifest.into(),
            description: None,
            options: Vec::new(),
            profile: "release".to_owned(),
            target: None,
            toolchain: None,
            build_dir: None,
            names: Vec::new(),
            program: false,
            deny: Vec::new(),
            allow: Vec::new(),
            color: false,
            engine: Options::default(),
            caching: Default::default(),
            profile_chosen: false,
            jobs_chosen: false,
        }
    }

    /// A build of a project that is described in Rust. Its folder stands for that of the manifest.
    pub fn of(project: Project) -> Self {
        Self { description: Some(Arc::new(Description::of(&project))), ..Self::new(project.root) }
    }

    /// Sets one of the manifest's `[options]`.
    pub fn option(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.options.push((name.into(), value.into()));
        self
    }

    /// `release`, `debug`, or one of the manifest's own.
    pub fn profile(self, name: impl Into<String>) -> Self {
        Self { profile: name.into(), profile_chosen: true, ..self }
    }

    /// The platform to build for, such as `x86_64-pc-windows-msvc`.
    pub fn target(self, triple: impl Into<String>) -> Self {
        Self { target: Some(triple.into()), ..self }
    }

    /// A toolchain file, which pins the compilers or describes cross compilers, relative to the current directory.
    pub fn toolchain(self, path: impl Into<PathBuf>) -> Self {
        Self { toolchain: Some(path.into()), ..self }
    }

    /// Where everything is written, relative to the current directory. By default it is `build/TARGET/PROFILE` beside
    /// the manifest.
    pub fn build_dir(self, path: impl Into<PathBuf>) -> Self {
        Self { build_dir: Some(path.into()), ..self }
    }

    /// Builds this library, family or executable and what it needs, in place of everything. Calls add up.
    pub fn only(mut self, name: impl Into<String>) -> Self {
        self.names.push(name.into());
        self
    }

    /// Builds one executable for [`Outcome::program`]: the one named with [`Self::only`], or else the manifest's only
    /// one.
    pub fn program(self) -> Self {
        Self { program: true, ..self }
    }

    /// Reports what would run, and writes nothing.
    pub fn dry_run(mut self, dry_run: bool) -> Self {
        self.engine.dry_run = dry_run;
        self
    }

    /// Makes a diagnostic an error. `warnings` stands for all warnings.
    pub fn deny(mut self, code: impl Into<String>) -> Self {
        self.deny.push(code.into());
        self
    }

    /// Silences a diagnostic. `warnings` stands for all warnings.
    pub fn allow(mut self, code: impl Into<String>) -> Self {
        self.allow.push(code.into());
        self
    }

    /// Asks compilers for coloured messages. Changing this rebuilds nothing.
    pub fn color(self, color: bool) -> Self {
        Self { color, ..self }
    }

    /// Brings the outputs up to date.
    pub fn run(&self) -> Result<Outcome, Error> {
        self.run_with(|_| {})
    }

    /// As [`Self::run`], calling `on_event` on this thread. All that an error holds is also reported as events.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// # std::env::set_current_dir(&folder)?;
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
        let reporter = &mut Reporter::new(&mut on_event);
        #[cfg(unix)]
        return crate::receipt::build(self, reporter);
        #[cfg(not(unix))]
        self.build(reporter).map(|(_, outcome)| outcome)
    }

    pub(crate) fn build(&self, reporter: &mut Reporter<'_>) -> Result<(Arc<Workspace>, Outcome), Error> {
        pipeline::whole(self, &mut Site::new(&self.engine), reporter)
    }

    /// Finds the hazards without building: from the sources, and from the objects that are up to date. It starts no
    /// process and needs no toolchain. Hazards are in the report, even those that are errors.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// # std::env::set_current_dir(&folder)?;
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
        let mut reporter = Reporter::new(&mut on_event);
        reporter.speak_of(self);
        let workspace = Arc::new(Workspace::load(self, &mut reporter)?);
        preflight::check(&workspace, &mut reporter);
        Ok(check::run(&workspace, !self.engine.dry_run, &mut reporter))
    }
}
