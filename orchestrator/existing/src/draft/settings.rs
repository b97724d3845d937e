//! A compile's arguments as a manifest's keys.

use camino::Utf8Path;
use opforge_toolchains::{Language, Macro};

use super::Drafter;
use crate::project::Compile;
use crate::read::split;

/// By how they start: flags that a profile or opforge itself gives.
const IMPLIED: [&str; 17] = [
    "-O",
    "-g0",
    "-g1",
    "-g2",
    "-g3",
    "-ggdb",
    "-fPI",
    "-fpi",
    "-fdiagnostics-color",
    "-fcolor-diag",
    "-Winvalid-pch",
    "-Zi",
    "-Z7",
    "-RTC",
    "-MD",
    "--target=",
    "-forward-unknown",
];
/// The keys that take one value.
const SINGLE: [&str; 8] = ["kind", "each", "exports", "language", "crt", "sycl.host-compiler", "cuda.rdc", "run"];

/// One item of a key. A flag and its value stay together.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Entry {
    pub key: String,
    pub words: Vec<String>,
}

impl Entry {
    pub(super) fn new(key: &str, word: impl Into<String>) -> Self {
        Self { key: key.to_owned(), words: vec![word.into()] }
    }

    /// Whether it changes how a source of this language is compiled.
    pub(super) fn reaches(&self, language: Language) -> bool {
        match self.key.split('.').next().unwrap_or_default() {
            "std" => self.words[0].contains("++") == (language != Language::C),
            "language" => language != Language::C || self.words[0] != "sycl" && self.words[0] != "cuda",
            "c" => language == Language::C,
            "cxx" => language == Language::Cxx,
            "sycl" => language == Language::Sycl,
            "cuda" => language == Language::Cuda,
            "hip" => language == Language::Hip,
            _ => true,
        }
    }
}

/// A line for each key, in the order in which the keys first come.
pub(super) fn lines(prefix: &str, entries: &[Entry]) -> String {
    let mut keys = indexmap::IndexMap::<&str, Vec<&str>>::new();
    entries.iter().for_each(|entry| keys.entry(&entry.key).or_default().extend(entry.words.iter().map(String::as_str)));
    let line = |(key, words): (&str, Vec<&str>)| match words[..] {
        ["true"] if key == "cuda.rdc" => format!("{prefix}{key} = true\n"),
        [word] if SINGLE.contains(&key) || key == "std" => {
            format!("{prefix}{key} = {}\n", opforge_planner::toml_text::quoted(word))
        }
        _ => format!("{prefix}{key} = {}\n", opforge_planner::toml_text::list(words.into_iter())),
    };
    keys.into_iter().map(line).collect()
}

impl Drafter<'_> {
    pub(super) fn settings(&self, compile: &Compile, language: Language) -> Vec<Entry> {
        let mut entries = Vec::new();
        let by_extension = match compile.source.extension() {
            Some("c") => Some(Language::C),
            Some("cc" | "cpp" | "cxx" | "c++") => Some(Language::Cxx),
            Some("cu") => Some(Language::Cuda),
            _ => None,
        };
        let (name, own_key) = match language {
            Language::C => ("c", "flags"),
            Language::Cxx => ("c++", "flags"),
            Language::Sycl => ("sycl", "sycl.flags"),
            Language::Cuda => ("cuda", "cuda.flags"),
            Language::Hip => ("hip", "flags"),
        };
        entries.extend((by_extension != Some(language)).then(|| Entry::new("language", name)));
        let preprocessing = &compile.preprocessing;
        entries.extend(preprocessing.standard.iter().map(|standard| Entry::new("std", published(standard))));
        let folders = preprocessing.include.iter().filter(|folder| self.is_searched(folder));
        entries.extend(folders.map(|folder| Entry::new("include", self.path(folder))));
        for edit in &preprocessing.macros {
            match edit {
                Macro::Define(name)
                    if name == "NDEBUG" || cmakes_own(name).is_some_and(|name| !self.mentioned.contains(name)) => {}
                Macro::Define(text) => entries.push(Entry::new("defines", text)),
                Macro::Undefine(name) => entries.push(Entry::new("flags", format!("-U{name}"))),
            }
        }
        let forced = preprocessing.forced_includes.iter().map(|file| vec!["-include".to_owned(), self.path(file)]);
        entries.extend(forced.map(|words| Entry { key: "flags".to_owned(), words }));
        let flags = compile.flags.iter().map(|words| (own_key, words));
        for (key, words) in flags.chain(compile.host_flags.iter().map(|words| ("flags", words))) {
            entries.extend(flag(key, words));
        }
        let mut seen = rustc_hash::FxHashSet::default();
        entries.retain(|entry| seen.insert(entry.clone()));
        entries
    }

    /// Generators add folders of their own, in which nothing is ever found.
    fn is_searched(&self, folder: &Utf8Path) -> bool {
        let holds = |file: &camino::Utf8PathBuf| file.starts_with(folder);
        !folder.starts_with(&self.project.directory) || self.generated.iter().any(holds)
    }
}

