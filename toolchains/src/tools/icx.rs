//! Intel's SYCL compiler: icpx with gcc-style options, and icx or icx-cl with MSVC-style ones.

use camino::{Utf8Path, Utf8PathBuf};
use opforge_base::{Abi, SyclOptions, Target};

use super::{gnu, gnu_link, msvc};
use crate::flags::{self, Audience};
use crate::intent::{Compile, DeviceLink, Externals, Invocation, Language};
use crate::probed_paths::track;
use crate::quoting::{self, Syntax, fold};
use crate::reports::HeaderReport;
use crate::tool::{Compiler, beside, operand, words};

pub(crate) const VARIABLES: &[&str] =
    &["ICXCFG", "ICPXCFG", "SYCL_PROGRAM_COMPILE_OPTIONS", "SYCL_PROGRAM_LINK_OPTIONS", "CL_CONFIG_CPU_TARGET_ARCH"];
const ALL_VARIABLES: &[&[&str]] = &[VARIABLES, gnu::DRIVER_VARIABLES, gnu::COMPILE_VARIABLES];
const LINK_JOBS: &str = "-fsycl-max-parallel-link-jobs=";
const INTEL_GPU: &str = "spir64_gen";

pub(crate) fn compile(compiler: &Compiler, host: &Compiler, target: Target, compile: Compile<'_>) -> Invocation {
    let Compile { source, object, options, .. } = compile;
    let is_cl = compiler.family.is_msvc_style();
    let mut arguments = common_arguments(compiler, host, target, compile);

    // Every pass overwrites the depfile, so that shows only the last. Each appends to the list, but leaves out the
    // files that `__has_include` found, and without a depfile the system's too.
    let (depfile, list) = (beside(object, ".d"), beside(object, ".all.d"));
    let prefix = if is_cl { "/clang:" } else { "" };
    arguments.extend(words![format!("{prefix}-MD"), format!("{prefix}-MF{depfile}")]);
    arguments.extend(words!["-Xclang", "-header-include-file", "-Xclang", list]);
    let mut headers = vec![HeaderReport::Depfile(depfile), HeaderReport::List(list)];
    let mut files = Vec::new();
    if options.sycl.foreign_host {
        // That compiler gets none of the flags above.
        let mut host_arguments = host.tool.arguments.clone();
        if is_cl {
            let pass = msvc::host_pass(host, compile, ".host.d");
            host_arguments.extend(pass.arguments);
            files = pass.files;
            headers.push(pass.headers);
        } else {
            let depfile = beside(object, ".host.d");
            host_arguments.extend(gnu::host_arguments(host, target, compile));
            host_arguments.extend(words!["-MD", "-MF", depfile, "-MT", "host"]);
            headers.push(HeaderReport::Depfile(depfile));
        }
        host_arguments.extend(options.sycl.passes.host.iter().cloned());
        arguments.extend(foreign_host(host, &host_arguments));
    }
    if is_cl {
        arguments.extend(words![format!("/Fo{object}"), "/c"]);
        arguments.extend(msvc::source_arguments(Language::Sycl, source));
    } else {
        arguments.extend(words!["-o", operand(object), "-c", "-x", "c++", operand(source)]);
    }

    let mut invocation = invoke(compiler, host, arguments);
    invocation.tools.extend(host.tool.files().filter(|_| options.sycl.foreign_host));
    let invocation = Invocation { color: words!["-fcolor-diagnostics"], files, headers, ..invocation };
    fold(invocation, &compiler.tool, syntax(compiler), object)
}

/// The command that prints where each pass of such a compile looks for headers, but for a pass by cl.
pub(crate) fn search(compiler: &Compiler, host: &Compiler, target: Target, compile: Compile<'_>) -> Invocation {
    let mut arguments = common_arguments(compiler, host, target, compile);
    if compiler.family.is_msvc_style() {
        arguments.extend(msvc::search_arguments(Language::Sycl));
    } else {
        if compile.options.sycl.foreign_host {
            let own = [
                host.tool.arguments.clone(),
                gnu::host_arguments(host, target, compile),
                compile.options.sycl.passes.host.clone(),
                words!["-v"],
            ];
            arguments.extend(foreign_host(host, &own.concat()));
        }
        arguments.extend(gnu::search_arguments(Language::Sycl));
    }
    invoke(compiler, host, arguments)
}

