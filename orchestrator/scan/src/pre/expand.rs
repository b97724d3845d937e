//! Macro expansion.

use super::macros::{Definition, Doubt};
use super::reader::Reader;
use crate::facts::FailureKind;
use crate::lex::{Class, Token, lex};
use crate::store::slot;
use crate::symbol::k;
use std::hash::BuildHasher;

const MAX_CALL_DEPTH: usize = 512;
/// Bounds memory, where the limit on work bounds time.
const MAX_TOKENS: usize = 8_000_000;

#[derive(Default)]
struct Argument {
    written: Vec<Token>,
    expanded: Option<Vec<Token>>,
}

impl Reader<'_, '_> {
    /// The next token that is not a macro.
    pub(super) fn expanded(&mut self) -> Option<Token> {
        loop {
            let mut token = self.next()?;
            if token.class != Class::Word || token.has(Token::PAINTED) {
                return Some(token);
            }
            let Some(definition) = self.shared.macros.get(self.pre.table.read(token.sym)) else {
                if token.sym.within(k::LINE, k::MS_PRAGMA) {
                    let Some(replacement) = self.builtin(token) else { continue };
                    token = replacement;
                }
                return Some(token);
            };
            if *slot(&mut self.pre.active, token.sym.0) {
                token.flags |= Token::PAINTED;
                return Some(token);
            }
            // A condition takes a version by its name, and so knows its least value.
            let is_version = self.in_condition && matches!(definition.doubt, Doubt::AtLeast(_));
            if is_version || definition.parameters.is_some() && !self.parenthesis_follows() {
                return Some(token);
            }
            self.call(token, definition);
        }
    }

    pub(super) fn expand_all(&mut self, tokens: &[Token]) -> Vec<Token> {
        self.isolated(tokens, |reader| {
            let mut output = Vec::with_capacity(tokens.len());
            while let Some(token) = reader.expanded() {
                output.push(token);
                reader.check_size(output.len());
            }
            output
        })
    }

    /// Runs `read` on an input that ends after `tokens`.
    pub(super) fn isolated<T>(&mut self, tokens: &[Token], read: impl FnOnce(&mut Self) -> T) -> T {
        let base = self.pending.len();
        self.charge(tokens.len());
        self.pending.push(Token::END);
        self.pending.extend(tokens.iter().rev());
        let result = read(self);
        while self.next().is_some() {}
        self.pending.truncate(base);
        result
    }

    fn check_size(&mut self, tokens: usize) {
        if tokens > MAX_TOKENS {
            let name = self.shared.symbols.text(self.origin.sym);
            self.fail(FailureKind::MacroBomb, format!("`{name}` expands to more than {MAX_TOKENS} tokens"));
        }
    }

    fn builtin(&mut self, token: Token) -> Option<Token> {
        let path = &self.frame.file.path;
        let (class, text) = match token.sym {
            k::LINE => (Class::Number, token.line.to_string()),
            k::FILE => (Class::String, format!("{path:?}")),
            k::COUNTER => {
                // A true count would stop a header from being shared. What its users need is a number of their own.
                self.counter += 1;
                let unique = rustc_hash::FxBuildHasher.hash_one((path, token.line, self.counter)) >> 20;
                (Class::Number, unique.to_string())
            }
            _ if self.parenthesis_follows() => {
                let whole = Definition { parameters: Some(1), variadic: true, body: Vec::new(), doubt: Doubt::None };
                self.calls += 1;
                let argument = self.arguments(&whole).swap_remove(0).written;
                self.calls -= 1;
                match argument[..] {
                    [only] if only.class == Class::String => {
                        let text = self.shared.symbols.text(only.sym).trim_matches('"').replace("\\\"", "\"");
                        self.pragma(&lex(&text, token.file, &self.shared.symbols));
                    }
                    _ => self.pragma(&argument),
                }
                return None;
            }
            _ => return Some(token),
        };
        Some(Token { class, sym: self.shared.symbols.intern(&text), flags: token.flags & !Token::CAPITALS, ..token })
    }

    fn call(&mut self, name: Token, definition: &Definition) {
        if self.calls >= MAX_CALL_DEPTH {
            return self.fail(FailureKind::NestingLimit, format!("macro calls nest more than {MAX_CALL_DEPTH} deep"));
        }
        self.calls += 1;
        let mut arguments = if definition.parameters.is_some() { self.arguments(definition) } else { Vec::new() };
        let mut result = Vec::with_capacity(definition.body.len());
        self.substitute(name, &definition.body, definition.variadic, &mut arguments, &mut result);
        self.calls -= 1;
        if let Some(first) = result.first_mut() {
            first.flags = first.flags & !Token::SPACED | name.flags & Token::SPACED;
        }
        let doubt = if definition.doubt == Doubt::None { 0 } else { Token::DOUBTFUL };
        let marks = doubt | name.flags & (Token::DOUBTFUL | Token::VISIBLE);
        self.charge(result.len().max(definition.body.len()) + 4);
        self.check_size(self.output.len() + self.pending.len());
        self.pre.active[name.sym.0 as usize] = true;
        self.pending.push(Token { class: Class::EndOfMacro, ..name });
        self.pending.extend(result.iter().rev().map(|&token| Token { flags: token.flags | marks, ..token }));
    }

