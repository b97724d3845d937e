//! All that is printed, in ninja's words: messages, and the status of each command as it starts and ends.

mod progress;
mod terminal;

use std::fmt::Display;
use std::io::Write;

use crate::error::{Error, Result};
use crate::manifest::{CONSOLE, EdgeId, Word};
use crate::scan::Scan;
pub(crate) use progress::Progress;
use terminal::Terminal;

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Verbosity {
    Quiet,
    #[default]
    Normal,
    Verbose,
}

/// Why some of the output was not written. The build goes on, and fails at its end.
pub(crate) static LOST_OUTPUT: std::sync::OnceLock<std::io::Error> = std::sync::OnceLock::new();

/// Writes to standard output. A reader that has gone away is no error.
pub(crate) fn print(bytes: impl AsRef<[u8]>) {
    let mut output = std::io::stdout().lock();
    // A Windows console refuses what is not UTF-8.
    let bytes = match cfg!(windows) && std::io::IsTerminal::is_terminal(&output) {
        true => &String::from_utf8_lossy(bytes.as_ref()).into_owned().into_bytes(),
        false => bytes.as_ref(),
    };
    if let Err(error) = output.write_all(bytes).and_then(|()| output.flush())
        && error.kind() != std::io::ErrorKind::BrokenPipe
    {
        let _ = LOST_OUTPUT.set(error);
    }
}

pub(crate) fn print_stderr(text: impl Display) {
    let _ = std::io::stderr().write_all(text.to_string().as_bytes());
}

pub(crate) fn inform(message: impl Display) {
    print(format!("ninja: {message}\n"));
}

pub(crate) fn warn(message: impl Display) {
    print_stderr(format_args!("ninja: warning: {message}\n"));
}

pub(crate) fn print_error(error: &Error) {
    error.warnings.iter().for_each(warn);
    print_stderr(format_args!("ninja: {}: {error}\n", if error.is_fatal { "fatal" } else { "error" }));
}

pub(crate) struct Status {
    pub progress: Progress,
    verbosity: Verbosity,
    terminal: Terminal,
}

impl Status {
    pub(crate) fn new(verbosity: Verbosity, jobs: usize) -> Self {
        Self { progress: Progress::new(jobs), verbosity, terminal: Terminal::new(verbosity == Verbosity::Normal) }
    }

    /// `now` is in milliseconds after the run began.
    pub(crate) fn started(&mut self, scan: &Scan, edge: EdgeId, now: i32) -> Result {
        self.progress.start(now);
        let is_console = scan.graph.manifest[edge].pool == CONSOLE;
        if is_console || self.terminal.overwrites {
            self.announce(scan, edge)?;
        }
        if is_console {
            self.terminal.lend();
        }
        Ok(())
    }

    /// The progress must know of it already.
    pub(crate) fn finished(&mut self, scan: &Scan, edge: EdgeId, code: i32, output: &[u8]) -> Result {
        let graph = &scan.graph;
        match graph.manifest[edge].pool {
            CONSOLE => self.terminal.take_back(),
            _ => self.announce(scan, edge)?,
        }
        self.progress.running -= 1;
        if code != 0 {
            let (red, plain) = if self.terminal.has_color { ("\x1b[31m", "\x1b[0m") } else { ("", "") };
            let mut text = format!("{red}FAILED: [code={code}] {plain}").into_bytes();
            for &output in graph.outputs(edge) {
                text.extend(graph.path(output).iter().chain(b" "));
            }
            self.terminal.paragraph(&[&text, &b"\n"[..], &graph.manifest.binding(edge, Word::COMMAND), b"\n"].concat());
        }
        match self.terminal.has_color {
            _ if output.is_empty() => {}
            true => self.terminal.paragraph(output),
            false => self.terminal.paragraph(&terminal::without_escapes(output)),
        }
        Ok(())
    }

    /// Leaves the cursor at the start of a line.
    pub(crate) fn conclude(&mut self) {
        self.terminal.take_back();
        self.terminal.paragraph(b"");
    }

    fn announce(&mut self, scan: &Scan, edge: EdgeId) -> Result {
        let reasons = scan.graph.outputs(edge).iter().filter_map(|output| scan.reasons.as_ref()?.get(output));
        for reason in reasons.flatten() {
            self.terminal.paragraph(b"");
            print_stderr(format_args!("ninja explain: {reason}\n"));
        }
        let manifest = &scan.graph.manifest;
        let description = match self.verbosity {
            Verbosity::Quiet => return Ok(()),
            Verbosity::Normal => manifest.binding(edge, Word::DESCRIPTION),
            Verbosity::Verbose => Vec::new(),
        };
        let mut line = self.progress.format()?;
        line.extend(if description.is_empty() { manifest.binding(edge, Word::COMMAND) } else { description });
        self.terminal.status(line);
        Ok(())
    }
}
