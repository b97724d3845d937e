//! `init --from`: a manifest for the targets of an existing build.
//!
//! A CMake build for Linux is drafted three times: as it is, and as CMake configures it for mingw and for MSVC.

mod generators;
mod left_out;
mod names;
mod paths;
mod platforms;
mod settings;
mod suite;
mod tables;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::{IndexMap, IndexSet};
use opforge_base::{ByNode, group};
use opforge_linkage::Kind;
use opforge_manifests::draft::{quoted, unused_name};
use opforge_toolchains::{Abi, Target};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::evidence::Evidence;
use crate::project::{Generator, Project};
use crate::{macros, text_of, windows};
use names::plain;
use paths::CONFIGURED;
use platforms::Sections;
use settings::{Entry, cmakes_own};

/// Beside the manifest, for the files that configuring wrote.
const COPIES: &str = "opforge-configured";

/// The result of `ExistingBuild::draft_manifest`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Draft {
    /// The text of an `opforge.toml`.
    pub manifest: String,
    /// The files to save with it, by their paths from its directory: those that configuring wrote, such as `config.h`.
    pub files: Vec<(PathBuf, Vec<u8>)>,
    /// What the build has and the manifest lacks, a sentence for each kind.
    pub left_out: Vec<String>,
}

/// The draft for one platform.
#[derive(Clone)]
struct Part {
    sections: Sections,
    /// By their paths in the build directory.
    copies: BTreeMap<Utf8PathBuf, Vec<u8>>,
}

struct Drafter<'a> {
    project: &'a Project,
    evidence: Evidence<'a>,
    /// Where the manifest goes.
    destination: &'a Utf8Path,
    /// The project is CMake's answer for another platform than the user's build.
    is_crossed: bool,
    /// Each target's table's name, and its file's.
    names: ByNode<String>,
    outputs: ByNode<String>,
    /// By custom command, the names of those that the sources need.
    generators: IndexMap<usize, String>,
    /// The files of the build directory that the manifest needs, and that no command makes.
    copied: RefCell<BTreeSet<Utf8PathBuf>>,
    /// The generators that need another current directory than they can be given.
    misplaced: RefCell<Vec<String>>,
    /// Those of CMake's own macros that any source or header mentions.
    mentioned: FxHashSet<String>,
    /// Whether some header is in two of a source's include directories.
    has_shadowed_headers: bool,
}

pub(crate) fn draft(mut project: Project, destination: &Utf8Path) -> Draft {
    names::restore_object_libraries(&mut project);
    let drafter = Drafter::new(&project, destination, None);
    let mut parts = vec![drafter.part()];
    let given = project.targets.iter().map(|target| target.name.clone()).zip(drafter.names.clone()).collect();
    let mut failed = Vec::new();
    if project.generator == Generator::CMake && !project.platform.is_windows() {
        for abi in [Abi::Mingw, Abi::Msvc] {
            let target = Target { abi, ..project.platform };
            let part = crossed_part(&project, target, destination, &given).unwrap_or_else(|error| {
                tracing::debug!("CMake could not configure the project for {}: {error}", target.triple());
                failed.push(target.triple());
                parts[0].clone()
            });
            parts.push(part);
        }
    }
    let tests = drafter.add_tests(&mut parts);
    let files = place_copies(&mut parts, drafter.copies());
    follow_linux(&mut parts);

    let mut manifest = format!("[project]\nname = {}\n", quoted(&project.name));
    manifest.extend(project.version.iter().map(|version| format!("version = {}\n", quoted(version))));
    manifest += &platforms::text(&parts.iter().map(|part| &part.sections).collect::<Vec<_>>());
    let left_out = drafter.left_out(&tests, &files, parts.len() > 1, &failed);
    Draft { manifest, files, left_out }
}

