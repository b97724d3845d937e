//! Symbols that are named directly to the assembler or the linker, by `asm` or a pragma.

use super::{Unit, flag};
use crate::lex::{Class, Token};
use crate::symbol::{Sym, Symbols, k};

/// What is said of the symbol that a token spells.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mention {
    /// `#pragma weak`.
    Weak,
    /// Assembly or a pragma may define, rename or weaken it.
    Named,
    /// Assembly or a pragma offers it to other objects.
    Global,
    /// It is the `asm("…")` label of the declaration with this name.
    Label(Sym),
    /// A pragma tells Microsoft's linker what stands in for it where nothing defines it.
    Alternate,
    /// A pragma tells Microsoft's linker to export it.
    Export,
}

pub(super) fn mentions(unit: &Unit, symbols: &Symbols) -> Vec<(Mention, Token)> {
    let mut found = Vec::new();
    let mut labelled: Vec<_> = unit.decls.iter().filter(|decl| decl.has(flag::DOUBTFUL)).collect();
    labelled.sort_by_key(|decl| decl.at);
    for (at, &token) in unit.tokens.iter().enumerate().filter(|it| it.1.sym == k::ASM) {
        let mut rest =
            unit.tokens[at + 1..].iter().skip_while(|it| matches!(it.sym, k::VOLATILE | k::INLINE | k::GOTO));
        rest.next();
        let pieces = rest.take_while(|it| it.class == Class::String).map(|it| symbols.text(it.sym).trim_matches('"'));
        let text = pieces.collect::<String>().replace("\\n", " ").replace("\\t", " ");
        let is_separator = |it: char| !it.is_alphanumeric() && !matches!(it, '_' | '$' | '.');
        let words: Vec<&str> = text.split(is_separator).filter(|word| !word.is_empty()).collect();
        let owner = labelled[..labelled.partition_point(|decl| (decl.at as usize) < at)].last();
        for (index, word) in words.iter().enumerate() {
            let mention = match (&words[..index], owner) {
                ([.., ".globl" | ".global" | ".weak"], _) => Mention::Global,
                (_, Some(owner)) if *word == text => Mention::Label(owner.name),
                _ => Mention::Named,
            };
            found.push((mention, Token { sym: symbols.intern(word), ..token }));
        }
    }
    found
}
