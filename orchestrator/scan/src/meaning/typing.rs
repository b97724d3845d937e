//! From the syntax of a type to the type.

use super::index::Ref;
use super::ty::{List, Ty, Type};
use super::{Context, Meaning, Resolver, Want};
use crate::symbol::k;
use crate::syntax::{Base, Cursor, Layer, Parameter, Span, TypeSyntax, Unit, What, flag};

impl<'a> Resolver<'a> {
    pub(super) fn resolve(&mut self, cx: Context, unit: &'a Unit, syntax: &TypeSyntax) -> Ty {
        let base = self.base(cx, unit, syntax.base);
        self.layered(cx, unit, base, &syntax.layers)
    }

    pub(super) fn base(&mut self, cx: Context, unit: &'a Unit, base: Base) -> Ty {
        match base {
            Base::None | Base::Auto => Ty::UNKNOWN,
            Base::Builtin(name) => self.types.builtin(name),
            Base::Class(scope) => self.generic(scope),
            Base::Enum(scope) => self.types.make(Type::Enum(scope)),
            Base::Named(span) => self.named_type(cx, unit.cursor(span)),
            Base::Elaborated(span) => {
                let ty = self.named_type(cx, unit.cursor(span));
                // `struct S* next;` declares S, perhaps for an alias of the same name that is being resolved.
                let fresh = ty == Ty::UNKNOWN && span.end == span.start + 1;
                if fresh { self.types.make(Type::Foreign(unit.token(span.start).sym, List::EMPTY)) } else { ty }
            }
            Base::Decltype(span) => {
                let value = |it: &mut Self| it.unevaluated(|it| it.expression(cx, &mut unit.cursor(span)).ty);
                let ty = self.deeper(unit.token(span.start), value).unwrap_or_default();
                // Whether it is a reference is not tracked, so only a class is worth having.
                if self.types.is_class(ty) && cx.in_body { ty } else { Ty::UNKNOWN }
            }
        }
    }

    pub(super) fn named_type(&mut self, cx: Context, mut c: Cursor<'a>) -> Ty {
        match self.name(cx, &mut c, Want::Type).meaning {
            Meaning::Type(ty) | Meaning::Foreign(ty) => ty,
            Meaning::Template(template, _) => self.unapplied(template),
            _ => Ty::UNKNOWN,
        }
    }

    /// A class template without arguments, as when they are deduced.
    pub(super) fn unapplied(&mut self, template: Ref<'a>) -> Ty {
        if let What::Class(class) = &template.decl.what { self.generic(class.scope) } else { Ty::UNKNOWN }
    }

    pub(super) fn layered(&mut self, cx: Context, unit: &'a Unit, mut ty: Ty, layers: &[Layer]) -> Ty {
        for layer in layers {
            let next = match *layer {
                Layer::Const => Type::Const(ty),
                Layer::Volatile => Type::Volatile(ty),
                Layer::Pointer => Type::Pointer(ty),
                Layer::MemberPointer => Type::MemberPointer(ty),
                Layer::Reference => Type::Reference(ty),
                Layer::Rvalue => Type::Rvalue(ty),
                Layer::Array(length) => {
                    let doubt = if unit.cursor(length).tokens().iter().any(|token| token.is_name()) { "?" } else { "" };
                    Type::Array(ty, self.symbols.intern(&(self.spell(unit, length) + doubt)))
                }
                Layer::Function(list, qualifiers) => {
                    let parameters =
                        |it: &mut Self| it.parameter_types(cx, unit, &unit.cursor(list).parameters(it.symbols));
                    let Some(types) = self.deeper(unit.token(list.start), parameters) else { return Ty::UNKNOWN };
                    Type::Function(ty, self.types.list(&types), qualifiers)
                }
            };
            ty = self.types.make(next);
        }
        ty
    }

    pub(super) fn parameter_types(&mut self, cx: Context, unit: &'a Unit, parameters: &[Parameter]) -> Vec<Ty> {
        let resolve = |parameter: &Parameter| match parameter.ty.base {
            Base::None if parameter.pack => self.types.builtin(k::ELLIPSIS),
            _ => {
                let ty = self.resolve(cx, unit, &parameter.ty);
                self.types.decayed(ty)
            }
        };
        parameters.iter().map(resolve).collect()
    }

    /// The type that the tokens spell, unless they are an expression. A foreign name counts as a type.
    pub(super) fn type_id(&mut self, cx: Context, c: Cursor<'a>) -> Option<Ty> {
        let syntax = c.type_id(self.symbols)?;
        let base = match syntax.base {
            Base::Named(span) => match self.name(cx, &mut c.unit.cursor(span), Want::Anything).meaning {
                Meaning::Type(ty) | Meaning::Foreign(ty) => ty,
                Meaning::Template(template, _) => self.unapplied(template),
                Meaning::Nothing if c.is(k::TYPENAME) || !syntax.layers.is_empty() => Ty::UNKNOWN,
                _ => return None,
            },
            base => self.base(cx, c.unit, base),
        };
        Some(self.layered(cx, c.unit, base, &syntax.layers))
    }

