//! The binary files that opforge writes for a link by itself.

use camino::Utf8PathBuf;
use opforge_linkage::Abi;
use opforge_linkage::patch::{self, Patch};
use opforge_linkage::write::{self, Interface};
use opforge_toolchains::Arch;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(super) enum LinkFile {
    /// What the users of a shared library link against.
    Stub(Interface, Arch, Abi),
    /// A copy of an object, with other symbols.
    Patched(Utf8PathBuf, Vec<Patch>),
    /// The object through which a library reports to the runner of this name.
    Report(String, Arch, Abi),
}

impl LinkFile {
    pub(super) fn bytes(&self, read: impl Fn(&Utf8PathBuf) -> Result<Vec<u8>, String>) -> Result<Vec<u8>, String> {
        match self {
            Self::Stub(interface, arch, Abi::Linux) => write::stub_library(interface, *arch),
            Self::Stub(interface, arch, abi) => write::import_library(interface, *arch, *abi),
            Self::Patched(object, patches) => {
                patch::apply(&read(object)?, patches).map_err(|reason| format!("cannot adapt {object}: {reason}"))
            }
            Self::Report(runner, arch, abi) => write::report_object(runner, *arch, *abi),
        }
    }
}
