//! Runs one action on a worker thread, and vouches for the result only if no input changed meanwhile.

use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Cancel;
use crate::digest::Digest;
use crate::disk::{Disk, Survey};
use crate::dispatch::Permit;
use crate::files::{FileId, Files, Seen, restless, tick_of};
use crate::graph::{Action, Command, Discovered, Work};
use crate::observer::Outcome;

/// How often an action is run before inputs that never hold still are an error.
const ATTEMPTS: usize = 8;

pub(crate) struct Job {
    pub action: Arc<Action>,
    /// What it discovered last time, and so will likely read again.
    pub expected: Vec<FileId>,
    pub files: Arc<Files>,
    pub disk: Arc<dyn Disk>,
    pub cancel: Cancel,
    pub oversight: Arc<Oversight>,
}

/// What the scheduler shares with a running job.
#[derive(Default)]
pub(crate) struct Oversight {
    /// How the files that it is known to read stood as it started.
    before: Mutex<Arc<FxHashMap<FileId, Seen>>>,
    pub abandoned: AtomicBool,
}

impl Oversight {
    /// Whether one of those files, among the `suspect` ones, has been touched since.
    pub(crate) fn is_outdated(&self, files: &Files, disk: &dyn Disk, suspect: impl Fn(FileId) -> bool) -> bool {
        self.touched(files, disk, suspect).is_some()
    }

    fn touched(&self, files: &Files, disk: &dyn Disk, suspect: impl Fn(FileId) -> bool) -> Option<FileId> {
        let (before, mut survey) = (self.before().clone(), Survey::new(disk));
        let mut suspects = before.iter().filter(|&(&file, _)| suspect(file));
        suspects
            .find(|&(&file, &then)| files.observe(&mut survey, file).is_ok_and(|now| now != then))
            .map(|pair| *pair.0)
    }

    fn before(&self) -> MutexGuard<'_, Arc<FxHashMap<FileId, Seen>>> {
        self.before.lock().unwrap_or_else(PoisonError::into_inner)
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
}

enum Attempt {
    Good(Evidence),
    Raced(FileId),
}

impl Job {
    pub(crate) fn run(mut self, permit: &Permit) -> Ending {
        let mut ending = Ending::default();
        for attempt in 1..=ATTEMPTS {
            ending = Ending::default();
            let error = match self.attempt(permit, &mut ending, attempt == 1) {
                Ok(Attempt::Good(evidence)) => return Ending { evidence: Some(evidence), ..ending },
                Ok(Attempt::Raced(_)) if attempt < ATTEMPTS && self.is_wanted() => continue,
                Ok(Attempt::Raced(file)) => restless(&self.files.path(file)),
                Err(error) => error,
            };
            ending.outcome.failure = Some(error.to_string());
            break;
        }
        // With no record they would never be trusted, but a person might still run them.
        for &output in &self.action.outputs {
            let _ = self.disk.remove(&self.files.path(output));
        }
        ending
    }

    fn is_wanted(&self) -> bool {
        !self.cancel.is_set() && !self.oversight.abandoned.load(Ordering::Relaxed)
    }

