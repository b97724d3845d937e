//! Makes the engine's actions from a toolchain's commands and from steps of opforge's own.

use std::path::{Path, PathBuf};
use std::time::Duration;

use camino::Utf8Path;
use opforge_engine::{Action, ActionId, Command, Digest, Discovered, Disk, FileId, Graph, Hasher, Threads, Work};
use opforge_toolchains::{HeaderReport, Invocation, named_files};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Context, Planner};
use crate::diagnostic::{Diagnostic, Failure, Fallible};
use crate::event::ActionKind;

/// Part of every step's key. Raise it when a step's output changes its format or meaning, and the step runs again.
const STEP_FORMAT: u32 = 1;

/// The guess at the time and memory of a command that has no better one.
const LINK: (Duration, u64) = (Duration::from_millis(300), 256 << 20);

impl Context {
    pub(super) fn file(&self, graph: &Graph, path: &Utf8Path) -> FileId {
        graph.file(self.workspace.paths.absolute(path))
    }

    pub(super) fn files<P: AsRef<Utf8Path>>(&self, graph: &Graph, paths: impl IntoIterator<Item = P>) -> Vec<FileId> {
        paths.into_iter().map(|path| self.file(graph, path.as_ref())).collect()
    }

    /// The tools become inputs, and the headers that the command reports and the files that its flags name are
    /// tracked.
    pub(super) fn command(
        &self,
        graph: &Graph,
        invocation: Invocation,
        mut inputs: Vec<FileId>,
        outputs: Vec<FileId>,
    ) -> Action {
        let paths = &self.workspace.paths;
        let absolute = |path: &Utf8Path| PathBuf::from(paths.absolute(path));
        inputs.extend(self.files(graph, &invocation.tools));
        let reports: Vec<(PathBuf, HeaderReport)> =
            invocation.headers.into_iter().map(|report| (absolute(report.path()), report)).collect();
        let is_kept = |path: &PathBuf| outputs.iter().any(|&output| graph.path(output).as_os_str() == path.as_os_str());
        let lists = reports.iter().map(|(path, _)| path.clone()).filter(|path| !is_kept(path));
        let scratch = invocation.scratch.iter().map(|path| absolute(path)).chain(lists);
        let command = Command {
            argv: invocation.argv,
            cosmetic: if self.color { invocation.color } else { Vec::new() },
            threads: invocation.threads.map(|(option, most)| Threads { option: option.to_owned(), most }),
            directory: paths.root.clone().into(),
            environment: invocation.environment,
            files: invocation.files.into_iter().map(|(path, bytes)| (absolute(&path), bytes)).collect(),
            scratch: scratch.collect(),
            report: Some(Box::new(move |disk, command, _| {
                let read = |path: &Path| disk.read(&command.directory.join(path)).ok();
                let consulted = named_files(&command.argv, &command.environment, read);
                Ok(Discovered { read: read_headers(disk, &reports)?, consulted })
            })),
            ..Command::default()
        };
        let (cost, memory) = LINK;
        Action { cost, memory, ..Action::new(inputs, outputs, Work::Command(command)) }
    }

    /// A step that writes what `make` returns to `output`. `key` stands for all that it depends on beside `inputs`.
    pub(super) fn step(
        &self,
        graph: &Graph,
        key: &mut Hasher,
        inputs: Vec<FileId>,
        output: &Utf8Path,
        make: impl Fn(&dyn Disk, &mut Discovered) -> Result<Vec<u8>, String> + Send + Sync + 'static,
    ) -> Action {
        let key = key.field(env!("CARGO_PKG_VERSION")).field(STEP_FORMAT.to_le_bytes()).finish();
        let output = self.file(graph, output);
        let path = graph.path(output);
        let step = move |disk: &dyn Disk| {
            let mut discovered = Discovered::default();
            let bytes = make(disk, &mut discovered)?;
            disk.write(&path, &bytes).map_err(|error| error.to_string())?;
            Ok(discovered)
        };
        Action::new(inputs, vec![output], Work::Step(key, Box::new(step)))
    }
}

impl Planner<'_, '_> {
    pub(super) fn add(
        &mut self,
        graph: &mut Graph,
        kind: ActionKind,
        subject: &str,
        action: Action,
    ) -> Fallible<ActionId> {
        let (quiet, kind) = (kind == ActionKind::Plan, kind.name());
        graph.add(Action { kind, subject: subject.to_owned(), quiet, ..action }).map_err(|file| {
            let message =
                format!("`{subject}` and something else would both be built into {}", graph.path(file).display());
            Box::new(Failure(Diagnostic::error("name-collision", message, Some("rename one".to_owned()))))
        })
    }

    /// Adds a step that writes `bytes`.
    pub(super) fn add_text(
        &mut self,
        graph: &mut Graph,
        subject: &str,
        output: &Utf8Path,
        bytes: Vec<u8>,
    ) -> Fallible<()> {
        let action = self
            .context
            .step(graph, Hasher::default().field(&bytes), Vec::new(), output, move |_, _| Ok(bytes.clone()));
        self.add(graph, ActionKind::Plan, subject, action).map(drop)
    }
}

pub(super) fn command_of(action: &mut Action) -> Option<&mut Command> {
    if let Work::Command(command) = &mut action.work { Some(command) } else { None }
}

/// Adds to what a command discovers. `more` is given its output.
pub(super) fn also_report(
    action: &mut Action,
    more: impl Fn(&dyn Disk, &[u8], &mut Discovered) -> Result<(), String> + Send + Sync + 'static,
) {
    let Some(command) = command_of(action) else { return };
    let first = command.report.take();
    command.report = Some(Box::new(move |disk, command, output| {
        let mut discovered = first.as_ref().map(|first| first(disk, command, output)).transpose()?.unwrap_or_default();
        more(disk, output, &mut discovered).map(|()| discovered)
    }));
}

/// With no list, a header's edit would go unnoticed, so a missing one fails the compile.
fn read_headers(disk: &dyn Disk, reports: &[(PathBuf, HeaderReport)]) -> Result<Vec<PathBuf>, String> {
    let mut headers = Vec::new();
    for (path, report) in reports {
        let bytes =
            disk.read(path).map_err(|error| format!("the compiler did not list the headers that it read: {error}"))?;
        headers.extend(report.parse(&bytes)?);
    }
    Ok(headers)
}

/// The bytes of a step's result, which start with their format so that a file of another release is never misread.
pub(super) fn encode(value: &impl Serialize) -> Result<Vec<u8>, String> {
    postcard::to_stdvec(&(STEP_FORMAT, value)).map_err(|error| error.to_string())
}

pub(super) fn decode<T: DeserializeOwned>(disk: &dyn Disk, path: &Path) -> std::io::Result<T> {
    let bytes = disk.read(path)?;
    let value = postcard::take_from_bytes::<u32>(&bytes).ok().filter(|(format, _)| *format == STEP_FORMAT);
    let value = value.and_then(|(_, rest)| postcard::from_bytes(rest).ok());
    value.ok_or_else(|| std::io::Error::other(format!("{} was changed during the build", path.display())))
}

pub(super) fn digest_of(value: &impl Serialize) -> Digest {
    Digest::of(&encode(value).unwrap_or_default())
}
