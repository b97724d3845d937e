//! Finds CUDA code in prebuilt files that still needs a device link.

use camino::Utf8Path;
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection, ReadCache, ReadRef};

use crate::probed_paths::track;

/// Whether an object, or a member of an archive, was compiled with `-rdc`. Only their headers are read.
pub fn has_relocatable_device_code(path: &Utf8Path) -> bool {
    if !matches!(path.extension(), Some("a" | "lib" | "o" | "obj")) {
        return false;
    }
    let Ok(file) = std::fs::File::open(track(path)) else { return false };
    let data = &ReadCache::new(file);
    let Ok(archive) = ArchiveFile::parse(data) else { return has_section(data) };
    let mut ranges = archive.members().map_while(Result::ok).map(|member| member.file_range());
    ranges.any(|(offset, size)| has_section(data.range(offset, size)))
}

fn has_section<'a>(data: impl ReadRef<'a>) -> bool {
    // COFF cuts the name to eight letters.
    let is_relocatable = |name: &str| name.starts_with("__nv_rel");
    object::File::parse(data).is_ok_and(|file| file.sections().any(|section| section.name().is_ok_and(is_relocatable)))
}
