//! ELF objects and shared libraries.

use object::read::elf::{ElfFile64, SectionHeader};
use object::{Endianness, Object, ObjectSection, ObjectSymbol, SymbolSection, elf};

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

    for symbol in file.symbols().filter(|symbol| !symbol.is_local()) {
        let (name, raw) = (String::from_utf8_lossy(symbol.name_bytes()?), symbol.elf_symbol());
        let flags = match symbol.section() {
            SymbolSection::Undefined => {
                // `name@VERSION` asks for one version of a system library's symbol.
                let name = name.split('@').next().unwrap_or(&name);
                symbols.references.push(Reference { weak: symbol.is_weak(), ..Reference::new(name) });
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
            _ => Binding::Weak,
        };
        let hidden = matches!(raw.st_visibility(), elf::STV_HIDDEN | elf::STV_INTERNAL);
        symbols.definitions.push(Definition {
            size: if class == Class::Function { 0 } else { symbol.size() },
            hidden,
            // The standard library marks its whole namespace, so the copies of its templates say nothing of intent.
            marked: annotated && !hidden && !(binding == Binding::Inline && is_standard(&name)),
            ..Definition::new(name, class, binding)
        });
    }
    Ok(symbols)
}

/// What a shared library exports, or an object defines.
pub(super) fn offered<'a>(file: &'a ElfFile64<'_, Endianness>) -> impl Iterator<Item = String> + 'a {
    let symbols = if file.kind() == object::ObjectKind::Dynamic { file.dynamic_symbols() } else { file.symbols() };
    let defined = symbols.filter(|symbol| !symbol.is_local() && !symbol.is_undefined());
    defined.filter_map(|symbol| symbol.name().ok().map(str::to_owned))
}
