//! Where the machine has its tools, and projects to build on it.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

pub(crate) use crate::support::{MSVC, Project, Run, holds, listing};

pub(crate) const TOOLSETS: &str = r"C:\Program Files\Microsoft Visual Studio\2022\BuildTools\VC\Tools\MSVC";
pub(crate) const NEW: &str = "14.40.33807";
pub(crate) const OLD: &str = "14.16.27023";

pub(crate) fn cl(toolset: &str) -> String {
    format!(r"{TOOLSETS}\{toolset}\bin\HostX64\x64\cl.exe")
}

/// A program that prints `VALUE`, from `Value.h`.
pub(crate) const PROGRAM: &str = r#"
    --- opforge.toml
    [executable.app]
    sources = ["Src/Main.cpp"]
    include = ["First", "Include"]
    --- Src/Main.cpp
    #include <stdio.h>
    #include "Value.h"
    int main() { printf("%d", VALUE); }
    --- First/other.h
    --- Include/Value.h
    #define VALUE 1
"#;

pub(crate) fn project(files: &str) -> Project {
    Project::new(files).on_windows()
}

/// Without the `\\?\` of a canonical path.
pub(crate) fn plain(path: &Path) -> PathBuf {
    path.to_str().unwrap().trim_start_matches(r"\\?\").into()
}

#[easy_ext::ext(WindowsProject)]
pub(crate) impl Project {
    fn on_windows(mut self) -> Self {
        self.root = plain(&self.root);
        self.for_target(MSVC)
    }

    /// What `opforge run` prints, given no target.
    #[track_caller]
    fn run(&self, arguments: &[&str]) -> String {
        Run::of(self.command(&["run"]).args(arguments)).expect(0).stdout.replace('\r', "")
    }

    /// Starts `command`, whose output goes to the file `log`.
    fn spawn(&self, log: &str, command: &mut Command) -> Started {
        let log = std::fs::File::create(self.root.join(log)).unwrap();
        Started(command.stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap())
    }
}

/// Dropping it ends the process as Task Manager would, with no chance to tidy up.
pub(crate) struct Started(Child);

impl Drop for Started {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// The limit only turns a hang into a failure.
#[track_caller]
pub(crate) fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(180), "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
