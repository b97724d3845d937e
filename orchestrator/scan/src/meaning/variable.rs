//! Variables outside functions: their uses, initialisers and singletons.

use super::graph::{Edge, External, Job, Key};
use super::index::Ref;
use super::ty::{List, Ty, Type};
use super::{Meaning, Resolver, Value, Want};
use crate::facts::Kind;
use crate::lex::Token;
use crate::source::Abi;
use crate::symbol::{Scope, k};
use crate::syntax::{Base, Span, TypeSyntax, What, flag};

/// A variable, gathered from all its declarations.
pub(super) struct Variable<'a> {
    pub first: Ref<'a>,
    pub definition: Option<Ref<'a>>,
    pub flags: u32,
}

fn syntax<'a>(at: Ref<'a>) -> Option<(&'a TypeSyntax, Span)> {
    if let What::Variable(ty, initialiser) = &at.decl.what { Some((ty, *initialiser)) } else { None }
}

fn has_initialiser(at: Ref<'_>) -> bool {
    syntax(at).is_some_and(|(_, initialiser)| !initialiser.is_empty())
}

pub(super) fn kind(flags: u32) -> Kind {
    if flags & flag::THREAD_LOCAL == 0 { Kind::Variable } else { Kind::ThreadLocal }
}

impl<'a> Resolver<'a> {
    pub(super) fn variable(&mut self, at: Ref<'a>) -> Variable<'a> {
        let mut all = self.redeclared(at.owner, at.decl.name);
        all.retain(|&it| syntax(it).is_some());
        let defines = |it: &&Ref| {
            if it.decl.has(flag::MEMBER) {
                it.decl.has(flag::INLINE | flag::CONSTEXPR)
            } else {
                has_initialiser(**it) || !it.decl.has(flag::EXTERN) || it.decl.has(flag::ALIAS)
            }
        };
        let initialised = all.iter().filter(defines).find(|&&it| has_initialiser(it));
        let definition = initialised.or(all.iter().find(defines)).copied();
        let doubt = if definition.is_some_and(|it| self.may_be_function(it)) { flag::DOUBTFUL } else { 0 };
        Variable {
            first: all.first().copied().unwrap_or(at),
            definition,
            flags: all.iter().fold(at.decl.flags | doubt, |all, it| all | it.decl.flags),
        }
    }

    /// `S s(T());` declares a function if `T` is a type.
    fn may_be_function(&mut self, at: Ref<'a>) -> bool {
        let Some((_, list)) = syntax(at).filter(|it| at.cursor(it.1).is(k::LPAREN)) else { return false };
        let (cx, mut first) = (self.context(at, Ty::UNKNOWN, List::EMPTY), at.cursor(list).skip());
        let mut after = first;
        let is_empty_call = after.name().is_some() && after.group(k::LPAREN).is_some_and(|it| it.done());
        if !is_empty_call && !at.decl.has(flag::AMBIGUOUS) {
            return false;
        }
        let meaning = self.unevaluated(|it| it.name(cx, &mut first, Want::Anything)).meaning;
        !matches!(meaning, Meaning::Variable(..) | Meaning::Functions(_) | Meaning::Value(_))
    }

    pub(super) fn variable_value(&mut self, at: Ref<'a>, owner: Ty) -> Value {
        let key = (at.decl as *const _, owner);
        if let Some(&value) = self.known.variables.get(&key) {
            return value;
        }
        let Some((syntax, initialiser)) = syntax(at) else { return Value::UNKNOWN };
        self.known.variables.insert(key, Value::UNKNOWN);
        let cx = self.context(at, owner, List::EMPTY);
        let mut ty = self.resolve(cx, at.unit, syntax);
        let is_const =
            at.decl.has(flag::CONSTEXPR) || self.types.is_const(ty) || syntax.layers == [crate::syntax::Layer::Const];
        let is_field = flag::is_non_static_member(at.decl.flags);
        let mut value = Value {
            runtime: is_field || !is_const || (initialiser.is_empty() && at.decl.has(flag::EXTERN)),
            ..Value::UNKNOWN
        };
        let mut c = at.cursor(initialiser);
        let wanted = syntax.base == Base::Auto || (is_const && matches!(self.types.shape(ty), Type::Builtin(_)));
        if wanted && !is_field && c.eat(k::ASSIGN) {
            let given =
                self.deeper(at.token(), |it| it.unevaluated(|it| it.assignment(cx, &mut c))).unwrap_or(Value::UNKNOWN);
            if syntax.base == Base::Auto {
                ty = self.deduce_auto(cx, at.unit, &syntax.layers, given);
            }
            let sure = is_const && !at.decl.has(flag::DOUBTFUL) && at.decl.template.is_empty();
            value.constant = given.constant.filter(|_| sure);
        }
        ty = self.types.unreferenced(ty);
        value.ty = if at.decl.has(flag::CONSTEXPR) { self.types.make(Type::Const(ty)) } else { ty };
        self.known.variables.insert(key, value);
        value
    }

    pub(super) fn variable_name(&mut self, variable: &Variable<'a>, owner: Ty) -> String {
        let (scope, name) = (variable.first.owner, variable.first.decl.name);
        if self.has_c_linkage(variable.flags, scope, name) {
            self.symbols.qualified(Scope::GLOBAL, name)
        } else if variable.flags & (flag::TEMPLATED | flag::SPECIALISED) != 0 && self.types.is_class(owner) {
            format!("{}::{}", self.types.show(owner, self.symbols), self.symbols.text(name))
        } else {
            self.symbols.qualified(scope, name)
        }
    }

    pub(super) fn variable_node(&mut self, at: Ref<'a>, owner: Ty) -> u32 {
        let owner = if at.decl.has(flag::TEMPLATED) { owner } else { Ty::UNKNOWN };
        let owner = self.within_budget(owner, |owner| Key::Variable(at.decl, owner));
        self.node(Key::Variable(at.decl, owner), |it| {
            let variable = it.variable(at);
            match variable.definition {
                Some(definition) => Job::Variable(definition, owner),
                None if has_initialiser(at) || it.is_internal(variable.flags, at.owner) => Job::Inner,
                None => Job::External(Box::new(External {
                    name: it.variable_name(&variable, owner),
                    signature: String::new(),
                    kind: kind(variable.flags),
                    c_linkage: it.has_c_linkage(variable.flags, at.owner, at.decl.name),
                    declaration: Some(at.token()),
                    flags: variable.flags,
                    class_keys: {
                        let ty = it.variable_value(at, owner).ty;
                        it.class_keys(&[ty])
                    },
                    sure: variable.flags & (flag::DOUBTFUL | flag::TEMPLATED) == 0
                        && !it.may_be_defined_by_macro(at.decl.name),
                })),
            }
        })
    }

    pub(super) fn use_variable(&mut self, at: Ref<'a>, owner: Ty, token: Token) -> Value {
        let value = self.variable_value(at, owner);
        let is_field = flag::is_non_static_member(at.decl.flags);
        if !is_field && value.constant.is_none() && self.mode.evaluated {
            let node = self.variable_node(at, owner);
            // The value of a constant is copied into the code, and its initialiser may never be emitted.
            self.link(node, token, value.runtime);
        }
        value
    }

    pub(super) fn variable_initialiser(&mut self, at: Ref<'a>, owner: Ty) {
        let Some((syntax, initialiser)) = syntax(at) else { return };
        let (variable, cx) = (self.variable(at), self.context(at, owner, List::EMPTY));
        let value = self.variable_value(at, owner);
        let declared = self.resolve(cx, at.unit, syntax);
        let ty = if self.types.is_reference(declared) { declared } else { value.ty };
        self.mode.device = variable.flags & flag::DEVICE != 0;
        self.mode.certain = variable.flags & (flag::DOUBTFUL | flag::THREAD_LOCAL) == 0;
        let mut c = at.cursor(initialiser);
        let constructs =
            matches!(self.types.shape(ty), Type::Foreign(name, _) if !self.is_standard_class(name)) && c.is(k::LPAREN);
        self.initialise(cx, ty, &mut c, at.token());
        self.destroy(ty, at.token());
        let is_static = variable.flags & (flag::CONSTEXPR | flag::THREAD_LOCAL | flag::DEVICE) != 0;
        let runs = self.body.runs_code && variable.flags & flag::CONSTINIT == 0;
        if !is_static
            && (runs || constructs || (variable.flags & flag::CONSTINIT == 0 && self.needs_code(ty, at.token())))
        {
            self.note_initialiser(at);
            if variable.flags & flag::TEMPLATED == 0 {
                let edge = Edge { to: self.graph.current, at: at.token(), certain: self.mode.certain, device: false };
                self.graph.nodes[0].edges.push(edge);
            }
        }
        let is_mutable = (value.runtime && !self.types.is_const(ty) && !self.types.is_reference(ty))
            || self.holds_new_object(ty, at.cursor(initialiser).tokens());
        if is_mutable
            && variable.flags & (flag::INLINE | flag::TEMPLATED) != 0
            && !self.is_internal(variable.flags, at.owner)
        {
            let annotated = self.is_shared_between_binaries(variable.flags);
            // The instances of a variable template are not told apart.
            self.mode.certain = variable.flags & flag::DOUBTFUL == 0 && self.own_parameters(variable.first).is_empty();
            self.reach(Key::Singleton(at.decl, owner), at.token(), true, |it| Job::Singleton {
                name: it.variable_name(&variable, owner),
                at: at.token(),
                annotated,
                is_written_once: false,
            });
        }
    }

    /// Whether a reference or a pointer, const or not, leads to a mutable object that its initialiser makes.
    pub(super) fn holds_new_object(&mut self, ty: Ty, initialiser: &[Token]) -> bool {
        let target = if self.types.is_reference(ty) { self.types.unreferenced(ty) } else { self.pointee(ty) };
        let allocates = |it: &Token| matches!(self.symbols.text(it.sym), "new" | "make_unique" | "make_shared");
        target != Ty::UNKNOWN && !self.types.is_const(target) && initialiser.iter().any(allocates)
    }

    pub(super) fn is_shared_between_binaries(&self, flags: u32) -> bool {
        match self.source.target.abi {
            Abi::Linux => flag::has_default_visibility(flags),
            Abi::Msvc | Abi::Mingw => flags & (flag::DLLIMPORT | flag::DLLEXPORT) == flag::DLLIMPORT,
        }
    }

    pub(super) fn note_initialiser(&mut self, at: Ref<'a>) {
        if self.graph.dynamic_initialiser.is_none_or(|first| at.order < first.0) {
            self.graph.dynamic_initialiser = Some((at.order, at.token()));
        }
    }
}
