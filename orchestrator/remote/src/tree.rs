//! An action's files as the API's tree of directories.

use std::collections::{BTreeMap, HashMap};
use std::path::{Component, Path, PathBuf};
use std::sync::Mutex;

use opforge_base::lock;
use opforge_engine::InputBlob;

use crate::blobs::Blobs;
use crate::protocol::api::{Directory, DirectoryNode, FileNode};
use crate::protocol::{Digest, digest_of};

/// Workers that make the tree their root mount their own system here. The command's directory is never the top, so
/// these meet no file of the project's.
const MOUNT_POINTS: [&str; 5] = ["bin", "lib", "lib64", "tmp", "usr"];
const WORK: &str = "work";
/// No real path is deeper, and directories are encoded by recursion.
const DEEPEST: usize = 256;

/// The SHA-256 of each content that the engine knows by its own hash.
#[derive(Default)]
pub(crate) struct Hashes(Mutex<HashMap<opforge_base::Digest, Digest>>);

impl Hashes {
    /// `None` if the file no longer has that `content`.
    pub(crate) fn of(&self, path: &Path, content: opforge_base::Digest) -> Option<Digest> {
        if let Some(known) = lock(&self.0).get(&content) {
            return Some(known.clone());
        }
        let digest = digest_of(&std::fs::read(path).ok().filter(|bytes| opforge_base::Digest::of(bytes) == content)?);
        lock(&self.0).insert(content, digest.clone());
        Some(digest)
    }
}

pub(crate) struct Tree {
    pub root: Digest,
    pub working_directory: String,
    pub blobs: Blobs,
}

#[derive(Default)]
struct Node {
    files: BTreeMap<String, Digest>,
    directories: BTreeMap<String, Node>,
}

impl Tree {
    /// The directories of the `outputs` are made too. `None` if a path cannot stand in a tree, or a file has changed.
    pub(crate) fn new(files: &[(PathBuf, InputBlob)], outputs: &[PathBuf], hashes: &Hashes) -> Option<Self> {
        let ups = |path: &Path| path.components().filter(|part| *part == Component::ParentDir).count();
        let depth = 1 + files.iter().map(|(path, _)| ups(path)).max().unwrap_or(0);
        let (mut top, mut blobs) = (Node::default(), Blobs::default());
        for name in MOUNT_POINTS {
            top.at(&[name]);
        }
        for (path, blob) in files {
            let digest = match blob {
                InputBlob::Bytes(bytes) => blobs.add(bytes),
                InputBlob::File(path, content) => {
                    hashes.of(path, *content).inspect(|digest| blobs.add_file(digest.clone(), path.clone()))?
                }
            };
            top.walk(depth, path.parent()?)?.files.insert(path.file_name()?.to_str()?.to_owned(), digest);
        }
        for path in outputs {
            top.walk(depth, path.parent()?)?;
        }
        Some(Self { root: top.encode(&mut blobs)?, working_directory: vec![WORK; depth].join("/"), blobs })
    }
}

impl Node {
    fn at(&mut self, names: &[&str]) -> &mut Self {
        names.iter().fold(self, |child, name| child.directories.entry((*name).to_owned()).or_default())
    }

    /// Follows `path` from the working directory. For `a/../b` to be found, `a` must be there too.
    fn walk(&mut self, depth: usize, path: &Path) -> Option<&mut Self> {
        let mut names = vec![WORK; depth];
        for part in path.components() {
            match part {
                Component::Normal(name) => names.push(name.to_str()?),
                Component::ParentDir if names.len() < DEEPEST => {
                    self.at(&names);
                    names.pop()?;
                }
                Component::CurDir => {}
                _ => return None,
            }
        }
        (names.len() < DEEPEST).then(|| self.at(&names))
    }

    fn encode(self, blobs: &mut Blobs) -> Option<Digest> {
        if self.files.keys().any(|name| self.directories.contains_key(name)) {
            return None;
        }
        let mut directory = Directory::default();
        for (name, child) in self.directories {
            directory.directories.push(DirectoryNode { name, digest: Some(child.encode(blobs)?) });
        }
        for (name, digest) in self.files {
            directory.files.push(FileNode { name, digest: Some(digest), ..Default::default() });
        }
        Some(blobs.add_message(&directory))
    }
}
