//! Writes a checkout's paths into debug information that was compiled with placeholders for them.
//!
//! DWARF finds a string by its offset, so a shorter string can take its place with zeros after it. A debugger then
//! sees the paths that the command alone would have given.

use std::ops::Range;

use memchr::memmem;
use object::{BinaryFormat, CompressionFormat, Object, ObjectSection};

use super::checkout::Root;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Relocation {
    Done,
    /// Done, but a root was only the start of another directory's name, which no other checkout would have.
    OnlyRightHere,
    /// The placeholders may be where they cannot be seen, as in a compressed section.
    Impossible,
}

pub(super) fn relocate(object: &mut [u8], roots: &[Root]) -> Relocation {
    let Some(tables) = string_tables(object) else { return Relocation::Impossible };
    let mut relocation = Relocation::Done;
    for Root { path, placeholder, .. } in roots {
        let starts: Vec<usize> = memmem::find_iter(object, placeholder).collect();
        for start in starts.into_iter().rev() {
            let after = start + placeholder.len();
            let end = memchr::memchr(0, &object[after..]).map_or(object.len(), |length| after + length);
            let rest = object[after..end].to_vec();
            if !matches!(rest[..], [] | [b'/', ..]) {
                relocation = Relocation::OnlyRightHere;
            }
            let padding = placeholder.len() - path.len();
            let text = match tables.iter().any(|table| table.contains(&start)) {
                true => [path.as_bytes(), &rest, &vec![0; padding]].concat(),
                // Before DWARF 5 some paths stand among other data, and must keep their length.
                false => [&vec![b'/'; padding], path.as_bytes(), &rest].concat(),
            };
            object[start..end].copy_from_slice(&text);
        }
    }
    relocation
}

fn string_tables(bytes: &[u8]) -> Option<Vec<Range<usize>>> {
    let object = object::File::parse(bytes).ok().filter(|object| object.format() == BinaryFormat::Elf)?;
    let mut tables = Vec::new();
    for section in object.sections() {
        let (name, range) = (section.name().ok()?, section.compressed_file_range().ok()?);
        if range.format != CompressionFormat::None || name.starts_with(".gnu.lto_") || name.starts_with(".llvm.") {
            return None;
        }
        if [".debug_str", ".debug_line_str"].contains(&name) {
            tables.push(range.offset as usize..(range.offset + range.compressed_size) as usize);
        }
    }
    Some(tables)
}
