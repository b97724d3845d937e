//! `opforge check`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use opforge::{Baseline, Build, Diagnostic, Error, Event, Evidence, Report, Severity};
use opforge_planner::scanned::some;

use crate::arguments::{MessageFormat, Options, refuse};
use crate::human::paint;
use crate::printing::{print, save, say, show};
use crate::{Output, json};

/// Notes past these would push the errors off the screen.
const NOTES_SHOWN: usize = 12;

#[derive(Args)]
pub(crate) struct Arguments {
    /// Libraries, families or executables [default: all]
    names: Vec<String>,
    /// Also write the diagnostics to this file, for code scanning
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
    /// Fail only on the findings that this file does not have
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Record today's findings in this file, for --baseline
    #[arg(long, value_name = "FILE", conflicts_with_all = ["baseline", "names"])]
    write_baseline: Option<PathBuf>,
}

pub(crate) fn run(build: Build, arguments: &Arguments, options: &Options) -> Result<ExitCode, Error> {
    let build = &arguments.names.iter().fold(build, Build::only);
    let is_json = options.message_format == MessageFormat::Json;
    let on_event = |event: &Event| {
        if is_json {
            json::Json.event(event);
        }
    };
    if let Some(path) = arguments.write_baseline.as_ref().filter(|path| !Baseline::may_replace(path)) {
        refuse(format!("{} is not a baseline, and is left alone; delete it, or name another file", path.display()));
    }
    let result = match arguments.baseline.is_some() || arguments.write_baseline.is_some() {
        true => examine_against_baseline(build, arguments, options, on_event),
        false => examine(build, options, on_event),
    };
    match &result {
        Ok(report) if is_json => json::checked(report),
        Ok(report) => describe(report, options.verbose, options.existing.open(build).is_some()),
        Err(error) if is_json => json::Json.finish(Some(error)),
        Err(error) => show(error.diagnostics()),
    }
    let report = result?;
    if options.message_format == MessageFormat::Sarif {
        print(&report.to_sarif());
    }
    let mut written = arguments.sarif.as_ref().is_none_or(|path| save(path, &report.to_sarif()));
    if let Some(path) = arguments.write_baseline.as_ref().filter(|_| !options.dry_run) {
        written &= save(path, &Baseline::of(&report).to_string());
    }
    Ok(if report.success() && written { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

pub(super) fn examine(build: &Build, options: &Options, on_event: impl FnMut(&Event)) -> Result<Report, Error> {
    match options.existing.open(build) {
        Some(existing) => existing.check_with(on_event),
        None => build.check_with(on_event),
    }
}

/// Diagnostics are held back until it is known which are new.
fn examine_against_baseline(
    build: &Build,
    arguments: &Arguments,
    options: &Options,
    on_event: impl Fn(&Event),
) -> Result<Report, Error> {
    let other_events = |event: &Event| {
        if !matches!(event, Event::Diagnostic(_)) {
            on_event(event);
        }
    };
    let result = arguments.baseline.as_ref().map(Baseline::read).transpose().and_then(|baseline| {
        let mut report = match options.existing.open(build) {
            Some(existing) => existing.itemised().check_with(other_events)?,
            None => build.check_with(other_events)?,
        };
        let mended = baseline.unwrap_or_else(|| Baseline::of(&report)).apply(&mut report);
        // A check of some targets does not see the findings of the others.
        report.diagnostics.splice(..0, mended.filter(|_| arguments.names.is_empty()));
        Ok(report)
    });
    for diagnostic in result.as_ref().map_or_else(Error::diagnostics, |report| &report.diagnostics) {
        on_event(&Event::Diagnostic(diagnostic.clone()));
    }
    result
}

/// The worst comes last, where a terminal leaves it in view.
fn describe(report: &Report, verbose: bool, names_target: bool) {
    let with = |severity| report.diagnostics.iter().filter(move |diagnostic| diagnostic.severity == severity);
    let mut notes: Vec<&Diagnostic> = with(Severity::Note).collect();
    notes.sort_by_key(|note| {
        (note.code != "baseline", note.code == "undeclared-use", std::cmp::Reverse(note.libraries.len()))
    });
    let hidden = notes.split_off(if verbose { notes.len() } else { notes.len().min(NOTES_SHOWN) }).len();
    for edge in report.edges.iter().filter(|edge| verbose && edge.evidence != Evidence::Declared) {
        print(&format!("{} → {} ({}): {}", edge.from, edge.to, edge.evidence.name(), edge.symbols.join(", ")));
    }
    show(notes.into_iter().chain(with(Severity::Warning)).chain(with(Severity::Error)));

    let pairs: std::collections::HashSet<_> = report.edges.iter().map(|edge| (&edge.from, &edge.to)).collect();
    let (errors, warnings) = (with(Severity::Error).count(), with(Severity::Warning).count());
    let (style, unscanned) = (console::Style::new(), report.unscanned);
    let label = match (errors, unscanned) {
        (0, 0) => paint(style.clone().green(), "checked"),
        (0, _) => paint(style.clone().yellow(), "checked"),
        _ => paint(style.clone().red(), "checked"),
    };
    let mut text = format!(
        "{label}{}: {}, {}, {} up to date; {}; {}, {}",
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
    if !report.known.is_empty() {
        text += &format!(", and {} in the baseline", report.known.len());
    }
    if hidden > 0 {
        text += &format!("\n-v shows {} more", some(hidden, "note"));
    }
    if let Some(worst) =
        with(Severity::Error).chain(with(Severity::Warning)).find(|it| Diagnostic::explain(&it.code).is_some())
    {
        text += &format!("\n`opforge explain {}` says more", worst.code);
    }
    say(&text);
}
