//! The definitions that many sources may hold, of which a linker keeps one.

use super::Resolver;
use super::index::Ref;
use super::ty::{List, Ty};
use crate::facts::InlineDefinition;
use crate::source::Language;
use crate::symbol::Scope;
use crate::syntax::{Span, What, flag};
use rustc_hash::FxHasher;
use std::hash::{Hash, Hasher};

impl<'a> Resolver<'a> {
    /// Those in the source file and in `headers`.
    pub(super) fn inline_definitions(&mut self, headers: &[u32]) -> Vec<InlineDefinition> {
        let mut found = Vec::new();
        if self.source.language == Language::C {
            return found;
        }
        for (unit, position) in self.visible.units.clone().into_iter().zip(0..) {
            let is_own = |file: u32| file == self.file || headers.contains(&file);
            if !unit.tokens.first().is_some_and(|first| is_own(first.file)) {
                continue;
            }
            for index in 0..unit.decls.len() as u32 {
                found.extend(self.inline_definition(Ref::new(unit, position, index)));
            }
        }
        found
    }

    fn inline_definition(&mut self, at: Ref<'a>) -> Option<InlineDefinition> {
        let decl = at.decl;
        let is_listed = !decl.has(flag::MEMBER | flag::SPECIALISED | flag::DOUBTFUL | flag::UNKNOWN_MACRO)
            && decl.arguments.is_none()
            && decl.home != Scope::QUALIFIED;
        if !is_listed || self.is_internal(decl.flags, at.owner) {
            return None;
        }
        let (name, signature, body) = match &decl.what {
            What::Class(class) if class.members.is_some() && !self.symbols.text(decl.name).starts_with('(') => {
                (self.symbols.path(class.scope), String::new(), class.body)
            }
            What::Function(function) if !function.body.is_empty() && decl.has(flag::INLINE | flag::TEMPLATED) => {
                let entity = self.declaration(at)?;
                let name = self.function_name(&entity, Ty::UNKNOWN, List::EMPTY);
                (name, self.signature(&entity, Ty::UNKNOWN, List::EMPTY), function.body)
            }
            _ => return None,
        };
        Some(InlineDefinition {
            name: name.into(),
            signature: signature.into(),
            place: self.shared.files.place(at.token()),
            digest: self.digest(at, body),
        })
    }

    fn digest(&self, at: Ref<'a>, body: Span) -> u64 {
        let mut hasher = FxHasher::default();
        for token in at.cursor(body).tokens() {
            self.symbols.text(token.sym).hash(&mut hasher);
        }
        hasher.finish()
    }
}
