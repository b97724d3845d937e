//! Where the vendors keep their runtimes for Windows, and which files those load by name. No import table shows them.

use camino::{Utf8Path, Utf8PathBuf};

use crate::windows::toolkits::oneapi_parts;

/// The start and the end of a file's name, in lower case.
type NamePattern = (&'static str, &'static str);

/// By the start of a DLL's name. They were read from the DLLs of oneAPI 2025.3 and 2026.2; CUDA's are as its packages
/// group them.
const LOADED_BY_NAME: &[(&str, &[NamePattern])] = &[
    (
        "sycl",
        &[
            ("ur_", ".dll"),
            ("umf", ".dll"),
            ("tcm", ".dll"),
            ("libhwloc", ".dll"),
            ("opencl.dll", ""),
            ("sycl-jit", ".dll"),
            ("libsycl-", ".spv"),
        ],
    ),
    ("mkl_rt", &[("mkl_core", ".dll"), ("mkl_cdft_core", ".dll")]),
    // It chooses its threads by a variable, and its kernels by the processor that it runs on.
    (
        "mkl_core",
        &[
            ("mkl_sequential", ".dll"),
            ("mkl_intel_thread", ".dll"),
            ("mkl_tbb_thread.", ".dll"),
            ("mkl_def", ".dll"),
            ("mkl_mc", ".dll"),
            ("mkl_avx", ".dll"),
            ("mkl_vml_", ".dll"),
            ("mkl_blacs_", ".dll"),
            ("libimalloc", ".dll"),
        ],
    ),
    ("mkl_intel_thread", &[("libiomp5md.dll", "")]),
    ("tbb12", &[("tbbmalloc.dll", ""), ("tbbbind", ".dll")]),
    ("nvrtc64", &[("nvrtc-builtins64", ".dll")]),
    ("cupti64", &[("nvperf_", ".dll")]),
    ("cudnn64", &[("cudnn_", ".dll")]),
];

/// The files that `dll` loads by name.
pub fn loaded_by_name(dll: &str) -> &'static [NamePattern] {
    let name = dll.to_lowercase();
    LOADED_BY_NAME.iter().find(|(start, _)| name.starts_with(start)).map_or(&[], |(_, patterns)| patterns)
}

/// The directories that may hold the DLLs of the toolkit at `root`, whether it serves as a compiler or as an import.
pub(crate) fn dll_directories(root: &Utf8Path) -> Vec<Utf8PathBuf> {
    let own = ["bin/x64", "bin/x86_64", "bin"].map(|directory| root.join(directory));
    own.into_iter().chain(oneapi_parts(root, &["umf", "tcm", "tbb"])).collect()
}
