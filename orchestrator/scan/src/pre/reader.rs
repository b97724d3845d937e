//! Reads one segment for the first time.

use super::files::{File, Text};
use super::macros::MacroId;
use super::search::Request;
use super::{Include, MAX_WORK, Position, Preprocessor, Segment};
use crate::Shared;
use crate::facts::{Failure, FailureKind};
use crate::lex::{Class, Token};
use crate::symbol::k;
use crate::syntax::{Mention, Unit};

pub(super) struct Reader<'p, 's> {
    pub pre: &'p mut Preprocessor<'s>,
    pub shared: &'s Shared,
    pub frame: Frame<'s>,
    /// The files that `frame` is spliced into.
    pub outer: Vec<Frame<'s>>,
    pub include_depth: usize,
    /// Expanded tokens that are still to be rescanned, last first.
    pub pending: Vec<Token>,
    pub output: Vec<Token>,
    /// Open brackets in `output`.
    open: usize,
    /// How many macro calls are being read or expanded around this point.
    pub calls: usize,
    /// The token of the file that is being expanded.
    pub origin: Token,
    /// Flags for every token read from the file.
    pub marks: u8,
    pub counter: u32,
    /// The tokens are those of an `#if`.
    pub in_condition: bool,
    /// The symbols that pragmas name.
    pub mentions: Vec<(Mention, Token)>,
    pub searches: Vec<(Request, Option<u32>)>,
    pub missing: Vec<Include>,
    pub includes: Vec<Include>,
    pub failure: Option<Failure>,
}

pub(super) struct Frame<'s> {
    pub file: &'s File,
    pub text: &'s Text,
    pub at: Position,
}

impl<'p, 's> Reader<'p, 's> {
    pub(super) fn read(
        pre: &'p mut Preprocessor<'s>,
        file: &'s File,
        text: &'s Text,
        start: Position,
        include_depth: usize,
    ) -> Result<Segment, Failure> {
        pre.table.start_segment();
        let (work, unfinished) = (pre.work, std::mem::take(&mut pre.unfinished));
        let mut reader = Reader {
            shared: pre.shared,
            pre,
            frame: Frame { file, text, at: start },
            outer: Vec::new(),
            include_depth,
            pending: Vec::new(),
            output: Vec::new(),
            open: 0,
            calls: 0,
            origin: Token { file: file.id, ..Token::END },
            marks: 0,
            counter: 0,
            in_condition: false,
            mentions: Vec::new(),
            searches: Vec::new(),
            missing: Vec::new(),
            includes: Vec::new(),
            failure: None,
        };
        reader.charge(unfinished.len());
        for token in unfinished {
            reader.emit(token);
        }
        reader.update_marks();
        while let Some(token) = reader.expanded() {
            reader.emit(token);
        }
        let Reader { pre, shared, frame, mut output, searches, missing, includes, failure, open, mentions, .. } =
            reader;
        if let Some(failure) = failure {
            pre.active.clear();
            return Err(failure);
        }
        if open > 0 && include_depth > 0 {
            pre.unfinished = std::mem::take(&mut output);
        }
        let is_c = !output.is_empty() && !pre.table.read(k::CPLUSPLUS).is_defined();
        let mut unit = Unit::parse(output, is_c, shared)?;
        unit.mentions.extend(mentions);
        Ok(Segment {
            start,
            reads: pre.table.reads.clone(),
            writes: pre.table.writes.clone(),
            searches,
            missing,
            work: pre.work - work,
            unit,
            next: (!includes.is_empty()).then_some(frame.at),
            includes,
        })
    }

    fn emit(&mut self, token: Token) {
        match token.sym {
            k::LPAREN | k::LBRACE => self.open += 1,
            k::RPAREN | k::RBRACE => self.open = self.open.saturating_sub(1),
            _ => {}
        }
        self.output.push(token);
    }

    /// Whether the segment can end here.
    pub(super) fn is_between_declarations(&self) -> bool {
        let ended = |last: &Token| matches!(last.sym, k::SEMI | k::RBRACE | k::RPAREN) || last.has(Token::CAPITALS);
        self.open == 0 && self.calls == 0 && self.outer.is_empty() && self.output.last().is_none_or(ended)
    }

    pub(super) fn in_doubt(&self) -> bool {
        self.frame.at.doubt.is_some()
    }

    pub(super) fn update_marks(&mut self) {
        let visible = self.pre.table.read(k::VISIBLE) == MacroId::SET;
        self.marks = if self.in_doubt() { Token::DOUBTFUL } else { 0 } | if visible { Token::VISIBLE } else { 0 };
    }

    pub(super) fn fail(&mut self, kind: FailureKind, message: String) {
        self.failure.get_or_insert_with(|| self.shared.failure(kind, message, self.origin));
    }

    /// Counts work, and says whether to go on.
    pub(super) fn charge(&mut self, tokens: usize) -> bool {
        self.pre.work += tokens;
        if self.pre.work > MAX_WORK && self.failure.is_none() {
            let name = self.shared.symbols.text(self.origin.sym);
            self.fail(FailureKind::MacroBomb, format!("expanding `{name}` takes more than {MAX_WORK} tokens"));
        }
        self.failure.is_none()
    }

    /// The next token before expansion. `None` at the end of the segment or of a macro's argument.
    pub(super) fn next(&mut self) -> Option<Token> {
        while self.failure.is_none() {
            if let Some(&token) = self.pending.last() {
                if token.class == Class::End {
                    return None;
                }
                self.pending.pop();
                if token.class != Class::EndOfMacro {
                    return Some(token);
                }
                self.pre.active[token.sym.0 as usize] = false;
            } else if !self.includes.is_empty() {
                return None;
            } else if let Some(&token) = self.frame.text.tokens.get(self.frame.at.token) {
                if token.class == Class::Directive {
                    self.directive();
                    continue;
                }
                self.frame.at.token += 1;
                self.pre.work += 1;
                if self.calls == 0 {
                    self.origin = token;
                }
                return Some(Token { flags: token.flags | self.marks, ..token });
            } else {
                self.frame = self.outer.pop()?;
                self.update_marks();
            }
        }
        None
    }

    pub(super) fn parenthesis_follows(&self) -> bool {
        let pending = self.pending.iter().rfind(|token| token.class != Class::EndOfMacro);
        pending.or(self.frame.text.tokens.get(self.frame.at.token)).is_some_and(|token| token.sym == k::LPAREN)
    }
}
