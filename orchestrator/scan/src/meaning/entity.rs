//! Functions, each gathered from all its declarations.

use super::Resolver;
use super::index::Ref;
use super::ty::{List, Ty, Type, Types};
use crate::facts::ClassKeys;
use crate::lex::Token;
use crate::source::Abi;
use crate::symbol::{Scope, Sym, k};
use crate::syntax::{Base, FunctionSyntax, Span, What, flag, qualifier};
use std::ops::Range;
use std::rc::Rc;

/// A function, and the class that it was found in.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Candidate {
    pub entity: u32,
    pub owner: Ty,
}

pub(super) struct Entity<'a> {
    pub name: Sym,
    pub first: Ref<'a>,
    pub definition: Option<Ref<'a>>,
    /// Of all its declarations.
    pub flags: u32,
    /// In terms of its template parameters and its class's.
    pub parameters: Vec<Ty>,
    pub defaults: Vec<Option<(Ref<'a>, Span)>>,
    /// The last parameter is a pack or `...`.
    pub variadic: bool,
    pub qualifiers: u8,
    /// What a conversion function gives.
    pub converts_to: Ty,
    /// It has template parameters of its own.
    pub is_template: bool,
    /// For an explicit specialisation or instantiation: the class and the arguments that it is for.
    pub instance: Option<(Ty, List)>,
    /// Another declaration may be the same function under a spelling that the scan cannot see through.
    pub confusable: bool,
}

impl Entity<'_> {
    pub(super) fn has(&self, flags: u32) -> bool {
        self.flags & flags != 0
    }

    pub(super) fn accepts(&self, arguments: usize) -> bool {
        let fixed = self.parameters.len() - usize::from(self.variadic);
        let required = self.defaults[..fixed].iter().take_while(|default| default.is_none()).count();
        arguments >= required && (self.variadic || arguments <= fixed)
    }

    pub(super) fn may_override(&self, other: &Entity, types: &Types) -> bool {
        let same = |(&a, &b): (&Ty, &Ty)| a == b || types.is_open(a) || types.is_open(b);
        self.name == other.name
            && self.qualifiers == other.qualifiers
            && self.parameters.len() == other.parameters.len()
            && self.parameters.iter().zip(&other.parameters).all(same)
    }
}

pub(super) fn function_syntax<'a>(at: Ref<'a>) -> Option<&'a FunctionSyntax> {
    if let What::Function(function) = &at.decl.what { Some(function) } else { None }
}

