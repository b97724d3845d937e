//! Keeps a large manifest's tables on disk, where they load tens of times faster than its text.
//!
//! ```text
//! header   MAGIC, which holds the version
//! table    length in bytes (u64), hash (u64), the table as it lies in memory
//! ```

use std::fs::File;
use std::io::Read;
use std::path::Path;

use bytemuck::{Pod, bytes_of, cast_slice, cast_slice_mut};
use opforge_base::stored::log_failure;
use opforge_base::{Disk, RealDisk};

use super::{Manifest, Word, parse};
use crate::disk;
use crate::error::Result;
use crate::names::hash;
use crate::paths::{own_directory, to_path};

/// Raise it with any change to a table, to the parser or to what is read from commands.
const MAGIC: &[u8; 16] = if cfg!(windows) { b"opforge-graph 2w" } else { b"opforge-graph 2\n" };
/// A smaller manifest is parsed within a millisecond.
const WORTHWHILE: u64 = 64 << 10;

/// As [`parse`] from the current directory. With `may_write`, what had to be parsed is kept for the next run.
pub(crate) fn load(file: &[u8], may_write: bool) -> Result<Manifest> {
    let guess = guess_build_directory(file);
    let path = own_directory(&guess).join(format!("ninja-graph-{:016x}", hash(file)));
    if let Some(manifest) = read(&path).filter(|manifest| manifest.is_current()) {
        return Ok(manifest);
    }
    tracing::debug!("parsing {}, since no stored form of it is current", String::from_utf8_lossy(file));
    let manifest = parse(Path::new(""), file, false)?;
    let is_large = manifest.files.iter().map(|source| source.stamp.size).sum::<u64>() >= WORTHWHILE;
    let is_reliable = manifest.files.iter().all(|source| source.is_reliable != 0);
    if may_write && is_large && is_reliable && manifest.build_directory() == guess {
        log_failure("the parsed manifest", RealDisk.write(&path, &encode(&manifest)));
    }
    Ok(manifest)
}

/// The tables belong in `builddir`, which only they can tell for certain. Generators set it at the top.
fn guess_build_directory(file: &[u8]) -> Vec<u8> {
    let mut head = Vec::new();
    // A pipe can be read only once.
    if disk::stat(file).is_ok_and(|stamp| stamp.is_file() && stamp.size > 0) {
        let _ = File::open(to_path(file)).and_then(|opened| opened.take(8 << 10).read_to_end(&mut head));
    }
    let value =
        |line: &[u8]| Some(line.strip_prefix(b"builddir")?.trim_ascii().strip_prefix(b"=")?.trim_ascii().into());
    head.split(|&byte| byte == b'\n').find_map(value).unwrap_or_default()
}

/// Gives each table to `$visit`, in the order in which they are stored.
macro_rules! tables {
    ($visit:ident, $manifest:ident) => {
        tables!($visit, $manifest: files, paths.bytes, paths.ends, paths.hashes, paths.slots, producers, backslashes,
            edges, links, defaults, words.bytes, words.ends, words.hashes, words.slots, rules, pieces, parents,
            bindings, depths, warnings)
    };
    ($visit:ident, $manifest:ident: $($($field:ident).+),+) => {
        $($visit!($manifest.$($field).+);)+
    };
}

fn encode(manifest: &Manifest) -> Vec<u8> {
    let variables: Vec<[u32; 3]> =
        manifest.variables.iter().map(|(&(scope, name), value)| [scope, name.0, value.0]).collect();
    let mut tables: Vec<&[u8]> = vec![cast_slice(&variables)];
    macro_rules! put {
        ($table:expr) => {
            tables.push(cast_slice(&$table))
        };
    }
    tables!(put, manifest);
    let mut bytes = MAGIC.to_vec();
    for table in tables {
        bytes.extend(bytes_of(&[table.len() as u64, hash(table)]));
        bytes.extend(table);
    }
    bytes
}

/// `None` if it is missing, damaged or of another version.
fn read(path: &Path) -> Option<Manifest> {
    let (mut file, mut magic) = (File::open(path).ok()?, [0; MAGIC.len()]);
    let size = file.metadata().ok()?.len();
    file.read_exact(&mut magic).ok().filter(|()| magic == *MAGIC)?;
    let variables = table::<[u32; 3]>(&mut file, size)?.into_iter();
    let variables = variables.map(|[scope, name, value]| ((scope, Word(name)), Word(value))).collect();
    let mut manifest = Manifest { variables, ..Manifest::default() };
    macro_rules! get {
        ($table:expr) => {
            $table = table(&mut file, size)?
        };
    }
    tables!(get, manifest);
    Some(manifest)
}

fn table<T: Pod>(file: &mut File, most: u64) -> Option<Vec<T>> {
    let mut header = [0_u64; 2];
    file.read_exact(cast_slice_mut(&mut header)).ok().filter(|()| header[0] <= most)?;
    let mut table: Vec<T> = bytemuck::zeroed_vec(header[0] as usize / size_of::<T>());
    file.read_exact(cast_slice_mut(&mut table)).ok()?;
    (hash(cast_slice(&table)) == header[1]).then_some(table)
}
