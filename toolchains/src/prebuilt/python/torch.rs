//! What `torch.utils.cpp_extension` would compile and link with. It is read from PyTorch's files, since importing
//! PyTorch takes seconds.

use camino::{Utf8Path, Utf8PathBuf};
use object::{Object, ObjectSymbol};
use opforge_base::Abi;

use crate::Error;
use crate::prebuilt::{Locator, Prebuilt, listed};
use crate::probed_paths::track;
use crate::programs::real_path;
use crate::tool::words;
use crate::tools::gnu_link::as_needed;

const CORE_LIBRARIES: [&str; 3] = ["c10", "torch", "torch_cpu"];
/// Each is in only some builds of PyTorch.
const DEVICE_LIBRARIES: [&str; 6] = ["torch_cuda", "c10_cuda", "torch_xpu", "c10_xpu", "torch_hip", "c10_hip"];

const NVCC_FLAGS: [&str; 5] = [
    "-D__CUDA_NO_HALF_OPERATORS__",
    "-D__CUDA_NO_HALF_CONVERSIONS__",
    "-D__CUDA_NO_BFLOAT16_CONVERSIONS__",
    "-D__CUDA_NO_HALF2_OPERATORS__",
    "--expt-relaxed-constexpr",
];
const HIP_FLAGS: [&str; 4] = [
    "-DCUDA_HAS_FP16=1",
    "-D__HIP_NO_HALF_OPERATORS__=1",
    "-D__HIP_NO_HALF_CONVERSIONS__=1",
    "-DHIP_ENABLE_WARP_SYNC_BUILTINS=1",
];
/// What PyTorch's headers make Microsoft's compiler warn of, and nvcc on Windows.
const MSVC_WARNINGS: [u32; 10] = [4018, 4067, 4068, 4190, 4244, 4251, 4267, 4275, 4624, 4819];
const NVCC_WARNINGS: [&str; 4] = [
    "base_class_has_different_dll_interface",
    "field_without_dll_interface",
    "dll_interface_conflict_none_assumed",
    "dll_interface_conflict_dllexport_assumed",
];

/// What only some of PyTorch's users get.
#[derive(Clone, Debug, Default)]
pub struct Torch {
    /// The directory of its libraries.
    pub libraries: Utf8PathBuf,
    /// What links torch_python, which ties a binary to one version of Python.
    pub bindings: Vec<String>,
    /// Why no CUDA source can be compiled against it.
    pub cuda_problem: Option<Error>,
}

