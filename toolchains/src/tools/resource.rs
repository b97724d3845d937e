//! The compilers of Windows resources: rc and llvm-rc for MSVC, and windres for mingw.

use camino::{Utf8Path, Utf8PathBuf};
use opforge_base::{Macro, Target};

use super::gnu;
use crate::Error;
use crate::intent::{Compile, Invocation};
use crate::preprocessing::Preprocessing;
use crate::tool::{Compiler, Family, beside, operand, words};

/// What a shell would act on in a path that windres gives it.
const UNESCAPED: &str = if cfg!(windows) { "&|<>^%" } else { "&|<>`$;'\"\\" };

/// The tool is given a script that defines the macros and includes the source, since windres would hand them to a shell.
pub(crate) fn compile(compiler: &Compiler, target: Target, compile: Compile<'_>) -> Result<Invocation, Error> {
    let Compile { language, source, object, options } = compile;
    let Preprocessing { macros, include, .. } = Preprocessing::of(target, language, options);
    let mut text: String = macros.iter().map(directive).collect();
    text += &format!("#include \"{}\"\n", source.file_name().unwrap_or(""));
    let script = beside(object, ".rc");

    let home = source.parent().unwrap_or(source);
    let directories: Vec<&Utf8Path> = [home].into_iter().chain(include.iter().map(Utf8PathBuf::as_path)).collect();
    let mut arguments: Vec<String> =
        directories.iter().map(|directory| format!("-I{}", gnu::include_directory(directory))).collect();
    if compiler.family == Family::Gcc {
        directories.into_iter().chain([object]).try_for_each(check_path)?;
        arguments.extend(words!["--codepage=65001", "-O", "coff", "-o", operand(object), "-i", operand(&script)]);
    } else {
        arguments.extend(words!["-nologo", "-c65001", "-fo", operand(object)]);
        // Only llvm-rc meets a path that starts with a slash, and would take it for an option.
        arguments.extend(script.as_str().starts_with('/').then(|| "--".to_owned()));
        arguments.push(operand(&script));
    }
    let invocation = compiler.tool.invoke(arguments, &[&["INCLUDE", "CPATH", "C_INCLUDE_PATH"]]);
    Ok(Invocation { files: vec![(script, text.into_bytes())], ..invocation })
}

fn directive(edit: &Macro) -> String {
    let (name, definition) = match edit {
        Macro::Undefine(name) => (name.as_str(), String::new()),
        Macro::Define(define) => {
            let (head, value) = define.split_once('=').unwrap_or((define, "1"));
            (head.split('(').next().unwrap_or(head), format!("#define {head} {value}\n"))
        }
    };
    format!("#undef {name}\n{definition}")
}

fn check_path(path: &Utf8Path) -> Result<(), Error> {
    match path.as_str().chars().find(|character| UNESCAPED.contains(*character)) {
        None => Ok(()),
        Some(special) => Err(Error::new(
            format!("windres cannot work with {path}, because it would give the {special} in that path to a shell"),
            "rename the directory",
        )),
    }
}
