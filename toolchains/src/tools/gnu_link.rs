//! Linking through a gcc-style driver, for ELF and mingw, and ar.

use camino::{Utf8Path, Utf8PathBuf};
use opforge_base::{Abi, Target};

use super::gnu::DRIVER_VARIABLES;
use crate::intent::{Externals, Invocation, Link, Product};
use crate::quoting::{Syntax, fold};
use crate::tool::{Tool, beside, operand, words};

pub(crate) const LINK_VARIABLES: &[&str] = &["LIBRARY_PATH", "LD_RUN_PATH"];
/// Puts device images after all else, so that 32-bit offsets between host code and its data need not span them.
const DEVICE_CODE_LAST: &str = "SECTIONS {
  OFFLOAD_DEVICE_CODE ALIGN(CONSTANT(MAXPAGESIZE)) : { *(__CLANG_OFFLOAD_BUNDLE__*) }
} INSERT AFTER .bss
";

pub(crate) fn link(driver: &Tool, target: Target, link: &Link<'_>, outside: Vec<String>) -> Invocation {
    let mut arguments = words!["-o", operand(link.output)];
    arguments.extend((link.product != Product::Executable).then(|| "-shared".to_owned()));
    match target.abi {
        Abi::Mingw => mingw_arguments(link, &mut arguments),
        _ => elf_arguments(link, &outside, &mut arguments),
    }
    arguments.extend(link.wrapped.iter().flat_map(|name| to_linker(format!("--wrap={name}"))));
    arguments.extend(outside);
    let mut files = Vec::new();
    if link.externals.huge_device_code && target.abi == Abi::Linux {
        let script = beside(link.stem, ".device.ld");
        arguments.extend(words!["-T", operand(&script)]);
        files.push((script, DEVICE_CODE_LAST.into()));
    }
    let invocation = Invocation { files, ..driver.invoke(arguments, &[DRIVER_VARIABLES, LINK_VARIABLES]) };
    fold(invocation, driver, Syntax::Gnu, link.stem)
}

fn elf_arguments(link: &Link<'_>, outside: &[String], arguments: &mut Vec<String>) {
    // A module that leaves symbols to its loader is linked against a stub of them under its own name.
    if link.product == Product::Shared || link.names_itself {
        arguments.extend(to_linker(format!("-soname={}", link.output.file_name().unwrap_or(""))));
    }
    if let Some(exports) = link.exports {
        let option = if link.product == Product::Executable { "--dynamic-list" } else { "--version-script" };
        arguments.extend(to_linker(format!("{option}={exports}")));
    }
    // clang leaves a sanitizer's runtime for the executable to bring.
    if link.product != Product::Executable
        && !link.allow_undefined
        && !outside.iter().any(|flag| flag.starts_with("-fsanitize"))
    {
        arguments.push("-Wl,-z,defs".to_owned());
    }
    arguments.extend(link.filter.into_iter().flat_map(|filter| to_linker(format!("--filter={filter}"))));
    arguments.extend(link.run_paths.iter().flat_map(|directory| to_linker(format!("-rpath={directory}"))));
    arguments.extend(link.objects.iter().map(|object| operand(object)));
    if !link.libraries.is_empty() {
        // Many distributions default to --as-needed, which drops a library that only registers itself.
        arguments.push("-Wl,--push-state,--no-as-needed".to_owned());
        arguments.extend(link.libraries.iter().map(|library| operand(library)));
        arguments.push("-Wl,--pop-state".to_owned());
    }
}

fn mingw_arguments(link: &Link<'_>, arguments: &mut Vec<String>) {
    arguments.push("-Wl,--no-insert-timestamp".to_owned());
    // With nothing to export, ld would export everything.
    arguments.extend((link.product != Product::Executable).then(|| "-Wl,--exclude-all-symbols".to_owned()));
    arguments.extend(link.keep.iter().flat_map(|symbol| to_linker(format!("--undefined=__imp_{symbol}"))));
    arguments.extend(link.exports.map(operand));
    // mingw runs the initialisers of the last object first.
    arguments.extend(link.objects.iter().rev().chain(link.libraries).map(|path| operand(path)));
}

/// `-Wl,` would split the argument at its commas.
fn to_linker(argument: String) -> Vec<String> {
    if argument.contains(',') { words!["-Xlinker", argument] } else { words![format!("-Wl,{argument}")] }
}

/// Wraps libraries so that only those that are used get loaded.
pub(crate) fn as_needed(libraries: impl IntoIterator<Item = String>) -> Vec<String> {
    ["-Wl,--push-state,--as-needed".to_owned()]
        .into_iter()
        .chain(libraries)
        .chain(["-Wl,--pop-state".to_owned()])
        .collect()
}

/// What a source may use on Windows or with a recent glibc without naming a library.
pub(crate) fn system_libraries(target: Target, externals: &Externals) -> Vec<String> {
    match target.abi {
        Abi::Linux if externals.cxx || externals.needs_only_runtime => words!["-pthread"],
        Abi::Linux => [words!["-pthread"], as_needed(words!["-lm"])].concat(),
        // What CMake links by default, less what the driver does.
        _ => words!["-lgdi32", "-lwinspool", "-lole32", "-loleaut32", "-luuid", "-lcomdlg32"],
    }
}

pub(crate) fn archive(archiver: &Tool, objects: &[Utf8PathBuf], output: &Utf8Path, stem: &Utf8Path) -> Invocation {
    // `D` leaves out dates and owners, so that equal objects give an equal archive.
    let mut arguments = words!["qcsD", operand(output)];
    arguments.extend(objects.iter().map(|object| operand(object)));
    fold(archiver.invoke(arguments, &[]), archiver, Syntax::Gnu, stem)
}
