//! `opforge compdb`.

use std::path::Path;
use std::process::ExitCode;

use opforge::{Build, Error, Event, Severity};

use crate::arguments::{MessageFormat, Options};
use crate::printing::{say, show};
use crate::{interruption, json, output};

pub(crate) fn run(build: Build, options: &Options, path: Option<&Path>) -> Result<ExitCode, Error> {
    let (mut output, is_json) = (output(options), options.message_format == MessageFormat::Json);
    let result = build.cancel_on(interruption()).compdb_with(path, |event| match event {
        // A build holds notes back until it makes something new.
        Event::Diagnostic(note) if note.severity == Severity::Note && !is_json => show([note]),
        _ => output.event(event),
    });
    match &result {
        Ok(path) if is_json => json::write(serde_json::json!({ "event": "compdb", "path": path.to_string_lossy() })),
        Ok(path) => {
            let verb = if options.dry_run { "would write" } else { "wrote" };
            say(&format!("{verb} {}", path.display()));
        }
        Err(_) => {}
    }
    if is_json || result.is_err() {
        output.finish(result.as_ref().err());
    }
    result.map(|_| ExitCode::SUCCESS)
}
