//! Watch mode, with real file events.

mod between_builds;
mod changes;
mod ninja;
mod overlap;
mod random;

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use crate::support::*;

/// Only a test that fails waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

/// Each op adds its number to a total, which `demo` prints.
const OPS: &str = r#"
    --- opforge.toml
    [defaults]
    include = ["near", "include"]
    [library.host]
    sources = ["host.c"]
    [library.ops]
    sources = ["ops/**/*.c"]
    each = "op-{stem}"
    deps = ["host"]
    [executable.demo]
    sources = ["demo.c"]
    deps = ["ops", "host"]
    --- near/README
    --- include/op.h
    void add(int);
    #define OP(n) __attribute__((constructor)) static void op(void) { add(n); }
    --- host.c
    static int sum;
    void add(int n) { sum += n; }
    int total(void) { return sum; }
    --- ops/a.c
    #include <op.h>
    OP(1)
    --- ops/b.c
    #include <op.h>
    OP(20)
    --- demo.c
    #include <stdio.h>
    int total(void);
    int main(void) { printf("%d", total()); }
"#;

fn op(value: impl std::fmt::Display) -> String {
    format!("#include <op.h>\nOP({value})\n")
}

/// A running `opforge watch`.
struct Watching<'a> {
    project: &'a Project,
    child: Child,
    lines: Receiver<String>,
}

impl<'a> Watching<'a> {
    /// After its first build, which must succeed.
    fn ready(project: &'a Project, arguments: &[&str]) -> Self {
        let watching = Self::start(project, arguments);
        watching.next().expect(0);
        watching
    }

    fn start(project: &'a Project, arguments: &[&str]) -> Self {
        Self::of(project, project.command(&["watch", "--message-format", "json"]).args(arguments))
    }

    fn of(project: &'a Project, command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let (stdout, (sender, lines)) = (BufReader::new(child.stdout.take().unwrap()), channel());
        std::thread::spawn(move || stdout.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Self { project, child, lines }
    }

    /// The lines up to the first that holds `mark`.
    #[track_caller]
    fn until(&self, mark: &str) -> Run {
        let (mut stdout, start) = (String::new(), std::time::Instant::now());
        loop {
            let line = self.lines.recv_timeout(PATIENCE).ok().filter(|_| start.elapsed() < 4 * PATIENCE);
            let Some(line) = line else { panic!("no `{mark}` came after:\n{stdout}") };
            stdout += &format!("{line}\n");
            if line.contains(mark) {
                return Run { code: Some(line.contains(r#""success":false"#).into()), stdout, stderr: String::new() };
            }
        }
    }

    /// The next build, with the status that `opforge build` would have.
    #[track_caller]
    fn next(&self) -> Run {
        self.until(r#""event":"finished""#)
    }

    /// The next build must compile just these, and leave a `demo` that prints `total`.
    #[track_caller]
    fn rebuilds(&self, compiled: &[&str], total: i32) -> Run {
        let run = self.next().expect(0);
        assert_eq!(run.subjects("compile"), compiled, "\n{}", run.stdout);
        assert_eq!(self.project.execute(&run.artifact("demo"), &[]), total.to_string());
        run
    }

    fn signal(&self, name: &str) {
        Run::of(Command::new("sh").arg("-c").arg(format!("kill {name} {}", self.child.id()))).expect(0);
    }

    /// A line of its /proc status, or of that of each of its threads summed.
    fn status(&self, name: &str) -> u64 {
        let read = |directory: &Path| {
            let text = std::fs::read_to_string(directory.join("status")).unwrap_or_default();
            text.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().nth(1)?.parse::<u64>().ok())
        };
        let process = format!("/proc/{}", self.child.id());
        match name.ends_with("switches") {
            true => {
                Path::new(&process).join("task").read_dir().unwrap().filter_map(|task| read(&task.ok()?.path())).sum()
            }
            false => read(process.as_ref()).unwrap(),
        }
    }
}

impl Drop for Watching<'_> {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[track_caller]
fn eventually(what: &str, holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "it never came true that {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn shell(project: &Project, script: &str) {
    Run::of(project.tool("sh").args(["-ec", script])).expect(0);
}
