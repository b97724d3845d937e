//! The types and values of literals.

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
                if c.token().is_name() && !c.token().has(Token::SPACED) && c.ahead(1).sym != k::LPAREN {
                    let suffix = self.name(cx, c, Want::Anything);
                    self.guessing(|it| it.named_value(&suffix));
                    return Value::UNKNOWN;
                }
                let character = self.types.builtin(if text.starts_with('L') { k::WCHAR } else { k::CHAR });
                let character = self.types.make(Type::Const(character));
                return Value { ty: self.types.make(Type::Array(character, k::NONE)), ..Value::UNKNOWN };
            }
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
                constant = integer(text);
                let longs = text.matches(['l', 'L']).count().min(2);
                match constant {
                    None if text.contains('_') => return Value::UNKNOWN,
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
