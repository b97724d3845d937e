//! Declarators, parameters and type names.

use super::cursor::{Cursor, Name};
use super::{Base, Layer, Span, TypeSyntax, flag, qualifier};
use crate::lex::{Class, Token};
use crate::symbol::{Sym, Symbols, k};

const MAX_LAYERS: usize = 64;

pub(crate) struct Declarator {
    pub name: Option<Name>,
    pub ty: TypeSyntax,
    pub flags: u32,
    pub late_result: Span,
    pub pack: bool,
    altered: bool,
}

pub(crate) struct Parameter {
    pub name: Sym,
    /// Without a base for `...`.
    pub ty: TypeSyntax,
    pub default: Span,
    pub pack: bool,
}

impl<'a> Cursor<'a> {
    pub(crate) fn declarator(&mut self, ty: &TypeSyntax, symbols: &Symbols) -> Declarator {
        let mut found = Declarator {
            name: None,
            ty: ty.clone(),
            flags: 0,
            late_result: Span::default(),
            pack: false,
            altered: false,
        };
        self.layers(&mut found, symbols);
        if found.altered && found.ty.base != Base::None {
            found.ty.base = Base::UNKNOWN;
        }
        found.ty.layers.truncate(MAX_LAYERS);
        found
    }

    fn layers(&mut self, found: &mut Declarator, symbols: &Symbols) {
        loop {
            found.flags |= self.type_attributes(&mut found.altered, symbols);
            let mut after = *self;
            found.ty.layers.push(match self.sym() {
                k::STAR => Layer::Pointer,
                k::AMP => Layer::Reference,
                k::AND_AND => Layer::Rvalue,
                k::CONST => Layer::Const,
                k::VOLATILE => Layer::Volatile,
                _ if self.token().has(Token::CAPITALS)
                    && self.ahead(1).is_name()
                    && !self.ahead(1).has(Token::CAPITALS) =>
                {
                    // An undefined macro, such as `RESTRICT` or a calling convention.
                    self.bump();
                    continue;
                }
                _ if after.name().is_some() && after.eat(k::SCOPE) && after.is(k::STAR) => {
                    *self = after;
                    Layer::MemberPointer
                }
                _ => break,
            });
            self.bump();
        }
        found.pack |= self.eat(k::ELLIPSIS);
        let nested = if self.is_nested_declarator() { Some(self.skip()) } else { None };
        if nested.is_none() {
            found.name = self.name();
        }
        let first_suffix = found.ty.layers.len();
        loop {
            found.flags |= self.type_attributes(&mut found.altered, symbols);
            let mut after = *self;
            let layer = match (self.sym(), after.skip()) {
                (k::LBRACKET, inside) => Layer::Array(inside.rest()),
                (k::LPAREN, inside) if inside.may_be_parameters() => {
                    Layer::Function(inside.rest(), after.function_suffix(found, symbols))
                }
                _ => break,
            };
            *self = after;
            found.ty.layers.push(layer);
        }
        found.ty.layers[first_suffix..].reverse();
        if let Some(mut nested) = nested {
            nested.layers(found, symbols);
        }
    }

    pub(super) fn is_nested_declarator(&self) -> bool {
        let mut after = *self;
        let Some(mut inside) = after.group(k::LPAREN) else { return false };
        while inside.eat(k::VECTORCALL) || (inside.eat(k::ATTRIBUTE) && inside.group(k::LPAREN).is_some()) {}
        if inside.token().has(Token::CAPITALS) && inside.ahead(1).sym == k::STAR && after.is(k::LPAREN) {
            return true;
        }
        matches!(inside.sym(), k::STAR | k::AMP | k::AND_AND)
            || (inside.name().is_some() && (inside.is(k::SCOPE) || (inside.done() && after.is(k::LPAREN))))
    }

