//! link and lld-link, lib and llvm-lib.

use camino::{Utf8Path, Utf8PathBuf};
use opforge_base::{Abi, Arch, Target};

use crate::intent::{Externals, Invocation, Link, Product};
use crate::link_flags::msvc_value;
use crate::probed_paths::track;
use crate::quoting::{Syntax, fold};
use crate::system_libraries::WINDOWS;
use crate::tool::{Tool, beside, operand, words};

pub(crate) const LINK_VARIABLES: &[&str] = &["LINK", "_LINK_", "LIB"];
/// The .def file lists every export, those that an object marks with `dllexport` too.
const EXPORTED_TWICE: &str = "/IGNORE:4197";
const FEW_OBJECTS: usize = 3;

pub(crate) fn link(linker: &Tool, target: Target, link: &Link<'_>, mut outside: Vec<String>) -> Invocation {
    let is_lld = linker.program.file_stem().is_some_and(|name| name.starts_with("lld-link"));
    let mut arguments = start(target, link.output);
    arguments.extend(words!["/INCREMENTAL:NO", "/Brepro"]);
    arguments.extend((link.product != Product::Executable).then(|| "/DLL".to_owned()));
    arguments.extend((link.product != Product::Executable && link.objects.is_empty()).then(|| "/NOENTRY".to_owned()));
    // The linker guesses the subsystem from the objects, which fails if `main` is in a DLL.
    arguments.extend(link.keep.iter().any(|symbol| symbol == "main").then(|| "/SUBSYSTEM:CONSOLE".to_owned()));
    arguments.extend(link.debug.then(|| "/DEBUG".to_owned()));
    // lld-link starts a thread for each core, which costs a small link more than it saves.
    let is_small = link.objects.len() <= FEW_OBJECTS && !link.debug;
    arguments.extend((is_small && is_lld).then(|| "/threads:1".to_owned()));
    // The offload sections of SYCL objects differ in their attributes, harmlessly.
    arguments.extend(link.externals.sycl.then(|| "/IGNORE:4078".to_owned()));
    let mut scratch = Vec::new();
    match link.exports {
        Some(file) if file.extension() == Some("exp") => {
            arguments.extend(words![EXPORTED_TWICE, operand(file)]);
            outside.retain(|flag| msvc_value(flag, "EXPORT").is_none());
        }
        definitions => {
            arguments.extend(definitions.map(|file| format!("/DEF:{file}")));
            // Other links may be reading the real import library, so the one that this link writes goes elsewhere.
            scratch = vec![beside(link.stem, ".unused.lib"), beside(link.stem, ".unused.exp")];
            arguments.push(format!("/IMPLIB:{}", scratch[0]));
        }
    }
    arguments.extend(link.keep.iter().map(|symbol| format!("/INCLUDE:__imp_{symbol}")));
    arguments.extend(link.delayed.iter().map(|dll| format!("/DELAYLOAD:{dll}")));
    arguments.extend(link.objects.iter().chain(link.libraries).map(|path| operand(path)));
    arguments.extend((!link.delayed.is_empty()).then(|| "delayimp.lib".to_owned()));
    arguments.extend(outside);
    fold(Invocation { scratch, ..linker.invoke(arguments, &[LINK_VARIABLES]) }, linker, Syntax::Link, link.stem)
}

/// The first half of Microsoft's procedure for mutual imports, in which lib must see all that exports something:
/// the objects, the flags, and archives such as CUDA's runtime, whose members have directives.
pub(crate) fn export_file(
    librarian: &Tool,
    target: Target,
    link: &Link<'_>,
    outside: &[String],
    definitions: &Utf8Path,
    library: &Utf8Path,
) -> Invocation {
    let mut arguments = start(target, library);
    arguments.extend(words![
        "/Brepro",
        EXPORTED_TWICE,
        format!("/DEF:{definitions}"),
        format!("/NAME:{}", link.output.file_name().unwrap_or(""))
    ]);
    arguments.extend(link.objects.iter().map(|object| operand(object)));
    let is_for_lib = |flag: &&String| {
        let is_option = flag.starts_with(['/', '-']) && flag.contains(':');
        let is_archive = !is_option && flag.to_lowercase().ends_with(".lib") && !WINDOWS.contains(&&***flag);
        is_archive || ["EXPORT", "INCLUDE", "LIBPATH"].iter().any(|name| msvc_value(flag, name).is_some())
    };
    arguments.extend(outside.iter().filter(is_for_lib).cloned());
    fold(librarian.invoke(arguments, &[&["LIB"]]), librarian, Syntax::Link, &beside(link.stem, ".lib"))
}

pub(crate) fn archive(
    librarian: &Tool,
    target: Target,
    objects: &[Utf8PathBuf],
    output: &Utf8Path,
    stem: &Utf8Path,
) -> Invocation {
    let mut arguments = start(target, output);
    // llvm-lib never writes dates, and does not know the option.
    arguments.extend((librarian.name() == "lib").then(|| "/Brepro".to_owned()));
    arguments.extend(objects.iter().map(|object| operand(object)));
    fold(librarian.invoke(arguments, &[]), librarian, Syntax::Link, stem)
}

fn start(target: Target, output: &Utf8Path) -> Vec<String> {
    let machine = if target.arch == Arch::X86_64 { "/MACHINE:X64" } else { "/MACHINE:ARM64" };
    words!["/NOLOGO", machine, format!("/OUT:{output}")]
}

/// CUDA's static libraries ask for `LIBCMT`, and work with whichever C runtime the binary has.
pub(crate) fn beside_cuda_runtime(target: Target, externals: &Externals) -> Option<String> {
    let has_libcmt = externals.static_crt && !externals.debug_crt;
    (target.abi == Abi::Msvc && !has_libcmt).then(|| "/NODEFAULTLIB:LIBCMT".to_owned())
}

/// The directories of `LIB`, which are split at `;` on every host.
pub(crate) fn library_directories(linker: &Tool) -> Vec<Utf8PathBuf> {
    let value = linker.variable("LIB").and_then(|value| value.into_string().ok()).unwrap_or_default();
    value.split(';').filter(|directory| !directory.is_empty()).map(Utf8PathBuf::from).collect()
}

/// Those of the system's libraries that the SDK has.
pub(crate) fn system_libraries(linker: &Tool, externals: &Externals) -> Vec<String> {
    let directories = library_directories(linker);
    let is_there = |name: &&str| directories.iter().any(|directory| track(directory.join(name)).exists());
    let wanted = if externals.needs_only_runtime { &WINDOWS[..1] } else { &WINDOWS[..] };
    wanted.iter().copied().filter(is_there).map(str::to_owned).collect()
}
