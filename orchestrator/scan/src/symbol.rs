//! Interned spellings and scopes. Their numbers depend on thread timing, so nothing is ever ordered by them.

use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;
use std::sync::{Arc, Mutex};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Sym(pub u32);

/// A namespace, class or enumeration, known by its path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Scope(u32);

impl Scope {
    pub(crate) const GLOBAL: Scope = Scope(0);
    /// Index key of the declarations with a qualifier, whose real scope takes a lookup.
    pub(crate) const QUALIFIED: Scope = Scope(u32::MAX);
    /// Index key of the functions of every scope.
    pub(crate) const ANY: Scope = Scope(u32::MAX - 1);
}

pub(crate) struct Symbols {
    shards: [Mutex<FxHashMap<Arc<str>, Sym>>; 64],
    texts: boxcar::Vec<Arc<str>>,
    children: Mutex<FxHashMap<(Scope, Sym), Scope>>,
    scopes: boxcar::Vec<(Scope, Sym)>,
    /// The one-character punctuators, which are most of all tokens.
    pub ascii: [Sym; 128],
}

impl Symbols {
    pub(crate) fn new() -> Self {
        let mut symbols = Self {
            shards: std::array::from_fn(|_| Mutex::default()),
            texts: boxcar::Vec::new(),
            children: Mutex::default(),
            scopes: boxcar::Vec::new(),
            ascii: [k::NONE; 128],
        };
        for text in k::TEXTS {
            symbols.intern(text);
        }
        symbols.ascii = std::array::from_fn(|byte| symbols.intern(&char::from(byte as u8).to_string()));
        symbols.scopes.push((Scope::GLOBAL, k::NONE));
        symbols
    }

    pub(crate) fn intern(&self, text: &str) -> Sym {
        let mut shard = self.shards[(FxBuildHasher.hash_one(text) >> 32) as usize % 64].lock().unwrap();
        if let Some(&sym) = shard.get(text) {
            return sym;
        }
        let text: Arc<str> = text.into();
        let sym = Sym(self.texts.push(text.clone()) as u32);
        shard.insert(text, sym);
        sym
    }

    pub(crate) fn text(&self, sym: Sym) -> &str {
        &self.texts[sym.0 as usize]
    }

    pub(crate) fn child(&self, parent: Scope, name: Sym) -> Scope {
        let mut children = self.children.lock().unwrap();
        *children.entry((parent, name)).or_insert_with(|| Scope(self.scopes.push((parent, name)) as u32))
    }

    pub(crate) fn parent(&self, scope: Scope) -> Scope {
        self.scopes[scope.0 as usize].0
    }

    pub(crate) fn name(&self, scope: Scope) -> Sym {
        self.scopes[scope.0 as usize].1
    }

    /// The scope and those around it, without the global one.
    pub(crate) fn outwards(&self, scope: Scope) -> impl Iterator<Item = Scope> {
        std::iter::successors(Some(scope), |&scope| Some(self.parent(scope))).take_while(|&it| it != Scope::GLOBAL)
    }

    pub(crate) fn is_anonymous(&self, scope: Scope) -> bool {
        self.outwards(scope).any(|scope| self.name(scope) == k::ANONYMOUS)
    }

    pub(crate) fn qualified(&self, scope: Scope, name: Sym) -> String {
        let mut parts = vec![self.text(name).trim_end()];
        parts.extend(self.outwards(scope).map(|scope| self.text(self.name(scope))));
        parts.reverse();
        parts.join("::")
    }

    pub(crate) fn path(&self, scope: Scope) -> String {
        self.qualified(self.parent(scope), self.name(scope))
    }
}

macro_rules! known {
    ($($name:ident $text:literal)*) => {
        /// The spellings that the scanner itself knows.
        pub(crate) mod k {
            use super::Sym;
            #[allow(non_camel_case_types, clippy::upper_case_acronyms, reason = "it only numbers the constants")]
            enum Number { $($name),* }
            $(
                #[allow(dead_code, reason = "some only fill a range")]
                pub(crate) const $name: Sym = Sym(Number::$name as u32);
            )*
            pub(super) const TEXTS: &[&str] = &[$($text),*];
        }
    };
}

impl Sym {
    pub(crate) fn within(self, first: Sym, last: Sym) -> bool {
        (first.0..=last.0).contains(&self.0)
    }

    pub(crate) fn is_keyword(self) -> bool {
        self.within(k::VOID, k::XOR)
    }

    pub(crate) fn is_cxx_keyword(self) -> bool {
        self.within(k::CLASS, k::XOR)
    }

    pub(crate) fn is_builtin_type(self) -> bool {
        self.within(k::VOID, k::INT64)
    }
}

