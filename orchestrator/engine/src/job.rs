//! Runs one action on a worker thread, and vouches for the result only if no input changed meanwhile.

mod caching;
mod fast_path;
mod observed;
mod remote;

use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use opforge_base::paths::fold;
use opforge_base::{Digest, Disk, StatCache, lock};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Cancel;
use crate::action::{Action, Command, Work};
use crate::cache::{Cache, CacheEvent, Portable, RemoteExecutor, Scope};
use crate::dispatch::Permit;
use crate::files::{FileId, FileState, Files, keeps_changing};
use crate::graph::{Discovered, Interpreter, Step};
use crate::observe::Seen;
use crate::observer::Outcome;
pub(crate) use fast_path::{Phase, Prerequisites};

/// How often an action is run before inputs that never hold still are an error.
const ATTEMPTS: usize = 8;

pub(crate) struct Job {
    pub action: Arc<Action>,
    pub interpreter: Arc<dyn Interpreter>,
    /// What it discovered last time, and so will likely read again.
    pub expected: Vec<FileId>,
    pub files: Arc<Files>,
    pub disk: Arc<dyn Disk>,
    pub cancel: Cancel,
    pub cache: Cache,
    pub snapshot: Arc<InputSnapshot>,
    pub prerequisites: Arc<Prerequisites>,
}

/// What the scheduler shares with a running job.
#[derive(Default)]
pub(crate) struct InputSnapshot {
    /// The state of the files that the job is known to read, as it started.
    before: Mutex<Arc<FxHashMap<FileId, FileState>>>,
    pub abandoned: AtomicBool,
}

impl InputSnapshot {
    /// One of those files, among the `suspect` ones, that has been touched since.
    pub(crate) fn touched(&self, files: &Files, disk: &dyn Disk, suspect: impl Fn(FileId) -> bool) -> Option<FileId> {
        let (before, mut stats) = (lock(&self.before).clone(), StatCache::new(disk));
        let mut suspects = before.iter().filter(|&(&file, _)| suspect(file));
        suspects
            .find(|&(&file, &then)| files.observe(&mut stats, file).is_ok_and(|now| now != then))
            .map(|pair| *pair.0)
    }
}

pub(crate) type Contents = Vec<(FileId, Option<Digest>)>;

/// The files that a successful run saw and made.
pub(crate) struct Evidence {
    pub inputs: Contents,
    pub discovered: Contents,
    pub outputs: Contents,
}

#[derive(Default)]
pub(crate) struct Ending {
    pub outcome: Outcome,
    /// `None` if it failed.
    pub evidence: Option<Evidence>,
    /// It failed, and seemingly for want of memory.
    pub starved: bool,
    /// Neither the shared cache nor the remote executor gave a result, so it must run here.
    pub declined: bool,
    /// It has not run, since its fast path asks for this first.
    pub step: Option<Step>,
}

