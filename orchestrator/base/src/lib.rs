//! What all of opforge's crates share, once: file stamps and the rule for trusting them, hashes, paths, text decoding,
//! the checksummed file format and the table of languages.

mod digest;
mod disk;
pub mod env;
pub mod includes;
mod language;
mod parallel;
pub mod paths;
pub mod stored;
mod syntax;
pub mod text;

pub use digest::{Digest, Hasher};
pub use disk::{Directory, Disk, RealDisk, Stamp, StatCache, is_listing, link_to, listing, naming};
pub use language::Language;
pub use parallel::{cores, par_for_each};
pub use syntax::Syntax;
