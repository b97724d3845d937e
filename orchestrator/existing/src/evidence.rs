//! What each compile defines and uses: by its object if that is up to date, and otherwise by its source.
//!
//! A build for one platform that is checked for another is scanned for both. The second scan says what the export
//! macros mean there, and which uses only one of the two platforms has.

use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use opforge_linkage::{Binding, Class, Definition, Reference, Symbols, is_mangled, last_identifier, scanned_name};
use opforge_scan::{self as scan, Facts};
use opforge_toolchains::Target;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::names::{Spelt, Table, is_table, key};
use crate::objects::{self, Object};
use crate::project::{Compile, Generator, Project};
use opforge_planner::scanned::{Reading, Scanned, template};

pub(crate) struct Evidence<'a> {
    pub project: &'a Project,
    /// The platform that is checked for.
    pub target: Target,
    /// For the build's own platform.
    pub native: Scanned,
    /// For `target`, if that is another.
    crossed: Option<Scanned>,
    /// By compile: its index in the scans.
    pub indices: Vec<Option<usize>>,
    /// By that index.
    pub included: Vec<Vec<Arc<Path>>>,
    /// By compile.
    pub objects: Vec<Object>,
}

/// The symbols of every compile under the names that linkers know, as the target platform would have them.
pub(crate) struct Merged {
    /// By compile.
    pub symbols: Vec<Symbols>,
    /// The variables of which it is not known whether their users see `dllimport`.
    pub unsure_data: FxHashSet<String>,
}

impl<'a> Evidence<'a> {
    pub(crate) fn scan(project: &'a Project, target: Target) -> Self {
        let source = |compile: &Compile, platform| {
            let source = template(&project.directory, platform, compile.language?, &compile.preprocessing);
            Some(scan::Source { path: compile.source.clone().into(), ..source })
        };
        let mut distinct = IndexMap::new();
        let indices = project.compiles.iter().map(|compile| {
            Some(distinct.insert_full((source(compile, project.platform)?, &compile.windows_defines), compile).0)
        });
        let indices: Vec<Option<usize>> = indices.collect();
        let doubted: Vec<bool> = distinct.values().map(|compile| compile.preprocessing.incomplete).collect();
        let (scan, included) = scan::scan_with_files(&Vec::from_iter(distinct.keys().map(|(it, _)| it.clone())));
        let crossed = (target.abi != project.platform.abi).then(|| {
            let by_cmake = ["WIN32", "_WINDOWS"].into_iter().filter(|_| project.generator == Generator::CMake);
            let sources = distinct.values().filter_map(|compile| {
                let defines = by_cmake.clone().chain(compile.windows_defines.iter().map(String::as_str));
                let mut source = source(compile, target)?;
                source.macros.extend(defines.filter(|_| target.is_windows()).map(|it| scan::Macro::Define(it.into())));
                Some(source)
            });
            Scanned::of(&project.root, scan::scan(&Vec::from_iter(sources), &Default::default()), doubted.clone())
        });
        let native = Scanned::of(&project.root, scan, doubted);
        Self { project, target, native, crossed, indices, included, objects: Vec::new() }
    }

    pub(crate) fn with_objects(self) -> Self {
        let included = |compile: usize| self.indices[compile].map_or(&[][..], |index| &self.included[index]);
        Self { objects: objects::read_all(self.project, included), ..self }
    }

    pub(crate) fn is_crossed(&self) -> bool {
        self.crossed.is_some()
    }

    /// The scan for the target platform.
    pub(crate) fn scanned(&self) -> &Scanned {
        self.crossed.as_ref().unwrap_or(&self.native)
    }

