//! Feeds the scanner damaged copies of real sources.

#[path = "../../orchestrator/scan/tests/scan/mutate.rs"]
mod mutate;

use crate::{Result, sources};
use opforge_scan::{Language, Options, Source, scan};
use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

pub(crate) const USAGE: &str = "SOURCES [--seconds 60] [--seed 1] [--keep target/scan-fuzz]
    Scans mutated copies of the sources until one panics or takes over ten seconds. That input stays in --keep.";

const BATCH: usize = 16;

pub(crate) fn run(arguments: &[String]) -> Result {
    let sources::Arguments { sources, options } = sources::parse(arguments, &["--seconds", "--seed", "--keep"])?;
    let number = |name: &str, default| options.get(name).map_or(Ok(default), |text| text.parse::<u64>());
    let (limit, mut random) = (Duration::from_secs(number("--seconds", 60)?), mutate::Random(number("--seed", 1)?));
    let directory = Path::new(options.get("--keep").map_or("target/scan-fuzz", String::as_str));
    fs::create_dir_all(directory)?;
    let texts: Vec<Vec<u8>> = sources.iter().map(|source| fs::read(&source.path)).collect::<std::io::Result<_>>()?;
    let (start, mut runs, mut refused, mut slowest) = (Instant::now(), 0, 0, Duration::ZERO);
    while start.elapsed() < limit {
        let mut batch = Vec::new();
        for index in 0..BATCH {
            let original = random.below(sources.len());
            let path = directory.join(format!("input-{index}.cpp"));
            fs::write(&path, mutate::mutate(&texts[original], &texts[random.below(texts.len())], &mut random))?;
            let language = [sources[original].language, Language::C, Language::Sycl, Language::Cuda]
                [random.below(8).saturating_sub(4)];
            batch.push(Source { path, language, ..sources[original].clone() });
        }
        let began = Instant::now();
        let scan = std::panic::catch_unwind(|| scan(&batch, &Options { cache_dir: None, threads: 1 }));
        let scan = scan.map_err(|_| format!("an input in {} makes the scanner panic", directory.display()))?;
        slowest = slowest.max(began.elapsed());
        if slowest > Duration::from_secs(10) {
            return Err(format!("the inputs in {} take {slowest:.1?}", directory.display()).into());
        }
        runs += BATCH;
        refused += scan.sources.iter().filter(|facts| facts.failure.is_some()).count();
    }
    println!("{runs} inputs, {refused} refused with a message, no panic; the slowest {BATCH} took {slowest:.2?}");
    Ok(())
}
