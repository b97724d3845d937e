//! Explicit specialisations and instantiations, and the templates that they belong to.

use opforge_base::symbols::without_arguments;

use super::entity::{Candidate, Entity, function_syntax};
use super::graph::{Job, Key};
use super::index::Ref;
use super::template::Deduced;
use super::ty::{List, Ty};
use super::{Context, Resolver};
use crate::facts::Definition;
use crate::lex::Token;
use crate::symbol::k;
use crate::syntax::{Span, flag};

impl<'a> Resolver<'a> {
    /// The templates that an explicit specialisation or instantiation may be of, each with all its own arguments.
    fn templates_of(&mut self, instance: &Entity<'a>) -> Vec<(Candidate, List)> {
        let Some((owner, given)) = instance.instance else { return Vec::new() };
        let (mut fitting, mut others) = (Vec::new(), Vec::new());
        for entity in self.overloads(instance.first.owner, instance.name) {
            let function = Candidate { entity, owner };
            let template = self.entity(function);
            let takes_as_many = template.variadic || template.parameters.len() == instance.parameters.len();
            if !template.has(flag::TEMPLATED) || !takes_as_many || template.qualifiers != instance.qualifiers {
                continue;
            }
            let own = self.own_parameters(template.first);
            let mut deduced: Deduced =
                own.iter().zip(self.types.items(given).iter()).map(|(parameter, &ty)| (parameter.name, ty)).collect();
            let mut fits = own.len() >= deduced.len() && (given == List::EMPTY || template.is_template);
            for (&pattern, &ty) in template.parameters.iter().zip(&instance.parameters) {
                fits &= self.unify(pattern, ty, &mut deduced);
            }
            if let Some(syntax) = function_syntax(instance.first) {
                let cx = self.context(instance.first, owner, List::EMPTY);
                let result = self.resolve(cx, instance.first.unit, &syntax.result);
                let pattern = self.result(function, List::EMPTY);
                self.unify(pattern, result, &mut deduced);
            }
            let arguments = if self.types.items(given).len() >= own.len() {
                given
            } else if template.variadic {
                self.types.list(&[Ty::UNKNOWN])
            } else {
                self.deduced_arguments(own, &deduced)
            };
            if fits { &mut fitting } else { &mut others }.push((function, arguments));
        }
        // It must be of one of them, so a parameter that the scan misjudges loses nothing.
        if fitting.is_empty() { others } else { fitting }
    }

    /// All the arguments of a function template's instance, written or not. They set it apart from a plain function.
    pub(super) fn specialised_arguments(&mut self, entity: &Entity<'a>, owner: Ty) -> Option<List> {
        let (_, given) = entity.instance?;
        let templates = self.templates_of(entity);
        match templates.first() {
            None if owner != Ty::UNKNOWN || given != List::EMPTY => None,
            Some(&(_, first)) if templates.iter().all(|&(_, arguments)| arguments == first) => Some(first),
            _ => Some(self.types.list(&[Ty::UNKNOWN])),
        }
    }

    /// The export marks that an instance has from its template. A specialisation of a function template has none.
    pub(super) fn inherited_marks(&mut self, instance: &Entity<'a>) -> u32 {
        let mut marks = 0;
        for (function, _) in self.templates_of(instance) {
            let template = self.entity(function);
            if instance.has(flag::INSTANTIATED) || !template.is_template {
                marks |= template.flags & flag::EXPORT_MARKS;
            }
        }
        marks
    }

    /// Whether this source may make its own copy of an instance that seems to come from another.
    pub(super) fn may_instantiate(&mut self, entity: &Entity<'a>) -> bool {
        let is_inline = |it: &Entity| it.has(flag::INLINE);
        let templates = self.templates_of(entity);
        // The definition may be in a missing header, or be one that the scan did not join to its declaration.
        let mut namesakes = self.overloads(entity.first.owner, entity.name).map(|it| &self.entities[it as usize]);
        let may_be_defined = entity.definition.is_none()
            && entity.instance.is_none()
            && (self.incomplete
                || namesakes.any(|other| {
                    other.has(flag::TEMPLATED)
                        && other.first.decl.flags & flag::MEMBER == 0
                        && other.definition.is_some_and(|at| std::ptr::eq(at.decl, other.first.decl))
                        && other.parameters.len() == entity.parameters.len()
                }));
        may_be_defined || is_inline(entity) || templates.iter().any(|&(it, _)| is_inline(&self.entity(it)))
    }

    fn note_instantiation(&mut self, name: String) {
        if !self.known.instantiations.iter().any(|known| **known == name) {
            self.known.instantiations.push(name.into());
        }
    }

    /// `template void f<int>(int);`
    pub(super) fn instantiate_function(&mut self, instance: &Entity<'a>, at: Token) {
        self.note_instantiation(self.symbols.qualified(instance.first.owner, instance.name));
        let mut templates = self.templates_of(instance);
        let certain = templates.len() == 1 && !instance.has(flag::DOUBTFUL | flag::DLLIMPORT);
        templates.retain(|&(function, _)| self.entity(function).definition.is_some());
        for (function, arguments) in templates {
            let certain = certain && !self.entity(function).has(flag::DOUBTFUL);
            self.reach(Key::Function(function, arguments), at, certain, |_| Job::Function(function, arguments));
        }
    }

    /// `template class X<int>;`, or the same after `extern`.
    pub(super) fn instantiate_class(&mut self, at: Ref<'a>, name: Span, definitions: &mut Vec<Definition>) {
        let cx = Context::of(at.decl.scope);
        let class = self.named_type(cx, at.cursor(name));
        let marks = self.known.instantiation_marks.entry(class).or_default();
        *marks |= at.decl.flags & flag::EXPORT_MARKS;
        let flags = at.decl.flags | *marks;
        if at.decl.has(flag::EXTERN) {
            self.known.instantiated_elsewhere.insert(class);
            return;
        }
        self.known.instantiated_elsewhere.remove(&class);
        self.note_instantiation(without_arguments(&self.types.show(class, self.symbols)).into_owned());
        for function in self.member_functions(class) {
            let entity = self.entity(function);
            let Some(syntax) = function_syntax(entity.first) else { continue };
            if entity.definition.is_none() || entity.is_template {
                continue;
            }
            // A member whose constraint does not hold is left out.
            let rest = Span { start: syntax.parameters.end, end: entity.first.unit.tokens.len() as u32 };
            let suffix = entity.first.cursor(rest).until(&[k::LBRACE, k::SEMI]);
            let is_constrained = suffix.tokens().iter().any(|token| token.sym == k::REQUIRES);
            let is_sure = !is_constrained && !entity.has(flag::DEFAULTED) && flags & flag::DLLIMPORT == 0;
            self.use_function(function, List::EMPTY, at.token(), is_sure);
            definitions.extend(self.describe_function(&entity, class, at, entity.flags | flags));
        }
    }
}
