//! Commands for the code that opforge generates or changes between a compile and its link.

use camino::Utf8Path;
use opforge_base::Abi;

use crate::intent::{Compile, Invocation, Language};
use crate::tool::{operand, words};
use crate::tools::{gnu, msvc};
use crate::{Error, Toolchain};

impl Toolchain {
    /// Compiles generated C that includes no header. The user's flags stay out, and it suits any C runtime.
    pub fn compile_glue(&self, source: &Utf8Path, object: &Utf8Path) -> Result<Invocation, Error> {
        let compiler = self.any_host_compiler()?;
        if compiler.family.is_msvc_style() {
            let mut arguments = words!["/nologo", "/w", "/GS-", "/Zl", format!("/Fo{object}"), "/c"];
            arguments.extend(msvc::source_arguments(Language::C, source));
            return Ok(compiler.tool.invoke(arguments, &[msvc::COMPILE_VARIABLES]));
        }
        let mut arguments = words!["-w", "-c", "-x", "c", operand(source), "-o", operand(object)];
        if self.target.abi == Abi::Linux {
            arguments.push("-fPIC".to_owned());
        }
        Ok(compiler.tool.invoke(arguments, &[gnu::DRIVER_VARIABLES]))
    }

    /// Compiles a generated assembly file.
    pub fn assemble(&self, source: &Utf8Path, object: &Utf8Path) -> Result<Invocation, Error> {
        let arguments = words!["-c", "-x", "assembler", operand(source), "-o", operand(object)];
        Ok(self.any_host_compiler()?.tool.invoke(arguments, &[gnu::DRIVER_VARIABLES]))
    }

    /// Turns bitcode into an object that is never linked, and whose symbols can be read.
    pub fn lower_bitcode(&self, compile: Compile<'_>, output: &Utf8Path) -> Result<Invocation, Error> {
        let compiler = self.compiler(compile.language)?;
        let mut arguments = match self.target.abi {
            Abi::Msvc => words!["--driver-mode=gcc", format!("--target={}", self.target.triple())],
            Abi::Linux => words!["-fPIC"],
            Abi::Mingw => Vec::new(),
        };
        arguments.extend(words![
            "-w",
            "-O0",
            "-fno-lto",
            "-c",
            "-x",
            "ir",
            operand(compile.object),
            "-o",
            operand(output)
        ]);
        Ok(compiler.tool.invoke(arguments, &[gnu::DRIVER_VARIABLES]))
    }

    /// As [`Self::lower_bitcode`], for an object that is linked. It has the same symbols, and better machine code.
    pub fn lower_bitcode_for_link(&self, compile: Compile<'_>, output: &Utf8Path) -> Result<Invocation, Error> {
        let mut invocation = self.lower_bitcode(compile, output)?;
        invocation.argv.extend(words!["-O2", "-Xclang", "-disable-llvm-passes"]);
        Ok(invocation)
    }
}
