//! Reads build files into a manifest.

use std::path::Path;

use rustc_hash::FxHashMap;

use super::evaluate::LONGEST;
use super::lexer::{Lexer, Part, Token, prefix_length};
use super::{CONSOLE, FIRST_WORDS, Manifest, NONE, NodeId, PHONY, Piece, RULE_KEYS, Rule, Source, VERSION, Word};
use crate::disk;
use crate::error::{Error, Result, show};
use crate::paths::{tidied, to_path};

/// Far deeper than any real nesting, and far shallower than the stack.
const DEEPEST: usize = 100;

/// `file`, and those that it includes, are found from `directory`. With `keep_phony_cycles`, a phony edge that names
/// itself as an input is left to fail as a cycle.
pub(crate) fn parse(directory: &Path, file: &[u8], keep_phony_cycles: bool) -> Result<Manifest> {
    let mut manifest = Manifest { parents: vec![NONE], depths: vec![0, 1], ..Manifest::default() };
    for word in &FIRST_WORDS {
        manifest.words.intern(word.as_bytes());
    }
    let [phony, console] = ["phony", "console"].map(|word| Word(manifest.words.intern(word.as_bytes())));
    manifest.rules.push(Rule { name: phony, scope: 0, templates: [[NONE; 2]; RULE_KEYS] });
    let rules = FxHashMap::from_iter([((0, phony), PHONY)]);
    let pools = FxHashMap::from_iter([(console, CONSOLE)]);
    let mut parser = Parser { manifest, directory, keep_phony_cycles, rules, pools, scope: 0, value: Vec::new() };
    let text = parser.read(file)?;
    if let Err(mut error) = parser.file(&mut Lexer::new(file, &text), 0) {
        error.warnings = parser.manifest.warnings().map(|warning| show(warning).into_owned()).collect();
        return Err(error);
    }
    parser.manifest.summarise();
    Ok(parser.manifest)
}

pub(super) struct Parser<'a> {
    pub manifest: Manifest,
    directory: &'a Path,
    pub keep_phony_cycles: bool,
    /// By scope and name.
    rules: FxHashMap<(u32, Word), u32>,
    pub pools: FxHashMap<Word, u32>,
    pub scope: u32,
    /// What was last expanded.
    pub value: Vec<u8>,
}

