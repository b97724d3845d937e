//! The runtimes of sanitizers and profiling for MSVC targets. No driver takes part in those links, so none adds them.

use camino::Utf8PathBuf;
use opforge_base::Abi;

use super::Toolchain;
use crate::intent::{Externals, Language, Options, Product};
use crate::programs::null_device;
use crate::tool::{Compiler, Family, words};
use crate::tools::msvc;
use crate::{Error, probe};

const FLAGS: [&str; 5] = ["-fsanitize", "/fsanitize", "-fno-sanitize", "-fprofile-", "--coverage"];

impl Toolchain {
    /// Those flags of an MSVC-style compile that choose such a runtime, with the C runtime that it must suit.
    pub fn instrumentation(&self, language: Language, options: &Options) -> Vec<String> {
        if self.target.abi != Abi::Msvc {
            return Vec::new();
        }
        let (Ok(compiler), Ok(options)) = (self.compiler(language), self.resolve_flags(language, options)) else {
            return Vec::new();
        };
        let all = compiler.tool.arguments.iter().chain(&compiler.flags).chain(&options.flags);
        let mut flags: Vec<String> =
            all.filter(|flag| FLAGS.iter().any(|start| flag.starts_with(start))).cloned().collect();
        if !flags.is_empty() {
            flags.push(options.crt.to_string());
        }
        flags
    }

    /// What clang-cl would add to the link. cl's objects name their runtimes themselves.
    pub(crate) fn instrumentation_runtimes(
        &self,
        product: Product,
        externals: &Externals,
    ) -> Result<Vec<String>, Error> {
        if externals.instrumentation.is_empty() {
            return Ok(Vec::new());
        }
        let compiler = self.any_host_compiler()?;
        if compiler.family != Family::ClangCl {
            return Ok(Vec::new());
        }
        let mut arguments = [words!["-###", "-fuse-ld=lld"], externals.instrumentation.concat()].concat();
        arguments.extend((product != Product::Executable).then(|| "/LD".to_owned()));
        arguments.extend(msvc::source_arguments(Language::Cxx, null_device().into()));
        let shown = self.finder().probes.show_link(&compiler.tool.invoke(arguments, &[]), &self.directory)?;
        let mut link = probe::commands(&shown).last().unwrap_or_default();
        let is_resource_directory =
            |word: &str| word.starts_with("-libpath:") && word.replace('\\', "/").contains("/clang/");
        link.retain(|word| word.contains("clang_rt.") || word.starts_with("-include:") || is_resource_directory(word));
        Ok(link)
    }
}

/// AddressSanitizer's DLLs, where cl has them. Its directory also holds its own C++ runtime, which is not for programs.
pub(crate) fn dlls(compiler: &Compiler, architecture: &str) -> [Utf8PathBuf; 2] {
    ["asan_dynamic", "asan_dbg_dynamic"]
        .map(|name| compiler.tool.directory().join(format!("clang_rt.{name}-{architecture}.dll")))
}
