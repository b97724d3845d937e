//! Builds from the stored graph, for as long as configuring would make the same one.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{Sender, channel};

use camino::Utf8PathBuf;
use opforge_base::{Digest, Disk, RealDisk};
use opforge_engine::{self as engine, Action, ActionId, Graph, Notice, StoredGraph, Suspect, Update, Work};

use super::{GraphContext, Stored, identify, stamp, state_stamps};
use crate::configuration::{Configuration, toolchain};
use crate::diagnostic::{Diagnostic, Failure};
use crate::error::{Error, ErrorKind};
use crate::event::Event;
use crate::event_adapter::EventAdapter;
use crate::outcome::Outcome;
use crate::plan::PASSES;
use crate::plan::builtin::Builtin;
use crate::plan::rules::{CommandRule, CompileRule, Purpose, Rules, Runner};
use crate::reporter::Reporter;
use crate::request::Request;
use crate::scanned::fingerprints;
use crate::session::BuildSession;

/// Why the stored graph gave no outcome.
enum Stop {
    /// The project must be configured, for this reason. What has run so far stays done.
    Configure(String),
    /// An action failed, which has been reported, or the build was cancelled.
    Failed,
    Io(std::io::Error),
}

impl From<String> for Stop {
    fn from(reason: String) -> Self {
        Self::Configure(reason)
    }
}

impl From<&str> for Stop {
    fn from(reason: &str) -> Self {
        Self::Configure(reason.to_owned())
    }
}

impl From<std::io::Error> for Stop {
    fn from(error: std::io::Error) -> Self {
        Self::Io(error)
    }
}

/// `None` if the project must be configured.
pub(crate) fn update(
    request: &Request,
    session: &mut BuildSession,
    reporter: &mut Reporter<'_>,
) -> Option<Result<Outcome, Error>> {
    let kind = match try_update(request, session, reporter) {
        Ok(outcome) => return Some(Ok(outcome)),
        Err(_) if request.engine.cancel.is_set() => ErrorKind::Cancelled,
        Err(Stop::Configure(reason)) => {
            tracing::debug!("configuring: {reason}");
            return None;
        }
        Err(Stop::Failed) => ErrorKind::Failed,
        Err(Stop::Io(error)) => {
            reporter.diagnose(Box::<Failure>::from(error).0);
            ErrorKind::Failed
        }
    };
    Some(Err(reporter.error(kind)))
}

fn try_update(request: &Request, session: &mut BuildSession, reporter: &mut Reporter<'_>) -> Result<Outcome, Stop> {
    if request.engine.dry_run || request.engine.timeline {
        return Err("a dry run and `--timings` look at every action".into());
    }
    if request.engine.cancel.is_set() {
        return Err(Stop::Failed);
    }
    let (key, configuration) = identify(request)?;
    let paths = configuration.paths.clone();
    let snapshot_stamp = stamp(&paths, "snapshot");
    let mut stored = Stored::read(key, &paths)?;
    if stored.graph != stamp(&paths, "graph") {
        return Err("the stored graph is not as it was written".into());
    }
    if session.workspace.is_some() && session.stored_graph != stored.graph {
        return Err("another build has configured since this one did".into());
    }
    // Probes mostly wait for their processes, so the files are compared meanwhile.
    let changed = std::thread::scope(|scope| {
        let probing = scope.spawn(|| stored.environment.check(&paths, request.engine.jobs.certain_count()));
        let changed = stored.inputs.check().map(|()| stored.files.take_changed());
        let probed = probing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        changed.and_then(|changed| probed.map(|()| changed))
    })?;
    tracing::trace!("{} files may have changed", changed.len());

    if !changed.is_empty() || stored.state != state_stamps(&paths) || session.is_entered() {
        session.lock(&paths, reporter)?;
        if stamp(&paths, "snapshot") != snapshot_stamp {
            return Err("another build ran while this one waited".into());
        }
        run(request, configuration, &mut stored, changed, session, reporter)?;
        // The manifest or a directory may have been saved meanwhile, which the next build sees.
        stored.state = state_stamps(&paths);
        if let Err(reason) = stored.write(key, &paths) {
            tracing::debug!("the snapshot stays as it was: {reason}");
        }
    }
    let outcome = stored.outcome.restore(stored.inputs.reported(), stored.files);
    for diagnostic in stored.diagnostics {
        reporter.emit(&Event::Diagnostic(diagnostic.0));
    }
    for artifact in outcome.artifacts() {
        reporter.emit(&Event::Artifact(artifact.clone()));
    }
    Ok(outcome)
}

