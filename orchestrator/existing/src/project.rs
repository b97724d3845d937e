//! An existing build, in no generator's terms. Every path is absolute.

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::IndexMap;
use opforge_base::{ByNode, NodeId};
use opforge_linkage::{Kind, Place};
use opforge_toolchains::{Language, Preprocessing};
use rustc_hash::FxHashSet;

use crate::mirror::Mirror;

/// The CMake file of `--write-fixes`.
pub(crate) const FRAGMENT: &str = "opforge.cmake";
/// Where in the build directory that file keeps what it makes.
pub(crate) const PRIVATE_DIRECTORY: &str = "opforge-fixes";

pub(crate) struct Project {
    pub generator: Generator,
    pub name: String,
    pub version: Option<String>,
    /// The top of the sources.
    pub root: Utf8PathBuf,
    /// The build directory.
    pub directory: Utf8PathBuf,
    /// What it builds for.
    pub platform: opforge_toolchains::Target,
    /// Which of several configurations this is.
    pub configuration: Option<String>,
    pub compiles: Vec<Compile>,
    pub targets: ByNode<Target>,
    /// What its other commands write.
    pub generated: FxHashSet<Utf8PathBuf>,
    /// Those commands.
    pub custom_commands: Vec<CustomCommand>,
    /// The project's own files that the generator read.
    pub configured_from: Vec<Utf8PathBuf>,
    /// One of those that has changed since.
    pub reconfigure_for: Option<Utf8PathBuf>,
    /// Each header that it installs, with its path below the installed `include` directory.
    pub installed: IndexMap<Utf8PathBuf, Utf8PathBuf>,
    pub cross_configuration: CrossConfiguration,
    /// The compiles that the build has, and the platform that is checked for has not.
    pub only_on_linux: Vec<Compile>,
}

pub(crate) struct CustomCommand {
    pub outputs: Vec<Utf8PathBuf>,
    pub inputs: Vec<Utf8PathBuf>,
    /// For a shell in the build directory.
    pub lines: Vec<String>,
}