    /// Tells `T name(int)` from `T name(1)`.
    fn may_be_parameters(self) -> bool {
        self.items().all(|mut item| {
            let first = item.token();
            if !first.is_name() && first.sym != k::SCOPE {
                let value = matches!(first.sym, k::THIS | k::NEW | k::SIZEOF | k::TRUE | k::FALSE | k::NULLPTR)
                    || first.sym.within(k::STATIC_CAST, k::REINTERPRET_CAST);
                return (first.class == Class::Word && !value)
                    || first.sym == k::ELLIPSIS
                    || (first.sym == k::LBRACKET && item.ahead(1).sym == k::LBRACKET);
            }
            item.name();
            match item.sym() {
                k::LPAREN => item.is_nested_declarator() || item.skip().token().class == Class::Word,
                k::STAR | k::AMP | k::AND_AND => item.ahead(1).class != Class::Number,
                k::NONE | k::ELLIPSIS | k::ASSIGN | k::LBRACKET | k::SCOPE => true,
                _ => item.token().class == Class::Word,
            }
        })
    }

    fn function_suffix(&mut self, found: &mut Declarator, symbols: &Symbols) -> u8 {
        let mut qualifiers = 0;
        // Bounded, since a long run of undefined macros is tried as a suffix once for each of them.
        for _ in 0..MAX_LAYERS {
            found.flags |= self.type_attributes(&mut found.altered, symbols);
            let token = self.token();
            match token.sym {
                k::CONST => qualifiers |= qualifier::CONST,
                k::VOLATILE => qualifiers |= qualifier::VOLATILE,
                k::AMP => qualifiers |= qualifier::LVALUE,
                k::AND_AND => qualifiers |= qualifier::RVALUE,
                k::OVERRIDE | k::FINAL => found.flags |= flag::VIRTUAL,
                k::ARROW => {
                    self.bump();
                    let stops = [k::LBRACE, k::SEMI, k::ASSIGN, k::OVERRIDE, k::FINAL, k::REQUIRES, k::COMMA];
                    found.late_result = self.item(&stops).rest();
                    continue;
                }
                k::REQUIRES => {
                    self.constraint();
                    continue;
                }
                _ if matches!(token.sym, k::NOEXCEPT | k::THROW) || token.has(Token::CAPITALS) => {
                    self.bump();
                    qualifiers |= match (token.sym, self.group(k::LPAREN).map(|inside| inside.tokens())) {
                        (k::NOEXCEPT, None) | (k::THROW, Some([])) => qualifier::NOEXCEPT,
                        _ => qualifier::MAYBE_NOEXCEPT,
                    };
                    continue;
                }
                _ => break,
            }
            self.bump();
        }
        qualifiers
    }

    /// Passes over `requires …`.
    pub(crate) fn constraint(&mut self) {
        let mut more = self.eat(k::REQUIRES);
        while more {
            if self.eat(k::REQUIRES) {
                self.group(k::LPAREN);
                self.group(k::LBRACE);
            } else if self.name().is_none() {
                self.skip();
            }
            more = self.eat(k::AND_AND) || self.eat(k::OR_OR);
        }
    }

    pub(crate) fn parameters(self, symbols: &Symbols) -> Vec<Parameter> {
        if self.is(k::VOID) && self.at + 1 == self.end {
            return Vec::new();
        }
        let parameter = |mut item: Cursor<'a>| {
            let specifiers = item.specifiers(k::NONE, symbols);
            let mut declarator = item.declarator(&specifiers.ty, symbols);
            if specifiers.flags & flag::UNKNOWN_MACRO != 0 {
                // The macro may say `const`, `unsigned` or `_Complex`.
                declarator.ty.base = Base::UNKNOWN;
            }
            item.until(&[k::ASSIGN]);
            item.bump();
            let name = declarator.name.map_or(k::NONE, |name| name.last.name);
            Parameter { name, ty: declarator.ty, default: item.rest(), pack: declarator.pack }
        };
        self.items().map(parameter).collect()
    }

    /// The rest, if it has the form of a type without a declared name.
    pub(crate) fn type_id(mut self, symbols: &Symbols) -> Option<TypeSyntax> {
        let specifiers = self.specifiers(k::NONE, symbols);
        if specifiers.ty.base == Base::None {
            return None;
        }
        let declarator = self.declarator(&specifiers.ty, symbols);
        (self.done() && declarator.name.is_none()).then_some(declarator.ty)
    }
}
