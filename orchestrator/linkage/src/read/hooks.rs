//! The tables of functions that run when an object is loaded or unloaded.

use object::{Object, ObjectSection, ObjectSymbol, Relocation, RelocationTarget, SectionIndex};

/// The priority of an initialiser that asks for none.
pub(crate) const NO_PRIORITY: u16 = u16::MAX;
/// Priorities up to this one belong to sanitizers, profilers and offload runtimes, which need them in each binary.
const RESERVED_PRIORITY: u16 = 100;

/// A section, and an offset in it.
pub(crate) type Location = (SectionIndex, u64);

pub(crate) struct Entry {
    pub table: SectionIndex,
    pub is_finaliser: bool,
    pub priority: u16,
    pub function: Location,
}

/// Initialisers in the order in which they run, and finalisers in the reverse of theirs.
///
/// A table that names a function of another object is left out, and so stays the loader's to run.
pub(crate) fn entries<'a>(file: &impl Object<'a>) -> object::Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for section in file.sections() {
        let Some((is_finaliser, priority)) = section.name().ok().and_then(classify) else { continue };
        if priority <= RESERVED_PRIORITY {
            continue;
        }
        let mut relocations: Vec<_> = section.relocations().collect();
        relocations.sort_by_key(|(offset, _)| *offset);
        if matches!(section.name_bytes()?, [b'.', b'c' | b'd', b't', b'o', b'r', b's', ..]) {
            relocations.reverse();
        }
        let data = section.data()?;
        let entry = |(offset, relocation): &(u64, Relocation)| {
            let RelocationTarget::Symbol(symbol) = relocation.target() else { return None };
            let symbol = file.symbol_by_index(symbol).ok()?;
            let start = symbol.address().wrapping_add_signed(addend(relocation, data, *offset));
            Some(Entry { table: section.index(), is_finaliser, priority, function: (symbol.section_index()?, start) })
        };
        let table: Option<Vec<Entry>> = relocations.iter().map(entry).collect();
        entries.extend(table.unwrap_or_default());
    }
    Ok(entries)
}

/// COFF keeps a part of the addend at the place that is relocated.
pub(super) fn addend(relocation: &Relocation, data: &[u8], offset: u64) -> i64 {
    let stored = data.get(offset as usize..).and_then(<[u8]>::first_chunk::<4>);
    match stored {
        Some(bytes) if relocation.has_implicit_addend() && relocation.size() >= 32 => {
            relocation.addend() + i64::from(i32::from_le_bytes(*bytes))
        }
        _ => relocation.addend(),
    }
}

/// Whether a section of this name holds finalisers, and its priority; `None` if it is no such table.
fn classify(name: &str) -> Option<(bool, u16)> {
    if let Some(rest) = name.strip_prefix(".CRT$XC") {
        // clang writes a priority after the letter. The plain letters are those of `#pragma init_seg`.
        let priority = match rest {
            "C" => 200,
            "L" => 400,
            "T" => NO_PRIORITY - 1,
            "U" => NO_PRIORITY,
            _ => rest.get(1..)?.parse().ok()?,
        };
        return Some((false, priority));
    }
    let name = name.strip_prefix('.')?;
    let (table, number) = match name.split_once('.') {
        Some((table, number)) => (table, Some(number.parse::<u16>().ok()?)),
        None => (name, None),
    };
    let priority = match table {
        "init_array" | "fini_array" => number.unwrap_or(NO_PRIORITY),
        "ctors" | "dtors" => NO_PRIORITY - number.unwrap_or(0),
        _ => return None,
    };
    Some((matches!(table, "fini_array" | "dtors"), priority))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_compiler_spells_a_priority_in_its_own_way() {
        for name in [".init_array.00201", ".init_array.201", ".ctors.65334", ".CRT$XCC00201"] {
            assert_eq!(classify(name), Some((false, 201)), "{name}");
        }
        for name in [".init_array", ".ctors", ".CRT$XCU"] {
            assert_eq!(classify(name), Some((false, NO_PRIORITY)), "{name}");
        }
        assert_eq!([".fini_array.00300", ".dtors.65235"].map(classify), [Some((true, 300)); 2]);
        assert_eq!([".text", ".text.12", ".CRT$XCZ", ".CRT$XLB", ".rela.init_array"].map(classify), [None; 5]);
    }
}
