//! `check`, `graph` and `explain`: the commands that look and do not build.

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use opforge::{Build, Diagnostic, Error, Event, Evidence, Report, Severity};

use crate::arguments::{GraphFormat, MessageFormat, Options};
use crate::human::{paint, some};
use crate::{Output, json};

/// Notes past these would push the errors off the screen.
const NOTES_SHOWN: usize = 12;

pub(crate) fn check(build: &Build, options: &Options, sarif: Option<&Path>) -> Result<ExitCode, Error> {
    let is_json = options.message_format == MessageFormat::Json;
    let result = examine(build, options, |event| {
        if is_json {
            json::Json.event(event);
        }
    });
    match &result {
        Ok(report) if is_json => json::checked(report),
        Ok(report) => describe(report, options.verbose, options.foreign.existing(build).is_some()),
        Err(error) if is_json => json::Json.finish(Some(error)),
        Err(error) => show(error.diagnostics()),
    }
    let report = result?;
    if options.message_format == MessageFormat::Sarif {
        print(&report.to_sarif());
    }
    let written = sarif.is_none_or(|path| save(path, &report.to_sarif()));
    Ok(if report.success() && written { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn examine(build: &Build, options: &Options, on_event: impl FnMut(&Event)) -> Result<Report, Error> {
    match options.foreign.existing(build) {
        Some(existing) => existing.check_with(on_event),
        None => build.check_with(on_event),
    }
}

/// The worst comes last, where a terminal leaves it in view.
fn describe(report: &Report, verbose: bool, names_target: bool) {
    let with = |severity| report.diagnostics.iter().filter(move |diagnostic| diagnostic.severity == severity);
    let mut notes: Vec<&Diagnostic> = with(Severity::Note).collect();
    notes.sort_by_key(|note| (note.code == "undeclared-use", std::cmp::Reverse(note.libraries.len())));
    let hidden = notes.split_off(if verbose { notes.len() } else { notes.len().min(NOTES_SHOWN) }).len();
    for edge in report.edges.iter().filter(|edge| verbose && edge.evidence != Evidence::Declared) {
        print(&format!("{} → {} ({}): {}", edge.from, edge.to, edge.evidence.name(), edge.symbols.join(", ")));
    }
    show(notes.into_iter().chain(with(Severity::Warning)).chain(with(Severity::Error)));

    let pairs: std::collections::HashSet<_> = report.edges.iter().map(|edge| (&edge.from, &edge.to)).collect();
    let (errors, warnings) = (with(Severity::Error).count(), with(Severity::Warning).count());
    let (style, unscanned) = (console::Style::new(), report.unscanned);
    let verdict = match (errors, unscanned) {
        (0, 0) => paint(style.clone().green(), "checked"),
        (0, _) => paint(style.clone().yellow(), "checked"),
        _ => paint(style.clone().red(), "checked"),
    };
    let mut text = format!(
        "{verdict}{}: {}, {}, {} up to date; {}; {}, {}",
        if names_target { format!(" for {}", report.target()) } else { String::new() },
        some(report.sources, "source"),
        if unscanned == 0 {
            "0 not scanned".to_owned()
        } else {
            paint(style.yellow(), &format!("{unscanned} NOT SCANNED")).to_string()
        },
        some(report.objects, "object"),
        some(pairs.len(), "edge"),
        some(errors, "error"),
        some(warnings, "warning"),
    );
    if hidden > 0 {
        text += &format!("\n-v shows {} more", some(hidden, "note"));
    }
    if let Some(worst) =
        with(Severity::Error).chain(with(Severity::Warning)).find(|it| Diagnostic::explain(&it.code).is_some())
    {
        text += &format!("\n`opforge explain {}` says more", worst.code);
    }
    let _ = writeln!(std::io::stderr(), "{text}");
}

/// A graph is most wanted when something is wrong with it, so hazards do not stop it.
pub(crate) fn graph(
    build: &Build,
    options: &Options,
    format: Option<GraphFormat>,
    output: Option<&Path>,
) -> Result<ExitCode, Error> {
    let report = examine(build, options, |_| {}).inspect_err(|error| show(error.diagnostics()))?;
    let by_name = match output.and_then(Path::extension).and_then(|extension| extension.to_str()) {
        Some("html" | "htm") => GraphFormat::Html,
        Some("json") => GraphFormat::Json,
        _ if options.message_format == MessageFormat::Json => GraphFormat::Json,
        _ => GraphFormat::Dot,
    };
    let text = match format.unwrap_or(by_name) {
        GraphFormat::Dot => report.to_dot(),
        GraphFormat::Json => report.to_json(),
        GraphFormat::Html => report.to_html(),
    };
    show(
        report
            .diagnostics
            .iter()
            .filter(|diagnostic| diagnostic.code == "scan" && diagnostic.severity > Severity::Note),
    );
    match output {
        Some(path) if !save(path, &text) => return Ok(ExitCode::FAILURE),
        Some(_) => {}
        None => print(&text),
    }
    Ok(ExitCode::SUCCESS)
}

/// Prints a diagnostic's page, or why a target would be rebuilt. That is a dry run, so it cannot differ from a build.
pub(crate) fn explain(build: Build, subject: Option<&str>) -> Result<ExitCode, Error> {
    let Some(subject) = subject else {
        let summary = |code| {
            Diagnostic::explain(code)
                .and_then(|page| page.lines().next()?.split_once(": "))
                .map_or("", |(_, title)| title)
        };
        Diagnostic::codes().for_each(|code| print(&format!("{code:<20} {}", summary(code))));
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
            let _ = writeln!(std::io::stderr(), "nor is `{subject}` the code of a diagnostic, which are: {codes}");
        }
    } else if is_up_to_date {
        print(&format!("{subject} is up to date"));
    }
    result.map(|_| ExitCode::SUCCESS)
}

pub(crate) fn show<'a>(diagnostics: impl IntoIterator<Item = &'a Diagnostic>) {
    for diagnostic in diagnostics {
        let _ = writeln!(std::io::stderr(), "{}\n", diagnostic.render(console::colors_enabled_stderr()));
    }
}

/// A reader that has gone away, such as `head`, is no error.
pub(crate) fn print(text: &str) {
    let _ = writeln!(std::io::stdout(), "{}", text.trim_end());
}

fn save(path: &Path, text: &str) -> bool {
    let result = std::fs::write(path, text);
    result
        .inspect_err(|error| _ = writeln!(std::io::stderr(), "error: cannot write {}: {error}", path.display()))
        .is_ok()
}
