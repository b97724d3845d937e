//! A problem or a remark, and how it is shown.

pub(crate) mod fingerprint;
mod stored;

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
pub use opforge_base::Severity;
use opforge_linkage as linkage;
use opforge_manifests::{Document, Problem};

pub(crate) use stored::StoredDiagnostic;

/// A cause, its place and its fix.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// A hazard's code, such as `dll-cycle`, or else `manifest`, `usage`, `scan`, `toolchain` or `io`.
    pub code: String,
    /// After `deny` has been applied.
    pub severity: Severity,
    /// One line that names the cause.
    pub message: String,
    /// The libraries and executables that it concerns.
    pub libraries: Vec<String>,
    /// Demangled.
    pub symbol: Option<String>,
    /// Absolute.
    pub file: Option<PathBuf>,
    /// Starts at 1.
    pub line: Option<u32>,
    /// Further facts, a line each.
    pub notes: Vec<String>,
    /// What to do about it.
    pub help: Option<String>,
    /// The text of the line, and the bytes of it that are meant.
    pub(crate) excerpt: Option<(String, Range<usize>)>,
    /// The symbol's last identifier.
    pub(crate) identifier: Option<String>,
}

impl Diagnostic {
    #[doc(hidden)]
    pub fn error(code: &str, message: impl Into<String>, help: Option<String>) -> Self {
        let (code, severity, message) = (code.to_owned(), Severity::Error, message.into());
        Self {
            code,
            severity,
            message,
            libraries: Vec::new(),
            symbol: None,
            file: None,
            line: None,
            notes: Vec::new(),
            help,
            excerpt: None,
            identifier: None,
        }
    }

    #[doc(hidden)]
    pub fn new(severity: Severity, code: &str, message: String, help: impl Into<String>) -> Self {
        Self { severity, ..Self::error(code, message, Some(help.into())) }
    }

    pub(crate) fn of_problem(problem: Problem, document: Option<&Document>) -> Self {
        let Some(location) = document.zip(problem.span.as_ref()).map(|(document, span)| document.locate(span)) else {
            return Self::error(if document.is_some() { "usage" } else { "manifest" }, problem.message, problem.help);
        };
        Self {
            file: Some(location.path.into()),
            line: Some(location.line),
            excerpt: Some((location.text.to_owned(), location.columns)),
            ..Self::error("manifest", problem.message, problem.help)
        }
    }

    /// A problem that has its place in the manifest, and its cause elsewhere.
    pub(crate) fn in_manifest(severity: Severity, code: &str, problem: Problem, document: &Document) -> Self {
        Self { code: code.to_owned(), severity, ..Self::of_problem(problem, Some(document)) }
    }

    #[doc(hidden)]
    pub fn of_hazard(hazard: linkage::Diagnostic, document: &Document) -> Self {
        let file = hazard.place.as_ref().map(|place| PathBuf::from(document.directory().join(&place.file)));
        let line = hazard.place.as_ref().and_then(|place| place.line);
        let excerpt = file.as_ref().zip(line).and_then(|(file, line)| {
            let own = camino::Utf8Path::from_path(file).and_then(|file| document.text_of(file));
            let bytes = own.map_or_else(|| std::fs::read(file).ok(), |text| Some(text.into()))?;
            let text = opforge_base::text::decode(&bytes);
            let text = text.lines().nth(line.checked_sub(1)? as usize)?.trim_end();
            (!text.contains('\0')).then(|| (text.to_owned(), text.len() - text.trim_start().len()..text.len()))
        });
        Self { file, line, excerpt, ..Self::of_unplaced_hazard(hazard) }
    }

    pub(crate) fn of_unplaced_hazard(hazard: linkage::Diagnostic) -> Self {
        let identifier = hazard.name.as_deref().map(|name| linkage::last_identifier(name).to_owned());
        let linkage::Diagnostic { code, severity, message, libraries, symbol, notes, help, .. } = hazard;
        Self { severity, libraries, symbol, notes, identifier, ..Self::error(code.name(), message, Some(help)) }
    }

