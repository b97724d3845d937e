//! Sends each of a target's `flags` to the tools that know it.
//!
//! One library may hold C++, SYCL and CUDA, so one list serves three compilers.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::intent::Crt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Audience {
    /// Macros and search paths, which every pass must agree on.
    Preprocessor,
    Host,
    Sycl,
    Nvcc,
}

const PREPROCESSOR_OPTIONS: [&str; 13] = [
    "-D",
    "-U",
    "-I",
    "-include",
    "-isystem",
    "-iquote",
    "-idirafter",
    "-imacros",
    "/D",
    "/U",
    "/I",
    "/FI",
    "/external:I",
];

/// The options whose value is the next argument unless it is joined to them, with those who read them.
static WITH_VALUE: LazyLock<FxHashMap<&str, Audience>> = LazyLock::new(|| {
    const SYCL: &str = "-Xs -Xarch_device -Xarch_host -fp-model -fsycl-default-sub-group-size";
    const HOST: &str = "-o -x -MF -MQ -MJ -Xclang -Xlinker -Xassembler -Xpreprocessor -Xanalyzer -mllvm --param \
        -isysroot --sysroot -target -B -specs -resource-dir -mthread-model -aux-info -dumpbase -dumpdir -ivfsoverlay \
        -iprefix -iwithprefix -iwithprefixbefore -iwithsysroot -imultilib -cxx-isystem -stdlib++-isystem \
        -include-pch -isystem-after --include --imacros --include-directory --std --define-macro --undefine-macro \
        --machine -z -u -e -T -L -l -framework";
    const NVCC: &str = "--compiler-options -Xcompiler --ptxas-options -Xptxas --nvlink-options -Xnvlink \
        --archive-options -Xarchive --linker-options -Xcudafe -Xcicc -Xfatbin --generate-code -gencode \
        --gpu-architecture -arch --gpu-code -code --compiler-bindir -ccbin --archiver-binary -arbin \
        --libdevice-directory -ldir --target-directory -target-dir --relocatable-device-code -rdc --threads -t \
        --optimization-info -opt-info --Ofast-compile -Ofc --host-linker-script -hls --brief-diagnostics -brief-diag \
        --jump-table-density -jtd --options-file -optf --pre-include --include-path --system-include --Werror --time";
    // nvcc takes these with one dash too.
    const NVCC_LONG: &str = "--cudart --cudadevrt --dopt --keep-dir --maxrregcount --ftz --prec-div --prec-sqrt --fmad \
        --default-stream --diag-error --diag-suppress --diag-warn --split-compile --split-compile-extended \
        --compress-mode --static-global-template-stub --device-entity-has-hidden-visibility --device-stack-protector \
        --fdevice-time-trace";

    let mut options = FxHashMap::from_iter(PREPROCESSOR_OPTIONS.map(|name| (name, Audience::Preprocessor)));
    for (audience, names) in [(Audience::Sycl, SYCL), (Audience::Host, HOST), (Audience::Nvcc, NVCC)] {
        options.extend(names.split(' ').map(|name| (name, audience)));
    }
    options.extend(NVCC_LONG.split(' ').flat_map(|name| [name, &name[1..]]).map(|name| (name, Audience::Nvcc)));
    options
});

/// How the options start that hand the next argument to another tool. A target's name may follow.
const FORWARDING: [&str; 7] =
    ["-Xsycl-target", "-Xopenmp-target", "-Xspirv-", "-Xdevice-post-link", "-Xoffload-linker", "-Xarch_", "-Xcuda-"];

/// What only nvcc's `-Werror` takes.
const NVCC_WARNINGS: [&str; 5] = [
    "all-warnings",
    "cross-execution-space-call",
    "default-stream-launch",
    "missing-launch-bounds",
    "ext-lambda-captures-this",
];

const SYCL_PREFIXES: &[&str] =
    &["-fsycl", "-fno-sycl", "-Xsycl", "-sycl-std", "-Wno-sycl", "-ftarget-", "-foffload-fp32", "/fsycl"];
