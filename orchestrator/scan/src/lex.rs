//! Bytes to preprocessing tokens. Every input lexes; what a compiler would refuse becomes a stray punctuator.

use crate::symbol::{Sym, Symbols, k};
use std::borrow::Cow;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Token {
    pub sym: Sym,
    pub file: u32,
    pub line: u32,
    pub class: Class,
    pub flags: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Class {
    Word,
    Number,
    Char,
    String,
    Punct,
    /// `<name>` where a header's name is expected.
    Header,
    /// The `#` that starts a directive.
    Directive,
    /// In a macro's body: the parameter whose number is in `line`.
    Parameter,
    /// In the preprocessor's input: the end of the expansion of macro `sym`.
    EndOfMacro,
    End,
}

impl Token {
    pub(crate) const LINE_START: u8 = 1;
    pub(crate) const SPACED: u8 = 2;
    /// Met inside its own expansion, so never expanded again.
    pub(crate) const PAINTED: u8 = 4;
    /// The real compiler may not see this token.
    pub(crate) const DOUBTFUL: u8 = 8;
    /// Spelled like a macro.
    pub(crate) const CAPITALS: u8 = 16;
    /// Under `#pragma GCC visibility push(default)`.
    pub(crate) const VISIBLE: u8 = 32;
    /// The first half of `>>`.
    pub(crate) const JOINED: u8 = 64;

    pub(crate) const END: Token = Token { sym: k::NONE, file: 0, line: 0, class: Class::End, flags: 0 };

    pub(crate) fn has(self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    pub(crate) fn is_name(self) -> bool {
        self.class == Class::Word && !self.sym.is_keyword()
    }
}

pub(crate) fn lex(text: &str, file: u32, symbols: &Symbols) -> Vec<Token> {
    let (text, splices) = join_lines(text);
    let bytes = text.as_bytes();
    let mut tokens: Vec<Token> = Vec::with_capacity(bytes.len() / 8 + 1);
    let (mut at, mut line, mut spliced, mut flags) = (0, 1, 0, Token::LINE_START);
    let lines_in = |from: usize, to: usize| bytes[from..to].iter().filter(|&&byte| byte == b'\n').count() as u32;
    while let Some(&byte) = bytes.get(at) {
        let start = at;
        let next = bytes.get(at + 1).copied().unwrap_or(0);
        let blank = match (byte, next) {
            (b'\r', b'\n') => Some(at + 1),
            (b'\n' | b'\r', _) => {
                line += 1;
                flags |= Token::LINE_START;
                Some(at + 1)
            }
            (..=b' ', _) => Some(at + 1),
            (b'/', b'/') => Some(end_of(bytes, at, |byte| byte != b'\n' && byte != b'\r')),
            (b'/', b'*') => {
                let end = text[at + 2..].find("*/").map_or(bytes.len(), |length| at + length + 4);
                line += lines_in(at, end);
                Some(end)
            }
            _ => None,
        };
        if let Some(end) = blank {
            at = end;
            flags |= Token::SPACED;
            continue;
        }
        let header = (byte == b'<' && expects_header(&tokens)).then(|| quoted(bytes, at, b'>')).flatten();
        let mut class;
        (class, at) = header.map_or_else(|| token(&text, at), |end| (Class::Header, end));
        let spelling = &text[start..at];
        let sym = if at - start == 1 { symbols.ascii[usize::from(byte)] } else { symbols.intern(spelling) };
        if sym == k::HASH && flags & Token::LINE_START != 0 {
            class = Class::Directive;
        } else if class == Class::Word && spelling.len() > 2 && !spelling.bytes().any(|it| it.is_ascii_lowercase()) {
            flags |= Token::CAPITALS;
        }
        while splices.get(spliced).is_some_and(|&offset| offset <= start) {
            spliced += 1;
        }
        tokens.push(Token { sym, file, line: line + spliced as u32, class, flags });
        if class == Class::String {
            line += lines_in(start, at);
        }
        flags = 0;
    }
    tokens
}

/// Removes each backslash that ends a line, and says where they were.
fn join_lines(text: &str) -> (Cow<'_, str>, Vec<usize>) {
    let (mut joined, mut splices, mut copied) = (String::new(), Vec::new(), 0);
    for (at, _) in text.match_indices('\\') {
        let rest = text[at + 1..].trim_start_matches([' ', '\t']);
        if let Some(rest) = rest.strip_prefix("\r\n").or_else(|| rest.strip_prefix(['\n', '\r'])) {
            joined.push_str(&text[copied..at]);
            splices.push(joined.len());
            copied = text.len() - rest.len();
        }
    }
    if splices.is_empty() { (text.into(), splices) } else { ((joined + &text[copied..]).into(), splices) }
}

fn expects_header(tokens: &[Token]) -> bool {
    let [.., first, second] = tokens else { return false };
    (first.class == Class::Directive && matches!(second.sym, k::INCLUDE | k::INCLUDE_NEXT))
        || (matches!(first.sym, k::HAS_INCLUDE | k::HAS_INCLUDE_NEXT) && second.sym == k::LPAREN)
}

fn end_of(bytes: &[u8], from: usize, goes_on: impl Fn(u8) -> bool) -> usize {
    bytes[from..].iter().position(|&byte| !goes_on(byte)).map_or(bytes.len(), |length| from + length)
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 128..)
}

fn token(text: &str, at: usize) -> (Class, usize) {
    let bytes = text.as_bytes();
    let literal = |quote: usize| {
        let class = if bytes[quote] == b'"' { Class::String } else { Class::Char };
        // An apostrophe in `#if 0` prose takes the rest of its line, as it does in a compiler.
        let rest = || (Class::Punct, end_of(bytes, quote, |byte| byte != b'\n' && byte != b'\r'));
        quoted(bytes, quote, bytes[quote]).map_or_else(rest, |end| (class, end))
    };
    match bytes[at..] {
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Class::Number, number(bytes, at)),
        [b'"' | b'\'', ..] => literal(at),
        [byte, ..] if is_word(byte) => {
            let end = end_of(bytes, at, is_word);
            match (bytes.get(end), &text[at..end]) {
                (Some(b'"'), "R" | "LR" | "uR" | "UR" | "u8R") => raw_string(text, end).unwrap_or_else(|| literal(end)),
                (Some(b'"' | b'\''), "L" | "u" | "U" | "u8") => literal(end),
                _ => (Class::Word, end),
            }
        }
        [b'.', b'.', b'.', ..] | [b'<', b'<', b'=', ..] | [b'>', b'>', b'=', ..] => (Class::Punct, at + 3),
        [b'-', b'>', b'*', ..] | [b'<', b'=', b'>', ..] => (Class::Punct, at + 3),
        [b'-', b'>', ..] | [b'.', b'*', ..] => (Class::Punct, at + 2),
        [b'<' | b'>' | b'=' | b'!' | b'+' | b'-' | b'*' | b'/' | b'%' | b'&' | b'|' | b'^', b'=', ..] => {
            (Class::Punct, at + 2)
        }
        [first @ (b':' | b'#' | b'<' | b'>' | b'+' | b'-' | b'&' | b'|'), second, ..] if first == second => {
            (Class::Punct, at + 2)
        }
        _ => (Class::Punct, at + 1),
    }
}

fn number(bytes: &[u8], mut at: usize) -> usize {
    loop {
        at += match bytes[at..] {
            [b'e' | b'E' | b'p' | b'P', b'+' | b'-', ..] => 2,
            [b'\'', next, ..] if next.is_ascii_alphanumeric() => 1,
            [byte, ..] if is_word(byte) || byte == b'.' => 1,
            _ => return at,
        };
    }
}

fn quoted(bytes: &[u8], mut at: usize, close: u8) -> Option<usize> {
    loop {
        at += 1;
        match *bytes.get(at)? {
            b'\n' | b'\r' => return None,
            b'\\' => at += 1,
            byte if byte == close => return Some(at + 1),
            _ => {}
        }
    }
}

fn raw_string(text: &str, quote: usize) -> Option<(Class, usize)> {
    let open = quote + text.as_bytes()[quote..].iter().take(18).position(|&byte| byte == b'(')?;
    let close = format!("){}\"", &text[quote + 1..open]);
    Some((Class::String, text[open..].find(&close).map_or(text.len(), |length| open + length + close.len())))
}
