//! COFF objects, plain and bigobj, from MSVC-style compilers and mingw.

use object::read::coff::{CoffFile, CoffHeader, ImageSymbol};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SymbolKind, SymbolSection, pe};
use rustc_hash::FxHashSet;

use super::code::{self, Copies};
use crate::names::EMULATED_TLS;
use crate::symbols::{Binding, Class, Definition, Reference, Symbols};

pub(super) fn object<'a, Header: CoffHeader>(file: &CoffFile<'a, &'a [u8], Header>) -> object::Result<Symbols> {
    let mut symbols = Symbols::default();
    let mut directives = Directives::default();
    let copies = copied_sections(file)?;
    let mut bytes = 0u64;
    for section in file.sections() {
        let name = section.name_bytes()?;
        let runs = [&b".CRT$XC"[..], b".CRT$XI", b".ctors"].iter().any(|start| name.starts_with(start));
        symbols.initialisers |= runs && section.size() > 0;
        let dropped = pe::IMAGE_SCN_MEM_DISCARDABLE | pe::IMAGE_SCN_LNK_REMOVE;
        if section.coff_section().characteristics.get(LittleEndian) & dropped == 0
            && !copies.contains(&section.index().0)
        {
            bytes += section.size();
        }
        if name == b".drectve" {
            directives.read(&opforge_base::text::decode(section.data()?));
        }
    }
    symbols.mebibytes = (bytes >> 20) as u32;

    let mut named_copies = Copies::default();
    for symbol in file.symbols().filter(|symbol| symbol.kind() != SymbolKind::Section) {
        if let Some(section) = symbol.section_index().filter(|section| copies.contains(&section.0)) {
            named_copies.entry(section).or_insert(symbol.name_bytes()?);
        }
    }
    code::read(file, &named_copies, &mut symbols)?;

    for symbol in file.symbols().filter(|symbol| symbol.is_global()) {
        let name = String::from_utf8_lossy(symbol.name_bytes()?);
        // `__attribute__((weak))` makes a name fall back on a symbol of the compiler's, which is absolute if the
        // name is only declared.
        let fallback = match symbol.coff_symbol().has_aux_weak_external() {
            true => {
                let index = file.coff_symbol_table().aux_weak_external(symbol.index())?.default_symbol();
                Some(file.symbol_by_index(index)?)
            }
            false => None,
        };
        let fallback = fallback.filter(|it| it.name_bytes().is_ok_and(|name| name.starts_with(b".weak.")));
        let (class, binding) = match fallback.as_ref().unwrap_or(&symbol).section() {
            SymbolSection::Absolute if fallback.is_some() => {
                symbols.references.push(Reference { weak: true, ..Reference::new(name) });
                continue;
            }
            // It falls back on another symbol, so it is always satisfied.
            _ if symbol.is_weak() && fallback.is_none() => (Class::Function, Binding::Inline),
            SymbolSection::Undefined => {
                let plain = name.strip_prefix("__imp_");
                let weak = directives.alternates.contains(name.as_ref());
                symbols.references.push(Reference {
                    imported: plain.is_some(),
                    weak,
                    ..Reference::new(plain.unwrap_or(&name))
                });
                continue;
            }
            SymbolSection::Section(index) => {
                let section = file.section_by_index(index)?;
                let has = |flag| section.coff_section().characteristics.get(LittleEndian) & flag != 0;
                let class = match () {
                    () if section.name_bytes()?.starts_with(b".tls") || name.starts_with(EMULATED_TLS) => {
                        Class::ThreadLocal
                    }
                    () if has(pe::IMAGE_SCN_MEM_EXECUTE) => Class::Function,
                    () if has(pe::IMAGE_SCN_MEM_WRITE) => Class::Variable,
                    () => Class::Constant,
                };
                let binding = match () {
                    () if copies.contains(&index.0) => Binding::Inline,
                    () if fallback.is_some() => Binding::Weak,
                    () => Binding::Strong,
                };
                (class, binding)
            }
            SymbolSection::Common => (Class::Variable, Binding::Common),
            _ => (Class::Constant, Binding::Inline),
        };
        if binding.can_be_overridden() {
            // It is a use too, once another library's definition wins.
            symbols.references.push(Reference::new(name.as_ref()));
        }
        let marked = directives.exports.contains(name.as_ref());
        symbols.definitions.push(Definition { marked, ..Definition::new(name, class, binding) });
    }
    let included = directives.includes.iter().map(|name| name.trim_start_matches("__imp_"));
    symbols.references.extend(included.map(|name| Reference { imported: true, ..Reference::new(name) }));
    symbols.default_libraries = directives.default_libraries;
    Ok(symbols)
}

/// The sections of which the linker keeps one copy. `/Gy` puts every function in a COMDAT, but forbids duplicates.
fn copied_sections<'a, Header: CoffHeader>(file: &CoffFile<'a, &'a [u8], Header>) -> object::Result<FxHashSet<usize>> {
    let table = file.coff_symbol_table();
    let mut copies = FxHashSet::default();
    for (index, symbol) in table.iter().filter(|(_, symbol)| symbol.has_aux_section()) {
        if table.aux_section(index)?.selection > pe::IMAGE_COMDAT_SELECT_NODUPLICATES {
            copies.extend(symbol.section().map(|section| section.0));
        }
    }
    Ok(copies)
}

/// The linker options that an object carries.
#[derive(Default)]
struct Directives {
    exports: FxHashSet<String>,
    alternates: FxHashSet<String>,
    includes: Vec<String>,
    default_libraries: Vec<String>,
}

impl Directives {
    fn read(&mut self, text: &str) {
        for directive in opforge_base::directives::parse(text) {
            let name = directive.symbol().to_owned();
            match directive.option.as_str() {
                "export" => _ = self.exports.insert(name),
                "alternatename" => _ = self.alternates.insert(name),
                "include" => self.includes.push(name),
                "defaultlib" => self.default_libraries.push(directive.value),
                _ => {}
            }
        }
    }
}
