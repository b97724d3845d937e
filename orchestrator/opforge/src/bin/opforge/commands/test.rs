//! Runs the manifest's tests, one at a time, since they may share a GPU.

use std::io::{self, Read, Seek};
use std::process::{ExitCode, Stdio};
use std::time::{Duration, Instant};

use console::Style;
use opforge::Test;
use serde_json::json;

use crate::arguments::{MessageFormat, Options, refuse};
use crate::human::paint;
use crate::{json, launch, printing};

pub(super) const NO_TEST: &str = "the manifest has no test: add `[test.NAME]` for an executable of that name";

/// With `names`, only the tests that have one of them in their name.
pub(crate) fn run(tests: &[Test], names: &[String], options: &Options) -> ExitCode {
    let is_chosen = |test: &&Test| names.is_empty() || names.iter().any(|name| test.name.contains(name));
    let chosen: Vec<&Test> = tests.iter().filter(is_chosen).collect();
    if chosen.is_empty() {
        let known: Vec<&str> = tests.iter().map(|test| test.name.as_str()).collect();
        refuse(match known.is_empty() {
            true => NO_TEST.to_owned(),
            false => format!("no test has that in its name; the tests are {}", known.join(", ")),
        });
    }
    let is_json = options.message_format == MessageFormat::Json;
    let say = |text: String| {
        if !is_json {
            printing::say(&text);
        }
    };
    let mut failed = 0;
    for test in chosen.iter().filter(|_| !options.dry_run) {
        let start = Instant::now();
        let (failure, output) =
            execute(test).unwrap_or_else(|error| (Some(format!("it could not start: {error}")), String::new()));
        let seconds = start.elapsed().as_millis() as f64 / 1000.0;
        failed += usize::from(failure.is_some());
        match &failure {
            Some(failure) => {
                say(format!("{} {}: {failure}\n{}", paint(Style::new().red(), "failed"), test.name, output.trim_end()))
            }
            None if options.verbose => {
                say(format!("{} {}\n{}", paint(Style::new().green(), "passed"), test.name, output.trim_end()))
            }
            None => say(format!("{} {} in {seconds:.1} s", paint(Style::new().green(), "passed"), test.name)),
        }
        if is_json {
            json::write(
                json!({ "event": "test", "name": test.name, "success": failure.is_none(), "failure": failure, "seconds": seconds, "messages": output }),
            );
        }
    }
    if is_json {
        json::finished(failed == 0);
    } else if !options.dry_run {
        say(format!("{} passed, {failed} failed", chosen.len() - failed));
    }
    if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Why it failed, if it did, and what it printed.
fn execute(test: &Test) -> io::Result<(Option<String>, String)> {
    // A pipe would stay open for as long as anything that the test left behind, such as Wine's server.
    let mut log = tempfile::tempfile()?;
    let mut command =
        if test.is_built { launch::command(&test.program) } else { std::process::Command::new(&test.program) };
    command.args(&test.arguments).envs(test.environment.iter().cloned()).current_dir(&test.directory);
    command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?);
    // A process that the test left behind would hold its DLLs.
    #[cfg(windows)]
    let (_job, mut child) = opforge_engine::Job::spawn(&mut command)?;
    #[cfg(not(windows))]
    let mut child = command.spawn()?;
    let start = Instant::now();
    let status = loop {
        match child.try_wait()? {
            None if start.elapsed() > test.timeout => break child.kill().and_then(|()| child.wait()).map(|_| None)?,
            None => std::thread::sleep(Duration::from_millis(5)),
            status => break status,
        }
    };
    let mut bytes = Vec::new();
    log.rewind().and_then(|()| log.read_to_end(&mut bytes))?;
    let output = String::from_utf8_lossy(&bytes).replace("\r\n", "\n");
    let failure = match status {
        None => Some(format!("it was still running after {} s", test.timeout.as_secs())),
        Some(status) if !status.success() => Some(format!("it ended with {status}")),
        Some(_) => {
            test.expected.iter().find(|text| !output.contains(*text)).map(|text| format!("it did not print `{text}`"))
        }
    };
    Ok((failure, output))
}
