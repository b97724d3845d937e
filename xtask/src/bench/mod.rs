//! opforge beside its peer, case by case: in one run, with the same compilers and flags, and an empty cache.

mod abseil;
mod cuda;
mod dlls;
mod farm;
mod large_project;
mod manifest;
mod ninja;
mod sycl;
mod timing;
mod watch;

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Result;
use crate::processes::{command, release_opforge};

pub(crate) const USAGE: &str = "[CASE...]
    Times opforge beside its peers. The cases are sycl, sycl-foreign, checkout, cuda, abseil, dlls, ninja, manifest,
    scale, watch and farm; all of them by default. It fails if a target is missed.";

type Case = fn(&Bench) -> Result;

const CASES: [(&str, Case); 11] = [
    ("sycl", |bench| sycl::run(bench, false)),
    ("sycl-foreign", |bench| sycl::run(bench, true)),
    ("checkout", sycl::checkout),
    ("cuda", cuda::run),
    ("abseil", abseil::run),
    ("dlls", dlls::run),
    ("ninja", ninja::run),
    ("manifest", manifest::run),
    ("scale", manifest::scale),
    ("watch", watch::run),
    ("farm", farm::run),
];

/// One case's folder.
struct Bench<'a> {
    root: PathBuf,
    opforge: &'a Path,
    misses: &'a Cell<usize>,
}

pub(crate) fn run(names: &[String]) -> Result {
    if let Some(name) = names.iter().find(|name| CASES.iter().all(|(known, _)| known != name)) {
        return Err(format!("there is no case `{name}`\ncargo xtask bench {USAGE}").into());
    }
    let (scratch, misses) = (tempfile::tempdir()?, Cell::new(0));
    let opforge = release_opforge(scratch.path())?;
    for (name, case) in CASES.iter().filter(|(name, _)| names.is_empty() || names.iter().any(|own| own == name)) {
        let folder = tempfile::tempdir()?;
        println!("{name}");
        case(&Bench { root: folder.path().canonicalize()?, opforge: &opforge, misses: &misses })?;
    }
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

    /// A line of words, run in `folder`. The word `opforge` stands for the one that is measured.
    fn command(&self, folder: &str, line: &str) -> Command {
        let mut words = line.split_whitespace();
        let program = match words.next().unwrap_or_default() {
            "opforge" => self.opforge.to_owned(),
            path if path.contains('/') => self.root.join(folder).join(path),
            name => name.into(),
        };
        let mut command = command(program, &self.root.join(folder));
        command
            .args(words)
            .env("OPFORGE_CACHE_DIR", self.root.join("cache"))
            .env("CCACHE_DIR", self.root.join("ccache"));
        command
    }

    /// Reports how many times less `ours` is than `theirs`.
    fn judge(&self, what: &str, unit: &str, [ours, theirs]: [f64; 2], target: f64) {
        let (ratio, is_met) = (theirs / ours, theirs / ours >= target);
        self.misses.set(self.misses.get() + usize::from(!is_met));
        let verdict = if is_met { "met" } else { "MISSED" };
        println!(
            "  {what:44} {ours:8.2} against {theirs:8.2} {unit:3}  ratio {ratio:6.2}  target {target:.2}  {verdict}"
        );
    }
}
