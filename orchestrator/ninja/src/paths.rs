//! Paths as ninja spells them: bytes, tidied without a look at the disk, and quoted for the platform's commands.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

/// Whose rules apply. It is a value so that the rules of Windows can be tested anywhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Platform {
    Posix,
    Windows,
}

pub(crate) const HOST: Platform = if cfg!(windows) { Platform::Windows } else { Platform::Posix };

impl Platform {
    pub(crate) fn is_separator(self, byte: u8) -> bool {
        byte == b'/' || (byte == b'\\' && self == Self::Windows)
    }

    /// Drops `.`, doubled separators and each `..` that follows a name. On Windows, backslashes become slashes, and the
    /// result has a bit for each of the first 64 separators that was one.
    pub(crate) fn tidy(self, path: &mut Vec<u8>) -> u64 {
        if path.is_empty() {
            return 0;
        }
        let leading = path.iter().take_while(|&&byte| self.is_separator(byte)).count();
        let root = leading.min(if self == Self::Windows { 2 } else { 1 });
        let (mut read, mut written, mut names) = (root, root, 0);
        while read < path.len() {
            let length = path[read..].iter().position(|&byte| self.is_separator(byte)).unwrap_or(path.len() - read);
            let next = (read + length + 1).min(path.len());
            match &path[read..read + length] {
                b"" | b"." => {}
                b".." if names > 0 => {
                    names -= 1;
                    let before = path[root..written - 1].iter().rposition(|&byte| self.is_separator(byte));
                    written = before.map_or(root, |index| root + index + 1);
                }
                part => {
                    names += usize::from(part != b"..");
                    path.copy_within(read..next, written);
                    written += next - read;
                }
            }
            read = next;
        }
        path.truncate(written - usize::from(written > root && self.is_separator(path[written - 1])));
        if path.is_empty() {
            path.push(b'.');
        }
        let mut backslashes = 0;
        if self == Self::Windows {
            for (index, byte) in path.iter_mut().filter(|byte| self.is_separator(**byte)).enumerate() {
                backslashes |= u64::from(*byte == b'\\').checked_shl(index as u32).unwrap_or(0);
                *byte = b'/';
            }
        }
        backslashes
    }

    /// Appends `word` so that it stays one argument.
    pub(crate) fn quote(self, word: &[u8], line: &mut Vec<u8>) {
        match self {
            Self::Posix if !word.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_+-./".contains(byte)) => {
                line.push(b'\'');
                for &byte in word {
                    if byte == b'\'' { line.extend(br"'\''") } else { line.push(byte) }
                }
                line.push(b'\'');
            }
            Self::Windows if word.iter().any(|byte| b" \"".contains(byte)) => {
                line.push(b'"');
                let mut backslashes = 0;
                for &byte in word {
                    line.extend(std::iter::repeat_n(b'\\', if byte == b'"' { backslashes + 1 } else { 0 }));
                    backslashes = if byte == b'\\' { backslashes + 1 } else { 0 };
                    line.push(byte);
                }
                line.extend(std::iter::repeat_n(b'\\', backslashes));
                line.push(b'"');
            }
            _ => line.extend(word),
        }
    }

    pub(crate) fn is_absolute(self, path: &[u8]) -> bool {
        path.first().is_some_and(|&byte| self.is_separator(byte))
            || (self == Self::Windows && path.get(1) == Some(&b':'))
    }

    /// `name` as seen from `directory`, tidied.
    pub(crate) fn join(self, directory: &[u8], name: &[u8]) -> Vec<u8> {
        let mut path = match directory {
            _ if self.is_absolute(name) || directory.is_empty() => name.to_vec(),
            [.., b'/'] => [directory, name].concat(),
            _ => [directory, b"/", name].concat(),
        };
        self.tidy(&mut path);
        path
    }
}

pub(crate) fn tidied(path: &[u8]) -> Vec<u8> {
    HOST.join(b"", path)
}

/// Gives a tidy path its backslashes again.
pub(crate) fn as_written(path: &[u8], backslashes: u64) -> Cow<'_, [u8]> {
    if backslashes == 0 {
        return path.into();
    }
    let mut path = path.to_vec();
    for (index, byte) in path.iter_mut().filter(|byte| **byte == b'/').take(64).enumerate() {
        *byte = if backslashes >> index & 1 == 1 { b'\\' } else { b'/' };
    }
    path.into()
}

/// The directory and the name of a tidy path.
pub(crate) fn split(path: &[u8]) -> (&[u8], &[u8]) {
    match memchr::memrchr(b'/', path) {
        Some(index) => (&path[..index.max(1)], &path[index + 1..]),
        None => (b".", path),
    }
}

#[cfg(unix)]
pub(crate) fn to_os(bytes: &[u8]) -> Cow<'_, OsStr> {
    Cow::Borrowed(std::os::unix::ffi::OsStrExt::from_bytes(bytes))
}

/// Build files are UTF-8 here, as `-t wincodepage` tells those who write them.
#[cfg(not(unix))]
pub(crate) fn to_os(bytes: &[u8]) -> Cow<'_, OsStr> {
    Cow::Owned(String::from_utf8_lossy(bytes).into_owned().into())
}

pub(crate) fn to_path(bytes: &[u8]) -> Cow<'_, Path> {
    match to_os(bytes) {
        Cow::Borrowed(text) => Path::new(text).into(),
        Cow::Owned(text) => Cow::Owned(text.into()),
    }
}

pub(crate) fn to_bytes(text: &(impl AsRef<OsStr> + ?Sized)) -> &[u8] {
    text.as_ref().as_encoded_bytes()
}

/// Where opforge keeps what ninja has no file for.
pub(crate) fn own_directory(build_directory: &[u8]) -> PathBuf {
    to_path(build_directory).join(".opforge")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_tidied_by_their_text_alone() {
        let cases = [
            ("./a//b/./c/", "a/b/c"),
            ("a/b/../../..", ".."),
            ("a/..", "."),
            ("../../a/../b", "../../b"),
            ("/a/../..", "/.."),
            ("//a", "/a"),
            ("/a/..", "/"),
            ("..a/.b/c..", "..a/.b/c.."),
        ];
        for (path, expected) in cases {
            assert_eq!(Platform::Posix.join(b"", path.as_bytes()), expected.as_bytes(), "{path}");
        }
    }

    #[test]
    fn windows_paths_keep_their_slashes_for_commands() {
        let mut path = br"\\host\a/.\b\..\c d\e".to_vec();
        let backslashes = Platform::Windows.tidy(&mut path);
        assert_eq!(path, b"//host/a/c d/e");
        assert_eq!(*as_written(&path, backslashes), *br"\\host\a/c d\e");
        let mut line = Vec::new();
        Platform::Windows.quote(br#"a\"b c\"#, &mut line);
        assert_eq!(line, br#""a\\\"b c\\""#);
    }
}
