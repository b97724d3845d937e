//! Failures that are well known. Microsoft's tools are translated, so theirs are told by their codes alone.

use opforge_linkage::Code;

pub(super) struct Known {
    /// A code of Microsoft's, or words of a tool that is not translated.
    marks: &'static [&'static str],
    /// The hazard that this is, if it is one.
    pub code: Option<Code>,
    pub cause: &'static str,
    pub help: &'static str,
}

const KNOWN: &[Known] = &[
    Known {
        marks: &["LNK1104", "LNK1168", "LNK1201"],
        code: None,
        cause: "a file could not be opened or written",
        help: "if it is an output, close the debugger or program that holds it, and keep virus scanners out of the \
            build directory; if it is a library, add its directory with `/LIBPATH:` in `link-flags`",
    },
    Known {
        marks: &["LNK1181", "lld-link: error: could not open"],
        code: None,
        cause: "an input was not found",
        help: "add its directory with `/LIBPATH:` in `link-flags`, or name it in an import; each entry of \
            `link-flags` is one argument, and needs no quotes around a space",
    },
    Known {
        marks: &["LNK1107", "LNK1136", "bad file type. Did you specify a DLL"],
        code: None,
        cause: "an input is neither an object nor a library",
        help: "link a DLL through its import library, the `.lib`; if a library came from Git LFS, fetch its content",
    },
    Known {
        marks: &["LNK1112", "LNK4272", "conflicts with x64", "conflicts with arm64"],
        code: None,
        cause: "an input was built for another processor",
        help: "use the build of that library that fits `--target`, and take the directories of others out of `LIB`",
    },
    Known {
        marks: &["LNK1120"],
        code: Some(Code::UnresolvedSymbol),
        cause: "the linker did not find some symbols",
        help: "define them, or name the library that has them in `deps` or `link-flags`",
    },
    Known {
        marks: &["LNK2005", "LNK1169", "error: duplicate symbol", "multiple definition of"],
        code: Some(Code::DuplicateSymbol),
        cause: "two inputs define one symbol",
        help: "keep one definition, or make the one in a header `inline`; if it belongs to the C runtime, set `crt` to \
            what the prebuilt libraries use",
    },
    Known {
        marks: &["LNK2038", "LNK4098", "/failifmismatch: mismatch detected"],
        code: Some(Code::CrtMismatch),
        cause: "its inputs were built for different runtimes",
        help: "set `defaults.crt` to what the prebuilt libraries use; with `\"MD\"` a debug build can \
            link release libraries",
    },
    Known {
        marks: &["LNK1189", "too many exported symbols", "export ordinal too large"],
        code: Some(Code::ExportLimit),
        cause: "it has more than 65,535 exports or members",
        help: "set `exports` to patterns for its public names, or split it with `each` or `buckets`",
    },
    Known {
        marks: &[
            "LNK1248",
            "exceeds maximum allowable size",
            "section larger than 4 GiB",
            "relocation truncated to fit",
            "is not in [-2147483648, 2147483647]",
            "relocation overflow",
        ],
        code: Some(Code::SizeLimit),
        cause: "it is too large for its format",
        help: "split it with `each` or `buckets`, or build for fewer GPU architectures",
    },
    Known {
        marks: &["LNK1194", "due to import of data"],
        code: Some(Code::DataImport),
        cause: "a DLL that is loaded late provides a variable",
        help: "reach the variable through a function, or drop the `/DELAYLOAD` of that DLL",
    },
    Known {
        marks: &["LNK1561", "subsystem must be defined"],
        code: None,
        cause: "it has no entry point",
        help: "define `main` in one of its sources, or make it a library",
    },
    Known {
        marks: &["LNK1170"],
        code: None,
        cause: "a line of a response file is too long",
        help: "give each argument its own line in the files that `link-flags` names with `@`",
    },
    Known {
        marks: &["LNK1102", "C1060", "C1076"],
        code: None,
        cause: "the tool ran out of memory",
        help: "split the source or library, and use the 64-bit tools, those in `Hostx64`",
    },
    Known {
        marks: &["LNK1140", "LNK1318"],
        code: None,
        cause: "its PDB is too large or could not be written",
        help: "add `/PDBPAGESIZE:8192` to `link-flags`, which lets a PDB pass 4 GiB, or split the library",
    },
    Known {
        marks: &["LNK1158"],
        code: None,
        cause: "the linker could not start a helper, such as rc.exe",
        help: "install the Windows SDK with Visual Studio's installer",
    },
    Known {
        marks: &["C1041"],
        code: None,
        cause: "compiles share one PDB",
        help: "remove `/Zi` and `/ZI` from the flags: the `debug` profile keeps debug data in each object, with `/Z7`",
    },
    Known {
        marks: &["C1081"],
        code: Some(Code::PathTooLong),
        cause: "a path has 260 characters or more",
        help: "move the project to a shorter directory, or give it a drive letter with `subst`",
    },
    Known {
        marks: &["STL1002"],
        code: None,
        cause: "Microsoft's C++ library refuses this CUDA toolkit",
        help: "install a newer toolkit, or set CXX to the cl.exe of an older toolset",
    },
];

/// Each failure that `output` tells of, once, with the mark that showed it.
pub(super) fn failures(output: &str) -> impl Iterator<Item = (&'static Known, &'static str)> {
    // Compilers quote the source after a bar. A code is a word, and a colon follows it, in French after a space.
    let shows = |line: &str, mark: &str| match mark.contains(' ') {
        _ if line.contains(" | ") => false,
        true => line.contains(mark),
        false => line.match_indices(mark).any(|(at, _)| {
            let rest = line[at + mark.len()..].trim_start_matches([' ', '\u{A0}', '\u{FFFD}']);
            line[..at].ends_with(' ') && rest.starts_with([':', '：'])
        }),
    };
    KNOWN.iter().filter_map(move |known| {
        known.marks.iter().find(|mark| output.lines().any(|line| shows(line, mark))).map(|&mark| (known, mark))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marks(output: &str) -> Vec<&str> {
        failures(output).map(|(_, mark)| mark).collect()
    }

    #[test]
    fn a_code_counts_in_any_language_and_once() {
        assert_eq!(marks("LINK : Schwerwiegender Fehler LNK1248: Die Imagegröße"), ["LNK1248"]);
        assert_eq!(marks("a.obj\u{A0}: error LNK2005\u{A0}: f déjà défini\nb : fatal error LNK1169: x"), ["LNK2005"]);
        assert_eq!(marks("a.cpp: 致命错误 C1041： 无法打开程序数据库"), ["C1041"]);
    }

    #[test]
    fn a_code_in_a_name_or_a_quoted_source_does_not() {
        assert_eq!(marks("C1081.cpp:3: error: no C10810: x\n 3 | // see LNK1104: here\nuse of C1041 here"), [""; 0]);
    }
}