const NVCC_PREFIXES: &[&str] = &[
    "--expt-",
    "-expt-",
    "--extended-lambda",
    "-extended-lambda",
    "--use_fast_math",
    "-use_fast_math",
    "-lineinfo",
    "--generate-line-info",
    "--device-debug",
    "-allow-unsupported-compiler",
    "--allow-unsupported-compiler",
    "-Wno-deprecated-gpu-targets",
    "-forward-unknown",
    "--forward-unknown",
];

/// Whether the argument `next` is the value of `flag`, for any compiler.
pub fn takes_value(flag: &str, next: &str) -> bool {
    match flag {
        // Only nvcc's spelling of these has a space.
        "-Werror" => {
            names_nvcc_warning(next) || next.starts_with("reorder") || next.starts_with("deprecated-declarations")
        }
        "-std" => next.starts_with("c++"),
        _ => WITH_VALUE.contains_key(flag) || FORWARDING.iter().any(|start| flag.starts_with(start)),
    }
}

fn names_nvcc_warning(list: &str) -> bool {
    list.split(',').any(|kind| NVCC_WARNINGS.contains(&kind))
}

fn audience_of(words: &[String]) -> Audience {
    let flag = words[0].as_str();
    let (name, joined) = flag.split_once('=').unwrap_or((flag, ""));
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| flag.starts_with(prefix));
    match WITH_VALUE.get(name) {
        Some(&audience) => audience,
        None if starts(SYCL_PREFIXES) || is_driver_choice(flag) => Audience::Sycl,
        None if starts(NVCC_PREFIXES) || flag == "-G" => Audience::Nvcc,
        None if ["-Werror", "-std"].contains(&flag) && words.len() > 1 => Audience::Nvcc,
        None if name == "-Werror" && names_nvcc_warning(joined) => Audience::Nvcc,
        None if starts(&PREPROCESSOR_OPTIONS) => Audience::Preprocessor,
        None => Audience::Host,
    }
}

/// Each flag, with its value if that is a separate argument, and who it is for.
pub(crate) fn route(flags: &[String]) -> impl Iterator<Item = (Audience, &[String])> {
    let mut rest = flags;
    std::iter::from_fn(move || {
        let has_value = matches!(rest, [flag, next, ..] if takes_value(flag, next));
        let words;
        (words, rest) = rest.split_at_checked(1 + usize::from(has_value))?;
        Some((audience_of(words), words))
    })
}

/// The flags for any of `audiences`, in their order.
pub(crate) fn select(flags: &[String], audiences: &[Audience]) -> Vec<String> {
    route(flags).filter(|(audience, _)| audiences.contains(audience)).flat_map(|(_, words)| words).cloned().collect()
}

/// Each flag behind an option such as `-Xarch_device`, which takes no separate value.
pub(crate) fn for_pass(option: &str, flags: &[String]) -> Vec<String> {
    let joined = route(flags).flat_map(|(audience, words)| match audience {
        Audience::Preprocessor => vec![words.concat()],
        _ => words.to_vec(),
    });
    joined.flat_map(|flag| [option.to_owned(), flag]).collect()
}

/// Whether only HIP's compiler knows it. Intel's has some of the same spelling, which `sycl.flags` can give it.
pub(crate) fn is_for_hip(flag: &str) -> bool {
    const PREFIXES: &[&str] = &[
        "-fgpu-",
        "-fno-gpu-",
        "-fhip-",
        "-fno-hip-",
        "--hip-",
        "--rocm-",
        "--gpu-max-",
        "-munsafe-fp-atomics",
        "-mwavefrontsize",
        "-mcode-object",
        "-mcumode",
    ];
    PREFIXES.iter().any(|prefix| flag.starts_with(prefix)) || flag.starts_with("--offload-arch=gfx")
}