known! {
    NONE "" LPAREN "(" RPAREN ")" LBRACE "{" RBRACE "}" LBRACKET "[" RBRACKET "]" SEMI ";" COMMA "," COLON ":"
    SCOPE "::" DOT "." ARROW "->" DOT_STAR ".*" ARROW_STAR "->*" ELLIPSIS "..." QUESTION "?" HASH "#" PASTE "##"
    LT "<" GT ">" LE "<=" GE ">=" EQ "==" NE "!=" SPACESHIP "<=>" SHL "<<" SHR ">>" PLUS "+" MINUS "-" STAR "*"
    SLASH "/" PERCENT "%" AMP "&" PIPE "|" CARET "^" TILDE "~" BANG "!" AND_AND "&&" OR_OR "||" INC "++" DEC "--"
    ASSIGN "=" ADD_ASSIGN "+=" SUB_ASSIGN "-=" MUL_ASSIGN "*=" DIV_ASSIGN "/=" REM_ASSIGN "%=" AND_ASSIGN "&="
    OR_ASSIGN "|=" XOR_ASSIGN "^=" SHL_ASSIGN "<<=" SHR_ASSIGN ">>="

    VOID "void" BOOL "bool" CHAR "char" WCHAR "wchar_t" CHAR8 "char8_t" CHAR16 "char16_t" CHAR32 "char32_t"
    SHORT "short" INT "int" LONG "long" SIGNED "signed" UNSIGNED "unsigned" FLOAT "float" DOUBLE "double"
    INT128 "__int128" INT64 "__int64"
    AUTO "auto" CONST "const" VOLATILE "volatile" STATIC "static" EXTERN "extern" INLINE "inline" TYPEDEF "typedef"
    THREAD_LOCAL "thread_local" REGISTER "register" NORETURN "_Noreturn"
    STRUCT "struct" UNION "union" ENUM "enum" DECLTYPE "decltype"
    IF "if" ELSE "else" FOR "for" WHILE "while" DO "do" SWITCH "switch" CASE "case" DEFAULT "default" BREAK "break"
    CONTINUE "continue" RETURN "return" GOTO "goto" SIZEOF "sizeof" ALIGNOF "alignof" STATIC_ASSERT "static_assert"
    TRUE "true" FALSE "false" NULLPTR "nullptr"
    ATTRIBUTE "__attribute__" DECLSPEC "__declspec" ALIGNAS "alignas" ASM "asm" LAUNCH_BOUNDS "__launch_bounds__"
    ALTERS_TYPE "_Complex" VECTORCALL "__vectorcall"
    CUDA_DEVICE "__device__" CUDA_HOST "__host__" CUDA_GLOBAL "__global__" CUDA_CONSTANT "__constant__"
    CUDA_SHARED "__shared__" CUDA_MANAGED "__managed__"
    CLASS "class" NAMESPACE "namespace" USING "using" TEMPLATE "template" TYPENAME "typename" OPERATOR "operator"
    FRIEND "friend" VIRTUAL "virtual" EXPLICIT "explicit" MUTABLE "mutable" CONSTEXPR "constexpr"
    CONSTEVAL "consteval" CONSTINIT "constinit" PUBLIC "public" PRIVATE "private" PROTECTED "protected" NEW "new"
    DELETE "delete" THIS "this" THROW "throw" TRY "try" CATCH "catch" NOEXCEPT "noexcept" TYPEID "typeid"
    STATIC_CAST "static_cast" CONST_CAST "const_cast" DYNAMIC_CAST "dynamic_cast" REINTERPRET_CAST "reinterpret_cast"
    CO_RETURN "co_return" CO_AWAIT "co_await" CO_YIELD "co_yield" AND "and" OR "or" NOT "not" NOT_EQ "not_eq"
    BITAND "bitand" BITOR "bitor" COMPL "compl" XOR "xor"

    FINAL "final" OVERRIDE "override" REQUIRES "requires" CONCEPT "concept" ASSERT_H "assert.h" CASSERT "cassert"
    DEFINE "define" UNDEF "undef" INCLUDE "include" INCLUDE_NEXT "include_next" IFDEF "ifdef" IFNDEF "ifndef"
    ELIF "elif" ELIFDEF "elifdef" ELIFNDEF "elifndef" ENDIF "endif" PRAGMA "pragma" DEFINED "defined"
    VA_ARGS "__VA_ARGS__" VA_OPT "__VA_OPT__" CPLUSPLUS "__cplusplus" ZERO "0"
    LINE "__LINE__" FILE "__FILE__" COUNTER "__COUNTER__" PRAGMA_OPERATOR "_Pragma" MS_PRAGMA "__pragma"
    HAS_INCLUDE "__has_include" HAS_INCLUDE_NEXT "__has_include_next" HAS_BUILTIN "__has_builtin"
    HAS_ATTRIBUTE "__has_attribute" HAS_CPP_ATTRIBUTE "__has_cpp_attribute"

    SCHAR "signed char" UCHAR "unsigned char" USHORT "unsigned short" UINT "unsigned int" ULONG "unsigned long"
    LLONG "long long" ULLONG "unsigned long long" LDOUBLE "long double" UINT128 "unsigned __int128"

    ANONYMOUS "(anonymous namespace)" CONSTRUCTOR "(constructor)" DESTRUCTOR "(destructor)" CONVERSION "(conversion)"
    DIRECTIVE "(using namespace)" CALL "operator()" INDEX "operator[]" NEW_ARRAY "operator new[]"
    DELETE_ARRAY "operator delete[]"
    MISSED_SYSTEM "(missed a system header)" MISSED_OTHER "(missed another header)" VISIBLE "(default visibility)"
}
