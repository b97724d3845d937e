//! Whether a library would export a symbol on the target platform, as its build stands.

use std::cell::OnceCell;

use opforge_base::{ByNode, NodeId};
use opforge_linkage::{Class, Definition, Provider, is_mangled, qualified};
use opforge_scan as scan;
use opforge_toolchains::{Abi, Language};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::evidence::Evidence;
use crate::names::{SymbolName, is_class_metadata, key};
use crate::{macros, text_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ExportStatus {
    Exported,
    /// It has no export macro.
    Unmarked,
    /// It has one, which is empty on Windows with the defines of the build for Linux.
    MacroIsEmpty,
    Unknown,
}

pub(crate) struct Exports<'a> {
    evidence: &'a Evidence<'a>,
    libraries: ByNode<OnceCell<Library<'a>>>,
    macros: OnceCell<FxHashSet<String>>,
}

struct Library<'a> {
    /// What module definitions and `/EXPORT`, as a flag or in a pragma, name.
    listed: FxHashSet<String>,
    listed_keys: FxHashSet<String>,
    /// Whether any of its sources marks anything; `None` if some could not be looked at.
    has_marks: Option<bool>,
    definitions: Definitions<'a>,
    /// As the build's own platform has them.
    native_definitions: Definitions<'a>,
}

/// By compile and key.
type Definitions<'a> = FxHashMap<(usize, String), Vec<(SymbolName, &'a scan::Definition)>>;

/// The compile that a definition is from.
pub(crate) fn compile_of(symbols: &opforge_linkage::Symbols) -> Option<usize> {
    symbols.object.parse().ok()
}

impl<'a> Exports<'a> {
    pub(crate) fn new(evidence: &'a Evidence<'a>) -> Self {
        Self {
            evidence,
            macros: OnceCell::new(),
            libraries: evidence.project.targets.iter().map(|_| OnceCell::new()).collect(),
        }
    }

    pub(crate) fn has_marks(&self, target: NodeId) -> Option<bool> {
        self.library(target).has_marks
    }

    /// Whether nothing but its sources' marks decides what it exports.
    pub(crate) fn only_marks_count(&self, target: NodeId) -> bool {
        let windows = &self.evidence.project.targets[target].windows;
        !self.exports_all(target)
            && !windows.may_export_more
            && windows.definitions.is_empty()
            && self.library(target).listed.is_empty()
    }

    pub(crate) fn exports_all(&self, target: NodeId) -> bool {
        let (own, library) = (&self.evidence.project.targets[target], self.library(target));
        // GNU ld exports everything unless it is told of something.
        let by_default = library.has_marks == Some(false) && own.windows.definitions.is_empty();
        own.windows.exports_all || self.evidence.target.abi == Abi::Mingw && (by_default || own.has_export_all_flag())
    }

    pub(crate) fn status(&self, provider: &Provider<'_>) -> ExportStatus {
        let marked = self.marked(provider);
        let Some(compile) = compile_of(provider.symbols).filter(|_| self.evidence.target.is_windows()) else {
            return marked;
        };
        let (target, name) = (&self.evidence.project.targets[provider.node], &provider.definition.name);
        let library = self.library(provider.node);
        let is_respelt = self.evidence.is_crossed() || provider.symbols.scanned;
        // CMake lists the symbols of a target's objects, and not those of its archives.
        let is_reached = self.evidence.target.abi == Abi::Mingw || target.compiles.contains(&compile);
        if library.listed.contains(name)
            || is_respelt && library.listed_keys.contains(&SymbolName::of(name).key)
            || self.exports_all(provider.node) && is_reached
        {
            return ExportStatus::Exported;
        }
        if marked == ExportStatus::Unmarked && target.windows.may_export_more { ExportStatus::Unknown } else { marked }
    }

    /// By the source alone.
    pub(crate) fn marked(&self, provider: &Provider<'_>) -> ExportStatus {
        let (evidence, definition) = (self.evidence, provider.definition);
        let decided = |is_marked| if is_marked { ExportStatus::Exported } else { ExportStatus::Unmarked };
        let Some(compile) = compile_of(provider.symbols) else { return ExportStatus::Exported };
        if !evidence.target.is_windows() {
            return decided(!definition.hidden);
        }
        // No macro would get a `thread_local` out of a DLL, which is another finding.
        if definition.class == Class::ThreadLocal {
            return ExportStatus::Exported;
        }
        if !evidence.is_crossed() && !provider.symbols.scanned {
            return decided(definition.marked);
        }
        // A class's tables go where its members go, if the other platform has them at all.
        if is_class_metadata(&definition.name) {
            return ExportStatus::Exported;
        }
        let (library, symbol) = (self.library(provider.node), SymbolName::of(&definition.name));
        let [there, here] = [&library.definitions, &library.native_definitions].map(|definitions| {
            let alike = definitions.get(&(compile, symbol.key.clone())).map(|namesakes| symbol.among(namesakes).0);
            alike.into_iter().flatten().map(|(_, found)| *found).collect::<Vec<_>>()
        });
        let may_lack_define = !evidence.has_target_defines();
        let is_visible = evidence.project.compiles[compile].hides_symbols() && !definition.hidden;
        let marked = there.iter().filter(|found| self.is_marked(found)).count();
        match there.first() {
            Some(_) if marked == there.len() => ExportStatus::Exported,
            None if library.has_marks != Some(false) => ExportStatus::Unknown,
            _ if marked > 0 => ExportStatus::Unknown,
            _ if may_lack_define && (is_visible || !here.is_empty() && here.iter().all(|found| found.exported)) => {
                ExportStatus::MacroIsEmpty
            }
            Some(found) if may_lack_define && library.has_marks == Some(false) && self.has_macro(found) => {
                ExportStatus::MacroIsEmpty
            }
            found if self.may_lack_macro(compile, found.copied()) => ExportStatus::Unknown,
            _ => ExportStatus::Unmarked,
        }
    }

