//! Calls: of named functions, members, operators and function objects.

use super::entity::Candidate;
use super::graph::{External, Job, Key};
use super::library::{acts_at_run_time, is_common_member, is_well_known};
use super::lookup::merge;
use super::name::Named;
use super::overload::{Call, Choice, Fit, Match};
use super::ty::{List, Ty, Type};
use super::{Category, Context, Meaning, Resolver, Value, Want};
use crate::facts::{ClassKeys, Kind};
use crate::lex::Token;
use crate::symbol::{Scope, Sym, k};
use crate::syntax::{Cursor, flag};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dispatch {
    Direct,
    /// Through the virtual table, if the function is in it.
    Dynamic,
}

impl<'a> Resolver<'a> {
    /// The values of a list, and whether it expands a pack of unknown length.
    pub(super) fn arguments(&mut self, cx: Context, mut list: Cursor<'a>) -> (Vec<Value>, bool) {
        let (mut values, mut open) = (Vec::new(), false);
        while !list.done() {
            let start = list;
            let value = self.assignment(cx, &mut list);
            if !list.eat(k::ELLIPSIS) {
                values.push(value);
            } else if let Some(expanded) = self.expand_pack(cx, Cursor { end: list.at - 1, ..start }) {
                values.extend(expanded);
            } else {
                open = true;
            }
            if !list.done() && !list.eat(k::COMMA) {
                open = true;
                let rest = list.until(&[k::COMMA]);
                self.unparsed(cx, rest);
                list.bump();
            }
        }
        (values, open)
    }

    /// Walks the pattern once for each element of the parameter pack in it.
    fn expand_pack(&mut self, cx: Context, pattern: Cursor<'a>) -> Option<Vec<Value>> {
        let (index, whole, pack) = pattern.tokens().iter().take(64).find_map(|token| {
            let index = self.locals.iter().rposition(|local| local.0 == token.sym).filter(|_| cx.in_body)?;
            let Meaning::Value(whole) = self.locals[index].1 else { return None };
            if let Type::Pack(pack) = self.types.get(whole.ty) { Some((index, whole, pack)) } else { None }
        })?;
        let elements = self.types.items(pack);
        let values = elements.iter().map(|&ty| {
            self.locals[index].1 = Meaning::Value(Value::object(ty));
            // Whether an element is const, or an rvalue, is not kept.
            self.guessing(|it| it.assignment(cx, &mut { pattern }))
        });
        let values = values.collect();
        self.locals[index].1 = Meaning::Value(whole);
        Some(values)
    }

    pub(super) fn call_named(&mut self, cx: Context, named: Named<'a>, list: Cursor<'a>) -> Value {
        let text = self.symbols.text(named.name);
        let is_unknown = matches!(named.meaning, Meaning::Foreign(_));
        // An undefined macro, or a builtin, may drop its arguments.
        let taken = match text {
            "offsetof" | "__builtin_offsetof" | "__builtin_constant_p" | "__builtin_assume" | "__assume" | "__noop" => {
                Some(false)
            }
            "assert" | "_Generic" | "__builtin_choose_expr" | "__builtin_object_size" => None,
            _ if is_unknown && named.at.has(Token::CAPITALS) => None,
            _ => Some(true),
        };
        let (arguments, open) = self.branch(taken, |it| it.arguments(cx, list));
        // Like `assert`, such a macro may never return if its condition is a constant.
        self.body.jumped |= taken.is_none() && !arguments.first().is_some_and(|first| first.runtime);
        let mut call = Call { arguments: &arguments, open, explicit: named.arguments, object: None, infix: false };
        let found = match &named.meaning {
            Meaning::Functions(found) => &found[..],
            _ => &[],
        };
        let is_member = found.first().is_some_and(|&first| self.entity(first).has(flag::MEMBER));
        let mut candidates = named.meaning.clone();
        if is_member {
            call.object = Some(self.this_object(cx));
        } else if !named.qualified {
            candidates = merge(candidates, self.associated_functions(named.name, &arguments));
        }
        let Meaning::Functions(candidates) = candidates else { return self.call_undeclared(&named, &call) };
        let choice = self.choose(&candidates, &call, !is_unknown);
        if choice.best.is_empty() {
            return self.call_undeclared(&named, &call);
        }
        // Could something that the scan does not see be a better match?
        let has_unknown = arguments.iter().any(|it| !matches!(self.types.shape(it.ty), Type::Builtin(_)));
        let closed = is_member
            || !(self.incomplete
                || is_well_known(text)
                || is_unknown
                || (!named.qualified && has_unknown && self.is_declared_elsewhere(named.name, &candidates))
                || (!named.qualified && cx.this != Ty::UNKNOWN && self.is_opaque(cx.this)));
        let is_c = self.entity(choice.best[0].function).has(flag::C_LINKAGE);
        let certain = if is_c && choice.sole { !is_well_known(text) } else { choice.exact || (choice.sole && closed) };
        let hidden = !named.qualified && self.may_be_inherited(cx, named.name);
        let dispatch = if named.qualified { Dispatch::Direct } else { Dispatch::Dynamic };
        let result = self.invoke(&choice, &call, named.at, certain && !hidden, dispatch);
        if closed && !hidden {
            self.note_overloaded(&choice, named.at);
        }
        if hidden { Value::UNKNOWN } else { result }
    }

