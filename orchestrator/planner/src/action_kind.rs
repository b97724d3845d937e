//! The kinds of actions, as events and timings name them.

/// What an action does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ActionKind {
    /// Runs one of the manifest's generators.
    Generate,
    /// Precompiles the headers of `pch`, or compiles the probe that vouches for them.
    Precompile,
    /// Does a part of a SYCL compile or device link, such as the host pass. The whole is reported after its parts, with
    /// their messages.
    Stage,
    /// Compiles one source.
    Compile,
    /// Joins the device code of SYCL or CUDA objects.
    DeviceLink,
    /// Makes a static library.
    Archive,
    /// Runs Microsoft's `lib` to make an import library.
    ImportLibrary,
    /// Assembles code that opforge generated.
    Assemble,
    /// Links a shared library or an executable.
    Link,
    /// Puts a runtime DLL beside the binaries.
    Copy,
    /// Bookkeeping, such as reading symbols, which is reported only if it fails.
    Plan,
}

impl ActionKind {
    /// As in JSON events, such as `device-link`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Generate => "generate",
            Self::Precompile => "precompile",
            Self::Stage => "stage",
            Self::Compile => "compile",
            Self::DeviceLink => "device-link",
            Self::Archive => "archive",
            Self::ImportLibrary => "import-library",
            Self::Assemble => "assemble",
            Self::Link => "link",
            Self::Copy => "copy",
            Self::Plan => "plan",
        }
    }

    pub(crate) fn named(name: &str) -> Self {
        use ActionKind::*;
        let shown = [Generate, Precompile, Stage, Compile, DeviceLink, Archive, ImportLibrary, Assemble, Link, Copy];
        shown.into_iter().find(|kind| kind.name() == name).unwrap_or(Plan)
    }
}
