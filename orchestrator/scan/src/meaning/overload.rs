//! Which of several functions a call means.

use super::entity::{Candidate, Entity, function_syntax};
use super::template::Deduced;
use super::ty::{List, Ty, Type};
use super::{Category, Meaning, Resolver, Value, Want};
use crate::symbol::k;
use crate::syntax::{Base, flag, qualifier};

/// How well an argument fits a parameter. A candidate's cost is the sum over its arguments.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    Exact = 0,
    /// It gains `const`.
    Adjusted = 2,
    Deduced = 3,
    Promoted = 6,
    Converted = 8,
    Unknown = 10,
    /// Through a constructor or a conversion function.
    Constructed = 20,
    Ellipsis = 30,
}

pub(super) struct Call<'c> {
    pub arguments: &'c [Value],
    /// A pack is expanded among them, so their number is not known.
    pub open: bool,
    pub explicit: Option<List>,
    pub object: Option<Value>,
    /// An operator: `object` is the first argument of those that are no members.
    pub infix: bool,
}

impl<'c> Call<'c> {
    pub(super) fn with(arguments: &'c [Value]) -> Self {
        Call { arguments, open: false, explicit: None, object: None, infix: false }
    }

    pub(super) fn arguments_of(&self, entity: &Entity) -> Vec<Value> {
        let first = self.object.filter(|_| self.infix && !entity.has(flag::MEMBER));
        first.into_iter().chain(self.arguments.iter().copied()).collect()
    }
}

#[derive(Clone, Copy)]
pub(super) struct Match {
    pub function: Candidate,
    /// Its own template arguments.
    pub arguments: List,
    pub worst: Fit,
    cost: u32,
    /// A condition that the scan does not evaluate may remove it.
    constrained: bool,
}

pub(super) struct Choice {
    pub best: Vec<Match>,
    /// No other candidate takes this many arguments.
    pub sole: bool,
    /// Every argument's type is known and fits exactly.
    pub exact: bool,
    /// Whichever candidate the compiler takes, it is a direct call of a function that another source defines.
    pub all_external: bool,
}

impl<'a> Resolver<'a> {
    /// `lenient` is for a call that must mean one of them, so that a misjudged argument loses nothing.
    pub(super) fn choose(&mut self, candidates: &[Candidate], call: &Call, lenient: bool) -> Choice {
        self.steps += candidates.len() / 4;
        let (mut possible, mut viable, mut templates) = (Vec::new(), Vec::new(), false);
        for &function in candidates {
            let entity = self.entity(function);
            let count = call.arguments.len() + usize::from(call.infix && !entity.has(flag::MEMBER));
            let too_late = !entity.has(flag::MEMBER) && self.body.horizon.is_some_and(|end| entity.first.order > end);
            let fits = entity.accepts(count) || (call.open && entity.parameters.len() + 1 >= count);
            let unprototyped = self.source.language == crate::Language::C;
            if !(fits || unprototyped)
                || too_late
                || entity.instance.is_some()
                || (call.explicit.is_some() && !entity.is_template)
                || (call.explicit.is_none() && self.needs_written_arguments(&entity))
            {
                continue;
            }
            templates |= entity.is_template;
            possible.push(function);
            viable.extend(self.matching(function, &entity, call));
        }
        let sole = possible.len() == 1 && !call.open && (lenient || !viable.is_empty());
        let all_external = !call.open && possible.iter().all(|&function| self.is_plainly_external(function));
        if viable.is_empty() && lenient {
            let guess =
                |function| Match { function, arguments: List::EMPTY, worst: Fit::Unknown, cost: 0, constrained: false };
            return Choice { best: possible.into_iter().map(guess).collect(), sole, exact: false, all_external };
        }
        let least = viable.iter().filter(|it| !it.constrained).map(|it| it.cost).min().unwrap_or(u32::MAX);
        viable.retain(|it| it.cost <= least);
        let is_exact = |only: Match| only.worst <= Fit::Adjusted && !self.has_twin(only.function, &possible);
        let exact = matches!(viable[..], [only] if is_exact(only)) && !templates && !call.open;
        Choice { best: viable, sole, exact, all_external }
    }

