//! Declarations from tokens, with no knowledge of any other header. That is what lets sources share the result.
//! Types, initialisers and bodies stay as spans of tokens until a source reaches them.

mod assembly;
mod cursor;
mod declarator;
mod member;
mod scope;
mod specifier;

pub(crate) use assembly::Mention;
pub(crate) use cursor::Cursor;
pub(crate) use declarator::Parameter;

use crate::Shared;
use crate::facts::{Failure, FailureKind};
use crate::lex::{Class, Token};
use crate::symbol::{Scope, Sym, Symbols, k};

/// Clang's limit is 256.
const MAX_BRACKETS: usize = 256;

/// A run of whole declarations at global scope.
#[derive(Default)]
pub(crate) struct Unit {
    pub tokens: Vec<Token>,
    /// For each opening bracket, where it closes.
    partner: Vec<u32>,
    pub decls: Vec<Decl>,
    /// The declarations that may put something in an object without being used.
    pub roots: Vec<u32>,
    pub mentions: Vec<(Mention, Token)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub(crate) fn is_empty(self) -> bool {
        self.start >= self.end
    }
}

pub(crate) struct Decl {
    pub name: Sym,
    /// The token of the name.
    pub at: u32,
    /// Where it is written.
    pub scope: Scope,
    /// Where lookup finds it: [`Scope::QUALIFIED`] if `qualifier` says.
    pub home: Scope,
    pub qualifier: Span,
    /// Of a specialisation.
    pub arguments: Option<Span>,
    pub flags: u32,
    /// It is a private member, or inside a class that is one.
    pub private: bool,
    /// The parameters of each `template<…>` before it, outermost first.
    pub template: Vec<TemplateParameter>,
    pub what: What,
}

impl Decl {
    pub(crate) fn has(&self, flags: u32) -> bool {
        self.flags & flags != 0
    }
}

#[derive(Clone)]
pub(crate) struct TemplateParameter {
    pub name: Sym,
    pub default: Span,
    pub pack: bool,
    /// It is from the last `template<…>`.
    pub innermost: bool,
}

pub(crate) enum What {
    Namespace(Scope),
    NamespaceAlias(Span),
    /// `using namespace`.
    Directive(Span),
    /// An inline or unnamed namespace, or an anonymous union, whose members belong to the scope around it too.
    Transparent(Scope),
    Using(Span),
    Alias(TypeSyntax),
    Class(Box<ClassSyntax>),
    Enum(Scope),
    Enumerator(Scope),
    Function(Box<FunctionSyntax>),
    Variable(TypeSyntax, Span),
    /// `template class X<int>;`, or the same after `extern`.
    Instantiation(Span),
    /// Tokens that are no declaration, such as the call of a macro from a missing header.
    Loose(Span),
    /// `asm(…);` outside a function.
    Assembly,
}

pub(crate) struct ClassSyntax {
    pub scope: Scope,
    /// `class`, `struct` or `union`.
    pub key: Sym,
    pub bases: Vec<Span>,
    /// The declarations inside its braces, if it has them.
    pub members: Option<std::ops::Range<u32>>,
    /// The tokens between those braces.
    pub body: Span,
}

pub(crate) struct FunctionSyntax {
    pub result: TypeSyntax,
    /// A trailing return type, or the type of a conversion function.
    pub late_result: Span,
    pub parameters: Span,
    pub qualifiers: u8,
    pub initialisers: Span,
    /// With its braces and any handlers.
    pub body: Span,
}

#[derive(Clone, Default)]
pub(crate) struct TypeSyntax {
    pub base: Base,
    /// Innermost first.
    pub layers: Vec<Layer>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Base {
    #[default]
    None,
    Builtin(Sym),
    Named(Span),
    /// After `class`, `struct`, `union` or `enum`.
    Elaborated(Span),
    Auto,
    Decltype(Span),
    Class(Scope),
    Enum(Scope),
}

impl Base {
    pub(crate) const UNKNOWN: Base = Base::Decltype(Span { start: 0, end: 0 });
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Layer {
    Const,
    Volatile,
    Pointer,
    MemberPointer,
    Reference,
    Rvalue,
    Array(Span),
    Function(Span, u8),
}

/// What follows a member function's parameters.
pub(crate) mod qualifier {
    pub(crate) const CONST: u8 = 1;
    pub(crate) const VOLATILE: u8 = 2;
    pub(crate) const LVALUE: u8 = 4;
    pub(crate) const RVALUE: u8 = 8;
    /// Part of a function's type, but not of its own signature.
    pub(crate) const NOEXCEPT: u8 = 16;
    /// A condition or an undefined macro decides.
    pub(crate) const MAYBE_NOEXCEPT: u8 = 32;

