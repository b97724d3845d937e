//! Symbol names as people write them, and the names that belong to a toolchain.

use std::borrow::Cow;

use cpp_demangle::DemangleOptions;
use msvc_demangler::DemangleFlags;
use opforge_base::Abi;

/// mingw emulates a `thread_local` with a control variable of this name.
pub(crate) const EMULATED_TLS: &str = "__emutls_v.";

/// Stands between the name and the parameters of a C++ symbol from a scan, which cannot mangle it.
const SCANNED: char = '\u{1}';

/// The name under which a scan's C++ symbol is planned.
pub fn scanned_name(qualified: &str, parameters: &str) -> String {
    format!("{qualified}{SCANNED}{parameters}")
}

/// The identifier that a qualified name ends in. Scans and the two manglings agree on that, if not on the rest.
pub fn last_identifier(qualified: &str) -> &str {
    let mut depth = 0usize;
    let outside_arguments = qualified.char_indices().rev().skip_while(|&(_, character)| {
        depth += usize::from(character == '>');
        let inside = depth > 0;
        depth = depth.saturating_sub(usize::from(character == '<'));
        inside
    });
    let end =
        outside_arguments.map(|(index, character)| index + character.len_utf8()).next().unwrap_or(qualified.len());
    qualified[..end].rsplit("::").next().unwrap_or(qualified)
}

/// With its parameters, as in `mini::pow_kernel(int, int)`.
pub fn readable(name: &str) -> String {
    if name.contains(SCANNED) {
        return name.replace(SCANNED, "");
    }
    let flags = DemangleFlags::NO_ACCESS_SPECIFIERS
        | DemangleFlags::NO_MEMBER_TYPE
        | DemangleFlags::NO_MS_KEYWORDS
        | DemangleFlags::NO_FUNCTION_RETURNS
        | DemangleFlags::NO_CLASS_TYPE
        | DemangleFlags::SPACE_AFTER_COMMA
        | DemangleFlags::HUG_TYPE;
    // A variable's name is clearer without its type.
    let is_variable = name.starts_with('?') && !name.ends_with('Z');
    demangle(name, DemangleOptions::new().no_return_type(), if is_variable { DemangleFlags::NAME_ONLY } else { flags })
        .replace("(void)", "()")
}

/// Without its parameters, as in `mini::pow_kernel`.
pub fn qualified(name: &str) -> String {
    if let Some((qualified, _)) = name.split_once(SCANNED) {
        return qualified.to_owned();
    }
    demangle(name, DemangleOptions::new().no_return_type().no_params(), DemangleFlags::NAME_ONLY)
}

/// As the `extern "C++"` patterns of a version script see it.
pub(crate) fn as_gnu_demangles(name: &str) -> String {
    let symbol = name.starts_with("_Z").then(|| cpp_demangle::Symbol::new(name).ok()).flatten();
    let text = symbol.and_then(|symbol| symbol.demangle().ok()).unwrap_or_else(|| name.to_owned());
    match text.strip_prefix("{vtable(").and_then(|rest| rest.strip_suffix(")}")) {
        Some(class) => format!("vtable for {class}"),
        None => text,
    }
}

fn demangle(name: &str, options: DemangleOptions, flags: DemangleFlags) -> String {
    let name = without_own_suffix(name);
    let name = name.strip_prefix("__imp_").or(name.strip_prefix(EMULATED_TLS)).unwrap_or(name);
    let demangled = match name {
        _ if name.starts_with("_Z") => {
            cpp_demangle::Symbol::new(name).ok().and_then(|symbol| symbol.demangle_with_options(&options).ok())
        }
        _ if name.starts_with('?') => msvc_demangler::demangle(name, flags).ok().map(|text| without_blocks(&text)),
        _ => None,
    };
    demangled.map_or_else(|| name.to_owned(), |text| text.replace("[abi:cxx11]", ""))
}

/// Microsoft writes a function's static as `` `f'::`2'::count ``, with the number of its block.
fn without_blocks(name: &str) -> String {
    let is_block = |part: &&str| part.trim_matches(['`', '\'']).parse::<u32>().is_ok() && part.starts_with('`');
    match name.split("::").any(|part| is_block(&part)) {
        true => name.split("::").filter(|part| !is_block(part)).collect::<Vec<_>>().join("::").replace(['`', '\''], ""),
        false => name.to_owned(),
    }
}

