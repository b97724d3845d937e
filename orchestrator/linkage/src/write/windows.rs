//! Module definitions, import libraries, and lazy imports for mingw.

use std::fmt::Write;
use std::io::Cursor;

use ar_archive_writer::{COFFShortExport, MachineTypes, write_import_library};

use super::{Machine, quoted};
use crate::layout::Format;
use crate::planning::Export;
use crate::symbols::Class;

/// The .def file of `dll`. A front forwards every export to its `body`.
pub fn module_definition(dll: &str, exports: &[Export], body: Option<&str>, format: Format) -> String {
    // Without LIBRARY, the import table gets an empty name and no error.
    let mut text = format!("LIBRARY \"{dll}\"\nEXPORTS\n");
    for export in exports {
        let target = match body {
            // The loader adds `.dll` only to a name with no dot.
            Some(body) => format!(
                "=\"{}.{}\"",
                body.strip_suffix(".dll").filter(|stem| !stem.contains('.')).unwrap_or(body),
                export.name
            ),
            // Every DLL has an entry point, so an anchor needs no object.
            None if export.anchor && format == Format::Mingw => "=DllMainCRTStartup".to_owned(),
            None if export.anchor => "=_DllMainCRTStartup".to_owned(),
            None => String::new(),
        };
        // Without DATA, a user that lacks `dllimport` would link, and read a jump instruction as the value.
        let data = if export.class == Class::Function { "" } else { " DATA" };
        let _ = writeln!(text, "  {}{target}{data}", word(&export.name));
    }
    text
}

/// Quotes what could be taken for a keyword. GNU ld also knows some in lower case.
fn word(name: &str) -> String {
    let is_keyword = name.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_')
        || ["data", "constant", "noname", "private"].contains(&name);
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_?@$".contains(&byte));
    if is_keyword || !is_plain { format!("\"{name}\"") } else { name.to_owned() }
}

pub fn import_library(dll: &str, exports: &[Export], machine: Machine, format: Format) -> Result<Vec<u8>, String> {
    let export = |export: &Export| COFFShortExport {
        name: export.name.clone(),
        ext_name: None,
        symbol_name: None,
        import_name: None,
        export_as: None,
        ordinal: 0,
        noname: false,
        data: export.class != Class::Function,
        private: false,
        constant: false,
    };
    let exports: Vec<COFFShortExport> = exports.iter().map(export).collect();
    let machine = if machine == Machine::X86_64 { MachineTypes::AMD64 } else { MachineTypes::ARM64 };
    let mut bytes = Cursor::new(Vec::new());
    write_import_library(&mut bytes, dll, &exports, machine, format == Format::Mingw, false, &[])
        .map_err(|error| error.to_string())?;
    Ok(bytes.into_inner())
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
