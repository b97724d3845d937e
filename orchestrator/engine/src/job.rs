//! Runs one action on a worker thread, and vouches for the result only if no input changed meanwhile.

mod away;
mod reuse;
mod shortcut;

use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Cancel;
use crate::cache::{Cache, Farm, Portable, Scope, Tally};
use crate::dispatch::Permit;
use crate::files::{FileId, Files, Seen, restless};
use crate::graph::{Action, Command, Discovered, Work};
use crate::observer::Outcome;
use opforge_base::Digest;
use opforge_base::{Disk, RealDisk, StatCache};
pub(crate) use shortcut::Aid;

/// How often an action is run before inputs that never hold still are an error.
const ATTEMPTS: usize = 8;

pub(crate) struct Job {
    pub action: Arc<Action>,
    /// What it discovered last time, and so will likely read again.
    pub expected: Vec<FileId>,
    pub files: Arc<Files>,
    pub disk: Arc<dyn Disk>,
    pub cancel: Cancel,
    pub cache: Cache,
    pub oversight: Arc<Oversight>,
    pub aid: Aid,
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
        let (before, mut stats) = (self.before().clone(), StatCache::new(disk));
        let mut suspects = before.iter().filter(|&(&file, _)| suspect(file));
        suspects
            .find(|&(&file, &then)| files.observe(&mut stats, file).is_ok_and(|now| now != then))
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
    /// It was to be had from another machine, and must run here after all.
    pub declined: bool,
    /// It has not run, and asks for these first.
    pub helpers: Vec<Action>,
}

