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
    let mut trace = opforge_manifests::Trace::default();
    let workspace = Workspace::prepare(build, site, &mut trace, reporter);
    site.trace = trace;
    let workspace = Arc::new(workspace?);
    site.workspace = Some(workspace.clone());
    preflight::check(&workspace, reporter);
    reporter.stop_on_error()?;
    check::before_build(&workspace, !build.engine.dry_run, reporter)?;
    let outcome = site.with_caches(build, reporter, |site, reporter| plan::build(&workspace, build, site, reporter))?;
    Ok((workspace, outcome))
}
