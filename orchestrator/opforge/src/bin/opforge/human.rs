//! Events for people, on standard error: a live display on a terminal, and a line for each action elsewhere.

use std::io::Write;
use std::time::Instant;

use console::Style;
use opforge::{Action, ActionKind, Completion, Diagnostic, Error, ErrorKind, Event, Severity, Status};
use opforge_planner::scanned::some;

use crate::Output;
use crate::arguments::Options;
use crate::progress::Display;

pub(crate) struct Human {
    display: Option<Display>,
    verbose: bool,
    dry_run: bool,
    start: Instant,
    /// What opforge mends by itself is worth saying only in a build that makes something new.
    held_notes: Vec<Diagnostic>,
    finished: Vec<(ActionKind, Status)>,
    errors: usize,
}

impl Human {
    pub(crate) fn new(options: &Options) -> Self {
        Self {
            display: Display::on_terminal().filter(|_| !options.dry_run),
            verbose: options.verbose,
            dry_run: options.dry_run,
            start: Instant::now(),
            held_notes: Vec::new(),
            finished: Vec::new(),
            errors: 0,
        }
    }

    /// In one piece, so that nothing comes between a tool's lines. A closed stream does not stop the build.
    fn print(&self, text: &[u8]) {
        let write = || std::io::stderr().write_all(text);
        let _ = self.display.as_ref().map_or_else(write, |display| display.suspend(write));
    }

    fn diagnose(&self, diagnostic: &Diagnostic) {
        self.print(format!("{}\n\n", crate::printing::render(diagnostic)).as_bytes());
    }

    fn report(&mut self, action: &Action, completion: &Completion) {
        self.finished.push((action.kind, completion.status));
        let mut text = String::new();
        let has_messages = !completion.messages.trim_ascii().is_empty();
        if let Some(failure) = &completion.failure {
            text += &format!(
                "{}: cannot {} {}: {failure}\n",
                paint(Style::new().red(), "error"),
                action.kind.name(),
                action.subject
            );
        } else if self.display.is_none() || self.verbose || has_messages {
            let reason = if self.verbose { format!(" ({})", action.reason) } else { String::new() };
            let (finished, total) = (action.progress.finished, action.progress.total);
            let ran_elsewhere = matches!(completion.status, Status::Cached | Status::Remote);
            let origin = if ran_elsewhere { format!(" ({})", completion.status.name()) } else { String::new() };
            text += &format!("[{finished}/{total}] {} {}{origin}{reason}\n", action.kind.name(), action.subject);
        }
        if self.verbose && !action.command.is_empty() {
            text += &opforge_toolchains::Invocation::show(&action.command);
            text += "\n";
        }
        if completion.status == Status::Planned {
            crate::printing::write_out(&text);
        } else if has_messages {
            // A Windows console refuses bytes that are not UTF-8.
            let messages = if cfg!(windows) {
                String::from_utf8_lossy(&completion.messages).into_owned().into_bytes()
            } else {
                completion.messages.clone()
            };
            self.print(&[text.as_bytes(), messages.trim_ascii_end(), b"\n"].concat());
        } else if !text.is_empty() {
            self.print(text.as_bytes());
        }
    }

    fn summary(&self, error: Option<&Error>) -> Option<String> {
        let count = |wanted: &dyn Fn(ActionKind, Status) -> bool| {
            self.finished.iter().filter(|(kind, status)| wanted(*kind, *status)).count()
        };
        let (green, red) = (Style::new().green(), Style::new().red());
        let mut compiles = some(count(&|kind, _| kind == ActionKind::Compile), "compile");
        for origin in [Status::Cached, Status::Remote] {
            let count = count(&|kind, status| (kind, status) == (ActionKind::Compile, origin));
            compiles.extend((count > 0).then(|| format!(" ({count} {})", origin.name())));
        }
        let links = match count(&|kind, _| matches!(kind, ActionKind::Link | ActionKind::Archive)) {
            0 => "no link".to_owned(),
            links => some(links, "link"),
        };
        Some(match (error.map(Error::kind), count(&|_, status| status == Status::Failed)) {
            (Some(ErrorKind::Usage), _) => return None,
            (Some(ErrorKind::Cancelled), _) => {
                format!("{}: the next build goes on from here", paint(red, "interrupted"))
            }
            (Some(_), 0) => format!("{}: {}", paint(red, "stopped"), some(self.errors, "error")),
            (Some(_), failed) => {
                let hint = if self.verbose { "" } else { "; -v shows the commands" };
                format!("{}: {} failed{hint}", paint(red, "stopped"), some(failed, "action"))
            }
            (None, _) if self.finished.is_empty() => format!("{}: nothing to do", paint(green, "up to date")),
            (None, _) if self.dry_run => format!("{}: {compiles} and {links} would run", paint(green, "dry run")),
            (None, _) => format!(
                "{}: {compiles} and {links} in {:.1} s",
                paint(green, "finished"),
                self.start.elapsed().as_secs_f64()
            ),
        })
    }
}

impl Output for Human {
    fn event(&mut self, event: &Event) {
        match event {
            Event::Waiting(directory) => {
                self.print(format!("waiting for another build in {}\n", directory.display()).as_bytes())
            }
            Event::Postponed(Action { kind, subject, .. }) => {
                self.print(format!("short of memory: will {} {subject} again with more room\n", kind.name()).as_bytes())
            }
            Event::Diagnostic(diagnostic) if diagnostic.severity > Severity::Note || self.verbose => {
                self.errors += usize::from(diagnostic.severity == Severity::Error);
                self.diagnose(diagnostic);
            }
            // Inferring edges is the normal course of things.
            Event::Diagnostic(note) if note.code != "undeclared-use" => self.held_notes.push(note.clone()),
            Event::Started(action) => {
                if action.first_time {
                    for note in &std::mem::take(&mut self.held_notes) {
                        self.diagnose(note);
                    }
                }
                if let Some(display) = &mut self.display {
                    display.start(action);
                }
            }
            Event::Timings(timings) => self.print(timings.to_string().as_bytes()),
            Event::Abandoned(action) => {
                if let Some(display) = &mut self.display {
                    display.finish(action);
                }
            }
            Event::Finished(action, completion) => {
                if let Some(display) = &mut self.display {
                    display.finish(action);
                }
                self.report(action, completion);
            }
            _ => {}
        }
    }

    fn finish(&mut self, error: Option<&Error>) {
        self.display = None;
        if let Some(summary) = self.summary(error) {
            self.print(format!("{summary}\n").as_bytes());
        }
    }
}

pub(crate) fn paint(style: Style, text: &str) -> String {
    style.for_stderr().bold().apply_to(text).to_string()
}
