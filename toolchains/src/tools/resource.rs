//! The compilers of Windows resources: rc and llvm-rc for MSVC, and windres for mingw.

use camino::{Utf8Path, Utf8PathBuf};

use super::gnu;
use crate::Error;
use crate::discover::{beside_driver, on_path};
use crate::intent::{Compile, Invocation, Language};
use crate::preprocessing::{Macro, Preprocessing};
use crate::target::{Abi, Target};
use crate::tool::{Compiler, Family, Tool, beside, operand, words};
use crate::toolchain::Toolchain;

/// What a shell would act on in a path that windres gives it.
const UNESCAPED: &str = if cfg!(windows) { "&|<>^%" } else { "&|<>`$;'\"\\" };

impl Toolchain {
    pub(crate) fn find_resource_compiler(&self) -> Result<Compiler, Error> {
        let compiler = self.compiler(Language::C)?;
        let named = self.finder().named_by("RC")?.map(|(_, tool)| tool);
        let tool = match named {
            Some(tool) => tool,
            None => Tool::new(usual_program(compiler, self.target)?),
        };
        let family = if tool.name().contains("windres") { Family::Gcc } else { Family::Cl };
        if family == Family::Cl && self.target.abi != Abi::Msvc {
            let message = format!("mingw's linker cannot read the .res files that {} writes", tool.program);
            return Err(Error::new(message, "set RC to the path of windres, or unset it"));
        }
        let tool = Tool { settings: compiler.tool.settings.clone(), ..tool };
        Ok(Compiler { is_wrapped: tool.is_wrapped(), tool, family, flags: Vec::new(), installed: None })
    }
}

fn usual_program(compiler: &Compiler, target: Target) -> Result<Utf8PathBuf, Error> {
    let names = match target.abi {
        Abi::Msvc if cfg!(windows) => words!["rc", "llvm-rc"],
        Abi::Msvc => words!["llvm-rc"],
        _ if cfg!(windows) => words!["windres", "llvm-windres"],
        _ => words![format!("{}-w64-mingw32-windres", target.arch.name())],
    };
    // Outside a developer prompt, the Windows SDK is only on the PATH that the compiler gets.
    let own_path = compiler.tool.variable("PATH").filter(|_| cfg!(windows)).unwrap_or_default();
    let in_sdk =
        |name: &str| std::env::split_paths(&own_path).find_map(|directory| on_path(directory.join(name).to_str()?));
    let find = |name: &String| beside_driver(compiler, name).or_else(|| in_sdk(name)).or_else(|| on_path(name));
    names.iter().find_map(find).ok_or_else(|| {
        let names = names.join(", ");
        let message = format!("found no resource compiler: looked in RC, beside the compiler and on PATH for {names}");
        Error::new(message, "install one, or set RC to its path")
    })
}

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
