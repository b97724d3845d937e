//! Reads what tools write: lists of headers, and messages.

pub mod depfile;
mod messages;

use std::path::PathBuf;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

pub use messages::{tidy_output, undefined_device_symbols, unresolved_symbols};

/// A file in which one pass of a compile lists the headers that it read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum HeaderReport {
    Depfile(Utf8PathBuf),
    /// Escapes nothing but spaces.
    NvccDepfile(Utf8PathBuf),
    /// A path on each line, from clang's `-header-include-file`.
    List(Utf8PathBuf),
    /// The JSON of cl's `/sourceDependencies`.
    SourceDependencies(Utf8PathBuf),
}

impl HeaderReport {
    pub fn path(&self) -> &Utf8Path {
        let (Self::Depfile(path) | Self::NvccDepfile(path) | Self::List(path) | Self::SourceDependencies(path)) = self;
        path
    }

    /// The files that the report's `bytes` name.
    pub fn parse(&self, bytes: &[u8]) -> Result<Vec<PathBuf>, String> {
        let bytes = bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(bytes);
        let files = match self {
            Self::Depfile(_) => depfile::parse(bytes, true),
            Self::NvccDepfile(_) => depfile::parse(bytes, false),
            Self::List(_) => Ok(depfile::parse_list(bytes)),
            Self::SourceDependencies(_) => source_dependencies(bytes),
        };
        files.map_err(|reason| format!("cannot read the list of headers in {}: {reason}", self.path()))
    }

    /// One report with the files of both.
    pub fn join(&self, first: &[u8], second: &[u8]) -> Option<Vec<u8>> {
        if !matches!(self, Self::SourceDependencies(_)) {
            return Some([first, b"\n", second].concat());
        }
        let files = [self.parse(first).ok()?, self.parse(second).ok()?].concat();
        let report = serde_json::json!({ "Data": { "Includes": serde_json::to_value(files).ok()? } });
        Some(report.to_string().into_bytes())
    }
}

fn source_dependencies(bytes: &[u8]) -> Result<Vec<PathBuf>, String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Report {
        data: Data,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Data {
        includes: Vec<PathBuf>,
    }
    serde_json::from_slice::<Report>(bytes).map(|report| report.data.includes).map_err(|error| error.to_string())
}
