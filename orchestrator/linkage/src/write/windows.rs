//! Module definitions, import libraries, and lazy imports for mingw.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::io::Cursor;

use ar_archive_writer::{COFFShortExport, MachineTypes, write_import_library};
use opforge_base::{Abi, Arch};

use super::{Interface, quoted};
use crate::export_file::{Entry, ExportFile};
use crate::symbols::Class;

/// A DLL's .def file, with all that the user's own says. A front forwards every export to its `body`.
pub fn module_definition(interface: &Interface, body: Option<&str>, abi: Abi) -> String {
    // Without LIBRARY, the import table gets an empty name and no error.
    let mut text = format!("LIBRARY \"{}\"\n", interface.file);
    if let Some(ExportFile::Definitions(_, statements)) = &interface.export_file {
        for statement in statements {
            let _ = writeln!(text, "{statement}");
        }
    }
    text.push_str("EXPORTS\n");
    for entry in entries(interface, abi) {
        let _ = write!(text, "  {}", word(&entry.name));
        if let Some(body) = body {
            // The loader adds `.dll` only to a name with no dot.
            let body = body.strip_suffix(".dll").filter(|stem| !stem.contains('.')).unwrap_or(body);
            let _ = match entry.ordinal.filter(|_| entry.noname) {
                Some(ordinal) => write!(text, "=\"{body}.#{ordinal}\""),
                None => write!(text, "=\"{body}.{}\"", entry.name),
            };
        } else if let Some(internal) = &entry.internal {
            let _ = write!(text, "={}", word(internal));
        }
        if let Some(ordinal) = entry.ordinal {
            let _ = write!(text, " @{ordinal}");
        }
        // Without DATA, a user that lacks `dllimport` would link, and read a jump instruction as the value.
        for (is_set, keyword) in [(entry.noname, " NONAME"), (entry.data, " DATA"), (entry.private, " PRIVATE")] {
            text.push_str(if is_set { keyword } else { "" });
        }
        text.push('\n');
    }
    text
}

/// The user's entries, and one for each other export, in order of name.
fn entries(interface: &Interface, abi: Abi) -> impl Iterator<Item = Entry> {
    let mut entries = BTreeMap::new();
    if let Some(ExportFile::Definitions(own, _)) = &interface.export_file {
        entries.extend(own.iter().map(|entry| (&entry.name, entry.clone())));
    }
    // Every DLL has an entry point, so an anchor needs no object.
    let entry_point = if abi == Abi::Mingw { "DllMainCRTStartup" } else { "_DllMainCRTStartup" };
    for export in &interface.exports {
        let entry = entries.entry(&export.name).or_insert_with(|| Entry {
            name: export.name.clone(),
            internal: export.anchor.then(|| entry_point.to_owned()),
            ..Entry::default()
        });
        entry.data |= export.class != Class::Function;
    }
    entries.into_values()
}

/// Quotes what could be taken for a keyword. GNU ld also knows some in lower case.
fn word(name: &str) -> String {
    let is_keyword = name.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_')
        || ["data", "constant", "noname", "private"].contains(&name);
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_?@$".contains(&byte));
    if is_keyword || !is_plain { format!("\"{name}\"") } else { name.to_owned() }
}