    /// Whether the library defines functions of this one's name, and exports none of them.
    pub(crate) fn lacks_all_overloads(&self, provider: &Provider<'_>) -> bool {
        let key = SymbolName::of(&provider.definition.name).key;
        let mut overloads = self.library(provider.node).definitions.iter().filter(|((_, other), _)| *other == key);
        overloads.all(|(_, namesakes)| namesakes.iter().all(|(_, found)| !self.is_marked(found)))
    }

    fn is_marked(&self, found: &scan::Definition) -> bool {
        match self.evidence.target.abi {
            // mingw ignores visibility, and a `dllimport` before a definition.
            Abi::Mingw if self.evidence.has_target_defines() => found.dllexport,
            // To MSVC, defining what was declared `dllimport` exports it.
            _ => found.exported || found.dllimport,
        }
    }

    fn has_macro(&self, found: &scan::Definition) -> bool {
        let names = self.macros.get_or_init(|| macros::export_macros(&self.evidence.included));
        macros::is_on(found, |word| names.contains(word))
    }

    /// Whether a header that was not found may hold the declaration, or decide a macro that is on it.
    pub(crate) fn may_lack_macro(&self, compile: usize, found: Option<&scan::Definition>) -> bool {
        let Some(facts) = self.evidence.facts(compile) else { return true };
        let is_generated = |name: &str| self.evidence.project.generated.iter().any(|file| file.ends_with(name));
        let is_own = |header: &scan::MissingInclude| !header.system && (!header.angled || is_generated(&header.name));
        let may_matter = |found: &scan::Definition| {
            found.declaration == found.place || macros::is_on(found, macros::is_spelt_like_a_macro)
        };
        facts.missing_includes.iter().any(is_own) && found.is_none_or(may_matter)
    }

    /// The name that the target platform's linker knows it by, if that can be told.
    pub(crate) fn name_on_target<'b>(&self, provider: &Provider<'b>) -> Option<&'b str> {
        let (evidence, Definition { name, class, .. }) = (self.evidence, provider.definition);
        let is_same = match evidence.target.abi {
            _ if name.contains(char::is_control) => false,
            _ if !evidence.is_crossed() => true,
            // `long` is another type there, and so are the aliases for it.
            Abi::Mingw if name.starts_with("_Z") => !opforge_linkage::readable(name).contains("long"),
            _ if is_mangled(name) => false,
            // Only Microsoft mangles a variable of the global namespace.
            Abi::Msvc if *class != Class::Function => {
                let compile = compile_of(provider.symbols)?;
                let is_plain = |found: &scan::Definition| found.c_linkage && *found.name == **name;
                evidence.project.compiles[compile].language == Some(Language::C)
                    || evidence.facts(compile)?.definitions.iter().any(is_plain)
            }
            _ => true,
        };
        is_same.then_some(name)
    }

    fn library(&self, target: NodeId) -> &Library<'a> {
        self.libraries[target].get_or_init(|| {
            let (evidence, project) = (self.evidence, self.evidence.project);
            let own = &project.targets[target];
            let archives = own.links.iter().map(|link| &project.targets[link.target]);
            let archives = archives.filter(|linked| linked.kind == opforge_linkage::Kind::Static);
            let compiles: Vec<usize> = [own].into_iter().chain(archives).flat_map(|it| it.compiles.clone()).collect();
            let definitions = |facts_of: fn(&'a Evidence<'a>, usize) -> Option<&'a scan::Facts>| {
                let mut definitions = Definitions::default();
                for &compile in &compiles {
                    for found in facts_of(evidence, compile).iter().flat_map(|facts| &facts.definitions) {
                        let symbol = SymbolName::new(&found.name, &found.signature);
                        definitions.entry((compile, symbol.key.clone())).or_default().push((symbol, found));
                    }
                }
                definitions
            };
            let has_marks = project.absorbed(target).map(|compile| match evidence.objects[compile].symbols() {
                Some(object) if !evidence.is_crossed() => Some(object.definitions.iter().any(|it| it.marked)),
                _ => Some(evidence.facts(compile)?.definitions.iter().any(|it| self.is_marked(it))),
            });
            let has_marks: Vec<Option<bool>> = has_marks.collect();
            let texts: Vec<String> = own.windows.definitions.iter().filter_map(text_of).collect();
            let flagged = own.link_flags.iter().filter_map(|flag| {
                flag.split_once(':').filter(|(name, _)| name.to_lowercase().ends_with("export"))?.1.split(',').next()
            });
            let facts = project.absorbed(target).filter_map(|compile| evidence.facts(compile));
            let in_pragmas = facts.flat_map(|facts| &facts.linker_exports).map(|name| &**name);
            let names: FxHashSet<String> = texts
                .iter()
                .flat_map(|text| listed(text))
                .chain(flagged)
                .chain(in_pragmas)
                .map(str::to_owned)
                .collect();
            Library {
                listed_keys: names.iter().map(|name| key(&qualified(name))).collect(),
                listed: names,
                has_marks: if has_marks.contains(&Some(true)) {
                    Some(true)
                } else {
                    has_marks.iter().all(Option::is_some).then_some(false)
                },
                definitions: definitions(Evidence::facts),
                native_definitions: definitions(Evidence::native_facts),
            }
        })
    }
}

/// The names that a module definition exports.
pub(crate) fn listed(text: &str) -> impl Iterator<Item = &str> {
    let entries = text.split_once("EXPORTS").map_or("", |(_, entries)| entries).lines();
    entries.filter_map(|line| Some(line.split([';', '=']).next()?.split_whitespace().next()?.trim_matches('"')))
}
