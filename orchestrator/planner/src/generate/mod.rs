//! Runs the manifest's generators, before any glob looks for what they make.

mod action;
mod directory;
mod last_run;
mod template;
mod tools;

use std::sync::Arc;

use indexmap::IndexSet;
use opforge_engine::{self as engine, Graph, Notice, Options};
use opforge_manifests::{Document, Generator, Problem, Reached, Trace, Unmade};

use crate::diagnostic::{Diagnostic, Failure, Fallible, Severity};
use crate::environment::Inherited;
use crate::error::{Error, ErrorKind};
use crate::event_adapter::EventAdapter;
use crate::paths::Paths;
use crate::reporter::Reporter;
use crate::request::Request;
use crate::session::BuildSession;
use last_run::LastRun;
use tools::Tools;

/// How often the generators start over because an input was saved after it had been read.
const PASSES: usize = 8;

pub(crate) struct Generation<'a> {
    pub request: &'a Request,
    pub paths: &'a Paths,
    pub document: &'a Document,
    pub reached: &'a Reached,
    /// The generators of outer builds, for which this one makes a program.
    pub waiting: &'a [String],
}

pub(crate) struct Made {
    pub unmade: Vec<Unmade>,
    /// Whether any of those is needed, so that some sources are missing or old.
    pub is_outdated: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Run,
    Dry,
    /// For a check, which may well run with other variables than the build. Only files and commands count.
    Check,
}

