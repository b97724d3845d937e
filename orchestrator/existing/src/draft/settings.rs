//! A compile's arguments as a manifest's keys.

use camino::Utf8Path;
use indexmap::IndexSet;
use opforge_base::group;
use opforge_manifests::draft::{list, quoted};
use opforge_toolchains::command_line::Shell;
use opforge_toolchains::{Abi, Language, Macro};

use super::Drafter;
use super::generators::producer;
use super::paths::CONFIGURED;
use crate::read::is_source;
use crate::text_of;

/// By how they start: flags that a profile or opforge itself gives.
const IMPLIED: [&str; 21] = [
    "-EHsc=",
    "-GR=",
    "-external:W",
    "-fpch-instantiate",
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
const SINGLE: &str = "kind each output exports soversion language crt sycl.host-compiler run stdout configured";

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
            "pch" => matches!(language, Language::Cxx | Language::Sycl),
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
    let keys = group(entries.iter().map(|entry| (entry.key.as_str(), entry)));
    let words = |entries: &[&Entry]| list(entries.iter().flat_map(|entry| &entry.words).map(String::as_str));
    let mut text = String::new();
    for (key, entries) in keys {
        let value = match (key.rsplit("\".").next().unwrap_or(key), &entries[..]) {
            ("cuda.rdc", _) => "true".to_owned(),
            ("command", [_]) if prefix.is_empty() => words(&entries),
            ("command", _) => {
                format!("[\n{}]", String::from_iter(entries.chunks(1).map(|it| format!("  {},\n", words(it)))))
            }
            (name, [entry]) if SINGLE.split(' ').any(|it| it == name) || name == "std" && prefix.is_empty() => {
                quoted(&entry.words[0])
            }
            _ => words(&entries),
        };
        text += &format!("{prefix}{key} = {value}\n");
    }
    text
}

/// The header that CMake writes for `target_precompile_headers`, which includes the others by absolute paths.
pub(super) fn is_cmakes_pch(file: &Utf8Path) -> bool {
    file.file_name().is_some_and(|name| name.starts_with("cmake_pch."))
}

impl Drafter<'_> {
    pub(super) fn settings(&self, index: usize, language: Language) -> Vec<Entry> {
        let compile = &self.project.compiles[index];
        let mut entries = Vec::new();
        let by_extension = Language::of_file(&compile.source);
        let own_key = match language {
            Language::Sycl => "sycl.flags",
            Language::Cuda => "cuda.flags",
            _ => "flags",
        };
        entries.extend((by_extension != Some(language)).then(|| Entry::new("language", language.name())));
        let preprocessing = &compile.preprocessing;
        entries.extend(preprocessing.standard.iter().map(|standard| Entry::new("std", published(standard))));
        entries.extend(self.include_directories(index).into_iter().map(|path| Entry::new("include", path)));
        for edit in &preprocessing.macros {
            match edit {
                Macro::Define(name)
                    if name == "NDEBUG" || cmakes_own(name).is_some_and(|name| !self.mentioned.contains(name)) => {}
                Macro::Define(text) => entries.push(Entry::new("defines", self.text(text, None))),
                Macro::Undefine(name) => entries.push(Entry::new("flags", format!("-U{name}"))),
            }
        }
        for file in &preprocessing.forced_includes {
            if !is_cmakes_pch(file) {
                let option = if self.project.platform.abi == Abi::Msvc { "-FI" } else { "-include" };
                entries.push(Entry { key: "flags".to_owned(), words: vec![option.to_owned(), self.path(file)] });
                continue;
            }
            for name in text_of(file).unwrap_or_default().lines().filter_map(|line| line.strip_prefix("#include ")) {
                let name = Utf8Path::new(name.trim_matches(['"', '<', '>']));
                entries.push(Entry::new("pch", if name.is_absolute() { self.path(name) } else { name.to_string() }));
            }
        }
        let flags = compile.flags.iter().map(|words| (own_key, words));
        for (key, words) in flags.chain(compile.host_flags.iter().map(|words| ("flags", words))) {
            entries.extend(flag(key, &Vec::from_iter(words.iter().map(|word| self.text(word, None)))));
        }
        let mut seen = rustc_hash::FxHashSet::default();
        entries.retain(|entry| seen.insert(entry.clone()));
        entries
    }

    /// One in the build directory becomes that of the copies, and that of each generator whose files the source needs.
    fn include_directories(&self, index: usize) -> Vec<String> {
        let (project, compile) = (self.project, &self.project.compiles[index]);
        let producers: IndexSet<usize> =
            self.files_of(index).into_iter().filter_map(|file| producer(project, file)).collect();
        // A header that lay beside a generated source may now lie elsewhere.
        let own = compile.source.parent().filter(|_| producer(project, &compile.source).is_some());
        let mut found = Vec::new();
        for directory in own.into_iter().chain(compile.preprocessing.include.iter().map(|it| it.as_path())) {
            if self.in_build(directory).is_none() {
                found.push(self.path(directory));
            } else if self.copied.borrow().iter().any(|file| file.starts_with(directory)) {
                found.push(self.below(CONFIGURED, directory));
            }
            for producer in producers.iter().filter(|_| directory.starts_with(&project.directory)) {
                let outputs = &project.custom_commands[*producer].outputs;
                if outputs.iter().any(|file| file.starts_with(directory) && !is_source(file)) {
                    found.extend(self.generators.get(producer).map(|name| self.below(name, directory)));
                }
            }
        }
        found
    }
}

/// The name of a macro that CMake defines whether or not anything reads it.
pub(super) fn cmakes_own(define: &str) -> Option<&str> {
    define
        .split('=')
        .next()
        .filter(|name| name.ends_with("_EXPORTS") || ["CMAKE_INTDIR", "WIN32", "_WINDOWS"].contains(name))
}

fn flag(key: &str, words: &[String]) -> Vec<Entry> {
    let name = words[0].strip_prefix('/').map_or(words[0].clone(), |rest| format!("-{rest}"));
    let (name, value) = name.split_once('=').unwrap_or((&name, words.get(1).map_or("", String::as_str)));
    match name {
        _ if name.starts_with("-Yu") || name.starts_with("-Yc") => Vec::new(),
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
            vec![Entry { key: key.to_owned(), words: Shell::HOST.arguments(&words[0]) }]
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
