//! Restates the engine's events for the caller, and turns the messages of failed links into diagnostics.

use opforge_engine::{self as engine, ActionId, Change, FileId, Graph, Outcome, Reason, Work};
use opforge_linkage::{Code, Diagnostic, Severity, readable};
use opforge_toolchains::{tidy_output, undefined_device_symbols, unresolved_symbols};

use super::Planner;
use crate::event::{Action, ActionKind, Completion, Event, Progress, Status};

impl engine::Observer for Planner<'_, '_> {
    fn observe(&mut self, graph: &Graph, event: engine::Event<'_>, progress: engine::Progress) {
        let progress = Progress { finished: progress.finished, total: progress.total };
        match event {
            engine::Event::Started(id, reason) => {
                if !graph[id].quiet {
                    self.reporter.emit(&Event::Started(self.describe(graph, id, &reason, progress)));
                }
                self.reasons.insert(id, reason);
            }
            engine::Event::Postponed(id) => {
                let reason = self.reasons.get(&id).unwrap_or(&Reason::NeverBuilt);
                self.reporter.emit(&Event::Postponed(self.describe(graph, id, reason, progress)));
            }
            engine::Event::WouldRun(id, reason) if !graph[id].quiet => {
                let completion = Completion {
                    status: Status::Planned,
                    failure: None,
                    messages: Vec::new(),
                    duration: Default::default(),
                };
                self.reporter.emit(&Event::Finished(self.describe(graph, id, &reason, progress), completion));
            }
            engine::Event::Finished(id, outcome) if !graph[id].quiet || outcome.failure.is_some() => {
                let reason = self.reasons.remove(&id).unwrap_or(Reason::NeverBuilt);
                self.finish(self.describe(graph, id, &reason, progress), outcome);
            }
            engine::Event::WouldRun(..) | engine::Event::Finished(..) => {}
        }
    }
}

impl Planner<'_, '_> {
    fn describe(&self, graph: &Graph, id: ActionId, reason: &Reason, progress: Progress) -> Action {
        let (label, root) = (&self.labels[id.index()], &self.context.workspace.paths.root);
        let shown = |file| {
            let path = graph.path(file);
            path.strip_prefix(root).unwrap_or(&path).display().to_string()
        };
        Action {
            kind: label.kind,
            subject: label.subject.clone(),
            output: graph.path(graph[id].outputs[0]).to_path_buf(),
            command: if let Work::Command(command) = &graph[id].work { command.argv.clone() } else { Vec::new() },
            reason: say(reason, shown),
            first_time: matches!(reason, Reason::NeverBuilt | Reason::NeverBuiltSo(_)),
            progress,
        }
    }

    fn finish(&mut self, action: Action, outcome: &Outcome) {
        let messages = tidy_output(&outcome.output).to_vec();
        let mut hazards = Vec::new();
        if let Some(failure) = &outcome.failure {
            let text = String::from_utf8_lossy(&messages);
            self.reporter.record_failure(
                format!("error: cannot {} {}: {failure}\n{text}", action.kind.name(), action.subject)
                    .trim_end()
                    .to_owned(),
            );
            hazards = explain(&action, &messages);
        }
        let status = if outcome.failure.is_some() { Status::Failed } else { Status::Ran };
        let completion = Completion { status, failure: outcome.failure.clone(), messages, duration: outcome.duration };
        self.reporter.emit(&Event::Finished(action, completion));
        self.context.workspace.report(self.reporter, hazards);
    }
}

fn say(reason: &Reason, shown: impl Fn(FileId) -> String) -> String {
    let detail = |change: &Change| match change {
        Change::Argument { old: Some(old), new: Some(new) } => format!(": `{old}` became `{new}`"),
        Change::Argument { old: None, new: Some(new) } => format!(": `{new}` was added"),
        Change::Argument { old: Some(old), new: None } => format!(": `{old}` was removed"),
        Change::Variable(name) => format!(": the variable {name} has another value"),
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
        Reason::OutputMissing(file) => format!("{} is missing", shown(file)),
    }
}

fn explain(action: &Action, messages: &[u8]) -> Vec<Diagnostic> {
    let library = action.subject.as_str();
    let (code, symbols, clause, help) = match action.kind {
        ActionKind::Link => (
            Code::UnresolvedSymbol,
            unresolved_symbols(messages),
            "which the linker did not find",
            "define it, or name the library that has it in `deps` or `link-flags`",
        ),
        ActionKind::DeviceLink => (
            Code::DeviceSymbol,
            undefined_device_symbols(messages),
            "in device code, which cannot call into another shared library",
            "define it in a header, or in a static or object library that this one depends on",
        ),
        _ => return Vec::new(),
    };
    let diagnostic = |symbol: String| {
        let comma = if code == Code::UnresolvedSymbol { "," } else { "" };
        let message = format!("`{library}` uses `{symbol}`{comma} {clause}");
        Diagnostic::new(code, Severity::Error, message, help).libraries([library]).symbol(&symbol)
    };
    symbols.iter().map(|symbol| readable(symbol)).map(diagnostic).collect()
}
