//! Implicit calls: constructors, destructors, conversions and virtual tables.

use super::call::Dispatch;
use super::entity::{Candidate, Entity};
use super::graph::{External, Job, Key};
use super::overload::{Call, Choice};
use super::ty::{List, Ty, Type};
use super::{Category, Context, Meaning, Resolver, Value, Want};
use crate::facts::{ClassKeys, Kind};
use crate::lex::Token;
use crate::source::Abi;
use crate::symbol::{Sym, k};
use crate::syntax::{Cursor, What, flag};

/// A member function that the compiler can write.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Special {
    Default,
    Copy,
    Move,
    CopyAssign,
    MoveAssign,
    Destroy,
}

impl<'a> Resolver<'a> {
    /// The type of the objects that a variable of type `ty` consists of. Unknown for a reference.
    fn object_type(&self, ty: Ty) -> Ty {
        match self.types.get(ty) {
            Type::Array(inner, _) | Type::Const(inner) | Type::Volatile(inner) => self.object_type(inner),
            Type::Reference(_) | Type::Rvalue(_) => Ty::UNKNOWN,
            _ => ty,
        }
    }

    fn implicit(&mut self, class: Ty, special: Special, at: Token, certain: bool) {
        let class = self.within_budget(class, |class| Key::Special(class, special));
        self.reach(Key::Special(class, special), at, certain, |_| Job::Special(class, special));
    }

    pub(super) fn construct(&mut self, ty: Ty, call: &Call, at: Token) {
        let class = self.object_type(ty);
        let copied =
            call.arguments.first().copied().filter(|it| call.arguments.len() == 1 && self.types.bare(it.ty) == class);
        if !self.mode.evaluated || copied.is_some_and(|it| it.category == Category::Temporary) {
            return;
        }
        if !self.types.is_class(class) {
            self.body.runs_code |= self.foreign_runs_code(class);
            if copied.is_some_and(|it| it.category == Category::Lvalue) && !self.is_smart_pointer(class) {
                for element in self.owned_types(class) {
                    self.transfer(element, Special::Copy, at);
                }
            } else if let [only] = *call.arguments {
                self.use_conversions(only, class, at);
            }
            return;
        }
        let declared = match self.in_class(class, k::CONSTRUCTOR, Want::Anything) {
            Meaning::Functions(declared) => declared,
            _ => [].into(),
        };
        let mut choice = self.choose(&declared, call, copied.is_none());
        if let Some(source) = copied {
            choice
                .best
                .retain(|it| self.entity(it.function).parameters.first().is_some_and(|&it| self.same_class(it, class)));
            if choice.best.is_empty() {
                let special = if source.category == Category::Lvalue { Special::Copy } else { Special::Move };
                return self.implicit(class, special, at, false);
            }
        }
        let inherited = choice.best.iter().any(|it| it.function.owner != class);
        if inherited || (choice.best.is_empty() && call.arguments.is_empty()) {
            self.implicit(class, Special::Default, at, !inherited && !call.open);
        }
        // With one argument of unknown type, the implicit copy constructor is a candidate too.
        let may_copy =
            call.arguments.len() == 1 && choice.best.iter().any(|it| it.worst >= super::overload::Fit::Unknown);
        let certain = (choice.sole || choice.exact) && !may_copy && copied.is_none();
        self.invoke(&choice, &Call { object: None, ..*call }, at, certain, Dispatch::Direct);
        if !may_copy && copied.is_none() {
            self.note_overloaded(&choice, at);
        }
    }

    /// Counts each conversion function that may turn `value` into a `to` as a guessed use.
    pub(super) fn use_conversions(&mut self, value: Value, to: Ty, at: Token) {
        for function in self.conversion_functions(value, to) {
            self.use_function(function, List::EMPTY, at, false);
        }
    }

    fn same_class(&self, a: Ty, b: Ty) -> bool {
        matches!((self.types.shape(a), self.types.shape(b)), (Type::Class(a, ..), Type::Class(b, ..)) if a == b)
    }

