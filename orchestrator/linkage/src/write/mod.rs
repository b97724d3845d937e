//! The files through which a plan reaches the linkers.
//!
//! A library's interface (an import library, or on ELF a stub) is written from its exports alone. So every link can
//! start at once, cycles or not, and none depends on another's bytes.

mod elf;
mod runner;
mod windows;

pub use elf::{BODY_SOURCE, dynamic_list, filter_assembly, forwarding_assembly, stub_library, version_script};
pub use runner::{report_object, runner_source};
pub use windows::{delay_assembly, import_library, module_definition};

use serde::{Deserialize, Serialize};

use crate::export_file::ExportFile;
use crate::plan::Export;

/// All that a library's users link against.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Interface {
    pub file: String,
    pub exports: Vec<Export>,
    /// By name, the symbol version of those that have one.
    pub versions: std::collections::BTreeMap<String, String>,
    pub export_file: Option<ExportFile>,
}

/// Text in double quotes for GNU as.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}
