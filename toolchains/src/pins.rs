//! What a toolchain file fixes, and the variables that decide the rest.

use camino::Utf8PathBuf;
use opforge_base::Target;

use crate::tools::{gnu, gnu_link, hip, icx, msvc, msvc_link};
use crate::variables::spellings;

/// What a toolchain file says. It overrides the environment.
#[derive(Clone, Debug, Default)]
pub struct Pins {
    /// By a key of [`ROLES`], a program with its arguments.
    pub programs: Vec<(&'static str, Vec<String>)>,
    pub environment: Vec<(String, String)>,
    /// The interpreter of an editable install. Only the variable PYTHON comes before it.
    pub python: Option<Utf8PathBuf>,
}

/// Each tool's key in a toolchain file, and the variable that otherwise names it.
const ROLES: [(&str, &str); 7] = [
    ("c", "CC"),
    ("cxx", "CXX"),
    ("sycl", "SYCLCXX"),
    ("cuda", "CUDACXX"),
    ("hip", "HIPCXX"),
    ("rc", "RC"),
    ("archiver", "AR"),
];
const FLAGS: [&str; 7] = ["CPPFLAGS", "CFLAGS", "CXXFLAGS", "SYCLFLAGS", "CUDAFLAGS", "HIPFLAGS", "LDFLAGS"];
const PLACES: &[&str] = &[
    "PATH",
    "CUDA_PATH",
    "CUDA_HOME",
    "CUPTI_ROOT",
    "ROCM_PATH",
    "CMPLR_ROOT",
    "ONEAPI_ROOT",
    "MKLROOT",
    "PYTHON",
    "PYTHONPATH",
    "PYTHONNOUSERSITE",
    "PYTHONUSERBASE",
    "OPFORGE_PYTHON_PATH",
    "TORCH_CUDA_ARCH_LIST",
    "TORCH_XPU_ARCH_LIST",
    "PYTORCH_ROCM_ARCH",
    "PKG_CONFIG_PATH",
    "PKG_CONFIG_LIBDIR",
    "PKG_CONFIG_SYSROOT_DIR",
];

impl Pins {
    pub(crate) fn program(&self, key: &str) -> Option<&[String]> {
        self.programs.iter().find(|(own, _)| *own == key).map(|(_, words)| &words[..])
    }

    /// The key and the program that stand in for `variable`.
    pub(crate) fn in_place_of(&self, variable: &str) -> Option<(&'static str, &[String])> {
        let (key, _) = ROLES.iter().find(|(_, own)| *own == variable)?;
        Some((key, self.program(key)?))
    }

    /// `None` if it is empty.
    pub fn variable(&self, name: &str) -> Option<String> {
        let pinned = self.environment.iter().rfind(|(own, _)| own == name).map(|(_, value)| value.clone());
        pinned.or_else(|| opforge_base::env::var(name)).filter(|value| !value.is_empty())
    }

    pub(crate) fn path(&self, name: &str) -> Option<Utf8PathBuf> {
        Utf8PathBuf::try_from(std::path::absolute(self.variable(name)?).ok()?).ok()
    }
}

/// Every variable that bears on which tools and libraries are found for `target`, or on what the tools make.
pub fn variables(target: Target) -> Vec<String> {
    let named =
        ROLES.iter().map(|(_, variable)| *variable).chain(FLAGS).chain(["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"]);
    let read = [
        PLACES,
        gnu::DRIVER_VARIABLES,
        gnu::COMPILE_VARIABLES,
        gnu_link::LINK_VARIABLES,
        msvc::COMPILE_VARIABLES,
        msvc_link::LINK_VARIABLES,
        icx::VARIABLES,
        hip::VARIABLES,
    ];
    named.flat_map(|name| spellings(target, name)).chain(read.concat().into_iter().map(str::to_owned)).collect()
}
