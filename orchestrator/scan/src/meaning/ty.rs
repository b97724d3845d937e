//! Types, interned so that equal types are equal numbers.

use crate::symbol::{Scope, Sym, Symbols, k};
use crate::syntax::qualifier;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// A larger type is unknown. This bounds every recursion over a type, and the length of its spelling.
const MAX_SIZE: u32 = 300;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Ty(u32);

impl Ty {
    pub(super) const UNKNOWN: Ty = Ty(0);
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct List(u32);

impl List {
    pub(super) const EMPTY: List = List(0);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Type {
    Unknown,
    /// `k::NONE` is some arithmetic type, and `k::NULLPTR` is the type of `nullptr`.
    Builtin(Sym),
    /// With its template arguments, and the template instance that it is nested in.
    Class(Scope, List, Ty),
    Enum(Scope),
    /// From a missing header, known by its spelling.
    Foreign(Sym, List),
    Parameter(Sym),
    /// A template argument that is no type, by its spelling.
    Value(Sym),
    Const(Ty),
    Volatile(Ty),
    Pointer(Ty),
    MemberPointer(Ty),
    Reference(Ty),
    Rvalue(Ty),
    Array(Ty, Sym),
    /// With its qualifiers.
    Function(Ty, List, u8),
    /// With the node of its body.
    Lambda(u32),
    /// The arguments of a parameter pack.
    Pack(List),
    /// An entry of a list of bindings.
    Bound(Sym, Ty),
}

#[derive(Clone, Copy, Default)]
struct Summary {
    size: u32,
    /// It contains an unknown or a template parameter.
    open: bool,
}

#[derive(Default)]
pub(super) struct Types {
    ids: FxHashMap<Type, Ty>,
    types: Vec<(Type, Summary)>,
    list_ids: FxHashMap<Rc<[Ty]>, List>,
    lists: Vec<(Rc<[Ty]>, Summary)>,
}

impl Types {
    pub(super) fn new() -> Self {
        let mut types = Types::default();
        types.make(Type::Unknown);
        types.list(&[]);
        types
    }

    pub(super) fn get(&self, ty: Ty) -> Type {
        self.types[ty.0 as usize].0
    }

    pub(super) fn items(&self, list: List) -> Rc<[Ty]> {
        self.lists[list.0 as usize].0.clone()
    }

    pub(super) fn is_open(&self, ty: Ty) -> bool {
        self.types[ty.0 as usize].1.open
    }

    /// The type and the list that a type is built from.
    fn parts(ty: Type) -> (Option<Ty>, List) {
        match ty {
            Type::Class(_, list, outer) => ((outer != Ty::UNKNOWN).then_some(outer), list),
            Type::Foreign(_, list) | Type::Pack(list) => (None, list),
            Type::Function(inner, list, _) => (Some(inner), list),
            Type::Const(inner) | Type::Volatile(inner) | Type::Pointer(inner) | Type::MemberPointer(inner) => {
                (Some(inner), List::EMPTY)
            }
            Type::Reference(inner) | Type::Rvalue(inner) | Type::Array(inner, _) | Type::Bound(_, inner) => {
                (Some(inner), List::EMPTY)
            }
            _ => (None, List::EMPTY),
        }
    }

    /// Adds the classes that a type is built from.
    pub(super) fn add_classes(&self, ty: Ty, classes: &mut Vec<Ty>) {
        if matches!(self.get(ty), Type::Class(..)) && !classes.contains(&ty) {
            classes.push(ty);
        }
        let (inner, list) = Self::parts(self.get(ty));
        let inner = inner.filter(|_| !matches!(self.get(ty), Type::Class(..)));
        for &part in inner.iter().chain(self.items(list).iter()) {
            self.add_classes(part, classes);
        }
    }

