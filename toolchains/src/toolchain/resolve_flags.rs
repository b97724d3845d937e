//! Turns the options that depend on which compiler was found into plain flags.

use std::borrow::Cow;

use super::Toolchain;
use crate::Error;
use crate::flags::{self, Audience};
use crate::intent::{Invocation, Language, Options};
use crate::programs::null_device;
use crate::tool::{Compiler, Family, words};
use crate::tools::gnu::{self, has_lto};
use crate::tools::msvc;

impl Toolchain {
    /// With the forced includes of `pch`, the `try_flags` that the compiler takes, those of `lto`, and nvcc's for each pass.
    pub(crate) fn resolve_flags<'a>(
        &self,
        language: Language,
        options: &'a Options,
    ) -> Result<Cow<'a, Options>, Error> {
        let mut resolved = Cow::Borrowed(options);
        if !language.is_c_family() {
            return Ok(resolved);
        }
        for header in options.first_headers(language).iter().rev() {
            let is_msvc_style = self.compiler(language)?.family.is_msvc_style();
            let forced = if is_msvc_style { words![format!("/FI{header}")] } else { words!["-include", header] };
            resolved.to_mut().flags.splice(..0, forced);
        }
        for (audience, words) in flags::route(&options.try_flags) {
            if self.takes(language, options, audience, words)? {
                resolved.to_mut().flags.extend(words.iter().cloned());
            }
        }
        if language != Language::Hip && resolved.flags.iter().any(|flag| flags::is_for_hip(flag)) {
            resolved.to_mut().flags.retain(|flag| !flags::is_for_hip(flag));
        }
        let passes = &options.cuda.passes;
        match language {
            Language::Cuda if !passes.host.is_empty() || !passes.device.is_empty() => {
                let resolved = resolved.to_mut();
                resolved.flags.extend(passes.host.iter().cloned());
                for (audience, words) in flags::route(&passes.device) {
                    let own =
                        if audience == Audience::Host { flags::for_pass("-Xptxas", words) } else { words.to_vec() };
                    resolved.cuda.flags.extend(own);
                }
            }
            Language::C | Language::Cxx => {
                let compiler = self.compiler(language)?;
                match (compiler.family, options.lto, has_lto(compiler, &resolved)) {
                    (Family::Gcc, true, false) => resolved.to_mut().flags.insert(0, "-flto=auto".to_owned()),
                    (Family::Clang | Family::ClangCl, true, false) => {
                        resolved.to_mut().flags.insert(0, "-flto=thin".to_owned())
                    }
                    _ => {}
                }
                // Links are planned from an object's symbols, which gcc writes only beside machine code.
                if compiler.family == Family::Gcc && has_lto(compiler, &resolved) {
                    resolved.to_mut().flags.push("-ffat-lto-objects".to_owned());
                }
            }
            _ => {}
        }
        Ok(resolved)
    }

    /// Whether the object of such a compile is LLVM's bitcode.
    pub fn makes_bitcode(&self, language: Language, options: &Options) -> bool {
        let is_bitcode = |compiler: &Compiler| {
            matches!(compiler.family, Family::Clang | Family::ClangCl)
                && self.resolve_flags(language, options).is_ok_and(|resolved| has_lto(compiler, &resolved))
        };
        matches!(language, Language::C | Language::Cxx) && self.compiler(language).is_ok_and(is_bitcode)
    }

    /// Whether the tool that would get this flag takes it without a word.
    pub(crate) fn takes(
        &self,
        language: Language,
        options: &Options,
        audience: Audience,
        words: &[String],
    ) -> Result<bool, Error> {
        let language = match (audience, language) {
            (Audience::Preprocessor, _) => return Ok(true),
            (Audience::Sycl, Language::Sycl) | (Audience::Nvcc, Language::Cuda) => language,
            (Audience::Sycl | Audience::Nvcc, _) => return Ok(false),
            (_, Language::Cuda) => Language::Cxx,
            (_, Language::Sycl) if options.sycl.foreign_host => Language::Cxx,
            _ => language,
        };
        let key = (language, words.to_vec());
        if let Some(&known) = self.finder().tried.get(&key) {
            return Ok(known);
        }
        let question = trial(self.compiler(language)?, language, words);
        let mut finder = self.finder();
        let is_taken = !finder.probes.ask(&question, &self.directory)?.complains;
        finder.tried.insert(key, is_taken);
        Ok(is_taken)
    }
}

/// Checks an empty source.
fn trial(compiler: &Compiler, language: Language, flag: &[String]) -> Invocation {
    // gcc says nothing of a warning that it does not know and is told to leave out.
    let positive = |word: &String| {
        word.strip_prefix("-Wno-")
            .filter(|_| compiler.family == Family::Gcc && language != Language::Cuda)
            .map(|name| format!("-W{name}"))
    };
    let mut arguments: Vec<String> = flag.iter().map(|word| positive(word).unwrap_or_else(|| word.clone())).collect();
    let nothing = null_device();
    arguments.extend(match language {
        Language::Cuda => words!["-Wno-deprecated-gpu-targets", "-E", "-x", "cu", nothing, "-o", nothing],
        Language::Hip => words!["-fsyntax-only", "-nogpuinc", "-nogpulib", "-x", "hip", nothing],
        _ if compiler.family.is_msvc_style() => {
            [words!["-nologo", "/Zs"], msvc::source_arguments(Language::Cxx, nothing.as_ref())].concat()
        }
        // An empty source is no valid C, so there `-Wpedantic` would seem unknown.
        Language::C => words!["-fsyntax-only", "-include", "stddef.h", "-x", "c", nothing],
        _ => words!["-fsyntax-only", "-x", "c++", nothing],
    });
    arguments.splice(..0, (language == Language::Sycl).then(|| "-fsycl".to_owned()));
    compiler.tool.invoke(arguments, &[gnu::DRIVER_VARIABLES, msvc::COMPILE_VARIABLES])
}
