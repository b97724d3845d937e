//! Compiles of mixed sizes under a cap, against ninja at each fixed `-j`.
//!
//! Each compile holds its memory and sleeps, so that eight can run at once on any machine. The peak is the largest sum
//! of the resident sizes of all processes under the build, sampled from outside every 10 ms.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::Result;
use crate::processes::{command, descendants, opforge, script};

pub(crate) const USAGE: &str = "[SEED]
    Times jobs of mixed sizes under a cap on memory, against ninja at each fixed -j.";

const CAP: u64 = 1000;
/// How many sources there are of each size, in MiB, and their seconds.
const MIX: [(usize, u64, f64); 3] = [(6, 420, 2.0), (8, 150, 1.5), (26, 20, 1.0)];
const SLOTS: usize = 8;

const WRAPPER: &str = r#"for source; do :; done
case " $* " in *" -MF "*)
  read -r _ size seconds < "$source"
  dd if=/dev/zero bs="$size"M count=1 2>&- | { head -c1 >/dev/null; sleep "$seconds"; } ;;
esac
exec gcc "$@""#;

pub(crate) fn run(arguments: &[String]) -> Result {
    let scratch = tempfile::tempdir()?;
    let (root, opforge) = (scratch.path(), opforge(scratch.path())?);
    let mut jobs: Vec<_> = MIX.iter().flat_map(|&(count, size, seconds)| vec![(size, seconds); count]).collect();
    fastrand::Rng::with_seed(arguments.first().map_or(Ok(0), |seed| seed.parse())?).shuffle(&mut jobs);
    let mut ninja =
        "rule cc\n command = ./cc -MD -MF $out.d -c -o $out $in\nrule ar\n command = ar rc $out $in\n".to_owned();
    for (index, (size, seconds)) in jobs.iter().enumerate() {
        fs::write(root.join(format!("s{index:02}.c")), format!("// {size} {seconds}\nint v{index};\n"))?;
        ninja += &format!("build out/{index:02}.o: cc s{index:02}.c\n");
    }
    let objects: String = (0..jobs.len()).map(|index| format!(" out/{index:02}.o")).collect();
    fs::write(root.join("build.ninja"), format!("{ninja}build out/a.a: ar{objects}\n"))?;
    script(&root.join("cc"), WRAPPER)?;

    println!("{} jobs, a cap of {CAP} MiB\n{:34} {:>7} {:>9}", jobs.len(), "", "seconds", "peak MiB");
    let mut best = None;
    let mut unlimited_fits = false;
    for slots in (1..=SLOTS).rev() {
        let _ = fs::remove_dir_all(root.join("out"));
        let (seconds, peak) = measure(&format!("ninja -j{slots}"), command("ninja", root).arg(format!("-j{slots}")))?;
        if peak <= CAP {
            // Fewer slots only take longer.
            (best, unlimited_fits) = (Some(seconds), slots == SLOTS);
            break;
        }
    }
    let best = best.filter(|_| !unlimited_fits).ok_or("the cap does not lie between ninja's -j1 and -j8")?;
    let build = |label: &str, language: &str| -> Result<bool> {
        let manifest = format!("[library.a]\nkind = 'static'\nsources = ['*.c']\nlanguage = '{language}'\n");
        fs::write(root.join("opforge.toml"), manifest)?;
        let _ = fs::remove_dir_all(root.join(language).join("obj"));
        let (seconds, peak) = measure(label, &mut capped(&opforge, root, language))?;
        println!("{:34} {:6.2}x the best -j that fits", "", seconds / best);
        Ok(peak <= CAP && seconds <= 1.15 * best)
    };
    build("opforge, first build, as C", "c")?;
    build("opforge, first build, as C++", "c++")?;
    match build("opforge, with records", "c++")? {
        true => Ok(()),
        false => Err("with records, opforge passed the cap or took over 1.15 times as long".into()),
    }
}

fn capped(opforge: &Path, root: &Path, build_dir: &str) -> Command {
    let mut command = command(opforge, root);
    command.args(["build", "--no-cache", &format!("-j{SLOTS}"), &format!("--memory={CAP}M"), "--build-dir", build_dir]);
    command.env("CC", root.join("cc")).env("CXX", root.join("cc"));
    command
}

/// The seconds, and the peak in MiB.
fn measure(label: &str, command: &mut Command) -> Result<(f64, u64)> {
    let resident = |process: u32| {
        let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
        status.split_once("VmRSS:")?.1.split_whitespace().next()?.parse::<u64>().ok()
    };
    let (start, mut peak) = (Instant::now(), 0);
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    while child.try_wait()?.is_none() {
        peak = peak.max(descendants(child.id()).into_iter().filter_map(resident).sum::<u64>() >> 10);
        std::thread::sleep(Duration::from_millis(10));
    }
    let seconds = start.elapsed().as_secs_f64();
    println!("{label:34} {seconds:7.2} {peak:9}");
    if child.wait()?.success() { Ok((seconds, peak)) } else { Err(format!("{command:?} failed").into()) }
}
