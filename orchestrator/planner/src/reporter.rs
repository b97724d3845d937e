//! Passes events to the caller, applies `deny` and `allow`, and collects what makes a build fail.

use std::path::{Path, PathBuf};

use camino::Utf8Path;
use opforge_base::paths::normalise;
use rustc_hash::FxHashMap;

use crate::diagnostic::{Diagnostic, Fallible, Severity};
use crate::error::{Error, ErrorKind};
use crate::event::Event;

pub struct Reporter<'a> {
    sink: &'a mut dyn FnMut(&Event),
    /// A code or `warnings`, and whether it is denied or else allowed. The last that names a code wins.
    rules: Vec<(String, bool)>,
    /// The declarations, the sources and the objects often show the same thing, each in its own words.
    earlier: FxHashMap<String, Severity>,
    current: Vec<(String, Severity)>,
    diagnostics: Vec<Diagnostic>,
    failures: Vec<String>,
    /// The directory from which the reader of messages follows a relative path.
    reader: Option<PathBuf>,
}

impl<'a> Reporter<'a> {
    pub fn new(sink: &'a mut dyn FnMut(&Event)) -> Self {
        Self {
            sink,
            rules: Vec::new(),
            earlier: FxHashMap::default(),
            current: Vec::new(),
            diagnostics: Vec::new(),
            failures: Vec::new(),
            reader: None,
        }
    }

    /// Messages are read from `directory`, or else from the current one.
    pub(crate) fn read_from(&mut self, directory: Option<&Path>) {
        self.reader = directory.map(Path::to_owned).or_else(|| std::env::current_dir().ok());
    }

    /// Whether a path that is relative to `directory` means another file to the reader.
    pub(crate) fn is_outside(&self, directory: &Utf8Path) -> bool {
        self.reader.as_ref().is_some_and(|reader| normalise(reader).is_ok_and(|reader| reader != directory))
    }

    pub fn emit(&mut self, event: &Event) {
        (self.sink)(event);
    }

    /// Returns help if there is no such code.
    pub fn add_rule(&mut self, code: &str, deny: bool) -> Result<(), String> {
        let known = Diagnostic::codes().chain(["scan", "warnings"]).collect::<Vec<_>>();
        if !known.contains(&code) {
            return Err(opforge_manifests::suggest(code, known));
        }
        self.rules.push((code.to_owned(), deny));
        Ok(())
    }

    pub(crate) fn rules(&self) -> &[(String, bool)] {
        &self.rules
    }

    pub(crate) fn replace_rules(&mut self, rules: Vec<(String, bool)>) -> Vec<(String, bool)> {
        std::mem::replace(&mut self.rules, rules)
    }

    /// What the rules make of a diagnostic; `None` if it is allowed.
    pub(crate) fn severity_of(&self, code: &str, severity: Severity) -> Option<Severity> {
        let rule = |name: &str| self.rules.iter().rfind(|(code, _)| code == name).map(|(_, deny)| *deny);
        match rule(code).or_else(|| rule("warnings").filter(|_| severity == Severity::Warning)) {
            Some(deny) => deny.then_some(Severity::Error),
            None => Some(severity),
        }
    }

    pub fn diagnose(&mut self, mut diagnostic: Diagnostic) {
        let Some(severity) = self.severity_of(&diagnostic.code, diagnostic.severity) else { return };
        diagnostic.severity = severity;
        let identity = diagnostic.identity();
        if self.earlier.get(&identity).is_some_and(|before| *before >= severity) {
            return;
        }
        self.current.push((identity, severity));
        self.diagnostics.push(diagnostic.clone());
        self.emit(&Event::Diagnostic(diagnostic));
    }

    /// From here on, what has been reported is not reported again unless it turns out to be worse.
    pub(crate) fn next_evidence(&mut self) {
        self.earlier.extend(self.current.drain(..));
    }

    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    fn errors(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.severity == Severity::Error)
    }

    /// Keeps the text of a failed action for the [`Error`].
    pub(crate) fn record_failure(&mut self, text: String) {
        self.failures.push(text);
    }

    pub(crate) fn error_count(&self) -> usize {
        self.errors().count()
    }

    pub fn error(&mut self, kind: ErrorKind) -> Error {
        Error { kind, diagnostics: self.errors().cloned().collect(), failures: std::mem::take(&mut self.failures) }
    }

    pub(crate) fn stop_on_error(&mut self) -> Result<(), Error> {
        if self.error_count() == 0 { Ok(()) } else { Err(self.error(ErrorKind::Failed)) }
    }

    /// Reports the failure of `result`, if it is one, as an error of this `kind`.
    pub fn require<T>(&mut self, kind: ErrorKind, result: Fallible<T>) -> Result<T, Error> {
        result.map_err(|failure| {
            self.diagnose(failure.0);
            self.error(kind)
        })
    }
}
