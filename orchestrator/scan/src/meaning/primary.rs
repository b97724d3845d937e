//! Operands: names, casts, lambdas and `new`.

use super::graph::Job;
use super::name::Named;
use super::overload::Call;
use super::ty::{List, Ty, Type};
use super::{Body, Category, Context, Meaning, Resolver, Value, Want};
use crate::lex::{Class, Token};
use crate::symbol::k;
use crate::syntax::{Base, Cursor, Layer, flag};

impl<'a> Resolver<'a> {
    pub(super) fn unary(&mut self, cx: Context, c: &mut Cursor<'a>) -> Value {
        let at = c.token();
        if c.is(k::SCOPE) && matches!(c.ahead(1).sym, k::NEW | k::DELETE) {
            c.bump();
        }
        match c.sym() {
            k::STAR | k::AMP | k::PLUS | k::MINUS | k::BANG | k::TILDE | k::INC | k::DEC | k::CO_AWAIT => {
                c.bump();
                let operand = self.operand(cx, c);
                self.prefix(cx, operand, at)
            }
            k::SIZEOF | k::ALIGNOF | k::NOEXCEPT => {
                c.bump();
                c.eat(k::ELLIPSIS);
                if c.group(k::LPAREN).is_none() {
                    self.unevaluated(|it| it.operand(cx, c));
                }
                Value::temporary(self.types.builtin(k::NONE), false)
            }
            k::THROW | k::CO_YIELD => {
                c.bump();
                let thrown = self.assignment(cx, c);
                self.use_type_information(thrown.ty, at);
                // The runtime is handed the destructor of what is thrown.
                if at.sym == k::THROW && self.types.is_class(thrown.ty) {
                    self.end_lifetime(thrown.ty, at, true);
                }
                self.body.jumped |= at.sym == k::THROW;
                Value::UNKNOWN
            }
            k::NEW => self.allocation(cx, c),
            k::DELETE => {
                c.bump();
                c.group(k::LBRACKET);
                let pointer = self.operand(cx, c);
                let target = self.pointee(pointer.ty);
                self.delete(target, at);
                // A virtual destructor is called through the table, and one in a base that is not seen may be virtual.
                if self.types.is_class(target) && !self.is_opaque(target) && !self.is_polymorphic(target) {
                    self.end_lifetime(target, at, pointer.runtime);
                }
                Value::UNKNOWN
            }
            _ => self.cast(cx, c).unwrap_or_else(|| {
                let value = self.primary(cx, c);
                self.postfix(cx, c, value)
            }),
        }
    }

    fn operand(&mut self, cx: Context, c: &mut Cursor<'a>) -> Value {
        self.nested(c.token(), |it| it.unary(cx, c)).unwrap_or(Value::UNKNOWN)
    }

    fn use_type_information(&mut self, ty: Ty, at: Token) {
        let ty = if let Type::Pointer(target) = self.types.shape(ty) { target } else { ty };
        if self.types.is_class(ty) {
            self.use_foreign_vtable(ty, at);
        }
    }

    /// `(type) operand`.
    fn cast(&mut self, cx: Context, c: &mut Cursor<'a>) -> Option<Value> {
        let mut after = *c;
        let inside = after.group(k::LPAREN)?;
        let next = after.token();
        let surely = !matches!(next.class, Class::Punct | Class::End);
        let perhaps = matches!(
            next.sym,
            k::LPAREN
                | k::LBRACE
                | k::STAR
                | k::AMP
                | k::MINUS
                | k::PLUS
                | k::TILDE
                | k::BANG
                | k::SCOPE
                | k::INC
                | k::DEC
        );
        let ty = self.type_id(cx, inside).filter(|_| surely || perhaps)?;
        let is_vague =
            matches!(self.types.get(ty), Type::Foreign(..) | Type::Unknown | Type::Function(..) | Type::Array(..));
        if is_vague && !surely && next.sym != k::LBRACE {
            return None;
        }
        *c = after;
        if c.is(k::LBRACE) {
            self.initialise(cx, ty, c, next);
            return Some(self.postfix(cx, c, Value::object(ty)));
        }
        // `(void) name` refers to nothing.
        let is_void = self.types.get(ty) == Type::Builtin(k::VOID);
        let mut probe = *c;
        let is_name =
            probe.group(k::LPAREN).map_or_else(|| probe.name().is_some(), |mut it| it.name().is_some() && it.done());
        let is_idle = is_void && is_name && !matches!(probe.sym(), k::LPAREN | k::DOT | k::ARROW);
        let mark = self.mark(*c);
        let operand = self.branch(Some(!is_idle), |it| it.operand(cx, c));
        if is_void {
            self.discard(mark, c.at);
        }
        Some(self.converted(operand, ty, next))
    }

    fn converted(&mut self, operand: Value, ty: Ty, at: Token) -> Value {
        if !self.types.is_reference(ty) {
            self.construct(ty, &Call::with(&[operand]), at);
            self.destroy(ty, at);
        }
        let keeps = matches!(self.types.get(ty), Type::Builtin(_)) && matches!(operand.constant, Some(0 | 1));
        Value { constant: operand.constant.filter(|_| keeps), ..self.returned(ty, operand.runtime) }
    }