    /// Reads a parenthesised list. There is always one argument for each parameter, and at least one.
    fn arguments(&mut self, definition: &Definition) -> Vec<Argument> {
        let count = definition.parameters.unwrap_or(0).max(1);
        let mut arguments: Vec<Argument> = (0..count).map(|_| Argument::default()).collect();
        let (mut index, mut depth) = (0, 0);
        self.charge(count);
        self.next();
        while let Some(mut token) = self.next() {
            match token.sym {
                k::RPAREN if depth == 0 => break,
                k::COMMA if depth == 0 && index + 1 < count => {
                    index += 1;
                    continue;
                }
                k::LPAREN => depth += 1,
                k::RPAREN => depth -= 1,
                sym if self.pre.active.get(sym.0 as usize) == Some(&true) => token.flags |= Token::PAINTED,
                _ => {}
            }
            arguments[index].written.push(token);
        }
        arguments
    }

    fn expanded_argument<'a>(&mut self, argument: &'a mut Argument) -> &'a [Token] {
        argument.expanded.get_or_insert_with(|| self.expand_all(&argument.written))
    }

    fn substitute(
        &mut self,
        name: Token,
        body: &[Token],
        variadic: bool,
        arguments: &mut [Argument],
        out: &mut Vec<Token>,
    ) {
        let placed = |token: Token| Token { file: name.file, line: name.line, ..token };
        // Where the left operand of a `##` would start. An empty one leaves nothing to paste to.
        let (mut at, mut operand, mut paste) = (0, out.len(), false);
        while at < body.len() && self.failure.is_none() {
            let stringify = body[at].sym == k::HASH
                && body.get(at + 1).is_some_and(|next| next.class == Class::Parameter || next.sym == k::VA_OPT);
            let spacing = body[at].flags & Token::SPACED;
            at += usize::from(stringify);
            let (token, start) = (body[at], out.len());
            at += 1;
            if token.sym == k::PASTE {
                paste = true;
                continue;
            } else if token.class == Class::Parameter {
                let last = variadic && token.line as usize + 1 == arguments.len();
                let argument = &mut arguments[token.line as usize];
                if paste && last && start > operand && out[start - 1].sym == k::COMMA {
                    // GNU: `, ## __VA_ARGS__` drops the comma when there are no arguments.
                    out.truncate(start - usize::from(argument.written.is_empty()));
                    out.extend(&argument.written);
                    (operand, paste) = (out.len(), false);
                    continue;
                } else if stringify || paste || body.get(at).is_some_and(|next| next.sym == k::PASTE) {
                    out.extend(&argument.written);
                } else {
                    out.extend(self.expanded_argument(argument));
                }
                self.check_size(out.len());
            } else if token.sym == k::VA_OPT && variadic {
                let mut depth = 0;
                let length = body[at..].iter().position(|token| {
                    depth += i32::from(token.sym == k::LPAREN) - i32::from(token.sym == k::RPAREN);
                    depth <= 0
                });
                let inside = length.and_then(|length| body.get(at + 1..at + length)).unwrap_or_default();
                at += length.map_or(0, |length| length + 1);
                if arguments.last_mut().is_some_and(|last| !self.expanded_argument(last).is_empty()) {
                    self.substitute(name, inside, false, arguments, out);
                }
            } else {
                out.push(placed(token));
            }
            if stringify {
                let text = format!("\"{}\"", self.spell(&out[start..]).replace('\\', "\\\\").replace('"', "\\\""));
                out.truncate(start);
                out.push(placed(Token { sym: self.shared.symbols.intern(&text), class: Class::String, ..Token::END }));
            }
            if let Some(first) = out.get_mut(start) {
                first.flags = first.flags & !Token::SPACED | spacing;
            }
            if !paste {
                operand = start;
            } else if start > operand && start < out.len() {
                self.paste(out, start);
            }
            paste = false;
        }
    }

    /// Joins `out[right]` to the token before it. Two that make no single token stay apart.
    fn paste(&mut self, out: &mut Vec<Token>, right: usize) {
        let (left, symbols) = (out[right - 1], &self.shared.symbols);
        let text = [symbols.text(left.sym), symbols.text(out[right].sym)].concat();
        if let (true, [joined]) = (self.charge(text.len()), &lex(&text, left.file, symbols)[..]) {
            let kept =
                left.flags & (Token::SPACED | Token::VISIBLE) | (left.flags | out[right].flags) & Token::DOUBTFUL;
            out[right - 1] = Token { line: left.line, flags: joined.flags & Token::CAPITALS | kept, ..*joined };
            out.remove(right);
        }
    }

    pub(super) fn spell(&mut self, tokens: &[Token]) -> String {
        let mut text = String::new();
        for token in tokens {
            let spelling = self.shared.symbols.text(token.sym);
            if !self.charge(spelling.len() / 2) {
                break;
            }
            if token.has(Token::SPACED) && !text.is_empty() {
                text.push(' ');
            }
            text.push_str(spelling);
        }
        text
    }
}
