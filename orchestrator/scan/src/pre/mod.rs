//! The preprocessor.
//!
//! A file is cut into segments at the `#include` lines between its declarations. A segment records the macros it read
//! and wrote and holds its parsed declarations, so another source in which those macros are the same only replays it.
//! An `#include` inside a declaration is spliced into the segment around it.

mod condition;
mod directive;
mod expand;
pub(crate) mod files;
mod macros;
mod reader;
mod search;
mod target;

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Shared;
use crate::facts::{Failure, FailureKind, MissingInclude, Place};
use crate::lex::Token;
use crate::source::{Language, Macro, Source, Target};
use crate::symbol::{Sym, k};
use crate::syntax::Unit;
pub(crate) use condition::integer;
use files::{File, Text};
pub(crate) use macros::Macros;
use macros::{MacroId, Table};
use reader::Reader;
use search::{Found, Request, Search};

/// GCC's limit.
const MAX_INCLUDE_DEPTH: usize = 200;
/// Tokens that one source may read or copy.
const MAX_WORK: usize = 30_000_000;
/// What entering a file counts as, so that headers which multiply each other run out of work too.
const INCLUDE_WORK: usize = 250;
/// Past this many ways to read one file, searching them would cost more than it saves.
const MAX_SEGMENTS: usize = 128;

pub(crate) struct Segment {
    start: Position,
    reads: Vec<(Sym, MacroId)>,
    writes: Vec<(Sym, MacroId)>,
    /// The searches of `__has_include` and of spliced includes, with what they found.
    searches: Vec<(Request, Option<u32>)>,
    missing: Vec<Include>,
    work: usize,
    unit: Unit,
    /// The includes that follow it, and where the file goes on after them.
    includes: Vec<Include>,
    next: Option<Position>,
}

#[derive(Clone, Copy, PartialEq)]
struct Position {
    token: usize,
    /// How many conditionals are open.
    depth: u32,
    /// The depth from which the real compiler might skip the text.
    doubt: Option<u32>,
    /// As in [`Found`], for a file that uses `#include_next`.
    skip: u32,
}

impl Position {
    fn start(text: &Text, doubt: bool, skip: u32) -> Position {
        Position { token: 0, depth: 0, doubt: doubt.then_some(0), skip: if text.uses_next { skip } else { 0 } }
    }

    fn open(&mut self, doubt: bool) {
        self.depth += 1;
        self.doubt = self.doubt.or(doubt.then_some(self.depth));
    }

    fn close(&mut self) {
        self.depth -= 1;
        self.doubt = self.doubt.filter(|&from| from <= self.depth);
    }
}

#[derive(Clone, Copy)]
struct Include {
    request: Request,
    angled: bool,
    at: Token,
}

/// A source's declarations in order, and what could not be read.
#[derive(Default)]
pub(crate) struct Preprocessed<'s> {
    pub parts: Vec<Part<'s>>,
    pub missing: Vec<MissingInclude>,
    /// A header other than a well-known system header is absent.
    pub incomplete: bool,
    /// The files that the source itself includes with quotes.
    pub own_headers: Vec<u32>,
}

pub(crate) enum Part<'s> {
    Shared(&'s Unit),
    Own(Box<Unit>),
}

type Prelude<'s> = (Language, &'s Option<String>, Target, &'s [Macro]);

/// One thread's preprocessor, used for one source after another.
pub(crate) struct Preprocessor<'s> {
    shared: &'s Shared,
    table: Table,
    search: Search<'s>,
    preludes: FxHashMap<Prelude<'s>, Vec<(Sym, MacroId)>>,
    /// The answers to a shared segment's includes, by its address and the list of directories.
    answers: FxHashMap<(*const Segment, u32), Rc<[u32]>>,
    /// Which macros are being expanded.
    active: Vec<bool>,
    work: usize,
    /// Tokens of a declaration that a header opened and left for its includer to close.
    unfinished: Vec<Token>,
    missed: FxHashSet<Sym>,
    output: Preprocessed<'s>,
}

impl<'s> Preprocessor<'s> {
    pub(crate) fn new(shared: &'s Shared) -> Self {
        Self {
            shared,
            table: Table::default(),
            search: Search::default(),
            preludes: FxHashMap::default(),
            answers: FxHashMap::default(),
            active: Vec::new(),
            work: 0,
            unfinished: Vec::new(),
            missed: FxHashSet::default(),
            output: Preprocessed::default(),
        }
    }

