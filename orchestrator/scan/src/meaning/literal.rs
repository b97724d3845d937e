//! The types and values of literals.

use super::name::Named;
use super::ty::{Ty, Type};
use super::{Context, Resolver, Value, Want};
use crate::lex::{Class, Token};
use crate::pre::integer;
use crate::symbol::{Sym, k};
use crate::syntax::Cursor;

impl<'a> Resolver<'a> {
    /// A template argument that is no type.
    pub(super) fn spelled_value(&mut self, text: Sym) -> Value {
        let constant = match text {
            k::TRUE | k::FALSE => Some(i64::from(text == k::TRUE)),
            _ => integer(self.symbols.text(text)),
        };
        Value {
            constant,
            ..Value::temporary(if constant.is_some() { self.types.builtin(k::NONE) } else { Ty::UNKNOWN }, false)
        }
    }

    fn takes_suffix(&mut self, cx: Context, c: &mut Cursor<'a>) -> bool {
        let suffix = c.token();
        let found = suffix.is_name() && !suffix.has(Token::SPACED) && c.ahead(1).sym != k::LPAREN;
        if found {
            c.bump();
            self.use_literal_operator(cx, suffix.sym, suffix);
        }
        found
    }

    fn use_literal_operator(&mut self, cx: Context, name: Sym, at: Token) {
        let meaning = self.unqualified(cx, name, Want::Anything);
        self.guessing(|it| it.named_value(&Named { meaning, name, at, qualified: false, arguments: None }));
    }

    pub(super) fn literal(&mut self, cx: Context, c: &mut Cursor<'a>) -> Value {
        let (at, text) = (c.token(), self.symbols.text(c.sym()));
        c.bump();
        let mut constant = None;
        let name = match (at.class, at.sym) {
            (Class::String, _) => {
                while c.token().class == Class::String
                    || (c.token().has(Token::CAPITALS) || self.symbols.text(c.sym()).starts_with("PRI"))
                {
                    c.bump();
                }
                if self.takes_suffix(cx, c) {
                    return Value::UNKNOWN;
                }
                let character = self.types.builtin(if text.starts_with('L') { k::WCHAR } else { k::CHAR });
                let character = self.types.make(Type::Const(character));
                return Value { ty: self.types.make(Type::Array(character, k::NONE)), ..Value::UNKNOWN };
            }
            (Class::Char, _) if self.takes_suffix(cx, c) => return Value::UNKNOWN,
            (Class::Char, _) => {
                if text.starts_with('\'') {
                    k::CHAR
                } else {
                    k::NONE
                }
            }
            (_, k::NULLPTR) => k::NULLPTR,
            (_, k::TRUE | k::FALSE) => {
                constant = Some(i64::from(at.sym == k::TRUE));
                k::BOOL
            }
            _ => {
                if let Some(start) = text.find('_') {
                    self.use_literal_operator(cx, self.symbols.intern(&text[start..]), at);
                    return Value::UNKNOWN;
                }
                constant = integer(text);
                let longs = text.matches(['l', 'L']).count().min(2);
                match constant {
                    None if text.ends_with(['f', 'F']) => k::FLOAT,
                    None if text.ends_with(|last: char| last.is_ascii_digit() || last == '.') => k::DOUBLE,
                    Some(number) if longs > 0 || i32::try_from(number).is_ok() => {
                        [[k::INT, k::LONG, k::LLONG], [k::UINT, k::ULONG, k::ULLONG]]
                            [usize::from(text.contains(['u', 'U']))][longs]
                    }
                    _ => k::NONE,
                }
            }
        };
        Value {
            constant: constant.filter(|_| !at.has(Token::DOUBTFUL)),
            ..Value::temporary(self.types.builtin(name), false)
        }
    }
}
