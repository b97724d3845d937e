//! Links that fail on Windows although every symbol is defined and exported, by rules that Linux does not have.
//!
//! All of it comes from the scan for Windows, since an object for Linux shows none of it.

use indexmap::IndexMap;
use opforge_base::NodeId;
use opforge_linkage::{Code, Diagnostic, Kind, Place, Severity};
use opforge_scan::{self as scan, DefinitionId};
use opforge_toolchains::Abi;
use rustc_hash::FxHashSet;

use crate::evidence::Evidence;
use crate::exports::Exports;
use crate::names::name_of_scanned;
use crate::project::Target;

struct Finder<'a> {
    evidence: &'a Evidence<'a>,
    exports: &'a Exports<'a>,
    /// By message, since many sources may have one cause.
    found: IndexMap<String, Diagnostic>,
}

pub(crate) fn find<'a>(evidence: &'a Evidence<'a>, exports: &'a Exports<'a>) -> Vec<Diagnostic> {
    let mut finder = Finder { evidence, exports, found: IndexMap::new() };
    for target in evidence.project.targets.iter().filter(|_| evidence.target.is_windows()) {
        let link = LinkLine::of(evidence, target);
        for &compile in &target.compiles {
            let Some(facts) = evidence.facts(compile) else { continue };
            for definition in facts.definitions.iter().filter(|it| it.defined_as_import && it.certain) {
                finder.defined_as_import(target, compile, definition);
            }
            for reference in facts.references.iter().filter(|it| !it.weak && !it.from_device) {
                finder.class_keys(target, reference);
                finder.import_from_archive(target, compile, &link, reference);
                finder.other_width(target, compile, reference);
            }
        }
    }
    finder.found.into_values().collect()
}

/// The sources on a binary's link line, by their indices in the scan.
struct LinkLine {
    own: FxHashSet<usize>,
    /// Each with the archive that has it.
    archived: IndexMap<usize, NodeId>,
    /// The members that something may ask for without `dllimport`.
    extracted: FxHashSet<usize>,
    in_dlls: FxHashSet<usize>,
}

impl LinkLine {
    fn of(evidence: &Evidence<'_>, target: &Target) -> Self {
        let targets = &evidence.project.targets;
        let sources =
            |target: &Target| target.compiles.iter().filter_map(|&it| evidence.indices[it]).collect::<Vec<_>>();
        let mut own: FxHashSet<usize> = sources(target).into_iter().collect();
        let (mut archived, mut in_dlls) = (IndexMap::new(), FxHashSet::default());
        for link in &target.links {
            let linked = &targets[link.target];
            if link.is_whole {
                own.extend(sources(linked));
            } else if linked.kind == Kind::Static {
                archived.extend(sources(linked).into_iter().map(|source| (source, link.target)));
            } else {
                let archives = linked.links.iter().map(|it| &targets[it.target]).filter(|it| it.kind == Kind::Static);
                in_dlls.extend(archives.chain([linked]).flat_map(sources));
            }
        }
        let (mut extracted, mut open) = (FxHashSet::default(), Vec::from_iter(own.iter().copied()));
        while let Some(source) = open.pop().filter(|_| !archived.is_empty()) {
            let references = evidence.scanned().scan.sources[source].references.iter().filter(|it| !it.dllimport);
            let members = references.flat_map(|it| &it.candidates).map(|id| id.source);
            open.extend(members.filter(|member| archived.contains_key(member) && extracted.insert(*member)));
        }
        Self { own, archived, extracted, in_dlls }
    }
}

