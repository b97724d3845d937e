//! The .def files and the CMake fragment that make an existing build link on Windows.
//!
//! Once the fragment is included, nothing is missing any more. So what a directory holds already stays for as long as
//! it is used, and writing again gives the same files.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use camino::Utf8Path;
use opforge_base::{ByNode, NodeId};
use opforge_linkage::write::{Interface, module_definition};
use opforge_linkage::{Class, Export, Kind, is_mangled, list, reachable, readable};
use opforge_planner::diagnostic::{Diagnostic, Fallible, Severity, usage};
use opforge_planner::scanned::libc;
use opforge_toolchains::{Abi, Arch, Language};

use crate::exports::{ExportStatus, compile_of, listed};
use crate::hazards::{Context, bounded};
use crate::names::{SymbolName, SymbolTable, is_class_metadata};
use crate::project::{FRAGMENT, Generator, PRIVATE_DIRECTORY};
use crate::read::stem;
use crate::{cmake, some, text_of};

/// The fragment's commands.
const LINK: &str = "opforge_link";
pub(crate) const EXPORT: &str = "opforge_export";
pub(crate) const IMPORT: &str = "opforge_import";
/// Starts each file, after its comment sign. No file without it is ever replaced or deleted.
const MARK: &str = " Written by `opforge check --write-fixes`";
/// Users commit these files and verify their text, so even a comment in fixes.cmake is part of the format.
const FORMAT: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Write,
    Verify,
}

/// What the project's other binaries import from one library.
#[derive(Default)]
struct Imported {
    names: BTreeMap<String, Class>,
    /// As people read them, those whose names on the target are not known.
    unnamed: BTreeSet<String>,
    /// The names that its file has already, perhaps from objects for Windows.
    earlier: SymbolTable,
    /// Some lack the export macro.
    is_unmarked: bool,
    /// Some are not exported by any other means either.
    is_missing: bool,
    /// Some of `unnamed` are out of reach of CMake's list of everything.
    is_unreached: bool,
}

/// Writes or compares the files, and says what came of it.
pub(crate) fn apply(
    context: &Context<'_>,
    directory: &Utf8Path,
    mode: Mode,
    dry_run: bool,
) -> Fallible<Vec<Diagnostic>> {
    if !context.evidence.target.is_windows() {
        return Err(usage("the fixes are for Windows, and `--target` is not".into(), "leave it out".into()));
    }
    let (files, mut remarks) = contents(context, directory);
    let is_ours = |text: &str| text.get(1..).is_some_and(|text| text.starts_with(MARK));
    let names = directory.read_dir_utf8().into_iter().flatten().flatten().map(|entry| entry.file_name().to_owned());
    let present = names.filter(|name| name == FRAGMENT || name.ends_with(".def"));
    // git may check them out with other line ends.
    let present = present.filter_map(|name| Some((name.clone(), text_of(directory.join(name))?.replace("\r\n", "\n"))));
    let (present, others): (BTreeMap<String, String>, BTreeMap<_, _>) = present.partition(|(_, text)| is_ours(text));
    if let Some(name) = others.keys().find(|name| files.contains_key(*name)) {
        let message = format!("{} was not written by opforge, and is left alone", directory.join(name));
        return Err(usage(message, "name a directory for these files alone".into()));
    }
    // It may hold names that only a build on Windows can tell again.
    if let Some((name, _)) = present.iter().find(|(_, text)| format_of(text).is_some_and(|format| format > FORMAT)) {
        let message = format!("{} was written by a newer opforge, and is left alone", directory.join(name));
        return Err(usage(message, "install a newer opforge".into()));
    }
    let names: BTreeSet<&String> = files.keys().chain(present.keys()).collect();
    let changed: Vec<&String> = names.into_iter().filter(|name| files.get(*name) != present.get(*name)).collect();
    for name in changed.iter().filter(|_| mode == Mode::Verify) {
        let lines = |text: Option<&String>| text.iter().flat_map(|text| text.lines().map(str::to_owned)).collect();
        let (old, new): (BTreeSet<String>, BTreeSet<String>) = (lines(present.get(*name)), lines(files.get(*name)));
        let how = if old.is_empty() {
            "is missing"
        } else if new.is_empty() {
            "is no longer needed"
        } else {
            "is out of date"
        };
        let help = "run the same check with `--write-fixes` in place of `--verify-fixes`, and commit the result";
        let mut drift = Diagnostic::error("drift", format!("{name} {how}"), Some(help.to_owned()));
        let added = new.difference(&old).map(|line| format!("add: {}", line.trim()));
        let lines = added.chain(old.difference(&new).map(|line| format!("remove: {}", line.trim())));
        drift.notes = bounded(lines.filter(|_| !old.is_empty() && !new.is_empty()).collect());
        drift.file = Some(directory.join(name).into());
        remarks.push(drift);
    }
    if mode == Mode::Write {
        for name in changed.iter().filter(|_| !dry_run) {
            let path = directory.join(name);
            let written = std::fs::create_dir_all(directory).and_then(|()| match files.get(*name) {
                Some(text) => std::fs::write(&path, text),
                None => std::fs::remove_file(&path),
            });
            written.map_err(|error| std::io::Error::other(format!("cannot write {path}: {error}")))?;
        }
        let verb = if dry_run { "would change" } else { "changed" };
        let message = format!("{directory} has {}, and this run {verb} {}", some(files.len(), "file"), changed.len());
        let help = match context.evidence.project.generator {
            Generator::CMake => format!(
                "end the top CMakeLists.txt with `include({})`",
                context.evidence.project.shown(&directory.join(FRAGMENT))
            ),
            Generator::Meson => {
                "give each library its .def file with `vs_module_defs`, and add the missing edges by hand".to_owned()
            }
            Generator::Other => "link each library with its .def file, and add the missing edges by hand".to_owned(),
        };
        remarks.push(Diagnostic::new(Severity::Note, "fixes", message, help));
    }
    Ok(remarks)
}

