//! Tries each tool, whether or not a project needs it.

use camino::Utf8PathBuf;
use opforge_base::Abi;

use crate::intent::{Externals, Language};
use crate::programs::null_device;
use crate::tool::{Tool, words};
use crate::toolchain::Toolchain;
use crate::tools::nvcc;
use crate::{Error, probe};

#[derive(Clone, Debug)]
pub struct Examination {
    /// What the tool is for, such as `C++`.
    pub role: &'static str,
    /// Its path and the line in which it gives its version, or why there is none.
    pub found: Result<(Utf8PathBuf, String), Error>,
    /// Why it would fail all the same.
    pub fault: Option<Error>,
}

impl Toolchain {
    pub fn examine(&self) -> Vec<Examination> {
        let compiler = |language| self.compiler(language).map(|compiler| &compiler.tool);
        let mut tools =
            vec![("C++", compiler(Language::Cxx)), ("C", compiler(Language::C)), ("archiver", self.archiver())];
        if self.target.abi == Abi::Msvc {
            tools.push(("linker", self.linker(&Externals::default())));
        }
        tools.extend([("SYCL", compiler(Language::Sycl)), ("CUDA", compiler(Language::Cuda))]);
        tools.push(("HIP", compiler(Language::Hip)));
        let examine = |(role, tool): (&'static str, Result<&Tool, Error>)| Examination {
            role,
            fault: match role {
                "CUDA" => self.cuda_refusal(),
                "HIP" => self.hip_refusal(),
                _ => None,
            },
            found: tool.map(|tool| (tool.program.clone(), self.version(tool))),
        };
        tools.into_iter().map(examine).collect()
    }

    /// clang looks for ROCm's device libraries as it plans a compile.
    fn hip_refusal(&self) -> Option<Error> {
        let tool = &self.compiler(Language::Hip).ok()?.tool;
        let text =
            probe::run(&tool.invoke(words!["-###", "-c", "-x", "hip", null_device()], &[]), &self.directory).ok()?;
        let reason = text.lines().find_map(|line| line.split_once(": error: "))?.1;
        Some(Error::new(
            format!("{} cannot compile HIP: {reason}", tool.program),
            "install ROCm's device libraries, or set ROCM_PATH",
        ))
    }

    /// Microsoft's tools have no such option, and print a banner when they get none.
    fn version(&self, tool: &Tool) -> String {
        let arguments =
            if ["cl", "link", "lib"].contains(&tool.name().as_str()) { Vec::new() } else { words!["--version"] };
        let text = probe::run(&tool.invoke(arguments, &[]), &self.directory).unwrap_or_default();
        let has_number = |line: &&str| {
            line.as_bytes().windows(3).any(|it| it[0].is_ascii_digit() && it[1] == b'.' && it[2].is_ascii_digit())
        };
        text.lines().find(has_number).unwrap_or("").trim().to_owned()
    }

    /// The toolkit's own header knows which host compilers it takes, so this preprocesses it.
    fn cuda_refusal(&self) -> Option<Error> {
        let (cuda, host) = (self.compiler(Language::Cuda).ok()?, self.compiler(Language::Cxx).ok()?);
        nvcc::refusal(host, &probe::run(&nvcc::trial(cuda, host), &self.directory).ok()?)
    }
}
