//! Compares the scanner with `nm`, taking each source as a library of its own.

mod objects;

use crate::{Result, sources};
use objects::{Object, stem};
use opforge_scan::{Options, Scan, Source, scan};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Stdio;
use std::time::Instant;

pub(crate) const USAGE: &str = "SOURCES [--objects DIR] [--show edges] [--time yes]
    Compiles each source with $CXX or $CC at -O0 and compares the source-to-source edges with the scanner's.
    Fails below 95% precision or 90% recall, or if a certain fact is false. --time also runs the preprocessor.";

/// From a user and a provider to one symbol that joins them.
type Edges = BTreeMap<(usize, usize), String>;

pub(crate) fn run(arguments: &[String]) -> Result {
    let sources::Arguments { sources: all, options } = sources::parse(arguments, &["--objects", "--show", "--time"])?;
    let directory = Path::new(options.get("--objects").map_or("target/scan-accuracy", String::as_str));
    let (mut sources, mut objects) = (Vec::new(), Vec::new());
    for source in all {
        match objects::build(&source, directory)? {
            Some(object) => {
                sources.push(source);
                objects.push(object);
            }
            None => println!("left out, since it does not compile: {}", source.path.display()),
        }
    }
    if sources.is_empty() {
        return Err("no source compiles".into());
    }
    let start = Instant::now();
    let scan = scan(&sources, &Options { cache_dir: None, threads: 1 });
    let seconds = start.elapsed().as_secs_f64();

    let (real, found) = (real_edges(&objects), scanned_edges(&scan));
    if options.get("--show").is_some_and(|show| show == "edges") {
        for (label, these, those) in [("missed", &real, &found), ("extra", &found, &real)] {
            for (&(from, to), symbol) in these.iter().filter(|edge| !those.contains_key(edge.0)) {
                println!("{label}: {} → {}: {symbol}", sources[from].path.display(), sources[to].path.display());
            }
        }
    }
    let errors = false_facts(&sources, &scan, &objects);
    for error in &errors {
        println!("false: {error}");
    }
    let right = found.keys().filter(|edge| real.contains_key(edge)).count();
    let percent = |total: usize| if total == 0 { 100.0 } else { 100.0 * right as f64 / total as f64 };
    let (precision, recall) = (percent(found.len()), percent(real.len()));
    let references = || scan.sources.iter().flat_map(|facts| &facts.references);
    println!(
        "{} sources, {} edges in the objects, {} scanned, {right} in both",
        sources.len(),
        real.len(),
        found.len()
    );
    println!("precision {precision:.1}%, recall {recall:.1}%");
    let certain = references().filter(|it| it.certain).count();
    println!(
        "{} references, {certain} certain; {} duplicates; {} false",
        references().count(),
        scan.duplicates.len(),
        errors.len()
    );
    println!("scanned in {seconds:.3} s on one thread");
    if options.contains_key("--time") {
        let start = Instant::now();
        for source in &sources {
            objects::compiler(source).arg("-E").stdout(Stdio::null()).status()?;
        }
        let theirs = start.elapsed().as_secs_f64();
        println!("preprocessed in {theirs:.2} s, {:.0} times as long", theirs / seconds);
    }
    if precision >= 95.0 && recall >= 90.0 && errors.is_empty() { Ok(()) } else { Err("below the target".into()) }
}

/// A weak definition counts only where there is no strong one: it is otherwise a copy that the linker drops.
fn real_edges(objects: &[Object]) -> Edges {
    let mut edges = Edges::new();
    for (from, object) in objects.iter().enumerate() {
        for symbol in &object.undefined {
            let having = |set: fn(&Object) -> &BTreeSet<String>| -> Vec<usize> {
                (0..objects.len()).filter(|&to| set(&objects[to]).contains(symbol)).collect()
            };
            let providers =
                Some(having(|it| &it.strong)).filter(|it| !it.is_empty()).unwrap_or_else(|| having(|it| &it.weak));
            edges.extend(providers.into_iter().map(|to| ((from, to), symbol.clone())));
        }
    }
    edges
}

fn scanned_edges(scan: &Scan) -> Edges {
    let mut edges = Edges::new();
    for (from, facts) in scan.sources.iter().enumerate() {
        for it in &facts.references {
            let chain: String = it.chain.iter().map(|step| format!(" → {}", step.name)).collect();
            let text = format!("{}{} (line {}{chain})", it.name, it.signature, it.place.line);
            edges.extend(it.candidates.iter().map(|id| ((from, id.source), text.clone())));
        }
    }
    edges
}

/// Failures, and the certain references, definitions and duplicates that the objects do not have.
fn false_facts(sources: &[Source], scan: &Scan, objects: &[Object]) -> Vec<String> {
    let mut errors = Vec::new();
    for ((source, facts), object) in sources.iter().zip(&scan.sources).zip(objects) {
        errors.extend(
            facts.failure.iter().map(|failure| format!("{} was not scanned: {failure}", source.path.display())),
        );
        let undefined: Vec<(String, &String)> = object.undefined.iter().map(|symbol| (stem(symbol), symbol)).collect();
        for reference in facts.references.iter().filter(|it| it.certain) {
            let name = stem(&reference.name);
            let symbols: Vec<&String> = undefined
                .iter()
                .filter(|it| it.0 == name && same_arity(it.1, &reference.signature))
                .map(|it| it.1)
                .collect();
            let defines = |source: usize| {
                symbols.iter().any(|&it| objects[source].strong.contains(it) || objects[source].weak.contains(it))
            };
            if symbols.is_empty() || !reference.candidates.iter().all(|id| defines(id.source)) {
                let chain: String = reference.chain.iter().map(|step| format!(" → {}", step.place)).collect();
                errors.push(format!("{}{chain} uses {}{}", reference.place, reference.name, reference.signature));
            }
        }
        let defined: BTreeSet<String> = object.strong.iter().chain(&object.weak).map(|symbol| stem(symbol)).collect();
        let wrong = facts.definitions.iter().filter(|it| it.certain && !defined.contains(&stem(&it.name)));
        errors.extend(wrong.map(|it| format!("{} defines {}{}", it.place, it.name, it.signature)));
    }
    for group in &scan.duplicates {
        let first = scan.definition(group[0]);
        let name = stem(&first.name);
        let mut symbols = objects[group[0].source].strong.iter().filter(|symbol| stem(symbol) == name);
        if !symbols.any(|symbol| group.iter().all(|id| objects[id.source].strong.contains(symbol))) {
            errors.push(format!("{} has a duplicate of {}{}", first.place, first.name, first.signature));
        }
    }
    errors
}

/// Compares the number of parameters and the qualifiers after them. Their types are spelled too differently.
fn same_arity(symbol: &str, signature: &str) -> bool {
    let outline = |text: &str| {
        let close = text.rfind(')')?;
        let (mut depth, mut commas) = (0, 0);
        for (at, character) in text[..close].char_indices().rev() {
            match character {
                ')' | '>' => depth += 1,
                '(' if depth == 0 => return Some((commas + usize::from(at + 1 < close), text[close..].to_owned())),
                '(' | '<' => depth -= 1,
                ',' if depth == 0 => commas += 1,
                _ => {}
            }
        }
        None
    };
    outline(symbol).is_none_or(|theirs| outline(signature) == Some(theirs))
}