/// The text of each file by its name, and what they cannot mend.
fn contents(context: &Context<'_>, directory: &Utf8Path) -> (BTreeMap<String, String>, Vec<Diagnostic>) {
    let (project, target) = (context.evidence.project, context.evidence.target);
    let earlier = cmake::read_words(&directory.join(FRAGMENT));
    let had = |command: &str, first: &str, second: Option<&str>| {
        let mut words =
            earlier.iter().filter(|(name, _)| *name == command).filter_map(|(_, words)| words.split_first());
        words.any(|(own, rest)| own == first && second.is_none_or(|second| rest.iter().any(|word| word == second)))
    };
    let (libraries, is_cmake) = (imported(context, directory), project.generator == Generator::CMake);
    let (links, imports) =
        if is_cmake { edges(context, |from, to| had(LINK, from, Some(to))) } else { Default::default() };

    let (mut files, mut commands, mut unnamed, mut unreached) =
        (BTreeMap::new(), String::new(), Vec::new(), Vec::new());
    for (user, provider) in &links {
        _ = writeln!(commands, "{LINK}({user} {provider})");
    }
    for (&name, (node, library)) in &libraries {
        let file = format!("{name}.def");
        let was_exported = if is_cmake { had(EXPORT, name, None) } else { directory.join(&file).exists() };
        let is_exported = library.is_missing || library.is_unmarked && was_exported;
        let all = if library.unnamed.is_empty() { "" } else { " ALL" };
        let users: Vec<_> = imports.iter().filter(|(_, provider)| *provider == name).collect();
        if is_exported {
            let _ = writeln!(commands, "{EXPORT}({name}{all})");
        }
        for (user, _) in &users {
            _ = writeln!(commands, "{IMPORT}({user} {name}{all})");
        }
        if is_exported || !users.is_empty() {
            files.insert(file, definition(context, *node, library));
            unnamed.extend((!all.is_empty()).then_some(name));
            unreached.extend((!all.is_empty() && (library.is_unreached || !is_cmake)).then_some(name));
        }
    }
    if is_cmake {
        let functions = include_str!("fixes.cmake")
            .replace("\r\n", "\n")
            .replace("@PRIVATE_FOLDER@", PRIVATE_DIRECTORY)
            .replace("@PLATFORM@", if target.abi == Abi::Mingw { "MINGW" } else { "WIN32 AND NOT MINGW" })
            .replace("@MACHINE@", if target.arch == Arch::X86_64 { "x64" } else { "arm64" });
        files.insert(FRAGMENT.to_owned(), format!("#{}\n{functions}\n{commands}", heading(context)));
    }
    let help = format!(
        "only objects for {} have them: build for it, going on past the failed links, and write the fixes from there",
        target.triple()
    );
    let remark = match (&unnamed[..], &unreached[..]) {
        ([], _) => None,
        (_, []) => Some(Diagnostic::new(
            Severity::Note,
            "fixes",
            format!("some C++ names are not known, so the fragment takes every symbol of {}", list(unnamed)),
            help,
        )),
        _ => Some(Diagnostic::new(
            Severity::Warning,
            "fixes",
            format!("some C++ names are not known, so the fixes for {} are incomplete", list(unreached)),
            help,
        )),
    };
    (files, remark.into_iter().collect())
}

fn heading(context: &Context<'_>) -> String {
    format!("{MARK} for {} (format {FORMAT}). Do not edit.", context.evidence.target.triple())
}

fn format_of(text: &str) -> Option<u32> {
    text.lines().next()?.split_once("(format ")?.1.split_once(')')?.0.parse().ok()
}

