//! What each compile defines and uses: by its object if that is up to date, and otherwise by its source.
//!
//! A build for one platform that is checked for another is scanned for both. The second scan says what the export
//! macros mean there, and which uses only one of the two platforms has.

use std::path::Path;
use std::sync::Arc;

use camino::Utf8Path;
use indexmap::IndexMap;
use opforge_linkage::{Binding, Class, Definition, Reference, Symbols, is_mangled, last_identifier};
use opforge_planner::scanned::{Reading, Scanned, template};
use opforge_scan::{self as scan, Facts};
use opforge_toolchains::Target;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::macros::words;
use crate::mirror::Mirror;
use crate::names::{SymbolName, SymbolTable, is_class_metadata, key, name_of_scanned};
use crate::objects::{self, Object};
use crate::project::{Compile, CrossConfiguration, Project};
use crate::text_of;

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
        let source = |compile: &Compile, platform: Target| {
            let (path, preprocessing) = match compile.on_target.as_ref().filter(|_| platform == target) {
                Some(on_target) => (&on_target.source, &on_target.preprocessing),
                None => (&compile.source, &compile.preprocessing),
            };
            let mut source = template(&project.directory, platform, compile.language?, preprocessing);
            // The headers of installed libraries, such as a test framework's, have macros that hold the project's code.
            source.include.extend(scan::SYSTEM_DIRECTORIES.iter().filter(|_| cfg!(unix)).map(Into::into));
            Some(scan::Source { path: path.clone().into(), ..source })
        };
        let mut distinct = IndexMap::new();
        let mut indices = Vec::new();
        for compile in &project.compiles {
            let sources = source(compile, project.platform).zip(source(compile, target));
            indices.push(sources.map(|sources| distinct.insert_full(sources, compile.preprocessing.incomplete).0));
        }
        let doubted: Vec<bool> = distinct.values().copied().collect();
        let (mut here, there): (Vec<_>, Vec<_>) = distinct.into_keys().unzip();
        // They show what Linux defines and the target does not.
        here.extend(project.only_on_linux.iter().filter_map(|compile| source(compile, project.platform)));
        let (scan, included) = scan::scan_with_files(&here);
        let crossed = (target.abi != project.platform.abi).then(|| {
            let mut scan = scan::scan(&there, &Default::default());
            if let CrossConfiguration::Configured(mirror) = &project.cross_configuration {
                name_originals(&mut scan, mirror);
            }
            Scanned::of(&project.root, scan, doubted.clone())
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

    /// Whether the sources were scanned with the defines that a build for the target platform has.
    pub(crate) fn has_target_defines(&self) -> bool {
        !self.is_crossed() || self.project.is_configured_for_target()
    }

    /// On the target platform. `None` if the source could not be scanned.
    pub(crate) fn facts(&self, compile: usize) -> Option<&Facts> {
        self.facts_in(self.scanned(), compile)
    }

    /// As [`Self::facts`], on the build's own platform.
    pub(crate) fn native_facts(&self, compile: usize) -> Option<&Facts> {
        self.facts_in(&self.native, compile)
    }

    fn facts_in<'b>(&self, scanned: &'b Scanned, compile: usize) -> Option<&'b Facts> {
        Some(&scanned.scan.sources[self.indices[compile]?]).filter(|facts| facts.failure.is_none())
    }

    /// Whether a compile has neither a scan nor an object that is up to date.
    pub(crate) fn is_blind(&self, compile: usize) -> bool {
        self.facts(compile).is_none() && self.objects[compile].symbols().is_none()
    }

    /// Whether one of these compiles is blind, and may define the symbol for all that its text shows. For a source that
    /// is not generated yet, that is the text of its generator's inputs.
    pub(crate) fn may_hide(&self, compiles: impl Iterator<Item = usize>, name: &str) -> bool {
        let key = SymbolName::of(name).key;
        let wanted: Vec<&str> = key.rsplit("::").take(2).map(last_identifier).collect();
        let mentions = |text: &str| wanted.iter().all(|name| words(text).any(|word| word == *name));
        compiles.filter(|&compile| self.is_blind(compile)).any(|compile| {
            let source = &self.project.compiles[compile].source;
            let producers = self.project.custom_commands.iter().filter(|command| command.outputs.contains(source));
            let inputs = producers.flat_map(|command| &command.inputs).filter(|_| !source.exists());
            let texts: Vec<String> = inputs.chain([source]).filter_map(text_of).collect();
            texts.is_empty() || mentions(&texts.join("\n"))
        })
    }

    /// What the scan for the target platform alone says of a compile.
    pub(crate) fn scanned_symbols(&self, compile: usize) -> Symbols {
        self.symbols_in(self.scanned(), self.target, compile)
    }

    fn symbols_in(&self, scanned: &Scanned, platform: Target, compile: usize) -> Symbols {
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
        let mut table = SymbolTable::default();
        let mut names: Vec<_> = defined.union(&used).collect();
        names.sort_unstable();
        for name in names {
            table.add(name);
        }

        let symbols = (0..self.objects.len()).map(|compile| match self.objects[compile].symbols() {
            Some(object) => self.with_device_code(compile, trimmed(object, &used), &table),
            None => self.renamed(compile, &table, &defined),
        });
        let mut merged = Merged { symbols: symbols.collect(), unsure_data: FxHashSet::default() };
        if self.is_crossed() {
            for (compile, symbols) in merged.symbols.iter_mut().enumerate().filter(|(_, symbols)| !symbols.scanned) {
                self.carry_definitions_over(compile, &table, &defined, symbols);
            }
            let definitions = merged.symbols.iter().flat_map(|symbols| &symbols.definitions);
            let data = definitions
                .filter(|definition| definition.class != Class::Function && !is_class_metadata(&definition.name));
            let data: FxHashSet<String> = data.map(|definition| definition.name.clone()).collect();
            for compile in 0..self.objects.len() {
                self.carry_uses_over(compile, &table, &data, &mut merged);
            }
        }
        merged
    }

    /// An object's symbols say little of its device code, so there the source still counts.
    fn with_device_code(&self, compile: usize, mut object: Symbols, table: &SymbolTable) -> Symbols {
        let scanned = self.symbols_in(&self.native, self.project.platform, compile);
        let on_device = scanned.references.into_iter().filter(|reference| reference.device);
        object.references.extend(on_device.flat_map(|reference| linked(reference, table)));
        if self.native_facts(compile).is_some() {
            object.kernels = scanned.kernels;
        }
        object
    }

    /// A scan's symbols, under the names that objects and libraries have for them.
    fn renamed(&self, compile: usize, table: &SymbolTable, defined: &FxHashSet<&String>) -> Symbols {
        let mut symbols = self.scanned_symbols(compile);
        symbols.definitions.extend(aliases(&symbols.definitions, table, defined));
        let references = std::mem::take(&mut symbols.references).into_iter();
        symbols.references = references.flat_map(|reference| linked(reference, table)).collect();
        // What no source defines may be in a library from outside, or in an object whose source was not scanned.
        let found = self.facts(compile).into_iter().flat_map(|facts| &facts.references);
        for found in found.filter(|found| found.candidates.is_empty() && !found.from_device) {
            let known = linked(reference(found), table).into_iter().filter(|it| defined.contains(&it.name));
            symbols.references.extend(known);
        }
        symbols
    }

    /// Takes from an object what only its own platform defines, and adds what only the target does.
    fn carry_definitions_over(
        &self,
        compile: usize,
        table: &SymbolTable,
        defined: &FxHashSet<&String>,
        object: &mut Symbols,
    ) {
        let (Some(here), Some(there)) = (self.native_facts(compile), self.facts(compile)) else {
            return;
        };
        let keys = |facts: &Facts| -> FxHashSet<String> {
            let definitions = facts.definitions.iter().filter(|found| found.kind != scan::Kind::Vtable);
            definitions.map(|found| key(&found.name)).collect()
        };
        let (here, there) = (keys(here), keys(there));
        if here == there {
            return;
        }
        object.definitions.retain(|definition| {
            let key = SymbolName::of(&definition.name).key;
            !here.contains(&key) || there.contains(&key)
        });
        let mut added = self.scanned_symbols(compile).definitions;
        added.retain(|definition| {
            definition.binding != Binding::Inline && !here.contains(&SymbolName::of(&definition.name).key)
        });
        object.definitions.extend(aliases(&added, table, defined));
        object.definitions.extend(added);
    }

    /// Makes one compile's uses those of the target platform.
    fn carry_uses_over(&self, compile: usize, table: &SymbolTable, data: &FxHashSet<String>, merged: &mut Merged) {
        let symbols = &mut merged.symbols[compile];
        let (here, there) = (self.native_facts(compile), self.facts(compile));
        let is_configured = self.project.is_configured_for_target();
        let [used_here, used_there] = [here, there].map(|facts| {
            let mut uses = FxHashMap::<String, &scan::Reference>::default();
            uses.extend(facts.iter().flat_map(|facts| &facts.references).map(|found| (key(&found.name), found)));
            uses
        });
        symbols.references.retain_mut(|reference| {
            let key = SymbolName::of(&reference.name).key;
            let (native, found) = (used_here.get(&key), used_there.get(&key));
            if data.contains(&reference.name) {
                reference.imported = found.is_some_and(|found| found.dllimport || found.visible);
                let may_lack_define = !is_configured && native.is_some_and(|native| native.visible);
                if !reference.imported && (found.is_none() || may_lack_define) {
                    merged.unsure_data.insert(reference.name.clone());
                }
            }
            // Microsoft's ABI has type information wherever it is needed.
            let is_type_information =
                self.target.abi == opforge_toolchains::Abi::Msvc && reference.name.starts_with("_ZTI");
            !is_type_information && (there.is_none() || native.is_none() || found.is_some())
        });
        let only_there = there.iter().flat_map(|facts| &facts.references).filter(|found| {
            !symbols.scanned
                && here.is_some()
                && !found.candidates.is_empty()
                && !used_here.contains_key(&key(&found.name))
        });
        let only_there: Vec<Reference> = only_there.flat_map(|found| linked(reference(found), table)).collect();
        symbols.references.extend(only_there);

        let singletons = [here, there].into_iter().flatten().flat_map(|facts| &facts.singletons);
        let (harmless, others): (Vec<_>, Vec<_>) = singletons.partition(|it| it.annotated || it.is_written_once);
        let mut shared: FxHashSet<&str> = harmless.iter().map(|it| last_identifier(&it.name)).collect();
        let harmless: FxHashSet<_> = harmless.iter().map(|it| &it.name).collect();
        for singleton in others.iter().filter(|it| !harmless.contains(&it.name)) {
            shared.remove(last_identifier(&singleton.name));
        }
        symbols.definitions.retain(|definition| {
            let is_copy = definition.binding == Binding::Inline && definition.class != Class::Function;
            !is_copy || shared.is_empty() || !shared.contains(last_identifier(&SymbolName::of(&definition.name).key))
        });
    }
}

