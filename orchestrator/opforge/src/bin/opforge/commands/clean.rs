//! `opforge clean`.

use std::process::ExitCode;

use opforge::{Build, Error};

use crate::printing::show;

pub(crate) fn run(build: &Build) -> Result<ExitCode, Error> {
    build.clean().inspect_err(|error| show(error.diagnostics())).map(|()| ExitCode::SUCCESS)
}
