//! Writes a checkout's paths into an object that was compiled with placeholders for them.
//!
//! DWARF and code find a string by its offset, so a shorter string can take its place with zeros after it. A debugger,
//! or the program, then sees the paths that the command alone would have given.

use std::ops::Range;

use memchr::memmem;
use object::{
    BinaryFormat, CompressionFormat, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget,
    SectionKind, SymbolKind,
};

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
        if [".debug_str", ".debug_line_str"].contains(&name) || has_narrow_strings(&section) {
            tables.push(range.offset as usize..(range.offset + range.compressed_size) as usize);
        }
    }
    Some(tables)
}

/// Compilers name such a section after the width of its characters.
fn has_narrow_strings(section: &object::Section<'_, '_>) -> bool {
    section.kind() == SectionKind::ReadOnlyString && section.name().is_ok_and(|name| name.contains(".str1."))
}

/// Whether `portable`, once relocated, is the program that `real` is. If so, neither the length of a path nor its
/// characters went into the code, and the same holds for any other path.
pub(super) fn is_equivalent(real: &[u8], portable: &[u8], roots: &[Root]) -> bool {
    let mut relocated = portable.to_vec();
    relocate(&mut relocated, roots) == Relocation::Done
        && sections(real).is_some_and(|real| Some(real) == sections(&relocated))
}

/// A section, with no trace of where the strings lie that it refers to.
#[derive(PartialEq)]
struct Section<'a> {
    name: &'a [u8],
    size: u64,
    data: &'a [u8],
    /// Each with its place and its addend.
    references: Vec<(u64, RelocationFlags, Referent<'a>, i64)>,
}

#[derive(PartialEq)]
enum Referent<'a> {
    Text(&'a [u8]),
    Symbol(usize),
}

fn sections(bytes: &[u8]) -> Option<Vec<Section<'_>>> {
    let object = object::File::parse(bytes).ok()?;
    let mut sections = Vec::new();
    for section in object.sections() {
        if has_narrow_strings(&section) || section.kind() == SectionKind::Metadata {
            continue;
        }
        let mut references = Vec::new();
        for (place, relocation) in section.relocations() {
            let RelocationTarget::Symbol(index) = relocation.target() else { return None };
            let (symbol, addend) = (object.symbol_by_index(index).ok()?, relocation.addend());
            let home = symbol.section_index().and_then(|index| object.section_by_index(index).ok());
            let (referent, addend) = match home.filter(has_narrow_strings) {
                None => (Referent::Symbol(index.0), addend),
                Some(strings) => {
                    // An assembler names a string by its section only where nothing is added to its address.
                    let (start, addend) = match symbol.kind() {
                        SymbolKind::Section => (usize::try_from(addend).ok()?, 0),
                        _ => (symbol.address() as usize, addend),
                    };
                    (Referent::Text(strings.data().ok()?.get(start..)?.split(|&byte| byte == 0).next()?), addend)
                }
            };
            references.push((place, relocation.flags(), referent, addend));
        }
        let (name, size, data) = (section.name_bytes().ok()?, section.size(), section.data().ok()?);
        sections.push(Section { name, size, data, references });
    }
    Some(sections)
}
