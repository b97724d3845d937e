//! The stages of a build, in their order.

use std::sync::Arc;

use crate::error::Error;
use crate::outcome::Outcome;
use crate::report::Report;
use crate::reporter::Reporter;
use crate::request::Request;
use crate::session::BuildSession;
use crate::workspace::Workspace;
use crate::{check, plan, preflight};

/// Brings the outputs up to date.
pub fn run(request: &Request, reporter: &mut Reporter<'_>) -> Result<Outcome, Error> {
    #[cfg(unix)]
    return crate::receipt::build(request, reporter);
    #[cfg(not(unix))]
    run_loaded(request, reporter).map(|(_, outcome)| outcome)
}

/// As [`run`], for a caller that needs the project too.
pub fn run_loaded(request: &Request, reporter: &mut Reporter<'_>) -> Result<(Arc<Workspace>, Outcome), Error> {
    whole(request, &mut BuildSession::new(&request.engine), reporter)
}

/// Finds the hazards without building.
pub fn check(request: &Request, reporter: &mut Reporter<'_>) -> Result<Report, Error> {
    reporter.speak_of(request.description.clone());
    let workspace = Arc::new(Workspace::load(request, reporter)?);
    preflight::check(&workspace, reporter);
    Ok(check::run(&workspace, !request.engine.dry_run, reporter))
}

pub fn build(
    request: &Request,
    session: &mut BuildSession,
    reporter: &mut Reporter<'_>,
) -> Result<(Arc<Workspace>, Outcome), Error> {
    session.open_caches(request, reporter)?;
    let mut trace = opforge_manifests::Trace::default();
    let workspace = Workspace::prepare(request, session, &mut trace, reporter);
    session.trace = trace;
    let workspace = Arc::new(workspace?);
    session.workspace = Some(workspace.clone());
    preflight::check(&workspace, reporter);
    reporter.stop_on_error()?;
    check::before_build(&workspace, !request.engine.dry_run, reporter)?;
    let outcome = plan::build(&workspace, request, session, reporter);
    session.conclude(outcome.is_ok(), reporter);
    Ok((workspace, outcome?))
}

/// For a session that serves no other build, so that the outcome can have its trace.
pub fn whole(
    asked: &Request,
    session: &mut BuildSession,
    reporter: &mut Reporter<'_>,
) -> Result<(Arc<Workspace>, Outcome), Error> {
    reporter.speak_of(asked.description.clone());
    let (workspace, mut outcome) = build(asked, session, reporter)?;
    outcome.trace = std::mem::take(&mut session.trace);
    Ok((workspace, outcome))
}
