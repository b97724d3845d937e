//! Faster ways to the result of a compile or a device link: precompiled headers, and icpx's stages as actions.
//!
//! The action keeps the driver's command and key, so its result is found in a record or a cache whichever way it was
//! made. Only when it has to run does the engine ask for a [`FastPath`].
//!
//! Each fast path is written as one function, from its first stage to its last. [`Planning::need`] leaves that function
//! while a round of actions has not run, and the engine calls it again from the top afterwards.

mod cxx;
mod memo;
mod sets;
mod stage;
mod sycl_compile;
mod sycl_link;

use camino::{Utf8Path, Utf8PathBuf};
use opforge_base::Disk;
use opforge_engine::{Action, Command, FastPath, FileId, Graph, Round, Step};
use opforge_toolchains::{Declined, Language, Stage};
use rustc_hash::FxHashSet;

use super::builtin::Builtin;
use super::rules::{CommandRule, OptionsId, Purpose, Runner};
use crate::event::ActionKind;
use crate::paths::remove_in;
pub(super) use memo::Memos;
pub(super) use sets::{Sets, choose_sets};
pub(super) use stage::{StagePolicy, StageRule, pack_images};

pub(super) fn of<'a>(runner: &'a Runner, command: &Command) -> Option<Box<dyn FastPath + 'a>> {
    let CommandRule { purpose, language, reports } = command.rule.value();
    match (purpose, language?) {
        (Purpose::Compile(rule), Language::Sycl) => Some(Box::new(sycl_compile::SyclCompile { runner, rule, reports })),
        (Purpose::Compile(rule), _) if rule.precompiled.is_some() => Some(Box::new(cxx::CxxCompile { runner, rule })),
        (Purpose::DeviceLink(rule), Language::Sycl) => Some(Box::new(sycl_link::SyclLink { runner, rule })),
        _ => None,
    }
}

/// Deletes the precompiled headers and the stages' files that no action of `outputs` can use any more.
pub(super) fn remove_unused<'a>(runner: &Runner, sets: &Sets, outputs: impl Iterator<Item = &'a Utf8PathBuf>) {
    let outputs: FxHashSet<&str> = outputs.filter_map(|output| output.file_name()).collect();
    let [precompiled, stages] =
        [runner.paths.precompiled(), runner.paths.stages()].map(|it| runner.paths.absolute(&it));
    // What stays only takes room.
    let _ = remove_in(precompiled.as_ref(), |name| sets.names.values().all(|used| used != name));
    let _ =
        remove_in(stages.as_ref(), |name| name != "probes" && !name.starts_with("probe-") && !outputs.contains(name));
}

/// Runs a command, and gives what it printed unless it failed.
type Run<'a> = &'a mut dyn FnMut(&Command) -> Option<Vec<u8>>;

/// Why a fast path cannot be taken yet, or at all.
enum Stop {
    Wait(Box<Round>),
    Decline(Declined),
}

impl From<Declined> for Stop {
    fn from(reason: Declined) -> Self {
        Self::Decline(reason)
    }
}

/// What actions are for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// A part of the command's own work.
    Stage,
    /// A comparison of the stages with the driver, which is not shown.
    Probe,
    Precompile,
}

/// One call of [`FastPath::next`].
#[derive(Clone, Copy)]
struct Planning<'a> {
    runner: &'a Runner,
    disk: &'a dyn Disk,
    /// The driver's.
    command: &'a Command,
    graph: &'a Graph,
    is_done: &'a dyn Fn(FileId) -> bool,
    language: Language,
    options: OptionsId,
    /// Names the source, the library or the headers.
    subject: &'a str,
    role: Role,
}

impl Planning<'_> {
    fn need(&self, round: Round) -> Result<(), Stop> {
        match round.needed.iter().all(|action| (self.is_done)(action.outputs[0])) {
            true => Ok(()),
            false => Err(Stop::Wait(Box::new(round))),
        }
    }

    fn round(&self, stages: impl IntoIterator<Item = Stage>) -> Round {
        let needed = stages.into_iter().map(|stage| self.action(stage)).collect();
        Round { needed, is_exact: self.role == Role::Stage, ..Round::default() }
    }

    fn builtin(&self, builtin: &Builtin, inputs: &[Utf8PathBuf], output: &Utf8Path) -> Action {
        let action = self.runner.builtin(self.graph, builtin, self.runner.files(self.graph, inputs), output);
        Action { kind: ActionKind::Plan.name().into(), quiet: true, is_stage: self.role == Role::Stage, ..action }
    }

    /// The driver must find a source before it lists its stages.
    fn need_files(&self, files: impl IntoIterator<Item = (Utf8PathBuf, Vec<u8>)>) -> Result<(), Stop> {
        let write = |(path, bytes): (Utf8PathBuf, _)| self.builtin(&Builtin::Write(bytes), &[], &path);
        self.need(Round { needed: files.into_iter().map(write).collect(), ..Round::default() })
    }

    fn read(&self, path: &Utf8Path) -> Result<Vec<u8>, Declined> {
        self.disk.read(self.runner.paths.absolute(path).as_ref()).map_err(|_| "a stage's file is gone")
    }

    /// A probe or a precompiled header that failed leaves its outputs empty.
    fn is_made(&self, path: &Utf8Path) -> bool {
        matches!(self.disk.stamp(self.runner.paths.absolute(path).as_ref()), Ok(Some(stamp)) if stamp.size > 0)
    }

    /// Declines a command that stages cannot serve.
    fn require_stages(&self) -> Result<(), Declined> {
        if self.runner.toolchain.is_wrapped(self.language) {
            return Err("the compiler is behind a script or a launcher");
        }
        self.require_known_files()?;
        self.runner.toolchain.require_stages()
    }

    fn require_known_files(&self) -> Result<(), Declined> {
        match self.key_options() {
            Some(_) => Ok(()),
            None => Err("a flag has the compiler read or write more files"),
        }
    }

    fn key_options(&self) -> Option<opforge_engine::KeyOptions> {
        self.runner.cache_policy(self.command)?.key_options(self.disk, self.command)
    }

    /// `instead` says what happens if the fast path is declined.
    fn conclude(&self, result: Result<(), Stop>, instead: &str) -> Step {
        match result {
            Ok(()) => Step::Take,
            Err(Stop::Wait(round)) => Step::Wait(round),
            Err(Stop::Decline(reason)) => {
                tracing::info!("{}: {instead}, since {reason}", self.subject);
                Step::Decline
            }
        }
    }
}

/// One more process of the same action as `whole`.
fn part(whole: &Command, argv: Vec<String>) -> Command {
    Command { argv, directory: whole.directory.clone(), environment: whole.environment.clone(), ..Command::default() }
}

fn copy(runner: &Runner, disk: &dyn Disk, from: &Utf8Path, to: &Utf8Path) -> Option<()> {
    let bytes = disk.read(runner.paths.absolute(from).as_ref()).ok()?;
    disk.write(runner.paths.absolute(to).as_ref(), &bytes).ok()
}