/// Runs what the `changed` files affect, and leaves a new snapshot in `stored`.
fn run(
    request: &Request,
    configuration: Configuration,
    stored: &mut Stored,
    changed: Vec<Suspect>,
    session: &mut BuildSession,
    reporter: &mut Reporter<'_>,
) -> Result<(), Stop> {
    const DAMAGED: &str = "the stored graph is damaged";
    let Configuration { target, paths, pins, .. } = configuration;
    let has_snapshot = stored.state == state_stamps(&paths);
    let enter = if has_snapshot { BuildSession::enter_partly } else { BuildSession::enter };
    let (opened, session) = std::thread::scope(|scope| {
        let open = || StoredGraph::open(paths.private("graph").as_ref()).map(|graph| (graph.context(), graph));
        let opening = scope.spawn(open);
        let session = enter(session, &paths, reporter);
        (opening.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), session)
    });
    let (mut session, (GraphContext { options, color, rules, expansions }, graph)) = (session?, opened.ok_or(DAMAGED)?);
    let mut update = match has_snapshot {
        true => Update::new(session.engine(), graph, std::mem::take(&mut stored.files), changed),
        false => Update::of_all(session.engine(), graph).ok_or("an action has no record")?,
    };
    let runner = Runner::new(target, paths.clone(), Arc::new(toolchain(target, &paths, &pins)), options, color);
    let interpreter = Arc::new(Rules { runner: Arc::new(runner), context: None });
    let diagnostics: Vec<Diagnostic> = stored.diagnostics.iter().map(|diagnostic| diagnostic.0.clone()).collect();

    for _ in 0..PASSES {
        let mut graph = update.next_graph(session.engine(), interpreter.clone()).ok_or(DAMAGED)?;
        tracing::trace!("{} actions are affected", graph.iter().count());
        if graph.is_empty() {
            stored.files = update.finish(session.engine());
            return Ok(());
        }
        if color != request.color {
            return Err("its commands have another choice of colour".into());
        }
        // After a failure it could not go on to the actions that only configuring would add.
        if request.engine.failures_allowed != 1 {
            return Err("the build is to go on after a failure".into());
        }
        if !diagnostics.is_empty() {
            require_same_lines(&diagnostics, &update.changed_files(session.engine()))?;
        }
        let compiles = compiles(&graph);
        require_same_facts(&compiles, &interpreter.runner)?;
        let may_read_ahead = compiles.len() == 1 && request.engine.jobs.certain_count() > 1;
        interpreter.runner.may_read_ahead.store(may_read_ahead, Ordering::Relaxed);

        let outer_rules = reporter.replace_rules(rules.clone());
        let adapter = EventAdapter { root: &paths.root, reporter };
        let (busy, first_end) = channel();
        let (expansions, diagnostics, busy) = (&expansions[..], &diagnostics[..], Some(busy));
        let mut frontend = Frontend { adapter, expansions, diagnostics, has_failed: false, outdated: None, busy };
        let summary = std::thread::scope(|scope| {
            let update = &mut update;
            scope.spawn(move || {
                let _ = first_end.recv();
                update.check_outputs();
            });
            let summary = session.run_deciding(&mut graph, &mut frontend);
            frontend.busy = None;
            summary
        });
        let Frontend { has_failed, outdated, .. } = frontend;
        reporter.replace_rules(outer_rules);
        let summary = summary?;
        match outdated {
            Some(reason) if !has_failed && !summary.superseded => return Err(reason.into()),
            _ if !summary.succeeded() => return Err(Stop::Failed),
            _ => {}
        }
    }
    Err("files changed during each pass".into())
}

