//! Tells the tests where the programs under test are, and which tools this machine has.

use std::env;
use std::path::PathBuf;

/// Each name for `#[requires]`, with the programs that must be on PATH.
const TOOLS: &[(&str, &[&str])] = &[
    ("aarch64", &["aarch64-linux-gnu-g++", "qemu-aarch64"]),
    ("chromium", &["chromium"]),
    ("clang", &["clang++", "clang-cl", "lld-link", "llvm-readobj"]),
    ("clangd", &["clangd-19"]),
    ("cmake", &["cmake"]),
    ("gdb", &["gdb"]),
    ("git", &["git"]),
    ("graphviz", &["dot"]),
    ("icpx", &["icpx"]),
    ("make", &["make"]),
    ("meson", &["meson"]),
    ("mingw", &["x86_64-w64-mingw32-g++-posix"]),
    ("ninja", &["ninja"]),
    ("nvcc", &["nvcc"]),
    ("ocloc", &["ocloc"]),
    ("pkg_config", &["pkg-config"]),
    ("python", &["python3"]),
    ("strace", &["strace"]),
    ("wine", &["wine"]),
];

fn main() {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets it"));
    let profile = out.ancestors().nth(3).expect("it is PROFILE/build/PACKAGE/out");
    let suffix = if env::var_os("CARGO_CFG_WINDOWS").is_some() { ".exe" } else { "" };
    for (variable, name) in [("BUILT_OPFORGE", "opforge"), ("BUILT_OPFORGE_NINJA", "opforge-ninja")] {
        println!("cargo::rustc-env={variable}={}{suffix}", profile.join(name).display());
    }

    // In CI every test runs, and one that lacks a tool fails.
    let is_ci = variable("CI").is_some();
    let directories: Vec<PathBuf> =
        if is_ci { Vec::new() } else { env::split_paths(&variable("PATH").unwrap_or_default()).collect() };
    let is_found = |program: &&str| directories.iter().any(|directory| directory.join(program).is_file());
    // The lab also has sources, headers and runtimes, such as the SDK with which clang builds for Windows.
    let has_lab = is_ci || variable("OPFORGE_LAB").is_some_and(|lab| PathBuf::from(lab).is_dir());
    declare("lab", has_lab);
    for (name, programs) in TOOLS {
        declare(name, is_ci || programs.iter().all(is_found) && (has_lab || !["clang", "wine"].contains(name)));
    }
}

fn variable(name: &str) -> Option<std::ffi::OsString> {
    println!("cargo::rerun-if-env-changed={name}");
    env::var_os(name).filter(|value| !value.is_empty())
}

fn declare(name: &str, is_present: bool) {
    println!("cargo::rustc-check-cfg=cfg(has, values({name:?}))");
    if is_present {
        println!("cargo::rustc-cfg=has={name:?}");
    }
}
