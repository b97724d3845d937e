//! Events as one JSON object a line. docs/command-line.md lists the fields.

use std::io::Write;

use opforge::{ActionKind, Error, Event, Report, Timing};
use serde_json::{Value, json};

use crate::Output;

pub(crate) struct Json;

impl Output for Json {
    fn event(&mut self, event: &Event) {
        write(match event {
            Event::Waiting(directory) => json!({ "event": "waiting", "path": directory.to_string_lossy() }),
            Event::Changed(paths) => {
                json!({ "event": "changed", "paths": Vec::from_iter(paths.iter().map(|path| path.to_string_lossy())) })
            }
            Event::Diagnostic(diagnostic) => json!({
                "event": "diagnostic",
                "code": diagnostic.code,
                "severity": diagnostic.severity.name(),
                "message": diagnostic.message,
                "libraries": diagnostic.libraries,
                "symbol": diagnostic.symbol,
                "file": diagnostic.file.as_ref().map(|file| file.to_string_lossy()),
                "line": diagnostic.line,
                "notes": diagnostic.notes,
                "help": diagnostic.help,
            }),
            Event::Edge(edge) => {
                json!({ "event": "edge", "from": edge.from, "to": edge.to, "evidence": edge.evidence.name(), "symbols": edge.symbols })
            }
            Event::Finished(action, completion) => json!({
                "event": if action.kind == ActionKind::Stage { "stage" } else { "action" },
                "kind": action.kind.name(),
                "subject": action.subject,
                "output": action.output.to_string_lossy(),
                "status": completion.status.name(),
                "reason": action.reason,
                "command": action.command,
                "seconds": completion.duration.as_millis() as f64 / 1000.0,
                "failure": completion.failure,
                "messages": (!completion.messages.is_empty()).then(|| String::from_utf8_lossy(&completion.messages)),
            }),
            Event::Timings(timings) => {
                let step = |action: &Timing| json!({ "kind": action.kind.name(), "subject": action.subject, "seconds": action.duration.as_secs_f64() });
                let steps: Vec<Value> = timings.critical_path().map(step).collect();
                json!({ "event": "timings", "path": timings.path().to_string_lossy(), "critical-path": steps })
            }
            Event::Artifact(artifact) => {
                json!({ "event": "artifact", "name": artifact.name(), "path": artifact.path().to_string_lossy() })
            }
            _ => return,
        });
        // Whoever reads the events may not show them, and a compiler's error should not be lost.
        if let Event::Finished(_, completion) = event {
            let _ = std::io::stderr().write_all(&completion.messages);
        }
    }

    fn finish(&mut self, error: Option<&Error>) {
        finished(error.is_none());
    }
}

pub(crate) fn checked(report: &Report) {
    write(
        json!({ "event": "scan", "sources": report.sources, "unscanned": report.unscanned, "objects": report.objects }),
    );
    finished(report.success());
}

pub(crate) fn finished(success: bool) {
    write(json!({ "event": "finished", "success": success }));
}

/// Leaves out what is not known.
pub(crate) fn write(mut event: Value) {
    if let Some(fields) = event.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    crate::printing::print(&event.to_string());
}
