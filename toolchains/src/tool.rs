//! A program that has been found, and the start of every command that runs it.

use std::ffi::OsString;

use camino::{Utf8Path, Utf8PathBuf};

use crate::intent::{Invocation, Variables};
use crate::programs::{on_path, real_path};
use crate::wrappers::is_script;

#[derive(Clone, Debug, Default)]
pub(crate) struct Tool {
    /// Such as ccache.
    pub launcher: Option<Utf8PathBuf>,
    pub program: Utf8PathBuf,
    /// Arguments that belong to the tool's identity, such as `--target`.
    pub arguments: Vec<String>,
    /// The programs that it runs in turn, such as cc1plus.
    pub helpers: Vec<Utf8PathBuf>,
    /// Variables that it needs set, as outside a developer prompt.
    pub settings: Vec<(String, OsString)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    Gcc,
    /// With Intel's compilers, which are built on it.
    Clang,
    ClangCl,
    Cl,
}

#[derive(Clone, Debug)]
pub(crate) struct Compiler {
    pub tool: Tool,
    pub family: Family,
    /// From `CXXFLAGS` and its like.
    pub flags: Vec<String>,
    /// The directory of the real driver, as it reports it.
    pub installed: Option<Utf8PathBuf>,
    /// It is run through a launcher, or is a script.
    pub is_wrapped: bool,
}

impl Tool {
    pub(crate) fn new(program: Utf8PathBuf) -> Self {
        Self { program, ..Self::default() }
    }

    /// The program's name, without `.exe` or `.bat` and in lower case.
    pub(crate) fn name(&self) -> String {
        let name = self.program.file_name().unwrap_or("").to_lowercase();
        [".exe", ".bat", ".cmd"].iter().find_map(|end| name.strip_suffix(end)).unwrap_or(&name).to_owned()
    }

    pub(crate) fn is_wrapped(&self) -> bool {
        self.launcher.is_some() || is_script(&self.program)
    }

    pub(crate) fn directory(&self) -> &Utf8Path {
        self.program.parent().unwrap_or(&self.program)
    }

    /// The directory of the program behind any link.
    pub(crate) fn real_directory(&self) -> Utf8PathBuf {
        real_path(&self.program).parent().unwrap_or(self.directory()).to_owned()
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = Utf8PathBuf> {
        [&self.program].into_iter().chain(&self.helpers).cloned()
    }

    pub(crate) fn variable(&self, name: &str) -> Option<OsString> {
        let set = self.settings.iter().find(|(own, _)| own.eq_ignore_ascii_case(name));
        set.map(|(_, value)| value.clone()).or_else(|| opforge_base::env::var_os(name))
    }

    pub(crate) fn variables(&self, lists: &[&[&str]]) -> Variables {
        let set = self.settings.iter().map(|(name, _)| name.as_str());
        let mut names: Vec<&str> = lists.iter().copied().flatten().copied().chain(set).collect();
        names.sort_unstable();
        names.dedup();
        names.into_iter().map(|name| (name.to_owned(), self.variable(name))).collect()
    }

    /// A command that runs this tool with `arguments`, and reads the variables in `lists`.
    pub(crate) fn invoke(&self, arguments: Vec<String>, lists: &[&[&str]]) -> Invocation {
        let programs = self.launcher.iter().chain([&self.program]).map(Utf8PathBuf::to_string);
        Invocation {
            argv: programs.chain(self.arguments.iter().cloned()).chain(arguments).collect(),
            tool_words: usize::from(self.launcher.is_some())..self.words(),
            tools: self.files().collect(),
            environment: self.variables(lists),
            ..Invocation::default()
        }
    }

    /// How many leading words of a command name the tool.
    pub(crate) fn words(&self) -> usize {
        usize::from(self.launcher.is_some()) + 1 + self.arguments.len()
    }
}

impl Family {
    pub(crate) fn is_msvc_style(self) -> bool {
        matches!(self, Self::Cl | Self::ClangCl)
    }
}

impl Compiler {
    /// Finds one of LLVM's tools, of the same release as this clang.
    pub(crate) fn beside_driver(&self, name: &str) -> Option<Utf8PathBuf> {
        let mut directories = self.installed.iter().cloned().chain([self.tool.real_directory()]);
        directories.find_map(|directory| on_path(directory.join(name).as_str()))
    }
}

/// A path as an operand, which no tool should take for an option or a response file.
pub(crate) fn operand(path: &Utf8Path) -> String {
    if path.as_str().starts_with(['-', '@']) { format!("./{path}") } else { path.to_string() }
}

/// `path` with `suffix` after its whole name.
pub(crate) fn beside(path: &Utf8Path, suffix: &str) -> Utf8PathBuf {
    format!("{path}{suffix}").into()
}

/// Builds a `Vec<String>` from anything that can be shown.
macro_rules! words {
    ($($word:expr),* $(,)?) => { vec![$($word.to_string()),*] };
}
pub(crate) use words;
