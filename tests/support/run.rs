//! A command that has ended, and the JSON events that it printed.

use std::io::{Read, Seek};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::Value;

#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    /// Its output goes to files, since Wine's server would hold a pipe open for seconds after the program has ended.
    pub fn of(command: &mut Command) -> Self {
        let [stdout, stderr] = [(); 2].map(|()| tempfile::tempfile().unwrap());
        command.stdin(Stdio::null()).stdout(stdout.try_clone().unwrap()).stderr(stderr.try_clone().unwrap());
        let status =
            command.status().unwrap_or_else(|error| panic!("{command:?}: {error}; tests/run installs the tools"));
        let [stdout, stderr] = [stdout, stderr].map(|mut file| {
            let mut bytes = Vec::new();
            file.rewind().and_then(|()| file.read_to_end(&mut bytes)).unwrap();
            String::from_utf8_lossy(&bytes).into_owned()
        });
        Self { code: status.code(), stdout, stderr }
    }

    #[track_caller]
    pub fn expect(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that standard error holds each of `parts`.
    #[track_caller]
    pub fn says(self, parts: &[&str]) -> Self {
        for part in parts {
            assert!(self.stderr.contains(part), "no `{part}` in:\n{}", self.stderr);
        }
        self
    }

    pub fn events(&self, name: &str) -> Vec<Value> {
        let events = self.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        events.filter(|event| event["event"] == name).collect()
    }

    /// Each action as `KIND SUBJECT`, sorted.
    pub fn actions(&self) -> Vec<String> {
        let show = |event: Value| format!("{} {}", text(&event["kind"]), text(&event["subject"]));
        let mut actions: Vec<String> = self.events("action").into_iter().map(show).collect();
        actions.sort();
        actions
    }

    /// The subjects of the actions of one kind, sorted.
    pub fn subjects(&self, kind: &str) -> Vec<String> {
        self.actions()
            .iter()
            .filter_map(|action| action.strip_prefix(kind)?.strip_prefix(' '))
            .map(str::to_owned)
            .collect()
    }

    /// Each compile and device link as `STATUS SUBJECT`, sorted.
    pub fn origins(&self) -> Vec<String> {
        let actions =
            self.events("action").into_iter().filter(|event| matches!(text(&event["kind"]), "compile" | "device-link"));
        let mut origins: Vec<String> =
            actions.map(|event| format!("{} {}", text(&event["status"]), text(&event["subject"]))).collect();
        origins.sort();
        origins
    }

    /// The command of the first action of this kind for `subject`.
    #[track_caller]
    pub fn command(&self, kind: &str, subject: &str) -> Vec<String> {
        let action =
            self.events("action").into_iter().find(|event| event["kind"] == kind && event["subject"] == subject);
        serde_json::from_value(
            action.unwrap_or_else(|| panic!("no {kind} of {subject}:\n{}", self.stdout))["command"].clone(),
        )
        .unwrap()
    }

    #[track_caller]
    pub fn artifact(&self, name: &str) -> PathBuf {
        let artifact = self.events("artifact").into_iter().find(|event| event["name"] == name);
        text(&artifact.unwrap_or_else(|| panic!("no artifact {name}:\n{}", self.stdout))["path"]).into()
    }

    /// Each warning and error as `SEVERITY CODE`, sorted.
    pub fn findings(&self) -> Vec<String> {
        let findings = self.events("diagnostic").into_iter().filter(|event| event["severity"] != "note");
        let mut findings: Vec<String> =
            findings.map(|event| format!("{} {}", text(&event["severity"]), text(&event["code"]))).collect();
        findings.sort();
        findings
    }

    /// The last diagnostic with this code.
    #[track_caller]
    pub fn diagnostic(&self, code: &str) -> Value {
        let found = self.events("diagnostic").into_iter().rfind(|event| event["code"] == code);
        found.unwrap_or_else(|| panic!("no {code}:\n{}\n{}", self.stdout, self.stderr))
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}
