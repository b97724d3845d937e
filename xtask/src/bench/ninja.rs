//! The drop-in against ninja on a large graph, with nothing to do and with one source touched.

use std::fmt::Write;
use std::fs::{self, File};
use std::path::Path;
use std::time::SystemTime;

use super::Bench;
use super::timing::{measure, milliseconds, take_turns};
use crate::Result;

const LIBRARIES: usize = 600;
const SOURCES_EACH: usize = 49;
const HEADERS: usize = 5000;
const ROUNDS: usize = 9;

pub(super) fn run(bench: &Bench<'_>) -> Result {
    generate(&bench.root)?;
    let both = || [bench.command("ours", "opforge ninja"), bench.command("theirs", "ninja")];
    measure(&mut both()[0])?;
    // Each takes over from the other with no work, so one full build serves both.
    measure(&mut bench.command("", "cp -a ours theirs"))?;
    let idle = take_turns(both(), ["no work to do"; 2], ROUNDS, |_| Ok(()))?;
    bench.judge("no-op", "ms", milliseconds(&idle), 5.0);
    bench.judge("its peak memory", "MiB", idle.map(|sample| sample.mebibytes), 2.0);
    let touch = |_| Ok(File::open(bench.root.join("src/op300/kernel7.cpp"))?.set_modified(SystemTime::now())?);
    bench.judge("one source touched", "ms", milliseconds(&take_turns(both(), ["[3/3]"; 2], ROUNDS, touch)?), 3.0);
    Ok(())
}

/// Each compile names about 200 headers: 120 that all share, 60 of its library's and 20 of its own. The commands only
/// write their outputs and copy a depfile.
fn generate(root: &Path) -> Result {
    let create = |path: &str, text: &str| {
        let path = root.join(path.trim_start_matches("../"));
        path.parent().map(fs::create_dir_all).transpose().and_then(|_| fs::write(path, text))
    };
    let header = |index: usize| format!("../src/include/part{:03}/detail/header_{index:04}.h", index / 50);
    (0..HEADERS).try_for_each(|index| create(&header(index), ""))?;
    let includes: String = (0..16).map(|part| format!(" -I../src/include/part{part:03}")).collect();
    let mut manifest = "rule compile
  command = : $defines $includes $flags -c $in; : > $out; exec cp $in.d $out.d
  depfile = $out.d
  deps = gcc
rule link
  command = : $in; : > $out
"
    .to_owned();
    let (mut random, mut libraries) = (fastrand::Rng::with_seed(1), String::new());
    let mut some =
        |count| (0..count).map(|_| format!(" \\\n {}", header(random.usize(120..HEADERS)))).collect::<String>();
    let common: String = (0..120).map(|index| format!(" \\\n {}", header(index))).collect();
    for library in 0..LIBRARIES {
        let (shared, mut objects) = (some(60), String::new());
        for index in 0..SOURCES_EACH {
            let source = format!("../src/op{library:03}/kernel{index}.cpp");
            let object = format!("obj/op{library:03}.dir/kernel{index}.cpp.o");
            create(&source, "")?;
            create(&format!("{source}.d"), &format!("{object}: {source}{common}{shared}{}\n", some(20)))?;
            writeln!(
                manifest,
                "build {object}: compile {source}\n  defines = -DOP{library}_EXPORTS -DUSE_XPU -DNDEBUG"
            )?;
            writeln!(
                manifest,
                "  includes ={includes}\n  flags = -O2 -std=c++17 -fPIC -Wall -Wextra -fvisibility=hidden"
            )?;
            write!(objects, " {object}")?;
        }
        writeln!(manifest, "build lib/libop{library:03}.so: link{objects}")?;
        write!(libraries, " lib/libop{library:03}.so")?;
    }
    Ok(create("ours/build.ninja", &format!("{manifest}build lib/liball.so: link{libraries}\ndefault lib/liball.so\n"))?)
}