/// Whether it chooses between clang's two offload drivers. A device link must use the one that made its objects.
pub(crate) fn is_driver_choice(flag: &str) -> bool {
    ["--offload-new-driver", "--no-offload-new-driver"].contains(&flag)
}

/// Whether it turns LTO on or off, if it does either.
pub(crate) fn turns_lto(flag: &str) -> Option<bool> {
    (flag == "-flto" || flag.starts_with("-flto=") || flag == "-fno-lto").then(|| flag != "-fno-lto")
}

/// The compile flags that a gcc-style driver also needs when it links.
pub(crate) fn for_link(flags: &[String]) -> Vec<String> {
    const PREFIXES: &[&str] = &[
        "-fsanitize",
        "-fopenmp",
        "-fiopenmp",
        "-qopenmp",
        "-pthread",
        "--coverage",
        "-fprofile-",
        "-pg",
        "-stdlib=",
        "-flto",
        "--sysroot",
        "--gcc-toolchain",
        "--target=",
        "-fuse-ld=",
        "-static-lib",
        "-fstack-protector",
        "-municode",
    ];
    let needed = route(flags).filter(|(_, words)| PREFIXES.iter().any(|prefix| words[0].starts_with(prefix)));
    needed.flat_map(|(_, words)| words).cloned().collect()
}

/// Removes each of `options` with its count, which is joined to it or follows it, and returns the last count.
pub(crate) fn take_count(arguments: &mut Vec<String>, options: &[&str]) -> Option<usize> {
    let (mut count, mut index) = (None, 0);
    while index < arguments.len() {
        let found = options.iter().find_map(|option| match arguments[index].strip_prefix(option)? {
            "" => Some((arguments.get(index + 1)?.parse().ok()?, 2)),
            joined => Some((joined.parse().ok()?, 1)),
        });
        match found {
            Some((own, words)) => {
                arguments.drain(index..index + words);
                count = Some(own);
            }
            None => index += 1,
        }
    }
    count
}

/// The C runtime that a flag for an MSVC-style compiler chooses, even through `-Xcompiler`.
pub fn crt_of_flag(flag: &str) -> Option<Crt> {
    let passed = ["-Xcompiler=", "--compiler-options="].iter().find_map(|prefix| flag.strip_prefix(prefix));
    passed.unwrap_or(flag).split(',').find_map(|word| match word.strip_prefix(['/', '-'])? {
        name @ ("MD" | "MDd" | "MT" | "MTd") => {
            Some(Crt { dynamic: name.starts_with("MD"), debug: name.ends_with('d') })
        }
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_goes_where_its_flag_goes() {
        let flags: Vec<String> =
            "-Wall -Xptxas -O1 -include a.h -Xsycl-target-backend=spir64_gen -g -DX --use_fast_math -Xclang -DY"
                .split(' ')
                .map(String::from)
                .collect();
        assert_eq!(select(&flags, &[Audience::Host]), ["-Wall", "-Xclang", "-DY"]);
        assert_eq!(select(&flags, &[Audience::Nvcc]), ["-Xptxas", "-O1", "--use_fast_math"]);
        assert_eq!(select(&flags, &[Audience::Sycl]), ["-Xsycl-target-backend=spir64_gen", "-g"]);
        assert_eq!(select(&flags, &[Audience::Preprocessor]), ["-include", "a.h", "-DX"]);
    }

    #[test]
    fn nvcc_gets_its_own_options_in_each_spelling() {
        let of_nvcc = "--ftz true -ftz true --ftz=true -rdc=true -t 4 -default-stream per-thread -Werror reorder \
            -Werror=all-warnings -std c++17 --split-compile 2";
        let of_host = "-Werror -Werror=reorder -std=c++17 -MT -Wall -Werror";
        let flags: Vec<String> = format!("{of_host} {of_nvcc}").split(' ').map(String::from).collect();
        assert_eq!(select(&flags, &[Audience::Nvcc]).join(" "), of_nvcc);
        assert_eq!(select(&flags, &[Audience::Host]).join(" "), of_host);
    }
}
