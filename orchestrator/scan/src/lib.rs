//! Finds what C, C++, SYCL, CUDA and HIP sources define and use, without a compiler.
//!
//! [`scan`] takes [`Source`]s and gives [`Facts`] for each: its [`Definition`]s, the [`Reference`]s that it reaches
//! through inline and template code, its [`Singleton`]s and its SYCL [`Kernel`]s. Each reference lists the scanned
//! definitions that it may mean. The crate starts no process and prints nothing, and a missing header is only recorded.
//!
//! Some facts are guesses. Those with `certain` set are not: they hold for the unoptimised object of any compiler.
//!
//! ```
//! use opforge_scan::{Options, Source, scan};
//!
//! # let directory = tempfile::tempdir()?;
//! let write = |name: &str, text: &str| {
//!     let path = directory.path().join(name);
//!     std::fs::write(&path, text).map(|()| Source { path, ..Source::default() })
//! };
//! write("host.h", "int limit(); inline int groups(int n) { return n / limit(); }")?;
//! let sources = [
//!     write("op.cpp", "#include \"host.h\"\nint pool() { return groups(1000); }")?,
//!     write("host.cpp", "int limit() { return 256; }")?,
//! ];
//!
//! let scan = scan(&sources, &Options::default());
//! let reference = &scan.sources[0].references[0];
//! assert_eq!((&*reference.name, &*reference.chain[0].name, reference.place.line), ("limit", "groups", 2));
//! assert!(reference.certain && reference.candidates[0].source == 1);
//! # Ok::<(), std::io::Error>(())
//! ```

mod cache;
mod facts;
mod interned;
mod lex;
mod link;
mod meaning;
mod pre;
mod source;
mod store;
mod symbol;
mod syntax;

pub use facts::*;
pub use link::may_be_one_signature;
pub use source::*;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

/// Enough for the limits on nesting in an unoptimised build. Pages that are never touched cost nothing.
const STACK_BYTES: usize = 64 << 20;

/// Scans the sources in parallel. The result depends only on them and on the files that they include.
pub fn scan(sources: &[Source], options: &Options) -> Scan {
    let cache = options.cache_dir.as_deref().map(|directory| cache::Cache::open(directory, sources));
    let stale: Vec<usize> =
        (0..sources.len()).filter(|&index| !cache.as_ref().is_some_and(|it| it.has(index))).collect();
    let shared = Shared::new();
    let fresh = scan_in_parallel(sources, &stale, options.threads, cache.is_some(), &shared);
    let facts = match cache {
        Some(mut cache) => {
            cache.add(sources, fresh, &shared);
            cache.close(sources)
        }
        None => fresh.into_iter().map(|(_, facts, _)| facts).collect(),
    };
    linked(sources, facts, sources.len() - stale.len())
}

/// As [`scan`] with no cache, and for each source the files that it includes, itself among them.
pub fn scan_with_files(sources: &[Source]) -> (Scan, Vec<Vec<Arc<Path>>>) {
    let (shared, all) = (Shared::new(), (0..sources.len()).collect::<Vec<_>>());
    let present = |ids: Vec<u32>| {
        let files = ids.into_iter().map(|id| shared.files.get(id));
        files.filter(|file| file.stamp.is_some()).map(|file| file.path.clone()).collect()
    };
    let scanned = scan_in_parallel(sources, &all, 0, true, &shared).into_iter();
    let (facts, files): (Vec<_>, _) = scanned.map(|(_, facts, ids)| (facts, present(ids))).unzip();
    (linked(sources, facts, 0), files)
}

/// Matches the sources' facts with each other.
fn linked(sources: &[Source], mut facts: Vec<Facts>, cached: usize) -> Scan {
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    let fingerprints = facts.iter().map(|facts| hasher.hash_one(facts)).collect();
    let duplicates = link::link(sources, &mut facts);
    Scan { sources: facts, duplicates, fingerprints, cached }
}

/// What all threads share.
struct Shared {
    symbols: symbol::Symbols,
    files: pre::files::Files,
    macros: pre::Macros,
}

impl Shared {
    fn new() -> Self {
        Self { symbols: symbol::Symbols::new(), files: pre::files::Files::default(), macros: pre::Macros::default() }
    }

    fn failure(&self, kind: FailureKind, message: String, at: lex::Token) -> Failure {
        Failure { kind, message: message.into(), place: self.files.place(at) }
    }
}

/// For each of `wanted`, in order: its index, its facts and, if `with_files`, the files that they depend on.
fn scan_in_parallel(
    sources: &[Source],
    wanted: &[usize],
    threads: usize,
    with_files: bool,
    shared: &Shared,
) -> Vec<(usize, Facts, Vec<u32>)> {
    let next = AtomicUsize::new(0);
    let work = || {
        let (mut preprocessor, mut index) = (pre::Preprocessor::new(shared), meaning::Index::default());
        let mut results = Vec::new();
        while let Some(&number) = wanted.get(next.fetch_add(1, Ordering::Relaxed)) {
            let source = &sources[number];
            if !source.language.is_c_family() {
                results.push((number, Facts::default(), Vec::new()));
                continue;
            }
            let file = shared.files.probe(&source.path);
            let facts = (preprocessor.run(source, file))
                .and_then(|input| meaning::analyse(source, file.id, &input, &mut index, shared))
                .unwrap_or_else(|failure| Facts { failure: Some(failure), ..Facts::default() });
            let files = if with_files { preprocessor.dependencies().to_vec() } else { Vec::new() };
            results.push((number, facts, files));
        }
        results
    };
    let threads = if threads == 0 { opforge_base::cores().get() } else { threads };
    let mut results: Vec<_> = thread::scope(|scope| {
        let spawn = |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).ok();
        let workers: Vec<_> = (0..threads.min(wanted.len())).map_while(spawn).collect();
        if workers.is_empty() {
            return work();
        }
        workers.into_iter().flat_map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    });
    results.sort_unstable_by_key(|result| result.0);
    results
}
