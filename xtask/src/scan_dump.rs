//! Prints what the scanner finds, one fact a line.

use crate::{Result, sources};
use opforge_scan::{Options, scan};
use std::io::{BufWriter, Write};
use std::time::Instant;

pub(crate) const USAGE: &str = "SOURCES [--cache DIR] [--threads N]
    Prints every fact as a line of tab-separated fields, and the time taken.";

pub(crate) fn run(arguments: &[String]) -> Result {
    let sources::Arguments { sources, options } = sources::parse(arguments, &["--cache", "--threads"])?;
    let threads = options.get("--threads").map_or(Ok(0), |threads| threads.parse())?;
    let start = Instant::now();
    let scan = scan(&sources, &Options { cache_dir: options.get("--cache").map(Into::into), threads });
    eprintln!("{} sources, {} from the cache, in {:.3} s", sources.len(), scan.cached, start.elapsed().as_secs_f64());

    let mut out = BufWriter::new(std::io::stdout().lock());
    let sure = |certain| if certain { "certain" } else { "guess" };
    for (source, facts) in sources.iter().zip(&scan.sources) {
        let mut line = |kind: &str, rest: String| writeln!(out, "{kind}\t{}\t{rest}", source.path.display());
        facts.failure.iter().try_for_each(|it| line("failure", it.to_string()))?;
        facts.missing_includes.iter().try_for_each(|it| line("missing", format!("{}\t{}", it.name, it.place)))?;
        facts.dynamic_initialiser.iter().try_for_each(|it| line("initialiser", it.to_string()))?;
        facts
            .singletons
            .iter()
            .try_for_each(|it| line("singleton", format!("{}\t{}\t{}", it.name, sure(it.certain), it.place)))?;
        facts
            .kernels
            .iter()
            .try_for_each(|it| line("kernel", format!("{}\t{}\t{}", it.name, sure(it.certain), it.place)))?;
        for it in &facts.definitions {
            line("defines", format!("{}{}\t{}\t{:?}\t{}", it.name, it.signature, sure(it.certain), it.kind, it.place))?;
        }
        for it in &facts.references {
            let providers: Vec<_> = it.candidates.iter().map(|id| sources[id.source].path.to_string_lossy()).collect();
            let chain: String = it.chain.iter().map(|step| format!(" → {}", step.name)).collect();
            let declaration = it.declaration.as_ref().map(ToString::to_string).unwrap_or_default();
            let way = format!("line {}{chain}", it.place.line);
            line(
                "uses",
                format!(
                    "{}{}\t{}\t{}\t{way}\t{declaration}",
                    it.name,
                    it.signature,
                    sure(it.certain),
                    providers.join(" ")
                ),
            )?;
        }
    }
    for group in &scan.duplicates {
        let places: Vec<String> = group.iter().map(|&id| scan.definition(id).place.to_string()).collect();
        writeln!(out, "duplicate\t{}\t{}", scan.definition(group[0]).name, places.join("\t"))?;
    }
    Ok(out.flush()?)
}