/// Who runs a command.
#[derive(Clone, Copy)]
enum Hands<'a> {
    Own(&'a Permit),
    Farm(&'a dyn Farm),
}

/// What a command that succeeded tells of itself.
#[derive(Default)]
struct Account {
    discovered: Discovered,
    scope: Scope,
    sent: away::Sent,
}

enum Attempt {
    Good(Evidence),
    Raced(FileId),
}

impl Job {
    pub(crate) fn run(mut self, permit: &Permit) -> Ending {
        let (action, farm) = (self.action.clone(), self.cache.farm.clone());
        let portable = action.command().and_then(|command| self.portable(command));
        let unasked = portable.as_ref().filter(|_| matches!(self.aid, Aid::Unasked));
        if let Some(ending) = unasked.and_then(|portable| self.recall(portable, permit.is_away)) {
            return ending;
        }
        let may_travel = portable.as_ref().is_some_and(|portable| portable.may_travel);
        let hands = match farm.as_deref().filter(|farm| may_travel && farm.is_open()) {
            _ if !permit.is_away => Hands::Own(permit),
            Some(farm) => Hands::Farm(farm),
            None => return Ending { declined: true, ..Ending::default() },
        };
        let mut ending =
            Ending { helpers: if permit.is_away { Vec::new() } else { self.helpers() }, ..Ending::default() };
        if !ending.helpers.is_empty() {
            return ending;
        }
        for attempt in 1..=ATTEMPTS {
            ending = Ending::default();
            let error = match self.attempt(hands, portable.as_ref(), &mut ending, attempt == 1) {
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
        // Only a failure here is the user's to mend.
        Ending { declined: permit.is_away, ..ending }
    }

    fn is_wanted(&self) -> bool {
        !self.cancel.is_set() && !self.oversight.abandoned.load(Ordering::Relaxed)
    }

    fn attempt(
        &mut self,
        hands: Hands<'_>,
        portable: Option<&Portable<'_>>,
        ending: &mut Ending,
        first: bool,
    ) -> io::Result<Attempt> {
        if let Some(portable) = portable.filter(|_| self.expected.is_empty()) {
            self.expected = self.foreseen(portable.command);
        }
        let before = Arc::new(self.look_before()?);
        *self.oversight.before() = before.clone();
        if let Some(&file) = self.action.inputs.iter().find(|file| before[file].0.is_none()) {
            return Err(io::Error::other(format!("{} does not exist", self.files.path(file).display())));
        }
        for &output in &self.action.outputs {
            let path = self.files.path(output);
            self.disk.remove(&path)?;
            path.parent().map_or(Ok(()), |folder| self.disk.create_folder(folder))?;
        }

        let (start, clock) = (self.disk.now(), Instant::now());
        let account = match &self.action.work {
            Work::Command(command) => self.execute(hands, command, portable, self.is_aided(&before), ending),
            Work::Step(_, step) => step(&*self.disk)
                .map(|discovered| Account { discovered, ..Account::default() })
                .map_err(io::Error::other),
        };
        ending.outcome.duration = clock.elapsed();
        // The error may be that of a text which is gone, or was half saved.
        if account.is_err()
            && let Some(file) = self.oversight.touched(&self.files, &*self.disk, |_| true)
        {
            return Ok(Attempt::Raced(file));
        }
        let Account { discovered, mut scope, sent } = account?;
        let discovered = self.identify(discovered);

        let mut stats = StatCache::new(&*self.disk);
        let mut raced = None;
        let mut verify = |file: FileId, was_read: bool| {
            let seen = self.files.observe(&mut stats, file)?;
            let steady = match (before.get(&file), seen) {
                (Some(before), _) => *before == seen,
                (None, Seen(Some((stamp, _)))) => !stamp.is_racy(start),
                // It was deleted just now, or is a temporary under a new name each time: a second run tells which.
                (None, Seen(None)) => !(was_read && first),
            };
            // Nothing can stand for the content of a file that was read and is gone.
            scope = if was_read && seen.0.is_none() { Scope::Nowhere } else { scope };
            raced = raced.or((!steady).then_some(file));
            Ok((file, seen.digest()))
        };
        let inputs: Contents = self.action.inputs.iter().map(|&file| verify(file, true)).collect::<io::Result<_>>()?;
        let discovered: Contents =
            discovered.into_iter().map(|(file, read)| verify(file, read)).collect::<io::Result<_>>()?;
        if let Some(file) = raced {
            self.expected = discovered.iter().map(|&(file, _)| file).collect();
            return Ok(Attempt::Raced(file));
        }
        if let (Hands::Farm(farm), Some(portable)) = (hands, portable)
            && !(scope == Scope::Anywhere && self.agrees(farm, portable, &sent, [&inputs, &discovered]))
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
            None if self.action.command().is_some_and(|command| command.reuse.is_some()) => {
                self.cache.count(Tally::Unfit)
            }
            _ => {}
        }
        Ok(Attempt::Good(evidence))
    }

    fn look_before(&self) -> io::Result<FxHashMap<FileId, Seen>> {
        let mut stats = StatCache::new(&*self.disk);
        let mut before = FxHashMap::default();
        for &file in self.expected.iter().chain(&self.action.after).chain(self.borrowed().iter().map(|(file, _)| file))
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
        hands: Hands<'_>,
        command: &Command,
        portable: Option<&Portable<'_>>,
        is_aided: bool,
        ending: &mut Ending,
    ) -> io::Result<Account> {
        command.prepare.as_ref().map(|prepare| prepare(&*self.disk)).transpose().map_err(io::Error::other)?;
        for (path, bytes) in &command.files {
            self.disk.write(path, bytes)?;
        }
        for path in &command.scratch {
            self.disk.remove(path)?;
            path.parent().map_or(Ok(()), |folder| self.disk.create_folder(folder))?;
        }
        let clear = || command.scratch.iter().try_for_each(|path| self.disk.remove(path));
        let (failure, sent) = match hands {
            Hands::Own(permit) if is_aided && self.cut_short(permit, command, ending) => Default::default(),
            Hands::Own(_) if is_aided && !self.is_wanted() => return Err(io::ErrorKind::Interrupted.into()),
            Hands::Own(permit) => {
                is_aided.then(clear).transpose()?;
                (run_here(permit, command, ending)?, away::Sent::default())
            }
            Hands::Farm(farm) => {
                let sent = portable.and_then(|portable| self.send(farm, portable, &mut ending.outcome));
                (None, sent.ok_or_else(|| io::Error::other("no other machine ran it"))?)
            }
        };
        if failure.is_some() && self.action.is_helper && self.is_wanted() && !ending.starved {
            return clear().and_then(|()| self.excuse(command, ending));
        }
        let discovered = match (failure, &command.report) {
            (Some(failure), _) => Err(failure),
            (None, Some(report)) => report(&*self.disk, command, &ending.outcome.output),
            (None, None) => Ok(Discovered::default()),
        };
        clear()?;

        let Discovered { read, consulted } = discovered.map_err(io::Error::other)?;
        let scope = portable.map_or(Scope::Nowhere, |portable| self.scope(portable, &read));
        let absolute = |paths: Vec<PathBuf>| paths.into_iter().map(|path| absolute(&command.directory, &path));
        let temporaries = std::env::temp_dir();
        let is_own = |path: &PathBuf| command.files.iter().any(|(own, _)| RealDisk::fold(own) == RealDisk::fold(path));
        let is_vanished_temporary = |path: &PathBuf| {
            RealDisk::fold(path).starts_with(RealDisk::fold(&temporaries))
                && !RealDisk::fold(path).starts_with(RealDisk::fold(&command.directory))
                && matches!(self.disk.stamp(path), Ok(None))
        };
        let discovered = Discovered {
            read: absolute(read).filter(|path| !is_own(path) && !is_vanished_temporary(path)).collect(),
            consulted: absolute(consulted).filter(|path| !is_own(path)).collect(),
        };
        Ok(Account { discovered, scope, sent })
    }

    /// Each discovered file that is not declared, once, and whether it was read.
    fn identify(&self, discovered: Discovered) -> Vec<(FileId, bool)> {
        let mut known: FxHashSet<FileId> = self.action.inputs.iter().chain(&self.action.outputs).copied().collect();
        let read = discovered.read.iter().map(|path| (self.files.intern(path), true));
        let consulted = discovered.consulted.iter().map(|path| (self.files.intern(path), false));
        read.chain(consulted).filter(|(file, _)| known.insert(*file)).collect()
    }
}

/// Returns how it failed, if it did.
fn run_here(permit: &Permit, command: &Command, ending: &mut Ending) -> io::Result<Option<String>> {
    for part in command.earlier.iter().chain([command]) {
        let (exit, outcome) = (permit.run(part)?, &mut ending.outcome);
        outcome.output.extend(exit.output);
        (outcome.peak_memory, ending.starved) = (outcome.peak_memory.max(exit.peak_memory), exit.starved);
        if exit.failure.is_some() {
            return Ok(exit.failure);
        }
    }
    Ok(None)
}

/// `..` stays, since a link before it changes its meaning.
fn absolute(directory: &Path, path: &Path) -> PathBuf {
    directory.join(path).components().filter(|part| *part != Component::CurDir).collect()
}