pub fn is_mangled(name: &str) -> bool {
    name.starts_with("_Z") || name.starts_with('?') || name.contains(SCANNED)
}

/// Names that a linker, a start-up file or a device link may supply, so that only the linker can miss them.
pub(crate) fn may_come_from_toolchain(name: &str) -> bool {
    let reserved = name.starts_with('_') && !is_mangled(name) && !name.starts_with(EMULATED_TLS);
    // ELF's wrappers for a `thread_local`, and the vtable that Microsoft's runtime aliases.
    reserved || name.starts_with("_ZTH") || ["end", "etext", "edata", "??_7type_info@@6B@"].contains(&name)
}

/// Definitions that belong to one binary, and break another that binds to them.
pub(crate) fn is_private(name: &str) -> bool {
    const STARTS: &[&str] = &[
        "__cudaRegisterLinkedBinary_",
        "__fatbinwrap_",
        "??_G",
        "??_E",
        "??_C@",
        "__real@",
        "__xmm@",
        "__ymm@",
        "__zmm@",
    ];
    STARTS.iter().any(|start| name.starts_with(start))
        || ["DllMain", "_DllMainCRTStartup", "DllMainCRTStartup", "_init", "_fini"].contains(&name)
        || name.starts_with("hostRef") && name.ends_with("Linkage")
        || without_own_suffix(name).contains('.') && !name.starts_with(EMULATED_TLS) && !name.contains(SCANNED)
}

/// What joins a suffix to a symbol. Demanglers and debuggers take what follows a dot for the name of a clone, but a
/// .def file takes it for a forwarder.
pub(crate) fn suffix_separator(abi: Abi) -> char {
    if abi == Abi::Linux { '.' } else { '$' }
}

/// Ends the name of one source's copy of a symbol that others define differently.
pub(crate) fn own_suffix(abi: Abi, variant: u64) -> String {
    format!("{}own{variant:016x}", suffix_separator(abi))
}

fn without_own_suffix(name: &str) -> &str {
    let parts = name.split_at_checked(name.len().saturating_sub(".own".len() + 16));
    parts.filter(|(_, end)| end.starts_with(".own") || end.starts_with("$own")).map_or(name, |(plain, _)| plain)
}

/// What launches a kernel. It is never public, but with clang a launch from another library imports it.
pub(crate) fn is_device_stub(name: &str) -> bool {
    name.contains("__device_stub__")
}

/// An instance of a function template that returns `void`, as every `__global__` template does.
pub(crate) fn may_be_kernel(name: &str) -> bool {
    is_device_stub(name) || as_gnu_demangles(name).starts_with("void ")
}

/// Of the C++ or SYCL library, in Itanium's mangling.
pub(crate) fn is_standard(name: &str) -> bool {
    let Some(mangled) = name.strip_prefix("_Z") else { return false };
    let table = ["TV", "TT", "TI", "TS"].iter().find_map(|start| mangled.strip_prefix(start));
    let nested = table.unwrap_or(mangled).trim_start_matches(['N', 'K', 'Z']);
    nested.starts_with('S') || nested.starts_with("9__gnu_cxx") || nested.starts_with("4sycl")
}

/// A replacement of the global `operator new` or `delete`, which must serve the whole process or none of it.
pub(crate) fn is_allocator(name: &str) -> bool {
    ["_Znw", "_Zna", "_Zdl", "_Zda"].iter().any(|start| name.starts_with(start))
}

/// The function that a thunk such as `_ZThn8_N1A1fEv` leads to, or else the name itself.
pub(crate) fn behind_thunk(name: &str) -> Cow<'_, str> {
    let is_thunk = ["_ZTh", "_ZTv", "_ZTc"].iter().any(|start| name.starts_with(start));
    name.find("_N").filter(|_| is_thunk).map_or(name.into(), |start| format!("_Z{}", &name[start + 1..]).into())
}

