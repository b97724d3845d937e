//! `opforge graph`.

use std::path::Path;
use std::process::ExitCode;

use opforge::{Build, Error, Severity};

use super::check::examine;
use crate::arguments::{GraphFormat, MessageFormat, Options};
use crate::printing::{print, save, show};

/// A graph is most wanted when something is wrong with it, so hazards do not stop it.
pub(crate) fn run(
    build: &Build,
    options: &Options,
    format: Option<GraphFormat>,
    output: Option<&Path>,
) -> Result<ExitCode, Error> {
    let report = examine(build, options, |_| {}).inspect_err(|error| show(error.diagnostics()))?;
    let by_name = match output.and_then(Path::extension).and_then(|extension| extension.to_str()) {
        Some("html" | "htm") => GraphFormat::Html,
        Some("json") => GraphFormat::Json,
        _ if options.message_format == MessageFormat::Json => GraphFormat::Json,
        _ => GraphFormat::Dot,
    };
    let text = match format.unwrap_or(by_name) {
        GraphFormat::Dot => report.to_dot(),
        GraphFormat::Json => report.to_json(),
        GraphFormat::Html => report.to_html(),
    };
    show(
        report
            .diagnostics
            .iter()
            .filter(|diagnostic| diagnostic.code == "scan" && diagnostic.severity > Severity::Note),
    );
    match output {
        Some(path) if !save(path, &text) => return Ok(ExitCode::FAILURE),
        Some(_) => {}
        None => print(&text),
    }
    Ok(ExitCode::SUCCESS)
}