pub fn import_library(interface: &Interface, arch: Arch, abi: Abi) -> Result<Vec<u8>, String> {
    // The project's own binaries may import what the user's file calls PRIVATE.
    let export = |entry: Entry| COFFShortExport {
        name: entry.name,
        ext_name: None,
        symbol_name: None,
        import_name: None,
        export_as: None,
        ordinal: entry.ordinal.unwrap_or(0),
        noname: entry.noname,
        data: entry.data,
        private: false,
        constant: false,
    };
    let (dll, exports) = (&interface.file, entries(interface, abi).map(export).collect::<Vec<_>>());
    let machine = if arch == Arch::X86_64 { MachineTypes::AMD64 } else { MachineTypes::ARM64 };
    // The writer pads a name by its characters, which breaks an archive unless each is one byte. So it is given two
    // ASCII names of the same length, and the places where its results differ get the real name's other bytes.
    let write = |stand_in: char| {
        let name: String = dll.bytes().map(|byte| if byte.is_ascii() { byte.into() } else { stand_in }).collect();
        let mut bytes = Cursor::new(Vec::new());
        write_import_library(&mut bytes, &name, &exports, machine, abi == Abi::Mingw, false, &[])
            .map(|()| bytes.into_inner())
            .map_err(|error| error.to_string())
    };
    let mut bytes = write('~')?;
    if !dll.is_ascii() {
        let places = bytes.iter_mut().zip(write('}')?).filter(|(one, other)| **one != *other);
        for ((place, _), byte) in places.zip(dll.bytes().filter(|byte| !byte.is_ascii()).cycle()) {
            *place = byte;
        }
    }
    Ok(bytes)
}

/// x86-64 thunks that load each DLL at the first call into it, as `/DELAYLOAD` does.
///
/// GNU ld has no such option, and the thunks of `dlltool --output-delaylib` lose floating-point arguments.
pub fn delay_assembly<'a>(dlls: impl IntoIterator<Item = (String, Vec<&'a str>)>) -> String {
    let mut text = String::from(RESOLVER);
    for (dll, (file, names)) in dlls.into_iter().enumerate() {
        let [mut code, mut slots, mut lookups, mut hints]: [String; 4] = Default::default();
        for (index, name) in names.into_iter().enumerate() {
            let (label, slot, name) = (format!("{dll}_{index}"), quoted(&format!("__imp_{name}")), quoted(name));
            let _ = writeln!(code, ".globl {name}\n{name}: jmp *.Lslot{label}(%rip)");
            let _ = writeln!(
                code,
                ".Lfirst{label}: leaq .Ldll{dll}(%rip), %r10; leaq .Lslot{label}(%rip), %rax; jmp opforge_resolve"
            );
            let _ = writeln!(slots, ".globl {slot}\n{slot}:\n.Lslot{label}: .quad .Lfirst{label}");
            let _ = writeln!(lookups, ".rva .Lhint{label}\n.long 0");
            let _ = writeln!(hints, ".balign 2\n.Lhint{label}: .short 0\n.asciz {name}");
        }
        let _ = writeln!(text, ".text\n{code}.data\n.balign 8");
        let _ = writeln!(
            text,
            ".Ldll{dll}: .long 1\n.rva .Lname{dll}, .Lmodule{dll}, .Lslots{dll}, .Llookups{dll}\n.long 0, 0, 0"
        );
        let _ =
            writeln!(text, ".Lmodule{dll}: .quad 0\n.Lslots{dll}:\n{slots}.quad 0\n.Llookups{dll}:\n{lookups}.quad 0");
        let _ = writeln!(text, "{hints}.Lname{dll}: .asciz {}", quoted(&file));
    }
    text
}

/// Keeps the argument registers across the runtime's helper, given a descriptor in r10 and a slot in rax.
const RESOLVER: &str = "\
.text
.seh_proc opforge_resolve
opforge_resolve:
subq $136, %rsp
.seh_stackalloc 136
.seh_endprologue
movq %rcx, 32(%rsp); movq %rdx, 40(%rsp); movq %r8, 48(%rsp); movq %r9, 56(%rsp)
movups %xmm0, 64(%rsp); movups %xmm1, 80(%rsp); movups %xmm2, 96(%rsp); movups %xmm3, 112(%rsp)
movq %r10, %rcx; movq %rax, %rdx
call __delayLoadHelper2
movq 32(%rsp), %rcx; movq 40(%rsp), %rdx; movq 48(%rsp), %r8; movq 56(%rsp), %r9
movups 64(%rsp), %xmm0; movups 80(%rsp), %xmm1; movups 96(%rsp), %xmm2; movups 112(%rsp), %xmm3
addq $136, %rsp
jmp *%rax
.seh_endproc
";
