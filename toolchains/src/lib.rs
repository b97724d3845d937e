//! Finds and identifies tools, turns an intent into an argv, and reads what each tool reports.
//!
//! [`Toolchain`] finds a tool when it is first needed. The modules under `tools` write the commands, one per tool;
//! those under `reports` read depfiles and messages. [`Locator`] finds prebuilt libraries, and [`command_line`] reads
//! the commands that other build tools wrote.

mod answers;
mod archive_runtime;
mod cmake;
mod code_page;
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
mod programs;
mod quoting;
mod reports;
mod runtime_files;
mod search;
mod stage;
pub mod sycl;
mod system_libraries;
mod tool;
mod toolchain;
mod tools;
mod variables;
mod versions;
mod windows;
mod wrappers;

pub use opforge_base::{Abi, Arch, Error, Macro, Target};

pub use answers::Answers;
pub use archive_runtime::ArchiveRuntime;
pub use cmake::CmakeRequest;
pub use device_code::has_relocatable_device_code;
pub use doctor::Examination;
pub use editor::EditorCommand;
pub use flags::{crt_of_flag, takes_value};
pub use intent::*;
pub use link_flags::{NamedSymbols, is_openmp, library_flags};
pub use link_inputs::{LinkInputs, LinkQuery};
pub use loaded::{is_system_directory, needed_beside};
pub use named_files::named_files;
pub use objects::{awaits_device_link, clear_timestamp, registers_device_code};
pub use pins::{Pins, variables};
pub use prebuilt::{LibraryFile, Locator, Prebuilt, Python, Request, Torch, link_arguments};
pub use precompile::{CxxPrecompilation, PchObject};
pub use preprocessing::Preprocessing;
pub use probed_paths::{mark_untrackable, track, with_tracking};
pub use programs::on_path;
pub use reports::{HeaderReport, depfile, tidy_output, undefined_device_symbols, unresolved_symbols};
pub use runtime_files::loaded_by_name;
pub use search::SearchPath;
pub use stage::{Declined, HERE, Stage, StageWork};
pub use system_libraries::{is_optional_library, is_runtime_library};
pub use toolchain::{PROBE_OUTPUT, Toolchain};

pub use wrappers::variables_of_script;
