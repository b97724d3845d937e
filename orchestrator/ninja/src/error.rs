//! What stops a run, in ninja's words.

use std::{fmt, io};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    message: String,
    /// ninja prints some errors as `fatal`, wherever they arise.
    pub(crate) is_fatal: bool,
    /// The parser's warnings from before the error, which would otherwise be lost.
    pub(crate) warnings: Vec<String>,
}

pub(crate) type Result<T = ()> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), is_fatal: false, warnings: Vec::new() }
    }

    pub(crate) fn fatal(message: impl Into<String>) -> Self {
        Self { is_fatal: true, ..Self::new(message) }
    }

    /// `what: reason`, as `perror` has it.
    pub(crate) fn of(what: impl fmt::Display, error: &io::Error) -> Self {
        Self::new(format!("{what}: {}", reason(error)))
    }

    pub(crate) fn within(self, what: impl fmt::Display) -> Self {
        if self.is_fatal { self } else { Self::new(format!("{what}: {self}")) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// The system's words, without the number that Rust adds.
pub(crate) fn reason(error: &io::Error) -> String {
    let mut text = error.to_string();
    text.truncate(text.rfind(" (os error ").unwrap_or(text.len()));
    text
}

/// The nearest of `words` within three edits, for a "did you mean".
fn nearest<'a>(word: &[u8], words: impl IntoIterator<Item = &'a [u8]>) -> Option<&'a [u8]> {
    let close = words.into_iter().filter(|other| other.len().abs_diff(word.len()) <= 3);
    let distances = close.map(|other| (strsim::generic_levenshtein(&word.to_vec(), &other.to_vec()), other));
    distances.filter(|(distance, _)| *distance <= 3).min_by_key(|(distance, _)| *distance).map(|(_, other)| other)
}

/// `unknown WHAT 'word'`, with a suggestion if there is one.
pub(crate) fn unknown<'a>(what: &str, word: &[u8], known: impl IntoIterator<Item = &'a [u8]>) -> String {
    let suggestion = nearest(word, known).map(|other| format!(", did you mean '{}'?", show(other)));
    format!("unknown {what} '{}'{}", show(word), suggestion.unwrap_or_default())
}

pub(crate) fn show(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}
