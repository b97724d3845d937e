//! The drop-in against ninja on a large graph, with nothing to do and with one source touched.

use std::fmt::Write;
use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Instant, SystemTime};

use crate::Result;
use crate::processes::{command, output, release_opforge};

pub(crate) const USAGE: &str = "[FOLDER]
    Times the ninja drop-in against ninja on 30,000 edges. A FOLDER keeps the built graph for the next run.";

const LIBRARIES: usize = 600;
const SOURCES_EACH: usize = 49;
const HEADERS: usize = 5000;
const ROUNDS: usize = 9;

pub(crate) fn run(arguments: &[String]) -> Result {
    let scratch = tempfile::tempdir()?;
    let opforge = release_opforge(scratch.path())?;
    let root = &std::path::absolute(arguments.first().map_or(scratch.path(), Path::new))?;
    let tool = |side: usize| {
        let mut tool = command([&opforge, Path::new("ninja")][side], &root.join(["ours", "theirs"][side]));
        tool.args(["ninja"].get(side..).unwrap_or_default());
        tool
    };
    if !root.join("theirs").exists() {
        generate(root)?;
        output(&mut tool(0))?;
        // Each takes over from the other with no work, so one full build serves both.
        output(command("cp", root).args(["-a", "ours", "theirs"]))?;
    }
    for (case, touched, lines) in [("no-op", None, 1), ("one source touched", Some("src/op300/kernel7.cpp"), 3)] {
        let mut samples = [Vec::new(), Vec::new()];
        // The first round only warms up.
        for _ in 0..=ROUNDS {
            touched.map(|path| File::open(root.join(path))?.set_modified(SystemTime::now())).transpose()?;
            for (side, samples) in samples.iter_mut().enumerate() {
                let log = scratch.path().join("log");
                samples.push(measure(tool(side).stdout(File::create(&log)?))?);
                if samples.len() > 1 && fs::read_to_string(&log)?.lines().count() != lines {
                    return Err(format!("{case} printed:\n{}", fs::read_to_string(&log)?).into());
                }
            }
        }
        println!("{case}");
        for (index, name) in ["wall time, ms", "CPU time, ms", "peak memory, MiB"].into_iter().enumerate() {
            let [ours, theirs] = samples.each_ref().map(|samples| {
                let mut values: Vec<f64> = samples[1..].iter().map(|sample| sample[index]).collect();
                values.sort_by(f64::total_cmp);
                values[ROUNDS / 2]
            });
            println!("  {name:18} opforge {ours:7.1}   ninja {theirs:7.1}   ratio {:.2}", theirs / ours);
        }
    }
    Ok(())
}

/// The wall time and the CPU time in milliseconds, and the peak memory in MiB.
fn measure(command: &mut Command) -> Result<[f64; 3]> {
    let start = Instant::now();
    let process = command.stdin(Stdio::null()).spawn()?.id() as i32;
    // SAFETY: `rusage` is plain numbers, for which zero is valid.
    let (mut status, mut usage): (_, libc::rusage) = (0, unsafe { std::mem::zeroed() });
    // SAFETY: both places are valid, and nothing else waits for this child.
    if unsafe { libc::wait4(process, &mut status, 0, &mut usage) } < 0 || status != 0 {
        return Err(format!("{command:?} failed").into());
    }
    let cpu = [usage.ru_utime, usage.ru_stime].map(|time| time.tv_sec as f64 * 1e3 + time.tv_usec as f64 / 1e3);
    Ok([start.elapsed().as_secs_f64() * 1e3, cpu[0] + cpu[1], usage.ru_maxrss as f64 / 1024.0])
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
