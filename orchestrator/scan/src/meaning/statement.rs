//! Function bodies and statements.
//!
//! Compilers drop dead code even without optimising. So a use is certain only where the scan knows that control can
//! get there: each statement says whether it surely lets control pass to the next.

use super::entity::{Candidate, function_syntax};
use super::lifetime::Special;
use super::ty::{List, Ty, Type};
use super::{Body, Category, Context, Resolver, Value};
use crate::symbol::k;
use crate::syntax::{Cursor, flag, qualifier};

/// Whether the branch for `wanted` is compiled, if that is known.
pub(super) fn taken(condition: Value, wanted: bool) -> Option<bool> {
    condition.constant.map(|number| (number != 0) == wanted).or(condition.runtime.then_some(true))
}

impl<'a> Resolver<'a> {
    pub(super) fn function_body(&mut self, function: Candidate, arguments: List) {
        let entity = self.entity(function);
        let Some((at, syntax)) = entity.definition.and_then(|at| Some((at, function_syntax(at)?))) else { return };
        let cx = Context { in_body: true, ..self.context(at, function.owner, arguments) };
        let is_plain = !entity.has(flag::TEMPLATED) && !at.decl.has(flag::MEMBER);
        self.body = Body {
            function: Some(function),
            arguments,
            horizon: is_plain.then_some(at.order),
            result: self.result(function, arguments),
            constant_this: entity.qualifiers & qualifier::CONST != 0,
            ..Body::default()
        };
        self.mode.device = entity.has(flag::KERNEL) || entity.flags & (flag::DEVICE | flag::HOST) == flag::DEVICE;
        self.declare_parameters(cx, at.cursor(syntax.parameters));
        if entity.has(flag::DEFAULTED) && matches!(entity.name, k::CONSTRUCTOR | k::ASSIGN) {
            return self.implicit_body(cx.this, self.special_of(&entity));
        }
        match entity.name {
            k::CONSTRUCTOR => {
                self.branch(Some(true), |it| it.initialise_members(cx, at.cursor(syntax.initialisers), at.token()))
            }
            k::DESTRUCTOR => self.implicit_body(cx.this, Special::Destroy),
            _ => {}
        }
        self.block(cx, at.cursor(syntax.body));
    }

    pub(super) fn block(&mut self, cx: Context, c: Cursor<'a>) -> bool {
        self.statements(cx, c, false)
    }

    fn statements(&mut self, cx: Context, mut c: Cursor<'a>, is_switch: bool) -> bool {
        let (locals, entry, mut passes) = (self.locals.len(), self.mode.certain, true);
        let (objects, mut returns) = (self.objects.len(), false);
        while !c.done() && self.failure.is_none() {
            passes |= is_switch && matches!(c.sym(), k::CASE | k::DEFAULT);
            self.mode.certain = entry && passes;
            let start = c.at;
            let is_return = passes && c.is(k::RETURN);
            passes &= self.statement(cx, &mut c);
            returns = is_return;
            if c.at == start {
                c.bump();
            }
        }
        self.locals.truncate(locals);
        self.mode.certain = entry;
        for (class, at) in self.objects.split_off(objects) {
            // An object that is returned may be made in the caller's place, and is then destroyed there.
            let may_be_result = [class, Ty::UNKNOWN].contains(&self.types.bare(self.body.result));
            if !is_switch && (passes || returns) && !may_be_result {
                self.end_lifetime(class, at, true);
            }
        }
        passes
    }

    fn statement(&mut self, cx: Context, c: &mut Cursor<'a>) -> bool {
        self.nested(c.token(), |it| it.labelled(cx, c)).unwrap_or_else(|| {
            c.at = c.end;
            false
        })
    }

