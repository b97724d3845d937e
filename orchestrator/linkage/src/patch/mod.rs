//! Changes to the symbols of an object, for what no option of a linker can say.
//!
//! The link is given a patched copy. No code or data changes and nothing moves, since the tables that grow are written
//! anew at the end of the file.

mod coff;
mod elf;

use object::read::coff::{CoffBigFile, CoffFile};
use object::read::elf::ElfFile64;
use object::{FileKind, LittleEndian, Object, ObjectComdat, ObjectSection, ObjectSymbol, SectionIndex};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::read::hooks::{self, Location};

/// These sort in the order in which they are applied. Each names a symbol as the compiler did, or as `Separate` has.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Patch {
    /// Renames the copy of an inline function or variable with all that a linker knows it by, so that it is kept.
    Separate {
        name: String,
        suffix: String,
    },
    /// Makes a weak definition or reference a plain reference, for another library to satisfy.
    Import(String),
    /// Makes a weak definition a strong one, since mingw's linker cannot export a weak one.
    Strengthen(String),
    Rename {
        name: String,
        new: String,
    },
    /// Gives a definition a second name, which is never hidden.
    Alias {
        name: String,
        alias: String,
    },
    /// Takes the initialisers and finalisers away from the loader, and gives them these names.
    Hooks(Vec<String>),
}

/// The tables of an object in one format. Symbols are known by their indices.
trait Tables {
    fn import(&mut self, symbol: usize) -> Option<()>;
    fn strengthen(&mut self, symbol: usize) -> Option<()>;
    fn alias(&mut self, symbol: usize, name: &str) -> Option<()>;
    fn rename(&mut self, symbol: usize, name: &str) -> Option<()>;
    /// For a format in which a linker may know a copy by the name of its section.
    fn rename_section(&mut self, section: SectionIndex, name: &str) -> Option<()>;
    fn add_function(&mut self, name: &str, at: Location) -> Option<()>;
    fn empty(&mut self, section: SectionIndex) -> Option<()>;
    /// Makes the linker take the machine code of a fat LTO object, where the patches are.
    fn hide_lto(&mut self, section: SectionIndex) -> Option<()>;
    fn finish(self) -> Option<Vec<u8>>;
}

/// `bytes` with `patches`, which are in order.
pub fn apply(bytes: &[u8], patches: &[Patch]) -> Result<Vec<u8>, String> {
    match patches.split_at(patches.partition_point(|patch| matches!(patch, Patch::Separate { .. }))) {
        ([], _) | (_, []) => apply_at_once(bytes, patches),
        (first, rest) => apply_at_once(&apply_at_once(bytes, first)?, rest),
    }
}

fn apply_at_once(bytes: &[u8], patches: &[Patch]) -> Result<Vec<u8>, String> {
    let patched = match FileKind::parse(bytes).map_err(|error| error.to_string())? {
        FileKind::Elf64 => ElfFile64::<LittleEndian>::parse(bytes).map(|it| patch(&it, elf::Elf::new(&it)?, patches)),
        FileKind::Coff => CoffFile::<&[u8]>::parse(bytes).map(|it| patch(&it, coff::Coff::new(bytes, false)?, patches)),
        FileKind::CoffBig => CoffBigFile::parse(bytes).map(|it| patch(&it, coff::Coff::new(bytes, true)?, patches)),
        _ => return Err("it is not a 64-bit ELF or COFF object".to_owned()),
    };
    patched
        .map_err(|error| error.to_string())?
        .ok_or_else(|| "its symbol table is not the one that was read".to_owned())
}

fn patch<'a>(file: &impl Object<'a>, mut tables: impl Tables, patches: &[Patch]) -> Option<Vec<u8>> {
    let globals = file.symbols().filter(ObjectSymbol::is_global);
    let symbols: FxHashMap<&str, usize> = globals.filter_map(|it| Some((it.name().ok()?, it.index().0))).collect();
    let index = |name: &String| symbols.get(name.as_str()).copied();
    for patch in patches {
        // An object may spell a name otherwise, as with a version, and then needs no patch.
        match patch {
            Patch::Separate { name, suffix } => separate(file, &mut tables, name, suffix)?,
            Patch::Import(name) => index(name).map_or(Some(()), |symbol| tables.import(symbol))?,
            Patch::Strengthen(name) => index(name).map_or(Some(()), |symbol| tables.strengthen(symbol))?,
            Patch::Rename { name, new } => {
                for prefix in ["", "__imp_"] {
                    if let Some(symbol) = index(&format!("{prefix}{name}")) {
                        tables.rename(symbol, &format!("{prefix}{new}"))?;
                    }
                }
            }
            Patch::Alias { name, alias } => tables.alias(index(name)?, alias)?,
            Patch::Hooks(names) => {
                let entries = hooks::entries(file).ok().filter(|entries| entries.len() == names.len())?;
                for (entry, name) in entries.iter().zip(names) {
                    tables.add_function(name, entry.function)?;
                    tables.empty(entry.table)?;
                }
            }
        }
    }
    for section in file.sections().filter(|section| section.name().is_ok_and(|name| name.starts_with(".gnu.lto_"))) {
        tables.hide_lto(section.index())?;
    }
    tables.finish()
}

fn separate<'a>(file: &impl Object<'a>, tables: &mut impl Tables, name: &str, suffix: &str) -> Option<()> {
    // mingw has `.text$NAME`, `.pdata$NAME` and `.refptr.NAME` beside it.
    let is_its = |other: &&str| {
        other
            .strip_suffix(name)
            .is_some_and(|start| start.is_empty() || start.ends_with('$') || start.ends_with(".refptr."))
    };
    for symbol in file.symbols() {
        let Some(old) = symbol.name().ok().filter(is_its) else { continue };
        tables.rename(symbol.index().0, &format!("{old}{suffix}"))?;
        // A constructor's variants share a group, which is named after none of them.
        let mut groups = file.comdats().filter(|_| old == name);
        let group = groups.find(|group| group.sections().any(|section| Some(section) == symbol.section_index()));
        if let Some(group) = group {
            tables.rename(group.symbol().0, &format!("{}{suffix}", group.name().ok()?))?;
        }
    }
    for section in file.sections() {
        if let Some(old) = section.name().ok().filter(is_its) {
            tables.rename_section(section.index(), &format!("{old}{suffix}"))?;
        }
    }
    Some(())
}

/// Adds `name` to a table of strings, and returns where it starts.
fn add_string(strings: &mut Vec<u8>, name: &str) -> Option<u32> {
    let start = u32::try_from(strings.len()).ok()?;
    strings.extend(name.as_bytes());
    strings.push(0);
    Some(start)
}
