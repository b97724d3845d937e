//! A library that is a linker script and names others, as libc.so is.

use std::io::Read;

use camino::Utf8Path;

/// The file's text, if it is short and not a binary.
pub(crate) fn text(path: &Utf8Path) -> Option<String> {
    let mut text = String::new();
    std::fs::File::open(path).ok()?.take(8192).read_to_string(&mut text).ok()?;
    (!text.contains('\0') && !text.starts_with("!<")).then_some(text)
}

/// What a script's `GROUP` and `INPUT` commands name; `None` if it does anything else.
pub(crate) fn inputs(script: &str) -> Option<Vec<String>> {
    let code: String = script
        .split("/*")
        .enumerate()
        .map(|(index, part)| if index == 0 { part } else { part.split_once("*/").map_or("", |(_, rest)| rest) })
        .collect();
    let mut names = Vec::new();
    let mut commands: Vec<&str> = Vec::new();
    let spaced = code.replace('(', " ( ").replace(')', " ) ").replace(',', " ");
    let mut words = spaced.split_whitespace().peekable();
    while let Some(word) = words.next() {
        match (word, commands.last()) {
            (")", _) => drop(commands.pop()?),
            ("GROUP" | "INPUT" | "AS_NEEDED" | "OUTPUT_FORMAT", _) if words.next_if_eq(&"(").is_some() => {
                commands.push(word)
            }
            (_, Some(&"OUTPUT_FORMAT")) => {}
            (_, Some(_)) => names.push(word.to_owned()),
            (_, None) => return None,
        }
    }
    Some(names)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_names_its_inputs_or_is_opaque() {
        let libc = "/* GNU ld script\n (see) */\nOUTPUT_FORMAT(elf64-x86-64)\nGROUP ( /lib/libc.so.6 -lgcc AS_NEEDED ( ld.so ) )";
        assert_eq!(inputs(libc).unwrap(), ["/lib/libc.so.6", "-lgcc", "ld.so"]);
        assert_eq!(inputs("INPUT(a.so) answer = 42;"), None);
    }
}
