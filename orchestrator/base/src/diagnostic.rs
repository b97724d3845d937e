//! What the diagnostics of all crates have in common.

use serde::{Deserialize, Serialize};

/// How much a diagnostic matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// Something that opforge mended by itself.
    Note,
    /// Something that may fail or misbehave.
    Warning,
    /// Something that stops the build.
    Error,
}

impl Severity {
    /// `note`, `warning` or `error`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

/// For `#[serde(with = …)]`. [`Severity`] is public, and serde's traits would become part of the API.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Severity")]
pub enum StoredSeverity {
    Note,
    Warning,
    Error,
}

/// A tool that is missing, or cannot do what was asked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub message: String,
    pub help: String,
}

impl Error {
    pub fn new(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { message: message.into(), help: help.into() }
    }
}
