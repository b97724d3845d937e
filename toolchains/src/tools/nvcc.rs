//! NVIDIA's CUDA compiler.
//!
//! nvcc splits values at commas, removes one level of backslashes, and then runs each step through a shell.

use camino::{Utf8Path, Utf8PathBuf};
use opforge_base::{Abi, Arch, GpuOptions, Target};

use super::{gnu, gnu_link, msvc};
use crate::Error;
use crate::flags::{self, Audience};
use crate::intent::{Compile, DeviceLink, Externals, Invocation};
use crate::probe::Probes;
use crate::probed_paths::{list, track};
use crate::programs::null_device;
use crate::quoting::{self, Syntax, escape, fold};
use crate::reports::HeaderReport;
use crate::tool::{Compiler, Family, beside, operand, words};

const VARIABLES: &[&str] = &["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"];

pub(crate) fn compile(
    compiler: &Compiler,
    host: &Compiler,
    target: Target,
    directory: &Utf8Path,
    compile: Compile<'_>,
) -> Result<Invocation, Error> {
    let object = compile.object;
    let mut files = Vec::new();
    let mut source = compile.source.to_owned();
    // nvcc has no escape for a source's name, from which it also names its temporaries.
    // On Windows it also loses the letters that the system's code page lacks.
    let is_odd = |c: char| c.is_ascii_punctuation() && !"/\\:._-+".contains(c) || cfg!(windows) && !c.is_ascii();
    if source.as_str().contains(is_odd) {
        let text = format!("#include \"{}\"\n", directory.join(&source));
        source = beside(object, ".cu");
        files.push((source.clone(), text.into_bytes()));
    }
    check_path(&directory.join(&source), &[])?;
    check_path(object, &["$", ","])?;

    let mut arguments = common_arguments(compiler, host, target, compile);
    let threads = take_threads(&mut arguments);
    let depfile = beside(object, ".d");
    // Temporaries are named in the object, which repeats only if they sit beside it and not in a random place.
    arguments.extend(words![
        "--objdir-as-tempdir",
        "-MD",
        "-MF",
        depfile,
        "-o",
        operand(object),
        "-c",
        "-x",
        "cu",
        operand(&source)
    ]);
    let invocation = Invocation {
        files,
        threads,
        headers: vec![HeaderReport::NvccDepfile(depfile)],
        ..invoke(compiler, host, arguments)
    };
    Ok(fold(invocation, &compiler.tool, Syntax::Nvcc, object))
}

/// The command that prints where such a compile looks for headers.
pub(crate) fn search(compiler: &Compiler, host: &Compiler, target: Target, compile: Compile<'_>) -> Invocation {
    let mut arguments = common_arguments(compiler, host, target, compile);
    take_threads(&mut arguments);
    // Some releases preprocess for only one architecture.
    arguments.retain(|argument| !argument.starts_with("-gencode="));
    arguments.extend(words!["-E", "-Xcompiler", "-v", "-x", "cu", null_device()]);
    invoke(compiler, host, arguments)
}

