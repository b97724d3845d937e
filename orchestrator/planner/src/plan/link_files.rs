//! The binary files that opforge writes for a link by itself.

use camino::Utf8PathBuf;
use opforge_linkage::Abi;
use opforge_linkage::patch::{self, Patch};
use opforge_linkage::write::{self, Interface, Machine};
use opforge_toolchains::{Arch, Target};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(super) enum LinkFile {
    /// What the users of a shared library link against.
    Stub(Interface, Machine, Abi),
    /// A copy of an object, with other symbols.
    Patched(Utf8PathBuf, Vec<Patch>),
    /// The object through which a library reports to the runner of this name.
    Report(String, Machine, Abi),
}

impl LinkFile {
    pub(super) fn bytes(&self, read: impl Fn(&Utf8PathBuf) -> Result<Vec<u8>, String>) -> Result<Vec<u8>, String> {
        match self {
            Self::Stub(interface, machine, Abi::Linux) => write::stub_library(interface, *machine),
            Self::Stub(interface, machine, abi) => write::import_library(interface, *machine, *abi),
            Self::Patched(object, patches) => {
                patch::apply(&read(object)?, patches).map_err(|reason| format!("cannot adapt {object}: {reason}"))
            }
            Self::Report(runner, machine, abi) => write::report_object(runner, *machine, *abi),
        }
    }
}

pub(super) fn machine(target: Target) -> Machine {
    if target.arch == Arch::X86_64 { Machine::X86_64 } else { Machine::Aarch64 }
}
