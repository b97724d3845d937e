//! The hazards of links that somebody writes by hand, with fixes in their generator's terms.

use opforge_base::{NodeId, group, ti_vec};
use opforge_linkage::{
    Audit, Binding, Class, Code, Crossing, Diagnostic, Kind, Layout, Place, Provider, Severity, is_mangled, list,
    list_users, qualified, reachable, readable,
};
use opforge_planner::scanned::libc;
use opforge_toolchains::Abi;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::evidence::{Evidence, Merged};
use crate::exports::{ExportStatus, Exports, compile_of};
use crate::names::{SymbolName, key};
use crate::project::Generator;
use crate::{imports, modified};

/// How many lines one diagnostic may list, and how many diagnostics one cause may give.
const MOST: usize = 40;
const WRITE_FIXES: &str = "`--write-fixes DIR`";

pub(crate) struct Context<'a> {
    pub evidence: &'a Evidence<'a>,
    pub layout: &'a Layout,
    pub exports: &'a Exports<'a>,
    pub merged: &'a Merged,
    pub audit: &'a Audit<'a>,
    /// Each symbol gets a diagnostic of its own, however many there are.
    pub is_itemised: bool,
}

type Import<'a> = (&'a Crossing<'a>, Provider<'a>);

pub(crate) fn bounded(mut lines: Vec<String>) -> Vec<String> {
    if lines.len() > MOST {
        let more = lines.len() - (MOST - 1);
        lines.splice(MOST - 1.., [format!("and {more} more")]);
    }
    lines
}

/// Projects declare some of Windows's functions themselves, for old SDKs.
fn is_like_windows_api(name: &str) -> bool {
    name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase) && !name.contains('_')
}

impl<'a> Context<'a> {
    pub(crate) fn find(&self) -> Vec<Diagnostic> {
        let mut hazards: Vec<Diagnostic> =
            self.audit.diagnostics.iter().cloned().map(|it| self.with_advice(it)).collect();
        let explained = imports::find(self.evidence, self.exports);
        // These name the cause, so the same symbols are not also reported as unresolved or not exported.
        let keys: FxHashSet<String> = explained.iter().filter_map(|it| it.name.as_deref().map(key)).collect();
        let is_new = |hazard: &Diagnostic| hazard.name.as_deref().is_none_or(|name| !keys.contains(&key(name)));
        hazards.extend(self.undeclared().chain(self.unresolved().chain(self.unexported()).filter(is_new)));
        hazards.extend(explained.into_iter().chain(self.never_loaded()));
        hazards
    }

    /// Each use that a shared library provides for.
    pub(crate) fn imports(&self) -> impl Iterator<Item = Import<'a>> + use<'a> {
        let strong = self.audit.crossings.iter().filter(|crossing| !crossing.reference.weak);
        strong.filter_map(|crossing| Some((crossing, crossing.provider?)))
    }

