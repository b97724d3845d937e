//! The static variables of inline functions, of which each DLL gets its own.

use super::Resolver;
use super::graph::Job;
use super::ty::{Ty, Type};
use crate::lex::Token;
use crate::symbol::{Sym, k};
use crate::syntax::{Cursor, flag};

/// Beside these, a variable is only read, unless the operator on its other side writes it.
const READING: [&str; 14] = ["==", "!=", "<", ">", "<=", ">=", "+", "-", "*", "/", "%", "!", "->", "["];

impl Resolver<'_> {
    pub(super) fn local_singleton(&mut self, at: Token, ty: Ty, after: Cursor<'_>) {
        let Some(entity) = self.body.function.map(|function| self.entity(function)) else { return };
        if entity.has(flag::INLINE | flag::TEMPLATED) && !self.is_internal(entity.flags, entity.first.owner) {
            let name = format!("{}::{}", self.body_name().unwrap_or_default(), self.symbols.text(at.sym));
            let annotated = self.is_shared_between_binaries(entity.flags);
            let is_written_once = self.is_only_read(at.sym, ty, after);
            let node = self.add_node(Job::Singleton { name, at, annotated, is_written_once });
            self.link(node, at, true);
        }
    }

    /// Whether a number, or a pointer to something constant, is surely not changed from `after` to the end of its block.
    fn is_only_read(&self, name: Sym, ty: Ty, after: Cursor<'_>) -> bool {
        let is_plain = match self.types.shape(ty) {
            Type::Pointer(target) => self.types.is_const(target),
            shape => matches!(shape, Type::Builtin(_)),
        };
        let result = self.body.result;
        let returns_copy = result != Ty::UNKNOWN && !self.types.is_reference(result);
        let is_read = |before: Sym, behind: Sym| {
            let [left, right] = [before, behind].map(|sym| self.symbols.text(sym));
            let assigns = right.ends_with('=') && !READING.contains(&right);
            let changes = assigns || ["++", "--", "&"].contains(&left) || ["++", "--"].contains(&right);
            let is_returned = before == k::RETURN && behind == k::SEMI && returns_copy;
            is_returned || !changes && (READING.contains(&left) || READING.contains(&right))
        };
        let mut depth = 0;
        let rest = &after.unit.tokens[after.at as usize..];
        let in_block = rest.windows(3).take_while(|three| {
            depth += i32::from(three[0].sym == k::LBRACE) - i32::from(three[0].sym == k::RBRACE);
            depth >= 0
        });
        is_plain && in_block.filter(|three| three[1].sym == name).all(|three| is_read(three[0].sym, three[2].sym))
    }
}
