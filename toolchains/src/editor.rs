//! The command that an editor should parse a source with.
//!
//! clangd is clang. It knows neither nvcc's options nor Intel's, and takes one of gcc's that it lacks for an error. So
//! it is given those that change what a source means, and that all these compilers share.

use camino::{Utf8Path, Utf8PathBuf};
use opforge_base::{Abi, Arch, Macro};

use crate::flags::{self, Audience};
use crate::intent::{Compile, Language, Options, host_language};
use crate::preprocessing::Preprocessing;
use crate::tool::{Compiler, operand, words};
use crate::tools::{gnu, icx, msvc, nvcc};
use crate::{Error, Toolchain};

/// Without their `-f` or `-fno-`.
const LANGUAGE_FLAGS: &str = "exceptions rtti openmp openmp-simd pic PIC pie PIE fast-math finite-math-only \
    math-errno signed-char unsigned-char short-enums short-wchar ms-extensions permissive builtin freestanding char8_t \
    operator-names access-control sized-deallocation aligned-new gnu89-inline gnu-keywords dollars-in-identifiers \
    visibility template-depth constexpr-depth";
/// How the names of instruction sets start, after `-m` or `-mno-`. Each defines macros.
const MACHINE_FLAGS: &str = "arch= cpu= avx512 avxvnni sse2 sse3 ssse3 sse4 fma f16c bmi amx- aes vaes pclmul \
    vpclmulqdq popcnt lzcnt sha gfni cx16 unicode";
/// How other flags start that are kept.
const OTHERS: [&str; 10] =
    ["-O", "-std=", "-stdlib=", "-pthread", "-nostdinc", "--sysroot", "-isysroot", "-imacros", "--gcc-toolchain", "@"];

/// A compile's arguments, but for its files.
pub struct EditorCommand {
    start: Vec<String>,
    language: Language,
    is_msvc_style: bool,
}

impl EditorCommand {
    pub fn arguments(&self, source: &Utf8Path, object: &Utf8Path) -> Vec<String> {
        let kind = match self.language {
            Language::C => "c",
            Language::Cuda => "cuda",
            Language::Hip => "hip",
            _ => "c++",
        };
        let files = match self.is_msvc_style {
            true => [words![format!("/Fo{object}"), "/c"], msvc::source_arguments(self.language, source)].concat(),
            false => words!["-o", operand(object), "-c", "-x", kind, operand(source)],
        };
        [self.start.clone(), files].concat()
    }
}

impl Toolchain {
    /// `language` must be of the C family.
    pub fn editor_command(&self, language: Language, options: &Options) -> Result<EditorCommand, Error> {
        let (compiler, options) = (self.compiler(language)?, self.resolve_flags(language, options)?);
        let compile = Compile { language, source: "".into(), object: "".into(), options: &options };
        // clangd finds the standard library from the name and the place of the compiler.
        let host = self.compiler(host_language(language))?;
        let own = match language {
            Language::Sycl => [&compiler.flags[..], &options.sycl.flags, &options.sycl.passes.host].concat(),
            Language::Cuda => [&compiler.flags[..], &options.cuda.flags].concat(),
            Language::Hip => [&options.hip.flags[..], &options.hip.passes.host].concat(),
            _ => Vec::new(),
        };
        let given = without_nvcc_syntax(&[&host.flags[..], &options.flags, &own].concat());

        let is_msvc_style = host.family.is_msvc_style() && !language.has_device_code();
        let mut start = [words![host.tool.program], host.tool.arguments.clone()].concat();
        if is_msvc_style {
            // In this style clang only warns of a flag that it does not know.
            start.extend(msvc::common_arguments(host, compile));
            start.extend(flags::select(&given, &[Audience::Preprocessor, Audience::Host]));
        } else if self.target.abi == Abi::Msvc {
            start = words!["clang++", format!("--target={}", self.target.triple())];
            start.extend(in_gnu_style(&Preprocessing::of(self.target, language, &options)));
        } else {
            start.extend(gnu::common_arguments(self.target, compile));
            let shared = flags::route(&given).filter(|(audience, words)| is_shared(*audience, &words[0]));
            start.extend(shared.flat_map(|(_, words)| words).cloned());
            start.push("-Wno-unknown-warning-option".to_owned());
        }
        start.extend(match language {
            Language::Sycl => sycl_arguments(compiler),
            Language::Cuda => cuda_arguments(compiler, self.target.arch),
            Language::Hip => words!["--offload-host-only"],
            _ => Vec::new(),
        });
        Ok(EditorCommand { start, language, is_msvc_style })
    }
}

