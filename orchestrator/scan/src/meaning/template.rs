//! Template parameters: binding them to arguments, and deducing them.

use super::index::Ref;
use super::ty::{List, Ty, Type};
use super::{Context, Resolver};
use crate::symbol::{Scope, Sym};
use crate::syntax::{TemplateParameter, What, flag};

/// What has been deduced so far.
pub(super) type Deduced = Vec<(Sym, Ty)>;

impl<'a> Resolver<'a> {
    /// The context of a declaration that is a member of `owner` and has `arguments` for its own template parameters.
    pub(super) fn context(&mut self, at: Ref<'a>, owner: Ty, arguments: List) -> Context {
        let scope = if at.decl.home == Scope::QUALIFIED { at.owner } else { at.decl.scope };
        let mut cx = Context { this: owner, ..Context::of(scope) };
        if owner == Ty::UNKNOWN && at.decl.has(flag::MEMBER | flag::TEMPLATED) && self.is_class_scope(scope) {
            cx.this = self.generic(scope);
        }
        if cx.this != Ty::UNKNOWN {
            cx.bindings = self.class(cx.this).bindings;
        }
        if at.decl.template.is_empty() {
            return cx;
        }
        let own = self.own_parameters(at);
        let outer = &at.decl.template[..at.decl.template.len() - own.len()];
        // A member that is defined outside its class may give the class's parameters other names.
        let inherited = self.types.items(cx.bindings);
        let mut bindings = inherited.to_vec();
        for (index, parameter) in outer.iter().enumerate() {
            let ty = match inherited.get(index).map(|&entry| self.types.get(entry)) {
                Some(Type::Bound(_, ty)) => ty,
                _ => Ty::UNKNOWN,
            };
            bindings.push(self.types.make(Type::Bound(parameter.name, ty)));
        }
        self.bind(own, arguments, &mut bindings);
        Context { bindings: self.types.list(&bindings), ..cx }
    }

    /// Those that belong to the declaration itself, and not to the class that it is defined outside of.
    pub(super) fn own_parameters(&self, at: Ref<'a>) -> &'a [TemplateParameter] {
        let all = &at.decl.template[..];
        let outer = all.iter().filter(|parameter| !parameter.innermost).count();
        let of_template = at.cursor(at.decl.qualifier).tokens().iter().any(|token| token.sym == crate::symbol::k::LT);
        if outer == 0 && of_template && !at.decl.has(flag::SPECIALISED) { &[] } else { &all[outer..] }
    }

    pub(super) fn bind(&mut self, parameters: &[TemplateParameter], arguments: List, bindings: &mut Vec<Ty>) {
        let given = self.types.items(arguments);
        for (index, parameter) in parameters.iter().enumerate() {
            let ty = match given.get(index) {
                Some(&ty) if !parameter.pack || matches!(self.types.get(ty), Type::Pack(_) | Type::Unknown) => ty,
                None if given.is_empty() || !parameter.pack => self.types.make(Type::Parameter(parameter.name)),
                _ => {
                    let rest = self.types.list(given.get(index..).unwrap_or_default());
                    self.types.make(Type::Pack(rest))
                }
            };
            bindings.push(self.types.make(Type::Bound(parameter.name, ty)));
        }
    }

    /// A class or alias template with arguments.
    pub(super) fn apply(&mut self, template: Ref<'a>, owner: Ty, arguments: List) -> Ty {
        let key = (template.decl as *const _, owner, arguments);
        if let (What::Class(_), Some(&ty)) = (&template.decl.what, self.known.aliases.get(&key)) {
            return ty;
        }
        let mut given = self.types.items(arguments).to_vec();
        for parameter in template.decl.template.iter().skip(given.len()).take_while(|it| !it.default.is_empty()) {
            let so_far = self.types.list(&given);
            let cx = self.context(template, owner, so_far);
            given.push(self.template_argument(cx, template.cursor(parameter.default)));
        }
        let arguments = self.types.list(&given);
        let What::Class(class) = &template.decl.what else { return self.alias(template, owner, arguments) };
        let ty = self.nested_class(class.scope, arguments, owner);
        self.known.aliases.insert(key, ty);
        ty
    }

    /// Matches a type against a pattern. False only if they certainly differ.
    pub(super) fn unify(&mut self, pattern: Ty, ty: Ty, deduced: &mut Deduced) -> bool {
        match (self.types.get(pattern), self.types.get(ty)) {
            (Type::Unknown, _) | (_, Type::Unknown) => true,
            (Type::Parameter(name), _) => {
                if !deduced.iter().any(|entry| entry.0 == name) {
                    deduced.push((name, ty));
                }
                true
            }
            (Type::Const(a), Type::Const(b))
            | (Type::Pointer(a), Type::Pointer(b))
            | (Type::Reference(a), Type::Reference(b))
            | (Type::Rvalue(a), Type::Rvalue(b))
            | (Type::Array(a, _), Type::Array(b, _))
            | (Type::Function(a, ..), Type::Function(b, ..)) => self.unify(a, b, deduced),
            (Type::Class(a, patterns, _), Type::Class(b, arguments, _)) => {
                a == b && self.unify_all(patterns, arguments, deduced)
            }
            (Type::Foreign(a, patterns), Type::Foreign(b, arguments)) => {
                a == b && self.unify_all(patterns, arguments, deduced)
            }
            _ => pattern == ty,
        }
    }

    pub(super) fn unify_all(&mut self, patterns: List, arguments: List, deduced: &mut Deduced) -> bool {
        let (patterns, arguments) = (self.types.items(patterns), self.types.items(arguments));
        patterns.iter().zip(arguments.iter()).all(|(&pattern, &argument)| self.unify(pattern, argument, deduced))
    }

    /// One argument for each parameter.
    pub(super) fn deduced_arguments(&mut self, parameters: &[TemplateParameter], deduced: &Deduced) -> List {
        let find = |parameter: &TemplateParameter| deduced.iter().find(|it| it.0 == parameter.name).map(|it| it.1);
        self.types.list(&parameters.iter().map(|parameter| find(parameter).unwrap_or_default()).collect::<Vec<_>>())
    }
}
