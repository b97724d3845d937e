//! What a command's flags mean for a cache. They are matched by how they start, whichever tool they are passed to.

use std::sync::OnceLock;

use opforge_base::{Digest, Hasher};

/// These write or read files that are not declared, ask the GPU, or print what differs each time.
const UNCACHEABLE: &[&str] = &[
    "--coverage",
    "-coverage",
    "-ftest-coverage",
    "-fcoverage-",
    "-fprofile-",
    "-fauto-profile",
    "-fbranch-probabilities",
    "-prof-",
    "-gsplit-dwarf",
    "-save-temps",
    "--save-temps",
    "-keep",
    "--keep",
    "-fstack-usage",
    "-fcallgraph-info",
    "-ftime-",
    "-fdump-",
    "-fsycl-dump-",
    "-fopt-info",
    "-fsave-optimization-record",
    "-foptimization-record",
    "-qopt-report",
    "-aux-info",
    "-fmodule",
    "-fcxx-modules",
    "-fplugin",
    "-fpass-plugin",
    "-wrapper",
    "-MJ",
    "--serialize-diagnostics",
    "-serialize-diagnostics",
    "-fdiagnostics-format=sarif-file",
    "-fdiagnostics-format=json-file",
    "-Wa,-a",
    "-arch=native",
    "--gpu-architecture=native",
    "--offload-arch=native",
    "native",
];
/// The same in MSVC's style, after a slash or a dash.
const UNCACHEABLE_FOR_CL: &[&str] =
    &["Zi", "ZI", "FA", "Fa", "FR", "Fr", "Fp", "Yc", "Yu", "doc", "analyze", "interface", "ifc"];
/// In lower case, since Intel's compilers take any.
const NATIVE: &[&str] = &["-march=native", "-mtune=native", "-mcpu=native", "-xhost", "/qxhost", "-qxhost", "-fast"];
/// SYCL code for this target is compiled for the processor at hand.
const NATIVE_SYCL: &str = "spir64_x86_64";
const DEBUG: &[&str] = &["-g", "-G", "--debug", "--device-debug", "-lineinfo", "--generate-line-info", "/Z7", "-Z7"];
const ABSOLUTE: &[&str] = &["/FC", "-FC"];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Flags {
    pub is_uncacheable: bool,
    /// The code is made for this machine's processor.
    pub is_native: bool,
    /// The result names the directory that the tool runs in.
    pub names_directory: bool,
}

impl Flags {
    /// `text` is an argument, a variable's value or a response file, and may hold many flags.
    pub fn add(&mut self, text: &[u8]) {
        // Without its zeros, UTF-16 shows its ASCII.
        let text = String::from_utf8_lossy(text).replace(['\0', '\\', '\u{FFFD}'], "");
        self.is_uncacheable |= super::texts::is_unrepeatable(text.as_bytes());
        for word in text.split(|c: char| c.is_whitespace() || c == '"' || c == '\'') {
            let inner = word.match_indices([',', '=', ':']).map(|(at, _)| &word[at + 1..]);
            for flag in inner.filter(|inner| inner.starts_with(['-', '/'])).chain([word]) {
                let is_in = |list: &[&str]| list.iter().any(|start| flag.starts_with(start));
                let for_cl = flag.strip_prefix(['/', '-']).unwrap_or("");
                self.is_uncacheable |= is_in(UNCACHEABLE) && (flag.starts_with('-') || flag == "native");
                self.is_uncacheable |= UNCACHEABLE_FOR_CL.iter().any(|start| for_cl.starts_with(start));
                let is_like = |start: &&str| flag.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start));
                self.is_native |=
                    NATIVE.iter().any(is_like) || flag.starts_with("-fsycl-targets=") && flag.contains(NATIVE_SYCL);
                self.names_directory |= is_in(DEBUG) || is_in(ABSOLUTE);
            }
        }
    }
}

/// Whether a compile with these arguments describes its sources to a debugger. The last level counts.
pub fn has_debug_information<'a>(texts: impl Iterator<Item = &'a [u8]>) -> bool {
    let words = texts.flat_map(|text| text.split(|byte| b" \n\"',=".contains(byte)));
    let (mut on_host, mut on_device) = (false, false);
    for word in words {
        match word {
            b"-g0" | b"-ggdb0" => on_host = false,
            b"-g" | b"-g1" | b"-g2" | b"-g3" | b"-gline-tables-only" | b"--debug" | b"/Z7" | b"-Z7" => on_host = true,
            b"-G" | b"--device-debug" => on_device = true,
            _ => on_host |= word.starts_with(b"-ggdb") || word.starts_with(b"-gdwarf"),
        }
    }
    on_host || on_device
}

/// Stands for the kind of processor, where that can be told. Build directories on a shared home meet several.
pub fn processor() -> Option<Digest> {
    static KIND: OnceLock<Option<Digest>> = OnceLock::new();
    *KIND.get_or_init(|| {
        let text = std::fs::read_to_string("/proc/cpuinfo").ok()?;
        let is_lasting = |line: &&str| !["MHz", "mips", "MIPS", "microcode"].iter().any(|part| line.contains(part));
        Some(Hasher::default().list(text.split("\n\n").next()?.lines().filter(is_lasting)).finish())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(text: &str) -> Flags {
        let mut flags = Flags::default();
        flags.add(text.as_bytes());
        flags
    }

    #[test]
    fn a_flag_is_found_however_it_is_passed_on() {
        let utf16 = "/\0O\x002\0 \0/\0Z\0i\0";
        let passed =
            ["-Xcompiler=-O2,--coverage", "-fsycl-host-compiler-options=-O2 '-gsplit-dwarf'", "/clang:-ftime-trace"];
        assert!(passed.iter().chain(&[utf16, "-DNOW=__TIME__"]).all(|text| of(text).is_uncacheable));
        for native in
            ["-Xcompiler=-march=native", "-xHOST", "/QxHOST", "-QxHost", "-fsycl-targets=spir64,spir64_x86_64"]
        {
            assert!(of(native).is_native, "{native}");
        }
    }

    #[test]
    fn debug_information_is_told_from_flags_that_look_like_it() {
        let has = |line: &str| has_debug_information(line.split('|').map(str::as_bytes));
        assert!(
            ["-O0|-g", "-Xcompiler=-O2,-ggdb3", "-G|-g0", "-fsycl-host-compiler-options=-O0 -g"].map(has) == [true; 4]
        );
        assert!(["-g|-g0", "-gencode=arch=compute_80", "-lineinfo", "a-g.c"].map(has) == [false; 4]);
    }

    #[test]
    fn a_path_is_no_flag() {
        assert_eq!(of("-Ilib/code-coverage native/a-keep.c -O2 /usr/bin/g++"), Flags::default());
    }
}
