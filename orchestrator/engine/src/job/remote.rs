//! Has a remote executor run an action's command, and accepts the result only if a run here would have read the same files.
//!
//! What it will read is only predicted. So afterwards the command's own report is held against this machine's disk:
//! each file must have been sent as it is here, or be the same on the remote executor's machines.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use opforge_base::paths::lexical;
use opforge_base::{Digest, StatCache};
use rustc_hash::FxHashMap;

use super::{Contents, Job, absolute};
use crate::cache::{InputBlob, Portable, RemoteExecutor, RemoteRequest, Scope};
use crate::observer::{Origin, Outcome};

/// The files that a remote executor was sent, by the place that they have there.
pub(super) type Sent = FxHashMap<PathBuf, Digest>;

impl Job {
    /// Leaves the outputs and the reports on the disk as a run here would.
    pub(super) fn send(
        &self,
        executor: &dyn RemoteExecutor,
        portable: &Portable<'_>,
        outcome: &mut Outcome,
    ) -> Option<Sent> {
        let declared = self.action.outputs.iter().map(|&file| self.files.path(file).to_path_buf());
        let outputs: Vec<PathBuf> = declared.chain(portable.command.scratch.iter().cloned()).collect();
        let (request, sent) = self.request(portable, &outputs)?;
        let result = executor.run(&request, &|| self.is_wanted())?;
        for (index, (path, bytes)) in outputs.iter().zip(result.outputs).enumerate() {
            let is_report = index >= self.action.outputs.len();
            let bytes = bytes.map(|bytes| if is_report { portable.to_local(&bytes) } else { bytes });
            bytes.map_or(Ok(()), |bytes| self.disk.write(path, &bytes)).ok()?;
        }
        outcome.output = portable.local_messages(&result.messages);
        outcome.origin = if result.was_cached { Origin::Cache(self.action.cost) } else { Origin::Remote };
        Some(sent)
    }

    fn request(&self, portable: &Portable<'_>, outputs: &[PathBuf]) -> Option<(RemoteRequest, Sent)> {
        let command = portable.command;
        let policy = self.interpreter.cache_policy(command).filter(|policy| policy.is_self_contained(command))?;
        let predicted_inputs = policy.predict_inputs(&*self.disk, command, true);
        // A server keeps results too, so it gets no command that reads the clock.
        if self.scope(portable, &predicted_inputs) != Scope::Anywhere {
            return None;
        }
        let text = |bytes: &[u8]| String::from_utf8(portable.to_portable(bytes)).ok();
        let variables = command.environment.iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
        let variables = variables.map(|(name, value)| Some((name.clone(), value.to_str()?.to_owned())));
        let mut request = RemoteRequest {
            argv: command.argv.iter().map(|argument| text(argument.as_bytes())).collect::<Option<_>>()?,
            environment: variables.collect::<Option<_>>()?,
            outputs: outputs.iter().map(|path| portable.path(path)).collect(),
            ..RemoteRequest::default()
        };
        let own = command
            .files
            .iter()
            .map(|(path, bytes)| (portable.path(path), InputBlob::Bytes(portable.to_portable(bytes))));
        request.files.extend(own);

        let (mut sent, mut stats) = (Sent::default(), StatCache::new(&*self.disk));
        let declared = self.action.inputs.iter().map(|&file| (self.files.path(file), true));
        let predicted_inputs = predicted_inputs.iter().map(|path| (absolute(&command.directory, path).into(), false));
        for (path, is_declared) in declared.chain(predicted_inputs) {
            let place = portable.path(&path);
            if place.is_absolute() && !is_declared {
                request.resident.push(path);
                continue;
            }
            let Some(digest) = self.files.observe(&mut stats, self.files.intern(&path)).ok()?.digest() else {
                continue;
            };
            if place.is_absolute() {
                request.tools.push((path, Some(digest)));
            } else {
                // Through a linked directory, two files here may have one place there.
                if sent.insert(lexical(&place), digest).is_some_and(|other| other != digest) {
                    return None;
                }
                request.files.push((place, InputBlob::File(path, digest)));
            }
        }
        Some((request, sent))
    }

    /// Whether the remote executor saw the `contents` that this machine has.
    pub(super) fn agrees(
        &self,
        executor: &dyn RemoteExecutor,
        portable: &Portable<'_>,
        sent: &Sent,
        contents: [&Contents; 2],
    ) -> bool {
        let mut resident: Vec<(Arc<Path>, Option<Digest>)> = Vec::new();
        for &(file, digest) in contents.into_iter().flatten() {
            let path = self.files.path(file);
            let place = portable.path(&path);
            if place.is_absolute() {
                resident.push((path, digest));
            } else if sent.get(&lexical(&place)).copied() != digest {
                return false;
            }
        }
        executor.has(&resident, &|| self.is_wanted())
    }
}
