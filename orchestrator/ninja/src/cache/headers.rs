//! Follows `#include` lines with no compiler, since none says where it looked for a header in vain.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use memchr::memmem;
use opforge_base::includes::{Directives, Search};
use opforge_base::{FileCache, RealDisk, StatCache};
use rustc_hash::FxHashSet;

use crate::paths::to_bytes;
use crate::scan::staleness::search::text_of;

/// Reads each file once for all the compiles of a build.
#[derive(Default)]
pub(super) struct HeaderIndex(FileCache<Arc<Summary>>);

struct Summary {
    directives: Vec<Search>,
    uses_own_path: bool,
}

#[derive(Default)]
pub(super) struct Closure {
    /// The files that it started from, and every path that a directive in one of these could mean.
    pub places: Vec<PathBuf>,
    /// The files for which [`uses_own_path`] holds.
    pub path_users: Vec<PathBuf>,
    /// The headers that a directive names by an absolute path.
    pub absolute: Vec<PathBuf>,
}

impl HeaderIndex {
    /// Conditions are not evaluated, so it also has the headers of the passes that icpx does not report.
    pub(super) fn closure(&self, files: &[PathBuf], directories: &[PathBuf]) -> Closure {
        let (mut found, mut open) = (FxHashSet::from_iter(files.iter().cloned()), files.to_vec());
        let (mut stats, mut closure) = (StatCache::new(&RealDisk), Closure::default());
        let (mut sought, mut entered) = (FxHashSet::default(), FxHashSet::default());
        while let Some(path) = open.pop() {
            // By identity, since `../a/b.h` in `a/b.h` has no end of spellings.
            let stamp = stats.stamp(&path).ok().flatten();
            let Some(stamp) = stamp.filter(|stamp| entered.insert((stamp.inode, stamp.modified))) else { continue };
            let summary = self.0.get(&RealDisk, &path, stamp, || Arc::new(Summary::of(&path)));
            for directive in &summary.directives {
                let name = Path::new(directive.name.path().unwrap_or_default());
                let near = path.parent().filter(|_| directive.name.is_quoted());
                let along = if sought.insert(name.to_owned()) { directories } else { &[] };
                for directory in near.into_iter().chain(along.iter().map(PathBuf::as_path)) {
                    let place = directory.join(name);
                    if found.insert(place.clone()) {
                        open.push(place);
                    }
                }
                if name.is_absolute() {
                    closure.absolute.push(name.to_owned());
                }
            }
            if summary.uses_own_path {
                closure.path_users.push(path);
            }
        }
        Closure { places: found.into_iter().collect(), ..closure }
    }
}

impl Summary {
    fn of(path: &Path) -> Self {
        let text = text_of(to_bytes(path));
        Self { directives: Directives::scan(&text).into_literal(), uses_own_path: uses_own_path(&text) }
    }
}

/// Whether it has `__FILE__` or its like for more than a message, such as to find data beside a source. A message has
/// the line too, as in `assert`.
pub(super) fn uses_own_path(text: &[u8]) -> bool {
    let has = |text: &[u8], word: &str| memmem::find(text, word.as_bytes()).is_some();
    let is_for_more = |at: usize, length: usize| {
        let is_end = |&index: &usize| text[index] == b'\n' && !text[..index].trim_ascii_end().ends_with(b"\\");
        let start = (0..at).rev().find(is_end).map_or(0, |index| index + 1);
        let end = (at..text.len()).find(is_end).unwrap_or(text.len());
        let line = &text[memchr::memrchr(b'\n', &text[..at]).map_or(0, |index| index + 1)..at];
        let is_comment = [&b"//"[..], b"/*", b"* "].iter().any(|mark| line.trim_ascii_start().starts_with(mark));
        let after = text[at + length..].trim_ascii_start();
        let is_cut = after.starts_with(b"+") || after.starts_with(b"[");
        let line_follows =
            after.strip_prefix(b",").is_some_and(|rest| rest.trim_ascii_start().starts_with(b"__LINE__"));
        !is_comment && (is_cut || !line_follows && !has(&text[start..end], "__LINE__"))
    };
    let has_line = has(text, "__builtin_LINE") || has(text, ".line()");
    memmem::find_iter(text, "__FILE__").any(|at| is_for_more(at, "__FILE__".len()))
        || has(text, "__BASE_FILE__")
        || !has_line && (has(text, "__builtin_FILE") || has(text, "source_location") && has(text, ".file_name()"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_is_told_from_a_path() {
        let messages = ["log(__FILE__,\n __LINE__);", "#define A \\\n f(__FILE__); \\\n g(__LINE__)", "// __FILE__"];
        assert_eq!(messages.map(|text| uses_own_path(text.as_bytes())), [false; 3]);
        let paths = [
            "path(__FILE__).parent_path();\nint line = __LINE__;",
            "log(__FILE__ + ROOT_LENGTH, __LINE__)",
            "path(std::source_location::current().file_name())",
        ];
        assert_eq!(paths.map(|text| uses_own_path(text.as_bytes())), [true; 3]);
    }
}
