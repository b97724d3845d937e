//! What opforge itself takes on a large manifest, with nothing to do and with little.

use super::Bench;
use super::large_project::{LIBRARIES, LargeProject};
use super::timing::{milliseconds, take_turns};
use crate::Result;

const ROUNDS: usize = 15;

pub(super) fn run(bench: &Bench<'_>) -> Result {
    let project = LargeProject::build(bench, "large", LIBRARIES)?;
    project.build_with_ninja()?;
    let idle = take_turns([project.opforge("build"), project.ninja()], ["up to date", "no work"], ROUNDS, |_| Ok(()))?;
    bench.judge("no-op", "ms", milliseconds(&idle), 3.0);
    let edit = |_| bench.replace("large/src/l00700/s3.c", "return", " return");
    let edited = take_turns([project.opforge("build"), project.ninja()], ["1 compile", "[2/2]"], 5, edit)?;
    bench.report("one source edited", "ms", milliseconds(&edited), "no target");
    Ok(())
}

pub(super) fn scale(bench: &Bench<'_>) -> Result {
    let small = LargeProject::build(bench, "small", LIBRARIES)?;
    let large = LargeProject::build(bench, "large", 10 * LIBRARIES)?;
    let idle = take_turns([large.opforge("build"), small.opforge("build")], ["up to date"; 2], ROUNDS, |_| Ok(()))?;
    let [large, small] = milliseconds(&idle);
    bench.judge("no-op at ten times the size, against 12 times", "ms", [large, 12.0 * small], 1.0);
    bench.judge("its peak memory, likewise", "MiB", [idle[0].mebibytes, 12.0 * idle[1].mebibytes], 1.0);
    Ok(())
}
