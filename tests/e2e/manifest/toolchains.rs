//! Toolchain files.

use super::{NOTHING, shell};
use crate::support::*;

const PROGRAM: &str = r#"
    --- opforge.toml
    [library.ops]
    sources = "op*.cpp"
    each = "{stem}"
    [library.host]
    sources = "host.cpp"
    deps = "ops"
    when.aarch64.defines = "ARM"
    [executable.main]
    sources = "main.c"
    deps = "host"
    --- op.cpp
    int enrol(); static int place = enrol();
    --- host.cpp
    #include <string>
    static std::string names = "op";
    int enrol() { names += "s"; return 0; }
    #ifdef ARM
    static int arm = (names += " arm").size();
    #endif
    extern "C" const char* host() { return names.c_str(); }
    --- main.c
    #include <stdio.h>
    const char* host(void);
    int main(void) { printf("%s %d %s\n", host(), PINNED, __VERSION__); }
"#;

#[requires(clang, icpx, mingw, nvcc)]
#[test]
fn a_file_pins_the_tools_whatever_the_environment_says() {
    let project = Project::new(PROGRAM).with("CXX", "no-such-compiler").with("CC", "no-such-compiler");
    project.script("tools/bin/clang++", "exec clang++ -DPINNED=$PINNED \"$@\"");
    project.write(
        "tools/pins.toml",
        "cxx = 'bin/clang++'\nlinker = 'lld'\nenv = 'PINNED=1'\nflags = '-Wall'\nlink-flags = '-s'",
    );
    let pinned = ["--toolchain", "tools/pins.toml"];
    assert!(project.output_of("main", &pinned).starts_with("ops 1 Debian Clang 19"));
    assert!(shell(&project, "readelf -p .comment build/*/release/bin/main").contains("LLD"));
    assert_eq!(project.build(&pinned).actions(), NOTHING);
    project.edit("tools/pins.toml", "=1", "=2");
    assert!(project.output_of("main", &pinned).starts_with("ops 2 "));
    assert!(project.opforge(&["doctor", pinned[0], pinned[1]]).stdout.contains("tools/bin/clang++"));

    for (text, code, words) in [
        ("cxx = 'g++-1'", 1, "the toolchain file's `cxx` names `g++-1`"),
        ("cxx = 'x86_64-w64-mingw32-g++-posix'", 1, "builds for x86_64-w64-mingw32"),
        ("\ncc = 'gcc'", 2, "pins.toml:2:1"),
        ("target = 'aarch64-linux-gnu'", 2, "leave out `--target`"),
        ("sysroot = 'none'", 2, "tools/none"),
    ] {
        project.write("tools/pins.toml", text);
        project.human(&["build", pinned[0], pinned[1]]).expect(code).says(&[words]);
    }
    project.human(&["build", "--toolchain", "none.toml"]).expect(2).says(&["there is no toolchain file"]);
}

#[requires(aarch64)]
#[test]
fn a_file_describes_a_cross_compiler_whose_programs_run() {
    let project = Project::new(PROGRAM);
    project.write("arm.toml", "target = 'aarch64-linux-gnu'\nc = 'aarch64-linux-gnu-gcc'\ncxx = 'aarch64-linux-gnu-g++'\nflags = '-DPINNED=64'");
    Run::of(&mut project.command(&["build", "--toolchain", "arm.toml"])).expect(0);
    let output =
        shell(&project, "qemu-aarch64 -L /usr/aarch64-linux-gnu build/aarch64-unknown-linux-gnu/release/bin/main");
    assert!(output.starts_with("op arms 64 12."), "{output}");
}
