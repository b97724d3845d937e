//! Small projects, and the means to stop a build at a chosen point.

use std::fs::File;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::{Project, Run};

/// Shell code for a wrapper: it passes on all but compiles, and leaves the source in `$source`.
pub const ONLY_COMPILES: &str = r#"
for source; do :; done
case " $* " in *" -MF "*) ;; *) exec gcc "$@" ;; esac
await() { until [ -e "$1" ]; do sleep 0.01; done; }
"#;

/// A program that prints `VALUE`, from `value.h`.
pub fn program(more: &str) -> Project {
    Project::new(&format!(
        r#"
        --- opforge.toml
        [executable.app]
        sources = ["main.c"]
        {more}
        --- main.c
        #include "value.h"
        int printf(const char *, ...);
        int main(void) {{ printf("%d", VALUE); }}
        --- value.h
        #ifndef VALUE
        #define VALUE 1
        #endif
        "#
    ))
}

/// A static library of `count` sources, `s0.c` and on.
pub fn library(count: usize) -> Project {
    let project = Project::new("--- opforge.toml\n[library.a]\nkind = 'static'\nsources = ['s*.c']");
    for index in 0..count {
        project.write(&format!("s{index}.c"), format!("int f{index};"));
    }
    project
}

impl Project {
    /// With a C compiler that is gcc, but runs `body` in place of a compile.
    pub fn with_compiler(self, body: &str) -> Self {
        let wrapper = self.script("wrapper", &format!("{ONLY_COMPILES}\n{body}"));
        self.with("CC", wrapper)
    }

    pub fn shell(&self, script: &str) -> String {
        Run::of(self.tool("sh").args(["-ec", script])).expect(0).stdout
    }

    /// The program prints this after a build, and the next build does nothing.
    #[track_caller]
    pub fn converges_on(&self, expected: &str) {
        assert_eq!(self.output_of("app", &[]), expected);
        self.is_up_to_date();
    }

    #[track_caller]
    pub fn is_up_to_date(&self) {
        assert_eq!(self.build(&[]).actions(), [""; 0]);
    }

    /// Why a dry run would do what it would.
    pub fn reasons(&self) -> String {
        self.human(&["build", "-n", "-v"]).expect(0).stdout
    }

    #[track_caller]
    pub fn await_file(&self, path: &str) {
        until(path, || self.root.join(path).exists());
    }

    /// Starts a build whose messages go to the file `log`.
    pub fn start(&self, log: &str, arguments: &[&str]) -> Started {
        let log = File::create(self.root.join(log)).unwrap();
        // Tests that run under `nohup` would pass on their deafness to a hangup.
        let mut command = self.tool("env");
        command.args(["--default-signal", crate::OPFORGE, "build"]).args(arguments);
        Started(command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log).spawn().unwrap())
    }

    /// Waits for the end of the processes whose ids a wrapper has written to `path`.
    #[track_caller]
    pub fn await_end_of(&self, path: &str) {
        for process in self.read(path).split_whitespace() {
            // Where nothing reaps orphans, the dead stay listed.
            let status = || std::fs::read_to_string(format!("/proc/{process}/stat"));
            until("the end of a tool", || status().map_or(true, |status| status.contains(") Z ")));
        }
    }
}

/// A build, which ends with the test however that ends.
pub struct Started(Child);

impl Started {
    pub fn signal(&self, name: &str) {
        Run::of(Command::new("sh").arg("-c").arg(format!("kill -s {name} {}", self.0.id()))).expect(0);
    }

    #[track_caller]
    pub fn code(&mut self) -> Option<i32> {
        until("the end of the build", || self.0.try_wait().unwrap().is_some());
        self.0.wait().unwrap().code()
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// The limit only turns a hang into a failure.
#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(120), "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}