impl Parser<'_> {
    fn read(&mut self, file: &[u8]) -> Result<Vec<u8>> {
        let now = disk::file_clock();
        let path = self.directory.join(to_path(file));
        let (stamp, text) = disk::stat_path(&path)
            .and_then(|stamp| Ok((stamp, std::fs::read(&path)?)))
            .map_err(|error| Error::of(format_args!("loading '{}'", show(file)), &error))?;
        let is_reliable = u32::from(stamp.is_reliable(now) && stamp.size == text.len() as u64);
        let name = self.word(file);
        self.manifest.files.push(Source { stamp, name, is_reliable });
        Ok(text)
    }

    fn file(&mut self, lexer: &mut Lexer<'_>, depth: usize) -> Result {
        let mut parts = Vec::new();
        loop {
            parts.clear();
            match lexer.token() {
                Token::Build => self.statement(lexer, &mut parts)?,
                Token::Default => self.defaults(lexer)?,
                Token::Pool => self.pool(lexer)?,
                Token::Rule => self.rule(lexer)?,
                Token::Name => self.variable(lexer)?,
                token @ (Token::Include | Token::Subninja) => self.include(lexer, token, depth)?,
                Token::Newline => {}
                Token::End => return Ok(()),
                token => return Err(lexer.unexpected(token)),
            }
        }
    }

    pub(super) fn word(&mut self, text: &[u8]) -> Word {
        Word(self.manifest.words.intern(text))
    }

    pub(super) fn warn(&mut self, message: &str) {
        let warning = self.word(message.as_bytes());
        self.manifest.warnings.push(warning);
    }

    /// Leaves the result in `self.value`. A statement's own `bindings` come before the file's variables.
    pub(super) fn expand(&mut self, lexer: &Lexer<'_>, parts: &[Part<'_>], bindings: [u32; 2]) -> Result {
        let manifest = &self.manifest;
        self.value.clear();
        for part in parts {
            let text = match *part {
                Part::Text(text) => text,
                Part::Variable(name) => manifest
                    .words
                    .find(name)
                    .and_then(|name| manifest.among(bindings, Word(name)))
                    .map_or_else(|| manifest.variable(self.scope, name), |value| manifest.word(value)),
            };
            if manifest.words.bytes.len().max(manifest.paths.bytes.len()) + self.value.len() + text.len() > LONGEST {
                return Err(lexer.error("the build file's variables are too long"));
            }
            self.value.extend(text);
        }
        Ok(())
    }

    /// Reads `name = value`, and expands the value in the file's scope.
    pub(super) fn binding<'t>(&mut self, lexer: &mut Lexer<'t>, parts: &mut Vec<Part<'t>>) -> Result<[Word; 2]> {
        let name = lexer.binding(parts)?;
        self.expand(lexer, parts, [0, 0])?;
        Ok([self.word(name), Word(self.manifest.words.intern(&self.value))])
    }

    fn variable(&mut self, lexer: &mut Lexer<'_>) -> Result {
        lexer.unread();
        let [name, value] = self.binding(lexer, &mut Vec::new())?;
        self.manifest.variables.insert((self.scope, name), value);
        if self.manifest.word(name) == b"ninja_required_version" {
            let (ours, wanted, text) = (version_of(VERSION.as_bytes()), version_of(&self.value), show(&self.value));
            if ours < wanted {
                return Err(Error::fatal(format!(
                    "ninja version ({VERSION}) incompatible with build file ninja_required_version version ({text})."
                )));
            } else if ours.0 > wanted.0 {
                self.warn(&format!(
                    "ninja executable version ({VERSION}) greater than build file ninja_required_version ({text}); \
                     versions may be incompatible."
                ));
            }
        }
        Ok(())
    }

    fn pool(&mut self, lexer: &mut Lexer<'_>) -> Result {
        let name = lexer.name("pool name")?;
        lexer.expect(Token::Newline)?;
        let word = self.word(name);
        if self.pools.insert(word, self.manifest.depths.len() as u32).is_some() {
            return Err(lexer.error(format_args!("duplicate pool '{}'", show(name))));
        }
        let mut depth = None;
        while lexer.accept(Token::Indent) {
            let [key, _] = self.binding(lexer, &mut Vec::new())?;
            depth = match (self.manifest.word(key), leading_number(&self.value) as i32) {
                (b"depth", number @ 0..) => Some(number as u32),
                (b"depth", _) => return Err(lexer.error("invalid pool depth")),
                (key, _) => return Err(lexer.error(format_args!("unexpected variable '{}'", show(key)))),
            };
        }
        self.manifest.depths.push(depth.ok_or_else(|| lexer.error("expected 'depth =' line"))?);
        Ok(())
    }

    fn rule(&mut self, lexer: &mut Lexer<'_>) -> Result {
        let name = lexer.name("rule name")?;
        lexer.expect(Token::Newline)?;
        let mut rule = Rule { name: self.word(name), scope: self.scope, templates: [[NONE; 2]; RULE_KEYS] };
        if self.rules.insert((self.scope, rule.name), self.manifest.rules.len() as u32).is_some() {
            return Err(lexer.error(format_args!("duplicate rule '{}'", show(name))));
        }
        // In ninja these two are never looked up beyond the rule.
        for key in &[Word::RSPFILE, Word::RSPFILE_CONTENT] {
            rule.templates[key.0 as usize] = [0, 0];
        }
        let mut parts = Vec::new();
        while lexer.accept(Token::Indent) {
            let key = lexer.binding(&mut parts)?;
            let template = rule.templates.get_mut(self.word(key).0 as usize);
            let template = template.ok_or_else(|| lexer.error(format_args!("unexpected variable '{}'", show(key))))?;
            let start = self.manifest.pieces.len() as u32;
            for part in &parts {
                let (Part::Text(text) | Part::Variable(text)) = part;
                let piece = Piece { word: self.word(text), is_variable: u32::from(matches!(part, Part::Variable(_))) };
                self.manifest.pieces.push(piece);
            }
            *template = [start, self.manifest.pieces.len() as u32];
        }
        let has = |key: Word| matches!(rule.templates[key.0 as usize], [start, end] if start < end);
        if has(Word::RSPFILE) != has(Word::RSPFILE_CONTENT) {
            return Err(lexer.error("rspfile and rspfile_content need to be both specified"));
        } else if !has(Word::COMMAND) {
            return Err(lexer.error("expected 'command =' line"));
        }
        self.manifest.rules.push(rule);
        Ok(())
    }

    pub(super) fn find_rule(&self, name: &[u8]) -> Option<u32> {
        let name = Word(self.manifest.words.find(name)?);
        let outer = |&scope: &u32| Some(self.manifest.parents[scope as usize]).filter(|&outer| outer != NONE);
        std::iter::successors(Some(self.scope), outer).find_map(|scope| self.rules.get(&(scope, name)).copied())
    }

    fn defaults(&mut self, lexer: &mut Lexer<'_>) -> Result {
        let (mut parts, before) = (Vec::new(), self.manifest.defaults.len());
        while lexer.path(&mut parts)? {
            self.expand(lexer, &std::mem::take(&mut parts), [0, 0])?;
            let path = tidied(&self.value);
            match self.manifest.paths.find(&path) {
                Some(node) => self.manifest.defaults.push(NodeId(node)),
                None if path.is_empty() => return Err(lexer.error("empty path")),
                None => return Err(lexer.error(format_args!("unknown target '{}'", show(&path)))),
            }
        }
        if self.manifest.defaults.len() == before {
            return Err(lexer.error("expected target name"));
        }
        lexer.expect(Token::Newline)
    }

    fn include(&mut self, lexer: &mut Lexer<'_>, keyword: Token, depth: usize) -> Result {
        let mut parts = Vec::new();
        lexer.path(&mut parts)?;
        self.expand(lexer, &parts, [0, 0])?;
        let (file, outer) = (self.value.clone(), self.scope);
        if depth == DEEPEST {
            return Err(lexer.error(format_args!("'{}' includes itself, or is nested too deeply", show(&file))));
        }
        let text = self.read(&file).map_err(|error| lexer.error(error))?;
        if keyword == Token::Subninja {
            self.scope = self.manifest.parents.len() as u32;
            self.manifest.parents.push(outer);
        }
        self.file(&mut Lexer::new(&file, &text), depth + 1)?;
        self.scope = outer;
        lexer.expect(Token::Newline)
    }
}

/// The major and the minor number.
pub(crate) fn version_of(text: &[u8]) -> (i64, i64) {
    let mut numbers = text.split(|&byte| byte == b'.').map(leading_number);
    (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0))
}

/// As C's `atoi`: 0 if the text does not start with a number.
pub(crate) fn leading_number(text: &[u8]) -> i64 {
    let (sign, digits) = match text.trim_ascii_start() {
        [b'-', digits @ ..] => (-1, digits),
        [b'+', digits @ ..] | digits => (1, digits),
    };
    let digits = &digits[..prefix_length(digits, |byte| byte.is_ascii_digit())];
    digits.iter().fold(0_i64, |number, digit| number.wrapping_mul(10).wrapping_add(sign * i64::from(digit - b'0')))
}
