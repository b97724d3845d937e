//! What the server's workers have at absolute paths. They are asked with `sha256sum`, once a build for each path.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use opforge_base::lock;
use opforge_engine::InputBlob;
use tonic::Status;

use crate::connection::Connection;
use crate::execution::{Outcome, Task};
use crate::tree::{Hashes, Tree};

/// `sha256sum` fails if a file is missing. So a second call, on a file that exists, gives the exit status.
const SCRIPT: &str = "xargs -0 sha256sum < paths > sums 2> /dev/null; sha256sum paths >> sums";

#[derive(Default)]
pub(crate) struct Workers {
    /// `None` for no file.
    known: Mutex<HashMap<Arc<Path>, Option<String>>>,
    /// Held while asking, since the actions that start together want much the same paths.
    asking: tokio::sync::Mutex<()>,
}

impl Workers {
    pub(crate) fn forget(&self) {
        lock(&self.known).clear();
    }

    /// The SHA-256 of each, in hexadecimal. The inner error says why the workers cannot tell.
    pub(crate) async fn hashes(
        &self,
        connection: &Connection,
        paths: &[Arc<Path>],
    ) -> Result<Result<Vec<Option<String>>, String>, Status> {
        let unknown = || -> Vec<Arc<Path>> {
            let known = lock(&self.known);
            paths.iter().filter(|path| !known.contains_key(*path)).cloned().collect()
        };
        if !unknown().is_empty() {
            let _turn = self.asking.lock().await;
            if let Err(reason) = self.learn(connection, unknown()).await? {
                return Ok(Err(reason));
            }
        }
        let known = lock(&self.known);
        Ok(Ok(paths.iter().map(|path| known.get(path).cloned().flatten()).collect()))
    }

    async fn learn(&self, connection: &Connection, paths: Vec<Arc<Path>>) -> Result<Result<(), String>, Status> {
        if paths.is_empty() {
            return Ok(Ok(()));
        }
        let list =
            paths.iter().flat_map(|path| [path.as_os_str().as_encoded_bytes(), b"\0"]).collect::<Vec<_>>().concat();
        let tree = Tree::new(&[("paths".into(), InputBlob::Bytes(list))], &[], &Hashes::default());
        let task = Task {
            argv: ["/bin/sh", "-c", SCRIPT].map(str::to_owned).into(),
            environment: vec![("PATH".to_owned(), "/usr/bin:/bin".to_owned())],
            tree: tree.ok_or_else(|| Status::internal("a list makes no tree"))?,
            outputs: vec!["sums".to_owned()],
            salt: None,
        };
        let sums = match connection.execute(task).await? {
            Outcome::Done(mut result) => result.outputs.pop().flatten().unwrap_or_default(),
            Outcome::Failed(reason) => return Ok(Err(reason)),
            Outcome::NotSent => return Ok(Err("the question is too large".to_owned())),
        };
        let sums = String::from_utf8_lossy(&sums);
        // A name that had to be escaped is not found again, and so counts as differing.
        let pairs = sums.lines().filter_map(|line| line.split_once("  "));
        let sums: HashMap<PathBuf, &str> = pairs.map(|(hash, path)| (path.into(), hash)).collect();
        lock(&self.known)
            .extend(paths.iter().map(|path| (path.clone(), sums.get(&**path).map(|&hash| hash.to_owned()))));
        Ok(Ok(()))
    }
}
