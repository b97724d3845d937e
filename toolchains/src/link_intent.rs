//! The link that a caller wants, in no tool's terms.

use camino::{Utf8Path, Utf8PathBuf};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Product {
    Executable,
    Shared,
    Module,
}

/// What a binary needs from outside the project.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Externals {
    pub cxx: bool,
    pub sycl: bool,
    /// Host code from Intel's compiler calls its own maths and memory routines.
    pub intel_host: bool,
    /// The SYCL runtime comes in a build for each of Microsoft's C runtimes.
    pub debug_crt: bool,
    pub static_crt: bool,
    /// It uses OpenMP, in a project where Intel's compiler does too.
    pub intel_openmp: bool,
    /// `-flink-huge-device-code` was given.
    pub huge_device_code: bool,
    pub cuda: bool,
    pub cuda_rdc: bool,
    pub cuda_shared: bool,
    pub hip: bool,
    /// Each set of flags by which its MSVC-style compiles ask for a sanitizer or for profiling.
    pub instrumentation: Vec<Vec<String>>,
    pub flags: Vec<String>,
    /// Its objects are known to use no optional system library, such as libm or user32.lib.
    pub needs_only_runtime: bool,
}

#[derive(Clone, Debug)]
pub struct Link<'a> {
    pub product: Product,
    pub output: &'a Utf8Path,
    /// The start of the names of side files.
    pub stem: &'a Utf8Path,
    /// In the order in which their initialisers should run.
    pub objects: &'a [Utf8PathBuf],
    /// Import libraries or stubs, all of which get loaded.
    pub libraries: &'a [Utf8PathBuf],
    /// A .def or .exp file, a version script, or for an ELF executable a dynamic list.
    pub exports: Option<&'a Utf8Path>,
    /// Imports that keep a DLL in the import table.
    pub keep: &'a [String],
    /// DLLs to load at the first call.
    pub delayed: &'a [String],
    /// The ELF library that really holds this one's exports.
    pub filter: Option<&'a str>,
    pub allow_undefined: bool,
    /// An ELF module gets a soname too.
    pub names_itself: bool,
    /// What `--wrap` names for the other libraries of its family.
    pub wrapped: &'a [String],
    pub run_paths: &'a [String],
    pub externals: &'a Externals,
    pub debug: bool,
}
