//! Operators and what follows an operand.

use super::call::Dispatch;
use super::name::Named;
use super::overload::Call;
use super::statement::taken;
use super::ty::{Ty, Type};
use super::{Category, Context, Meaning, Resolver, Value, Want, algebra};
use crate::lex::Token;
use crate::symbol::{Sym, k};
use crate::syntax::{Cursor, What, flag, precedence};

impl<'a> Resolver<'a> {
    pub(super) fn expression(&mut self, cx: Context, c: &mut Cursor<'a>) -> Value {
        self.binary(cx, c, 0)
    }

    /// Stops at a comma.
    pub(super) fn assignment(&mut self, cx: Context, c: &mut Cursor<'a>) -> Value {
        self.binary(cx, c, 1)
    }

    /// Tokens that fit no grammar still count as uses, though never as certain ones.
    pub(super) fn unparsed(&mut self, cx: Context, mut c: Cursor<'a>) {
        while !c.done() {
            let start = c.at;
            self.guessing(|it| it.assignment(cx, &mut c));
            if c.at == start {
                c.bump();
            }
        }
    }

    pub(super) fn whole(&mut self, cx: Context, mut c: Cursor<'a>) -> Value {
        let value = self.expression(cx, &mut c);
        self.unparsed(cx, c);
        if c.done() { value } else { Value::UNKNOWN }
    }

    fn binary(&mut self, cx: Context, c: &mut Cursor<'a>, lowest: u8) -> Value {
        let (first, start, mark) = (c.token(), c.at, self.mark(*c));
        let walk = |it: &mut Self| {
            let mut left = it.unary(cx, c);
            loop {
                let ((operator, length), at) = (c.operator(), c.token());
                let Some(level) = precedence(operator).filter(|&level| level >= lowest) else { return left };
                if operator == k::COMMA {
                    it.discard(mark, c.at);
                }
                let middle = c.at;
                c.at += length;
                left = match operator {
                    k::QUESTION => it.choice(cx, c, left, at),
                    k::AND_AND | k::OR_OR => it.logical(cx, c, left, at),
                    _ => {
                        let right = it.binary(cx, c, if level == 1 { 1 } else { level + 1 });
                        it.infix(cx, operator, left, right, at)
                    }
                };
                let operands =
                    (Cursor { at: start, end: middle, ..*c }, Cursor { at: middle + length, end: c.at, ..*c });
                let folds = algebra::may_fold(operands.0, operator, operands.1);
                left.runtime &= !folds;
                if folds
                    || (!left.runtime
                        && matches!(operator, k::AND_AND | k::OR_OR | k::STAR | k::AMP | k::PIPE | k::PERCENT))
                {
                    it.discard(mark, c.at);
                }
            }
        };
        self.nested(first, walk).unwrap_or_else(|| {
            c.at = c.end;
            Value::UNKNOWN
        })
    }

    /// A value used as a condition.
    pub(super) fn test(&mut self, value: Value, at: Token) {
        let boolean = self.types.builtin(k::BOOL);
        self.use_conversions(value, boolean, at);
    }

    /// An operand that is evaluated when `condition` is as `wanted`, and whether it may be and then not return.
    fn arm(&mut self, condition: Value, wanted: bool, walk: impl FnOnce(&mut Self) -> Value) -> (Value, bool) {
        self.branch(taken(condition, wanted), |it| (walk(it), it.body.jumped && it.mode.evaluated))
    }

    fn choice(&mut self, cx: Context, c: &mut Cursor<'a>, condition: Value, at: Token) -> Value {
        self.test(condition, at);
        let (yes, yes_jumps) = self.arm(condition, true, |it| it.expression(cx, c));
        c.eat(k::COLON);
        let (no, no_jumps) = self.arm(condition, false, |it| it.assignment(cx, c));
        self.body.jumped |= if condition.runtime { yes_jumps && no_jumps } else { yes_jumps || no_jumps };
        let same = self.types.bare(yes.ty) == self.types.bare(no.ty);
        let runtime = yes.runtime && no.runtime;
        let category = if yes.category == no.category { yes.category } else { Category::Temporary };
        let ty = match (self.types.shape(yes.ty), self.types.shape(no.ty)) {
            _ if same => yes.ty,
            (Type::Pointer(_), Type::Builtin(_)) => yes.ty,
            (Type::Builtin(_), Type::Pointer(_)) => no.ty,
            (Type::Array(..), Type::Array(..) | Type::Pointer(_)) => self.types.decayed(yes.ty),
            (Type::Builtin(_), Type::Builtin(_)) => self.types.builtin(k::NONE),
            _ => Ty::UNKNOWN,
        };
        Value { ty, category, runtime, constant: None }
    }

