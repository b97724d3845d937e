//! Finds the facts in tools' messages. Microsoft's tools are translated, so only their codes are relied on.

/// The symbols that a linker could not find, as it gave them: mangled or not.
pub fn unresolved_symbols(output: &[u8]) -> Vec<String> {
    let mut found: Vec<String> = Vec::new();
    for line in String::from_utf8_lossy(output).lines() {
        let gnu = || {
            line.split_once("undefined reference to ")?
                .1
                .strip_prefix(['`', '\''])?
                .rsplit_once('\'')
                .map(|(name, _)| name)
        };
        let lld = || line.split_once("error: undefined symbol: ").map(|(_, name)| name.trim());
        let symbol = gnu().or_else(lld).or_else(|| microsoft_symbol(line));
        found.extend(symbol.filter(|name| !found.iter().any(|known| known == name)).map(str::to_owned));
    }
    found
}

/// The first decorated name in brackets. A C name has none, and its place in the sentence depends on the language.
fn microsoft_symbol(line: &str) -> Option<&str> {
    let (_, text) = line.split_once("LNK2019").or_else(|| line.split_once("LNK2001"))?;
    let decorated = ["(?", "(__imp_?"].iter().filter_map(|start| text.find(start)).min().filter(|&start| {
        // A plain name before the first quote means that the brackets belong to the function that uses it.
        !text[..start].contains("referenced in function")
    });
    match decorated {
        Some(start) => text[start + 1..].split(')').next(),
        None => text.split_once("external symbol ")?.1.split_whitespace().next(),
    }
}

/// The device functions that a SYCL or CUDA device link did not find. For SYCL this is only a warning.
pub fn undefined_device_symbols(output: &[u8]) -> Vec<String> {
    let mut found: Vec<String> = Vec::new();
    for line in String::from_utf8_lossy(output).lines() {
        let sycl = || line.split_once("Undefined function ")?.1.split_once(" found in ").map(|(name, _)| name);
        let cuda = || line.split_once("Undefined reference to '")?.1.split('\'').next();
        found.extend(sycl().or_else(cuda).filter(|name| !found.iter().any(|known| known == name)).map(str::to_owned));
    }
    found
}

/// The output without the line on which cl, alone or under nvcc or icx, repeats the name of its source.
pub fn tidy_output(output: &[u8]) -> &[u8] {
    let mut rest = output;
    while let Some(end) = rest.iter().position(|&byte| byte == b'\n') {
        let line = rest[..end].trim_ascii_end();
        let is_name = !line.contains(&b':')
            && [".c", ".cc", ".cpp", ".cxx", ".cu"].iter().any(|end| line.ends_with(end.as_bytes()));
        if !is_name {
            break;
        }
        rest = &rest[end + 1..];
    }
    rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_symbols_in_each_linkers_words() {
        assert_eq!(
            unresolved_symbols(
                b"a.cpp:(.text+0x5): undefined reference to `f(int)'\nb: undefined reference to `f(int)'"
            ),
            ["f(int)"]
        );
        assert_eq!(
            unresolved_symbols(b"lld-link: error: undefined symbol: int __cdecl f(void)\n>>> referenced by"),
            ["int __cdecl f(void)"]
        );
        assert_eq!(
            unresolved_symbols(
                b"a.obj : error LNK2019: unresolved external symbol g referenced in function \"f\" (?f@@YAHXZ)"
            ),
            ["g"]
        );
        let french = b"a.obj : error LNK2019: symbole externe non r\x82solu \"int __cdecl g(void)\" (?g@@YAHXZ) r\x82f\x82renc\x82 (?f@@YAHXZ)";
        assert_eq!(unresolved_symbols(french), ["?g@@YAHXZ"]);
    }

    #[test]
    fn drops_only_the_echo_of_a_source() {
        assert_eq!(tidy_output(b"Pow.cpp\r\nPow.cpp(3): warning C4101\r\n"), b"Pow.cpp(3): warning C4101\r\n");
        assert_eq!(tidy_output(b"error: in a.cpp\n"), b"error: in a.cpp\n");
    }
}
