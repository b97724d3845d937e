//! What a caller wants done, in no tool's terms, and the command that does it.
//!
//! Paths are as they should appear in the command: absolute, or relative to the toolchain's directory.

use std::ffi::OsString;
use std::fmt;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
pub use opforge_base::Language;
use opforge_base::{GpuOptions, SyclOptions};
use serde::{Deserialize, Serialize};

pub use crate::link_intent::*;
use crate::reports::HeaderReport;

/// Microsoft's C runtime, shown as its flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Crt {
    pub dynamic: bool,
    pub debug: bool,
}

impl Crt {
    /// The library that objects compiled for it ask for.
    pub fn library(self) -> String {
        format!("{}{}.lib", if self.dynamic { "msvcrt" } else { "libcmt" }, if self.debug { "d" } else { "" })
    }
}

impl fmt::Display for Crt {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "/M{}{}", if self.dynamic { "D" } else { "T" }, if self.debug { "d" } else { "" })
    }
}

/// How a target's sources are compiled.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Options {
    /// No optimisation, debug information, and no `NDEBUG`.
    pub debug: bool,
    pub c_standard: Option<String>,
    pub cxx_standard: Option<String>,
    pub include: Vec<Utf8PathBuf>,
    /// `NAME` or `NAME=VALUE`, to arrive exactly so.
    pub defines: Vec<String>,
    /// Headers that every C++ or SYCL source includes first, in this order.
    pub pch: Vec<String>,
    /// For the host compiler, but for those that only the SYCL compiler or nvcc knows.
    pub flags: Vec<String>,
    /// Further `flags`, each used only by a compiler that takes it.
    pub try_flags: Vec<String>,
    /// Optimise C and C++ across sources, at the link.
    pub lto: bool,
    pub crt: Crt,
    /// On ELF, only what the source marks is visible.
    pub hidden: bool,
    pub sycl: SyclOptions,
    pub cuda: GpuOptions,
    pub hip: GpuOptions,
}

impl Options {
    /// The standard for `language`. SYCL needs at least C++17, which older host compilers do not default to.
    pub(crate) fn standard(&self, language: Language) -> Option<&str> {
        match language {
            Language::C => self.c_standard.as_deref(),
            Language::Sycl => self.cxx_standard.as_deref().or(Some("c++17")),
            _ => self.cxx_standard.as_deref(),
        }
    }

    /// Those of `pch` that a source in `language` includes.
    pub fn first_headers(&self, language: Language) -> &[String] {
        if matches!(language, Language::Cxx | Language::Sycl) { &self.pch } else { &[] }
    }

    pub(crate) fn all_defines(&self) -> impl Iterator<Item = &str> {
        (!self.debug).then_some("NDEBUG").into_iter().chain(self.defines.iter().map(String::as_str))
    }

    /// Whether on ELF only what a source marks is visible.
    pub fn hides_symbols(&self) -> bool {
        self.hidden || self.flags.iter().any(|flag| flag == "-fvisibility=hidden")
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Compile<'a> {
    pub language: Language,
    pub source: &'a Utf8Path,
    pub object: &'a Utf8Path,
    pub options: &'a Options,
}

/// The language of the host compiler that serves `language`. nvcc and Intel's compiler rely on the C++ one.
pub(crate) fn host_language(language: Language) -> Language {
    if matches!(language, Language::Sycl | Language::Cuda) { Language::Cxx } else { language }
}

/// Joins the device code of SYCL objects, or relocatable CUDA or HIP ones, into one more file for the host linker.
#[derive(Clone, Copy, Debug)]
pub struct DeviceLink<'a> {
    pub language: Language,
    pub objects: &'a [Utf8PathBuf],
    pub output: &'a Utf8Path,
    pub options: &'a Options,
}

/// The variables that a tool reads, with their values. They are part of each command's key.
pub type Variables = Arc<[(String, Option<OsString>)]>;

#[derive(Clone, Debug, Default)]
pub struct Invocation {
    pub argv: Vec<String>,
    /// The argv before it was moved into a response file, if it was.
    pub unfolded: Option<Vec<String>>,
    /// Further arguments that turn on colour.
    pub color: Vec<String>,
    /// If it can use several cores: an option to which their number is joined, and the most that it has a use for.
    pub threads: Option<(&'static str, usize)>,
    /// To be written first.
    pub files: Vec<(Utf8PathBuf, Vec<u8>)>,
    /// Side products that are of no use afterwards.
    pub scratch: Vec<Utf8PathBuf>,
    /// Where the passes list the headers that they read.
    pub headers: Vec<HeaderReport>,
    /// The programs that do the work.
    pub tools: Vec<Utf8PathBuf>,
    /// The words of `argv` that name the tool, after any launcher.
    pub tool_words: std::ops::Range<usize>,
    pub environment: Variables,
}

impl Invocation {
    /// The whole command, whether or not it was moved into a response file.
    pub(crate) fn unfolded_argv(&self) -> &[String] {
        self.unfolded.as_ref().unwrap_or(&self.argv)
    }
}
