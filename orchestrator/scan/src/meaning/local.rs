//! Declarations inside a body, and initialisers anywhere.

use super::graph::{External, Job};
use super::overload::Call;
use super::ty::{Ty, Type};
use super::{Context, Meaning, Resolver, Value, Want, variable};
use crate::facts::{ClassKeys, Kind};
use crate::lex::Token;
use crate::symbol::{Scope, Sym, k};
use crate::syntax::{Base, Cursor, Layer, TypeSyntax, Unit, flag};

impl<'a> Resolver<'a> {
    pub(super) fn declare_parameters(&mut self, cx: Context, list: Cursor<'a>) {
        for parameter in list.parameters(self.symbols).into_iter().filter(|parameter| parameter.name != k::NONE) {
            let pack = match parameter.ty.base {
                Base::Named(span) if parameter.pack => self.types.bound(cx.bindings, list.unit.token(span.start).sym),
                _ => None,
            };
            let ty = pack.unwrap_or_else(|| self.resolve(cx, list.unit, &parameter.ty));
            self.locals.push((parameter.name, Meaning::Value(Value::object(self.types.unreferenced(ty)))));
        }
    }

    pub(super) fn local_using(&mut self, cx: Context, mut c: Cursor<'a>) {
        c.eat(k::USING);
        let is_namespace = c.eat(k::NAMESPACE);
        c.eat(k::TYPENAME);
        let local = if c.ahead(1).sym == k::ASSIGN {
            let name = c.sym();
            c.at += 2;
            if is_namespace {
                (name, self.name(cx, &mut c, Want::Type).meaning)
            } else {
                (name, Meaning::Type(self.type_of_span(cx, c.unit, c.rest())))
            }
        } else {
            let named = self.name(cx, &mut c, Want::Anything);
            (if is_namespace { k::DIRECTIVE } else { named.name }, named.meaning)
        };
        self.locals.push(local);
    }

    /// If a declaration starts here, walks it and gives the value of its last variable.
    pub(super) fn local_declaration(&mut self, cx: Context, start: &mut Cursor<'a>) -> Option<Value> {
        let first = start.token();
        let is_variable = |local: &(Sym, Meaning)| local.0 == first.sym && matches!(local.1, Meaning::Value(_));
        if first.is_name()
            && (matches!(start.ahead(1).sym, k::DOT | k::ARROW | k::ASSIGN)
                || self.locals.iter().rev().any(is_variable))
        {
            return None;
        }
        let mut c = *start;
        let specifiers = c.specifiers(k::NONE, self.symbols);
        let (mut probe, syntax) = (c, &specifiers.ty);
        if syntax.base == Base::None || matches!(c.sym(), k::LBRACE) {
            return None;
        }
        if specifiers.flags == 0 && specifiers.head.is_none() && syntax.base != Base::Auto && !c.token().is_name() {
            // `a * b;`, `f(*p);` and `int(x);` need more than their first words.
            let declarator = probe.declarator(syntax, self.symbols);
            let called = c.is(k::LPAREN)
                && !matches!(
                    declarator.ty.layers.as_slice(),
                    [.., Layer::Function(..) | Layer::Array(_), Layer::Pointer]
                );
            let ends =
                matches!(probe.sym(), k::SEMI | k::ASSIGN | k::COMMA | k::LPAREN | k::LBRACE | k::COLON | k::NONE);
            if declarator.name.is_none() || called || !ends {
                return None;
            }
            if let Base::Named(span) = syntax.base {
                let meaning = self.name(cx, &mut c.unit.cursor(span), Want::Anything).meaning;
                if matches!(
                    meaning,
                    Meaning::Functions(_) | Meaning::Variable(..) | Meaning::Value(_) | Meaning::Extern(..)
                ) {
                    return None;
                }
            }
        }
        let base = match &specifiers.head {
            Some(head) if head.body.is_some() || c.is(k::SEMI) => {
                let name = head.name.map_or(k::ANONYMOUS, |name| name.last.name);
                let ty = self.local_class(cx, name);
                self.locals.push((name, Meaning::Type(ty)));
                let enumerators = c.unit.cursor(head.body.filter(|_| head.is_enum && !head.scoped).unwrap_or_default());
                self.locals.extend(enumerators.items().map(|it| (it.sym(), Meaning::Value(Value::UNKNOWN))));
                self.local_members(cx, c.unit.cursor(head.body.filter(|_| !head.is_enum).unwrap_or_default()));
                ty
            }
            _ => self.base(cx, c.unit, syntax.base),
        };
        let mut value = Value::UNKNOWN;
        while !c.done() && !c.is(k::SEMI) {
            value = self.local_declarator(cx, &mut c, syntax, base, specifiers.flags);
            if !c.eat(k::COMMA) {
                break;
            }
        }
        *start = c;
        Some(value)
    }

