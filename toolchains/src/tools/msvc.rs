//! cl and clang-cl.

use camino::Utf8Path;

use super::gnu;
use crate::flags::{self, Audience};
use crate::intent::{Compile, Invocation, Language};
use crate::programs::null_device;
use crate::quoting::{Syntax, fold};
use crate::reports::HeaderReport;
use crate::tool::{Compiler, Family, beside, operand, words};

pub(crate) const COMPILE_VARIABLES: &[&str] = &["CL", "_CL_", "INCLUDE", "EXTERNAL_INCLUDE", "LIBPATH"];

pub(crate) fn compile(compiler: &Compiler, compile: Compile<'_>) -> Invocation {
    let Compile { language, source, object, .. } = compile;
    let mut pass = host_pass(compiler, compile, ".d");
    pass.arguments.extend(words![format!("/Fo{object}"), "/c"]);
    pass.arguments.extend(source_arguments(language, source));
    let invocation = Invocation {
        color: if compiler.family == Family::Cl {
            Vec::new()
        } else {
            words!["-fcolor-diagnostics", "-fansi-escape-codes"]
        },
        files: pass.files,
        headers: vec![pass.headers],
        ..compiler.tool.invoke(pass.arguments, &[COMPILE_VARIABLES, gnu::COMPILE_VARIABLES])
    };
    fold(invocation, &compiler.tool, Syntax::Cl, object)
}

/// The command that prints where such a compile looks for headers. cl has none.
pub(crate) fn search(compiler: &Compiler, compile: Compile<'_>) -> Option<Invocation> {
    let mut arguments = common_arguments(compiler, compile);
    arguments.extend(compiler.flags.iter().cloned());
    arguments.extend(flags::select(&compile.options.flags, &[Audience::Preprocessor, Audience::Host]));
    arguments.extend(search_arguments(compile.language));
    (compiler.family != Family::Cl)
        .then(|| compiler.tool.invoke(arguments, &[COMPILE_VARIABLES, gnu::COMPILE_VARIABLES]))
}

pub(crate) fn search_arguments(language: Language) -> Vec<String> {
    [words!["/E", "-v"], source_arguments(language, null_device().into())].concat()
}

pub(crate) struct HostPass {
    pub arguments: Vec<String>,
    pub files: Vec<(camino::Utf8PathBuf, Vec<u8>)>,
    pub headers: HeaderReport,
}

/// Everything but the source and the object, for a compile of its own or the host pass of a SYCL one.
pub(crate) fn host_pass(compiler: &Compiler, compile: Compile<'_>, suffix: &str) -> HostPass {
    let is_cl = compiler.family == Family::Cl;
    let mut arguments = common_arguments(compiler, compile);
    let mut files = Vec::new();
    if is_cl {
        // cl's /D cannot define a macro that takes arguments.
        let macros: String = arguments
            .extract_if(.., |argument| directive(argument).is_some())
            .filter_map(|define| directive(&define))
            .collect();
        if !macros.is_empty() {
            let header = beside(compile.object, ".h");
            // cl looks for a forced include beside the source, then along /I.
            let directory = header.parent().unwrap_or(&header);
            arguments.extend(words![format!("/I{directory}"), format!("/FI{}", header.file_name().unwrap_or(""))]);
            files.push((header, macros.into_bytes()));
        }
    }
    arguments.extend(compiler.flags.iter().cloned());
    arguments.extend(flags::select(&compile.options.flags, &[Audience::Preprocessor, Audience::Host]));
    let report = beside(compile.object, suffix);
    // /showIncludes is translated, and written in a code page that may lack the characters of a path.
    let headers = if is_cl {
        arguments.extend(words!["/sourceDependencies", report]);
        HeaderReport::SourceDependencies(report)
    } else {
        arguments.extend(words!["/clang:-MD", format!("/clang:-MF{report}")]);
        HeaderReport::Depfile(report)
    };
    HostPass { arguments, files, headers }
}

/// The `#define` line for a `/D` of a macro that takes arguments.
fn directive(argument: &str) -> Option<String> {
    let define = argument.strip_prefix("/D")?;
    let (name, value) = define.split_once('=').unwrap_or((define, "1"));
    name.contains('(').then(|| format!("#define {name} {value}\n"))
}

/// What follows from the options, with none of the user's flags.
pub(crate) fn common_arguments(compiler: &Compiler, compile: Compile<'_>) -> Vec<String> {
    let options = compile.options;
    let mut arguments = words!["/nologo"];
    arguments.extend(code_arguments(compile));
    // `/clang:-std=` would overrule a later `/std:`.
    let is_chosen = |flag: &String| {
        let name = flag.strip_prefix("/std:").or(flag.strip_prefix("-std:"));
        name.is_some_and(|name| name.starts_with("c++") != (compile.language == Language::C))
    };
    if !options.flags.iter().any(is_chosen) {
        arguments.extend(options.standard(compile.language).and_then(|name| standard(compiler.family, name)));
    }
    arguments.extend(options.all_defines().map(|define| format!("/D{define}")));
    arguments.extend(options.include.iter().map(|directory| format!("/I{}", gnu::include_directory(directory))));
    arguments
}

/// What decides the code that is made, which nvcc also passes on to cl.
pub(crate) fn code_arguments(compile: Compile<'_>) -> Vec<String> {
    let options = compile.options;
    // /Z7 keeps debug data in the object: parallel compiles fight over a shared PDB.
    let mut arguments = if options.debug { words!["/Od", "/Z7"] } else { words!["/O2"] };
    arguments.extend(words![options.crt, "/bigobj"]);
    if compile.language != Language::C {
        arguments.extend(words!["/EHsc", "/Zc:__cplusplus"]);
    }
    // cl refuses /utf-8 beside another choice of character set.
    if !options.flags.iter().any(|flag| flag.contains("-charset:")) {
        arguments.push("/utf-8".to_owned());
    }
    arguments
}

/// cl starts at C++14 and C11, has no GNU dialects, and has the newest standards only as `latest`. clang-cl takes
/// `c++latest` for the newest that it knows, and so is told them in clang's own words.
fn standard(family: Family, name: &str) -> Option<String> {
    let version = name.trim_start_matches("gnu").trim_start_matches('c');
    let name = match version {
        "++23" | "++26" | "23" if family != Family::Cl => return Some(format!("/clang:-std=c{version}")),
        "++98" | "++03" | "++11" | "++14" => "c++14",
        "++17" => "c++17",
        "++20" => "c++20",
        "++23" | "++26" => "c++latest",
        "11" => "c11",
        "17" => "c17",
        "23" => "clatest",
        _ => return None,
    };
    Some(format!("/std:{name}"))
}

/// A source such as `/opt/a.cpp` or `/Users/a.cpp` would be read as an option, unless it is joined to one.
pub(crate) fn source_arguments(language: Language, source: &Utf8Path) -> Vec<String> {
    let (all, one) = if language == Language::C { ("/TC", "/Tc") } else { ("/TP", "/Tp") };
    if source.as_str().starts_with('/') { words![format!("{one}{source}")] } else { words![all, operand(source)] }
}
