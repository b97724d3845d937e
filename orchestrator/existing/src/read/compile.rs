//! Reads a compiler's command line, in gcc's style or Microsoft's.

use camino::{Utf8Path, Utf8PathBuf};
use opforge_toolchains::command_line::{Role, Shell, preprocessor_option, preprocessor_setting};
use opforge_toolchains::{Language, takes_value};

use super::calls::{Call, tool};
use crate::project::Compile;

/// By how they start: flags that change the macros or the types in a way that a scan does not follow.
const NOT_FOLLOWED: [&str; 2] = ["-fshort-", "-m32"];
/// By how they start: flags that say only where files go.
const BOOKKEEPING: [&str; 12] = [
    "-MMD",
    "-MP",
    "-MT",
    "-MQ",
    "-Fd",
    "-Fp",
    "-FS",
    "-clang:",
    "-showIncludes",
    "-nologo",
    "-fdeps-",
    "-fmodule-mapper",
];
const UNSCANNABLE: &str = "s asm nasm f f77 f90 f95 f03 for m mm ispc swift rs d vala ixx cppm";

/// One argument, with its value if that is the next.
pub(super) enum Item<'a> {
    /// Its name starts with `-`, whatever the style.
    Option(String, &'a [String]),
    File(&'a str),
}

/// A compile or a link of the sources on the line.
#[derive(Default)]
pub(super) struct Invocation {
    /// One for each source, with no object yet.
    pub compiles: Vec<Compile>,
    pub output: Option<Utf8PathBuf>,
    pub depfile: Option<Utf8PathBuf>,
    /// It stops at the object.
    pub only_compiles: bool,
}

pub(super) fn is_microsoft(call: &Call) -> bool {
    ["cl", "clang-cl", "icx-cl", "link", "lld-link", "lib", "llvm-lib"].contains(&without_version(&call.tool()))
        || call.words.iter().any(|word| word.eq_ignore_ascii_case("/nologo") || word == "/c")
}

/// Whether a program is named like a compiler driver or a linker.
pub(super) fn is_driver(word: &str) -> bool {
    let ends = ["cc", "++", "clang", "icx", "icpx", "dpcpp", "acpp", "cl", "link", "ld"];
    ends.iter().any(|end| without_version(&tool(word)).ends_with(end))
}

pub(super) fn without_version(tool: &str) -> &str {
    tool.trim_end_matches("-posix").trim_end_matches(|c: char| c.is_ascii_digit() || ".-".contains(c))
}

pub(crate) fn is_source(path: &Utf8Path) -> bool {
    language_of(path).is_some() || has_extension(path, UNSCANNABLE)
}

pub(super) fn has_extension(path: &Utf8Path, list: &str) -> bool {
    path.extension().is_some_and(|extension| list.split(' ').any(|known| known.eq_ignore_ascii_case(extension)))
}

fn language_of(path: &Utf8Path) -> Option<Language> {
    match Language::of_file(path) {
        // To a compiler, only a flag makes a source SYCL.
        Some(Language::Sycl) => Some(Language::Cxx),
        None if path.extension() == Some("cp") => Some(Language::Cxx),
        language => language.filter(|language| language.is_c_family()),
    }
}

pub(super) fn items(mut words: &[String], is_microsoft: bool) -> impl Iterator<Item = Item<'_>> {
    let mut has_options = true;
    std::iter::from_fn(move || {
        if let [dashes, rest @ ..] = words
            && dashes == "--"
        {
            (has_options, words) = (false, rest);
        }
        let word = words.first()?;
        // `/opt/a.c` is a file, and `/Iopt/a` an option.
        let is_path = || word[1..].split_once('/').is_some_and(|(top, _)| Utf8Path::new(&word[..=top.len()]).is_dir());
        if !has_options || !(word.starts_with('-') || is_microsoft && word.starts_with('/') && !is_path()) {
            words = &words[1..];
            return Some(Item::File(word));
        }
        let name = format!("-{}", &word[1..]);
        // To Microsoft's compilers `-MT` names a C runtime.
        let has_value = words.get(1).is_some_and(|next| takes_value(&name, next))
            || preprocessor_option(name.as_bytes(), false).is_some_and(|(_, joined)| joined.is_empty())
            || name == "-MT" && !is_microsoft;
        let own;
        (own, words) = words.split_at(words.len().min(1 + usize::from(has_value)));
        Some(Item::Option(name, own))
    })
}

/// The value of an option that starts with one of `starts`.
pub(super) fn value<'a>(name: &'a str, words: &'a [String], starts: &[&str]) -> Option<&'a str> {
    let rest = starts.iter().find_map(|start| name.strip_prefix(start))?;
    Some(words.get(1).map_or(rest, String::as_str))
}

