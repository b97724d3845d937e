//! Adds the SPIR-V to a GPU's binary, where Intel's compiler puts it when it is not told to leave it out.
//!
//! The binary is an ELF file. Its sections lie in their order, each padded to 8 bytes. The last holds the names, also in
//! their order, and the headers follow it.

use object::elf::{FileHeader64, SHN_LORESERVE, SHT_REL, SHT_RELA, SHT_SYMTAB, SectionHeader64, Sym64};
use object::read::elf::FileHeader;
use object::{LittleEndian as LE, U32, U64};

const SPIRV_NAME: &[u8] = b".spv\0";
const SPIRV_TYPE: u32 = 0xFF00_0009;
const ALIGNMENT: usize = 8;

/// `None` if the binary has another form.
pub(super) fn with_spirv(binary: &[u8], spirv: &[u8]) -> Option<Vec<u8>> {
    let mut header = *FileHeader64::<LE>::parse(binary).ok()?;
    let mut sections: Vec<SectionHeader64<LE>> = header.section_headers(LE, binary).ok()?.to_vec();
    let symbols = sections.iter().position(|section| section.sh_type.get(LE) == SHT_SYMTAB)?;
    let (next, names) = (*sections.get(symbols + 1)?, *sections.last()?);
    let (index, name, offset) = (symbols as u32 + 1, next.sh_name.get(LE), next.sh_offset.get(LE) as usize);
    let new_index = |old: u32| old + u32::from(old >= index);
    let new_name = |old: u32| if old >= name { old + SPIRV_NAME.len() as u32 } else { old };

    let names_start = names.sh_offset.get(LE) as usize;
    let mut bytes = binary.get(..names_start + names.sh_size.get(LE) as usize)?.to_vec();
    let table = bytes.get_mut(sections[symbols].sh_offset.get(LE) as usize..offset)?;
    for symbol in object::slice_from_all_bytes_mut::<Sym64<LE>>(table).ok()? {
        symbol.st_name.set(LE, new_name(symbol.st_name.get(LE)));
        if symbol.st_shndx.get(LE) < SHN_LORESERVE {
            symbol.st_shndx.set(LE, new_index(symbol.st_shndx.get(LE).into()) as u16);
        }
    }
    let name_place = Some(names_start + name as usize).filter(|&place| place <= bytes.len())?;
    bytes.splice(name_place..name_place, SPIRV_NAME.iter().copied());
    let room = spirv.len().next_multiple_of(ALIGNMENT);
    bytes.splice(offset..offset, spirv.iter().copied().chain(std::iter::repeat(0)).take(room));
    bytes.resize(bytes.len().next_multiple_of(ALIGNMENT), 0);

    for (number, section) in (0..).zip(&mut sections) {
        section.sh_name.set(LE, new_name(section.sh_name.get(LE)));
        section.sh_link.set(LE, new_index(section.sh_link.get(LE)));
        if [SHT_REL, SHT_RELA].contains(&section.sh_type.get(LE)) {
            section.sh_info.set(LE, new_index(section.sh_info.get(LE)));
        }
        if number >= index {
            section.sh_offset.set(LE, section.sh_offset.get(LE) + room as u64);
        }
    }
    sections.last_mut()?.sh_size.set(LE, names.sh_size.get(LE) + SPIRV_NAME.len() as u64);
    let own = SectionHeader64 {
        sh_name: U32::new(LE, name),
        sh_type: U32::new(LE, SPIRV_TYPE),
        sh_offset: U64::new(LE, offset as u64),
        sh_size: U64::new(LE, spirv.len() as u64),
        ..sections[0]
    };
    sections.insert(index as usize, own);

    header.e_shoff.set(LE, bytes.len() as u64);
    header.e_shnum.set(LE, u16::try_from(sections.len()).ok()?);
    header.e_shstrndx.set(LE, header.e_shstrndx.get(LE) + 1);
    bytes[..size_of_val(&header)].copy_from_slice(object::bytes_of(&header));
    bytes.extend(object::bytes_of_slice(&sections));
    Some(bytes)
}
