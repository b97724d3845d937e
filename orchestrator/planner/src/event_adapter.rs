//! Restates the engine's events for the caller.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use camino::Utf8Path;
use opforge_engine::{self as engine, Change, FileId, Graph, Notice, Outcome, Reason, Work};
use opforge_toolchains::tidy_output;

use crate::advice::explain;
use crate::event::{Action, ActionKind, Completion, Event, Progress, Status};
use crate::reporter::Reporter;
use crate::tool_paths;

/// An action's `kind` must be the name of an [`ActionKind`].
pub(crate) struct EventAdapter<'a, 'b> {
    /// Paths are shown from here.
    pub root: &'a Utf8Path,
    pub reporter: &'a mut Reporter<'b>,
}

impl engine::Planner for EventAdapter<'_, '_> {}

impl engine::Observer for EventAdapter<'_, '_> {
    fn observe(&mut self, graph: &Graph, notice: Notice<'_>) {
        let has_failed = matches!(notice.event, engine::Event::Finished(outcome) if outcome.failure.is_some());
        if notice.action.quiet && !has_failed {
            return;
        }
        let action = self.describe(graph, &notice);
        let event = match notice.event {
            engine::Event::Started => Event::Started(action),
            engine::Event::Postponed => Event::Postponed(action),
            engine::Event::Abandoned => Event::Abandoned(action),
            engine::Event::WouldRun => Event::Finished(
                action,
                Completion { status: Status::Planned, failure: None, messages: Vec::new(), duration: Duration::ZERO },
            ),
            engine::Event::Finished(outcome) => {
                return self.finish(action, notice.action.inputs.iter().map(|&file| graph.path(file)), outcome);
            }
        };
        self.reporter.emit(&event);
    }
}

impl EventAdapter<'_, '_> {
    fn describe(&self, graph: &Graph, &Notice { action, reason, progress, .. }: &Notice<'_>) -> Action {
        let shown = |file| {
            let path = graph.path(file);
            let short = path.strip_prefix(self.root).unwrap_or(&path);
            match (opforge_base::is_listing(&path), short.as_os_str().is_empty()) {
                (true, true) => "the project's directory".to_owned(),
                (true, false) => format!("the directory {}", short.components().as_path().display()),
                (false, _) => short.display().to_string(),
            }
        };
        Action {
            kind: ActionKind::named(&action.kind),
            subject: action.subject.clone(),
            output: graph.path(action.outputs[0]).to_path_buf(),
            command: if let Work::Command(command) = &action.work { command.argv.clone() } else { Vec::new() },
            reason: describe_reason(reason, shown),
            first_time: matches!(reason, Reason::NeverBuilt | Reason::NeverBuiltSo(_)),
            progress: Progress { finished: progress.finished, total: progress.total },
        }
    }

    fn finish(&mut self, action: Action, inputs: impl Iterator<Item = Arc<Path>>, outcome: &Outcome) {
        let mut messages = tidy_output(&outcome.output);
        if !messages.is_empty() && self.reporter.is_outside(self.root) {
            messages = tool_paths::absolute(&messages, self.root);
        }
        let failed = outcome.failure.as_ref().map(|_| (action.clone(), messages.clone()));
        if let Some(failure) = &outcome.failure {
            let text = String::from_utf8_lossy(&messages);
            self.reporter.record_failure(
                format!("error: cannot {} {}: {failure}\n{text}", action.kind.name(), action.subject)
                    .trim_end()
                    .to_owned(),
            );
        }
        let status = match outcome.origin {
            _ if outcome.failure.is_some() => Status::Failed,
            engine::Origin::Here => Status::Ran,
            engine::Origin::Cache(_) => Status::Cached,
            engine::Origin::Remote => Status::Remote,
        };
        let completion = Completion { status, failure: outcome.failure.clone(), messages, duration: outcome.duration };
        self.reporter.emit(&Event::Finished(action, completion));
        if let Some((action, messages)) = failed.filter(|(action, _)| action.kind != ActionKind::Generate) {
            explain(self.reporter, &action, inputs, &messages);
        }
    }
}

fn describe_reason(reason: &Reason, shown: impl Fn(FileId) -> String) -> String {
    let detail = |change: &Change| match change {
        Change::Argument { old: Some(old), new: Some(new) } => format!(": `{old}` became `{new}`"),
        Change::Argument { old: None, new: Some(new) } => format!(": `{new}` was added"),
        Change::Argument { old: Some(old), new: None } => format!(": `{old}` was removed"),
        Change::Variable(name) => format!(": the variable {name} has another value"),
        Change::Tool => ": its tool runs other programs, or with other arguments, than it did".to_owned(),
        Change::InputAdded(file) => format!(": it now uses {}", shown(*file)),
        Change::InputRemoved(file) => format!(": it no longer uses {}", shown(*file)),
        Change::Argument { .. } | Change::Other => String::new(),
    };
    match *reason {
        Reason::NeverBuilt => "it has not been built".to_owned(),
        Reason::NeverBuiltSo(ref change) => format!("it has not been built with this command{}", detail(change)),
        Reason::Unfinished => "its last run failed or was cut short".to_owned(),
        Reason::CommandChanged(ref change) => format!("its command changed{}", detail(change)),
        Reason::InputChanged(file) => format!("{} changed", shown(file)),
        Reason::InputAppeared(file) => format!("{} appeared where it had been looked for", shown(file)),
        Reason::InputVanished(file) => format!("{} is gone", shown(file)),
        Reason::InputOutdated(file) => format!("{} would be built again", shown(file)),
        Reason::OutputChanged(file) => format!("{} is not as it was built", shown(file)),
        Reason::Stated(ref reason) => reason.clone(),
        Reason::OutputMissing(file) => format!("{} is missing", shown(file)),
    }
}
