//! A scratch project, and opforge run on it as a user would.
//!
//! The toolchains come from `tests/lab`. A test that needs more than Rust and g++ says so with [`requires`].

pub mod fixtures;
mod images;
mod run;

use std::path::{Path, PathBuf};
use std::process::Command;

pub use images::*;
pub use opforge_test_macros::requires;
pub use run::Run;

/// The programs under test, which `cargo test --workspace` has built.
pub const OPFORGE: &str = env!("BUILT_OPFORGE");
pub const OPFORGE_NINJA: &str = env!("BUILT_OPFORGE_NINJA");

pub const LINUX: &str = "x86_64-unknown-linux-gnu";
pub const MSVC: &str = "x86_64-pc-windows-msvc";
pub const MINGW: &str = "x86_64-pc-windows-gnu";
pub const TARGETS: [&str; 3] = [LINUX, MSVC, MINGW];

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").canonicalize().unwrap()
}

pub struct Project {
    pub root: PathBuf,
    pub target: &'static str,
    /// Its own, so that no test is served by another's results or by the user's.
    pub cache: PathBuf,
    variables: Vec<(String, String)>,
    _scratch: tempfile::TempDir,
}

impl Project {
    /// From text in which each file starts with a line `--- PATH`. Indentation up to the first such line's is dropped.
    pub fn new(files: &str) -> Self {
        Self::in_directory("project", files)
    }

    pub fn in_directory(directory: &str, files: &str) -> Self {
        let scratch = tempfile::Builder::new().prefix("opforge").tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap().join(directory);
        std::fs::create_dir_all(&root).unwrap();
        let cache = scratch.path().canonicalize().unwrap().join("opforge-cache");
        let project = Self { root, cache, target: LINUX, variables: Vec::new(), _scratch: scratch };
        project.add(files);
        project
    }

    /// A copy of a directory of the repository, without its build directory.
    pub fn copy_of(directory: &str) -> Self {
        let project = Self::new("");
        copy(&repository().join(directory), &project.root);
        project
    }

    pub fn for_target(self, target: &'static str) -> Self {
        Self { target, ..self }
    }

    pub fn with(mut self, name: &str, value: impl Into<String>) -> Self {
        self.variables.push((name.to_owned(), value.into()));
        self
    }

    /// With the stand-ins for cl, link and lib, speaking `language`.
    pub fn with_stand_ins(self, language: &str) -> Self {
        let (cl, log) = (repository().join("tests/stand-ins/bin/cl"), self.root.with_file_name("stand-ins.log"));
        self.for_target(MSVC)
            .with("CXX", cl.to_str().unwrap())
            .with("STAND_IN_LANGUAGE", language)
            .with("STAND_IN_LOG", log.to_str().unwrap())
    }

    /// The arguments of each run of one stand-in, with response files expanded.
    pub fn stand_in_calls(&self, tool: &str) -> Vec<Vec<String>> {
        let log = std::fs::read_to_string(self.root.with_file_name("stand-ins.log")).unwrap_or_default();
        let calls = log.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
        calls
            .filter(|call| call["tool"] == tool)
            .map(|call| serde_json::from_value(call["args"].clone()).unwrap())
            .collect()
    }

    pub fn add(&self, files: &str) {
        let indent = files.lines().find_map(|line| line.find("--- ")).unwrap_or(0);
        let mut sections: Vec<(&str, String)> = Vec::new();
        for line in files.lines().map(|line| line.get(indent.min(line.len() - line.trim_start().len())..).unwrap_or(""))
        {
            match (line.strip_prefix("--- "), sections.last_mut()) {
                (Some(path), _) => sections.push((path, String::new())),
                (None, Some((_, text))) => text.extend([line, "\n"]),
                (None, None) => {}
            }
        }
        for (path, text) in sections {
            self.write(path, text);
        }
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
    }

    /// Writes a shell script and returns its absolute path.
    pub fn script(&self, path: &str, body: &str) -> String {
        // A descriptor open for writing here could leak into another thread's child, and make the script "busy".
        self.write(&format!("{path}.text"), format!("#!/bin/sh\n{body}\n"));
        let status = Command::new("install").args([&format!("{path}.text"), path]).current_dir(&self.root).status();
        assert!(status.unwrap().success());
        self.root.join(path).to_str().unwrap().to_owned()
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        std::fs::read_to_string(self.root.join(path)).unwrap()
    }

    #[track_caller]
    pub fn edit(&self, path: &str, from: &str, to: &str) {
        let text = self.read(path);
        assert!(text.contains(from), "{path} has no `{from}`");
        self.write(path, text.replace(from, to));
    }

    /// A path in the default build directory.
    pub fn built(&self, path: &str) -> PathBuf {
        self.root.join("build").join(self.target).join("release").join(path)
    }

    /// Any program, in the project's directory and with its variables.
    pub fn tool(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        let inherited = [
            "CC",
            "CXX",
            "CFLAGS",
            "CXXFLAGS",
            "CPPFLAGS",
            "LDFLAGS",
            "LD_LIBRARY_PATH",
            "MAKEFLAGS",
            "CARGO_MAKEFLAGS",
        ];
        for name in &inherited {
            command.env_remove(name);
        }
        let own = std::env::vars_os().map(|(name, _)| name.to_string_lossy().into_owned());
        for name in own.filter(|name| name.starts_with("OPFORGE_REMOTE") || name.starts_with("OPFORGE_CACHE")) {
            command.env_remove(name);
        }
        command.current_dir(&self.root).env("OPFORGE_CACHE_DIR", &self.cache).envs(self.variables.iter().cloned());
        command
    }

    /// opforge with these arguments and no others.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.tool(OPFORGE);
        command.args(arguments);
        command
    }

    /// opforge for the project's target, with JSON events.
    pub fn opforge(&self, arguments: &[&str]) -> Run {
        Run::of(self.command(&["--target", self.target, "--message-format", "json"]).args(arguments))
    }

    /// opforge for the project's target, as people read it.
    pub fn human(&self, arguments: &[&str]) -> Run {
        Run::of(self.command(&["--target", self.target]).args(arguments))
    }

    /// A build that must succeed.
    #[track_caller]
    pub fn build(&self, arguments: &[&str]) -> Run {
        self.opforge(&[&["build"], arguments].concat()).expect(0)
    }

    /// Builds, runs the executable `name`, and returns what it prints.
    #[track_caller]
    pub fn output_of(&self, name: &str, arguments: &[&str]) -> String {
        self.execute(&self.build(arguments).artifact(name), &[])
    }

    /// What a built program prints, run from another directory and, if it is for Windows, under Wine.
    #[track_caller]
    pub fn execute(&self, program: &Path, arguments: &[&str]) -> String {
        let is_windows = program.extension().is_some_and(|extension| extension == "exe");
        let mut command = self.tool(if is_windows { Path::new("wine") } else { program });
        command.args(is_windows.then_some(program)).args(arguments).current_dir("/");
        Run::of(&mut command).expect(0).stdout.replace('\r', "")
    }
}

fn copy(from: &Path, to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    for entry in std::fs::read_dir(from).unwrap().map(Result::unwrap).filter(|entry| entry.file_name() != "build") {
        let to = to.join(entry.file_name());
        if entry.path().is_dir() { copy(&entry.path(), &to) } else { _ = std::fs::copy(entry.path(), to).unwrap() }
    }
}
