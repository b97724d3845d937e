//! The stages of a build, in their order.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use opforge_base::{Disk, RealDisk};
use opforge_manifests::Trace;
use opforge_toolchains::with_tracking;

use crate::error::{Error, ErrorKind};
use crate::outcome::Outcome;
use crate::plan::{compile_commands, stored};
use crate::report::Report;
use crate::reporter::Reporter;
use crate::request::Request;
use crate::session::BuildSession;
use crate::workspace::Workspace;
use crate::{check, plan, preflight};

/// Brings the outputs up to date: from the stored graph while that holds, and otherwise from the manifest.
pub fn run(request: &Request, session: &mut BuildSession, reporter: &mut Reporter<'_>) -> Result<Outcome, Error> {
    reporter.read_from(request.started_in.as_deref());
    session.open_caches(request, reporter)?;
    let Some(result) = stored::update(request, session, reporter) else {
        return configure_and_run(request, session, reporter).map(|(_, outcome)| outcome);
    };
    session.conclude(result.is_ok(), reporter);
    result
}

/// As [`run`], for a caller that needs the project too.
pub fn run_loaded(request: &Request, reporter: &mut Reporter<'_>) -> Result<(Arc<Workspace>, Outcome), Error> {
    configure_and_run(request, &mut BuildSession::new(&request.engine), reporter)
}

/// Reads the manifest, runs the generators, checks for hazards, plans and runs the actions, and stores their graph.
pub fn configure_and_run(
    request: &Request,
    session: &mut BuildSession,
    reporter: &mut Reporter<'_>,
) -> Result<(Arc<Workspace>, Outcome), Error> {
    reporter.read_from(request.started_in.as_deref());
    session.open_caches(request, reporter)?;
    let start = RealDisk.now();
    let (result, probed) = with_tracking(|| {
        let mut trace = Trace::default();
        let workspace = Workspace::open(request, Some(session), &[], &mut trace, reporter);
        session.trace = Arc::new(trace);
        let workspace = Arc::new(workspace?);
        session.workspace = Some(workspace.clone());
        preflight::check(&workspace, reporter);
        reporter.stop_on_error()?;
        let scanned = check::before_build(&workspace, !request.engine.dry_run, reporter)?;
        let generators = session.sources().to_vec();
        let built = plan::build(&workspace, Some(&scanned), request, session, reporter);
        session.conclude(built.is_ok(), reporter);
        Ok((workspace, generators, built?))
    });
    let (workspace, generators, (context, mut outcome)) = result?;
    let trace = session.trace.clone();
    outcome.trace = trace.clone();
    if !request.engine.dry_run {
        let read =
            probed.map(|probed| stored::ConfigureReads { trace: &trace, probed, generators: &generators, start });
        let read = read.ok_or_else(|| "a program has to be asked at each build".to_owned());
        if let Err(reason) = read.and_then(|read| stored::save(request, (&context, &outcome), &read, session, reporter))
        {
            tracing::debug!("the graph is not stored: {reason}");
        }
    }
    Ok((workspace, outcome))
}

/// Writes `compile_commands.json` and compiles nothing. Returns where it is.
pub fn compdb(request: &Request, path: Option<&Path>, reporter: &mut Reporter<'_>) -> Result<PathBuf, Error> {
    let request = Request { may_compile: false, ..request.clone() };
    reporter.read_from(request.started_in.as_deref());
    let mut session = BuildSession::new(&request.engine);
    let workspace = Arc::new(Workspace::open(&request, Some(&mut session), &[], &mut Trace::default(), reporter)?);
    reporter.stop_on_error()?;
    reporter.require(ErrorKind::Failed, compile_commands::write(&workspace, path, request.engine.dry_run))
}

/// Finds the hazards without building.
pub fn check(request: &Request, reporter: &mut Reporter<'_>) -> Result<Report, Error> {
    reporter.read_from(request.started_in.as_deref());
    let workspace = Arc::new(Workspace::open(request, None, &[], &mut Trace::default(), reporter)?);
    preflight::check(&workspace, reporter);
    Ok(check::run(&workspace, !request.engine.dry_run, reporter))
}
