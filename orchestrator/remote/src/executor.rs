//! The engine's commands as the API's actions, for workers that bring their own compilers.

use std::path::Path;
use std::sync::Arc;

use opforge_base::{Digest, Hasher, lock};
use opforge_engine::{RemoteExecutor, RemoteRequest, RemoteResult, Wanted};

use crate::execution::{Outcome, Task};
use crate::tree::Tree;
use crate::{Client, SAME_FILES, Service};

impl RemoteExecutor for Client {
    fn is_open(&self) -> bool {
        self.uses(Service::Executing)
    }

    fn run(&self, request: &RemoteRequest, wanted: Wanted<'_>) -> Option<RemoteResult> {
        let tools: Vec<_> = request.tools.iter().map(|(path, digest)| (resolve_alternative(path), *digest)).collect();
        let paths: Vec<Arc<Path>> = tools.iter().map(|(path, _)| path).chain(&request.resident).cloned().collect();
        // The server keeps results by the files that it was sent, and knows nothing of those that its workers have.
        let theirs = self.hashes_there(&paths, wanted)?;
        let salt = Hasher::default().list(theirs.iter().map(|hash| hash.as_deref().unwrap_or(""))).finish();
        if !self.has(&tools, wanted) {
            return None;
        }

        let mut argv = request.argv.clone();
        for ((own, _), (chosen, _)) in request.tools.iter().zip(&tools) {
            let (own, chosen) = (own.to_str()?, chosen.to_str()?);
            for word in &mut argv {
                let start = word.strip_suffix(own).filter(|start| start.is_empty() || start.ends_with('='));
                *word = start.map_or_else(|| word.clone(), |start| format!("{start}{chosen}"));
            }
        }
        let task = Task {
            argv,
            environment: request
                .environment
                .iter()
                .cloned()
                .chain([("PATH".to_owned(), search_path(request)?)])
                .collect(),
            tree: Tree::new(&request.files, &request.outputs, &self.hashes)?,
            outputs: request.outputs.iter().map(|path| path.to_str().map(str::to_owned)).collect::<Option<_>>()?,
            salt: Some(salt.to_string().into_bytes()),
        };
        match self.call(Service::Executing, wanted, async |connection| connection.execute(task).await)? {
            Outcome::Done(result) => Some(result),
            Outcome::NotSent => None,
            Outcome::Failed(reason) => {
                lock(&self.failure).get_or_insert(reason);
                None
            }
        }
    }

    fn has(&self, files: &[(Arc<Path>, Option<Digest>)], wanted: Wanted<'_>) -> bool {
        let paths: Vec<Arc<Path>> = files.iter().map(|(path, _)| resolve_alternative(path)).collect();
        let Some(theirs) = self.hashes_there(&paths, wanted) else { return false };
        for ((path, content), theirs) in files.iter().zip(theirs) {
            let ours = match content.map(|content| self.hashes.of(path, content)) {
                Some(None) => return false,
                ours => ours.flatten().map(|digest| digest.hash),
            };
            if ours != theirs {
                let how = if theirs.is_none() {
                    "lack"
                } else if ours.is_none() {
                    "alone have"
                } else {
                    "have another"
                };
                self.warn(
                    &format!("its workers {how} {}; what needs that ran on this machine", path.display()),
                    SAME_FILES,
                );
                return false;
            }
        }
        true
    }
}

impl Client {
    fn hashes_there(&self, paths: &[Arc<Path>], wanted: Wanted<'_>) -> Option<Vec<Option<String>>> {
        let hashes =
            self.call(Service::Executing, wanted, async |connection| self.workers.hashes(connection, paths).await)?;
        let help = "its workers need /bin/sh, xargs and sha256sum";
        hashes
            .inspect_err(|reason| {
                self.give_up(Service::Executing, &format!("cannot examine its workers: {reason}"), help)
            })
            .ok()
    }
}

/// The program that Debian's or Red Hat's alternatives stand for here, such as g++ for c++. A worker may choose
/// another, or see no /etc.
fn resolve_alternative(path: &Arc<Path>) -> Arc<Path> {
    let alternative = path.starts_with("/usr/bin").then(|| path.read_link().ok()).flatten();
    let target =
        alternative.filter(|link| link.starts_with("/etc/alternatives")).and_then(|link| link.read_link().ok());
    target.filter(|target| target.is_absolute()).map_or_else(|| path.clone(), Arc::from)
}

/// Only the directories that hold its tools, so that users with other directories on their PATH share results.
fn search_path(request: &RemoteRequest) -> Option<String> {
    let own = std::env::var_os("PATH").unwrap_or_default();
    let directories = std::env::split_paths(&own)
        .filter(|directory| request.tools.iter().any(|(tool, _)| tool.parent() == Some(directory)));
    std::env::join_paths(directories.chain(["/usr/bin".into(), "/bin".into()])).ok()?.into_string().ok()
}
