//! Finds the assembler, and chooses its flags.

use opforge_base::Abi;

use super::Toolchain;

use crate::flags::{self, Audience};
use crate::intent::{Language, Options};
use crate::programs::on_path;
use crate::tool::{Compiler, Family, Tool, words};
use crate::{Error, windows};

impl Toolchain {
    /// The C compiler, or for MSVC a clang that takes gcc's options.
    pub(crate) fn find_assembler(&self) -> Result<Compiler, Error> {
        let compiler = self.compiler(Language::C)?;
        let mut tool = match compiler.family {
            Family::Gcc | Family::Clang => return Ok(compiler.clone()),
            Family::ClangCl => compiler.tool.clone(),
            Family::Cl => {
                let installed = || windows::installed("clang-cl", self.target, &self.finder().probes);
                let found = on_path("clang-cl").or_else(installed).ok_or_else(|| {
                    let help = "install LLVM, or leave those sources out with `when.msvc.exclude`";
                    Error::new("cl cannot assemble .S and .s files, and there is no clang-cl on PATH", help)
                })?;
                Tool::new(found)
            }
        };
        tool.arguments = words!["--driver-mode=gcc", format!("--target={}", self.target.triple())];
        Ok(Compiler { tool, family: Family::Clang, flags: Vec::new(), ..compiler.clone() })
    }

    /// Those of a target's flags that mean something for assembly. The others are for its C or C++ sources.
    pub(crate) fn assembler_flags(&self, options: &Options) -> Result<Vec<String>, Error> {
        if self.target.abi == Abi::Msvc {
            // The macros and directories are there already, and MSVC's other flags have no counterpart.
            let is_for_assembler = |flag: &&String| flag.starts_with("-m") || flag.starts_with("-Wa,");
            return Ok(options.flags.iter().filter(is_for_assembler).cloned().collect());
        }
        let given = [&self.compiler(Language::Assembly)?.flags[..], &options.flags].concat();
        let certain = flags::route(&given).map(|flag| (flag, false));
        let mut kept = Vec::new();
        for ((audience, words), is_tried) in certain.chain(flags::route(&options.try_flags).map(|flag| (flag, true))) {
            let starts = |start: &str| words[0].starts_with(start);
            let is_warning = starts("-W") && !starts("-Wa,") && !starts("-Wp,") || starts("-pedantic");
            let is_for_c = is_warning || starts("-std=") || starts("-stdlib=") || starts("-include");
            if is_for_c || !matches!(audience, Audience::Preprocessor | Audience::Host) {
                continue;
            }
            // gcc warns of a flag such as `-fno-rtti`, which is for C++ alone.
            if !(is_tried || starts("-f")) || self.takes(Language::C, options, audience, words)? {
                kept.extend_from_slice(words);
            }
        }
        Ok(kept)
    }
}
