//! Starts commands on this machine, and sees that none outlives the build.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(not(unix), path = "windows.rs")]
mod group;
#[cfg(unix)]
mod machine;
#[cfg(unix)]
mod tree;

use std::ffi::OsStr;
use std::io::{self, PipeReader};
use std::path::Path;
use std::process::{Child, ExitStatus, Stdio};

use opforge_base::naming;

use crate::action::Command;
use crate::lock::Lock;
use crate::observe::{self, Detail, Observation};
use crate::pool::Pool;

#[cfg(windows)]
pub use group::Job;

/// Tells apart the tasks that wait or run. Among equals, the lowest starts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TaskId(pub u32);

pub trait Executor: Send + Sync {
    /// Runs the command to its end. An error means that it could not start.
    fn run(&self, task: &Task<'_>) -> io::Result<Exit>;
    /// Asks the running commands to end or, with `force`, ends them.
    fn stop(&self, force: bool);
    /// Called often while commands run, and once before.
    fn memory(&self) -> Memory {
        Memory::default()
    }
    /// Ends one of the commands that [`Self::memory`] listed.
    fn evict(&self, _task: TaskId) {}
    /// Asks one command to end, if it is running.
    fn interrupt(&self, task: TaskId) {
        self.evict(task);
    }
}

pub struct Task<'a> {
    pub id: TaskId,
    pub command: &'a Command,
    /// The job slots that it holds.
    pub threads: usize,
    pub detail: Detail,
    pub(crate) pool: &'a Pool,
}

#[derive(Clone, Debug, Default)]
pub struct Exit {
    /// How it ended, unless with success.
    pub failure: Option<String>,
    /// It failed, and seemingly for want of memory.
    pub starved: bool,
    pub output: Vec<u8>,
    pub peak_memory: u64,
    /// If that was asked for, and is possible here.
    pub observation: Option<Observation>,
}

/// In bytes, at one moment.
#[derive(Clone, Debug, Default)]
pub struct Memory {
    /// What more could be used without swapping or passing a limit, if that is known.
    pub available: Option<u64>,
    /// What each running command holds, with all its processes.
    pub used: Vec<(TaskId, u64)>,
}

pub struct LocalExecutor(group::Group);

impl LocalExecutor {
    /// The `lock` is held until the last command has ended, even if this process is killed.
    pub fn new(lock: Option<Lock>) -> Self {
        Self(group::Group::new(lock))
    }

    fn wait(&self, task: TaskId, program: &str, child: Child, pipe: PipeReader) -> io::Result<(ExitStatus, Exit)> {
        let mut output = Vec::new();
        let (status, peak_memory) = self.0.wait(task, child, pipe, &mut output)?;
        let starved = !status.success() && (group::was_killed(status) || reports_out_of_memory(&output));
        Ok((status, Exit { failure: describe(program, status), starved, output, peak_memory, observation: None }))
    }
}

impl Executor for LocalExecutor {
    fn run(&self, task: &Task<'_>) -> io::Result<Exit> {
        let command = task.command;
        let (program, arguments) =
            command.argv.split_first().ok_or_else(|| io::Error::other("the command is empty"))?;
        let (reader, writer) = io::pipe()?;
        let mut process = std::process::Command::new(program);
        process.args(arguments).args(&command.cosmetic).current_dir(&command.directory);
        let threads = command.threads.as_ref().filter(|_| task.threads > 1);
        process.args(threads.map(|threads| format!("{}{}", threads.option, task.threads)));
        task.pool.offer(&mut process);
        for (name, value) in command.environment.iter() {
            match value {
                Some(value) => process.env(name, value),
                None => process.env_remove(name),
            };
        }
        process.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        if let Some(path) = &command.stdout {
            process.stdout(std::fs::File::create(path).map_err(|error| naming("create", path, &error))?);
        }
        // The sentinel outlives the command, so it must not start under its observation.
        #[cfg(unix)]
        self.0.leader()?;
        let id = task.id;
        let (exit, observation) = observe::run(task.detail, &command.directory, || {
            // The builder holds the pipe's writing end, so it must be gone before the pipe is read to its end.
            let child = self.0.spawn(id, process).map_err(|error| naming("start", Path::new(program), &error))?;
            self.wait(id, program, child, reader)
        });
        Ok(Exit { observation, ..exit?.1 })
    }

    fn stop(&self, force: bool) {
        self.0.stop(force);
    }