    pub(crate) fn show(qualifiers: u8) -> String {
        let words = [
            (CONST, " const"),
            (VOLATILE, " volatile"),
            (LVALUE, " &"),
            (RVALUE, " &&"),
            (NOEXCEPT, " noexcept"),
            (MAYBE_NOEXCEPT, " noexcept(?)"),
        ];
        words.iter().filter(|word| qualifiers & word.0 != 0).map(|word| word.1).collect()
    }
}

pub(crate) mod flag {
    pub(crate) const STATIC: u32 = 1;
    pub(crate) const EXTERN: u32 = 1 << 1;
    pub(crate) const INLINE: u32 = 1 << 2;
    pub(crate) const CONSTEXPR: u32 = 1 << 3;
    pub(crate) const VIRTUAL: u32 = 1 << 4;
    pub(crate) const PURE: u32 = 1 << 5;
    /// `__declspec(novtable)`. Only functions are pure.
    pub(crate) const NO_VTABLE: u32 = PURE;
    pub(crate) const DEFAULTED: u32 = 1 << 6;
    pub(crate) const DELETED: u32 = 1 << 7;
    pub(crate) const EXPLICIT: u32 = 1 << 8;
    pub(crate) const FRIEND: u32 = 1 << 9;
    pub(crate) const TYPEDEF: u32 = 1 << 10;
    pub(crate) const THREAD_LOCAL: u32 = 1 << 11;
    pub(crate) const C_LINKAGE: u32 = 1 << 12;
    pub(crate) const DLLEXPORT: u32 = 1 << 13;
    pub(crate) const DLLIMPORT: u32 = 1 << 14;
    pub(crate) const VISIBLE: u32 = 1 << 15;
    pub(crate) const HIDDEN: u32 = 1 << 16;
    pub(crate) const WEAK: u32 = 1 << 17;
    pub(crate) const NORETURN: u32 = 1 << 18;
    pub(crate) const DEVICE: u32 = 1 << 19;
    pub(crate) const HOST: u32 = 1 << 20;
    pub(crate) const KERNEL: u32 = 1 << 21;
    /// What says whether a symbol crosses between binaries.
    pub(crate) const EXPORT_MARKS: u32 = DLLEXPORT | DLLIMPORT | VISIBLE;
    /// `__attribute__((constructor))`.
    pub(crate) const RUNS_AT_LOAD: u32 = 1 << 22;
    /// Has template parameters, or is in a class that has.
    pub(crate) const TEMPLATED: u32 = 1 << 23;
    /// `template<>`.
    pub(crate) const SPECIALISED: u32 = 1 << 24;
    /// Written inside a class.
    pub(crate) const MEMBER: u32 = 1 << 25;
    /// The real compiler may see it differently, or give it another symbol.
    pub(crate) const DOUBTFUL: u32 = 1 << 26;
    /// One of the two readings of `T name(x);`.
    pub(crate) const AMBIGUOUS: u32 = 1 << 27;
    pub(crate) const CONSTINIT: u32 = 1 << 28;
    /// A function marked `pure` or `const`, whose call may be dropped. Only variables are `constinit`.
    pub(crate) const NO_EFFECT: u32 = CONSTINIT;
    /// `template void f<int>();`.
    pub(crate) const INSTANTIATED: u32 = 1 << 29;
    /// An attribute such as `alias` defines it without a body.
    pub(crate) const ALIAS: u32 = 1 << 30;
    /// A macro that the scan has no definition for is among its specifiers.
    pub(crate) const UNKNOWN_MACRO: u32 = 1 << 31;

    pub(crate) fn is_non_static_member(flags: u32) -> bool {
        flags & (MEMBER | STATIC) == MEMBER
    }

    pub(crate) fn has_default_visibility(flags: u32) -> bool {
        flags & (VISIBLE | HIDDEN) == VISIBLE
    }
}

/// Of a binary operator; higher binds tighter.
pub(crate) fn precedence(operator: Sym) -> Option<u8> {
    Some(match operator {
        k::COMMA => 0,
        k::QUESTION => 1,
        _ if operator.within(k::ASSIGN, k::SHR_ASSIGN) => 1,
        k::OR_OR => 2,
        k::AND_AND => 3,
        k::PIPE => 4,
        k::CARET => 5,
        k::AMP => 6,
        k::EQ | k::NE => 7,
        k::LT | k::GT | k::LE | k::GE => 8,
        k::SPACESHIP => 9,
        k::SHL | k::SHR => 10,
        k::PLUS | k::MINUS => 11,
        k::STAR | k::SLASH | k::PERCENT => 12,
        k::DOT_STAR | k::ARROW_STAR => 13,
        _ => return None,
    })
}

impl Unit {
    pub(crate) fn parse(input: Vec<Token>, is_c: bool, shared: &Shared) -> Result<Unit, Failure> {
        let mut unit = Unit { tokens: normalise(input, is_c, &shared.symbols), ..Unit::default() };
        unit.partner = partners(&unit.tokens).map_err(|token| {
            shared.failure(FailureKind::NestingLimit, format!("brackets nest more than {MAX_BRACKETS} deep"), token)
        })?;
        (unit.decls, unit.roots) = scope::parse(&unit, is_c, &shared.symbols);
        unit.mentions = assembly::mentions(&unit, &shared.symbols);
        Ok(unit)
    }

