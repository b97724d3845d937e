//! Reads options as GNU's `getopt_long` does, which scripts that call ninja rely on.

use std::collections::VecDeque;

use crate::error::show;
use crate::status::print_stderr;

/// For an option that was refused, which has been reported.
pub(crate) const REFUSED: char = '?';

pub(crate) struct Getopt<'a> {
    /// For messages.
    program: &'a str,
    /// Each letter, followed by a colon if it takes a value.
    short: &'a str,
    /// Each name, followed by `=` if it takes a value, and the letter that it stands for.
    long: &'a [(&'a str, char)],
    pub left: VecDeque<Vec<u8>>,
    /// Those that have been passed, since they may stand before options.
    pub operands: Vec<Vec<u8>>,
}

impl<'a> Getopt<'a> {
    pub(crate) fn new(program: &'a str, short: &'a str, long: &'a [(&'a str, char)], arguments: &[Vec<u8>]) -> Self {
        Self { program, short, long, left: arguments.iter().cloned().collect(), operands: Vec::new() }
    }

    fn refuse(&self, message: String) -> (char, Vec<u8>) {
        print_stderr(format_args!("{}: {message}\n", self.program));
        (REFUSED, Vec::new())
    }

    fn short(&mut self, letter: char, rest: &[u8]) -> (char, Vec<u8>) {
        let Some((_, after)) = self.short.split_once(letter).filter(|_| letter != ':') else {
            return self.refuse(format!("invalid option -- '{letter}'"));
        };
        if !after.starts_with(':') {
            if !rest.is_empty() {
                self.left.push_front([b"-", rest].concat());
            }
            return (letter, Vec::new());
        }
        match if rest.is_empty() { self.left.pop_front() } else { Some(rest.to_vec()) } {
            Some(value) => (letter, value),
            None => self.refuse(format!("option requires an argument -- '{letter}'")),
        }
    }

    /// The start of a name will do.
    fn long(&mut self, argument: &[u8]) -> (char, Vec<u8>) {
        let mut halves = argument.splitn(2, |&byte| byte == b'=');
        let (start, value) = (halves.next().unwrap_or_default(), halves.next());
        let matches: Vec<_> = self.long.iter().filter(|(name, _)| name.as_bytes().starts_with(start)).collect();
        let &(name, letter) = match matches[..] {
            [one] => one,
            [] => return self.refuse(format!("unrecognized option '--{}'", show(argument))),
            _ => {
                let names: String =
                    matches.iter().map(|(name, _)| format!(" '--{}'", name.trim_end_matches('='))).collect();
                return self.refuse(format!("option '--{}' is ambiguous; possibilities:{names}", show(argument)));
            }
        };
        match (name.strip_suffix('='), value) {
            (None, None) => (letter, Vec::new()),
            (None, Some(_)) => self.refuse(format!("option '--{name}' doesn't allow an argument")),
            (Some(name), _) => match value.map(<[u8]>::to_vec).or_else(|| self.left.pop_front()) {
                Some(value) => (letter, value),
                None => self.refuse(format!("option '--{name}' requires an argument")),
            },
        }
    }
}

impl Iterator for Getopt<'_> {
    /// A letter, and its value if it takes one.
    type Item = (char, Vec<u8>);

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let argument = self.left.pop_front()?;
            match &argument[..] {
                b"--" => self.operands.extend(self.left.drain(..)),
                [b'-', b'-', name @ ..] if !self.long.is_empty() => return Some(self.long(name)),
                [b'-', letter, rest @ ..] => return Some(self.short(char::from(*letter), rest)),
                _ => self.operands.push(argument),
            }
        }
    }
}
