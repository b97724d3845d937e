//! How each family of tools splits text into arguments, and response files for long commands.

use camino::Utf8Path;

use crate::code_page::CodePage;
use crate::intent::Invocation;
use crate::tool::{Tool, beside};

/// Windows allows 32,767 characters; the rest is room for what a driver adds for the programs that it starts.
const LONGEST_COMMAND: usize = 24_000;
/// A batch file is run by cmd.exe, which allows 8,191.
const LONGEST_BATCH_COMMAND: usize = 6_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Syntax {
    Gnu,
    Cl,
    /// link and lib.
    Link,
    /// Its launcher garbles a backslash before a quote unless it is in a response file.
    IcxCl,
    Nvcc,
}

impl Invocation {
    /// A command as it would be typed on this system.
    pub fn show(argv: &[String]) -> String {
        match cfg!(windows) {
            true => argv.iter().map(|argument| microsoft(argument)).collect::<Vec<_>>().join(" "),
            false => shlex::try_join(argv.iter().map(String::as_str)).unwrap_or_default(),
        }
    }
}

/// As gcc and LLVM read response files: a backslash escapes anything.
pub(crate) fn gnu(argument: &str) -> String {
    match argument.is_empty() || argument.contains(|c: char| c.is_whitespace() || "\"'\\".contains(c)) {
        true => format!("\"{}\"", escape(argument, "\\\"")),
        false => argument.to_owned(),
    }
}

/// As Microsoft's C runtime splits a command: backslashes count only before a quote.
pub(crate) fn microsoft(argument: &str) -> String {
    // In a command file for lib, `;` starts a comment.
    if !argument.is_empty() && !argument.contains(|c: char| c.is_whitespace() || "\";".contains(c)) {
        return argument.to_owned();
    }
    format!("\"{}\"", inside_quotes(argument, "\\\""))
}

/// Doubles the backslashes before each quote and at the end, and writes each quote as `quote`.
pub(crate) fn inside_quotes(text: &str, quote: &str) -> String {
    let doubled = |part: &str| format!("{part}{}", &part[part.trim_end_matches('\\').len()..]);
    text.split('"').map(doubled).collect::<Vec<_>>().join(quote)
}

/// Puts a backslash before each of `special`.
pub(crate) fn escape(text: &str, special: &str) -> String {
    text.chars().flat_map(|c| special.contains(c).then_some('\\').into_iter().chain([c])).collect()
}

/// Moves the arguments of a command that is too long into `STEM.rsp`.
pub(crate) fn fold(mut invocation: Invocation, tool: &Tool, syntax: Syntax, stem: &Utf8Path) -> Invocation {
    let length = |argument: &String| argument.len() + argument.matches(['"', '\\']).count() + 3;
    let is_garbled = syntax == Syntax::IcxCl && invocation.argv.iter().any(|argument| argument.contains("\\\""));
    let is_batch = tool.launcher.iter().chain([&tool.program]).any(|program| {
        program.extension().is_some_and(|extension| ["bat", "cmd"].contains(&extension.to_lowercase().as_str()))
    });
    let longest = if is_batch { LONGEST_BATCH_COMMAND } else { LONGEST_COMMAND };
    if !is_garbled && invocation.argv.iter().map(length).sum::<usize>() <= longest {
        return invocation;
    }
    invocation.unfolded = Some(invocation.argv.clone());
    let mut arguments = invocation.argv.split_off(tool.words());
    if cfg!(windows) && syntax == Syntax::Nvcc {
        // nvcc.exe's files have no way to write the quotes that hold an argument for cl together.
        let mut is_value = false;
        let is_for_host =
            |argument: &mut String| std::mem::replace(&mut is_value, argument == "-Xcompiler") || is_value;
        invocation.argv.extend(arguments.extract_if(.., is_for_host));
    }
    let path = beside(stem, ".rsp");
    invocation.argv.extend(match syntax {
        Syntax::Nvcc if cfg!(windows) => vec!["--options-file".to_owned(), format!("\"{path}\"")],
        Syntax::Nvcc => vec!["--options-file".to_owned(), escape(path.as_str(), "\\\",")],
        _ => vec![format!("@{path}")],
    });
    invocation.files.push((path, response_file(&arguments, syntax)));
    invocation
}

fn response_file(arguments: &[String], syntax: Syntax) -> Vec<u8> {
    let join = |quote: fn(&str) -> String, end: &str| {
        arguments.iter().map(|argument| quote(argument) + end).collect::<String>()
    };
    // With no mark, Microsoft's tools would read it in the system's code page.
    let utf16 =
        |text: String| "\u{FEFF}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    match syntax {
        // It takes away quotes and leaves all backslashes.
        Syntax::Nvcc if cfg!(windows) => {
            let quote = |word: &str| if word.contains(' ') { format!("\"{word}\"") } else { word.to_owned() };
            CodePage::System.encode(join(quote, "\n"))
        }
        Syntax::Gnu | Syntax::Nvcc => join(gnu, "\n").into_bytes(),
        // An option's value may not be on the next line.
        Syntax::Cl => utf16(join(microsoft, " ")),
        // It refuses UTF-16.
        Syntax::IcxCl => join(microsoft, " ").into_bytes(),
        // A line may not reach 131,071 characters.
        Syntax::Link => utf16(join(microsoft, "\r\n")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn microsoft_quoting_doubles_backslashes_only_before_a_quote() {
        assert_eq!(microsoft(r"a\b"), r"a\b");
        assert_eq!(microsoft(r"C:\Program Files\"), r#""C:\Program Files\\""#);
        assert_eq!(microsoft(r#"/DS="a\"b""#), r#""/DS=\"a\\\"b\"""#);
        assert_eq!(microsoft("a;b"), "\"a;b\"");
        assert_eq!(microsoft(""), "\"\"");
    }

    /// Wine cuts a long command in silence, so the limits are checked by counting.
    #[test]
    fn no_command_passes_the_limit_of_windows_or_of_its_shell() {
        for (program, limit) in [("cl.exe", 32_766), ("wrapper.BAT", 8_191), ("wrapper.cmd", 8_191)] {
            for (argument, count) in
                ["a", "中", r#"a "b\" c\"#].into_iter().flat_map(|it| (0..40).map(move |n| (it, n * n * 11)))
            {
                let tool = Tool::new(program.into());
                let folded = fold(tool.invoke(vec![argument.to_owned(); count], &[]), &tool, Syntax::Link, "x".into());
                let line = folded.argv.iter().map(|word| microsoft(word)).collect::<Vec<_>>().join(" ");
                assert!(line.encode_utf16().count() <= limit, "{count} of {argument} for {program}");
            }
        }
    }

    #[test]
    fn gnu_quoting_escapes_every_backslash() {
        assert_eq!(gnu("-DA=$x,y"), "-DA=$x,y");
        assert_eq!(gnu(r#"-DS="a\b""#), r#""-DS=\"a\\b\"""#);
        assert_eq!(gnu("it's"), "\"it's\"");
    }
}
