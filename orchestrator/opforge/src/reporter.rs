//! Passes events to the caller, applies `deny` and `allow`, and collects what makes a build fail.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::builder::Build;
use crate::describe::Description;
use crate::diagnostic::{Diagnostic, Fallible, Severity};
use crate::error::{Error, ErrorKind};
use crate::event::Event;

pub(crate) struct Reporter<'a> {
    sink: &'a mut dyn FnMut(&Event),
    /// A code or `warnings`, and whether it is denied or else allowed. The last that names a code wins.
    rules: Vec<(String, bool)>,
    /// The declarations, the sources and the objects often show the same thing, each in its own words.
    earlier: FxHashMap<String, Severity>,
    current: Vec<(String, Severity)>,
    diagnostics: Vec<Diagnostic>,
    failures: Vec<String>,
    description: Option<Arc<Description>>,
}

impl<'a> Reporter<'a> {
    pub(crate) fn new(sink: &'a mut dyn FnMut(&Event)) -> Self {
        let (rules, earlier, current, diagnostics, failures, description) = Default::default();
        Self { sink, rules, earlier, current, diagnostics, failures, description }
    }

    /// If the project of `build` was described in Rust, diagnostics are put in those terms from here on.
    pub(crate) fn speak_of(&mut self, build: &Build) {
        self.description.clone_from(&build.description);
    }

    pub(crate) fn emit(&mut self, event: &Event) {
        (self.sink)(event);
    }

    /// Returns help if there is no such code.
    pub(crate) fn add_rule(&mut self, code: &str, deny: bool) -> Result<(), String> {
        let known = Diagnostic::codes().chain(["scan", "warnings"]).collect::<Vec<_>>();
        if !known.contains(&code) {
            return Err(opforge_manifests::suggest(code, known));
        }
        self.rules.push((code.to_owned(), deny));
        Ok(())
    }

    /// What the rules make of a diagnostic; `None` if it is allowed.
    pub(crate) fn severity_of(&self, code: &str, severity: Severity) -> Option<Severity> {
        let rule = |name: &str| self.rules.iter().rfind(|(code, _)| code == name).map(|(_, deny)| *deny);
        match rule(code).or_else(|| rule("warnings").filter(|_| severity == Severity::Warning)) {
            Some(deny) => deny.then_some(Severity::Error),
            None => Some(severity),
        }
    }

    pub(crate) fn diagnose(&mut self, mut diagnostic: Diagnostic) {
        let Some(severity) = self.severity_of(&diagnostic.code, diagnostic.severity) else { return };
        diagnostic.severity = severity;
        let identity = diagnostic.identity();
        if self.earlier.get(&identity).is_some_and(|before| *before >= severity) {
            return;
        }
        self.current.push((identity, severity));
        if let Some(description) = &self.description {
            description.restate(&mut diagnostic);
        }
        self.diagnostics.push(diagnostic.clone());
        self.emit(&Event::Diagnostic(diagnostic));
    }

    /// From here on, what has been reported is not reported again unless it turns out to be worse.
    pub(crate) fn next_evidence(&mut self) {
        self.earlier.extend(self.current.drain(..));
    }

    pub(crate) fn diagnostics(&self) -> &[Diagnostic] {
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

    pub(crate) fn error(&mut self, kind: ErrorKind) -> Error {
        Error { kind, diagnostics: self.errors().cloned().collect(), failures: std::mem::take(&mut self.failures) }
    }

    pub(crate) fn stop_on_error(&mut self) -> Result<(), Error> {
        if self.error_count() == 0 { Ok(()) } else { Err(self.error(ErrorKind::Failed)) }
    }

    /// Reports the failure of `result`, if it is one, as an error of this `kind`.
    pub(crate) fn require<T>(&mut self, kind: ErrorKind, result: Fallible<T>) -> Result<T, Error> {
        result.map_err(|failure| {
            self.diagnose(failure.0);
            self.error(kind)
        })
    }
}
