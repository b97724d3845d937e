//! What a scan is given.

use std::path::PathBuf;

pub use opforge_base::{Abi, Arch, Language, Macro, Target};

/// One translation unit, with the parts of its command line that change what it means.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Source {
    pub path: PathBuf,
    pub language: Language,
    /// As after `-std=`, such as `c++20` or `gnu11`. `None` means C17 or C++17.
    pub standard: Option<String>,
    /// Include directories, in search order.
    pub include: Vec<PathBuf>,
    /// Headers read before the source, as with `-include` or `/FI`.
    pub forced_includes: Vec<PathBuf>,
    /// Applied in order, after the target's predefined macros.
    pub macros: Vec<Macro>,
    pub target: Target,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Where results are kept between runs. A directory that cannot be written only costs time.
    pub cache_dir: Option<PathBuf>,
    /// Zero means one for each core.
    pub threads: usize,
}

/// Where a Unix system keeps the headers of installed libraries. With these among a source's include directories, those
/// headers are read, and the C library's beside them still are not.
pub const SYSTEM_DIRECTORIES: [&str; 2] = ["/usr/local/include", "/usr/include"];
