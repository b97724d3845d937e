//! The command that runs after a good build, until it ends or the next build begins.

use std::ffi::OsString;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{Sender, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use console::Style;

use crate::arguments::{MessageFormat, Options};
use crate::human::paint;
use crate::printing::say;

/// How often it is asked whether it has ended, and how long it gets to end when told to.
const PACE: Duration = Duration::from_millis(20);
const GRACE: Duration = Duration::from_secs(2);

/// Dropping it ends the command, with all that it started.
pub(super) struct PostBuild {
    stop: Sender<()>,
    waiter: Option<JoinHandle<()>>,
}

impl PostBuild {
    /// `built` knows how to start the project's own executables.
    pub(super) fn start(
        words: &[OsString],
        built: impl Fn(&OsString) -> Option<Command>,
        options: &Options,
    ) -> Option<Self> {
        let (program, arguments) = words.split_first()?;
        let mut command = built(program).unwrap_or_else(|| Command::new(program));
        command.args(arguments).stdin(Stdio::null());
        if options.message_format == MessageFormat::Json {
            command.stdout(std::io::stderr());
        }
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let name = program.display().to_string();
        let complain = move |what: String| say(&format!("{}: {name} {what}", paint(Style::new().red(), "failed")));
        let child = command.spawn().map_err(|error| complain(format!("could not start: {error}"))).ok()?;
        let (stop, stopped) = channel();
        let waiter = std::thread::spawn(move || {
            if let Some(status) =
                wait_or_end(child, true, || stopped.try_recv().is_ok()).filter(|status| !status.success())
            {
                complain(format!("ended with {status}"));
            }
        });
        Some(Self { stop, waiter: Some(waiter) })
    }
}

impl Drop for PostBuild {
    fn drop(&mut self) {
        let _ = self.stop.send(());
        let _ = self.waiter.take().map(JoinHandle::join);
    }
}

/// Its status, unless it had to be ended. With `is_leader`, its whole process group is.
pub(super) fn wait_or_end(mut child: Child, is_leader: bool, must_end: impl Fn() -> bool) -> Option<ExitStatus> {
    let mut asked_at = None;
    loop {
        if let Some(status) = child.try_wait().ok()? {
            return asked_at.is_none().then_some(status);
        }
        match asked_at {
            None if must_end() => {
                end(&mut child, is_leader, false);
                asked_at = Some(Instant::now());
            }
            Some(then) if then.elapsed() > GRACE => end(&mut child, is_leader, true),
            _ => {}
        }
        std::thread::sleep(PACE);
    }
}

#[cfg(unix)]
fn end(child: &mut Child, is_leader: bool, force: bool) {
    use rustix::process::{Pid, Signal, kill_process, kill_process_group};
    // The child has not been waited for, so its id still names it and its group.
    let (id, signal) = (Pid::from_child(child), if force { Signal::KILL } else { Signal::TERM });
    let _ = if is_leader { kill_process_group(id, signal) } else { kill_process(id, signal) };
}

#[cfg(not(unix))]
fn end(child: &mut Child, _is_leader: bool, _force: bool) {
    let _ = child.kill();
}
