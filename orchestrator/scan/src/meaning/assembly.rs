//! What `asm` and pragmas do to the facts of a source.

use opforge_base::symbols::without_arguments;
use rustc_hash::FxHashSet;

use super::Resolver;
use crate::facts::{ClassKeys, Definition, Facts, Kind, Side};
use crate::lex::Token;
use crate::link::ANY_SIGNATURE;
use crate::source::Abi;
use crate::symbol::{Scope, k};
use crate::syntax::{Mention, What};

/// Without its qualifier and template arguments.
fn identifier(name: &str) -> String {
    without_arguments(name).rsplit("::").next().unwrap_or_default().to_owned()
}

impl Resolver<'_> {
    pub(super) fn apply_assembly(&self, facts: &mut Facts) {
        let units = &self.visible.units;
        // Its macros and includes are not read, so it may define anything.
        if self.visible.find(Scope::ANY, k::ASM).iter().any(|at| matches!(at.decl.what, What::Assembly)) {
            for it in &mut facts.references {
                it.certain = false;
            }
        }
        let mentions = units.iter().flat_map(|unit| &unit.mentions);
        let (for_linker, mentions): (Vec<_>, Vec<_>) =
            mentions.partition(|(mention, _)| matches!(mention, Mention::Alternate | Mention::Export));
        if self.source.target.abi == Abi::Msvc {
            for &(mention, token) in for_linker {
                self.apply_linker_option(mention, token, facts);
            }
        }
        if mentions.is_empty() {
            return;
        }
        let defined: FxHashSet<String> = facts.definitions.iter().map(|it| identifier(&it.name)).collect();
        let (mut weak, mut named, mut offered) = (FxHashSet::default(), FxHashSet::default(), Vec::new());
        for &(mention, token) in mentions {
            let word = self.symbols.text(token.sym);
            if mention == Mention::Weak {
                weak.insert(word)
            } else {
                named.insert(word)
            };
            named.extend(mangled_identifiers(word));
            let is_offered = match mention {
                Mention::Label(owner) => defined.contains(self.symbols.text(owner).trim_end()),
                _ => mention == Mention::Global,
            };
            offered.extend(is_offered.then_some(token));
        }
        for it in &mut facts.references {
            let name = identifier(&it.name);
            it.weak |= weak.contains(&*it.name) && (it.c_linkage || it.kind != Kind::Function);
            it.certain &= !weak.contains(&*name) && !named.contains(&*name);
        }
        for it in &mut facts.definitions {
            let name = identifier(&it.name);
            // Compilers differ on whether the pragma reaches a name that is mangled.
            it.weak |= weak.contains(&*name) && it.c_linkage;
            it.certain &= !named.contains(&*name) && (it.c_linkage || !weak.contains(&*name));
        }
        facts.definitions.extend(offered.into_iter().map(|token| self.untyped_definition(token)));
    }

    fn apply_linker_option(&self, mention: Mention, token: Token, facts: &mut Facts) {
        let (symbol, place) = (self.symbols.text(token.sym), self.shared.files.place(token));
        if mention == Mention::Alternate {
            let mut definition = Definition { weak: true, ..self.untyped_definition(token) };
            if let Some((name, kind)) = undecorated(symbol) {
                definition = Definition { name: name.into(), kind, c_linkage: false, ..definition };
            }
            for it in facts.references.iter_mut().filter(|it| it.name == definition.name) {
                it.weak = true;
            }
            facts.definitions.push(definition);
        } else if symbol.starts_with("__FUNC") {
            // `__FUNCTION__` and `__FUNCDNAME__` name the function that holds the pragma.
            let before =
                facts.definitions.iter().filter(|it| it.place.file == place.file && it.place.line <= place.line);
            let holder = before.filter(|it| it.kind == Kind::Function).max_by_key(|it| it.place.line);
            facts.linker_exports.extend(holder.map(|it| it.name.clone()));
        } else {
            facts.linker_exports.push(symbol.into());
        }
    }

    /// Of the symbol that `token` spells.
    fn untyped_definition(&self, token: Token) -> Definition {
        Definition {
            name: self.symbols.text(token.sym).into(),
            signature: ANY_SIGNATURE.into(),
            kind: Kind::Function,
            place: self.shared.files.place(token),
            c_linkage: true,
            weak: false,
            exported: false,
            dllimport: false,
            dllexport: false,
            defined_as_import: false,
            declaration: self.shared.files.place(token),
            private: false,
            constant: false,
            class_keys: ClassKeys::default(),
            side: Side::Host,
            certain: false,
        }
    }
}

/// The qualified name in one of Microsoft's symbols, which lists the scopes from the innermost.
fn undecorated(symbol: &str) -> Option<(String, Kind)> {
    let (names, rest) = symbol.strip_prefix('?')?.split_once("@@")?;
    let kind = if rest.starts_with(|it: char| it.is_ascii_digit()) { Kind::Variable } else { Kind::Function };
    Some((names.rsplit('@').collect::<Vec<_>>().join("::"), kind))
}

/// The names that follow their lengths in an Itanium symbol.
fn mangled_identifiers(symbol: &str) -> Vec<&str> {
    let (mut rest, mut found) = (symbol.strip_prefix("_Z").unwrap_or_default(), Vec::new());
    while let Some(start) = rest.find(|it: char| it.is_ascii_digit()) {
        let after = rest[start..].trim_start_matches(|it: char| it.is_ascii_digit());
        let length = rest[start..rest.len() - after.len()].parse().unwrap_or(0);
        let Some((name, tail)) = after.split_at_checked(length) else { break };
        found.push(name);
        rest = tail;
    }
    found
}
