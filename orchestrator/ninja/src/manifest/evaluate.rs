//! Expands variables: those of a file as it is read, and those of a rule for one edge.

use super::{EdgeId, Manifest, NONE, Piece, RULE_KEYS, Role, Rule, Word, span};
use crate::error::{Error, Result, show};
use crate::flag::Flag;
use crate::paths::{HOST, as_written};

/// No value or table may pass this, so that a few lines which double each other cannot take all memory.
pub(super) const LONGEST: usize = 1 << 29;

impl Manifest {
    pub(super) fn variable(&self, scope: u32, name: &[u8]) -> &[u8] {
        self.words.find(name).map_or(b"", |name| self.in_scope(scope, Word(name)))
    }

    fn in_scope(&self, mut scope: u32, name: Word) -> &[u8] {
        while scope != NONE {
            if let Some(&value) = self.variables.get(&(scope, name)) {
                return self.word(value);
            }
            scope = self.parents[scope as usize];
        }
        b""
    }

    /// The last of `bindings` that has the name.
    pub(super) fn among(&self, bindings: [u32; 2], name: Word) -> Option<Word> {
        self.bindings[span(bindings)].iter().rev().find(|[own, _]| *own == name).map(|[_, value]| *value)
    }

    /// With `$in` and `$out` quoted for a command, unless it is the name of a file.
    pub(crate) fn binding(&self, edge: EdgeId, name: Word) -> Vec<u8> {
        let mut value = Vec::new();
        // A cycle is reported by `check_variables`, before the edge is used.
        let _ = self.append_binding(edge, name, &mut value);
        value
    }

    pub(super) fn append_binding(&self, edge: EdgeId, name: Word, value: &mut Vec<u8>) -> Result {
        let is_quoted = ![Word::DEPFILE, Word::DYNDEP, Word::RSPFILE].contains(&name);
        Expansion { manifest: self, edge, is_quoted, open: Vec::new(), value }.expand(name, true)
    }

    pub(crate) fn check_variables(&self, edge: EdgeId) -> Result {
        let keys = 0..if self[edge].is(Flag::Circular) { RULE_KEYS as u32 } else { 0 };
        keys.map(Word).try_for_each(|key| self.append_binding(edge, key, &mut Vec::new()))
    }

    /// A rule's binding with its variables left in.
    pub(crate) fn template_text(&self, rule: &Rule, name: Word) -> Option<Vec<u8>> {
        let text = |piece: &Piece| match piece.is_variable {
            0 => self.word(piece.word).to_vec(),
            _ => [b"${", self.word(piece.word), b"}"].concat(),
        };
        Some(self.template(rule, name)?.iter().flat_map(text).collect())
    }

    fn template(&self, rule: &Rule, name: Word) -> Option<&[Piece]> {
        rule.templates.get(name.0 as usize).filter(|[start, _]| *start != NONE).map(|&range| &self.pieces[span(range)])
    }
}

struct Expansion<'a> {
    manifest: &'a Manifest,
    edge: EdgeId,
    is_quoted: bool,
    /// The rule's variables that are being expanded, but for the outermost, which ninja leaves out of its message.
    open: Vec<Word>,
    value: &'a mut Vec<u8>,
}

impl Expansion<'_> {
    /// Recurses once for each of a rule's keys at most.
    fn expand(&mut self, name: Word, is_outermost: bool) -> Result {
        let (manifest, edge) = (self.manifest, &self.manifest[self.edge]);
        if self.value.len() > LONGEST {
            return Err(Error::fatal("a variable is too long"));
        }
        if let Word::IN | Word::IN_NEWLINE | Word::OUT = name {
            self.list(name);
            return Ok(());
        }
        // An edge with no bindings has its file's scope for its own, so there the file's variables beat the rule's.
        let own = match edge.bindings {
            [start, end] if start == end => manifest.variables.get(&(edge.scope, name)).copied(),
            bindings => manifest.among(bindings, name),
        };
        match (own, manifest.template(&manifest.rules[edge.rule as usize], name)) {
            (Some(value), _) => self.value.extend(manifest.word(value)),
            (None, None) => self.value.extend(manifest.in_scope(edge.scope, name)),
            (None, Some(pieces)) => {
                if let Some(first) = self.open.iter().position(|&open| open == name) {
                    let cycle = self.open[first..].iter().chain([&name]).map(|&word| show(manifest.word(word)));
                    let cycle = cycle.collect::<Vec<_>>().join(" -> ");
                    return Err(Error::fatal(format!("cycle in rule variables: {cycle}")));
                }
                self.open.extend((!is_outermost).then_some(name));
                for piece in pieces {
                    match piece.is_variable {
                        0 => self.value.extend(manifest.word(piece.word)),
                        _ => self.expand(piece.word, false)?,
                    }
                }
                self.open.pop();
            }
        }
        Ok(())
    }

    fn list(&mut self, name: Word) {
        let role = if name == Word::OUT { Role::Output } else { Role::Input };
        for (index, &node) in self.manifest.nodes(self.edge, role, role).iter().enumerate() {
            self.value.extend((index > 0).then_some(if name == Word::IN_NEWLINE { b'\n' } else { b' ' }));
            let path = as_written(self.manifest.paths.get(node.0), self.manifest.backslashes(node));
            if self.is_quoted { HOST.quote(&path, self.value) } else { self.value.extend(&*path) }
        }
    }
}
