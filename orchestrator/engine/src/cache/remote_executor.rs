//! The seam to other machines that run commands.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use opforge_base::Digest;

/// Turns false when the answer is no longer of use.
pub type Wanted<'a> = &'a (dyn Fn() -> bool + Sync);

/// Machines with tools and system headers of their own. Whatever goes wrong there, the command then runs here.
pub trait RemoteExecutor: Send + Sync {
    /// False once it has failed for good.
    fn is_open(&self) -> bool;
    /// `None` unless the command succeeded.
    fn run(&self, request: &RemoteRequest, wanted: Wanted<'_>) -> Option<RemoteResult>;
    /// Whether its machines have these contents at these absolute paths, and nothing where there is none.
    fn has(&self, files: &[(Arc<Path>, Option<Digest>)], wanted: Wanted<'_>) -> bool;
}

/// Its paths are relative to the command's directory, and may lead out of it.
#[derive(Debug, Default)]
pub struct RemoteRequest {
    pub argv: Vec<String>,
    pub environment: Vec<(String, String)>,
    pub files: Vec<(PathBuf, InputBlob)>,
    pub outputs: Vec<PathBuf>,
    /// Absolute, and not sent. It must not run unless the machines [have](RemoteExecutor::has) them.
    pub tools: Vec<(Arc<Path>, Option<Digest>)>,
    /// Other files of the machines' own that it may read.
    pub resident: Vec<Arc<Path>>,
}

#[derive(Debug)]
pub enum InputBlob {
    /// It is not to be sent if it proves to have another content.
    File(Arc<Path>, Digest),
    Bytes(Vec<u8>),
}

#[derive(Debug)]
pub struct RemoteResult {
    /// For each output of the request, its content if it was written.
    pub outputs: Vec<Option<Vec<u8>>>,
    pub messages: Vec<u8>,
    /// The server had the result already.
    pub was_cached: bool,
}
