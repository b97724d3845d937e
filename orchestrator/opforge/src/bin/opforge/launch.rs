//! Starts a program that was built.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitCode};

use opforge_toolchains::command_line::split_variable;

use crate::printing::say;

/// Under `OPFORGE_RUNNER` if that is set, and a Windows program on another system under Wine.
pub(crate) fn command(program: &Path) -> Command {
    let is_foreign = !cfg!(windows) && program.extension().is_some_and(|extension| extension == "exe");

    let chosen =
        std::env::var("OPFORGE_RUNNER").ok().and_then(|it| split_variable(&it)).filter(|words| !words.is_empty());
    let runner = chosen.or_else(|| is_foreign.then(|| vec!["wine".to_owned()])).unwrap_or_default();
    let mut words = runner.iter().map(OsString::from).chain([program.into()]);
    let mut command = Command::new(words.next().unwrap_or_default());
    command.args(words);
    command
}

pub(crate) fn run(program: &Path, arguments: &[OsString]) -> ExitCode {
    let mut command = command(program);
    start(command.args(arguments)).unwrap_or_else(|error| {
        let help = "help: set OPFORGE_RUNNER to a command that runs programs for this target";
        say(&format!("error: cannot start {}: {error}\n{help}", command.get_program().display()));
        ExitCode::FAILURE
    })
}

/// The program takes this process's place, and so gets its signals and gives its exit status.
#[cfg(unix)]
fn start(command: &mut Command) -> std::io::Result<ExitCode> {
    Err(std::os::unix::process::CommandExt::exec(command))
}

/// The program ends if this process is killed. What it leaves running when it ends by itself goes on.
#[cfg(windows)]
fn start(command: &mut Command) -> std::io::Result<ExitCode> {
    let (job, mut child) = opforge_engine::Job::spawn(command)?;
    let status = child.wait()?;
    job.release()?;
    // `ExitCode` holds only a byte, and Windows tells of a crash or a missing DLL in 32 bits.
    std::process::exit(status.code().unwrap_or(1))
}