    fn primary(&mut self, cx: Context, c: &mut Cursor<'a>) -> Value {
        let at = c.token();
        match (at.class, at.sym) {
            (Class::Number | Class::Char | Class::String, _) | (_, k::TRUE | k::FALSE | k::NULLPTR) => {
                self.literal(cx, c)
            }
            (_, k::THIS) => {
                c.bump();
                let object = self.this_object(cx).ty;
                Value::temporary(self.types.make(Type::Pointer(object)), true)
            }
            (_, k::LPAREN) => {
                let inside = c.skip();
                if inside.is(k::LBRACE) {
                    self.block(cx, inside);
                    return Value::UNKNOWN;
                }
                self.whole(cx, inside)
            }
            (_, k::LBRACE) => {
                self.arguments(cx, c.skip());
                Value::UNKNOWN
            }
            (_, k::LBRACKET) => self.lambda(cx, c),
            (_, k::STATIC_CAST | k::CONST_CAST | k::DYNAMIC_CAST | k::REINTERPRET_CAST) => {
                c.bump();
                let ty = c.angles().map_or(Ty::UNKNOWN, |it| self.type_of_span(cx, it.unit, it.rest()));
                let inside = c.skip();
                let is_idle = self.types.get(ty) == Type::Builtin(k::VOID)
                    && !inside.tokens().iter().any(|it| it.sym == k::LPAREN);
                let operand = self.branch(Some(!is_idle), |it| it.whole(cx, inside));
                if at.sym == k::DYNAMIC_CAST {
                    self.use_type_information(ty, at);
                    self.use_type_information(operand.ty, at);
                }
                self.converted(operand, ty, at)
            }
            (_, k::TYPEID) => {
                c.bump();
                let ty = self.type_id(cx, c.skip()).unwrap_or_default();
                self.use_type_information(ty, at);
                Value::UNKNOWN
            }
            (_, k::REQUIRES)
                if matches!(c.ahead(1).sym, k::LPAREN | k::LBRACE) && self.source.language != crate::Language::C =>
            {
                c.bump();
                c.group(k::LPAREN);
                c.group(k::LBRACE);
                Value::UNKNOWN
            }
            (_, word) if word.is_builtin_type() || matches!(word, k::DECLTYPE | k::TYPENAME) => {
                let syntax = c.specifiers(k::NONE, self.symbols).ty;
                let ty = self.resolve(cx, c.unit, &syntax);
                self.temporary(cx, c, ty, at)
            }
            (_, k::SCOPE | k::OPERATOR) => self.named_operand(cx, c),
            _ if at.is_name() => self.named_operand(cx, c),
            _ => Value::UNKNOWN,
        }
    }

    pub(super) fn this_object(&mut self, cx: Context) -> Value {
        Value::object(if self.body.constant_this { self.types.make(Type::Const(cx.this)) } else { cx.this })
    }

    fn temporary(&mut self, cx: Context, c: &mut Cursor<'a>, ty: Ty, at: Token) -> Value {
        if !matches!(c.sym(), k::LPAREN | k::LBRACE) {
            return Value::UNKNOWN;
        }
        let given = self.initialise(cx, ty, c, at);
        self.destroy(ty, at);
        self.returned(ty, given.runtime && !self.types.is_class(ty))
    }

    fn named_operand(&mut self, cx: Context, c: &mut Cursor<'a>) -> Value {
        let is_address = c.unit.token(c.at.saturating_sub(1)).sym == k::AMP;
        let mut named = self.name(cx, c, Want::Anything);
        if c.is(k::SHL) && c.ahead(1).sym == k::LT {
            // A CUDA launch: `kernel<<<grid, block>>>(arguments)`.
            c.at += 2;
            let start = *c;
            while !c.done() && [0, 1, 2, 3].map(|by| c.ahead(by).sym) != [k::GT, k::GT, k::GT, k::LPAREN] {
                c.skip();
            }
            self.arguments(cx, Cursor { end: c.at, ..start });
            c.at = c.end.min(c.at + 3);
        }
        if let Meaning::Template(template, _) = named.meaning {
            named.meaning = Meaning::Type(self.unapplied(template));
        }
        match named.meaning {
            Meaning::Type(ty) => self.temporary(cx, c, ty, named.at),
            Meaning::Foreign(ty) if c.is(k::LBRACE) && !named.at.has(Token::CAPITALS) => {
                self.temporary(cx, c, ty, named.at)
            }
            Meaning::Functions(_) | Meaning::Foreign(_) | Meaning::Nothing if c.is(k::LPAREN) => {
                self.call_named(cx, named, c.skip())
            }
            Meaning::Variable(..) | Meaning::Functions(_)
                if !named.qualified && self.may_be_inherited(cx, named.name) =>
            {
                self.guessing(|it| match named.meaning {
                    Meaning::Variable(at, owner) => it.use_variable(at, owner, named.at),
                    _ => it.named_value(&named),
                });
                Value::UNKNOWN
            }
            Meaning::Extern(node, value) => {
                self.link(node, named.at, true);
                if let Some(list) = c.group(k::LPAREN) {
                    self.arguments(cx, list);
                }
                value
            }
            Meaning::Variable(at, owner) => {
                let mut value = self.use_variable(at, owner, named.at);
                if flag::is_non_static_member(at.decl.flags) && self.body.constant_this {
                    value.ty = self.types.make(Type::Const(value.ty));
                }
                // Reading a variable takes code; taking its address does not.
                self.body.runs_code |= self.mode.evaluated
                    && value.runtime
                    && !is_address
                    && matches!(self.types.shape(value.ty), Type::Builtin(_));
                value
            }
            // Only `&` makes a value of a non-static member function.
            Meaning::Functions(ref found)
                if !is_address && found.iter().all(|&it| flag::is_non_static_member(self.entity(it).flags)) =>
            {
                Value::UNKNOWN
            }
            _ => self.named_value(&named),
        }
    }

