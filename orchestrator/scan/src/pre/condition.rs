//! The value of an `#if`, and whether the real compiler could disagree.

use super::macros::{Doubt, MacroId};
use super::reader::Reader;
use super::target;
use crate::facts::FailureKind;
use crate::lex::{Class, Token};
use crate::symbol::{Sym, k};

const MAX_DEPTH: usize = 256;

#[derive(Clone, Copy)]
struct Value {
    number: i64,
    unsigned: bool,
    doubt: bool,
    /// For a value in doubt: what it is no less than with any compiler.
    floor: Option<i64>,
}

impl Value {
    const UNKNOWN: Value = Value { number: 0, unsigned: false, doubt: true, floor: None };

    fn exact(number: i64) -> Value {
        Value { number, doubt: false, ..Value::UNKNOWN }
    }

    fn truth((truth, doubt): (bool, bool)) -> Value {
        Value { doubt, ..Value::exact(truth.into()) }
    }

    fn least(self) -> Option<i64> {
        if self.doubt { self.floor } else { Some(self.number) }
    }

    fn is_surely(self, truth: bool) -> bool {
        if self.doubt { truth && self.floor.is_some_and(|floor| floor > 0) } else { (self.number != 0) == truth }
    }

    /// Whether a compiler could disagree on its being zero.
    fn is_undecided(self) -> bool {
        !self.is_surely(true) && !self.is_surely(false)
    }

    /// Whether it is at least `margin` more than `other` with any compiler.
    fn surely_exceeds(self, other: Value, margin: i64) -> bool {
        !other.doubt && self.least().is_some_and(|least| least >= other.number.saturating_add(margin))
    }
}

#[derive(Clone, Copy)]
enum Item {
    Value(Value),
    Operator(Sym),
}

impl Reader<'_, '_> {
    /// The answer, and whether it is in doubt.
    pub(super) fn is_defined(&mut self, name: Sym) -> (bool, bool) {
        let id = self.pre.table.read(name);
        if let Some(definition) = self.shared.macros.get(id) {
            return (true, definition.doubt == Doubt::Existence);
        }
        if name.within(k::LINE, k::HAS_CPP_ATTRIBUTE) {
            return (true, false);
        }
        if id == MacroId::PERHAPS || id == MacroId::ABSENT {
            return (false, id == MacroId::PERHAPS);
        }
        let (table, symbols) = (&mut self.pre.table, &self.shared.symbols);
        let text = symbols.text(name);
        if !target::may_be_defined(text, |kind| table.read(kind) == MacroId::SET) {
            return (false, false);
        }
        let is_excluded = target::is_unknown_to_cl(text)
            && table.read(symbols.intern("__clang__")) == MacroId::ABSENT
            && table.read(symbols.intern("_MSC_VER")).is_defined();
        (false, !is_excluded)
    }

    pub(super) fn condition(&mut self, tokens: &[Token]) -> (bool, bool) {
        self.origin = tokens.iter().copied().find(|token| token.is_name()).unwrap_or(self.origin);
        self.in_condition = true;
        let items = self.isolated(tokens, |reader| std::iter::from_fn(|| reader.item()).collect::<Vec<_>>());
        self.in_condition = false;
        let mut rest = &items[..];
        match expression(&mut rest, 0, 0) {
            Some(value) => (value.number != 0, value.is_undecided() || !rest.is_empty()),
            None => {
                self.fail(FailureKind::NestingLimit, format!("the condition nests more than {MAX_DEPTH} deep"));
                (false, true)
            }
        }
    }

    fn item(&mut self) -> Option<Item> {
        let token = self.expanded()?;
        let text = self.shared.symbols.text(token.sym);
        let mut value = match (token.class, token.sym) {
            (Class::Number, _) => match integer(text) {
                Some(number) => Value { unsigned: text.contains(['u', 'U']), ..Value::exact(number) },
                None => Value::UNKNOWN,
            },
            (Class::Char, _) => match text.as_bytes() {
                [.., b'\'', byte, b'\''] => Value::exact((*byte).into()),
                _ => Value::UNKNOWN,
            },
            (_, k::AND) => return Some(Item::Operator(k::AND_AND)),
            (_, k::OR) => return Some(Item::Operator(k::OR_OR)),
            (_, k::NOT) => return Some(Item::Operator(k::BANG)),
            (_, k::TRUE | k::FALSE) => Value::truth((token.sym == k::TRUE, false)),
            (_, k::DEFINED) => {
                let name = if self.parenthesis_follows() { self.group().pop() } else { self.next() };
                Value::truth(self.is_defined(name?.sym))
            }
            (Class::Word, _) if self.parenthesis_follows() => {
                let inside = self.group();
                Value::truth(self.query(token.sym, &inside))
            }
            (Class::Word, name) => self.version(name).unwrap_or_else(|| Value::truth((false, self.is_defined(name).1))),
            _ => return Some(Item::Operator(token.sym)),
        };
        if token.has(Token::DOUBTFUL) {
            (value.doubt, value.floor) = (true, None);
        }
        Some(Item::Value(value))
    }

    fn version(&mut self, name: Sym) -> Option<Value> {
        let definition = self.shared.macros.get(self.pre.table.read(name))?;
        let Doubt::AtLeast(floor) = definition.doubt else { return None };
        let number = integer(self.shared.symbols.text(definition.body.first()?.sym))?;
        Some(Value { number, floor: Some(floor), ..Value::UNKNOWN })
    }

    fn group(&mut self) -> Vec<Token> {
        let mut depth = 0;
        let inside = |token: &Token| {
            depth += i32::from(token.sym == k::LPAREN) - i32::from(token.sym == k::RPAREN);
            depth > 0
        };
        std::iter::from_fn(|| self.next()).take_while(inside).skip(1).collect()
    }

