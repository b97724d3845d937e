//! Libraries and executables, with a method for each key that most projects use.

use std::path::Path;

use opforge_manifests::Keys;

use super::Value;

/// A `[library.NAME]` table, for [`Project::library`](crate::Project::library). Lists add up over calls.
///
/// ```
/// use opforge::{Build, Language, Library, Project};
/// # let directory = tempfile::tempdir()?;
/// # let root = directory.path();
/// # std::fs::create_dir(root.join("ops"))?;
/// # std::fs::write(root.join("ops/Scale.cpp"), "int square(int); int scale(int x) { return square(x); }")?;
/// # std::fs::write(root.join("ops/Square.cpp"), "int square(int x) { return x * x; }")?;
///
/// let ops = Library::new("ops")
///     .sources(["ops/*.cpp"])
///     .language(Language::Sycl)
///     .each("op-{stem}")
///     .set("sycl.host-compiler", "cxx")
///     .when("windows", |ops| ops.defines(["NOMINMAX"]));
///
/// let report = Build::of(Project::new(root).library(ops)).check()?;
/// assert_eq!((&*report.edges[0].from, &*report.edges[0].to), ("op-Scale", "op-Square"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Library {
    pub(super) name: String,
    pub(super) keys: Keys,
}

/// An `[executable.NAME]` table, for [`Project::executable`](crate::Project::executable). Lists add up over calls.
#[derive(Clone, Debug)]
#[must_use]
pub struct Executable {
    pub(super) name: String,
    pub(super) keys: Keys,
}

/// What a source is compiled as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Language {
    /// C.
    C,
    /// C++.
    Cxx,
    /// SYCL, with Intel's compiler.
    Sycl,
    /// CUDA, with nvcc.
    Cuda,
    /// HIP, with clang.
    Hip,
}

/// What a library is built into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LibraryKind {
    /// A shared library or DLL, which is the default.
    Shared,
    /// An archive.
    Static,
    /// No file: its dependent absorbs its objects.
    Object,
    /// A file that is loaded by name, and that nothing links to.
    Module,
    /// No file, only what it makes public.
    Headers,
}

/// A method for each list: its name, its key, what its items are, and how they become a value.
macro_rules! lists {
    ($($(#[$doc:meta])* $method:ident $key:literal $item:ident $convert:ident;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $method(self, items: impl IntoIterator<Item = impl AsRef<$item>>) -> Self {
            self.set($key, Value::$convert(items))
        }
    )*};
}

macro_rules! common_methods {
    () => {
        /// One with no keys yet. Libraries and executables share one set of names.
        #[track_caller]
        pub fn new(name: impl Into<String>) -> Self {
            Self { name: name.into(), keys: Keys::empty() }
        }

        lists! {
            /// Files and globs, such as `ops/*.cpp`. One that matches nothing is an error.
            sources "sources" Path paths;
            /// Files, directories and globs to take out of the sources again.
            exclude "exclude" Path paths;
            /// Directories to search for headers.
            include "include" Path paths;
            /// `NAME` or `NAME=VALUE`, which reaches every compiler exactly as written.
            defines "defines" str texts;
            /// Compiler arguments, one an item.
            flags "flags" str texts;
            /// Arguments for the link, one an item.
            link_flags "link-flags" str texts;
            /// The names of libraries, families and imports that it uses.
            deps "deps" str texts;
        }

        /// Without this, each source's extension decides.
        #[track_caller]
        pub fn language(self, language: Language) -> Self {
            let name = match language {
                Language::C => "c",
                Language::Cxx => "c++",
                Language::Sycl => "sycl",
                Language::Cuda => "cuda",
                Language::Hip => "hip",
            };
            self.set("language", name)
        }

        /// A language standard, such as `c++17` or `gnu11`. Call it once for C and once for C++ to set both.
        #[track_caller]
        pub fn std(self, standard: &str) -> Self {
            self.set("std", [standard])
        }

        /// Sets any key of its table, such as `cuda.archs`, as [`Project::set`](crate::Project::set) does.
        #[track_caller]
        pub fn set(mut self, key: &str, value: impl Into<Value>) -> Self {
            self.keys.set(key, value.into().0);
            self
        }

        /// Applies what `then` adds only where `condition` holds: a platform of the target such as `windows`, a switch,
        /// or an expression such as `layout == "merged" && !msvc`. It is checked either way.
        #[track_caller]
        pub fn when(mut self, condition: &str, then: impl FnOnce(Self) -> Self) -> Self {
            self.keys.guard(condition, then(Self::new(&self.name)).keys);
            self
        }
    };
}

impl Executable {
    common_methods!();
}

impl Library {
    common_methods!();

    lists! {
        /// Directories of headers, for itself and for whatever depends on it.
        public_include "public.include" Path paths;
        /// Macros, for itself and for whatever depends on it.
        public_defines "public.defines" str texts;
        /// Dependencies, of itself and of whatever depends on it.
        public_deps "public.deps" str texts;
        /// Names that must be exported unmangled, as those that Rust declares in an `extern "C"` block.
        c_exports "c-exports" str texts;
    }

    /// Without this it is shared.
    #[track_caller]
    pub fn kind(self, kind: LibraryKind) -> Self {
        let name = match kind {
            LibraryKind::Shared => "shared",
            LibraryKind::Static => "static",
            LibraryKind::Object => "object",
            LibraryKind::Module => "module",
            LibraryKind::Headers => "headers",
        };
        self.set("kind", name)
    }

    /// Makes one library of each source, named by a template with `{stem}`, `{dir}` or `{ext}`, such as `op-{stem}`.
    #[track_caller]
    pub fn each(self, template: &str) -> Self {
        self.set("each", template)
    }

    /// Makes one library of the sources that match `patterns` and no earlier bucket. Every source needs a bucket.
    #[track_caller]
    pub fn bucket(self, name: &str, patterns: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        self.set("buckets", [Value::table([("name", name.into()), ("sources", Value::paths(patterns))])])
    }

    /// Exports the definitions whose qualified names match, such as `api::*`, and what the project's other binaries
    /// use. A family exports only the latter unless it is told more.
    #[track_caller]
    pub fn exports(mut self, patterns: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.keys.unset_single("exports");
        self.set("exports", Value::texts(patterns))
    }

    /// Exports every external definition, as a plain library does by default.
    #[track_caller]
    pub fn export_all(mut self) -> Self {
        self.keys.unset("exports");
        self.set("exports", "all")
    }

    /// Exports only what the source marks with `dllexport` or default visibility.
    #[track_caller]
    pub fn export_annotated(mut self) -> Self {
        self.keys.unset("exports");
        self.set("exports", "annotated")
    }
}