/// A stored diagnostic shows lines of a file as they were.
fn require_same_lines(diagnostics: &[Diagnostic], changed: &[Arc<Path>]) -> Result<(), String> {
    for path in changed {
        let place = format!("{}:", path.file_name().unwrap_or_default().display());
        let points_there = |diagnostic: &Diagnostic| {
            let mut texts = diagnostic.notes.iter().chain(&diagnostic.help).chain([&diagnostic.message]);
            diagnostic.file.as_deref() == Some(path) || texts.any(|text| text.contains(&place))
        };
        if diagnostics.iter().any(points_there) {
            return Err(format!("a diagnostic points into {}, which changed", path.display()));
        }
    }
    Ok(())
}

fn compiles(graph: &Graph) -> Vec<CompileRule> {
    let mut compiles = Vec::new();
    for (_, action) in graph.iter() {
        if let Work::Command(command) = &action.work
            && let Purpose::Compile(rule) = command.rule.value::<CommandRule>().purpose
        {
            compiles.push(rule);
        }
    }
    compiles
}

/// Scans the sources that are to be compiled. If each defines and uses what it did, the hazards are the same too.
fn require_same_facts(compiles: &[CompileRule], runner: &Runner) -> Result<(), String> {
    let compiles: Vec<&CompileRule> = compiles.iter().filter(|rule| rule.facts.is_some()).collect();
    let sources = compiles.iter().map(|rule| (&*rule.source, rule.language, &runner.options[rule.options.0 as usize]));
    let now = fingerprints(&runner.paths, runner.target, sources);
    match compiles.iter().zip(now).find(|(rule, now)| rule.facts != Some(*now)) {
        Some((rule, _)) => Err(format!("{} defines or uses other symbols", rule.source)),
        None => Ok(()),
    }
}

struct Frontend<'a, 'b> {
    adapter: EventAdapter<'a, 'b>,
    expansions: &'a [(Utf8PathBuf, Digest)],
    /// They are repeated only once it is known that no configure will follow.
    diagnostics: &'a [Diagnostic],
    has_failed: bool,
    /// Why the stored graph no longer holds.
    outdated: Option<String>,
    /// Dropped when an action first ends. Until then the other cores are needed to read the compile's headers.
    busy: Option<Sender<()>>,
}

impl engine::Observer for Frontend<'_, '_> {
    fn observe(&mut self, graph: &Graph, notice: Notice<'_>) {
        if matches!(notice.event, engine::Event::Finished(outcome) if outcome.failure.is_some()) {
            self.has_failed = true;
            for diagnostic in std::mem::take(&mut self.diagnostics) {
                self.adapter.reporter.emit(&Event::Diagnostic(diagnostic.clone()));
            }
        }
        self.busy.take_if(|_| matches!(notice.event, engine::Event::Finished(_)));
        self.adapter.observe(graph, notice);
    }
}

impl engine::Planner for Frontend<'_, '_> {
    /// What it added is stored already, and holds if its output is the same.
    fn extend(&mut self, graph: &mut Graph, id: ActionId, _: bool) -> bool {
        // Such an action cannot have run here.
        if needs_workspace(&graph[id]) {
            return true;
        }
        let path = graph.path(graph[id].outputs[0]);
        let then = self.expansions.iter().find(|(own, _)| *own == *path).map(|(_, digest)| *digest);
        if RealDisk.digest(&path).ok() != then {
            self.outdated = Some(format!("the plan for {} changed", graph[id].subject));
        }
        self.outdated.is_none()
    }

    fn checks_files_again(&self) -> bool {
        true
    }

    fn can_run(&mut self, graph: &Graph, action: &Action) -> bool {
        if needs_workspace(action) {
            self.outdated = Some(format!("the plan for {} must be made again", action.subject));
        } else if let Some(gone) = action.inputs.iter().map(|&file| graph.path(file)).find(|path| !path.exists()) {
            self.outdated = Some(format!("{} is gone", gone.display()));
        }
        self.outdated.is_none()
    }
}

fn needs_workspace(action: &Action) -> bool {
    let Work::Builtin(rule) = &action.work else { return false };
    matches!(Builtin::of(rule), Builtin::PlanLinks { .. } | Builtin::CompileCommands { .. })
}
