//! The system's libraries that every link may draw on, with no flag that names them.
//!
//! Reading one takes a small link a good part of its time, so they are left out where nothing uses them.

use camino::Utf8Path;

use crate::intent::Externals;

/// The parts of the Windows API that CMake links by default. The C runtime needs only the first.
pub(crate) const WINDOWS: [&str; 10] = [
    "kernel32.lib",
    "user32.lib",
    "gdi32.lib",
    "winspool.lib",
    "shell32.lib",
    "ole32.lib",
    "oleaut32.lib",
    "uuid.lib",
    "comdlg32.lib",
    "advapi32.lib",
];
/// How the names of Microsoft's C and C++ runtimes start.
const RUNTIMES: [&str; 5] = ["msvcrt", "libcmt", "msvcprt", "libcpmt", "oldnames"];

/// Whether [`Externals::needs_only_runtime`] leaves this file out.
pub fn is_optional_library(path: &Utf8Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_lowercase();
    WINDOWS[1..].contains(&name.as_str()) || ["libm.", "libm-", "libmvec"].iter().any(|start| name.starts_with(start))
}

/// Whether a library that an object asks for does without the optional ones.
pub fn is_runtime_library(name: &str) -> bool {
    RUNTIMES.iter().any(|start| name.to_lowercase().starts_with(start))
}

impl Externals {
    /// Whether it has only what the driver links for C or C++.
    pub fn is_plain(&self) -> bool {
        *self == Self { cxx: self.cxx, debug_crt: self.debug_crt, static_crt: self.static_crt, ..Self::default() }
    }
}
