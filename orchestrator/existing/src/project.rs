//! An existing build, in no generator's terms. Every path is absolute.

use camino::{Utf8Path, Utf8PathBuf};
use opforge_linkage::{Kind, Place};
use opforge_toolchains::{Language, Preprocessing};
use rustc_hash::FxHashSet;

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
    pub targets: Vec<Target>,
    /// What its other commands write.
    pub generated: FxHashSet<Utf8PathBuf>,
    /// The project's own files that the generator read.
    pub configured_from: Vec<Utf8PathBuf>,
    /// One of those that has changed since.
    pub reconfigure_for: Option<Utf8PathBuf>,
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
    /// What CMake would define beside those on Windows.
    pub windows_defines: Vec<String>,
    /// Some of its arguments could not be worked out.
    pub is_partly_read: bool,
    /// What the build is known to read for it, beside the source.
    pub inputs: Vec<Utf8PathBuf>,
    /// The object is from another command than the present one, or from one that did not finish.
    pub is_disowned: bool,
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
    pub outside: Vec<Outside>,
    /// The rest of the link line, less what only says how the file is made and found.
    pub link_flags: Vec<String>,
    pub windows: OnWindows,
}

#[derive(Clone, Copy)]
pub(crate) struct Link {
    pub target: usize,
    /// An archive of which every member is taken.
    pub is_whole: bool,
}

/// A library that the project does not build.
pub(crate) struct Outside {
    pub name: String,
    /// As it is linked: `-lNAME`, `NAME.lib` or a path.
    pub word: String,
    pub file: Option<Utf8PathBuf>,
    /// It comes with the system or a compiler, so it says nothing of another platform.
    pub is_system: bool,
}

/// What a target gets on Windows, which a build for Linux shows only in the generator's own input.
#[derive(Default)]
pub(crate) struct OnWindows {
    /// CMake's `WINDOWS_EXPORT_ALL_SYMBOLS`.
    pub exports_all: bool,
    /// Module definitions.
    pub definitions: Vec<Utf8PathBuf>,
    /// It may have one of those two, under a condition or a name that cannot be worked out.
    pub may_export_more: bool,
    /// The names of the targets that it links there.
    pub links: Vec<String>,
    /// Those that it links through the import libraries of opforge's fragment.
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

    /// A target's compiles, with those of the archives that it takes whole.
    pub(crate) fn absorbed(&self, target: usize) -> impl Iterator<Item = usize> {
        let whole = self.targets[target].links.iter().filter(|link| link.is_whole).map(|link| link.target);
        [target].into_iter().chain(whole).flat_map(|target| &self.targets[target].compiles).copied()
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