    pub(crate) fn run(&mut self, source: &'s Source, file: &'s File) -> Result<Preprocessed<'s>, Failure> {
        let shared = self.shared;
        (self.work, self.output) = (0, Preprocessed::default());
        self.unfinished.clear();
        self.missed.clear();
        self.table.clear();
        self.search.start_source(&source.include);
        self.search.tried.push(file.id);
        let key = (source.language, &source.standard, source.target, &source.macros[..]);
        for &(name, value) in self.preludes.entry(key).or_insert_with(|| target::prelude(source, shared)).iter() {
            self.table.set(name, value);
        }
        let at = Token { file: file.id, ..Token::END };
        for path in &source.forced_includes {
            let direct = shared.files.probe(path);
            self.search.tried.push(direct.id);
            let request = Request { name: shared.symbols.intern(&path.to_string_lossy()), beside: None, skip: 0 };
            let found = direct.stamp.map(|_| Found { file: direct, skip: 0 });
            let found = found.or_else(|| self.search.find(request, shared));
            self.include(&Include { request, angled: false, at }, found, false, 1)?;
        }
        self.file(Found { file, skip: 0 }, self.text(file)?, false, 0)?;
        self.output.incomplete = self.output.missing.iter().any(|missing| !missing.system);
        Ok(std::mem::take(&mut self.output))
    }

    /// The files that the last source's result depends on, also if it failed.
    pub(crate) fn dependencies(&self) -> &[u32] {
        &self.search.tried
    }

    fn text(&self, file: &'s File) -> Result<&'s Text, Failure> {
        file.text(&self.shared.symbols).map_err(|reason| Failure {
            kind: FailureKind::Unreadable,
            message: format!("cannot be read: {reason}").into(),
            place: Place { file: file.path.clone(), line: 0 },
        })
    }

    fn include(
        &mut self,
        include: &Include,
        found: Option<Found<'s>>,
        doubt: bool,
        depth: usize,
    ) -> Result<(), Failure> {
        let Some(found) = found else {
            if self.missed.contains(&include.request.name) && !matches!(include.request.name, k::ASSERT_H | k::CASSERT)
            {
                return Ok(());
            }
            self.note_missing(include);
            for (name, value) in target::effects_of_missing(include.request.name, self.shared, |it| self.table.peek(it))
            {
                self.table.set(name, value);
            }
            return Ok(());
        };
        if depth == 1 && !include.angled {
            self.output.own_headers.push(found.file.id);
        }
        let text = self.text(found.file)?;
        if self.table.peek(text.once) == MacroId::SET || text.guard.is_some_and(|it| self.table.peek(it).is_defined()) {
            return Ok(());
        }
        self.enter(include, depth)?;
        self.file(found, text, doubt, depth)
    }

    fn enter(&mut self, include: &Include, depth: usize) -> Result<(), Failure> {
        self.work += INCLUDE_WORK;
        let name = self.shared.symbols.text(include.request.name);
        let message = if depth > MAX_INCLUDE_DEPTH {
            format!("includes nest more than {MAX_INCLUDE_DEPTH} deep at `{name}`; is an include guard missing?")
        } else if self.work > MAX_WORK {
            format!("headers include each other without end at `{name}`; is an include guard missing?")
        } else {
            return Ok(());
        };
        Err(self.shared.failure(FailureKind::IncludeLoop, message, include.at))
    }

    fn note_missing(&mut self, include: &Include) {
        if self.missed.insert(include.request.name) {
            let name = self.shared.symbols.text(include.request.name);
            let (system, place) = (target::is_system_header(name), self.shared.files.place(include.at));
            self.output.missing.push(MissingInclude { name: name.into(), angled: include.angled, system, place });
        }
    }

    fn file(&mut self, found: Found<'s>, text: &'s Text, doubt: bool, depth: usize) -> Result<(), Failure> {
        let mut start = Position::start(text, doubt, found.skip);
        let mut own;
        loop {
            let shareable = depth > 0 && self.unfinished.is_empty();
            let known = shareable.then(|| self.replay(found.file, start)).flatten();
            let (segment, answers) = if let Some(segment) = known {
                (segment, self.share(segment))
            } else {
                let mut segment = Reader::read(self, found.file, text, start, depth)?;
                if shareable && self.unfinished.is_empty() && found.file.segments.iter().count() < MAX_SEGMENTS {
                    let segment = found.file.segments.push(segment);
                    (segment, self.share(segment))
                } else {
                    self.output.parts.push(Part::Own(Box::new(std::mem::take(&mut segment.unit))));
                    own = segment;
                    (&own, own.includes.iter().map(|it| self.search.ask(it.request, self.shared)).collect())
                }
            };
            for include in &segment.missing {
                self.note_missing(include);
            }
            let Some(next) = segment.next else { return Ok(()) };
            let doubt = next.doubt.is_some();
            for (include, &answer) in segment.includes.iter().zip(&*answers) {
                let found = self.search.answer(answer);
                self.include(include, found, doubt, depth + 1)?;
            }
            start = next;
        }
    }

    fn share(&mut self, segment: &'s Segment) -> Rc<[u32]> {
        if !segment.unit.decls.is_empty() || !segment.unit.mentions.is_empty() {
            self.output.parts.push(Part::Shared(&segment.unit));
        }
        let key = (segment as *const Segment, self.search.list);
        let ask = || segment.includes.iter().map(|it| self.search.ask(it.request, self.shared)).collect();
        self.answers.entry(key).or_insert_with(ask).clone()
    }

    fn replay(&mut self, file: &'s File, start: Position) -> Option<&'s Segment> {
        let segment = file.segments.iter().find(|segment| {
            segment.start == start
                && self.work + segment.work <= MAX_WORK
                && segment.reads.iter().all(|&(name, value)| self.table.peek(name) == value)
                && (segment.searches.iter())
                    .all(|&(request, id)| self.search.find(request, self.shared).map(|it| it.file.id) == id)
        })?;
        self.work += segment.work;
        for &(name, value) in &segment.writes {
            self.table.set(name, value);
        }
        Some(segment)
    }
}