/// Gives Windows the `soversion` and `exports` of Linux, where a condition would change nothing or only break a link.
fn follow_linux(parts: &mut [Part]) {
    let [linux, others @ ..] = parts else { return };
    for (heading, on_linux) in &linux.sections {
        let has_marks = on_linux.contains(&Entry::new("exports", "annotated"));
        let is_followed = |entry: &Entry| entry.key == "soversion" || entry.key == "exports" && !has_marks;
        for entries in others.iter_mut().filter_map(|part| part.sections.get_mut(heading)) {
            entries.retain(|entry| !is_followed(entry));
            entries.extend(on_linux.iter().filter(|entry| is_followed(entry)).cloned());
        }
    }
}

fn crossed_part(
    project: &Project,
    target: Target,
    destination: &Utf8Path,
    given: &FxHashMap<String, String>,
) -> std::io::Result<Part> {
    let (mut windows, mirror) = windows::configured(project, target)?;
    names::restore_object_libraries(&mut windows);
    let mut part = Drafter::new(&windows, &mirror.inside(destination), Some(given)).part();
    for word in part.sections.values_mut().flatten().flat_map(|entry| &mut entry.words) {
        *word = mirror.without_tree(word);
    }
    for bytes in part.copies.values_mut() {
        if let Ok(text) = str::from_utf8(bytes) {
            *bytes = mirror.without_tree(text).into_bytes();
        }
    }
    Ok(part)
}

/// Platforms share a directory unless a file differs between them. `native` is the first part's copies.
fn place_copies(parts: &mut [Part], native: BTreeMap<Utf8PathBuf, Vec<u8>>) -> Vec<(PathBuf, Vec<u8>)> {
    parts[0].copies = native;
    let mut all = BTreeMap::new();
    let mut copies = parts.iter().flat_map(|part| &part.copies);
    let is_alike = copies.all(|(path, bytes)| all.insert(path, bytes).is_none_or(|other| other == bytes));
    let mentions = |entry: &Entry| entry.words.iter().any(|word| word.contains(&format!("{{{{{CONFIGURED}}}}}")));
    let is_used = !all.is_empty() || parts.iter().any(|part| part.sections.values().flatten().any(mentions));
    let mut files = BTreeMap::new();
    for (part, platform) in parts.iter_mut().zip(["linux", "mingw", "msvc"]).filter(|_| is_used) {
        let directory = if is_alike { COPIES.to_owned() } else { format!("{COPIES}/{platform}") };
        files.extend(part.copies.iter().map(|(path, bytes)| (PathBuf::from(&directory).join(path), bytes.clone())));
        part.sections.insert("variables".to_owned(), vec![Entry::new(CONFIGURED, directory)]);
    }
    files.into_iter().collect()
}

impl<'a> Drafter<'a> {
    /// `given` has the names that the targets have in the user's own build, if this is for another platform.
    fn new(project: &'a Project, destination: &'a Utf8Path, given: Option<&FxHashMap<String, String>>) -> Self {
        let outputs = names::outputs(project);
        let mut drafter = Self {
            project,
            evidence: Evidence::scan(project, project.platform),
            destination,
            is_crossed: given.is_some(),
            names: names::tables(project, &outputs, given.unwrap_or(&FxHashMap::default())),
            outputs,
            generators: IndexMap::new(),
            copied: RefCell::default(),
            misplaced: RefCell::default(),
            mentioned: FxHashSet::default(),
            has_shadowed_headers: false,
        };
        let compiles = || 0..project.compiles.len();
        let installed = project.installed.keys().filter(|header| drafter.in_build(header).is_some());
        let files = compiles().flat_map(|compile| drafter.files_of(compile)).chain(installed.map(Utf8PathBuf::as_path));
        let files: IndexSet<Utf8PathBuf> = files.map(Utf8Path::to_owned).collect();
        for text in files.iter().filter(|file| project.owns(file.as_ref())).filter_map(text_of) {
            drafter.mentioned.extend(macros::words(&text).filter_map(cmakes_own).map(str::to_owned));
        }
        let mut seen = FxHashSet::default();
        drafter.has_shadowed_headers = project.compiles.iter().enumerate().any(|(index, compile)| {
            let directories = &compile.preprocessing.include;
            let names = drafter.files_of(index).into_iter();
            let names = names.flat_map(|file| directories.iter().filter_map(move |it| file.strip_prefix(it).ok()));
            let mut names = names.filter(|name| seen.insert((directories, name.to_path_buf())));
            names.any(|name| directories.iter().filter(|directory| directory.join(name).is_file()).count() > 1)
        });
        drafter.generators = generators::needed(project, files.iter().map(Utf8PathBuf::as_path), &drafter.names.raw);
        for file in files.iter().filter(|file| !settings::is_cmakes_pch(file)) {
            // That notes it for copying, if it is in the build directory.
            drafter.path(file);
        }
        drafter
    }

