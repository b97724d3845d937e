//! Operations that a compiler may fold although their operands are not constants.

use crate::lex::{Class, Token};
use crate::symbol::{Sym, k};
use crate::syntax::Cursor;

/// How much of an operand is looked at, which keeps a long chain of operators from taking quadratic time.
const MAX_TOKENS: usize = 64;

pub(super) fn may_fold(left: Cursor, operator: Sym, right: Cursor) -> bool {
    let compares = operator.within(k::LT, k::NE);
    let masks = matches!(operator, k::AMP | k::PERCENT | k::SHR | k::SLASH);
    // `x != x`, `n + 1 > n` and `n < 1 && n > 2`.
    let cancels = compares || masks || matches!(operator, k::MINUS | k::CARET | k::AND_AND | k::OR_OR);
    if cancels && names(left).next().is_some() && names(left).eq(names(right)) {
        return true;
    }
    // `(n & 1) == 2` and `(n * 2) & 1`. A test for zero folds only if the operand itself does.
    let is_zero = |side: Cursor| matches!(side.tokens(), [only] if only.sym == k::ZERO);
    let tests_zero = matches!(operator, k::EQ | k::NE) && (is_zero(left) || is_zero(right));
    (compares || masks) && !tests_zero && (is_restricted(left) || is_restricted(right))
}

/// For operands that are not negative. `None` if the result could depend on their types.
pub(super) fn fold(a: i64, operator: Sym, b: i64) -> Option<i64> {
    let number = match operator {
        k::EQ => i64::from(a == b),
        k::NE => i64::from(a != b),
        k::LT => i64::from(a < b),
        k::GT => i64::from(a > b),
        k::LE => i64::from(a <= b),
        k::GE => i64::from(a >= b),
        k::PLUS => a.checked_add(b)?,
        k::MINUS => a - b,
        k::STAR => a.checked_mul(b)?,
        k::SLASH => a.checked_div(b)?,
        k::PERCENT => a.checked_rem(b)?,
        k::SHL if b < 31 => a.checked_mul(1 << b)?,
        k::SHR if b < 31 => a >> b,
        k::AMP => a & b,
        k::PIPE => a | b,
        _ => return None,
    };
    (0..=i32::MAX.into()).contains(&number).then_some(number)
}

fn names(operand: Cursor) -> impl Iterator<Item = Sym> {
    operand.tokens().iter().take(MAX_TOKENS).filter(|token| token.is_name()).map(|token| token.sym)
}

/// Whether an operator in it leaves only some of its type's values possible.
fn is_restricted(mut operand: Cursor) -> bool {
    let mut last = Token::END;
    for _ in 0..MAX_TOKENS {
        let (token, (operator, _)) = (operand.token(), operand.operator());
        let follows_operand =
            last.is_name() || last.class == Class::Number || matches!(last.sym, k::RPAREN | k::RBRACKET);
        if operand.done() {
            return false;
        } else if follows_operand
            && matches!(operator, k::AMP | k::PIPE | k::STAR | k::SLASH | k::PERCENT | k::SHL | k::SHR)
        {
            return true;
        } else if token.sym == k::LBRACKET || (token.sym == k::LPAREN && last.is_name()) {
            operand.skip();
        } else {
            operand.bump();
        }
        last = operand.unit.token(operand.at - 1);
    }
    true
}
