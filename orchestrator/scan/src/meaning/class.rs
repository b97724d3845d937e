//! Classes: which definition a type has, and its bases and members.

use super::entity::Candidate;
use super::index::Ref;
use super::template::Deduced;
use super::ty::{List, Ty, Type};
use super::{Context, Resolver};
use crate::facts::ClassKeys;
use crate::source::Abi;
use crate::symbol::{Scope, Sym, k};
use crate::syntax::{ClassSyntax, What, flag};
use std::rc::Rc;

const MAX_ANCESTORS: usize = 48;

pub(super) struct ClassInfo<'a> {
    /// Of the specialisation, if one was chosen.
    pub scope: Scope,
    /// Its definition, or else a declaration.
    pub decl: Option<Ref<'a>>,
    pub bindings: List,
    /// The compiler may choose another specialisation.
    pub unsure: bool,
}

fn syntax<'a>(at: Ref<'a>) -> Option<&'a ClassSyntax> {
    if let What::Class(class) = &at.decl.what { Some(class) } else { None }
}

impl<'a> Resolver<'a> {
    pub(super) fn is_class_scope(&mut self, scope: Scope) -> bool {
        !self.declared(scope, k::CLASS).is_empty()
    }

    /// The scope itself, or the first around it that is no class.
    pub(super) fn nearest_namespace(&mut self, scope: Scope) -> Scope {
        self.symbols.outwards(scope).find(|&it| !self.is_class_scope(it)).unwrap_or(Scope::GLOBAL)
    }

    /// The class as its own members see it, with no template arguments.
    pub(super) fn generic(&mut self, scope: Scope) -> Ty {
        self.types.make(Type::Class(scope, List::EMPTY, Ty::UNKNOWN))
    }

    pub(super) fn nested_class(&mut self, scope: Scope, arguments: List, owner: Ty) -> Ty {
        let plain = matches!(self.types.get(owner), Type::Class(_, List::EMPTY, Ty::UNKNOWN));
        self.types.make(Type::Class(scope, arguments, if plain { Ty::UNKNOWN } else { owner }))
    }

