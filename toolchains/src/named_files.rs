//! The files that a command's flags tell it to read, which no depfile lists.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::command_line::{Shell, split_variable};

/// Options whose value is a file of further options.
const OPTION_FILES: &[&str] = &["options-file", "optf", "config"];
/// Options whose value is a file that is read, without their dashes or slash and in lower case. It takes a list, since
/// other options name files that are written.
const INPUTS: &[&str] = &[
    "specs",
    "load",
    "load-pass-plugin",
    "mlink-builtin-bitcode",
    "mlink-bitcode-file",
    "frandomize-layout-seed-file",
    "fplugin",
    "fpass-plugin",
    "include-pch",
    "fmodule-file",
    "ivfsoverlay",
    "fprofile-use",
    "fprofile-instr-use",
    "fprofile-sample-use",
    "fprofile-list",
    "fauto-profile",
    "fsanitize-ignorelist",
    "fsanitize-blacklist",
    "fsanitize-coverage-allowlist",
    "fsanitize-coverage-ignorelist",
    "version-script",
    "dynamic-list",
    "export-dynamic-symbol-list",
    "retain-symbols-file",
    "symbol-ordering-file",
    "just-symbols",
    "script",
    "def",
    "order",
    "manifestinput",
    "natvis",
    "stub",
];
const FLAG_VARIABLES: &[&str] = &["CL", "_CL_", "LINK", "_LINK_", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"];
/// Variables whose value is a file of further options.
const FILE_VARIABLES: &[&str] = &["ICXCFG", "ICPXCFG"];

/// Relative to the command's directory, as are the paths that `read` is given. Some may not exist.
pub fn named_files(
    argv: &[String],
    environment: &[(String, Option<OsString>)],
    read: impl Fn(&Path) -> Option<Vec<u8>>,
) -> Vec<PathBuf> {
    let values = |names: &'static [&str]| {
        let set = environment.iter().filter(move |(name, _)| names.contains(&name.as_str()));
        set.filter_map(|(_, value)| value.as_ref()?.to_str())
    };
    let mut lists = vec![argv.to_vec(), values(FILE_VARIABLES).map(|path| format!("@{path}")).collect()];
    lists.extend(values(FLAG_VARIABLES).map(split));
    let mut files: Vec<PathBuf> = Vec::new();
    while let Some(list) = lists.pop() {
        let words: Vec<String> = list.iter().flat_map(|word| unwrap(word)).collect();
        for (index, word) in words.iter().enumerate() {
            let Some((path, has_options)) = named_by(word, words.get(index + 1)) else { continue };
            if !path.is_empty() && !files.iter().any(|known| known == Path::new(path)) {
                files.push(path.into());
                lists.extend(
                    has_options
                        .then(|| read(path.as_ref()))
                        .flatten()
                        .map(|bytes| split(&opforge_base::text::decode(&bytes))),
                );
            }
        }
    }
    files
}

/// The file that `word` names, and whether that holds further options.
fn named_by<'a>(word: &'a str, next: Option<&'a String>) -> Option<(&'a str, bool)> {
    if let Some(path) = word.strip_prefix('@') {
        return Some((path, true));
    }
    let option = word.strip_prefix("--").or_else(|| word.strip_prefix(['-', '/']))?;
    let (name, value) = option.split_once(['=', ':']).map_or((option, None), |(name, value)| (name, Some(value)));
    let is_in = |names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
    // These two are whole options without a value.
    let next = next.filter(|_| !name.starts_with("fprofile") && name != "fauto-profile").map(String::as_str);
    let path = value.or(next).filter(|_| is_in(OPTION_FILES) || is_in(INPUTS))?;
    Some((path.trim_start_matches('@'), is_in(OPTION_FILES)))
}

/// The options that a driver passes on to another tool.
fn unwrap(word: &str) -> Vec<String> {
    if let Some(options) = word.strip_prefix("-fsycl-host-compiler-options=") {
        return split(options);
    }
    match ["-Wl,", "-Wp,", "-Wa,", "-Xcompiler=", "/clang:"].iter().find_map(|prefix| word.strip_prefix(prefix)) {
        Some(list) => list.split(',').map(str::to_owned).collect(),
        None if ["-Xlinker", "-Xclang", "-Xcompiler"].contains(&word) => Vec::new(),
        // nvcc's options for the host compiler are quoted for a shell.
        None => vec![word.trim_matches('\'').to_owned()],
    }
}

/// On Windows the text may be for gcc, which takes single quotes, or for cl, which keeps backslashes.
fn split(text: &str) -> Vec<String> {
    let for_either = if cfg!(windows) { split_variable(&text.replace('\r', "")) } else { None };
    for_either.unwrap_or_else(|| Shell::HOST.arguments(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_what_is_read_through_nested_files_and_not_what_is_written() {
        let argv = split("cc @a -Wl,-Map=out.map,--version-script,v.map -fprofile-use x.c /ORDER:@o.txt -o out");
        let read = |path: &Path| match path.to_str()? {
            "a" => Some(b"-O2 '@b c' @a".to_vec()),
            "b c" => Some(b"-specs=s".to_vec()),
            _ => None,
        };
        let mut files = named_files(&argv, &[("CL".to_owned(), Some("/W4 @env".into()))], read);
        files.sort();
        assert_eq!(files, ["a", "b c", "env", "o.txt", "s", "v.map"].map(PathBuf::from));
    }
}
