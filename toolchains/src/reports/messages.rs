//! Finds the facts in tools' messages. Microsoft's tools are translated, so only their codes are relied on.

use opforge_base::Language;

use crate::code_page::CodePage;

/// The symbols that a linker could not find, as it gave them: mangled or not. `is_wanted` knows the names that the
/// link's objects use and do not define.
pub fn unresolved_symbols(output: &[u8], is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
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
        let symbol = gnu().or_else(lld).or_else(|| microsoft_symbol(line, &is_wanted));
        found.extend(symbol.filter(|name| !found.iter().any(|known| known == name)).map(str::to_owned));
    }
    found
}

/// The line also names the function that uses the symbol, and their order depends on the language.
fn microsoft_symbol(line: &str, is_wanted: impl Fn(&str) -> bool) -> Option<&str> {
    let (_, text) = line.split_once("LNK2019").or_else(|| line.split_once("LNK2001"))?;
    let words = || {
        let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"_?@$<>".contains(c));
        words.map(|word| word.trim_start_matches("__imp_"))
    };
    // A decorated name comes after its readable form, a word of which may also be a C function's name.
    let known = words().find(|word| word.starts_with('?') && is_wanted(word));
    known.or_else(|| words().find(|word| is_wanted(word))).or_else(|| {
        // What a prebuilt library misses is not known to be wanted.
        let symbol = text.split_once("external symbol ")?.1.split(" referenced in function ").next()?;
        Some(symbol.rsplit_once(" (").map_or(symbol, |(_, decorated)| decorated).trim_end().trim_end_matches(')'))
    })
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

/// The output without the line on which cl, alone or under nvcc or icx, repeats the name of its source, and
/// without what ocloc says of every image.
/// On Windows it is also turned into UTF-8.
pub fn tidy_output(output: &[u8]) -> Vec<u8> {
    const CHATTER: [&[u8]; 2] = [b"Compilation from IR - skipping", b"Build succeeded"];
    let mut rest = output;
    while let Some(end) = rest.iter().position(|&byte| byte == b'\n') {
        let line = rest[..end].trim_ascii_end();
        let is_name = !line.contains(&b':')
            && Language::of_file(&*String::from_utf8_lossy(line)).is_some_and(Language::is_c_family);
        if !is_name {
            break;
        }
        rest = &rest[end + 1..];
    }
    let lines =
        rest.split_inclusive(|&byte| byte == b'\n').filter(|line| !CHATTER.iter().any(|it| line.starts_with(it)));
    if cfg!(windows) {
        return lines.map(|line| CodePage::Console.decode(line)).collect::<String>().into_bytes();
    }
    lines.flatten().copied().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_symbols_in_each_linkers_words() {
        for (output, symbol) in [
            ("a.cpp:(.text+0x5): undefined reference to `f(int)'\nb: undefined reference to `f(int)'", "f(int)"),
            ("lld-link: error: undefined symbol: int __cdecl f(void)\n>>> referenced by", "int __cdecl f(void)"),
            (r#"a.obj : error LNK2019: unresolved external symbol g referenced in function "f" (?f@@YAHXZ)"#, "g"),
            (r#"a.obj : error LNK2001: unresolved external symbol "int __cdecl g(void)" (?g@@YAHXZ)"#, "?g@@YAHXZ"),
        ] {
            assert_eq!(unresolved_symbols(output.as_bytes(), |_| false), [symbol]);
        }
    }

    #[test]
    fn finds_the_wanted_name_wherever_a_language_puts_it() {
        for (text, symbol) in [
            (r#"symbole externe non résolu puts référencé dans la fonction "int f(void)" (?f@@YAHXZ)"#, "puts"),
            (r#"Verweis auf nicht aufgelöstes externes Symbol "__imp_puts" in Funktion "main"."#, "puts"),
            ("main 함수에서 참조되는 puts 외부 기호", "puts"),
            (
                r#"无法解析的外部符号 "int __cdecl ns::puts(void)" (?puts@ns@@YAHXZ)，函数 main 中引用了该符号"#,
                "?puts@ns@@YAHXZ",
            ),
        ] {
            let is_wanted = |name: &str| ["puts", "?puts@ns@@YAHXZ"].contains(&name);
            assert_eq!(unresolved_symbols(format!("a.obj : error LNK2019: {text}").as_bytes(), is_wanted), [symbol]);
        }
    }

    #[test]
    fn drops_only_the_echo_of_a_source() {
        assert_eq!(*tidy_output(b"Pow.cpp\r\nPow.cpp(3): warning C4101\r\n"), *b"Pow.cpp(3): warning C4101\r\n");
        assert_eq!(*tidy_output(b"error: in a.cpp\n"), *b"error: in a.cpp\n");
    }
}
