//! The one reader of command lines that others wrote: shell lines, response files, and the preprocessor's options.
//!
//! Nothing is expanded. A word with a variable or a glob in it stands as it is written.

use crate::code_page::CodePage;

/// How deep response files may name each other.
const DEEPEST: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shell {
    Posix,
    /// cmd.exe's operators, and the quotes of Microsoft's C runtime.
    Windows,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Token<'a> {
    /// Without its quotes.
    Word(&'a [u8]),
    /// What ends a command, such as `&&`, `|` or `;`.
    Separator,
    /// A redirection, with its file.
    Redirection,
}

/// Allocates only for a word that has quotes, since a large build.ninja has a million words.
pub struct Tokens<'a> {
    pub rest: &'a [u8],
    shell: Shell,
    /// A response file has quotes, and no operators.
    has_operators: bool,
    /// Whether a shell would expand something in a word so far.
    expands: bool,
    buffer: Vec<u8>,
}

const IS_PLAIN: [bool; 256] = {
    let (mut plain, special, mut index) = ([true; 256], b" \t\r\n;&|()<>'\"\\$`*?[", 0);
    while index < special.len() {
        plain[special[index] as usize] = false;
        index += 1;
    }
    plain
};

impl Shell {
    /// The one that runs commands on this machine.
    pub const HOST: Self = if cfg!(windows) { Self::Windows } else { Self::Posix };

    pub fn tokens(self, line: &[u8]) -> Tokens<'_> {
        Tokens { rest: line, shell: self, has_operators: true, expands: false, buffer: Vec::new() }
    }

    /// The words of each command of a line, without redirections.
    pub fn commands(self, line: &str) -> Vec<Vec<String>> {
        let (mut tokens, mut commands, mut words) = (self.tokens(line.as_bytes()), Vec::new(), Vec::new());
        while let Some(token) = tokens.take() {
            match token {
                Token::Word(word) => words.push(String::from_utf8_lossy(word).into_owned()),
                Token::Separator => commands.push(std::mem::take(&mut words)),
                Token::Redirection => {}
            }
        }
        commands.push(words);
        commands.retain(|words| !words.is_empty());
        commands
    }

    /// The words of a line that runs one program with the arguments as they are written. `None` for any other line.
    pub fn simple_command(self, line: &str) -> Option<Vec<String>> {
        let (mut tokens, mut words) = (self.tokens(line.as_bytes()), Vec::new());
        while let Some(token) = tokens.take() {
            let Token::Word(word) = token else { return None };
            words.push(String::from_utf8_lossy(word).into_owned());
        }
        let is_special = |word: &String| word.starts_with(['~', '#']);
        if tokens.expands || words.iter().any(is_special) { None } else { Some(words) }
    }

    /// The words of a response file, or of an option that holds further options.
    pub fn arguments(self, text: &str) -> Vec<String> {
        let (mut tokens, mut words) = (Tokens { has_operators: false, ..self.tokens(text.as_bytes()) }, Vec::new());
        while let Some(Token::Word(word)) = tokens.take() {
            words.push(String::from_utf8_lossy(word).into_owned());
        }
        words
    }
}

