//! Finds what in a source keeps its object out of the cache, or binds it to one checkout.

use std::path::Path;

use memchr::memmem;
use opforge_base::{Disk, FileCache};
use opforge_engine::{Scope, mentions};

/// Each file is searched once for all the commands of one directory.
#[derive(Default)]
pub struct Texts(FileCache<Scope>);

impl Texts {
    /// Whether a result that was made from this file is valid in any checkout, only in `directory`, or nowhere.
    pub fn scope(&self, disk: &dyn Disk, directory: &Path, path: &Path) -> Scope {
        let path = directory.join(path);
        // A device has no size or end. Whether a file may be gone is for the engine to say.
        let Some(stamp) = disk.stamp(&path).ok().flatten().filter(|stamp| stamp.size > 0) else {
            return Scope::Anywhere;
        };
        self.0.get(disk, &path, stamp, || match disk.read(&path) {
            Ok(text) if is_unrepeatable(opforge_base::text::decode(&text).as_bytes()) => Scope::Nowhere,
            Ok(text) if mentions(&text, directory) => Scope::Directory,
            Ok(_) => Scope::Anywhere,
            Err(_) => Scope::Nowhere,
        })
    }
}

/// Whether it may read the clock, or have the assembler read a file that no compiler reports.
pub(super) fn is_unrepeatable(text: &[u8]) -> bool {
    let words = ["__DATE__", "__TIME__", "__TIMESTAMP__", ".incbin", ".include \\\""];
    words.iter().any(|word| memmem::find(text, word.as_bytes()).is_some())
}