fn common_arguments(compiler: &Compiler, host: &Compiler, target: Target, compile: Compile<'_>) -> Vec<String> {
    let (options, is_cl) = (compile.options, compiler.family.is_msvc_style());
    let mut arguments =
        if is_cl { msvc::common_arguments(compiler, compile) } else { gnu::common_arguments(target, compile) };
    // The driver prints its banner unless this is spelled with a dash.
    for argument in arguments.iter_mut().filter(|argument| *argument == "/nologo") {
        argument.replace_range(..1, "-");
    }
    arguments.extend(target_arguments(&options.sycl));
    arguments.extend(flags::select(&host.flags, &[Audience::Preprocessor]));
    arguments.extend(compiler.flags.iter().cloned());
    arguments.extend(flags::select(
        &options.flags,
        match options.sycl.foreign_host {
            true => &[Audience::Preprocessor, Audience::Sycl],
            false => &[Audience::Preprocessor, Audience::Sycl, Audience::Host],
        },
    ));
    arguments.extend(options.sycl.flags.iter().cloned());
    if !options.sycl.foreign_host {
        arguments.extend(flags::for_pass("-Xarch_host", &options.sycl.passes.host));
    }
    arguments.extend(flags::for_pass("-Xarch_device", &options.sycl.passes.device));
    arguments
}

fn foreign_host(host: &Compiler, arguments: &[String]) -> [String; 2] {
    let quoted: Vec<String> = arguments.iter().map(|argument| quoting::gnu(argument)).collect();
    [
        format!("-fsycl-host-compiler={}", host.tool.program),
        format!("-fsycl-host-compiler-options={}", quoted.join(" ")),
    ]
}

pub(crate) fn device_link(compiler: &Compiler, host: &Compiler, link: DeviceLink<'_>) -> Invocation {
    let DeviceLink { objects, output, options, .. } = link;
    let mut arguments = match (compiler.family.is_msvc_style(), options.debug) {
        (true, debug) => words!["-nologo", options.crt, if debug { "/Od" } else { "/O2" }],
        // The result has text relocations without -fPIC or, under the new offload driver, without -shared.
        (false, true) => words!["-fPIC", "-shared", "-O0", "-g"],
        (false, false) => words!["-fPIC", "-shared", "-O2"],
    };
    arguments.extend(target_arguments(&options.sycl));
    // Objects that lack a target would otherwise link, and miss their kernels at run time.
    arguments.extend(words!["-fsycl-link", "-Werror=sycl-target"]);
    if !options.sycl.devices.is_empty() {
        let devices = format!("-device {}", options.sycl.devices.join(","));
        arguments.extend(words![format!("-Xsycl-target-backend={INTEL_GPU}"), devices]);
    }
    arguments.extend(backend_arguments(&options.sycl));
    if compiler.family.is_msvc_style() && !cfg!(windows) {
        // The device libraries that come with the Linux compiler do not link with code for Windows.
        arguments.extend(words!["-fno-sycl-device-lib=all", "-fno-sycl-instrument-device-code", "-Wno-deprecated"]);
    }
    // Such options as code splitting are given to both steps, and each warns of those that it has no use for.
    let shared = [&compiler.flags[..], &options.flags, &options.sycl.flags]
        .map(|flags| flags::select(flags, &[Audience::Sycl]))
        .concat();
    arguments.push("-Wno-unused-command-line-argument".to_owned());
    arguments.extend(shared);
    arguments.extend(options.sycl.link_flags.iter().cloned());
    let asked = flags::take_count(&mut arguments, &[LINK_JOBS]);
    // The jobs are one for each device image, and only those that are compiled ahead of time take long.
    let most = asked.filter(|&count| count > 0).unwrap_or(match targets(&options.sycl)[..] {
        [] | ["spir64"] => objects.len().min(4),
        _ => 16,
    });
    arguments.extend(words!["-o", operand(output)]);
    // In MSVC style, an absolute path such as /opt/a.obj would be read as an option.
    let is_ambiguous = compiler.family.is_msvc_style() && objects.iter().any(|object| object.as_str().starts_with('/'));
    arguments.extend(is_ambiguous.then(|| "--".to_owned()));
    arguments.extend(objects.iter().map(|object| operand(object)));
    // After `--`, one more option would be taken for a file.
    let threads = (!is_ambiguous).then_some((LINK_JOBS, most));
    fold(Invocation { threads, ..invoke(compiler, host, arguments) }, &compiler.tool, syntax(compiler), output)
}

