//! Finds the tools that a command runs, behind shells, launchers, CMake scripts and response files.

use camino::{Utf8Path, Utf8PathBuf};
use opforge_base::LAUNCHERS;
use opforge_toolchains::command_line::{Shell, expand_response_files};

use super::Step;
use crate::cmake::{self, UNKNOWN, Variables};
use crate::text_of;

const DEEPEST: usize = 8;

/// One run of a program.
pub(super) struct Call {
    pub directory: Utf8PathBuf,
    /// The program first, without what only launches it.
    pub words: Vec<String>,
    /// Some words could not be worked out, and are left out.
    pub incomplete: bool,
}

impl Call {
    /// The program's name in lower case, with no directory and no `.exe`.
    pub(super) fn tool(&self) -> String {
        tool(&self.words[0])
    }
}

pub(super) fn tool(word: &str) -> String {
    word.rsplit(['/', '\\']).next().unwrap_or(word).to_lowercase().trim_end_matches(".exe").to_owned()
}

/// What a step does.
#[derive(Default)]
pub(super) struct Calls {
    pub calls: Vec<Call>,
    /// The scripts and response files that were read.
    pub files: Vec<Utf8PathBuf>,
    /// The module definitions that CMake merges for the link.
    pub definitions: Vec<Utf8PathBuf>,
    /// CMake also exports all that the target's objects define.
    pub exports_all: bool,
}

impl Calls {
    pub(super) fn of(step: &Step, directory: &Utf8Path) -> Self {
        let mut calls = Self::default();
        for line in &step.lines {
            calls.line(step, directory, line, 0);
        }
        calls
    }

    fn line(&mut self, step: &Step, directory: &Utf8Path, line: &str, depth: usize) {
        let mut directory = directory.to_owned();
        for words in Shell::HOST.commands(inside_cmd(line)) {
            match &words[..] {
                [cd, .., path] if cd == "cd" => directory.push(path),
                _ => self.command(step, &directory, &words, depth),
            }
        }
    }

    fn command(&mut self, step: &Step, directory: &Utf8Path, words: &[String], depth: usize) {
        let is_setting = |word: &&String| word.split_once('=').is_some_and(|(name, _)| !name.contains(['/', '-']));
        let words = &words[words.iter().take_while(is_setting).count()..];
        let Some(program) = words.first().filter(|_| depth < DEEPEST) else { return };
        let texts: Vec<&str> = words[1..].iter().map(String::as_str).collect();
        let after_dashes = words.iter().position(|word| word == "--").map(|dashes| &words[dashes + 1..]);
        let depth = depth + 1;
        match (tool(program).as_str(), &texts[..]) {
            ("sh" | "bash" | "dash", ["-c", line, ..]) => self.line(step, directory, line, depth),
            ("cmake", ["-E", "chdir", path, ..]) => self.command(step, &directory.join(path), &words[4..], depth),
            ("cmake", ["-E", "env" | "time", ..]) => self.launched(step, directory, &words[3..], depth),
            (name, _) if LAUNCHERS.contains(&name) || ["env", "time", "nice"].contains(&name) => {
                self.launched(step, directory, &words[1..], depth)
            }
            ("cmake", ["-E", "cmake_link_script", script, ..]) => {
                let text = self.read(directory.join(script)).unwrap_or_default();
                for line in text.lines() {
                    self.line(step, directory, line, depth);
                }
            }
            ("cmake", ["-E", "__create_def", _, list, ..]) => {
                for file in self.read(directory.join(list)).unwrap_or_default().lines() {
                    self.exports_all |= !file.ends_with(".def");
                    self.definitions.extend(file.ends_with(".def").then(|| directory.join(file)));
                }
            }
            ("cmake", ["-E", ..]) | ("meson", _) => self.command(step, directory, after_dashes.unwrap_or(&[]), depth),
            ("cmake", _) => self.script(step, directory, &texts, depth),
            // It is given a compile, and only lists the modules in it.
            (scanner, _) if scanner.starts_with("clang-scan-deps") => {}
            _ => self.call(step, directory, words),
        }
    }

    fn launched(&mut self, step: &Step, directory: &Utf8Path, words: &[String], depth: usize) {
        let options = words.iter().take_while(|word| word.starts_with('-') || word.contains('=')).count();
        self.command(step, directory, &words[options..], depth);
    }

    fn script(&mut self, step: &Step, directory: &Utf8Path, mut words: &[&str], depth: usize) {
        let mut variables = Variables::default();
        loop {
            let setting;
            (setting, words) = match words {
                ["-P", script, ..] => {
                    self.files.push(directory.join(script));
                    let processes = cmake::run_script(script.as_ref(), directory, variables);
                    for (path, words) in &processes {
                        self.command(step, path, words, depth);
                    }
                    return;
                }
                ["-D", setting, rest @ ..] => (Some(*setting), rest),
                [word, rest @ ..] => (word.strip_prefix("-D"), rest),
                [] => return,
            };
            if let Some((key, value)) = setting.and_then(|setting| setting.split_once('=')) {
                variables.set(key.split(':').next().unwrap_or(key), value);
            }
        }
    }

    fn call(&mut self, step: &Step, directory: &Utf8Path, words: &[String]) {
        let mut words = expand_response_files(words, &mut |file| match &step.response_file {
            // ninja writes its own only while the command runs.
            Some((name, text)) if Utf8Path::new(name) == file => Some(text.clone()),
            _ if file.ends_with(".modmap") => Some(String::new()),
            _ => self.read(directory.join(file)),
        });
        let count = words.len();
        words.retain(|word| !word.contains(UNKNOWN) && !word.starts_with('@') && word != "--options-file");
        if !words.is_empty() {
            self.calls.push(Call { directory: directory.to_owned(), incomplete: words.len() < count, words });
        }
    }

    fn read(&mut self, path: Utf8PathBuf) -> Option<String> {
        text_of(&path).inspect(|_| self.files.push(path))
    }
}

/// The line inside `cmd.exe /C "…"`, whose own quotes are not escaped.
pub(crate) fn inside_cmd(line: &str) -> &str {
    let inside = line.split_once(" /C \"").filter(|(shell, _)| shell.to_ascii_lowercase().ends_with("cmd.exe"));
    inside.and_then(|(_, rest)| rest.trim_end().strip_suffix('"')).unwrap_or(line)
}