/// Unwraps what nvcc would hand to the host compiler, and gives its long options their usual names.
fn without_nvcc_syntax(given: &[String]) -> Vec<String> {
    let mut plain = Vec::new();
    for (_, words) in flags::route(given) {
        let (name, value) = words[0].split_once('=').unwrap_or((&words[0], words.get(1).map_or("", String::as_str)));
        match name {
            "-Xcompiler" | "--compiler-options" => {
                plain.extend(value.split([',', ' ']).map(|flag| flag.trim_matches(['"', '\'']).to_owned()));
            }
            "--std" if !value.is_empty() => plain.push(format!("-std={value}")),
            "-isystem" | "-include" => plain.extend(words![name, value]),
            _ => plain.extend_from_slice(words),
        }
    }
    plain
}

fn is_shared(audience: Audience, flag: &str) -> bool {
    let named = |start: &str| flag.strip_prefix(start).map(|name| name.strip_prefix("no-").unwrap_or(name));
    if audience != Audience::Host {
        return audience == Audience::Preprocessor;
    }
    if let Some(name) = named("-f") {
        return LANGUAGE_FLAGS.split_whitespace().any(|known| name.split('=').next() == Some(known));
    }
    if let Some(name) = named("-m") {
        let mut known = MACHINE_FLAGS.split_whitespace();
        return ["avx", "avx2", "32", "64"].contains(&name) || known.any(|start| name.starts_with(start));
    }
    // clang warns of other things than gcc does, so with `-Werror` it would refuse what builds.
    let is_warning = flag.starts_with("-W") && !flag.starts_with("-Werror") && !flag.contains(',');
    is_warning || flag == "-w" || OTHERS.iter().any(|start| flag.starts_with(start))
}

fn in_gnu_style(preprocessing: &Preprocessing) -> Vec<String> {
    let Preprocessing { standard, include, forced_includes, macros, .. } = preprocessing;
    let standard = standard.as_deref().map(|name| if name == "c++latest" { "c++23" } else { name });
    let mut arguments: Vec<String> = standard.iter().map(|name| format!("-std={name}")).collect();
    arguments.extend(macros.iter().map(Macro::flag));
    arguments.extend(include.iter().map(|directory| format!("-I{}", gnu::include_directory(directory))));
    arguments.extend(forced_includes.iter().flat_map(|header| words!["-include", header]));
    arguments
}

/// With `-fsycl` the headers would use builtins that only Intel's compiler has. Without it they are plain C++.
fn sycl_arguments(compiler: &Compiler) -> Vec<String> {
    let include = icx::root(compiler).join("include");
    let mut arguments = words!["-DSYCL_LANGUAGE_VERSION=202012L", "-Wno-unknown-attributes"];
    arguments.extend(system_directories([include.join("sycl"), include]));
    arguments
}

/// The host pass shows the whole source, and needs no architecture that clang may not know.
fn cuda_arguments(compiler: &Compiler, arch: Arch) -> Vec<String> {
    let root = nvcc::root(compiler);
    // conda has the headers only under `targets`.
    let homes = [root.to_owned(), root.join(nvcc::target_directory(arch))];
    let home = homes.iter().find(|home| home.join("include/cuda.h").is_file()).unwrap_or(&homes[0]);
    let mut arguments = words![format!("--cuda-path={home}"), "--cuda-host-only", "-nocudalib"];
    arguments.extend(words!["--no-cuda-version-check", "-Wno-unknown-cuda-version"]);
    arguments.extend(system_directories([home.join("include/cccl")]));
    arguments
}

fn system_directories(directories: impl IntoIterator<Item = Utf8PathBuf>) -> impl Iterator<Item = String> {
    directories.into_iter().filter(|directory| directory.is_dir()).flat_map(|directory| words!["-isystem", directory])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_clang_shares_with_the_others_is_kept() {
        let kept = |line: &str| {
            let given = without_nvcc_syntax(&line.split(' ').map(String::from).collect::<Vec<_>>());
            let shared = flags::route(&given).filter(|(audience, words)| is_shared(*audience, &words[0]));
            shared.flat_map(|(_, words)| words).cloned().collect::<Vec<_>>().join(" ")
        };
        assert_eq!(kept("-fno-rtti -fno-gnu-unique -mavx2 -mavx256-split-unaligned-load"), "-fno-rtti -mavx2");
        assert_eq!(kept("-Wall -Werror -Wa,-mbig-obj -D X -fsycl-rdc -Xptxas -O1"), "-Wall -D X");
        assert_eq!(kept("-Xcompiler=-fopenmp,-fipa-pta --std=c++20 -isystem=inc"), "-fopenmp -std=c++20 -isystem inc");
    }
}
