//! Runs a plan on the engine's dispatcher, within a session that the builds of one run share.

mod job;
mod machine;
mod plan;
mod record;
mod timeline;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use opforge_engine::{Demand, Dispatcher, LocalExecutor, Permit, TaskId, observe};
use rustc_hash::FxHashMap;

use crate::cache::{Compile, CompileCache};
use crate::disk::{self, Stamp};
use crate::error::{Error, Result, reason};
use crate::flag::Flag;
use crate::logs::Record;
use crate::manifest::{CONSOLE, EdgeId, Word};
use crate::options::Options;
use crate::paths::to_os;
use crate::scan::Scan;
use crate::status::{Status, print_error};
use job::{Job, Outcome};
pub(crate) use plan::Plan;
pub(crate) use timeline::Timeline;

/// ninja's exit code for an interrupted build, which a command can also end with.
const INTERRUPTED: i32 = 130;

/// Why a build ended early.
pub(crate) struct Stop {
    pub error: Error,
    pub code: i32,
}

impl Stop {
    pub(crate) fn interrupted() -> Self {
        Self { error: Error::new("interrupted by user"), code: INTERRUPTED }
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self { error, code: 1 }
    }
}

/// What the builds of one run share: those that make the manifest again, and that of the targets.
pub(crate) struct Session<'a> {
    pub options: &'a Options,
    pub status: Status,
    pub began: Instant,
    pub engine: opforge_engine::Options,
    pub executor: Arc<LocalExecutor>,
    pub cache: Option<Arc<CompileCache>>,
    pub timeline: Timeline,
}

pub(crate) struct Build<'a, 'o> {
    session: &'a mut Session<'o>,
    scan: &'a mut Scan,
    plan: Plan,
    /// Those that have started and not finished. One that waits for memory to start again is still here.
    running: FxHashMap<EdgeId, Started>,
    starts: usize,
    failures: usize,
    /// The exit code of the last command that failed.
    code: i32,
}

struct Started {
    /// In milliseconds after the run began.
    at: i32,
    instant: Instant,
    order: usize,
    record: Record,
}

impl<'a, 'o> Build<'a, 'o> {
    pub(crate) fn new(session: &'a mut Session<'o>, scan: &'a mut Scan, plan: Plan) -> Self {
        Self { session, scan, plan, running: FxHashMap::default(), starts: 0, failures: 0, code: 0 }
    }

    pub(crate) fn run(mut self) -> std::result::Result<(), Stop> {
        self.plan.compute_chains(self.scan);
        self.session.timeline.begin_build();
        self.session.status.progress.begin();
        let result = if self.session.options.dry_run { self.dry_run().map_err(Stop::from) } else { self.dispatch() };
        // The dispatcher has ended whatever was still running.
        for &edge in self.running.keys() {
            self.remove_partial_outputs(edge);
        }
        self.session.status.conclude();
        result?;
        let message = match self.session.options.failures_allowed {
            _ if self.plan.is_done() => return Ok(()),
            _ if self.failures == 0 => "stuck [this is a bug]",
            allowed if self.failures < allowed => "cannot make progress due to previous errors",
            1 => "subcommand failed",
            _ => "subcommands failed",
        };
        Err(Stop { error: Error::new(message), code: if self.code == 0 { 1 } else { self.code } })
    }

    fn now(&self) -> i32 {
        self.session.began.elapsed().as_millis() as i32
    }

    fn release(&mut self) -> Result<Vec<EdgeId>> {
        self.plan.release(self.scan, &mut self.session.status.progress)
    }

    fn dry_run(&mut self) -> Result {
        let mut started = VecDeque::new();
        loop {
            for edge in self.release()? {
                self.session.status.started(self.scan, edge, self.now())?;
                started.push_back(edge);
            }
            let Some(edge) = started.pop_front() else { return Ok(()) };
            self.report(edge, self.now(), &Outcome::default())?;
            self.plan.complete(self.scan, &mut self.session.status.progress, edge)?;
        }
    }

    fn dispatch(&mut self) -> std::result::Result<(), Stop> {
        let executor =
            machine::Commands { local: self.session.executor.clone(), manifest: self.scan.graph.manifest.clone() };
        let mut dispatcher = Dispatcher::new(Arc::new(executor), &self.session.engine);
        loop {
            if self.session.engine.cancel.is_set() {
                return Err(Stop::interrupted());
            }
            if self.failures < self.session.options.failures_allowed {
                for edge in self.release()? {
                    dispatcher.push(TaskId(edge.0), self.demand(edge));
                }
                let room = machine::room_under(self.session.options.load).max(usize::from(dispatcher.is_idle()));
                for permit in dispatcher.admit_up_to(room) {
                    self.start(&mut dispatcher, permit)?;
                }
            }
            if dispatcher.is_idle() {
                return Ok(());
            }
            let mut batch = dispatcher.wait();
            batch.sort_by_key(|ended| self.running[&EdgeId(ended.running.id.0)].order);
            for mut ended in batch {
                let edge = EdgeId(ended.running.id.0);
                let outcome: Outcome =
                    ended.result.take().ok_or_else(|| Error::fatal("a bug in opforge stopped a command"))?;
                if outcome.code == INTERRUPTED || (outcome.code != 0 && self.session.engine.cancel.is_set()) {
                    return Err(Stop::interrupted());
                }
                let may_repeat = machine::may_repeat(&self.scan.graph.manifest[edge]);
                if !(outcome.code != 0 && may_repeat && dispatcher.postpone(&ended, outcome.starved)) {
                    self.finish(edge, outcome)?;
                }
            }
        }
    }