fn common_arguments(compiler: &Compiler, host: &Compiler, target: Target, compile: Compile<'_>) -> Vec<String> {
    let Compile { language, options, .. } = compile;
    let mut arguments = start(host, &options.cuda);
    let is_msvc = target.abi == Abi::Msvc;
    if !is_msvc {
        // nvcc's own -O and -g are only for the host compiler too, but would come after the user's flags, and so win.
        let level: &[&str] = if options.debug { &["-O0", "-g"] } else { &["-O2"] };
        arguments.extend(level.iter().flat_map(|flag| to_host(flag)));
    }
    arguments.extend(options.standard(language).map(|standard| format!("-std={}", standard.replace("gnu", "c"))));
    arguments.extend(options.cuda.rdc.then(|| "-rdc=true".to_owned()));
    arguments.extend(options.all_defines().map(|define| format!("-D{}", value(define))));
    let directories: Vec<String> =
        options.include.iter().map(|directory| format!("-I{}", gnu::include_directory(directory))).collect();
    // No escape gets a comma through `-I`. The host compiler's directories come first, so all of them go one way.
    if directories
        .iter()
        .all(|directory| if cfg!(windows) { !directory.contains(',') } else { value(directory) == *directory })
    {
        arguments.extend(directories);
    } else {
        arguments.extend(directories.iter().flat_map(|directory| to_host(directory)));
    }
    let code = if is_msvc { msvc::code_arguments(compile) } else { gnu::code_arguments(target, compile) };
    arguments.extend(code.iter().flat_map(|flag| to_host(flag)));
    if host.family == Family::Cl {
        // From CUDA 13.2, Thrust, CUB and cuda/std stop at cl's traditional preprocessor.
        arguments.extend(to_host("/Zc:preprocessor"));
    }
    for flags in [&host.flags, &options.flags] {
        for (audience, words) in flags::route(flags) {
            match (audience, words) {
                (Audience::Sycl, _) => {}
                (Audience::Nvcc, _) => arguments.extend(words.iter().cloned()),
                // nvcc keeps the order of its own macros, and puts them after all that it passes on.
                (_, [option, ..]) if option.starts_with("-D") || option.starts_with("-U") => {
                    arguments.push(value(&words.concat()))
                }
                (_, [option, ..]) if is_msvc && (option.starts_with("/D") || option.starts_with("/U")) => {
                    arguments.push(value(&words.concat().replacen('/', "-", 1)))
                }
                (_, [standard]) if standard.starts_with("-std=") => arguments.push(standard.replace("gnu", "c")),
                // The host compiler would include the file again, in the source that is already preprocessed.
                (_, [option, file]) if option == "-include" => arguments.extend(words![option, value(file)]),
                _ => arguments.extend(words.iter().flat_map(|word| to_host(word))),
            }
        }
    }
    arguments.extend(compiler.flags.iter().chain(&options.cuda.flags).cloned());
    arguments
}

/// nvcc gives each architecture a thread. A count of the user's becomes the most, so that the pool pays for each.
fn take_threads(arguments: &mut Vec<String>) -> Option<(&'static str, usize)> {
    let asked = flags::take_count(arguments, &["--threads=", "--threads", "-t=", "-t"]).filter(|&count| count > 0);
    let listed = arguments.iter().filter_map(|argument| argument.split_once("arch=compute_")?.1.split(',').next());
    let listed = listed.collect::<std::collections::BTreeSet<_>>().len();
    let useful = if arguments.iter().any(|argument| argument.ends_with("=all") || argument.ends_with("=all-major")) {
        8
    } else {
        listed
    };
    Some(("--threads=", asked.map_or(useful, |asked| asked.min(useful)))).filter(|&(_, most)| most > 1)
}

pub(crate) fn device_link(compiler: &Compiler, host: &Compiler, target: Target, link: DeviceLink<'_>) -> Invocation {
    let DeviceLink { objects, output, options, .. } = link;
    let mut arguments = start(host, &options.cuda);
    arguments.extend(to_host(&if target.abi == Abi::Msvc { options.crt.to_string() } else { "-fPIC".to_owned() }));
    let is_shared = |word: &str| {
        ["-gencode", "--generate-code", "-arch", "--gpu-", "-code", "-Xnvlink", "-G", "-Wno-deprecated-gpu"]
            .iter()
            .any(|start| word.starts_with(start))
    };
    for flags in [&compiler.flags, &options.flags, &options.cuda.flags] {
        let shared =
            flags::route(flags).filter(|(audience, words)| *audience == Audience::Nvcc && is_shared(&words[0]));
        arguments.extend(shared.flat_map(|(_, words)| words).cloned());
    }
    arguments.extend(options.cuda.link_flags.iter().cloned());
    let threads = take_threads(&mut arguments);
    arguments.extend(words!["-dlink", "-o", operand(output)]);
    arguments.extend(objects.iter().map(|object| operand(object)));
    fold(Invocation { threads, ..invoke(compiler, host, arguments) }, &compiler.tool, Syntax::Nvcc, output)
}

/// Preprocesses nothing but the toolkit's own headers.
pub(crate) fn trial(compiler: &Compiler, host: &Compiler) -> Invocation {
    let nothing = null_device();
    let arguments = [start(host, &GpuOptions::default()), words!["-E", "-x", "cu", nothing, "-o", nothing]];
    invoke(compiler, host, arguments.concat())
}

