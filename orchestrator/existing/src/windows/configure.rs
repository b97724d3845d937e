//! Has CMake configure the project for Windows, in the mirror, with compilers that are only described.
//!
//! CMake keeps what it has learnt of the system and its compilers in `CMakeFiles/VERSION`, and runs no compiler for a
//! language that it finds there. Those files are written here.

use std::fmt::Write;
use std::process::{Command, Stdio};
use std::{fs, io};

use camino::{Utf8Path, Utf8PathBuf};
use opforge_toolchains::{Abi, Arch, Target};

use crate::cmake::{Cache, CacheEntry};
use crate::mirror::Mirror;
use crate::project::Project;
use crate::text_of;

/// They must exist, and are never run.
const TOOLS: [&str; 9] = ["cl", "icx-cl", "link", "lib", "mt", "rc", "ml64", "nasm", "x86_64-w64-mingw32-gcc"];
/// What projects look for with `find_library`.
const SDK_LIBRARIES: &str = "advapi32 bcrypt crypt32 dbghelp gdi32 iphlpapi kernel32 mswsock ntdll ole32 opengl32 psapi \
    rpcrt4 secur32 setupapi shell32 shlwapi user32 userenv version winmm ws2_32 wsock32";
/// A name of CMake's own with one of these parts describes the tools for Linux.
const OF_LINUX_TOOLS: &str = "_FLAGS _COMPILER _LINKER _STANDARD_LIBRARIES _TOOLCHAIN_FILE _LAUNCHER _SYSROOT \
    _SYSTEM_ _EXPORT_COMPILE_COMMANDS _RANLIB _INTERPROCEDURAL_OPTIMIZATION";

/// The error has what CMake said, or why it could not be run.
pub(super) fn run(project: &Project, target: Target, mirror: &Mirror) -> io::Result<()> {
    let cache = Cache::read(&project.directory).unwrap_or_default();
    let setting = |name: &str| cache.get(name).unwrap_or_default();
    let build = mirror.inside(&project.directory);

    let downloads = Utf8Path::new(setting("FETCHCONTENT_BASE_DIR"));
    for entry in downloads.read_dir_utf8().into_iter().flatten().flatten() {
        if entry.file_name().ends_with("-src") && !mirror.inside(entry.path()).exists() {
            mirror.copy(entry.path())?;
        }
    }
    let version = ["MAJOR", "MINOR", "PATCH"].map(|part| setting(&format!("CMAKE_CACHE_{part}_VERSION"))).join(".");
    describe_platform(project, target, mirror, &cache, &version)?;
    fs::write(build.join("CMakeCache.txt"), starting_cache(project, mirror, &cache))?;

    let generator = setting("CMAKE_GENERATOR").trim_end_matches(" Multi-Config");
    let mut command = Command::new(setting("CMAKE_COMMAND"));
    command.args(["-G", generator, "-Wno-dev", "-Wno-deprecated", mirror.inside(&project.root).as_str()]);
    command.args(project.configuration.iter().map(|name| format!("-DCMAKE_BUILD_TYPE={name}")));
    command.env("CFLAGS", setting("CMAKE_C_FLAGS")).env("CXXFLAGS", setting("CMAKE_CXX_FLAGS"));
    command.env_remove("LDFLAGS").env_remove("CMAKE_TOOLCHAIN_FILE").current_dir(&build).stdin(Stdio::null());
    let output = command.output();
    let output =
        output.map_err(|error| io::Error::other(format!("cannot run {}: {error}", setting("CMAKE_COMMAND"))))?;
    let messages = mirror.without_tree(&String::from_utf8_lossy(&output.stderr));
    tracing::debug!("configuring for Windows printed:\n{}{messages}", String::from_utf8_lossy(&output.stdout));
    match output.status.success() {
        true => Ok(()),
        false => Err(io::Error::other(&messages[messages.find("CMake Error").unwrap_or(0)..])),
    }
}

/// The user's choices, and the packages that were found for Linux.
fn starting_cache(project: &Project, mirror: &Mirror, cache: &Cache) -> String {
    let own = [
        "CMAKE_PLATFORM_INFO_INITIALIZED:INTERNAL=1",
        "FETCHCONTENT_FULLY_DISCONNECTED:BOOL=ON",
        "CMAKE_EXPORT_NO_PACKAGE_REGISTRY:BOOL=ON",
        "CMAKE_CXX_SCAN_FOR_MODULES:BOOL=OFF",
    ];
    let mut text = String::new();
    for CacheEntry { name, kind, value } in cache.entries() {
        let is_of_tools = name.starts_with("CMAKE_") && OF_LINUX_TOOLS.split_whitespace().any(|it| name.contains(it));
        // FindOpenMP reads a program that it has compiled.
        let is_result = ["INTERNAL", "STATIC"].contains(&kind) && !name.starts_with("OpenMP_");
        if is_of_tools && !name.starts_with("CMAKE_CUDA_") || is_result || name == "CMAKE_CONFIGURATION_TYPES" {
            continue;
        }
        let items = value.split(';').map(|item| {
            let path = Utf8Path::new(item);
            let is_own = project.owns(path.as_ref());
            let was_found = name.ends_with("_PATH") && name.starts_with("CMAKE_") || path.is_file() || is_package(path);
            let is_moved = is_own && (!was_found || mirror.inside(path).exists()) || name == "FETCHCONTENT_BASE_DIR";
            if is_moved { mirror.inside(path).into_string() } else { item.to_owned() }
        });
        let _ = writeln!(text, "\"{name}\":{kind}={}", items.collect::<Vec<_>>().join(";"));
    }
    text + &own.join("\n") + "\n"
}

