//! The specifiers and attributes that start a declaration.

use super::cursor::{Cursor, Name};
use super::{Base, Layer, Span, TypeSyntax, flag};
use crate::lex::{Class, Token};
use crate::symbol::{Sym, Symbols, k};

#[derive(Default)]
pub(crate) struct Specifiers {
    pub ty: TypeSyntax,
    pub flags: u32,
    /// A class or enumeration that is defined or named here.
    pub head: Option<Head>,
}

pub(crate) struct Head {
    pub is_enum: bool,
    pub scoped: bool,
    pub name: Option<Name>,
    pub at: u32,
    pub flags: u32,
    pub bases: Span,
    pub body: Option<Span>,
}

impl Cursor<'_> {
    /// Passes over attributes, and gives the flags that they stand for.
    pub(crate) fn attributes(&mut self, symbols: &Symbols) -> u32 {
        let mut flags = 0;
        loop {
            let word = self.sym();
            if word == k::LBRACKET && self.ahead(1).sym == k::LBRACKET {
                flags |= attribute_flags(self.skip().tokens(), symbols);
                continue;
            } else if !word.within(k::ATTRIBUTE, k::CUDA_MANAGED) {
                return flags;
            }
            self.bump();
            flags |= match word {
                k::CUDA_DEVICE | k::CUDA_CONSTANT | k::CUDA_SHARED => flag::DEVICE,
                k::CUDA_MANAGED => flag::DEVICE | flag::HOST,
                k::CUDA_HOST => flag::HOST,
                k::ALTERS_TYPE => 0,
                k::VECTORCALL => flag::DOUBTFUL,
                k::CUDA_GLOBAL => flag::KERNEL,
                _ => match (word, self.group(k::LPAREN)) {
                    (k::ASM, _) => flag::DOUBTFUL,
                    (k::ATTRIBUTE | k::DECLSPEC, Some(inside)) => attribute_flags(inside.tokens(), symbols),
                    _ => 0,
                },
            };
        }
    }

    /// Like `attributes`, and notes whether one of them makes another type of the one that it is on.
    pub(super) fn type_attributes(&mut self, altered: &mut bool, symbols: &Symbols) -> u32 {
        let start = *self;
        let flags = self.attributes(symbols);
        *altered |= Cursor { end: self.at, ..start }.tokens().iter().any(|&token| alters_type(token, symbols));
        flags
    }

    /// `class_name` tells a constructor from a type.
    pub(crate) fn specifiers(&mut self, class_name: Sym, symbols: &Symbols) -> Specifiers {
        let mut altered = false;
        let mut found = self.written_specifiers(class_name, &mut altered, symbols);
        if altered && found.ty.base != Base::None {
            found.ty.base = Base::UNKNOWN;
        }
        found
    }

    fn written_specifiers(&mut self, class_name: Sym, altered: &mut bool, symbols: &Symbols) -> Specifiers {
        let mut found = Specifiers::default();
        let mut builtin = Builtin::default();
        loop {
            found.flags |= self.type_attributes(altered, symbols);
            let word = self.sym();
            match word {
                k::CONST => found.ty.layers.insert(0, Layer::Const),
                k::VOLATILE => found.ty.layers.push(Layer::Volatile),
                k::TYPENAME | k::MUTABLE | k::REGISTER => {}
                k::AUTO => found.ty.base = Base::Auto,
                k::EXPLICIT if self.ahead(1).sym == k::LPAREN => {
                    found.flags |= flag::EXPLICIT;
                    self.bump();
                }
                k::EXTERN if self.ahead(1).class == Class::String => {
                    self.bump();
                    found.flags |= flag::EXTERN | if symbols.text(self.sym()) == "\"C\"" { flag::C_LINKAGE } else { 0 };
                }
                _ if word.is_builtin_type() => {
                    self.drop_macro(&mut found, symbols);
                    found.ty.base = Base::Builtin(builtin.add(word));
                }
                k::DECLTYPE => {
                    self.bump();
                    found.ty.base = Base::Decltype(self.skip().rest());
                    if self.is(k::SCOPE) && self.name().is_some() {
                        found.ty.base = Base::UNKNOWN;
                    }
                    continue;
                }
                k::CLASS | k::STRUCT | k::UNION | k::ENUM if found.head.is_none() => {
                    self.drop_macro(&mut found, symbols);
                    let head = found.head.insert(self.head(symbols));
                    found.ty.base = Base::Elaborated(head.name.map(|name| name.span).unwrap_or_default());
                    continue;
                }
                _ => match keyword_flags(word) {
                    0 if self.type_name(&mut found, class_name, symbols) => continue,
                    0 => return found,
                    flags => found.flags |= flags,
                },
            }
            self.skip();
        }
    }

    /// A second type shows that the first was a macro from a header that is missing.
    fn drop_macro(&self, found: &mut Specifiers, symbols: &Symbols) {
        if let Base::Named(span) = found.ty.base {
            found.flags |= macro_flags(self.unit.token(span.start), symbols);
            found.ty.base = Base::None;
        }
    }

    /// Takes the name here unless it belongs to the declarator.
    fn type_name(&mut self, found: &mut Specifiers, class_name: Sym, symbols: &Symbols) -> bool {
        let mut after = *self;
        let Some(name) = after.name() else { return false };
        let is_macro = |span: Span| span.end == span.start + 1 && self.unit.token(span.start).has(Token::CAPITALS);
        let after_macro = matches!(found.ty.base, Base::Named(span) if is_macro(span));
        let special = !self.unit.token(name.last.at).is_name()
            || (after.is(k::LPAREN)
                && !matches!(after.ahead(1).sym, k::STAR | k::AMP)
                && name.last.name == if name.qualifier.is_empty() { class_name } else { name.owner });
        if special {
            if after_macro
                && matches!(name.last.name, k::DESTRUCTOR | k::CONVERSION) | self.unit.token(name.last.at).is_name()
            {
                self.drop_macro(found, symbols);
            }
            return false;
        }
        if after.is(k::SCOPE) && after.ahead(1).sym == k::STAR {
            return false;
        }
        if found.ty.base == Base::None && name.span.end == self.at + 1 && after.is_type_macro() {
            after.skip();
            found.ty.base = Base::UNKNOWN;
            found.flags |= macro_flags(self.token(), symbols);
            *self = after;
            return true;
        }
        if found.ty.base != Base::None {
            let next = after.token();
            let more = matches!(next.sym, k::STAR | k::AMP | k::AND_AND | k::CONST | k::OPERATOR)
                || next.sym.is_builtin_type()
                || keyword_flags(next.sym) != 0
                || (next.is_name() && (!next.has(Token::CAPITALS) || is_macro(name.span)));
            // No declarator's name is followed by one of these, so the macro may be spelt in any way.
            let is_pointee = matches!(next.sym, k::STAR | k::AMP | k::AND_AND)
                && !is_macro(name.span)
                && matches!(found.ty.base, Base::Named(span) if span.end == span.start + 1);
            if more && after_macro || is_pointee {
                self.drop_macro(found, symbols);
            } else if more && is_macro(name.span) {
                found.flags |= macro_flags(self.token(), symbols);
                *self = after;
                return true;
            } else {
                return false;
            }
        }
        found.ty.base = Base::Named(name.span);
        *self = after;
        true
    }

    /// Whether the `(` here belongs to an undefined macro that gives a type, as in `ElfW(Sym)* symbol`.
    fn is_type_macro(mut self) -> bool {
        let line = self.token().line;
        if !self.group(k::LPAREN).is_some_and(|inside| inside.token().class == Class::Word && inside.tokens().len() < 4)
        {
            return false;
        }
        while self.eat(k::STAR) || self.eat(k::AMP) || self.eat(k::CONST) {}
        let name = self.token();
        name.line == line
            && !name.has(Token::CAPITALS)
            && self.name().is_some()
            && matches!(self.sym(), k::ASSIGN | k::SEMI | k::COMMA | k::LPAREN | k::LBRACKET | k::NONE)
    }

    fn head(&mut self, symbols: &Symbols) -> Head {
        let (is_enum, at) = (self.is(k::ENUM), self.at);
        self.bump();
        let scoped = is_enum && (self.eat(k::CLASS) || self.eat(k::STRUCT));
        let mut head = Head { is_enum, scoped, name: None, at, flags: 0, bases: Span::default(), body: None };
        head.flags = self.attributes(symbols);
        // `class API Name {` defines Name, where `struct NAME variable;` declares a variable.
        let mut probe = *self;
        while probe.token().has(Token::CAPITALS) && probe.ahead(1).sym != k::SCOPE {
            probe.bump();
            probe.group(k::LPAREN);
            let mut after = probe;
            if !after.is(k::FINAL) && after.name().is_some() && matches!(after.sym(), k::LBRACE | k::COLON | k::FINAL) {
                *self = probe;
            }
        }
        head.name = self.name();
        if self.is(k::FINAL) && matches!(self.ahead(1).sym, k::LBRACE | k::COLON) {
            self.bump();
        }
        if self.eat(k::COLON) {
            head.bases = self.item(&[k::LBRACE, k::SEMI]).rest();
        }
        head.body = self.group(k::LBRACE).map(|body| body.rest());
        head
    }
}

