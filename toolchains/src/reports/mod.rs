//! Reads what tools write: lists of headers, and messages.

pub mod depfile;
mod messages;

use std::path::{Path, PathBuf};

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

    fn parse(&self, bytes: &[u8]) -> Result<Vec<PathBuf>, String> {
        let bytes = bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(bytes);
        let files = match self {
            Self::Depfile(_) => depfile::parse(bytes, true),
            Self::NvccDepfile(_) => depfile::parse(bytes, false),
            Self::List(_) => Ok(depfile::parse_list(bytes)),
            Self::SourceDependencies(_) => source_dependencies(bytes),
        };
        files.map_err(|reason| format!("cannot read the list of headers in {}: {reason}", self.path()))
    }

    /// The files that the report's `bytes` name, for a command that ran in `directory`. Only the disk can tell whether
    /// `\:` in a depfile is an escaped colon or part of a name.
    pub fn parse_in(&self, directory: &Path, bytes: &[u8]) -> Result<Vec<PathBuf>, String> {
        let unescaped = self.parse(bytes)?;
        let (Self::Depfile(_), Some(literal)) = (self, depfile::with_literal_colons(bytes)) else {
            return Ok(unescaped);
        };
        let mut files = Vec::new();
        for (unescaped, literal) in unescaped.into_iter().zip(self.parse(&literal)?) {
            let is_literal = literal != unescaped && directory.join(&literal).is_file();
            if is_literal {
                files.push(literal);
            }
            // If both exist, either may be the one that was read.
            if !is_literal || directory.join(&unescaped).is_file() {
                files.push(unescaped);
            }
        }
        Ok(files)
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

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn the_disk_tells_an_escaped_colon_from_a_backslash_in_a_name() {
        let directory = tempfile::tempdir().unwrap();
        let names = [r"a\:b.h", "c:d.h", "e:", r"f\:", "plain.h"];
        for name in names {
            std::fs::write(directory.path().join(name), "").unwrap();
        }
        let read = |text: &str| HeaderReport::Depfile("d".into()).parse_in(directory.path(), text.as_bytes()).unwrap();
        let (of_gcc_12, of_gcc_10_2) = (r"o: a\:b.h c:d.h e: f\: plain.h", r"o: a\\:b.h c\:d.h e\: f\\: plain.h");
        assert_eq!(read(of_gcc_12), names.map(PathBuf::from));
        assert_eq!(read(of_gcc_10_2), names.map(PathBuf::from));

        assert_eq!(read(r"o: gone\:.h"), [Path::new("gone:.h")]);
        std::fs::write(directory.path().join("a:b.h"), "").unwrap();
        assert_eq!(read(r"o: a\:b.h"), [r"a\:b.h", "a:b.h"].map(PathBuf::from));
    }
}