    fn labelled(&mut self, cx: Context, c: &mut Cursor<'a>) -> bool {
        loop {
            if c.is(k::CASE) || (c.ahead(1).sym == k::COLON && (c.is(k::DEFAULT) || c.token().is_name())) {
                c.until(&[k::COLON]);
                c.bump();
            } else if (c.is(k::LBRACKET) && c.ahead(1).sym == k::LBRACKET)
                || (c.is(k::ATTRIBUTE) && c.ahead(1).sym == k::LPAREN)
            {
                c.eat(k::ATTRIBUTE);
                c.skip();
            } else {
                break;
            }
        }
        let locals = self.locals.len();
        let passes = match c.sym() {
            k::LBRACE => self.block(cx, c.skip()),
            k::IF => self.conditional(cx, c),
            k::FOR | k::WHILE => self.repetition(cx, c),
            k::DO => {
                c.bump();
                let body = *c;
                let passes = self.statement(cx, c) || breaks(body, c.at);
                c.eat(k::WHILE);
                self.branch(passes.then_some(true), |it| it.condition(cx, c.skip()));
                c.eat(k::SEMI);
                passes
            }
            k::SWITCH => self.switch(cx, c),
            k::TRY => {
                c.bump();
                self.statement(cx, c)
            }
            k::CATCH => {
                // A handler is dropped when nothing in its block can throw.
                c.bump();
                self.declare_parameters(cx, c.skip());
                self.guessing(|it| it.statement(cx, c));
                true
            }
            _ => return self.simple(cx, c),
        };
        self.locals.truncate(locals);
        passes
    }

    fn switch(&mut self, cx: Context, c: &mut Cursor<'a>) -> bool {
        c.bump();
        let subject = self.condition(cx, c.skip());
        let body = *c;
        // Test macros wrap one statement in `switch (0) case 0: default:`, to keep an `else` from binding to it.
        if always_enters(body) {
            return self.statement(cx, c) || breaks(body, c.at);
        }
        let passes = self.branch(subject.runtime.then_some(true), |it| match c.group(k::LBRACE) {
            Some(cases) => it.statements(cx, cases, true),
            None => it.statement(cx, c),
        });
        let covers_all = Cursor { end: c.at, ..body }.tokens().iter().any(|token| token.sym == k::DEFAULT);
        subject.runtime && (passes || !covers_all || breaks(body, c.at))
    }

    fn simple(&mut self, cx: Context, c: &mut Cursor<'a>) -> bool {
        let (first, start) = (c.token(), c.at);
        self.body.jumped = false;
        match first.sym {
            k::SEMI => {}
            k::RETURN | k::CO_RETURN => {
                c.bump();
                let result = self.body.result;
                if c.is(k::LBRACE) {
                    self.copy_initialise(cx, result, c);
                } else if !c.is(k::SEMI) {
                    let is_local = c.ahead(1).sym == k::SEMI && self.locals.iter().any(|local| local.0 == c.sym());
                    let value = self.expression(cx, c);
                    self.pass(
                        if is_local { Value { category: Category::Moved, ..value } } else { value },
                        result,
                        first,
                    );
                }
                self.body.jumped = true;
            }
            k::BREAK | k::CONTINUE | k::GOTO | k::STATIC_ASSERT | k::ASM => {
                c.until(&[k::SEMI]);
                self.body.jumped = matches!(first.sym, k::BREAK | k::CONTINUE | k::GOTO);
            }
            k::USING | k::NAMESPACE => self.local_using(cx, c.until(&[k::SEMI])),
            _ if self.local_declaration(cx, c).is_some() => {}
            _ => {
                let mark = self.mark(*c);
                self.expression(cx, c);
                self.discard(mark, c.at);
            }
        }
        if c.at == start && !c.is(k::SEMI) {
            c.bump();
            return false;
        }
        // What follows an undefined macro without a semicolon is governed by it, for all that is known.
        (c.eat(k::SEMI) || c.done() || self.after_macro(cx, c)) && !self.body.jumped
    }

    fn after_macro(&mut self, cx: Context, c: &mut Cursor<'a>) -> bool {
        // A run of such macros must not count as nesting.
        if self.nesting > super::MAX_NESTING / 10 {
            return false;
        }
        if c.token().class == crate::lex::Class::Punct && !c.is(k::LBRACE) {
            let rest = c.until(&[k::SEMI, k::LBRACE]);
            self.unparsed(cx, rest);
        } else {
            self.guessing(|it| it.statement(cx, c));
        }
        true
    }

