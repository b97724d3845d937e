//! ELF objects and shared libraries.

use object::read::elf::{ElfFile64, SectionHeader};
use object::{Endianness, Object, ObjectComdat, ObjectSection, ObjectSymbol, SymbolSection, elf};

use super::Library;
use super::code::{self, Copies};
use crate::names::is_standard;
use crate::symbols::{Binding, Class, Definition, Reference, Symbols};

pub(super) fn object(file: &ElfFile64<'_, Endianness>, annotated: bool) -> object::Result<Symbols> {
    let endian = file.endian();
    let mut symbols = Symbols::default();
    let mut bytes = 0u64;
    for section in file.sections() {
        let header = section.elf_section_header();
        let runs = header.sh_type(endian) == elf::SHT_INIT_ARRAY || section.name_bytes()?.starts_with(b".ctors");
        symbols.initialisers |= runs && section.size() > 0;
        if header.sh_flags(endian) & u64::from(elf::SHF_ALLOC | elf::SHF_GROUP) == u64::from(elf::SHF_ALLOC) {
            bytes = bytes.saturating_add(section.size());
        }
    }
    symbols.mebibytes = (bytes >> 20) as u32;

    let mut copies = Copies::default();
    for group in file.comdats() {
        let name = group.name_bytes()?;
        copies.extend(group.sections().map(|section| (section, name)));
    }
    code::read(file, &copies, &mut symbols)?;
    symbols.addressed = code::addressed(file)?;

    for symbol in file.symbols().filter(|symbol| !symbol.is_local()) {
        let (name, raw) = (String::from_utf8_lossy(symbol.name_bytes()?), symbol.elf_symbol());
        let hidden = matches!(raw.st_visibility(), elf::STV_HIDDEN | elf::STV_INTERNAL);
        let flags = match symbol.section() {
            SymbolSection::Undefined => {
                // `name@VERSION` asks for one version of a system library's symbol.
                let name = name.split('@').next().unwrap_or(&name);
                symbols.references.push(Reference { weak: symbol.is_weak(), hidden, ..Reference::new(name) });
                continue;
            }
            SymbolSection::Section(index) => {
                let section = file.section_by_index(index)?;
                // A constant that holds an address is written once, by the loader.
                let loaders = if section.name_bytes()?.starts_with(b".data.rel.ro") { elf::SHF_WRITE } else { 0 };
                section.elf_section_header().sh_flags(endian) & !u64::from(loaders)
            }
            _ => u64::from(elf::SHF_WRITE),
        };
        let has = |flag: u32| flags & u64::from(flag) != 0;
        let class = match raw.st_type() {
            elf::STT_TLS => Class::ThreadLocal,
            _ if has(elf::SHF_EXECINSTR) => Class::Function,
            _ if has(elf::SHF_WRITE) => Class::Variable,
            _ => Class::Constant,
        };
        let binding = match raw.st_bind() {
            elf::STB_GLOBAL if !symbol.is_common() && !has(elf::SHF_GROUP) => Binding::Strong,
            _ if has(elf::SHF_GROUP) => Binding::Inline,
            _ if symbol.is_common() => Binding::Common,
            _ => Binding::Weak,
        };
        let name = match name.split_once('@') {
            None => name.to_string(),
            Some((plain, version)) => {
                symbols.versions.push((plain.to_owned(), version.strip_prefix('@').map(str::to_owned)));
                // Nothing new can link to a version that is not the default.
                if !version.starts_with('@') {
                    continue;
                }
                plain.to_owned()
            }
        };
        if binding.can_be_overridden() {
            // It is a use too, once another library's definition wins.
            symbols.references.push(Reference::new(&name));
        }
        symbols.definitions.push(Definition {
            size: if class == Class::Function { 0 } else { symbol.size() },
            hidden,
            // The standard library marks its whole namespace, so the copies of its templates say nothing of intent.
            marked: annotated && !hidden && !(binding == Binding::Inline && is_standard(&name)),
            ..Definition::new(name, class, binding)
        });
    }
    // `.symver` may leave the plain name beside the versioned one.
    symbols.definitions.sort_by(|a, b| a.name.cmp(&b.name));
    symbols.definitions.dedup_by(|a, b| a.name == b.name);
    Ok(symbols)
}

/// Adds what a shared library or an object offers and needs.
pub(super) fn library(file: &ElfFile64<'_, Endianness>, library: &mut Library) {
    library.is_shared = file.kind() == object::ObjectKind::Dynamic;
    let symbols = if library.is_shared { file.dynamic_symbols() } else { file.symbols() };
    for symbol in symbols.filter(|symbol| !symbol.is_local()) {
        let Ok(name) = symbol.name() else { continue };
        if !symbol.is_undefined() {
            library.names.insert(name.to_owned());
        }
        // A weak function or variable in C++ is nearly always a copy of an inline one, and no default.
        let is_default = symbol.is_weak() && (symbol.is_undefined() || !name.starts_with("_Z"));
        if is_default {
            library.optional.insert(name.to_owned());
        } else if symbol.is_undefined() {
            library.undefined.insert(name.to_owned());
        }
    }
}
