//! Which of the names that sources use are defined by an import's binaries.

use opforge_base::{Disk, RealDisk};
use opforge_linkage::{qualified, read};
use rustc_hash::FxHashSet;

use super::Imported;

impl Imported {
    /// Those of the qualified names in `wanted` that it defines, or `None` if not all of it can be read.
    pub(crate) fn offers<'a>(&self, wanted: &FxHashSet<&'a str>) -> Option<FxHashSet<&'a str>> {
        let is_identifier = |part: &&str| part.chars().all(|c| c.is_alphanumeric() || c == '_');
        let identifiers: FxHashSet<&str> =
            wanted.iter().filter_map(|name| name.rsplit("::").find(is_identifier)).collect();
        let mut offered = FxHashSet::default();
        for path in self.binaries() {
            let Ok(library) = read::library(&RealDisk.read(path.as_ref()).ok()?) else {
                // The system's `libm.so` is a script, and says nothing of the import's own symbols.
                self.found.system_files.iter().find(|system| *system == path)?;
                continue;
            };
            // A library may have 100,000 symbols, of which few are worth demangling.
            let likely = library.names.iter().filter(|name| parts(name).any(|part| identifiers.contains(part)));
            offered.extend(likely.filter_map(|name| wanted.get(qualified(name).as_str())));
        }
        self.is_complete.then_some(offered)
    }
}

/// The identifiers that a name may hold: between Microsoft's marks, or after the Itanium ABI's lengths.
fn parts(name: &str) -> impl Iterator<Item = &str> {
    let digits = name.char_indices().filter(|(_, c)| c.is_ascii_digit() && name.starts_with("_Z"));
    let counted = digits.filter_map(|(at, _)| {
        let end = at + name[at..].find(|c: char| !c.is_ascii_digit())?;
        name.get(end..end.checked_add(name[at..end].parse().ok()?)?)
    });
    let marked = name.split(['?', '@']);
    // Microsoft's constructors and operators put a character or two before the class.
    marked
        .flat_map(|part| {
            (0..3).take_while(|&skip| skip == 0 || name.starts_with("??")).filter_map(|skip| part.get(skip..))
        })
        .chain(counted)
}
