//! A manifest's text, however it was saved, and places in it.

use std::io::{self, Read};

use camino::{Utf8Path, Utf8PathBuf};

use crate::problem::{Problem, Span};

const MAX_BYTES: u64 = 16 << 20;

#[derive(Clone, Debug)]
pub struct Document {
    path: Utf8PathBuf,
    text: String,
}

/// A span as people count it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location<'a> {
    /// Starts at 1.
    pub line: u32,
    pub text: &'a str,
    /// The bytes of `text` that the span covers.
    pub columns: Span,
}

impl Document {
    /// Reads the manifest at an absolute `path`.
    pub fn read(path: &Utf8Path) -> Result<Self, Problem> {
        let mut bytes = Vec::new();
        let read = std::fs::File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
        read.map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => Problem::new(format!("there is no manifest at {path}"))
                .help("run opforge in the folder that holds opforge.toml, or name that folder with `-C DIR`"),
            _ => Problem::new(format!("cannot read {path}: {error}")),
        })?;
        if bytes.len() as u64 > MAX_BYTES {
            return Err(Problem::new(format!("{path} is larger than {} MiB", MAX_BYTES >> 20))
                .help("name sources with globs, such as `ops/*.cpp`"));
        }
        let text = decode(&bytes).map_err(|line| {
            Problem::new(format!("line {line} of {path} is neither UTF-8 nor UTF-16")).help("save the file as UTF-8")
        })?;
        Ok(Self::new(path, text))
    }

    pub fn new(path: &Utf8Path, text: String) -> Self {
        Self { path: path.to_owned(), text }
    }

    pub fn path(&self) -> &Utf8Path {
        &self.path
    }

    /// The folder that the manifest's paths are relative to.
    pub fn directory(&self) -> &Utf8Path {
        self.path.parent().unwrap_or(&self.path)
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The first line that `span` touches.
    pub fn locate(&self, span: &Span) -> Location<'_> {
        let boundary = |offset: usize| (0..=offset.min(self.text.len())).rfind(|&at| self.text.is_char_boundary(at));
        let start = boundary(span.start).unwrap_or(0);
        let line_start = self.text[..start].rfind('\n').map_or(0, |newline| newline + 1);
        let text = self.text[line_start..].lines().next().unwrap_or("");
        let end = boundary(span.end).unwrap_or(start).max(start);
        let line = self.text[..start].matches('\n').count() as u32 + 1;
        Location { line, text, columns: (start - line_start).min(text.len())..(end - line_start).min(text.len()) }
    }
}

/// The text, or the number of the line at which it stops being text.
fn decode(bytes: &[u8]) -> Result<String, usize> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let mut text = String::new();
        for character in char::decode_utf16(bytes.as_chunks().0.iter().copied().map(unit)) {
            text.push(character.map_err(|_| text.matches('\n').count() + 1)?);
        }
        Ok(text)
    };
    match bytes {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [1..=255, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0, 1..=255, ..] => utf16(bytes, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => str::from_utf8(rest)
            .map(str::to_owned)
            .map_err(|error| rest[..error.valid_up_to()].iter().filter(|&&byte| byte == b'\n').count() + 1),
    }
}