    /// Whether it has a template parameter with no default that none of its parameters mentions.
    fn needs_written_arguments(&self, entity: &Entity<'a>) -> bool {
        let Some(syntax) = function_syntax(entity.first).filter(|_| entity.is_template) else { return false };
        let parameters = entity.first.cursor(syntax.parameters).tokens();
        let is_alone = entity.definition.is_none_or(|definition| std::ptr::eq(definition.decl, entity.first.decl));
        let mut own = self.own_parameters(entity.first).iter().filter(|it| it.name != k::NONE && !it.pack);
        is_alone
            && entity.name != k::CONVERSION
            && !entity.first.decl.has(flag::FRIEND)
            && own.any(|it| it.default.is_empty() && parameters.iter().all(|token| token.sym != it.name))
    }

    fn is_plainly_external(&mut self, function: Candidate) -> bool {
        let entity = self.entity(function);
        let may_leave_no_symbol = flag::TEMPLATED | flag::INLINE | flag::DOUBTFUL | flag::NO_EFFECT | flag::VIRTUAL;
        entity.definition.is_none()
            && !entity.confusable
            && !entity.has(may_leave_no_symbol)
            && (!entity.has(flag::MEMBER) || self.bases(function.owner).is_empty() || entity.name == k::CONSTRUCTOR)
    }

    /// Whether another candidate differs only in `const` and references, which are tracked too loosely to decide.
    fn has_twin(&self, function: Candidate, all: &[Candidate]) -> bool {
        let core = |&ty: &Ty| match self.types.shape(ty) {
            Type::Pointer(target) => Type::Pointer(self.types.bare(target)),
            other => other,
        };
        let ours = self.entity(function);
        all.iter().any(|&other| {
            other != function && self.entity(other).parameters.iter().map(core).eq(ours.parameters.iter().map(core))
        })
    }

    fn matching(&mut self, function: Candidate, entity: &Entity<'a>, call: &Call) -> Option<Match> {
        let own = self.own_parameters(entity.first);
        let given = self.types.items(call.explicit.unwrap_or_default());
        let mut deduced: Deduced =
            own.iter().zip(given.iter()).filter(|it| !it.0.pack).map(|(it, &ty)| (it.name, ty)).collect();
        let mut found = Match { function, arguments: List::EMPTY, worst: Fit::Exact, cost: 0, constrained: false };
        if let Some(object) = call.object.filter(|_| flag::is_non_static_member(entity.flags)) {
            let (is_const, wants_const) = (self.types.is_const(object.ty), entity.qualifiers & qualifier::CONST != 0);
            let is_rvalue = object.category != Category::Lvalue;
            if (is_const && !wants_const && entity.name != k::DESTRUCTOR)
                || (entity.qualifiers & qualifier::RVALUE != 0 && !is_rvalue)
            {
                return None;
            }
            found.cost +=
                u32::from(wants_const != is_const) + u32::from(entity.qualifiers & qualifier::LVALUE != 0 && is_rvalue);
        }
        let explicit = self.types.list(&given[..given.len().min(own.iter().take_while(|it| !it.pack).count())]);
        let templated = entity.has(flag::TEMPLATED);
        let bindings =
            if templated { self.context(entity.first, function.owner, explicit).bindings } else { List::EMPTY };
        let fixed = entity.parameters.len() - usize::from(entity.variadic);
        let mut pack = Vec::new();
        for (index, argument) in call.arguments_of(entity).into_iter().enumerate() {
            let Some(&parameter) = entity.parameters.get(index.min(fixed)) else { break };
            let parameter = self.types.substitute(parameter, bindings);
            let mut of_pack = Deduced::new();
            let fit = self.fit(argument, parameter, if index < fixed { &mut deduced } else { &mut of_pack }, true)?;
            if index >= fixed {
                pack.push(of_pack.first().map(|entry| entry.1).unwrap_or_default());
            }
            found.worst = found.worst.max(fit);
            found.cost += fit as u32;
        }
        if entity.is_template {
            if let Some(parameter) = own.iter().find(|it| it.pack).filter(|_| entity.variadic && !call.open) {
                let pack = self.types.list(&pack);
                deduced.push((parameter.name, self.types.make(Type::Pack(pack))));
            }
            found.arguments = self.deduced_arguments(own, &deduced);
            found.cost += u32::from(entity.variadic);
            found.constrained = self.is_constrained(entity);
        }
        Some(found)
    }

