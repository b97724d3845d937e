//! What observing the tools costs a clean build: opforge against itself with `OPFORGE_OBSERVE=0`.

use super::timing::{bracket, measure};
use super::{Bench, abseil, sycl};
use crate::Result;

/// It may take 5% longer.
const TARGET: f64 = 1.0 / 1.05;

pub(super) fn run(bench: &Bench<'_>) -> Result {
    abseil::write(bench)?;
    sycl::write(bench, "ops", false)?;
    if measure(&mut bench.command("ops", "opforge doctor"))?.printed.contains("not observed") {
        return Err("tools cannot be observed here; `opforge doctor` says why".into());
    }
    for (what, project) in [("abseil", "abseil"), ("SYCL ops", "ops")] {
        let build = |directory| bench.command(project, &format!("opforge build --build-dir ../{project}-{directory}"));
        let mut unobserved = build("unobserved");
        unobserved.env("OPFORGE_OBSERVE", "0").env("OPFORGE_CACHE_DIR", bench.root.join("other-cache"));
        let wipe = || bench.wipe(&format!("{project}-observed"));
        let seconds = bracket([build("observed"), unobserved], [" compiles and "; 2], wipe)?;
        bench.judge(&format!("{what}: clean build, against unobserved"), "s", seconds, TARGET);
    }
    Ok(())
}