fn keyword_flags(word: Sym) -> u32 {
    match word {
        k::STATIC => flag::STATIC,
        k::NORETURN => flag::NORETURN,
        k::EXTERN => flag::EXTERN,
        k::INLINE => flag::INLINE,
        k::CONSTEXPR | k::CONSTEVAL => flag::CONSTEXPR,
        k::CONSTINIT => flag::CONSTINIT,
        k::VIRTUAL => flag::VIRTUAL,
        k::EXPLICIT => flag::EXPLICIT,
        k::FRIEND => flag::FRIEND,
        k::TYPEDEF => flag::TYPEDEF,
        k::THREAD_LOCAL => flag::THREAD_LOCAL,
        _ => 0,
    }
}

/// A guess from its name at what an undefined macro stands for.
pub(super) fn macro_flags(token: Token, symbols: &Symbols) -> u32 {
    let name = symbols.text(token.sym);
    let inline = ["INLINE", "CONSTEXPR"].iter().any(|word| name.contains(word)) && !name.contains("NOINLINE");
    flag::UNKNOWN_MACRO | if inline { flag::INLINE } else { 0 }
}

/// Vectors, machine modes, address spaces and calling conventions.
fn alters_type(token: Token, symbols: &Symbols) -> bool {
    let word = symbols.text(token.sym).trim_matches('_');
    matches!(token.sym, k::ALTERS_TYPE | k::VECTORCALL)
        || (token.class == Class::Word
            && (matches!(word, "mode" | "matrix_type" | "address_space" | "regparm" | "pcs" | "pass_object_size")
                || ["vector", "opencl_", "preserve_"].iter().any(|part| word.contains(part))
                || matches!(word, "ms_abi" | "sysv_abi" | "regcall" | "swiftcall" | "nocf_check" | "transaction_safe")))
}