    fn is_constrained(&self, entity: &Entity<'a>) -> bool {
        let at = entity.first;
        let in_result = function_syntax(at).is_some_and(|syntax| match syntax.result.base {
            Base::Named(span) => {
                at.cursor(span).tokens().iter().any(|it| self.symbols.text(it.sym).to_lowercase().contains("enable"))
            }
            _ => at.cursor(syntax.late_result).is(k::DECLTYPE),
        });
        in_result
            || at.decl.template.iter().any(|parameter| !parameter.default.is_empty())
            || entity.parameters.contains(&Ty::UNKNOWN)
    }

    /// `None` if the argument certainly cannot be passed.
    pub(super) fn fit(
        &mut self,
        argument: Value,
        parameter: Ty,
        deduced: &mut Deduced,
        may_construct: bool,
    ) -> Option<Fit> {
        let target = self.types.unreferenced(parameter);
        let (from, to) = (self.types.bare(argument.ty), self.types.bare(target));
        match (self.types.get(from), self.types.get(to)) {
            (_, Type::Builtin(k::ELLIPSIS)) => return Some(Fit::Ellipsis),
            (Type::Unknown | Type::Parameter(_), _) | (_, Type::Unknown) => return Some(Fit::Unknown),
            (_, Type::Parameter(_)) => {
                let ty = if parameter == target { self.types.decayed(from) } else { from };
                self.unify(to, ty, deduced);
                return Some(Fit::Deduced);
            }
            _ => {}
        }
        let (is_const, is_lvalue) = (self.types.is_const(argument.ty), argument.category == Category::Lvalue);
        let mutable = matches!(self.types.get(parameter), Type::Reference(_)) && !self.types.is_const(target);
        let (from, to) = (self.types.decayed(from), self.types.decayed(to));
        let Some(fit) = self.standard_conversion(from, to, argument.constant, deduced) else {
            return (may_construct && !mutable && self.converts(argument, to)).then_some(Fit::Constructed);
        };
        match self.types.get(parameter) {
            _ if fit == Fit::Unknown => Some(fit),
            Type::Reference(_) if mutable => (!is_const && is_lvalue).then_some(fit),
            Type::Reference(_) if !(is_const && is_lvalue) => Some(fit.max(Fit::Adjusted)),
            Type::Rvalue(_) if from == to && (is_lvalue || is_const) => None,
            _ => Some(fit),
        }
    }

    fn standard_conversion(&mut self, from: Ty, to: Ty, constant: Option<i64>, deduced: &mut Deduced) -> Option<Fit> {
        let is_number = |ty| matches!(ty, Type::Builtin(name) if name != k::NULLPTR && name != k::VOID);
        match (self.types.get(from), self.types.get(to)) {
            (Type::Builtin(k::NONE), target) if is_number(target) => Some(Fit::Converted),
            _ if from == to => Some(Fit::Exact),
            (Type::Unknown | Type::Parameter(_), _) | (_, Type::Unknown) => Some(Fit::Unknown),
            (_, Type::Parameter(_)) => self.unify(to, from, deduced).then_some(Fit::Deduced),
            (
                Type::Builtin(k::BOOL | k::CHAR | k::SCHAR | k::UCHAR | k::SHORT | k::USHORT) | Type::Enum(_),
                Type::Builtin(k::INT),
            )
            | (Type::Builtin(k::FLOAT), Type::Builtin(k::DOUBLE)) => Some(Fit::Promoted),
            (source, target) if is_number(target) && (is_number(source) || matches!(source, Type::Enum(_))) => {
                Some(Fit::Converted)
            }
            (Type::Pointer(_), Type::Builtin(k::BOOL)) => Some(Fit::Converted),
            (Type::Builtin(name), Type::Pointer(_) | Type::MemberPointer(_)) => {
                (name == k::NULLPTR || constant == Some(0)).then_some(Fit::Converted)
            }
            (Type::Lambda(_), Type::Pointer(_)) => Some(Fit::Constructed),
            (Type::Pointer(source), Type::Pointer(target)) => self.pointer_conversion(source, target, deduced),
            (Type::Class(..), Type::Class(..)) => {
                let ancestors = self.ancestors(from);
                let position =
                    ancestors.iter().position(|&base| self.types.is_class(base) && self.unify(to, base, deduced));
                match position {
                    Some(0) => Some(if self.types.is_open(to) { Fit::Deduced } else { Fit::Adjusted }),
                    Some(_) => Some(Fit::Converted),
                    None => ancestors.contains(&Ty::UNKNOWN).then_some(Fit::Unknown),
                }
            }
            (Type::Class(..), Type::Foreign(..)) if self.is_opaque(from) => Some(Fit::Unknown),
            (Type::Foreign(source, _), Type::Foreign(target, _)) if source == target => {
                Some(if self.unify(to, from, deduced) { Fit::Deduced } else { Fit::Unknown })
            }
            (Type::Foreign(source, _), Type::Foreign(target, _)) => self.foreign_conversion(source, target),
            (Type::Foreign(name, _), _) => (!self.is_standard_class(name)).then_some(Fit::Unknown),
            (Type::Class(..), Type::Foreign(name, _)) => {
                (self.incomplete && !self.is_standard_class(name)).then_some(Fit::Unknown)
            }
            (_, Type::Foreign(name, _)) => (!self.is_standard_class(name)).then_some(Fit::Unknown),
            _ => None,
        }
    }