    /// Whether a function of this name, other than a member, is in a scope that gave none of the `candidates`.
    fn is_declared_elsewhere(&mut self, name: Sym, candidates: &[Candidate]) -> bool {
        self.declared(Scope::ANY, name).iter().any(|other| {
            other.decl.flags & (flag::MEMBER | flag::FRIEND) != flag::MEMBER
                && !candidates.iter().any(|&it| self.entity(it).first.owner == other.owner)
        })
    }

    /// Argument-dependent lookup.
    fn associated_functions(&mut self, name: Sym, arguments: &[Value]) -> Meaning<'a> {
        let mut found = Meaning::Nothing;
        if self.declared(Scope::ANY, name).is_empty() {
            return found;
        }
        let (mut types, mut scopes): (Vec<Ty>, Vec<Scope>) = (arguments.iter().map(|it| it.ty).collect(), Vec::new());
        for _ in 0..64 {
            let Some(ty) = types.pop() else { break };
            let mut inner = Vec::new();
            match self.types.shape(ty) {
                Type::Pointer(target) | Type::Array(target, _) => types.push(target),
                Type::Foreign(_, list) => types.extend(self.types.items(list).iter()),
                Type::Enum(scope) => inner.push(scope),
                Type::Class(_, list, _) => {
                    types.extend(self.types.items(list).iter());
                    let ancestors = self.ancestors(ty);
                    inner.extend(ancestors.iter().filter_map(|&it| {
                        if let Type::Class(scope, ..) = self.types.get(it) { Some(scope) } else { None }
                    }));
                }
                _ => {}
            }
            for scope in inner {
                let namespace = self.nearest_namespace(self.symbols.parent(scope));
                if !scopes.contains(&namespace) {
                    scopes.push(namespace);
                }
            }
        }
        for scope in scopes {
            if let functions @ Meaning::Functions(_) = self.in_namespace(scope, name, Want::Anything) {
                found = merge(found, functions);
            }
        }
        found
    }

    fn call_undeclared(&mut self, named: &Named<'a>, call: &Call) -> Value {
        let mut runtime = call.arguments.iter().any(|argument| argument.runtime);
        if let Meaning::Foreign(callee) = named.meaning {
            if let Some(value) = self.foreign_call(callee, call, named.at) {
                return value;
            }
            if let Type::Foreign(name, _) = self.types.get(callee) {
                let text = self.symbols.text(name);
                let (root, _) = text.split_once("::").unwrap_or(("std", ""));
                if self.incomplete && !matches!(root, "std" | "sycl" | "cl") {
                    self.use_undeclared(name, named.at);
                }
                let may_be_constant =
                    named.at.has(Token::CAPITALS) || text.starts_with("std::") || text.starts_with("__");
                self.body.runs_code |= self.mode.evaluated && !may_be_constant;
                runtime |= acts_at_run_time(text.trim_start_matches("std::"));
                runtime &= !named.at.has(Token::CAPITALS) && !text.starts_with("__");
            }
        }
        self.escape(call, named.at);
        Value { runtime, ..Value::UNKNOWN }
    }

    pub(super) fn use_undeclared(&mut self, name: Sym, at: Token) {
        self.reach(Key::Undeclared(name), at, false, |it| {
            let (name, signature) = (it.symbols.text(name).to_owned(), String::new());
            let kind = Kind::Function;
            Job::External(Box::new(External {
                name,
                signature,
                kind,
                c_linkage: false,
                declaration: None,
                flags: 0,
                class_keys: ClassKeys::default(),
                sure: false,
            }))
        });
    }

    /// Code that the scan cannot see may call the function objects that it is given.
    fn escape(&mut self, call: &Call, at: Token) {
        for argument in call.arguments {
            if self.types.is_class(argument.ty) && argument.category == Category::Temporary {
                self.call_operator(argument.ty, at, false);
            }
        }
    }

    /// Uses `operator()` with arguments that are not known.
    pub(super) fn call_operator(&mut self, class: Ty, at: Token, certain: bool) {
        if let Meaning::Functions(found) = self.in_class(class, k::CALL, Want::Anything) {
            for &function in found.iter() {
                self.use_function(function, List::EMPTY, at, certain && found.len() == 1);
            }
        }
    }

    pub(super) fn call_member(&mut self, object: Value, named: &Named<'a>, call: &Call, dispatch: Dispatch) -> Value {
        let call = Call { object: Some(object), explicit: named.arguments, ..*call };
        if let Meaning::Functions(candidates) = &named.meaning {
            let choice = self.choose(candidates, &call, true);
            let dispatch = if named.qualified { Dispatch::Direct } else { dispatch };
            let result = self.invoke(&choice, &call, named.at, choice.sole || choice.exact, dispatch);
            self.note_overloaded(&choice, named.at);
            return result;
        }
        self.runs_code();
        if named.name == k::DESTRUCTOR {
            self.delete(object.ty, named.at);
        } else if matches!(self.types.shape(object.ty), Type::Unknown | Type::Parameter(_)) {
            self.guess_member(named, &call);
        }
        self.escape(&call, named.at);
        self.foreign_member(object, named.name, Some(&call), named.at)
    }

    /// A member function that only one class has is probably the one that is meant.
    /// Its result stays unknown, or a guessed type would make a later call look certain.
    fn guess_member(&mut self, named: &Named<'a>, call: &Call) {
        let all = self.declared(Scope::ANY, named.name);
        let mut owners =
            all.iter().filter(|it| it.decl.flags & (flag::MEMBER | flag::FRIEND) == flag::MEMBER).map(|it| it.owner);
        let Some(scope) = owners.next() else { return };
        if owners.any(|other| other != scope) || is_common_member(self.symbols.text(named.name)) {
            return;
        }
        let owner = self.generic(scope);
        let candidates: Vec<Candidate> =
            self.overloads(scope, named.name).map(|entity| Candidate { entity, owner }).collect();
        let choice = self.choose(&candidates, call, false);
        self.invoke(&choice, call, named.at, false, Dispatch::Dynamic);
    }

    pub(super) fn call_value(&mut self, callee: Value, call: &Call, at: Token) -> Value {
        match self.types.shape(callee.ty) {
            Type::Lambda(node) => self.link(node, at, true),
            Type::Class(..) => {
                return self.operator(None, k::CALL, callee, call.arguments, at).unwrap_or(Value::UNKNOWN);
            }
            _ => {}
        }
        self.runs_code();
        let function = if let Type::Pointer(target) = self.types.shape(callee.ty) { target } else { callee.ty };
        match self.types.shape(function) {
            Type::Function(result, ..) => self.returned(result, true),
            Type::Lambda(_) => Value::UNKNOWN,
            _ => Value { runtime: callee.runtime, ..Value::UNKNOWN },
        }
    }

    /// An overloaded operator, if one applies. Without a context only members are tried.
    pub(super) fn operator(
        &mut self,
        cx: Option<Context>,
        name: Sym,
        left: Value,
        rest: &[Value],
        at: Token,
    ) -> Option<Value> {
        let overloadable = |value: &Value| matches!(self.types.shape(value.ty), Type::Class(..) | Type::Enum(_));
        if !overloadable(&left) && !rest.iter().any(overloadable) {
            return None;
        }
        let mut found =
            if self.types.is_class(left.ty) { self.in_class(left.ty, name, Want::Anything) } else { Meaning::Nothing };
        if let Some(cx) = cx {
            let namespace = self.nearest_namespace(cx.scope);
            let operands: Vec<Value> = [left].iter().chain(rest).copied().collect();
            found = merge(found, self.associated_functions(name, &operands));
            found = merge(
                found,
                self.unqualified(Context { scope: namespace, this: Ty::UNKNOWN, ..cx }, name, Want::Anything),
            );
        }
        let Meaning::Functions(candidates) = found else { return None };
        let call = Call { object: Some(left), infix: true, ..Call::with(rest) };
        let mut choice = self.choose(&candidates, &call, cx.is_none() && name != k::ASSIGN);
        // The built-in operator beats any overload that needs a conversion.
        if ![left].iter().chain(rest).any(|it| self.types.is_class(it.ty)) {
            let streams = name == k::SHL && (left.ty == Ty::UNKNOWN || self.is_stream(left.ty));
            choice.best.retain(|it| it.worst < if streams { Fit::Constructed } else { Fit::Promoted });
        }
        let certain = choice.exact || (choice.sole && cx.is_none() && name != k::ASSIGN);
        (!choice.best.is_empty()).then(|| self.invoke(&choice, &call, at, certain, Dispatch::Dynamic))
    }

    /// Uses each of the best matches, and gives the result if they agree on it.
    pub(super) fn invoke(
        &mut self,
        choice: &Choice,
        call: &Call,
        at: Token,
        certain: bool,
        dispatch: Dispatch,
    ) -> Value {
        let certain = certain && choice.best.len() == 1;
        let mut result: Option<Value> = None;
        for found in &choice.best {
            let value = self.invoke_one(found, call, at, certain, dispatch);
            result = Some(match result {
                Some(other) if self.types.bare(other.ty) != self.types.bare(value.ty) => Value::UNKNOWN,
                Some(other) => Value { runtime: other.runtime && value.runtime, ..other },
                None => value,
            });
        }
        result.unwrap_or(Value::UNKNOWN)
    }

    fn invoke_one(&mut self, found: &Match, call: &Call, at: Token, certain: bool, dispatch: Dispatch) -> Value {
        let Match { function, arguments, .. } = *found;
        let entity = self.entity(function);
        let values = call.arguments_of(&entity);
        let constexpr = entity.has(flag::CONSTEXPR | flag::DEFAULTED);
        // A polymorphic object always gets the address of its table.
        let is_defaulted = entity.flags & (flag::CONSTEXPR | flag::DEFAULTED) == flag::DEFAULTED;
        let sets_table = is_defaulted && entity.name == k::CONSTRUCTOR && self.is_polymorphic(function.owner);
        let folds = constexpr && !sets_table && !values.iter().chain(&call.object).any(|value| value.runtime);
        if dispatch == Dispatch::Direct || !self.is_virtual(function) {
            let may_be_virtual =
                dispatch == Dispatch::Dynamic && entity.has(flag::MEMBER) && self.is_opaque(function.owner);
            self.use_function(
                function,
                arguments,
                at,
                certain && !folds && !may_be_virtual && !entity.has(flag::NO_EFFECT),
            );
        }
        self.body.jumped |= entity.has(flag::NORETURN);
        let ty = self.result(function, arguments);
        let result = self.returned(ty, !constexpr);
        if !self.mode.evaluated {
            return result;
        }
        self.body.runs_code |= !constexpr;
        let templated = entity.has(flag::TEMPLATED);
        let bindings =
            if templated { self.context(entity.first, function.owner, arguments).bindings } else { List::EMPTY };
        for (index, &parameter) in entity.parameters.iter().enumerate() {
            if let Some(&value) = values.get(index) {
                let parameter = self.types.substitute(parameter, bindings);
                self.pass(value, parameter, at);
            } else if entity.defaults[index].is_some() {
                let key = Key::DefaultArgument(function, arguments, index);
                self.reach(key, at, certain && !folds, |_| Job::DefaultArgument(function, arguments, index));
            }
        }
        if result.category == Category::Temporary {
            self.destroy(ty, at);
        }
        result
    }

    pub(super) fn default_argument(&mut self, function: Candidate, arguments: List, index: usize) {
        let entity = self.entity(function);
        let Some((at, span)) = entity.defaults[index] else { return };
        let cx = self.context(at, function.owner, arguments);
        let parameter = self.types.substitute(entity.parameters[index], cx.bindings);
        self.copy_initialise(cx, parameter, &mut at.cursor(span));
    }

    /// The value of an expression whose declared type is `ty`.
    pub(super) fn returned(&mut self, ty: Ty, runtime: bool) -> Value {
        let category = match self.types.get(ty) {
            Type::Reference(_) | Type::Unknown => Category::Lvalue,
            Type::Rvalue(_) => Category::Moved,
            _ => Category::Temporary,
        };
        Value { ty: self.types.unreferenced(ty), category, runtime, constant: None }
    }
}
