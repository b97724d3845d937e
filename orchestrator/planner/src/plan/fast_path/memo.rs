//! What drivers have said during one build, so that each is asked only once.

use std::sync::{Arc, Mutex, OnceLock};

use camino::{Utf8Path, Utf8PathBuf};
use opforge_base::lock;
use opforge_toolchains::sycl::{CompileStages, LinkStages, SyclPrecompilation};
use opforge_toolchains::{CxxPrecompilation, Declined};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Default)]
pub(in crate::plan) struct Memos {
    pub(super) compiles: Memo<CompileStages>,
    /// Of compiles without the forced includes of `pch`.
    pub(super) bare_compiles: Memo<CompileStages>,
    pub(super) links: Memo<LinkStages>,
    pub(super) cxx_sets: Memo<CxxPrecompilation>,
    pub(super) sycl_sets: Memo<SyclPrecompilation>,
    noted: Mutex<FxHashSet<Utf8PathBuf>>,
}

impl Memos {
    /// True only the first time, so that a note is not repeated in each round.
    pub(super) fn is_first_note(&self, directory: Utf8PathBuf) -> bool {
        lock(&self.noted).insert(directory)
    }
}

type Answer<T> = Result<Arc<T>, Declined>;

/// By the directory that the answer's files are in.
pub(super) struct Memo<T>(Mutex<FxHashMap<Utf8PathBuf, Arc<OnceLock<Answer<T>>>>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Memo<T> {
    pub(super) fn get(&self, directory: &Utf8Path, ask: impl FnOnce() -> Result<T, Declined>) -> Answer<T> {
        let slot = lock(&self.0).entry(directory.to_owned()).or_default().clone();
        slot.get_or_init(|| ask().map(Arc::new)).clone()
    }

    pub(super) fn known(&self, directory: &Utf8Path) -> Option<Arc<T>> {
        lock(&self.0).get(directory)?.get()?.clone().ok()
    }
}