    /// With any statement before it.
    fn condition(&mut self, cx: Context, mut c: Cursor<'a>) -> Value {
        let mut value = Value::UNKNOWN;
        while !c.done() {
            let (mut part, at) = (c.until(&[k::SEMI]), c.token());
            c.bump();
            // `a * b` and `a && b` would pass for declarations.
            let declares = { part }.until(&[k::ASSIGN, k::LBRACE]).end < part.end || at.sym == k::SEMI;
            value = declares
                .then(|| self.local_declaration(cx, &mut part))
                .flatten()
                .unwrap_or_else(|| self.expression(cx, &mut part));
            if !part.done() {
                self.unparsed(cx, part);
                value = Value::UNKNOWN;
            }
        }
        // An object is tested by a call, however constant it is. Test frameworks declare one in each condition.
        let boolean = self.types.builtin(k::BOOL);
        let tests = self.conversion_functions(value, boolean);
        value.runtime |= !tests.is_empty() && tests.iter().all(|&test| !self.entity(test).has(flag::CONSTEXPR));
        value
    }

    fn conditional(&mut self, cx: Context, c: &mut Cursor<'a>) -> bool {
        let mode = self.mode;
        // Does a branch that is surely compiled let control pass? Does every branch that may be?
        let (mut one_passes, mut all_pass, mut surely) = (false, true, true);
        loop {
            c.bump();
            let is_constexpr = c.eat(k::CONSTEXPR);
            let (at, mark) = (c.token(), self.mark(*c));
            let mut condition = if is_constexpr {
                self.unevaluated(|it| it.condition(cx, c.skip()))
            } else {
                self.condition(cx, c.skip())
            };
            self.test(condition, at);
            condition.runtime &= !is_constexpr && !matches!(self.types.shape(condition.ty), Type::Array(..));
            let (yes, no) = (taken(condition, true), taken(condition, false));
            let passes = self.branch(yes, |it| it.statement(cx, c));
            one_passes |= passes && surely && yes == Some(true);
            all_pass &= passes || yes == Some(false) || !self.mode.evaluated;
            surely &= no == Some(true);
            self.mode.certain &= no == Some(true);
            self.mode.evaluated &= no != Some(false);
            let has_else = c.eat(k::ELSE);
            if !has_else {
                self.discard(mark, c.at);
            }
            if !has_else || !c.is(k::IF) {
                let passes = !has_else || self.statement(cx, c);
                all_pass &= passes || !self.mode.evaluated;
                self.mode = mode;
                return one_passes || (passes && surely) || all_pass;
            }
        }
    }

    fn repetition(&mut self, cx: Context, c: &mut Cursor<'a>) -> bool {
        let is_for = c.is(k::FOR);
        c.bump();
        let mut head = c.skip();
        let mut step = Cursor { at: head.end, ..head };
        let mut condition = Value::object(Ty::UNKNOWN);
        if !is_for {
            condition = self.condition(cx, head);
        } else if { head }.until(&[k::SEMI]).end == head.end {
            self.range_variable(cx, head);
        } else {
            self.statement(cx, &mut head);
            let test = head.until(&[k::SEMI]);
            condition =
                if test.done() { Value { constant: Some(1), ..Value::UNKNOWN } } else { self.condition(cx, test) };
            head.bump();
            step = head;
        }
        let body = *c;
        let passes = self.branch(taken(condition, true), |it| it.statement(cx, c));
        self.branch(taken(condition, true).filter(|&taken| passes || !taken), |it| it.expression(cx, &mut step));
        taken(condition, false) == Some(true) || breaks(body, c.at)
    }
}

/// Whether the tokens up to `end` have a `break` that is not an inner loop's or switch's.
fn breaks(start: Cursor, end: u32) -> bool {
    let mut c = Cursor { end, ..start };
    while !c.done() && !c.is(k::BREAK) {
        let is_inner = matches!(c.sym(), k::FOR | k::WHILE | k::DO | k::SWITCH);
        c.bump();
        if is_inner {
            c.group(k::LPAREN);
            if c.group(k::LBRACE).is_none() {
                c.until(&[k::SEMI]);
            }
        }
    }
    !c.done()
}

/// Whether a switch's body is one statement with the label `default`, which any value leads to.
fn always_enters(mut body: Cursor) -> bool {
    let mut has_default = false;
    while matches!(body.sym(), k::CASE | k::DEFAULT) {
        has_default |= body.is(k::DEFAULT);
        body.until(&[k::COLON]);
        body.bump();
    }
    has_default
}
