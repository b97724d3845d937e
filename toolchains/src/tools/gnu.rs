//! gcc, clang and mingw as compilers.

use camino::Utf8Path;
use opforge_base::{Abi, Target};

use crate::flags::{self, Audience};
use crate::intent::{Compile, Invocation, Language, Options};
use crate::programs::null_device;
use crate::quoting::{Syntax, fold};
use crate::reports::HeaderReport;
use crate::tool::{Compiler, Family, beside, operand, words};

/// Variables that change which programs a driver runs, or how.
pub(crate) const DRIVER_VARIABLES: &[&str] = &["GCC_EXEC_PREFIX", "COMPILER_PATH", "CCC_OVERRIDE_OPTIONS"];
pub(crate) const COMPILE_VARIABLES: &[&str] = &["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "SOURCE_DATE_EPOCH"];

pub(crate) fn compile(compiler: &Compiler, target: Target, compile: Compile<'_>) -> Invocation {
    let Compile { language, source, object, .. } = compile;
    let depfile = beside(object, ".d");
    let mut arguments = host_arguments(compiler, target, compile);
    arguments.extend(words!["-MD", "-MF", depfile, "-o", operand(object), "-c"]);
    arguments.extend(words!["-x", if language == Language::C { "c" } else { "c++" }, operand(source)]);
    let invocation = Invocation {
        color: words!["-fdiagnostics-color=always"],
        headers: vec![HeaderReport::Depfile(depfile)],
        ..compiler.tool.invoke(arguments, &[DRIVER_VARIABLES, COMPILE_VARIABLES])
    };
    fold(invocation, &compiler.tool, Syntax::Gnu, object)
}

/// The command that prints where such a compile looks for headers.
pub(crate) fn search(compiler: &Compiler, target: Target, compile: Compile<'_>) -> Invocation {
    let mut arguments = host_arguments(compiler, target, compile);
    arguments.extend(search_arguments(compile.language));
    compiler.tool.invoke(arguments, &[DRIVER_VARIABLES, COMPILE_VARIABLES])
}

pub(crate) fn search_arguments(language: Language) -> Vec<String> {
    words!["-E", "-v", "-x", if language == Language::C { "c" } else { "c++" }, null_device()]
}

/// Everything but the files, for a compile of its own or the host pass of a SYCL one.
pub(crate) fn host_arguments(compiler: &Compiler, target: Target, compile: Compile<'_>) -> Vec<String> {
    let mut arguments = common_arguments(target, compile);
    // A heavy template source passes COFF's 32,767 sections, and only GNU as does not switch formats by itself.
    // The LTO plugin does not know the larger format, and would silently leave such an object as it is.
    let is_big = target.abi == Abi::Mingw && compiler.family == Family::Gcc && !has_lto(compiler, compile.options);
    arguments.extend(is_big.then(|| "-Wa,-mbig-obj".to_owned()));
    arguments.extend(compiler.flags.iter().cloned());
    arguments.extend(flags::select(&compile.options.flags, &[Audience::Preprocessor, Audience::Host]));
    // It would keep the system's headers out of the depfile.
    arguments.retain(|argument| argument != "-MMD");
    arguments
}

/// What follows from the options, with none of the user's flags.
pub(crate) fn common_arguments(target: Target, compile: Compile<'_>) -> Vec<String> {
    let options = compile.options;
    let mut arguments = if options.debug { words!["-O0", "-g"] } else { words!["-O2"] };
    arguments.extend(options.standard(compile.language).map(|standard| format!("-std={standard}")));
    arguments.extend(code_arguments(target, compile));
    arguments.extend(options.all_defines().map(|define| format!("-D{define}")));
    arguments.extend(options.include.iter().map(|directory| format!("-I{}", include_directory(directory))));
    arguments
}

/// Executables are position independent too, so that an object serves any kind of target.
pub(crate) fn code_arguments(target: Target, compile: Compile<'_>) -> Vec<String> {
    match (target.abi, compile.options.hidden) {
        (Abi::Linux, true) => words!["-fPIC", "-fvisibility=hidden"],
        (Abi::Linux, false) => words!["-fPIC"],
        _ => Vec::new(),
    }
}

/// gcc reads a leading `=` as the sysroot, and `-I-` as an option of its own.
pub(crate) fn include_directory(directory: &Utf8Path) -> String {
    if directory.as_str().is_empty() || directory.as_str().starts_with(['=', '-']) {
        format!("./{directory}")
    } else {
        directory.to_string()
    }
}

/// The last flag about it decides.
pub(crate) fn has_lto(compiler: &Compiler, options: &Options) -> bool {
    let all = compiler.tool.arguments.iter().chain(&compiler.flags).chain(&options.flags);
    all.filter_map(|flag| flags::turns_lto(flag)).next_back().unwrap_or(false)
}
