//! Starts commands on this machine, and sees that none outlives the build.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(not(unix), path = "windows.rs")]
mod group;

use std::io::{self, Read};
use std::path::Path;
use std::process::{ExitStatus, Stdio};

use crate::disk::naming;
use crate::graph::Command;
use crate::lock::Lock;

pub trait Executor: Sync {
    /// Runs the command to its end. An error means that it could not start.
    fn run(&self, command: &Command) -> io::Result<Exit>;
    /// Asks the running commands to end or, with `force`, ends them.
    fn stop(&self, force: bool);
}

#[derive(Clone, Debug, Default)]
pub struct Exit {
    /// How it ended, unless with success.
    pub failure: Option<String>,
    pub output: Vec<u8>,
    pub peak_memory: u64,
}

pub struct LocalExecutor(group::Group);

impl LocalExecutor {
    /// The `lock` is held until the last command has ended, even if this process is killed.
    pub fn new(lock: Option<Lock>) -> Self {
        Self(group::Group::new(lock))
    }
}

impl Executor for LocalExecutor {
    fn run(&self, command: &Command) -> io::Result<Exit> {
        let (program, arguments) =
            command.argv.split_first().ok_or_else(|| io::Error::other("the command is empty"))?;
        let (mut reader, writer) = io::pipe()?;
        let mut process = std::process::Command::new(program);
        process.args(arguments).args(&command.cosmetic).current_dir(&command.directory);
        for (name, value) in command.environment.iter() {
            match value {
                Some(value) => process.env(name, value),
                None => process.env_remove(name),
            };
        }
        process.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        // The builder holds the pipe's writing end, so it must be gone before the pipe is read to its end.
        let child = self.0.spawn(process).map_err(|error| naming("start", Path::new(program), &error))?;
        let mut output = Vec::new();
        let read = reader.read_to_end(&mut output);
        let (status, peak_memory) = self.0.wait(child)?;
        read?;
        Ok(Exit { failure: describe(program, status), output, peak_memory })
    }

    fn stop(&self, force: bool) {
        self.0.stop(force);
    }
}

fn describe(program: &str, status: ExitStatus) -> Option<String> {
    let name = Path::new(program).file_name().unwrap_or_default().display();
    match status.code() {
        Some(0) => None,
        Some(code) => Some(format!("{name} exited with status {code}")),
        None => Some(format!("{name} was ended by {status}")),
    }
}