/// `None` if it only preprocesses, or makes assembly.
pub(super) fn read(call: &Call) -> Option<Invocation> {
    // Whatever comes before the compiler launches it.
    let leading = call.words.iter().take_while(|word| !word.starts_with('-'));
    let start = leading.take(4).position(|word| is_driver(word)).unwrap_or(0);
    let mut compile =
        Compile { compiler: call.words[start].clone(), is_partly_read: call.incomplete, ..Compile::default() };
    compile.preprocessing.incomplete = call.incomplete;
    let mut reader = Reader {
        call,
        is_microsoft: is_microsoft(call),
        invocation: Invocation::default(),
        compile,
        sources: Vec::new(),
        system: Vec::new(),
        language: None,
    };
    reader.read(&call.words[start + 1..], false)?;

    let Reader { mut invocation, mut compile, sources, system, language, .. } = reader;
    compile.preprocessing.include.extend(system);
    let compiler = tool(&compile.compiler);
    let is_sycl = compile.words().any(|word| word.trim_start_matches(['-', '/']) == "fsycl")
        || ["dpcpp", "acpp", "syclcc"].contains(&compiler.as_str());
    let compiles = sources.into_iter().map(|source| {
        let language = match language.unwrap_or_else(|| language_of(&source)) {
            Some(Language::Cxx) if is_sycl => Some(Language::Sycl),
            Some(Language::Cxx) if compiler == "hipcc" => Some(Language::Hip),
            Some(Language::C) if language.is_none() && without_version(&compiler).ends_with("++") => {
                Some(Language::Cxx)
            }
            other => other,
        };
        Compile { source, language, ..compile.clone() }
    });
    invocation.compiles = compiles.collect();
    Some(invocation)
}

struct Reader<'a> {
    call: &'a Call,
    is_microsoft: bool,
    invocation: Invocation,
    compile: Compile,
    sources: Vec<Utf8PathBuf>,
    /// The directories that are searched last.
    system: Vec<Utf8PathBuf>,
    /// What `-x` says, if it is there.
    language: Option<Option<Language>>,
}

impl Reader<'_> {
    fn read(&mut self, words: &[String], is_for_host: bool) -> Option<()> {
        for item in items(words, self.is_microsoft) {
            match item {
                Item::Option(name, _) if ["-E", "-EP", "-S", "-M", "-MM"].contains(&name.as_str()) => return None,
                Item::Option(name, words) => self.option(&name, words, is_for_host)?,
                Item::File(file) => {
                    let is_other = has_extension(file.as_ref(), "o obj a lib so");
                    if is_source(file.as_ref()) || self.language.is_some() && !is_other {
                        self.sources.push(self.call.directory.join(file));
                    }
                }
            }
        }
        Some(())
    }

    fn option(&mut self, name: &str, words: &[String], is_for_host: bool) -> Option<()> {
        let value = |starts: &[&str]| value(name, words, starts);
        // A script may leave its own quotes around a path.
        let path = |text: &str| self.call.directory.join(text.trim_matches('"'));
        let preprocessing = &mut self.compile.preprocessing;
        if let Some((role, value)) = preprocessor_setting(words) {
            let is_path = matches!(role, Role::Directory(_)) || role == Role::ForcedInclude && path(value).is_file();
            preprocessing.add(role, &if is_path { path(value).into() } else { value.to_owned() }, &mut self.system);
        } else if let Some(options) = value(&["-fsycl-host-compiler-options="]).filter(|_| !is_for_host) {
            self.read(&Shell::HOST.arguments(options), true)?;
        } else if let Some(options) = value(&["-Wp,"]) {
            let options =
                options.split(',').filter(|option| ["-D", "-U", "-I"].iter().any(|it| option.starts_with(it)));
            self.read(&options.map(str::to_owned).collect::<Vec<_>>(), is_for_host)?;
        } else if let Some(options) =
            value(&["-Xcompiler=", "-Xcompiler", "--compiler-options=", "--compiler-options"]).filter(|_| !is_for_host)
        {
            self.read(&Shell::HOST.arguments(&options.replace(',', " ")), true)?;
        } else if let Some(file) = value(&["-Fo:", "-Fo"]).or(value(&["-o"]).filter(|_| name == "-o")) {
            self.invocation.output = Some(path(file));
        } else if let Some(file) = value(&["-MF"]) {
            self.invocation.depfile = Some(path(file));
        } else if ["-c", "-dc", "--compile", "--device-c"].contains(&name) {
            self.invocation.only_compiles = true;
            self.compile.flags.extend(["-dc", "--device-c"].contains(&name).then(|| vec!["-rdc=true".to_owned()]));
        } else if ["-x", "-TP", "-TC"].contains(&name) {
            self.language = Some(match words.get(1).map_or(name, String::as_str) {
                "c" | "-TC" => Some(Language::C),
                "c++" | "-TP" => Some(Language::Cxx),
                "cu" | "cuda" => Some(Language::Cuda),
                "hip" => Some(Language::Hip),
                _ => None,
            });
        } else if name == "-Xclang" && words.iter().any(|word| word.contains("pch") || word == "-include") {
            // CMake hands clang a precompiled header, and then the header itself.
            preprocessing
                .forced_includes
                .extend(words.iter().filter(|word| has_extension(word.as_ref(), "h hxx")).map(|word| path(word)));
        } else if self.is_microsoft && ["-MD", "-MDd", "-MT", "-MTd"].contains(&name)
            || name != "-MD" && !BOOKKEEPING.iter().any(|start| name.starts_with(start))
        {
            preprocessing.incomplete |= NOT_FOLLOWED.iter().any(|start| name.starts_with(start));
            let flags = if is_for_host { &mut self.compile.host_flags } else { &mut self.compile.flags };
            flags.push(words.to_vec());
        }
        Some(())
    }
}
