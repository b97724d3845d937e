//! What is wrong with a manifest, where, and how to mend it.

use opforge_base::Syntax;

use crate::span::Span;

/// The most that are reported. Each may search all names for a suggestion, which takes time.
const ERRORS: usize = 100;

const WARNINGS: usize = 1000;

/// A longer word is no slip for another, and comparing two takes the square of their length.
const SUGGESTED_LENGTH: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub message: String,
    /// `None` when the cause is not in the text, such as a bad `-D`.
    pub span: Option<Span>,
    pub help: Option<String>,
}

impl Problem {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), span: None, help: None }
    }

    pub fn at(span: &Span, message: impl Into<String>) -> Self {
        Self { span: Some(span.clone()), ..Self::new(message) }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

/// Help for a `word` that should have been one of `candidates`: the nearest, or else the choices.
pub fn suggest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    const LISTED: usize = 24;
    let candidates: Vec<&str> = candidates.into_iter().collect();
    if let Some(near) = nearest(word, candidates.iter().copied()) {
        return format!("did you mean `{near}`?");
    }
    let listed: Vec<String> = candidates.iter().take(LISTED).map(|name| format!("`{name}`")).collect();
    match candidates.len() {
        0 => "there is none to choose from".to_owned(),
        1 => format!("the only choice is {}", listed[0]),
        count if count <= LISTED => format!("the choices are {}", listed.join(", ")),
        count => format!("the choices are {} and {} more", listed.join(", "), count - LISTED),
    }
}

/// The candidate that `word` is most likely a slip for.
pub(crate) fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let fold = |text: &str| text.to_lowercase().replace('_', "-");
    let word = fold(Some(word).filter(|word| word.len() <= SUGGESTED_LENGTH)?);
    let scored = candidates.into_iter().filter_map(|candidate| {
        let folded = fold(candidate);
        let distance = strsim::osa_distance(&word, &folded);
        let shorter = word.len().min(folded.len());
        let extends = shorter >= 3 && (word.starts_with(&folded) || folded.starts_with(&word));
        (distance <= (word.len().max(folded.len()) / 3).max(1) || extends).then_some((distance, candidate))
    });
    scored.min_by_key(|&(distance, _)| distance).map(|(_, candidate)| candidate)
}

/// A condition whose outcome rests on an assumed fact.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assumption {
    pub name: String,
    pub span: Span,
    /// A build could go on without the tool, and give a wrong result.
    pub is_risky: bool,
    /// The import whose table it stands in.
    pub(crate) import: Option<String>,
}

#[derive(Default)]
pub(crate) struct Problems {
    errors: Vec<Problem>,
    warnings: Vec<Problem>,
    notes: Vec<Problem>,
    pub assumptions: Vec<Assumption>,
    /// For the problems that have no span.
    pub syntax: Syntax,
}

impl Problems {
    pub(crate) fn error(&mut self, problem: Problem) {
        // Keys under one condition meet the same problem many times.
        if !self.is_full() && !self.errors.contains(&problem) {
            self.errors.push(problem);
        }
    }

    /// Whether it is no use to look for more.
    pub(crate) fn is_full(&self) -> bool {
        self.errors.len() >= ERRORS
    }

    pub(crate) fn takes_warnings(&self) -> bool {
        self.warnings.len() < WARNINGS
    }

    pub(crate) fn warn(&mut self, problem: Problem) {
        // Each combination of a matrix meets the same one.
        if self.takes_warnings() && !self.warnings.contains(&problem) {
            self.warnings.push(problem);
        }
    }

    pub(crate) fn assume(&mut self, assumption: Assumption) {
        let is_like = |other: &Assumption| {
            (&other.name, other.is_risky, &other.import) == (&assumption.name, assumption.is_risky, &assumption.import)
        };
        if !self.assumptions.iter().any(is_like) {
            self.assumptions.push(assumption);
        }
    }

    pub(crate) fn note(&mut self, problem: Problem) {
        self.notes.push(problem);
    }

    /// Records the error of `result`, if it has one.
    pub(crate) fn take<T>(&mut self, result: Result<T, Problem>) -> Option<T> {
        result.map_err(|problem| self.error(problem)).ok()
    }

    pub(crate) fn is_clean(&self) -> bool {
        self.errors.is_empty()
    }

    pub(crate) fn check(&mut self) -> Result<(), Vec<Problem>> {
        if self.is_clean() { Ok(()) } else { Err(in_order(std::mem::take(&mut self.errors))) }
    }

    /// The warnings and the notes.
    pub(crate) fn into_remarks(self) -> (Vec<Problem>, Vec<Problem>) {
        (in_order(self.warnings), in_order(self.notes))
    }
}

/// Keys under one condition, and targets under `[defaults]`, meet the same problem many times.
fn in_order(mut problems: Vec<Problem>) -> Vec<Problem> {
    problems.sort_by_cached_key(|problem| (problem.span.as_ref().map(|span| span.start), problem.message.clone()));
    problems.dedup();
    problems
}
