//! The vendors' toolkits, each known by the header that gives its version.

use camino::{Utf8Path, Utf8PathBuf};

use super::{Locator, Prebuilt, listed, python, version};
use crate::Error;
use crate::probed_paths::track;
use crate::programs::{on_path, real_path};
use crate::runtime_files::dll_directories;
use crate::tools::nvcc;
use crate::windows::toolkits;

struct Toolkit {
    title: &'static str,
    /// Those that name its directory.
    variables: &'static [&'static str],
    /// The variable that names its compiler, and the programs in its `bin`.
    compiler: (&'static str, &'static [&'static str]),
    /// In the order in which they are tried, each with the macros of its version.
    headers: &'static [(&'static str, [&'static str; 3])],
    runtime: &'static str,
}

const ROCM_VERSION: [&str; 3] = ["ROCM_VERSION_MAJOR", "ROCM_VERSION_MINOR", "ROCM_VERSION_PATCH"];
const CUDA: Toolkit = Toolkit {
    title: "CUDA toolkit",
    variables: &["CUDA_PATH", "CUDA_HOME"],
    compiler: ("CUDACXX", &["nvcc"]),
    headers: &[("cuda_runtime_api.h", ["CUDART_VERSION", "-", "-"])],
    runtime: "cudart",
};
const ROCM: Toolkit = Toolkit {
    title: "ROCm",
    variables: &["ROCM_PATH"],
    compiler: ("", &["hipconfig", "amdclang++"]),
    headers: &[
        ("rocm-core/rocm_version.h", ROCM_VERSION),
        ("rocm_version.h", ROCM_VERSION),
        // Debian has neither. HIP's first two numbers are ROCm's, and its third counts builds.
        ("hip/hip_version.h", ["HIP_VERSION_MAJOR", "HIP_VERSION_MINOR", "-"]),
    ],
    runtime: "amdhip64",
};
const SYCL: Toolkit = Toolkit {
    title: "SYCL runtime",
    variables: &["CMPLR_ROOT"],
    compiler: ("SYCLCXX", &["icpx", "icx"]),
    headers: &[("sycl/version.hpp", ["__LIBSYCL_MAJOR_VERSION", "__LIBSYCL_MINOR_VERSION", "__LIBSYCL_PATCH_VERSION"])],
    runtime: "sycl",
};
const MKL: Toolkit = Toolkit {
    title: "oneMKL",
    variables: &["MKLROOT"],
    compiler: ("", &["mkl_link_tool", "icpx"]),
    headers: &[("mkl_version.h", ["__INTEL_MKL__", "__INTEL_MKL_UPDATE__", "__INTEL_MKL_PATCH__"])],
    runtime: "mkl_rt",
};

/// Components that are installed apart from their toolkit, and whose headers may be missing though the library is there.
const HEADERS: &[(&str, &str)] = &[
    ("cupti", "cupti.h"),
    ("cublas", "cublas_v2.h"),
    ("cublasLt", "cublasLt.h"),
    ("cufft", "cufft.h"),
    ("curand", "curand.h"),
    ("cusolver", "cusolverDn.h"),
    ("cusparse", "cusparse.h"),
    ("nvrtc", "nvrtc.h"),
    ("amdhip64", "hip/hip_runtime_api.h"),
];

impl Locator<'_> {
    /// Returns the directories of its libraries.
    pub(super) fn toolkit(
        &mut self,
        name: &str,
        root: Option<&Utf8Path>,
        libraries: &mut Option<Vec<String>>,
        found: &mut Prebuilt,
    ) -> Result<Vec<Utf8PathBuf>, Error> {
        if python::is_package(name) {
            return self.python_package(name, root, libraries, found);
        }
        let oneapi = self.pins.path("ONEAPI_ROOT");
        let suite = || oneapi.clone().unwrap_or_else(toolkits::oneapi);
        let (toolkit, usual) = match name {
            "cuda" => (&CUDA, toolkits::cuda()),
            "rocm" => (&ROCM, "/opt/rocm".into()),
            "sycl" => (&SYCL, toolkits::oneapi_compiler(suite())),
            _ => (&MKL, suite().join("mkl/latest")),
        };
        // conda and pip put all of oneAPI under one prefix.
        let chosen = oneapi.clone().filter(|_| ["sycl", "mkl"].contains(&name));
        (found.root, found.version) = self.identify(toolkit, root, usual, chosen)?;
        let libraries = libraries.get_or_insert_with(|| vec![toolkit.runtime.to_owned()]);
        let mut roots = vec![found.root.clone()];
        match name {
            "cuda" if libraries.iter().any(|name| name.starts_with("cupti") || name.starts_with("nvperf")) => {
                roots.insert(0, self.pins.path("CUPTI_ROOT").unwrap_or_else(|| found.root.join("extras/CUPTI")));
            }
            "rocm" => found.defines.push("__HIP_PLATFORM_AMD__".to_owned()),
            _ => {}
        }
        found.include = roots.iter().flat_map(|root| self.include_directories(root)).collect();
        // CUDA 13 moved Thrust and CUB, and oneAPI keeps OpenCL's headers under SYCL's.
        let inner = found.include.iter().flat_map(|directory| [directory.join("cccl"), directory.join("sycl")]);
        let inner: Vec<_> = inner
            .filter(|directory| track(directory).is_dir() && (name == "cuda") == directory.ends_with("cccl"))
            .collect();
        found.include.extend(inner.into_iter().filter(|_| name != "rocm" && name != "mkl"));
        for (library, header) in HEADERS.iter().filter(|(library, _)| libraries.iter().any(|name| name == library)) {
            let places: Vec<_> = roots.iter().flat_map(|root| self.header_places(root, header)).collect();
            if !places.iter().any(|path| self.is_file(path)) {
                let or_else = if *library == "cupti" { ", or set CUPTI_ROOT to where it is" } else { "" };
                let message = format!("found no headers of `{library}`: looked for {}", listed(places));
                return Err(Error::new(message, format!("install that part of the toolkit{or_else}")));
            }
        }
        if name == "mkl" {
            roots.extend(
                [found.root.join("../../tbb/latest"), found.root.join("../../compiler/latest")]
                    .into_iter()
                    .filter_map(|root| track(&root).canonicalize_utf8().ok()),
            );
        }
        found.dll_directories = roots.iter().flat_map(|root| dll_directories(root)).collect();
        let directories: Vec<Utf8PathBuf> = roots.iter().flat_map(|root| self.library_directories(root)).collect();
        // A stub stands in for the driver, which is no part of the toolkit.
        let stubs: Vec<Utf8PathBuf> = directories
            .iter()
            .map(|directory| directory.join("stubs"))
            .filter(|directory| track(directory).is_dir())
            .collect();
        Ok([directories, stubs].concat())
    }

    fn header_places(&self, root: &Utf8Path, header: &str) -> Vec<Utf8PathBuf> {
        let own =
            Some(root.join(nvcc::target_directory(self.target.arch))).filter(|directory| track(directory).is_dir());
        own.into_iter().chain([root.to_owned()]).map(|directory| directory.join("include").join(header)).collect()
    }

    /// Its directory and its version. A place that somebody chose is the only one that is tried.
    fn identify(
        &mut self,
        toolkit: &Toolkit,
        root: Option<&Utf8Path>,
        usual: Utf8PathBuf,
        oneapi: Option<Utf8PathBuf>,
    ) -> Result<(Utf8PathBuf, String), Error> {
        let around = |program: &str| {
            let real = real_path(&track(on_path(program)?));
            Some(real.ancestors().find(|directory| directory.ends_with("bin"))?.parent()?.to_owned())
        };
        let (variable, programs) = toolkit.compiler;
        let pinned = self
            .pins
            .in_place_of(variable)
            .and_then(|(_, words)| words.iter().rfind(|word| !word.starts_with('-')).cloned());
        let by_compiler = pinned
            .or_else(|| self.pins.variable(Some(variable).filter(|name| !name.is_empty())?))
            .and_then(|program| around(&program));
        let by_variable = toolkit.variables.iter().find_map(|name| Some((*name, self.pins.path(name)?)));
        let (chooser, roots) = match (root, by_variable) {
            (Some(root), _) => ("`root`", vec![root.to_owned()]),
            (None, Some((name, root))) => (name, by_compiler.into_iter().chain([root]).collect()),
            (None, None) if oneapi.is_some() => {
                ("ONEAPI_ROOT", by_compiler.into_iter().chain([usual]).chain(oneapi).collect())
            }
            _ => (
                "",
                by_compiler.into_iter().chain(programs.iter().filter_map(|name| around(name))).chain([usual]).collect(),
            ),
        };
        let mut looked = Vec::new();
        for (root, (header, macros)) in
            roots.iter().flat_map(|root| toolkit.headers.iter().map(move |header| (root, header)))
        {
            for path in self.header_places(root, header) {
                let Some(text) = self.read(&path) else {
                    looked.push(path);
                    continue;
                };
                let version = match macros[0] {
                    "CUDART_VERSION" => {
                        version::defined(&text, macros[0]).map(|all| format!("{}.{}", all / 1000, all % 1000 / 10))
                    }
                    _ => version::of_macros(&text, *macros),
                };
                let unreadable = || {
                    Error::new(
                        format!("{path} does not define {}", macros[0]),
                        format!("install the {} again", toolkit.title),
                    )
                };
                return Ok((root.clone(), version.ok_or_else(unreadable)?));
            }
        }
        let (title, variable, looked) = (toolkit.title, toolkit.variables[0], listed(looked));
        Err(match chooser {
            "" => Error::new(
                format!("found no {title}: looked in {variable}, beside {} on PATH, and for {looked}", programs[0]),
                format!("install it, or set {variable} to its directory"),
            ),
            _ => Error::new(
                format!("found no {title} where {chooser} says it is: looked for {looked}"),
                format!("correct {chooser}, or install the headers there"),
            ),
        })
    }
}
