//! Sends each of a target's `flags` to the tools that know it.
//!
//! One library may hold C++, SYCL and CUDA, so one list serves three compilers.

use crate::intent::Crt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Audience {
    /// Macros and search paths, which every pass must agree on.
    Preprocessor,
    Host,
    Sycl,
    Nvcc,
}

/// Options whose value is the next argument, with those who read them.
const WITH_VALUE: &[(Audience, &[&str])] = &[
    (
        Audience::Preprocessor,
        &["-D", "-U", "-I", "-include", "-isystem", "-iquote", "-idirafter", "/D", "/U", "/I", "/FI", "/external:I"],
    ),
    (
        Audience::Sycl,
        &["-Xs", "-Xarch_device", "-Xarch_host", "-Xsycl-target-backend", "-Xsycl-target-frontend", "-fp-model"],
    ),
    (
        Audience::Nvcc,
        &[
            "-Xcompiler",
            "--compiler-options",
            "-Xptxas",
            "--ptxas-options",
            "-Xcudafe",
            "-Xfatbin",
            "-Xnvlink",
            "-gencode",
            "--generate-code",
            "-arch",
            "--gpu-architecture",
            "-code",
            "--gpu-code",
            "-maxrregcount",
            "--maxrregcount",
            "--threads",
            "--default-stream",
            "-diag-suppress",
            "--diag-suppress",
        ],
    ),
    (
        Audience::Host,
        &[
            "-Xclang",
            "-Xlinker",
            "-Xassembler",
            "-Xpreprocessor",
            "-mllvm",
            "--param",
            "-isysroot",
            "--sysroot",
            "-target",
        ],
    ),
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
    "--ftz",
    "--fmad",
    "--prec-",
    "-allow-unsupported-compiler",
    "--allow-unsupported-compiler",
    "-Wno-deprecated-gpu-targets",
    "--compress-mode",
    "-compress-mode",
    "--split-compile",
    "-forward-unknown",
    "--forward-unknown",
];

/// Each flag, with its value if that is a separate argument, and who it is for.
pub(crate) fn route(flags: &[String]) -> impl Iterator<Item = (Audience, &[String])> {
    let mut rest = flags;
    std::iter::from_fn(move || {
        let flag = rest.first()?.as_str();
        let name = flag.split('=').next().unwrap_or(flag);
        let listed = WITH_VALUE.iter().find(|(_, names)| names.contains(&name)).map(|(audience, _)| *audience);
        let has_value = listed.is_some() && (name == flag || name.starts_with("-Xsycl-target"));
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| flag.starts_with(prefix));
        let audience = match listed {
            Some(audience) => audience,
            None if starts(SYCL_PREFIXES) || is_driver_choice(flag) => Audience::Sycl,
            None if starts(NVCC_PREFIXES) || flag == "-G" => Audience::Nvcc,
            None if starts(WITH_VALUE[0].1) => Audience::Preprocessor,
            None => Audience::Host,
        };
        let words;
        (words, rest) = rest.split_at((1 + usize::from(has_value)).min(rest.len()));
        Some((audience, words))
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
}
