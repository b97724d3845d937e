//! The stages of a build, in their order.

use std::sync::Arc;

use crate::builder::Build;
use crate::error::Error;
use crate::outcome::Outcome;
use crate::reporter::Reporter;
use crate::site::Site;
use crate::workspace::Workspace;
use crate::{check, plan, preflight};

pub(crate) fn build(
    build: &Build,
    site: &mut Site,
    reporter: &mut Reporter<'_>,
) -> Result<(Arc<Workspace>, Outcome), Error> {
    site.open_caches(build, reporter)?;
    let mut trace = opforge_manifests::Trace::default();
    let workspace = Workspace::prepare(build, site, &mut trace, reporter);
    site.trace = trace;
    let workspace = Arc::new(workspace?);
    site.workspace = Some(workspace.clone());
    preflight::check(&workspace, reporter);
    reporter.stop_on_error()?;
    check::before_build(&workspace, !build.engine.dry_run, reporter)?;
    let outcome = plan::build(&workspace, build, site, reporter);
    site.conclude(outcome.is_ok(), reporter);
    Ok((workspace, outcome?))
}

/// For a site that serves no other build, so that the outcome can have its trace.
pub(crate) fn whole(
    asked: &Build,
    site: &mut Site,
    reporter: &mut Reporter<'_>,
) -> Result<(Arc<Workspace>, Outcome), Error> {
    reporter.speak_of(asked);
    let (workspace, mut outcome) = build(asked, site, reporter)?;
    outcome.trace = std::mem::take(&mut site.trace);
    Ok((workspace, outcome))
}