    /// `None` if the source could not be scanned.
    pub(crate) fn facts<'b>(&self, scanned: &'b Scanned, compile: usize) -> Option<&'b Facts> {
        Some(&scanned.scan.sources[self.indices[compile]?]).filter(|facts| facts.failure.is_none())
    }

    /// Whether nothing is known of it.
    pub(crate) fn is_blind(&self, compile: usize) -> bool {
        self.facts(&self.native, compile).is_none() && self.objects[compile].symbols().is_none()
    }

    /// What a scan alone says of a compile.
    pub(crate) fn scanned_symbols(&self, scanned: &Scanned, platform: Target, compile: usize) -> Symbols {
        let own = &self.project.compiles[compile];
        let reading = Reading::new(platform.is_windows(), own.hides_symbols(), own.words(), true);
        let source = self.project.shown(&own.source);
        let symbols = self.indices[compile]
            .zip(own.language)
            .map(|(index, language)| scanned.symbols_of(index, source, language, reading));
        Symbols { source: source.to_owned(), object: compile.to_string(), scanned: true, ..symbols.unwrap_or_default() }
    }

    /// `outside` is what the libraries from outside the project define.
    pub(crate) fn merged<'b>(&'b self, outside: impl Iterator<Item = &'b String>) -> Merged {
        let fresh = || self.objects.iter().filter_map(Object::symbols);
        let used: FxHashSet<&String> = fresh().flat_map(|it| &it.references).map(|reference| &reference.name).collect();
        let definitions = fresh().flat_map(|it| &it.definitions).filter(|it| matters(it, &used));
        let defined: FxHashSet<&String> = definitions.map(|definition| &definition.name).chain(outside).collect();
        let mut table = Table::default();
        let mut names: Vec<_> = defined.union(&used).collect();
        names.sort_unstable();
        names.into_iter().for_each(|name| table.add(name));

        let symbols = (0..self.objects.len()).map(|compile| match self.objects[compile].symbols() {
            Some(object) => self.with_device_code(compile, trimmed(object, &used), &table),
            None => self.renamed(compile, &table, &defined),
        });
        let mut merged = Merged { symbols: symbols.collect(), unsure_data: FxHashSet::default() };
        if let Some(crossed) = &self.crossed {
            let definitions = merged.symbols.iter().flat_map(|symbols| &symbols.definitions);
            let data =
                definitions.filter(|definition| definition.class != Class::Function && !is_table(&definition.name));
            let data: FxHashSet<String> = data.map(|definition| definition.name.clone()).collect();
            (0..self.objects.len()).for_each(|compile| self.carry_over(compile, crossed, &table, &data, &mut merged));
        }
        merged
    }

    /// An object's symbols say little of its device code, so there the source still counts.
    fn with_device_code(&self, compile: usize, mut object: Symbols, table: &Table) -> Symbols {
        let scanned = self.scanned_symbols(&self.native, self.project.platform, compile);
        let on_device = scanned.references.into_iter().filter(|reference| reference.device);
        object.references.extend(on_device.flat_map(|reference| linked(reference, table)));
        if self.facts(&self.native, compile).is_some() {
            object.kernels = scanned.kernels;
        }
        object
    }

    /// A scan's symbols, under the names that objects and libraries have for them.
    fn renamed(&self, compile: usize, table: &Table, defined: &FxHashSet<&String>) -> Symbols {
        let mut symbols = self.scanned_symbols(&self.native, self.project.platform, compile);
        let aliases =
            symbols.definitions.iter().filter(|definition| is_mangled(&definition.name)).flat_map(|definition| {
                let (names, is_sure) = table.find(&Spelt::of(&definition.name));
                let names = names.into_iter().map(str::to_owned).filter(move |name| is_sure || !defined.contains(name));
                names.map(move |name| Definition { name, certain: definition.certain && is_sure, ..definition.clone() })
            });
        symbols.definitions.extend(aliases.collect::<Vec<_>>());
        let references = std::mem::take(&mut symbols.references).into_iter();
        symbols.references = references.flat_map(|reference| linked(reference, table)).collect();
        // What no source defines may be in a library from outside, or in an object whose source was not scanned.
        let found = self.facts(&self.native, compile).into_iter().flat_map(|facts| &facts.references);
        for found in found.filter(|found| found.candidates.is_empty() && !found.from_device) {
            let known = linked(reference(found), table).into_iter().filter(|it| defined.contains(&it.name));
            symbols.references.extend(known);
        }
        symbols
    }

    /// Makes one compile's symbols those of the target platform.
    fn carry_over(
        &self,
        compile: usize,
        crossed: &Scanned,
        table: &Table,
        data: &FxHashSet<String>,
        merged: &mut Merged,
    ) {
        let symbols = &mut merged.symbols[compile];
        let (here, there) = (self.facts(&self.native, compile), self.facts(crossed, compile));
        let [used_here, used_there] = [here, there].map(|facts| {
            let mut uses = FxHashMap::<String, &scan::Reference>::default();
            uses.extend(facts.iter().flat_map(|facts| &facts.references).map(|found| (key(&found.name), found)));
            uses
        });
        symbols.references.retain_mut(|reference| {
            let key = Spelt::of(&reference.name).key;
            let (native, found) = (used_here.get(&key), used_there.get(&key));
            if data.contains(&reference.name) {
                reference.imported = found.is_some_and(|found| found.dllimport || found.visible);
                if !reference.imported && (found.is_none() || native.is_some_and(|native| native.visible)) {
                    merged.unsure_data.insert(reference.name.clone());
                }
            }
            // Microsoft's ABI has type information wherever it is needed.
            let is_itaniums = self.target.abi == opforge_toolchains::Abi::Msvc && reference.name.starts_with("_ZTI");
            !is_itaniums && (there.is_none() || native.is_none() || found.is_some())
        });
        let only_there = there.iter().flat_map(|facts| &facts.references).filter(|found| {
            here.is_some() && !found.candidates.is_empty() && !used_here.contains_key(&key(&found.name))
        });
        symbols.references.extend(only_there.flat_map(|found| linked(reference(found), table)));

        let singletons = [here, there].into_iter().flatten().flat_map(|facts| &facts.singletons);
        let shared: FxHashSet<&str> =
            singletons.filter(|it| it.annotated).map(|it| last_identifier(&it.name)).collect();
        symbols.definitions.retain(|definition| {
            let is_copy = definition.binding == Binding::Inline && definition.class != Class::Function;
            !is_copy || shared.is_empty() || !shared.contains(last_identifier(&Spelt::of(&definition.name).key))
        });
    }
}