    pub(super) fn make(&mut self, ty: Type) -> Ty {
        if let Some(&id) = self.ids.get(&ty) {
            return id;
        }
        let (inner, list) = Self::parts(ty);
        match (ty, inner.map(|inner| (inner, self.get(inner)))) {
            (Type::Const(_), Some((same, Type::Const(_) | Type::Reference(_) | Type::Rvalue(_) | Type::Unknown))) => {
                return same;
            }
            (Type::Const(_), Some((_, Type::Array(element, length)))) => {
                let element = self.make(Type::Const(element));
                return self.make(Type::Array(element, length));
            }
            (Type::Reference(_) | Type::Rvalue(_), Some((same, Type::Reference(_)))) => return same,
            (Type::Reference(_), Some((_, Type::Rvalue(inner)))) => return self.make(Type::Reference(inner)),
            (Type::Rvalue(_), Some((same, Type::Rvalue(_)))) => return same,
            _ => {}
        }
        let inner = inner.map(|inner| self.types[inner.0 as usize].1).unwrap_or_default();
        let list = self.lists.get(list.0 as usize).map(|list| list.1).unwrap_or_default();
        let open = inner.open || list.open || matches!(ty, Type::Unknown | Type::Parameter(_));
        let size = inner.size.saturating_add(list.size).saturating_add(1);
        if size > MAX_SIZE && !matches!(ty, Type::Bound(..)) {
            return Ty::UNKNOWN;
        }
        let id = Ty(self.types.len() as u32);
        self.types.push((ty, Summary { size, open }));
        self.ids.insert(ty, id);
        id
    }

    pub(super) fn list(&mut self, items: &[Ty]) -> List {
        if let Some(&id) = self.list_ids.get(items) {
            return id;
        }
        let summary = items.iter().map(|ty| self.types[ty.0 as usize].1).fold(Summary::default(), |all, one| Summary {
            size: all.size.saturating_add(one.size),
            open: all.open || one.open,
        });
        let (id, items) = (List(self.lists.len() as u32), Rc::<[Ty]>::from(items));
        self.lists.push((items.clone(), summary));
        self.list_ids.insert(items, id);
        id
    }

    pub(super) fn builtin(&mut self, name: Sym) -> Ty {
        self.make(Type::Builtin(name))
    }

    /// The innermost binding of a template parameter.
    pub(super) fn bound(&self, bindings: List, name: Sym) -> Option<Ty> {
        self.lists[bindings.0 as usize].0.iter().rev().find_map(|&entry| match self.get(entry) {
            Type::Bound(parameter, ty) if parameter == name => Some(ty),
            _ => None,
        })
    }

    pub(super) fn unreferenced(&self, ty: Ty) -> Ty {
        if let Type::Reference(inner) | Type::Rvalue(inner) = self.get(ty) { inner } else { ty }
    }

    /// Without references and qualifiers.
    pub(super) fn bare(&self, ty: Ty) -> Ty {
        match self.get(ty) {
            Type::Reference(inner) | Type::Rvalue(inner) | Type::Const(inner) | Type::Volatile(inner) => {
                self.bare(inner)
            }
            _ => ty,
        }
    }

    pub(super) fn shape(&self, ty: Ty) -> Type {
        self.get(self.bare(ty))
    }

    pub(super) fn is_class(&self, ty: Ty) -> bool {
        matches!(self.shape(ty), Type::Class(..))
    }

    pub(super) fn is_reference(&self, ty: Ty) -> bool {
        self.unreferenced(ty) != ty
    }

    pub(super) fn is_const(&self, ty: Ty) -> bool {
        match self.get(ty) {
            Type::Volatile(inner) | Type::Array(inner, _) => self.is_const(inner),
            other => matches!(other, Type::Const(_)),
        }
    }

    /// As a parameter has it.
    pub(super) fn decayed(&mut self, ty: Ty) -> Ty {
        match self.get(ty) {
            Type::Const(inner) | Type::Volatile(inner) => self.decayed(inner),
            Type::Array(element, _) => self.make(Type::Pointer(element)),
            Type::Function(..) => self.make(Type::Pointer(ty)),
            _ => ty,
        }
    }