    /// Equal for the same finding from different evidence.
    pub(crate) fn identity(&self) -> String {
        let mut libraries: Vec<&String> = self.libraries.iter().collect();
        libraries.sort_unstable();
        let subject = match self.code.as_str() {
            "dll-cycle" | "undeclared-use" | "init-order" => "",
            _ => self.identifier.as_ref().unwrap_or(&self.message),
        };
        format!("{} {libraries:?} {subject}", self.code)
    }

    /// The page that `opforge explain CODE` prints, in Markdown.
    pub fn explain(code: &str) -> Option<&'static str> {
        opforge_report::page(code)
    }

    /// Every code that has a page.
    pub fn codes() -> impl Iterator<Item = &'static str> {
        linkage::Code::ALL.iter().map(|code| code.name())
    }

    pub(crate) fn is_hazard(&self) -> bool {
        Self::codes().any(|code| code == self.code)
    }

    /// As rustc would show it, with the source line, and paths relative to the current directory.
    pub fn render(&self, color: bool) -> String {
        self.render_from(&std::env::current_dir().unwrap_or_default(), color)
    }

    /// For a reader in the directory `here`.
    #[doc(hidden)]
    pub fn render_from(&self, here: &Path, color: bool) -> String {
        let level = match self.severity {
            Severity::Note => Level::NOTE,
            Severity::Warning => Level::WARNING,
            _ => Level::ERROR,
        };
        let title = level.primary_title(self.message.as_str());
        let mut group = Group::with_title(if self.is_hazard() { title.id(self.code.as_str()) } else { title });
        if let Some(file) = &self.file {
            let path = file.strip_prefix(here).unwrap_or(file).to_string_lossy();
            group = match (&self.excerpt, self.line) {
                (Some((text, columns)), Some(line)) if !text.is_empty() => {
                    let snippet = Snippet::source(text.as_str()).line_start(line as usize).path(path);
                    group.element(snippet.annotation(AnnotationKind::Primary.span(columns.clone())))
                }
                (_, Some(line)) => group.element(Origin::path(path).line(line as usize)),
                _ => group.element(Origin::path(path)),
            };
        }
        // These two take their text as it is, control characters and all.
        let plain = |text: &str| text.replace(char::is_control, "\u{FFFD}");
        let notes = self.notes.iter().map(|note| Level::NOTE.message(plain(note)));
        let group = group.elements(notes).elements(self.help.iter().map(|help| Level::HELP.message(plain(help))));
        if color { Renderer::styled() } else { Renderer::plain() }.render(&[group])
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.render(false))
    }
}

impl From<opforge_toolchains::Error> for Box<Failure> {
    fn from(error: opforge_toolchains::Error) -> Self {
        failure("toolchain", error.message, error.help)
    }
}

impl From<std::io::Error> for Box<Failure> {
    fn from(error: std::io::Error) -> Self {
        Box::new(Failure(Diagnostic::error("io", error.to_string(), None)))
    }
}

/// An error on its way to the reporter. It keeps the conversions above out of the public API.
#[derive(Debug)]
pub struct Failure(pub Diagnostic);

pub type Fallible<T> = Result<T, Box<Failure>>;

impl Failure {
    pub(crate) fn of_problem(problem: Problem, document: Option<&Document>) -> Box<Self> {
        Box::new(Self(Diagnostic::of_problem(problem, document)))
    }
}

/// A mistake in what the caller asked for.
pub fn usage(message: String, help: String) -> Box<Failure> {
    failure("usage", message, help)
}

pub(crate) fn failure(code: &str, message: String, help: impl Into<String>) -> Box<Failure> {
    Box::new(Failure(Diagnostic::new(Severity::Error, code, message, help)))
}
