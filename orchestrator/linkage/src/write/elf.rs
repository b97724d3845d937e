//! Version scripts, stub libraries, and the code of a front.

use std::fmt::Write;

use indexmap::IndexSet;
use object::write::elf::{FileHeader, SectionHeader, Sym, Verdef, Writer};
use object::{Endianness, elf};

use super::{Interface, Machine, quoted};
use crate::export_file::ExportFile;
use crate::plan::{Binary, Export};
use crate::symbols::Class;

/// Exports its names and hides the rest, unless the user's script says otherwise. A quoted name is no pattern.
pub fn version_script(binary: &Binary) -> String {
    if let Some(text) = binary.export_file.as_ref().and_then(ExportFile::script) {
        return text;
    }
    let exports = &binary.exports;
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

/// Functions that jump to those of another library, each given as its own name and that one's.
pub fn forwarding_assembly<'a>(
    functions: impl IntoIterator<Item = (&'a String, &'a String)>,
    machine: Machine,
) -> String {
    let mut text = String::from(".section .note.GNU-stack,\"\",%progbits\n.text\n");
    for (name, target) in functions {
        let (name, target) = (quoted(name), quoted(target));
        let jump = if machine == Machine::X86_64 { format!("jmp {target}@PLT") } else { format!("b {target}") };
        let _ = writeln!(text, ".balign 4\n.globl {name}\n.type {name},%function\n{name}:\n{jump}");
    }
    text
}

/// A shared library with a name and a symbol table but no contents, for linking against.
pub fn stub_library(interface: &Interface, machine: Machine) -> Result<Vec<u8>, String> {
    let Interface { file: soname, exports, .. } = interface;
    let version_of = |export: &Export| interface.versions.get(&export.name);
    let versions: IndexSet<&String> = exports.iter().filter_map(version_of).collect();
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
    if !versions.is_empty() {
        writer.reserve_gnu_versym_section_index();
        writer.reserve_gnu_verdef_section_index();
    }
    writer.reserve_shstrtab_section_index();
    let soname = writer.add_dynamic_string(soname.as_bytes());
    // The first definition is that of the file itself, and stands for no version.
    let mut definitions = vec![soname; usize::from(!versions.is_empty())];
    definitions.extend(versions.iter().map(|version| writer.add_dynamic_string(version.as_bytes())));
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
    if !versions.is_empty() {
        writer.reserve_gnu_versym();
        writer.reserve_gnu_verdef(definitions.len(), definitions.len());
    }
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
    for symbol in &symbols {
        writer.write_dynamic_symbol(symbol);
    }
    writer.write_dynstr();
    writer.write_align_dynamic();
    writer.write_dynamic_string(elf::DT_SONAME, soname).map_err(|error| error.to_string())?;
    writer.write_dynamic(elf::DT_NULL, 0).map_err(|error| error.to_string())?;
    if !versions.is_empty() {
        writer.write_null_gnu_versym();
        for export in exports {
            let place = version_of(export).and_then(|version| versions.get_index_of(version));
            writer.write_gnu_versym(place.map_or(elf::VER_NDX_GLOBAL, |place| place as u16 + 2));
        }
        writer.write_align_gnu_verdef();
        for (index, name) in (1..).zip(definitions) {
            let flags = if index == 1 { elf::VER_FLG_BASE } else { 0 };
            writer.write_gnu_verdef(&Verdef { version: elf::VER_DEF_CURRENT, flags, index, aux_count: 1, name });
        }
    }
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
    writer.write_gnu_versym_section_header(0);
    writer.write_gnu_verdef_section_header(0);
    writer.write_shstrtab_section_header();
    Ok(bytes)
}