impl Locator<'_> {
    /// Adds to what any package has. With `is_named`, it may be a libtorch that serves no Python.
    pub(super) fn torch(
        &mut self,
        is_named: bool,
        libraries: &mut Option<Vec<String>>,
        found: &mut Prebuilt,
    ) -> Result<Vec<Utf8PathBuf>, Error> {
        let facts = self.read(&found.root.join("version.py")).unwrap_or_default();
        let version = assigned(&facts, "__version__").map(str::to_owned);
        let version = version.or_else(|| self.read(&found.root.join("build-version")));
        found.version = version.unwrap_or_default().trim().to_owned();

        let directories = self.torch_directories(found)?;
        let core = self.library("c10", &directories, false).ok_or_else(|| {
            let message =
                format!("found no library `c10` of PyTorch for this target: looked in {}", listed(&directories));
            Error::new(message, "set `root` to the directory of a PyTorch for the target")
        })?;
        let mut torch = Torch { libraries: core.parent().unwrap_or(&core).to_owned(), ..Torch::default() };
        if libraries.is_none() {
            *libraries = Some(CORE_LIBRARIES.map(str::to_owned).to_vec());
            let sleef = self.target.is_windows().then_some("sleef");
            found.link_flags = self.if_used(DEVICE_LIBRARIES.into_iter().chain(sleef), &directories);
            torch.bindings = self.if_used(["torch_python"], &directories);
        }
        let libraries = libraries.get_or_insert_default();
        match self.python_for_torch(libraries, found) {
            Err(error) if !is_named => return Err(error),
            _ => {}
        }

        self.add_torch_dialect(&core, &directories, found);
        torch.cuda_problem = self.add_torch_cuda(assigned(&facts, "cuda"), &directories, found).err();
        self.add_torch_sycl(assigned(&facts, "xpu").is_some(), found);
        if assigned(&facts, "hip").is_some() {
            self.add_torch_hip(found);
        }
        found.torch = Some(torch);
        Ok(directories)
    }

    /// Completes the include path, and returns the directories of the libraries. conda keeps both in its prefix.
    fn torch_directories(&mut self, found: &mut Prebuilt) -> Result<Vec<Utf8PathBuf>, Error> {
        let header = "include/ATen/ATen.h";
        let mut homes = vec![found.root.clone()];
        if self.is_file(&found.root.join(header)) && !found.root.join("include/ATen").is_symlink() {
            return Ok(vec![found.root.join("lib")]);
        }
        let real = real_path(&found.root);
        if let Some(prefix) = real.ancestors().find(|directory| track(directory.join("conda-meta")).is_dir()) {
            let prefix = if self.target.is_windows() { prefix.join("Library") } else { prefix.to_owned() };
            if self.is_file(&prefix.join(header)) {
                let include = [prefix.join("include"), prefix.join("include/torch/csrc/api/include")];
                found.include.extend(include);
                homes.push(prefix);
            }
        }
        if !homes.iter().any(|home| self.is_file(&home.join(header))) {
            let message = format!("found no headers of PyTorch: looked for {}", found.root.join(header));
            return Err(Error::new(message, "install PyTorch again, or set `root` to the directory of its package"));
        }
        Ok(homes.iter().map(|home| home.join("lib")).collect())
    }

    /// torch/extension.h includes Python.h, which on Windows asks for Python's library.
    fn python_for_torch(&mut self, libraries: &mut Vec<String>, found: &mut Prebuilt) -> Result<(), Error> {
        let (mut python, mut names) = (Prebuilt::default(), None);
        let directories = self.python(None, &mut names, &mut python)?;
        for name in names.unwrap_or_default() {
            libraries.extend(self.library(&name, &directories, false).map(Utf8PathBuf::into_string));
        }
        found.include.extend(python.include);
        found.python = python.python;
        Ok(())
    }

    /// The arguments that link those of these libraries that exist, and that a binary uses.
    fn if_used<'a>(&mut self, names: impl IntoIterator<Item = &'a str>, directories: &[Utf8PathBuf]) -> Vec<String> {
        let files = names.into_iter().filter_map(|name| self.library(name, directories, false));
        let files: Vec<String> = files.map(Utf8PathBuf::into_string).collect();
        if files.is_empty() || self.target.is_windows() { files } else { as_needed(files) }
    }

    /// The standard, and all else on which C++ must agree with PyTorch's binaries.
    fn add_torch_dialect(&mut self, core: &Utf8Path, directories: &[Utf8PathBuf], found: &mut Prebuilt) {
        let helper = self.read(&found.root.join("utils/cpp_extension.py")).unwrap_or_default();
        found.defaults.push(("std", words![standard(&helper)]));
        found.defines.push("TORCH_API_INCLUDE_EXTENSION_H".to_owned());
        // So that no object outlives the release that it was compiled for.
        found.defines.push(format!("OPFORGE_TORCH_VERSION=\"{}\"", found.version));
        if self.target.abi == Abi::Msvc {
            found.flags.extend(MSVC_WARNINGS.map(|number| format!("/wd{number}")));
        }
        if self.target.abi != Abi::Linux {
            return;
        }
        found
            .defines
            .extend(has_new_strings(core).map(|is_new| format!("_GLIBCXX_USE_CXX11_ABI={}", u8::from(is_new))));

        // Older releases of pybind11 share types only among modules that claim the same compiler.
        if helper.contains("_PYBIND11_{")
            && let Some(bindings) = self.library("torch_python", directories, false).and_then(|path| self.read(&path))
        {
            found.defines.extend(pybind11_defines(&bindings));
        }
        // Since release 18, clang mangles such a template's name otherwise than GCC, which built the library.
        let tensor = found.include.iter().find_map(|directory| self.read(&directory.join("ATen/core/TensorBase.h")));
        if tensor.is_some_and(|text| text.contains("std::enable_if_t<!std::is_const_v<T>, int> = 0>")) {
            found.defaults.push(("try-flags", words!["-fclang-abi-compat=17"]));
        }
    }

    /// `built_with` is the version of CUDA that PyTorch has, if it has one.
    fn add_torch_cuda(
        &mut self,
        built_with: Option<&str>,
        directories: &[Utf8PathBuf],
        found: &mut Prebuilt,
    ) -> Result<(), Error> {
        let mut flags = NVCC_FLAGS.map(str::to_owned).to_vec();
        if self.target.abi == Abi::Msvc {
            flags.extend(NVCC_WARNINGS.iter().flat_map(|name| words!["-Xcudafe", format!("--diag_suppress={name}")]));
        }
        found.defaults.push(("cuda.flags", flags));

        let mut toolkit = Prebuilt::default();
        if let Some(built_with) = built_with
            && let Ok(toolkit_directories) = self.toolkit("cuda", None, &mut None, &mut toolkit)
        {
            if toolkit.version.split('.').next() != built_with.split('.').next() {
                let Prebuilt { root, version, .. } = toolkit;
                return Err(Error::new(
                    format!("PyTorch was built with CUDA {built_with}, and the toolkit in {root} is CUDA {version}"),
                    format!("set CUDA_HOME to a toolkit of CUDA {built_with}, or install a PyTorch for CUDA {version}"),
                ));
            }
            // C++ sources may use CUDA's runtime too, and all share the one that PyTorch has loaded.
            found.include.extend(toolkit.include);
            if self.library("c10_cuda", directories, false).is_some() {
                found.link_flags.extend(self.if_used(["cudart"], &toolkit_directories));
                found.defaults.push(("cuda.runtime", words!["shared"]));
            }
        }

        let archs = match self.pins.variable("TORCH_CUDA_ARCH_LIST") {
            Some(list) => items(&list),
            None if has_nvidia_driver() => words!["native"],
            None => Vec::new(),
        };
        if !archs.is_empty() {
            found.defaults.push(("cuda.archs", archs));
        }
        Ok(())
    }

    fn add_torch_sycl(&mut self, is_for_xpu: bool, found: &mut Prebuilt) {
        found.defaults.push(("sycl.flags", words!["-sycl-std=2020"]));
        found.defaults.push(("sycl.link-flags", words!["--offload-compress"]));
        let list = self.pins.variable("TORCH_XPU_ARCH_LIST").unwrap_or_default();
        let devices = items(&list);
        if !devices.is_empty() {
            found.defaults.push(("sycl.targets", words!["spir64_gen", "spir64"]));
            found.defaults.push(("sycl.devices", devices));
        }
        if is_for_xpu {
            self.add_runtime("sycl", found);
        }
    }

    fn add_torch_hip(&mut self, found: &mut Prebuilt) {
        found.defines.extend(words!["__HIP_PLATFORM_AMD__=1", "USE_ROCM=1", "HIPBLAS_V2"]);
        found.defaults.push(("hip.flags", HIP_FLAGS.map(str::to_owned).to_vec()));
        if let Some(list) = self.pins.variable("PYTORCH_ROCM_ARCH") {
            found.defaults.push(("hip.archs", items(&list)));
        }
        self.add_runtime("rocm", found);
    }

    /// Lets C++ sources use the runtime of PyTorch's devices. Code for the CPU builds without its toolkit.
    fn add_runtime(&mut self, name: &str, found: &mut Prebuilt) {
        let (mut toolkit, mut names) = (Prebuilt::default(), None);
        if let Ok(directories) = self.toolkit(name, None, &mut names, &mut toolkit) {
            found.include.extend(toolkit.include);
            found.link_flags.extend(self.if_used(names.iter().flatten().map(String::as_str), &directories));
        }
    }
}

