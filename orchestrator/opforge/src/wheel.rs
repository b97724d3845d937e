//! Builds for the Python build backend.

use std::path::Path;

use camino::Utf8PathBuf;
use opforge_package::wheel::{self, Staged};
use opforge_planner::pipeline;
use opforge_planner::python::Editable;
use opforge_planner::reporter::Reporter;
use opforge_planner::request::WheelRequest;

use crate::builder::Build;
use crate::{Error, ErrorKind, Event};

impl Build {
    /// Puts a wheel's binaries under `directory`. With none, it builds for an editable install. No part of the stable
    /// API.
    #[doc(hidden)]
    pub fn stage_wheel(
        mut self,
        packages: &[String],
        directory: Option<&Path>,
        mut on_event: impl FnMut(&Event),
    ) -> Result<Staged, Error> {
        let packages = packages.iter().map(Utf8PathBuf::from).collect();
        self.request.wheel = Some(WheelRequest { packages, is_editable: directory.is_none() });
        let mut reporter = Reporter::new(&mut on_event);
        let (workspace, outcome) = pipeline::run_loaded(&self.request, &mut reporter)?;
        if directory.is_none() {
            reporter.require(ErrorKind::Failed, Editable::save(&self.request, &workspace).map_err(Into::into))?;
        }
        let staged = wheel::stage(&workspace, &outcome, directory);
        reporter.require(ErrorKind::Failed, staged)
    }
}