/// The mangled class that a vtable, VTT or type information belongs to, as its members' names start.
pub(crate) fn class_of_table(name: &str) -> Option<&str> {
    let class = ["_ZTV", "_ZTT", "_ZTI", "_ZTS"].iter().find_map(|start| name.strip_prefix(start))?;
    Some(class.strip_prefix('N').and_then(|nested| nested.strip_suffix('E')).unwrap_or(class))
}

/// The SYCL runtime's per-binary bookkeeping.
pub(crate) fn is_sycl_detail(name: &str) -> bool {
    let mut nested = ["_ZN", "_ZZN", "_ZZNK", "_ZGVZN", "_ZGVN"].iter().filter_map(|start| name.strip_prefix(start));
    nested.any(|rest| rest.starts_with("4sycl3_V16detail"))
}

/// What registers a destructor, or any other handler for the time of exit.
pub(crate) const EXIT_FUNCTIONS: [&str; 2] = ["__cxa_atexit", "atexit"];

/// A function's static or a guard, in either mangling.
pub(crate) fn is_guarded(name: &str) -> bool {
    name.starts_with("_ZZ") || name.starts_with("_ZGV") || name.starts_with('?') && name.contains("??")
}

/// Whether a section has a name of the user's by which a linker gathers a table: a C identifier on ELF, for which it
/// defines `__start_NAME`, or `NAME$ORDER` in COFF.
pub(crate) fn may_be_registry(section: &str) -> bool {
    // The tables of compilers, sanitizers and offload runtimes, which each binary has for itself.
    const STANDARD: &[&str] = &[
        ".text",
        ".data",
        ".rdata",
        ".bss",
        ".xdata",
        ".pdata",
        ".tls",
        ".CRT",
        ".debug",
        ".idata",
        ".gfids",
        ".giats",
        ".gljmp",
        ".gehcont",
        ".rtc",
        ".ctors",
        ".dtors",
        ".gcc_",
        ".eh_",
        ".lprf",
        ".lcov",
        ".ASAN",
        ".SCOV",
        ".nv",
        ".hip",
        ".sxdata",
        ".rsrc",
        ".voltbl",
        ".retplne",
        ".00cfg",
        "ATL",
        "__",
        "asan_",
        "hwasan_",
        "llvm_",
        "sancov_",
        "xray_",
        "hip_offloading",
        "cuda_offloading",
        "omp_offloading",
        "sycl_offloading",
    ];
    let is_identifier = section.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    (is_identifier || section.contains('$')) && !STANDARD.iter().any(|start| section.starts_with(start))
}

/// Text as a part of a C identifier. Different texts stay different.
pub(crate) fn identifier(text: &str) -> String {
    let plain =
        |byte: u8| if byte.is_ascii_alphanumeric() { char::from(byte).to_string() } else { format!("_{byte:02x}") };
    text.bytes().map(plain).collect()
}

/// Whether a pattern of `exports` or `undefined` takes this symbol.
pub(crate) fn matches(pattern: &str, name: &str, qualified: &str) -> bool {
    pattern == name || wildmatch::WildMatch::new(pattern).matches(qualified)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_manglings_read_alike() {
        for name in ["_ZN4mini10pow_kernelEii", "?pow_kernel@mini@@YAHHH@Z", "__imp_?pow_kernel@mini@@YAHHH@Z"] {
            assert_eq!(readable(name), "mini::pow_kernel(int, int)");
            assert_eq!(qualified(name), "mini::pow_kernel");
        }
        for name in ["_ZN4mini5countE", "?count@mini@@3HA", "__emutls_v._ZN4mini5countE"] {
            assert_eq!(readable(name), "mini::count");
        }
        for name in ["_ZN1S3getEv", "?get@S@@QEAAHXZ"] {
            assert_eq!((readable(name).as_str(), qualified(name).as_str()), ("S::get()", "S::get"));
        }
        assert_eq!(readable(&scanned_name("S::get", "(int) const")), "S::get(int) const");
        assert_eq!(["a::f<b::c<d>>", "f", "S<a::b>::f"].map(last_identifier), ["f"; 3]);
        assert_eq!(readable("?n@?1??inl@@YAAEAHXZ@4HA"), "inl::n");
        assert_eq!(readable("i"), "i");
        assert_eq!(readable("_Znot a name"), "_Znot a name");
    }
}
