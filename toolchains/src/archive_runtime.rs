//! What another project must link beside a static library, since an archive cannot bring its runtimes along.

use camino::Utf8PathBuf;
use indexmap::IndexSet;
use opforge_base::Abi;

use crate::intent::{Language, Options};
use crate::tools::nvcc;
use crate::{Error, Toolchain};

/// The flags of a compile that make its object call a library of the compiler's.
const RUNTIME_FLAGS: [&str; 6] = ["-fopenmp", "-fiopenmp", "-qopenmp", "-pthread", "-fsanitize=", "--coverage"];

#[derive(Debug, Default)]
pub struct ArchiveRuntime {
    /// The directory of the CUDA runtime on this machine.
    pub cuda_directory: Option<Utf8PathBuf>,
    /// For the compiler driver.
    pub flags: IndexSet<String>,
    /// Absolute.
    pub files: IndexSet<Utf8PathBuf>,
    /// As for `-l`, each before those that it needs.
    pub libraries: Vec<&'static str>,
}

impl Toolchain {
    /// For an archive of the objects of these `compiles`.
    pub fn archive_runtime(&self, compiles: &[(Language, &Options)]) -> Result<ArchiveRuntime, Error> {
        let mut runtime = ArchiveRuntime::default();
        let mut has_libcxx = false;
        for &(language, options) in compiles {
            let flags = self.flags_for_link(Some(language), options);
            has_libcxx |= flags.iter().any(|flag| flag == "-stdlib=libc++");
            let is_for_runtime = |flag: &String| RUNTIME_FLAGS.iter().any(|start| flag.starts_with(start));
            runtime.flags.extend(flags.into_iter().filter(is_for_runtime));
            match language {
                // Only Intel's driver links the kernels. Any other would leave them out, and so is to refuse this flag.
                Language::Sycl => _ = runtime.flags.insert("-fsycl".to_owned()),
                Language::Hip => runtime.files.extend(self.hip()?.1.files.iter().map(|file| file.path.clone())),
                _ => {}
            }
        }

        let cuda = || compiles.iter().filter(|(language, _)| *language == Language::Cuda).map(|(_, it)| &it.cuda);
        if cuda().next().is_some() {
            runtime.cuda_directory = nvcc::library_directory(self.compiler(Language::Cuda)?, self.target);
            runtime.libraries.extend(cuda().any(|options| options.rdc).then_some("cudadevrt"));
            let is_shared = cuda().any(|options| options.shared_runtime);
            runtime.libraries.push(if is_shared { "cudart" } else { "cudart_static" });
            if self.target.abi == Abi::Linux {
                runtime.libraries.extend(["dl", "rt", "pthread"]);
            }
        }
        // MSVC's objects name their own runtimes.
        if self.target.abi != Abi::Msvc && compiles.iter().any(|(language, _)| language.is_cxx()) {
            runtime.libraries.push(if has_libcxx { "c++" } else { "stdc++" });
        }
        if self.target.abi == Abi::Linux && !compiles.is_empty() {
            runtime.libraries.push("m");
        }
        Ok(runtime)
    }
}