impl Generation<'_> {
    /// With no `session`, or in a dry run, this only finds out which would run.
    pub(crate) fn run(
        &self,
        session: Option<&mut BuildSession>,
        trace: &mut Trace,
        reporter: &mut Reporter<'_>,
    ) -> Result<Made, Error> {
        let generators = &self.reached.generators;
        trace.files.extend(generators.iter().flat_map(|generator| generator.inputs.iter().cloned()));
        let is_check = session.is_none();
        let outdated = match session {
            _ if generators.is_empty() && (is_check || !self.paths.generated().exists()) => IndexSet::new(),
            Some(session) => self.update(session, trace, reporter)?,
            None => self.find_outdated(reporter),
        };
        let outdated = generators.iter().filter(|generator| outdated.contains(&generator.name.value));
        // A check reads sources, so only a dry run can do with the promise of one.
        let unmade = |generator: &Generator| Unmade {
            directory: generator.output_directory.clone(),
            promised: if is_check { Vec::new() } else { generator.outputs.clone() },
        };
        let mut unmade: Vec<Unmade> = outdated.map(unmade).collect();
        let is_outdated = !unmade.is_empty();
        unmade.extend(
            self.reached.idle.iter().map(|directory| Unmade { directory: directory.clone(), promised: Vec::new() }),
        );
        Ok(Made { unmade, is_outdated })
    }

    /// Returns the generators that a dry run would have run.
    fn update(
        &self,
        session: &mut BuildSession,
        trace: &mut Trace,
        reporter: &mut Reporter<'_>,
    ) -> Result<IndexSet<String>, Error> {
        let is_dry = self.request.engine.dry_run;
        // The programs are built inside this build directory, so its lock comes first.
        let entered = session.enter(self.paths, reporter).map(drop).map_err(Into::into);
        self.require(entered.map(Some), reporter)?;
        let tools = Tools::build(self, trace, reporter)?;
        let result = self.passes(session, &tools, if is_dry { Mode::Dry } else { Mode::Run }, reporter);
        session.inherited = self.inherited();
        self.require(result, reporter)
    }

    /// What a stored graph must compare with the environment. No graph is stored if a generator runs in each build.
    fn inherited(&self) -> Vec<Inherited> {
        let mut all = Vec::new();
        for generator in self.reached.generators.iter().filter(|generator| !generator.commands.is_empty()) {
            let inherited = match LastRun::read(generator).filter(|last| !last.is_untracked(generator)) {
                Some(last) if generator.tools.is_empty() => last.inherited,
                // Only the build of its programs can tell what a variable means for those.
                Some(_) => Inherited::new(),
                None => {
                    opforge_toolchains::mark_untrackable();
                    continue;
                }
            };
            if !all.contains(&inherited) {
                all.push(inherited);
            }
        }
        all
    }

    /// `None` stands for a failure that has been reported.
    fn require<T>(&self, result: Fallible<Option<T>>, reporter: &mut Reporter<'_>) -> Result<T, Error> {
        if self.request.engine.cancel.is_set() {
            return Err(reporter.error(ErrorKind::Cancelled));
        }
        reporter.require(ErrorKind::Failed, result)?.ok_or_else(|| reporter.error(ErrorKind::Failed))
    }

    fn passes(
        &self,
        session: &mut BuildSession,
        tools: &Tools,
        mode: Mode,
        reporter: &mut Reporter<'_>,
    ) -> Fallible<Option<IndexSet<String>>> {
        let is_dry = mode != Mode::Run;
        let mut session = session.enter(self.paths, reporter)?;
        if !is_dry {
            let directories =
                self.reached.generators.iter().map(|generator| &generator.output_directory).chain(&self.reached.idle);
            directory::remove_others(&self.paths.generated(), directories)?;
        }
        for pass in 0..PASSES {
            let runs = action::Runs::new(&self.reached.generators, tools, self.paths, pass == 0 && mode != Mode::Check);
            let mut graph = session.graph(Arc::new(runs));
            for generator in &self.reached.generators {
                let action = action::of(generator, tools, &graph, is_dry).map_err(|problem| {
                    Failure(Diagnostic::in_manifest(Severity::Error, "toolchain", problem, self.document))
                })?;
                graph.add(action).map_err(|file| {
                    std::io::Error::other(format!("two generators would make {}", graph.path(file).display()))
                })?;
            }
            let event_adapter = EventAdapter { root: &self.paths.root, reporter };
            let mut listener = Listener { event_adapter, outdated: IndexSet::new() };
            match session.run(&mut graph, &mut listener)? {
                summary if !summary.succeeded() => return Ok(None),
                summary if !summary.inputs_changed => return Ok(Some(listener.outdated)),
                _ => {}
            }
        }
        Err(std::io::Error::other(format!("the generators' inputs changed during each of {PASSES} runs in a row"))
            .into())
    }

    /// Notes the generators that are outdated, and returns them. Where that cannot be told, all are.
    fn find_outdated(&self, reporter: &mut Reporter<'_>) -> IndexSet<String> {
        let generators = &self.reached.generators;
        let mut session = BuildSession::new(&Options { dry_run: true, ..Options::default() });
        let outdated = self
            .passes(&mut session, &Tools::as_built(self), Mode::Check, &mut Reporter::new(&mut |_| {}))
            .ok()
            .flatten();
        let outdated =
            outdated.unwrap_or_else(|| generators.iter().map(|generator| generator.name.value.clone()).collect());
        for generator in generators.iter().filter(|generator| outdated.contains(&generator.name.value)) {
            let message = format!(
                "what generator `{}` makes is missing or old, which leaves more to guesswork",
                generator.name.value
            );
            let help = format!("run `opforge build {}` first", generator.name.value);
            let problem = Problem::at(&generator.name.span, message).help(help);
            reporter.diagnose(Diagnostic::in_manifest(Severity::Note, "scan", problem, self.document));
        }
        outdated
    }
}

struct Listener<'a, 'b> {
    event_adapter: EventAdapter<'a, 'b>,
    outdated: IndexSet<String>,
}

impl engine::Planner for Listener<'_, '_> {}

impl engine::Observer for Listener<'_, '_> {
    fn observe(&mut self, graph: &Graph, notice: Notice<'_>) {
        self.outdated.extend(matches!(notice.event, engine::Event::WouldRun).then(|| notice.action.subject.clone()));
        self.event_adapter.observe(graph, notice);
    }
}