    fn demand(&self, edge: EdgeId) -> Demand {
        let ([time, chain], graph) = (self.plan.times(edge), &self.scan.graph);
        let peak = self.scan.logs.database.record(graph.edge_key(edge)).map(|record| record.peak_memory);
        let measured = peak.filter(|&peak| peak > 0).map(|peak| (peak, 1));
        Demand {
            time,
            chain,
            guess: machine::guess_memory(&graph.manifest[edge]),
            measured,
            most_threads: 1,
            ..Demand::default()
        }
    }

    fn start(&mut self, dispatcher: &mut Dispatcher<Outcome>, permit: Permit) -> Result {
        let (edge, at) = (EdgeId(permit.id.0), self.now());
        if !self.running.contains_key(&edge) {
            self.session.status.started(self.scan, edge, at)?;
        }
        let job = Job::prepare(&self.scan.graph, edge, self.session.options)?;
        let record = self.withdraw(edge)?;
        self.starts += 1;
        self.running.insert(edge, Started { at, instant: Instant::now(), order: self.starts, record });
        let cached = self.session.cache.as_ref().and_then(|cache| Compile::of(cache, self.scan, edge));
        let (manifest, executor, id) = (&self.scan.graph.manifest, self.session.executor.clone(), permit.id);
        let (command, is_console) = (manifest.binding(edge, Word::COMMAND), manifest[edge].pool == CONSOLE);
        // Any other command may need a privilege, or read anything and be meant to run only once.
        let is_observed = machine::may_repeat(&manifest[edge])
            && self.scan.programs.runs_compiler(manifest, edge)
            && observe::obstacle().is_none();
        // Where it can be, it is started here and not on its thread, so that commands start in the order chosen.
        let started = (cached.is_none() && !is_observed).then(|| executor.start_line(id, &to_os(&command), is_console));
        if let (Some(Err(error)), true) = (&started, cfg!(unix)) {
            return Err(Error::fatal(format!("posix_spawn: {}", reason(error))));
        }
        let work = move |_: &Permit| {
            let execute = |line: &[u8]| executor.run_line_observed(id, &to_os(line));
            let outcome = job.finish(match (started, cached) {
                (Some(line), _) => line.and_then(|line| executor.finish_line(line)),
                (None, Some(cached)) => cached.run(execute),
                (None, None) => execute(&command),
            });
            let peak_memory = outcome.peak_memory;
            (outcome, peak_memory)
        };
        dispatcher.start(permit, work).map_err(|error| Error::fatal(format!("starting a thread: {}", reason(&error))))
    }

    /// Prints that the command has ended, frees its place in its pool, and returns the time.
    fn report(&mut self, edge: EdgeId, started_at: i32, outcome: &Outcome) -> Result<i32> {
        let now = self.now();
        self.session.status.progress.finish(self.plan.last_time(edge), started_at, now);
        self.plan.free_pool_slot(self.scan, edge);
        self.session.status.finished(self.scan, edge, outcome.code, &outcome.output).map(|()| now)
    }

    fn finish(&mut self, edge: EdgeId, outcome: Outcome) -> Result {
        let Some(started) = self.running.remove(&edge) else { return Ok(()) };
        let ended_at = self.report(edge, started.at, &outcome)?;
        if self.session.options.reports_timings {
            self.session.timeline.add(&self.scan.graph, edge, started.instant, outcome.peak_memory);
        }
        if outcome.code != 0 {
            (self.failures, self.code) = (self.failures + 1, outcome.code);
            return Ok(());
        }
        if self.record(edge, &started, ended_at, outcome)? {
            self.plan.prune(self.scan, &mut self.session.status.progress, edge);
        }
        self.plan.complete(self.scan, &mut self.session.status.progress, edge)
    }

    /// What the command has not touched stays, so that an interrupted generator keeps its manifest.
    fn remove_partial_outputs(&self, edge: EdgeId) {
        let graph = &self.scan.graph;
        let has_depfile = graph.manifest[edge].is(Flag::Depfile);
        let date = |stamp: Option<Stamp>| stamp.map(|stamp| stamp.modified);
        let is_touched = |&&output: &&_| {
            has_depfile || date(disk::stat(graph.path(output)).ok()) != date(self.scan.stamp_if_known(output))
        };
        let depfile = graph.manifest.binding(edge, Word::DEPFILE);
        let outputs = graph.outputs(edge).iter().filter(is_touched).map(|&output| graph.path(output));
        for error in outputs.chain(has_depfile.then_some(&depfile[..])).filter_map(|path| disk::remove(path).err()) {
            print_error(&error);
        }
    }
}
