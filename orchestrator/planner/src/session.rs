//! A build directory in use: its lock, its records and its running actions.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use opforge_base::{Disk, Stamp};
use opforge_engine::{
    Engine, Graph, Interpreter, LocalExecutor, Lock, Observer, Options, Planner, Session, Sources, Summary,
};

use crate::caching::Caches;
use crate::error::Error;
use crate::event::Event;
use crate::ownership::Guard;
use crate::paths::Paths;
use crate::reporter::Reporter;
use crate::request::Request;
use crate::timings::Timings;
use crate::workspace::Workspace;

/// It is entered by the first stage that has something to run, so a manifest with errors leaves no directory behind.
pub struct BuildSession {
    options: Options,
    /// When the present build began.
    began: Instant,
    /// What each run since the last [`Self::take_sources`] depended on.
    sources: Vec<Sources>,
    /// Holds the lock.
    session: Option<Session>,
    records: Option<Records>,
    caches: Option<Caches>,
    /// The last that was loaded.
    pub workspace: Option<Arc<Workspace>>,
    /// What the last load looked at, even if it failed.
    pub trace: Arc<opforge_manifests::Trace>,
    /// The variables on which the results of that load's generators rest.
    pub(crate) inherited: Vec<crate::environment::Inherited>,
    /// The stamp of the graph that was stored after that load.
    pub(crate) stored_graph: Option<Stamp>,
}

struct Records {
    engine: Engine,
    guard: Arc<Guard>,
    path: PathBuf,
    /// The state's stamps when the lock was last given up.
    left: Option<[Option<Stamp>; 2]>,
    /// The graph that was last planned, for a speculative start.
    graph: Option<Graph>,
}

/// A session that has been entered.
pub(crate) struct Entered<'a> {
    session: &'a mut Session,
    records: &'a mut Records,
    sources: &'a mut Vec<Sources>,
}

impl BuildSession {
    pub fn new(options: &Options) -> Self {
        Self {
            options: options.clone(),
            began: Instant::now(),
            sources: Vec::new(),
            session: None,
            records: None,
            caches: None,
            workspace: None,
            trace: Arc::default(),
            inherited: Vec::new(),
            stored_graph: None,
        }
    }

    pub(crate) fn open_caches(&mut self, request: &Request, reporter: &mut Reporter<'_>) -> Result<(), Error> {
        if self.caches.is_none() {
            self.options.cache =
                self.caches.insert(Caches::new(&request.caching, &request.engine.cancel, reporter)?).engine.clone();
        }
        Ok(())
    }

    /// Reports any trouble with a server.
    pub(crate) fn conclude(&self, succeeded: bool, reporter: &mut Reporter<'_>) {
        if let Some(caches) = &self.caches {
            caches.conclude(succeeded, reporter);
        }
    }

    /// Takes the lock, unless it is held already or this is a dry run. Being cancelled meanwhile is an error.
    pub(crate) fn lock(&mut self, paths: &Paths, reporter: &mut Reporter<'_>) -> io::Result<()> {
        let session = self.take_session(paths, reporter)?;
        self.session = Some(session);
        Ok(())
    }

    fn take_session(&mut self, paths: &Paths, reporter: &mut Reporter<'_>) -> io::Result<Session> {
        if let Some(session) = self.session.take() {
            return Ok(session);
        }
        if self.options.dry_run {
            return Ok(Session::new(Arc::new(LocalExecutor::new(None)), &self.options));
        }
        paths.create()?;
        let waiting = || reporter.emit(&Event::Waiting(paths.build_dir().into()));
        let lock = Lock::acquire(paths.private("lock").as_ref(), &self.options.cancel, waiting)?;
        let lock = lock.ok_or(io::ErrorKind::Interrupted)?;
        // Another build may have been here since.
        self.records.take_if(|records| records.left != Some(Engine::stamps(&records.path)));
        Ok(Session::new(Arc::new(LocalExecutor::new(Some(lock))), &self.options))
    }

