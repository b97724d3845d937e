//! A manifest with its conditions applied, globs matched, families expanded and usage requirements passed on.

use std::fmt;
use std::sync::Arc;

use camino::Utf8PathBuf;
use opforge_base::{ByNode, NodeId};
pub use opforge_base::{Cycles, Exports, GpuOptions, Kind, Language, Passes, SyclOptions};

use crate::problem::Problem;
use crate::span::{Span, Spanned};

#[derive(Clone, Debug)]
pub struct Project {
    pub name: String,
    pub version: Option<String>,
    /// In the manifest's order, with a family's members in its place.
    pub targets: ByNode<Target>,
    /// From `[defaults]`. They are not in [`Settings`], since a binary that absorbs libraries takes them once.
    pub link_flags: Vec<String>,
    pub cycles: Cycles,
    pub infer: bool,
    pub host_first: bool,
    /// Whether the profile rests on `debug`.
    pub debug: bool,
    pub tests: Vec<Test>,
    /// Indices into `targets`.
    pub not_installed: Vec<NodeId>,
    /// Where installed binaries look for libraries, if the manifest says.
    pub run_paths: Option<Vec<String>>,
    pub warnings: Vec<Problem>,
    pub notes: Vec<Problem>,
}

#[derive(Clone, Debug)]
pub struct Test {
    pub name: String,
    pub program: Program,
    pub arguments: Vec<String>,
    pub environment: Vec<(String, String)>,
    /// Absolute: the directory of the file that declares it.
    pub directory: Utf8PathBuf,
    /// Texts that its output must hold.
    pub expected: Vec<String>,
    pub seconds: u64,
}

#[derive(Clone, Debug)]
pub enum Program {
    /// One of the project's, by name.
    Executable(String),
    Other(String),
}

#[derive(Clone, Debug)]
pub struct Target {
    pub name: String,
    pub kind: Kind,
    /// The `[library.NAME]` that this was split from by `each` or `buckets`.
    pub family: Option<String>,
    /// The base name of its file, if that is not `name`.
    pub output: Option<String>,
    /// For `kind = "python"`, which is a [`Kind::Module`].
    pub python: Option<PythonModule>,
    pub sources: Vec<Source>,
    /// For an import, the files and directories whose declarations it defines.
    pub headers: Vec<Utf8PathBuf>,
    pub deps: Arc<[Dependency]>,
    pub settings: Arc<Settings>,
    /// The name in the table's header.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Source {
    /// Relative to the manifest, unless it was written as an absolute path outside its directory.
    pub path: Utf8PathBuf,
    pub language: Language,
    /// In place of its target's, if a `file` table, a matrix or `only-archs` bears on it.
    pub settings: Option<Arc<Settings>>,
    /// With a matrix, one file is a source once for each.
    pub combination: Option<Arc<Combination>>,
}

/// One value for each key of a `matrix`, shown as `HEAD=64 CAUSAL=1`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Combination {
    pub(crate) index: usize,
    pub values: Vec<(String, String)>,
}

impl fmt::Display for Combination {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let defines: Vec<String> = self.values.iter().map(|(name, value)| format!("{name}={value}")).collect();
        formatter.write_str(&defines.join(" "))
    }
}

#[derive(Clone, Debug)]
pub struct PythonModule {
    /// With dots.
    pub package: Option<Spanned<String>>,
    /// `3.N`, the oldest Python whose stable ABI it keeps to.
    pub abi3: Option<Spanned<String>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dependency {
    /// An index into [`Project::targets`].
    pub target: NodeId,
    pub public: bool,
    pub span: Span,
}

/// Everything that applies to a target: the defaults, its own keys, and its dependencies' `public` keys.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub c_standard: Option<String>,
    pub cxx_standard: Option<String>,
    pub include: Vec<Utf8PathBuf>,
    pub defines: Vec<String>,
    /// The headers that each C++ or SYCL source includes first.
    pub pch: Vec<String>,
    /// The part of `include`, `defines` and `flags` that is the target's own `public`.
    pub public_include: Vec<Utf8PathBuf>,
    pub public_defines: Vec<String>,
    pub public_flags: Vec<String>,
    /// Its own `public.std`: at most one for C and one for C++.
    pub public_standards: Vec<String>,
    pub flags: Vec<Spanned<String>>,
    /// How many of the last `flags` come from `file` tables.
    pub file_flags: usize,
    pub try_flags: Vec<String>,
    pub c_flags: Vec<String>,
    pub cxx_flags: Vec<String>,
    pub lto: bool,
    pub soversion: Option<String>,
    pub link_flags: Vec<String>,
    pub crt: Option<Spanned<Crt>>,
    /// `None` leaves it to the kind of library.
    pub exports: Option<Exports>,
    pub c_exports: Vec<Spanned<String>>,
    /// For a module, patterns of the symbols that its loader will give.
    pub undefined: Vec<String>,
    pub sycl: SyclOptions,
    pub cuda: GpuOptions,
    pub hip: GpuOptions,
}

/// Microsoft's C runtime.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Crt {
    pub dynamic: bool,
    /// `None` follows the profile.
    pub debug: Option<bool>,
}

impl Crt {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (dynamic, debug) = match text.trim_start_matches(['/', '-']).to_ascii_lowercase().as_str() {
            "dynamic" => (true, None),
            "static" => (false, None),
            "md" => (true, Some(false)),
            "mdd" => (true, Some(true)),
            "mt" => (false, Some(false)),
            "mtd" => (false, Some(true)),
            _ => return None,
        };
        Some(Self { dynamic, debug })
    }
}