/// Puts the user's own files in the place of the mirror's.
fn name_originals(scan: &mut scan::Scan, mirror: &Mirror) {
    let mut originals = FxHashMap::<Arc<Path>, Arc<Path>>::default();
    for place in scan.sources.iter_mut().flat_map(Facts::places_mut) {
        let original = originals.entry(place.file.clone()).or_insert_with_key(|file| match Utf8Path::from_path(file) {
            Some(file) => mirror.original(file).as_std_path().into(),
            None => file.clone(),
        });
        place.file = original.clone();
    }
}

/// A scan's definitions again, under the names by which objects use them.
fn aliases(definitions: &[Definition], table: &SymbolTable, defined: &FxHashSet<&String>) -> Vec<Definition> {
    let mut aliases = Vec::new();
    for definition in definitions.iter().filter(|definition| is_mangled(&definition.name)) {
        let (names, is_sure) = table.find(&SymbolName::of(&definition.name));
        for name in names.into_iter().map(str::to_owned).filter(|name| is_sure || !defined.contains(name)) {
            aliases.push(Definition { name, certain: definition.certain && is_sure, ..definition.clone() });
        }
    }
    aliases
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
    let name = name_of_scanned(&found.name, &found.signature, found.c_linkage);
    let (weak, device, certain) = (found.weak, found.from_device, found.certain);
    Reference { weak, imported: found.dllimport || found.visible, device, certain, ..Reference::new(name) }
}

/// A scan's reference, under each name that linkers may have for it.
fn linked(reference: Reference, table: &SymbolTable) -> Vec<Reference> {
    let (names, is_sure) = table.find(&SymbolName::of(&reference.name));
    let renamed =
        |name: &&str| Reference { name: (*name).to_owned(), certain: reference.certain && is_sure, ..reference };
    match is_sure {
        _ if !is_mangled(&reference.name) => vec![reference],
        true => names[..1].iter().map(renamed).collect(),
        false => names.iter().map(renamed).chain([reference.clone()]).collect(),
    }
}