fn is_package(directory: &Utf8Path) -> bool {
    let mut entries = directory.read_dir_utf8().into_iter().flatten().flatten();
    entries.any(|entry| entry.file_name().to_lowercase().ends_with("config.cmake"))
}

fn describe_platform(
    project: &Project,
    target: Target,
    mirror: &Mirror,
    cache: &Cache,
    version: &str,
) -> io::Result<()> {
    let directories = project.directory.join("CMakeFiles").read_dir_utf8()?.flatten().map(|entry| entry.into_path());
    let is_current =
        |directory: &Utf8PathBuf| directory.file_name().is_some_and(|name| name.split('-').next() == Some(version));
    let on_linux = directories.filter(is_current).max();
    let on_linux =
        on_linux.ok_or_else(|| io::Error::other(format!("the build directory has no CMakeFiles/{version}")))?;
    let (directory, tools) = (mirror.inside(&on_linux), mirror.scratch.join("tools"));
    fs::create_dir_all(&directory)?;
    fs::create_dir_all(&tools)?;
    for name in TOOLS {
        fs::write(tools.join(name), "")?;
    }
    let is_msvc = target.abi == Abi::Msvc;
    for name in SDK_LIBRARIES.split_whitespace() {
        fs::write(tools.join(if is_msvc { format!("{name}.lib") } else { format!("lib{name}.a") }), "")?;
    }

    let (processor, architecture) = if target.arch == Arch::X86_64 { ("AMD64", "x64") } else { ("ARM64", "ARM64") };
    let mut system = text_of(on_linux.join("CMakeSystem.cmake")).unwrap_or_default();
    system = system.lines().filter(|line| line.starts_with("set(CMAKE_HOST_")).flat_map(|line| [line, "\n"]).collect();
    let mut set = |name: &str, value: &str| _ = writeln!(system, "set(\"{name}\" [====[{value}]====])");
    set("opforge_msvc", if is_msvc { "TRUE" } else { "FALSE" });
    set("opforge_processor", processor);
    set("opforge_architecture", architecture);
    set("opforge_tools", tools.as_str());
    for entry in cache.entries().filter(|entry| entry.kind == "INTERNAL" && !entry.name.contains(['-', '$', '\\'])) {
        set(&format!("opforge_linux_{}", entry.name), entry.value);
    }
    system += "list(APPEND CMAKE_LIBRARY_PATH \"${opforge_tools}\")\n";
    system += include_str!("system.cmake");
    system += include_str!("checks.cmake");
    fs::write(directory.join("CMakeSystem.cmake"), system)?;

    let file = |language: &str| format!("CMake{language}Compiler.cmake");
    let described = |language: &str| text_of(on_linux.join(file(language)));
    for (language, extensions, standard) in [("C", "c", 17), ("CXX", "C c++ cc cpp cxx CPP", 14)] {
        let features = match language {
            "C" => {
                "c_std_90 c_std_99 c_std_11 c_std_17 c_function_prototypes c_restrict c_static_assert c_variadic_macros"
            }
            _ => "cxx_std_98 cxx_std_11 cxx_std_14 cxx_std_17 cxx_std_20 cxx_std_23",
        };
        let mut text = described(language).unwrap_or_else(|| {
            format!(
                "opforge_enable({language} cl {extensions})\nset(CMAKE_{language}_COMPILE_FEATURES {features})\n\
                 set(CMAKE_{language}_EXTENSIONS_COMPUTED_DEFAULT OFF)\n\
                 set(CMAKE_{language}_STANDARD_COMPUTED_DEFAULT {standard})\n"
            )
        });
        let _ = writeln!(text, "opforge_stand_in({language})");
        fs::write(directory.join(file(language)), text)?;
    }
    let others = [("RC", "rc rc RC"), ("ASM", "ml64 s S asm"), ("ASM_MASM", "ml64 asm"), ("ASM_NASM", "nasm nasm asm")];
    for (language, rest) in others {
        let extension = if is_msvc { "res" } else { "obj" };
        let text = format!("opforge_enable({language} {rest})\nset(CMAKE_RC_OUTPUT_EXTENSION .{extension})\n");
        fs::write(directory.join(file(language)), text)?;
    }
    // These keep their compilers, which are never run either.
    for language in ["CUDA", "HIP", "Fortran", "ISPC"] {
        let Some(mut text) = described(language) else { continue };
        if is_msvc && language == "CUDA" {
            text += "set(CMAKE_CUDA_SIMULATE_ID MSVC)\nset(CMAKE_CUDA_SIMULATE_VERSION 19.40)\n";
            text += "set(MSVC_CUDA_ARCHITECTURE_ID ${opforge_architecture})\n";
            text += "set(CMAKE_LINKER \"${opforge_tools}/link\")\nset(CMAKE_AR \"${opforge_tools}/lib\")\n";
        }
        fs::write(directory.join(file(language)), text)?;
    }
    Ok(())
}
