//! Uses that a compiler drops because nothing needs their value.

use super::Resolver;
use crate::lex::Token;
use crate::symbol::k;
use crate::syntax::Cursor;

/// A point in the walk of a body.
#[derive(Clone, Copy)]
pub(super) struct Mark<'a> {
    edges: usize,
    start: Cursor<'a>,
}

impl<'a> Resolver<'a> {
    pub(super) fn mark(&self, start: Cursor<'a>) -> Mark<'a> {
        Mark { edges: self.graph.nodes[self.graph.current as usize].edges.len(), start }
    }

    /// The value of the code from `mark` to token `end` is not needed.
    /// Unless that code does something, the names in it are only guesses.
    pub(super) fn discard(&mut self, mark: Mark<'a>, end: u32) {
        let edges = &mut self.graph.nodes[self.graph.current as usize].edges[mark.edges..];
        if !edges.is_empty() && !has_effect(Cursor { end, ..mark.start }.tokens()) {
            self.steps += edges.len() / 16;
            for edge in edges.iter_mut().filter(|edge| edge.at.is_name()) {
                edge.certain = false;
            }
        }
    }

    /// The object before the `.` of a static member only gives its type.
    pub(super) fn discard_object(&mut self, object: Token) {
        let last = self.graph.nodes[self.graph.current as usize].edges.last_mut();
        if let Some(edge) = last.filter(|edge| edge.at == object) {
            edge.certain = false;
        }
    }
}

fn has_effect(tokens: &[Token]) -> bool {
    tokens.windows(2).any(|pair| {
        let is_call = matches!(pair[1].sym, k::LPAREN | k::LBRACE)
            && (pair[0].is_name() || matches!(pair[0].sym, k::GT | k::RBRACKET));
        is_call
            || pair.iter().any(|token| {
                token.sym.within(k::INC, k::SHR_ASSIGN)
                    || token.sym.within(k::BREAK, k::GOTO)
                    || matches!(token.sym, k::SHL | k::NEW | k::DELETE | k::THROW)
            })
    })
}
