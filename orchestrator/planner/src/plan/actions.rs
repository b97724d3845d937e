//! Makes the engine's actions from a toolchain's commands and from opforge's own built-in ones.

use std::path::{Path, PathBuf};
use std::time::Duration;

use camino::Utf8Path;
use opforge_base::{Digest, Disk, stored};
use opforge_engine::observe::Detail;
use opforge_engine::{Action, ActionId, Command, FileId, Graph, Rule, Threads, Work};
use opforge_toolchains::{Invocation, Language};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Context;
use super::builtin::{Builtin, FORMAT};
use super::rules::{CommandRule, Purpose, Runner};
use crate::caching::remap_directory;
use crate::diagnostic::{Fallible, failure};
use crate::event::ActionKind;

/// The guess at the time and memory of a command that has no better one.
const LINK: (Duration, u64) = (Duration::from_millis(300), 256 << 20);

impl Runner {
    pub(super) fn file(&self, graph: &Graph, path: &Utf8Path) -> FileId {
        graph.file(self.paths.absolute(path))
    }

    pub(super) fn files<P: AsRef<Utf8Path>>(&self, graph: &Graph, paths: impl IntoIterator<Item = P>) -> Vec<FileId> {
        paths.into_iter().map(|path| self.file(graph, path.as_ref())).collect()
    }

    /// The tools become inputs, and the headers that the command reports and the files that its flags name are
    /// tracked.
    fn command(
        &self,
        graph: &Graph,
        invocation: Invocation,
        (language, purpose): (Option<Language>, Purpose),
        mut inputs: Vec<FileId>,
        outputs: Vec<FileId>,
    ) -> Action {
        let absolute = |path: &Utf8Path| PathBuf::from(self.paths.absolute(path));
        inputs.extend(self.files(graph, &invocation.tools));
        let is_kept = |path: &PathBuf| outputs.iter().any(|&output| graph.path(output).as_os_str() == path.as_os_str());
        let lists = invocation.headers.iter().map(|report| absolute(report.path())).filter(|path| !is_kept(path));
        let scratch = invocation.scratch.iter().map(|path| absolute(path)).chain(lists).collect();
        let command = Command {
            fingerprint: Some(self.fingerprint(&invocation, &purpose, language)),
            observe: Detail::Files,
            argv: invocation.argv,
            cosmetic: if self.color { invocation.color } else { Vec::new() },
            threads: invocation.threads.map(|(option, most)| Threads { option: option.to_owned(), most }),
            directory: self.paths.root.clone().into(),
            environment: invocation.environment,
            files: invocation.files.into_iter().map(|(path, bytes)| (absolute(&path), bytes)).collect(),
            scratch,
            rule: Rule::new(&CommandRule { reports: invocation.headers, purpose, language }),
            ..Command::default()
        };
        let (cost, memory) = LINK;
        Action { cost, memory, ..Action::new(inputs, outputs, Work::Command(command)) }
    }

    /// A compile or a device link in `language`, whose result the caches may keep.
    pub(super) fn cacheable_command(
        &self,
        graph: &Graph,
        invocation: Invocation,
        (language, purpose): (Language, Purpose),
        inputs: Vec<FileId>,
        outputs: Vec<FileId>,
    ) -> Action {
        let has_source = !matches!(purpose, Purpose::DeviceLink(_));
        let mut action = self.command(graph, invocation, (Some(language), purpose), inputs, outputs);
        if let Some(command) = command_of(&mut action) {
            remap_directory(command, has_source, self.toolchain.is_wrapped(language));
        }
        action
    }

    pub(super) fn builtin(&self, graph: &Graph, builtin: &Builtin, inputs: Vec<FileId>, output: &Utf8Path) -> Action {
        Action::new(inputs, vec![self.file(graph, output)], Work::Builtin(builtin.rule()))
    }
}

impl Context {
    pub(super) fn file(&self, graph: &Graph, path: &Utf8Path) -> FileId {
        self.runner.file(graph, path)
    }

    pub(super) fn files<P: AsRef<Utf8Path>>(&self, graph: &Graph, paths: impl IntoIterator<Item = P>) -> Vec<FileId> {
        self.runner.files(graph, paths)
    }

    /// A command that always runs here, such as a link.
    pub(super) fn command(
        &self,
        graph: &Graph,
        invocation: Invocation,
        inputs: impl IntoIterator<Item = impl AsRef<Utf8Path>>,
        outputs: impl IntoIterator<Item = impl AsRef<Utf8Path>>,
    ) -> Action {
        let (inputs, outputs) = (self.files(graph, inputs), self.files(graph, outputs));
        self.runner.command(graph, invocation, (None, Purpose::Other), inputs, outputs)
    }

    /// Adds a built-in action that is reported only if it fails.
    pub(super) fn add_builtin(
        &self,
        graph: &mut Graph,
        subject: &str,
        builtin: &Builtin,
        input: Option<&Utf8Path>,
        output: &Utf8Path,
    ) -> Fallible<()> {
        let action = self.runner.builtin(graph, builtin, self.files(graph, input), output);
        add_action(graph, ActionKind::Plan, subject, action).map(drop)
    }
}

pub(super) fn add_action(graph: &mut Graph, kind: ActionKind, subject: &str, action: Action) -> Fallible<ActionId> {
    let (quiet, kind) = (kind == ActionKind::Plan, kind.name().into());
    graph.add(Action { kind, subject: subject.to_owned(), quiet, ..action }).map_err(|file| {
        let message = format!("`{subject}` and something else would both be built into {}", graph.path(file).display());
        failure("name-collision", message, "rename one")
    })
}

pub(super) fn command_of(action: &mut Action) -> Option<&mut Command> {
    if let Work::Command(command) = &mut action.work { Some(command) } else { None }
}

/// The bytes of a built-in action's result. They start with their format, so that another release's are never misread.
pub(super) fn encode(value: &impl Serialize) -> Vec<u8> {
    stored::encode(&FORMAT.to_le_bytes(), value)
}

pub(super) fn decode<T: DeserializeOwned>(disk: &dyn Disk, path: &Path) -> std::io::Result<T> {
    let value = stored::decode(&FORMAT.to_le_bytes(), &disk.read(path)?);
    value.ok_or_else(|| std::io::Error::other(format!("{} was changed during the build", path.display())))
}

pub(super) fn digest_of(value: &impl Serialize) -> Digest {
    Digest::of(&stored::to_bytes(value))
}
