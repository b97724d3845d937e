//! Assembly in the GNU syntax, which gcc or clang preprocesses and assembles.

use camino::Utf8Path;
use opforge_base::{Abi, Macro, Target};

use super::gnu;
use crate::intent::{Compile, Invocation};
use crate::preprocessing::Preprocessing;
use crate::quoting::{Syntax, fold};
use crate::reports::HeaderReport;
use crate::tool::{Compiler, Family, beside, operand, words};

/// `flags` are the [`assembler_flags`](crate::Toolchain::assembler_flags).
pub(crate) fn compile(compiler: &Compiler, target: Target, compile: Compile<'_>, flags: Vec<String>) -> Invocation {
    let Compile { language, source, object, options } = compile;
    let mut arguments = if options.debug { words!["-g"] } else { Vec::new() };
    if compiler.family == Family::Clang {
        arguments.push("-Qunused-arguments".to_owned());
    }
    if target.abi == Abi::Linux {
        // An object that does not say otherwise gets its binary an executable stack, and glibc 2.41 will not load that.
        arguments.extend(words!["-fPIC", "-Wa,--noexecstack"]);
    }
    let include = |directory: &Utf8Path| format!("-I{}", gnu::include_directory(directory));
    if target.abi == Abi::Msvc {
        let Preprocessing { macros, include: directories, .. } = Preprocessing::of(target, language, options);
        arguments.extend(macros.iter().map(Macro::flag));
        arguments.extend(directories.iter().map(|directory| include(directory)));
    } else {
        arguments.extend(options.all_defines().map(|define| format!("-D{define}")));
        arguments.extend(options.include.iter().map(|directory| include(directory)));
    }
    arguments.extend(flags);
    // `.include` and `.incbin` do not look beside the source by themselves.
    arguments.extend(source.parent().filter(|directory| *directory != "").map(include));

    let is_preprocessed = source.extension() != Some("s");
    let depfile = is_preprocessed.then(|| beside(object, ".d"));
    arguments.extend(depfile.iter().flat_map(|depfile| words!["-MD", "-MF", depfile]));
    let kind = if is_preprocessed { "assembler-with-cpp" } else { "assembler" };
    arguments.extend(words!["-o", operand(object), "-c", "-x", kind, operand(source)]);
    let invocation = Invocation {
        color: words!["-fdiagnostics-color=always"],
        headers: depfile.into_iter().map(HeaderReport::Depfile).collect(),
        ..compiler.tool.invoke(arguments, &[gnu::DRIVER_VARIABLES, gnu::COMPILE_VARIABLES])
    };
    fold(invocation, &compiler.tool, Syntax::Gnu, object)
}