    /// Its source and headers, with those that the build has yet to generate.
    fn files_of(&self, compile: usize) -> Vec<&Utf8Path> {
        let (project, evidence) = (self.project, &self.evidence);
        let Some(index) = evidence.indices[compile] else { return Vec::new() };
        let read = evidence.included[index].iter().filter_map(|file| Utf8Path::from_path(file));
        let missing = evidence.native.scan.sources[index].missing_includes.iter().filter(|header| !header.system);
        let awaited = missing.flat_map(|header| project.generated.iter().filter(|file| file.ends_with(&*header.name)));
        let mut awaited: Vec<&Utf8Path> = awaited.map(Utf8PathBuf::as_path).collect();
        awaited.sort_unstable();
        [project.compiles[compile].source.as_path()].into_iter().chain(read).chain(awaited).collect()
    }

    fn part(&self) -> Part {
        let (defaults, tables) = self.tables();
        let mut sections = Sections::new();
        if !defaults.is_empty() {
            sections.insert("defaults".to_owned(), defaults);
        }
        for (&index, name) in &self.generators {
            sections.insert(format!("generate.{name}"), self.generator(index));
        }
        for table in tables {
            let mut entries = table.heading;
            let sources = self.patterns(table.sources.iter().map(|(source, _)| source));
            entries.extend(sources.into_iter().map(|pattern| Entry::new("sources", pattern)));
            entries.extend(table.entries);
            for (own, sources) in group(table.sources.iter().map(|(source, own)| (own, source))) {
                for pattern in self.patterns(sources.into_iter()) {
                    let key = |entry: &Entry| format!("file.{}.{}", quoted(&pattern), entry.key);
                    entries.extend(own.iter().map(|entry| Entry { key: key(entry), words: entry.words.clone() }));
                }
            }
            sections.insert(heading(self.project.targets[table.targets[0]].kind, &table.name), entries);
        }
        Part { sections, copies: self.copies() }
    }

    fn copies(&self) -> BTreeMap<Utf8PathBuf, Vec<u8>> {
        let read = |file: &Utf8PathBuf| Some((self.in_build(file)?.to_owned(), std::fs::read(file).ok()?));
        self.copied.borrow().iter().filter_map(read).collect()
    }

    /// Gives each platform the tests whose programs it has. Returns the names of those that cannot be carried over.
    fn add_tests(&self, parts: &mut [Part]) -> Vec<String> {
        let (mut taken, mut left_out) = (FxHashSet::default(), Vec::new());
        for (name, test) in suite::find(self.project) {
            let Some((target, arguments)) = test else {
                left_out.push(name);
                continue;
            };
            let (name, program) = (unused_name(&mut taken, &plain(&name), None), &self.names[target]);
            let mut entries = Vec::from_iter((name != *program).then(|| Entry::new("run", program)));
            entries.extend((!arguments.is_empty()).then(|| Entry {
                key: "args".to_owned(),
                words: arguments.iter().map(|word| self.text(word, None)).collect(),
            }));
            for part in parts.iter_mut().filter(|part| part.sections.contains_key(&heading(Kind::Executable, program)))
            {
                part.sections.insert(format!("test.{}", key(&name)), entries.clone());
            }
        }
        left_out
    }
}

fn heading(kind: Kind, name: &str) -> String {
    format!("{}.{}", if kind == Kind::Executable { "executable" } else { "library" }, key(name))
}

fn key(name: &str) -> String {
    if name.contains(['+', '.']) { quoted(name) } else { name.to_owned() }
}
