//! Which tools this machine has for a target.

use std::path::PathBuf;

use opforge_base::paths::normalise;
use opforge_planner::configuration::pins_of;
use opforge_planner::diagnostic::{Diagnostic, Fallible};
use opforge_planner::error::{Error, ErrorKind};
use opforge_planner::reporter::Reporter;
use opforge_toolchains::Toolchain;

use crate::builder::Build;

/// One of the tools that a build may need.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tool {
    /// `C++`, `C`, `archiver`, `linker`, `SYCL`, `CUDA` or `HIP`.
    pub role: String,
    /// Where it was found, if it was.
    pub path: Option<PathBuf>,
    /// In its own words.
    pub version: Option<String>,
    /// Where it was looked for in vain, or why it would fail.
    pub problem: Option<Diagnostic>,
}

impl Build {
    /// Looks for every tool for this build's target, and tries it. No manifest is read.
    pub fn tools(&self) -> Result<Vec<Tool>, Error> {
        let toolchain = || -> Fallible<Toolchain> {
            let (target, pins) = pins_of(&self.request)?;
            Ok(Toolchain::new(target, &normalise(".".as_ref())?, &[]).pinned(pins))
        };
        let toolchain = Reporter::new(&mut |_| {}).require(ErrorKind::Usage, toolchain())?;
        let tools = toolchain.examine().into_iter().map(|examination| {
            let (found, missing) = (examination.found.clone().ok(), examination.found.err());
            let problem = missing
                .or(examination.fault)
                .map(|error| Diagnostic::error("toolchain", error.message, Some(error.help)));
            let (path, version) = found.map(|(path, version)| (path.into(), version)).unzip();
            Tool {
                role: examination.role.to_owned(),
                path,
                version: version.filter(|version| !version.is_empty()),
                problem,
            }
        });
        Ok(tools.collect())
    }
}