    pub(super) fn substitute(&mut self, ty: Ty, bindings: List) -> Ty {
        if !self.is_open(ty) || bindings == List::EMPTY {
            return ty;
        }
        let (inner, list) = Self::parts(self.get(ty));
        let inner = self.substitute(inner.unwrap_or_default(), if inner.is_some() { bindings } else { List::EMPTY });
        let items: Vec<Ty> = self.items(list).iter().map(|&item| self.substitute(item, bindings)).collect();
        let list = self.list(&items);
        self.make(match self.get(ty) {
            Type::Parameter(name) => {
                let bound = self.bound(bindings, name);
                return bound.filter(|&it| !matches!(self.get(it), Type::Pack(_))).unwrap_or(ty);
            }
            Type::Class(scope, ..) => Type::Class(scope, list, inner),
            Type::Foreign(name, _) => Type::Foreign(name, list),
            Type::Const(_) => Type::Const(inner),
            Type::Volatile(_) => Type::Volatile(inner),
            Type::Pointer(_) => Type::Pointer(inner),
            Type::Reference(_) => Type::Reference(inner),
            Type::Rvalue(_) => Type::Rvalue(inner),
            Type::Array(_, length) => Type::Array(inner, length),
            Type::Function(_, _, qualifiers) => Type::Function(inner, list, qualifiers),
            _ => return ty,
        })
    }

    /// Close to a demangler's spelling, with `?` for what is not known.
    pub(super) fn show(&self, ty: Ty, symbols: &Symbols) -> String {
        let show = |inner| self.show(inner, symbols);
        if let Some(text) = self.show_function(ty, String::new(), symbols) {
            return text;
        }
        match self.get(ty) {
            Type::Unknown | Type::Parameter(_) | Type::Bound(..) | Type::Function(..) | Type::Builtin(k::NONE) => {
                "?".into()
            }
            Type::Builtin(name) | Type::Value(name) => symbols.text(name).into(),
            Type::Class(scope, list, Ty::UNKNOWN) => symbols.path(scope) + &self.show_arguments(list, symbols),
            Type::Class(scope, list, outer) => {
                format!("{}::{}{}", show(outer), symbols.text(symbols.name(scope)), self.show_arguments(list, symbols))
            }
            Type::Enum(scope) => symbols.path(scope),
            Type::Foreign(name, list) => symbols.text(name).to_owned() + &self.show_arguments(list, symbols),
            Type::Const(inner) => show(inner) + " const",
            Type::Volatile(inner) => show(inner) + " volatile",
            Type::Pointer(inner) => show(inner) + "*",
            Type::MemberPointer(inner) => show(inner) + " ?::*",
            Type::Reference(inner) => show(inner) + "&",
            Type::Rvalue(inner) => show(inner) + "&&",
            Type::Array(inner, length) => format!("{}[{}]", show(inner), symbols.text(length)),
            Type::Lambda(_) => "{lambda?}".into(),
            Type::Pack(list) => self.show_list(list, symbols),
        }
    }

    /// A function type, or one that leads to it, whose `declarator` goes in the middle: `void (*)(int)`.
    fn show_function(&self, ty: Ty, declarator: String, symbols: &Symbols) -> Option<String> {
        let (inner, text) = match self.get(ty) {
            Type::Const(inner) => (inner, " const"),
            Type::Volatile(inner) => (inner, " volatile"),
            Type::Pointer(inner) => (inner, "*"),
            Type::MemberPointer(inner) => (inner, "?::*"),
            Type::Reference(inner) => (inner, "&"),
            Type::Rvalue(inner) => (inner, "&&"),
            Type::Function(result, list, qualifiers) => {
                let middle = if declarator.is_empty() { declarator } else { format!(" ({declarator})") };
                let (result, list) = (self.show(result, symbols), self.show_list(list, symbols));
                return Some(format!("{result}{middle}({list}){}", qualifier::show(qualifiers)));
            }
            _ => return None,
        };
        self.show_function(inner, format!("{text}{declarator}"), symbols)
    }

    pub(super) fn show_list(&self, list: List, symbols: &Symbols) -> String {
        self.items(list).iter().map(|&ty| self.show(ty, symbols)).collect::<Vec<_>>().join(", ")
    }

    pub(super) fn show_arguments(&self, list: List, symbols: &Symbols) -> String {
        if list == List::EMPTY { String::new() } else { format!("<{}>", self.show_list(list, symbols)) }
    }
}