    fn logical(&mut self, cx: Context, c: &mut Cursor<'a>, left: Value, at: Token) -> Value {
        let goes_on = at.sym == k::AND_AND;
        let level = precedence(at.sym).unwrap_or(0) + 1;
        let (right, jumps) = self.arm(left, goes_on, |it| it.binary(cx, c, level));
        self.body.jumped |= jumps && !left.runtime;
        self.test(left, at);
        self.test(right, at);
        let ty = self.types.builtin(k::BOOL);
        let (left_truth, right_truth) = (left.constant.map(|it| it != 0), right.constant.map(|it| it != 0));
        let (runtime, constant) = match (left_truth, right_truth) {
            _ if left_truth == Some(!goes_on) || right_truth == Some(!goes_on) => (false, Some(i64::from(!goes_on))),
            (Some(_), Some(_)) => (false, Some(i64::from(goes_on))),
            _ => ((left.runtime || left_truth.is_some()) && (right.runtime || right_truth.is_some()), None),
        };
        Value { ty, category: Category::Temporary, runtime, constant }
    }

    fn infix(&mut self, cx: Context, operator: Sym, left: Value, right: Value, at: Token) -> Value {
        match operator {
            k::COMMA => return right,
            k::DOT_STAR | k::ARROW_STAR => return Value::object(Ty::UNKNOWN),
            k::ASSIGN => {
                self.assign(left, right, at);
                return Value { runtime: right.runtime, ..left };
            }
            _ => {}
        }
        if let Some(value) = self.operator(Some(cx), operator, left, &[right], at) {
            return value;
        }
        let compares = operator.within(k::LT, k::NE);
        if compares {
            // C++20 rewrites a comparison to `==` or `<=>`, with the operands in either order.
            let rewritten = if matches!(operator, k::EQ | k::NE) { k::EQ } else { k::SPACESHIP };
            self.guessing(|it| {
                it.operator(Some(cx), rewritten, left, &[right], at)
                    .or_else(|| it.operator(Some(cx), rewritten, right, &[left], at))
            });
        }
        let is_integer =
            |value: Value| !matches!(self.types.shape(value.ty), Type::Builtin(k::FLOAT | k::DOUBLE | k::LDOUBLE));
        let constant = match (left.constant, right.constant) {
            (Some(a @ 0..), Some(b @ 0..)) if compares || is_integer(left) && is_integer(right) => {
                algebra::fold(a, operator, b)
            }
            _ => None,
        };
        let runtime = match (left.runtime, right.runtime) {
            (true, false) => self.stays_runtime(left, operator, right),
            (false, true) if matches!(operator, k::LT | k::LE) => {
                self.stays_runtime(right, if operator == k::LT { k::GT } else { k::GE }, left)
            }
            (false, true) if matches!(operator, k::GT | k::GE) => {
                self.stays_runtime(right, if operator == k::GT { k::LT } else { k::LE }, left)
            }
            (false, true) => self.stays_runtime(right, operator, left),
            (both, _) => both,
        };
        let (a, b) = (self.types.bare(left.ty), self.types.bare(right.ty));
        let ty = match (self.types.get(a), self.types.get(b)) {
            _ if operator.within(k::ADD_ASSIGN, k::SHR_ASSIGN) || self.is_stream(a) && !compares => {
                return Value { runtime, ..left };
            }
            _ if compares => self.types.builtin(k::BOOL),
            _ if operator == k::PLUS && (self.is_string(a) || self.is_string(b)) => {
                if self.is_string(a) {
                    a
                } else {
                    b
                }
            }
            (Type::Pointer(_) | Type::Array(..), Type::Builtin(_) | Type::Enum(_)) => self.types.decayed(left.ty),
            (Type::Pointer(_) | Type::Array(..), Type::Unknown) if operator == k::PLUS => self.types.decayed(left.ty),
            (
                Type::Builtin(k::INT | k::UINT | k::LONG | k::ULONG | k::LLONG | k::ULLONG | k::DOUBLE | k::FLOAT),
                Type::Builtin(other),
            ) if a == b || other == k::INT => a,
            (Type::Builtin(_) | Type::Enum(_), Type::Builtin(_) | Type::Enum(_))
            | (Type::Pointer(_), Type::Pointer(_)) => self.types.builtin(k::NONE),
            _ => return Value { runtime, ..Value::UNKNOWN },
        };
        Value { ty, category: Category::Temporary, runtime, constant }
    }

