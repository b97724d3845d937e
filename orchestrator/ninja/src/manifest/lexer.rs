//! Reads the tokens of build files and dyndep files, and words their errors as ninja does.

use crate::error::{Error, Result, show};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Token {
    Build,
    Colon,
    Default,
    End,
    Equals,
    Include,
    Indent,
    Invalid,
    Name,
    Newline,
    Pipe,
    PipeAt,
    PipePipe,
    Pool,
    Rule,
    Subninja,
}

impl Token {
    fn describe(self) -> &'static str {
        match self {
            Self::Build => "'build'",
            Self::Colon => "':'",
            Self::Default => "'default'",
            Self::End => "eof",
            Self::Equals => "'='",
            Self::Include => "'include'",
            Self::Indent => "indent",
            Self::Invalid => "lexing error",
            Self::Name => "identifier",
            Self::Newline => "newline",
            Self::Pipe => "'|'",
            Self::PipeAt => "'|@'",
            Self::PipePipe => "'||'",
            Self::Pool => "'pool'",
            Self::Rule => "'rule'",
            Self::Subninja => "'subninja'",
        }
    }
}

/// Part of a path or a value.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Part<'a> {
    Text(&'a [u8]),
    Variable(&'a [u8]),
}

pub(crate) struct Lexer<'a> {
    file: &'a [u8],
    text: &'a [u8],
    at: usize,
    /// Where errors point.
    last: usize,
}

impl<'a> Lexer<'a> {
    pub(crate) fn new(file: &'a [u8], text: &'a [u8]) -> Self {
        Self { file, text: &text[..memchr::memchr(0, text).unwrap_or(text.len())], at: 0, last: 0 }
    }

    pub(crate) fn error(&self, message: impl std::fmt::Display) -> Error {
        const WIDTH: usize = 72;
        let before = &self.text[..self.last];
        let start = memchr::memrchr(b'\n', before).map_or(0, |index| index + 1);
        let number = memchr::memchr_iter(b'\n', before).count() + 1;
        let mut text = format!("{}:{number}: {message}\n", show(self.file));
        if let column @ 1..WIDTH = self.last - start {
            let line = self.text[start..].split(|&byte| byte == b'\n').next().unwrap_or_default();
            let more = if line.len() >= WIDTH { "..." } else { "" };
            text += &format!("{}{more}\n{:column$}^ near here", show(&line[..line.len().min(WIDTH)]), "");
        }
        Error::new(text)
    }

    /// For a token that no statement starts with.
    pub(crate) fn unexpected(&self, token: Token) -> Error {
        match token {
            Token::Invalid if self.text[self.last] == b'\t' => self.error("tabs are not allowed, use spaces"),
            Token::Invalid => self.error("lexing error"),
            _ => self.error(format_args!("unexpected {}", token.describe())),
        }
    }

    fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    pub(crate) fn token(&mut self) -> Token {
        let (token, length) = loop {
            let rest = self.rest();
            let spaces = prefix_length(rest, |byte| byte == b' ');
            break match &rest[spaces..] {
                [b'#', ..] => match memchr::memchr(b'\n', rest) {
                    Some(end) => {
                        self.at += end + 1;
                        continue;
                    }
                    None if spaces > 0 => (Token::Indent, spaces),
                    None => (Token::Invalid, 1),
                },
                [b'\n', ..] => (Token::Newline, spaces + 1),
                [b'\r', b'\n', ..] => (Token::Newline, spaces + 2),
                _ if spaces > 0 => (Token::Indent, spaces),
                [] => (Token::End, 0),
                [b'=', ..] => (Token::Equals, 1),
                [b':', ..] => (Token::Colon, 1),
                [b'|', b'@', ..] => (Token::PipeAt, 2),
                [b'|', b'|', ..] => (Token::PipePipe, 2),
                [b'|', ..] => (Token::Pipe, 1),
                _ => match &rest[..prefix_length(rest, is_in_name)] {
                    b"" => (Token::Invalid, 1),
                    name => (keyword(name), name.len()),
                },
            };
        };
        (self.last, self.at) = (self.at, self.at + length);
        if token != Token::Newline {
            self.skip_spaces();
        }
        token
    }

    /// Goes back to the start of the last token.
    pub(crate) fn unread(&mut self) {
        self.at = self.last;
    }

