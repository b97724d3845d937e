//! `opforge doctor`.

use std::process::ExitCode;

use opforge::{Build, Error};

use crate::arguments::{MessageFormat, Options};
use crate::json;
use crate::printing::{print, show};

/// A missing GPU toolkit is no failure, since many projects need neither.
pub(crate) fn run(build: &Build, options: &Options) -> Result<ExitCode, Error> {
    let tools = build.tools().inspect_err(|error| show(error.diagnostics()))?;
    let is_healthy = tools.iter().all(|tool| {
        tool.problem.is_none() || tool.path.is_none() && ["SYCL", "CUDA", "HIP"].contains(&tool.role.as_str())
    });
    for tool in &tools {
        let path = tool.path.as_ref().map(|path| path.to_string_lossy());
        let (message, help) = tool.problem.as_ref().map(|problem| (&problem.message, problem.help.as_ref())).unzip();
        if options.message_format == MessageFormat::Json {
            json::write(
                serde_json::json!({ "event": "tool", "role": tool.role, "path": path, "version": tool.version, "message": message, "help": help }),
            );
            continue;
        }
        print(&format!("{:<9} {}", tool.role, path.unwrap_or("not found".into())));
        let help = help.flatten().map(|help| format!("help: {help}"));
        for line in tool.version.iter().chain(message).chain(&help) {
            print(&format!("{:<9} {line}", ""));
        }
    }
    let obstacle = opforge_engine::observe::obstacle();
    if options.message_format == MessageFormat::Json {
        json::write(serde_json::json!({ "event": "inputs", "observed": obstacle.is_none(), "message": obstacle }));
        json::finished(is_healthy);
    } else if let Some(obstacle) = obstacle {
        print(&format!("{:<9} not observed: {obstacle}", "inputs"));
        print(&format!("{:<9} depfiles, a scan of `#include` lines and each generator's `inputs` count instead", ""));
    } else {
        print(&format!("{:<9} observed: every file that a tool reads or looks for counts", "inputs"));
    }
    Ok(if is_healthy { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
