//! One whole run: a tool, or a build that brings the manifest up to date and then the targets.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use opforge_engine::{Cancel, Jobs, LocalExecutor};

use crate::cache::{Caching, CompileCache};
use crate::error::{Error, Result, reason, show};
use crate::execute::{Build, Plan, Session, Stop, Timeline};
use crate::graph::Graph;
use crate::logs::Logs;
use crate::manifest::{Manifest, NodeId};
use crate::options::Options;
use crate::paths::{own_directory, tidied, to_path};
use crate::scan::Scan;
use crate::status::{Status, Verbosity, inform, print, print_error, warn};
use crate::{Services, lock, targets, tools};

/// How often a manifest may be made again in one run.
const REGENERATIONS: usize = 100;

/// Returns the exit code.
pub(crate) fn run(options: &Options, caching: Option<Caching>, services: Services) -> Result<i32> {
    if let Some(directory) = &options.directory {
        // Editors read the directory from this line, odd quotes and all.
        if options.tool.is_none() && options.verbosity != Verbosity::Quiet {
            print([b"ninja: Entering directory `", &directory[..], b"'\n"].concat());
        }
        let entered = std::env::set_current_dir(to_path(directory));
        entered.map_err(|error| Error::fatal(format!("chdir to '{}' - {}", show(directory), reason(&error))))?;
    }
    match options.tool {
        Some(name) => (tools::find(name.as_bytes())?.run)(options),
        None => Run::new(options, caching).run(services),
    }
}

struct Run<'a> {
    /// Its executor holds the lock of `locked`.
    session: Session<'a>,
    locked: Option<PathBuf>,
    /// For `-d stats`: how long each phase took.
    phases: Vec<(&'static str, Duration)>,
}

impl<'a> Run<'a> {
    fn new(options: &'a Options, caching: Option<Caching>) -> Self {
        let (jobs, cancel) = (options.job_count(), cancel_on_signals());
        let session = Session {
            options,
            status: Status::new(options.verbosity, jobs.get()),
            began: Instant::now(),
            engine: opforge_engine::Options {
                jobs: Jobs::fixed(jobs),
                memory: options.memory,
                cancel,
                ..Default::default()
            },
            executor: Arc::new(LocalExecutor::new(None)),
            cache: caching.and_then(CompileCache::new),
            timeline: Timeline::default(),
        };
        Self { session, locked: None, phases: Vec::new() }
    }

    fn run(mut self, services: Services) -> Result<i32> {
        let (mut is_fresh, mut kept) = (false, None);
        for _ in 0..REGENERATIONS {
            let manifest = match kept.take().filter(|manifest: &Arc<Manifest>| manifest.is_current()) {
                Some(manifest) => manifest,
                None => {
                    self.timed(".ninja parse", |run| run.session.options.load_manifest(!run.session.options.dry_run))?
                }
            };
            match self.lock(&manifest) {
                // Whoever held the lock may have written the manifest.
                Ok(true) if !manifest.is_current() => continue,
                Ok(_) => {}
                Err(_) if self.session.engine.cancel.is_set() => return Ok(self.report(Stop::interrupted())),
                Err(error) => return Err(error),
            }
            let manifest_node =
                manifest.paths.find(&tidied(&self.session.options.file)).map(NodeId).filter(|_| !is_fresh);
            let mut scan = self.timed("logs and stat", |run| run.open(&manifest, manifest_node))?;
            if let Some(manifest_node) = manifest_node
                && let Some(is_remade) = self.regenerate(&mut scan, manifest_node)?
            {
                if is_remade && self.session.options.dry_run {
                    return Ok(0);
                }
                (is_fresh, kept) = (!is_remade, Some(manifest).filter(|_| !is_remade));
                continue;
            }
            let code = self.build_targets(&mut scan)?;
            if self.session.options.prints_times {
                self.print_times();
            }
            if self.session.options.reports_timings && !self.session.options.dry_run {
                let summary =
                    (services.report_timings)(trace_path(&manifest), self.session.began, &self.session.timeline.spans);
                print(summary.map_err(|error| Error::new(error.to_string()))?);
            }
            // The system takes back its memory faster than it can be freed.
            std::mem::forget(scan);
            return Ok(code);
        }
        let name = show(&self.session.options.file);
        Err(Error::new(format!(
            "manifest '{name}' still dirty after {REGENERATIONS} tries, perhaps system time is not set"
        )))
    }

    /// Tells whether it took a lock just now.
    fn lock(&mut self, manifest: &Manifest) -> Result<bool> {
        let (build_directory, directory) = (manifest.build_directory(), own_directory(manifest.build_directory()));
        if self.session.options.dry_run || self.locked.as_ref() == Some(&directory) {
            return Ok(false);
        }
        std::fs::create_dir_all(to_path(build_directory))
            .map_err(|error| Error::of(format_args!("creating build directory {}", show(build_directory)), &error))?;
        // A directory that cannot be written still has its "no work to do".
        let _ = std::fs::create_dir(&directory);
        self.session.executor.release();
        // The previous directory's lock is dropped before this one's is waited for.
        self.session.executor = Arc::new(LocalExecutor::new(None));
        self.session.executor = Arc::new(LocalExecutor::new(lock::acquire(&directory, &self.session.engine.cancel)?));
        self.locked = Some(directory);
        Ok(true)
    }