    /// A class that belongs to the function being walked.
    pub(super) fn local_class(&mut self, cx: Context, name: Sym) -> Ty {
        let function =
            self.symbols.intern(&self.body_name().unwrap_or_else(|| self.symbols.qualified(cx.scope, k::ANONYMOUS)));
        self.generic(self.symbols.child(self.symbols.child(Scope::GLOBAL, function), name))
    }

    /// The member functions of a local class are emitted only if they are used, which is not tracked.
    fn local_members(&mut self, cx: Context, mut c: Cursor<'a>) {
        let (locals, body) = (self.locals.len(), self.body);
        self.body.result = Ty::UNKNOWN;
        while !c.done() {
            let mut head = c.until(&[k::LBRACE, k::SEMI]);
            if !c.is(k::LBRACE) {
                self.guessing(|it| it.local_declaration(cx, &mut head));
                c.bump();
                continue;
            }
            head.until(&[k::LPAREN]);
            self.declare_parameters(cx, head.skip());
            self.unparsed(cx, head);
            self.guessing(|it| it.block(cx, c.skip()));
        }
        self.locals.truncate(locals);
        self.body = body;
    }

    pub(super) fn body_name(&mut self) -> Option<String> {
        let (function, arguments) = (self.body.function?, self.body.arguments);
        let entity = self.entity(function);
        Some(
            self.function_name(&entity, function.owner, arguments)
                + &self.signature(&entity, function.owner, arguments),
        )
    }

    fn local_declarator(
        &mut self,
        cx: Context,
        c: &mut Cursor<'a>,
        syntax: &TypeSyntax,
        base: Ty,
        flags: u32,
    ) -> Value {
        if let Some(names) = self.structured_binding(c, syntax) {
            return self.initialise(cx, Ty::UNKNOWN, c, names.token());
        }
        let mut declarator = c.declarator(syntax, self.symbols);
        let Some(name) = declarator.name else { return Value::UNKNOWN };
        let (flags, at) = (flags | declarator.flags, c.unit.token(name.last.at));
        let layers = &mut declarator.ty.layers;
        let mut declares_function = false;
        if let Some(&Layer::Function(list, _)) = layers.last().filter(|_| flags & flag::TYPEDEF == 0) {
            declares_function = flags & flag::EXTERN != 0 || self.are_parameters(cx, c.unit.cursor(list));
            if !declares_function {
                layers.pop();
                c.at = list.start - 1;
            }
        }
        let mut ty = self.layered(cx, c.unit, base, layers);
        if flags & flag::TYPEDEF != 0 {
            self.locals.push((at.sym, Meaning::Type(ty)));
            return Value::UNKNOWN;
        } else if declares_function || flags & flag::EXTERN != 0 {
            self.local_extern(cx, at, ty, flags);
            return Value::UNKNOWN;
        }
        let index = self.locals.len();
        self.locals.push((at.sym, Meaning::Value(Value::object(self.types.unreferenced(ty)))));
        // A static that is a constant is not emitted unless it is used, and neither is what it points to.
        let is_static = flags & (flag::STATIC | flag::THREAD_LOCAL) != 0;
        let is_table = is_static
            && !{ *c }.until(&[k::SEMI]).tokens().iter().any(|token| token.sym == k::LPAREN)
            && !self.types.is_class(ty);
        let taken = if flags & flag::CONSTEXPR != 0 || is_table { None } else { Some(true) };
        let start = *c;
        let given = self.branch(taken, |it| it.initialise(cx, ty, c, at));
        if syntax.base == Base::Auto {
            ty = self.deduce_auto(cx, c.unit, layers, given);
            self.pass(given, ty, at);
        }
        self.destroy(ty, at);
        if self.mode.certain && self.mode.evaluated && !is_static && !self.types.is_reference(ty) {
            self.objects.extend(self.types.is_class(ty).then(|| (self.types.bare(ty), at)));
        }
        let is_const = flags & flag::CONSTEXPR != 0
            || self.types.is_const(self.types.unreferenced(ty))
            || layers.contains(&Layer::Const) && ty == Ty::UNKNOWN;
        let initialiser = Cursor { end: c.at, ..start }.tokens();
        if is_static && ((!is_const && !self.types.is_reference(ty)) || self.holds_new_object(ty, initialiser)) {
            self.local_singleton(at, ty, *c);
        }
        let mut value = Value::object(self.types.unreferenced(ty));
        if is_const {
            value.runtime = given.runtime || self.foreign_runs_code(ty);
            value.constant = given.constant.filter(|_| matches!(self.types.shape(ty), Type::Builtin(_)));
        }
        self.locals[index].1 = Meaning::Value(value);
        value
    }

