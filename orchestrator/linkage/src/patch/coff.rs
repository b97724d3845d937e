//! The symbol and section tables of a COFF object, plain or bigobj.

use object::pe::{self, AnonObjectHeaderBigobj, ImageFileHeader, ImageSectionHeader, ImageSymbolEx};
use object::{LittleEndian as LE, SectionIndex, pod};

use super::{Tables, add_string};
use crate::read::hooks::Location;

/// Where a record holds its section's number, which is the only field that is wider in a bigobj.
const SECTION_NUMBER: usize = 12;

pub(super) struct Coff {
    bytes: Vec<u8>,
    is_big: bool,
    /// Each widened to a bigobj's, auxiliary records too.
    records: Vec<ImageSymbolEx>,
    /// With the four bytes of its length.
    strings: Vec<u8>,
}

impl Coff {
    pub(super) fn new(bytes: &[u8], is_big: bool) -> Option<Self> {
        let (start, count, width) = if is_big {
            let (header, _) = pod::from_bytes::<AnonObjectHeaderBigobj>(bytes).ok()?;
            (header.pointer_to_symbol_table.get(LE), header.number_of_symbols.get(LE), pe::IMAGE_SIZEOF_SYMBOL_EX)
        } else {
            let (header, _) = pod::from_bytes::<ImageFileHeader>(bytes).ok()?;
            (header.pointer_to_symbol_table.get(LE), header.number_of_symbols.get(LE), pe::IMAGE_SIZEOF_SYMBOL)
        };
        let (table, rest) = bytes.get(start as usize..)?.split_at_checked(count as usize * width)?;
        let length = u32::from_le_bytes(*rest.first_chunk()?).max(4);
        let mut records = Vec::new();
        for record in table.chunks_exact(width) {
            let mut record = record.to_vec();
            if !is_big {
                record.splice(SECTION_NUMBER + 2..SECTION_NUMBER + 2, [0, 0]);
            }
            records.push(*pod::from_bytes::<ImageSymbolEx>(&record).ok()?.0);
        }
        Some(Self { bytes: bytes.to_vec(), is_big, records, strings: rest.get(..length as usize)?.to_vec() })
    }

    fn section(&mut self, section: SectionIndex) -> Option<&mut ImageSectionHeader> {
        let first = if self.is_big { size_of::<AnonObjectHeaderBigobj>() } else { size_of::<ImageFileHeader>() };
        let start = first + section.0.checked_sub(1)? * size_of::<ImageSectionHeader>();
        Some(pod::from_bytes_mut(self.bytes.get_mut(start..)?).ok()?.0)
    }

    /// Makes a weak external a plain one, and returns the symbol that it fell back on.
    fn take_fallback(&mut self, symbol: usize) -> Option<ImageSymbolEx> {
        let record = self.records.get_mut(symbol)?;
        if record.storage_class != pe::IMAGE_SYM_CLASS_WEAK_EXTERNAL {
            return None;
        }
        record.storage_class = pe::IMAGE_SYM_CLASS_EXTERNAL;
        record.number_of_aux_symbols = 0;
        // Relocations count auxiliary records, so this one stays, as a symbol that means nothing.
        let unused = record_of(*b"@unused\0", pe::IMAGE_SYM_ABSOLUTE, 0, pe::IMAGE_SYM_CLASS_STATIC);
        let auxiliary = std::mem::replace(self.records.get_mut(symbol + 1)?, unused);
        self.records.get(u32::from_le_bytes(*auxiliary.name.first_chunk()?) as usize).copied()
    }
}

fn record_of(name: [u8; 8], section: i32, value: u32, storage_class: u8) -> ImageSymbolEx {
    ImageSymbolEx {
        name,
        value: object::U32::new(LE, value),
        section_number: object::I32::new(LE, section),
        typ: object::U16::new(LE, 0),
        storage_class,
        number_of_aux_symbols: 0,
    }
}

impl Tables for Coff {
    fn import(&mut self, symbol: usize) -> Option<()> {
        self.take_fallback(symbol);
        // A common symbol is an undefined one with a size.
        self.records.get_mut(symbol)?.value.set(LE, 0);
        Some(())
    }

    fn strengthen(&mut self, symbol: usize) -> Option<()> {
        if let Some(fallback) = self.take_fallback(symbol) {
            let record = self.records.get_mut(symbol)?;
            record.section_number = fallback.section_number;
            record.value = fallback.value;
        }
        Some(())
    }

    fn alias(&mut self, symbol: usize, name: &str) -> Option<()> {
        self.records.push(ImageSymbolEx { number_of_aux_symbols: 0, ..*self.records.get(symbol)? });
        self.rename(self.records.len() - 1, name)
    }

    fn rename(&mut self, symbol: usize, name: &str) -> Option<()> {
        let start = add_string(&mut self.strings, name)?;
        self.records.get_mut(symbol)?.name = (u64::from(start) << 32).to_le_bytes();
        Some(())
    }

    fn rename_section(&mut self, section: SectionIndex, name: &str) -> Option<()> {
        let offset = format!("/{:\0<7}", add_string(&mut self.strings, name)?);
        self.section(section)?.name = offset.as_bytes().try_into().ok()?;
        Some(())
    }

    fn add_function(&mut self, name: &str, (section, offset): Location) -> Option<()> {
        let mut record = record_of([0; 8], section.0 as i32, offset as u32, pe::IMAGE_SYM_CLASS_EXTERNAL);
        record.typ.set(LE, pe::IMAGE_SYM_DTYPE_FUNCTION << pe::IMAGE_SYM_DTYPE_SHIFT);
        self.records.push(record);
        self.rename(self.records.len() - 1, name)
    }

    fn empty(&mut self, section: SectionIndex) -> Option<()> {
        let header = self.section(section)?;
        header.size_of_raw_data.set(LE, 0);
        header.pointer_to_raw_data.set(LE, 0);
        header.number_of_relocations.set(LE, 0);
        header.pointer_to_relocations.set(LE, 0);
        Some(())
    }

    fn hide_lto(&mut self, section: SectionIndex) -> Option<()> {
        self.section(section)?.name = *b".rdata\0\0";
        self.empty(section)
    }

    fn finish(mut self) -> Option<Vec<u8>> {
        let (start, count) = (u32::try_from(self.bytes.len()).ok()?, u32::try_from(self.records.len()).ok()?);
        for record in &self.records {
            let (before, after) = pod::bytes_of(record).split_at(SECTION_NUMBER + 2);
            self.bytes.extend(before);
            self.bytes.extend(if self.is_big { after } else { &after[2..] });
        }
        self.bytes.extend(u32::try_from(self.strings.len()).ok()?.to_le_bytes());
        self.bytes.extend(&self.strings[4..]);
        if self.is_big {
            let (header, _) = pod::from_bytes_mut::<AnonObjectHeaderBigobj>(&mut self.bytes).ok()?;
            header.pointer_to_symbol_table.set(LE, start);
            header.number_of_symbols.set(LE, count);
        } else {
            let (header, _) = pod::from_bytes_mut::<ImageFileHeader>(&mut self.bytes).ok()?;
            header.pointer_to_symbol_table.set(LE, start);
            header.number_of_symbols.set(LE, count);
        }
        Some(self.bytes)
    }
}
