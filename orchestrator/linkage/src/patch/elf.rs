//! The symbol and section tables of an ELF object.

use object::elf::{self, SectionHeader64, Sym64};
use object::read::elf::{ElfFile64, FileHeader, SectionHeader};
use object::{LittleEndian as LE, SectionIndex, U32, pod};

use super::{Tables, add_string};
use crate::read::hooks::Location;

pub(super) struct Elf {
    bytes: Vec<u8>,
    headers: Vec<SectionHeader64<LE>>,
    headers_offset: usize,
    section_names: usize,
    symbols: Vec<Sym64<LE>>,
    symbols_section: usize,
    strings: Vec<u8>,
    strings_section: usize,
    /// By symbol, its section's number where 16 bits cannot hold that.
    numbers: Vec<U32<LE>>,
    numbers_section: Option<usize>,
    /// Where the names of LTO sections start.
    lto_names: Vec<usize>,
}

impl Elf {
    pub(super) fn new(file: &ElfFile64<'_, LE>) -> Option<Self> {
        let (bytes, table) = (file.data(), file.elf_symbol_table());
        let headers: Vec<SectionHeader64<LE>> = file.elf_section_table().iter().copied().collect();
        let numbers_section = Some(table.shndx_section().0).filter(|&index| index != 0);
        let numbers = match numbers_section {
            Some(index) => headers.get(index)?.data_as_array(LE, bytes).ok()?.to_vec(),
            None => vec![U32::new(LE, 0); table.len()],
        };
        Some(Self {
            bytes: bytes.to_vec(),
            headers_offset: usize::try_from(file.elf_header().e_shoff(LE)).ok()?,
            section_names: file.elf_header().shstrndx(LE, bytes).ok()? as usize,
            symbols: table.symbols().to_vec(),
            symbols_section: table.section().0,
            strings: headers.get(table.string_section().0)?.data(LE, bytes).ok()?.to_vec(),
            strings_section: table.string_section().0,
            headers,
            numbers,
            numbers_section,
            lto_names: Vec::new(),
        })
    }

    fn append(&mut self, section: usize, contents: &[u8]) -> Option<()> {
        self.bytes.resize(self.bytes.len().next_multiple_of(8), 0);
        let header = self.headers.get_mut(section)?;
        header.sh_offset.set(LE, self.bytes.len() as u64);
        header.sh_size.set(LE, contents.len() as u64);
        self.bytes.extend(contents);
        Some(())
    }
}

impl Tables for Elf {
    fn import(&mut self, symbol: usize) -> Option<()> {
        self.numbers.get_mut(symbol)?.set(LE, 0);
        let symbol = self.symbols.get_mut(symbol)?;
        let kind = if symbol.st_type() == elf::STT_TLS { elf::STT_TLS } else { elf::STT_NOTYPE };
        *symbol = Sym64 { st_name: symbol.st_name, ..Sym64::default() };
        symbol.set_st_info(elf::STB_GLOBAL, kind);
        Some(())
    }

    fn strengthen(&mut self, symbol: usize) -> Option<()> {
        let symbol = self.symbols.get_mut(symbol)?;
        symbol.set_st_info(elf::STB_GLOBAL, symbol.st_type());
        Some(())
    }

    fn alias(&mut self, symbol: usize, name: &str) -> Option<()> {
        const VISIBILITY: u8 = 3;
        let original = *self.symbols.get(symbol)?;
        self.symbols.push(Sym64 { st_other: original.st_other & !VISIBILITY, ..original });
        self.numbers.push(*self.numbers.get(symbol)?);
        self.rename(self.symbols.len() - 1, name)
    }

    fn rename(&mut self, symbol: usize, name: &str) -> Option<()> {
        self.symbols.get_mut(symbol)?.st_name.set(LE, add_string(&mut self.strings, name)?);
        Some(())
    }

    fn rename_section(&mut self, _: SectionIndex, _: &str) -> Option<()> {
        Some(())
    }

    fn add_function(&mut self, name: &str, (section, offset): Location) -> Option<()> {
        let small = u16::try_from(section.0).ok().filter(|&number| number < elf::SHN_LORESERVE);
        let mut symbol = Sym64::default();
        symbol.set_st_info(elf::STB_GLOBAL, elf::STT_FUNC);
        symbol.st_shndx.set(LE, small.unwrap_or(elf::SHN_XINDEX));
        symbol.st_value.set(LE, offset);
        self.symbols.push(symbol);
        self.numbers.push(U32::new(LE, if small.is_some() { 0 } else { section.0 as u32 }));
        self.rename(self.symbols.len() - 1, name)
    }

    fn empty(&mut self, section: SectionIndex) -> Option<()> {
        for (index, header) in self.headers.iter_mut().enumerate() {
            let relocates_it = header.sh_type(LE) == elf::SHT_RELA && header.sh_info(LE) as usize == section.0;
            if index == section.0 || relocates_it {
                header.sh_size.set(LE, 0);
            }
        }
        Some(())
    }

    fn hide_lto(&mut self, section: SectionIndex) -> Option<()> {
        self.lto_names.push(self.headers.get(section.0)?.sh_name(LE) as usize);
        Some(())
    }

    fn finish(mut self) -> Option<Vec<u8>> {
        let symbols = std::mem::take(&mut self.symbols);
        self.append(self.symbols_section, pod::bytes_of_slice(&symbols))?;
        let strings = std::mem::take(&mut self.strings);
        self.append(self.strings_section, &strings)?;
        if let Some(section) = self.numbers_section {
            let numbers = std::mem::take(&mut self.numbers);
            self.append(section, pod::bytes_of_slice(&numbers))?;
        }
        // The plugin knows its sections by their names, and their flags keep them out of the image.
        let names = self.headers.get(self.section_names)?.sh_offset(LE) as usize;
        for name in self.lto_names {
            *self.bytes.get_mut(names + name + ".gnu.".len())? = b'_';
        }
        let headers = pod::bytes_of_slice(&self.headers);
        self.bytes.get_mut(self.headers_offset..)?.get_mut(..headers.len())?.copy_from_slice(headers);
        Some(self.bytes)
    }
}
