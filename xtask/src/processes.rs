//! The programs that tasks run, and the processes under them.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Result;

pub(crate) fn repository() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))
}

pub(crate) fn cargo() -> Command {
    Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

/// The binary that `OPFORGE` names, or else a debug build. It is copied into `directory`, out of cargo's reach.
pub(crate) fn opforge(directory: &Path) -> Result<PathBuf> {
    opforge_of("dev", directory)
}

/// Likewise, for measuring opforge's own speed.
pub(crate) fn release_opforge(directory: &Path) -> Result<PathBuf> {
    opforge_of("release", directory)
}

fn opforge_of(profile: &str, directory: &Path) -> Result<PathBuf> {
    let built = match std::env::var_os("OPFORGE") {
        Some(path) => path.into(),
        None => {
            let arguments =
                ["build", "-q", "-p", "opforge", "--bin", "opforge", "--message-format=json-render-diagnostics"];
            let messages = output(cargo().args(arguments).args(["--profile", profile]).current_dir(repository()))?;
            let mut messages = messages.lines().filter_map(|line| line.parse::<serde_json::Value>().ok());
            messages.find_map(|message| message["executable"].as_str().map(PathBuf::from)).ok_or("no binary")?
        }
    };
    let copy = directory.join("opforge");
    std::fs::copy(built, &copy)?;
    Ok(copy)
}

/// With none of the variables through which the caller's own build would reach it.
pub(crate) fn command(program: impl AsRef<Path>, directory: &Path) -> Command {
    let mut command = Command::new(program.as_ref());
    for name in ["MAKEFLAGS", "CARGO_MAKEFLAGS", "CXX", "CFLAGS", "CPPFLAGS", "LDFLAGS", "LD_LIBRARY_PATH"] {
        command.env_remove(name);
    }
    command.current_dir(directory);
    command
}

/// What a command that must succeed prints.
pub(crate) fn output(command: &mut Command) -> Result<String> {
    let output = command.output().map_err(|error| format!("cannot start {command:?}: {error}"))?;
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    if output.status.success() { Ok(stdout) } else { Err(format!("{command:?} failed:\n{stdout}{stderr}").into()) }
}

pub(crate) fn script(path: &Path, body: &str) -> Result {
    std::fs::write(path, format!("#!/bin/sh\n{body}\n"))?;
    output(Command::new("chmod").arg("+x").arg(path)).map(drop)
}

/// For a child that has not been waited for, so that its id is still its own. On Linux.
#[cfg(unix)]
pub(crate) fn has_ended(process: u32) -> bool {
    std::fs::read_to_string(format!("/proc/{process}/stat")).map_or(true, |status| status.contains(") Z "))
}

/// On Linux.
pub(crate) fn descendants(root: u32) -> Vec<u32> {
    let (mut found, mut next) = (vec![root], 0);
    while let Some(process) = found.get(next) {
        next += 1;
        for thread in std::fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten() {
            let children = std::fs::read_to_string(thread.path().join("children")).unwrap_or_default();
            found.extend(children.split(' ').filter_map(|child| child.parse::<u32>().ok()));
        }
    }
    found.split_off(1)
}
