//! The files that a compile may read, worked out before it runs.
//!
//! No condition is evaluated and no search stops at its first match, so it finds more than the compiler will. It
//! misses a name that macros put together, so the engine trusts only what the compiler reports afterwards.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use camino::Utf8PathBuf;
use indexmap::IndexSet;
use opforge_base::includes::Name;
use opforge_base::{Disk, StatCache, group};
use opforge_toolchains::{Compile, Language, Options, Preprocessing};
use rustc_hash::FxHashSet;

use super::given_macros;
use super::replay::identity;
use crate::caching::Headers;
use crate::plan::rules::Runner;

/// Drivers include these by themselves.
const IMPLICIT: [&str; 2] = ["stdc-predef.h", "cuda_runtime.h"];

/// A compile, but for its object.
pub(in crate::plan) struct Subject<'a> {
    pub runner: &'a Runner,
    pub language: Language,
    pub source: Utf8PathBuf,
    pub options: &'a Options,
}

impl Subject<'_> {
    pub(in crate::plan) fn compile(&self) -> Compile<'_> {
        Compile { language: self.language, source: &self.source, object: "object".into(), options: self.options }
    }
}

impl Headers for Subject<'_> {
    fn source(&self) -> &Path {
        self.source.as_std_path()
    }

    fn directories(&self) -> Option<Vec<PathBuf>> {
        let paths = self.runner.toolchain.search_paths(self.compile()).ok()?;
        let directories = paths.into_iter().flat_map(|path| path.directories.into_iter().chain(path.missing));
        Some(directories.map(PathBuf::from).collect::<IndexSet<_>>().into_iter().collect())
    }

    fn predict_inputs(&self, disk: &dyn Disk, system: bool) -> Vec<PathBuf> {
        let given = Preprocessing::of(self.runner.target, self.language, self.options);
        let own = || given.include.iter().filter(|directory| directory.is_relative()).map(PathBuf::from).collect();
        let directories: Vec<PathBuf> = system.then(|| self.directories()).flatten().unwrap_or_else(own);
        let mut macros = group(given_macros(&given.macros));

        let first = [&self.source].into_iter().chain(&given.forced_includes).map(|path| Name::Quoted(path.to_string()));
        let implicit = IMPLICIT.map(|name| Name::Angled(name.to_owned()));
        // Each name, and the directory of the file that it stands in.
        let mut open: Vec<(Name, Arc<Path>)> = first.chain(implicit).map(|name| (name, Path::new("").into())).collect();
        let (mut by_macro, mut sought, mut entered) = (Vec::new(), FxHashSet::default(), FxHashSet::default());
        let (mut found, mut stats) = (IndexSet::new(), StatCache::new(disk));
        while let Some((name, near)) = open.pop() {
            let places: Vec<PathBuf> = match &name {
                Name::Macro(name) => {
                    by_macro.push((name.clone(), near, 0));
                    Vec::new()
                }
                Name::Quoted(text) | Name::Angled(text) => {
                    let along = if sought.insert(text.clone()) { &directories[..] } else { &[] };
                    let near = matches!(name, Name::Quoted(_)).then_some(&*near);
                    near.into_iter()
                        .chain(along.iter().map(PathBuf::as_path))
                        .map(|directory| directory.join(text))
                        .collect()
                }
            };
            for place in places {
                let path = self.runner.paths.root.as_std_path().join(&place);
                let Ok(Some(stamp)) = stats.stamp(&path) else { continue };
                // By identity, since `../a/b.h` in `a/b.h` has no end of spellings.
                if entered.insert(identity(stamp)) {
                    let directives = self.runner.directives(disk, &path, stamp);
                    let directory: Arc<Path> = place.parent().unwrap_or(&place).into();
                    open.extend(directives.searches.iter().map(|search| (search.name.clone(), directory.clone())));
                    for (name, value) in &directives.macros {
                        macros.entry(name.clone()).or_default().push(value.clone());
                    }
                }
                found.insert(place);
            }
            // A macro may be defined in a file that is read later.
            for (name, near, tried) in by_macro.iter_mut().filter(|_| open.is_empty()).collect::<Vec<_>>() {
                let values = macros.get(name).map_or(&[][..], Vec::as_slice);
                let new = values[std::mem::replace(tried, values.len())..].iter();
                open.extend(
                    new.filter(|value| !matches!(value, Name::Macro(_))).map(|value| (value.clone(), near.clone())),
                );
            }
        }
        found.into_iter().collect()
    }
}
