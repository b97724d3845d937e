//! Hashes the programs that a command runs, its response files, and the variables that its compiler reads.

use std::env;
use std::fs::{self, File};
use std::io::Read;
use std::path::PathBuf;

use opforge_base::LAUNCHERS;
use opforge_toolchains::variables_of_script;
use rustc_hash::FxHashMap;

use super::search::expand;
use crate::command::{entries, kind_of};
use crate::disk::{self, Stamp, Time};
use crate::error::show;
use crate::flag::Flag;
use crate::graph::Graph;
use crate::logs::{Database, FileRecord};
use crate::manifest::{Edge, EdgeId, Manifest, Word};
use crate::names::{hash, hash_numbers};
use crate::paths::{HOST, split, tidied, to_bytes, to_path};

const GNU_VARIABLES: [&str; 25] = [
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "OBJC_INCLUDE_PATH",
    "LIBRARY_PATH",
    "GCC_EXEC_PREFIX",
    "COMPILER_PATH",
    "CCC_OVERRIDE_OPTIONS",
    "SDKROOT",
    "NVCC_PREPEND_FLAGS",
    "NVCC_APPEND_FLAGS",
    "NVCC_CCBIN",
    "PTXAS_FLAGS",
    "CUDAFE_FLAGS",
    "INCLUDES",
    "SYSTEM_INCLUDES",
    "LIBRARIES",
    "__INTEL_PRE_CFLAGS",
    "__INTEL_POST_CFLAGS",
    "ICXCFG",
    "ICPXCFG",
    "SYCL_PROGRAM_COMPILE_OPTIONS",
    "SYCL_PROGRAM_LINK_OPTIONS",
    "CL_CONFIG_CPU_TARGET_ARCH",
    "LD_RUN_PATH",
];
const MSVC_VARIABLES: [&str; 7] = ["INCLUDE", "EXTERNAL_INCLUDE", "CL", "_CL_", "LIB", "LINK", "_LINK_"];

pub(crate) struct Programs {
    path: Vec<PathBuf>,
    /// The current directory, with a slash after it.
    here: Vec<u8>,
    /// By name: the files behind a program.
    files: FxHashMap<Vec<u8>, Vec<Vec<u8>>>,
    /// By name: for a compiler's wrapper, a hash of the variables that it names, if any is set.
    wrapper_variables: FxHashMap<Vec<u8>, u64>,
    /// By list.
    hashes: FxHashMap<Word, u64>,
    /// For gcc and its kind, and for cl and its kind.
    variables: [u64; 2],
}

impl Programs {
    pub(crate) fn new() -> Self {
        // A variable that is not set adds nothing, so that one more in these lists rebuilds nothing.
        let of = |name: &&'static str| env::var_os(name).filter(|value| !value.is_empty()).map(|value| (*name, value));
        let sum = |names: &[&'static str]| {
            let hashes =
                names.iter().filter_map(of).map(|(name, value)| [hash(name.as_bytes()), hash(to_bytes(&value))]);
            hashes.fold(0_u64, |sum, pair| sum.wrapping_add(hash_numbers(&pair)))
        };
        Self {
            path: env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect(),
            here: [&tidied(to_bytes(&env::current_dir().unwrap_or_default())), &b"/"[..]].concat(),
            files: FxHashMap::default(),
            wrapper_variables: FxHashMap::default(),
            hashes: FxHashMap::default(),
            variables: [sum(&GNU_VARIABLES), sum(&GNU_VARIABLES) ^ sum(&MSVC_VARIABLES)],
        }
    }

    pub(crate) fn variables(&self, edge: &Edge) -> u64 {
        if edge.is(Flag::Compiles) { self.variables[usize::from(edge.is(Flag::Msvc) || cfg!(windows))] } else { 0 }
    }

    /// The hash of its programs, as they were when this run first asked.
    pub(crate) fn hash(&mut self, graph: &Graph, database: &mut Database, edge: &Edge) -> u64 {
        match self.hashes.get(&edge.programs) {
            Some(&hash) => hash,
            None => self.hash_after(graph, database, edge, Time::MAX),
        }
    }

    /// As they are now, after a command that began at `start`. If one was replaced meanwhile, it matches nothing.
    pub(crate) fn hash_after(&mut self, graph: &Graph, database: &mut Database, edge: &Edge, start: Time) -> u64 {
        let (mut contents, mut has_raced) = (Vec::new(), false);
        for name in entries(graph.manifest.word(edge.programs)) {
            let response_file = name.strip_prefix(b"@");
            // One that the build makes is a dependency only if the build file says so.
            let node = graph.find(self.local(&tidied(response_file.unwrap_or(name))));
            let node = node.filter(|_| is_path(name) || response_file.is_some());
            if node.is_some_and(|node| graph.is_generated(node)) {
                continue;
            }
            if response_file.is_some() {
                expand(&[show(name).into_owned()], |path, text| {
                    // A command may write a response file in the build directory, and then use it.
                    let is_outside = HOST.is_absolute(self.local(path)) || path.starts_with(b"..");
                    has_raced |= is_outside && disk::stat(path).is_ok_and(|stamp| stamp.changed > start);
                    contents.push(hash(text));
                });
                continue;
            }
            for path in &self.files_of(name).to_vec() {
                let stamp = disk::stat(path).unwrap_or_default();
                // A command may make a program in the build's directory, and run it.
                has_raced |= stamp.changed > start && HOST.is_absolute(self.local(path));
                contents.extend(stamp.exists().then(|| content(database, path, stamp)));
            }
            contents.extend(self.wrapper_variables.get(name));
        }
        let hash = hash_numbers(&contents);
        self.hashes.insert(edge.programs, hash);
        hash ^ u64::from(has_raced)
    }

