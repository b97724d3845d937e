//! A description as manifest text with one key or item to a line, and the call that is behind each line.

pub mod keys;
pub mod value;
mod wording;

use std::path::{Path, PathBuf};

use camino::Utf8Path;
use opforge_manifests::Document;

use crate::diagnostic::{Diagnostic, Failure, Fallible};
use keys::{Call, Content, Keys, quote};

/// Stands for the manifest's file name. No file on Windows, and hardly one elsewhere, can be called so.
const FILE_NAME: &str = "<described in Rust>";

#[derive(Debug, Default)]
pub struct Description {
    /// Tells this project from the others of one build script, and outlasts most edits.
    pub first_target: String,
    text: String,
    calls: Vec<Call>,
    /// The first line that has no value to show, and why.
    invalid: Option<(u32, String)>,
}

impl Description {
    pub fn of(keys: &Keys) -> Self {
        let first_target = keys.first_under("library").or(keys.first_under("executable")).unwrap_or("").to_owned();
        let mut description = Self { first_target, ..Self::default() };
        // What concerns the whole manifest is reported at its first line.
        description.line(keys.call, "");
        if let Content::Table(table) = &keys.content {
            table.iter().for_each(|(name, keys)| description.write(Some(name), keys, ""));
        }
        description
    }

    fn line(&mut self, call: Call, text: &str) {
        self.text.extend([text, "\n"]);
        self.calls.push(call);
    }

    fn write(&mut self, name: Option<&str>, keys: &Keys, end: &str) {
        let start = name.map_or(String::new(), |name| format!("{} = ", quote(name)));
        match &keys.content {
            Content::Single(value) => self.line(keys.call, &format!("{start}{value}{end}")),
            Content::List(items) => {
                self.line(keys.call, &format!("{start}["));
                items.iter().for_each(|item| self.write(None, item, ","));
                self.line(keys.call, &format!("]{end}"));
            }
            Content::Table(table) => {
                self.line(keys.call, &format!("{start}{{"));
                table.iter().for_each(|(name, keys)| self.write(Some(name), keys, ","));
                self.line(keys.call, &format!("}}{end}"));
            }
            Content::Invalid(reason) => {
                self.line(keys.call, "");
                self.invalid.get_or_insert((self.calls.len() as u32, reason.clone()));
            }
        }
    }

    /// As if it were a manifest in the folder `root`.
    pub fn document(&self, root: &Utf8Path) -> Fallible<Document> {
        let path = root.join(FILE_NAME);
        let (line, message, help) = match &self.invalid {
            Some((line, reason)) => (*line, reason.clone(), None),
            None if root.is_dir() => return Ok(Document::new(&path, self.text.clone())),
            None => (1, format!("there is no folder {root}"), Some("give the folder that holds the sources".into())),
        };
        let mut diagnostic = Diagnostic::error("manifest", message, help);
        (diagnostic.file, diagnostic.line) = (Some(path.into()), Some(line));
        Err(Box::new(Failure(diagnostic)))
    }

    /// Whether `path` is that of a [`Self::document`], and so of no file.
    pub fn is_its(path: &Path) -> bool {
        path.ends_with(FILE_NAME)
    }

    /// Moves a finding from the text, which its reader has never seen, to the call, and puts its advice as Rust.
    pub fn restate(&self, diagnostic: &mut Diagnostic) {
        diagnostic.message = wording::message(&diagnostic.message);
        diagnostic.help = diagnostic.help.as_deref().and_then(wording::help);
        if !diagnostic.file.as_deref().is_some_and(Self::is_its) {
            return;
        }
        let line = diagnostic.line.map_or(0, |line| line.saturating_sub(1) as usize);
        let Some(call) = self.calls.get(line).or(self.calls.first()) else { return };
        let file = source_file(call);
        diagnostic.excerpt = std::fs::read_to_string(&file).ok().and_then(|text| {
            let line = text.lines().nth(call.line() as usize - 1)?;
            let (start, _) = line.char_indices().nth(call.column() as usize - 1)?;
            let end = line[start..].find('(').map_or(line.len(), |length| start + length);
            Some((line.to_owned(), start..end))
        });
        (diagnostic.file, diagnostic.line) = (Some(file), Some(call.line()));
    }
}

/// rustc names a file from the top of its workspace, which is the package's folder or one above it.
fn source_file(call: Call) -> PathBuf {
    let here = std::env::current_dir().unwrap_or_default();
    let package = opforge_base::env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from);
    let folders = package.iter().chain([&here]).flat_map(|folder| folder.ancestors());
    folders.map(|folder| folder.join(call.file())).find(|file| file.is_file()).unwrap_or_else(|| call.file().into())
}
