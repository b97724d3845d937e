//! Asks a tool what it is, and remembers the answer for as long as its files stay the same.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::process::{Command, Stdio};

use camino::{Utf8Path, Utf8PathBuf};
use opforge_base::env::expanded;
use opforge_base::{Disk, RealDisk, stored};
use serde::{Deserialize, Serialize};

use crate::code_page::CodePage;
use crate::intent::Invocation;
use crate::probed_paths::Stamps;
use crate::programs::on_path;
use crate::{Error, wrappers};

const HEADER: &[u8] = b"opforge-probes 5\n";

/// What a compiler driver says when asked to show a compile without running it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Answer {
    pub is_gcc: bool,
    pub target: Option<String>,
    /// The directory of the real driver, behind any wrapper or link.
    pub installed: Option<Utf8PathBuf>,
    /// The programs that it would run, some by bare name.
    pub programs: Vec<String>,
    /// The real driver, its configuration files, and the programs that a wrapper names.
    pub behind: Vec<Utf8PathBuf>,
    /// Whether it warned or failed, by which a flag that it does not know is told.
    pub complains: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Probes {
    answers: BTreeMap<String, (Answer, Stamps)>,
    /// What each link was last shown to be, by the same kind of key.
    links: BTreeMap<String, String>,
    /// Where installers last said that each tool is.
    installed: RefCell<BTreeMap<String, Option<String>>>,
    /// No process may start, so only what is remembered can be answered.
    #[serde(skip)]
    pub passive: bool,
    #[serde(skip)]
    changed: Cell<bool>,
}

impl Probes {
    /// Anything unreadable is asked again.
    pub(crate) fn from_bytes(bytes: &[u8]) -> Self {
        stored::decode(HEADER, bytes).unwrap_or_default()
    }

    pub(crate) fn changed_bytes(&self) -> Option<Vec<u8>> {
        self.changed.get().then(|| stored::encode(HEADER, self))
    }

    pub(crate) fn ask(&mut self, question: &Invocation, directory: &Utf8Path) -> Result<Answer, Error> {
        self.ask_unless(question, directory, |_| None)
    }

    /// An answer in which `objection` finds an error is not remembered, so that any repair is noticed.
    pub(crate) fn ask_unless(
        &mut self,
        question: &Invocation,
        directory: &Utf8Path,
        objection: impl FnOnce(&str) -> Option<Error>,
    ) -> Result<Answer, Error> {
        // Which programs a wrapper's words name depends on what PATH holds now.
        let named: Vec<Utf8PathBuf> = question.tools.iter().flat_map(|tool| wrappers::programs_behind(tool)).collect();
        let key = format!("{} {named:?}", key(question));
        if let Some((answer, files)) = self.answers.get(&key)
            && files.are_unchanged()
        {
            return Ok(answer.clone());
        }
        if self.passive {
            return Err(Error::new(format!("{} has not been run here", question.argv[0]), "build first"));
        }
        tracing::debug!("asking {} what it is, since no answer holds", question.argv[0]);
        let start = RealDisk.now();
        let text = run(question, directory)?;
        let mut answer = objection(&text).map_or_else(|| Ok(parse(&text)), Err)?;
        answer.behind.extend(named);
        answer.behind.retain(|path| !question.tools.contains(path));
        let programs = answer.programs.iter().map(Utf8PathBuf::from).filter(|path| path.is_absolute());
        let files = question.tools.iter().chain(&answer.behind).cloned().chain(programs);
        if let Some(files) = Stamps::take(files, start) {
            self.answers.insert(key, (answer.clone(), files));
            self.changed.set(true);
        }
        Ok(answer)
    }

    /// Where `find`, which may start a process, says that the tool `name` is, or else where it said so last.
    pub(crate) fn recall(&self, name: &str, find: impl FnOnce() -> Option<String>) -> Option<String> {
        let mut installed = self.installed.borrow_mut();
        let known = installed.entry(name.to_owned()).or_default();
        if !self.passive {
            let before = std::mem::replace(known, find());
            self.changed.set(self.changed.get() || before != *known);
        }
        known.clone()
    }

    /// What a driver prints for a link. It is asked anew where that is allowed, as it leaves out absent directories.
    pub(crate) fn show_link(&mut self, question: &Invocation, directory: &Utf8Path) -> Result<String, Error> {
        let key = key(question);
        if !self.passive {
            self.links.insert(key.clone(), run(question, directory)?);
            self.changed.set(true);
        }
        Ok(self.links.get(&key).cloned().unwrap_or_default())
    }
}

/// A wrapper may choose its compiler by PATH. Variables may hold secrets, so they are hashed.
fn key(question: &Invocation) -> String {
    let variables = format!("{:?} {:?}", question.environment, opforge_base::env::var_os("PATH"));
    format!("{:?} {:.16}", question.argv, opforge_base::Digest::of(variables.as_bytes()))
}

/// All that the command prints, whatever its exit status. One that was killed has not said all.
pub(crate) fn run(invocation: &Invocation, directory: &Utf8Path) -> Result<String, Error> {
    let program = &invocation.argv[0];
    let mut command = Command::new(program);
    command.args(&invocation.argv[1..]).current_dir(directory).stdin(Stdio::null());
    command.envs(invocation.environment.iter().filter_map(|(name, value)| Some((name, expanded(value.as_ref()?)))));
    // gcc translates even `Target:`, and under Visual Studio cl would answer into a pipe of the IDE's.
    let output = command.env("LC_ALL", "C").env_remove("VS_UNICODE_OUTPUT").output().map_err(|error| {
        Error::new(format!("cannot start {program}: {error}"), "check that it is a program for this machine")
    })?;
    let text = CodePage::System.decode(&[output.stdout, output.stderr].concat());
    // A shell reports the signal that ended its child as a status, and a driver in words.
    match output.status.code() {
        Some(0) => Ok(text),
        Some(..=128 | 144..) if !text.contains(": Killed") => Ok(text),
        _ => Err(Error::new(format!("{program} was stopped before it had answered"), "run the build again")),
    }
}

fn parse(text: &str) -> Answer {
    let field =
        |prefix: &str| text.lines().find_map(|line| line.strip_prefix(prefix)).map(|rest| rest.trim().to_owned());
    let mut programs: Vec<String> = commands(text).filter_map(|words| words.into_iter().next()).collect();
    programs.dedup();
    let configurations = text.lines().filter_map(|line| line.strip_prefix("Configuration file: "));
    let configurations = configurations.map(|path| Utf8PathBuf::from(path.trim())).filter(|path| path.is_absolute());
    Answer {
        is_gcc: field("gcc version ").is_some(),
        target: field("Target:"),
        installed: field("InstalledDir:").or_else(|| field("#$ _HERE_=")).map(Utf8PathBuf::from),
        programs,
        complains: ["warning", "error", "fatal", "d9002", "d80"].iter().any(|word| text.to_lowercase().contains(word)),
        behind: field("COLLECT_GCC=").and_then(|driver| on_path(&driver)).into_iter().chain(configurations).collect(),
    }
}

/// The commands that `-###` shows, which are the indented lines.
pub(crate) fn commands(text: &str) -> impl Iterator<Item = Vec<String>> {
    text.lines().filter(|line| line.starts_with(' ') && !line.starts_with(" (")).filter_map(shlex::split)
}
