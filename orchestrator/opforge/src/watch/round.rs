//! The events of one build as the caller sees it, which may be several that superseded each other.

use std::collections::BTreeSet;
use std::path::PathBuf;

use opforge_planner::diagnostic::Diagnostic;
use opforge_planner::error::Error;
use opforge_planner::event::Event;
use opforge_planner::outcome::Outcome;

/// Nothing is passed on until an action starts or the result proves new, so a save that alters nothing is silent.
pub(super) struct Round<'a> {
    sink: &'a mut dyn FnMut(&Event),
    causes: BTreeSet<PathBuf>,
    /// `None` once it is announced.
    held: Option<Vec<Event>>,
    /// The text of each diagnostic so far, so that none is passed on twice.
    diagnostics: BTreeSet<String>,
    /// A build that is superseded at its very end has given these already, so they wait for the last.
    artifacts: Vec<Event>,
}

impl<'a> Round<'a> {
    pub(super) fn new(sink: &'a mut dyn FnMut(&Event), is_first: bool) -> Self {
        let mut round = Self {
            sink,
            causes: BTreeSet::default(),
            held: Some(Vec::new()),
            diagnostics: BTreeSet::default(),
            artifacts: Vec::new(),
        };
        if is_first {
            round.announce();
        }
        round
    }

    /// Called before each of its builds but the very first.
    pub(super) fn add_causes(&mut self, paths: &[PathBuf]) {
        self.causes.extend(paths.iter().cloned());
        self.artifacts.clear();
    }

    pub(super) fn is_announced(&self) -> bool {
        self.held.is_none()
    }

    pub(super) fn announce(&mut self) {
        if let Some(held) = self.held.take() {
            (self.sink)(&Event::Changed(self.causes.iter().cloned().collect()));
            held.iter().for_each(&mut self.sink);
        }
    }

    pub(super) fn tell(&mut self, event: &Event) {
        match event {
            Event::Diagnostic(diagnostic) if !self.diagnostics.insert(diagnostic.to_string()) => {}
            Event::Diagnostic(_) | Event::Timings(_) => self.pass(event),
            Event::Artifact(_) => self.artifacts.push(event.clone()),
            _ => {
                self.announce();
                self.pass(event);
            }
        }
    }

    pub(super) fn warn(&mut self, warning: Diagnostic) {
        self.announce();
        self.pass(&Event::Diagnostic(warning));
    }

    /// Ends it, and returns all that a person would be told if no action had run.
    pub(super) fn sum_up(&mut self, result: &Result<Outcome, Error>) -> String {
        for artifact in &std::mem::take(&mut self.artifacts) {
            self.pass(artifact);
        }
        let result = result.as_ref().map(|outcome| (outcome.artifacts(), outcome.tests()));
        format!("{:?} {result:?}", self.diagnostics)
    }

    fn pass(&mut self, event: &Event) {
        match &mut self.held {
            Some(held) => held.push(event.clone()),
            None => (self.sink)(event),
        }
    }
}