impl<'a> Resolver<'a> {
    pub(super) fn entity(&self, function: Candidate) -> Rc<Entity<'a>> {
        self.entities[function.entity as usize].clone()
    }

    /// The numbers of the functions of one name in one scope.
    pub(super) fn overloads(&mut self, scope: Scope, name: Sym) -> Range<u32> {
        if let Some(found) = self.known.overloads.get(&(scope, name)) {
            return found.clone();
        }
        self.known.overloads.insert((scope, name), 0..0);
        let mut found: Vec<Entity<'a>> = Vec::new();
        for at in self.redeclared(scope, name) {
            let Some(new) = self.declaration(at).filter(|_| self.spend(found.len() / 8, at.token())) else { continue };
            match self.same_function(&mut found, &new) {
                Some(index) => absorb(&mut found[index], new),
                None => found.push(new),
            }
        }
        let range = self.entities.len() as u32..(self.entities.len() + found.len()) as u32;
        self.entities.extend(found.into_iter().map(Rc::new));
        self.known.overloads.insert((scope, name), range.clone());
        range
    }

    pub(super) fn declaration(&mut self, at: Ref<'a>) -> Option<Entity<'a>> {
        let syntax = function_syntax(at)?;
        let explicit = at.decl.has(flag::SPECIALISED | flag::INSTANTIATED) && at.decl.template.is_empty();
        let class = self.known.qualified.get(&(at.decl as *const _)).copied().filter(|_| explicit);
        let cx = self.context(at, class.unwrap_or_default(), List::EMPTY);
        let parameters = at.cursor(syntax.parameters).parameters(self.symbols);
        let arguments = at.decl.arguments.map(|list| self.template_arguments(cx, at.cursor(list)));
        let defined = !syntax.body.is_empty() || at.decl.has(flag::DEFAULTED | flag::ALIAS);
        let is_conversion = at.decl.name == k::CONVERSION;
        let abbreviated = parameters.iter().any(|parameter| parameter.ty.base == Base::Auto);
        let not_its_own = if at.decl.has(flag::FRIEND) { flag::MEMBER } else { 0 };
        Some(Entity {
            name: at.decl.name,
            first: at,
            definition: defined.then_some(at),
            flags: at.decl.flags & !not_its_own | if abbreviated { flag::TEMPLATED } else { 0 },
            parameters: self.parameter_types(cx, at.unit, &parameters),
            defaults: parameters.iter().map(|it| (!it.default.is_empty()).then_some((at, it.default))).collect(),
            variadic: parameters.last().is_some_and(|last| last.pack),
            qualifiers: syntax.qualifiers,
            converts_to: if is_conversion { self.type_of_span(cx, at.unit, syntax.late_result) } else { Ty::UNKNOWN },
            is_template: abbreviated || !self.own_parameters(at).is_empty(),
            instance: explicit.then_some((class.unwrap_or_default(), arguments.unwrap_or_default())),
            confusable: false,
        })
    }

    fn same_function(&mut self, found: &mut [Entity<'a>], new: &Entity<'a>) -> Option<usize> {
        if new.has(flag::MEMBER) {
            return None;
        }
        let is_c = self.source.language == crate::Language::C;
        let comparable = |old: &Entity| {
            (is_c || old.parameters.len() == new.parameters.len())
                && (old.qualifiers, old.is_template, old.instance) == (new.qualifiers, new.is_template, new.instance)
                && !(old.definition.is_some() && new.definition.is_some())
        };
        let exact = |old: &Entity| is_c || (old.parameters == new.parameters && old.converts_to == new.converts_to);
        if let Some(index) = found.iter().position(|old| comparable(old) && exact(old)) {
            return Some(index);
        }
        // A name from a missing header may be an alias of anything, and template parameters may be renamed.
        // A qualified name cannot declare anything new, so it is the nearest one even if none seems to fit.
        let is_qualified = new.first.decl.home == Scope::QUALIFIED && new.instance.is_none();
        let distance = |old: &Entity| {
            let pairs = || old.parameters.iter().zip(&new.parameters);
            let similar = comparable(old).then(|| pairs().all(|(&a, &b)| self.may_be_same(a, b)))?;
            (similar || is_qualified).then(|| (!similar, pairs().filter(|(a, b)| a != b).count()))
        };
        let index = (0..found.len()).filter_map(|index| Some((distance(&found[index])?, index))).min()?.1;
        if is_qualified || new.is_template || found[index].has(flag::C_LINKAGE) {
            // If the wrong one was taken, the right one would pass for undefined.
            let is_c = found[index].has(flag::C_LINKAGE);
            for old in found.iter_mut().filter(|old| comparable(old) && !is_c) {
                old.confusable = true;
            }
            return Some(index);
        }
        found[index].confusable |= new.definition.is_some();
        None
    }

    pub(super) fn may_be_same(&self, a: Ty, b: Ty) -> bool {
        match (self.types.get(a), self.types.get(b)) {
            (Type::Unknown, _) | (_, Type::Unknown) | (Type::Parameter(_), Type::Parameter(_)) => true,
            (Type::Value(_), Type::Value(_)) => true,
            (Type::Const(a), Type::Const(b))
            | (Type::Pointer(a), Type::Pointer(b))
            | (Type::Reference(a), Type::Reference(b))
            | (Type::Rvalue(a), Type::Rvalue(b))
            | (Type::Array(a, _), Type::Array(b, _))
            | (Type::Function(a, ..), Type::Function(b, ..)) => self.may_be_same(a, b),
            (Type::Class(a, first, _), Type::Class(b, second, _)) => a == b && self.may_all_be_same(first, second),
            (Type::Foreign(a, first), Type::Foreign(b, second)) if a == b => self.may_all_be_same(first, second),
            (Type::Foreign(a, _), Type::Foreign(b, _)) => !(self.is_standard_class(a) && self.is_standard_class(b)),
            (Type::Foreign(name, _), _) | (_, Type::Foreign(name, _)) => !self.is_standard_class(name),
            _ => a == b,
        }
    }

    fn may_all_be_same(&self, first: List, second: List) -> bool {
        self.types.items(first).iter().zip(self.types.items(second).iter()).all(|(&a, &b)| self.may_be_same(a, b))
    }

    pub(super) fn result(&mut self, function: Candidate, arguments: List) -> Ty {
        let key = (function.entity, function.owner, arguments);
        if let Some(&ty) = self.known.results.get(&key) {
            return ty;
        }
        self.known.results.insert(key, Ty::UNKNOWN);
        let at = self.entity(function).first;
        let Some(syntax) = function_syntax(at) else { return Ty::UNKNOWN };
        let cx = self.context(at, function.owner, arguments);
        let ty = match syntax.late_result {
            span if span.is_empty() => self.resolve(cx, at.unit, &syntax.result),
            span => self.type_of_span(cx, at.unit, span),
        };
        self.known.results.insert(key, ty);
        ty
    }

    pub(super) fn has_c_linkage(&self, flags: u32, owner: Scope, name: Sym) -> bool {
        let is_main = owner == Scope::GLOBAL && self.symbols.text(name) == "main";
        flags & (flag::C_LINKAGE | flag::MEMBER) == flag::C_LINKAGE || is_main
    }

    /// Whether no other source can name it.
    pub(super) fn is_internal(&self, flags: u32, owner: Scope) -> bool {
        flags & (flag::STATIC | flag::MEMBER) == flag::STATIC
            || (self.symbols.is_anonymous(owner) && flags & flag::C_LINKAGE == 0)
    }

    pub(super) fn function_name(&mut self, entity: &Entity<'a>, owner: Ty, arguments: List) -> String {
        let (scope, symbols) = (entity.first.owner, self.symbols);
        let (owner, arguments) = entity.instance.unwrap_or((owner, arguments));
        let arguments = self.specialised_arguments(entity, owner).unwrap_or(arguments);
        let class = || symbols.text(symbols.name(scope)).split('<').next().unwrap_or_default();
        let text = symbols.text(entity.name).trim_end();
        let mut name = match entity.name {
            k::CONSTRUCTOR => class().to_owned(),
            k::DESTRUCTOR => format!("~{}", class()),
            k::CONVERSION => format!("operator {}", self.types.show(entity.converts_to, symbols)),
            k::NEW | k::DELETE => format!("operator {text}"),
            name if name.within(k::LPAREN, k::SHR_ASSIGN) => format!("operator{text}"),
            _ if entity.first.token().sym == k::OPERATOR && !text.starts_with("operator") => {
                format!("operator\"\" {text}")
            }
            _ => text.to_owned(),
        };
        name += &self.types.show_arguments(arguments, symbols);
        if scope == Scope::GLOBAL || self.has_c_linkage(entity.flags, scope, entity.name) {
            name
        } else if entity.has(flag::TEMPLATED | flag::SPECIALISED | flag::INSTANTIATED) && self.types.is_class(owner) {
            format!("{}::{name}", self.types.show(owner, symbols))
        } else {
            format!("{}::{name}", symbols.path(scope))
        }
    }

    pub(super) fn signature(&mut self, entity: &Entity<'a>, owner: Ty, arguments: List) -> String {
        let bindings = self.context(entity.first, owner, arguments).bindings;
        let parameters: Vec<Ty> = entity.parameters.iter().map(|&ty| self.types.substitute(ty, bindings)).collect();
        let list = self.types.list(&parameters);
        let qualifiers = qualifier::show(entity.qualifiers);
        format!("({}){qualifiers}", self.types.show_list(list, self.symbols))
    }

    pub(super) fn function_class_keys(&mut self, entity: &Entity<'a>, owner: Ty, arguments: List) -> ClassKeys {
        let is_mangled = !self.has_c_linkage(entity.flags, entity.first.owner, entity.name);
        let syntax = function_syntax(entity.first);
        let Some(syntax) = syntax.filter(|_| is_mangled && self.source.target.abi == Abi::Msvc) else {
            return ClassKeys::default();
        };
        let cx = self.context(entity.first, owner, arguments);
        let mut types: Vec<Ty> = entity.parameters.iter().map(|&ty| self.types.substitute(ty, cx.bindings)).collect();
        types.push(self.resolve(cx, entity.first.unit, &syntax.result));
        self.class_keys(&types)
    }
}

fn absorb<'a>(old: &mut Entity<'a>, new: Entity<'a>) {
    // One certain declaration is enough to know that the function exists, but a doubtful definition is still a doubt.
    // So is a label or an attribute that gives it another symbol, on whichever declaration.
    let renames = |at: Ref| at.decl.has(flag::DOUBTFUL) && !at.token().has(Token::DOUBTFUL);
    old.confusable |= renames(old.first) || renames(new.first);
    let cleared = if new.definition.is_none() && old.definition.is_none() && !old.confusable {
        (old.flags ^ new.flags) & flag::DOUBTFUL
    } else {
        0
    };
    old.flags = (old.flags | new.flags) & !cleared;
    old.definition = old.definition.or(new.definition);
    for (old, new) in old.defaults.iter_mut().zip(new.defaults) {
        *old = old.or(new);
    }
}