/// Most of an object is copies of inline functions that nothing else asks for.
fn matters(definition: &Definition, used: &FxHashSet<&String>) -> bool {
    let is_mutable = matches!(definition.class, Class::Variable | Class::ThreadLocal);
    definition.binding != Binding::Inline || is_mutable || definition.marked || used.contains(&definition.name)
}

pub(crate) fn trimmed(object: &Symbols, used: &FxHashSet<&String>) -> Symbols {
    let mut symbols = object.clone();
    symbols.definitions.retain(|definition| matters(definition, used));
    symbols
}

fn reference(found: &scan::Reference) -> Reference {
    let name = if found.c_linkage { found.name.to_string() } else { scanned_name(&found.name, &found.signature) };
    let (weak, device, certain) = (found.weak, found.from_device, found.certain);
    Reference { name, weak, imported: found.dllimport || found.visible, device, certain }
}

/// A scan's reference, under each name that linkers may have for it.
fn linked(reference: Reference, table: &Table) -> Vec<Reference> {
    let (names, is_sure) = table.find(&Spelt::of(&reference.name));
    let renamed =
        |name: &&str| Reference { name: (*name).to_owned(), certain: reference.certain && is_sure, ..reference };
    match is_sure {
        _ if !is_mangled(&reference.name) => vec![reference],
        true => names[..1].iter().map(renamed).collect(),
        false => names.iter().map(renamed).chain([reference.clone()]).collect(),
    }
}