    /// `x & 0` and `x * 0` fold, and so does a comparison with the end of a type's range, like `unsigned_x < 0`.
    fn stays_runtime(&self, variable: Value, operator: Sym, other: Value) -> bool {
        let ty = self.types.shape(variable.ty);
        let is_signed = matches!(ty, Type::Builtin(k::INT | k::LONG | k::LLONG | k::DOUBLE | k::FLOAT));
        let is_wide = is_signed || matches!(ty, Type::Builtin(k::UINT | k::ULONG | k::ULLONG));
        match (operator, other.constant) {
            (k::PIPE, _) | (k::SLASH | k::SHL | k::SHR, Some(0)) => false,
            (_, constant) if ty == Type::Builtin(k::BOOL) => {
                matches!((operator, constant), (k::EQ | k::NE, Some(0 | 1)))
            }
            (k::EQ | k::NE, Some(number)) if !is_wide => (0..127).contains(&number),
            (k::AMP | k::STAR | k::PERCENT, constant) => {
                constant.is_some_and(|number| number > 1 || (number == 1 && operator != k::PERCENT))
            }
            (k::LT | k::GE, Some(0) | None) => is_signed,
            (k::LT | k::GE | k::GT | k::LE, Some(number)) => {
                (0..if is_wide { i32::MAX.into() } else { 127 }).contains(&number)
            }
            (k::GT | k::LE, None) => false,
            _ => true,
        }
    }

    pub(super) fn pointee(&mut self, ty: Ty) -> Ty {
        match self.types.shape(ty) {
            Type::Pointer(target) | Type::Array(target, _) => target,
            _ => self.foreign_element(ty),
        }
    }

    pub(super) fn prefix(&mut self, cx: Context, operand: Value, at: Token) -> Value {
        if at.sym != k::AMP
            && let Some(value) = self.operator(Some(cx), at.sym, operand, &[], at)
        {
            return value;
        }
        match at.sym {
            k::STAR => Value { ty: self.pointee(operand.ty), runtime: operand.runtime, ..Value::UNKNOWN },
            k::AMP if operand.ty == Ty::UNKNOWN => Value::UNKNOWN,
            k::AMP => Value::temporary(self.types.make(Type::Pointer(operand.ty)), false),
            k::BANG => {
                self.test(operand, at);
                let constant = operand.constant.map(|number| i64::from(number == 0));
                let runtime = operand.runtime && !matches!(self.types.shape(operand.ty), Type::Array(..));
                Value { constant, ..Value::temporary(self.types.builtin(k::BOOL), runtime) }
            }
            k::INC | k::DEC => operand,
            _ => match self.types.shape(operand.ty) {
                Type::Builtin(k::BOOL | k::CHAR | k::SCHAR | k::UCHAR | k::SHORT | k::USHORT) | Type::Enum(_) => {
                    Value::temporary(self.types.builtin(k::NONE), operand.runtime)
                }
                _ => Value::temporary(self.types.bare(operand.ty), operand.runtime),
            },
        }
    }

