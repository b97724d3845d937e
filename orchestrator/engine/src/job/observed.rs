//! Runs a command on this machine under observation, and makes inputs of what it was seen to read.

use std::io;
use std::path::{Path, PathBuf};

use opforge_base::paths::lexical;
use opforge_base::{Digest, StatCache};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Contents, Ending, Job};
use crate::action::Command;
use crate::dispatch::Permit;
use crate::files::{FileId, FileState};
use crate::graph::Discovered;
use crate::observe::{Detail, Observation, ObservedInput, Seen};

/// A file outside the command's directory that changes during so many runs is some other program's log or state.
const ATTEMPTS_BEFORE_IGNORING: usize = 3;

impl Job {
    /// Returns how it failed, if it did. Each of its parts adds to `observations`.
    pub(super) fn run_here(
        &self,
        permit: &Permit,
        command: &Command,
        ending: &mut Ending,
        observations: &mut Vec<Option<Observation>>,
    ) -> io::Result<Option<String>> {
        let failure = run_parts(permit, command, command.observe, ending, observations)?;
        let wanted_privilege = observations.iter().flatten().any(|observation| observation.wanted_privilege);
        if failure.is_none() || !wanted_privilege || !self.is_wanted() {
            return Ok(failure);
        }
        tracing::debug!("{} runs again unobserved, since it failed with a set-user-ID program", self.action.subject);
        observations.clear();
        ending.outcome.output.clear();
        self.interpreter.prepare(&*self.disk, command).map_err(io::Error::other)?;
        run_parts(permit, command, Detail::Off, ending, observations)
    }

    /// What the prerequisites of a fast path depended on, as if the command had read it itself.
    pub(super) fn observation_of_prerequisites(&self) -> Observation {
        let input = |&(file, digest): &(FileId, Option<Digest>)| ObservedInput {
            path: self.files.path(file).to_path_buf(),
            was_read: digest.is_some(),
            is_spelled_absolute: false,
            seen: digest.map_or(Seen::Absent, Seen::Content),
        };
        Observation {
            inputs: self.prerequisites.contents.iter().map(input).collect(),
            is_complete: true,
            ..Observation::default()
        }
    }

    /// Adds to `discovered` the files that only observation knows of. Returns one that changed while the command ran.
    pub(super) fn add_observed(
        &self,
        observed: &[(FileId, Seen)],
        before: &FxHashMap<FileId, FileState>,
        attempt: usize,
        discovered: &mut Contents,
    ) -> Option<FileId> {
        let directory = &self.action.command()?.directory;
        let declared = self.action.inputs.iter().chain(&self.action.outputs);
        let mut known: FxHashSet<FileId> = declared.chain(discovered.iter().map(|(file, _)| file)).copied().collect();
        let (mut stats, mut raced) = (StatCache::new(&*self.disk), None);
        for &(file, then) in observed.iter().filter(|(file, _)| known.insert(*file)) {
            // What cannot be read here, the command cannot have read either.
            let Ok(now) = self.files.observe(&mut stats, file) else { continue };
            // A command that sets a file's mode or date, or links to it, changes its stamp in every run.
            let is_only_touched =
                attempt > 1 && before.get(&file).is_some_and(|before| before.digest() == now.digest());
            if !is_steady(then, now) && !is_only_touched {
                let path = self.files.path(file);
                if attempt >= ATTEMPTS_BEFORE_IGNORING && !lexical(&path).starts_with(directory) {
                    tracing::debug!("{} keeps changing, and so is no input of {}", path.display(), self.action.subject);
                    continue;
                }
                raced = Some(file);
            }
            discovered.push((file, now.digest()));
        }
        raced
    }

    /// Leaves out the action's own files, and those that it only waits for.
    pub(super) fn review(&self, command: &Command, mut observation: Observation) -> Observation {
        let declared = self.action.outputs.iter().chain(&self.action.after).map(|&file| self.files.path(file));
        let side_files = command.files.iter().map(|(path, _)| path).chain(&command.scratch).cloned();
        let own: FxHashSet<PathBuf> = declared.map(|path| path.to_path_buf()).chain(side_files).collect();
        // Hashing a path is slow, and most differ in their names.
        let names: FxHashSet<_> = own.iter().map(|path| path.file_name()).collect();
        observation.inputs.retain(|input| !(names.contains(&input.path.file_name()) && own.contains(&input.path)));
        self.interpreter.review(command, &mut observation);
        observation
    }

