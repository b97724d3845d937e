//! What all of opforge's crates share, once: file stamps and the rule for trusting them, hashes, paths, text decoding,
//! the checksummed file format, the table of languages, the target, and the types that crates pass to each other.

mod compile;
mod diagnostic;
mod digest;
pub mod directives;
mod disk;
pub mod env;
mod file_cache;
mod ids;
pub mod includes;
mod iterators;
mod kind;
mod language;
mod parallel;
pub mod paths;
pub mod stored;
pub mod symbols;
mod syntax;
mod target;
pub mod text;

pub use compile::{GpuOptions, LAUNCHERS, Macro, Passes, SyclOptions};
pub use diagnostic::{Error, Severity, StoredSeverity};
pub use digest::{Digest, Hasher};
pub use disk::{Directory, Disk, RealDisk, Stamp, StatCache, is_absence, link_to, naming};
pub use file_cache::FileCache;
pub use ids::{ByNode, NodeId};
pub use iterators::{Groups, Set, group, reach};
pub use kind::{Cycles, Exports, Kind};
pub use language::{Language, is_code, is_header, is_header_name};
pub use parallel::{cores, lock, par_for_each};
pub use paths::{is_listing, listing};
pub use syntax::Syntax;
pub use target::{Abi, Arch, Target};
pub use typed_index_collections::{TiVec, ti_vec};
