//! The little that is assumed about the standard library, whose headers are usually absent.

use super::index::Ref;
use super::overload::{Call, Fit};
use super::ty::{Ty, Type};
use super::{Category, Resolver, Value};
use crate::lex::Token;
use crate::source::Abi;
use crate::symbol::{Scope, Sym, k};
use crate::syntax::What;

#[derive(Clone, Copy, PartialEq)]
enum Family {
    String,
    View,
    Stream,
    /// Owns one object, reached by `*` and `->`.
    Holder,
    Sequence,
    Map,
    Pair,
    Iterator,
    /// Takes almost anything.
    Wrapper,
    /// Needs no code to be initialised.
    Constant,
}

fn family(name: &str) -> Option<Family> {
    Some(match name.strip_prefix("std::")? {
        "string" | "wstring" | "basic_string" | "u16string" | "u32string" => Family::String,
        "string_view" | "basic_string_view" | "wstring_view" => Family::View,
        "ostream" | "istream" | "iostream" | "basic_ostream" | "basic_istream" | "ostringstream" | "istringstream" => {
            Family::Stream
        }
        "stringstream" | "ofstream" | "ifstream" | "fstream" => Family::Stream,
        "unique_ptr" | "shared_ptr" | "weak_ptr" | "optional" => Family::Holder,
        "vector" | "deque" | "list" | "forward_list" | "array" | "span" | "initializer_list" | "set" => {
            Family::Sequence
        }
        "multiset" | "unordered_set" | "queue" | "stack" | "priority_queue" => Family::Sequence,
        "map" | "multimap" | "unordered_map" | "unordered_multimap" => Family::Map,
        "pair" => Family::Pair,
        "function" | "any" | "variant" | "tuple" | "reference_wrapper" | "thread" => Family::Wrapper,
        "atomic" | "mutex" | "once_flag" | "complex" | "chrono::duration" | "chrono::time_point" => Family::Constant,
        name if name.ends_with("iterator") && name.contains("::") => Family::Iterator,
        name if name.starts_with("chrono::") && name.ends_with('s') => Family::Constant,
        _ => return None,
    })
}

/// Names that a system header overloads, or that a compiler may replace by other code.
const WELL_KNOWN: &str = "swap move forward min max abs labs fabs begin end size data get to_string getline copy \
    fill find sort equal distance advance exchange apply invoke isnan isinf isfinite signbit pow sqrt exp log log2 \
    sin cos tan floor ceil round trunc fmod memcpy memmove memset memcmp memchr strlen strcmp strncmp strcpy strncpy \
    strcat strchr strstr printf fprintf sprintf snprintf puts fputs malloc calloc free alloca isdigit";
const NEVER_RETURN: &str = "abort exit _exit _Exit quick_exit terminate unreachable rethrow_exception \
    throw_with_nested longjmp _longjmp siglongjmp pthread_exit err errx ExitProcess __assert_fail \
    __builtin_unreachable __builtin_trap __builtin_abort __builtin_longjmp";
/// The C library's types, which `std` has under the same names.
const C_TYPES: &str = "FILE fpos_t va_list tm time_t clock_t timespec div_t ldiv_t lldiv_t jmp_buf sig_atomic_t \
    mbstate_t wint_t wctype_t wctrans_t lconv fenv_t max_align_t float_t double_t";
/// Members that a receiver of unknown type most likely has from the standard library.
const COMMON_MEMBERS: &str = "size empty begin end data c_str length clear reset get find insert erase push_back \
    pop_back emplace emplace_back append assign resize reserve front back at count swap str substr value load store \
    lock unlock compare release what wait read write flush close open push pop top";

pub(super) fn is_well_known(name: &str) -> bool {
    WELL_KNOWN.split(' ').any(|it| it == name)
}

/// Whether a system function's result is never a constant, whatever its arguments.
pub(super) fn acts_at_run_time(name: &str) -> bool {
    const NAMES: &str = "getenv time clock rand fork getpid fopen open access stat isatty system getchar malloc calloc \
        setlocale sysconf dlopen socket pipe mkdir remove unlink tmpfile";
    NAMES.split_whitespace().any(|it| it == name)
}

pub(super) fn is_common_member(name: &str) -> bool {
    COMMON_MEMBERS.split(' ').any(|it| it == name)
}

