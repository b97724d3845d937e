//! The headers that a build installs.

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::{IndexMap, IndexSet};
use opforge_base::is_header;
use opforge_base::paths::normalise;
use regex_lite::Regex;
use walkdir::WalkDir;

use crate::{cmake, meson_info};

/// Each header, with its path below the installed `include` directory.
pub(super) fn headers(directory: &Utf8Path) -> IndexMap<Utf8PathBuf, Utf8PathBuf> {
    let mut files = Vec::new();
    for (from, to) in meson_info::<std::collections::BTreeMap<Utf8PathBuf, Utf8PathBuf>>(directory, "intro-installed")
        .unwrap_or_default()
    {
        files.extend(below(&from).map(|file| (file.clone(), joined(&to, &file, &from))));
    }
    let (mut scripts, mut next) = (IndexSet::from([directory.join("cmake_install.cmake")]), 0);
    while let Some(script) = scripts.get_index(next).cloned() {
        next += 1;
        for (command, words) in cmake::read_words(&script) {
            match (command.as_str(), &words[..]) {
                ("include", [inner]) if inner.ends_with("/cmake_install.cmake") => _ = scripts.insert(inner.into()),
                ("file", [verb, _, destination, rest @ ..]) if verb == "INSTALL" => {
                    files.extend(rule(destination.as_ref(), rest))
                }
                _ => {}
            }
        }
    }
    let headers = files.into_iter().filter(|(_, to)| is_header(to) || to.extension().is_none());
    let headers = headers.filter_map(|(from, to)| {
        let inside: Utf8PathBuf = to.iter().skip_while(|part| *part != "include").skip(1).collect();
        Some((normalise(from.as_ref()).ok()?, inside)).filter(|(_, inside)| *inside != "")
    });
    headers.collect()
}

/// The files of one `file(INSTALL)`, and where they go.
fn rule(destination: &Utf8Path, words: &[String]) -> Vec<(Utf8PathBuf, Utf8PathBuf)> {
    let after = |keyword: &'static str| words.iter().skip_while(move |word| *word != keyword).skip(1);
    let (mut wanted, mut excluded) = (Vec::new(), Vec::new());
    for (index, _) in words.iter().enumerate().filter(|(_, word)| *word == "REGEX") {
        let list = if words.get(index + 2).is_some_and(|next| next == "EXCLUDE") { &mut excluded } else { &mut wanted };
        list.extend(words.get(index + 1).and_then(|pattern| Regex::new(pattern).ok()));
    }
    let takes_all = !words.iter().any(|word| word == "FILES_MATCHING");
    let mut found = Vec::new();
    for source in after("FILES").take_while(|word| word.contains('/')) {
        let top = Utf8Path::new(source);
        let name = after("RENAME").next().map(String::as_str).or(top.file_name()).filter(|_| !source.ends_with('/'));
        let to = destination.join(name.unwrap_or_default());
        for file in below(top) {
            let mut parts = file.ancestors().take_while(|part| part.starts_with(top));
            let is_excluded = parts.any(|part| excluded.iter().any(|pattern| pattern.is_match(part.as_str())));
            if !is_excluded && (takes_all || wanted.iter().any(|pattern| pattern.is_match(file.as_str()))) {
                found.push((file.clone(), joined(&to, &file, top)));
            }
        }
    }
    found
}

/// The file itself, or all those in a directory.
fn below(top: &Utf8Path) -> impl Iterator<Item = Utf8PathBuf> + use<> {
    let entries = WalkDir::new(top).sort_by_file_name().into_iter().flatten();
    entries.filter(|entry| !entry.file_type().is_dir()).filter_map(|entry| entry.into_path().try_into().ok())
}

/// Where `file` goes if `top` goes to `destination`.
fn joined(destination: &Utf8Path, file: &Utf8Path, top: &Utf8Path) -> Utf8PathBuf {
    destination.iter().chain(file.strip_prefix(top).into_iter().flatten()).collect()
}