    /// A name that is not called.
    pub(super) fn named_value(&mut self, named: &Named<'a>) -> Value {
        match &named.meaning {
            Meaning::Value(value) if !matches!(self.types.get(value.ty), Type::Pack(_)) => return *value,
            Meaning::Functions(found) => {
                for &function in found.iter() {
                    if self.entity(function).instance.is_none() && !self.is_virtual(function) {
                        self.use_function(
                            function,
                            named.arguments.unwrap_or(List::EMPTY),
                            named.at,
                            found.len() == 1 && !self.incomplete,
                        );
                    }
                }
            }
            Meaning::Foreign(_) => match self.symbols.text(named.name) {
                "NULL" => return Value::temporary(self.types.builtin(k::NULLPTR), false),
                "cout" | "cerr" | "clog" => return Value::object(self.standard("std::ostream", &[])),
                "errno" => return Value::object(self.types.builtin(k::INT)),
                _ => {}
            },
            _ => {}
        }
        Value::UNKNOWN
    }

    fn allocation(&mut self, cx: Context, c: &mut Cursor<'a>) -> Value {
        let at = c.token();
        c.bump();
        if let Some(placement) = c.group(k::LPAREN) {
            self.guessing(|it| it.arguments(cx, placement));
        }
        let mut syntax = c.specifiers(k::NONE, self.symbols).ty;
        while syntax.base != Base::None && c.eat(k::STAR) {
            syntax.layers.push(Layer::Pointer);
        }
        let ty = self.resolve(cx, c.unit, &syntax);
        while let Some(length) = c.group(k::LBRACKET) {
            self.whole(cx, length);
        }
        if let Meaning::Functions(found) = self.in_class(ty, k::NEW, Want::Anything) {
            for &function in found.iter() {
                self.use_function(function, List::EMPTY, at, false);
            }
        }
        if !c.is(k::ASSIGN) {
            self.initialise(cx, ty, c, at);
        }
        self.runs_code();
        Value::temporary(self.types.make(Type::Pointer(ty)), true)
    }

    /// A lambda's body is a node of its own, because it is compiled only if something calls it.
    fn lambda(&mut self, mut cx: Context, c: &mut Cursor<'a>) -> Value {
        let (at, locals) = (c.token(), self.locals.len());
        for mut capture in c.skip().items() {
            capture.eat(k::AMP);
            let name = capture.sym();
            if capture.ahead(1).sym == k::ASSIGN {
                capture.at += 2;
                let value = Value { category: Category::Lvalue, ..self.whole(cx, capture) };
                self.locals.push((name, Meaning::Value(value)));
            }
        }
        let mut head = *c;
        if let Some(parameters) = head.angles() {
            self.locals.extend(
                parameters.tokens().iter().filter(|it| it.is_name()).map(|it| (it.sym, Meaning::Type(Ty::UNKNOWN))),
            );
        }
        let on_device = head.attributes(self.symbols) & (flag::DEVICE | flag::HOST) == flag::DEVICE;
        let parameters = head.group(k::LPAREN);
        head.item(&[k::LBRACE, k::SEMI, k::COMMA, k::ASSIGN]);
        let Some(body) = head.group(k::LBRACE) else {
            self.locals.truncate(locals);
            return Value::UNKNOWN;
        };
        *c = head;
        if !self.mode.evaluated {
            self.locals.truncate(locals);
            return Value::UNKNOWN;
        }
        cx.in_body = true;
        if let Some(list) = parameters {
            self.declare_parameters(cx, list);
        }
        let node = self.add_node(Job::Inner);
        self.link(node, at, false);
        let outer = (self.graph.current, self.mode, self.body);
        (self.graph.current, self.body) = (node, Body { result: Ty::UNKNOWN, ..self.body });
        self.mode.device |= on_device;
        self.block(cx, body);
        (self.graph.current, self.mode, self.body) = outer;
        self.locals.truncate(locals);
        Value::temporary(self.types.make(Type::Lambda(node)), false)
    }
}
