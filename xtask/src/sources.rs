//! The command line that the scanner's tasks share.

use crate::Result;
use opforge_scan::{Abi, Language, Macro, Source};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub(crate) const USAGE: &str = "\
SOURCES are files, or directories to search, with any of:
    -I DIR  -D NAME[=VALUE]  --std c++17  --exclude TEXT (skip paths that contain it)
    --sycl TEXT (paths that contain it are SYCL)  --system linux|msvc|mingw";

pub(crate) struct Arguments {
    pub sources: Vec<Source>,
    /// The task's own options.
    pub options: BTreeMap<String, String>,
}

/// Each of `own` is an option that takes a value.
pub(crate) fn parse(arguments: &[String], own: &[&str]) -> Result<Arguments> {
    let (mut model, mut options) = (Source::default(), BTreeMap::new());
    let (mut paths, mut excluded, mut sycl) = (Vec::new(), Vec::new(), Vec::new());
    let mut arguments = arguments.iter();
    while let Some(argument) = arguments.next() {
        if !argument.starts_with('-') {
            collect(Path::new(argument), &mut paths).map_err(|error| format!("{argument}: {error}"))?;
            continue;
        }
        let joined =
            argument.split_at_checked(2).filter(|(name, rest)| matches!(*name, "-I" | "-D") && !rest.is_empty());
        let (name, value) = match joined {
            Some(pair) => pair,
            None => (argument.as_str(), arguments.next().ok_or(format!("{argument} needs a value"))?.as_str()),
        };
        match (name, value) {
            ("-I", _) => model.include.push(value.into()),
            ("-D", _) => model.macros.push(Macro::Define(value.into())),
            ("--std", _) => model.standard = Some(value.into()),
            ("--exclude", _) => excluded.push(value),
            ("--sycl", _) => sycl.push(value),
            ("--system", "linux") => model.target.abi = Abi::Linux,
            ("--system", "msvc") => model.target.abi = Abi::Msvc,
            ("--system", "mingw") => model.target.abi = Abi::Mingw,
            _ if own.contains(&name) => drop(options.insert(name.to_owned(), value.to_owned())),
            _ => return Err(format!("cannot use `{name} {value}`\n{USAGE}").into()),
        }
    }
    let matches = |path: &Path, texts: &[&str]| texts.iter().any(|text| path.to_string_lossy().contains(text));
    paths.sort();
    let source = |path: PathBuf| {
        let language = if matches(&path, &sycl) { Language::Sycl } else { language(&path)? };
        let standard = model.standard.clone().filter(|it| it.contains("++") == (language != Language::C));
        (!matches(&path, &excluded)).then(|| Source { path, language, standard, ..model.clone() })
    };
    let sources: Vec<Source> = paths.into_iter().filter_map(source).collect();
    if sources.is_empty() { Err(format!("no sources\n{USAGE}").into()) } else { Ok(Arguments { sources, options }) }
}

fn language(path: &Path) -> Option<Language> {
    Language::of_file(path).filter(|language| language.is_c_family())
}

fn collect(path: &Path, found: &mut Vec<PathBuf>) -> std::io::Result<()> {
    if path.metadata()?.is_dir() {
        return path.read_dir()?.try_for_each(|entry| collect(&entry?.path(), found));
    }
    found.extend(language(path).map(|_| path.to_owned()));
    Ok(())
}
