//! What a build reports while it runs.

use std::path::PathBuf;
use std::time::Duration;

pub use crate::action_kind::ActionKind;
use crate::diagnostic::Diagnostic;
use crate::outcome::Artifact;
use crate::report::Edge;
use crate::timings::Timings;

/// One thing that happened. Actions that are up to date have no events.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// Another build is using this build directory, and this one waits for it.
    Waiting(PathBuf),
    /// While watching: a build begins because of these files. There are none for the first, or if events were lost.
    Changed(Vec<PathBuf>),
    /// A problem or a remark.
    Diagnostic(Diagnostic),
    /// From a check: one library uses or declares another.
    Edge(Edge),
    /// An action has started.
    Started(Action),
    /// A running action was ended for want of memory, and will run again with more room.
    Postponed(Action),
    /// An action that had started has stopped with no result: it was a stage that failed or was started on a wrong
    /// guess, it waits for its stages, or a newer save has outdated it. It may start again.
    Abandoned(Action),
    /// An action has ended or, in a dry run, would run.
    Finished(Action, Completion),
    /// Where the time went, if `Build::timings` asks.
    Timings(Timings),
    /// A library or executable is ready. These come last, and only on success.
    Artifact(Artifact),
}

/// One step of a build.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Action {
    /// What it does.
    pub kind: ActionKind,
    /// The source that it compiles, or the library that it is for.
    pub subject: String,
    /// The file that it makes, by which it can be told from the others.
    pub output: PathBuf,
    /// The program and its arguments; empty if opforge does the work itself.
    pub command: Vec<String>,
    /// Why it is not up to date.
    pub reason: String,
    /// Whether the build directory has no result of it from before.
    pub first_time: bool,
    /// How far the build had come at this event.
    pub progress: Progress,
}

/// How an action ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Completion {
    /// Whether it worked.
    pub status: Status,
    /// Why it failed.
    pub failure: Option<String>,
    /// All that the tool printed, in its own encoding.
    pub messages: Vec<u8>,
    /// By the wall clock.
    pub duration: Duration,
}

/// Whether an action worked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// It ran and succeeded.
    Ran,
    /// Its result came from a cache.
    Cached,
    /// It ran on a server and succeeded.
    Remote,
    /// It ran and failed.
    Failed,
    /// It would run, but this is a dry run.
    Planned,
}

/// A count of actions. The total falls as actions prove up to date, and rises once the links are planned.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// Those that have ended.
    pub finished: usize,
    /// Those, and the ones that may still run.
    pub total: usize,
}

impl Status {
    /// As in JSON events.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ran => "ran",
            Self::Cached => "cached",
            Self::Remote => "remote",
            Self::Failed => "failed",
            Self::Planned => "planned",
        }
    }
}