    pub(super) fn class(&mut self, ty: Ty) -> Rc<ClassInfo<'a>> {
        let ty = self.types.bare(ty);
        if let Some(info) = self.known.classes.get(&ty) {
            return info.clone();
        }
        let Type::Class(scope, mut arguments, mut outer) = self.types.get(ty) else {
            return Rc::new(ClassInfo { scope: Scope::ANY, decl: None, bindings: List::EMPTY, unsure: true });
        };
        let declared = self.declared(scope, k::CLASS);
        let defined = declared.iter().find(|&&at| syntax(at).is_some_and(|class| class.members.is_some()));
        let mut info =
            ClassInfo { scope, decl: defined.or(declared.first()).copied(), bindings: List::EMPTY, unsure: false };
        self.known.classes.insert(ty, Rc::new(ClassInfo { ..info }));
        let Some(primary) = info.decl.filter(|at| at.decl.has(flag::TEMPLATED)) else { return Rc::new(info) };
        if outer == Ty::UNKNOWN && self.is_class_scope(primary.owner) {
            outer = self.generic(primary.owner);
        }
        if arguments != List::EMPTY {
            let others = self.declared(primary.owner, primary.decl.name);
            info.unsure = others.iter().any(|at| at.decl.arguments.is_some());
            let chosen =
                self.deeper(primary.token(), |it| it.specialisation(&others, outer, arguments, defined.is_some()));
            if let Some((at, class, deduced)) = chosen.flatten() {
                (info.scope, info.decl) = (class.scope, Some(at));
                arguments = self.deduced_arguments(&at.decl.template, &deduced);
            }
        }
        let around = self.class(outer);
        let mut bindings = self.types.items(around.bindings).to_vec();
        let parameters = &info.decl.unwrap_or(primary).decl.template;
        self.bind(&parameters[parameters.iter().filter(|it| !it.innermost).count()..], arguments, &mut bindings);
        info.bindings = self.types.list(&bindings);
        info.unsure |= outer != Ty::UNKNOWN && around.unsure;
        self.known.classes.entry(ty).insert_entry(Rc::new(info)).get().clone()
    }

    /// The matching one that leaves least to deduce.
    fn specialisation(
        &mut self,
        others: &[Ref<'a>],
        outer: Ty,
        arguments: List,
        has_primary: bool,
    ) -> Option<(Ref<'a>, &'a ClassSyntax, Deduced)> {
        let is_known = self.types.items(arguments).first().is_some_and(|&first| first != Ty::UNKNOWN);
        let matching = others.iter().filter_map(|&at| {
            let class = syntax(at).filter(|class| class.members.is_some())?;
            let list = at.cursor(at.decl.arguments?);
            let cx = self.context(at, outer, List::EMPTY);
            let (patterns, mut deduced) = (self.template_arguments(cx, list), Deduced::new());
            let fits = self.unify_all(patterns, arguments, &mut deduced) && (is_known || !has_primary);
            fits.then_some((at, class, deduced))
        });
        matching.min_by_key(|found| found.2.len())
    }

    /// The keyword of its definition, or else of its first declaration, as Microsoft's names have it.
    pub(super) fn class_key(&mut self, ty: Ty) -> Option<Sym> {
        Some(syntax(self.class(ty).decl?)?.key)
    }

    pub(super) fn class_keys(&mut self, types: &[Ty]) -> ClassKeys {
        let mut classes = Vec::new();
        if self.source.target.abi == Abi::Msvc {
            for &ty in types {
                self.types.add_classes(ty, &mut classes);
            }
        }
        let mut entries = Vec::new();
        for class in classes {
            let info = self.class(class);
            let is_sure = !info.unsure && info.decl.is_some_and(|at| !at.decl.has(flag::DOUBTFUL));
            // A missing header may hold the definition.
            let may_change = self.incomplete && info.decl.and_then(syntax).is_none_or(|it| it.members.is_none());
            if let Some(key) = self.class_key(class).filter(|_| is_sure && !may_change) {
                entries.push(format!("{} {}", self.symbols.text(key), self.types.show(class, self.symbols)));
            }
        }
        ClassKeys(entries.join(";").into())
    }

    pub(super) fn bases(&mut self, ty: Ty) -> Vec<Ty> {
        let info = self.class(ty);
        let Some((at, class)) = info.decl.and_then(|at| Some((at, syntax(at)?))) else { return Vec::new() };
        let this = if let Type::Class(_, _, outer) = self.types.shape(ty) { outer } else { Ty::UNKNOWN };
        let cx = Context { scope: at.owner, this, bindings: info.bindings, in_body: false };
        class.bases.iter().map(|&base| self.named_type(cx, at.cursor(base))).collect()
    }

    /// The class and then its bases, nearest first. Those that are no known class are there too.
    pub(super) fn ancestors(&mut self, ty: Ty) -> Rc<[Ty]> {
        let ty = self.types.bare(ty);
        if let Some(found) = self.known.ancestors.get(&ty) {
            return found.clone();
        }
        self.known.ancestors.insert(ty, [ty].into());
        let (mut all, mut next) = (vec![ty], 0);
        while next < all.len() && all.len() < MAX_ANCESTORS {
            for base in self.bases(all[next]) {
                if !all.contains(&base) {
                    all.push(base);
                }
            }
            next += 1;
        }
        self.known.ancestors.entry(ty).insert_entry(all.into()).get().clone()
    }

    /// Whether it has a base whose members the scan cannot see.
    pub(super) fn is_opaque(&mut self, ty: Ty) -> bool {
        self.ancestors(ty).iter().any(|&base| !self.types.is_class(base))
    }

    /// Its own member declarations, and those of its anonymous unions, in order.
    pub(super) fn members(&mut self, ty: Ty) -> Vec<Ref<'a>> {
        let info = self.class(ty);
        let Some((at, range)) = info.decl.and_then(|at| Some((at, syntax(at)?.members.clone()?))) else {
            return Vec::new();
        };
        self.steps += range.len() / 16;
        range.map(|index| at.sibling(index)).filter(|member| member.owner == info.scope).collect()
    }

    pub(super) fn member_functions(&mut self, owner: Ty) -> Vec<Candidate> {
        let mut found = Vec::new();
        for member in self.members(owner).into_iter().filter(|member| matches!(member.decl.what, What::Function(_))) {
            let mut overloads = self.overloads(member.owner, member.decl.name);
            let entity = overloads.find(|&entity| std::ptr::eq(self.entities[entity as usize].first.decl, member.decl));
            found.extend(entity.map(|entity| Candidate { entity, owner }));
        }
        found
    }

    pub(super) fn is_polymorphic(&mut self, ty: Ty) -> bool {
        self.ancestors(ty).iter().any(|&it| self.members(it).iter().any(|member| member.decl.has(flag::VIRTUAL)))
    }

    /// Marked so, or overriding something that is.
    pub(super) fn is_virtual(&mut self, function: Candidate) -> bool {
        let entity = self.entity(function);
        if entity.has(flag::VIRTUAL) || !entity.has(flag::MEMBER) || entity.name == k::CONSTRUCTOR {
            return entity.has(flag::VIRTUAL);
        }
        self.ancestors(function.owner).iter().skip(1).any(|&base| {
            let scope = self.class(base).scope;
            scope != Scope::ANY
                && self.overloads(scope, entity.name).any(|other| {
                    let other = &self.entities[other as usize];
                    other.has(flag::VIRTUAL) && entity.may_override(other, &self.types)
                })
        })
    }
}
