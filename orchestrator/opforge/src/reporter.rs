//! Passes events to the caller, applies `deny` and `allow`, and collects what makes a build fail.

use opforge_linkage::Code;
use rustc_hash::FxHashMap;

use crate::diagnostic::{Diagnostic, Fallible, Severity};
use crate::error::{Error, ErrorKind};
use crate::event::Event;

pub(crate) struct Reporter<'a> {
    sink: &'a mut dyn FnMut(&Event),
    /// A code or `warnings`, and whether it is denied or else allowed. The last that names a code wins.
    rules: Vec<(String, bool)>,
    /// The declarations and the objects often show the same thing.
    reported: FxHashMap<(String, Vec<String>, String), Severity>,
    errors: Vec<Diagnostic>,
    failures: Vec<String>,
}

impl<'a> Reporter<'a> {
    pub(crate) fn new(sink: &'a mut dyn FnMut(&Event)) -> Self {
        Self { sink, rules: Vec::new(), reported: FxHashMap::default(), errors: Vec::new(), failures: Vec::new() }
    }

    pub(crate) fn emit(&mut self, event: &Event) {
        (self.sink)(event);
    }

    /// Returns help if there is no such code.
    pub(crate) fn add_rule(&mut self, code: &str, deny: bool) -> Result<(), String> {
        let known = Code::ALL.iter().map(|code| code.name()).chain(["warnings"]);
        if !known.clone().any(|known| known == code) {
            return Err(opforge_manifests::suggest(code, known));
        }
        self.rules.push((code.to_owned(), deny));
        Ok(())
    }

    pub(crate) fn diagnose(&mut self, mut diagnostic: Diagnostic) {
        let rule = |name: &str| self.rules.iter().rfind(|(code, _)| code == name).map(|(_, deny)| *deny);
        match rule(&diagnostic.code).or_else(|| rule("warnings").filter(|_| diagnostic.severity == Severity::Warning)) {
            Some(false) => return,
            Some(true) => diagnostic.severity = Severity::Error,
            None => {}
        }
        let mut libraries = diagnostic.libraries.clone();
        libraries.sort_unstable();
        let subject = match (diagnostic.code.as_str(), &diagnostic.symbol) {
            ("dll-cycle" | "undeclared-use" | "init-order", _) => String::new(),
            (_, Some(symbol)) => symbol.clone(),
            (_, None) => format!("{:?} {}", diagnostic.line, diagnostic.message),
        };
        let key = (diagnostic.code.clone(), libraries, subject);
        if self.reported.get(&key).is_some_and(|before| *before >= diagnostic.severity) {
            return;
        }
        self.reported.insert(key, diagnostic.severity);
        self.errors.extend((diagnostic.severity == Severity::Error).then(|| diagnostic.clone()));
        self.emit(&Event::Diagnostic(diagnostic));
    }

    /// Keeps the text of a failed action for the [`Error`].
    pub(crate) fn record_failure(&mut self, text: String) {
        self.failures.push(text);
    }

    pub(crate) fn error_count(&self) -> usize {
        self.errors.len()
    }

    pub(crate) fn error(&mut self, kind: ErrorKind) -> Error {
        Error { kind, diagnostics: std::mem::take(&mut self.errors), failures: std::mem::take(&mut self.failures) }
    }

    pub(crate) fn stop_on_error(&mut self) -> Result<(), Error> {
        if self.errors.is_empty() { Ok(()) } else { Err(self.error(ErrorKind::Failed)) }
    }

    /// Reports the failure of `result`, if it is one, as an error of this `kind`.
    pub(crate) fn require<T>(&mut self, kind: ErrorKind, result: Fallible<T>) -> Result<T, Error> {
        result.map_err(|failure| {
            self.diagnose(failure.0);
            self.error(kind)
        })
    }
}