impl Tokens<'_> {
    /// The next one, which lasts until the one after it is taken.
    pub fn take(&mut self) -> Option<Token<'_>> {
        self.skip_blanks();
        let text = self.rest;
        if self.is_separator(*text.first()?) {
            self.rest = &text[1..];
            return Some(Token::Separator);
        }
        if let (true, [b'0'..=b'2', b'<' | b'>', after @ ..] | [b'<' | b'>', after @ ..]) = (self.has_operators, text) {
            self.rest = after.strip_prefix(b">").or_else(|| after.strip_prefix(b"&")).unwrap_or(after);
            self.skip_blanks();
            self.unquote();
            return Some(Token::Redirection);
        }
        let (word, rest) = text.split_at(text.iter().position(|&byte| !IS_PLAIN[byte as usize]).unwrap_or(text.len()));
        if rest.first().is_none_or(u8::is_ascii_whitespace) {
            self.rest = rest;
            return Some(Token::Word(word));
        }
        self.unquote();
        Some(Token::Word(&self.buffer))
    }

    fn skip_blanks(&mut self) {
        loop {
            self.rest = match self.rest {
                [b'\\', b'\n', rest @ ..] if self.shell == Shell::Posix => rest,
                [byte, rest @ ..] if byte.is_ascii_whitespace() && !self.is_separator(*byte) => rest,
                _ => return,
            };
        }
    }

    fn is_separator(&self, byte: u8) -> bool {
        match byte {
            b'&' | b'|' | b'\n' => self.has_operators,
            b';' | b'(' | b')' => self.has_operators && self.shell == Shell::Posix,
            _ => false,
        }
    }

    /// Moves one word into the buffer.
    fn unquote(&mut self) {
        let (is_posix, mut quote) = (self.shell == Shell::Posix, None);
        self.buffer.clear();
        while let [byte, after @ ..] = self.rest {
            let is_operator = self.is_separator(*byte) || self.has_operators && b"<>".contains(byte);
            let mut rest = after;
            match (*byte, quote) {
                (_, None) if byte.is_ascii_whitespace() || is_operator => return,
                (b'\\', _) if !is_posix => {
                    // Backslashes count only before a quote.
                    let count = self.rest.iter().take_while(|&&byte| byte == b'\\').count();
                    rest = &self.rest[count..];
                    let is_before_quote = rest.starts_with(b"\"");
                    self.buffer.extend(&self.rest[..if is_before_quote { count / 2 } else { count }]);
                    if is_before_quote && count % 2 == 1 {
                        self.buffer.push(b'"');
                        rest = &rest[1..];
                    }
                }
                // In a response file, a backslash escapes anything.
                (b'\\', _) if !after.is_empty() && (!self.has_operators || escapes(quote, after[0])) => {
                    self.buffer.extend(after.first().filter(|&&next| next != b'\n'));
                    rest = &after[1..];
                }
                (b'"', None) => quote = Some(*byte),
                (b'\'', None) if is_posix => quote = Some(*byte),
                _ if quote == Some(*byte) => quote = None,
                _ => {
                    self.expands |= is_posix && quote != Some(b'\'') && b"$`".contains(byte);
                    self.expands |= is_posix && quote.is_none() && b"*?[".contains(byte);
                    self.buffer.push(*byte);
                }
            }
            self.rest = rest;
        }
    }
}

/// Whether sh takes a backslash before this byte for an escape.
fn escapes(quote: Option<u8>, next: u8) -> bool {
    quote.is_none() || quote == Some(b'"') && b"\"\\$`\n".contains(&next)
}

/// The words of a variable such as `CXXFLAGS`, quoted as for sh. On Windows a backslash stands for itself. `None` if a quote
/// is never closed.
pub fn split_variable(value: &str) -> Option<Vec<String>> {
    shlex::split(&if cfg!(windows) { value.replace('\\', r"\\") } else { value.to_owned() })
}

/// Puts the words of each response file in the place of its name, as compilers do. A name for which `read` has no text
/// stays a word.
pub fn expand_response_files(words: &[String], read: &mut dyn FnMut(&str) -> Option<String>) -> Vec<String> {
    let mut expanded = Vec::new();
    expand(words, read, DEEPEST, &mut expanded);
    expanded
}

fn expand(words: &[String], read: &mut dyn FnMut(&str) -> Option<String>, depth: usize, expanded: &mut Vec<String>) {
    let mut rest = words;
    while let [word, after @ ..] = rest {
        let (file, after) = match after {
            [file, after @ ..] if ["--options-file", "-optf"].contains(&word.as_str()) => (Some(file.as_str()), after),
            _ => (word.strip_prefix('@'), after),
        };
        match file.filter(|_| depth > 0).and_then(&mut *read) {
            Some(text) => expand(&Shell::HOST.arguments(&text), read, depth - 1, expanded),
            None => expanded.extend_from_slice(&rest[..rest.len() - after.len()]),
        }
        rest = after;
    }
}

/// Compilers search include directories by rank, and then in the order given. The drop-in stores these values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// Only for `#include "…"`.
    Quoted = b'1' as isize,
    User,
    /// From `CPATH`.
    Variable,
    System,
    Last,
}

/// What an option's value is to the preprocessor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Define,
    Undefine,
    Directory(Rank),
    ForcedInclude,
    Standard,
}

