//! A manifest's text, or the description that stands for it, and places in either.

use std::io::{self, Read};
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use opforge_base::{Digest, Hasher, Syntax};

use crate::description::Description;
use crate::problem::Problem;
use crate::span::{Location, Span, syntax_at};

const MAX_BYTES: u64 = 16 << 20;

/// The spans of each file follow those of the one before, so that a span also tells the file.
#[derive(Clone, Debug)]
pub struct Document {
    directory: Utf8PathBuf,
    description: Option<Arc<Description>>,
    /// The manifest, unless there is a description, and then what either includes.
    files: Vec<File>,
}

#[derive(Clone, Debug)]
struct File {
    path: Utf8PathBuf,
    text: Arc<str>,
    start: usize,
    /// Where in `text` each line starts.
    lines: Vec<usize>,
}

impl Document {
    /// Reads the manifest at an absolute `path`.
    pub fn read(path: &Utf8Path) -> Result<Self, Problem> {
        let mut bytes = Vec::new();
        let read = std::fs::File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
        read.map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => Problem::new(format!("there is no manifest at {path}"))
                .help("run opforge in the directory that holds opforge.toml, or name that directory with `-C DIR`"),
            _ => Problem::new(format!("cannot read {path}: {error}")),
        })?;
        if bytes.len() as u64 > MAX_BYTES {
            return Err(Problem::new(format!("{path} is larger than {} MiB", MAX_BYTES >> 20))
                .help("name sources with globs, such as `ops/*.cpp`"));
        }
        let text = opforge_base::text::decode_exactly(&bytes).map_err(|line| {
            Problem::new(format!("line {line} of {path} is not UTF-8"))
                .help("save the file as UTF-8, or as UTF-16 with a byte order mark")
        })?;
        Ok(Self::new(path, text.into_owned()))
    }

    pub fn new(path: &Utf8Path, text: String) -> Self {
        let lines = [0].into_iter().chain(text.match_indices('\n').map(|(newline, _)| newline + 1)).collect();
        let files = vec![File { path: path.to_owned(), text: text.into(), start: 0, lines }];
        Self { directory: path.parent().unwrap_or(path).to_owned(), description: None, files }
    }

    /// `directory` stands for that of a manifest.
    pub fn described(directory: &Utf8Path, description: Arc<Description>) -> Self {
        Self { directory: directory.to_owned(), description: Some(description), files: Vec::new() }
    }

    pub(crate) fn description(&self) -> Option<&Description> {
        self.description.as_deref()
    }

    /// The place of what concerns the whole project.
    pub fn origin(&self) -> Span {
        if self.description.is_some() { Description::origin() } else { 0..0 }
    }

    /// Covers where the project is and what it says, but for the files that it includes.
    pub fn digest(&self) -> Digest {
        let mut hasher = Hasher::default();
        match &self.description {
            Some(description) => hasher.field(self.directory.as_str()).field(description.digest().to_string()),
            None => hasher.field(self.path().as_str()).field(self.text()),
        };
        hasher.finish()
    }

    pub(crate) fn add(&mut self, path: &Utf8Path) -> Result<(), Problem> {
        let start = self.files.last().map_or(0, |last| last.start + last.text.len() + 1);
        let file = File { start, ..Self::read(path)?.files.remove(0) };
        if (start + file.text.len()) as u64 > MAX_BYTES {
            return Err(Problem::new(format!("the manifest's files are larger than {} MiB together", MAX_BYTES >> 20))
                .help("name sources with globs, such as `ops/*.cpp`"));
        }
        self.files.push(file);
        Ok(())
    }

    /// The text of the file that was read last, and where its spans start.
    pub(crate) fn last(&self) -> (Arc<str>, usize) {
        let file = &self.files[self.files.len() - 1];
        (file.text.clone(), file.start)
    }

    /// The manifest, or the Rust source in which the description begins.
    pub fn path(&self) -> &Utf8Path {
        self.locate(&self.origin()).path
    }

    /// The directory that a project's paths are relative to.
    pub fn directory(&self) -> &Utf8Path {
        &self.directory
    }

    /// Of the first file.
    pub fn text(&self) -> &str {
        self.files.first().map_or("", |file| &file.text)
    }

    /// `None` if the file is not one of the manifest's.
    pub fn text_of(&self, path: &Utf8Path) -> Option<&str> {
        self.files.iter().find(|file| file.path == path).map(|file| &*file.text)
    }

    fn file_of(&self, span: &Span) -> &File {
        &self.files[self.files.partition_point(|file| file.start <= span.start) - 1]
    }

    pub(crate) fn directory_of(&self, span: &Span) -> &Utf8Path {
        if syntax_at(span) == Syntax::Rust {
            return &self.directory;
        }
        let path = &self.file_of(span).path;
        path.parent().unwrap_or(path)
    }

    /// The first line that `span` touches.
    pub fn locate(&self, span: &Span) -> Location<'_> {
        if let Some(description) = self.description().filter(|_| syntax_at(span) == Syntax::Rust) {
            return description.locate(span);
        }
        let File { path, text, start: first, lines } = self.file_of(span);
        let boundary =
            |offset: usize| (0..=offset.saturating_sub(*first).min(text.len())).rfind(|&at| text.is_char_boundary(at));
        let start = boundary(span.start).unwrap_or(0);
        let end = boundary(span.end).unwrap_or(start).max(start);
        let line = lines.partition_point(|&line_start| line_start <= start);
        let line_start = lines[line - 1];
        let text = &text[line_start..lines.get(line).map_or(text.len(), |next| next - 1)];
        let text = text.strip_suffix('\r').unwrap_or(text);
        let columns = (start - line_start).min(text.len())..(end - line_start).min(text.len());
        Location { path, line: line as u32, text, columns }
    }
}
