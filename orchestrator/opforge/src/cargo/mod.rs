//! Builds from a Cargo build script. Nothing else in the library prints.

mod link;
mod loader;
mod rerun;

use std::io::Write;
use std::path::PathBuf;

use opforge_base::Hasher;
use opforge_base::paths::normalise;
use opforge_planner::diagnostic::{Fallible, Severity, usage};
use opforge_planner::error::{Error, ErrorKind};
use opforge_planner::event::{Event, Status};
use opforge_planner::outcome::Outcome;
use opforge_planner::reporter::Reporter;

use crate::builder::Build;
use crate::resources::Jobserver;

impl Build {
    /// From a `build.rs`: builds under `OUT_DIR`, and tells Cargo what to link and when to run the script again.
    ///
    /// The target, the profile and the jobs are Cargo's, unless they were set here, and a relative
    /// [`build_dir`](Self::build_dir) lies under `OUT_DIR`. Every shared library is linked and gets loaded, even one
    /// that only registers itself. Warnings become Cargo's. This is the only call that writes to standard output.
    ///
    /// ```
    /// # let directory = tempfile::tempdir()?;
    /// # std::env::set_current_dir(&directory)?;
    /// # std::fs::write("opforge.toml", "library.ops.sources = 'op.c'")?;
    /// # std::fs::write("op.c", "int op(void) { return 1; }")?;
    /// # let target = if cfg!(windows) { "pc-windows-msvc" } else { "unknown-linux-gnu" };
    /// # unsafe { std::env::set_var("TARGET", format!("{}-{target}", std::env::consts::ARCH)) };
    /// # unsafe { std::env::set_var("OUT_DIR", directory.path().join("out")) };
    /// opforge::Build::new("opforge.toml").run_for_cargo()?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn run_for_cargo(&self) -> Result<Outcome, Error> {
        let mut on_event = warn_of;
        let mut reporter = Reporter::new(&mut on_event);
        let script = reporter.require(ErrorKind::Usage, Script::new(self))?;
        let (workspace, outcome) = opforge_planner::pipeline::run_loaded(&script.build.request, &mut reporter)?;
        if self.request.engine.dry_run {
            return Ok(outcome);
        }
        let libraries = reporter.require(ErrorKind::Usage, link::Libraries::of(&workspace, &outcome))?;
        let loader = loader::build(&script, &workspace, &libraries.shared)?;
        reporter.require(ErrorKind::Failed, rerun::print(&script, &workspace, &outcome, loader.as_ref()))?;
        link::print(&workspace, &libraries, loader.as_ref());
        Ok(outcome)
    }
}

/// One call from a build script.
struct Script {
    /// With Cargo's choices filled in.
    build: Build,
    out_dir: PathBuf,
    /// Tells this call from the others of the same program, and can stand in a C identifier.
    id: String,
}

impl Script {
    fn new(build: &Build) -> Fallible<Self> {
        let variable = |name: &str| std::env::var(name).ok();
        let required = |name: &str| {
            let help = "call `run_for_cargo` from a build.rs, and `run` from anywhere else";
            variable(name).ok_or_else(|| usage(format!("Cargo has not set {name}"), help.to_owned()))
        };
        let out_dir = PathBuf::from(normalise(required("OUT_DIR")?.as_ref())?);
        let mut build = build.clone();
        build.request.target = Some(build.request.target.map_or_else(|| required("TARGET"), Ok)?);
        if !build.profile_chosen {
            // PROFILE alone would miss `[profile.dev.package.NAME]`, by which people optimise one crate.
            let is_debug =
                variable("OPT_LEVEL").map_or(variable("PROFILE").as_deref() == Some("debug"), |level| level == "0");
            build = build.profile(if is_debug { "debug" } else { "release" });
        }
        if !build.jobs_chosen {
            // SAFETY: Cargo opens the descriptors that it names before the script starts, so no other file has them.
            build = match variable("CARGO_MAKEFLAGS").and_then(|_| unsafe { Jobserver::from_env() }) {
                Some(jobserver) => build.jobserver(jobserver),
                None => build.jobs(variable("NUM_JOBS").and_then(|count| count.parse().ok()).unwrap_or(0)),
            };
        }

        // Each project of a script needs a directory of its own, since a build deletes the libraries that it does not
        // know.
        let mut key = Hasher::default();
        key.field(normalise(&PathBuf::from(".").join(&build.request.manifest))?.as_str());
        key.field(build.request.description.as_ref().map_or("", |description| description.first_target()));
        let directory = build.request.build_dir.take().unwrap_or_else(|| format!("opforge-{:.6}", key.finish()).into());
        key.field(directory.as_os_str().as_encoded_bytes()).list(&build.request.names);
        key.list(["CARGO_PKG_NAME", "CARGO_PKG_VERSION"].map(|name| variable(name).unwrap_or_default()));
        Ok(Self { build: build.build_dir(out_dir.join(directory)), out_dir, id: format!("{:.12}", key.finish()) })
    }
}

/// Errors are left to the caller, whose `main` shows them.
fn warn_of(event: &Event) {
    match event {
        Event::Diagnostic(diagnostic) if diagnostic.severity == Severity::Warning => warn(&diagnostic.to_string()),
        Event::Finished(_, completion) if completion.status != Status::Failed => {
            warn(&String::from_utf8_lossy(&completion.messages));
        }
        _ => {}
    }
}

fn warn(text: &str) {
    for line in text.lines() {
        say("warning", line);
    }
}

/// With one colon, since Cargo refuses two from a package whose `rust-version` is below 1.77.
fn say(key: &str, value: &str) {
    // If Cargo has gone, nobody is left to tell.
    let _ = writeln!(std::io::stdout().lock(), "cargo:{key}={}", value.replace(['\n', '\r'], " "));
}
