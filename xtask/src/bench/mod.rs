//! opforge beside its peer, case by case: in one run, with the same compilers and flags, and an empty cache.

mod abseil;
mod cuda;
mod dlls;
mod farm;
mod kernels;
mod large_project;
mod manifest;
mod ninja;
mod ninja_cache;
mod observation;
mod own_project;
mod sycl;
mod timing;
mod torch;
mod watch;
mod wine;

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Result;
use crate::processes::{command, release_opforge};

pub(crate) const USAGE: &str = "[--keep DIRECTORY] [--project DIRECTORY RATIO] [CASE...]
    Times opforge beside its peers, and fails if a target is missed. The cases are in docs/performance.md; all run by default. --project
    times a clean build of any manifest instead, against ninja with the same commands. --keep leaves each case's files
    there, to be profiled.";

type Case = fn(&Bench) -> Result;

const CASES: &[(&str, Case)] = &[
    ("kernels", kernels::portable),
    ("kernels-gpu", kernels::one_gpu),
    ("kernels-gpus", kernels::six_gpus),
    ("kernels-merged", kernels::merged),
    ("pch", kernels::torch_headers),
    ("sycl", |bench| sycl::run(bench, false)),
    ("sycl-foreign", |bench| sycl::run(bench, true)),
    ("checkout", sycl::checkout),
    ("cuda", cuda::run),
    ("abseil", abseil::run),
    ("observation", observation::run),
    ("dlls", dlls::run),
    ("ninja", ninja::run),
    ("ninja-cache", ninja_cache::run),
    ("manifest", manifest::run),
    ("scale", manifest::scale),
    ("wine", wine::run),
    ("watch", watch::run),
    ("farm", farm::run),
    ("torch", torch::run),
];

/// One case's directory.
struct Bench<'a> {
    root: PathBuf,
    opforge: &'a Path,
    misses: &'a Cell<usize>,
}

pub(crate) fn run(mut names: &[String]) -> Result {
    let (scratch, misses) = (tempfile::tempdir()?, Cell::new(0));
    let (mut kept, mut project) = (None, None);
    loop {
        match names {
            [flag, directory, rest @ ..] if flag == "--keep" => (kept, names) = (Some(Path::new(directory)), rest),
            [flag, directory, ratio, rest @ ..] if flag == "--project" => {
                let directory = Path::new(directory).canonicalize().map_err(|error| format!("{directory}: {error}"))?;
                (project, names) =
                    (Some((directory, ratio.parse().map_err(|_| format!("`{ratio}` is no ratio"))?)), rest);
            }
            _ => break,
        }
    }
    if let Some(name) = names.iter().find(|name| CASES.iter().all(|(known, _)| known != name)) {
        return Err(format!("there is no case `{name}`\ncargo xtask bench {USAGE}").into());
    }
    let opforge = release_opforge(scratch.path())?;
    let in_directory = |name: &str, case: &dyn Fn(&Bench) -> Result| -> Result {
        let home = kept.unwrap_or(scratch.path());
        std::fs::create_dir_all(home)?;
        let root = home.canonicalize()?.join(name);
        std::fs::create_dir(&root).map_err(|error| format!("cannot create {}: {error}", root.display()))?;
        println!("{name}");
        case(&Bench { root: root.clone(), opforge: &opforge, misses: &misses })?;
        Ok(kept.map_or_else(|| std::fs::remove_dir_all(root), |_| Ok(()))?)
    };
    if let Some((directory, target)) = &project {
        in_directory("project", &|bench| own_project::run(bench, directory, *target))?;
    }
    let is_chosen = |name: &str| names.is_empty() && project.is_none() || names.iter().any(|own| own == name);
    CASES.iter().filter(|(name, _)| is_chosen(name)).try_for_each(|(name, case)| in_directory(name, case))?;
    if misses.get() == 0 { Ok(()) } else { Err(format!("targets missed: {}", misses.get()).into()) }
}

impl Bench<'_> {
    fn write(&self, path: &str, text: impl AsRef<[u8]>) -> Result {
        let path = self.root.join(path);
        path.parent().map(std::fs::create_dir_all).transpose()?;
        Ok(std::fs::write(path, text)?)
    }

    fn replace(&self, path: &str, from: &str, to: &str) -> Result {
        self.write(path, std::fs::read_to_string(self.root.join(path))?.replace(from, to))
    }

    /// Deletes one of opforge's build directories, and the cache.
    fn wipe(&self, build_dir: &str) -> Result {
        Ok([build_dir, "cache"].iter().try_for_each(|directory| std::fs::remove_dir_all(self.root.join(directory)))?)
    }

    /// A line of words, run in `directory`. The word `opforge` stands for the one that is measured.
    fn command(&self, directory: &str, line: &str) -> Command {
        let mut words = line.split_whitespace();
        let program = match words.next().unwrap_or_default() {
            "opforge" => self.opforge.to_owned(),
            path if path.contains('/') => self.root.join(directory).join(path),
            name => name.into(),
        };
        let mut command = command(program, &self.root.join(directory));
        command
            .args(words)
            .env("OPFORGE_CACHE_DIR", self.root.join("cache"))
            .env("CCACHE_DIR", self.root.join("ccache"));
        command
    }

    /// With a job for each core, as opforge has. By default it would start more.
    fn ninja(&self, directory: &str, arguments: &str) -> Command {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        with_sycl_runtime(self.command(directory, &format!("ninja -j{cores} {arguments}")))
    }

    /// `ours` must be `target` times less than `theirs`.
    fn judge(&self, what: &str, unit: &str, [ours, theirs]: [f64; 2], target: f64) {
        let is_met = theirs / ours >= target;
        self.misses.set(self.misses.get() + usize::from(!is_met));
        self.report(
            what,
            unit,
            [ours, theirs],
            &format!("target {target:.2}  {}", if is_met { "met" } else { "MISSED" }),
        );
    }

    fn report(&self, what: &str, unit: &str, [ours, theirs]: [f64; 2], verdict: &str) {
        println!("  {what:44} {ours:8.2} against {theirs:8.2} {unit:3}  ratio {:6.2}  {verdict}", theirs / ours);
    }
}

/// What icpx links has no path to its runtime, which Intel's setup script would set.
fn with_sycl_runtime(mut command: Command) -> Command {
    let directories = std::env::var_os("PATH").unwrap_or_default();
    let compiler = std::env::split_paths(&directories).find(|directory| directory.join("icpx").exists());
    command.envs(compiler.map(|directory| ("LD_LIBRARY_PATH", directory.join("../lib"))));
    command
}