    /// Takes the lock, and reads all the records.
    pub(crate) fn enter(&mut self, paths: &Paths, reporter: &mut Reporter<'_>) -> io::Result<Entered<'_>> {
        if self.records.as_ref().is_some_and(|records| records.engine.is_partial()) {
            // What still runs knows its files by that engine's ids.
            self.drain(&paths.root, reporter)?;
            self.records = None;
        }
        self.enter_with(paths, reporter, Engine::open)
    }

    /// As [`Self::enter`], for an update from a snapshot. A session that serves many builds keeps all the records.
    pub(crate) fn enter_partly(&mut self, paths: &Paths, reporter: &mut Reporter<'_>) -> io::Result<Entered<'_>> {
        self.enter_with(paths, reporter, if self.workspace.is_some() { Engine::open } else { Engine::open_partly })
    }

    fn enter_with(
        &mut self,
        paths: &Paths,
        reporter: &mut Reporter<'_>,
        open: fn(Arc<dyn Disk>, &Path) -> io::Result<Engine>,
    ) -> io::Result<Entered<'_>> {
        let session = self.take_session(paths, reporter)?;
        let records = match self.records.take() {
            Some(records) => records,
            None => {
                let path = PathBuf::from(paths.private("state"));
                let guard = Guard::open(paths, self.options.dry_run)?;
                Records { engine: open(guard.clone(), &path)?, guard, path, left: None, graph: None }
            }
        };
        let (session, records) = (self.session.insert(session), self.records.insert(records));
        Ok(Entered { session, records, sources: &mut self.sources })
    }

    /// Writes and reports the times of what has run, if they were asked for.
    pub fn report_timings(&mut self, paths: &Paths, reporter: &mut Reporter<'_>) -> io::Result<()> {
        let is_due = self.options.timeline && !self.options.dry_run && !self.options.supersede.is_set();
        let Some((session, records)) = self.session.as_mut().zip(self.records.as_ref()).filter(|_| is_due) else {
            return Ok(());
        };
        let timings = Timings::new(paths.build_dir().join("timings.json").into(), self.began, &session.take_spans());
        records.guard.write(timings.path(), timings.trace().as_bytes())?;
        reporter.emit(&Event::Timings(timings));
        Ok(())
    }

    pub(crate) fn is_entered(&self) -> bool {
        self.session.is_some()
    }

    /// The whole graph that ran last, with its engine.
    pub(crate) fn last_graph(&mut self) -> Option<(&mut Engine, &Graph)> {
        let records = self.records.as_mut()?;
        Some((&mut records.engine, records.graph.as_ref()?))
    }

    pub(crate) fn sources(&self) -> &[Sources] {
        &self.sources
    }

    pub fn take_sources(&mut self) -> Vec<Sources> {
        std::mem::take(&mut self.sources)
    }
}

/// What lets one session serve many builds.
impl BuildSession {
    /// Starts the clock, unless a build is under way.
    pub fn begin(&mut self) {
        self.began = if self.session.is_some() { self.began } else { Instant::now() };
    }

    pub fn retry_failures(&mut self) {
        if let Some(session) = &mut self.session {
            session.retry_failures();
        }
    }

    /// Starts the compiles of the last graph that read one of `saved`, before anything is loaded or looked at.
    pub fn start_speculatively(&mut self, saved: &[PathBuf], reporter: &mut Reporter<'_>) -> io::Result<()> {
        self.begin();
        self.retry_failures();
        let Some(workspace) = self.workspace.clone().filter(|_| !self.options.dry_run) else { return Ok(()) };
        let Entered { session, records: Records { engine, graph, .. }, .. } = self.enter(&workspace.paths, reporter)?;
        let mut event_adapter = crate::event_adapter::EventAdapter { root: &workspace.paths.root, reporter };
        graph.as_mut().map_or(Ok(()), |graph| engine.start_speculatively(graph, session, &mut event_adapter, saved))
    }

    /// Lets what still runs come to its end, unless a save supersedes that.
    pub fn drain(&mut self, root: &camino::Utf8Path, reporter: &mut Reporter<'_>) -> io::Result<()> {
        let Some((session, records)) = self.session.as_mut().zip(self.records.as_mut()) else { return Ok(()) };
        records.engine.drain(session, &mut crate::event_adapter::EventAdapter { root, reporter }).map(drop)
    }

    /// Gives up the lock. The records stay in memory, unless most are history, which only opening them sheds.
    pub fn leave(&mut self) {
        self.records.take_if(|records| records.engine.is_mostly_history());
        if let (Some(records), Some(_lock)) = (&mut self.records, self.session.take()) {
            records.left = Some(Engine::stamps(&records.path));
        }
    }
}

impl Entered<'_> {
    pub(crate) fn graph(&self, interpreter: Arc<dyn Interpreter>) -> Graph {
        self.records.engine.graph(interpreter)
    }

    pub(crate) fn run(&mut self, graph: &mut Graph, frontend: &mut (impl Planner + Observer)) -> io::Result<Summary> {
        let summary = self.records.engine.run(graph, self.session, frontend);
        self.sources.push(self.records.engine.sources(graph));
        summary
    }

    pub(crate) fn engine(&mut self) -> &mut Engine {
        &mut self.records.engine
    }

    /// Runs a graph of compiles and links, which decides the fate of what a superseded build left running.
    pub(crate) fn run_deciding(
        &mut self,
        graph: &mut Graph,
        frontend: &mut (impl Planner + Observer),
    ) -> io::Result<Summary> {
        self.session.cancel_obsolete(graph, false);
        let mut summary = self.run(graph, frontend)?;
        if summary.succeeded() {
            self.session.cancel_obsolete(graph, true);
            summary.superseded = self.records.engine.drain(self.session, frontend)?.superseded;
        }
        Ok(summary)
    }

    /// The same for the whole graph, which is then kept.
    pub(crate) fn run_last(
        &mut self,
        mut graph: Graph,
        frontend: &mut (impl Planner + Observer),
    ) -> io::Result<Summary> {
        let summary = self.run_deciding(&mut graph, frontend)?;
        self.records.graph = Some(graph);
        Ok(summary)
    }

    /// Deletes the `wanted` files that earlier builds made and the last graph does not.
    pub(crate) fn remove_obsolete(&mut self, wanted: impl Fn(&Path) -> bool) -> io::Result<()> {
        let Records { engine, guard, graph, .. } = self.records;
        graph.as_ref().map_or(Ok(()), |graph| engine.remove_obsolete(graph, wanted))?;
        guard.release_absent()
    }
}