/// The toolkit's own header knows which host compilers it takes. `report` is what a [`trial`] printed.
pub(crate) fn refusal(host: &Compiler, report: &str) -> Option<Error> {
    let reason = report.lines().find_map(|line| line.split_once("#error").or(line.split_once("nvcc fatal")))?.1;
    // The rest of the text recommends a flag that has given users libraries which crash.
    let reason = reason.split(" The nvcc flag").next()?.trim_start_matches([' ', '-', ':']);
    Some(Error::new(
        format!("nvcc refuses {} as its host compiler: {reason}", host.tool.program),
        "set CXX to a compiler that this toolkit supports, or install a newer toolkit",
    ))
}

/// Fails if every compile would, for the version of the host compiler.
pub(crate) fn check_host(
    compiler: &Compiler,
    host: &Compiler,
    probes: &mut Probes,
    directory: &Utf8Path,
) -> Result<(), Error> {
    // Any other complaint may be mended by the flags of a real compile.
    let objection = |report: &str| refusal(host, report).filter(|_| report.contains("-allow-unsupported-compiler"));
    if probes.passive { Ok(()) } else { probes.ask_unless(&trial(compiler, host), directory, objection).map(drop) }
}

/// Whether a compile has turned off the toolkit's check of its host compiler.
pub(crate) fn takes_any_host(compile: &Invocation) -> bool {
    let mut words = compile.unfolded_argv().iter();
    words.any(|word| word.ends_with("-allow-unsupported-compiler") || word.contains("__NV_NO_HOST_COMPILER_CHECK"))
}

fn invoke(compiler: &Compiler, host: &Compiler, arguments: Vec<String>) -> Invocation {
    let msvc = if host.family.is_msvc_style() { msvc::COMPILE_VARIABLES } else { &[] };
    let mut invocation = compiler.tool.invoke(arguments, &[]);
    invocation.environment = host.tool.variables(&[VARIABLES, gnu::DRIVER_VARIABLES, gnu::COMPILE_VARIABLES, msvc]);
    invocation.tools.extend(host.tool.files());
    invocation
}

/// The host compiler and the architectures, on which the compile and the device link must agree.
fn start(host: &Compiler, options: &GpuOptions) -> Vec<String> {
    let mut arguments = words!["-ccbin", host.tool.program];
    // Otherwise nvcc runs vcvars64.bat for each source, which takes seconds and may choose another toolset's headers.
    arguments.extend(cfg!(windows).then(|| "--use-local-env".to_owned()));
    arguments.extend(host.tool.arguments.iter().flat_map(|argument| to_host(argument)));
    arguments.extend(architectures(&options.archs));
    arguments
}

/// Machine code for each, and PTX for the newest so that later GPUs can run it.
fn architectures(archs: &[String]) -> impl Iterator<Item = String> {
    let newest = archs.iter().filter_map(|arch| arch.parse::<u32>().ok()).max().map(|number| number.to_string());
    archs.iter().flat_map(move |arch| {
        let number = arch.trim_end_matches("-real").trim_end_matches("-virtual");
        let code = |kind: &str| format!("-gencode=arch=compute_{number},code={kind}_{number}");
        match arch {
            _ if !arch.starts_with(|c: char| c.is_ascii_digit()) => words![format!("-arch={arch}")],
            _ if arch.ends_with("-virtual") => words![code("compute")],
            _ if Some(arch) == newest.as_ref() => words![code("sm"), code("compute")],
            _ => words![code("sm")],
        }
    })
}

/// The value of `-D`, which nvcc puts in double quotes for the shell, escaping only the quotes in it.
fn value(text: &str) -> String {
    let for_shell = if cfg!(windows) { quoting::inside_quotes(text, "\"") } else { escape(text, "\\$`") };
    escape(&for_shell, "\\\",")
}