    fn open(&self, manifest: &Arc<Manifest>, manifest_node: Option<NodeId>) -> Result<Scan> {
        // A name that is wrong is reported once the manifest is up to date.
        let (graph, logs) = (Graph::new(manifest.clone()), Logs::new(Path::new("")));
        let mut likely = targets::find_all(&graph, &logs.deps, &self.session.options.operands).unwrap_or_default();
        likely.extend(manifest_node);
        let mut scan =
            Scan::open(manifest.clone(), &likely, self.session.options.by_content, self.session.options.explains)?;
        scan.logs.warnings.drain(..).for_each(warn);
        Ok(scan)
    }

    /// Whether the manifest was made anew; `None` if nothing ran, so that the scan still holds.
    fn regenerate(&mut self, scan: &mut Scan, manifest_node: NodeId) -> Result<Option<bool>> {
        let result = match self.plan(scan, &[manifest_node]) {
            Ok(plan) if plan.is_done() => return Ok(None),
            Ok(plan) => self.execute(scan, plan).map_err(|stop| stop.error),
            Err(error) => Err(error),
        };
        result.map_err(|error| error.within(format_args!("rebuilding '{}'", show(&self.session.options.file))))?;
        Ok(Some(scan.nodes[manifest_node.index()].is_dirty))
    }

    fn build_targets(&mut self, scan: &mut Scan) -> Result<i32> {
        let options = self.session.options;
        let targets = targets::find_all(&scan.graph, &scan.logs.deps, &options.operands)?;
        self.session.engine.jobs = options.slots();
        let before = self.session.status.progress.clone();
        let mut plan = self.timed("scan", |run| run.plan(scan, &targets))?;
        // It comes second, since only the scan reads the depfiles that tell which directories matter.
        if self.timed("shadowing headers", |_| scan.find_shadows(&options.file, !options.dry_run)) {
            scan.reset();
            self.session.status.progress = before;
            plan = self.plan(scan, &targets)?;
        }
        let known = scan.logs.deps.nodes().len() + scan.graph.node_count();
        let result = if plan.is_done() {
            if options.verbosity != Verbosity::Quiet {
                inform("no work to do.");
            }
            Ok(())
        } else {
            self.timed("build", |run| run.execute(scan, plan))
        };
        if !options.dry_run {
            // New headers bring new directories to watch.
            if scan.logs.deps.nodes().len() + scan.graph.node_count() > known && !self.session.engine.cancel.is_set() {
                scan.find_shadows(&options.file, true);
            }
            // What is not written now is worked out again by the next run.
            let _ = scan.save().and_then(|()| scan.logs.compact(&mut scan.graph, false));
        }
        Ok(result.map_or_else(|stop| self.report(stop), |()| 0))
    }

    fn plan(&mut self, scan: &mut Scan, targets: &[NodeId]) -> Result<Plan> {
        let mut plan = Plan::default();
        targets.iter().try_for_each(|&target| plan.add_target(scan, &mut self.session.status.progress, target))?;
        Ok(plan)
    }

    fn execute(&mut self, scan: &mut Scan, plan: Plan) -> std::result::Result<(), Stop> {
        Build::new(&mut self.session, scan, plan).run()
    }

    fn report(&self, stop: Stop) -> i32 {
        match stop.error.is_fatal {
            true => print_error(&stop.error),
            false => inform(format_args!("build stopped: {}.", stop.error)),
        }
        stop.code
    }

    fn timed<T>(&mut self, phase: &'static str, work: impl FnOnce(&mut Self) -> T) -> T {
        let (start, result) = (Instant::now(), work(self));
        self.phases.push((phase, start.elapsed()));
        result
    }

    fn print_times(&self) {
        print(format!("{:17}\t{:6}\t{:9}\ttotal (ms)\n", "metric", "count", "avg (us)"));
        for (phase, time) in &self.phases {
            print(format!(
                "{phase:17}\t{:<6}\t{:<8.1}\t{:.1}\n",
                1,
                time.as_secs_f64() * 1e6,
                time.as_secs_f64() * 1e3
            ));
        }
    }
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        if !self.session.engine.cancel.is_set() {
            self.session.executor.release();
        }
    }
}

/// A flag that is set from now on by Ctrl-C, SIGTERM and SIGHUP.
fn cancel_on_signals() -> Cancel {
    use signal_hook::consts::signal;
    #[cfg(unix)]
    let signals = [signal::SIGINT, signal::SIGTERM, signal::SIGHUP];
    #[cfg(not(unix))]
    let signals = [signal::SIGINT, signal::SIGTERM];
    let cancel = Cancel::default();
    for signal in signals {
        signal_hook::flag::register(signal, cancel.0.clone()).expect("every process may handle these signals");
    }
    cancel
}

/// In the build directory, unless the project has a file of that name.
fn trace_path(manifest: &Manifest) -> PathBuf {
    let path = to_path(manifest.build_directory()).join("timings.json");
    let is_taken = std::fs::read(&path).is_ok_and(|text| !text.starts_with(b"{\"traceEvents\""));
    let path = if is_taken { own_directory(manifest.build_directory()).join("timings.json") } else { path };
    std::path::absolute(&path).unwrap_or(path)
}