impl Finder<'_> {
    fn place(&self, place: &scan::Place) -> Place {
        let file = place.file.strip_prefix(&self.evidence.project.root).unwrap_or(&place.file);
        Place { file: file.display().to_string(), line: Some(place.line).filter(|&line| line > 0) }
    }

    fn definition(&self, id: DefinitionId) -> &scan::Definition {
        self.evidence.scanned().scan.definition(id)
    }

    fn add(&mut self, target: &Target, diagnostic: Diagnostic) {
        let diagnostic = diagnostic.libraries([target.name.as_str()]).guess_unless(!target.is_optional);
        self.found.entry(diagnostic.message.clone()).or_insert(diagnostic);
    }

    fn unresolved(&self, target: &Target, reference: &scan::Reference, rest: &str, help: String) -> Diagnostic {
        let message = format!("`{}` uses `{}{}`, {rest}", target.name, reference.name, reference.signature);
        Diagnostic::new(Code::UnresolvedSymbol, Severity::Error, message, help)
            .symbol(&name_of_scanned(&reference.name, &reference.signature, reference.c_linkage))
            .at(self.place(&reference.place))
    }

    /// Whether the macros of a compile are those that Windows has.
    fn has_real_macros(&self, compile: usize, definition: Option<&scan::Definition>) -> bool {
        self.evidence.has_target_defines() && !self.exports.may_lack_macro(compile, definition)
    }

    fn defined_as_import(&mut self, target: &Target, compile: usize, definition: &scan::Definition) {
        if !self.has_real_macros(compile, Some(definition)) {
            return;
        }
        let scan::Definition { name, signature, c_linkage, place, .. } = definition;
        let message =
            format!("`{}` defines `{name}{signature}` as `dllimport`, which no compiler accepts", target.name);
        let help = "compile this source with the define that makes its macro `dllexport`, or empty; CMake gives \
                    `NAME_EXPORTS` only to a shared library's own sources, and not to an object or static library in it";
        let diagnostic = Diagnostic::new(Code::MissingExport, Severity::Error, message, help);
        self.add(target, diagnostic.symbol(&name_of_scanned(name, signature, *c_linkage)).at(self.place(place)));
    }

    /// `dllimport` asks for `__imp_NAME`, which only an import library has. Microsoft's linker makes do with `NAME` if
    /// it has that already, and does not search an archive for it. GNU's does neither.
    fn import_from_archive(&mut self, target: &Target, compile: usize, link: &LinkLine, reference: &scan::Reference) {
        let is_linked = !matches!(target.kind, Kind::Static | Kind::Object);
        if !is_linked || !reference.dllimport || !reference.certain {
            return;
        }
        let any = |test: &dyn Fn(&usize) -> bool| reference.candidates.iter().any(|id| test(&id.source));
        let is_taken = any(&|source| link.own.contains(source) || link.extracted.contains(source));
        let is_msvc = self.evidence.target.abi == Abi::Msvc;
        if any(&|source| link.in_dlls.contains(source)) || is_msvc && is_taken || !self.has_real_macros(compile, None) {
            return;
        }
        let archive = reference.candidates.iter().find_map(|id| link.archived.get(&id.source));
        let holder = match archive {
            Some(&archive) => format!("the static library `{}`", self.evidence.project.targets[archive].name),
            None if is_taken => format!("`{}` itself", target.name),
            None => return,
        };
        // A source that could be neither scanned nor read may extract the member.
        let is_sure = !is_msvc || !target.compiles.iter().any(|&compile| self.evidence.is_blind(compile));
        let rest = format!("which it declares `dllimport`, and {holder} defines it");
        let help =
            format!("give `{}` the define that makes the export macro empty, or make that library a DLL", target.name);
        self.add(target, self.unresolved(target, reference, &rest, help).guess_unless(is_sure));
    }

    fn class_keys(&mut self, target: &Target, reference: &scan::Reference) {
        let conflict = |&id: &DefinitionId| reference.class_keys.conflict(&self.definition(id).class_keys);
        let Some(id) = reference.candidates.first().filter(|_| reference.certain) else { return };
        let Some((ours, theirs)) =
            conflict(id).filter(|_| reference.candidates.iter().all(|id| conflict(id).is_some()))
        else {
            return;
        };
        let rest = format!("which it knows with `{ours}`, and its definition has `{theirs}`");
        let help = format!("write `{theirs}` in each declaration: Microsoft's names tell `struct` from `class`");
        let note = format!("it is defined at {}", self.place(&self.definition(*id).place));
        self.add(target, self.unresolved(target, reference, &rest, help).notes([note]));
    }

    /// `int64_t` and `size_t` are `long` on Linux and `long long` on Windows, so one symbol there may be two here.
    fn other_width(&mut self, target: &Target, compile: usize, reference: &scan::Reference) {
        let evidence = self.evidence;
        let spelling = |name: &str, signature: &str| format!("{name}{signature}");
        let narrowed = |name: &str, signature: &str| spelling(name, signature).replace("long long", "long");
        let wanted = narrowed(&reference.name, &reference.signature);
        if !evidence.is_crossed() || reference.c_linkage || !reference.candidates.is_empty() || !wanted.contains("long")
        {
            return;
        }
        let Some(on_linux) = evidence.native_facts(compile) else { return };
        let is_twin = |it: &&scan::Reference| it.certain && narrowed(&it.name, &it.signature) == wanted;
        let Some(id) = on_linux.references.iter().find(is_twin).and_then(|twin| twin.candidates.first()) else {
            return;
        };
        let provider = evidence.scanned().scan.sources.get(id.source).into_iter().flat_map(|facts| &facts.definitions);
        let mut twins = provider.filter(|it| it.certain && narrowed(&it.name, &it.signature) == wanted);
        let Some(definition) = twins.next() else { return };
        let rest = format!("and on Windows only `{}` is defined", spelling(&definition.name, &definition.signature));
        let help = "use one type on both sides: `int64_t` and `size_t` are `long` on Linux, and `long long` on Windows";
        let note = format!("it is defined at {}", self.place(&definition.place));
        self.add(target, self.unresolved(target, reference, &rest, help.to_owned()).notes([note]));
    }
}
