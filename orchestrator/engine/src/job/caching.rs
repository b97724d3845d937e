//! Takes an action's result from the cache, and gives the cache those that it can vouch for.

use std::path::{Path, PathBuf};
use std::time::Instant;

use opforge_base::{Digest, StatCache};
use serde_bytes::ByteBuf;

use super::{Contents, Ending, Evidence, Job, absolute};
use crate::action::Command;
use crate::cache::{ActionResult, CacheEvent, CacheKey, Portable, Scope, mentions};
use crate::files::FileId;
use crate::observer::{Origin, Outcome};

impl Job {
    /// `None` if the command is not cached.
    pub(super) fn portable<'a>(&self, command: &'a Command) -> Option<Portable<'a>> {
        if command.stdout.is_some() || !self.cache.is_on() {
            return None;
        }
        let Some(key_options) = self.interpreter.cache_policy(command)?.key_options(&*self.disk, command) else {
            tracing::debug!("{} is not cached: a flag has the tool read or write more files", self.action.subject);
            return None;
        };
        Some(Portable::new(command, key_options))
    }

    /// Nothing is read while it is restored, so no save can race with it: the evidence names the contents that the
    /// result was found by, and the engine compares those with the disk as it does any record's.
    pub(super) fn restore_from_cache(&self, portable: &Portable<'_>, ask_shared: bool) -> Option<Ending> {
        let _span = tracing::debug_span!("cache", action = self.action.subject).entered();
        let (clock, disk) = (Instant::now(), &*self.disk);
        let declared = self.action.inputs.iter().map(|&file| Some((file, Some(self.files.current(disk, file)??))));
        let inputs: Contents = declared.collect::<Option<_>>()?;
        let look = |path: &Path| self.files.current(disk, self.files.intern(path));
        let (seen, result) = self.cache.find(&self.cache_key(portable, &inputs), ask_shared, look)?;

        // A database of compile commands names these.
        portable.command.files.iter().try_for_each(|(path, bytes)| disk.write(path, bytes)).ok()?;
        let restore = |(index, &file): (usize, &FileId)| {
            disk.write(&self.files.path(file), result.outputs.get(index)?).ok()?;
            Some((file, self.files.observe_output(&mut StatCache::new(disk), file).ok()?.digest()))
        };
        let outputs = self.action.outputs.iter().enumerate().map(restore).collect::<Option<_>>()?;
        let discovered = seen.into_iter().map(|(path, digest)| (self.files.intern(&path), digest)).collect();
        self.cache.count(CacheEvent::Hit);
        let outcome = Outcome {
            output: portable.local_messages(&result.messages),
            duration: clock.elapsed(),
            peak_memory: result.peak_memory,
            origin: Origin::Cache(result.duration),
            ..Outcome::default()
        };
        Some(Ending { outcome, evidence: Some(Evidence { inputs, discovered, outputs }), ..Ending::default() })
    }

    /// The project's files that a first run may read. Looked at before it, they show a change that leaves no new
    /// date behind: a file removed, or a directory swapped for an older one.
    pub(super) fn predicted_inputs(&self, command: &Command) -> Vec<FileId> {
        let paths = self
            .interpreter
            .cache_policy(command)
            .into_iter()
            .flat_map(|policy| policy.predict_inputs(&*self.disk, command, false));
        let paths = paths.map(|path| absolute(&command.directory, &path));
        let is_own = |path: &PathBuf| command.files.iter().any(|(own, _)| own == path);
        paths.filter(|path| !is_own(path)).map(|path| self.files.intern(&path)).collect()
    }

    /// Where a result is valid, given the files that the tool read, as it spelled them.
    pub(super) fn scope(&self, portable: &Portable<'_>, read: &[PathBuf]) -> Scope {
        let command = portable.command;
        let is_bound = portable.spells_directory() || read.iter().any(|path| path.starts_with(&command.directory));
        let own = self
            .interpreter
            .cache_policy(command)
            .map_or(Scope::Nowhere, |policy| policy.scope(&*self.disk, command, read));
        own.min(if is_bound { Scope::Directory } else { Scope::Anywhere })
    }

    pub(super) fn keep(&self, portable: &Portable<'_>, scope: Scope, outcome: &Outcome, evidence: &Evidence) {
        let read = |&(file, digest): &(FileId, Option<Digest>)| {
            let bytes = self.disk.read(&self.files.path(file)).ok()?;
            (Some(Digest::of(&bytes)) == digest).then(|| ByteBuf::from(bytes))
        };
        let Some(outputs) = evidence.outputs.iter().map(read).collect::<Option<Vec<_>>>() else { return };
        // This catches a tool that learns its directory in a way that the front end does not know of.
        let is_bound = outputs.iter().any(|bytes| mentions(bytes, &portable.command.directory));
        let scope = if is_bound { scope.min(Scope::Directory) } else { scope };
        if scope != Scope::Anywhere {
            tracing::debug!("{} is cached with the scope {scope:?}", self.action.subject);
        }
        let seen = evidence.discovered.iter().map(|&(file, digest)| (self.files.path(file), digest)).collect();
        let messages = portable.portable_messages(&outcome.output);
        let result = ActionResult { outputs, messages, duration: outcome.duration, peak_memory: outcome.peak_memory };
        self.cache.keep(&self.cache_key(portable, &evidence.inputs), scope, seen, &result);
    }

    fn cache_key<'a>(&self, portable: &Portable<'a>, inputs: &Contents) -> CacheKey<'a> {
        let path = |file| self.files.path(file).to_path_buf();
        let inputs: Vec<_> = inputs.iter().map(|&(file, digest)| (path(file), digest)).collect();
        portable.cache_key(&inputs, &self.action.outputs.iter().copied().map(path).collect::<Vec<_>>())
    }
}
