//! What a single name means in a namespace, in a class, or from a point in the code.

use super::entity::Candidate;
use super::index::Ref;
use super::ty::{List, Ty, Type};
use super::{Context, Meaning, Resolver, Value, Want};
use crate::symbol::{Scope, Sym, k};
use crate::syntax::{Cursor, What, flag};
use std::rc::Rc;

impl<'a> Resolver<'a> {
    /// The declarations written directly in a scope.
    pub(super) fn declared(&mut self, scope: Scope, name: Sym) -> Rc<[Ref<'a>]> {
        if let Some(found) = self.known.declared.get(&(scope, name)) {
            return found.clone();
        }
        let found: Rc<[Ref]> = self.visible.find(scope, name).into();
        self.known.declared.insert((scope, name), found.clone());
        found
    }

    /// With those written elsewhere under a qualifier.
    pub(super) fn redeclared(&mut self, scope: Scope, name: Sym) -> Vec<Ref<'a>> {
        let mut found = self.declared(scope, name).to_vec();
        if self.known.sorted_out.insert(name) {
            for at in self.visible.find(Scope::QUALIFIED, name) {
                if let Some(at) = self.owned(at) {
                    self.known.elsewhere.entry((at.owner, name)).or_default().push(at);
                }
            }
        }
        found.extend(self.known.elsewhere.get(&(scope, name)).into_iter().flatten());
        found.sort_by_key(|it| it.order);
        found.retain(|&it| self.is_right_reading(it));
        found
    }

    /// With the scope that its qualifier names, if that is known.
    pub(super) fn owned(&mut self, at: Ref<'a>) -> Option<Ref<'a>> {
        if at.decl.home != Scope::QUALIFIED {
            return Some(at);
        }
        let key = at.decl as *const _;
        if let Some(&owner) = self.known.owners.get(&key) {
            return owner.map(|owner| Ref { owner, ..at });
        }
        self.known.owners.insert(key, None);
        let owner = match self.qualifier(at) {
            // The name may be of an inline namespace inside the one that is written.
            Meaning::Namespace(scope) => {
                let scopes = self.directives(scope);
                scopes.iter().copied().find(|&it| !self.declared(it, at.decl.name).is_empty()).or(Some(scope))
            }
            Meaning::Type(ty) if self.types.is_class(ty) => {
                self.known.qualified.insert(key, ty);
                Some(self.class(ty).scope)
            }
            _ => None,
        };
        self.known.owners.insert(key, owner);
        owner.map(|owner| Ref { owner, ..at })
    }

    pub(super) fn qualifier(&mut self, at: Ref<'a>) -> Meaning<'a> {
        let mut bindings = Vec::new();
        self.bind(&at.decl.template, List::EMPTY, &mut bindings);
        let cx = Context { bindings: self.types.list(&bindings), ..Context::of(at.decl.scope) };
        let mut c = at.cursor(at.decl.qualifier);
        c.end -= 1;
        if c.done() { Meaning::Namespace(Scope::GLOBAL) } else { self.name(cx, &mut c, Want::Type).meaning }
    }

    /// `T name(x);` is declared both as a function and as a variable. This picks one.
    pub(super) fn is_right_reading(&mut self, at: Ref<'a>) -> bool {
        if !at.decl.has(flag::AMBIGUOUS) {
            return true;
        }
        let (mut first, is_variable): (Cursor, _) = match &at.decl.what {
            What::Function(function) => (at.cursor(function.parameters), false),
            What::Variable(_, list) => (at.cursor(*list).skip(), true),
            _ => return true,
        };
        let scope = if at.owner == Scope::QUALIFIED { at.decl.scope } else { at.owner };
        let cx = Context::of(scope);
        let meaning = self.name(cx, &mut first, Want::Anything).meaning;
        is_variable
            == (first.is(k::LPAREN)
                || matches!(meaning, Meaning::Variable(..) | Meaning::Functions(_) | Meaning::Value(_)))
    }

    /// The scope, and every namespace that it takes names from.
    pub(super) fn directives(&mut self, scope: Scope) -> Rc<[Scope]> {
        if let Some(found) = self.known.directives.get(&scope) {
            return found.clone();
        }
        let mut scopes = vec![scope];
        let mut next = 0;
        while let Some(&from) = scopes.get(next).filter(|_| next < 256) {
            next += 1;
            for &directive in self.declared(from, k::DIRECTIVE).iter() {
                let target = match directive.decl.what {
                    What::Transparent(target) => Some(target),
                    What::Directive(span) => self.directive_target(from, directive.cursor(span)),
                    _ => None,
                };
                scopes.extend(target.filter(|target| !scopes.contains(target)));
            }
        }
        self.known.directives.entry(scope).insert_entry(scopes.into()).get().clone()
    }

    /// Ordinary lookup needs the directives, so this one follows only namespaces and caches nothing.
    fn directive_target(&mut self, from: Scope, c: Cursor<'a>) -> Option<Scope> {
        let starts: Vec<Scope> =
            self.symbols.outwards(from).filter(|_| !c.is(k::SCOPE)).chain([Scope::GLOBAL]).collect();
        starts.into_iter().find_map(|start| {
            c.tokens()
                .iter()
                .filter(|token| token.is_name())
                .try_fold(start, |scope, token| self.inner_namespace(scope, token.sym))
        })
    }

    fn inner_namespace(&mut self, scope: Scope, name: Sym) -> Option<Scope> {
        let direct = self.declared(scope, name);
        let others = self.declared(scope, k::DIRECTIVE);
        let mut seen = Vec::new();
        direct.iter().chain(others.iter()).find_map(|&at| match at.decl.what {
            What::Namespace(inner) | What::Enum(inner) => Some(inner),
            What::NamespaceAlias(span) => self.deeper(at.token(), |it| it.directive_target(scope, at.cursor(span)))?,
            What::Transparent(inner) if !seen.contains(&inner) => {
                seen.push(inner);
                self.inner_namespace(inner, name)
            }
            _ => None,
        })
    }

    pub(super) fn in_namespace(&mut self, scope: Scope, name: Sym, want: Want) -> Meaning<'a> {
        if let Some(found) = self.known.in_namespace.get(&(scope, name, want)) {
            return found.clone();
        }
        self.known.in_namespace.insert((scope, name, want), Meaning::Nothing);
        let mut meaning = Meaning::Nothing;
        for &scope in self.directives(scope).iter() {
            let found = self.in_scope(scope, Ty::UNKNOWN, name, want);
            meaning = merge(meaning, found);
        }
        self.known.in_namespace.insert((scope, name, want), meaning.clone());
        meaning
    }

    pub(super) fn in_class(&mut self, class: Ty, name: Sym, want: Want) -> Meaning<'a> {
        let class = self.types.bare(class);
        if let Some(found) = self.known.in_class.get(&(class, name, want)) {
            return found.clone();
        }
        self.known.in_class.insert((class, name, want), Meaning::Nothing);
        let mut meaning = Meaning::Nothing;
        let reach = if matches!(name, k::CONSTRUCTOR | k::DESTRUCTOR | k::ASSIGN) { 1 } else { usize::MAX };
        for &owner in self.ancestors(class).iter().take(reach) {
            if !self.types.is_class(owner) {
                continue;
            }
            let info = self.class(owner);
            if info.decl.is_some_and(|at| at.decl.name == name) {
                meaning = Meaning::Type(owner);
            }
            for &scope in self.directives(info.scope).iter() {
                let found = self.in_scope(scope, owner, name, want);
                meaning = merge(meaning, found);
            }
            if !matches!(meaning, Meaning::Nothing) {
                break;
            }
        }
        self.known.in_class.insert((class, name, want), meaning.clone());
        meaning
    }

    fn in_scope(&mut self, scope: Scope, owner: Ty, name: Sym, want: Want) -> Meaning<'a> {
        let declared = self.declared(scope, name);
        let (mut meaning, mut ty) = (Meaning::Nothing, Meaning::Nothing);
        let mut has_functions = false;
        for &at in declared.iter() {
            let is_template = !at.decl.template.is_empty();
            match &at.decl.what {
                What::Namespace(inner) => return Meaning::Namespace(*inner),
                What::NamespaceAlias(span) => {
                    let cx = self.context(at, owner, List::EMPTY);
                    return self.name(cx, &mut at.cursor(*span), Want::Type).meaning;
                }
                What::Class(_) if at.decl.arguments.is_some() => {}
                // Default arguments are on only one of a template's declarations.
                What::Class(_) | What::Alias(_) if is_template => {
                    let has_defaults = at.decl.template.iter().any(|it| !it.default.is_empty());
                    if has_defaults || matches!(ty, Meaning::Nothing) {
                        ty = Meaning::Template(at, owner);
                    }
                }
                What::Class(class) => ty = Meaning::Type(self.nested_class(class.scope, List::EMPTY, owner)),
                What::Enum(inner) => ty = Meaning::Type(self.types.make(Type::Enum(*inner))),
                What::Alias(_) if matches!(ty, Meaning::Nothing) => {
                    ty = Meaning::Type(self.alias(at, owner, List::EMPTY))
                }
                What::Using(span) => {
                    let cx = self.context(at, owner, List::EMPTY);
                    // `using ::name;` and `using inner::name;` are qualified, so they never find themselves.
                    let found = match self.name(cx, &mut at.cursor(*span), want).meaning {
                        Meaning::Type(base) if name == k::CONSTRUCTOR => self.in_class(base, name, want),
                        found => found,
                    };
                    meaning = merge(meaning, found);
                }
                _ if want == Want::Type => {}
                What::Enumerator(inner) => {
                    return Meaning::Value(Value::temporary(self.types.make(Type::Enum(*inner)), false));
                }
                What::Variable(..) if self.is_right_reading(at) => return Meaning::Variable(at, owner),
                What::Function(_) => has_functions = true,
                _ => {}
            }
        }
        if has_functions {
            let own = self.overloads(scope, name).map(|entity| Candidate { entity, owner });
            meaning = merge(Meaning::Functions(own.collect()), meaning);
        }
        merge(meaning, ty)
    }

    pub(super) fn unqualified(&mut self, cx: Context, name: Sym, want: Want) -> Meaning<'a> {
        let mut nominated = Meaning::Nothing;
        for index in (0..if cx.in_body { self.locals.len() } else { 0 }).rev() {
            match self.locals[index] {
                (k::DIRECTIVE, Meaning::Namespace(scope)) => {
                    nominated = merge(nominated, self.in_namespace(scope, name, want))
                }
                (local, Meaning::Value(_) | Meaning::Extern(..)) if local == name && want == Want::Type => {}
                (local, ref meaning) if local == name => return meaning.clone(),
                _ => {}
            }
        }
        if let Some(ty) = self.types.bound(cx.bindings, name) {
            return match self.types.get(ty) {
                Type::Value(text) => Meaning::Value(self.spelled_value(text)),
                Type::Pack(_) => Meaning::Type(Ty::UNKNOWN),
                _ => Meaning::Type(ty),
            };
        }
        let key = (cx.scope, cx.this, name, want);
        let found = self.known.unqualified.get(&key).cloned().unwrap_or_else(|| {
            let found = self.outwards(cx, name, want);
            // While a type is being resolved, a lookup can be cut short by the very declaration that it is for.
            if !matches!(found, Meaning::Nothing | Meaning::Type(Ty::UNKNOWN)) {
                self.known.unqualified.insert(key, found.clone());
            }
            found
        });
        merge(found, nominated)
    }

    /// Whether a base that the scan cannot see may have a member that hides what an unqualified name was found to mean.
    pub(super) fn may_be_inherited(&mut self, cx: Context, name: Sym) -> bool {
        let text = self.symbols.text(name);
        let may_be_standard = text.starts_with('_') || !text.contains(|it: char| it.is_ascii_uppercase());
        for scope in self.symbols.outwards(cx.scope) {
            if !self.is_class_scope(scope) {
                continue;
            }
            let class = if cx.this != Ty::UNKNOWN && self.class(cx.this).scope == scope {
                cx.this
            } else {
                self.generic(scope)
            };
            if !matches!(self.in_class(class, name, Want::Anything), Meaning::Nothing) {
                return false;
            }
            let hides = self.ancestors(class).iter().any(|&base| match self.types.shape(base) {
                // Lookup does not enter a base that depends on a template parameter.
                Type::Class(..) | Type::Parameter(_) => false,
                _ => may_be_standard || !self.foreign_name(base).starts_with("std::"),
            });
            if hides {
                return true;
            }
        }
        false
    }

    fn outwards(&mut self, cx: Context, name: Sym, want: Want) -> Meaning<'a> {
        let mut this = cx.this;
        for scope in self.symbols.outwards(cx.scope).chain([Scope::GLOBAL]) {
            let found = if self.is_class_scope(scope) {
                let class =
                    if this != Ty::UNKNOWN && self.class(this).scope == scope { this } else { self.generic(scope) };
                this = if let Type::Class(_, _, outer) = self.types.get(class) { outer } else { Ty::UNKNOWN };
                self.in_class(class, name, want)
            } else {
                self.in_namespace(scope, name, want)
            };
            if !matches!(found, Meaning::Nothing) {
                return found;
            }
        }
        Meaning::Nothing
    }
}

/// Overloads add up; otherwise the first meaning hides the second.
pub(super) fn merge<'a>(first: Meaning<'a>, second: Meaning<'a>) -> Meaning<'a> {
    match (first, second) {
        (Meaning::Functions(first), Meaning::Functions(second)) => {
            let new = second.iter().filter(|it| !first.iter().any(|old| old.entity == it.entity));
            Meaning::Functions(first.iter().chain(new).copied().collect())
        }
        (Meaning::Nothing, second) | (Meaning::Foreign(_), second @ Meaning::Functions(_)) => second,
        (first, _) => first,
    }
}
