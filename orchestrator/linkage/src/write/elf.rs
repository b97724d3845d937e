//! Version scripts, stub libraries, and the code of a front.

use std::fmt::Write;

use object::write::elf::{FileHeader, SectionHeader, Sym, Writer};
use object::{Endianness, elf};

use super::{Machine, quoted};
use crate::planning::Export;
use crate::symbols::Class;

/// Exports these names and hides the rest. A quoted name is no pattern.
pub fn version_script(exports: &[Export]) -> String {
    let global = if exports.is_empty() { String::new() } else { format!("  global:\n{}", names(exports)) };
    format!("{{\n{global}  local: *;\n}};\n")
}

/// What an executable shares with its libraries. The list may not be empty.
pub fn dynamic_list(exports: &[Export]) -> String {
    format!("{{\n{}}};\n", names(exports))
}

fn names(exports: &[Export]) -> String {
    exports.iter().map(|export| format!("    \"{}\";\n", export.name)).collect()
}

/// Placeholders for a front's exports. The loader takes the body's instead; they are for other people's linkers.
pub fn filter_assembly(exports: &[Export]) -> String {
    let mut text = String::from(".section .note.GNU-stack,\"\",%progbits\n");
    for Export { name, class, size, .. } in exports {
        let (section, kind) = match class {
            Class::Function => (".text", "function"),
            Class::ThreadLocal => (".section .tbss,\"awT\",%nobits", "object"),
            Class::Variable | Class::Constant => (".bss", "object"),
        };
        let (name, room) = (quoted(name), size.max(&4));
        let _ = writeln!(
            text,
            "{section}\n.balign 16\n.globl {name}\n.type {name},%{kind}\n.size {name},{size}\n{name}:\n.zero {room}"
        );
    }
    text
}

/// A shared library with a name and a symbol table but no contents, for linking against.
pub fn stub_library(soname: &str, exports: &[Export], machine: Machine) -> Result<Vec<u8>, String> {
    const ALIGN: u64 = 64;
    let data = elf::SHF_ALLOC | elf::SHF_WRITE;
    let kinds = [
        (".text", elf::SHF_ALLOC | elf::SHF_EXECINSTR, elf::STT_FUNC),
        (".bss", data, elf::STT_OBJECT),
        (".tbss", data | elf::SHF_TLS, elf::STT_TLS),
    ];

    let mut bytes = Vec::new();
    let mut writer = Writer::new(Endianness::Little, true, &mut bytes);
    writer.reserve_file_header();
    let sections = kinds.map(|(name, ..)| (writer.add_section_name(name.as_bytes()), writer.reserve_section_index()));
    writer.reserve_dynsym_section_index();
    writer.reserve_dynstr_section_index();
    writer.reserve_dynamic_section_index();
    writer.reserve_shstrtab_section_index();
    let soname = writer.add_dynamic_string(soname.as_bytes());
    writer.reserve_null_dynamic_symbol_index();
    // Each gets an address of its own, or linkers would take them for aliases.
    let mut end = ALIGN;
    let symbols = exports.iter().map(|export| {
        let kind = match export.class {
            Class::Function => 0,
            Class::Variable | Class::Constant => 1,
            Class::ThreadLocal => 2,
        };
        let address = end;
        end += (export.size + 1).next_multiple_of(ALIGN);
        writer.reserve_dynamic_symbol_index();
        Sym {
            name: Some(writer.add_dynamic_string(export.name.as_bytes())),
            section: Some(sections[kind].1),
            st_info: elf::STB_GLOBAL << 4 | kinds[kind].2,
            st_other: elf::STV_DEFAULT,
            st_shndx: 0,
            st_value: address,
            st_size: export.size,
        }
    });
    let symbols: Vec<Sym> = symbols.collect();
    writer.reserve_dynsym();
    writer.reserve_dynstr();
    writer.reserve_dynamic(2);
    writer.reserve_shstrtab();
    writer.reserve_section_headers();

    let e_machine = if machine == Machine::X86_64 { elf::EM_X86_64 } else { elf::EM_AARCH64 };
    let header = FileHeader {
        os_abi: elf::ELFOSABI_NONE,
        abi_version: 0,
        e_type: elf::ET_DYN,
        e_machine,
        e_entry: 0,
        e_flags: 0,
    };
    writer.write_file_header(&header).map_err(|error| error.to_string())?;
    writer.write_null_dynamic_symbol();
    symbols.iter().for_each(|symbol| writer.write_dynamic_symbol(symbol));
    writer.write_dynstr();
    writer.write_align_dynamic();
    writer.write_dynamic_string(elf::DT_SONAME, soname).map_err(|error| error.to_string())?;
    writer.write_dynamic(elf::DT_NULL, 0).map_err(|error| error.to_string())?;
    writer.write_shstrtab();
    writer.write_null_section_header();
    for ((name, _), (_, flags, _)) in sections.into_iter().zip(kinds) {
        writer.write_section_header(&SectionHeader {
            name: Some(name),
            sh_type: elf::SHT_NOBITS,
            sh_flags: flags.into(),
            sh_addr: 0,
            sh_offset: 0,
            sh_size: end,
            sh_link: 0,
            sh_info: 0,
            sh_addralign: ALIGN,
            sh_entsize: 0,
        });
    }
    writer.write_dynsym_section_header(0, 1);
    writer.write_dynstr_section_header(0);
    writer.write_dynamic_section_header(0);
    writer.write_shstrtab_section_header();
    Ok(bytes)
}