    pub(super) fn template_arguments(&mut self, cx: Context, list: Cursor<'a>) -> List {
        let mut arguments = Vec::new();
        for mut item in list.items() {
            let expands = item.tokens().last().is_some_and(|last| last.sym == k::ELLIPSIS);
            item.end -= u32::from(expands);
            let bound = self.types.bound(cx.bindings, item.sym()).filter(|_| item.tokens().len() == 1);
            match bound.map(|ty| (ty, self.types.get(ty))) {
                Some((_, Type::Pack(pack))) => arguments.extend(self.types.items(pack).iter()),
                Some((ty, _)) => arguments.push(ty),
                None if expands => arguments.push(Ty::UNKNOWN),
                None => arguments.push(self.template_argument(cx, item)),
            }
        }
        self.types.list(&arguments)
    }

    pub(super) fn template_argument(&mut self, cx: Context, item: Cursor<'a>) -> Ty {
        let resolve = |it: &mut Self| {
            if let Some(ty) = it.type_id(cx, item) {
                return ty;
            }
            if let Some(name) = it.enumerator(cx, item) {
                return it.types.make(Type::Value(it.symbols.intern(&name)));
            }
            // The instance will use a function whose address is its argument.
            let is_function = item.tokens().iter().all(|token| token.is_name() || token.sym == k::SCOPE)
                && matches!(it.name(cx, &mut { item }, Want::Anything).meaning, Meaning::Functions(_));
            let value = it.branch(if item.is(k::AMP) || is_function { None } else { Some(false) }, |it| {
                it.expression(cx, &mut { item })
            });
            let literal = item.tokens().iter().all(|token| !token.is_name());
            let text = match (value.constant, it.types.shape(value.ty)) {
                (Some(number), Type::Builtin(k::BOOL)) => (number != 0).to_string(),
                (Some(number), _) => number.to_string(),
                // A constant of this name may have another value in another source.
                (_, Type::Builtin(_) | Type::Enum(_)) if !literal && cx.bindings == List::EMPTY => {
                    it.spell(item.unit, item.rest()) + "?"
                }
                _ if literal || cx.bindings == List::EMPTY => it.spell(item.unit, item.rest()),
                _ => return Ty::UNKNOWN,
            };
            it.types.make(Type::Value(it.symbols.intern(&text)))
        };
        self.deeper(item.token(), resolve).unwrap_or_default()
    }

    /// The qualified name of the enumerator that the tokens name, by itself or through constants.
    fn enumerator(&mut self, cx: Context, mut item: Cursor<'a>) -> Option<String> {
        if !item.tokens().iter().all(|token| token.is_name() || token.sym == k::SCOPE) {
            return None;
        }
        let named = self.name(cx, &mut item, Want::Anything);
        match named.meaning {
            Meaning::Value(value) => {
                let Type::Enum(scope) = self.types.get(value.ty) else { return None };
                let is_local = cx.in_body && self.locals.iter().any(|local| local.0 == named.name);
                let is_enumerator = !is_local && !self.declared(scope, named.name).is_empty();
                is_enumerator.then(|| self.symbols.qualified(scope, named.name))
            }
            Meaning::Variable(at, owner) if !at.decl.has(flag::DOUBTFUL) => {
                let What::Variable(_, initialiser) = at.decl.what else { return None };
                let mut value = at.cursor(initialiser);
                value.eat(k::ASSIGN);
                let value = value.group(k::LBRACE).unwrap_or(value);
                let cx = self.context(at, owner, List::EMPTY);
                self.deeper(at.token(), |it| it.enumerator(cx, value))?
            }
            _ => None,
        }
    }

    pub(super) fn alias(&mut self, alias: Ref<'a>, owner: Ty, arguments: List) -> Ty {
        let What::Alias(syntax) = &alias.decl.what else { return Ty::UNKNOWN };
        let key = (alias.decl as *const _, owner, arguments);
        if let Some(&ty) = self.known.aliases.get(&key) {
            return ty;
        }
        self.known.aliases.insert(key, Ty::UNKNOWN);
        let cx = self.context(alias, owner, arguments);
        let ty = self.deeper(alias.token(), |it| it.resolve(cx, alias.unit, syntax)).unwrap_or_default();
        self.known.aliases.insert(key, ty);
        ty
    }

    pub(super) fn type_of_span(&mut self, cx: Context, unit: &'a Unit, span: Span) -> Ty {
        unit.cursor(span).type_id(self.symbols).map_or(Ty::UNKNOWN, |syntax| self.resolve(cx, unit, &syntax))
    }
}