impl Resolver<'_> {
    fn family(&self, ty: Ty) -> Option<(Family, Ty, Ty)> {
        let Type::Foreign(name, list) = self.types.shape(ty) else { return None };
        let arguments = self.types.items(list);
        let argument = |index: usize| arguments.get(index).copied().unwrap_or_default();
        Some((family(self.symbols.text(name))?, argument(0), argument(1)))
    }

    /// Empty for any other type.
    pub(super) fn foreign_name(&self, ty: Ty) -> &str {
        if let Type::Foreign(name, _) = self.types.shape(ty) { self.symbols.text(name) } else { "" }
    }

    pub(super) fn standard(&mut self, name: &str, arguments: &[Ty]) -> Ty {
        let list = self.types.list(arguments);
        self.types.make(Type::Foreign(self.symbols.intern(name), list))
    }

    pub(super) fn is_standard_class(&self, name: Sym) -> bool {
        family(self.symbols.text(name)).is_some_and(|family| family != Family::Iterator)
    }

    /// What a foreign name is known to be an alias of.
    pub(super) fn standard_type(&mut self, ty: Ty) -> Option<Ty> {
        let Type::Foreign(name, list) = self.types.get(ty) else { return None };
        let (full, arguments) = (self.symbols.text(name), self.types.items(list));
        let text = full.strip_prefix("std::").unwrap_or(full);
        let (long, unsigned_long) =
            if self.source.target.abi == Abi::Linux { (k::LONG, k::ULONG) } else { (k::LLONG, k::ULLONG) };
        let first = arguments.first().copied().unwrap_or_default();
        Some(self.types.builtin(match text {
            "int8_t" => k::SCHAR,
            "uint8_t" => k::UCHAR,
            "int16_t" => k::SHORT,
            "uint16_t" => k::USHORT,
            "int32_t" => k::INT,
            "uint32_t" => k::UINT,
            "int64_t" | "intptr_t" | "ptrdiff_t" | "ssize_t" | "intmax_t" => long,
            "uint64_t" | "uintptr_t" | "size_t" | "uintmax_t" | "string::size_type" | "string_view::size_type" => {
                unsigned_long
            }
            "__int128_t" => k::INT128,
            "__uint128_t" => k::UINT128,
            "nullptr_t" => k::NULLPTR,
            "enable_if_t" | "enable_if::type" if arguments.len() < 2 => k::VOID,
            "enable_if_t" | "enable_if::type" => return Some(arguments[1]),
            "decay_t" | "decay::type" => return Some(self.types.decayed(self.types.unreferenced(first))),
            "remove_cv_t" | "remove_cv::type" | "remove_const_t" | "remove_const::type" => {
                return Some(if self.types.is_reference(first) { first } else { self.types.bare(first) });
            }
            "remove_reference_t" | "remove_reference::type" => return Some(self.types.unreferenced(first)),
            "int_least8_t" => k::SCHAR,
            "uint_least8_t" => k::UCHAR,
            "int_least16_t" => k::SHORT,
            "uint_least16_t" => k::USHORT,
            "int_least32_t" => k::INT,
            "uint_least32_t" => k::UINT,
            "int_least64_t" | "int_fast64_t" | "streamsize" => long,
            "uint_least64_t" | "uint_fast64_t" => unsigned_long,
            _ if text != full
                && (C_TYPES.split_whitespace().any(|it| it == text)
                    || text.starts_with("int_fast")
                    || text.starts_with("uint_fast")) =>
            {
                return Some(self.standard(text, &[]));
            }
            // `std::basic_string<char>` is `std::string`, and so for views and streams.
            _ if full.starts_with("std::basic_") && arguments.len() == 1 && self.character_prefix(first).is_some() => {
                let prefix = self.character_prefix(first)?;
                return Some(self.standard(&full.replacen("basic_", prefix, 1), &[]));
            }
            _ if !arguments.is_empty() && (text.ends_with("type") || text.ends_with("_t")) => return Some(Ty::UNKNOWN),
            _ if text == full && family(&format!("std::{text}")).is_some() && self.uses_namespace_std() => {
                return Some(self.standard(&format!("std::{text}"), &arguments));
            }
            _ => return None,
        }))
    }

    /// What starts the names of the standard's aliases for this character type.
    fn character_prefix(&self, ty: Ty) -> Option<&'static str> {
        match self.types.get(ty) {
            Type::Builtin(k::CHAR) => Some(""),
            Type::Builtin(k::WCHAR) => Some("w"),
            _ => None,
        }
    }

    /// If only system headers are missing, a standard name that nothing declares can come from nowhere else.
    fn uses_namespace_std(&self) -> bool {
        let names_std = |at: &Ref| matches!(at.decl.what, What::Directive(span) if self.spell(at.unit, span) == "std");
        !self.incomplete || self.visible.find(Scope::GLOBAL, k::DIRECTIVE).iter().any(names_std)
    }

    pub(super) fn foreign_conversion(&self, from: Sym, to: Sym) -> Option<Fit> {
        match (family(self.symbols.text(from)), family(self.symbols.text(to))) {
            (None | Some(Family::Iterator), _) | (_, None | Some(Family::Iterator)) => Some(Fit::Unknown),
            (Some(Family::Stream), Some(Family::Stream)) => Some(Fit::Converted),
            (from, to) if from == to && from != Some(Family::Sequence) => Some(Fit::Unknown),
            _ => None,
        }
    }

    /// Whether a standard class may have a converting constructor for the type.
    pub(super) fn foreign_accepts(&self, name: Sym, from: Ty) -> bool {
        let is_text =
            matches!(self.types.shape(from), Type::Pointer(it) | Type::Array(it, _) if !self.types.is_class(it));
        match family(self.symbols.text(name)) {
            Some(Family::String) => is_text,
            Some(Family::View) => is_text || self.family(from).is_some_and(|it| it.0 == Family::String),
            Some(Family::Holder) => {
                self.symbols.text(name) == "std::optional" || self.types.shape(from) == Type::Builtin(k::NULLPTR)
            }
            Some(Family::Wrapper) => true,
            _ => false,
        }
    }

    /// Whether a variable of a standard type needs code to make or destroy it.
    pub(super) fn foreign_runs_code(&self, ty: Ty) -> bool {
        let Type::Foreign(name, _) = self.types.shape(ty) else { return false };
        let name = self.symbols.text(name);
        let plain = matches!(
            name,
            "std::array" | "std::span" | "std::initializer_list" | "std::optional" | "std::pair" | "std::tuple"
        );
        !plain && family(name).is_some_and(|it| !matches!(it, Family::View | Family::Constant | Family::Iterator))
    }

    /// The types whose objects a standard container makes, copies and destroys.
    pub(super) fn owned_types(&self, ty: Ty) -> Vec<Ty> {
        let borrows = matches!(self.foreign_name(ty), "std::span" | "std::weak_ptr" | "std::shared_ptr");
        match self.family(ty) {
            Some((Family::Holder | Family::Sequence, element, _)) if !borrows => vec![element],
            Some((Family::Map | Family::Pair, first, second)) => vec![first, second],
            _ => Vec::new(),
        }
    }

    pub(super) fn is_smart_pointer(&self, ty: Ty) -> bool {
        self.foreign_name(ty).ends_with("_ptr")
    }

    pub(super) fn is_stream(&self, ty: Ty) -> bool {
        self.family(ty).is_some_and(|it| it.0 == Family::Stream)
    }

    pub(super) fn is_string(&self, ty: Ty) -> bool {
        self.family(ty).is_some_and(|it| it.0 == Family::String)
    }

    /// What `*`, `->` or iteration gives.
    pub(super) fn foreign_element(&mut self, ty: Ty) -> Ty {
        let is_map = self.foreign_name(ty).contains("map");
        match self.family(ty) {
            Some((Family::Map | Family::Iterator, key, value)) if is_map => self.standard("std::pair", &[key, value]),
            Some((Family::String | Family::View, ..)) => self.types.builtin(k::CHAR),
            Some((Family::Holder | Family::Sequence | Family::Iterator, element, _)) => element,
            _ => Ty::UNKNOWN,
        }
    }

    /// The field, or the result of the member function, of a standard class.
    pub(super) fn foreign_member(&mut self, object: Value, name: Sym, call: Option<&Call>, at: Token) -> Value {
        let unknown = Value { runtime: object.runtime, ..Value::UNKNOWN };
        let Some((family, first, second)) = self.family(object.ty) else { return unknown };
        let (text, element) = (self.symbols.text(name), self.foreign_element(object.ty));
        if matches!(text, "reset" | "clear" | "erase" | "pop" | "pop_back" | "pop_front" | "resize" | "assign") {
            self.destroy(object.ty, at);
        }
        if text == "reset" && self.foreign_name(object.ty) == "std::shared_ptr" {
            // It makes its deleter when it is given a pointer.
            for argument in call.iter().flat_map(|call| call.arguments.first()) {
                let target = self.pointee(argument.ty);
                self.delete(target, at);
            }
        }
        let (ty, category) = match (family, text) {
            (Family::Pair, "first") => (first, Category::Lvalue),
            (Family::Pair, "second") | (Family::Map, "at" | "operator[]") => (second, Category::Lvalue),
            (Family::Holder, "operator[]") if matches!(self.types.get(first), Type::Array(..)) => {
                (self.pointee(first), Category::Lvalue)
            }
            (_, "operator[]" | "at" | "front" | "back" | "top" | "value") => (element, Category::Lvalue),
            (Family::Constant, "load" | "exchange") => (first, Category::Temporary),
            (Family::String | Family::View, "c_str" | "data") => {
                let character = self.types.make(Type::Const(element));
                (
                    if text == "data" { Ty::UNKNOWN } else { self.types.make(Type::Pointer(character)) },
                    Category::Temporary,
                )
            }
            (Family::Holder, "get" | "release") | (Family::Sequence, "data") => {
                (self.types.make(Type::Pointer(element)), Category::Temporary)
            }
            (Family::String | Family::View, "substr") => (self.types.bare(object.ty), Category::Temporary),
            (Family::Stream, "str") => (self.standard("std::string", &[]), Category::Temporary),
            (_, "size" | "length") => {
                let size = self.standard("size_t", &[]);
                (self.standard_type(size).unwrap_or_default(), Category::Temporary)
            }
            (
                Family::Sequence | Family::Map,
                "begin" | "end" | "cbegin" | "cend" | "rbegin" | "rend" | "find" | "lower_bound",
            ) => (self.standard("std::container::iterator", &[element]), Category::Temporary),
            (Family::Sequence | Family::Holder, "emplace_back" | "emplace" | "push_back" | "push" | "resize") => {
                let arguments = call.filter(|_| text != "resize").map_or(&[][..], |call| call.arguments);
                let moved: Vec<Value> = arguments.iter().map(|&it| forwarded(it)).collect();
                self.guessing(|it| it.construct(element, &Call::with(&moved), at));
                (element, Category::Lvalue)
            }
            _ => return unknown,
        };
        Value { ty, category, ..unknown }
    }

    /// The result of a standard function, if it is one that is modelled.
    pub(super) fn foreign_call(&mut self, callee: Ty, call: &Call, at: Token) -> Option<Value> {
        let Type::Foreign(name, list) = self.types.get(callee) else { return None };
        let (given, first) = (self.types.items(list).first().copied(), call.arguments.first().copied());
        match self.symbols.text(name) {
            "std::move" if call.arguments.len() == 1 => Some(Value { category: Category::Moved, ..first? }),
            "std::forward" | "std::as_const" | "std::ref" | "std::cref" | "__builtin_expect" => first,
            "std::min" | "std::max" => Some(Value { constant: None, ..first? }),
            "std::declval" => Some(self.returned(given?, false)),
            "std::to_string" => Some(Value::temporary(self.standard("std::string", &[]), true)),
            text @ ("std::make_unique" | "std::make_shared") => {
                let moved: Vec<Value> = call.arguments.iter().map(|&it| forwarded(it)).collect();
                let ty = given?;
                self.construct(ty, &Call { arguments: &moved, explicit: None, ..*call }, at);
                self.destroy(ty, at);
                self.runs_code();
                Some(Value::temporary(self.standard(&format!("{}_ptr", text.replace("make_", "")), &[ty]), true))
            }
            text if NEVER_RETURN.split(' ').any(|it| it == text.trim_start_matches("std::")) => {
                self.body.jumped = true;
                Some(Value::UNKNOWN)
            }
            text if family(text).is_some() => {
                let runtime = self.foreign_runs_code(callee);
                self.body.runs_code |= runtime && self.mode.evaluated;
                Some(Value::temporary(callee, runtime))
            }
            _ => None,
        }
    }
}

/// A temporary that passes through a forwarding reference can no longer be elided.
fn forwarded(value: Value) -> Value {
    if value.category == Category::Temporary { Value { category: Category::Moved, ..value } } else { value }
}