/// Of a variable such as TORCH_CUDA_ARCH_LIST.
fn items(list: &str) -> Vec<String> {
    list.split([';', ',', ' ']).filter(|item| !item.is_empty()).map(str::to_owned).collect()
}

/// The text that a line such as `cuda: Optional[str] = '12.8'` gives to `name`.
fn assigned<'a>(code: &'a str, name: &str) -> Option<&'a str> {
    let mut assignments = code.lines().filter_map(|line| line.split_once('='));
    let (_, value) = assignments.find(|(left, _)| left.split(':').next().map(str::trim) == Some(name))?;
    value.split(['\'', '"']).nth(1)
}

/// The one that cpp_extension.py passes. A libtorch has no such file, and its headers take the newer one.
fn standard(helper: &str) -> &str {
    let named = helper.split("'-std=").skip(1).filter_map(|rest| rest.split('\'').next());
    named.filter(|standard| standard.starts_with("c++")).max().unwrap_or("c++20")
}

/// Whether the library's own functions take libstdc++'s strings of C++11. `None` if it cannot be read.
fn has_new_strings(library: &Utf8Path) -> Option<bool> {
    let bytes = std::fs::read(library).ok()?;
    let file = object::File::parse(&*bytes).ok()?;
    let mut names = file.dynamic_symbols().filter_map(|symbol| symbol.name().ok());
    Some(names.any(|name| name.starts_with("_ZN3c10") && name.contains("__cxx11")))
}

