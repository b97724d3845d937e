//! `opforge explain`.

use std::process::ExitCode;

use opforge::{Build, Diagnostic, Error, Event};

use crate::printing::{print, say, show};

/// Prints a diagnostic's page, or why a target would be rebuilt. That is a dry run, so it cannot differ from a build.
pub(crate) fn run(build: Build, subject: Option<&str>) -> Result<ExitCode, Error> {
    let Some(subject) = subject else {
        let summary = |code| {
            Diagnostic::explain(code)
                .and_then(|page| page.lines().next()?.split_once(": "))
                .map_or("", |(_, title)| title)
        };
        for code in Diagnostic::codes() {
            print(&format!("{code:<20} {}", summary(code)));
        }
        return Ok(ExitCode::SUCCESS);
    };
    if let Some(page) = Diagnostic::explain(subject) {
        print(page);
        return Ok(ExitCode::SUCCESS);
    }
    let mut is_up_to_date = true;
    let result = build.only(subject).dry_run(true).run_with(|event| {
        if let Event::Finished(action, _) = event {
            is_up_to_date = false;
            print(&format!("{} {}: {}", action.kind.name(), action.subject, action.reason));
        }
    });
    if let Err(error) = &result {
        show(error.diagnostics());
        if error.kind() == opforge::ErrorKind::Usage {
            let codes = Diagnostic::codes().collect::<Vec<_>>().join(", ");
            say(&format!("nor is `{subject}` the code of a diagnostic, which are: {codes}"));
        }
    } else if is_up_to_date {
        print(&format!("{subject} is up to date"));
    }
    result.map(|_| ExitCode::SUCCESS)
}
