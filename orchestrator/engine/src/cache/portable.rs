//! A command as it would be in any checkout and build directory.
//!
//! Only its directory and the directory of its movable files are left out. Where the command itself spells out its
//! directory, the text may reach the result in a form that nobody could find again, so there it stays in the key.

use std::path::{Path, PathBuf};

use memchr::memmem;
use opforge_base::text::{replace, without_colour};
use opforge_base::{Digest, Hasher};

use super::entry::{FORMAT, relative};
use super::{CacheKey, KeyOptions};
use crate::action::Command;

/// The directory that movable files are put in.
const DIRECTORY: &str = ".objects";

pub(crate) struct Portable<'a> {
    pub command: &'a Command,
    /// Each movable file as it is spelled here, and anywhere.
    moves: Vec<(String, String)>,
    salt: Option<Digest>,
    pub is_remotable: bool,
}

impl<'a> Portable<'a> {
    pub(crate) fn new(command: &'a Command, key_options: KeyOptions) -> Self {
        let moved = |here: String| {
            Some(format!("{DIRECTORY}/{}", Path::new(&here).file_name()?.display())).map(|to| (here, to))
        };
        let KeyOptions { movable, salt, is_remotable } = key_options;
        let is_remotable = is_remotable && command.earlier.is_empty();
        Self { command, moves: movable.into_iter().filter_map(moved).collect(), salt, is_remotable }
    }

    /// `text` with the movable files in their common directory.
    pub(crate) fn to_portable(&self, text: &[u8]) -> Vec<u8> {
        self.moves.iter().fold(text.to_vec(), |text, (here, anywhere)| replace(&text, here, anywhere, |_| true))
    }

    pub(crate) fn to_local(&self, text: &[u8]) -> Vec<u8> {
        self.moves.iter().fold(text.to_vec(), |text, (here, anywhere)| replace(&text, anywhere, here, |_| true))
    }

    /// An absolute path as another directory would have it: relative, unless it lies outside.
    pub(crate) fn path(&self, path: &Path) -> PathBuf {
        let path = relative(path, &self.command.directory);
        // Side files start with the name of the output.
        let moved =
            |(here, anywhere): &(String, String)| Some(format!("{anywhere}{}", path.to_str()?.strip_prefix(here)?));
        self.moves.iter().find_map(moved).map_or_else(|| path.to_path_buf(), PathBuf::from)
    }

    /// Whether it reaches files of its directory by absolute paths, which another checkout would follow to this one.
    pub(crate) fn spells_directory(&self) -> bool {
        self.command.texts().any(|text| mentions(text, &self.command.directory))
    }

    /// Covers what [`Action::key`](crate::Action::key) does, and the declared files.
    pub(crate) fn cache_key(&self, inputs: &[(PathBuf, Option<Digest>)], outputs: &[PathBuf]) -> CacheKey<'a> {
        let Command { argv, earlier, environment, files, directory, salt, fingerprint, .. } = self.command;
        let spelling = |path: &PathBuf| self.path(path).into_os_string().into_encoded_bytes();
        let mut hasher = Hasher::default();
        hasher.field(FORMAT).list(argv.iter().map(|argument| self.to_portable(argument.as_bytes())));
        for part in earlier {
            hasher.list(part.argv.iter().map(|argument| self.to_portable(argument.as_bytes())));
        }
        for (name, value) in environment.iter() {
            hasher.field(name).list(value.iter().map(|value| value.as_encoded_bytes()));
        }
        hasher.list(files.iter().flat_map(|(path, bytes)| [spelling(path), self.to_portable(bytes)]));
        hasher.list(salt.map(|salt| salt.0)).list(self.salt.map(|salt| salt.0)).list(outputs.iter().map(spelling));
        hasher.list(fingerprint.map(|fingerprint| fingerprint.0));
        for (path, digest) in inputs {
            hasher.field(spelling(path)).list(digest.map(|digest| digest.0));
        }
        CacheKey { key: hasher.finish(), directory }
    }

    /// What a tool printed, in a form that can be replayed in another directory.
    pub(crate) fn portable_messages(&self, messages: &[u8]) -> Vec<u8> {
        let messages = self.to_portable(messages);
        match self.command.directory.parent() {
            Some(_) => replace(&messages, &self.inside(), "\0directory\0", |_| true),
            None => messages,
        }
    }

    pub(crate) fn local_messages(&self, messages: &[u8]) -> Vec<u8> {
        let messages = replace(&self.to_local(messages), "\0directory\0", &self.inside(), |_| true);
        if self.command.cosmetic.is_empty() { without_colour(&messages) } else { messages }
    }

    fn inside(&self) -> String {
        self.command.directory.join("").display().to_string()
    }
}

/// Whether `text` holds the path of `directory`, or of something in it.
pub fn mentions(text: &[u8], directory: &Path) -> bool {
    let spelling = directory.as_os_str().as_encoded_bytes();
    if cfg!(windows) {
        // Tools change the case and the slashes, and double the backslashes.
        let name = directory.file_name().map_or(spelling, |name| name.as_encoded_bytes());
        return memmem::find(&text.to_ascii_lowercase(), &name.to_ascii_lowercase()).is_some();
    }
    let goes_on = |byte: &u8| directory.parent().is_some() && (byte.is_ascii_alphanumeric() || b"-_".contains(byte));
    memmem::find_iter(text, spelling).any(|at| !text.get(at + spelling.len()).is_some_and(goes_on))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_longer_name_is_another_directory() {
        let found = ["-I/a/b/c", "-DX=\"/a/b\"", "/a/b", "/a/b-2/c", "/a/bc"]
            .map(|text| mentions(text.as_bytes(), "/a/b".as_ref()));
        assert_eq!(found, [true, true, true, false, false]);
    }
}