    fn attempt(&mut self, permit: &Permit, ending: &mut Ending, first: bool) -> io::Result<Attempt> {
        let before = Arc::new(self.look_before()?);
        *self.oversight.before() = before.clone();
        for &output in &self.action.outputs {
            let path = self.files.path(output);
            self.disk.remove(&path)?;
            path.parent().map_or(Ok(()), |folder| self.disk.create_folder(folder))?;
        }

        let (start, clock) = (self.disk.now(), Instant::now());
        let discovered = match &self.action.work {
            Work::Command(command) => self.execute(permit, command, ending),
            Work::Step(_, step) => step(&*self.disk).map_err(io::Error::other),
        };
        ending.outcome.duration = clock.elapsed();
        // The error may be that of a text which is gone, or was half saved.
        if discovered.is_err()
            && let Some(file) = self.oversight.touched(&self.files, &*self.disk, |_| true)
        {
            return Ok(Attempt::Raced(file));
        }
        let discovered = self.identify(discovered?);

        let mut survey = Survey::new(&*self.disk);
        let mut raced = None;
        let mut verify = |file: FileId, was_read: bool| {
            let seen = self.files.observe(&mut survey, file)?;
            let steady = match (before.get(&file), seen) {
                (Some(before), _) => *before == seen,
                (None, Seen(Some((stamp, _)))) => stamp.changed.saturating_add(tick_of(stamp)) < start,
                // It was deleted just now, or is a temporary under a new name each time: a second run tells which.
                (None, Seen(None)) => !(was_read && first),
            };
            raced = raced.or((!steady).then_some(file));
            Ok((file, seen.digest()))
        };
        let inputs = self.action.inputs.iter().map(|&file| verify(file, true)).collect::<io::Result<_>>()?;
        let discovered: Contents =
            discovered.into_iter().map(|(file, read)| verify(file, read)).collect::<io::Result<_>>()?;
        if let Some(file) = raced {
            self.expected = discovered.iter().map(|&(file, _)| file).collect();
            return Ok(Attempt::Raced(file));
        }
        let output = |&file: &FileId| match self.files.observe_output(&mut survey, file)?.digest() {
            None => Err(io::Error::other(format!(
                "it reported success, but did not write {}",
                self.files.path(file).display()
            ))),
            digest => Ok((file, digest)),
        };
        let outputs = self.action.outputs.iter().map(output).collect::<io::Result<_>>()?;
        Ok(Attempt::Good(Evidence { inputs, discovered, outputs }))
    }

    fn look_before(&self) -> io::Result<FxHashMap<FileId, Seen>> {
        let mut survey = Survey::new(&*self.disk);
        let mut before = FxHashMap::default();
        for &file in self.expected.iter().chain(&self.action.after) {
            before.extend(self.files.observe(&mut survey, file).map(|seen| (file, seen)));
        }
        for &file in &self.action.inputs {
            let seen = self.files.observe(&mut survey, file)?;
            if seen.0.is_none() {
                return Err(io::Error::other(format!("{} does not exist", self.files.path(file).display())));
            }
            before.insert(file, seen);
        }
        Ok(before)
    }

    fn execute(&self, permit: &Permit, command: &Command, ending: &mut Ending) -> io::Result<Discovered> {
        command.prepare.as_ref().map(|prepare| prepare(&*self.disk)).transpose().map_err(io::Error::other)?;
        for (path, bytes) in &command.files {
            self.disk.write(path, bytes)?;
        }
        for path in &command.scratch {
            self.disk.remove(path)?;
            path.parent().map_or(Ok(()), |folder| self.disk.create_folder(folder))?;
        }
        let (outcome, mut failure) = (&mut ending.outcome, None);
        for part in command.earlier.iter().chain([command]) {
            let exit = permit.run(part)?;
            outcome.output.extend(exit.output);
            (outcome.peak_memory, ending.starved) = (outcome.peak_memory.max(exit.peak_memory), exit.starved);
            failure = exit.failure;
            if failure.is_some() {
                break;
            }
        }
        let discovered = match (failure, &command.report) {
            (Some(failure), _) => Err(failure),
            (None, Some(report)) => report(&*self.disk, command, &outcome.output),
            (None, None) => Ok(Discovered::default()),
        };
        command.scratch.iter().try_for_each(|path| self.disk.remove(path))?;

        let Discovered { read, consulted } = discovered.map_err(io::Error::other)?;
        let absolute = |paths: Vec<PathBuf>| paths.into_iter().map(|path| absolute(&command.directory, &path));
        let temporaries = std::env::temp_dir();
        let is_own = |path: &PathBuf| command.files.iter().any(|(own, _)| own == path);
        let is_vanished_temporary = |path: &PathBuf| {
            path.starts_with(&temporaries)
                && !path.starts_with(&command.directory)
                && matches!(self.disk.stamp(path), Ok(None))
        };
        Ok(Discovered {
            read: absolute(read).filter(|path| !is_own(path) && !is_vanished_temporary(path)).collect(),
            consulted: absolute(consulted).filter(|path| !is_own(path)).collect(),
        })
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
