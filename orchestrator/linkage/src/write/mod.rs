//! The files through which a plan reaches the linkers.
//!
//! A library's interface (an import library, or on ELF a stub) is written from its exports alone. So every link can
//! start at once, cycles or not, and none depends on another's bytes.

mod elf;
mod windows;

pub use elf::{dynamic_list, filter_assembly, stub_library, version_script};
pub use windows::{delay_assembly, import_library, module_definition};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Machine {
    X86_64,
    Aarch64,
}

/// Text in double quotes for GNU as.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}
