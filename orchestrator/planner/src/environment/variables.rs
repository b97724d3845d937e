//! The variables that tools inherit, as hashes, and which of them a generator may depend on.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::{Path, PathBuf};

use opforge_base::Hasher;
use opforge_base::env::is_incidental;
use serde::{Deserialize, Serialize};

/// A hash of each value, by its name.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Variables(BTreeMap<String, [u8; 8]>);

impl Variables {
    pub(super) fn current() -> Self {
        let mut variables = BTreeMap::new();
        for (name, value) in std::env::vars_os() {
            let name = name.to_string_lossy().into_owned();
            if !is_incidental(&name) {
                let digest = Hasher::default().field(&name).field(value.as_encoded_bytes()).finish();
                variables.insert(name, std::array::from_fn(|index| digest.0[index]));
            }
        }
        Self(variables)
    }

    fn differences<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a String> {
        self.0.keys().chain(other.0.keys()).filter(|name| self.0.get(*name) != other.0.get(*name))
    }
}

/// The variables with which a generator last ran.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Inherited {
    variables: Variables,
    /// Each has changed once with no effect on the generator's results, and none of its files holds the name.
    ignored: BTreeSet<String>,
}

impl Inherited {
    /// Any change counts.
    pub(crate) fn new() -> Self {
        Self { variables: Variables::current(), ignored: BTreeSet::new() }
    }

    /// For the run that follows this one, which had these `arguments` and read these `files`.
    pub(crate) fn next(&self, has_same_results: bool, arguments: &[u8], files: &[PathBuf]) -> Self {
        let variables = Variables::current();
        let mut ignored = self.ignored.clone();
        if has_same_results {
            ignored.extend(self.variables.differences(&variables).cloned());
        }
        ignored.retain(|name| !names(arguments, name));
        for path in files {
            if !ignored.is_empty() && remove_named(path, &mut ignored).is_err() {
                ignored.clear();
            }
        }
        Self { variables, ignored }
    }

    /// The name of one that counts, and has another value now.
    pub(crate) fn changed_variable(&self) -> Option<String> {
        self.variables.differences(&Variables::current()).find(|name| !self.ignored.contains(*name)).cloned()
    }
}

/// A program may be far larger than memory allows, so it is read in pieces that overlap.
fn remove_named(path: &Path, candidates: &mut BTreeSet<String>) -> std::io::Result<()> {
    const PIECE: u64 = 1 << 20;
    const OVERLAP: usize = 256;
    if !path.is_file() {
        return Ok(());
    }
    let (mut file, mut text) = (std::fs::File::open(path)?, Vec::new());
    while (&mut file).take(PIECE).read_to_end(&mut text)? > 0 {
        candidates.retain(|name| !names(&text, name));
        text.drain(..text.len().saturating_sub(OVERLAP));
    }
    Ok(())
}

/// Whether `text` holds the name and not just a longer one, or holds a start of it to which a program adds the rest, as
/// in `"OPS_" + key`. Compilers pack strings with nothing between them, so only capitals and underscores lengthen a name.
fn names(text: &[u8], name: &str) -> bool {
    let goes_on = |index: usize| text.get(index).is_some_and(|byte| byte.is_ascii_uppercase() || *byte == b'_');
    let ends_of = |part: &str| {
        let starts = memchr::memmem::find_iter(text, part).filter(|at| !goes_on(at.wrapping_sub(1)));
        starts.map(|at| at + part.len()).collect::<Vec<_>>()
    };
    let is_open = |end: usize| text.get(end).is_some_and(|byte| b"\"'${%*.".contains(byte));
    let mut prefixes = name.match_indices('_').filter(|(at, _)| *at > 0).map(|(at, _)| &name[..=at]);
    ends_of(name).into_iter().any(|end| !goes_on(end)) || prefixes.any(|part| ends_of(part).into_iter().any(is_open))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_longer_name_is_another_variable() {
        let texts = ["LEVEL", "echo ${LEVEL}x", "errorLEVELis unset", "LOG_LEVEL LEVELS", "level"];
        assert_eq!(texts.map(|text| names(text.as_bytes(), "LEVEL")), [true, true, true, false, false]);
    }

    #[test]
    fn a_name_that_is_put_together_is_known_by_its_start() {
        let texts = ["'OPS_' + key", "f'OPS_MAX_{key}'", "${!OPS_*}", "OPS_MIN", "LOOPS_$x"];
        assert_eq!(texts.map(|text| names(text.as_bytes(), "OPS_MAX_SIZE")), [true, true, true, false, false]);
    }
}