/// By what follows the `-`, and with whether Microsoft's tools take it after a `/` too.
const PREPROCESSOR_OPTIONS: [(&str, bool, Role); 19] = [
    ("D", true, Role::Define),
    ("I", true, Role::Directory(Rank::User)),
    ("U", true, Role::Undefine),
    ("isystem", false, Role::Directory(Rank::System)),
    ("iquote", false, Role::Directory(Rank::Quoted)),
    ("idirafter", false, Role::Directory(Rank::Last)),
    ("imsvc", true, Role::Directory(Rank::System)),
    ("external:I", true, Role::Directory(Rank::System)),
    ("-include-path", false, Role::Directory(Rank::User)),
    ("-system-include", false, Role::Directory(Rank::System)),
    ("-define-macro", false, Role::Define),
    ("include", false, Role::ForcedInclude),
    ("imacros", false, Role::ForcedInclude),
    ("-pre-include", false, Role::ForcedInclude),
    ("FI", true, Role::ForcedInclude),
    ("std=", false, Role::Standard),
    ("-std=", false, Role::Standard),
    ("std:", true, Role::Standard),
    ("Qstd=", true, Role::Standard),
];

/// The role of an argument, and the value that is joined to it. If that is empty, the next argument is the value.
pub fn preprocessor_option(word: &[u8], takes_slash: bool) -> Option<(Role, &[u8])> {
    let (has_slash, name) = match word {
        [b'-', name @ ..] if name != b"include-pch" => (false, name),
        [b'/', name @ ..] if takes_slash => (true, name),
        _ => return None,
    };
    let options = PREPROCESSOR_OPTIONS.iter().filter(|(_, is_microsofts, _)| *is_microsofts || !has_slash);
    let mut found = options.filter_map(|(option, _, role)| Some((*role, name.strip_prefix(option.as_bytes())?)));
    // nvcc takes `-isystem=DIRECTORY`.
    found.next().map(|(role, value)| (role, value.strip_prefix(b"=").unwrap_or(value)))
}

/// As [`preprocessor_option`], for an option together with its value.
pub fn preprocessor_setting(words: &[String]) -> Option<(Role, &str)> {
    let (role, joined) = preprocessor_option(words[0].as_bytes(), true)?;
    Some((role, words.get(1).map_or(&words[0][words[0].len() - joined.len()..], String::as_str)))
}

/// What cl printed, or a tool that stands in for it.
pub fn decode_console(bytes: &[u8]) -> String {
    CodePage::Console.decode(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(shell: Shell, line: &str) -> Vec<String> {
        shell.commands(line).iter().map(|words| words.join("|")).collect()
    }

    #[test]
    fn both_shells_are_read() {
        assert_eq!(
            shown(Shell::Posix, r#": && cd 'a b' && cc -DX="\"y z\"" a\ b '' "c\d" >log 2>&1; (rm x>>y)"#),
            [":", "cd|a b", r#"cc|-DX="y z"|a b||c\d"#, "rm|x"]
        );
        let line = r#"cd /D C:\b && "C:\Program Files\cl.exe" -DX=\"y\" /Fo"a b\\" it's(1)"#;
        assert_eq!(shown(Shell::Windows, line), [r"cd|/D|C:\b", r#"C:\Program Files\cl.exe|-DX="y"|/Foa b\|it's(1)"#]);
    }

    #[test]
    fn the_preprocessors_options_are_read_in_both_styles() {
        let read = |word: &'static str, takes_slash| preprocessor_option(word.as_bytes(), takes_slash);
        assert_eq!(read("-isystem=/a", false), Some((Role::Directory(Rank::System), &b"/a"[..])));
        assert_eq!(read("-include", false), Some((Role::ForcedInclude, &b""[..])));
        assert_eq!(read("/DA=1", true), Some((Role::Define, &b"A=1"[..])));
        assert_eq!([read("/Data/a.c", false), read("/include/a.c", true), read("-include-pch", true)], [None; 3]);
    }

    #[test]
    fn a_simple_command_leaves_nothing_to_the_shell() {
        let words = Shell::Posix.simple_command(r#"cc '-DA=$x;*' "-DB=a|b" \$c"#).unwrap();
        assert_eq!(words, ["cc", "-DA=$x;*", "-DB=a|b", "$c"]);
        for line in ["cc $X", "cc \"$X\"", "cc `x`", "cc *.c", "cc a && b", "cc > a", "cc ~/a", "cc\nrm"] {
            assert_eq!(Shell::Posix.simple_command(line), None, "{line}");
        }
    }

    #[test]
    fn response_files_nest_and_have_no_operators() {
        let mut read = |name: &str| match name {
            "a" => Some("-DX=(1;2)\r\n--options-file b @absent".to_owned()),
            "b" => Some("\"c d\"".to_owned()),
            "circle" => Some("@circle".to_owned()),
            _ => None,
        };
        let words = ["cc", "@a", "@circle"].map(String::from);
        assert_eq!(expand_response_files(&words, &mut read), ["cc", "-DX=(1;2)", "c d", "@absent", "@circle"]);
    }
}
