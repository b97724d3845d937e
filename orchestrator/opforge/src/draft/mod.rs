//! Drafts a manifest for a directory of sources.

mod python;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;

use camino::{Utf8Path, Utf8PathBuf};
use opforge_base::paths::normalise;
use opforge_manifests::draft::{list, quoted, unused_name};
use opforge_planner::diagnostic::{Fallible, usage};
use opforge_planner::error::{Error, ErrorKind};
use opforge_planner::reporter::Reporter;
use opforge_scan::{Facts, Language, Options, Source, scan};
use rustc_hash::FxHashSet;

/// Directories in which each source is usually an op.
const FAMILIES: [&str; 3] = ["ops", "kernels", "operators"];
/// Each round finds the directories of the headers that those of the last round include.
const ROUNDS: usize = 6;

/// The text of a manifest for the sources under `directory`.
///
/// Each source with a `main` becomes an executable, those in a directory named `ops`, `kernels` or `operators` a
/// family, and the rest one library. Include directories and SYCL sources are found by what the sources include. A
/// Python package with native code gets extension modules instead.
pub fn draft_manifest(directory: impl AsRef<Path>) -> Result<String, Error> {
    Reporter::new(&mut |_| {}).require(ErrorKind::Usage, draft(directory.as_ref()))
}

/// For a Python package with native code, the lines that its pyproject.toml needs. No part of the stable API.
#[doc(hidden)]
pub fn draft_pyproject(directory: impl AsRef<Path>) -> Option<String> {
    let root = normalise(directory.as_ref()).ok()?;
    python::Package::find(&root, &files_under(&root)).map(|package| package.advice())
}

fn draft(directory: &Path) -> Fallible<String> {
    let root = normalise(directory)?;
    let files = files_under(&root);
    let sources = sources_among(&files);
    let package = python::Package::find(&root, &files);
    if sources.is_empty() && package.is_none() {
        return Err(usage(
            format!("there is no C, C++, SYCL or CUDA source under {root}"),
            "write one first, such as main.cpp".into(),
        ));
    }
    let (include, facts) = find_include_directories(&root, &files, &sources);
    let has_main = |facts: &Facts| facts.definitions.iter().any(|definition| &*definition.name == "main");
    if let Some(package) = package {
        let programs = sources.iter().zip(&facts).filter(|(_, facts)| has_main(facts)).map(|(source, _)| *source);
        return Ok(package.manifest(&sources, &programs.collect::<Vec<_>>(), &include));
    }

    let mut groups = BTreeMap::<(Role, bool), Vec<&Utf8PathBuf>>::new();
    for (source, facts) in sources.iter().zip(&facts) {
        let role = match source {
            _ if has_main(facts) => Role::Program(source),
            _ if is_op(source) => Role::Op,
            _ => Role::Library,
        };
        groups
            .entry((role, facts.missing_includes.iter().any(|header| header.name.ends_with("sycl.hpp"))))
            .or_default()
            .push(source);
    }
    let name = root.file_name().unwrap_or("project");
    let mut text = format!("[project]\nname = {}\n\n[defaults]\nstd = \"c++17\"\n", quoted(name));
    if !include.is_empty() {
        let _ = writeln!(text, "include = {}", include_list(&include));
    }
    write_targets(&mut text, name, &groups, &sources);
    Ok(text)
}

/// HIP sources beside CUDA ones are the same kernels for another vendor, and are left out.
fn sources_among(files: &[Utf8PathBuf]) -> Vec<&Utf8PathBuf> {
    let has_cuda = files.iter().any(|file| Language::of_file(file) == Some(Language::Cuda));
    let is_wanted = |language: Language| language.is_c_family() && !(has_cuda && language == Language::Hip);
    files.iter().filter(|file| Language::of_file(file).is_some_and(is_wanted)).collect()
}

fn is_op(source: &Utf8Path) -> bool {
    source.ancestors().skip(1).any(|directory| FAMILIES.contains(&directory.file_name().unwrap_or("")))
}

/// The shortest that gives each of `sources` a name of its own.
fn each_template(sources: &[&Utf8PathBuf]) -> &'static str {
    let stems: BTreeSet<_> = sources.iter().map(|source| source.file_stem()).collect();
    if stems.len() == sources.len() { "op-{stem}" } else { "op-{dir}-{stem}-{ext}" }
}