    pub(crate) fn name(&self, node: NodeId) -> &'a str {
        &self.layout.nodes[node].name
    }

    fn is_certain(&self, code: Code, import: &Import<'_>) -> bool {
        self.doubt(code, import).is_none()
    }

    /// What could keep this use from being the hazard that `code` names.
    fn doubt(&self, code: Code, (crossing, provider): &Import<'_>) -> Option<&'static str> {
        let (targets, user) = (&self.evidence.project.targets, &self.evidence.project.targets[crossing.user]);
        let fails_whichever = || {
            self.calls_some_overload(crossing)
                && (code != Code::MissingExport || self.exports.lacks_all_overloads(provider))
        };
        let linked = user.links.iter().map(|link| &targets[link.target]).chain([user]);
        let compiles = linked.flat_map(|target| target.compiles.iter().copied());
        if user.is_optional {
            Some("a plain build leaves this target out")
        } else if !crossing.reference.certain && !fails_whichever() {
            Some("only an object would show that the use is compiled")
        } else if !provider.definition.certain {
            Some("only an object would show that the definition is compiled")
        } else if !provider.declared && user.windows.may_link_more {
            Some("the target may link more on Windows")
        } else if !provider.declared && self.evidence.may_hide(compiles, &crossing.reference.name) {
            Some("a source that could not be scanned may define it too")
        } else {
            None
        }
    }

    /// Whether the scan is sure of the call, if not of the overload that it chooses.
    fn calls_some_overload(&self, crossing: &Crossing<'_>) -> bool {
        let (evidence, wanted) = (self.evidence, SymbolName::of(&crossing.reference.name).key);
        let compile =
            compile_of(crossing.symbols).filter(|&it| !evidence.project.compiles[it].preprocessing.incomplete);
        let facts = compile.and_then(|compile| evidence.facts(compile));
        facts.is_some_and(|facts| facts.references.iter().any(|it| it.certain_by_name && key(&it.name) == wanted))
    }

    fn link_help(&self, user: &str, provider: &str) -> String {
        match self.evidence.project.generator {
            Generator::CMake => format!("add `target_link_libraries({user} PRIVATE {provider})`"),
            Generator::Meson => format!("add `{provider}` to the `link_with` of `{user}`"),
            Generator::Other => format!("add `{provider}` to the link of `{user}`"),
        }
    }

    /// Linkage's own help speaks of a manifest.
    fn with_advice(&self, mut hazard: Diagnostic) -> Diagnostic {
        let targets = &self.evidence.project.targets;
        let involved: Vec<_> = targets.iter().filter(|target| hazard.libraries.contains(&target.name)).collect();
        let may_be_linked = hazard.code == Code::DllCycle && involved.iter().any(|it| it.windows.may_link_more);
        let is_left_out = !involved.is_empty() && involved.iter().all(|target| target.is_optional);
        hazard = hazard.guess_unless(!may_be_linked && !is_left_out);
        match hazard.code {
            Code::DllCycle => {
                let is_inside = |node| hazard.libraries.iter().any(|name| name == self.name(node));
                let is_open = |(crossing, provider): Import<'_>| {
                    !provider.declared && is_inside(crossing.user) && is_inside(provider.node)
                };
                hazard.help = match self.evidence.project.generator {
                    _ if !self.evidence.target.is_windows() => "Linux links this, and Windows would not".to_owned(),
                    _ if !self.imports().any(is_open) => {
                        hazard.severity = Severity::Note;
                        "nothing need change: each is linked with the import libraries of the others".to_owned()
                    }
                    Generator::CMake => format!(
                        "CMake refuses such links: break the cycle, or link it with the import libraries of {WRITE_FIXES}"
                    ),
                    _ => "break the cycle, or make its libraries one".to_owned(),
                };
            }
            // Neither keeps a link from succeeding.
            Code::SplitSingleton => {
                hazard.severity = hazard.severity.min(if hazard.certain { Severity::Warning } else { Severity::Note });
            }
            Code::InitOrder => {
                hazard.severity = hazard.severity.min(Severity::Warning);
                hazard.help = "keep shared state in function-local statics, or make the libraries one".into()
            }
            Code::SizeLimit => hazard.help = "split it, or build for fewer GPU architectures".into(),
            Code::CrtMismatch => hazard.help = "compile all of its sources with the same runtime".into(),
            Code::DataImport => {
                let mut variables = self.imports().filter(|(_, provider)| provider.definition.class != Class::Function);
                let variable =
                    variables.find(|(crossing, _)| hazard.symbol == Some(readable(&crossing.reference.name)));
                let is_unsure = variable.is_some_and(|(crossing, provider)| {
                    self.merged.unsure_data.contains(&crossing.reference.name)
                        || self.exports.marked(&provider) == ExportStatus::MacroIsEmpty
                });
                let note = "a build for Windows may define what makes its macro `dllimport`";
                return hazard.notes(is_unsure.then(|| note.to_owned())).guess_unless(!is_unsure);
            }
            _ => {}
        }
        hazard
    }

    /// A diagnostic at the first of `uses` that is certain. With several symbols, each gets a line.
    fn describe(&self, code: Code, uses: &[Import<'a>], rest: &str, help: String) -> Diagnostic {
        let mut by_symbol =
            group(uses.iter().map(|(crossing, _)| (readable(&crossing.reference.name), self.name(crossing.user))));
        by_symbol.sort_by(|_, a, _, b| b.len().cmp(&a.len()));
        let rank = |import: &&Import<'a>| {
            let position = by_symbol.get_index_of(&readable(&import.0.reference.name));
            (!self.is_certain(code, import), !import.0.reference.certain, position)
        };
        let first = uses.iter().min_by_key(rank).unwrap_or(&uses[0]);
        let doubt = self.doubt(code, first);
        let users = [first].into_iter().chain(uses).map(|(crossing, _)| self.name(crossing.user));
        let symbols = match by_symbol.len() {
            1 => list(by_symbol.keys()),
            _ => list([first].into_iter().chain(uses).map(|(crossing, _)| qualified(&crossing.reference.name))),
        };
        let lines = by_symbol
            .iter()
            .filter(|_| by_symbol.len() > 1)
            .map(|(name, users)| format!("`{name}` is used by {}", list(users)));
        Diagnostic::new(code, Severity::Error, format!("{} {symbols}{rest}", list_users(users.clone())), help)
            .libraries(users.chain([self.name(first.1.node)]))
            .symbol(&first.0.reference.name)
            .at(Place { file: first.0.symbols.source.clone(), line: None })
            .notes(bounded(lines.collect()))
            .notes(doubt.map(|reason| format!("this is a guess: {reason}")))
            .guess_unless(doubt.is_none())
    }

    fn undeclared(&self) -> impl Iterator<Item = Diagnostic> {
        let is_systems = |name: &str| !is_mangled(name) && libc::defines(name);
        // On Linux too a program must link all that it uses, so a guess that it does not is most likely wrong.
        let is_likely = |crossing: &Crossing<'_>| {
            crossing.reference.certain || self.evidence.project.targets[crossing.user].kind != Kind::Executable
        };
        let uses = self.imports().filter(|(crossing, provider)| {
            !provider.declared && !is_systems(&crossing.reference.name) && is_likely(crossing)
        });
        group(uses.map(|import| (import.1.node, import))).into_iter().map(|(provider, uses)| {
            let (name, is_windows) = (self.name(provider), self.evidence.target.is_windows());
            let user =
                uses.iter().find(|import| self.is_certain(Code::UndeclaredUse, import)).unwrap_or(&uses[0]).0.user;
            let deps = |node: NodeId| self.layout.nodes[node].deps.iter().map(|dependency| dependency.node);
            let help = match (reachable(provider, user, deps), self.evidence.project.generator) {
                (true, Generator::CMake) => format!(
                    "`{name}` links `{}`, so this closes a cycle: break it, or link it with {WRITE_FIXES}",
                    self.name(user)
                ),
                (true, _) => format!(
                    "`{name}` links `{}`, so this closes a cycle: move what is used into a library below both",
                    self.name(user)
                ),
                (false, Generator::CMake) => {
                    format!("{}; {WRITE_FIXES} writes every such edge", self.link_help(self.name(user), name))
                }
                (false, _) => self.link_help(self.name(user), name),
            };
            let rest = format!(" from `{name}` without linking it, which only Linux allows");
            let mut hazard = self.describe(Code::UndeclaredUse, &uses, &rest, help);
            hazard.severity = hazard.severity.min(if is_windows { Severity::Error } else { Severity::Warning });
            hazard
        })
    }

    fn unexported(&self) -> impl Iterator<Item = Diagnostic> {
        let is_windows = self.evidence.target.is_windows();
        let judged = self.imports().map(|import| ((import.1.node, self.exports.status(&import.1)), import));
        let groups = group(judged.filter(|((_, status), _)| *status != ExportStatus::Exported));
        groups.into_iter().flat_map(move |((provider, status), uses)| {
            let name = self.name(provider);
            let mark = if is_windows { "__declspec(dllexport)" } else { "__attribute__((visibility(\"default\")))" };
            let other_way =
                if is_windows { format!(", or let {WRITE_FIXES} write a .def file") } else { String::new() };
            let mut help = format!("give the declaration an export macro (`{mark}`){other_way}");
            let has_marks = !is_windows || self.exports.has_marks(provider) != Some(false);
            let reason = match status {
                ExportStatus::MacroIsEmpty => {
                    help = format!("make sure that on Windows the macro is `{mark}` while `{name}` is compiled");
                    "whose export macro is empty on Windows with this build's defines"
                }
                ExportStatus::Unknown => "which may not export that: only a build for Windows would show",
                _ if !is_windows => "which compiles it with hidden visibility",
                _ if has_marks => "which does not export it",
                _ => "which marks nothing for export",
            };
            // Where the others have the macro, each that lacks it is a mistake of its own.
            let symbols = group(uses.iter().map(|import| (readable(&import.1.definition.name), *import)));
            let is_apart = status == ExportStatus::Unmarked && has_marks && symbols.len() <= MOST;
            let groups = if is_apart || self.is_itemised { symbols.into_values().collect() } else { vec![uses] };
            let describe = |uses: Vec<Import<'a>>| {
                let note = is_apart.then(|| format!("it is defined in {}", uses[0].1.symbols.source));
                let hazard =
                    self.describe(Code::MissingExport, &uses, &format!(" from `{name}`, {reason}"), help.clone());
                hazard.notes(note).guess_unless(status == ExportStatus::Unmarked)
            };
            groups.into_iter().map(describe).collect::<Vec<_>>()
        })
    }

    /// Libraries that are linked only for what they do when they are loaded.
    fn never_loaded(&self) -> Option<Diagnostic> {
        let project = self.evidence.project;
        let mut is_unused = ti_vec![false; self.layout.nodes.len()];
        for link in project.targets.iter().filter(|target| !target.is_optional).flat_map(|target| &target.links) {
            is_unused[link.target] = true;
        }
        for (_, provider) in self.imports() {
            is_unused[provider.node] = false;
        }
        let unused =
            project.targets.keys().filter(|&node| is_unused[node] && project.targets[node].kind == Kind::Shared);
        let unused =
            unused.filter(|&node| self.exports.has_marks(node) == Some(false) && self.exports.only_marks_count(node));
        let unused: Vec<NodeId> = unused.filter(|_| self.evidence.target.abi == Abi::Msvc).collect();
        let (place, names) =
            (project.targets[*unused.first()?].place.clone(), unused.iter().map(|&node| self.name(node)));
        let message = format!(
            "nothing is exported from {}, so link.exe writes no import library to link, and no such DLL gets loaded",
            list(names.clone())
        );
        let help = "export one function from each, and call it from the library that links it";
        Some(Diagnostic::new(Code::MissingExport, Severity::Warning, message, help).libraries(names).at(place))
    }

    /// Uses that no shared library provides for. The system's libraries are not read, so only what the project
    /// declares is looked at.
    fn unresolved(&self) -> impl Iterator<Item = Diagnostic> {
        let (evidence, project) = (self.evidence, self.evidence.project);
        let mut holders = FxHashMap::<&str, NodeId>::default();
        for (index, target) in project.targets.iter_enumerated().rev() {
            let definitions = target.compiles.iter().flat_map(|&compile| &self.merged.symbols[compile].definitions);
            holders.extend(definitions.filter(|it| it.binding != Binding::Inline).map(|it| (it.name.as_str(), index)));
        }
        let open =
            self.audit.crossings.iter().filter(|crossing| crossing.provider.is_none() && !crossing.reference.weak);
        let open = open.filter(|crossing| {
            let (user, name) = (&project.targets[crossing.user], &crossing.reference.name);
            let holder = holders.get(name.as_str()).copied();
            let is_linked = user.links.iter().any(|link| Some(link.target) == holder);
            // A link that allows no undefined symbol, and has succeeded, found it somewhere.
            let has_passed = (user.kind == Kind::Executable || project.platform.is_windows()) && {
                let object = compile_of(crossing.symbols).and_then(|compile| project.compiles[compile].object.as_ref());
                modified(&user.file) >= object.and_then(|object| modified(object))
            };
            let is_loaders = !evidence.target.is_windows() && (holder.is_some() || user.kind == Kind::Module);
            let is_lost = self.is_defined_only_on_linux(crossing);
            let may_be_elsewhere = holder.is_none()
                && (evidence.may_hide(0..project.compiles.len(), name)
                    || !is_lost && self.has_unread_library(crossing.user));
            !is_linked
                && !is_loaders
                && !may_be_elsewhere
                && (!has_passed || crossing.symbols.scanned || is_lost)
                && self.is_declared_here(crossing)
        });
        let describe = |(name, uses): (&String, Vec<&Crossing<'_>>)| {
            let first = uses.iter().find(|crossing| crossing.reference.certain).unwrap_or(&uses[0]);
            let (user, holder) =
                (self.name(first.user), holders.get(name.as_str()).map(|&holder| &project.targets[holder]));
            let is_lost = self.is_defined_only_on_linux(first);
            let (clause, help) = match holder {
                Some(holder) if matches!(holder.kind, Kind::Static | Kind::Object) => (
                    format!("`{}` defines, and no shared library holds", holder.name),
                    format!("make `{}` a shared library, or {}", holder.name, self.link_help(user, &holder.name)),
                ),
                Some(holder) => (
                    format!("only `{}` defines, and `{user}` cannot import from that", holder.name),
                    "move it into a shared library".to_owned(),
                ),
                None if is_lost => (
                    "only the build for Linux defines".to_owned(),
                    "define it for Windows too, or leave its uses out there".to_owned(),
                ),
                None => (
                    "nothing that is linked defines".to_owned(),
                    "define it, or link the library that has it".to_owned(),
                ),
            };
            let users = uses.iter().map(|crossing| self.name(crossing.user));
            let is_sure = holder.is_some() || is_lost || !first.symbols.scanned && is_mangled(name);
            let own = &project.targets[first.user];
            let is_excused = own.kind == Kind::Module
                || own.windows.may_link_more
                || !is_lost && self.has_unread_library(first.user);
            let message = format!("{} `{}`, which {clause}", list_users(users.clone()), readable(name));
            Diagnostic::new(Code::UnresolvedSymbol, Severity::Error, message, help)
                .libraries(users.chain(holder.map(|holder| holder.name.as_str())))
                .symbol(name)
                .at(Place { file: first.symbols.source.clone(), line: None })
                .guess_unless(first.reference.certain && is_sure && !is_excused && evidence.target.is_windows())
        };
        let groups = group(open.map(|crossing| (&crossing.reference.name, crossing)));
        let most = if self.is_itemised { usize::MAX } else { MOST };
        let more = groups.len().saturating_sub(most);
        let mut hazards: Vec<Diagnostic> = groups.into_iter().map(describe).collect();
        hazards.sort_by_key(|hazard| !hazard.certain);
        hazards.truncate(most);
        if let Some(last) = hazards.last_mut().filter(|_| more > 0) {
            last.notes.push(format!("{more} more symbols are unresolved"));
        }
        hazards.into_iter()
    }

    /// Whether the same source's use has a definition on Linux, and none in the project as Windows has it.
    fn is_defined_only_on_linux(&self, crossing: &Crossing<'_>) -> bool {
        let evidence = self.evidence;
        let compile = compile_of(crossing.symbols).filter(|_| evidence.project.is_configured_for_target());
        let Some(compile) = compile else { return false };
        let wanted = SymbolName::of(&crossing.reference.name).key;
        let [on_linux, on_target] = [evidence.native_facts(compile), evidence.facts(compile)].map(|facts| {
            let references = facts.into_iter().flat_map(|facts| &facts.references);
            references.filter(|found| key(&found.name) == wanted).collect::<Vec<_>>()
        });
        on_linux.iter().any(|found| found.certain && !found.candidates.is_empty())
            && on_target.iter().any(|found| found.certain && found.candidates.is_empty())
    }

    fn has_unread_library(&self, user: NodeId) -> bool {
        let is_read = |name: &str| {
            self.layout.nodes[self.evidence.project.targets.next_key()..].iter().any(|node| node.name == name)
        };
        self.evidence.project.targets[user].outside.iter().any(|library| !library.is_system && !is_read(&library.name))
    }

    /// An inline function that one source defines serves another that only declares it, if the first emits it.
    fn may_be_inline_elsewhere(&self, found: &opforge_scan::Reference) -> bool {
        let sources = &self.evidence.scanned().scan.sources;
        sources.iter().flat_map(|facts| &facts.inline_definitions).any(|inline| inline.name == found.name)
    }

    fn is_declared_here(&self, crossing: &Crossing<'_>) -> bool {
        let (evidence, symbol) = (self.evidence, SymbolName::of(&crossing.reference.name));
        let facts = compile_of(crossing.symbols).and_then(|compile| evidence.facts(compile));
        let is_own = |found: &opforge_scan::Reference| {
            found.declaration.as_ref().is_some_and(|place| evidence.project.owns(&place.file))
                && !(found.c_linkage && (libc::defines(&found.name) || is_like_windows_api(&found.name)))
                && (crossing.reference.certain || found.candidates.is_empty())
                && !(crossing.symbols.scanned && self.may_be_inline_elsewhere(found))
        };
        facts.is_some_and(|facts| facts.references.iter().any(|found| is_own(found) && key(&found.name) == symbol.key))
    }
}
