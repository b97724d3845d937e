//! Macro definitions, shared by content, and one source's table of them.

use crate::lex::{Class, Token};
use crate::store::slot;
use crate::symbol::{Sym, k};
use rustc_hash::FxHashMap;
use std::sync::Mutex;

/// Equal definitions have equal ids, so comparing two states of a macro is comparing two numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct MacroId(u32);

impl MacroId {
    pub(super) const UNDEFINED: MacroId = MacroId(0);
    /// Undefined here, but the real compiler may take a branch that defines it.
    pub(super) const PERHAPS: MacroId = MacroId(1);
    /// The value of a pseudo-macro that holds some other state of the preprocessor.
    pub(super) const SET: MacroId = MacroId(2);
    /// Undefined by the command line, so not even the compiler defines it.
    pub(super) const ABSENT: MacroId = MacroId(3);
    const FIRST: u32 = 4;

    pub(super) fn is_defined(self) -> bool {
        self.0 >= Self::FIRST
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Definition {
    /// `None` for an object-like macro.
    pub parameters: Option<usize>,
    pub variadic: bool,
    pub body: Vec<Token>,
    pub doubt: Doubt,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Doubt {
    None,
    /// Certainly defined, but perhaps differently, like a compiler's version.
    Value,
    /// A compiler's version, which is no less than this in any compiler that is supported.
    AtLeast(i64),
    Existence,
}

impl Definition {
    /// From the tokens after the macro's name.
    pub(super) fn parse(mut tokens: &[Token], doubt: Doubt) -> Definition {
        let (mut names, mut variadic) = (FxHashMap::default(), false);
        let function = tokens.first().is_some_and(|first| first.sym == k::LPAREN && !first.has(Token::SPACED));
        if function {
            let close = tokens.iter().position(|token| token.sym == k::RPAREN).unwrap_or(tokens.len() - 1);
            for pair in tokens[..=close].windows(2) {
                variadic |= pair[1].sym == k::ELLIPSIS;
                let name = match (pair[0].class, pair[1].class) {
                    (_, Class::Word) => pair[1].sym,
                    (Class::Punct, _) if pair[1].sym == k::ELLIPSIS => k::VA_ARGS,
                    _ => continue,
                };
                let number = names.len() as u32;
                names.entry(name).or_insert(number);
            }
            tokens = &tokens[close + 1..];
        }
        let body = tokens.iter().map(|&token| match names.get(&token.sym) {
            Some(&number) => Token { class: Class::Parameter, file: 0, line: number, ..token },
            None => Token { file: 0, line: 0, ..token },
        });
        let variadic = variadic && !names.is_empty();
        Definition { parameters: function.then_some(names.len()), variadic, body: body.collect(), doubt }
    }
}

#[derive(Default)]
pub(crate) struct Macros {
    ids: Mutex<FxHashMap<Definition, MacroId>>,
    definitions: boxcar::Vec<Definition>,
}

impl Macros {
    pub(super) fn intern(&self, definition: Definition) -> MacroId {
        let mut ids = self.ids.lock().unwrap();
        *ids.entry(definition)
            .or_insert_with_key(|it| MacroId(self.definitions.push(it.clone()) as u32 + MacroId::FIRST))
    }

    pub(super) fn get(&self, id: MacroId) -> Option<&Definition> {
        id.0.checked_sub(MacroId::FIRST).map(|index| &self.definitions[index as usize])
    }
}

/// The macros in force, and a record of those that the current segment has read and written.
#[derive(Default)]
pub(super) struct Table {
    values: Vec<MacroId>,
    defined: Vec<Sym>,
    /// The last segment that read or wrote each name.
    touched: Vec<u32>,
    segment: u32,
    pub reads: Vec<(Sym, MacroId)>,
    pub writes: Vec<(Sym, MacroId)>,
}

impl Table {
    pub(super) fn clear(&mut self) {
        for name in self.defined.drain(..) {
            self.values[name.0 as usize] = MacroId::UNDEFINED;
        }
    }

    pub(super) fn start_segment(&mut self) {
        self.segment += 1;
        self.reads.clear();
        self.writes.clear();
    }

    pub(super) fn peek(&self, name: Sym) -> MacroId {
        self.values.get(name.0 as usize).copied().unwrap_or_default()
    }

    pub(super) fn set(&mut self, name: Sym, value: MacroId) {
        *slot(&mut self.values, name.0) = value;
        self.defined.push(name);
    }

    pub(super) fn read(&mut self, name: Sym) -> MacroId {
        let value = self.peek(name);
        if std::mem::replace(slot(&mut self.touched, name.0), self.segment) != self.segment {
            self.reads.push((name, value));
        }
        value
    }

    pub(super) fn write(&mut self, name: Sym, value: MacroId) {
        *slot(&mut self.touched, name.0) = self.segment;
        self.writes.push((name, value));
        self.set(name, value);
    }
}