/// One argument for the host compiler, which nvcc puts in the shell's command as it is.
fn to_host(argument: &str) -> Vec<String> {
    let is_plain = !argument.contains(|c: char| !c.is_alphanumeric() && !"/:._-+=,".contains(c));
    let word = match (cfg!(windows), is_plain) {
        // There it keeps backslashes, and only quotes protect a comma.
        (true, true) if !argument.contains(',') => argument.to_owned(),
        (true, _) => format!("\"{}\"", quoting::inside_quotes(argument, "\\\"")),
        (false, true) => escape(argument, ","),
        (false, false) => escape(&format!("'{}'", argument.replace('\'', "'\\''")), "\\\","),
    };
    words!["-Xcompiler", word]
}

/// nvcc hands these paths to a shell with no way to escape them.
fn check_path(path: &Utf8Path, also: &[&str]) -> Result<(), Error> {
    let special = ["`", "\"", "$(", "${"].iter().chain(also).find(|special| path.as_str().contains(**special));
    match special.filter(|_| !cfg!(windows)) {
        None => Ok(()),
        Some(special) => Err(Error::new(
            format!("nvcc cannot work with {path}, because it would give the {special} in that path to a shell"),
            "rename the directory, or choose another with `--build-dir`",
        )),
    }
}

pub(crate) fn root(compiler: &Compiler) -> &Utf8Path {
    compiler.installed.as_deref().and_then(Utf8Path::parent).unwrap_or(compiler.tool.directory())
}

/// NVIDIA keeps each platform's files apart.
pub(crate) fn target_directory(arch: Arch) -> &'static str {
    if arch == Arch::X86_64 { "targets/x86_64-linux" } else { "targets/sbsa-linux" }
}

/// The programs behind the driver in `bin`, where they may be.
pub(crate) fn helpers(bin: &Utf8Path, target: Target) -> impl Iterator<Item = Utf8PathBuf> {
    let root = bin.parent().unwrap_or(bin);
    let compilers = [root.join("nvvm/bin/cicc"), root.join(target_directory(target.arch)).join("nvvm/bin/cicc")];
    let compiler =
        compilers.into_iter().find(|path| track(path).exists() || track(path.with_extension("exe")).exists());
    ["nvcc", "cudafe++", "ptxas", "fatbinary", "nvlink"].map(|name| bin.join(name)).into_iter().chain(compiler)
}

/// The directory of the CUDA runtime.
pub(crate) fn library_directory(compiler: &Compiler, target: Target) -> Option<Utf8PathBuf> {
    let root = root(compiler);
    if target.abi == Abi::Msvc {
        return Some(root.join("lib/x64"));
    }
    let directories = [root.join(target_directory(target.arch)).join("lib"), root.join("lib64"), root.join("lib")];
    directories.into_iter().find(|directory| {
        track(directory.join("libcudart_static.a")).exists() || track(directory.join("libcudart.so")).exists()
    })
}

pub(crate) fn libraries(compiler: &Compiler, target: Target, externals: &Externals) -> Vec<String> {
    let root = root(compiler);
    let runtime = if externals.cuda_shared { "cudart" } else { "cudart_static" };
    let names = externals.cuda_rdc.then_some("cudadevrt").into_iter().chain([runtime]);
    if target.abi == Abi::Msvc {
        return [format!("/LIBPATH:{}", root.join("lib/x64"))]
            .into_iter()
            .chain(names.map(|name| format!("{name}.lib")))
            .collect();
    }
    let directory = library_directory(compiler, target);
    let versioned = directory.as_deref().filter(|_| externals.cuda_shared).and_then(versioned_runtime);
    let directories = directory
        .into_iter()
        .flat_map(|directory| [directory.join("stubs"), directory])
        .rev()
        .filter(|directory| track(directory).exists());
    let libraries = names.chain(["dl", "rt"]).map(|name| match &versioned {
        Some(file) if name == runtime => format!("-l:{file}"),
        _ => format!("-l{name}"),
    });
    directories.map(|directory| format!("-L{directory}")).chain(gnu_link::as_needed(libraries)).collect()
}

/// A wheel cannot hold links, so NVIDIA's have only a file such as `libcudart.so.13`.
fn versioned_runtime(directory: &Utf8Path) -> Option<String> {
    if track(directory.join("libcudart.so")).exists() {
        return None;
    }
    let names = list(directory).map(|entry| entry.file_name().to_owned());
    names.filter(|name| name.starts_with("libcudart.so.")).max()
}
