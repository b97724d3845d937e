//! opforge.exe's no-op on a large manifest against ninja.exe's, both under Wine.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::Bench;
use super::large_project::{LIBRARIES, LargeProject, STAND_IN};
use super::timing::{measure, milliseconds, take_turns};
use crate::Result;
use crate::processes::repository;

const ROUNDS: usize = 9;
const MOST_BUILDS: usize = 20;

pub(super) fn run(bench: &Bench<'_>) -> Result {
    let lab = PathBuf::from(std::env::var_os("OPFORGE_LAB").ok_or("this case needs the lab: . tests/lab/env.sh")?);
    // It also lays out Wine's drive.
    measure(Command::new(repository().join("tests/windows/run")).args(["--release", "--no-run"]))?;
    let target = std::env::var_os("CARGO_TARGET_DIR").map_or(repository().join("target"), PathBuf::from);
    let opforge = target.join("x86_64-pc-windows-msvc/release/opforge.exe");

    // ninja.exe takes over the logs of Linux's ninja, which starts its commands many times faster.
    LargeProject::write(bench, "large", LIBRARIES, STAND_IN)?.build_with_ninja()?;
    bench.write("large/tools/cl.c", include_str!("stand_in_cl.c"))?;
    bench.write("large/tools/model.c", "__declspec(dllexport) int model;")?;
    for line in [
        "x86_64-w64-mingw32-gcc -O2 -s -o tools/clang-cl.exe tools/cl.c",
        "cp tools/clang-cl.exe tools/lld-link.exe",
        "clang-cl /O2 /MD /Iinclude /c src/lOWNER/sZ.c /Fotools/model.obj",
        "clang-cl /MD /LD -fuse-ld=lld tools/model.c /Fetools/model.dll",
    ] {
        measure(&mut bench.command("large", line))?;
    }

    let wine = |program: &Path, arguments: &[&str]| {
        let mut command = bench.command("large", "wine");
        command.arg(program).args(arguments).env("WINEPREFIX", lab.join("windows/machine"));
        command.env("CC", r"tools\clang-cl.exe").env_remove("INCLUDE").env_remove("LIB");
        command
    };
    let both = || [wine(&opforge, &["build", "--no-cache"]), wine(&lab.join("windows/tools/bin/ninja.exe"), &[])];
    // Wine now and then fails to start a process. It takes one more build to trust the stamps of the last files.
    for _ in 0..MOST_BUILDS {
        let [mut ours, _] = both();
        if measure(&mut ours).is_ok_and(|sample| sample.printed.contains("up to date")) {
            break;
        }
    }
    let idle = take_turns(both(), ["up to date", "no work"], ROUNDS, |_| Ok(()))?;
    bench.judge("no-op", "ms", milliseconds(&idle), 1.0);
    Ok(())
}