    /// Whether it reached a file of its directory by an absolute path, which another checkout would follow to this one.
    /// Drivers resolve the paths that they are given, so what it reports or declares is judged by that spelling.
    pub(super) fn is_bound_by(&self, command: &Command, inputs: &[ObservedInput], discovered: &Discovered) -> bool {
        let is_suspect = |input: &&ObservedInput| {
            input.is_spelled_absolute && input.seen != Seen::Absent && input.path.starts_with(&command.directory)
        };
        let mut suspects = inputs.iter().filter(is_suspect).peekable();
        if suspects.peek().is_none() {
            return false;
        }
        let declared = self.action.inputs.iter().map(|&file| lexical(&self.files.path(file)));
        let known: FxHashSet<PathBuf> = declared.chain(discovered.read.iter().map(|path| lexical(path))).collect();
        let unknown = suspects.find(|input| !known.contains(&lexical(&input.path)));
        unknown
            .inspect(|input| {
                tracing::debug!("{} is cached for this checkout only: it read {:?}", self.action.subject, input.path)
            })
            .is_some()
    }
}

fn run_parts(
    permit: &Permit,
    command: &Command,
    detail: Detail,
    ending: &mut Ending,
    observations: &mut Vec<Option<Observation>>,
) -> io::Result<Option<String>> {
    for part in command.earlier.iter().chain([command]) {
        let exit = permit.run(part, detail)?;
        ending.outcome.output.extend(exit.output);
        ending.outcome.peak_memory = ending.outcome.peak_memory.max(exit.peak_memory);
        ending.starved = exit.starved;
        observations.push(exit.observation);
        if exit.failure.is_some() {
            return Ok(exit.failure);
        }
    }
    Ok(None)
}

/// One observation for all the parts of a command. What one part makes for the next is an input of none.
pub(super) fn join(parts: Vec<Option<Observation>>) -> Option<Observation> {
    let is_complete = parts.iter().all(|part| part.as_ref().is_some_and(|part| part.is_complete));
    let has_several = parts.len() > 1;
    let mut parts = parts.into_iter().flatten();
    let mut whole = Observation { is_complete, ..parts.next()? };
    for part in parts {
        whole.inputs.extend(part.inputs);
        whole.products.extend(part.products);
    }
    if has_several {
        let Observation { inputs, products, .. } = &mut whole;
        inputs.retain(|input| !lexical(&input.path).ancestors().any(|path| products.contains(path)));
        for input in inputs.iter_mut().filter(|input| opforge_base::is_listing(&input.path)) {
            if products.iter().any(|product| product.parent() == Some(&input.path)) {
                input.seen = Seen::Unchecked;
            }
        }
    }
    Some(whole)
}

/// clang gives up on `a/b.h` where there is no `a`. If the places that it meant are known, only those count, so that a
/// new directory of that name with other files in it rebuilds nothing. One that an argument names could hold anything.
pub(super) fn drop_absent_directories(command: &Command, inputs: &mut Vec<ObservedInput>, consulted: &[PathBuf]) {
    let parents: FxHashSet<&Path> = consulted.iter().filter_map(|path| path.parent()).collect();
    let is_named = |path: &Path| {
        let spelling = path.strip_prefix(&command.directory).unwrap_or(path).components().as_path().to_string_lossy();
        command.argv.iter().any(|argument| argument.ends_with(&*spelling))
    };
    inputs.retain(|input| {
        input.was_read || input.seen != Seen::Absent || !parents.contains(&*input.path) || is_named(&input.path)
    });
}

/// Whether a file is `now` as the command saw it.
fn is_steady(then: Seen, now: FileState) -> bool {
    match (then, now.0) {
        (Seen::Unchecked, _) | (Seen::Absent, None) => true,
        (Seen::Stamp(then), Some((stamp, _))) => then == stamp,
        (Seen::Content(then), Some((_, digest))) => then == digest,
        _ => false,
    }
}