    pub(super) fn postfix(&mut self, cx: Context, c: &mut Cursor<'a>, mut value: Value) -> Value {
        loop {
            let at = c.token();
            value = match at.sym {
                _ if !self.spend(1, at) => return value,
                k::LPAREN => {
                    let (arguments, open) = self.arguments(cx, c.skip());
                    self.call_value(value, &Call { open, ..Call::with(&arguments) }, at)
                }
                k::LBRACKET => {
                    let index = self.whole(cx, c.skip());
                    match self.types.shape(value.ty) {
                        Type::Class(..) => self.operator(None, k::INDEX, value, &[index], at).unwrap_or(Value::UNKNOWN),
                        Type::Foreign(..) => self.foreign_member(value, k::INDEX, None, at),
                        _ => Value {
                            ty: self.pointee(value.ty),
                            runtime: value.runtime || index.runtime,
                            ..Value::UNKNOWN
                        },
                    }
                }
                k::INC | k::DEC => {
                    c.bump();
                    let marker = Value::temporary(self.types.builtin(k::INT), false);
                    self.operator(Some(cx), at.sym, value, &[marker], at).unwrap_or(value)
                }
                k::DOT | k::ARROW => {
                    c.bump();
                    let object = if at.sym == k::ARROW { self.arrow(value, at) } else { value };
                    self.member(cx, c, object, at.sym == k::DOT)
                }
                _ => return value,
            };
        }
    }

    fn arrow(&mut self, mut value: Value, at: Token) -> Value {
        for _ in 0..4 {
            if self.types.is_class(value.ty) {
                value = self.operator(None, k::ARROW, value, &[], at).unwrap_or(Value::UNKNOWN);
            }
        }
        Value { ty: self.pointee(value.ty), runtime: value.runtime, ..Value::UNKNOWN }
    }

    fn member(&mut self, cx: Context, c: &mut Cursor<'a>, object: Value, dotted: bool) -> Value {
        if let Some(value) = self.kernel_launch(cx, c, object) {
            return value;
        }
        let before = c.unit.token(c.at.saturating_sub(2));
        let named = self.member_name(cx, c, object.ty);
        let is_static = match &named.meaning {
            Meaning::Variable(field, _) => field.decl.has(flag::STATIC),
            Meaning::Functions(found) => found.iter().any(|&it| self.entity(it).has(flag::STATIC)),
            other => matches!(other, Meaning::Value(_)),
        };
        if is_static {
            self.discard_object(before);
        }
        if let Meaning::Variable(field, owner) = named.meaning {
            let value = self.use_variable(field, owner, named.at);
            let ty = if self.types.is_const(object.ty) && !is_static {
                self.types.make(Type::Const(value.ty))
            } else {
                value.ty
            };
            return Value { ty, runtime: value.runtime && (object.runtime || is_static), ..value };
        }
        if let Meaning::Value(value) = named.meaning {
            return value;
        }
        let Some(list) = c.group(k::LPAREN) else { return self.foreign_member(object, named.name, None, named.at) };
        let (arguments, open) = self.arguments(cx, list);
        let call = Call { open, ..Call::with(&arguments) };
        if dotted
            && matches!(named.meaning, Meaning::Functions(ref found) if found.iter().any(|&it| self.is_virtual(it)))
            && self.is_whole_object(cx, before, object)
        {
            // The compiler knows the dynamic type, and may call the function directly.
            return self.guessing(|it| it.call_member(object, &named, &call, Dispatch::Direct));
        }
        self.call_member(object, &named, &call, Dispatch::Dynamic)
    }

    /// Whether the operand that ends with `last` is a temporary, or a variable that is no reference.
    fn is_whole_object(&mut self, cx: Context, last: Token, object: Value) -> bool {
        object.category == Category::Temporary
            || match self.unqualified(cx, last.sym, Want::Anything) {
                Meaning::Variable(at, _) => {
                    matches!(&at.decl.what, What::Variable(ty, _) if ty.layers.is_empty())
                }
                _ => false,
            }
    }

    /// What a range-based `for` gives.
    pub(super) fn element(&mut self, range: Value, at: Token) -> Value {
        if !self.types.is_class(range.ty) {
            return Value::object(self.pointee(range.ty));
        }
        let mut iterator = Value::UNKNOWN;
        for name in ["end", "begin"].map(|name| self.symbols.intern(name)) {
            let meaning = self.in_class(range.ty, name, Want::Anything);
            let named = Named { meaning, name, at, qualified: false, arguments: None };
            iterator = self.call_member(range, &named, &Call::with(&[]), Dispatch::Dynamic);
        }
        iterator.category = Category::Lvalue;
        self.guessing(|it| {
            it.operator(None, k::INC, iterator, &[], at);
            it.operator(None, k::NE, iterator, &[iterator], at);
            it.operator(None, k::STAR, iterator, &[], at).unwrap_or_else(|| Value::object(it.pointee(iterator.ty)))
        })
    }
}
