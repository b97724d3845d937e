//! Works out where a compile looked for a header in vain, so that one which appears there is noticed.
//!
//! No compiler reports that. So the files that it read are scanned for `#include` and `__has_include`, and each search
//! is repeated along the compiler's own list of directories. Conditions are not evaluated: an `#include` counts if it
//! leads to a file that was read.

mod embedded;
mod predict;
mod replay;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use opforge_base::includes::{Directives, Name};
use opforge_base::paths::fold;
use opforge_base::{Disk, Stamp, StatCache};
use opforge_engine::Discovered;
use opforge_toolchains::{Compile, Macro, Preprocessing};

use super::rules::Runner;
pub(super) use predict::Subject;
use replay::{Read, Unit, identity};

impl Runner {
    /// Each header is scanned once for all the compiles of a build.
    fn directives(&self, disk: &dyn Disk, path: &Path, stamp: Stamp) -> Arc<Directives> {
        self.directives.get(disk, path, stamp, || {
            // What cannot be read now has changed since the compile, which the engine sees. A device has no size or end.
            let bytes = if stamp.size > 0 { disk.read(path).unwrap_or_default() } else { Vec::new() };
            Arc::new(Directives::scan(&bytes))
        })
    }

    pub(super) fn add_places_searched(
        &self,
        disk: &dyn Disk,
        compile: Compile<'_>,
        discovered: &mut Discovered,
    ) -> Result<(), String> {
        let paths = self.toolchain.search_paths(compile).map_err(|error| error.message)?;
        let root = self.paths.root.as_std_path();
        // cl reports paths in lower case, and messages should show them as files of the project.
        for path in discovered.read.iter_mut().filter(|_| cfg!(windows)) {
            if let Some(name) = under(path, root) {
                *path = root.join(name);
            }
        }
        let mut stats = StatCache::new(disk);
        let mut unit =
            Unit { root, source: root.join(compile.source), read: Default::default(), macros: Default::default() };
        for path in [unit.source.clone()].into_iter().chain(discovered.read.iter().map(|path| root.join(path))) {
            if let Ok(Some(stamp)) = stats.stamp(&path) {
                let read = || Read { directives: self.directives(disk, &path, stamp), path: path.clone() };
                unit.read.entry(identity(stamp)).or_insert_with(read);
            }
        }
        let given = Preprocessing::of(self.target, compile.language, compile.options).macros;
        let given = given_macros(&given);
        for (name, value) in given.chain(unit.read.values().flat_map(|read| read.directives.macros.clone())) {
            unit.macros.entry(name).or_default().push(value);
        }
        for path in &paths {
            discovered.consulted.extend(replay::places(&unit, path, &mut stats));
        }
        Ok(())
    }
}

/// The macros of a command that could stand for a file.
fn given_macros(macros: &[Macro]) -> impl Iterator<Item = (String, Name)> {
    macros.iter().filter_map(|given| {
        let Macro::Define(define) = given else { return None };
        let (name, value) = define.split_once('=')?;
        Some((name.to_owned(), Name::at(value)?))
    })
}

/// The rest of `path` after `directory`, however each is spelled.
fn under(path: &Path, directory: &Path) -> Option<PathBuf> {
    let folded = || Some(fold(path).strip_prefix(fold(directory)).ok()?.to_owned());
    path.strip_prefix(directory).ok().map(Path::to_owned).or_else(folded)
}