fn include_list(directories: &[Utf8PathBuf]) -> String {
    list(directories.iter().map(|directory| if directory == "" { "." } else { directory.as_str() }))
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role<'a> {
    Op,
    Library,
    Program(&'a Utf8Path),
}

/// `groups` come in an order in which each depends on those before it.
fn write_targets(
    text: &mut String,
    project: &str,
    groups: &BTreeMap<(Role<'_>, bool), Vec<&Utf8PathBuf>>,
    all: &[&Utf8PathBuf],
) {
    let (mut taken, mut libraries) = (FxHashSet::default(), Vec::new());
    for (&(role, is_sycl), sources) in groups {
        let (table, preferred) = match role {
            Role::Op => ("library", "ops"),
            Role::Library => ("library", project),
            Role::Program(source) => ("executable", source.file_stem().unwrap_or("main")),
        };
        let preferred =
            preferred.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-").trim_matches('-').to_owned();
        let preferred = if preferred.is_empty() || preferred == "when" { "main".to_owned() } else { preferred };
        let name = unused_name(&mut taken, &preferred, is_sycl.then(|| format!("{preferred}-sycl")));
        let _ =
            writeln!(text, "\n[{table}.{name}]\nsources = {}", list(patterns(sources, all).iter().map(String::as_str)));
        *text += if is_sycl { "language = \"sycl\"\n" } else { "" };
        if role == Role::Op {
            let _ = writeln!(text, "each = {}", quoted(each_template(all)));
        } else if !libraries.is_empty() {
            let _ = writeln!(text, "deps = {}", list(libraries.iter().map(String::as_str)));
        }
        libraries.extend((table == "library").then_some(name));
    }
}

/// A glob wherever it takes exactly the sources that are meant, so that new ones are picked up.
fn patterns(sources: &[&Utf8PathBuf], all: &[&Utf8PathBuf]) -> BTreeSet<String> {
    let glob = |source: &Utf8PathBuf| {
        let directory = source.as_str().rfind('/').map_or("", |slash| &source.as_str()[..=slash]);
        format!("{directory}*.{}", source.extension().unwrap_or(""))
    };
    let own: BTreeSet<_> = sources.iter().collect();
    let others: BTreeSet<_> = all.iter().filter(|source| !own.contains(source)).map(|source| glob(source)).collect();
    let is_alone = sources.len() == 1 && sources[0].parent().is_some_and(|directory| directory == "");
    sources
        .iter()
        .map(|source| if is_alone || others.contains(&glob(source)) { source.to_string() } else { glob(source) })
        .collect()
}

fn find_include_directories(
    root: &Utf8Path,
    files: &[Utf8PathBuf],
    sources: &[&Utf8PathBuf],
) -> (Vec<Utf8PathBuf>, Vec<Facts>) {
    let mut include: Vec<Utf8PathBuf> = Vec::new();
    for round in 1.. {
        let source = |path: &&Utf8PathBuf| Source {
            path: root.join(path).into(),
            language: Language::of_file(path).unwrap_or_default(),
            include: include.iter().map(|directory| root.join(directory).into()).collect(),
            ..Source::default()
        };
        let facts = scan(&sources.iter().map(source).collect::<Vec<_>>(), &Options::default()).sources;
        let missing: BTreeSet<&str> = facts
            .iter()
            .flat_map(|facts| &facts.missing_includes)
            .filter(|header| !header.system)
            .map(|header| &*header.name)
            .collect();
        let directory_of = |name: &str| {
            files.iter().find(|file| file.ends_with(name))?.ancestors().nth(Utf8Path::new(name).components().count())
        };
        let new: BTreeSet<&Utf8Path> = missing
            .into_iter()
            .filter_map(directory_of)
            .filter(|directory| !include.iter().any(|known| known == directory))
            .collect();
        if new.is_empty() || round == ROUNDS {
            return (include, facts);
        }
        include.extend(new.into_iter().map(Utf8Path::to_owned));
    }
    unreachable!("the last round returns")
}

/// Relative to `root`, without hidden files and the directories of builds and of Python's environments.
fn files_under(root: &Utf8Path) -> Vec<Utf8PathBuf> {
    let wanted = |entry: &walkdir::DirEntry| {
        let marks = ["CACHEDIR.TAG", "CMakeCache.txt", "build.ninja", "pyvenv.cfg", "conda-meta"];
        let is_build = marks.iter().any(|mark| entry.path().join(mark).exists());
        // setuptools copies a package, with its sources, into such a directory.
        let is_copy = entry.path().parent().is_some_and(|parent| parent.ends_with("build"))
            && entry.file_name().as_encoded_bytes().starts_with(b"lib.");
        entry.depth() == 0 || !(entry.file_name().as_encoded_bytes().starts_with(b".") || is_build || is_copy)
    };
    let entries = walkdir::WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(wanted).flatten();
    let files = entries.filter(|entry| entry.file_type().is_file());
    files.filter_map(|entry| Some(entry.path().strip_prefix(root).ok()?.to_str()?.replace('\\', "/").into())).collect()
}
