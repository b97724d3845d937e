//! clang as AMD's HIP compiler.

use camino::{Utf8Path, Utf8PathBuf};
use opforge_base::{GpuOptions, Target};

use super::gnu;
use crate::Error;
use crate::flags::{self, Audience};
use crate::intent::{Compile, DeviceLink, Invocation, Options};
use crate::probe::Probes;
use crate::probed_paths::track;
use crate::programs::null_device;
use crate::quoting::{Syntax, fold};
use crate::reports::HeaderReport;
use crate::tool::{Compiler, Tool, beside, operand, words};

pub(crate) const VARIABLES: &[&str] = &["HIP_PATH", "HIP_DEVICE_LIB_PATH"];

pub(crate) fn compile(compiler: &Compiler, target: Target, compile: Compile<'_>) -> Invocation {
    let Compile { source, object, .. } = compile;
    let mut arguments = common_arguments(compiler, target, compile);
    // The depfile shows only the host pass. Each pass appends to the list.
    let (depfile, list) = (beside(object, ".d"), beside(object, ".all.d"));
    arguments.extend(words!["-MD", "-MF", depfile, "-Xclang", "-header-include-file", "-Xclang", list]);
    arguments.extend(words!["-Xclang", "-sys-header-deps"]);
    // clang would hash the whole command, colour and all, into the names of symbols.
    arguments.push(format!("-cuid={}", object.file_stem().unwrap_or("")));
    arguments.extend(words!["-o", operand(object), "-c", "-x", "hip", operand(source)]);
    let invocation = Invocation {
        color: words!["-fdiagnostics-color=always"],
        headers: vec![HeaderReport::Depfile(depfile), HeaderReport::List(list)],
        ..invoke(compiler, arguments)
    };
    fold(invocation, &compiler.tool, Syntax::Gnu, object)
}

/// The command that prints where each pass of such a compile looks for headers.
pub(crate) fn search(compiler: &Compiler, target: Target, compile: Compile<'_>) -> Invocation {
    let own = words!["-nogpulib", "-M", "-v", "-x", "hip", null_device()];
    invoke(compiler, [common_arguments(compiler, target, compile), own].concat())
}

fn common_arguments(compiler: &Compiler, target: Target, compile: Compile<'_>) -> Vec<String> {
    let GpuOptions { passes, .. } = &compile.options.hip;
    let mut arguments = gnu::common_arguments(target, compile);
    arguments.extend(code_arguments(&compile.options.hip));
    arguments.extend(compiler.flags.iter().cloned());
    arguments.extend(flags::select(&compile.options.flags, &[Audience::Preprocessor, Audience::Host]));
    arguments.extend(compile.options.flags.iter().filter(|flag| flags::is_driver_choice(flag)).cloned());
    arguments.extend(compile.options.hip.flags.iter().cloned());
    arguments.extend(flags::for_pass("-Xarch_host", &passes.host));
    arguments.extend(flags::for_pass("-Xarch_device", &passes.device));
    arguments
}

/// The same for the compile and the device link, which must agree.
fn code_arguments(options: &GpuOptions) -> Vec<String> {
    let archs = options.archs.iter().map(|arch| format!("--offload-arch={arch}"));
    archs.chain(options.rdc.then(|| "-fgpu-rdc".to_owned())).collect()
}

/// The flags of a compile that its device link must have too.
fn shared_flags(compiler: &Compiler, options: &Options) -> Vec<String> {
    let all = compiler.flags.iter().chain(&options.flags).chain(&options.hip.flags);
    all.filter(|flag| flags::is_for_hip(flag) || flags::is_driver_choice(flag)).cloned().collect()
}

/// Whether clang uses its new offload driver, which is the default of newer releases.
pub(crate) fn has_new_driver(
    compiler: &Compiler,
    options: &Options,
    probes: &mut Probes,
    directory: &Utf8Path,
) -> Result<bool, Error> {
    let arguments = [shared_flags(compiler, options), words!["-###", "-fgpu-rdc", "--hip-link", null_device()]];
    let answer = probes.ask(&invoke(compiler, arguments.concat()), directory)?;
    Ok(answer.programs.iter().any(|program| program.contains("clang-linker-wrapper")))
}

/// Neither driver can write the device code alone. The old one makes an archive that also holds copies of the objects,
/// and a link that names it after those objects takes only the device code from it. The new one links device code only
/// in clang-linker-wrapper, which `-r` has merge it with the objects.
pub(crate) fn device_link(compiler: &Compiler, link: DeviceLink<'_>, has_new_driver: bool) -> Invocation {
    let DeviceLink { objects, output, options, .. } = link;
    let mut arguments = if options.debug { words!["-O0", "-g"] } else { words!["-O2"] };
    arguments.extend(code_arguments(&options.hip));
    arguments.extend(shared_flags(compiler, options));
    arguments.extend(options.hip.link_flags.iter().cloned());
    let product = if has_new_driver { "-r" } else { "--emit-static-lib" };
    arguments.extend(words!["-Wno-unused-command-line-argument", "--hip-link", product, "-o", operand(output)]);
    arguments.extend(objects.iter().map(|object| operand(object)));
    fold(invoke(compiler, arguments), &compiler.tool, Syntax::Gnu, output)
}

fn invoke(compiler: &Compiler, arguments: Vec<String>) -> Invocation {
    compiler.tool.invoke(arguments, &[VARIABLES, gnu::DRIVER_VARIABLES, gnu::COMPILE_VARIABLES])
}

/// Where ROCm's own clang may be.
pub(crate) fn compilers(root: &Utf8Path) -> [Utf8PathBuf; 3] {
    ["lib/llvm/bin/clang++", "llvm/bin/clang++", "bin/amdclang++"].map(|name| root.join(name))
}

/// Tells clang which ROCm to use, and adds the files that its device pass reads and runs.
pub(crate) fn equip(tool: &mut Tool, installed: Option<&Utf8Path>, root: &Utf8Path, target: Target) {
    tool.arguments.push(format!("--rocm-path={root}"));
    // clang would search these headers last, after those of another ROCm in /usr.
    tool.arguments.extend((root != "/usr").then(|| format!("-isystem{}", root.join("include"))));
    let directories = ["", "lib", "lib64", &format!("lib/{}-linux-gnu", target.arch.name())]
        .map(|name| root.join(name).join("amdgcn/bitcode"));
    if let Some(directory) = directories.iter().find(|directory| track(directory).is_dir()) {
        if !tool.arguments.iter().any(|argument| argument.starts_with("--rocm-device-lib-path")) {
            tool.arguments.push(format!("--rocm-device-lib-path={directory}"));
        }
        tool.helpers.extend(
            ["ocml.bc", "ockl.bc"].map(|name| directory.join(name)).into_iter().filter(|path| track(path).is_file()),
        );
    }
    let programs = installed.into_iter().flat_map(|directory| {
        ["lld", "clang-offload-bundler", "clang-linker-wrapper"].map(|name| directory.join(name))
    });
    tool.helpers.extend(programs.filter(|path| track(path).is_file()));
}
