//! The flags of a link that bear on opforge's plan for it, in all their spellings.

use camino::Utf8Path;
use opforge_base::Abi;

/// What the flags of a link ask for by name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NamedSymbols {
    /// Those that count as used, as with `-u` or `/INCLUDE`.
    pub required: Vec<String>,
    pub wrapped: Vec<String>,
}

impl NamedSymbols {
    /// From the arguments that the driver gives to ld.
    pub(crate) fn of_gnu(arguments: &[String]) -> Self {
        const REQUIRING: &[&str] = &["u", "undefined", "require-defined", "e", "entry", "init", "fini"];
        const OTHERS_WITH_U: &[&str] = &["-unique", "-unresolved-symbols", "-undefined", "-ur"];
        let mut named = Self::default();
        let mut words = arguments.iter().map(String::as_str);
        while let Some(word) = words.next() {
            if !word.starts_with('-') {
                continue;
            }
            let option = word.trim_start_matches('-');
            let (name, joined) = option.split_once('=').map_or((option, None), |(name, value)| (name, Some(value)));
            let mut value = || joined.or_else(|| words.next()).map(str::to_owned);
            match name {
                "wrap" => named.wrapped.extend(value()),
                "defsym" => {
                    let assignment = value().unwrap_or_default();
                    let expression = assignment.split_once('=').map_or("", |(_, expression)| expression);
                    named.required.extend(expression.split(['+', '-']).next().map(|name| name.trim().to_owned()));
                }
                _ if REQUIRING.contains(&name) => named.required.extend(value()),
                _ if OTHERS_WITH_U.iter().any(|start| word.starts_with(start)) => {}
                _ => named.required.extend(word.strip_prefix("-u").map(str::to_owned)),
            }
        }
        named
    }

    pub(crate) fn of_msvc(arguments: &[String]) -> Self {
        let mut required = Vec::new();
        for argument in arguments {
            let value = ["INCLUDE", "ENTRY", "EXPORT", "ALTERNATENAME"].iter().find_map(|it| msvc_value(argument, it));
            // Of `name=other,DATA` the linker needs `other`.
            let name = value.and_then(|value| value.split(',').next()?.rsplit('=').next());
            required.extend(name.map(|name| name.trim_start_matches("__imp_").to_owned()));
        }
        Self { required, wrapped: Vec::new() }
    }
}

/// The value of `/NAME:VALUE` or `-name:VALUE`.
pub(crate) fn msvc_value<'a>(argument: &'a str, name: &str) -> Option<&'a str> {
    let (own, value) = argument.strip_prefix(['/', '-'])?.split_once(':')?;
    own.eq_ignore_ascii_case(name).then_some(value)
}

/// Removes the user's version scripts or .def files from a library's flags, and returns their paths.
///
/// A linker takes only one such file, so opforge writes the user's into its own.
pub(crate) fn take_export_files(abi: Abi, arguments: &mut Vec<String>) -> Vec<String> {
    let mut files = Vec::new();
    let mut is_next = false;
    let mut take = |word: &str| {
        let option = word.strip_prefix('-').map_or("", |rest| rest.trim_start_matches('-'));
        let file = match abi {
            _ if std::mem::take(&mut is_next) => Some(word),
            Abi::Linux if option == "version-script" => {
                is_next = true;
                return true;
            }
            Abi::Linux => option.strip_prefix("version-script="),
            Abi::Mingw => Some(word).filter(|word| option.is_empty() && word.to_lowercase().ends_with(".def")),
            Abi::Msvc => msvc_value(word, "DEF"),
        };
        files.extend(file.map(str::to_owned));
        file.is_some()
    };
    let mut rest = std::mem::take(arguments).into_iter();
    while let Some(argument) = rest.next() {
        if let Some(list) = argument.strip_prefix("-Wl,") {
            let left: Vec<&str> = list.split(',').filter(|word| !take(word)).collect();
            if !left.is_empty() {
                arguments.push(format!("-Wl,{}", left.join(",")));
            }
        } else if argument == "-Xlinker" {
            arguments.extend(rest.next().filter(|word| !take(word)).into_iter().flat_map(|it| [argument.clone(), it]));
        } else if !take(&argument) {
            arguments.push(argument);
        }
    }
    // `[defaults]` and a target may both name it.
    files.dedup();
    files
}

/// Those of a link's flags that name a library, or a directory to look for one in.
pub fn library_flags(flags: &[String]) -> Vec<String> {
    let mut kept = Vec::new();
    let mut rest = flags.iter();
    while let Some(flag) = rest.next() {
        let is_file = matches!(Utf8Path::new(flag).extension(), Some("a" | "so" | "lib")) || flag.contains(".so.");
        let is_option = flag.starts_with("-l") || flag.starts_with("-L") || msvc_value(flag, "LIBPATH").is_some();
        if flag == "-l" || flag == "-L" {
            kept.extend([flag].into_iter().chain(rest.next()).cloned());
        } else if is_option || is_file && !flag.starts_with('-') && msvc_value(flag, "WHOLEARCHIVE").is_none() {
            kept.push(flag.clone());
        }
    }
    kept
}

/// Whether it makes a compiler call OpenMP's runtime, and a driver link its own.
pub fn is_openmp(flag: &str) -> bool {
    let name = flag.strip_prefix(['-', '/']).and_then(|rest| rest.split(['=', ':']).next());
    matches!(name, Some("fopenmp" | "fiopenmp" | "qopenmp" | "Qopenmp" | "Qiopenmp" | "openmp"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> Vec<String> {
        text.split_whitespace().map(str::to_owned).collect()
    }

    #[test]
    fn an_export_file_is_taken_in_every_spelling() {
        for (abi, flags, left) in [
            (Abi::Linux, "-Wl,--version-script=x.def -lm", "-lm"),
            (Abi::Linux, "-Wl,-z,now,-version-script,x.def,-O1", "-Wl,-z,now,-O1"),
            (Abi::Linux, "-Wl,--version-script -Wl,x.def", ""),
            (Abi::Linux, "-Xlinker --version-script -Xlinker x.def -Xlinker -s", "-Xlinker -s"),
            (Abi::Mingw, "x.def -Wl,--output-def=y.def", "-Wl,--output-def=y.def"),
            (Abi::Msvc, "-def:x.def /DEFAULTLIB:z", "/DEFAULTLIB:z"),
        ] {
            let mut arguments = words(flags);
            assert_eq!(take_export_files(abi, &mut arguments), ["x.def"], "{flags}");
            assert_eq!(arguments, words(left));
        }
    }

    #[test]
    fn flags_name_symbols_in_every_spelling() {
        let gnu = "-u a -ub --undefined=c --undefined d --require-defined=e --defsym x=f+4 --wrap g --wrap=h \
                   -unresolved-symbols=ignore-all --undefined-version --eh-frame-hdr -export-dynamic main.o";
        let named = NamedSymbols::of_gnu(&words(gnu));
        assert_eq!((named.required, named.wrapped), (words("a b c d e f"), words("g h")));
        let msvc = "/INCLUDE:a -include:__imp_b /EXPORT:x=c,DATA /EXPORT:d,@3 /alternatename:y=e /OPT:REF";
        assert_eq!(NamedSymbols::of_msvc(&words(msvc)).required, words("a b c d e"));
    }

    #[test]
    fn only_libraries_pass_to_another_link() {
        let flags = words("-lz -L lib -Wl,-soname,libx.so.1 v/liby.a /LIBPATH:w z.lib -Wl,--wrap=f x.def");
        assert_eq!(library_flags(&flags), words("-lz -L lib v/liby.a /LIBPATH:w z.lib"));
    }
}