    /// A guess, since the end of a scope may be unreachable, and a temporary may be elided.
    pub(super) fn destroy(&mut self, ty: Ty, at: Token) {
        self.end_lifetime(ty, at, false);
    }

    pub(super) fn end_lifetime(&mut self, ty: Ty, at: Token, certain: bool) {
        let class = self.object_type(ty);
        if !self.mode.evaluated {
            return;
        }
        if !self.types.is_class(class) {
            for element in self.owned_types(class) {
                if self.is_smart_pointer(class) { self.delete(element, at) } else { self.destroy(element, at) }
            }
        } else if let Some(destructor) = self.destructor(class) {
            self.body.jumped |= self.entity(destructor).has(flag::NORETURN);
            self.use_function(destructor, List::EMPTY, at, certain);
        } else {
            self.implicit(class, Special::Destroy, at, certain);
        }
    }

    fn destructor(&mut self, class: Ty) -> Option<Candidate> {
        let Meaning::Functions(found) = self.in_class(class, k::DESTRUCTOR, Want::Anything) else { return None };
        found.first().copied()
    }

    pub(super) fn delete(&mut self, ty: Ty, at: Token) {
        let ancestors = self.ancestors(ty);
        if !ancestors.iter().any(|&it| self.destructor(it).is_some_and(|it| self.entity(it).has(flag::VIRTUAL))) {
            self.destroy(ty, at);
        }
    }

    /// Whether making or destroying an object takes code, without regard to the arguments.
    pub(super) fn needs_code(&mut self, ty: Ty, at: Token) -> bool {
        let class = self.object_type(ty);
        if !self.types.is_class(class) {
            return self.foreign_runs_code(class);
        }
        let check = |it: &mut Self| {
            let written =
                it.destructor(class).is_some_and(|found| !it.entity(found).has(flag::DEFAULTED | flag::CONSTEXPR));
            let constructor = match it.in_class(class, k::CONSTRUCTOR, Want::Anything) {
                Meaning::Functions(found) => {
                    !found.iter().any(|&one| it.entity(one).has(flag::CONSTEXPR | flag::DEFAULTED))
                }
                _ => false,
            };
            let parts = it.subobjects(class);
            written || constructor || parts.into_iter().any(|part| it.needs_code(part, at))
        };
        self.type_depth < 6 && self.deeper(at, check) == Some(true)
    }

    /// What it takes to initialise a parameter, variable or result of type `ty` from a value.
    pub(super) fn pass(&mut self, value: Value, ty: Ty, at: Token) {
        let (from, to) = (self.types.bare(value.ty), self.types.bare(ty));
        let is_object = |it: &Self, ty| matches!(it.types.get(ty), Type::Class(..) | Type::Foreign(..));
        if !self.mode.evaluated || from == Ty::UNKNOWN || !(is_object(self, to) || self.types.is_class(from)) {
            return;
        }
        let convert = |it: &mut Self| {
            if from == to || it.ancestors(from).iter().any(|&base| it.same_class(base, to)) {
                if !it.types.is_reference(ty) && value.category != Category::Temporary {
                    it.construct(to, &Call::with(&[Value { ty: to, ..value }]), at);
                    it.destroy(to, at);
                }
                return;
            }
            let best = if it.types.is_class(to) { it.converting_constructors(value, to) } else { Vec::new() };
            if best.is_empty() {
                it.use_conversions(value, to, at);
            } else {
                it.invoke(
                    &Choice { best, sole: false, exact: false, all_external: false },
                    &Call::with(&[value]),
                    at,
                    false,
                    Dispatch::Direct,
                );
                it.destroy(to, at);
            }
        };
        // A constructor that takes its own class by value would otherwise be followed for ever.
        if self.type_depth < 4 {
            self.deeper(at, |it| it.guessing(convert));
        }
    }

    /// Copies, moves or assigns one part of an object.
    fn transfer(&mut self, ty: Ty, special: Special, at: Token) {
        let ty = self.object_type(ty);
        let source = match special {
            Special::Move | Special::MoveAssign => Value { category: Category::Moved, ..Value::object(ty) },
            _ => Value::object(self.types.make(Type::Const(ty))),
        };
        self.guessing(|it| match special {
            Special::Copy | Special::Move => it.construct(ty, &Call::with(&[source]), at),
            _ => it.assign(Value::object(ty), source, at),
        });
    }

