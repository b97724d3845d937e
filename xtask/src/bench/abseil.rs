//! A clean build of plain C++, in which nothing can be skipped. The manifest is drafted from CMake's build.

use super::Bench;
use super::timing::{bracket, measure};
use crate::Result;

pub(super) fn write(bench: &Bench<'_>) -> Result {
    let lab = std::env::var("OPFORGE_LAB").map_err(|_| "source tests/lab/env.sh first")?;
    measure(bench.command("", "cp -r").arg(format!("{lab}/real-projects/abseil")).arg("abseil"))?;
    let configure =
        "cmake -GNinja -B../theirs -DBUILD_SHARED_LIBS=ON -DCMAKE_CXX_STANDARD=17 -DCMAKE_BUILD_TYPE=Release";
    measure(bench.command("abseil", configure).arg("-DCMAKE_CXX_FLAGS_RELEASE=-O2 -DNDEBUG"))?;
    measure(&mut bench.command("abseil", "opforge init --from ../theirs")).map(drop)
}

pub(super) fn run(bench: &Bench<'_>) -> Result {
    write(bench)?;
    let both = [bench.command("abseil", "opforge build --build-dir ../ours"), bench.ninja("theirs", "")];
    let clean = bracket(both, ["120 compiles and 65 links in", "libabsl_"], || bench.wipe("ours"))?;
    bench.judge("clean build", "s", clean, 1.0);
    Ok(())
}
