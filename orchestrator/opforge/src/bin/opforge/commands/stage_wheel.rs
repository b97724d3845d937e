//! `opforge stage-wheel`, which only the build backend in python/opforge runs. Its last line of output is the answer.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use opforge::{Build, Error};

use crate::arguments::{Options, refuse};
use crate::{interruption, json, output};

#[derive(Args)]
pub(crate) struct Arguments {
    /// The directory of a top-level package
    #[arg(long = "package", value_name = "DIR")]
    packages: Vec<String>,
    /// Where the wheel's binaries go [default: they stay, for an editable install]
    #[arg(long, value_name = "DIR")]
    into: Option<PathBuf>,
}

pub(crate) fn run(build: Build, arguments: &Arguments, options: &Options) -> Result<ExitCode, Error> {
    if options.dry_run {
        refuse("a dry run cannot make a wheel".to_owned());
    }
    let (build, mut output) = (build.cancel_on(interruption()), output(options));
    let result = build.stage_wheel(&arguments.packages, arguments.into.as_deref(), |event| output.event(event));
    output.finish(result.as_ref().err());
    let staged = result?;
    let modules: BTreeMap<_, _> = staged.modules.iter().map(|(name, file)| (name, file.as_str())).collect();
    json::write(serde_json::json!({ "tag": staged.tag, "modules": modules }));
    Ok(ExitCode::SUCCESS)
}