/// Each backend has options of its own, so where there are several these go to that of Intel's GPUs.
fn backend_arguments(options: &SyclOptions) -> Vec<String> {
    let flags = options.backend_flags.iter().map(|flag| quoting::gnu(flag)).collect::<Vec<_>>().join(" ");
    let mut targets = targets(options);
    let is_gpu = |target: &&str| target.starts_with(INTEL_GPU) || target.starts_with("intel_gpu");
    if targets.iter().any(is_gpu) {
        targets.retain(is_gpu);
    }
    match targets[..] {
        _ if flags.is_empty() => Vec::new(),
        [] => words!["-Xsycl-target-backend", flags],
        _ => targets.iter().flat_map(|target| words![format!("-Xsycl-target-backend={target}"), flags]).collect(),
    }
}

/// On Windows the driver finds the headers of Visual Studio through the host compiler's variables.
fn invoke(compiler: &Compiler, host: &Compiler, arguments: Vec<String>) -> Invocation {
    let msvc = if compiler.family.is_msvc_style() { msvc::COMPILE_VARIABLES } else { &[] };
    let environment = host.tool.variables(&[ALL_VARIABLES, &[msvc]].concat());
    let environment = crate::windows::with_oneapi(environment, &root(compiler));
    Invocation { environment, ..compiler.tool.invoke(arguments, &[]) }
}

fn syntax(compiler: &Compiler) -> Syntax {
    if compiler.family.is_msvc_style() { Syntax::IcxCl } else { Syntax::Gnu }
}

fn targets(options: &SyclOptions) -> Vec<&str> {
    let mut targets: Vec<&str> = options.targets.iter().flat_map(|list| list.split(',')).collect();
    if !options.devices.is_empty() && !targets.iter().any(|target| target.starts_with(INTEL_GPU)) {
        targets.push(INTEL_GPU);
    }
    targets
}

/// The same for the compile and the device link, which must agree.
fn target_arguments(options: &SyclOptions) -> Vec<String> {
    match targets(options).join(",") {
        list if list.is_empty() => words!["-fsycl"],
        list => words!["-fsycl", format!("-fsycl-targets={list}")],
    }
}

/// The directory that holds `bin`, `include` and `lib`. Intel keeps the real driver in `bin/compiler`.
pub(crate) fn root(compiler: &Compiler) -> Utf8PathBuf {
    let directory = compiler.installed.clone().unwrap_or_else(|| compiler.tool.real_directory());
    let bin = directory.ancestors().take(2).find(|directory| directory.ends_with("bin"));
    bin.and_then(Utf8Path::parent).unwrap_or(&directory).to_owned()
}

pub(crate) fn libraries(compiler: &Compiler, target: Target, externals: &Externals) -> Vec<String> {
    let directory = root(compiler).join("lib");
    if target.abi == Abi::Msvc {
        // Objects from Intel's compiler name their libraries, but those from cl do not.
        let runtime = if externals.debug_crt { "sycld.lib" } else { "sycl.lib" };
        let mut arguments = words![format!("/LIBPATH:{directory}")];
        for name in [runtime, "sycl-devicelib-host.lib"] {
            if !externals.intel_host && track(directory.join(name)).exists() {
                arguments.push(format!("/DEFAULTLIB:{name}"));
            }
        }
        return arguments;
    }
    // By path, since `-L` would also bring the copy of libstdc++ that some distributions keep there.
    let intel = ["libsvml.so", "libirng.so", "libimf.so", "libintlc.so.5", "libirc_s.a"];
    let optional = ["libsycl-devicelib-host.a"].into_iter().chain(intel.into_iter().filter(|_| externals.intel_host));
    let optional = optional.map(|name| directory.join(name)).filter(|path| track(path).exists());
    gnu_link::as_needed([directory.join("libsycl.so")].into_iter().chain(optional).map(Utf8PathBuf::into_string))
}