    fn pointer_conversion(&mut self, source: Ty, target: Ty, deduced: &mut Deduced) -> Option<Fit> {
        let (from, to) = (self.types.bare(source), self.types.bare(target));
        match (self.types.get(from), self.types.get(to)) {
            (Type::Unknown, _) | (_, Type::Unknown) | (Type::Function(..), Type::Function(..)) => Some(Fit::Unknown),
            (_, Type::Parameter(_)) => self.unify(to, from, deduced).then_some(Fit::Deduced),
            _ if self.types.is_const(source) && !self.types.is_const(target) => None,
            _ if from == to => Some(Fit::Adjusted),
            (_, Type::Builtin(k::VOID)) => Some(Fit::Converted),
            (Type::Builtin(_) | Type::Enum(_), Type::Builtin(_)) => None,
            _ => self.standard_conversion(from, to, None, deduced),
        }
    }

    /// Whether a constructor or a conversion function may do it.
    fn converts(&mut self, argument: Value, to: Ty) -> bool {
        let by_constructor = match self.types.get(to) {
            Type::Class(..) => !self.converting_constructors(argument, to).is_empty(),
            Type::Foreign(name, _) => self.foreign_accepts(name, argument.ty),
            _ => false,
        };
        by_constructor || !self.conversion_functions(argument, to).is_empty()
    }

    pub(super) fn converting_constructors(&mut self, argument: Value, to: Ty) -> Vec<Match> {
        let Meaning::Functions(all) = self.in_class(to, k::CONSTRUCTOR, Want::Anything) else { return Vec::new() };
        self.steps += all.len() / 4;
        let mut found = Vec::new();
        for &function in all.iter() {
            let entity = self.entity(function);
            let Some(&first) = entity.parameters.first().filter(|_| entity.accepts(1) && !entity.has(flag::EXPLICIT))
            else {
                continue;
            };
            let bindings = self.context(entity.first, function.owner, List::EMPTY).bindings;
            let (first, mut deduced) = (self.types.substitute(first, bindings), Deduced::new());
            let Some(worst) = self.fit(argument, first, &mut deduced, false) else { continue };
            let arguments = self.deduced_arguments(self.own_parameters(entity.first), &deduced);
            let constrained = entity.is_template && self.is_constrained(&entity);
            found.push(Match { function, arguments, worst, cost: worst as u32, constrained });
        }
        // A constrained template is nearly always there for the types that the others do not take.
        let least = found.iter().map(|it| (it.constrained, it.cost)).min();
        found.retain(|it| Some((it.constrained, it.cost)) == least);
        found
    }

    pub(super) fn conversion_functions(&mut self, argument: Value, to: Ty) -> Vec<Candidate> {
        if !self.types.is_class(argument.ty) {
            return Vec::new();
        }
        let Meaning::Functions(all) = self.in_class(argument.ty, k::CONVERSION, Want::Anything) else {
            return Vec::new();
        };
        let gives = |function: &Candidate| {
            let entity = self.entity(*function);
            let from = self.types.bare(entity.converts_to);
            from == to
                || (!entity.has(flag::EXPLICIT)
                    && self.standard_conversion(from, to, None, &mut Deduced::new()).is_some())
        };
        all.iter().copied().filter(gives).collect()
    }
}