fn attribute_flags(tokens: &[Token], symbols: &Symbols) -> u32 {
    let word = |at: usize| tokens.get(at).map_or("", |token| symbols.text(token.sym).trim_matches('_'));
    let flags = (0..tokens.len()).map(|at| match word(at) {
        "dllexport" => flag::DLLEXPORT,
        "dllimport" => flag::DLLIMPORT,
        "visibility" if matches!(word(at + 2), "\"default\"" | "\"protected\"") => flag::VISIBLE,
        "visibility" => flag::HIDDEN,
        "weak" | "selectany" | "weak_import" => flag::WEAK,
        "noreturn" => flag::NORETURN,
        "novtable" => flag::NO_VTABLE,
        "pure" | "const" => flag::NO_EFFECT,
        "thread" => flag::THREAD_LOCAL,
        "constructor" => flag::RUNS_AT_LOAD,
        "device" | "constant" | "shared" => flag::DEVICE,
        "host" => flag::HOST,
        "global" => flag::KERNEL,
        "sycl_device" => flag::DEVICE | flag::HOST,
        "alias" | "ifunc" => flag::ALIAS,
        "require_constant_initialization" => flag::CONSTINIT,
        "weakref" | "target" | "target_clones" | "abi_tag" | "enable_if" | "overloadable" => flag::DOUBTFUL,
        "vectorcall" | "regcall" | "target_version" | "cpu_specific" | "internal_linkage" => flag::DOUBTFUL,
        _ => 0,
    });
    flags.fold(0, |all, one| all | one)
}

/// The keywords of a fundamental type, in any order.
#[derive(Default)]
struct Builtin {
    main: Option<Sym>,
    sign: Option<Sym>,
    longs: usize,
}

impl Builtin {
    fn add(&mut self, word: Sym) -> Sym {
        match word {
            k::SIGNED | k::UNSIGNED => self.sign = Some(word),
            k::LONG => self.longs += 1,
            k::INT64 => self.longs = 2,
            k::INT => {}
            _ => self.main = Some(word),
        }
        let unsigned = usize::from(self.sign == Some(k::UNSIGNED));
        match (self.main, self.longs) {
            (Some(k::CHAR), _) if self.sign.is_some() => [k::SCHAR, k::UCHAR][unsigned],
            (Some(k::SHORT), _) => [k::SHORT, k::USHORT][unsigned],
            (Some(k::INT128), _) => [k::INT128, k::UINT128][unsigned],
            (Some(k::DOUBLE), 1) => k::LDOUBLE,
            (Some(main), _) => main,
            (None, 0) => [k::INT, k::UINT][unsigned],
            (None, 1) => [k::LONG, k::ULONG][unsigned],
            (None, _) => [k::LLONG, k::ULLONG][unsigned],
        }
    }
}