    /// If `[a, b]` starts here, declares those names and gives them.
    fn structured_binding(&mut self, c: &mut Cursor<'a>, syntax: &TypeSyntax) -> Option<Cursor<'a>> {
        let mut after = *c;
        let _ = after.eat(k::AMP) || after.eat(k::AND_AND);
        let names = after.group(k::LBRACKET).filter(|_| syntax.base == Base::Auto)?;
        *c = after;
        self.locals.extend(names.tokens().iter().map(|name| (name.sym, Meaning::Value(Value::object(Ty::UNKNOWN)))));
        Some(names)
    }

    fn are_parameters(&mut self, cx: Context, list: Cursor<'a>) -> bool {
        list.items().all(|mut item| {
            if !item.token().is_name() && !item.is(k::SCOPE) {
                return item.ahead(1).sym != k::LPAREN && item.ahead(1).sym != k::LBRACE;
            }
            let meaning = self.unevaluated(|it| it.name(cx, &mut item, Want::Anything)).meaning;
            let is_type = matches!(meaning, Meaning::Type(ty) if ty != Ty::UNKNOWN);
            item.token().is_name() || (is_type && !matches!(item.sym(), k::LPAREN | k::LBRACE))
        })
    }

    fn local_extern(&mut self, cx: Context, at: Token, ty: Ty, flags: u32) {
        let namespace = self.nearest_namespace(cx.scope);
        let outside = self.in_namespace(namespace, at.sym, Want::Anything);
        if matches!(outside, Meaning::Functions(_) | Meaning::Variable(..)) {
            // The declaration at namespace scope may come later, and this one makes it visible already.
            self.body.horizon = None;
            return self.locals.push((at.sym, outside));
        }
        let (kind, signature, ty) = match self.types.get(ty) {
            Type::Function(result, list, _) => {
                (Kind::Function, format!("({})", self.types.show_list(list, self.symbols)), result)
            }
            _ => (variable::kind(flags), String::new(), ty),
        };
        let in_c = self
            .body
            .function
            .is_some_and(|it| self.entity(it).definition.is_some_and(|it| it.decl.has(flag::C_LINKAGE)));
        let name = self.symbols.qualified(if in_c { Scope::GLOBAL } else { namespace }, at.sym);
        // `__shared__` memory is declared `extern` and defined nowhere.
        let job = match flags & flag::DEVICE {
            0 => Job::External(Box::new(External {
                name,
                signature,
                kind,
                c_linkage: in_c,
                declaration: Some(at),
                flags,
                class_keys: ClassKeys::default(),
                sure: !at.has(Token::DOUBTFUL)
                    && flags & flag::DOUBTFUL == 0
                    && (!in_c || self.source.language == crate::Language::C),
            })),
            _ => Job::Inner,
        };
        let node = self.add_node(job);
        self.locals.push((at.sym, Meaning::Extern(node, Value::object(self.types.unreferenced(ty)))));
    }

    pub(super) fn deduce_auto(&mut self, cx: Context, unit: &'a Unit, layers: &[Layer], given: Value) -> Ty {
        let base = match layers.iter().filter(|&&layer| layer == Layer::Pointer).count() {
            0 if layers.iter().any(|layer| matches!(layer, Layer::Reference | Layer::Rvalue)) => given.ty,
            0 => self.types.decayed(given.ty),
            1 => self.pointee(given.ty),
            _ => return Ty::UNKNOWN,
        };
        self.layered(cx, unit, base, layers)
    }

    /// `for (declaration : range)`.
    pub(super) fn range_variable(&mut self, cx: Context, mut head: Cursor<'a>) {
        let mut declaration = head.until(&[k::COLON]);
        head.bump();
        let at = head.token();
        let range = self.expression(cx, &mut head);
        let element = self.element(range, at);
        let specifiers = declaration.specifiers(k::NONE, self.symbols);
        if self.structured_binding(&mut declaration, &specifiers.ty).is_some() {
            return;
        }
        let declarator = declaration.declarator(&specifiers.ty, self.symbols);
        let ty = match specifiers.ty.base {
            Base::Auto => self.deduce_auto(cx, head.unit, &declarator.ty.layers, element),
            _ => self.resolve(cx, head.unit, &declarator.ty),
        };
        self.pass(element, ty, at);
        let value = Meaning::Value(Value::object(self.types.unreferenced(ty)));
        self.locals.extend(declarator.name.map(|name| (name.last.name, value)));
    }

    /// Walks `= x`, `(x)`, `{x}` or nothing, for an object of type `ty`. Gives `x` if there is just one.
    pub(super) fn initialise(&mut self, cx: Context, ty: Ty, c: &mut Cursor<'a>, at: Token) -> Value {
        if c.eat(k::ASSIGN) && !c.is(k::LBRACE) {
            return self.copy_initialise(cx, ty, c);
        }
        if !matches!(c.sym(), k::LPAREN | k::LBRACE) {
            self.construct(ty, &Call::with(&[]), at);
            return Value::UNKNOWN;
        }
        let (braced, mut list) = (c.is(k::LBRACE), c.skip());
        if let Some(types) = self.aggregate_parts(ty).filter(|_| braced && !list.done()) {
            let mut types = types.into_iter().chain(std::iter::repeat(self.repeated_part(ty)));
            while !list.done() && self.failure.is_none() {
                let part = types.next().filter(|_| !list.is(k::DOT)).unwrap_or_default();
                self.copy_initialise(cx, part, &mut list);
                let rest = list.until(&[k::COMMA]);
                self.unparsed(cx, rest);
                list.bump();
            }
            return Value::UNKNOWN;
        }
        let (arguments, open) = self.arguments(cx, list);
        let by_list = braced && !arguments.is_empty() && self.has_list_constructor(ty);
        let list = [Value::temporary(self.standard("std::initializer_list", &[]), true)];
        let call = Call { open, ..Call::with(if by_list { &list } else { &arguments }) };
        self.branch((!by_list).then_some(true), |it| it.construct(ty, &call, at));
        if let [only] = arguments[..] { only } else { Value::UNKNOWN }
    }

    pub(super) fn copy_initialise(&mut self, cx: Context, ty: Ty, c: &mut Cursor<'a>) -> Value {
        let at = c.token();
        if at.sym == k::LBRACE {
            let ty = self.types.unreferenced(ty);
            return self.nested(at, |it| it.initialise(cx, ty, c, at)).unwrap_or(Value::UNKNOWN);
        }
        let value = self.assignment(cx, c);
        self.pass(value, ty, at);
        self.body.runs_code |= self.foreign_runs_code(ty) && self.mode.evaluated;
        value
    }

    fn has_list_constructor(&mut self, ty: Ty) -> bool {
        let Meaning::Functions(found) = self.in_class(ty, k::CONSTRUCTOR, Want::Anything) else { return false };
        found
            .iter()
            .filter_map(|&it| self.entity(it).parameters.first().copied())
            .any(|first| self.foreign_name(first) == "std::initializer_list")
    }

    /// The fields that a braced list fills in turn, if the type is filled that way.
    fn aggregate_parts(&mut self, ty: Ty) -> Option<Vec<Ty>> {
        if !self.types.is_class(ty) {
            return (self.repeated_part(ty) != Ty::UNKNOWN).then(Vec::new);
        }
        let class = self.types.bare(ty);
        let Meaning::Nothing = self.in_class(class, k::CONSTRUCTOR, Want::Anything) else { return None };
        Some(self.field_types(class))
    }

    fn repeated_part(&self, ty: Ty) -> Ty {
        match (self.types.shape(ty), &self.owned_types(ty)[..]) {
            (Type::Array(element, _), _) => element,
            (_, &[element]) if !self.is_smart_pointer(ty) => element,
            _ => Ty::UNKNOWN,
        }
    }
}
