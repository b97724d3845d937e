//! Why a build did not succeed.

use std::fmt;

use crate::diagnostic::Diagnostic;

/// The broad cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The manifest is wrong, or an option, profile, target or name does not fit it.
    Usage,
    /// An action failed, a tool is missing, or a diagnostic is an error.
    Failed,
    /// The flag given to `Build::cancel_on` was set.
    Cancelled,
}

/// Shows every error diagnostic, and the output of every action that failed.
///
/// ```
/// # let directory = tempfile::tempdir()?;
/// # std::env::set_current_dir(&directory)?;
/// # std::fs::write("opforge.toml", "library.demo.sources = 'demo.c'")?;
/// # std::fs::write("demo.c", "int demo(void) { return 1; }")?;
/// let error = opforge::Build::new("opforge.toml").only("dmeo").run().unwrap_err();
/// assert_eq!(error.kind(), opforge::ErrorKind::Usage);
/// assert_eq!(error.diagnostics()[0].help.as_deref(), Some("did you mean `demo`?"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Error {
    pub(crate) kind: ErrorKind,
    pub(crate) diagnostics: Vec<Diagnostic>,
    pub(crate) failures: Vec<String>,
}

impl Error {
    /// The broad cause.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The diagnostics that are errors.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cancelled = (self.kind == ErrorKind::Cancelled).then(|| "the build was cancelled".to_owned());
        let parts =
            self.failures.iter().cloned().chain(self.diagnostics.iter().map(Diagnostic::to_string)).chain(cancelled);
        formatter.write_str(&parts.collect::<Vec<_>>().join("\n\n"))
    }
}

/// A `main` that returns an error prints it this way.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl std::error::Error for Error {}