    fn query(&mut self, name: Sym, inside: &[Token]) -> (bool, bool) {
        let symbols = &self.shared.symbols;
        let subject = inside.last().map_or("", |token| symbols.text(token.sym));
        match name {
            k::HAS_INCLUDE | k::HAS_INCLUDE_NEXT => match self.header(inside, name == k::HAS_INCLUDE_NEXT) {
                Some(include) if self.search(include.request).is_some() => (true, false),
                Some(include) if include.angled => {
                    let windows = self.is_defined(symbols.intern("_WIN32")).0;
                    target::has_header(symbols.text(include.request.name), windows)
                }
                found => (false, found.is_none()),
            },
            k::HAS_BUILTIN | k::HAS_ATTRIBUTE | k::HAS_CPP_ATTRIBUTE => {
                let gnu = self.is_defined(symbols.intern("__GNUC__")).0;
                target::has_feature(subject, gnu)
            }
            _ => (false, true),
        }
    }
}

pub(crate) fn integer(text: &str) -> Option<i64> {
    let digits = text.trim_end_matches(['u', 'U', 'l', 'L', 'z', 'Z']).replace('\'', "");
    let (radix, digits) = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &digits[2..]),
        [b'0', b'b' | b'B', ..] => (2, &digits[2..]),
        [b'0', ..] => (8, &digits[..]),
        _ => (10, &digits[..]),
    };
    u64::from_str_radix(digits, radix).ok().map(|number| number as i64)
}

fn take(items: &mut &[Item], operator: Sym) -> bool {
    matches!(items.first(), Some(&Item::Operator(first)) if first == operator) && items.split_off_first().is_some()
}

/// `None` if it nests too deeply.
fn expression(items: &mut &[Item], lowest: u8, depth: usize) -> Option<Value> {
    if depth > MAX_DEPTH {
        return None;
    }
    let mut left = match items.split_off_first() {
        Some(&Item::Value(value)) => value,
        Some(&Item::Operator(k::LPAREN)) => {
            let value = expression(items, 0, depth + 1)?;
            if take(items, k::RPAREN) { value } else { Value::UNKNOWN }
        }
        Some(&Item::Operator(operator @ (k::BANG | k::TILDE | k::MINUS | k::PLUS))) => {
            let value = expression(items, u8::MAX, depth + 1)?;
            match operator {
                k::BANG => Value::truth((value.number == 0, value.is_undecided())),
                k::TILDE => Value { number: !value.number, floor: None, ..value },
                k::MINUS => Value { number: value.number.wrapping_neg(), floor: None, ..value },
                _ => value,
            }
        }
        _ => Value::UNKNOWN,
    };
    while let Some(&Item::Operator(operator)) = items.first() {
        let Some(level) = crate::syntax::precedence(operator).filter(|&level| level >= lowest) else { break };
        *items = &items[1..];
        left = if operator == k::QUESTION {
            let yes = expression(items, 0, depth + 1)?;
            take(items, k::COLON);
            let no = expression(items, level, depth + 1)?;
            let chosen = if left.number != 0 { yes } else { no };
            if left.is_undecided() { Value { doubt: true, floor: None, ..chosen } } else { chosen }
        } else {
            binary(operator, left, expression(items, level + 1, depth + 1)?)
        };
    }
    Some(left)
}

fn binary(operator: Sym, left: Value, right: Value) -> Value {
    let (unsigned, doubt) = (left.unsigned || right.unsigned, left.doubt || right.doubt);
    let widen = |value: Value| if unsigned { i128::from(value.number as u64) } else { value.number.into() };
    let (a, b) = (widen(left), widen(right));
    let decided_by = |truth| doubt && !left.is_surely(truth) && !right.is_surely(truth);
    let (is_more, is_less) = (left.surely_exceeds(right, 1), right.surely_exceeds(left, 1));
    let number = match operator {
        k::AND_AND => return Value::truth((a != 0 && b != 0, decided_by(false))),
        k::OR_OR => return Value::truth((a != 0 || b != 0, decided_by(true))),
        k::EQ => return Value::truth((a == b, doubt && !is_more && !is_less)),
        k::NE => return Value::truth((a != b, doubt && !is_more && !is_less)),
        k::LT => return Value::truth((a < b, doubt && !is_less && !left.surely_exceeds(right, 0))),
        k::GE => return Value::truth((a >= b, doubt && !is_less && !left.surely_exceeds(right, 0))),
        k::GT => return Value::truth((a > b, doubt && !is_more && !right.surely_exceeds(left, 0))),
        k::LE => return Value::truth((a <= b, doubt && !is_more && !right.surely_exceeds(left, 0))),
        k::PLUS => a + b,
        k::MINUS => a - b,
        k::STAR => a.wrapping_mul(b),
        k::SLASH if b != 0 => a / b,
        k::PERCENT if b != 0 => a % b,
        k::SHL => a << (b & 63),
        k::SHR => a >> (b & 63),
        k::AMP => a & b,
        k::PIPE => a | b,
        k::CARET => a ^ b,
        k::COMMA => b,
        _ => return Value::UNKNOWN,
    };
    // As in `__GNUC__ * 100 + __GNUC_MINOR__`.
    let floor = match (operator, left.least(), right.least()) {
        (k::PLUS, Some(a), Some(b)) => a.checked_add(b),
        (k::STAR, Some(a @ 0..), Some(b @ 0..)) => a.checked_mul(b),
        _ => None,
    };
    Value { number: number as i64, unsigned, doubt, floor }
}