    pub(super) fn assign(&mut self, target: Value, source: Value, at: Token) {
        let class = self.types.bare(target.ty);
        if !self.types.is_class(class) {
            // A container or a smart pointer drops what it held.
            self.destroy(class, at);
            self.use_conversions(source, class, at);
        } else if self.operator(None, k::ASSIGN, Value { ty: class, ..target }, &[source], at).is_none() {
            let reference = self.types.make(Type::Reference(class));
            self.pass(source, reference, at);
            let special = if source.category == Category::Lvalue { Special::CopyAssign } else { Special::MoveAssign };
            self.implicit(class, special, at, false);
        }
    }

    fn class_context(&mut self, class: Ty) -> Context {
        let info = self.class(class);
        Context { scope: info.scope, this: class, bindings: info.bindings, in_body: false }
    }

    /// The types of its bases, and then of its fields.
    fn subobjects(&mut self, class: Ty) -> Vec<Ty> {
        [self.bases(class), self.field_types(class)].concat()
    }

    pub(super) fn field_types(&mut self, class: Ty) -> Vec<Ty> {
        let cx = self.class_context(class);
        self.fields(cx).into_iter().map(|(_, ty, _)| ty).collect()
    }

    /// The name, type and default initialiser of each non-static data member of `cx.this`.
    fn fields(&mut self, cx: Context) -> Vec<(Sym, Ty, Cursor<'a>)> {
        let members = self.members(cx.this).into_iter().filter(|member| !member.decl.has(flag::STATIC));
        let field = |at: super::index::Ref<'a>| match &at.decl.what {
            What::Variable(ty, initialiser) => Some((
                at.decl.name,
                self.resolve(Context { in_body: false, ..cx }, at.unit, ty),
                at.cursor(*initialiser),
            )),
            _ => None,
        };
        members.filter_map(field).collect()
    }

    pub(super) fn special_of(&self, entity: &Entity) -> Special {
        let moves = entity.parameters.first().is_some_and(|&first| matches!(self.types.get(first), Type::Rvalue(_)));
        match (entity.name, entity.parameters.is_empty(), moves) {
            (k::DESTRUCTOR, ..) => Special::Destroy,
            (k::CONSTRUCTOR, true, _) => Special::Default,
            (k::CONSTRUCTOR, _, false) => Special::Copy,
            (k::CONSTRUCTOR, _, true) => Special::Move,
            (_, _, false) => Special::CopyAssign,
            (_, _, true) => Special::MoveAssign,
        }
    }

    pub(super) fn implicit_body(&mut self, class: Ty, special: Special) {
        let Some(at) = self.class(class).decl else { return };
        if special == Special::Default {
            let cx = self.class_context(class);
            return self.initialise_members(cx, at.cursor(Default::default()), at.token());
        }
        let parts = self.subobjects(class);
        let is_sure = self.class_key(class) != Some(k::UNION) && !self.class(class).unsure;
        for part in parts {
            if special == Special::Destroy {
                // An array may have no elements.
                self.end_lifetime(part, at.token(), is_sure && self.types.is_class(part))
            } else {
                self.transfer(part, special, at.token())
            }
        }
        if !matches!(special, Special::CopyAssign | Special::MoveAssign) {
            self.use_vtable(class, at.token(), false);
        }
    }

    /// A constructor's initialiser list, and what it leaves to defaults.
    pub(super) fn initialise_members(&mut self, cx: Context, mut list: Cursor<'a>, at: Token) {
        let (mut bases, mut fields) = (self.bases(cx.this), self.fields(cx));
        while !list.done() {
            let (first, mut name) = (list.token(), list);
            if list.name().is_none() {
                break;
            }
            name.end = list.at;
            let ty = match fields.iter().position(|field| field.0 == first.sym) {
                Some(index) => fields.remove(index).1,
                None => self.named_type(cx, name),
            };
            self.initialise(cx, ty, &mut list, first);
            if self.same_class(ty, cx.this) {
                return;
            }
            // A base that could not be resolved is one of them, and which is not known.
            self.mode.certain &= ty != Ty::UNKNOWN;
            bases.retain(|&base| !self.same_class(base, ty));
            list.eat(k::ELLIPSIS);
            list.eat(k::COMMA);
        }
        let is_union = self.class_key(cx.this) == Some(k::UNION);
        for base in bases {
            self.construct(base, &Call::with(&[]), at);
        }
        for (_, ty, mut initialiser) in fields.into_iter().filter(|_| !is_union) {
            self.initialise(Context { in_body: false, ..cx }, ty, &mut initialiser, at);
        }
        // Microsoft's ABI has no key functions: each object that holds a constructor holds the table too.
        let is_plain = self.class(cx.this).decl.is_some_and(|it| !it.decl.has(flag::DLLIMPORT | flag::NO_VTABLE));
        self.use_vtable(cx.this, at, is_plain && self.source.target.abi == Abi::Msvc);
    }

    /// The first virtual function that is neither pure nor inline. The source that defines it has the table.
    pub(super) fn key_function(&mut self, class: Ty) -> Option<Candidate> {
        if self.source.target.abi == Abi::Msvc
            || self.class(class).decl?.decl.has(flag::TEMPLATED)
            || !self.is_polymorphic(class)
        {
            return None;
        }
        self.member_functions(class).into_iter().find(|&function| {
            !self.entity(function).first.decl.has(flag::INLINE | flag::PURE | flag::DELETED)
                && self.is_virtual(function)
        })
    }

    /// Gives false if the table is not in another source.
    pub(super) fn use_foreign_vtable(&mut self, class: Ty, at: Token) -> bool {
        let class = self.types.bare(class);
        let Some(key) = self.key_function(class).map(|key| self.entity(key)).filter(|key| key.definition.is_none())
        else {
            return false;
        };
        self.reach(Key::ExternalVtable(class), at, false, |it| {
            Job::External(Box::new(External {
                name: it.types.show(class, it.symbols),
                signature: String::new(),
                kind: Kind::Vtable,
                c_linkage: false,
                declaration: it.class(class).decl.map(|it| it.token()),
                flags: key.flags & flag::DLLIMPORT,
                class_keys: ClassKeys::default(),
                sure: false,
            }))
        });
        true
    }

    pub(super) fn use_vtable(&mut self, class: Ty, at: Token, certain: bool) {
        let class = self.within_budget(class, Key::Vtable);
        self.reach(Key::Vtable(class), at, certain, |_| Job::Vtable(class));
    }

    fn declares(&mut self, class: Ty, name: Sym) -> bool {
        let scope = self.class(class).scope;
        !self.declared(scope, name).is_empty()
    }

    pub(super) fn vtable_entries(&mut self, class: Ty) {
        let Some(at) = self.class(class).decl.map(|it| it.token()) else { return };
        if !self.is_polymorphic(class) || self.use_foreign_vtable(class, at) {
            return;
        }
        let mut seen: Vec<Candidate> = Vec::new();
        for &owner in self.ancestors(class).iter() {
            if owner != class {
                self.use_foreign_vtable(owner, at);
            }
            for function in self.member_functions(owner) {
                let entity = self.entity(function);
                if !self.is_virtual(function)
                    || seen.iter().any(|&it| self.entity(it).may_override(&entity, &self.types))
                {
                    continue;
                }
                // A namesake may override it under another spelling of its parameters.
                let may_be_overridden = owner != class
                    && (self.is_opaque(class)
                        || self
                            .ancestors(class)
                            .iter()
                            .any(|&other| other != owner && self.declares(other, entity.name)));
                seen.push(function);
                if entity.name == k::DESTRUCTOR {
                    self.end_lifetime(class, at, !entity.has(flag::PURE));
                } else if !entity.has(flag::PURE) {
                    self.use_function(function, List::EMPTY, at, !may_be_overridden);
                }
            }
        }
    }
}