    /// Takes the next token if it is `wanted`.
    pub(crate) fn accept(&mut self, wanted: Token) -> bool {
        let is_there = self.token() == wanted;
        if !is_there {
            self.unread();
        }
        is_there
    }

    pub(crate) fn expect(&mut self, wanted: Token) -> Result {
        let hint = if wanted == Token::Colon { " ($ also escapes ':')" } else { "" };
        match self.token() {
            token if token == wanted => Ok(()),
            token => Err(self.error(format_args!("expected {}, got {}{hint}", wanted.describe(), token.describe()))),
        }
    }

    fn skip_spaces(&mut self) {
        loop {
            self.at += match self.rest() {
                [b' ', ..] => 1,
                [b'$', b'\n', ..] => 2,
                [b'$', b'\r', b'\n', ..] => 3,
                _ => return,
            };
        }
    }

    /// Without one, the error says that `what` was expected.
    pub(crate) fn name(&mut self, what: &str) -> Result<&'a [u8]> {
        let name = &self.rest()[..prefix_length(self.rest(), is_in_name)];
        (self.last, self.at) = (self.at, self.at + name.len());
        self.skip_spaces();
        if name.is_empty() { Err(self.error(format_args!("expected {what}"))) } else { Ok(name) }
    }

    /// Reads `name = value` to the end of its line, and returns the name.
    pub(crate) fn binding(&mut self, value: &mut Vec<Part<'a>>) -> Result<&'a [u8]> {
        let name = self.name("variable name")?;
        self.expect(Token::Equals)?;
        value.clear();
        self.parts(value, |rest| memchr::memchr3(b'$', b'\n', b'\r', rest).unwrap_or(rest.len()))?;
        self.at += if self.rest()[0] == b'\r' { 2 } else { 1 };
        Ok(name)
    }

    /// Appends the parts of a path, and tells whether there was one.
    pub(crate) fn path(&mut self, parts: &mut Vec<Part<'a>>) -> Result<bool> {
        let before = parts.len();
        self.parts(parts, |rest| {
            prefix_length(rest, |byte| !matches!(byte, b'$' | b' ' | b':' | b'|' | b'\n' | b'\r'))
        })?;
        self.skip_spaces();
        Ok(parts.len() > before)
    }

    /// Stops before the first character that is neither `plain` nor part of an escape.
    fn parts(&mut self, parts: &mut Vec<Part<'a>>, plain: impl Fn(&[u8]) -> usize) -> Result {
        loop {
            let (text, rest) = self.rest().split_at(plain(self.rest()));
            if !text.is_empty() {
                parts.push(Part::Text(text));
            }
            self.at += text.len();
            self.last = self.at;
            let bad_escape = || self.error("bad $-escape (literal $ must be written as $$)");
            let (part, length) = match rest {
                [] => return Err(self.error("unexpected EOF")),
                [b'$', b'$' | b' ' | b':', ..] => (Some(Part::Text(&rest[1..2])), 2),
                [b'$', b'\n', next @ ..] => (None, 2 + prefix_length(next, |byte| byte == b' ')),
                [b'$', b'\r', b'\n', next @ ..] => (None, 3 + prefix_length(next, |byte| byte == b' ')),
                [b'$', b'{', next @ ..] => match next.split_at(prefix_length(next, is_in_name)) {
                    (name @ [_, ..], [b'}', ..]) => (Some(Part::Variable(name)), name.len() + 3),
                    _ => return Err(bad_escape()),
                },
                [b'$', next @ ..] => match prefix_length(next, |byte| is_in_name(byte) && byte != b'.') {
                    0 => return Err(bad_escape()),
                    length => (Some(Part::Variable(&next[..length])), length + 1),
                },
                [b'\r', next @ ..] if next.first() != Some(&b'\n') => return Err(self.error("lexing error")),
                _ => return Ok(()),
            };
            parts.extend(part);
            self.at += length;
        }
    }
}

fn keyword(name: &[u8]) -> Token {
    match name {
        b"build" => Token::Build,
        b"default" => Token::Default,
        b"include" => Token::Include,
        b"pool" => Token::Pool,
        b"rule" => Token::Rule,
        b"subninja" => Token::Subninja,
        _ => Token::Name,
    }
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-')
}

/// How many bytes at the start are of one kind.
pub(crate) fn prefix_length(bytes: &[u8], is_of_kind: impl Fn(u8) -> bool) -> usize {
    bytes.iter().position(|&byte| !is_of_kind(byte)).unwrap_or(bytes.len())
}