/// By the name of each of the project's libraries from which something is imported, with its node.
fn imported<'a>(context: &Context<'a>, directory: &Utf8Path) -> BTreeMap<&'a str, (NodeId, Imported)> {
    let (project, exports) = (context.evidence.project, context.exports);
    let mut libraries = BTreeMap::<&str, (NodeId, Imported)>::new();
    for (_, provider) in context.imports().filter(|(_, provider)| provider.definition.class != Class::ThreadLocal) {
        let (Some(compile), name) = (compile_of(provider.symbols), &provider.definition.name) else { continue };
        let (_, library) = libraries.entry(context.name(provider.node)).or_insert_with_key(|name| {
            let text = text_of(directory.join(format!("{name}.def"))).filter(|text| text.contains(&heading(context)));
            let mut library = Imported::default();
            for name in listed(&text.unwrap_or_default()).filter(|name| is_mangled(name)) {
                library.earlier.add(name);
            }
            (provider.node, library)
        });
        let (earlier, is_sure) = library.earlier.find(&SymbolName::of(name));
        let earlier: Vec<String> = earlier.into_iter().filter(|_| is_sure).map(str::to_owned).collect();
        library.is_unmarked |= exports.marked(&provider) != ExportStatus::Exported;
        library.is_missing |= matches!(exports.status(&provider), ExportStatus::Unmarked | ExportStatus::Unknown);
        match exports.name_on_target(&provider) {
            Some(name) => _ = library.names.insert(name.to_owned(), provider.definition.class),
            None if !earlier.is_empty() => {
                library.names.extend(earlier.into_iter().map(|it| (it, provider.definition.class)))
            }
            // Microsoft's ABI has no such symbols.
            None if is_class_metadata(name) && context.evidence.target.abi == Abi::Msvc => {}
            None => {
                let is_own = project.targets[provider.node].compiles.contains(&compile);
                let closes_cycle =
                    context.audit.cycles.iter().flatten().any(|name| name == context.name(provider.node));
                library.is_unreached |= !is_own && exports.marked(&provider) != ExportStatus::Exported
                    || closes_cycle
                        && !provider.declared
                        && (!is_own || project.compiles[compile].language == Some(Language::Sycl));
                library.unnamed.insert(readable(name));
            }
        }
    }
    libraries
}

type Edges<'a> = BTreeSet<(&'a str, &'a str)>;

/// The edges that CMake can link, and those that would close a cycle. `had` says which the fragment links already.
fn edges<'a>(context: &Context<'a>, had: impl Fn(&str, &str) -> bool) -> (Edges<'a>, Edges<'a>) {
    let project = context.evidence.project;
    let is_imported = |user: NodeId, node: NodeId| {
        project.targets[user].windows.imports.iter().any(|name| name == context.name(node))
    };
    let nodes = context.layout.nodes.iter_enumerated();
    let mut linked: ByNode<Vec<NodeId>> = nodes
        .map(|(user, node)| node.deps.iter().map(|it| it.node).filter(|&node| !is_imported(user, node)).collect())
        .collect();
    let uses = context.imports().filter(|(it, _)| is_mangled(&it.reference.name) || !libc::defines(&it.reference.name));
    let used: BTreeMap<_, _> =
        uses.map(|(it, by)| ((context.name(it.user), context.name(by.node)), (it.user, by.node))).collect();
    let (mut links, mut imports) = (Edges::new(), Edges::new());
    for (names, (user, provider)) in used {
        if linked[user].contains(&provider) {
            links.extend(had(names.0, names.1).then_some(names));
        } else if reachable(provider, user, |node: NodeId| linked[node].clone()) {
            imports.insert(names);
        } else {
            linked[user].push(provider);
            links.insert(names);
        }
    }
    (links, imports)
}

fn definition(context: &Context<'_>, node: NodeId, library: &Imported) -> String {
    let (own, evidence) = (&context.evidence.project.targets[node], context.evidence);
    let prefix = if evidence.target.abi == Abi::Mingw && own.kind == Kind::Shared { "lib" } else { "" };
    let dll = match own.file.file_name().filter(|_| !evidence.is_crossed()) {
        Some(name) => name.to_owned(),
        None => format!("{prefix}{}.dll", stem(&own.file)),
    };
    let export = |(name, &class): (&String, &Class)| Export {
        name: name.clone(),
        class,
        size: 0,
        public: false,
        linkable: true,
        anchor: false,
    };
    let exports: Vec<Export> = library.names.iter().map(export).collect();
    let interface = Interface { file: dll, exports, ..Interface::default() };
    let mut text = format!(";{}\n{}", heading(context), module_definition(&interface, None, Abi::Msvc));
    for name in &library.unnamed {
        _ = writeln!(text, "  ; {name}");
    }
    text
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_fragment_is_as_it_was_released() {
        let digest = opforge_base::Digest::of(include_str!("fixes.cmake").replace("\r\n", "\n").as_bytes());
        assert_eq!((super::FORMAT, format!("{digest:.16}").as_str()), (1, "1802cf67b06df990"));
    }
}
