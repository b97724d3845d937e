//! A second checkout of abseil through the drop-in's cache, beside ninja with a warm ccache.

use super::Bench;
use super::timing::measure;
use crate::Result;

const COMPILES: f64 = 120.0;
const LEAST_HIT_RATE: f64 = 0.95;

pub(super) fn run(bench: &Bench<'_>) -> Result {
    let lab = std::env::var("OPFORGE_LAB").map_err(|_| "source tests/lab/env.sh first")?;
    let configure = "cmake -GNinja -DCMAKE_CXX_STANDARD=17 -DCMAKE_BUILD_TYPE=Release";
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let mut seconds = [0.0; 2];
    for checkout in ["first", "second"] {
        measure(bench.command("", "cp -r").arg(format!("{lab}/real-projects/abseil")).arg(checkout))?;
        measure(&mut bench.command(checkout, &format!("{configure} -Bours")))?;
        measure(&mut bench.command(checkout, &format!("{configure} -Btheirs -DCMAKE_CXX_COMPILER_LAUNCHER=ccache")))?;
        let mut ours = bench.command(checkout, &format!("opforge ninja -j{cores} --cache -C ours"));
        let mut theirs = bench.ninja(checkout, "-C theirs");
        theirs.env("CCACHE_BASEDIR", bench.root.join(checkout));
        seconds = [measure(&mut ours)?.seconds, measure(&mut theirs)?.seconds];
    }
    let ours = measure(&mut bench.command("", "opforge cache --message-format json"))?.printed;
    let theirs = measure(&mut bench.command("", "ccache --print-stats"))?.printed;
    let [our_hits, their_hits] = [number_after(&ours, "\"hits\":"), number_after(&theirs, "direct_cache_hit\t")];
    if their_hits < LEAST_HIT_RATE * COMPILES {
        return Err(format!("ccache did not serve the second checkout:\n{theirs}").into());
    }
    bench.judge("compiles, against the hits among them", "", [COMPILES, our_hits], LEAST_HIT_RATE);
    bench.judge("second checkout, against a warm ccache", "s", seconds, 1.0);
    Ok(())
}

fn number_after(text: &str, label: &str) -> f64 {
    let rest = text.split_once(label).map_or("", |(_, rest)| rest);
    rest.split(|character: char| !character.is_ascii_digit()).next().and_then(|it| it.parse().ok()).unwrap_or(0.0)
}
