//! What opforge itself takes on a large manifest, with nothing to do and with little.

use super::Bench;
use super::large_project::{LIBRARIES, LargeProject, STAND_IN};
use super::timing::{measure, median, milliseconds, take_turns};
use crate::Result;

const ROUNDS: usize = 15;

const GENERATOR: &str = "
[generate.version]
command = ['sh', 'version.sh']
stdout = 'version.c'
[library.version]
sources = ['{{version}}/version.c']
";

pub(super) fn run(bench: &Bench<'_>) -> Result {
    let project = LargeProject::build(bench, "large", LIBRARIES, "gcc")?;
    project.build_with_ninja()?;
    let both = || [project.opforge("build"), project.ninja()];
    let idle = || take_turns(both(), ["up to date", "no work"], ROUNDS, |_| Ok(())).map(|it| milliseconds(&it));
    bench.judge("no-op", "ms", idle()?, 3.0);

    let edit = |round| bench.replace("large/src/l00700/s3.c", "? ", &format!("? {} + ", round + 1));
    let edited = take_turns(both(), ["1 compile and 1 link", "[2/2]"], ROUNDS, edit)?;
    bench.judge("one source edited", "ms", milliseconds(&edited), 1.2);

    let mut seconds = [Vec::new(), Vec::new()];
    for round in 0..ROUNDS {
        for (mut command, seconds) in both().into_iter().zip(&mut seconds) {
            seconds.push(measure(command.env("UNRELATED", round.to_string()))?.seconds * 1e3);
        }
    }
    bench.judge("no-op after an unrelated variable changed", "ms", seconds.map(median), 1.5);

    bench.write("large/version.sh", "echo 'int version(void) { return 1; }'\n")?;
    bench.replace("large/opforge.toml", "[library.l00000]", &format!("{GENERATOR}[library.l00000]"))?;
    measure(&mut project.opforge("build"))?;
    bench.judge("no-op with a generator", "ms", idle()?, 3.0);
    Ok(())
}

pub(super) fn scale(bench: &Bench<'_>) -> Result {
    let small = LargeProject::build(bench, "small", LIBRARIES, STAND_IN)?;
    let large = LargeProject::build(bench, "large", 10 * LIBRARIES, STAND_IN)?;
    let idle = take_turns([large.opforge("build"), small.opforge("build")], ["up to date"; 2], ROUNDS, |_| Ok(()))?;
    let [large, small] = milliseconds(&idle);
    bench.judge("no-op at ten times the size, against 12 times", "ms", [large, 12.0 * small], 1.0);
    bench.judge("its peak memory, likewise", "MiB", [idle[0].mebibytes, 12.0 * idle[1].mebibytes], 1.0);
    Ok(())
}