/// What is known of a platform that the build was not configured for.
pub(crate) enum CrossConfiguration {
    /// None was asked about, or the generator is not CMake.
    None,
    /// CMake has configured the project for it, and the targets and compiles are that platform's.
    Configured(Mirror),
    /// CMake could not, and said this.
    Failed(String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Generator {
    CMake,
    Meson,
    /// Anything else that writes a build.ninja.
    Other,
}

#[derive(Clone, Default)]
pub(crate) struct Compile {
    /// The object itself, if nothing shows what it is made from.
    pub source: Utf8PathBuf,
    /// `None` if the source is compiled by its link.
    pub object: Option<Utf8PathBuf>,
    /// `None` if it cannot be scanned.
    pub language: Option<Language>,
    /// Empty if the command was not understood.
    pub compiler: String,
    pub preprocessing: Preprocessing,
    /// The arguments that `preprocessing` does not cover, each with its value.
    pub flags: Vec<Vec<String>>,
    /// Those that a SYCL compiler hands to another host compiler.
    pub host_flags: Vec<Vec<String>>,
    /// What the platform that is checked for compiles, if that is known to differ.
    pub on_target: Option<OnTarget>,
    /// Some of its arguments could not be worked out.
    pub is_partly_read: bool,
    /// What the build is known to read for it, beside the source.
    pub inputs: Vec<Utf8PathBuf>,
    /// The object is from another command than the present one, or from one that did not finish.
    pub is_stale: bool,
}

#[derive(Clone)]
pub(crate) struct OnTarget {
    pub source: Utf8PathBuf,
    pub preprocessing: Preprocessing,
}

pub(crate) struct Target {
    pub name: String,
    /// `Object` holds the objects that nothing links.
    pub kind: Kind,
    pub file: Utf8PathBuf,
    pub place: Place,
    /// Indices of compiles, those of object libraries among them.
    pub compiles: Vec<usize>,
    /// The project's libraries on its link line, in order.
    pub links: Vec<Link>,
    pub outside: Vec<ExternalLibrary>,
    /// The rest of the link line, less what only says how the file is made and found.
    pub link_flags: Vec<String>,
    pub soname: Option<String>,
    pub windows: OnWindows,
    /// It is built only if it is asked for by name, as with `EXCLUDE_FROM_ALL`.
    pub is_optional: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Link {
    pub target: NodeId,
    /// An archive of which every member is taken.
    pub is_whole: bool,
}

/// A library that the project does not build.
pub(crate) struct ExternalLibrary {
    pub name: String,
    /// As it is linked: `-lNAME`, `NAME.lib` or a path.
    pub word: String,
    pub file: Option<Utf8PathBuf>,
    /// It comes with the system or a compiler, so it says nothing of another platform.
    pub is_system: bool,
}

/// What decides a target's exports and imports on Windows.
#[derive(Default)]
pub(crate) struct OnWindows {
    /// CMake's `WINDOWS_EXPORT_ALL_SYMBOLS`.
    pub exports_all: bool,
    /// Module definitions.
    pub definitions: Vec<Utf8PathBuf>,
    /// It may have one of those two, under a condition or a name that cannot be worked out.
    pub may_export_more: bool,
    /// It may link more than its build for Linux does.
    pub may_link_more: bool,
    /// The names of the targets that it links through the import libraries of opforge's fragment.
    pub imports: Vec<String>,
}

impl Project {
    /// A path as diagnostics give it.
    pub(crate) fn shown<'a>(&self, path: &'a Utf8Path) -> &'a str {
        path.strip_prefix(&self.root).unwrap_or(path).as_str()
    }

    /// The file in `root` that the build starts from.
    pub(crate) fn top_file(&self) -> Utf8PathBuf {
        self.root.join(match self.generator {
            Generator::CMake => "CMakeLists.txt",
            Generator::Meson => "meson.build",
            Generator::Other => "build.ninja",
        })
    }

    /// Whether its sources and defines for the platform that is checked for are CMake's own answer.
    pub(crate) fn is_configured_for_target(&self) -> bool {
        matches!(self.cross_configuration, CrossConfiguration::Configured(_))
    }

    /// Whether a file is among its sources, or in its build directory.
    pub(crate) fn owns(&self, file: &std::path::Path) -> bool {
        file.starts_with(&self.root) || file.starts_with(&self.directory)
    }

    /// A target's compiles, with those of the archives that it takes whole.
    pub(crate) fn absorbed(&self, target: NodeId) -> impl Iterator<Item = usize> {
        let whole = self.targets[target].links.iter().filter(|link| link.is_whole).map(|link| link.target);
        [target].into_iter().chain(whole).flat_map(|target| &self.targets[target].compiles).copied()
    }
}

impl Target {
    pub(crate) fn new(name: String, kind: Kind, file: Utf8PathBuf) -> Self {
        Self {
            name,
            kind,
            file,
            place: Place { file: "build.ninja".to_owned(), line: None },
            compiles: Vec::new(),
            links: Vec::new(),
            outside: Vec::new(),
            link_flags: Vec::new(),
            soname: None,
            windows: OnWindows::default(),
            is_optional: false,
        }
    }

    pub(crate) fn has_export_all_flag(&self) -> bool {
        self.link_flags.iter().any(|flag| flag.contains("-export-all-symbols"))
    }
}

impl Compile {
    pub(crate) fn words(&self) -> impl DoubleEndedIterator<Item = &String> {
        self.flags.iter().chain(&self.host_flags).flatten()
    }

    /// Whether on ELF only what the source marks is visible.
    pub(crate) fn hides_symbols(&self) -> bool {
        self.words().rfind(|word| word.starts_with("-fvisibility=")).is_some_and(|word| word.ends_with("hidden"))
    }
}