    /// The hash of the programs alone, for a cache key that has the response files' words.
    pub(crate) fn hash_named<'a>(&mut self, database: &mut Database, names: impl Iterator<Item = &'a [u8]>) -> u64 {
        let mut contents = Vec::new();
        for name in names.filter(|name| !name.starts_with(b"@")) {
            for path in self.files_of(name) {
                contents.push(content(database, path, disk::stat(path).unwrap_or_default()));
            }
            contents.extend(self.wrapper_variables.get(name));
        }
        hash_numbers(&contents)
    }

    /// Whether one of its programs is a compiler or a linker, or a script that names one.
    pub(crate) fn runs_compiler(&mut self, manifest: &Manifest, edge: EdgeId) -> bool {
        let mut names = entries(manifest.word(manifest[edge].programs)).filter(|name| !name.starts_with(b"@"));
        names.any(|name| self.files_of(name).iter().any(|path| kind_of(path) != 0))
    }

    fn files_of(&mut self, name: &[u8]) -> &[Vec<u8>] {
        if self.files.get(name).is_none_or(Vec::is_empty) {
            let files = self.files_behind(name);
            let wrappers = files.iter().filter(|_| files.iter().any(|path| kind_of(path) != 0));
            let names = wrappers.flat_map(|path| variables_of_script(&to_path(path)));
            let of = |name: String| Some([hash(name.as_bytes()), hash(to_bytes(&env::var_os(&name)?))]);
            let values: Vec<u64> = names.filter_map(of).flatten().collect();
            if !values.is_empty() {
                self.wrapper_variables.insert(name.to_vec(), hash_numbers(&values));
            }
            self.files.insert(name.to_vec(), files);
        }
        &self.files[name]
    }

    pub(super) fn local<'a>(&self, path: &'a [u8]) -> &'a [u8] {
        path.strip_prefix(&self.here[..]).unwrap_or(path)
    }

    fn on_path(&self, name: &[u8]) -> impl Iterator<Item = Vec<u8>> {
        self.path.iter().filter_map(move |directory| executable(to_bytes(&directory.join(to_path(name)))))
    }

    fn find(&self, name: &[u8]) -> Option<Vec<u8>> {
        if is_path(name) { executable(name) } else { self.on_path(name).next() }
    }

    /// The program, and the compilers that it is known to run.
    fn files_behind(&self, name: &[u8]) -> Vec<Vec<u8>> {
        let Some(path) = self.find(name) else { return Vec::new() };
        let (own_name, mut files) = (split(&path).1, Vec::new());
        let real = fs::canonicalize(to_path(&path)).unwrap_or_default();
        // A launcher may stand on PATH under a compiler's name, and run the next of that name.
        if kind_of(name) != 0 && real.file_stem().is_some_and(|stem| LAUNCHERS.iter().any(|known| stem == *known)) {
            files.extend(
                self.on_path(own_name).find(|other| fs::canonicalize(to_path(other)).is_ok_and(|its| its != real)),
            );
        } else if own_name.starts_with(b"nvcc") {
            files.extend(self.find(if cfg!(windows) { b"cl" } else { b"gcc" }));
        }
        let (mut script, mut mark) = (Vec::new(), [0; 2]);
        if let Ok(mut file) = File::open(to_path(&path))
            && file.read_exact(&mut mark).is_ok_and(|()| mark == *b"#!")
        {
            let _ = file.take(16 << 10).read_to_end(&mut script);
        }
        let words = script.split(|byte| byte.is_ascii_whitespace() || b"\"'=;&|()".contains(byte));
        files.extend(words.filter(|word| kind_of(word) != 0).filter_map(|word| self.find(word)));
        files.push(path);
        files
    }
}

fn is_path(name: &[u8]) -> bool {
    name.iter().any(|&byte| HOST.is_separator(byte))
}

fn executable(path: &[u8]) -> Option<Vec<u8>> {
    let endings: &[&[u8]] = if cfg!(windows) { &[b".exe", b""] } else { &[b""] };
    let is_executable = |path: &Vec<u8>| {
        fs::metadata(to_path(path)).is_ok_and(|metadata| {
            #[cfg(unix)]
            return metadata.is_file() && std::os::unix::fs::MetadataExt::mode(&metadata) & 0o111 != 0;
            #[cfg(not(unix))]
            metadata.is_file()
        })
    };
    endings.iter().map(|ending| tidied(&[path, ending].concat())).find(is_executable)
}

/// A program is read again only when its stamp has changed. Its file record is apart from the one that it has as an input.
pub(super) fn content(database: &mut Database, path: &[u8], stamp: Stamp) -> u64 {
    let key = hash_numbers(&[hash(path)]);
    if let Some(file_record) = database.file_record(key).filter(|file_record| file_record.stamp == stamp) {
        return file_record.content;
    }
    let is_reliable = stamp.is_reliable(disk::file_clock());
    let content = match disk::content(path, stamp) {
        0 => hash_numbers(&[stamp.size, stamp.modified as u64]),
        content => content,
    };
    if is_reliable {
        database.set_file_record(key, FileRecord { stamp, content, ..FileRecord::default() });
    }
    content
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_content_of_a_program_is_not_kept_under_a_racy_stamp() {
        let mut database = Database::default();
        let mut is_kept = |changed| {
            content(&mut database, b"cc", Stamp { modified: 1, changed, size: 1, inode: 1 });
            database.has_unflushed()
        };
        assert!(!is_kept(disk::now() + disk::SECOND * 60));
        assert!(is_kept(1));
    }
}
