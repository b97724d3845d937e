//! An action as plain data: its files, its command and its key.

use std::borrow::Cow;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use opforge_base::{Digest, Hasher, stored};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::files::FileId;
use crate::observe::Detail;

/// Plain data, so that a graph can be stored. A stored action names its files by their paths.
#[derive(Clone, Serialize, Deserialize)]
pub struct Action<File = FileId> {
    /// These two are for the observer, and mean nothing to the engine.
    pub kind: Cow<'static, str>,
    pub subject: String,
    /// Files whose content decides the result, the tools among them.
    pub inputs: Vec<File>,
    /// Files that must be built first, though a change in them is no reason to run.
    pub after: Vec<File>,
    /// At least one. The first names the action in the state.
    pub outputs: Vec<File>,
    pub work: Work,
    /// A guess at how long it takes, used until it has run once.
    pub cost: Duration,
    /// A guess at its peak memory in bytes, likewise. Actions with the same guess are taken to be of one kind.
    pub memory: u64,
    /// Stands for the same work under another name, such as the source of an object that is named after its flags.
    /// A new action inherits the time and memory of the last with its history key.
    pub history_key: Option<File>,
    /// Bookkeeping, which is left out of the progress count.
    pub quiet: bool,
    /// When it is up to date, the [`Planner`](crate::Planner) is asked for more actions.
    pub expands: bool,
    /// It serves a [`FastPath`](crate::FastPath), and the build can do without it. If its command fails, and it is no
    /// stage, its outputs are left empty.
    pub is_prerequisite: bool,
    /// A prerequisite that does a part of a command's work. Its messages and its failure are that command's.
    pub is_stage: bool,
}

#[allow(
    clippy::large_enum_variant,
    reason = "nearly every action is a command, and a box would only add an allocation"
)]
#[derive(Clone, Serialize, Deserialize)]
pub enum Work {
    Command(Command),
    /// The [`Interpreter`] does it in this process. The rule holds all that decides the result, but for the inputs.
    Builtin(Rule),
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Command {
    /// The program and its arguments. No shell sees them.
    pub argv: Vec<String>,
    /// Further arguments that change only how messages look, and so are not in the key.
    pub cosmetic: Vec<String>,
    /// Where its standard output goes, if not to the observer.
    pub stdout: Option<PathBuf>,
    /// Run before it, in order, as parts of the same action. Of these only what starts a process is used.
    pub earlier: Vec<Command>,
    pub threads: Option<Threads>,
    pub directory: PathBuf,
    /// The variables that the tool reads, with the values it gets. It inherits the others.
    /// Most commands share these, so a stored graph keeps them in a table.
    #[serde(skip)]
    pub environment: Arc<[(String, Option<OsString>)]>,
    /// Written before it starts, such as response files.
    pub files: Vec<(PathBuf, Vec<u8>)>,
    /// Side products such as depfiles: removed before it starts, so that an old one is never read, and after it ends.
    pub scratch: Vec<PathBuf>,
    /// Anything else that decides the result.
    pub salt: Option<Digest>,
    /// Stands for how its tool behaves in this environment, as a probe has shown.
    pub fingerprint: Option<Digest>,
    /// How closely it is observed where it runs on this machine, if that is possible.
    pub observe: Detail,
    /// Tells the [`Interpreter`] how to learn what it read, and whether it may be cached. It is in no key.
    pub rule: Rule,
}

/// How to let a tool use idle job slots. The count must not change what it makes, for it is not in the key.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Threads {
    /// One more argument, to which the count is joined when it is above 1.
    pub option: String,
    pub most: usize,
}

impl Command {
    /// The arguments, the values of the variables, and the response files.
    pub fn texts(&self) -> impl Iterator<Item = &[u8]> {
        let Self { argv, environment, files, .. } = self;
        let values = environment.iter().filter_map(|(_, value)| Some(value.as_ref()?.as_encoded_bytes()));
        argv.iter().map(String::as_bytes).chain(values).chain(files.iter().map(|(_, bytes)| &bytes[..]))
    }

    /// Each variable in a form that may be stored, and last the fingerprint, with an empty name.
    pub(crate) fn variables(&self) -> impl Iterator<Item = String> {
        let variables = self.environment.iter().map(|(name, value)| match value {
            Some(value) => concealed(name, value.as_encoded_bytes()),
            None => name.clone(),
        });
        variables.chain(self.fingerprint.map(|fingerprint| concealed("", &fingerprint.0)))
    }
}

impl<File> Action<File> {
    pub(crate) fn map_files<Other>(self, convert: impl Fn(File) -> Other) -> Action<Other> {
        let all = |files: Vec<File>| files.into_iter().map(&convert).collect();
        Action {
            kind: self.kind,
            subject: self.subject,
            inputs: all(self.inputs),
            after: all(self.after),
            outputs: all(self.outputs),
            work: self.work,
            cost: self.cost,
            memory: self.memory,
            history_key: self.history_key.map(&convert),
            quiet: self.quiet,
            expands: self.expands,
            is_prerequisite: self.is_prerequisite,
            is_stage: self.is_stage,
        }
    }
}

/// `NAME HASH`, since the value may be a secret.
pub(crate) fn concealed(name: &str, value: &[u8]) -> String {
    format!("{name} {:.16}", Hasher::default().field(name).field(value).finish())
}

impl Action {
    pub fn new(inputs: Vec<FileId>, outputs: Vec<FileId>, work: Work) -> Self {
        Self {
            kind: Cow::Borrowed(""),
            subject: String::new(),
            inputs,
            after: Vec::new(),
            outputs,
            work,
            cost: Duration::ZERO,
            memory: 0,
            history_key: None,
            quiet: false,
            expands: false,
            is_prerequisite: false,
            is_stage: false,
        }
    }

    pub(crate) fn command(&self) -> Option<&Command> {
        if let Work::Command(command) = &self.work { Some(command) } else { None }
    }

    pub(crate) fn name(&self) -> FileId {
        self.outputs[0]
    }

    pub(crate) fn is_same_work(&self, other: &Self) -> bool {
        self.inputs == other.inputs && self.outputs == other.outputs && self.key() == other.key()
    }

    /// Covers everything that decides the result, but for the contents of files.
    pub(crate) fn key(&self) -> Digest {
        let mut hasher = Hasher::default();
        match &self.work {
            Work::Builtin(rule) => hasher.field(rule.bytes()),
            Work::Command(command) => {
                hasher.list(&command.argv).field(command.directory.as_os_str().as_encoded_bytes());
                for (name, value) in command.environment.iter() {
                    hasher.field(name).list(value.iter().map(|value| value.as_encoded_bytes()));
                }
                for part in command.earlier.iter().chain(command.stdout.is_some().then_some(command)) {
                    hasher.list(&part.argv).field(part.directory.as_os_str().as_encoded_bytes());
                    hasher.list(part.stdout.iter().map(|path| path.as_os_str().as_encoded_bytes()));
                }
                hasher.list(command.fingerprint.map(|fingerprint| fingerprint.0));
                hasher.list(command.files.iter().map(|(_, bytes)| bytes)).list(command.salt.map(|salt| salt.0))
            }
        };
        hasher.finish()
    }
}

/// A value of the front end's, encoded.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Rule(#[serde(with = "serde_bytes")] Vec<u8>);

impl Rule {
    pub fn new(value: &impl Serialize) -> Self {
        Self(stored::to_bytes(value))
    }

    /// # Panics
    /// If it was made from a value of another type.
    pub fn value<T: DeserializeOwned>(&self) -> T {
        postcard::from_bytes(&self.0).expect("a rule is read as the type that it was made from")
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.0
    }
}