/// Who runs a command.
#[derive(Clone, Copy)]
enum Runner<'a> {
    Local(&'a Permit),
    Remote(&'a dyn RemoteExecutor),
}

/// What is known of the inputs of a command that succeeded.
#[derive(Default)]
struct CommandReport {
    discovered: Discovered,
    /// What it was seen to depend on, and how each stood then.
    observed: Vec<(FileId, Seen)>,
    scope: Scope,
    sent: remote::Sent,
}

enum Attempt {
    Good(Evidence),
    Raced(FileId),
}

impl Job {
    pub(crate) fn run(mut self, permit: &Permit) -> Ending {
        let (action, executor) = (self.action.clone(), self.cache.executor.clone());
        let portable = action.command().and_then(|command| self.portable(command));
        let unasked = portable.as_ref().filter(|_| self.prerequisites.phase.is_first());
        if let Some(ending) = unasked.and_then(|portable| self.restore_from_cache(portable, permit.is_remote)) {
            return ending;
        }
        let is_remotable = portable.as_ref().is_some_and(|portable| portable.is_remotable);
        let runner = match executor.as_deref().filter(|executor| is_remotable && executor.is_open()) {
            _ if !permit.is_remote => Runner::Local(permit),
            Some(executor) => Runner::Remote(executor),
            None => return Ending { declined: true, ..Ending::default() },
        };
        let is_planning = !permit.is_remote && self.prerequisites.phase.is_planning();
        let mut ending = Ending { step: if is_planning { self.next_step() } else { None }, ..Ending::default() };
        if ending.step.is_some() {
            return ending;
        }
        for attempt in 1..=ATTEMPTS {
            ending = Ending::default();
            let error = match self.attempt(runner, portable.as_ref(), &mut ending, attempt) {
                Ok(Attempt::Good(evidence)) => return Ending { evidence: Some(evidence), ..ending },
                Ok(Attempt::Raced(_)) if attempt < ATTEMPTS && self.is_wanted() => continue,
                Ok(Attempt::Raced(file)) => keeps_changing(&self.files.path(file)),
                Err(error) => error,
            };
            ending.outcome.failure = Some(error.to_string());
            break;
        }
        // With no record they would never be trusted, but a person might still run them.
        for &output in &self.action.outputs {
            let _ = self.disk.remove(&self.files.path(output));
        }
        // Only a local failure is reported. After a remote one the command runs here.
        Ending { declined: permit.is_remote, step: is_planning.then_some(Step::Decline), ..ending }
    }

    fn is_wanted(&self) -> bool {
        !self.cancel.is_set() && !self.snapshot.abandoned.load(Ordering::Relaxed)
    }

    fn attempt(
        &mut self,
        runner: Runner<'_>,
        portable: Option<&Portable<'_>>,
        ending: &mut Ending,
        attempt: usize,
    ) -> io::Result<Attempt> {
        if let Some(portable) = portable.filter(|_| self.expected.is_empty()) {
            self.expected = self.predicted_inputs(portable.command);
        }
        let before = Arc::new(self.look_before()?);
        *lock(&self.snapshot.before) = before.clone();
        if let Some(&file) = self.action.inputs.iter().find(|file| before[file].0.is_none()) {
            return Err(io::Error::other(format!("{} does not exist", self.files.path(file).display())));
        }
        for &output in &self.action.outputs {
            let path = self.files.path(output);
            self.disk.remove(&path)?;
            path.parent().map_or(Ok(()), |directory| self.disk.create_directory(directory))?;
        }

        let (start, clock) = (self.disk.now(), Instant::now());
        let report = match &self.action.work {
            Work::Command(command) => self.execute(runner, command, portable, self.has_prerequisites(&before), ending),
            Work::Builtin(rule) => self
                .interpreter
                .run(&*self.disk, rule, &self.files.path(self.action.name()))
                .map(|discovered| CommandReport { discovered, ..CommandReport::default() })
                .map_err(io::Error::other),
        };
        ending.outcome.duration = clock.elapsed();
        // The error may come from an input that has changed since, or was half saved.
        if report.is_err()
            && let Some(file) = self.snapshot.touched(&self.files, &*self.disk, |_| true)
        {
            return Ok(Attempt::Raced(file));
        }
        let CommandReport { discovered, observed, mut scope, sent } = report?;
        let discovered = self.identify(discovered);

        let mut stats = StatCache::new(&*self.disk);
        let mut raced = None;
        let mut verify = |file: FileId, was_read: bool| {
            let seen = self.files.observe(&mut stats, file)?;
            let steady = match (before.get(&file), seen) {
                (Some(before), _) => *before == seen,
                (None, FileState(Some((stamp, _)))) => !stamp.is_racy(start),
                // It was deleted just now, or is a temporary under a new name each time: a second run tells which.
                (None, FileState(None)) => !(was_read && attempt == 1),
            };
            // Nothing can stand for the content of a file that was read and is gone.
            scope = if was_read && seen.0.is_none() { Scope::Nowhere } else { scope };
            raced = raced.or((!steady).then_some(file));
            Ok((file, seen.digest()))
        };
        let inputs: Contents = self.action.inputs.iter().map(|&file| verify(file, true)).collect::<io::Result<_>>()?;
        let mut discovered: Contents =
            discovered.into_iter().map(|(file, read)| verify(file, read)).collect::<io::Result<_>>()?;
        if let Some(file) = raced.or(self.add_observed(&observed, &before, attempt, &mut discovered)) {
            self.expected = discovered.iter().map(|&(file, _)| file).collect();
            return Ok(Attempt::Raced(file));
        }
        if let (Runner::Remote(executor), Some(portable)) = (runner, portable)
            && !(scope == Scope::Anywhere && self.agrees(executor, portable, &sent, [&inputs, &discovered]))
        {
            return Err(io::Error::other("the other machine read other files"));
        }
        let output = |&file: &FileId| match self.files.observe_output(&mut stats, file)?.digest() {
            None => Err(io::Error::other(format!(
                "it reported success, but did not write {}",
                self.files.path(file).display()
            ))),
            digest => Ok((file, digest)),
        };
        let outputs = self.action.outputs.iter().map(output).collect::<io::Result<_>>()?;
        let evidence = Evidence { inputs, discovered, outputs };
        match portable.filter(|_| scope > Scope::Nowhere) {
            // A tool that is asked to end may exit 0 with half its work done.
            Some(portable) if self.is_wanted() => self.keep(portable, scope, &ending.outcome, &evidence),
            None if self.action.command().is_some_and(|command| self.interpreter.cache_policy(command).is_some()) => {
                self.cache.count(CacheEvent::Uncacheable)
            }
            _ => {}
        }
        Ok(Attempt::Good(evidence))
    }

    fn look_before(&self) -> io::Result<FxHashMap<FileId, FileState>> {
        let mut stats = StatCache::new(&*self.disk);
        let mut before = FxHashMap::default();
        for &file in self
            .expected
            .iter()
            .chain(&self.action.after)
            .chain(self.prerequisites.contents.iter().map(|(file, _)| file))
        {
            before.extend(self.files.observe(&mut stats, file).map(|seen| (file, seen)));
        }
        for &file in &self.action.inputs {
            before.insert(file, self.files.observe(&mut stats, file)?);
        }
        Ok(before)
    }

    fn execute(
        &self,
        runner: Runner<'_>,
        command: &Command,
        portable: Option<&Portable<'_>>,
        has_prerequisites: bool,
        ending: &mut Ending,
    ) -> io::Result<CommandReport> {
        self.interpreter.prepare(&*self.disk, command).map_err(io::Error::other)?;
        for (path, bytes) in &command.files {
            self.disk.write(path, bytes)?;
        }
        for path in &command.scratch {
            self.disk.remove(path)?;
            path.parent().map_or(Ok(()), |directory| self.disk.create_directory(directory))?;
        }
        let clear = || command.scratch.iter().try_for_each(|path| self.disk.remove(path));
        let mut observations = Vec::new();
        let (failure, sent) = match runner {
            Runner::Local(permit)
                if has_prerequisites && self.take_fast_path(permit, command, ending, &mut observations) =>
            {
                if observations.iter().all(Option::is_some) {
                    observations.push(Some(self.observation_of_prerequisites()));
                }
                (None, remote::Sent::default())
            }
            // A job that only plans has no memory reserved for the command.
            Runner::Local(_) if self.prerequisites.phase.is_planning() => {
                tracing::debug!("the stages of {} are of files that have changed since", self.action.subject);
                return Err(io::ErrorKind::Interrupted.into());
            }
            Runner::Local(_) if has_prerequisites && !self.is_wanted() => return Err(io::ErrorKind::Interrupted.into()),
            Runner::Local(permit) => {
                has_prerequisites.then(clear).transpose()?;
                observations.clear();
                (self.run_here(permit, command, ending, &mut observations)?, remote::Sent::default())
            }
            Runner::Remote(executor) => {
                let sent = portable.and_then(|portable| self.send(executor, portable, &mut ending.outcome));
                (None, sent.ok_or_else(|| io::Error::other("no other machine ran it"))?)
            }
        };
        let is_optional = self.action.is_prerequisite && !self.action.is_stage;
        if failure.is_some() && is_optional && self.is_wanted() && !ending.starved {
            return clear().and_then(|()| self.record_failed_prerequisite(command, ending));
        }
        let observation = observed::join(observations).map(|observation| self.review(command, observation));
        let discovered = match failure {
            Some(failure) => Err(failure),
            None => self.interpreter.discover(&*self.disk, command, &ending.outcome.output),
        };
        clear()?;

        let Discovered { read, consulted } = discovered.map_err(io::Error::other)?;
        let scope = portable.map_or(Scope::Nowhere, |portable| self.scope(portable, &read));
        let absolute = |paths: Vec<PathBuf>| paths.into_iter().map(|path| absolute(&command.directory, &path));
        let temporaries = std::env::temp_dir();
        let is_own = |path: &PathBuf| command.files.iter().any(|(own, _)| fold(own) == fold(path));
        let is_vanished_temporary = |path: &PathBuf| {
            fold(path).starts_with(fold(&temporaries))
                && !fold(path).starts_with(fold(&command.directory))
                && matches!(self.disk.stamp(path), Ok(None))
        };
        let discovered = Discovered {
            read: absolute(read).filter(|path| !is_own(path) && !is_vanished_temporary(path)).collect(),
            consulted: absolute(consulted).filter(|path| !is_own(path)).collect(),
        };
        let mut inputs = observation.map(|observation| observation.inputs).unwrap_or_default();
        observed::drop_absent_directories(command, &mut inputs, &discovered.consulted);
        let scope = if self.is_bound_by(command, &inputs, &discovered) { scope.min(Scope::Directory) } else { scope };
        let observed = inputs.into_iter().map(|input| (self.files.intern(&input.path), input.seen)).collect();
        Ok(CommandReport { discovered, observed, scope, sent })
    }

    /// Each discovered file that is not declared, once, and whether it was read.
    fn identify(&self, discovered: Discovered) -> Vec<(FileId, bool)> {
        let mut known: FxHashSet<FileId> = self.action.inputs.iter().chain(&self.action.outputs).copied().collect();
        let read = discovered.read.iter().map(|path| (self.files.intern(path), true));
        let consulted = discovered.consulted.iter().map(|path| (self.files.intern(path), false));
        read.chain(consulted).filter(|(file, _)| known.insert(*file)).collect()
    }
}

/// `..` stays, since a link before it changes its meaning.
fn absolute(directory: &Path, path: &Path) -> PathBuf {
    directory.join(path).components().filter(|part| *part != Component::CurDir).collect()
}
