//! A position in a span of tokens, and the shapes that need no grammar: brackets, lists and names.

use super::{Span, Unit};
use crate::lex::{Class, Token};
use crate::symbol::{Sym, k};

/// How far `<` looks for its `>`, which keeps a long run of comparisons from taking quadratic time.
const MAX_ANGLE_TOKENS: usize = 1000;

#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a> {
    pub unit: &'a Unit,
    pub at: u32,
    pub end: u32,
}

/// One component of a name, without template arguments. An operator's `name` is its punctuator.
#[derive(Clone, Copy)]
pub(crate) struct Part {
    pub name: Sym,
    pub at: u32,
    /// The type of a conversion function.
    pub conversion: Span,
}

#[derive(Clone, Copy)]
pub(crate) struct Name {
    pub span: Span,
    /// Up to and with the last `::`.
    pub qualifier: Span,
    /// The component before `last`.
    pub owner: Sym,
    pub last: Part,
    pub arguments: Option<Span>,
}

impl<'a> Cursor<'a> {
    pub(crate) fn done(&self) -> bool {
        self.at >= self.end
    }

    pub(crate) fn ahead(&self, by: u32) -> Token {
        if self.at + by < self.end { self.unit.tokens[(self.at + by) as usize] } else { Token::END }
    }

    pub(crate) fn token(&self) -> Token {
        self.ahead(0)
    }

    pub(crate) fn sym(&self) -> Sym {
        self.token().sym
    }

    pub(crate) fn is(&self, sym: Sym) -> bool {
        self.sym() == sym
    }

    pub(crate) fn bump(&mut self) {
        self.at = self.end.min(self.at + 1);
    }

    pub(crate) fn eat(&mut self, sym: Sym) -> bool {
        let found = self.is(sym);
        self.at += u32::from(found);
        found
    }

    pub(crate) fn since(&self, start: u32) -> Span {
        Span { start, end: self.at }
    }

    pub(crate) fn rest(&self) -> Span {
        Span { start: self.at, end: self.end }
    }

    pub(crate) fn tokens(&self) -> &'a [Token] {
        self.unit.tokens.get(self.at as usize..self.end as usize).unwrap_or_default()
    }

    /// Passes over one token, or a whole bracket, and gives what was inside.
    pub(crate) fn skip(&mut self) -> Cursor<'a> {
        let mut inside = Cursor { end: self.at, ..*self };
        if matches!(self.sym(), k::LPAREN | k::LBRACE | k::LBRACKET) {
            (inside.at, inside.end) = (self.at + 1, self.end.min(self.unit.partner[self.at as usize]));
            self.at = inside.end;
        }
        self.bump();
        inside
    }

    pub(crate) fn group(&mut self, open: Sym) -> Option<Cursor<'a>> {
        self.is(open).then(|| self.skip())
    }

    /// Stops at the first of `stops` outside brackets.
    pub(crate) fn until(&mut self, stops: &[Sym]) -> Cursor<'a> {
        let start = *self;
        while !self.done() && !stops.contains(&self.sym()) {
            self.skip();
        }
        Cursor { end: self.at, ..start }
    }

    /// Like `until`, but passes over what look like template arguments.
    pub(crate) fn item(&mut self, stops: &[Sym]) -> Cursor<'a> {
        let start = *self;
        while !self.done() && !stops.contains(&self.sym()) {
            let word = self.token().class == Class::Word;
            self.skip();
            if word {
                self.angles();
            }
        }
        Cursor { end: self.at, ..start }
    }

    /// The comma-separated items of the rest.
    pub(crate) fn items(mut self) -> impl Iterator<Item = Cursor<'a>> {
        std::iter::from_fn(move || {
            let item = (!self.done()).then(|| self.item(&[k::COMMA]));
            self.bump();
            item
        })
    }

    /// Passes over `<…>` if it closes.
    pub(crate) fn angles(&mut self) -> Option<Cursor<'a>> {
        if !self.is(k::LT) {
            return None;
        }
        let (mut probe, mut depth, mut opens) = (*self, 0, true);
        for _ in 0..MAX_ANGLE_TOKENS {
            let token = probe.token();
            match token.sym {
                k::LT if opens => depth += 1,
                k::GT if depth == 1 => {
                    let inside = Cursor { at: self.at + 1, end: probe.at, ..*self };
                    self.at = probe.at + 1;
                    return Some(inside);
                }
                k::GT => depth -= 1,
                k::SEMI | k::NONE => break,
                _ => {}
            }
            opens = token.class == Class::Word;
            probe.skip();
        }
        None
    }

    /// The operator here, with the two halves of `>>` joined, and how many tokens it takes.
    pub(crate) fn operator(&self) -> (Sym, u32) {
        if self.token().has(Token::JOINED) && self.ahead(1).sym == k::GT { (k::SHR, 2) } else { (self.sym(), 1) }
    }

    pub(crate) fn part(&mut self) -> Option<Part> {
        let mut part = Part { name: self.sym(), at: self.at, conversion: Span::default() };
        if self.token().is_name() {
            self.bump();
        } else if self.is(k::TILDE) && self.ahead(1).is_name() {
            part.name = k::DESTRUCTOR;
            self.at += 2;
        } else if self.eat(k::OPERATOR) {
            part.name = self.operator_name(&mut part.conversion);
        } else {
            return None;
        }
        Some(part)
    }

    fn operator_name(&mut self, conversion: &mut Span) -> Sym {
        let (name, length) = match (self.sym(), self.ahead(1).sym) {
            (k::LPAREN, k::RPAREN) => (k::CALL, 2),
            (k::LBRACKET, k::RBRACKET) => (k::INDEX, 2),
            (k::NEW, k::LBRACKET) => (k::NEW_ARRAY, 3),
            (k::DELETE, k::LBRACKET) => (k::DELETE_ARRAY, 3),
            (name @ (k::NEW | k::DELETE), _) => (name, 1),
            (_, suffix) if self.token().class == Class::String => (suffix, 2),
            (name, _) if self.token().class == Class::Punct && name != k::SCOPE => self.operator(),
            _ => {
                *conversion = self.item(&[k::LPAREN, k::SEMI]).rest();
                (k::CONVERSION, 0)
            }
        };
        self.at = self.end.min(self.at + length);
        name
    }

    /// A name as a declaration writes it, where `<` can only open template arguments.
    pub(crate) fn name(&mut self) -> Option<Name> {
        let (mut probe, mut name) = (*self, None);
        probe.eat(k::SCOPE);
        loop {
            let qualifier = probe.since(self.at);
            if name.is_some() {
                probe.eat(k::TEMPLATE);
            }
            let Some(last) = probe.part() else { break };
            let arguments = probe.angles().map(|inside| inside.rest());
            let owner = name.map_or(k::NONE, |name: Name| name.last.name);
            name = Some(Name { span: probe.since(self.at), qualifier, owner, last, arguments });
            if !probe.eat(k::SCOPE) {
                break;
            }
        }
        self.at = name?.span.end;
        name
    }
}
