//! Finds and identifies tools, turns an intent into an argv, and reads what each tool reports.
//!
//! [`Toolchain`] finds a tool when it is first needed. The modules under `tools` write the commands, one per tool;
//! those under `reports` read depfiles and messages.

mod answers;
mod archive_runtime;
pub mod command_line;
mod device_code;
mod discover;
mod doctor;
mod editor;
mod flags;
mod intent;
mod link_flags;
mod link_inputs;
mod link_intent;
mod linker_script;
mod loaded;
mod named_files;
mod objects;
mod pins;
mod prebuilt;
mod precompile;
mod preprocessing;
mod probe;
mod probed_paths;
mod quoting;
mod reports;
mod resolve_flags;
mod runtime_files;
mod sanitizers;
mod search;
mod stage;
pub mod sycl;
mod system_libraries;
mod target;
mod tool;
mod toolchain;
mod tools;
mod variables;
mod versions;
mod windows;
mod wrappers;

pub use answers::Answers;
pub use archive_runtime::ArchiveRuntime;
pub use device_code::has_relocatable_device_code;
pub use discover::on_path;
pub use doctor::Examination;
pub use editor::EditorCommand;
pub use flags::crt_of_flag;
pub use intent::*;
pub use link_flags::{NamedSymbols, is_openmp, library_flags};
pub use link_inputs::{LinkInputs, LinkQuery};
pub use loaded::{is_system_directory, needed_beside};
pub use named_files::named_files;
pub use objects::{awaits_device_link, clear_timestamp, registers_device_code};
pub use pins::{Pins, variables};
pub use prebuilt::{CmakeRequest, LibraryFile, Locator, Prebuilt, Python, Request, Torch, link_arguments};
pub use precompile::{CxxPrecompilation, PchObject};
pub use preprocessing::{Macro, Preprocessing};
pub use probe::PROBE_OUTPUT;
pub use probed_paths::{mark_untrackable, track, with_tracking};
pub use reports::depfile;
pub use reports::{HeaderReport, tidy_output, undefined_device_symbols, unresolved_symbols};
pub use runtime_files::loaded_by_name;
pub use search::SearchPath;
pub use stage::{Declined, HERE, Stage, StageWork};
pub use system_libraries::{is_optional_library, is_runtime_library};
pub use target::{Abi, Arch, Target};
pub use tool::Variables;
pub use toolchain::Toolchain;
pub use windows::expanded;
pub use wrappers::variables_of_script;

/// A tool that is missing, or cannot do what was asked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub message: String,
    pub help: String,
}

impl Error {
    fn new(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { message: message.into(), help: help.into() }
    }
}