/// From the key in PyTorch's bindings, such as `__pybind11_internals_v4_gcc_libstdcpp_cxxabi1011__`.
fn pybind11_defines(bindings: &str) -> Vec<String> {
    let key = bindings.split("__pybind11_internals_v").nth(1).and_then(|rest| rest.split("__").next());
    let parts: Vec<&str> = key.unwrap_or("").split('_').collect();
    match parts[..] {
        [_, compiler, library, abi] => words![
            format!("PYBIND11_COMPILER_TYPE=\"_{compiler}\""),
            format!("PYBIND11_STDLIB=\"_{library}\""),
            format!("PYBIND11_BUILD_ABI=\"_{abi}\"")
        ],
        _ => Vec::new(),
    }
}

/// Without one, nvcc has no GPU to ask, and a compile for `native` would miss the cache for nothing.
fn has_nvidia_driver() -> bool {
    let files = ["/proc/driver/nvidia", "/usr/lib/wsl/lib/libcuda.so.1", "C:/Windows/System32/nvcuda.dll"];
    files.iter().any(|file| Utf8Path::new(file).is_absolute() && Utf8Path::new(file).exists())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn facts_are_read_from_pytorchs_files() {
        let facts = "__all__ = ['cuda']\n__version__ = '2.9.0+cu128'\ncuda: Optional[str] = \"12.8\"\r\nhip = None\n";
        let read = ["__version__", "cuda", "hip", "xpu"].map(|name| assigned(facts, name));
        assert_eq!(read, [Some("2.9.0+cu128"), Some("12.8"), None, None]);

        assert_eq!(standard("``-std=c++14`` ['-std=c++17', '-fPIC'] '-std=' + x"), "c++17");
        assert_eq!(
            pybind11_defines("\0__pybind11_internals_v4_gcc_libstdcpp_cxxabi1011__\0"),
            [
                r#"PYBIND11_COMPILER_TYPE="_gcc""#,
                r#"PYBIND11_STDLIB="_libstdcpp""#,
                r#"PYBIND11_BUILD_ABI="_cxxabi1011""#
            ]
        );
    }
}