/// The name of a macro that CMake defines whether or not anything reads it.
pub(super) fn cmakes_own(define: &str) -> Option<&str> {
    define.split('=').next().filter(|name| name.ends_with("_EXPORTS") || *name == "CMAKE_INTDIR")
}

fn flag(key: &str, words: &[String]) -> Vec<Entry> {
    let name = words[0].strip_prefix('/').map_or(words[0].clone(), |rest| format!("-{rest}"));
    let (name, value) = name.split_once('=').unwrap_or((&name, words.get(1).map_or("", String::as_str)));
    match name {
        "-g" | "-fsycl" | "-ccbin" => Vec::new(),
        _ if IMPLIED.iter().any(|start| format!("{name}=").starts_with(start)) => Vec::new(),
        "-MT" | "-MTd" => vec![Entry::new("crt", "static")],
        "-fsycl-host-compiler" => vec![Entry::new("sycl.host-compiler", "cxx")],
        "-fsycl-targets" => value.split(',').map(|target| Entry::new("sycl.targets", target)).collect(),
        "-rdc" | "--relocatable-device-code" => {
            Vec::from_iter((value == "true").then(|| Entry::new("cuda.rdc", value)))
        }
        "-gencode" | "--generate-code" => {
            let codes = value.split_once("code=").map_or("", |(_, codes)| codes);
            let number = codes.rsplit('_').next().unwrap_or_default().trim_end_matches([']', '"']);
            let kind = [("sm_", "-virtual"), ("compute_", "-real")].into_iter().find(|(part, _)| !codes.contains(part));
            vec![Entry::new("cuda.archs", format!("{number}{}", kind.map_or("", |(_, suffix)| suffix)))]
        }
        "-arch" | "--gpu-architecture" => vec![Entry::new("cuda.archs", value.trim_start_matches("sm_"))],
        // A script may pass a flag and its value as one word.
        _ if words.len() == 1 && name.contains(' ') => {
            vec![Entry { key: key.to_owned(), words: split(&words[0]).concat() }]
        }
        _ => vec![Entry { key: key.to_owned(), words: words.to_vec() }],
    }
}

/// A standard under the name that it was published with.
fn published(standard: &str) -> String {
    let names = [
        ("0x", "11"),
        ("1y", "14"),
        ("1z", "17"),
        ("2a", "20"),
        ("2b", "23"),
        ("2c", "26"),
        ("2x", "23"),
        ("latest", "23"),
    ];
    let renamed = names.iter().find_map(|(draft, year)| Some(format!("{}{year}", standard.strip_suffix(draft)?)));
    renamed.unwrap_or_else(|| standard.replace("c90", "c89").replace("gnu90", "gnu89"))
}
