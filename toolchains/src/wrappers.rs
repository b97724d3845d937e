//! The programs behind a compiler that is a script. A driver's answer shows the last of a chain, but not the way there.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::Path;

use camino::{Utf8Path, Utf8PathBuf};

use crate::probed_paths::track;
use crate::programs::on_path;

const MOST_PROGRAMS: usize = 64;
const LONGEST_SCRIPT: u64 = 64 << 10;
/// Scripts name these to find things or to keep a log. They differ between users whose results are the same.
const PERSONAL: &str = "PATH LD_LIBRARY_PATH HOME USER LOGNAME HOSTNAME SHELL TERM LANG LC_ALL TMPDIR TMP TEMP";

/// The programs that `tool` names by a path or by a compiler's name, and those that they name in turn.
pub(crate) fn programs_behind(tool: &Utf8Path) -> Vec<Utf8PathBuf> {
    let mut found = vec![tool.to_owned()];
    let mut next = 0;
    while let Some(program) = found.get(next).filter(|_| next < MOST_PROGRAMS).cloned() {
        next += 1;
        let text = script(&program).unwrap_or_default();
        let code = text.lines().filter(|line| !line.trim_start().starts_with('#'));
        let is_apart = |c: char| !c.is_alphanumeric() && !"/._-+".contains(c);
        // A path in quotes may hold spaces.
        for word in code.flat_map(|line| line.split(is_apart).chain(line.split(['"', '\'']))) {
            let named = match word.strip_prefix('/') {
                // What follows `$(dirname "$0")` looks like an absolute path.
                Some(rest) => on_path(word).or_else(|| on_path(program.with_file_name(rest).as_str())),
                None if ["cc", "++", "clang", "icx", "icpx"].iter().any(|part| word.contains(part)) => on_path(word),
                None => None,
            };
            found.extend(named.filter(|path| !found.contains(path)));
        }
    }
    found.split_off(1)
}

/// The words of a script that could name variables on which its results depend. Empty for any other file.
pub fn variables_of_script(path: &Path) -> BTreeSet<String> {
    let text = text_of_script(path).unwrap_or_default();
    let code = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let words = code.flat_map(|line| line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
    let counts = |word: &&str| !opforge_base::env::is_incidental(word) && !PERSONAL.split(' ').any(|own| own == *word);
    words.filter(|word| !word.is_empty()).filter(counts).map(str::to_owned).collect()
}

pub(crate) fn is_script(path: &Utf8Path) -> bool {
    script(path).is_some()
}

fn script(path: &Utf8Path) -> Option<String> {
    text_of_script(track(path).as_ref())
}

fn text_of_script(path: &Path) -> Option<String> {
    let (mut file, mut text) = (std::fs::File::open(path).ok()?, vec![0; 2]);
    file.read_exact(&mut text).ok()?;
    if text != b"#!" && !path.extension().is_some_and(|extension| extension == "bat" || extension == "cmd") {
        return None;
    }
    file.take(LONGEST_SCRIPT).read_to_end(&mut text).ok()?;
    Some(String::from_utf8_lossy(&text).into_owned())
}