    fn memory(&self) -> Memory {
        self.0.memory()
    }

    fn evict(&self, task: TaskId) {
        self.0.evict(task);
    }

    #[cfg(unix)]
    fn interrupt(&self, task: TaskId) {
        self.0.interrupt(task);
    }
}

/// A command that is one line of text, run as ninja does: through `sh -c` or, on Windows, as it stands. It gets this
/// process's environment unchanged, and is offered no job slots.
/// It must be given to [`LocalExecutor::finish_line`].
pub struct Line {
    task: TaskId,
    child: Child,
    pipe: PipeReader,
}

impl LocalExecutor {
    /// With `console`, it has this process's input and output.
    pub fn start_line(&self, task: TaskId, line: &OsStr, console: bool) -> io::Result<Line> {
        let (mut command, (pipe, writer)) = (command_of(line), io::pipe()?);
        if !console {
            command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        }
        let child = self.0.spawn_line(task, command, console)?;
        Ok(Line { task, child, pipe })
    }

    pub fn finish_line(&self, line: Line) -> io::Result<(ExitStatus, Exit)> {
        self.wait(line.task, "the command", line.child, line.pipe)
    }

    /// Runs a line that may be run twice, and observes it where that is possible.
    pub fn run_line_observed(&self, task: TaskId, line: &OsStr) -> io::Result<(ExitStatus, Exit)> {
        #[cfg(unix)]
        self.0.leader()?;
        let run = || self.finish_line(self.start_line(task, line, false)?);
        let (ending, observation) = observe::run(Detail::Files, &std::env::current_dir()?, run);
        let (status, exit) = ending?;
        if !status.success() && observation.as_ref().is_some_and(|observation| observation.wanted_privilege) {
            return run();
        }
        Ok((status, Exit { observation, ..exit }))
    }

    /// Lets what the commands left running, such as servers, outlive this executor. No command may be running.
    pub fn release(&self) {
        self.0.release();
    }
}

#[cfg(unix)]
fn command_of(line: &OsStr) -> std::process::Command {
    let mut command = std::process::Command::new("/bin/sh");
    command.arg("-c").arg(line);
    command
}

/// Finds the program as `CreateProcess` does, which also looks in the current directory and takes a path with spaces
/// and no quotes. The rest of the line is passed on as it is.
#[cfg(windows)]
fn command_of(line: &OsStr) -> std::process::Command {
    use std::os::windows::process::CommandExt;
    let text = line.to_string_lossy();
    let text = text.trim_start();
    let local = |name: &str| {
        [name.to_owned(), format!("{name}.exe")]
            .map(|name| Path::new(".").join(name))
            .into_iter()
            .find(|path| path.extension().is_some() && path.is_file())
    };
    let (program, rest) = match text.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"').unwrap_or((quoted, "")),
        None => {
            let mut ends = text.match_indices([' ', '\t']).map(|(end, _)| end).chain([text.len()]).peekable();
            let first = ends.peek().copied().unwrap_or(0);
            let whole = ends.take(8).find(|&end| text[..first].contains(['\\', '/']) && local(&text[..end]).is_some());
            text.split_at(whole.unwrap_or(first))
        }
    };
    let mut command = std::process::Command::new(local(program).unwrap_or_else(|| program.into()));
    command.raw_arg(rest.trim_start());
    command
}

fn describe(program: &str, status: ExitStatus) -> Option<String> {
    let name = Path::new(program).file_name().unwrap_or_default().display();
    match status.code() {
        Some(0) => None,
        Some(code) => Some(format!("{name} exited with status {code}")),
        None => Some(format!("{name} was ended by {status}")),
    }
}

/// The kernel kills the largest process, which is seldom the driver, and the driver then exits like any that failed.
/// A false match costs one more run of a command that fails anyway.
fn reports_out_of_memory(output: &[u8]) -> bool {
    const PHRASES: [&str; 10] = [
        "Killed signal",
        ": Killed",
        "signal 9",
        "out of memory",
        "memory exhausted",
        "Cannot allocate memory",
        "std::bad_alloc'",
        "C1060",
        "C1076",
        "LNK1102",
    ];
    let tells = |line: &str| line.trim() == "Killed" || PHRASES.iter().any(|phrase| line.contains(phrase));
    // Compilers quote the source after a bar.
    String::from_utf8_lossy(output).lines().any(|line| !line.contains(" | ") && tells(line))
}
