//! The two paths in which checkouts differ: the build directory and, for CMake, the source directory.

use std::path::{Path, PathBuf};

use opforge_base::text::replace;
use opforge_engine::mentions;

/// Options that may be joined to a path, whose spelling reaches a result only through `__FILE__` and debug information.
const PATH_OPTIONS: [&str; 9] = ["", "-I", "-isystem", "-isystem=", "-iquote", "-idirafter", "-include", "-MF", "-o"];
/// A root can be put into debug information afterwards if it is no longer than this.
const PLACEHOLDER_LENGTH: usize = 256;

pub(super) struct Checkout {
    /// The build directory first.
    pub roots: Vec<Root>,
}

/// How the roots are spelled in `__FILE__`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum InMacros {
    Unchanged,
    Relative,
    Placeholders,
}

pub(super) struct Root {
    /// As the commands spell it.
    pub path: String,
    /// With links resolved.
    real_path: PathBuf,
    /// What stands for it in keys, lists of headers and messages.
    token: String,
    /// What stands for it in an object.
    pub placeholder: String,
}

impl Root {
    fn new(name: &str, path: &str) -> Self {
        Self {
            path: path.to_owned(),
            real_path: Path::new(path).canonicalize().unwrap_or_else(|_| path.into()),
            token: format!("\u{1}{name}\u{1}"),
            placeholder: format!("{:_<PLACEHOLDER_LENGTH$}", format!("/opforge-{name}-directory")),
        }
    }

    /// What follows the root in a path.
    fn rest<'a>(&self, path: &'a [u8]) -> Option<&'a [u8]> {
        path.strip_prefix(self.path.as_bytes()).filter(|rest| matches!(rest, [] | [b'/', ..]))
    }
}

impl Checkout {
    pub(super) fn of(directory: &str) -> Self {
        let cache = std::fs::read("CMakeCache.txt").unwrap_or_default();
        let cache = opforge_base::text::decode(&cache);
        let setting = |name: &str| cache.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(":INTERNAL="));
        let build = setting("CMAKE_CACHEFILE_DIR").map(|path| Root::new("build", path));
        let Some(build) = build.filter(|root| root.real_path == Path::new(directory)) else {
            return Self { roots: vec![Root::new("build", directory)] };
        };
        let source = setting("CMAKE_HOME_DIRECTORY").filter(|path| *path != build.path && *path != "/");
        Self { roots: [build].into_iter().chain(source.map(|path| Root::new("source", path))).collect() }
    }

    pub(super) fn build_directory(&self) -> &str {
        &self.roots[0].path
    }

    /// One root may lie in the other.
    fn innermost_first(&self) -> Vec<&Root> {
        let mut roots: Vec<&Root> = self.roots.iter().collect();
        roots.sort_by_key(|root| std::cmp::Reverse(root.path.len()));
        roots
    }

    pub(super) fn contains(&self, path: &Path) -> bool {
        self.roots.iter().any(|root| path.starts_with(&root.path))
    }

    /// Whether a link leads from a root to the directory, which gcc would then report under its real path.
    pub(super) fn reaches_by_link(&self, directory: &Path) -> bool {
        let Ok(real) = directory.canonicalize() else { return false };
        self.contains(directory) && real != directory && !self.contains(&real)
    }

    pub(super) fn is_named_in(&self, text: &[u8]) -> bool {
        self.roots.iter().any(|root| mentions(text, root.path.as_ref()) || mentions(text, &root.real_path))
    }

    pub(super) fn portable_path(&self, path: &[u8]) -> Vec<u8> {
        let found = self.roots.iter().filter_map(|root| Some((root, root.rest(path)?)));
        match found.min_by_key(|(_, rest)| rest.len()) {
            Some((root, rest)) => [root.token.as_bytes(), rest].concat(),
            None => path.to_vec(),
        }
    }

    /// A root anywhere else in an argument, as in a define, stays as it is.
    pub(super) fn portable_argument(&self, word: &str) -> Vec<u8> {
        let is_option = |option: &&&str| word.strip_prefix(**option).is_some_and(|rest| rest.starts_with('/'));
        match PATH_OPTIONS.iter().find(is_option) {
            Some(option) => [option.as_bytes(), &self.portable_path(&word.as_bytes()[option.len()..])].concat(),
            None => word.into(),
        }
    }

    pub(super) fn portable_messages(&self, messages: &[u8]) -> Vec<u8> {
        // A colour's escape sequence ends with a letter.
        let starts_path = |before: &[u8]| {
            !before.last().is_some_and(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(byte))
                || before.iter().rev().take(8).any(|&byte| byte == 0x1B)
        };
        let mut text = messages.to_vec();
        for root in self.innermost_first() {
            text = replace(&text, &format!("{}/", root.path), &format!("{}/", root.token), starts_path);
        }
        text
    }

    /// Puts this checkout's paths in the place of the tokens.
    pub(super) fn local(&self, text: &[u8]) -> Vec<u8> {
        self.roots.iter().fold(text.to_vec(), |text, root| replace(&text, &root.token, &root.path, |_| true))
    }

    /// The flags that keep the roots out of an object. `None` if a flag could not hold their paths.
    pub(super) fn prefix_maps(&self, in_macros: InMacros, in_debug_info: bool) -> Option<Vec<String>> {
        let mut flags = Vec::new();
        // The last one that matches counts.
        for Root { path, placeholder, .. } in self.innermost_first().into_iter().rev() {
            if path.contains('=') || path.len() > placeholder.len() || path == "/" {
                return None;
            }
            match in_macros {
                InMacros::Unchanged => {}
                InMacros::Relative => flags.push(format!("-fmacro-prefix-map={path}/=")),
                InMacros::Placeholders => flags.push(format!("-fmacro-prefix-map={path}={placeholder}")),
            }
            if in_debug_info {
                flags.push(format!("-fdebug-prefix-map={path}={placeholder}"));
            }
        }
        Some(flags)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_paths_move_to_another_checkout() {
        let checkout = |build, source| Checkout { roots: vec![Root::new("build", build), Root::new("source", source)] };
        let (first, second) = (checkout("/p/out", "/p"), checkout("/b", "/q"));
        let moved = |word: &str| String::from_utf8(second.local(&first.portable_argument(word))).unwrap();
        let words = ["/p/a.c", "-I/p", "-I/p/out/gen", "-I/p2", "-DDATA=/p/data", "-isystem/p/x"];
        assert_eq!(words.map(moved), ["/q/a.c", "-I/q", "-I/b/gen", "-I/p2", "-DDATA=/p/data", "-isystem/q/x"]);
        let messages = first.portable_messages(b"\x1b[K/p/a.c:1: from /usr/p/b.h, /p/out/c.h");
        assert_eq!(second.local(&messages), b"\x1b[K/q/a.c:1: from /usr/p/b.h, /b/c.h");
    }
}