    pub(crate) fn cursor(&self, span: Span) -> Cursor<'_> {
        Cursor { unit: self, at: span.start, end: span.end }
    }

    pub(crate) fn token(&self, at: u32) -> Token {
        self.tokens.get(at as usize).copied().unwrap_or(Token::END)
    }
}

/// Gives each keyword one spelling, drops those that change no symbol, and splits `>>`.
fn normalise(input: Vec<Token>, is_c: bool, symbols: &Symbols) -> Vec<Token> {
    let mut tokens = Vec::with_capacity(input.len() + input.len() / 64);
    let mut input = input.into_iter().peekable();
    while let Some(mut token) = input.next() {
        let next = input.peek().map_or(k::NONE, |next| next.sym);
        if token.sym == k::SHR {
            token.sym = k::GT;
            tokens.push(Token { flags: token.flags | Token::JOINED, ..token });
        } else if is_c && token.sym.is_cxx_keyword() {
            // The space makes it an ordinary name, and is trimmed for display.
            token.sym = symbols.intern(&format!("{} ", symbols.text(token.sym)));
        } else if token.sym.within(k::AND, k::XOR) {
            let operators = [k::AND_AND, k::OR_OR, k::BANG, k::NE, k::AMP, k::PIPE, k::TILDE, k::CARET];
            (token.sym, token.class) = (operators[(token.sym.0 - k::AND.0) as usize], Class::Punct);
        } else if token.class == Class::Word {
            token.sym = match symbols.text(token.sym) {
                "restrict" if is_c => continue,
                "typeof" if is_c => k::DECLTYPE,
                text if !text.starts_with('_') => token.sym,
                "__restrict" | "__restrict__" if !is_c && matches!(next, k::STAR | k::AMP | k::AND_AND) => {
                    k::ALTERS_TYPE
                }
                // Like `decltype`, these make a type that the scan does not know from what is in brackets.
                "_Atomic" | "_BitInt" | "_ExtInt" if next == k::LPAREN => k::DECLTYPE,
                "__complex__" | "__complex" | "_Imaginary" | "_Atomic" | "__unaligned" | "__ptr32" | "__seg_fs"
                | "__seg_gs" => k::ALTERS_TYPE,
                "__regcall" => k::VECTORCALL,
                "__restrict" | "__restrict__" | "__extension__" | "__cdecl" | "__stdcall" | "__fastcall" => continue,
                "__noinline__" | "_Nonnull" | "_Nullable" | "__grid_constant__" => continue,
                "__inline" | "__inline__" | "__forceinline" | "__forceinline__" => k::INLINE,
                "__thread" | "_Thread_local" => k::THREAD_LOCAL,
                "__typeof__" | "__typeof" | "__decltype" => k::DECLTYPE,
                "__alignof__" | "__alignof" | "_Alignof" => k::ALIGNOF,
                "__asm__" | "__asm" => k::ASM,
                "__volatile__" => k::VOLATILE,
                "__const" => k::CONST,
                "__signed__" => k::SIGNED,
                "__attribute" => k::ATTRIBUTE,
                "_Alignas" | "__align__" => k::ALIGNAS,
                "_Static_assert" => k::STATIC_ASSERT,
                "_Bool" => k::BOOL,
                _ => token.sym,
            };
        }
        tokens.push(token);
    }
    tokens
}

/// A bracket that is never closed ends where the brace around it does.
fn partners(tokens: &[Token]) -> Result<Vec<u32>, Token> {
    let mut partner = vec![tokens.len() as u32; tokens.len()];
    let mut open: Vec<usize> = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        match token.sym {
            k::LPAREN | k::LBRACE | k::LBRACKET if open.len() == MAX_BRACKETS => return Err(*token),
            k::LPAREN | k::LBRACE | k::LBRACKET => open.push(at),
            k::RPAREN | k::RBRACKET => {
                if let Some(start) = open.pop_if(|start| tokens[*start].sym != k::LBRACE) {
                    partner[start] = at as u32;
                }
            }
            k::RBRACE => {
                while let Some(start) = open.pop() {
                    partner[start] = at as u32;
                    if tokens[start].sym == k::LBRACE {
                        break;
                    }
                }
            }
            _ => {}
        }
    }
    Ok(partner)
}
