//! Takes the results of compiles from the user's cache, for those who ask.
//!
//! No compiler says where it looked for a header in vain. So a result is kept under every place that an `#include` in
//! its files could mean, along the folders of its command.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use opforge_engine::{Cache, CacheClient, CacheRequest, Disk, Hasher, RealDisk, Scope};

use crate::command::{entries, kind_of};
use crate::error::show;
use crate::guard::{Search, places_meant};
use crate::manifest::{CONSOLE, EdgeId, Flag, Word};
use crate::paths::to_path;
use crate::scan::Scan;

pub struct Caching {
    pub cache: Cache,
    pub scope: Judge,
}

/// Where the result of a command holds, given its directory and the files that it read.
pub type Judge = Box<dyn Fn(&[u8], &Path, &[PathBuf]) -> Scope + Send + Sync>;

pub(crate) struct Lender {
    client: CacheClient,
    scope: Judge,
    directory: PathBuf,
}

/// One compile that is about to run.
pub(super) struct Loan {
    lender: Arc<Lender>,
    request: CacheRequest,
    command: Vec<u8>,
    search: Search,
    start: i64,
}

impl Lender {
    pub(crate) fn new(Caching { cache, scope }: Caching) -> Option<Arc<Self>> {
        Some(Arc::new(Self { client: CacheClient::new(cache), scope, directory: std::env::current_dir().ok()? }))
    }

    /// `None` unless it is one plain command of a compiler that writes a depfile.
    pub(super) fn loan(self: &Arc<Self>, scan: &mut Scan, edge: EdgeId) -> Option<Loan> {
        let (graph, own) = (&scan.graph, scan.graph.manifest[edge]);
        let [command, deps, depfile, response_file] =
            [Word::COMMAND, Word::DEPS, Word::DEPFILE, Word::RSPFILE].map(|name| graph.manifest.binding(edge, name));
        let is_plain =
            own.is(Flag::Compiles) && !own.is(Flag::Generator) && own.pool != CONSOLE && own.dyndep().is_none();
        // Fortran's compilers write module files that nobody declares.
        let is_fortran = |name: &[u8]| ["fortran", "flang", "ifx"].iter().any(|part| show(name).contains(part));
        let is_compile = entries(graph.manifest.word(own.programs)).any(|name| kind_of(name) != 0 && !is_fortran(name))
            && command.split(u8::is_ascii_whitespace).any(|word| word == b"-c" || word == b"-dc");
        let has_shell = command.iter().any(|byte| b"&;|<>`$*?\n".contains(byte));
        (is_plain && is_compile && !has_shell && deps == b"gcc" && response_file.is_empty()).then_some(())?;

        let tools = [scan.programs.hash(graph, &mut scan.logs.database, &own), scan.programs.variables(&own)];
        let key = Hasher::default().field(&command).list(tools.map(u64::to_le_bytes)).finish();
        let absolute = |path: &[u8]| self.directory.join(to_path(path));
        let [declared, ..] = graph.input_groups(edge);
        let inputs = declared.iter().map(|&node| absolute(graph.path(node))).collect();
        let outputs = graph.outputs(edge).iter().map(|&node| graph.path(node)).chain([&depfile[..]]).map(absolute);
        let request = CacheRequest { key, directory: self.directory.clone(), inputs, outputs: outputs.collect() };
        let search = Search::of(graph.manifest.word(own.search));
        Some(Loan { lender: self.clone(), request, command, search, start: RealDisk.now() })
    }
}

impl Loan {
    /// Returns what the command printed.
    pub(super) fn restore(&self) -> Option<Vec<u8>> {
        self.lender.client.restore(&self.request)
    }

    pub(super) fn keep(&self, headers: &[Vec<u8>], output: &[u8]) {
        let Lender { client, scope, directory } = &*self.lender;
        let read: Vec<PathBuf> = headers.iter().map(|path| directory.join(to_path(path))).collect();
        let places = places_meant(directory, &read, &self.search);
        let scope = scope(&self.command, directory, &read);
        client.keep(&self.request, self.start, scope, [&read, &places], output);
    }
}
